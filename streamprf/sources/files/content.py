"""Compare files with each other, and with what was read, by their unpacked bytes."""

import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from zlib import crc32

from streamprf.decode.compression import KEPT
from streamprf.errors import UserError
from streamprf.sources.files.copies import Copy, stamp_of
from streamprf.sources.files.cursor import Cursor, Relation, tail_of
from streamprf.sources.files.streams import FileStream

_VARIED_LINES = 16  # so many different lines are not written twice by chance
_VARIED_BYTES = 128  # nor is a shorter file of this size in which no line repeats


class Heads:
    """Finds the cursors that a file could continue, without trying each of them."""

    def __init__(self, cursors: Iterable[Cursor]) -> None:
        self._numbers: dict[tuple[int, int], list[int]] = defaultdict(list)
        for number, cursor in enumerate(cursors):
            if cursor.head:
                self._numbers[cursor.head[-1]].append(number)
        self._lengths = {length for length, _ in self._numbers}

    def matching(self, copy: Copy) -> list[int]:
        head = head_of(copy.path) if self._numbers else b""
        marks = ((length, crc32(head[:length])) for length in self._lengths if length <= len(head))
        return sorted(number for mark in marks for number in self._numbers.get(mark, ()))


def head_of(path: str, size: int = KEPT) -> bytes:
    """Empty where the file cannot be read. Reading its rows will say why."""
    with suppress(OSError, UserError), closing(FileStream(path)) as stream:
        return stream.read(0, size)
    return b""


def relation(cursor: Cursor, copy: Copy) -> Relation:
    if cursor.has_read(copy.stamp):
        return Relation.CONTINUES
    with suppress(UserError), closing(FileStream(copy.path)) as stream:
        return cursor.relation(stream)
    return Relation.OTHER


def continues(cursor: Cursor, copy: Copy) -> bool:
    return relation(cursor, copy) is Relation.CONTINUES


def is_distinctive(cursor: Cursor, path: str) -> bool:
    """Whether what was read identifies the file. A new file may repeat a few bare labels by chance."""
    return len(set(head_of(path, min(cursor.offset, 1 << 16)).splitlines())) >= _VARIED_LINES


def is_varied(head: bytes) -> bool:
    """Whether a file that another begins with is surely a copy of that one."""
    lines = head.splitlines()
    return len(head) >= _VARIED_BYTES and len(set(lines)) >= min(len(lines), _VARIED_LINES)


def is_start_of(copy: Copy, other: str) -> bool:
    """Whether the file at `other` begins with all that the copy holds."""
    with suppress(UserError), closing(FileStream(copy.path)) as part, closing(FileStream(other)) as whole:
        if not whole.read(0, KEPT).startswith(part.read(0, KEPT)):
            return False
        size = copy.stamp.size if part.seekable else 0
        while not part.seekable and (data := part.read(size, 1 << 20)):
            size += len(data)
        return tail_of(part, size) == tail_of(whole, size)
    return False


def is_cut_short(copy: Copy) -> bool:
    """Whether a small compressed file stops before its end."""
    with suppress(UserError), closing(FileStream(copy.path)) as stream:
        stream.read(0, KEPT)
        return stream.cut_short
    return False


def duplicates(suspects: Iterable[Copy], others: Iterable[Copy]) -> Iterator[Copy]:
    """The suspects whose whole content another file begins with. Of equal ones, the first is spared."""
    suspects = list(suspects)
    heads = {copy: head_of(copy.path) for copy in [*suspects, *others]} if suspects else {}
    by_head = sorted(heads, key=heads.__getitem__)  # those that begin with a head follow it
    dropped = set()
    for copy in reversed(suspects):
        head = heads[copy]
        start = bisect_left(by_head, head, key=heads.__getitem__)
        end = bisect_right(by_head, head, key=lambda each: heads[each][: len(head)])
        rivals = (each for each in by_head[start:end] if each != copy and each not in dropped)
        if end - start > 1 and is_varied(head) and any(is_start_of(copy, each.path) for each in rivals):
            dropped.add(copy)
            yield copy


def is_renamed(cursor: Cursor, path: str, inode: int) -> bool:
    """Whether this is the very file that the cursor was reading."""
    if inode == cursor.inode and os.path.isfile(path):
        with suppress(OSError, UserError), closing(FileStream(path)) as stream:
            return cursor.has_inode_of(stream) and cursor.continues_in(stream)
    return False


def renamed_beside(cursor: Cursor) -> Copy | None:
    """The file, if it still lies in its folder under any name."""
    with suppress(OSError), os.scandir(os.path.dirname(cursor.name)) as entries:
        for entry in entries:
            if is_renamed(cursor, entry.path, entry.inode()) and (stamp := stamp_of(entry.path)):
                return Copy(entry.path, stamp)
    return None
