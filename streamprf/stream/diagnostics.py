"""Signs that the counts are right and still not what the user means."""

from collections.abc import Iterator

import numpy as np

from streamprf.aggregates.aggregates import Aggregates, CountersByWindow, sweep_is_whole
from streamprf.aggregates.plan import ALL, SWEEP, WHOLE, Plan
from streamprf.counters.batch import Array
from streamprf.measures.table import BRIER, SWEEP_KEYS

BACKWARDS = (
    "times run backwards in the log, and count windows and every: N follow the order of reading; "
    "sort the log, or use time windows and a duration for every"
)
LATE = "some events came after their boundary's snapshot, and count only in later ones; see lateness"
SOME_SCORES = (
    "only some of the events have a score, so the best threshold and average precision are left undefined; "
    "run the logs with scores on their own, or set columns.score to reject the rows without one"
)


def about_order(counts: Aggregates, times: Array | None) -> Iterator[str]:
    mixes_times = counts.plan.joined and counts.plan.counts_predictions  # of predictions, and of older pairs
    if times is not None and counts.plan.follows_order and not mixes_times:
        newest = times[0] if counts.newest is None else counts.newest
        if (np.diff(times, prepend=newest) < 0).any():
            yield BACKWARDS


def at_snapshot(counts: Aggregates, counters: CountersByWindow, *, final: bool) -> Iterator[str]:
    if counts.scored and not sweep_is_whole(counters):
        yield _about_missing_scores(counts.plan)
    elif counts.scored and BRIER.name in counts.plan.metrics:
        yield from _about_probabilities(counters)
    yield from _about_one_class(counts, counters, final=final)


def _about_probabilities(counters: CountersByWindow) -> Iterator[str]:
    try:
        counters[SWEEP.name][WHOLE].checked_probability_cells()
    except ValueError as error:
        yield f"brier is left undefined: {error}"


def _about_missing_scores(plan: Plan) -> str:
    if not plan.rolls_scores:
        return SOME_SCORES
    names = ", ".join(name for name in plan.metrics if name in SWEEP_KEYS)
    return f"some events have no score, so a window that holds one gives no {names}; give each event a score"


def _about_one_class(counts: Aggregates, counters: CountersByWindow, *, final: bool) -> Iterator[str]:
    plan, totals, whole = counts.plan, counts.totals, counters[ALL.name][WHOLE]
    if plan.task != "multiclass" or not plan.joined or plan.defaults:
        return
    has_enough = whole.n >= (3 if final else 30)
    if has_enough and totals["pending"] + totals["expired"] and len(whole.true_classes()) == 1:
        yield (
            "all labels are of one class, and the predictions without one are left out, which bends the "
            "scores; if only that class is ever reported, name the other in truth.default"
        )


def at_closing(counts: Aggregates, counters: CountersByWindow) -> Iterator[str]:
    if counts.scored and (warning := counters[SWEEP.name][WHOLE].coarseness_warning()):
        yield warning
    totals, defaults = counts.totals, counts.plan.defaults
    all_unlabelled = (
        totals["defaulted"] == counts.size > 0 if defaults else totals.get("pending") and not counts.size
    )
    if all_unlabelled and totals["unmatched"]:
        which = (
            "no mature prediction has met a label; labels may take longer than truth.wait"
            if defaults
            else "no label has met its prediction"
        )
        yield f"{which}; ids compare as text, so 7 is not 7.0; see streamprf check"
    if defaults and totals["pending"] and not counts.size:
        yield (
            "no prediction is mature yet: each counts once the predictions' time, or the clock if they have "
            "none, is truth.wait past it, and labels have begun to come; to count all of a finished log, "
            "leave truth.wait out"
        )
