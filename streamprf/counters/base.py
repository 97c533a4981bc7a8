"""Every counter is a table of cells, each holding a tally.

A subclass says which *key* an event has. A key is also the event's one cell, except in the multilabel
counter, which spreads a key over several. Windows and the runner move keys and cells, never labels.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Self

from streamprf.counters.mergeable import Mergeable
from streamprf.counters.report import amount
from streamprf.counters.tally import Cells, Tally, bump, events, is_possible, weigh
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Batch, Coded


class Counter(Mergeable):
    _cells: Cells

    @abstractmethod
    def _key(self, y_true: Any, y_pred: Any) -> Any:
        """Check one event and return its key."""

    @abstractmethod
    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        """Check two columns and return the key of each row."""

    @abstractmethod
    def _is_cell(self, cell: Any) -> bool:
        """Whether a cell from a saved state belongs in this counter."""

    def _is_key(self, key: Any) -> bool:
        return self._is_cell(key)

    def update(self, y_true: Any, y_pred: Any, w: float = 1) -> None:
        """Count one event with weight `w`."""
        self._add(self._key(y_true, y_pred), weigh(w))

    def revert(self, y_true: Any, y_pred: Any, w: float = 1) -> None:
        """Take back one event, with the weight that it was counted with."""
        cells, held = self._spread({self._key(y_true, y_pred): weigh(w)}), self._content()
        if not all(is_possible(held.get(cell, 0) - tally) for cell, tally in cells.items()):
            raise ValueError(
                f"cannot revert y_true={quote(y_true)}, y_pred={quote(y_pred)}, w={quote(w)}: it was never "
                "counted; revert only what was given to update, with the same weight"
            )
        self._remove_cells(cells)

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None) -> None:
        """Count columns of events: lists, or NumPy, pandas, Polars or Arrow columns. All or none count."""
        self._add_cells(self._spread(self._batch(y_true, y_pred, w).totals()))

    @property
    def n(self) -> float:
        """The number of events, whatever their weights. An `int`, except in a decay window."""
        return events(self._total())

    def _total(self) -> Tally:
        return sum(self._cells.values())

    def _batch(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        from streamprf.counters.batch import Batch
        from streamprf.counters.columns import weights

        keys = self._keys(y_true, y_pred)
        return Batch(keys, weights(w, len(keys)))

    def _spread(self, totals: Cells) -> Cells:
        """Turn tallies by key into tallies by cell."""
        return totals

    def _add(self, key: Any, tally: Tally) -> None:
        """Count events with one key; a negative tally takes them back."""
        bump(self._cells, key, tally)

    def _add_cells(self, cells: Cells) -> None:
        for cell, tally in cells.items():
            self._add(cell, tally)

    def _remove_cells(self, cells: Cells) -> None:
        for cell, tally in cells.items():
            self._add(cell, -tally)

    def _content(self) -> Cells:
        return self._cells

    def _clear(self) -> None:
        self._cells = {}

    def _absorb(self, other: Self) -> None:
        self._add_cells(other._content())

    def _heading(self) -> str:
        return f"{self._title()}: n = {amount(self.n)}"

    def __repr__(self) -> str:
        return f"<{self._heading()}>"
