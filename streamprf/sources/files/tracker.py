"""Bring a trail in line with its folder: follow its files to their new names, and queue the unread copies."""

from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from streamprf.decode.compression import KEPT
from streamprf.decode.parser import Ending
from streamprf.errors import UserError
from streamprf.sources.files import rotation
from streamprf.sources.files.copies import Copy, Folders, parse_name, stamp_of, target_of
from streamprf.sources.files.cursor import Cursor, Relation
from streamprf.sources.files.reader import FileReader, Replaced
from streamprf.sources.files.rotating_log import RotatingLog
from streamprf.sources.files.rotation import Scene, Whereabouts
from streamprf.sources.files.streams import FileStream, Stamp

_LONGEST_HEADER = 1 << 14  # bytes on disk


class _LookAgain(Exception):
    """What was seen of a folder no longer holds."""


@dataclass
class Tracker:
    new_source: Callable[[Cursor], FileReader]
    is_input: Callable[[str], bool]
    is_named: Callable[[str], bool]  # whether a path would be an input, if it existed
    adopt: Callable[[FileStream], FileReader | None]  # the source of a file that was read under another name
    warn: Callable[[str], None]

    def __post_init__(self) -> None:
        self._has_rows = lru_cache(maxsize=4096)(self._probe)

    def look(self, trail: RotatingLog, folders: Folders) -> bool:
        """False if the folder changed meanwhile, and must be listed again."""
        stamp = stamp_of(trail.path) if self.is_input(trail.path) else None
        copies = self._copies(trail, folders, stamp)

        def sight() -> object:  # the growth of a file that is being read is no news
            return stamp and stamp.inode, copies, None if trail.current in trail.places else stamp

        if sight() == trail.sight:
            return True
        if stamp and not copies and trail.is_only(stamp):
            trail.places = {trail.current: stamp}
        else:
            try:
                self._follow(trail, copies, stamp)
            except (_LookAgain, FileNotFoundError):
                return False
        trail.sight = sight()
        return True

    def _follow(self, trail: RotatingLog, copies: list[Copy], stamp: Stamp | None) -> None:
        """First only look. The trail's sources change after that, and only if the folder stood still."""
        if trail.floor is None:
            self._begin(trail, copies, stamp)
        cursor = trail.current.cursor
        with closing(FileStream(trail.path)) if stamp else nullcontext() as live:
            continued = live and cursor.continues_in(live)
            found = self._locate(trail, copies, live)
            queued = {copy: self._queue(trail, copy) for copy in found.before + found.after}
            truncated_meanwhile = continued != (live and cursor.continues_in(live))
            if truncated_meanwhile or not self._stands_still(trail, copies, stamp):
                raise _LookAgain
            if not cursor.rows:  # later, it is a rotation that is under way
                self._tell_of_left_out(trail, found.untruncated)
            self._place_earlier(trail, found, queued)
            self._place_current(trail, found, queued, live)
        times = [trail.places[source].modified for source in trail.earlier if source in trail.places]
        trail.floor = max([trail.floor or 0, *times])

    def _locate(self, trail: RotatingLog, copies: list[Copy], live: FileStream | None) -> Whereabouts:
        cursor = trail.current.cursor
        named = {each for each in copies if self.is_input(each.path) and self._may_be_unread(trail, each)}
        scene = Scene(cursor, [each.cursor for each in trail.earlier], live, trail.floor or 0, named)
        found = rotation.locate(scene, copies)
        lost = cursor.rows and not found.stays and found.moved_to is None
        if lost and not trail.infix:  # to find it under a name such as app.1.log is the evidence for those
            copy = rotation.locate(scene, Folders().copies_of(trail.path, infix=True)).moved_to
            if copy and parse_name(copy.path) != parse_name(copy.path, True):
                trail.infix = True
                raise _LookAgain
        return found

    def _begin(self, trail: RotatingLog, copies: list[Copy], stamp: Stamp | None) -> None:
        """Copies from before the first look are read only if they are inputs themselves."""
        if copies and not self.is_input(copies[-1].path):
            trail.earlier.append(self._queue(trail, copies[-1], passed="old"))
        trail.floor = copies[-1].stamp.modified if copies else stamp.modified if stamp else 0

    def _may_be_unread(self, trail: RotatingLog, copy: Copy) -> bool:
        """Where copies have been forgotten, only one that was written since can be told from them."""
        return not trail.forgot or (
            copy.stamp.modified > (trail.floor or 0) and not parse_name(copy.path).packed
        )

    def _queue(
        self, trail: RotatingLog, copy: Copy, passed: Literal["old", "repeat"] | None = None
    ) -> FileReader:
        if not passed and not self.is_input(copy.path) and not self.is_named(trail.path):
            passed = "old"
        cursor = Cursor(copy.path, copy.stamp.inode, copy.stamp.modified, passed=passed)
        cursor.read_size = copy.stamp.size if passed else None
        cursor.earlier_layout = trail.current.cursor.last_layout
        # Where this fails, reading the copy will say why.
        with suppress(OSError, UserError), closing(FileStream(copy.path)) as stream:
            cursor.mark(stream.read(0, KEPT))
        return self.new_source(cursor)

    def _tell_of_left_out(self, trail: RotatingLog, copies: list[Copy]) -> None:
        for path in filter(self.is_input, (copy.path for copy in copies)):
            self.warn(
                f"{path} is named as a copy of {trail.path} and holds its first lines, which count once; "
                "if they are rows of its own, rename it"
            )

    def _place_earlier(self, trail: RotatingLog, found: Whereabouts, queued: dict[Copy, FileReader]) -> None:
        """Place the copies that are older than the file that was being read."""
        trail.places = {}
        for number, source in enumerate(trail.earlier):
            copy = found.known.get(number)
            if copy is None and source.cursor.read_size is None:
                copy = rotation.renamed_beside(source.cursor)
            self._place(trail, source, copy)
        for copy in found.repeats:
            self.warn(f"{copy.path} begins with rows that were read, and is left out as a backup")
            self._append(trail, self._queue(trail, copy, "repeat"), copy)
        for copy in found.before:
            self._append(trail, queued[copy], copy)

    def _place_current(
        self, trail: RotatingLog, found: Whereabouts, queued: dict[Copy, FileReader], live: FileStream | None
    ) -> None:
        """Place the file that was being read, the copies that are newer, and what is at the path now."""
        source, moved_to = trail.current, found.moved_to
        if source.cursor.rows and not found.stays and moved_to is None:
            moved_to = rotation.renamed_beside(source.cursor)
        nothing_came = not found.after and not (live and live.stamp().size)
        if source.cursor.rows and moved_to is None and nothing_came:
            self._place(trail, source, None)  # it may yet come back, or be written again as it began
            if live is None:
                lines = f"{source.cursor.lines:,}"
                self._give_up(source, f"{trail.path} is gone, and may not have been read beyond line {lines}")
            return
        if not found.stays:
            self._retire(trail, moved_to, live)
        for copy in found.after:
            self._append(trail, queued[copy], copy)
        if live is not None:
            trail.current.cursor.inode = live.stamp().inode
            self._place(trail, trail.current, Copy(target_of(trail.path), live.stamp()))

    def _retire(self, trail: RotatingLog, copy: Copy | None, live: FileStream | None) -> None:
        """The file that was being read has left the path."""
        source, cursor = trail.current, trail.current.cursor
        if not cursor.rows:
            source.close()
        elif copy and rotation.relation(cursor, copy) is Relation.SHORTER:
            source.close()
            self._append(trail, self._queue(trail, copy, "repeat"), copy)
        else:
            self._append(trail, source, copy)
            if copy is None:
                self.warn(
                    f"{trail.path} has new content, and no rotated copy of the old was found; its "
                    f"{cursor.rows:,} rows stay counted, any that were unread are lost, and all the new count"
                )
        trail.current = self.new_source(Cursor(trail.path, earlier_layout=cursor.last_layout))
        trail.current = (live and self.adopt(live)) or trail.current

    def _append(self, trail: RotatingLog, source: FileReader, copy: Copy | None) -> None:
        trail.earlier.append(source)
        self._place(trail, source, copy)

    def _place(self, trail: RotatingLog, source: FileReader, copy: Copy | None) -> None:
        """Note where a source's file is now. It stays open if it can, as its writer may be on it still."""
        cursor, stream = source.cursor, source.stream
        if stream is not None:
            replaced = copy and copy.stamp.inode != stream.stamp().inode and not parse_name(copy.path).packed
            lost = copy is None and not cursor.rows  # if it has a copy after all, that is read from its start
            if replaced or lost or not cursor.continues_in(stream):
                source.close()
        if copy is not None:
            cursor.name, trail.places[source] = copy.path, copy.stamp
            if cursor.passed == "old" and self.is_input(copy.path):
                cursor.passed = cursor.read_size = None
        elif not cursor.rows:
            self._give_up(
                source, f"{cursor.name} went away unread; unless it was renamed, its rows are missing"
            )

    def _give_up(self, source: FileReader, warning: str) -> None:
        """Tell once of a file that is gone, unless it is still open or was read to its end."""
        if source.stream is None and source.cursor.read_size is None:
            self.warn(warning)
            source.cursor.read_size = source.cursor.offset

    def _copies(self, trail: RotatingLog, folders: Folders, live: Stamp | None) -> list[Copy]:
        """Another name for the file at the path, such as a link's target, is no copy of it."""
        listed = folders.copies_of(trail.path, infix=trail.infix)
        others = (copy for copy in listed if live is None or copy.stamp.inode != live.inode)
        return [copy for copy in others if copy.stamp.size > _LONGEST_HEADER or self._has_rows(copy)]

    def _probe(self, copy: Copy) -> bool:
        """A copy that is only a header looks like the start of every other, so it is taken for empty."""
        with suppress(OSError, UserError, Replaced), closing(self.new_source(Cursor(copy.path))) as source:
            source.look_ahead = False
            while not source.cursor.rows:
                if source.read(Ending.FINAL, KEPT) is None:
                    return source.cursor.read_size is None
        return True

    def _stands_still(self, trail: RotatingLog, copies: list[Copy], stamp: Stamp | None) -> bool:
        def names(listed: list[Copy]) -> list[tuple[str, int]]:
            return [(copy.path, copy.stamp.inode) for copy in listed]

        if stamp and ((now := stamp_of(trail.path)) is None or now.inode != stamp.inode):
            return False
        if not copies and not trail.current.cursor.rows:  # nothing can be taken for something else
            return True
        return names(copies) == names(self._copies(trail, Folders(), stamp))
