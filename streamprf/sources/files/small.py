"""Decode many small files as one block, since a block costs as much to set up as a thousand rows to read.

They must begin as the file before them did, and each of their lines must be an event. If one is not, they
are read one by one after all, so that every message names its own file and line.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import NamedTuple
from zlib import crc32

from msgspec.structs import replace

from streamprf.decode import tables
from streamprf.decode.compression import KEPT
from streamprf.decode.parser import Ending, Parser
from streamprf.decode.steps.constants import partition_columns
from streamprf.errors import UserError
from streamprf.sources.base import Chunk, Replaced
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.reader import FileReader
from streamprf.sources.files.streams import Stamp

SMALL = 1 << 17  # bytes
_KEY = re.compile(rb'"[^"]*"\s*:|\{')


class Loaded(NamedTuple):
    cursor: Cursor
    stamp: Stamp
    data: bytes

    def read(self, offset: int, size: int) -> bytes:
        return self.data[offset : offset + size]


def load_alike(model: FileReader, following: Iterable[FileReader], most_bytes: int) -> list[Loaded]:
    """The unread files that begin as `model` does, up to the first that does not."""
    if not _is_plain(model):
        return []
    beginnings, alike = [_beginning(file, model.cursor) for file in _load([model])], []
    for file in _load(following):
        most_bytes -= len(file.data)
        if most_bytes < 0 or _beginning(file, model.cursor) not in beginnings:
            break
        alike.append(file)
    return alike


def read_together(model: FileReader, files: list[Loaded]) -> Chunk | None:
    """Move the files' cursors to their ends; or move none, and give None."""
    layout, headers = model.cursor.layout, model.cursor.header_lines
    rows = b"".join(file.data.partition(b"\n")[2] if headers else file.data for file in files)
    parser = Parser(model.rules, lambda _: None, partition_columns(model.cursor.name))
    try:
        step = parser.step(replace(model.cursor), rows, Ending.FINAL)
    except UserError:
        return None
    if step is None or step.layout != layout or step.reading.notices or step.used != len(rows):
        return None
    if step.reading.events.size != rows.count(b"\n") or step.reading.rows != step.reading.events.size:
        return None
    for file in files:
        cursor, stamp, data = file
        cursor.mark(data[:KEPT])
        cursor.offset, cursor.tail, cursor.layout = len(data), crc32(data[-KEPT:]), layout
        cursor.lines = data.count(b"\n")
        cursor.rows = cursor.lines - headers
        cursor.mark_middle(file)
        cursor.mark_as_read(stamp)
    return Chunk(step.reading, files[-1].cursor.name, layout)


def _is_plain(model: FileReader) -> bool:
    """Whether it had one row on each line, and left nothing for the next file to settle by itself."""
    cursor, layout = model.cursor, model.cursor.layout
    if layout is None or layout.format not in ("csv", "jsonl") or tables.is_open(layout, model.rules.wanted):
        return False
    has_lists = any("[*]" in name for name in layout.columns.values())
    is_special = has_lists or layout.runtime or layout.cr or layout.day_first is not None
    return not is_special and cursor.rows > 0 and cursor.lines == cursor.rows + cursor.header_lines


def _load(readers: Iterable[FileReader]) -> Iterator[Loaded]:
    """Up to the first file that is large, has moved, or stops inside a line."""
    with suppress(OSError, Replaced):
        for reader in readers:
            with closing(reader):
                stream = reader.open()
                stamp = stream.stamp()
                data = stream.raw(0, stamp.size) if stamp.size <= SMALL else b""
            if len(data) != stamp.size or not data.endswith(b"\n"):
                return
            yield Loaded(reader.cursor, stamp, data)


def _beginning(file: Loaded, model: Cursor) -> object:
    """Its header, or the keys of its first record; and the columns that its folders give."""
    line = file.data.partition(b"\n")[0]
    return line if model.header_lines else _KEY.findall(line), partition_columns(file.cursor.name)
