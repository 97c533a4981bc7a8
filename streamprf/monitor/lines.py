"""Counters to the lines of a snapshot. docs/snapshots.md describes the keys."""

import math
from collections.abc import Callable
from typing import Any

from streamprf.counters import scores
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.tally import masses
from streamprf.measures.table import MEASURES, FScore, Sweep
from streamprf.monitor.aggregates import CountersByWindow, sweep_is_whole
from streamprf.monitor.plan import ALL, SWEEP, WHOLE, Group, Plan
from streamprf.state.format import SavedRule
from streamprf.timing import format_instant

Line = dict[str, Any]
Formulas = dict[str, Callable[[Any, float], float]]  # by a line's key
_MISSES: dict[scores.IntervalMetric, str] = {"precision": "fp", "recall": "fn"}


class Scorer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._first_beta = float(plan.betas[0])
        self._undefined = float(plan.zero_division or "nan")
        self._costs: dict[str, scores.Costs] = {}  # of each F score, by its key
        self._of_counter: Formulas = {}
        self._of_sweep: Formulas = {}
        for measure in MEASURES:
            if plan.task not in measure.tasks or measure.optional:
                continue
            value = measure.value
            for key, beta in plan.keys_of(measure).items():
                if isinstance(value, FScore):
                    self._costs[key] = scores.costs_of(beta if value.beta is None else value.beta)
                else:
                    (self._of_sweep if measure.scope == "sweep" else self._of_counter)[key] = value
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

    def _add_f_scores(self, line: Line, counter: BinaryCounter) -> Line:
        tp, fp, fn, _ = masses(counter.tallies())
        for key, costs in self._costs.items():
            line[key] = _defined(scores.f_score(tp, fp, fn, costs, self._undefined))
        return line

    def _add_values(self, line: Line, formulas: Formulas, counts: Any) -> Line:
        for key, formula in formulas.items():
            line[key] = _defined(formula(counts, self._undefined))
        return line

    def _binary(self, counter: BinaryCounter) -> Line:
        line = self._add_f_scores({"n": counter.n, **_cells(counter)}, counter)
        self._add_values(line, self._of_counter, counter)
        for name, misses in _MISSES.items():
            line[f"{name}_ci"] = list(counter.interval(name)) if line["tp"] or line[misses] else None
        return line

    def _several(self, counter: Any) -> Line:
        plan, n = self._plan, counter.n
        # Unset, zero_division makes a plain 0/0 null, while an average counts such a class as 0.
        undefined = 0.0 if plan.zero_division is None and plan.average != "micro" and n else self._undefined
        averages = counter.averaged_scores(list(self._costs.values()), plan.average, undefined)
        line = {"n": n, **_cells(BinaryCounter.from_tallies(*counter.tallies()))}
        line |= zip(self._costs, map(_defined, averages), strict=True)
        self._add_values(line, self._of_counter, counter)
        line["average"] = plan.average
        line["classes"] = {
            label: self._add_f_scores({**_cells(each), "support": each.support_weight()}, each)
            for label, each in counter.per_class().items()
        }
        return line

    def _sweep(self, counter: Any) -> Line:
        _, positives = steps = counter.sweep_steps()
        if not positives:
            return dict.fromkeys(self._of_sweep)
        best = counter.best_of(steps, scores.costs_of(self._first_beta))
        return self._add_values({}, self._of_sweep, Sweep(counter, steps, best))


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
