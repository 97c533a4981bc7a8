"""Wilson's score interval, for events whose weights may depend on their true class.

A score is hits / (hits + misses). Each side is divided by the typical weight of its events, which gives
the number of events that it is worth. Wilson's interval for those is then mapped back to weights.
"""

import math
import numbers
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from streamprf.text import quote

_PLACES = 64  # binary places that keep a quotient of integers as precise as a float
_CLASSES = [(0, 2), (1, 3)]  # the cells of the positives and of the negatives
_COUNTED = {"precision": (0, 1), "recall": (0, 2), "f1": (0, 1, 2), "accuracy": (0, 1, 2, 3)}


class Side(NamedTuple):
    mass: int  # the sum of the weights
    unit: int  # a typical weight, times 2**_PLACES


def of_events(metric: str, cells: Sequence[int], level: Any) -> tuple[float, float]:
    """Without weights. Every line has the intervals of precision and recall, so those take a short way."""
    if metric not in ("precision", "recall"):
        return of_metric(metric, cells, cells, level, by_class=False)
    tp, fp, fn, _ = map(float, cells)
    return wilson(tp, fp if metric == "precision" else fn, normal_quantile(as_level(level)))


def of_metric(
    metric: str, masses: Sequence[int], squares: Sequence[int], level: Any, *, by_class: bool
) -> tuple[float, float]:
    """`masses` and `squares` are the sums of w and w² in TP, FP, FN and TN, with w on any one scale.

    Without `by_class`, as where events only fade, all that the score counts have one typical weight.
    """
    z = normal_quantile(as_level(level))
    tp, fp, fn, tn = masses
    positive, negative = (
        _typical(sum(masses[cell] for cell in cells), sum(squares[cell] for cell in cells))
        for cells in (_CLASSES if by_class else [_COUNTED[metric]] * 2)
    )
    positive, negative = positive or negative or 1, negative or positive or 1

    def mixed(of_positives: int, of_negatives: int) -> Side:
        # One more event of each class stands for a kind of mistake that is too rare to have shown yet.
        first, second = (of_positives << _PLACES) + positive, (of_negatives << _PLACES) + negative
        return Side(of_positives + of_negatives, (first * positive + second * negative) // (first + second))

    match metric:
        case "precision":
            return _wilson(Side(tp, positive), Side(fp, negative), z)
        case "recall":
            return _wilson(Side(tp, positive), Side(fn, positive), z)
        case "f1":  # 2 TP / (2 TP + FN + FP): a true positive is one event that weighs double
            return _wilson(Side(2 * tp, 2 * positive), mixed(fn, fp), z)
    return _wilson(mixed(tp, tn), mixed(fn, fp), z)


def _typical(mass: int, squares: int) -> int:
    """Σw² / Σw, or 0 for a class without weight."""
    return (squares << _PLACES) // mass if mass else 0


def _wilson(hits: Side, misses: Side, z: float) -> tuple[float, float]:
    successes, failures = (hits.mass << _PLACES) / hits.unit, (misses.mass << _PLACES) / misses.unit
    if not successes + failures:
        return 0.0, 1.0

    def weighed(share: float) -> float:
        top, bottom = share.as_integer_ratio()
        return top * hits.unit / (top * hits.unit + (bottom - top) * misses.unit)

    low, high = map(weighed, wilson(successes, failures, z))
    score = hits.mass / (hits.mass + misses.mass)
    return min(low, score), max(high, score)  # rounding must not put the score outside


def wilson(successes: float, failures: float, z: float) -> tuple[float, float]:
    """For the share of successes. With no events, nothing is ruled out: the interval is (0, 1)."""
    size = successes + failures

    def bound(ours: float, theirs: float) -> float:
        """The lower end for one side's share, in a form that is exactly 0 for a side without events."""
        if not ours:
            return 0.0
        return ours * ours / size / (ours + z * z / 2 + z * math.sqrt(ours * theirs / size + z * z / 4))

    return bound(successes, failures), 1 - bound(failures, successes)


def as_level(level: Any) -> float:
    if not isinstance(level, float | numbers.Real) or not 0 < float(level) < 1:
        raise ValueError(f"level={quote(level)} is not valid; give a number between 0 and 1, such as 0.95")
    return float(level)


@lru_cache(maxsize=16)
def normal_quantile(level: float) -> float:
    """How many standard errors a two-sided interval reaches."""
    from statistics import NormalDist  # slow to import

    return -NormalDist().inv_cdf((1 - level) / 2)
