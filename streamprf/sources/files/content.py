"""A file as a listing found it, and what its unpacked bytes have in common with others."""

import json
import re
import sys
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from streamprf.decode.compression import KEPT
from streamprf.decode.formats import parquet
from streamprf.errors import UserError
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.names import is_likely
from streamprf.sources.files.streams import FileStream, Opener, Stamp
from streamprf.state.format import Layout

_DISTINCT_LINES = 16  # so many different lines are not written twice by chance
_UNREPEATED_LINES = 8  # nor are so many, if none repeats
_IRREGULAR = 48  # nor are a few, in an order that deflates to so many bytes
_JUDGED_BYTES = 1 << 16
_PARQUET_ROWS = 512  # so many rows stand for a Parquet file,
_PARQUET_COLUMNS = 8  # in the columns that are counted and so many more


class _Start(NamedTuple):
    head: bytes
    generation: int | None = None
    is_packed: bool = False
    is_cut_short: bool = False
    is_damaged: bool = False


@dataclass(eq=False)
class File:
    """It is opened only when its content is asked for."""

    name: str
    stamp: Stamp
    original: str | None = None  # the file that its name makes it a copy of
    opener: Opener = FileStream
    is_input: bool = True  # or else it is only named as a copy of one
    _rows: dict[tuple[str, ...], list[bytes]] = field(default_factory=dict)  # of Parquet, by their columns
    _marks: dict[tuple[object, int], tuple[int, int]] = field(default_factory=dict)

    @property
    def is_sibling(self) -> bool:
        """Whether it is an input such as app-2.log, which may be another worker's log and no copy at all."""
        return self.original is not None and self.is_input and not is_likely(self.name)

    @cached_property
    def start(self) -> _Start:
        with closing(self.opener(self.name)) as stream:
            try:
                return _Start(stream.read(0, KEPT), stream.generation(), stream.packed, stream.cut_short)
            except UserError:  # reading its rows will say what is wrong
                return _Start(b"", is_damaged=True)

    def look(self) -> _Start:
        """Read its start now, before it can move."""
        return self.start

    @property
    def head(self) -> bytes:
        return self.start.head

    @property
    def is_parquet(self) -> bool:
        return self.head.startswith(parquet.MAGIC)

    def read(self, offset: int, size: int) -> bytes:
        if offset + size <= KEPT or len(self.head) < KEPT:
            return self.head[offset : offset + size]
        with suppress(UserError), closing(self.opener(self.name)) as stream:
            return stream.read(offset, size)
        return b""

    def opening(self, size: int = _JUDGED_BYTES) -> bytes:
        """Its first bytes, up to as many as it is judged by."""
        return self.read(0, min(size, _JUDGED_BYTES))

    def has_inode_of(self, cursor: Cursor) -> bool:
        return cursor.inode == self.stamp.inode and cursor.generation in (None, self.start.generation)

    def is_distinctive(self, size: int = _JUDGED_BYTES) -> bool:
        """Whether no other file would begin with so many of its bytes by chance."""
        if self.is_parquet:
            return self.mark_of_rows(None) != (0, 0)
        return is_distinctive(self.opening(size))

    def begins(self, other: "File", size: int = sys.maxsize) -> bool:
        """Whether the other file begins with all that this one holds, or with so many of its bytes."""
        if not other.head.startswith(self.head[:size]):
            return False
        if min(len(self.head), size) < KEPT:
            return True
        with (
            suppress(UserError),
            closing(self.opener(self.name)) as part,
            closing(other.opener(other.name)) as whole,
        ):
            offset = 0
            while block := part.read(offset, min(1 << 20, size - offset)):
                if block != whole.read(offset, len(block)):
                    return False
                offset += len(block)
            return True
        return False

    def mark_of_rows(self, layout: Layout | None, count: int = _PARQUET_ROWS) -> tuple[int, int]:
        """Of a Parquet file's first rows, in the columns that stand for one of this layout."""
        columns = _telling_columns(layout)
        if columns not in self._rows:
            with closing(self.opener(self.name)) as stream:
                self._rows[columns] = first_rows(stream, layout)
        if (columns, count) not in self._marks:
            self._marks[columns, count] = mark_of_rows(self._rows[columns][:count])
        return self._marks[columns, count]


def lines_of(data: bytes) -> list[bytes]:
    """The objects of a JSON array count as lines too."""
    return [line for line in re.split(rb"[\r\n]|(?<=\}),", data) if line]


def is_distinctive(data: bytes) -> bool:
    """Logs of bare labels repeat their lines, and short ones are often alike."""
    numbers: dict[bytes, int] = {}
    order = [numbers.setdefault(line, len(numbers)) for line in lines_of(data)]
    enough = _UNREPEATED_LINES if len(numbers) == len(order) else _DISTINCT_LINES
    return len(numbers) >= enough or len(zlib.compress(bytes(order))) >= _IRREGULAR


def seems_unique(text: bytes) -> bool:
    """Too short to be sure of; but no line repeats, and they are several, or hold ids, times or scores."""
    lines = lines_of(text)
    return len(set(lines)) == len(lines) and (len(lines) > 5 or bool(re.search(rb"\d{3}", text)))


def first_rows(stream: FileStream, layout: Layout | None) -> list[bytes]:
    """A Parquet file's bytes all change when it is written again with more rows, so these stand for it."""
    with suppress(UserError), parquet.blaming():
        opened = parquet.Parquet(stream.file)
        columns = _telling_columns(layout or Layout("parquet", header=opened.header))
        rows = opened.first_records([name for name in columns if name in opened.header], _PARQUET_ROWS)
        return [json.dumps(row, default=str).encode() for row in rows]
    return []


def mark_of_rows(rows: list[bytes]) -> tuple[int, int]:
    """Their number and checksum; or zeros, if another file could have them by chance."""
    text = b"\n".join(rows)
    return (len(rows), zlib.crc32(text)) if is_distinctive(text) else (0, 0)


def _telling_columns(layout: Layout | None) -> tuple[str, ...]:
    if layout is None:
        return ()
    counted = (
        re.split(r"[.\[]", name)[0] if name not in layout.header else name for name in layout.columns.values()
    )
    return tuple(sorted({*counted, *layout.header[:_PARQUET_COLUMNS]}))
