"""Cells that hold lists: how long each is, and all their elements as one column."""

from contextlib import suppress
from itertools import chain, compress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprf.counters.batch import Array
from streamprf.decode.values import tensors
from streamprf.decode.values.column import Bad, Column, Faults, as_python, describe, is_arrow_list
from streamprf.decode.values.labels import MISSING
from streamprf.decode.values.lists import is_list, parse_list
from streamprf.decode.values.printed import parse_printed

ABSENT = -1  # the length of a cell that holds no list


def opened(column: Column, *, squeeze: bool = False) -> list[Any]:
    """Each cell as a Python value, with text and tensors replaced by what they stand for."""
    cells = as_python(column)
    if set(map(type, cells)) <= {list}:
        return cells
    parsed = (from_text(cell) if type(cell) is str else cell for cell in cells)
    return [tensors.nested(cell, squeeze=squeeze) if tensors.is_tensor(cell) else cell for cell in parsed]


def from_text(text: str) -> Any:
    """The list or the object that a text spells; else the text, None where it is missing, or `Bad`."""
    text = text.strip()
    if not is_list(text):
        return None if not text or text in MISSING else text
    for parse in msgspec.json.decode, parse_list, parse_printed:
        with suppress(ValueError, RecursionError):
            value = parse(text)
            return list(value) if isinstance(value, list) else value
    return Bad("the list in its text is cut short or malformed")


class Lists:
    """A column of lists, held by Arrow or by Python."""

    def __init__(self, column: Column, *, squeeze: bool = False) -> None:
        self.faults: Faults = {}  # the cells that hold something else
        self._cells = column if is_arrow_list(column) else opened(column, squeeze=squeeze)
        if not isinstance(self._cells, list):
            self.lengths: Array = pc.list_value_length(column).cast(pa.int64()).fill_null(ABSENT).to_numpy()
            return
        self.lengths = np.array([len(cell) if type(cell) is list else ABSENT for cell in self._cells], int)
        for row in np.flatnonzero(self.lengths == ABSENT).tolist():
            if (cell := self._cells[row]) is not None:
                self.faults[row] = cell if isinstance(cell, Bad) else f"{describe(cell)} is not a list"

    def elements(self, rows: Array, counts: Array) -> Any:
        """The elements of the flagged rows; `counts` nulls for each other row. A list or an Arrow array."""
        if isinstance(self._cells, list):
            if not counts[~rows].any():
                return list(chain.from_iterable(compress(self._cells, rows.tolist())))
            each = zip(self._cells, rows.tolist(), counts.tolist(), strict=True)
            return list(chain.from_iterable(cell if kept else [None] * count for cell, kept, count in each))
        flat = pc.list_flatten(self._cells if rows.all() else self._cells.filter(rows))
        present = rows.repeat(counts)
        return flat if present.all() else flat.take(pa.array(present.cumsum() - 1, mask=~present))


def positions(counts: Array) -> Array:
    """Each element's position in its list.

    >>> positions(np.array([2, 0, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    found: Array = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    return found
