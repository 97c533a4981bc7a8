"""Bring a log in line with its folder: follow its files to their new names, and queue the unread copies."""

from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from streamprf.decode.compression import KEPT
from streamprf.decode.parser import Ending
from streamprf.errors import UserError
from streamprf.sources.base import Replaced
from streamprf.sources.files import rotation
from streamprf.sources.files.copies import Copy, Folders, parse_name, stamp_of, target_of
from streamprf.sources.files.cursor import Cursor, Relation
from streamprf.sources.files.reader import FileReader
from streamprf.sources.files.rotating_log import RotatingLog
from streamprf.sources.files.rotation import Scene, Whereabouts
from streamprf.sources.files.streams import FileStream, Stamp

_LONGEST_HEADER = 1 << 14  # bytes on disk


class _LookAgain(Exception):
    """What was seen of a folder no longer holds."""


@dataclass
class Tracker:
    new_reader: Callable[[Cursor], FileReader]
    is_input: Callable[[str], bool]
    is_named: Callable[[str], bool]  # whether a path would be an input, if it existed
    adopt: Callable[[FileStream], FileReader | None]  # the reader of a file that was read under another name
    warn: Callable[[str], None]

    def __post_init__(self) -> None:
        self._has_rows = lru_cache(maxsize=4096)(self._probe)

    def look(self, log: RotatingLog, folders: Folders) -> bool:
        """False if the folder changed meanwhile, and must be listed again."""
        stamp = stamp_of(log.path) if self.is_input(log.path) else None
        copies = self._copies(log, folders, stamp)

        def sight() -> object:  # the growth of a file that is being read is no news
            return stamp and stamp.inode, copies, None if log.current in log.places else stamp

        if sight() == log.sight:
            return True
        if stamp and not copies and log.is_only(stamp):
            log.places = {log.current: stamp}
        else:
            try:
                self._follow(log, copies, stamp)
            except (_LookAgain, FileNotFoundError):
                return False
        log.sight = sight()
        return True

    def _follow(self, log: RotatingLog, copies: list[Copy], stamp: Stamp | None) -> None:
        """First only look. The log's readers change after that, and only if the folder stood still."""
        if log.floor is None:
            self._begin(log, copies, stamp)
        cursor = log.current.cursor
        with closing(FileStream(log.path)) if stamp else nullcontext() as live:
            continued = live and cursor.continues_in(live)
            found = self._locate(log, copies, live)
            queued = {copy: self._queue(log, copy) for copy in found.before + found.after}
            truncated_meanwhile = continued != (live and cursor.continues_in(live))
            if truncated_meanwhile or not self._stands_still(log, copies, stamp):
                raise _LookAgain
            if not cursor.rows:  # later, it is a rotation that is under way
                self._tell_of_left_out(log, found.untruncated)
            self._place_earlier(log, found, queued)
            self._place_current(log, found, queued, live)
        times = [log.places[reader].modified for reader in log.earlier if reader in log.places]
        log.floor = max([log.floor or 0, *times])

    def _locate(self, log: RotatingLog, copies: list[Copy], live: FileStream | None) -> Whereabouts:
        cursor = log.current.cursor
        named = {each for each in copies if self.is_input(each.path) and self._may_be_unread(log, each)}
        scene = Scene(cursor, [each.cursor for each in log.earlier], live, log.floor or 0, named)
        found = rotation.locate(scene, copies)
        lost = cursor.rows and not found.stays and found.moved_to is None
        if lost and not log.infix:  # to find it under a name such as app.1.log is the evidence for those
            copy = rotation.locate(scene, Folders().copies_of(log.path, infix=True)).moved_to
            if copy and parse_name(copy.path) != parse_name(copy.path, True):
                log.infix = True
                raise _LookAgain
        return found

    def _begin(self, log: RotatingLog, copies: list[Copy], stamp: Stamp | None) -> None:
        """Copies from before the first look are read only if they are inputs themselves."""
        if copies and not self.is_input(copies[-1].path):
            log.earlier.append(self._queue(log, copies[-1], passed="old"))
        log.floor = copies[-1].stamp.modified if copies else stamp.modified if stamp else 0

    def _may_be_unread(self, log: RotatingLog, copy: Copy) -> bool:
        """Where copies have been forgotten, only one that was written since can be told from them."""
        return not log.forgot or (copy.stamp.modified > (log.floor or 0) and not parse_name(copy.path).packed)

    def _queue(
        self, log: RotatingLog, copy: Copy, passed: Literal["old", "repeat"] | None = None
    ) -> FileReader:
        if not passed and not self.is_input(copy.path) and not self.is_named(log.path):
            passed = "old"
        cursor = Cursor(copy.path, copy.stamp.inode, copy.stamp.modified, passed=passed)
        cursor.read_size = copy.stamp.size if passed else None
        cursor.earlier_layout = log.current.cursor.last_layout
        # Where this fails, reading the copy will say why.
        with suppress(OSError, UserError), closing(FileStream(copy.path)) as stream:
            cursor.mark(stream.read(0, KEPT))
        return self.new_reader(cursor)

    def _tell_of_left_out(self, log: RotatingLog, copies: list[Copy]) -> None:
        for path in filter(self.is_input, (copy.path for copy in copies)):
            self.warn(
                f"{path} is named as a copy of {log.path} and holds its first lines, which count once; "
                "if they are rows of its own, rename it"
            )

    def _place_earlier(self, log: RotatingLog, found: Whereabouts, queued: dict[Copy, FileReader]) -> None:
        """Place the copies that are older than the file that was being read."""
        log.places = {}
        for number, reader in enumerate(log.earlier):
            copy = found.known.get(number)
            if copy is None and reader.cursor.read_size is None:
                copy = rotation.renamed_beside(reader.cursor)
            self._place(log, reader, copy)
        for copy in found.repeats:
            self.warn(f"{copy.path} begins with rows that were read, and is left out as a backup")
            self._append(log, self._queue(log, copy, "repeat"), copy)
        for copy in found.before:
            self._append(log, queued[copy], copy)

    def _place_current(
        self, log: RotatingLog, found: Whereabouts, queued: dict[Copy, FileReader], live: FileStream | None
    ) -> None:
        """Place the file that was being read, the copies that are newer, and what is at the path now."""
        reader, moved_to = log.current, found.moved_to
        if reader.cursor.rows and not found.stays and moved_to is None:
            moved_to = rotation.renamed_beside(reader.cursor)
        nothing_came = not found.after and not (live and live.stamp().size)
        if reader.cursor.rows and moved_to is None and nothing_came:
            self._place(log, reader, None)  # it may yet come back, or be written again as it began
            if live is None:
                lines = f"{reader.cursor.lines:,}"
                self._give_up(reader, f"{log.path} is gone, and may not have been read beyond line {lines}")
            return
        if not found.stays:
            self._retire(log, moved_to, live)
        for copy in found.after:
            self._append(log, queued[copy], copy)
        if live is not None:
            log.current.cursor.inode = live.stamp().inode
            self._place(log, log.current, Copy(target_of(log.path), live.stamp()))

    def _retire(self, log: RotatingLog, copy: Copy | None, live: FileStream | None) -> None:
        """The file that was being read has left the path."""
        reader, cursor = log.current, log.current.cursor
        if not cursor.rows:
            reader.close()
        elif copy and rotation.relation(cursor, copy) is Relation.SHORTER:
            reader.close()
            self._append(log, self._queue(log, copy, "repeat"), copy)
        else:
            self._append(log, reader, copy)
            if copy is None:
                self.warn(
                    f"{log.path} has new content, and no rotated copy of the old was found; its "
                    f"{cursor.rows:,} rows stay counted, any that were unread are lost, and all the new count"
                )
        log.current = self.new_reader(Cursor(log.path, earlier_layout=cursor.last_layout))
        log.current = (live and self.adopt(live)) or log.current

    def _append(self, log: RotatingLog, reader: FileReader, copy: Copy | None) -> None:
        log.earlier.append(reader)
        self._place(log, reader, copy)

    def _place(self, log: RotatingLog, reader: FileReader, copy: Copy | None) -> None:
        """Note where a reader's file is now. It stays open if it can, as its writer may be on it still."""
        cursor, stream = reader.cursor, reader.stream
        if stream is not None:
            replaced = copy and copy.stamp.inode != stream.stamp().inode and not parse_name(copy.path).packed
            lost = copy is None and not cursor.rows  # if it has a copy after all, that is read from its start
            if replaced or lost or not cursor.continues_in(stream):
                reader.close()
        if copy is not None:
            cursor.name, log.places[reader] = copy.path, copy.stamp
            if cursor.passed == "old" and self.is_input(copy.path):
                cursor.passed = cursor.read_size = None
        elif not cursor.rows:
            self._give_up(
                reader, f"{cursor.name} went away unread; unless it was renamed, its rows are missing"
            )

    def _give_up(self, reader: FileReader, warning: str) -> None:
        """Tell once of a file that is gone, unless it is still open or was read to its end."""
        if reader.stream is None and reader.cursor.read_size is None:
            self.warn(warning)
            reader.cursor.read_size = reader.cursor.offset

    def _copies(self, log: RotatingLog, folders: Folders, live: Stamp | None) -> list[Copy]:
        """Another name for the file at the path, such as a link's target, is no copy of it."""
        listed = folders.copies_of(log.path, infix=log.infix)
        others = (copy for copy in listed if live is None or copy.stamp.inode != live.inode)
        return [copy for copy in others if copy.stamp.size > _LONGEST_HEADER or self._has_rows(copy)]

    def _probe(self, copy: Copy) -> bool:
        """A copy that is only a header looks like the start of every other, so it is taken for empty."""
        with suppress(OSError, UserError, Replaced), closing(self.new_reader(Cursor(copy.path))) as reader:
            reader.look_ahead = False
            while not reader.cursor.rows:
                if reader.read(Ending.FINAL, KEPT) is None:
                    return reader.cursor.read_size is None
        return True

    def _stands_still(self, log: RotatingLog, copies: list[Copy], stamp: Stamp | None) -> bool:
        def names(listed: list[Copy]) -> list[tuple[str, int]]:
            return [(copy.path, copy.stamp.inode) for copy in listed]

        if stamp and ((now := stamp_of(log.path)) is None or now.inode != stamp.inode):
            return False
        if not copies and not log.current.cursor.rows:  # nothing can be taken for something else
            return True
        return names(copies) == names(self._copies(log, Folders(), stamp))
