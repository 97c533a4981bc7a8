"""Any number of true and predicted labels for each event."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any

from streamprf.counters.averaged import AveragedCounter, Outcomes
from streamprf.counters.kinds import unlike_kinds, warn
from streamprf.counters.labels import PLAIN, Label, as_label, in_order, row_of, unboxed
from streamprf.counters.plain import plain_label_set
from streamprf.counters.tally import Cells, Tally, bump, masses, weigh
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded

LabelSet = tuple[Label, ...]  # in order, each label once
_ONE = 1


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

    def update(self, y_true: Any, y_pred: Any, w: float = _ONE) -> None:
        """Count one event with weight `w`."""
        self.add_key(self.key_of(y_true, y_pred), 1 if w is _ONE else weigh(w))

    def _label_set(self, value: Any, name: str) -> LabelSet:
        found = plain_label_set(value)
        if found is None:
            found = _checked_labels(value, name)
        return in_order(found if self._declared is None else filter(self._declared.__contains__, found))

    def key_of(self, y_true: Any, y_pred: Any) -> tuple[LabelSet, LabelSet]:
        return self._label_set(y_true, "y_true"), self._label_set(y_pred, "y_pred")

    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        from streamprf.counters import columns, indicators

        sides = indicators.label_sets(y_true, y_pred, self._labels)
        truth, guess = (
            columns.convert(side, name, self._label_set)
            for side, name in zip(sides, ("y_true", "y_pred"), strict=True)
        )
        keys = columns.pairs(truth, guess)
        if doubt := unlike_kinds(
            dict(zip(("y_true", "y_pred"), map(indicators.labels_in, sides), strict=True))
        ):
            warn(doubt)
        return keys

    def is_key(self, key: Any) -> bool:
        paired = isinstance(key, tuple) and len(key) == 2 and all(isinstance(side, tuple) for side in key)
        return paired and self.key_of(*map(set, key)) == key

    def _is_cell(self, cell: Any) -> bool:
        match cell:
            case ("tp" | "fp" | "fn", str() | int()):
                return True
            case ("event", int(tp), int(fp), int(fn)):
                return min(tp, fp, fn) >= 0
        return False

    def cells_of(self, totals: Cells) -> Cells:
        cells: Cells = {}
        for key, tally in totals.items():
            for cell in _cells_touched(*key):
                cells[cell] = cells.get(cell, 0) + tally
        return cells

    def add_key(self, key: tuple[LabelSet, LabelSet], tally: Tally) -> None:
        cells = self._cells
        for cell in _cells_touched(*key):
            cells[cell] = total = cells.get(cell, 0) + tally
            if not total:
                del cells[cell]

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


def _cells_touched(truth: LabelSet, guess: LabelSet) -> list[Any]:
    cells: list[Any] = []
    missed = set(truth)
    for label in guess:
        if label in missed:
            missed.remove(label)
            cells.append(("tp", label))
        else:
            cells.append(("fp", label))
    for label in truth:  # not `missed`, whose order differs from one process to the next
        if label in missed:
            cells.append(("fn", label))
    hits = len(truth) - len(missed)
    cells.append(("event", hits, len(guess) - hits, len(missed)))
    return cells


def _checked_labels(value: Any, name: str) -> set[Label]:
    value = row_of(value)
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise ValueError(f"{name}={quote(value)} is not a set of labels; give a set, list or {{label: bool}}")
    if isinstance(value, Mapping):
        value = [label for label, flag in value.items() if _is_set(flag, name, label)]
    elif not isinstance(value, Set):
        value = _unless_flags(value, name)
    return {as_label(label, name) for label in value}


def _unless_flags(row: Iterable[Any], name: str) -> list[Any]:
    """The row's labels. Were a row of flags taken for the labels 0 and 1, nearly any would score as right."""
    labels = list(row)
    if not labels or isinstance(labels[0], str):
        return labels
    labels = list(map(unboxed, labels))
    if not all(isinstance(label, int | float) and label in (0, 1) for label in labels):
        return labels
    booleans = all(type(label) is bool for label in labels) and (len(labels) > 1 or hasattr(row, "dtype"))
    mend = "give {label: bool}, or the whole matrix as an array to update_many"
    float_tensor = hasattr(row, "detach") and isinstance(labels[0], float)
    if booleans or float_tensor or (len(labels) > 2 and not isinstance(row, list)):
        raise ValueError(
            f"{name}={quote(row)} looks like a row of an indicator matrix, not like labels; {mend}"
        )
    if len(labels) > 2:
        warn(f"a list of 0s and 1s counts as the labels 0 and 1; for a row of an indicator matrix, {mend}")
    return labels


def _is_set(flag: Any, side: str, key: Any) -> bool:
    if type(flag) in PLAIN and flag in (0, 1):
        return bool(flag)
    name = f"{side}[{quote(key)}]"
    if (label := as_label(flag, name)) not in (0, 1):
        raise ValueError(f"{name}={quote(flag)} does not say whether the label applies; give True or False")
    return label == 1
