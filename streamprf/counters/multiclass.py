"""One true class and one predicted class for each event."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, SupportsFloat

from streamprf.counters.agreement import SingleLabelCounter
from streamprf.counters.averaged import AveragedCounter, Outcomes
from streamprf.counters.classes import PADDING, check_kinds, check_padding
from streamprf.counters.grouped import as_tally
from streamprf.counters.labels import PLAIN, Label, as_label, in_order
from streamprf.counters.margins import Margins, Totals
from streamprf.counters.plain import few_plain_rows
from streamprf.counters.scores import check_zero_division
from streamprf.counters.tally import (
    EXACT_BELOW,
    FEW,
    Cells,
    Tally,
    as_weight,
    masses,
    weigh,
    weight,
)
from streamprf.measures import table
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded

_ONE = 1
_ROOM = 16_384  # single weights that may wait to be summed
_ROOM_PER_CELL = 64  # and so many more for each cell, since a cell's sums are slow to change


class MulticlassCounter(AveragedCounter, SingleLabelCounter):
    """Counts a sparse confusion matrix.

    `labels` fixes the classes that are reported and averaged, as in scikit-learn. Without it they are
    the classes now present in truth or prediction.

    >>> counter = MulticlassCounter()
    >>> counter.update_many(["a", "a", "b"], ["a", "a", "a"])
    >>> counter.f1(), counter.confusion_matrix()
    (0.4, {('a', 'a'): 2, ('b', 'a'): 1})
    """

    TASK = "multiclass"

    by_truth: dict[Label, Cells]  # then by prediction; no row or cell is empty
    # Each of these is made by the first reading that needs it, and kept up while readings go on. So a
    # counter that is only written pays for one cell, and a reading costs what has changed since the last.
    kept_totals: Totals | None
    kept_margins: Margins | None  # only beside `kept_totals`
    # The weights of single events in cells that exist. Exact sums are quicker in bulk, so they wait until
    # `_rows` is read or their room is used up. There are none beside `kept_totals`.
    _weights: dict[Label, dict[Label, list[float]]]
    _room: int

    @classmethod
    def from_counts(
        cls, counts: Mapping[tuple[Any, Any], SupportsFloat], *, labels: Iterable[Label] | None = None
    ) -> Self:
        """A counter that was fed so many events of each `(truth, prediction)`.

        >>> MulticlassCounter.from_counts({("a", "a"): 3, ("b", "a"): 1}).accuracy()
        0.75
        """
        mend = "give {(truth, prediction): count}"
        if not hasattr(counts, "items"):  # a pandas Series has them too
            raise ValueError(f"counts={quote(counts)} is not a mapping; {mend}")
        counter = cls(labels=labels)
        for cell, count in counts.items():
            if not isinstance(cell, tuple) or len(cell) != 2:
                raise ValueError(f"counts has the key {quote(cell)}, which is not a pair; {mend}")
            counter.add_key(counter.key_of(*cell), as_tally(count, f"counts[{quote(cell)}]"))
        return counter

    def update(self, y_true: Any, y_pred: Any, w: float = _ONE) -> None:
        """Count one event with weight `w`."""
        if w is _ONE:
            try:
                self.by_truth[y_true][y_pred] += 1  # a cell that exists has had its labels checked
            except (KeyError, TypeError):
                pass
            else:
                totals = self.kept_totals
                if totals is None:
                    return
                totals.all += 1  # `_keep_up`, for a cell and classes that stay
                if y_true == y_pred:
                    totals.hits += 1
                if (margins := self.kept_margins) is not None:
                    row, column = margins.places[y_true], margins.places[y_pred]
                    margins.true[row] += 1
                    margins.predicted[column] += 1
                    if row == column:
                        margins.right[row] += 1
                    margins.changed.add(row)
                    margins.changed.add(column)
                    margins.unread += 1
                    if margins.unread > margins.patience:
                        self.kept_totals = self.kept_margins = None
                return
        elif type(w) is not float:
            if (w := as_weight(w)) < EXACT_BELOW:
                MulticlassCounter.update(self, y_true, y_pred, float(w))
                return
        elif w >= 0.0 and w < EXACT_BELOW:
            try:
                self._weights[y_true][y_pred].append(w)
            except (KeyError, TypeError):
                if self.kept_totals is None:
                    self._make_room(*self.key_of(y_true, y_pred))
            else:
                self._room -= 1
                if not self._room:
                    self._sum_weights()
                return
        self.add_key(self.key_of(y_true, y_pred), weigh(w))

    def _make_room(self, truth: Label, guess: Label) -> None:
        """Let the weights of this cell's next events wait."""
        row = self._weights.setdefault(truth, {})
        if guess not in row:
            row[guess] = []
            self._room += _ROOM_PER_CELL

    def _sum_weights(self) -> None:
        by_cell = {
            (truth, guess): each for truth, row in self._weights.items() for guess, each in row.items()
        }
        if sum(map(len, by_cell.values())) >= FEW:
            from streamprf.counters.batch import Batch

            self.add_cells(Batch.of_weights(by_cell).totals())
        else:
            self.add_cells({cell: sum(map(weigh, weights)) for cell, weights in by_cell.items()})
        for weights in by_cell.values():
            weights.clear()
        self._room = _ROOM + _ROOM_PER_CELL * len(by_cell)

    def _rows(self) -> dict[Label, Cells]:
        """The matrix, with every event in it."""
        if self._weights:
            self._sum_weights()
            self._weights, self._room = {}, _ROOM
        return self.by_truth

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None, *, ignore: Label | None = None) -> None:
        """Count lists, columns, arrays or tensors of events, all or none; see docs/library.md.

        Events whose truth equals `ignore`, such as padding, are left out.
        """
        if w is not None or ignore is not None or not (plain_rows := few_plain_rows(y_true, y_pred)):
            super().update_many(y_true, y_pred, w, ignore=ignore)
            return
        rows, matrix = list(plain_rows), self.by_truth
        check_padding(dict(rows), self._declared)
        for truth, guess in rows:  # `add_key`, without the cost of a call
            try:
                matrix[truth][guess] += 1
            except KeyError:
                matrix.setdefault(truth, {})[guess] = 1
            if self.kept_totals is not None:
                self._keep_up(self.kept_totals, truth, guess, 1)

    def confusion_matrix(self) -> dict[tuple[Label, Label], float]:
        """`{(truth, prediction): count}` for the cells that are not zero."""
        rows = self._rows()
        return {
            (truth, guess): count
            for truth in in_order(rows)
            for guess in in_order(rows[truth])
            if (count := weight(rows[truth][guess]))
        }

    def key_of(self, y_true: Any, y_pred: Any) -> tuple[Label, Label]:
        kind = type(y_true)
        if kind is type(y_pred) and kind in PLAIN and y_true != PADDING:
            return y_true, y_pred
        truth, guess = key = as_label(y_true, "y_true"), as_label(y_pred, "y_pred")
        if guess not in self.by_truth.get(truth, ()):
            check_padding([truth], self._declared)
            if isinstance(truth, str) != isinstance(guess, str):
                # One hit shows that the kinds can match. `_right` would build `kept_totals` mid-update.
                has_hit = any(label in row for label, row in self.by_truth.items())
                held = {} if has_hit else self.by_truth
                check_kinds({truth, *held}, {guess}.union(*held.values()), self._declared)
        return key

    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        from streamprf.counters import columns

        truth, guess = columns.labels(y_true, "y_true"), columns.labels(y_pred, "y_pred")
        if PADDING in truth.values or str in map(type, (*truth.values, *guess.values)):
            truths, guesses = (set(side.compact().values) for side in (truth, guess))  # those in use
            check_padding(truths, self._declared)
            check_kinds(truths, guesses, self._declared)
        return columns.pairs(truth, guess)

    def check_mergeable(self, other: Any) -> None:
        super().check_mergeable(other)
        check_kinds(self.by_truth, other.by_truth, self._declared)

    def _is_cell(self, cell: Any) -> bool:
        return isinstance(cell, tuple) and len(cell) == 2 and all(isinstance(x, str | int) for x in cell)

    def add_key(self, key: tuple[Label, Label], tally: Tally) -> None:
        truth, guess = key
        row = self.by_truth.get(truth) or self.by_truth.setdefault(truth, {})
        row[guess] = total = row.get(guess, 0) + tally
        if not total:
            del row[guess]
            if not row:
                del self.by_truth[truth]
        if self.kept_totals is not None:
            self._keep_up(self.kept_totals, truth, guess, tally)

    def _keep_up(self, totals: Totals, truth: Label, guess: Label, tally: Tally) -> None:
        if truth == guess:
            totals.hits += tally
        totals.all += tally
        if (margins := self.kept_margins) is not None:
            margins.add(truth, guess, tally)
            if margins.unread > margins.patience:
                self.kept_totals = self.kept_margins = None

    def to_cells(self) -> Cells:
        return {(truth, guess): tally for truth, row in self._rows().items() for guess, tally in row.items()}

    def is_empty(self) -> bool:
        return not self._rows()

    def tally_of(self, cell: tuple[Label, Label]) -> Tally:
        return self._rows().get(cell[0], {}).get(cell[1], 0)

    def _clear(self) -> None:
        self.by_truth, self.kept_totals, self.kept_margins = {}, None, None
        self._weights, self._room = {}, _ROOM

    def _totals(self) -> Totals:
        if self.kept_totals is None:
            self.kept_totals = Totals(self._rows())
        return self.kept_totals

    def margins(self) -> Margins:
        """`kept_margins`, made if there are none. The caller must not change or keep them."""
        if self.kept_margins is None:
            self.kept_margins = Margins(self._rows(), self._totals(), self._declared)
        self.kept_margins.unread = 0
        return self.kept_margins

    def score(self, measure: table.Measure, zero_division: float = 0.0) -> float:
        assert measure.of_margins is not None
        return measure.of_margins(*self.margins().columns(), check_zero_division(zero_division))

    def true_classes(self) -> Collection[Label]:
        return self._rows().keys()

    def total_tally(self) -> Tally:
        return self._totals().all

    def _right(self) -> Tally:
        return self._totals().hits

    def seen_labels(self) -> Iterable[Label]:
        return self._rows().keys() | self.margins().places  # True or 1: as the truth has it

    def _outcomes(self, labels: Iterable[Label]) -> list[Outcomes]:
        return list(map(self.margins().outcomes, labels))

    def micro(self, formula: table.OfCells) -> float:
        """Of all classes added up: each miss is one class's FP and another's FN. 0/0 is 0."""
        totals = self.kept_totals or self._totals()
        hits, misses = totals.hits, totals.all - totals.hits
        if type(hits) is not int or type(misses) is not int:
            hits, misses = masses((hits, misses))
        return formula(hits, misses, misses, 0, 0.0)

    def averaged_score(self, formula: table.OfCells, average: str, zero_division: float) -> float:
        if zero_division == 0:
            if average in ("macro", "weighted"):
                return (self.kept_margins or self.margins()).average(formula, average == "weighted")
            if average == "micro" and not self._labels:
                return self.micro(formula)
        return super().averaged_score(formula, average, zero_division)
