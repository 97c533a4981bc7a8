"""Probabilities by class, in any of their shapes, to a score or a prediction."""

from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamprf.counters.batch import Array, Coded
from streamprf.decode.formats.parquet import at_path
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import PROBABILITY
from streamprf.decode.rules import Rules
from streamprf.decode.steps.cells import Lists, opened, positions
from streamprf.decode.values.column import (
    Bad,
    Column,
    Faults,
    distinct,
    from_values,
    is_arrow_list,
    nulls,
    read_each,
)
from streamprf.decode.values.numbers import read_numbers
from streamprf.decode.values.scores import ROUNDING
from streamprf.text import quote

_ONLY = object()  # stands for the class of a binary task's lone probability


class _Declared(str):
    """A class that `labels` names."""


class _Entries(NamedTuple):
    """A class and a probability each, row after row. Rows may differ in their classes."""

    counts: Array  # by row
    classes: Coded
    numbers: Array


class Probabilities:
    """Those of one table. What it gives for a row in `faults` means nothing."""

    def __init__(self, table: Table, rules: Rules, *, decimal_comma: bool) -> None:
        self._rules, self._decimal_comma, self._size = rules, decimal_comma, table.size
        self.faults: Faults = {}
        self.numbered = 0  # how many positions nothing names, which are then the classes 0, 1, ...
        if "probabilities" in rules.wanted.named:
            entries = self._of_cells(table.columns.get("probabilities", nulls(table.size)))
        else:
            entries = self._of_columns(table)
        self._counts, self._numbers = entries.counts, entries.numbers
        self._rows = np.arange(table.size).repeat(self._counts)
        self.classes, faults = read_each(entries.classes, self._label)
        self._note_entries(faults, self._rows)
        if rules.labels.task != "multilabel":
            self._note(np.flatnonzero(self._counts == 0), "it is empty")
        if rules.labels.task != "multiclass" and rules.bounded_scores:  # the highest logit is the likeliest
            outside = (self._numbers < 0) | (self._numbers > 1 + ROUNDING)
            self._note(self._rows[outside], "it has a number outside [0, 1]; set thresholds and threshold")

    def names(self) -> set[str]:
        """The classes that have a probability. In a binary task: only positions, if there are over two."""
        if self._rules.labels.task != "binary":
            return set(filter(None, self.classes.compact().values))
        return set(map(str, range(self.numbered))) if self.numbered > 2 else set()

    def of_positive(self) -> Array:
        positive = self.classes.where(bool)
        found = np.bincount(self._rows[positive], minlength=self._size)
        # river leaves out a class that it has not met, and then the others have all of the probability.
        whole = abs(np.bincount(self._rows, self._numbers, self._size) - 1) <= ROUNDING
        self._note(
            np.flatnonzero((found == 0) & ~(whole & (self._counts == 1))),
            "none of its classes is the positive one; check pos_label, and name its positions in classes",
        )
        if not self._rules.predictions.relabel:  # which may make several classes positive
            self._note(np.flatnonzero(found > 1), "it has the positive class twice")
        score = np.bincount(self._rows[positive], self._numbers[positive], self._size).astype(float)
        return np.minimum(score, 1) if self._rules.bounded_scores else score

    def likeliest(self) -> Coded:
        """The first on a tie."""
        filled, codes = np.flatnonzero(self._counts), np.full(self._size, len(self.classes.values))
        if len(filled):
            starts, numbers = (self._counts.cumsum() - self._counts)[filled], np.nan_to_num(self._numbers)
            highest = np.maximum.reduceat(numbers, starts).repeat(self._counts[filled])
            best = np.flatnonzero(numbers == highest)
            codes[filled] = self.classes.codes[best[best.searchsorted(starts)]]
        return Coded([*self.classes.values, None], codes)

    def above_threshold(self) -> Coded:
        thresholds, faults = read_each(self.classes, self._rules.threshold_of)
        self._note_entries(faults, self._rows)
        cuts = np.array(thresholds.values, float).take(thresholds.codes)
        chosen = (self._numbers >= cuts) & self.classes.where(bool)
        ends = np.bincount(self._rows[chosen], minlength=self._size).cumsum().tolist()
        names = tuple(self.classes[chosen].tolist())
        sets = Coded.of([names[start:end] for start, end in zip([0, *ends], ends, strict=False)])
        return sets.map(lambda each: tuple(sorted(set(each))))

    def _label(self, name: Any) -> Any:
        if name is _ONLY:
            return True
        # The classes in `labels` have their new names already.
        rules = self._rules.labels if isinstance(name, _Declared) else self._rules.predictions
        label = rules.as_class(rules.one(name))
        if label is None and (rules.task != "multilabel" or None not in rules.relabel.values()):
            return Bad(f"{quote(name)} is no name for a class; list it in labels")
        return label

    def _of_columns(self, table: Table) -> _Entries:
        roles = [role for role in self._rules.wanted.named if role.startswith(PROBABILITY)]
        names = [role.removeprefix(PROBABILITY) for role in roles]
        numbers = []
        for role, name in zip(roles, names, strict=True):
            column = table.columns.get(role, nulls(table.size))
            values, faults = read_numbers(column, decimal_comma=self._decimal_comma)
            self.faults = {row: f"{quote(name)}: {why}" for row, why in faults.items()} | self.faults
            numbers.append(values)
        classes: Any = self._rules.classes or [name.removesuffix("[*]") for name in names]
        if len(roles) == 1 and self._rules.labels.task == "binary" and not self._rules.classes:
            classes = [_ONLY]
        counts = np.full(table.size, len(roles))
        return _Entries(counts, Coded(classes, positions(counts)), np.column_stack(numbers).ravel())

    def _of_cells(self, column: Column) -> _Entries:
        names: list[Any] = []
        named = np.zeros(self._size, bool)
        if is_arrow_list(column) and not pa.types.is_nested(column.type.value_type):
            lengths = (lists := Lists(column)).lengths
            self._note(np.flatnonzero(lengths < 0), "it is missing")
            counts = np.maximum(lengths, 0)
            flat = at_path(lists.elements(counts > 0, counts), (), "score")
        else:
            cells = opened(column)
            if (flat := _plain_numbers(cells)) is None:
                pairs = [self._split(row, cell) for row, cell in enumerate(cells)]
                named = np.array([keys is not None for keys, _ in pairs], bool)
                names = list(chain.from_iterable(keys or () for keys, _ in pairs))
                cells = [numbers for _, numbers in pairs]
                flat = from_values(list(chain.from_iterable(cells)))
            counts = np.fromiter(map(len, cells), int, len(cells))
        numbers, faults = read_numbers(flat, decimal_comma=False)
        self._note_entries(faults, np.arange(self._size).repeat(counts))
        return _Entries(counts, self._classes(counts, named, names), numbers)

    def _split(self, row: int, cell: Any) -> tuple[Any, Any]:
        """A cell's classes, if it names them, and its numbers."""
        if isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], list):  # a batch of one
            cell = cell[0]
        if isinstance(cell, dict) and cell.keys() == {"label", "score"}:
            cell = [cell]
        if isinstance(cell, dict):
            return cell.keys(), cell.values()
        if cell is None or isinstance(cell, Bad):
            self.faults[row] = cell or "it is missing"
        elif not isinstance(cell, list):
            return None, [cell]
        elif not cell or not isinstance(cell[0], dict):
            return None, cell
        else:
            try:
                return [each["label"] for each in cell], [each["score"] for each in cell]
            except (KeyError, TypeError):
                self.faults[row] = "each object in its list needs a label and a score"
        return None, ()

    def _classes(self, counts: Array, named: Array, names: list[Any]) -> Coded:
        """Each entry's class: the one that its row names, or else that of its position."""
        rules = self._rules
        declared = rules.classes or tuple(map(_Declared, rules.labels.labels or ()))
        lone = ~named & (counts == 1) & (rules.labels.task == "binary")
        if declared:
            key = "classes" if rules.classes else "labels"
            for row in np.flatnonzero(~named & ~lone & (counts != len(declared))).tolist():
                reason = f"it has {counts[row]} numbers, and {key} has {len(declared)}; name each in classes"
                self.faults.setdefault(row, reason)
        elif rules.labels.task == "multiclass":
            self._note(np.flatnonzero(~named & (counts == 1)), "it has one number, not one for each class")
        self.numbered = 0 if declared else int(counts[~named & ~lone].max(initial=0))
        by_position = list(declared or range(self.numbered))
        codes = np.minimum(positions(counts), len(by_position) - 1)
        codes[lone.repeat(counts)] = len(by_position)
        coded = distinct(from_values(names)) if names else nulls(0)
        codes[named.repeat(counts)] = coded.codes.astype(int) + len(by_position) + 1
        return Coded([*by_position, _ONLY if lone.any() else None, *coded.values], codes)

    def _note(self, rows: Array, reason: str) -> None:
        self.faults = dict.fromkeys(rows.tolist(), reason) | self.faults

    def _note_entries(self, faults: Faults, rows: Array) -> None:
        for entry, reason in faults.items():
            self.faults.setdefault(int(rows[entry]), reason)


def _plain_numbers(cells: list[Any]) -> Column | None:
    """All the numbers as one column, if each cell is a list of nothing else."""
    if set(map(type, cells)) <= {list}:
        numbers = list(chain.from_iterable(cells))
        if set(map(type, numbers)) <= {float, int}:
            with suppress(ValueError, OverflowError):  # an integer that no float equals
                return pa.array(numbers, pa.float64())
    return None
