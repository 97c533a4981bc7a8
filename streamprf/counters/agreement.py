"""Scores of a whole confusion matrix, as pure functions of its diagonal and its row and column sums."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import mul

from streamprf.counters import scores
from streamprf.counters.base import Counter
from streamprf.counters.tally import Tally, masses

Column = Sequence[int]  # a weight for each class, as integers on a scale that all columns share


class SingleLabelCounter(Counter):
    """A counter whose events each have one true and one predicted class.

    Like accuracy, these readings are of all events, whichever `labels` were declared.
    """

    @abstractmethod
    def _class_tallies(self) -> Iterable[tuple[Tally, Tally, Tally]]:
        """For each class: the events that were right, that had it as truth, and as prediction."""

    def _columns_by_class(self) -> tuple[Column, Column, Column]:
        """The weights of the `_class_tallies`: right, true and predicted."""
        flat = masses(list(chain.from_iterable(self._class_tallies())))
        return flat[0::3], flat[1::3], flat[2::3]

    def mcc(self, *, zero_division: float = 0.0) -> float:
        """Matthews' correlation of truth and prediction, from -1 to 1. Undefined if either never varies."""
        undefined = scores.check_zero_division(zero_division)
        right, true, predicted = self._columns_by_class()
        square = sum(true) ** 2
        true_variance = square - sum(map(mul, true, true))
        predicted_variance = square - sum(map(mul, predicted, predicted))
        if not true_variance or not predicted_variance:
            return undefined
        covariance, _ = _beyond_chance(right, true, predicted)
        size = math.sqrt(covariance**2 / (true_variance * predicted_variance))
        return -size if covariance < 0 else size

    def kappa(self, *, zero_division: float = 0.0) -> float:
        """Cohen's kappa: the agreement beyond chance, as a share of the most that there could be."""
        return scores.ratio(*_beyond_chance(*self._columns_by_class()), zero_division)

    def balanced_accuracy(self, *, zero_division: float = 0.0) -> float:
        """The mean recall of the classes that occur in the truth."""
        undefined = scores.check_zero_division(zero_division)
        recalls = [right / true for right, true, _ in zip(*self._columns_by_class(), strict=True) if true]
        return math.fsum(recalls) / len(recalls) if recalls else undefined

    def geometric_mean(self, *, zero_division: float = 0.0) -> float:
        """The geometric mean of the classes' recalls. That of a class only predicted is `zero_division`."""
        undefined = scores.check_zero_division(zero_division)
        classes = zip(*self._columns_by_class(), strict=True)
        recalls = [
            right / true if true else undefined for right, true, predicted in classes if true or predicted
        ]
        if not recalls or any(map(math.isnan, recalls)):
            return undefined
        return math.exp(math.fsum(map(math.log, recalls)) / len(recalls)) if all(recalls) else 0.0


def _beyond_chance(right: Column, true: Column, predicted: Column) -> tuple[int, int]:
    """Accuracy less that of chance, and 1 less that of chance; both times the square of the total weight."""
    total, chance = sum(true), sum(map(mul, true, predicted))
    return total * sum(right) - chance, total * total - chance
