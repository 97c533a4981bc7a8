"""Everything that has been written to one path: its rotated copies, oldest first, then the file itself."""

import time
from collections.abc import Callable, Iterator
from itertools import pairwise

from streamprf.decode.parser import Ending
from streamprf.events import Partition
from streamprf.sources.files.copies import stamp_of
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.reader import FileReader
from streamprf.sources.files.streams import Stamp
from streamprf.state.format import SavedCursor, SavedLog
from streamprf.timing import QUIET, SECOND

# How many copies are remembered once they are read. The newest marks where the unread ones begin.
_REMEMBERED = 3
_REMEMBERED_INPUTS = 64  # if they are inputs themselves, and so may be written to at any time


class RotatingLog(Partition):
    def __init__(self, saved: SavedLog, reader: Callable[[Cursor], FileReader]) -> None:
        self.path, self.floor, self.forgot = saved.path, saved.floor, saved.forgot
        self.infix, self.newest = saved.infix, saved.newest
        self.current, self.earlier = (
            reader(Cursor.of(saved.current)),
            [reader(Cursor.of(each)) for each in saved.earlier],
        )
        self.places: dict[
            FileReader, Stamp
        ] = {}  # the readers whose file is known to be at their cursor's name
        self.sight: object = None  # how the folder looked when `places` was worked out

    def saved(self) -> SavedLog:
        earlier: list[SavedCursor] = [reader.cursor for reader in self.earlier]
        return SavedLog(
            self.path, self.current.cursor, earlier, self.floor, self.forgot, self.infix, self.newest
        )

    def readers(self) -> list[FileReader]:
        return [*self.earlier, self.current]

    def is_only(self, stamp: Stamp) -> bool:
        """Whether this is just one file, which lies at the path, read to its end and unchanged."""
        cursor = self.current.cursor
        return not self.earlier and cursor.name == self.path and cursor.has_read(stamp)

    def doubt(self) -> None:
        """Have the next scan check every file again."""
        self.sight = None

    def refresh(self) -> None:
        """Before a round of reading: see whether the file at the path has grown."""
        if (known := self.places.get(self.current)) is not None:
            stamp = stamp_of(self.current.cursor.name)
            if stamp and stamp.inode == known.inode:
                self.places[self.current] = stamp
            else:
                del self.places[self.current]
                self.doubt()

    def due(self, ending: Ending) -> Iterator[tuple[FileReader, Ending]]:
        """The readers that may have something to read, in order, each with what to do about its last line."""
        self._link_readers()
        for reader in self.readers():
            stamp = self.places.get(reader)
            if reader.stream is None and (
                stamp is None or reader.cursor.passed or reader.cursor.has_read(stamp)
            ):
                continue
            yield reader, ending if reader is self.current else self._ending_of_copy(reader, ending)

    def tidy(self, is_input: Callable[[str], bool], *, keep_open: bool) -> None:
        """After a round of reading: close the files that are done with, and forget the oldest."""
        self.caught_up = True
        for reader in self.readers():
            if reader.stream is not None and not (keep_open and _is_fresh(reader)):
                reader.close()
        finished = [reader for reader in self.earlier if self._is_finished(reader)]
        for age, reader in enumerate(reversed(finished[:-_REMEMBERED]), _REMEMBERED):
            reader.close()
            if reader not in self.places or not is_input(reader.cursor.name) or age >= _REMEMBERED_INPUTS:
                self.forgot |= self.places.pop(reader, None) is not None and reader.cursor.passed != "old"
                self.earlier.remove(reader)

    def unread(self) -> int:
        return sum(
            max(stamp.size - reader.position(), 0)
            for reader, stamp in self.places.items()
            if not reader.cursor.passed and not reader.cursor.has_read(stamp)
        )

    def last_written(self) -> int:
        times = [*(stamp.modified for stamp in self.places.values()), self.current.cursor.modified]
        return max(times) // 1000

    def _link_readers(self) -> None:
        """A rotation may fall between the parts of a line that a container runtime has split."""
        written = [
            reader
            for reader in self.readers()
            if not reader.cursor.passed
            and (reader.cursor.offset or (reader in self.places and self.places[reader].size))
        ]
        for earlier, later in pairwise(written):
            earlier.has_next, later.previous = True, earlier

    def _is_finished(self, reader: FileReader) -> bool:
        gone = reader.stream is None and reader not in self.places
        return gone or reader.cursor.read_size is not None

    def _ending_of_copy(self, reader: FileReader, ending: Ending) -> Ending:
        """The writer may still end the last line of a file that was just rotated."""
        if ending is Ending.FINAL or not _is_fresh(reader):
            return Ending.FINAL
        layout = reader.cursor.layout
        if reader not in self.earlier[-_REMEMBERED:] or reader.open().packed:
            return Ending.WHOLE
        return Ending.WHOLE if layout and layout.format == "jsonl" else ending


def _is_fresh(reader: FileReader) -> bool:
    return time.time() - reader.open().changed() < QUIET / SECOND
