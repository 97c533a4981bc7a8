"""A hash table of ids that works on whole columns.

With a million ids, a dict spends most of its time waiting for memory, one row at a time. Here each step of
a probe is one NumPy operation for all rows, and the ids' text lies in one buffer.
"""

import random
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprf.counters.batch import Array

_EMPTY = -1
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SEED = np.uint64(random.getrandbits(64))  # so that no log can be written to collide
_LONG = 128  # bytes; a longer id is hashed on its own


def with_room(array: Array, size: int) -> Array:
    """The array, or a longer copy that has at least `size` items."""
    if size <= len(array):
        return array
    longer = np.zeros(2 * size, array.dtype)  # pages that are never written cost nothing
    longer[: len(array)] = array
    return longer


class Ids:
    """Numbers ids in their order of arrival."""

    def __init__(self) -> None:
        self._count = 0
        self._text, self._offsets = np.zeros(0, np.uint8), np.zeros(1, np.int64)
        self._hashes = np.zeros(0, np.int64)
        self._table = np.full(1024, _EMPTY, np.int32)  # open addressing; at most half full

    def __len__(self) -> int:
        return self._count

    def take(self, numbers: Array) -> Any:
        """Ids by their numbers, as Arrow strings."""
        buffers = [None, pa.py_buffer(self._offsets), pa.py_buffer(self._text)]
        return pa.Array.from_buffers(pa.large_string(), self._count, buffers).take(numbers)

    def number(self, ids: Any) -> tuple[Array, Array]:
        """Each id's number, new ones included; and whether each row is the first here with its id."""
        coded = ids.dictionary_encode()
        distinct, codes = coded.dictionary.cast(pa.large_string()), coded.indices.to_numpy()
        hashes = _hash(distinct)
        numbers = self._find(distinct, hashes)
        if len(new := np.flatnonzero(numbers == _EMPTY)):
            numbers[new] = np.arange(self._count, self._count + len(new))
            self._add(distinct.take(new), hashes[new])
        return numbers[codes], np.diff(np.maximum.accumulate(codes), prepend=-1) > 0

    def _find(self, ids: Any, hashes: Array) -> Array:
        numbers, rows, places = np.full(len(ids), _EMPTY), np.arange(len(ids)), hashes
        while len(rows):
            places = places & (len(self._table) - 1)
            there = self._table[places]
            rows, places, there = (each[there != _EMPTY] for each in (rows, places, there))
            same = self._hashes[there] == hashes[rows]
            if same.any():  # equal hashes are not yet equal ids
                same[same] = pc.equal(self.take(there[same]), ids.take(rows[same])).to_numpy(
                    zero_copy_only=False
                )
            numbers[rows[same]] = there[same]
            rows, places = rows[~same], places[~same] + 1
        return numbers

    def _add(self, ids: Any, hashes: Array) -> None:
        start, self._count = self._count, self._count + len(ids)
        ends = np.cumsum(pc.binary_length(ids).to_numpy())
        used, size = self._offsets[start], ends[-1]
        self._text, self._offsets = (
            with_room(self._text, used + size),
            with_room(self._offsets, self._count + 1),
        )
        self._hashes = with_room(self._hashes, self._count)
        self._text[used : used + size] = np.frombuffer(ids.buffers()[2], np.uint8, size)
        self._offsets[start + 1 : self._count + 1] = used + ends
        self._hashes[start : self._count] = hashes
        if 2 * self._count > len(self._table):
            self._table, start = np.full(2 << self._count.bit_length(), _EMPTY, np.int32), 0
        numbers, places = np.arange(start, self._count, dtype=np.int32), self._hashes[start : self._count]
        while len(numbers):
            places = places & (len(self._table) - 1)
            free = self._table[places] == _EMPTY
            self._table[places[free]] = numbers[free]  # of several that want one place, one gets it
            waiting = self._table[places] != numbers
            numbers, places = numbers[waiting], places[waiting] + 1


def _hash(ids: Any) -> Array:
    """Eight bytes of every id at a time."""
    lengths = pc.binary_length(ids).to_numpy()
    starts = np.cumsum(lengths) - lengths
    text = bytes(ids.buffers()[2] or b"") + bytes(8 + _LONG)
    words: Array = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))  # one starting at each byte
    hashes: Array = lengths.astype(np.uint64) ^ _SEED
    for at in range(0, min(lengths.max(initial=0), _LONG), 8):
        spare_bits = (8 * np.clip(at + 8 - lengths, 0, 7)).astype(np.uint64)
        mixed = (hashes ^ (words[starts + at] << spare_bits >> spare_bits)) * _MIX
        hashes = np.where(lengths > at, mixed ^ (mixed >> 32), hashes)
    hashes = (hashes * _MIX).view(np.int64) >> 24
    for row in np.flatnonzero(lengths > _LONG).tolist():
        hashes[row] = hash(text[starts[row] : starts[row] + lengths[row]])
    return hashes
