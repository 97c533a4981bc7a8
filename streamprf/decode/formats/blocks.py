"""Cut bytes into whole records."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from streamprf.counters.batch import Array
from streamprf.decode.signs import Sign
from streamprf.decode.values.column import Faults

LF, CR = ord("\n"), ord("\r")


@dataclass
class Block:
    """Whole records, each followed by a line feed."""

    data: bytes
    used: int  # how many bytes of input it was cut from
    lines: int  # how many line ends those bytes held
    ends: Array  # where in `data` each record's line feed is
    starts: Array | None = None  # each record's first line, from 0; None if each record is one line
    faults: Faults = field(default_factory=dict)
    faulty: dict[int, bytes] = field(default_factory=dict)  # the records with faults, blank in `data`
    notices: list[str] = field(default_factory=list)
    carried: dict[str, Any] = field(default_factory=dict)  # Arrow arrays, with a value for each record
    cells: dict[int, Any] = field(default_factory=dict)  # likewise, by the column's position in a header
    signs: Counter[Sign] = field(default_factory=Counter)

    @classmethod
    def of(
        cls, records: list[bytes], starts: list[int] | Array, used: int, lines: int, faults: Faults
    ) -> "Block":
        faulty = {}
        for row in faults:
            faulty[row], records[row] = records[row], b""
        ends = np.cumsum(np.fromiter(map(len, records), np.int64, len(records)) + 1) - 1
        return cls(b"\n".join([*records, b""]), used, lines, ends, np.array(starts, np.int64), faults, faulty)

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def is_blank(self) -> bool:
        return not self.faults and (not self.data or self.data.isspace())

    @cached_property
    def lengths(self) -> Array:
        """Each record's size without its line end."""
        sizes = np.diff(self.ends, prepend=-1) - 1
        lengths: Array = sizes - ((sizes > 0) & (as_bytes(self.data)[self.ends - 1] == CR))
        return lengths

    @cached_property
    def offsets(self) -> Array:
        """Where in `data` each record starts, and where the last one stops."""
        return np.append(0, self.ends + 1).astype(np.int64)

    def as_array(self) -> Any:
        """The records with their line ends, as an Arrow array that shares `data`."""
        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_binary(), len(self), buffers)

    def take(self, records: Array) -> "Block":
        """Some of the records, in their order. They keep their line numbers."""
        if len(records) == len(self):
            return self
        ends = np.cumsum(np.diff(self.offsets)[records]) - 1
        data = self.as_array().take(records).buffers()[2][: ends[-1] + 1].to_pybytes() if len(ends) else b""
        with_faults = np.flatnonzero(np.isin(records, list(self.faults))).tolist()
        return replace(
            self,
            data=data,
            ends=ends,
            starts=records if self.starts is None else self.starts[records],
            faults={new: self.faults[records[new]] for new in with_faults},
            faulty={new: self.text(records[new]) for new in with_faults},
            carried={name: column.take(records) for name, column in self.carried.items()},
            cells={index: column.take(records) for index, column in self.cells.items()},
        )

    def holding(self, marks: bytes) -> Array:
        """The records that hold any of these bytes. Without any, all of them."""
        found = np.full(len(self), not marks)
        for mark in marks:
            found[self.ends.searchsorted(np.flatnonzero(as_bytes(self.data) == mark))] = True
        return np.flatnonzero(found)

    def first(self, count: int) -> "Block":
        return self.take(np.arange(min(count, len(self))))

    def text(self, record: int) -> bytes:
        if record in self.faulty:
            return self.faulty[record]
        return self.data[self.offsets.item(record) : self.ends.item(record)].removesuffix(b"\r")

    def line(self, record: int) -> int:
        return record if self.starts is None else int(self.starts[record])


def as_bytes(data: bytes) -> Array:
    return np.frombuffer(data, np.uint8)


def after_lines(data: bytes, count: int) -> int:
    """The offset at which so many lines have ended."""
    return int(np.flatnonzero(as_bytes(data) == LF)[count - 1]) + 1 if count else 0


def with_line_feeds(data: bytes, *, whole: bool) -> bytes:
    """Turn each bare CR into LF. Unless `data` is `whole`, a last CR may be half of CRLF, and stays."""
    if b"\r" not in data:
        return data
    array = as_bytes(data)
    bare = (array == CR) & np.append(array[1:] != LF, whole)
    return np.where(bare, LF, array).tobytes() if bare.any() else data


def cut_lines(data: bytes) -> Block:
    """The complete lines of `data`, less the NULs that a truncation or a crash leaves before a line."""
    used = data.rfind(b"\n") + 1
    data = data[:used]
    if b"\0" in data:
        data = re.sub(rb"(?m)^\0+", b"", data)
    ends = np.flatnonzero(as_bytes(data) == LF)
    return Block(data, used, len(ends), ends)
