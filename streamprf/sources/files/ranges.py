"""Split files into byte ranges for parallel workers.

A range starts at a line end, which is only a guess at a record's start: a quoted CSV cell may hold line
ends, and a header may change. So a range's result counts only if the reading before it ended exactly
there, with the same layout. Any other range is read again, in order, which makes the result exact.
"""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from copy import copy
from dataclasses import dataclass
from zlib import crc32

from msgspec.structs import replace

from streamprf.decode.formats.detect import can_be_split
from streamprf.decode.parser import Ending
from streamprf.decode.rows import Reading
from streamprf.decode.rules import Rules
from streamprf.errors import UserError
from streamprf.events import Partition
from streamprf.sources.base import BlockSize, Chunk, Replaced, Split, Task
from streamprf.sources.files.cursor import Cursor, tail_of
from streamprf.sources.files.reader import SAMPLE, FileReader
from streamprf.sources.files.streams import Opener

_LARGEST_RANGE, _SMALLEST_RANGE = 1 << 24, 1 << 18


@dataclass
class RangeTask(Task):
    cursor: Cursor
    stop: int | None
    ending: Ending
    rules: Rules
    peers: list[str] | None  # None for a range that is not its file's first
    opener: Opener

    def read(self) -> Iterator[Reading]:
        self.cursor = copy(self.cursor)  # a worker may be a thread, which shares the original
        with closing(FileReader(self.cursor, self.rules, self.peers or (), self.opener)) as reader:
            reader.look_ahead, reader.has_next = self.peers is not None, True
            if not os.path.exists(self.cursor.name) and os.path.isdir(os.path.dirname(self.cursor.name)):
                raise Replaced  # it was rotated while this task waited
            while reading := reader.read(self.ending, stop=self.stop):
                yield reading


class Range(Split):
    def __init__(self, log: Partition, reader: FileReader, task: RangeTask) -> None:
        self.name, self.task = task.cursor.name, task
        self._log, self._reader = log, reader
        self._start, self._stop, self._ending = task.cursor, task.stop, task.ending

    def accept(self, done: RangeTask, summary: Reading) -> Chunk | None:
        self._reader.take_open_lines()
        here, start, end = self._reader.cursor, self._start, done.cursor
        if (here.offset, here.layout, here.skipping) != (start.offset, start.layout, start.skipping):
            return None
        if here.open_lines != start.open_lines or (end.open_lines and self._stop is None):
            return None  # a split line crosses its start, or the file's end
        lines, rows = here.lines - start.lines, here.rows - start.rows
        self._reader.cursor = replace(end, lines=end.lines + lines, rows=end.rows + rows, inode=here.inode)
        summary.rejects = [reject._replace(line=reject.line + lines) for reject in summary.rejects]
        return Chunk(summary, end.name, end.layout, self._log)

    def read(self, size: BlockSize) -> Iterator[Chunk]:
        with closing(self._reader):
            yield from self._reader.chunks(self._ending, size, self._log, self._stop)


def tasks_of(reader: FileReader, ending: Ending, workers: int, *, whole: bool = False) -> Iterator[RangeTask]:
    start, rules = copy(reader.cursor), reader.rules
    peers: list[str] | None = list(reader.peers)
    with (
        closing(FileReader(copy(start), rules, reader.peers, reader.opener)) as probe,
        suppress(UserError, Replaced, OSError),
    ):
        for following in () if whole else _later_starts(probe, workers):
            yield RangeTask(start, following.offset, ending, rules, peers, reader.opener)
            start, peers = following, None
    yield RangeTask(start, None, ending, rules, peers, reader.opener)


def _later_starts(probe: FileReader, workers: int) -> Iterator[Cursor]:
    """A cursor at the start of each range but the first; none for a file that cannot be split."""
    stream, cursor = probe.open(), probe.cursor
    size = stream.stamp().size
    length = min(max((size - cursor.offset) // (4 * workers), _SMALLEST_RANGE), _LARGEST_RANGE)
    if not stream.seekable or size - cursor.offset < 2 * length:
        return
    while (reading := probe.read(Ending.WAIT, SAMPLE)) and not reading.events.size and cursor.offset < length:
        pass
    if not can_be_split(cursor.layout):
        return
    start, cursor.open_lines, least = cursor.offset, (), max(length // 8, _SMALLEST_RANGE)
    while True:
        # The last ranges are shorter, so that the workers finish together.
        start += min(length, max((size - start) // (2 * workers), least))
        if start >= size - least // 2:
            return
        if (line_end := stream.read(start, SAMPLE).find(b"\n")) >= 0:
            start += line_end + 1
            yield replace(cursor, offset=start, tail=crc32(tail_of(stream, start)), skipping=False)
