"""Many events at once, in NumPy. Python runs once for each distinct value, never for each row."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprf.counters.tally import SCALE, Cells, Tally, add_into, from_sums, sums, weigh

Array = NDArray[Any]
Selection = Array | slice

_FEW_ROWS = 48  # below this, NumPy's overhead outweighs its speed
_LIMB = 18  # bits; a mantissa is three limbs, and 2**26 products of two limbs fit in an int64
_CHUNK = 1 << 22


@dataclass(frozen=True, slots=True)
class Coded:
    """A column as a table of values and each row's index into it. Values may repeat, or go unused."""

    values: Sequence[Any]
    codes: Array

    @classmethod
    def of(cls, items: Sequence[Any]) -> Coded:
        index: dict[Any, int] = collections.defaultdict(itertools.count().__next__)
        codes = np.fromiter(map(index.__getitem__, items), np.intp, len(items))
        return cls(list(index), codes)

    @classmethod
    def of_integers(cls, array: Array) -> Coded:
        low, high = (int(array.min()), int(array.max())) if len(array) else (0, -1)
        if high - low < max(16, len(array) // 16) and high < 1 << 63:
            return cls(range(low, high + 1), array.astype(np.int64, copy=False) - low if low else array)
        values, codes = np.unique(array, return_inverse=True)
        return cls(values.tolist(), codes)

    @classmethod
    def of_flags(cls, flags: Array) -> Coded:
        return cls((False, True), flags.astype(np.uint8))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Selection) -> Coded:
        return Coded(self.values, self.codes[rows])

    def map(self, function: Callable[[Any], Any]) -> Coded:
        return Coded([function(value) for value in self.values], self.codes)

    def where(self, test: Callable[[Any], Any]) -> Array:
        """Whether each row's value passes the test."""
        flags = np.array([bool(test(value)) for value in self.values], bool)
        return flags.take(self.codes) if flags.any() else np.zeros(len(self), bool)

    def tolist(self) -> list[Any]:
        if len(self) < len(self.values):
            return list(map(self.values.__getitem__, self.codes.tolist()))
        rows: list[Any] = np.fromiter(self.values, object, len(self.values)).take(self.codes).tolist()
        return rows

    def compact(self) -> Coded:
        """The same column with no value repeated or unused."""
        used = np.flatnonzero(np.bincount(self.codes.astype(np.intp, copy=False), minlength=len(self.values)))
        distinct = Coded.of([self.values[code] for code in used.tolist()])
        if len(distinct.values) == len(self.values):
            return self
        recode = np.zeros(len(self.values), np.intp)
        recode[used] = distinct.codes
        return Coded(distinct.values, recode.take(self.codes))

    def pair(self, other: Coded) -> Coded:
        """The column of (ours, theirs)."""
        width, size = len(other.values), len(self.values) * len(other.values)
        kind = np.uint8 if 0 < size < 256 else np.int64
        codes: Array = self.codes.astype(kind, copy=False) * width
        codes += other.codes.astype(kind, copy=False)
        if size <= max(16, len(codes) // 16):
            return Coded([(ours, theirs) for ours in self.values for theirs in other.values], codes)
        used, codes = np.unique(codes, return_inverse=True)
        left, right = Coded(self.values, used // width), Coded(other.values, used % width)
        return Coded(list(zip(left.tolist(), right.tolist(), strict=True)), codes)

    def split(self) -> Iterator[tuple[Any, Array]]:
        """Each value with its rows, in their order. The column must be compact."""
        codes = self.codes.astype(np.uint16) if len(self.values) < 1 << 16 else self.codes  # for a radix sort
        order = np.argsort(codes, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else ():
            yield self.values[codes[rows[0]]], rows


@dataclass(frozen=True, slots=True)
class Batch:
    """Checked events: the key of each, and its weight unless all weigh 1."""

    keys: Coded
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Selection) -> Batch:
        return Batch(self.keys[rows], None if self.weights is None else self.weights[rows])

    def copy(self) -> Batch:
        """One that shares no array with the caller."""
        weights = None if self.weights is None else self.weights.copy()
        return Batch(Coded(self.keys.values, self.keys.codes.copy()), weights)

    def totals(self) -> Cells:
        """The exact tally of each key that occurs."""
        return self._named(_tally(self.keys.codes, len(self.keys.values), self.weights))

    def totals_by(self, parts: Coded, ages: Array | None = None) -> dict[Any, Cells]:
        """The totals of each part. With `ages`, in half-lives, each event has faded by its age."""
        width, keys = len(self.keys.values), self.keys.values
        codes = parts.codes.astype(np.int64) * width + self.keys.codes.astype(np.int64, copy=False)
        size = len(parts.values) * width
        found: dict[Any, Cells] = collections.defaultdict(dict)
        for code, tally in (
            _tally(codes, size, self.weights) if ages is None else _faded(codes, self.weights, ages)
        ):
            cells, key = found[parts.values[code // width]], keys[code % width]
            cells[key] = cells[key] + tally if key in cells else tally
        return dict(found)

    def faded(self, ages: Array) -> Cells:
        return self._named(_faded(self.keys.codes, self.weights, ages))

    def _named(self, tallies: Iterable[tuple[int, Tally]]) -> Cells:
        totals: Cells = {}
        add_into(totals, ((self.keys.values[code], tally) for code, tally in tallies))
        return totals


def _tally(codes: Array, size: int, weights: Array | None) -> Iterable[tuple[int, Tally]]:
    if weights is not None:
        if len(codes) < _FEW_ROWS or weights.dtype == object:
            return zip(codes.tolist(), map(weigh, weights.tolist()), strict=True)
        starts = range(0, len(codes), _CHUNK)
        return [
            pair for at in starts for pair in _weighed(codes[at : at + _CHUNK], weights[at : at + _CHUNK])
        ]
    if len(codes) < _FEW_ROWS:
        return [(code, 1) for code in codes.tolist()]
    if size <= 4:
        return [(code, count) for code in range(size) if (count := int(np.count_nonzero(codes == code)))]
    if size > 8 * len(codes):
        used, counts = np.unique(codes, return_counts=True)
    else:
        used = np.flatnonzero(counts := np.bincount(codes.astype(np.intp, copy=False)))
        counts = counts[used]
    return zip(used.tolist(), counts.tolist(), strict=True)


def _weighed(codes: Array, weights: Array) -> Iterator[tuple[int, Tally]]:
    """Sum floats and their squares without rounding: as integer mantissas, one power of two at a time."""
    exponents = np.maximum(np.frexp(weights)[1] - 53, -SCALE)
    mantissas = np.ldexp(weights, -exponents).astype(np.int64)
    buckets = Coded.of_integers(codes).pair(Coded.of_integers(exponents))
    small = buckets.codes.astype(np.uint16) if len(buckets.values) < 1 << 16 else buckets.codes
    order = np.argsort(small, kind="stable")
    starts = np.flatnonzero(np.diff(buckets.codes[order].astype(np.int64), prepend=-1))
    a, b, c = ((mantissas[order] >> _LIMB * limb) & (1 << _LIMB) - 1 for limb in range(3))
    terms = (np.ones_like(a), a, b, c, a * a, a * b, a * c, b * b, b * c, c * c)
    rows = zip(*(np.add.reduceat(term, starts).tolist() for term in terms), strict=True)
    for (code, exponent), row in zip(buckets[order[starts]].tolist(), rows, strict=True):
        n, low, middle, high, aa, ab, ac, bb, bc, cc = row
        total = low + (middle << _LIMB) + (high << 2 * _LIMB)
        squares = sum(
            term << _LIMB * power for power, term in enumerate((aa, 2 * ab, 2 * ac + bb, 2 * bc, cc))
        )
        yield code, from_sums(n << SCALE, total << exponent + SCALE, squares << 2 * (exponent + SCALE))


def _faded(codes: Array, weights: Array | None, ages: Array) -> Iterator[tuple[int, Tally]]:
    used, codes = np.unique(codes, return_inverse=True)
    factors = np.exp2(-ages)
    faded = factors if weights is None else factors * weights.astype(float)
    largest = np.zeros(len(used))
    np.maximum.at(largest, codes, faded)
    relative = faded / np.where(largest > 0, largest, 1)[codes]  # the weights' own squares may overflow
    columns = (np.bincount(codes, term).tolist() for term in (factors, relative, relative * relative))
    for code, unit, n, total, squares in zip(used.tolist(), largest.tolist(), *columns, strict=True):
        if n:
            n, unit, total, squares = (sums(weigh(value))[1] for value in (n, unit, total, squares))
            yield code, from_sums(n, unit * total >> SCALE, unit * unit * squares >> SCALE)
