"""Counters to the lines of a snapshot. docs/output.md describes the keys."""

import math
from collections.abc import Collection
from typing import Any

from streamprf.aggregates.aggregates import Aggregates, CountersByWindow, shown_totals, whole_sweep
from streamprf.aggregates.audit import Audit
from streamprf.aggregates.comparison import Comparison
from streamprf.aggregates.labelling import Bias, Sides
from streamprf.aggregates.plan import ALL, WHOLE, Group, Plan
from streamprf.counters import scores
from streamprf.counters.binary import BinaryCounter
from streamprf.measures.table import FBETA, Measure, f_measure
from streamprf.timing import format_instant

Line = dict[str, Any]
_MISSES: dict[scores.IntervalMetric, str] = {"precision": "fp", "recall": "fn"}


class Scorer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._first_beta = float(plan.betas[0])
        self._undefined = float(plan.zero_division or "nan")
        measures = {
            key: f_measure(beta) if measure is FBETA else measure
            for measure in plan.measures_of(ALL)
            for key, beta in plan.keys_of(measure).items()
        }
        self._of_class = {key: each for key, each in measures.items() if each.scope == "class"}
        self._of_counter = {key: each for key, each in measures.items() if each.scope == "counter"}
        self._of_predictions = {
            key: each.of_predictions for key, each in measures.items() if each.of_predictions
        }
        self._totals = shown_totals(plan)
        self._comparison = Comparison(plan) if plan.paired else None
        # Where they were asked for, measures that the default grid would get wrong are a doubt instead.
        self._hides_if_coarse = plan.thresholds is None and not plan.asks_for_sweep
        self._of_sweep = {
            window.name: [each for each in plan.measures_of(window) if each.scope == "sweep"]
            for window in plan.windows
        }

    def snapshot(
        self,
        counters: CountersByWindow,
        time: int | None,
        counts: Aggregates,
        totals: dict[str, int],
        bias: Bias | None,
        *,
        final: bool,
    ) -> list[Line]:
        plan = self._plan
        start = {
            "events": counts.place_of(counters[ALL.name][WHOLE]),
            "time": time if time is None else format_instant(time),
            "final": final,
        }
        end = {name: totals[name] for name in self._totals} | ({"monitor": plan.name} if plan.name else {})
        lines = []
        for window in plan.windows:
            groups = counters[window.name]
            for group in sorted(groups, key=_in_order) if len(groups) > 1 else groups:
                counter = groups[group]
                line = {
                    **start,
                    "window": window.name,
                    "group": dict(zip(plan.group_by, group, strict=False)),
                }
                line |= self._two_classes(counter, bias) if plan.task == "binary" else self._several(counter)
                if counts.scored and (measures := self._of_sweep[window.name]):
                    is_fair = not (bias or plan.audit)  # a sweep needs labels on a sample of all scores
                    line |= self._sweep(whole_sweep(counters, window, group) if is_fair else None, measures)
                line |= end
                if since := counts.windows[window.name].since_of(group):
                    line["since_events"] = since
                lines.append(line)
        return lines

    def _read(self, counter: Any, measures: dict[str, Measure]) -> Line:
        return {key: _defined(counter.score(each, self._undefined)) for key, each in measures.items()}

    def _scores(self, counter: BinaryCounter) -> Line:
        return {"n": counter.n, **_cells(counter), **self._read(counter, self._of_class | self._of_counter)}

    def _two_classes(self, counter: Any, bias: Bias | None) -> Line:
        plan = self._plan
        sides = Sides.in_window(counter, plan) if plan.counts_predictions else None
        if sides and plan.audit:
            line = {"n": counter.n, **self._estimates(Audit(sides))}
        else:
            line = self._binary(plan.champion(counter))
        if bias:
            line = self._supported(line, bias.supported)
        if self._comparison:
            pair = plan.labelled(counter)
            challenger = self._scores(pair.challenger)
            if bias:  # labels that favour the champion's flags are no sample of the challenger's
                challenger = self._supported(challenger, set(bias.supported) - {"precision"})
            line |= self._comparison.keys(pair, line, challenger)
        if sides:
            line["predictions"] = sides.predictions
            for key, formula in self._of_predictions.items():
                line[key] = _defined(formula(sides.flagged.predictions, sides.unflagged.predictions))
        return line

    def _supported(self, line: Line, supported: Collection[str]) -> Line:
        """With None for every other score, and for its interval."""
        others = (self._of_class | self._of_counter).keys() - supported
        return {key: None if key.removesuffix("_ci") in others else value for key, value in line.items()}

    def _estimates(self, audit: Audit) -> Line:
        line: Line = audit.cells()
        for key, measure in (self._of_class | self._of_counter).items():
            line[key] = _defined(audit.score(measure, self._undefined))
        for name, misses in _MISSES.items():
            is_defined = line[name] is not None and (line["tp"] or line[misses])
            line[f"{name}_ci"] = list(audit.interval(self._of_class[name], 0.95)) if is_defined else None
        return line

    def _binary(self, counter: BinaryCounter) -> Line:
        line = self._scores(counter)
        for name, misses in _MISSES.items():
            line[f"{name}_ci"] = list(counter.interval(name)) if line["tp"] or line[misses] else None
        return line

    def _several(self, counter: Any) -> Line:
        plan, n = self._plan, counter.n
        # Unset, zero_division makes a plain 0/0 null, while an average counts such a class as 0.
        undefined = 0.0 if plan.zero_division is None and plan.average != "micro" and n else self._undefined
        formulas = [each.of_cells for each in self._of_class.values()]
        averages = counter.averaged_scores(formulas, plan.average, undefined)
        line = {"n": n, **_cells(BinaryCounter.from_tallies(*counter.tallies()))}
        line |= zip(self._of_class, map(_defined, averages), strict=True)
        line |= self._read(counter, self._of_counter)
        line["average"] = plan.average
        line["classes"] = {
            label: {**_cells(each), "support": each.support_weight(), **self._read(each, self._of_class)}
            for label, each in counter.per_class().items()
        }
        return line

    def _sweep(self, counter: Any, measures: list[Measure]) -> Line:
        """`counter` is None if scores are missing."""
        if counter is None or (self._hides_if_coarse and counter.coarseness_warning()):
            return dict.fromkeys(each.name for each in measures)
        sweep = counter.sweep()
        best = sweep.best(self._first_beta) if sweep.positives else None
        return {
            each.name: _defined(each.of_sweep(sweep, best, self._undefined))
            for each in measures
            if each.of_sweep
        }


def _cells(counter: BinaryCounter) -> Line:
    return {"tp": counter.tp, "fp": counter.fp, "fn": counter.fn, "tn": counter.tn}


def _defined(score: float) -> float | None:
    return None if math.isnan(score) else score


def _in_order(group: Group) -> list[tuple[bool, str]]:
    return [(value is None, value or "") for value in group]
