"""Everything that has been written to one path: its rotated copies, oldest first, then the file itself."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from msgspec import Struct

from streamprf.errors import UserError
from streamprf.inputs.files import rotation
from streamprf.inputs.files.cursor import Cursor, Relation
from streamprf.inputs.files.patterns import Copy, Folders, stamp_of
from streamprf.inputs.files.streams import FileStream, Stamp
from streamprf.inputs.files.unpacking import KEPT
from streamprf.inputs.parsing import Ending
from streamprf.inputs.source import Source

QUIET = 60  # seconds without a write, after which a file's writer is taken to have left it
_REMEMBERED = 3  # rotated copies that were read; the newest of them marks where the unread ones begin


class SavedTrail(Struct, omit_defaults=True):
    """Part of the state's format."""

    path: str
    current: Cursor
    earlier: list[Cursor] = []
    floor: int | None = None  # see rotation.locate; None until the path has been looked at
    newest: int | None = None  # the latest time of an event read here


class Trail:
    def __init__(
        self, saved: SavedTrail, source: Callable[[Cursor], Source], warn: Callable[[str], None]
    ) -> None:
        self.path, self.floor, self.newest = saved.path, saved.floor, saved.newest
        self.current, self.earlier = source(saved.current), list(map(source, saved.earlier))
        self.live: Stamp | None = None  # of the file at the path, if it is to be read
        self.drained = False
        self._source, self._warn = source, warn
        self._places: dict[Source, Stamp] = {}  # the sources whose file is known to be at their cursor's name
        self._sight: object = None

    def saved(self) -> SavedTrail:
        earlier = [source.cursor for source in self.earlier]
        return SavedTrail(self.path, self.current.cursor, earlier, self.floor, self.newest)

    def sources(self) -> list[Source]:
        return [*self.earlier, self.current]

    def doubt(self) -> None:
        """Have the next `look` check every file again."""
        self._sight = None

    def look(
        self, copies: list[Copy], wanted: Callable[[str], bool], adopt: Callable[[FileStream], Source | None]
    ) -> bool:
        """Bring the sources in line with the folder. False if it changed meanwhile, and must be listed again."""
        stamp = stamp_of(self.path) if wanted(self.path) else None
        sight = (stamp and stamp.inode, copies, None if self.current in self._places else stamp)
        if sight != self._sight:
            if self.floor is None:
                self._begin(copies, stamp, wanted)
            try:
                if not self._follow_files(copies, stamp, adopt):
                    return False
            except FileNotFoundError:
                return False
            self._sight = (*sight[:2], None if self.current in self._places else stamp)
        self.live = stamp
        return True

    def due(self, ending: Ending) -> Iterator[tuple[Source, Ending]]:
        """The sources that may have something to read, in order, each with what to do about its last line."""
        for source in list(self.earlier):
            if not source.cursor.ignored and self._may_have_grown(source):
                yield source, self._ending_of_rotated(source, ending)
        if self._may_have_grown(self.current):
            yield self.current, ending

    def tidy(self, *, keep_open: bool) -> None:
        """After a round of reading: close the files that are done with, and forget the oldest."""
        for source in self.sources():
            if source.stream is not None and not (keep_open and self._is_fresh(source)):
                source.close()
        finished = [source for source in self.earlier if self._is_finished(source)]
        for source in finished[:-_REMEMBERED]:
            source.close()
            self.earlier.remove(source)
            self._places.pop(source, None)

    def give_up(self, source: Source) -> None:
        """Hand a source over to another trail, to whose path its file was moved."""
        if source is self.current:
            self.current = self._source(Cursor(self.path))
        else:
            self.earlier.remove(source)
        self._places.pop(source, None)
        self.doubt()

    def unread(self) -> int:
        sizes = (
            (source, stamp_of(source.cursor.name)) for source in self._places if not source.cursor.ignored
        )
        return sum(
            max(stamp.size - source.position(), 0)
            for source, stamp in sizes
            if stamp and not source.is_read(stamp)
        )

    def _begin(self, copies: list[Copy], stamp: Stamp | None, wanted: Callable[[str], bool]) -> None:
        """At first sight, old copies are read only if they are inputs themselves."""
        known = {source.cursor.inode for source in self.earlier}
        for copy in copies:
            if copy.stamp.inode not in known and (wanted(copy.path) or copy is copies[-1]):
                self.earlier.append(self._queue(copy, ignored=not wanted(copy.path)))
        order = {copy.stamp.inode: number for number, copy in enumerate(copies)}
        self.earlier.sort(key=lambda source: order.get(source.cursor.inode, -1))
        self.floor = 0 if copies or stamp is None else stamp.modified

    def _queue(self, copy: Copy, *, ignored: bool = False) -> Source:
        cursor = Cursor(copy.path, copy.stamp.inode, copy.stamp.modified, ignored=ignored)
        cursor.read_size = copy.stamp.size if ignored else None
        with (
            suppress(OSError, UserError),
            closing(FileStream(copy.path)) as stream,
        ):  # reading it will say why
            cursor.mark(stream.read(0, KEPT))
        return self._source(cursor)

    def _follow_files(
        self, copies: list[Copy], stamp: Stamp | None, adopt: Callable[[FileStream], Source | None]
    ) -> bool:
        current = self.current
        if stamp and current.is_read(stamp) and not copies and not self.earlier:
            self._places[current] = stamp
            return True
        live = FileStream(self.path) if stamp else None
        try:
            continued = live and current.cursor.continues_in(live)
            cursors = [source.cursor for source in self.earlier]
            found = rotation.locate(current.cursor, cursors, live, copies, self.floor or 0)
            queued = [[self._queue(copy) for copy in part] for part in (found.before, found.after)]
            if continued != (live and current.cursor.continues_in(live)) or not self._stands_still(
                copies, stamp
            ):
                return False
            self._places = {}
            for number, source in enumerate(self.earlier):
                self._place(source, found.known.get(number))
            self.earlier += queued[0]
            self._settle_current(found, live, adopt, emptied=not (stamp and stamp.size) and not queued[1])
            self.earlier += queued[1]
            for source, copy in zip(queued[0] + queued[1], found.before + found.after, strict=True):
                source.cursor.earlier_layout = self.current.cursor.earlier_layout
                self._place(source, copy)
        finally:
            if live is not None:
                live.close()
        self.floor = max(
            [self.floor or 0, *(self._places[each].modified for each in self.earlier if each in self._places)]
        )
        return True

    def _stands_still(self, copies: list[Copy], stamp: Stamp | None) -> bool:
        def names(listed: list[Copy]) -> list[tuple[str, int]]:
            return [(copy.path, copy.stamp.inode) for copy in listed]

        now = stamp_of(self.path)
        same_file = stamp is None or (now is not None and now.inode == stamp.inode)
        return same_file and (
            (not copies and not self.current.cursor.rows)
            or names(copies) == names(Folders().copies_of(self.path))
        )

    def _settle_current(
        self,
        found: rotation.Whereabouts,
        live: FileStream | None,
        adopt: Callable[[FileStream], Source | None],
        *,
        emptied: bool,
    ) -> None:
        current, cursor = self.current, self.current.cursor
        if cursor.rows and not found.stays:
            if found.moved_to is None and emptied:
                return  # it may yet come back, or be written again with the same beginning
            copy = found.moved_to or rotation.renamed_beside(cursor)
            self.earlier.append(current)
            self._place(current, copy)
            if copy is None:
                self._warn(
                    f"{self.path} has new content, and no rotated copy of the old was found; its {cursor.rows:,} "
                    "rows stay counted, but any that were added to it unread are lost"
                )
        if not found.stays:
            if not cursor.rows:
                current.close()
            fresh = Cursor(self.path, earlier_layout=cursor.layout or cursor.earlier_layout)
            self.current = (live and adopt(live)) or self._source(fresh)
        if live is not None:
            self.current.cursor.inode = live.stamp().inode
            self._place(self.current, Copy(self.path, live.stamp()))

    def _place(self, source: Source, copy: Copy | None) -> None:
        """Note where a source's file is now. A file that is open stays so, in case its writer has it open too."""
        cursor = source.cursor
        if source.stream is not None:
            elsewhere = copy is not None and copy.stamp.inode != source.stream.stamp().inode
            if not cursor.continues_in(source.stream) or (elsewhere and copy and not _is_packed(copy.path)):
                source.close()
        if copy is not None:
            cursor.name = copy.path
            if source is self.current or rotation.relation(cursor, copy) is Relation.CONTINUES:
                self._places[source] = copy.stamp
            else:
                cursor.inode, cursor.read_size, cursor.modified = copy.stamp
        elif source.stream is None and not cursor.offset and not cursor.ignored:
            self._warn(
                f"{cursor.name} was deleted before it could be read; its rows are missing from the counts"
            )
            cursor.ignored = True

    def _may_have_grown(self, source: Source) -> bool:
        if source.stream is not None:
            return True
        if source not in self._places:
            return False
        stamp = stamp_of(source.cursor.name) if source is self.current else self._places[source]
        if stamp is None or stamp.inode != self._places[source].inode:
            self.doubt()
            return False
        return not source.is_read(stamp)

    def _is_fresh(self, source: Source) -> bool:
        assert source.stream is not None
        return time.time() - source.stream.changed() < QUIET

    def _is_finished(self, source: Source) -> bool:
        gone = source.stream is None and source not in self._places
        return gone or source.cursor.ignored or source.cursor.read_size is not None

    def _ending_of_rotated(self, source: Source, ending: Ending) -> Ending:
        """The writer may still end the last line of a file that was just rotated."""
        layout = source.cursor.layout
        if (
            ending is Ending.FINAL
            or source not in self.earlier[-_REMEMBERED:]
            or (source.open() and not self._is_fresh(source))
        ):
            return Ending.FINAL
        return Ending.WHOLE if layout and layout.format == "jsonl" else ending


def _is_packed(path: str) -> bool:
    return path.endswith((".gz", ".zst", ".xz", ".bz2"))
