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
_PLACED_AT_ONCE = 1 << 17  # ids, so that rebuilding the table needs little memory beside it
_LONG = 128  # bytes; a longer id is hashed on its own


def with_room(array: Array, size: int) -> Array:
    """The array, or a longer copy that has at least `size` items."""
    if size <= len(array):
        return array
    longer = np.zeros(4 * size, array.dtype)  # pages that are never written cost nothing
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

    def reserve(self, size: int) -> None:
        """Make room for so many bytes of ids. Growing later would hold the text twice for a moment."""
        self._text = with_room(self._text, size)

    def take(self, numbers: Array) -> Any:
        """Ids by their numbers, as Arrow strings."""
        buffers = [None, pa.py_buffer(self._offsets), pa.py_buffer(self._text)]
        return pa.Array.from_buffers(pa.large_string(), self._count, buffers).take(numbers)

    def number(self, ids: Any) -> tuple[Array, Array]:
        """Each id's number, new ones included; and whether each row is the first here with its id."""
        ids = ids.cast(pa.large_string())
        hashes, codes = _hash(ids), np.arange(len(ids))
        if not np.diff(np.sort(hashes)).all():  # some may repeat
            coded = ids.dictionary_encode()
            ids, hashes, codes = coded.dictionary, _hash(coded.dictionary), coded.indices.to_numpy()
        numbers = self._find(ids, hashes)
        if len(new := np.flatnonzero(numbers == _EMPTY)):
            numbers[new] = np.arange(self._count, self._count + len(new))
            self._add(ids.take(new), hashes[new])
        return numbers[codes], np.diff(np.maximum.accumulate(codes), prepend=-1) > 0

    def _find(self, ids: Any, hashes: Array) -> Array:
        numbers, places = self._probe(hashes, hashes)
        rows = np.flatnonzero(numbers != _EMPTY)
        while len(rows):  # equal hashes are not yet equal ids
            rows = rows[pc.not_equal(self.take(numbers[rows]), ids.take(rows)).to_numpy(zero_copy_only=False)]
            numbers[rows], places[rows] = self._probe(hashes[rows], places[rows] + 1)
            rows = rows[numbers[rows] != _EMPTY]
        return numbers

    def _probe(self, hashes: Array, starts: Array) -> tuple[Array, Array]:
        """The first place from each start on that is empty or has this hash: its content, and itself."""
        mask = len(self._table) - 1
        places = starts & mask
        numbers = self._table.take(places).astype(np.int64)
        rows = np.flatnonzero(numbers != _EMPTY)
        while len(rows := rows[self._hashes.take(numbers[rows]) != hashes[rows]]):
            places[rows] = onward = (places[rows] + 1) & mask
            numbers[rows] = there = self._table.take(onward)
            rows = rows[there != _EMPTY]
        return numbers, places

    def _add(self, ids: Any, hashes: Array) -> None:
        start, self._count = self._count, self._count + len(ids)
        ends = np.cumsum(pc.binary_length(ids).to_numpy())
        used, size = self._offsets[start], ends[-1]
        self._text = with_room(self._text, used + size)
        self._offsets = with_room(self._offsets, self._count + 1)
        self._hashes = with_room(self._hashes, self._count)
        self._text[used : used + size] = np.frombuffer(ids.buffers()[2], np.uint8, size)
        self._offsets[start + 1 : self._count + 1] = used + ends
        self._hashes[start : self._count] = hashes
        if 2 * self._count > len(self._table):
            self._table, start = np.full(2 << self._count.bit_length(), _EMPTY, np.int32), 0
        for first in range(start, self._count, _PLACED_AT_ONCE):
            self._place(first, min(first + _PLACED_AT_ONCE, self._count))

    def _place(self, start: int, stop: int) -> None:
        numbers, places = np.arange(start, stop, dtype=np.int32), self._hashes[start:stop]
        while len(numbers):
            places = places & (len(self._table) - 1)
            there = self._table.take(places)
            self._table[places] = np.where(there == _EMPTY, numbers, there)  # of several, one gets the place
            waiting = np.flatnonzero(self._table.take(places) != numbers)
            numbers, places = numbers[waiting], places[waiting] + 1


def _hash(ids: Any) -> Array:
    """Eight bytes of every id at a time."""
    lengths = pc.binary_length(ids).to_numpy()
    starts = np.frombuffer(ids.buffers()[1], np.int64, len(ids), 8 * ids.offset)
    text = bytes(ids.buffers()[2] or b"") + bytes(8 + _LONG)
    words: Array = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))  # one starting at each byte
    hashes: Array = lengths.astype(np.uint64) ^ _SEED
    for at in range(0, min(lengths.max(initial=0), _LONG), 8):
        spare_bits = (8 * np.clip(at + 8 - lengths, 0, 7)).astype(np.uint64)
        mixed = (hashes ^ (words[starts + at] << spare_bits >> spare_bits)) * _MIX
        hashes = np.where(lengths > at, mixed ^ (mixed >> 32), hashes)
    hashes *= _MIX
    hashes ^= hashes >> 32
    for row in np.flatnonzero(lengths > _LONG).tolist():
        hashes[row] = abs(hash(text[starts[row] : starts[row] + lengths[row]]))
    return np.asarray(hashes).view(np.int64)
