"""Every counter is a table of cells, each holding a tally.

A subclass says which *key* an event has. A key is also the event's one cell, except in the multilabel
counter, which spreads a key over several. Windows and the monitor move keys and cells, never labels.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

from streamprf.counters.accumulator import Accumulator, State
from streamprf.counters.labels import Label, as_label
from streamprf.counters.report import amount
from streamprf.counters.tally import (
    Cells,
    SavedCells,
    Tally,
    add_up,
    bump,
    decode_tally,
    encode_cells,
    events,
    frozen,
    is_possible,
    weigh,
)
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Batch, Coded
    from streamprf.counters.layout import Layout


class Counter(Accumulator):
    TASK: ClassVar[str]  # the name of its kind in saved states
    _cells: Cells

    @abstractmethod
    def key_of(self, y_true: Any, y_pred: Any) -> Any:
        """Check one event and return its key."""

    @abstractmethod
    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        """Check two columns and return the key of each row."""

    @abstractmethod
    def _is_cell(self, cell: Any) -> bool:
        """Whether a cell from a saved state belongs in this counter."""

    def is_key(self, key: Any) -> bool:
        """Whether some event can have this key from a saved state."""
        return self._is_cell(key)

    def update(self, y_true: Any, y_pred: Any, w: float = 1) -> None:
        """Count one event with weight `w`."""
        self.add_key(self.key_of(y_true, y_pred), weigh(w))

    def revert(self, y_true: Any, y_pred: Any, w: float = 1) -> None:
        """Take back one event, with the weight that it was counted with."""
        cells = self.cells_of({self.key_of(y_true, y_pred): weigh(w)})
        if not all(is_possible(self.tally_of(cell) - tally) for cell, tally in cells.items()):
            raise ValueError(
                f"cannot revert y_true={quote(y_true)}, y_pred={quote(y_pred)}, w={quote(w)}: it was never "
                "counted; revert only what was given to update, with the same weight"
            )
        self.remove_cells(cells)

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None, *, ignore: Label | None = None) -> None:
        """Count lists, columns, arrays or tensors of events, all or none; see docs/library.md.

        Events whose truth equals `ignore`, such as padding, are left out.
        """
        batch, _ = self.batch_of(y_true, y_pred, w, ignore)
        self.add_cells(self.cells_of(batch.totals()))

    @property
    def n(self) -> float:
        """The number of events, whatever their weights. An `int`, except in a decay window."""
        return events(self.total_tally())

    def total_tally(self) -> Tally:
        """The tally of all events."""
        return add_up(self.to_cells().values())

    def batch_of(self, y_true: Any, y_pred: Any, w: Any, ignore: Label | None) -> tuple[Batch, Layout]:
        """Check columns of events, and count nothing. The layout finds the same events in other columns."""
        from streamprf.counters import batch, columns, layout

        ignored = () if ignore is None else (as_label(ignore, "ignore"),)
        events = layout.Layout(y_true, ignored, multilabel=self.TASK == "multilabel")
        try:
            truth, guess = self._columns(events, y_pred)
            keys = self._keys(truth, guess)
            checked = batch.Batch(keys, columns.weights(events.column(w, "w"), len(keys)))
        except ValueError as error:
            raise events.located(error) from None
        return checked, events

    def _columns(self, events: Layout, y_pred: Any) -> tuple[Any, Any]:
        """The truths and the predictions, with a row for each event, as `_keys` takes them."""
        from streamprf.counters import arrays, columns, layout

        truth, guess = events.truth, events.labels(y_pred, "y_pred", by_class=self.TASK == "multiclass")
        if self.TASK == "multilabel":
            return truth, guess
        if isinstance(guess, arrays.Matrix):
            guess = layout.predicted_classes(guess, truth, self.get_settings()["labels"])
        return columns.as_column(truth, "y_true"), columns.as_column(guess, "y_pred")

    def cells_of(self, totals: Cells) -> Cells:
        """Turn tallies by key into tallies by cell."""
        return totals

    def add_key(self, key: Any, tally: Tally) -> None:
        """Count events with one key; a negative tally takes them back."""
        bump(self._cells, key, tally)

    def add_cells(self, cells: Cells) -> None:
        """Count tallies by cell. They are trusted, and not kept."""
        for cell, tally in cells.items():
            self.add_key(cell, tally)

    def remove_cells(self, cells: Cells) -> None:
        """Take back tallies that were added."""
        for cell, tally in cells.items():
            self.add_key(cell, -tally)

    def to_cells(self) -> Cells:
        """The cells that are not empty. The caller must not change or keep the dict."""
        return self._cells

    def is_empty(self) -> bool:
        return not self.to_cells()

    def tally_of(self, cell: Any) -> Tally:
        return self.to_cells().get(cell, 0)

    def to_state(self) -> State:
        cells = encode_cells(self.to_cells())
        return {"kind": "counter", "task": self.TASK, "settings": self.get_settings(), "cells": cells}

    @classmethod
    def from_state(cls, state: State) -> Self:
        counter = cls(**state["settings"])
        counter.add_cells(counter.decode_cells(state["cells"]))
        return counter

    def decode_cells(self, saved: SavedCells) -> Cells:
        """Check and read what `encode_cells` made of such a counter's cells."""
        cells = {frozen(cell): decode_tally(tally) for cell, tally in saved}
        if len(cells) != len(saved) or not all(map(self._is_cell, cells)):
            raise ValueError(f"it holds a cell that no {type(self).__name__} has")
        return cells

    def _content(self) -> object:
        return self.to_cells()

    def _clear(self) -> None:
        self._cells = {}

    def _absorb(self, other: Self) -> None:
        self.add_cells(other.to_cells())

    def _heading(self) -> str:
        return f"{self.title_with_settings()}: n = {amount(self.n)}"

    def __repr__(self) -> str:
        return f"<{self._heading()}>"
