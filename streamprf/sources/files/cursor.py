"""How far a file has been read, and how to recognise it after a rename or a restart.

Path, inode, size or first line cannot identify a file: inodes are reused, CSV files share a header, and a
truncated file can outgrow its old offset. So a file is known by checksums of its head and of the bytes
just before the offset. A few more, in between, tell a beginning of it from a shorter file with its head.
"""

import re
from enum import Enum
from itertools import groupby, islice
from typing import Protocol
from zlib import crc32

from msgspec.structs import astuple, replace

from streamprf.decode.compression import KEPT
from streamprf.sources.files.streams import Stamp
from streamprf.state.format import FileMark, Layout, SavedCursor

_SAMPLE = 512  # bytes
_CHANGES = 16  # two logs whose lines change so often do not begin alike by chance
_WITHIN_ONE_LINE = 128, 256, 512, 1024, 2048  # where a head that has no line end is checksummed


class Readable(Protocol):
    def read(self, offset: int, size: int) -> bytes: ...


class Relation(Enum):
    CONTINUES = "it begins with the bytes that were read"
    SHORTER = "it holds the start of them, and no more"
    DIVERGES = "it has their head, and other bytes before the offset"
    OTHER = "it is another file"


class Cursor(SavedCursor, eq=False):
    """The saved cursor's fields, and how they compare with a file. Two files never have the same cursor."""

    @classmethod
    def of(cls, saved: SavedCursor) -> "Cursor":
        return cls(*astuple(saved))

    def saved(self) -> SavedCursor:
        return SavedCursor(*astuple(self))

    @property
    def stamp(self) -> tuple[int, int | None, int]:
        """That of its file, if that was read to its end."""
        return self.inode, self.read_size, self.modified

    @property
    def extent(self) -> int:
        """How many bytes it knows. Of a file that it has not read, those are the head."""
        return self.offset or (self.head[-1][0] if self.head else 0)

    @property
    def header_lines(self) -> int:
        return 1 if self.layout is not None and self.layout.format == "csv" else 0

    @property
    def day_first(self) -> bool | None:
        """The order of day and month as this file has settled it, or else the one before it."""
        orders = (layout.day_first for layout in (self.layout, self.earlier_layout) if layout)
        return next((order for order in orders if order is not None), None)

    @property
    def last_layout(self) -> Layout | None:
        """The layout that the next file at this path falls back on, if it has no header."""
        layout = self.layout or self.earlier_layout
        if layout and layout.day_first is None and (earlier := self.earlier_layout):
            return replace(layout, day_first=earlier.day_first, dotted=earlier.dotted)
        return layout

    def has_read(self, stamp: Stamp) -> bool:
        """Whether the file was read to its end, and has not changed since."""
        return stamp == self.stamp

    def mark_as_read(self, stamp: Stamp) -> None:
        self.inode, self.read_size, self.modified = stamp

    def mark(self, head: bytes) -> None:
        """Checksum the head, and its first lines too, so that a shorter copy can be recognised."""
        within = line_ends(head) or [size for size in _WITHIN_ONE_LINE if size < len(head)]
        ends = dict.fromkeys([*within, len(head)])
        self.head = [(end, crc32(head[:end])) for end in ends if end]
        self.opening = _opening(head)

    def mark_middle(self, file: Readable) -> None:
        """Checksum up to eight evenly spaced samples. Those that it has stay, until the spacing doubles."""
        spacing, known = max(KEPT, 1 << (self.offset // 8).bit_length()), dict(self.middle)
        ends = range(spacing, self.offset, spacing)
        self.middle = [(end, known.get(end) or crc32(tail_of(file, end, _SAMPLE))) for end in ends]

    def file_mark(self, path: str) -> FileMark:
        """What a merge knows of the file. The cursor must have a head."""
        sums = [checksum for _, checksum in self.head]
        first_row, samples = sums[: 1 + self.header_lines][-1], (*self.middle, (-self.offset, self.tail))
        return FileMark(
            path, self.inode, first_row, sums[-1], self.offset, self.opening, tuple(sums[:-1]), samples
        )

    def relation(self, file: Readable) -> Relation:
        head = file.read(0, KEPT)
        matches = [crc32(head[:length]) == checksum for length, checksum in self.head if length <= len(head)]
        # No checksum may cover a shorter file's last line, so also compare where the lines end.
        lengths = [length for length, _ in self.head]
        if not all(matches) or not set(line_ends(head[: max(lengths, default=0)])).issubset(lengths):
            return Relation.OTHER
        tail = tail_of(file, self.offset)
        if len(matches) == len(self.head) and len(tail) == min(self.offset, KEPT):
            return Relation.CONTINUES if crc32(tail) == self.tail else Relation.DIVERGES
        if not matches:
            return Relation.OTHER
        samples = ((tail_of(file, end, _SAMPLE), checksum) for end, checksum in self.middle)
        differs = any(len(data) == _SAMPLE and crc32(data) != checksum for data, checksum in samples)
        return Relation.DIVERGES if differs else Relation.SHORTER

    def continues_in(self, file: Readable) -> bool:
        return self.relation(file) is Relation.CONTINUES


def _opening(head: bytes) -> int:
    """The checksum up to where the lines have changed often enough, or of a full head of long lines."""
    *lines, _ = head.split(b"\n")
    if len(lines) <= _CHANGES:
        return crc32(head) if len(head) >= KEPT else 0
    runs = [list(run) for _, run in islice(groupby(lines), _CHANGES + 1)]
    if len(runs) <= _CHANGES:
        return 0
    return crc32(b"\n".join(lines[: sum(map(len, runs[:-1])) + 1]))


def line_ends(head: bytes) -> list[int]:
    """Those of the first eight lines."""
    return [match.end() for match in islice(re.finditer(b"\n", head), 8)]


def tail_of(file: Readable, offset: int, size: int = KEPT) -> bytes:
    start = max(offset - size, 0)
    return file.read(start, offset - start)
