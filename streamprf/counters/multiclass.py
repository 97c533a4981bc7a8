"""One true class and one predicted class for each event."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import TYPE_CHECKING, Any, Self, SupportsFloat

from streamprf.counters import backlog
from streamprf.counters.agreement import SingleLabelCounter
from streamprf.counters.averaged import AveragedCounter, Outcomes
from streamprf.counters.backlog import MOST_WAITING
from streamprf.counters.grouped import as_tally
from streamprf.counters.labels import PLAIN, Label, as_label, in_order
from streamprf.counters.margins import ABSENT, Margins, Totals
from streamprf.counters.plain import few_plain_rows
from streamprf.counters.scores import Costs, check_zero_division
from streamprf.counters.tally import EXACT_BELOW, Cells, Tally, as_weight, weigh, weight
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded

_ONE = 1
_MOST_WAITING = 4 * MOST_WAITING  # weights spread over many cells, so it takes more to gain from bulk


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

    _matrix: dict[Label, Cells]  # by truth, then prediction; no row or cell is empty
    # Each of these is made by the first reading that needs it, and kept up while readings go on. So a
    # counter that is only written pays for one cell, and a reading costs what has changed since the last.
    _totals: Totals | None
    _margins: Margins | None  # only beside `_totals`
    # Only while there are no `_totals`, weights wait to be summed in bulk; see `backlog`.
    _waiting: defaultdict[tuple[Label, Label], list[float]]
    _waiting_events: int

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
                self._matrix[y_true][y_pred] += 1  # a cell that exists has had its labels checked
            except (KeyError, TypeError):
                pass
            else:
                totals = self._totals
                if totals is not None:  # `_keep_up`, without the cost of a call
                    if y_true == y_pred:
                        totals.right += 1
                    else:
                        totals.wrong += 1
                    if self._margins is not None and not self._margins.add(y_true, y_pred, 1):
                        self._totals = self._margins = None
                return
        key = self.key_of(y_true, y_pred)
        if (w := as_weight(w)) == 1 or w >= EXACT_BELOW or self._totals is not None:
            self.add_key(key, weigh(w))
        else:
            self._waiting[key].append(w)
            self._waiting_events += 1
            if self._waiting_events >= _MOST_WAITING:
                self._settle()

    def _settle(self) -> None:
        waiting = backlog.totals(self._waiting)
        self._waiting, self._waiting_events = defaultdict(list), 0
        self.add_cells(waiting)

    def _rows(self) -> dict[Label, Cells]:
        """The matrix, with every event in it."""
        if self._waiting_events:
            self._settle()
        return self._matrix

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None, *, ignore: Label | None = None) -> None:
        """Count lists, columns, arrays or tensors of events, all or none; see docs/arrays.md.

        Events whose truth equals `ignore`, such as padding, are left out.
        """
        if w is None and ignore is None and (rows := few_plain_rows(y_true, y_pred)):
            matrix = self._matrix
            for truth, guess in rows:
                try:
                    matrix[truth][guess] += 1
                except KeyError:
                    matrix.setdefault(truth, {})[guess] = 1
                if self._totals is not None:
                    self._keep_up(self._totals, truth, guess, 1)
        else:
            super().update_many(y_true, y_pred, w, ignore=ignore)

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
        if type(y_true) in PLAIN and type(y_pred) in PLAIN:
            return y_true, y_pred
        return as_label(y_true, "y_true"), as_label(y_pred, "y_pred")

    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        from streamprf.counters import columns

        return columns.pairs(columns.labels(y_true, "y_true"), columns.labels(y_pred, "y_pred"))

    def _is_cell(self, cell: Any) -> bool:
        return isinstance(cell, tuple) and len(cell) == 2 and all(isinstance(x, str | int) for x in cell)

    def add_key(self, key: tuple[Label, Label], tally: Tally) -> None:
        truth, guess = key
        row = self._matrix.get(truth) or self._matrix.setdefault(truth, {})
        row[guess] = total = row.get(guess, 0) + tally
        if not total:
            del row[guess]
            if not row:
                del self._matrix[truth]
        if self._totals is not None:
            self._keep_up(self._totals, truth, guess, tally)

    def _keep_up(self, totals: Totals, truth: Label, guess: Label, tally: Tally) -> None:
        if truth == guess:
            totals.right += tally
        else:
            totals.wrong += tally
        if self._margins is not None and not self._margins.add(truth, guess, tally):
            self._totals = self._margins = None

    def to_cells(self) -> Cells:
        return {(truth, guess): tally for truth, row in self._rows().items() for guess, tally in row.items()}

    def is_empty(self) -> bool:
        return not self._rows()

    def tally_of(self, cell: tuple[Label, Label]) -> Tally:
        return self._rows().get(cell[0], {}).get(cell[1], 0)

    def _clear(self) -> None:
        self._matrix, self._totals, self._margins = {}, None, None
        self._waiting, self._waiting_events = defaultdict(list), 0

    def _kept_totals(self) -> Totals:
        if self._totals is None:
            self._totals = Totals(self._rows())
        return self._totals

    def _kept_margins(self) -> Margins:
        if self._margins is None:
            self._kept_totals()
            self._margins = Margins(self._matrix, self._declared)
        self._margins.unread = 0
        return self._margins

    def rows_and_columns(self) -> tuple[Cells, Cells]:
        """The tallies by true class and by predicted class."""
        classes = self._kept_margins().classes.items()
        rows = {label: sums.true for label, sums in classes if sums.true}
        return rows, {label: sums.predicted for label, sums in classes if sums.predicted}

    def total_tally(self) -> Tally:
        totals = self._kept_totals()
        return totals.right + totals.wrong

    def _right(self) -> Tally:
        return self._kept_totals().right

    def seen_labels(self) -> Iterable[Label]:
        return self._rows().keys() | self._kept_margins().classes  # True or 1: as the truth has it

    def _outcomes(self, labels: Iterable[Label]) -> list[Outcomes]:
        classes = map(self._kept_margins().classes.get, labels, repeat(ABSENT))
        return [(sums.right, sums.predicted - sums.right, sums.true - sums.right) for sums in classes]

    def _class_tallies(self) -> list[tuple[Tally, Tally, Tally]]:
        return [(sums.right, sums.true, sums.predicted) for sums in self._kept_margins().classes.values()]

    def _averaged_score(self, costs: Costs, average: str, zero_division: float) -> float:
        if average == "macro":
            return self._kept_margins().macro(costs, check_zero_division(zero_division))
        if average == "weighted":
            return self._kept_margins().weighted(costs, check_zero_division(zero_division))
        if average == "micro" and not self._labels:  # each miss is one class's FP and another's FN
            return self.accuracy(zero_division=zero_division)
        return super()._averaged_score(costs, average, zero_division)
