"""Everything that has been written to one path: the file itself, and its rotated copies."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from streamprf.decode.formats.detect import kind_of
from streamprf.decode.parser import Ending
from streamprf.events import Partition
from streamprf.sources.files.content import File
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.reader import FileReader, peek, shows_columns
from streamprf.sources.files.streams import Stamp, has_stamp, stamp_of
from streamprf.state.format import FileMark, Layout, SavedCursor, SavedLog
from streamprf.timing import QUIET, SECOND

_STILL_WRITTEN = 3  # how many of the newest copies a writer may not have left yet
_MOST_GONE = 8  # cursors that are remembered after their files have gone, in case they come back

Members = dict[str, str | None]  # paths, each with the one that it is named as a copy of


class Sibling(Partition):
    """An input such as app-2.log beside app.log. It may be another worker's, and so keeps its own time."""

    def __init__(self, name: str) -> None:
        self._name = name

    def last_written(self) -> int:
        return stamp.modified // 1000 if (stamp := stamp_of(self._name)) else 0


class Family(Partition):
    def __init__(self, saved: SavedLog, reader: Callable[[Cursor], FileReader]) -> None:
        self.path, self.newest = saved.path, saved.newest
        # A state of the first releases lists only some of the copies; see `arrivals`.
        self.is_listed, self.floor, self.forgot = saved.listed, saved.floor, saved.forgot
        cursors = [Cursor.of(each) for each in (*saved.earlier, saved.current)]
        self.header = cursors[-1].last_layout  # for a file that has none
        self.readers = [reader(each) for each in cursors if each.inode or each.head]  # oldest first
        self.inputs: Members = {}  # as the last scan listed them
        self.before: Family | None = None  # the one that its name suggests was written just before it
        self.live: FileReader | None = None  # of the file at the path
        self.places: dict[FileReader, Stamp] = {}  # the readers whose file is at their cursor's name
        self.left_out: list[File] = []  # these have no reader for now
        self.siblings: dict[str, Sibling] = {}
        self.sight: object = None  # how its files looked when they were last matched
        self._watched = self.readers  # those that may get more to read
        self._ranks: dict[FileReader, int] = {}

    def saved(self) -> SavedLog:
        live = self.live or next((each for each in self.readers[-1:] if each.cursor.name == self.path), None)
        earlier = [each.cursor.saved() for each in self.readers if each is not live]
        current = live.cursor.saved() if live else SavedCursor(self.path, earlier_layout=self.header)
        return SavedLog(self.path, current, earlier, self.floor, self.forgot, self.newest, self.is_listed)

    def marks(self) -> list[FileMark]:
        return [each.file_mark(self.path) for each in self.cursors() if each.rows and each.head]

    def cursors(self) -> list[Cursor]:
        """Those that have counted something, or stand for a file that is passed over."""
        return [each.cursor for each in self.readers if each.cursor.offset or each.cursor.passed]

    def arrange(self, placed: dict[FileReader, File], gone: Sequence[FileReader], live: File | None) -> None:
        """After a match: the readers that have a file, in the order to read them, and the others."""
        for reader in reversed(self.readers):
            if shows_columns(layout := reader.cursor.last_layout, reader.rules):
                self.header = layout
                break
        for reader in gone[:-_MOST_GONE]:
            reader.close()
        self.readers = self._watched = [*gone[-_MOST_GONE:], *placed]
        self._ranks = {reader: rank for rank, reader in enumerate(self.readers)}
        self.places = {reader: file.stamp for reader, file in placed.items()}
        self.live = next((reader for reader, file in placed.items() if file is live), None)
        self._link_readers()

    def doubt(self) -> None:
        """Have the next scan match its files again."""
        self.sight = None

    def refresh(self) -> bool:
        """Before a round of reading: whether a file has changed. More than growth takes a new match."""
        has_changed = False
        for reader in self._watched:
            cursor, known = reader.cursor, self.places.get(reader)
            if known is not None and not has_stamp(cursor.name, known):
                has_changed, stamp = True, stamp_of(cursor.name)
                # Until a file has a row, nothing shows whether it is new, or is being written again.
                if stamp and stamp.inode == known.inode and (cursor.rows or cursor.lines > 1):
                    self.places[reader] = stamp
                else:
                    self.doubt()
        for file in self.left_out:
            if not has_stamp(file.name, file.stamp):
                self.doubt()
        return has_changed or self.sight is None

    def may_sleep(self) -> bool:
        """Whether only a change on disk can give it more to read. A copy's last line counts in time."""
        copies = (each for each in self._watched if each is not self.live)
        is_shut = all(reader.stream is None for reader in self._watched)
        return is_shut and self.sight is not None and all(map(self._is_finished, copies))

    @property
    def has_files(self) -> bool:
        return bool(self.places or self.left_out)

    def is_behind(self) -> bool:
        return any(not reader.cursor.has_read(stamp) for reader, stamp in self.places.items())

    def due(self, ending: Ending) -> Iterator[tuple[FileReader, Ending, Partition]]:
        """The readers that may have something to read, in order, each with what to do about its last line."""
        for reader in self._watched:
            if reader.stream is None and not self._has_unread(reader):
                continue
            cursor, stamp = reader.cursor, self.places.get(reader)
            if cursor.layout is None and (layout := self._header_before(reader)):
                cursor.earlier_layout = layout
            reader.inode, sibling = stamp.inode if stamp else None, self.siblings.get(cursor.name)
            is_written = reader is self.live or sibling is not None
            yield reader, ending if is_written else self._ending_of_copy(reader, ending), sibling or self

    def lone_unread(self) -> FileReader | None:
        """The reader of a file that has not been begun, and has no copies and no past."""
        if self.live is None or len(self.readers) > 1 or self.header or self.live.cursor.offset:
            return None
        self.live.inode = self.places[self.live].inode
        return self.live

    def is_recent(self, reader: FileReader) -> bool:
        return reader in self.readers[-_STILL_WRITTEN - 1 :]

    def tidy(self, *, keep_open: bool) -> None:
        """After a round of reading: close the files that are done with."""
        for partition in self.partitions():
            partition.caught_up = True
        for reader in self._watched:
            if reader.stream is not None and not (keep_open and _is_fresh(reader)):
                reader.close()
        self._watched = [
            reader
            for reader in self._watched
            if self.is_recent(reader) or reader.cursor.name in self.siblings or not self._is_finished(reader)
        ]

    def partitions(self) -> list[Partition]:
        return [self, *self.siblings.values()]

    def unread(self) -> int:
        waiting = filter(self._has_unread, self._watched)
        return sum(max(self.places[reader].size - reader.position(), 0) for reader in waiting)

    def close(self) -> None:
        for reader in self.readers:
            reader.close()

    def last_written(self) -> int:
        stamps = filter(None, map(self.places.get, self._watched))
        times = [*(stamp.modified for stamp in stamps), *(each.cursor.modified for each in self.readers[-1:])]
        return max(times, default=0) // 1000

    def _link_readers(self) -> None:
        """A rotation may fall between the parts of a line that a container runtime has split."""
        written = [
            reader
            for reader in self.readers
            if not reader.cursor.passed and reader.cursor.name not in self.siblings
            if reader.cursor.offset or (reader in self.places and self.places[reader].size)
        ]
        for earlier, later in pairwise(written):
            earlier.has_next, later.previous = True, earlier

    def _header_before(self, reader: FileReader) -> Layout | None:
        """A CSV's header may have been written only once, to a file that is gone or is not read."""
        earlier = (self.readers[each] for each in reversed(range(self._ranks[reader])))
        before = reversed(self.before.readers) if self.before else ()
        return _last_header(earlier) or self.header or _last_header(before)

    def _has_unread(self, reader: FileReader) -> bool:
        stamp = self.places.get(reader)
        return stamp is not None and not reader.cursor.passed and not reader.cursor.has_read(stamp)

    def _is_finished(self, reader: FileReader) -> bool:
        gone = reader.stream is None and reader not in self.places
        return gone or reader.cursor.read_size is not None

    def _ending_of_copy(self, reader: FileReader, ending: Ending) -> Ending:
        """The writer may still end the last line of a file that was just rotated."""
        if ending is Ending.FINAL or not _is_fresh(reader):
            return Ending.FINAL
        kind = kind_of(reader.cursor.layout)
        if not self.is_recent(reader) or reader.open().packed:
            return Ending.WHOLE
        return Ending.WHOLE if kind.shows_cuts and kind.by_line else ending


def _last_header(newest_first: Iterable[FileReader]) -> Layout | None:
    for reader in newest_first:
        cursor = reader.cursor
        if cursor.layout is None and not cursor.offset and os.path.exists(cursor.name):
            cursor = peek(Cursor(cursor.name, earlier_layout=cursor.earlier_layout), reader.rules)
        if shows_columns(cursor.last_layout, reader.rules):
            return cursor.last_layout
        if cursor.earlier_layout or not reader.cursor.passed:
            return cursor.earlier_layout and replace(cursor.earlier_layout, day_first=cursor.day_first)
    return None


def _is_fresh(reader: FileReader) -> bool:
    return time.time() - reader.open().changed() < QUIET / SECOND
