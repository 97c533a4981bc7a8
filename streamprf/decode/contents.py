"""What the columns of a sample hold, whatever their roles may be, and how two of them go together."""

import math
import re
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from streamprf.counters.batch import Array
from streamprf.decode.values.column import Bad, distinct, from_values
from streamprf.decode.values.labels import MISSING, folded, label_text, plain_text
from streamprf.decode.values.numbers import read_numbers

_WORD = re.compile(r"""[^\s|,;'"()\[\]{}]+""")


class Contents:
    def __init__(self, values: list[Any]) -> None:
        self.values = values

    @cached_property
    def cells(self) -> list[str | None]:
        """Each row's value as text, in one spelling; None where it is missing."""
        return distinct(from_values(self.values)).map(_cell).tolist()

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(cell for cell in self.cells if cell is not None)

    @cached_property
    def words(self) -> Counter[str]:
        """Its labels, however a cell lists them."""
        found: Counter[str] = Counter()
        for cell, count in self.counts.items():
            found.update(dict.fromkeys(map(folded, map(label_text, _WORD.findall(cell))), count))
        return found

    @cached_property
    def numbers(self) -> Array:
        """NaN where a row has no number."""
        numbers, faults = read_numbers(from_values(self.values), decimal_comma=True)
        numbers[list(faults)] = np.nan
        return numbers

    @property
    def size(self) -> int:
        """How many rows have a value."""
        return self.counts.total()

    @property
    def is_numeric(self) -> bool:
        return bool(np.count_nonzero(~np.isnan(self.numbers)) >= 0.9 * self.size)

    @property
    def has_objects(self) -> bool:
        """Other than the label set {label: true}."""
        objects = (value for value in self.values if isinstance(value, dict))
        return any(inner not in (True, False) for each in objects for inner in each.values())

    @property
    def has_few_values(self) -> bool:
        return 0 < len(self.counts) <= max(2, self.size / 2)

    @cached_property
    def has_fractions(self) -> bool:
        """More of them than a few spoilt labels would make."""
        finite = self.numbers[np.isfinite(self.numbers)]
        fractions = finite[finite != np.floor(finite)].tolist()
        share = len(fractions) / max(len(finite), 1)
        least = 0.01 if len(set(fractions)) >= 3 else 0.1
        return (share >= 0.5 or (len(fractions) >= 3 and share >= least)) and self.is_numeric

    @property
    def share_outside(self) -> float:
        """Of [0, 1]."""
        return int(np.count_nonzero(abs(self.numbers - 0.5) > 0.5)) / max(self.size, 1)

    @property
    def has_probabilities(self) -> bool:
        return self.has_fractions and self.share_outside <= 0.01


def share_classes(one: Contents, other: Contents) -> bool:
    """Whether at least half of one column's labels occur in the other, or both hold only flags."""
    if one.words and other.words and one.words.keys() | other.words.keys() <= {"0", "1"}:
        return True
    shared = one.words.keys() & other.words.keys()
    return bool(shared) and any(
        2 * sum(each.words[word] for word in shared) >= each.words.total() for each in (one, other)
    )


def agreement(one: Contents, other: Contents) -> float:
    """By how many standard deviations two columns of labels are equal more often than by chance.

    It is the test of Cohen's kappa, with one row of the difference forgiven, since rare classes meet by luck.
    """
    pairs = [pair for pair in zip(one.cells, other.cells, strict=True) if None not in pair]
    ours, theirs = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    shares = [(ours[cell] / len(pairs), theirs[cell] / len(pairs)) for cell in ours]
    chance = sum(p * q for p, q in shares)
    variance = len(pairs) * (chance + chance**2 - sum(p * q * (p + q) for p, q in shares))
    excess = sum(a == b for a, b in pairs) - len(pairs) * chance
    if abs(excess) <= 1 or variance <= 0:
        return 0
    return (excess - math.copysign(1, excess)) / math.sqrt(variance)


def recodes(one: Contents, other: Contents) -> bool:
    """Whether they hold the same classes under other names, as after Spark's StringIndexer."""
    pairs = set(zip(one.cells, other.cells, strict=True))
    return one.cells != other.cells and len(pairs) == len(set(one.cells)) == len(set(other.cells)) > 1


def decides(score: Contents, label: Contents) -> bool:
    """Whether some threshold on the score parts the label's two classes."""
    cells, known = np.array(label.cells, object), ~np.isnan(score.numbers)
    if len(label.counts) != 2:
        return False
    one, other = (score.numbers[known & (cells == each)] for each in label.counts)
    if not len(one) or not len(other) or len(score.counts) < 2:
        return False
    return bool(one.max() <= other.min() or other.max() <= one.min())


def is_confidence(score: Contents, label: Contents) -> bool:
    """The confidence in a class is never less than an even share."""
    if len(label.counts) < 2 or not score.has_probabilities:
        return False
    return bool(np.nanmin(score.numbers) >= 1 / len(label.counts))


def _cell(value: Any) -> str | None:
    if isinstance(value, dict):
        value = [label for label, flag in value.items() if flag]
    text = None if isinstance(value, Bad) else plain_text(str(value) if isinstance(value, list) else value)
    return None if text is None or text in MISSING or text in ("?", "-") else folded(label_text(text))
