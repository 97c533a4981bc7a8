"""Any number of true and predicted labels for each event."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from streamprf.counters.averaged import AveragedCounter, Outcomes
from streamprf.counters.labels import Label, as_label, in_order
from streamprf.counters.tally import Cells, Tally, add_into, bump, masses
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded

LabelSet = tuple[Label, ...]  # in order, each label once


class MultilabelCounter(AveragedCounter):
    """Counts each label against the rest, and each event's own hits and misses.

    An event is two sets or lists of labels, or two of river's `{label: bool}`. With `labels`, all other
    labels are ignored. In `update_many`, 2-D arrays and frames are indicator matrices.

    >>> counter = MultilabelCounter()
    >>> counter.update({"news", "sport"}, {"news"})
    >>> counter.update([], {"news": True, "sport": False})
    >>> counter.precision(average="micro"), counter.recall(average="samples")
    (0.5, 0.25)
    """

    TASK = "multilabel"

    # The cells are ("tp" | "fp" | "fn", label), and ("event", tp, fp, fn) for the events that had so
    # many of each. So memory grows with the labels, not with their combinations.
    AVERAGES = (*AveragedCounter.AVERAGES, "samples")

    def _label_set(self, value: Any, name: str) -> LabelSet:
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            raise ValueError(
                f"{name}={quote(value)} is not a set of labels; give a set, list or {{label: bool}}"
            )
        if isinstance(value, Mapping):
            value = [label for label, flag in value.items() if _is_set(flag, f"{name}[{quote(label)}]")]
        elif _looks_like_flags(value):
            raise ValueError(
                f"{name}={quote(value)} looks like a row of an indicator matrix, not like labels; "
                "give {label: bool}, or the whole matrix as an array to update_many"
            )
        found = {as_label(label, name) for label in value}
        return in_order(found if self._declared is None else found & self._declared)

    def key_of(self, y_true: Any, y_pred: Any) -> tuple[LabelSet, LabelSet]:
        return self._label_set(y_true, "y_true"), self._label_set(y_pred, "y_pred")

    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        from streamprf.counters import columns, indicators

        sides = indicators.label_sets(y_true, y_pred, self._labels)
        truth, guess = (
            columns.convert(side, name, self._label_set)
            for side, name in zip(sides, ("y_true", "y_pred"), strict=True)
        )
        return columns.pairs(truth, guess)

    def is_key(self, key: Any) -> bool:
        paired = isinstance(key, tuple) and len(key) == 2 and all(isinstance(side, tuple) for side in key)
        return paired and self.key_of(*key) == key

    def _is_cell(self, cell: Any) -> bool:
        match cell:
            case ("tp" | "fp" | "fn", str() | int()):
                return True
            case ("event", int(tp), int(fp), int(fn)):
                return min(tp, fp, fn) >= 0
        return False

    def cells_of(self, totals: Cells) -> Cells:
        cells: Cells = {}
        for (truth, guess), tally in totals.items():
            hits = set(truth).intersection(guess)
            touched: list[Any] = [("tp" if label in hits else "fn", label) for label in truth]
            touched += [("fp", label) for label in guess if label not in hits]
            touched.append(("event", len(hits), len(guess) - len(hits), len(truth) - len(hits)))
            add_into(cells, ((cell, tally) for cell in touched))
        return cells

    def add_key(self, key: tuple[LabelSet, LabelSet], tally: Tally) -> None:
        self.add_cells(self.cells_of({key: tally}))

    def add_cells(self, cells: Cells) -> None:
        for cell, tally in cells.items():
            bump(self._cells, cell, tally)

    def remove_cells(self, cells: Cells) -> None:
        self.add_cells({cell: -tally for cell, tally in cells.items()})

    def _events(self) -> dict[tuple[int, int, int], Tally]:
        return {cell[1:]: tally for cell, tally in self._cells.items() if cell[0] == "event"}

    def total_tally(self) -> Tally:
        return sum(self._events().values())

    def seen_labels(self) -> Iterable[Label]:
        return {cell[1] for cell in self._cells if cell[0] != "event"}

    def _outcomes(self, labels: Iterable[Label]) -> list[Outcomes]:
        get = self._cells.get
        return [(get(("tp", label), 0), get(("fp", label), 0), get(("fn", label), 0)) for label in labels]

    def _right(self) -> Tally:
        return sum(tally for (_, fp, fn), tally in self._events().items() if fp == fn == 0)

    def _averaged_over(self, average: str) -> tuple[list[tuple[int, int, int]], Sequence[int]]:
        if average != "samples":
            return super()._averaged_over(average)
        events = self._events()
        return list(events), masses(list(events.values()))


def _looks_like_flags(row: Any) -> bool:
    """Taken for the labels 0 and 1, nearly every such row would score as right."""
    if isinstance(row, list):
        return len(row) > 1 and type(row[0]) is bool and set(map(type, row)) == {bool}
    kind = getattr(getattr(row, "dtype", None), "kind", None)
    return kind == "b" or (kind in ("i", "u", "f") and len(row) > 2 and set(row.tolist()) <= {0, 1})


def _is_set(flag: Any, name: str) -> bool:
    if (label := as_label(flag, name)) not in (0, 1):
        raise ValueError(f"{name}={quote(flag)} does not say whether the label applies; give True or False")
    return label == 1
