"""Scores of a whole confusion matrix, as pure functions of its diagonal and its row and column sums."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from streamprf.counters import scores
from streamprf.counters.base import Counter
from streamprf.counters.tally import Tally, masses


class Margins(NamedTuple):
    """The weight of one class's events, as integers on a scale that all classes share."""

    right: int
    true: int
    predicted: int


class SingleLabelCounter(Counter):
    """A counter whose events each have one true and one predicted class.

    Like accuracy, these readings are of all events, whichever `labels` were declared.
    """

    @abstractmethod
    def _class_tallies(self) -> Iterable[tuple[Tally, Tally, Tally]]:
        """For each class: the events that were right, that had it as truth, and as prediction."""

    def _classes(self) -> list[Margins]:
        flat = masses(list(chain.from_iterable(self._class_tallies())))
        return [each for each in map(Margins, flat[0::3], flat[1::3], flat[2::3]) if any(each)]

    def mcc(self, *, zero_division: float = 0.0) -> float:
        """Matthews' correlation of truth and prediction, from -1 to 1. Undefined if either never varies."""
        undefined, classes = scores.check_zero_division(zero_division), self._classes()
        square = sum(each.true for each in classes) ** 2
        true_variance = square - sum(each.true**2 for each in classes)
        predicted_variance = square - sum(each.predicted**2 for each in classes)
        if not true_variance or not predicted_variance:
            return undefined
        covariance, _ = _beyond_chance(classes)
        size = math.sqrt(covariance**2 / (true_variance * predicted_variance))
        return -size if covariance < 0 else size

    def kappa(self, *, zero_division: float = 0.0) -> float:
        """Cohen's kappa: the agreement beyond chance, as a share of the most that there could be."""
        return scores.ratio(*_beyond_chance(self._classes()), zero_division)

    def balanced_accuracy(self, *, zero_division: float = 0.0) -> float:
        """The mean recall of the classes that occur in the truth."""
        undefined = scores.check_zero_division(zero_division)
        recalls = [each.right / each.true for each in self._classes() if each.true]
        return scores.mean(recalls, [1] * len(recalls), undefined)

    def geometric_mean(self, *, zero_division: float = 0.0) -> float:
        """The geometric mean of the classes' recalls. That of a class only predicted is `zero_division`."""
        undefined = scores.check_zero_division(zero_division)
        recalls = [each.right / each.true if each.true else undefined for each in self._classes()]
        if not recalls or any(map(math.isnan, recalls)):
            return undefined
        return math.exp(math.fsum(map(math.log, recalls)) / len(recalls)) if all(recalls) else 0.0


def _beyond_chance(classes: Sequence[Margins]) -> tuple[int, int]:
    """Accuracy less that of chance, and 1 less that of chance; both times the square of the total weight."""
    total = sum(each.true for each in classes)
    chance = sum(each.true * each.predicted for each in classes)
    return total * sum(each.right for each in classes) - chance, total * total - chance
