"""Work out where the files read at one path have gone, and which rotated copies are new.

Nothing here reads a record or moves a cursor. So if a rotation happens meanwhile, the caller can discard
the result and try again.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field

from streamprf.errors import UserError
from streamprf.sources.files.copies import Copy, stamp_of
from streamprf.sources.files.cursor import Cursor, Relation, tail_of
from streamprf.sources.files.streams import FileStream

_VARIED_LINES = 16  # so many different lines are not written twice by chance


@dataclass
class Scene:
    """What is known of a path, and what lies there now."""

    current: Cursor
    earlier: Sequence[Cursor]
    live: FileStream | None  # the file that is at the path now
    floor: int  # copies that were last modified before this time are not new
    named: set[Copy]  # copies that the user gave as inputs; these are new whatever their age


@dataclass
class Whereabouts:
    known: dict[int, Copy] = field(default_factory=dict)  # the copy of each earlier file, by its number
    stays: bool = False  # the path still holds the file that was being read
    moved_to: Copy | None = None  # or else the copy that holds it
    repeats: list[Copy] = field(default_factory=list)  # duplicates of what has been read
    before: list[Copy] = field(default_factory=list)  # unread copies that are older than that file
    after: list[Copy] = field(default_factory=list)  # unread copies that are newer
    untruncated: list[Copy] = field(default_factory=list)  # copies of the file that is still at the path


def locate(scene: Scene, copies: Sequence[Copy]) -> Whereabouts:
    found = _locate(scene, copies)
    if scene.current.rows and not found.stays and found.moved_to is None and len(copies) > 1:
        upwards = _locate(scene, copies[::-1])  # some writers number their copies from the oldest
        if upwards.moved_to is not None:
            return upwards
    return found


def _locate(scene: Scene, copies: Sequence[Copy]) -> Whereabouts:
    """`copies` are oldest first. Find the earlier files among them, then the current one; sort the rest."""
    current, found, unclaimed = scene.current, Whereabouts(), list(copies)
    for same in "inode", "modified":
        for number, cursor in enumerate(scene.earlier):
            likely = (copy for copy in unclaimed if getattr(copy.stamp, same) == getattr(cursor, same))
            if number not in found.known and (copy := _first_continuing(cursor, likely)):
                found.known[number] = copy
                unclaimed.remove(copy)
    untruncated = found.untruncated = _untruncated(scene, _new_copies(scene, copies, found))
    if current.rows:
        live = scene.live if scene.live and current.continues_in(scene.live) else None
        if not (live and _is_distinctive(current, live)):
            new = [each for each in _new_copies(scene, copies, found) if each not in untruncated]
            found.moved_to = _successor(current, new)
        found.stays = found.moved_to is None and live is not None
    older = copies[: copies.index(found.moved_to)] if found.moved_to else copies
    unclaimed = [copy for copy in unclaimed if copy in older and copy not in untruncated]
    for number, cursor in reversed(list(enumerate(scene.earlier))):
        # A file of which hardly anything was read would match too many copies by content.
        read_enough = cursor.rows or cursor.passed or len(cursor.head) > 2
        candidates = reversed(unclaimed) if read_enough and number not in found.known else ()
        if copy := _first_continuing(cursor, candidates):
            found.known[number] = copy
            unclaimed.remove(copy)
    for copy in _new_copies(scene, copies, found):
        if copy == found.moved_to or copy in untruncated:
            continue
        is_older = found.stays or (found.moved_to and copy in older)
        if (is_older and relation(current, copy) is not Relation.OTHER) or _is_backup(copy, scene.earlier):
            found.repeats.append(copy)
        else:
            (found.before if is_older else found.after).append(copy)
    return found


def _is_distinctive(cursor: Cursor, stream: FileStream) -> bool:
    """Whether what was read identifies the file. A new file may repeat a few bare labels by chance."""
    return len(set(stream.read(0, min(cursor.offset, 1 << 16)).splitlines())) >= _VARIED_LINES


def _is_backup(copy: Copy, earlier: Sequence[Cursor]) -> bool:
    """Whether this is a second copy of a file that was read."""
    with suppress(FileNotFoundError, UserError), closing(FileStream(copy.path)) as stream:
        return any(
            each.rows and each.continues_in(stream) and _is_distinctive(each, stream) for each in earlier
        )
    return False


def _new_copies(scene: Scene, copies: Sequence[Copy], found: Whereabouts) -> list[Copy]:
    """The copies that have not been seen before: after the newest known one, or else after `floor`."""
    known = set(found.known.values())
    last = max((number for number, copy in enumerate(copies) if copy in known), default=None)
    return [
        copy
        for number, copy in enumerate(copies)
        if copy not in known
        and (copy in scene.named or (copy.stamp.modified >= scene.floor if last is None else number > last))
    ]


def _untruncated(scene: Scene, new: list[Copy]) -> list[Copy]:
    """Copies of the file that is still at the path: a backup, or the first half of copy-and-truncate."""
    current, live = scene.current, scene.live
    if live is None:
        return []
    # Unless the live file is surely the one that was read, a copy of it must be newer than it.
    same = live.stamp().inode == current.inode or (current.rows and current.continues_in(live))
    likely = (copy for copy in new if same or copy.stamp.modified > live.stamp().modified)
    by_inode = (copy for copy in new if current.rows and copy.stamp.inode == current.inode)
    renamed = _first_continuing(current, by_inode)
    return [copy for copy in likely if copy != renamed and _is_start_of(copy, live)]


def _successor(cursor: Cursor, new: list[Copy]) -> Copy | None:
    """The copy that holds what `cursor` was reading."""
    # The renamed file itself comes first: an older copy that begins alike is then a backup of it.
    if renamed := next((copy for copy in new if _is_renamed(cursor, copy.path, copy.stamp.inode)), None):
        return renamed
    likely = [copy for copy in new if copy.stamp.modified >= cursor.modified]
    if copy := _first_continuing(cursor, dict.fromkeys(likely + new)):
        return copy
    # Lines that were read after a copy was made, and before the truncation, are not in the copy.
    return next((copy for copy in new if relation(cursor, copy) is Relation.SHORTER), None)


def _first_continuing(cursor: Cursor, copies: Iterable[Copy]) -> Copy | None:
    return next((copy for copy in copies if relation(cursor, copy) is Relation.CONTINUES), None)


def relation(cursor: Cursor, copy: Copy) -> Relation:
    if cursor.has_read(copy.stamp):
        return Relation.CONTINUES
    with suppress(FileNotFoundError, UserError), closing(FileStream(copy.path)) as stream:
        return cursor.relation(stream)
    return Relation.OTHER


def _is_start_of(copy: Copy, live: FileStream) -> bool:
    with suppress(FileNotFoundError, UserError), closing(FileStream(copy.path)) as stream:
        if not live.read(0, 256).startswith(stream.read(0, 256)):
            return False
        size = copy.stamp.size if stream.seekable else 0
        while not stream.seekable and (data := stream.read(size, 1 << 20)):
            size += len(data)
        return tail_of(stream, size) == tail_of(live, size)
    return False


def renamed_beside(cursor: Cursor) -> Copy | None:
    """The file, if it still lies in its folder under any name."""
    with suppress(OSError), os.scandir(os.path.dirname(cursor.name)) as entries:
        for entry in entries:
            if _is_renamed(cursor, entry.path, entry.inode()) and (stamp := stamp_of(entry.path)):
                return Copy(entry.path, stamp)
    return None


def _is_renamed(cursor: Cursor, path: str, inode: int) -> bool:
    if inode == cursor.inode and os.path.isfile(path):
        with suppress(OSError, UserError), closing(FileStream(path)) as stream:
            return cursor.has_inode_of(stream) and cursor.continues_in(stream)
    return False
