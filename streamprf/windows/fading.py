"""When a class has faded so far that it leaves a decay window."""

from collections.abc import Iterable
from typing import Any

from streamprf.counters.base import Counter
from streamprf.counters.labels import Label
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.tally import Cells, add_into, sums

_BILLION = 10**9


def all_classes_last(counter: MulticlassCounter) -> bool:
    """A quick proof that `lasting_cells` would leave nothing out."""
    margins, least = counter.margins(), sums(counter.total_tally())[0] // _BILLION
    return all(
        sums(true)[0] > least or sums(predicted)[0] > least
        for true, predicted in zip(margins.true, margins.predicted, strict=True)
    )


def lasting_cells(counter: Counter) -> Cells:
    """The cells, less those of each class that is under a billionth of all, both in events and in weight.

    Declared classes stay, and so do the two of a binary task.
    """
    cells = counter.to_cells()
    if counter.TASK not in ("multiclass", "multilabel") or counter.get_settings()["labels"] is not None:
        return cells
    all_events, all_weight, _ = sums(counter.total_tally())
    if all(_BILLION * sums(tally)[0] >= all_events for tally in cells.values()):
        return cells
    sizes: Cells = {}
    add_into(sizes, ((label, tally) for cell, tally in cells.items() for label in _classes(counter, cell)))
    gone = set()
    for label, size in sizes.items():
        events, weight, _ = sums(size)
        if _BILLION * events < all_events and _BILLION * weight <= all_weight:
            gone.add(label)
    return {cell: tally for cell, tally in cells.items() if gone.isdisjoint(_classes(counter, cell))}


def _classes(counter: Counter, cell: Any) -> Iterable[Label]:
    if counter.TASK == "multiclass":
        return set(cell)
    return [] if cell[0] == "event" else [cell[1]]
