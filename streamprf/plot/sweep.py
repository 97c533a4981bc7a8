"""The numbers behind the pictures of a threshold counter."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from streamprf.counters import scores
from streamprf.counters.threshold import ThresholdCounter, as_number
from streamprf.measures.table import OfCells, precision, recall
from streamprf.plot.canvas import Floats

_MANY_EVENTS = 10_000  # from here on, a histogram has 50 bars rather than 25


class Histogram(NamedTuple):
    """The share of the positives, and of the negatives, in each bar.

    A bar includes its left edge. Scores outside the grid go into one extra bar on their side.
    """

    edges: Floats
    positives: Floats
    negatives: Floats


class Sweep:
    """Scores at each threshold of the grid; NaN where they would be 0/0."""

    def __init__(self, counter: ThresholdCounter, beta: float, threshold: float) -> None:
        fbeta = scores.fbeta_of(beta)
        self.counter, self.beta, self.grid = counter, beta, np.array(counter.threshold_grid())
        self.threshold = as_number(threshold, "threshold")
        clipped = np.clip(self.threshold, self.grid[0], self.grid[-1])
        self.nearest = int(np.abs(self.grid - clipped).argmin())

        # Positive thresholds that crowd towards 0, as a geometric grid's do, need a logarithmic axis.
        self.is_logarithmic = self.grid[0] > 0 and np.median(self.grid) < self.grid[-1] / 20

        self.counts = counts = counter.sweep()
        self._steps, self._positives, self._negatives = counts.steps, counts.positives, counts.negatives
        table = np.array([self._scores(tp, fp, fbeta) for _, tp, fp in [(0, 0, 0), *self._steps]])
        rising = [index for index, _, _ in reversed(self._steps)]
        passed = len(rising) - np.searchsorted(rising, np.arange(len(self.grid)))
        self.precision, self.recall, self.fbeta, self.false_positive_rate = table[passed].T
        self.outline: Floats = table[1:, :2]  # (precision, recall) at each step, by falling threshold

        self.prevalence = self._positives / (self._positives + self._negatives or 1)
        self.has_positives = bool(self._positives)
        self.average_precision = counts.average_precision(math.nan)
        self.roc_auc = counts.roc_auc(math.nan)
        best = counts.best(beta)
        self.best = best if best and best.fbeta else None
        self.is_coarse = counter.coarseness_warning() is not None

    def _scores(self, tp: int, fp: int, fbeta: OfCells) -> list[float]:
        f_scores = [each(tp, fp, self._positives - tp, 0, math.nan) for each in (precision, recall, fbeta)]
        return [*f_scores, fp / self._negatives if self._negatives else math.nan]

    def span(self) -> tuple[int, int]:
        """The first and last grid index to show: all, unless the scores crowd into under half of them."""
        top = len(self.grid) - 1
        if not self._steps:
            return 0, top
        first, last = max(self._steps[-1][0], 0), min(self._steps[0][0] + 1, top)
        return (first, last) if top > 50 and 0 < last - first < top / 2 else (0, top)

    def reliability(self) -> tuple[Floats, Floats, Floats]:
        """For each tenth of [0, 1] with events: their mean score, share of positives, and share of all."""
        sums, total = np.zeros((10, 3)), self._positives + self._negatives or 1
        for score, positives, negatives in self.counter.checked_probability_cells():
            size = (positives + negatives) / total
            sums[min(int(10 * score), 9)] += score * size, positives / total, size
        scored, positive, sizes = sums[sums[:, 2] > 0].T
        return scored / sizes, positive / sizes, sizes

    def histogram(self) -> Histogram:
        """Bar edges lie on the grid, since counts are known only there. The threshold is an edge."""
        first, last = self.span()
        least = (last - first) / (50 if self.counter.n >= _MANY_EVENTS else 25)
        strides = (unit * 10**power for power in range(12) for unit in (1, 2, 4, 5))
        stride = next(each for each in strides if each >= least)
        stride = 50 if stride == 40 else stride  # 40 would put edges at odd values on the default grid
        cuts = sorted({first, last, *range(first + (self.nearest - first) % stride, last, stride)})
        edges = self.grid[cuts].tolist()
        width = (edges[-1] - edges[0]) / max(len(edges) - 1, 1) or abs(edges[0]) / 10 or 1.0
        below, above = edges[0] - width, edges[-1] + width
        if self.is_logarithmic:
            below, above = edges[0] / 2, edges[-1] * 2
        if self._steps and self._steps[-1][0] < 0:
            cuts, edges = [-1, *cuts], [below, *edges]
        unbounded = self.counter.get_settings()["thresholds"] is not None
        if len(cuts) == 1 or (self._steps and self._steps[0][0] == last and unbounded):
            cuts, edges = [*cuts, last + 1], [*edges, above]
        shares = np.zeros((2, len(cuts) - 1))
        for slot, positives, negatives in self.counts.slots:
            bar = min(bisect_left(cuts, (slot + 1) // 2), len(cuts) - 1) - 1
            shares[:, bar] += positives / (self._positives or 1), negatives / (self._negatives or 1)
        return Histogram(np.array(edges), shares[0], shares[1])
