"""Counters to the lines of a snapshot. docs/snapshots.md describes the keys."""

import math
from typing import Any

from streamprf.counters import scores
from streamprf.counters.binary import BinaryCounter
from streamprf.measures.table import MEASURES, SWEEP_KEYS, Measure, Scoring, Sweep
from streamprf.monitor.aggregates import CountersByWindow, sweep_is_whole
from streamprf.monitor.plan import ALL, SWEEP, WHOLE, Group, Plan
from streamprf.state.format import SavedRule
from streamprf.timing import format_instant

Line = dict[str, Any]
Column = tuple[str, Measure, Scoring]  # a line's key, and how its value is found


class Scorer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._first_beta = float(plan.betas[0])
        self._undefined = float(plan.zero_division or "nan")
        self._of_class = self._columns("class")
        self._of_counter, self._of_sweep = self._columns("counter"), self._columns("sweep")
        self._averages = self._averages_of_events = self._columns("class", average=plan.average)
        # Unset, zero_division makes a plain 0/0 null, while an average counts such a class as 0.
        if plan.zero_division is None and plan.average != "micro":
            self._averages_of_events = self._columns("class", average=plan.average, zero_division=0.0)
        self._no_sweep = plan.counter(SWEEP)

    def snapshot(
        self,
        counters: CountersByWindow,
        time: int | None,
        totals: dict[str, int],
        *,
        final: bool,
        scored: bool,
    ) -> list[Line]:
        plan = self._plan
        start = {
            "events": counters[ALL.name][WHOLE].n,
            "time": time if time is None else format_instant(time),
            "final": final,
        }
        sweeps = counters[SWEEP.name] if scored and sweep_is_whole(counters) else {}
        lines = []
        for window in plan.windows:
            groups = counters[window.name]
            rules = [rule for rule in plan.alerts if rule.window == window.name]
            for group in sorted(groups, key=_in_order) if len(groups) > 1 else groups:
                counter = groups[group]
                line = {
                    **start,
                    "window": window.name,
                    "group": dict(zip(plan.group_by, group, strict=False)),
                }
                line |= self._binary(counter) if plan.task == "binary" else self._several(counter)
                if scored and window.kind == "all":
                    line |= self._sweep(sweeps.get(group, self._no_sweep))
                line |= totals
                if plan.alerts:
                    line["alerts"] = [rule.name for rule in rules if _fires(rule, line, counter)]
                lines.append(line)
        return lines

    def _columns(self, scope: str, **averaging: Any) -> list[Column]:
        averaging = {"zero_division": self._undefined, **averaging}
        return [
            (key, measure, Scoring(beta, self._undefined, averaging))
            for measure in MEASURES
            if measure.scope == scope and self._plan.task in measure.tasks
            for key, beta in self._plan.keys_of(measure).items()
        ]

    def _binary(self, counter: BinaryCounter) -> Line:
        line = {"n": counter.n, **_cells(counter), **_values(self._of_class + self._of_counter, counter)}
        for name, misses in ("precision", "fp"), ("recall", "fn"):
            line[f"{name}_ci"] = list(counter.interval(name)) if line["tp"] or line[misses] else None
        return line

    def _several(self, counter: Any) -> Line:
        n = counter.n
        line = {"n": n, **_cells(BinaryCounter.from_tallies(*counter.tallies()))}
        line |= _values((self._averages_of_events if n else self._averages) + self._of_counter, counter)
        line["average"] = self._plan.average
        line["classes"] = {
            label: {**_cells(each), "support": each.support_weight(), **_values(self._of_class, each)}
            for label, each in counter.per_class().items()
        }
        return line

    def _sweep(self, counter: Any) -> Line:
        _, positives = steps = counter.sweep_steps()
        if not positives:
            return dict.fromkeys(SWEEP_KEYS)
        best = counter.best_of(steps, scores.costs_of(self._first_beta))
        return _values(self._of_sweep, Sweep(counter, steps, best))


def _values(columns: list[Column], counts: Any) -> Line:
    return {key: _defined(measure.value(counts, scoring)) for key, measure, scoring in columns}


def _cells(counter: BinaryCounter) -> Line:
    return {"tp": counter.tp, "fp": counter.fp, "fn": counter.fn, "tn": counter.tn}


def _defined(score: float) -> float | None:
    return None if math.isnan(score) else score


def _in_order(group: Group) -> list[tuple[bool, str]]:
    return [(value is None, value or "") for value in group]


def _fires(rule: SavedRule, line: Line, counter: Any) -> bool:
    value = line.get(rule.metric)
    if value is None or line["n"] < rule.min_events:
        return False
    return bool(
        (value if rule.confidence is None else counter.interval(rule.metric, rule.confidence)[1]) < rule.below
    )
