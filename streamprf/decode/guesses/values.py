"""What a column's first rows hold, whatever its role may be."""

import re
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from streamprf.counters.batch import Array, Coded
from streamprf.decode.values.column import Bad, Column, distinct
from streamprf.decode.values.labels import MISSING, NEGATIVE, POSITIVE, label_text, plain_text
from streamprf.decode.values.lists import is_list, parse_list
from streamprf.decode.values.numbers import read_numbers

_WORD = re.compile(r"""[^\s|,;'"()\[\]{}]+""")


class Values:
    def __init__(self, column: Column) -> None:
        self._column = column

    @cached_property
    def _coded(self) -> Coded:
        return distinct(self._column)

    @cached_property
    def cells(self) -> list[Any]:
        """For each row a label as text, a tuple of them for a list or an object, or None."""
        return self._coded.map(_cell).tolist()

    @cached_property
    def counts(self) -> Counter[Any]:
        return Counter(cell for cell in self.cells if cell is not None)

    @cached_property
    def size(self) -> int:
        """How many rows have a value."""
        codes, rows = np.unique(self._coded.codes[np.isnan(self.numbers)], return_counts=True)
        is_empty = [_cell(self._coded.values[code]) is None for code in codes.tolist()]
        return len(self.numbers) - int(rows[is_empty].sum())

    @cached_property
    def numbers(self) -> Array:
        """NaN where a row has no number."""
        numbers, faults = read_numbers(self._column, decimal_comma=True)
        numbers[list(faults)] = np.nan
        return numbers

    @cached_property
    def terms(self) -> set[str]:
        """The words in its cells. Two columns of labels that share none cannot be compared."""
        texts = (" ".join(cell) if isinstance(cell, tuple) else cell for cell in self.counts)
        return {_term(word) for text in texts for word in _WORD.findall(text)}

    @property
    def is_numeric(self) -> bool:
        return bool(np.count_nonzero(~np.isnan(self.numbers)) >= 0.9 * self.size)

    @property
    def has_lists(self) -> bool:
        return any(isinstance(cell, tuple) for cell in self.counts)

    @property
    def has_records(self) -> bool:
        """Objects other than {label: true}."""
        objects = (value for value in self._coded.values if isinstance(value, dict))
        return any(inner not in (True, False) for value in objects for inner in value.values())

    @cached_property
    def fractions(self) -> Array:
        finite = self.numbers[np.isfinite(self.numbers)]
        found: Array = finite[finite != np.floor(finite)]
        return found

    @property
    def has_scores(self) -> bool:
        """Whether it has more fractions than a few spoilt labels would make."""
        count, share = len(self.fractions), len(self.fractions) / max(self.size, 1)
        least = 0.01 if len(set(self.fractions.tolist())) >= 3 else 0.1
        return (share >= 0.5 or (count >= 3 and share >= least)) and self.is_numeric

    @property
    def has_probabilities(self) -> bool:
        return self.has_scores and int(np.count_nonzero(abs(self.numbers - 0.5) > 0.5)) <= 0.01 * self.size


def _cell(value: Any) -> str | tuple[str, ...] | None:
    if isinstance(value, str) and is_list(value.strip()):
        try:
            value = parse_list(value.strip())
        except ValueError:
            return (value,)
    if isinstance(value, list | dict):
        return tuple(map(str, value))
    text = None if isinstance(value, Bad) else plain_text(value)
    return None if text is None or text in MISSING or text in ("?", "-") else _term(text)


def _term(text: str) -> str:
    """
    >>> [_term(text) for text in ("Yes", "1.0", "false", "Cat")]
    ['1', '1', '0', 'cat']
    """
    text = label_text(text).casefold()
    return "1" if text in POSITIVE else "0" if text in NEGATIVE else text
