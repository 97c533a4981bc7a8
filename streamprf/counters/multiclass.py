"""One true class and one predicted class for each event."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, SupportsFloat

from streamprf.counters.agreement import SingleLabelCounter
from streamprf.counters.averaged import AveragedCounter, Outcomes
from streamprf.counters.grouped import as_tally
from streamprf.counters.labels import Label, as_label, in_order
from streamprf.counters.tally import Cells, Tally, bump, weigh, weight
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded

_ONE = 1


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

    # Row and column sums are built by the first reading and kept up from then on. So a counter that is
    # only written pays for one cell, and a reading costs the number of classes, not of cells.
    _margins: tuple[Cells, Cells] | None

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
        if w is _ONE and self._margins is None:
            try:
                self._cells[y_true, y_pred] += 1  # a cell that exists has had its labels checked
                return
            except (KeyError, TypeError):
                pass
        self.add_key(self.key_of(y_true, y_pred), weigh(w))

    def confusion_matrix(self) -> dict[tuple[Label, Label], float]:
        """`{(truth, prediction): count}` for the cells that are not zero."""
        rank = {label: index for index, label in enumerate(in_order(self.seen_labels()))}
        cells = sorted(self._cells, key=lambda cell: (rank[cell[0]], rank[cell[1]]))
        return {cell: count for cell in cells if (count := weight(self._cells[cell]))}

    def key_of(self, y_true: Any, y_pred: Any) -> tuple[Label, Label]:
        return as_label(y_true, "y_true"), as_label(y_pred, "y_pred")

    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        from streamprf.counters import columns

        return columns.pairs(columns.labels(y_true, "y_true"), columns.labels(y_pred, "y_pred"))

    def _is_cell(self, cell: Any) -> bool:
        return isinstance(cell, tuple) and len(cell) == 2 and all(isinstance(x, str | int) for x in cell)

    def add_key(self, key: tuple[Label, Label], tally: Tally) -> None:
        bump(self._cells, key, tally)
        if self._margins is not None:
            bump(self._margins[0], key[0], tally)
            bump(self._margins[1], key[1], tally)

    def _clear(self) -> None:
        self._cells, self._margins = {}, None

    def rows_and_columns(self) -> tuple[Cells, Cells]:
        """The tallies by true class and by predicted class, not to be changed or kept."""
        if self._margins is None:
            rows: Cells = {}
            columns: Cells = {}
            for (truth, guess), tally in self._cells.items():
                rows[truth] = rows.get(truth, 0) + tally
                columns[guess] = columns.get(guess, 0) + tally
            self._margins = rows, columns
        return self._margins

    def total_tally(self) -> Tally:
        return sum(self.rows_and_columns()[0].values())

    def seen_labels(self) -> Iterable[Label]:
        rows, columns = self.rows_and_columns()
        return rows.keys() | columns.keys()

    def _outcomes(self, labels: Iterable[Label]) -> list[Outcomes]:
        rows, columns = self.rows_and_columns()
        hits = ((label, self._cells.get((label, label), 0)) for label in labels)
        return [(tp, columns.get(label, 0) - tp, rows.get(label, 0) - tp) for label, tp in hits]

    def _class_tallies(self) -> list[tuple[Tally, Tally, Tally]]:
        return [(tp, tp + fn, tp + fp) for tp, fp, fn in self._outcomes(self.seen_labels())]

    def _right(self) -> Tally:
        return sum(self._cells.get((label, label), 0) for label in self.rows_and_columns()[0])
