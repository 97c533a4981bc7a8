"""Everything that has been written to one path: its rotated copies, oldest first, then the file itself."""

import time
from collections.abc import Callable, Iterator

from streamprf.decode.parser import Ending
from streamprf.sources.files.copies import stamp_of
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.reader import FileReader
from streamprf.sources.files.streams import Stamp
from streamprf.state.format import SavedCursor, SavedLog

QUIET = 60  # seconds without a write, after which a file's writer is taken to have left it
# How many copies are remembered once they are read. The newest marks where the unread ones begin.
_REMEMBERED = 3
_REMEMBERED_INPUTS = 64  # if they are inputs themselves, and so may be written to at any time


class RotatingLog:
    def __init__(self, saved: SavedLog, source: Callable[[Cursor], FileReader]) -> None:
        self.path, self.floor, self.forgot = saved.path, saved.floor, saved.forgot
        self.infix, self.newest = saved.infix, saved.newest
        self.current, self.earlier = (
            source(Cursor.of(saved.current)),
            [source(Cursor.of(each)) for each in saved.earlier],
        )
        self.places: dict[
            FileReader, Stamp
        ] = {}  # the sources whose file is known to be at their cursor's name
        self.sight: object = None  # how the folder looked when `places` was worked out
        self.drained = False
        self.last_event = time.time()  # when one was last read here, in epoch seconds; at first, now

    def saved(self) -> SavedLog:
        earlier: list[SavedCursor] = [source.cursor for source in self.earlier]
        return SavedLog(
            self.path, self.current.cursor, earlier, self.floor, self.forgot, self.infix, self.newest
        )

    def sources(self) -> list[FileReader]:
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
        """The sources that may have something to read, in order, each with what to do about its last line."""
        for source in self.sources():
            stamp = self.places.get(source)
            if source.stream is None and (
                stamp is None or source.cursor.passed or source.cursor.has_read(stamp)
            ):
                continue
            yield source, ending if source is self.current else self._ending_of_copy(source, ending)

    def tidy(self, is_input: Callable[[str], bool], *, keep_open: bool) -> None:
        """After a round of reading: close the files that are done with, and forget the oldest."""
        self.drained = True
        for source in self.sources():
            if source.stream is not None and not (keep_open and _is_fresh(source)):
                source.close()
        finished = [source for source in self.earlier if self._is_finished(source)]
        for age, source in enumerate(reversed(finished[:-_REMEMBERED]), _REMEMBERED):
            source.close()
            if source not in self.places or not is_input(source.cursor.name) or age >= _REMEMBERED_INPUTS:
                self.forgot |= self.places.pop(source, None) is not None and source.cursor.passed != "old"
                self.earlier.remove(source)

    def unread(self) -> int:
        return sum(
            max(stamp.size - source.position(), 0)
            for source, stamp in self.places.items()
            if not source.cursor.passed and not source.cursor.has_read(stamp)
        )

    def last_written(self) -> float:
        """In epoch seconds."""
        times = [*(stamp.modified for stamp in self.places.values()), self.current.cursor.modified]
        return max(times) / 1e9

    def _is_finished(self, source: FileReader) -> bool:
        gone = source.stream is None and source not in self.places
        return gone or source.cursor.read_size is not None

    def _ending_of_copy(self, source: FileReader, ending: Ending) -> Ending:
        """The writer may still end the last line of a file that was just rotated."""
        if ending is Ending.FINAL or not _is_fresh(source):
            return Ending.FINAL
        layout = source.cursor.layout
        if source not in self.earlier[-_REMEMBERED:] or source.open().packed:
            return Ending.WHOLE
        return Ending.WHOLE if layout and layout.format == "jsonl" else ending


def _is_fresh(source: FileReader) -> bool:
    return time.time() - source.open().changed() < QUIET
