"""Work out where the files read at one path have gone, and which rotated copies are new.

Nothing here reads a record or moves a cursor: it only looks, so that a look which raced with a rotation
can be thrown away.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field

from streamprf.errors import UserError
from streamprf.inputs.files.cursor import Cursor, Relation, tail_of
from streamprf.inputs.files.patterns import Copy, stamp_of
from streamprf.inputs.files.streams import FileStream


@dataclass
class Whereabouts:
    known: dict[int, Copy] = field(default_factory=dict)  # the copy of each earlier file, by its number
    stays: bool = False  # the path still holds the file that was being read
    moved_to: Copy | None = None  # else the copy that does
    before: list[Copy] = field(default_factory=list)  # unread copies, older than that file
    after: list[Copy] = field(default_factory=list)  # and newer


def locate(
    current: Cursor, earlier: Sequence[Cursor], live: FileStream | None, copies: Sequence[Copy], floor: int
) -> Whereabouts:
    """`floor` is a time of modification that no new copy can be older than."""
    found = _locate(current, earlier, live, copies, floor)
    if current.rows and not found.stays and found.moved_to is None and len(copies) > 1:
        upwards = _locate(current, earlier, live, copies[::-1], floor)  # some writers number from the oldest
        if upwards.moved_to is not None:
            return upwards
    return found


def _locate(
    current: Cursor, earlier: Sequence[Cursor], live: FileStream | None, copies: Sequence[Copy], floor: int
) -> Whereabouts:
    found, free = Whereabouts(), list(copies)
    for same in ("inode", "modified"):
        for number, cursor in enumerate(earlier):
            likely = (copy for copy in free if getattr(copy.stamp, same) == getattr(cursor, same))
            if number not in found.known and (copy := _first_continuing(cursor, likely)):
                found.known[number] = copy
                free.remove(copy)
    fresh = _newer(copies, found, floor)
    if live is not None and live.stamp().inode == current.inode:
        while fresh and _is_start_of(fresh[-1], live):  # copied, and not yet truncated
            free.remove(fresh.pop())
    if current.rows:
        found.moved_to = _successor(current, fresh)
        found.stays = found.moved_to is None and live is not None and current.continues_in(live)
    free = [copy for copy in free if not found.moved_to or copies.index(copy) < copies.index(found.moved_to)]
    for number, cursor in reversed(
        list(enumerate(earlier))
    ):  # compressed since, by a tool that keeps no times
        if number not in found.known and (copy := _first_continuing(cursor, reversed(free))):
            found.known[number], free = copy, free[: free.index(copy)]
    fresh = [copy for copy in _newer(copies, found, floor) if copy in fresh]
    if found.moved_to in fresh:
        at = fresh.index(found.moved_to)
        found.before = [copy for copy in fresh[:at] if relation(current, copy) is Relation.OTHER]
        found.after = fresh[at + 1 :]
    elif found.stays:
        found.before = fresh
    else:
        found.after = fresh
    return found


def _newer(copies: Sequence[Copy], found: Whereabouts, floor: int) -> list[Copy]:
    if found.known:
        return list(copies[max(map(copies.index, found.known.values())) + 1 :])
    return [copy for copy in copies if copy.stamp.modified >= floor]


def _successor(cursor: Cursor, fresh: list[Copy]) -> Copy | None:
    """The copy that holds what `cursor` was reading."""
    likely = [copy for copy in fresh if copy.stamp.modified >= cursor.modified]
    if copy := _first_continuing(cursor, dict.fromkeys(likely + fresh)):
        return copy
    # Lines that were read after a copy was made, and before the truncation, are not in the copy.
    return next((copy for copy in fresh[:1] if relation(cursor, copy) is Relation.SHORTER), None)


def _first_continuing(cursor: Cursor, copies: Iterable[Copy]) -> Copy | None:
    return next((copy for copy in copies if relation(cursor, copy) is Relation.CONTINUES), None)


def relation(cursor: Cursor, copy: Copy) -> Relation:
    if copy.stamp == (cursor.inode, cursor.read_size, cursor.modified):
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
        paths = [entry.path for entry in entries if entry.inode() == cursor.inode]
        return _first_continuing(cursor, (Copy(path, stamp) for path in paths if (stamp := stamp_of(path))))
    return None
