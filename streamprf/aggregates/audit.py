"""Estimates for all predictions, from labels on a random sample of the flagged and another of the unflagged.

On each side, the unlabelled predictions are taken to hold positives in the same share as the labelled.
"""

import math

from streamprf.aggregates.labelling import OUTCOMES, Side, Sides
from streamprf.counters.intervals import normal_quantile, wilson
from streamprf.measures.table import Measure


class Audit:
    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self._positives = _positives(sides.flagged), _positives(sides.unflagged)

    def cells(self) -> dict[str, float | None]:
        """None for a side that has predictions and no label."""
        cells = dict(zip(OUTCOMES, self._cells(*self._positives), strict=True))
        return {name: None if math.isnan(value) else value for name, value in cells.items()}

    def score(self, measure: Measure, undefined: float) -> float:
        """NaN if it needs a side that has no label."""
        return self._score(measure, undefined, *self._positives)

    def interval(self, measure: Measure, level: float) -> tuple[float, float]:
        """Each side's interval moves the score, and the two moves add up as independent errors do."""
        z, (flagged, unflagged) = normal_quantile(level), self._positives
        score = self._score(measure, math.nan, flagged, unflagged)
        moved = [self._score(measure, score, end, unflagged) for end in _ends(self._sides.flagged, z)]
        moved += [self._score(measure, score, flagged, end) for end in _ends(self._sides.unflagged, z)]
        down = math.hypot(*(score - each for each in moved if each < score))
        up = math.hypot(*(each - score for each in moved if each > score))
        return max(score - down, 0.0), min(score + up, 1.0)

    def _cells(self, flagged: float, unflagged: float) -> tuple[float, float, float, float]:
        one, other = self._sides
        return flagged, _size(one) - flagged, unflagged, _size(other) - unflagged

    def _score(self, measure: Measure, undefined: float, flagged: float, unflagged: float) -> float:
        return measure.of_binary(*self._cells(flagged, unflagged), undefined)


def _size(side: Side) -> float:
    """Rounding in a decay window must not leave fewer predictions than labels."""
    return max(side.predictions, side.labels)


def _positives(side: Side, share: float | None = None) -> float:
    """If the unlabelled hold this share of positives, or by default that of the labelled."""
    if not (unlabelled := _size(side) - side.labels):
        return side.positives
    if not side.labels:
        return math.nan
    return side.positives + unlabelled * (side.positives / side.labels if share is None else share)


def _ends(side: Side, z: float) -> list[float]:
    """Of the interval for its positives. The unlabelled vary too, which makes the sample worth less."""
    worth = 1 - side.labels / _size(side) if side.labels else 0
    return [_positives(side, share) for share in wilson(worth * side.positives, worth * side.negatives, z)]
