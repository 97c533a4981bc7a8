"""Metrics over any number of classes."""

from typing import Any

from river.metrics.base import MultiClassMetric

from streamprf.counters.labels import Label
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.tally import weight
from streamprf.measures import table
from streamprf.river.base import Metric


class Multiclass(Metric, MultiClassMetric):
    def __init__(self, *, window: int | None = None) -> None:
        super().__init__(MulticlassCounter(), window)

    def _classes(self) -> set[Label]:
        """The classes as river sees them: without those whose events all have weight 0."""
        margins = self._current_counter().margins()
        return {
            label for label, at in margins.places.items() if weight(margins.true[at] + margins.predicted[at])
        }


class _OfMargins(Multiclass):
    def get(self) -> float:
        counter = self._counts if self.window is None else self._counts.current_counter()
        right, true, predicted = counter.margins().columns()
        formula: Any = self._measure.of_margins
        score: float = formula(right, true, predicted, 0.0)
        return score


class CohenKappa(_OfMargins):
    """How far accuracy exceeds the agreement that chance would give, up to 1."""

    _measure = table.KAPPA


class BalancedAccuracy(_OfMargins):
    """The mean recall of the true classes."""

    _measure = table.BALANCED_ACCURACY


class GeometricMean(_OfMargins):
    """The geometric mean of the classes' recalls."""

    _measure = table.GEOMETRIC_MEAN


class _Macro(Multiclass):
    def get(self) -> float:
        counter = self._counts if self.window is None else self._counts.current_counter()
        margins = counter.kept_margins or counter.margins()
        score: float = margins.average(self._measure.of_cells, False)
        if margins.plain or not score:
            return score
        # The counter's mean takes in a 0 for each class without weight, and river's does not.
        return score * (len(margins.true) / len(self._classes()))


class _Micro(Multiclass):
    def get(self) -> float:
        counter = self._counts if self.window is None else self._counts.current_counter()
        score: float = counter.micro(self._measure.of_cells)
        return score


class _Weighted(Multiclass):
    def get(self) -> float:
        counter = self._counts if self.window is None else self._counts.current_counter()
        margins = counter.kept_margins or counter.margins()
        score: float = margins.average(self._measure.of_cells, True)
        return score


class _WithBeta(Multiclass):
    def __init__(self, beta: float, *, window: int | None = None) -> None:
        table.f_measure(beta)
        self.beta = beta
        super().__init__(window=window)

    @property
    def _measure(self) -> table.Measure:  # type: ignore[override]
        return table.f_measure(self.beta)


class _MicroF(_Micro):
    @property
    def precision(self) -> "MicroPrecision":
        """The precision of the same counts."""
        return self.share_counts(MicroPrecision(window=self.window))

    @property
    def recall(self) -> "MicroRecall":
        """The recall of the same counts."""
        return self.share_counts(MicroRecall(window=self.window))


class MacroPrecision(_Macro):
    """The mean of each class's precision."""

    _measure = table.PRECISION


class MicroPrecision(_Micro):
    """The precision of all classes' counts added up."""

    _measure = table.PRECISION


class WeightedPrecision(_Weighted):
    """The mean of each class's precision, weighted by its support."""

    _measure = table.PRECISION


class MacroRecall(_Macro):
    """The mean of each class's recall."""

    _measure = table.RECALL


class MicroRecall(_Micro):
    """The recall of all classes' counts added up."""

    _measure = table.RECALL


class WeightedRecall(_Micro):
    """The mean of each class's recall, weighted by its support. That is the recall of all counts added up."""

    _measure = table.RECALL


class MacroF1(_Macro):
    """The mean of each class's F1."""

    _measure = table.FBETA
    beta = 1.0


class MicroF1(_MicroF):
    """The F1 of all classes' counts added up."""

    _measure = table.FBETA
    beta = 1.0


class WeightedF1(_Weighted):
    """The mean of each class's F1, weighted by its support."""

    _measure = table.FBETA
    beta = 1.0


class MacroFBeta(_WithBeta, _Macro):
    """The mean of each class's F-beta."""


class MicroFBeta(_WithBeta, _MicroF):
    """The F-beta of all classes' counts added up."""


class WeightedFBeta(_WithBeta, _Weighted):
    """The mean of each class's F-beta, weighted by its support."""


class MacroJaccard(_Macro):
    """The mean of each class's Jaccard index."""

    _measure = table.JACCARD


class MicroJaccard(_Micro):
    """The Jaccard index of all classes' counts added up."""

    _measure = table.JACCARD


class WeightedJaccard(_Weighted):
    """The mean of each class's Jaccard index, weighted by its support."""

    _measure = table.JACCARD
