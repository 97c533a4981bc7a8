"""The diagonal and the row and column sums of a confusion matrix, kept up from one reading to the next."""

from collections.abc import Sequence
from itertools import compress
from math import fsum
from typing import Any

from streamprf.counters.averaged import Outcomes, mean
from streamprf.counters.labels import Label
from streamprf.counters.tally import Cells, Tally, add_up, masses
from streamprf.measures.table import OfCells

_LEAST_PATIENCE = 64
_MOST_KEPT = 8  # formulas whose scores are kept

Scores = tuple[list[float], list[float]]  # each class's score, and that times its support while `plain`


class Totals:
    """The tallies of the diagonal and of all cells."""

    __slots__ = ("all", "hits")

    def __init__(self, matrix: dict[Label, Cells]) -> None:
        self.hits: Tally = sum(row.get(truth, 0) for truth, row in matrix.items())
        self.all: Tally = add_up([tally for row in matrix.values() for tally in row.values()])


class Margins:
    """For each class now in truth or prediction: the events that were `right`, and those that had it as the
    `true` and as the `predicted` class. A class has the same place in each list."""

    __slots__ = (
        "_declared",
        "_scores",
        "_totals",
        "changed",
        "patience",
        "places",
        "plain",
        "predicted",
        "right",
        "true",
        "unread",
    )

    def __init__(self, matrix: dict[Label, Cells], totals: Totals, declared: frozenset[Label] | None) -> None:
        self.places: dict[Label, int] = {}  # in the lists' order
        self.right: list[Any] = []  # tallies, which are all `int` while `plain`
        self.true: list[Any] = []
        self.predicted: list[Any] = []
        self.plain = True
        self.changed: set[int] = set()  # the places whose scores are out of date
        self.unread = 0  # the changes since the last reading
        self._totals, self._declared = totals, declared
        self._scores: dict[OfCells, Scores] = {}  # dropped whenever a class comes or goes
        for truth, row in matrix.items():
            for guess, tally in row.items():
                self.add(truth, guess, tally)
        self.patience = max(_LEAST_PATIENCE, self.unread)  # more changes cost more than a new build

    def add(self, truth: Label, guess: Label, tally: Tally) -> None:
        """Follow a change to one cell, which may bring a class or take its last events."""
        for label in truth, guess:
            if label not in self.places:
                self._add_class(label)
        row, column = self.places[truth], self.places[guess]
        self.true[row] += tally
        self.predicted[column] += tally
        if row == column:
            self.right[row] += tally
        if type(tally) is not int:
            self.plain = False
        self.changed.update((row, column))
        self.unread += 1
        if not (self.true[row] and self.predicted[column]):
            for label in {truth, guess}:
                self._drop_if_empty(label)

    def _add_class(self, label: Label) -> None:
        self.places[label] = len(self.places)
        for margin in self.right, self.true, self.predicted:
            margin.append(0)
        self._scores.clear()

    def _drop_if_empty(self, label: Label) -> None:
        at = self.places[label]
        if not (self.right[at] or self.true[at] or self.predicted[at]):
            del self.places[label], self.right[at], self.true[at], self.predicted[at]
            self.places = {each: place for place, each in enumerate(self.places)}
            self.changed.clear()
            self._scores.clear()

    def outcomes(self, label: Label) -> Outcomes:
        if (at := self.places.get(label)) is None:
            return 0, 0, 0
        return self.right[at], self.predicted[at] - self.right[at], self.true[at] - self.right[at]

    def columns(self) -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
        """The weights in `right`, `true` and `predicted`, as integers on one scale."""
        if self.plain:
            return self.right, self.true, self.predicted
        size, flat = len(self.true), masses(self.right + self.true + self.predicted)
        return flat[:size], flat[size : 2 * size], flat[2 * size :]

    def average(self, formula: OfCells, by_support: bool) -> float:
        """The mean of the classes' scores, by a formula that needs no TN. 0/0 counts as 0.

        `fsum` rounds once, so the order in which the classes came cannot matter.
        """
        kept = self._scores
        try:
            wanted = kept[formula]
        except KeyError:
            wanted = self._keep_scores(formula)
        for each in kept:
            scores, products = kept[each]
            for at in self.changed:
                right, true, predicted = self.right[at], self.true[at], self.predicted[at]
                if self.plain:
                    scores[at] = score = each(right, predicted - right, true - right, 0, 0.0)
                    products[at] = score * true
                else:
                    right, true, predicted = masses((right, true, predicted))
                    scores[at] = each(right, predicted - right, true - right, 0, 0.0)
        self.changed.clear()
        self.unread = 0
        scores, products = wanted
        if by_support:
            if self.plain and self._declared is None and scores:  # `mean`, to the bit
                return fsum(products) / self._totals.all  # type: ignore[operator]
            return mean(self._reported(scores), masses(self._reported(self.true)), 0.0)
        if self._declared is not None:
            return fsum(self._reported(scores)) / len(self._declared)
        return fsum(scores) / len(scores) if scores else 0.0

    def _reported(self, by_place: list[Any]) -> list[Any]:
        """The entries of the declared classes, if there are such."""
        if self._declared is None:
            return by_place
        return list(compress(by_place, map(self._declared.__contains__, self.places)))

    def _keep_scores(self, formula: OfCells) -> Scores:
        if len(self._scores) == _MOST_KEPT:
            self._scores.clear()
        self._scores[formula] = [0.0] * len(self.places), [0.0] * len(self.places)
        self.changed.update(self.places.values())
        return self._scores[formula]
