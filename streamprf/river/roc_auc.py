"""The area under the ROC curve, from scores."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from river.base import AnomalyDetector, AnomalyFilter, Classifier
from river.metrics.base import BinaryMetric

from streamprf.counters.labels import Label
from streamprf.counters.threshold import ThresholdCounter, as_grid
from streamprf.measures import table
from streamprf.river.base import PositiveLabel
from streamprf.text import quote
from streamprf.windows.count import is_count

_MARGIN = 1e-7  # river's outer thresholds lie this far outside [0, 1]


class ROCAUC(PositiveLabel, BinaryMetric):
    """The chance that a positive scores higher than a negative.

    It counts on the grid of a `ThresholdCounter`, or on `thresholds`. With `n_thresholds` it uses river's
    grid, and gives river's value.
    """

    _measure = table.ROC_AUC

    def __init__(
        self,
        n_thresholds: int | None = None,
        pos_val: Label | None = None,
        *,
        thresholds: Iterable[float] | None = None,
        pos_label: Label | None = None,
        window: int | None = None,
    ) -> None:
        if n_thresholds is not None and thresholds is not None:
            raise ValueError("n_thresholds and thresholds each set the grid; leave out one of them")
        self._set_pos_label(pos_val, pos_label)
        self.n_thresholds = n_thresholds
        self.thresholds = None if thresholds is None else as_grid(thresholds)
        grid = self.thresholds if n_thresholds is None else _rivers_grid(n_thresholds)
        super().__init__(ThresholdCounter(pos_label=self.pos_label, thresholds=grid), window)

    @property
    def requires_labels(self) -> bool:
        return False

    def works_with(self, model: Any) -> bool:
        return isinstance(model, Classifier | AnomalyDetector | AnomalyFilter)

    def _from_probabilities(self, by_class: dict[Any, float]) -> float | None:
        return by_class.get(self.pos_val, 0.0) if by_class else None

    def get(self) -> float:
        if self.n_thresholds is None:
            return super().get()
        # river joins the points at its thresholds and no others, whereas the counter would also rank the
        # scores that equal a threshold, and those beyond the grid.
        steps, positives = self._current_counter().sweep_steps()
        negatives = steps[-1][2] if steps else 0
        reached = {self.n_thresholds - 1: (0, 0)} | {index: (tp, fp) for index, tp, fp in steps if index >= 0}
        doubled = sum((fp - fp0) * (tp + tp0) for (tp0, fp0), (tp, fp) in pairwise(reached.values()))
        return doubled / (2 * positives * negatives) if positives and negatives else 0.0


def _rivers_grid(size: int) -> tuple[float, ...]:
    """river asks `score > threshold` and counters ask `>=`, so each threshold moves up to the next float."""
    if not is_count(size) or size < 2:
        raise ValueError(f"n_thresholds={quote(size)} is not valid; give a whole number from 2 up")
    inner = (index / (size - 1) for index in range(1, size - 1))
    return tuple(math.nextafter(each, math.inf) for each in (-_MARGIN, *inner, 1 + _MARGIN))
