"""Many events at once, in NumPy. Python runs once for each distinct value, never for each row."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprf.counters.tally import FEW, SCALE, Cells, Tally, add_into, from_sums, sums, weigh

Array = NDArray[Any]
Selection = Array | slice

_LIMB = 23  # bits; a weight is cut into three limbs
_CHUNK = 1 << 16  # rows; the sums of their limbs' products fit in a uint64, and their arrays in the cache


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
            are_codes = low == 0 and array.dtype != np.uint64  # which NumPy mixes with others as floats
            codes = array if are_codes else array.astype(np.int64, copy=False) - low
            return cls(range(low, high + 1), codes)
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

    def missing(self) -> Array:
        """Whether each row's value is None."""
        return self.where(lambda value: value is None)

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

    @classmethod
    def of_weights(cls, by_key: dict[Any, list[float]]) -> Batch:
        """An event for each weight of each key."""
        codes = np.repeat(np.arange(len(by_key)), list(map(len, by_key.values())))
        weights = np.fromiter(itertools.chain.from_iterable(by_key.values()), float, len(codes))
        return cls(Coded(list(by_key), codes), weights)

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
        if len(codes) < FEW or weights.dtype == object:
            return zip(codes.tolist(), map(weigh, weights.tolist()), strict=True)
        order = np.argsort(codes.astype(np.min_scalar_type(size), copy=False), kind="stable")
        chunks = (order[at : at + _CHUNK] for at in range(0, len(order), _CHUNK))
        return itertools.chain.from_iterable(
            _weighed(codes.take(rows), weights.take(rows)) for rows in chunks
        )
    if len(codes) < FEW:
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
    """Exact tallies by code, for codes in order. A code may come more than once.

    Three limbs hold every bit of the weights within a factor 2**16 of the largest. Those are summed
    together, as whole multiples of one power of two, and the smaller ones in further rounds.
    """
    while (exponent := math.frexp(weights.max())[1] - 3 * _LIMB) > -SCALE:
        small = (weights > 0) & (weights < math.ldexp(1, exponent + 52))
        if not small.any():
            break
        yield from _summed(codes[~small], weights[~small], exponent)
        codes, weights = codes[small], weights[small]
    yield from _summed(codes, weights, max(exponent, -SCALE))


def _summed(codes: Array, weights: Array, exponent: int) -> Iterator[tuple[int, Tally]]:
    """Tallies of weights that are each (a * 4**_LIMB + b * 2**_LIMB + c) * 2**exponent."""
    starts = np.flatnonzero(np.concatenate(([True], codes[1:] != codes[:-1])))

    def added(term: Array) -> Array:
        """The sum for each code, in Python's unbounded integers."""
        return np.add.reduceat(term.view(np.uint64), starts).astype(object)

    scaled = np.ldexp(weights, -exponent - 2 * _LIMB)
    a = scaled.astype(np.int64)
    rest = ((scaled - a) * 4.0**_LIMB).astype(np.int64)
    b, c = rest >> _LIMB, rest & (1 << _LIMB) - 1
    total = (added(a) << 2 * _LIMB) + added(rest)
    squares = added(a * a)
    for term in added(2 * a * b), added(2 * a * c + b * b), added(2 * b * c), added(c * c):
        squares = (squares << _LIMB) + term
    n, shift = np.diff(starts, append=len(codes)).astype(object), exponent + SCALE
    tallies = map(from_sums, n << SCALE, total << shift, squares << 2 * shift)
    return zip(codes[starts].tolist(), tallies, strict=True)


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
