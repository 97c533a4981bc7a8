"""What the readings of a confusion matrix keep between them, so that each redoes only what has changed."""

import math

from streamprf.counters.labels import Label
from streamprf.counters.scores import Costs, mean
from streamprf.counters.tally import Cells, Tally, masses

_FEW_CHANGES = 64
_MOST_KEPT = 8  # betas whose scores are kept up


class Totals:
    """The sum of the diagonal, and that of the rest."""

    __slots__ = ("right", "wrong")

    def __init__(self, matrix: dict[Label, Cells]) -> None:
        self.right: Tally = sum(row.get(truth, 0) for truth, row in matrix.items())
        self.wrong: Tally = sum(sum(row.values()) for row in matrix.values()) - self.right


class ClassSums:
    """One class's events: those that were right, that had it as truth, and as prediction."""

    __slots__ = ("predicted", "right", "true")

    def __init__(self) -> None:
        self.right: Tally = 0
        self.true: Tally = 0
        self.predicted: Tally = 0


ABSENT = ClassSums()  # a declared class that has no events


class Margins:
    """The sums of each class that is now in truth or prediction, and the F scores of the reported ones."""

    __slots__ = ("_changed", "_declared", "_scores", "classes", "unread")

    def __init__(self, matrix: dict[Label, Cells], declared: frozenset[Label] | None) -> None:
        self.classes: dict[Label, ClassSums] = {}
        self._declared = declared
        self._scores: dict[Costs, dict[Label, float]] = {}  # without the undefined ones
        self._changed: set[Label] = set()  # the classes whose scores are out of date
        self.unread = 0  # changes since the last reading
        for truth, row in matrix.items():
            for guess, tally in row.items():
                self.add(truth, guess, tally)

    def add(self, truth: Label, guess: Label, tally: Tally) -> bool:
        """Follow one change. False once keeping up has cost more than building afresh would."""
        classes = self.classes
        try:
            row, column = classes[truth], classes[guess]
        except KeyError:
            row, column = classes.setdefault(truth, ClassSums()), classes.setdefault(guess, ClassSums())
        row.true += tally
        column.predicted += tally
        if row is column:
            row.right += tally
        self._changed.add(truth)
        self._changed.add(guess)
        if not (row.true and column.predicted):
            self._drop_empty(truth, guess)
        self.unread += 1
        return self.unread < _FEW_CHANGES or self.unread < len(classes) ** 2

    def _drop_empty(self, *labels: Label) -> None:
        for label in labels:
            if (sums := self.classes.get(label)) and not (sums.right or sums.true or sums.predicted):
                del self.classes[label]
                self._changed.discard(label)
                for scores in self._scores.values():
                    scores.pop(label, None)

    def macro(self, costs: Costs, undefined: float) -> float:
        """The mean F score. `fsum` rounds once, so the order in which the classes came cannot matter."""
        scores, count = self._scores_at(costs), len(self._declared or self.classes)
        if len(scores) < count and not math.isnan(undefined):
            return math.fsum([*scores.values(), undefined * (count - len(scores))]) / count
        return math.fsum(scores.values()) / len(scores) if scores else undefined

    def weighted(self, costs: Costs, undefined: float) -> float:
        """The mean F score, by support."""
        scores, labels = self._scores_at(costs), self._declared or self.classes
        supports = masses([self.classes.get(label, ABSENT).true for label in labels])
        return mean([scores.get(label, undefined) for label in labels], supports, undefined)

    def _scores_at(self, costs: Costs) -> dict[Label, float]:
        if (scores := self._scores.get(costs)) is None:
            if len(self._scores) == _MOST_KEPT:
                self._scores.clear()
            scores = self._scores[costs] = {}
            self._changed.update(self.classes)
        if self._changed:
            self._rescore()
        return scores

    def _rescore(self) -> None:
        """`scores.f_score`, in terms of the sums."""
        changed = self._changed if self._declared is None else self._changed & self._declared
        for (fp_cost, fn_cost), scores in self._scores.items():
            for label in changed:
                sums = self.classes[label]
                right, true, predicted = sums.right, sums.true, sums.predicted
                if not (type(right) is int and type(true) is int and type(predicted) is int):
                    right, true, predicted = masses((right, true, predicted))
                if whole := fp_cost * predicted + fn_cost * true:
                    scores[label] = (fp_cost + fn_cost) * right / whole
                else:
                    scores.pop(label, None)
        self._changed.clear()
