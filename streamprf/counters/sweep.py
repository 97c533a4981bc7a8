"""What the counts at every threshold give: curves, the best threshold, and areas."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from streamprf.counters import scores
from streamprf.measures import table

Step = tuple[int, int, int]  # a threshold's index, with TP and FP there
_NOTHING_FLAGGED = 0, 0, 0


class Point(NamedTuple):
    """The scores at one threshold."""

    threshold: float
    precision: float
    recall: float
    fbeta: float


class Sweep:
    """A `ThresholdCounter`'s counts at one moment, as integers on one scale."""

    def __init__(self, grid: Sequence[float], slots: list[tuple[int, int, int]]) -> None:
        """`slots` are (slot, positives, negatives), from the highest scores down."""
        self.grid, self.slots = grid, slots
        self.positives = sum(positives for _, positives, _ in slots)
        self.negatives = sum(negatives for _, _, negatives in slots)

    @cached_property
    def steps(self) -> list[Step]:
        """The thresholds that let more events in, falling. Index -1 stands for the scores below the grid."""
        reached, tp, fp = {}, 0, 0
        for slot, positives, negatives in self.slots:
            tp, fp = tp + positives, fp + negatives
            reached[(slot - 1) // 2] = tp, fp
        return [(index, *counts) for index, counts in reached.items()]

    def curve(self, beta: float) -> list[Point]:
        fbeta, reached = scores.fbeta_of(beta), {index: (tp, fp) for index, tp, fp in self.steps}
        tp, fp, points = 0, 0, []
        for index in reversed(range(len(self.grid))):
            tp, fp = reached.get(index, (tp, fp))
            points.append(self._point(index, tp, fp, fbeta))
        return points[::-1]

    def best(self, beta: float, min_precision: float = 0.0, min_recall: float = 0.0) -> Point | None:
        steps, top, fbeta = self.steps, len(self.grid) - 1, scores.fbeta_of(beta)
        if not steps or steps[0][0] != top:
            steps = [(top, 0, 0), *steps]
        best, highest = None, -1.0
        for index, tp, fp in steps:
            if index >= 0 and fbeta(tp, fp, self.positives - tp, 0, 0.0) > highest:
                point = self._point(index, tp, fp, fbeta)
                if point.precision >= min_precision and point.recall >= min_recall:
                    best, highest = point, point.fbeta
        return best

    def average_precision(self, undefined: float) -> float:
        gains = (
            (tp - before) * tp / (self.positives * (tp + fp))
            for (_, before, _), (_, tp, fp) in pairwise([_NOTHING_FLAGGED, *self.steps])
            if tp > before
        )
        return math.fsum(gains) if self.positives else undefined

    def hidden_precision(self) -> float:
        """How much average precision could rise, if the scores between two thresholds were ranked."""
        hidden, tp, fp = 0.0, 0, 0
        for slot, positives, negatives in self.slots:
            tp += positives
            if positives and negatives and slot % 2 == 0:
                hidden += positives / self.positives * (tp / (tp + fp) - tp / (tp + fp + negatives))
            fp += negatives
        return hidden

    def roc_auc(self, undefined: float) -> float:
        """In one pass. `Ranking` gives the same area, and is the quicker for a reading after each event."""
        trapezoids = (
            (fp - fp_before) * (tp + tp_before)
            for (_, tp_before, fp_before), (_, tp, fp) in pairwise([_NOTHING_FLAGGED, *self.steps])
        )
        pairs = self.positives * self.negatives
        return sum(trapezoids) / (2 * pairs) if pairs else undefined

    def roc_points(self) -> list[tuple[float, float]]:
        """The ROC curve's corners, (false positive rate, recall), from (0, 0). Both classes must occur."""
        return [(fp / self.negatives, tp / self.positives) for _, tp, fp in [_NOTHING_FLAGGED, *self.steps]]

    def probability_cells(self) -> list[tuple[float, int, int]]:
        """(score, positives, negatives), falling. A score between two thresholds is taken to lie midway.

        There are none unless the grid places every score in [0, 1].
        """
        edges, cells = (-math.inf, *self.grid, math.inf), []
        for slot, positives, negatives in self.slots:
            low, high = edges[(slot + 1) // 2], edges[slot // 2 + 1]
            if low < 0 or high > 1:
                return []
            cells.append(((low + high) / 2, positives, negatives))
        return cells

    def _point(self, index: int, tp: int, fp: int, fbeta: table.OfCells) -> Point:
        found = (each(tp, fp, self.positives - tp, 0, 0.0) for each in (table.precision, table.recall, fbeta))
        return Point(self.grid[index], *found)
