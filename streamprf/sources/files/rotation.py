"""Work out where the files read at one path have gone, and which rotated copies are new.

First each file that is remembered is found by its content. Those files then show which way the copies run,
and where the unread ones begin. Nothing here reads a record or moves a cursor. So if a rotation happens
meanwhile, the caller can discard the result and try again.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from streamprf.sources.files import content
from streamprf.sources.files.content import Heads, continues, is_distinctive, relation
from streamprf.sources.files.copies import Copy, are_numbered, are_spaced
from streamprf.sources.files.cursor import Cursor, Relation
from streamprf.sources.files.names import parse_name
from streamprf.sources.files.streams import FileStream


@dataclass
class Scene:
    """What is known of a path, and what lies there now."""

    current: Cursor
    earlier: Sequence[Cursor]
    live: FileStream | None  # the file that is at the path now
    floor: int  # when the newest copy that was seen before had last been modified
    named: set[Copy]  # copies that the user gave as inputs; these are new whatever their age
    upwards: bool | None  # whether higher numbers are newer, if that has shown


@dataclass
class Whereabouts:
    known: dict[int, Copy] = field(default_factory=dict)  # the copy of each earlier file, by its number
    stays: bool = False  # the path still holds the file that was being read
    moved_to: Copy | None = None  # or else the copy that holds it
    upwards: bool | None = None
    repeats: list[Copy] = field(default_factory=list)  # backups of what has been read
    before: list[Copy] = field(default_factory=list)  # unread copies that are older than that file
    after: list[Copy] = field(default_factory=list)  # unread copies that are newer
    parts: list[Copy] = field(default_factory=list)  # another file begins with all that these hold
    old: list[Copy] = field(default_factory=list)  # neither remembered nor new
    order: dict[str, int] = field(default_factory=dict)  # of the copies' paths, from the oldest
    doubts: list[str] = field(default_factory=list)  # warnings, where the files do not show what happened


def locate(scene: Scene, copies: Sequence[Copy]) -> Whereabouts:
    """`copies` are oldest first, as far as names and times tell."""
    if not copies:
        return Whereabouts(stays=_stays(scene), upwards=scene.upwards)
    return _Search(scene, copies).run()


def _stays(scene: Scene) -> bool:
    return bool(scene.current.rows and scene.live and scene.current.continues_in(scene.live))


class _Search:
    def __init__(self, scene: Scene, copies: Sequence[Copy]) -> None:
        self.scene, self.found = scene, Whereabouts()
        self.rank = {copy: rank for rank, copy in enumerate(copies)}
        self.free = dict.fromkeys(copies)  # not yet accounted for
        self.heads = Heads(scene.earlier)
        self._turn(_upwards_by_packing(copies) if scene.upwards is None else scene.upwards)

    def run(self) -> Whereabouts:
        self._find_earlier_by("inode")
        self._find_earlier_by("modified")
        self._find_earlier_by_content(sure=True)
        self._set_aside_untruncated()
        self._find_current()
        self._find_earlier_by_content(sure=False)
        self._find_direction()
        self._set_aside_untruncated()  # more copies may have shown to be new
        self._sort_the_rest()
        self.found.order = {copy.path: rank for copy, rank in self.rank.items()}
        return self.found

    def _claim(self, number: int, copy: Copy) -> bool:
        if number in self.found.known or not continues(self.scene.earlier[number], copy):
            return False
        self.found.known[number] = copy
        del self.free[copy]
        return True

    def _find_earlier_by(self, hint: str) -> None:
        numbers = defaultdict(set)
        for number, cursor in enumerate(self.scene.earlier):
            numbers[getattr(cursor, hint)].add(number)
        for copy in list(self.free):
            hinted = numbers[getattr(copy.stamp, hint)]
            if len(hinted) > 1:
                earlier, alike = self.scene.earlier, hinted.intersection(self.heads.matching(copy))
                hinted = {each for each in alike if earlier[each].has_read(copy.stamp)} or alike
            any(self._claim(number, copy) for number in sorted(hinted))

    def _find_earlier_by_content(self, *, sure: bool) -> None:
        """Where little was read of a file, the current one chooses first, and newer copies are not it."""
        earlier, moved_to = self.scene.earlier, self.found.moved_to
        for copy in reversed(list(self.free)) if len(self.found.known) < len(earlier) else ():
            for number in reversed(self.heads.matching(copy)):
                cursor = earlier[number]
                if sure:
                    fits = cursor.passed != "repeat" and is_distinctive(cursor, copy.path)
                else:
                    packed_since = copy.path == cursor.name + (parse_name(copy.path).packed or "?")
                    fits = bool(cursor.rows or cursor.passed or len(cursor.head) > 2)
                    newer = moved_to is not None and self.rank[copy] > self.rank[moved_to]
                    fits &= not newer or content.is_varied(content.head_of(copy.path))
                    fits |= packed_since
                if fits and self._claim(number, copy):
                    break

    def _set_aside_untruncated(self) -> None:
        """Copies of the file that is still at the path: a backup, or the first half of copy-and-truncate."""
        current, live = self.scene.current, self.scene.live
        if live is None:
            return
        same = live.stamp().inode == current.inode or (current.rows and current.continues_in(live))
        for copy in self._new():
            renamed = current.rows and copy.stamp.inode == current.inode and continues(current, copy)
            if renamed or not content.is_start_of(copy, live.name):
                continue
            name, head = parse_name(copy.path), content.head_of(copy.path)
            marked = name.base == live.name or name.packed or not head.endswith(b"\n")
            lead = copy.stamp.modified - live.stamp().modified  # compressors keep the time of their input
            newer = marked and (lead >= 0 if name.packed else lead > 0)
            if same or newer or content.is_varied(head) or content.is_cut_short(copy):
                self.found.parts.append(copy)
                del self.free[copy]
            elif marked:
                self.found.doubts.append(
                    f"{copy.path} holds the first lines of {live.name}, too few to show that it is a copy "
                    "of them; both are read, so those rows may count twice"
                )

    def _find_current(self) -> None:
        current, live, found = self.scene.current, self.scene.live, self.found
        if not current.rows:
            return
        found.stays = _stays(self.scene)
        if live and found.stays and is_distinctive(current, live.name):
            return
        if copy := self._successor(current):
            found.moved_to, found.stays = copy, False
            del self.free[copy]

    def _successor(self, cursor: Cursor) -> Copy | None:
        """The copy that holds what `cursor` was reading."""
        # The renamed file itself comes first: an older copy that begins alike is then a backup of it.
        for copy in self.free:
            if content.is_renamed(cursor, copy.path, copy.stamp.inode):
                return copy
        new = self._new()
        likely = [copy for copy in new if copy.stamp.modified >= cursor.modified]
        others = () if self.found.stays else self.free
        holders = [copy for copy in dict.fromkeys([*likely, *new, *others]) if continues(cursor, copy)]
        if holders:
            half_made = set(content.duplicates(holders, ()))
            return next(copy for copy in holders if copy not in half_made)
        # Lines that were read after a copy was made, and before the truncation, are not in the copy.
        return next((copy for copy in new if relation(cursor, copy) is Relation.SHORTER), None)

    def _find_direction(self) -> None:
        """Numbers rise towards whichever side of the known copies the later ones have appeared on."""
        found = self.found
        # A copy that is only queued may have been listed in mid-rotation, without those before it.
        taken = (each for each in found.known if (cursor := self.scene.earlier[each]).offset or cursor.passed)
        known, later = [found.known[each] for each in taken], [found.moved_to] if found.moved_to else []
        if not (known and later):
            known = known or later
            later = [each for each in self.free if self.scene.upwards is None and self._is_fresh(each)]
        if not known and found.upwards is None and self._times_rise_with_numbers():
            self._trust_times()
        elif known and later and not found.stays and are_numbered(self.rank):
            if min(map(_number, later)) < min(map(_number, known)):
                self._turn(False)
            elif max(map(_number, later)) > max(map(_number, known)) and self._has_rotated():
                self._turn(True)

    def _times_rise_with_numbers(self) -> bool:
        return are_numbered(self.rank) and are_spaced(sorted(self.rank, key=_number))

    def _trust_times(self) -> None:
        """A folder that was copied slowly has such times too, but then the file itself was taken first."""
        live, last = self.scene.live, max(self.rank, key=_number)
        if live is None or last.stamp.modified <= live.stamp().modified:
            self._turn(True)
        elif self.rank[last] == 0 and last in self.scene.named:
            self.found.doubts.append(
                f"{last.path} is read first, as its number says, though it was written last; "
                "the rows may be out of order"
            )

    def _has_rotated(self) -> bool:
        """Copies that are numbered upwards keep their names, and the file has left its path."""
        earlier, found = self.scene.earlier, self.found
        unmoved = all(_number(copy) == _number_in(earlier[each].name) for each, copy in found.known.items())
        return unmoved and bool(found.moved_to or self.scene.current.inode)

    def _turn(self, upwards: bool | None) -> None:
        self.found.upwards = upwards
        if upwards is not None and are_numbered(self.rank):
            ordered = sorted(self.rank, key=_number, reverse=not upwards)
            self.rank = {copy: rank for rank, copy in enumerate(ordered)}
            self.free = {copy: None for copy in ordered if copy in self.free}

    def _is_fresh(self, copy: Copy) -> bool:
        """Whether it was written since the last look, going by its time. The clock may have gone back."""
        live = self.scene.live.stamp().modified if self.scene.live else self.scene.floor
        return copy.stamp.modified >= self.scene.floor or copy.stamp.modified <= live < self.scene.floor

    def _new(self) -> list[Copy]:
        """The copies that follow the known ones. Only where none is left do times decide."""
        scene, found = self.scene, self.found
        marks = [self.rank[copy] for copy in found.known.values()]
        last = max(marks) if marks else self.rank[found.moved_to] if found.moved_to else None

        def is_new(copy: Copy) -> bool:
            if last is not None:
                return self.rank[copy] > last or (not marks and copy.stamp.modified >= scene.floor)
            return self._is_fresh(copy)

        return [copy for copy in self.free if copy in scene.named or is_new(copy)]

    def _sort_the_rest(self) -> None:
        found, current, unread = self.found, self.scene.current, {}
        new = dict.fromkeys(self._new())
        found.old = [copy for copy in self.free if copy not in new]
        for copy in new:
            is_older = found.stays or (found.moved_to and self.rank[copy] < self.rank[found.moved_to])
            if (is_older and relation(current, copy) is not Relation.OTHER) or self._is_backup(copy):
                found.repeats.append(copy)
            else:
                unread[copy] = found.before if is_older else found.after
        newest = sorted(found.known.values(), key=self.rank.__getitem__)[-8:]
        for copy in list(content.duplicates(unread, filter(None, [*newest, found.moved_to]))):
            found.parts.append(copy)
            del unread[copy]
        for copy, queue in unread.items():
            queue.append(copy)

    def _is_backup(self, copy: Copy) -> bool:
        """Whether this is a second copy of a file that was read."""
        cursors = (self.scene.earlier[number] for number in self.heads.matching(copy))
        return any(
            each.rows and continues(each, copy) and is_distinctive(each, copy.path) for each in cursors
        )


def _upwards_by_packing(copies: Sequence[Copy]) -> bool | None:
    """Older copies are compressed first, which shows the direction where only some are."""
    packed = [bool(parse_name(copy.path).packed) for copy in sorted(copies, key=_number)]
    if not are_numbered(copies) or packed[0] == packed[-1] or packed != sorted(packed, reverse=packed[0]):
        return None
    return packed[0]


def _number(copy: Copy) -> int:
    return _number_in(copy.path)


def _number_in(path: str) -> int:
    number = parse_name(path, True).number or ""
    return int(number) if number.isdigit() else 0
