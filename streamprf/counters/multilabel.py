"""Any number of true and predicted labels for each event."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any

from streamprf.counters.averaged import AveragedCounter, Outcomes
from streamprf.counters.classes import check_kinds
from streamprf.counters.labels import PLAIN, Label, are_bits, as_label, in_order, row_of, unboxed
from streamprf.counters.plain import plain_label_set
from streamprf.counters.tally import Cells, Tally, bump, masses, weigh
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded

LabelSet = tuple[Label, ...]  # in order, each label once
_ONE = 1
_BITS = (0, 1)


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

    def update_many(
        self,
        y_true: Any,
        y_pred: Any,
        w: Any = None,
        *,
        ignore: Label | None = None,
        threshold: float | Mapping[Any, float] | None = None,
    ) -> None:
        """Count columns of label sets, or matrices with a column for each label; see docs/library.md.

        With `threshold`, a number or one for each label, `y_pred` holds scores, and a label is predicted
        where its score is at least that.

        >>> counter = MultilabelCounter(labels=["news", "sport"])
        >>> counter.update_many([{"news"}], [[0.4, 0.6]], threshold={"news": 0.3, "sport": 0.7})
        >>> counter.accuracy()
        1.0
        """
        if threshold is not None:
            from streamprf.counters import indicators

            y_pred = indicators.from_scores(y_pred, threshold, self._labels)
        super().update_many(y_true, y_pred, w, ignore=ignore)

    def _label_set(self, value: Any, name: str) -> LabelSet:
        found = plain_label_set(value)
        return in_order(_checked_labels(value, name, self._labels) if found is None else found)

    def _counted(self, labels: LabelSet) -> LabelSet:
        return labels if self._declared is None else tuple(filter(self._declared.__contains__, labels))

    def key_of(self, y_true: Any, y_pred: Any) -> tuple[LabelSet, LabelSet]:
        truth, guess = self._label_set(y_true, "y_true"), self._label_set(y_pred, "y_pred")
        if truth and guess and type(truth[0]) is not type(guess[0]):
            self._check_kinds(truth, guess)
        if truth == guess == _BITS:
            self._check_not_flags([y_true, y_pred])
        return (truth, guess) if self._declared is None else (self._counted(truth), self._counted(guess))

    def _check_kinds(self, truths: Iterable[Label], guesses: Iterable[Label]) -> None:
        """With the labels that have been counted, since one event alone shows little."""
        true = {cell[1] for cell in self._cells if cell[0] in ("tp", "fn")}
        predicted = {cell[1] for cell in self._cells if cell[0] in ("tp", "fp")}
        check_kinds(true.union(truths), predicted.union(guesses), self._declared)

    def _check_not_flags(self, rows: Iterable[Any]) -> None:
        """[0, 1] and [1, 0] are the same as labels, and opposites as flags. A third label settles it."""
        lists = {tuple(map(unboxed, row)) for row in map(row_of, rows) if isinstance(row, Sequence)}
        if lists != {(0, 1), (1, 0)}:
            return
        known = self._declared or {*_BITS, *self.seen_labels()}
        if not known > set(_BITS):
            raise ValueError(
                "[0, 1] and [1, 0] in y_true and y_pred look like rows of an indicator matrix, not like "
                "labels; give flags as {label: bool} or as a whole array to update_many, and labels as sets"
            )

    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        from streamprf.counters import columns, indicators

        true_rows, predicted_rows = indicators.label_sets(y_true, y_pred, self._labels)
        truth = columns.convert(true_rows, "y_true", self._label_set)
        guess = columns.convert(predicted_rows, "y_pred", self._label_set)
        truths, guesses = set().union(*truth.values), set().union(*guess.values)
        if len(set(map(type, truths | guesses))) > 1:
            self._check_kinds(truths, guesses)
        if truths | guesses == set(_BITS):
            self._check_not_flags([*true_rows.values, *predicted_rows.values])
        return columns.pairs(truth.map(self._counted), guess.map(self._counted))

    def is_key(self, key: Any) -> bool:
        paired = isinstance(key, tuple) and len(key) == 2 and all(isinstance(side, tuple) for side in key)
        return paired and all(self._counted(self._label_set(set(side), "key")) == side for side in key)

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

    def _averaged_over(self, average: str) -> tuple[list[tuple[int, int, int, int]], Sequence[int]]:
        if average != "samples":
            return super()._averaged_over(average)
        events, labels = self._events(), len(self.tallies_by_class())
        rows = [(tp, fp, fn, labels - tp - fp - fn) for tp, fp, fn in events]  # TN: the labels left untouched
        return rows, masses(list(events.values()))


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


def _checked_labels(value: Any, name: str, declared: Sequence[Label] | None) -> set[Label]:
    row = row_of(value)
    if isinstance(row, str | bytes) or not isinstance(row, Iterable):
        raise ValueError(f"{name}={quote(value)} is not a set of labels; give a set, list or {{label: bool}}")
    if isinstance(row, Mapping):
        row = [label for label, flag in row.items() if _is_set(flag, name, label)]
    elif not isinstance(row, Set):
        row = [label if type(label) in PLAIN else unboxed(label) for label in row]
        if are_bits(row):
            row = _from_bits(row, name, declared or ())
    return {as_label(label, name) for label in row}


def _from_bits(row: list[Any], name: str, declared: Sequence[Label]) -> list[Any]:
    """The labels in a row of zeros and ones. Taken for the labels 0 and 1, flags would score as right."""
    is_all_text = bool(declared) and all(isinstance(label, str) for label in declared)
    if not (is_all_text or len(set(row)) < len(row) or isinstance(row[0], bool)):
        return row
    if len(row) != len(declared) or set(declared) == {0, 1}:
        raise ValueError(
            f"{name}={quote(row)} looks like a row of an indicator matrix, not like labels; name each "
            "position in labels, or give a set, or the whole matrix as an array to update_many"
        )
    return [label for label, flag in zip(declared, row, strict=True) if flag]


def _is_set(flag: Any, side: str, key: Any) -> bool:
    if type(flag) in PLAIN and flag in (0, 1):
        return bool(flag)
    name = f"{side}[{quote(key)}]"
    if (label := as_label(flag, name)) not in (0, 1):
        raise ValueError(f"{name}={quote(flag)} does not say whether the label applies; give True or False")
    return label == 1
