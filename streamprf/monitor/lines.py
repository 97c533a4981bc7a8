"""Counters to the lines of a snapshot. docs/snapshots.md describes the keys."""

import math
from typing import Any

from streamprf.counters import scores
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.tally import masses
from streamprf.monitor.aggregates import CountersByWindow, sweep_is_whole
from streamprf.monitor.plan import ALL, SWEEP, WHOLE, Group, Plan
from streamprf.state.format import SavedRule
from streamprf.timing import format_instant

Line = dict[str, Any]
Snapshot = list[Line]

SWEEP_KEYS = ("best_threshold", "best_fbeta", "average_precision")


class Scorer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._betas = plan.f_keys
        self._names = ["precision", "recall", *self._betas]
        self._costs = [scores.PRECISION, scores.RECALL, *map(scores.costs_of, self._betas.values())]
        self._undefined = float(plan.zero_division or "nan")
        self._no_sweep = plan.counter(SWEEP)

    def snapshot(
        self,
        counters: CountersByWindow,
        time: int | None,
        totals: dict[str, int],
        *,
        final: bool,
        scored: bool,
    ) -> Snapshot:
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

    def _scores(self, counter: BinaryCounter, line: Line) -> Line:
        tp, fp, fn = masses(counter.tallies()[:3])
        for name, costs in zip(self._names, self._costs, strict=True):
            line[name] = _defined(scores.f_score(tp, fp, fn, costs, self._undefined))
        return line

    def _binary(self, counter: BinaryCounter) -> Line:
        line = self._scores(counter, {"n": counter.n, **_cells(counter)})
        line["accuracy"] = _defined(counter.accuracy(zero_division=self._undefined))
        for name, misses in ("precision", "fp"), ("recall", "fn"):
            line[f"{name}_ci"] = list(counter.interval(name)) if line["tp"] or line[misses] else None
        return line

    def _several(self, counter: Any) -> Line:
        plan, n = self._plan, counter.n
        # Unset, zero_division makes a plain 0/0 null, while an average counts such a class as 0.
        as_zero = plan.zero_division is None and plan.average != "micro" and n
        averages = counter.averaged_scores(self._costs, plan.average, 0.0 if as_zero else self._undefined)
        classes = counter.per_class()
        line = {"n": n, **_cells(BinaryCounter.from_tallies(*counter.tallies()))}
        line |= zip(self._names, map(_defined, averages), strict=True)
        line |= {
            "accuracy": _defined(counter.accuracy(zero_division=self._undefined)),
            "average": plan.average,
        }
        line["classes"] = {
            label: self._scores(each, {**_cells(each), "support": each.support_weight()})
            for label, each in classes.items()
        }
        return line

    def _sweep(self, sweep: Any) -> Line:
        steps = sweep.sweep_steps()
        if not steps[1]:  # no positives
            return dict.fromkeys(SWEEP_KEYS)
        best = sweep.best_of(steps, self._costs[2])
        return dict(
            zip(SWEEP_KEYS, (best.threshold, best.fbeta, sweep.average_precision_of(steps)), strict=True)
        )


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
