"""A binary task in which only some predictions have labels. Runs and monitors use it; it is not public."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from streamprf.counters.base import Counter
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.paired import PairedCounter
from streamprf.counters.report import Report
from streamprf.counters.tally import Tally, add_up, events

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded

FLAGGED, UNFLAGGED = BARE = "flagged", "unflagged"  # the cells of predictions that came without a label


def is_flagged(prediction: Any) -> bool:
    """Of a pair of predictions, the champion's counts."""
    return bool(prediction[0] if isinstance(prediction, tuple) else prediction)


class PartialCounter(Counter):
    """The cells of a binary or a paired counter, and two more for the events whose truth is None.

    >>> counter = PartialCounter()
    >>> for y_true, y_pred in (1, 1), (None, 1), (None, 0):
    ...     counter.update(y_true, y_pred)
    >>> counter.n, counter.labelled().tp, counter.bare()
    (1, 1, (1, 1))
    """

    TASK = "partial"
    _empty: BinaryCounter | PairedCounter

    def __init__(self, *, paired: bool = False) -> None:
        self._empty = PairedCounter() if paired else BinaryCounter()
        self._clear()

    def labelled(self) -> BinaryCounter | PairedCounter:
        counter = self._empty.empty()
        counter.add_cells({cell: tally for cell, tally in self._cells.items() if cell not in BARE})
        return counter

    def bare(self) -> tuple[float, float]:
        """How many flagged and unflagged predictions came without a label, whatever their weights."""
        return events(self.tally_of(FLAGGED)), events(self.tally_of(UNFLAGGED))

    def total_tally(self) -> Tally:
        """Of the labelled events."""
        return add_up([tally for cell, tally in self._cells.items() if cell not in BARE])

    def key_of(self, y_true: Any, y_pred: Any) -> Any:
        if y_true is None:
            return FLAGGED if is_flagged(y_pred) else UNFLAGGED
        return self._empty.key_of(y_true, y_pred)

    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        from streamprf.counters import columns

        return columns.pairs(columns.coded(y_true), columns.coded(y_pred)).map(
            lambda pair: self.key_of(*pair)
        )

    def _is_cell(self, cell: Any) -> bool:
        return cell in BARE or self._empty.is_key(cell)

    def get_settings(self) -> dict[str, Any]:
        return {"paired": isinstance(self._empty, PairedCounter)}

    def to_report(self) -> Report:
        return self.labelled().to_report()
