"""Metrics over any number of classes."""

from functools import cached_property
from typing import Any, ClassVar

from river.metrics.base import MultiClassMetric

from streamprf.counters.labels import Label
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.scores import costs_of
from streamprf.counters.tally import weight
from streamprf.measures import table
from streamprf.river.base import Metric


class Multiclass(Metric, MultiClassMetric):
    def __init__(self, *, window: int | None = None) -> None:
        super().__init__(MulticlassCounter(), window)

    def _classes(self) -> set[Label]:
        """The classes as river sees them: without those whose events all have weight 0."""
        margins = self._current_counter().rows_and_columns()
        return {label for margin in margins for label, tally in margin.items() if weight(tally)}


class CohenKappa(Multiclass):
    """How far accuracy exceeds the agreement that chance would give, up to 1."""

    _measure = table.KAPPA


class BalancedAccuracy(Multiclass):
    """The mean recall of the true classes."""

    _measure = table.BALANCED_ACCURACY


class GeometricMean(Multiclass):
    """The geometric mean of the classes' recalls."""

    _measure = table.GEOMETRIC_MEAN


class _Averaged(Multiclass):
    average: ClassVar[str]

    @cached_property
    def _options(self) -> dict[str, Any]:
        return {"average": self.average}


class _Macro(_Averaged):
    average = "macro"

    def get(self) -> float:
        counter, score = self._current_counter(), super().get()
        if not score or isinstance(counter.total_tally(), int):  # a plain count: every weight is 1
            return score
        # The counter's mean takes in a 0 for each class without weight, and river's does not.
        return score * (len(counter.seen_labels()) / len(self._classes()))


class _Micro(_Averaged):
    average = "micro"


class _Weighted(_Averaged):
    average = "weighted"


class _WithBeta(_Averaged):
    _measure = table.FBETA

    def __init__(self, beta: float, *, window: int | None = None) -> None:
        costs_of(beta)
        self.beta = beta
        super().__init__(window=window)

    @cached_property
    def _options(self) -> dict[str, Any]:
        return {"beta": self.beta, "average": self.average}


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


class WeightedRecall(_Weighted):
    """The mean of each class's recall, weighted by its support."""

    _measure = table.RECALL


class MacroF1(_Macro):
    """The mean of each class's F1."""

    _measure = table.FBETA
    beta = 1.0


class MicroF1(_Micro):
    """The F1 of all classes' counts added up."""

    _measure = table.FBETA
    beta = 1.0


class WeightedF1(_Weighted):
    """The mean of each class's F1, weighted by its support."""

    _measure = table.FBETA
    beta = 1.0


class MacroFBeta(_WithBeta, _Macro):
    """The mean of each class's F-beta."""


class MicroFBeta(_WithBeta, _Micro):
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
