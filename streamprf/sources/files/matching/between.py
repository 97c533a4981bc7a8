"""Find counted rows in a file of another family, which was moved, exported again or joined from others."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from zlib import crc32

from streamprf.decode.compression import KEPT
from streamprf.errors import UserError
from streamprf.sources.files.content import File, is_distinctive
from streamprf.sources.files.cursor import Cursor, Relation
from streamprf.sources.files.matching.heads import Heads
from streamprf.sources.files.matching.result import Match, called, left_out_for_now, refusal
from streamprf.sources.files.names import unpacked
from streamprf.sources.files.streams import Opener, Stamp

_JOIN_REACH = 1 << 20  # how many unread bytes the first of two joined files may have had


def refuse_superseded(unread: Iterable[File], has_rows: Callable[[File], bool]) -> None:
    """Raise if one of these files holds all the rows of another, and more. Sorted, the two are neighbours."""
    for first, second in pairwise(sorted(unread, key=lambda file: (file.head, file.stamp.size))):
        if second.head.startswith(first.head) and first.stamp.size != second.stamp.size:
            for part, whole in (first, second), (second, first):  # the longer may be packed
                if part.begins(whole) and part.is_distinctive() and not whole.begins(part) and has_rows(part):
                    raise _superseded(part, whole)


@dataclass
class Between:
    found: Match
    cursors: Sequence[Cursor]  # of all families
    vanished: set[Cursor]  # no file of their own family holds their bytes

    @cached_property
    def _heads(self) -> Heads:
        return Heads(self.cursors)

    def match(self, file: File) -> None:
        """A whole log under an unrelated name counts again, unless it has left its old place."""
        alike = self._heads.like(file.head)
        if file.is_parquet and not any(each in self.vanished and each.continues_in(file) for each in alike):
            self._refuse_parquet(file)
        for cursor in sorted(alike, key=lambda each: -each.extent):
            is_vanished = cursor in self.vanished and self.found.is_free(cursor)
            is_same = self.found.is_free(cursor) and file.has_inode_of(cursor)
            is_twin = is_vanished and not cursor.gone and _has_name_or_time_of(cursor, file)
            if not cursor.rows or not (is_same or is_twin or file.is_distinctive(cursor.extent)):
                continue
            relation = cursor.relation(file)
            if relation not in (Relation.CONTINUES, Relation.SHORTER):
                continue
            counted = None if is_same or is_vanished else self._file_of(cursor, file.opener)
            if relation is Relation.CONTINUES:
                if counted is None:
                    return self.found.resume(file, cursor)
                self.refuse_join(file, cursor)
            if counted and self._repeats(file, counted, cursor):
                break
        return None

    def _file_of(self, cursor: Cursor, opener: Opener) -> File | None:
        """Its family may not be listed, as it has not changed or is no input of this run."""
        stamp = Stamp(cursor.inode, cursor.read_size or 0, cursor.modified)
        file = self.found.holders.get(cursor) or File(cursor.name, stamp, opener=opener)
        try:
            file.look()
        except FileNotFoundError:
            return None
        return file

    def _repeats(self, file: File, counted: File, cursor: Cursor) -> bool:
        """Whether it holds only what a counted file does. A part waits; all of that and more is refused."""
        if not file.begins(counted):
            # A JSON array's cursor stops before the closing bracket, which a longer array has elsewhere.
            is_finished = counted.read(cursor.offset, KEPT).strip() in (b"", b"]")
            if counted.begins(file, cursor.offset) and (is_finished or counted.begins(file)):
                raise _superseded(counted, file)
            return False
        if not counted.begins(file):
            self.found.left_out[file] = counted
            self.found.doubts.append(left_out_for_now(file, counted))
        return True

    def refuse_join(self, file: File, first: Cursor) -> None:
        """Refuse a file in which the rows of one counted file are followed by those of another."""
        if file.is_parquet or not first.rows:
            return
        for head in _heads_after(file, first):
            for cursor in self._heads.like(head):
                size, checksum = cursor.head[-1]
                is_next = cursor.rows and cursor.head != first.head and crc32(head[:size]) == checksum
                # A log may go on with the lines of another that is still there.
                is_appended = file.name == first.name and not self.found.is_free(cursor)
                if is_next and not is_appended and is_distinctive(head[:size]):
                    raise refusal(file, f"joins {first.name} and {cursor.name}, whose rows were counted")

    def _refuse_parquet(self, file: File) -> None:
        for cursor in self.cursors:
            is_whole_copy = cursor not in self.vanished and cursor.offset == file.stamp.size
            count, _ = cursor.first_rows or (0, 0)
            if count and not is_whole_copy and file.mark_of_rows(cursor.layout, count) == cursor.first_rows:
                raise refusal(file, f"begins with the rows that were counted in {called(cursor, file)}")


def _heads_after(file: File, first: Cursor) -> Iterator[bytes]:
    """How a second file would begin if it followed the counted rows, with or without its header."""
    is_new_name = file.original is None and file.name != first.name
    rest = file.read(first.offset, _JOIN_REACH if is_new_name else KEPT)
    later = [end.end() for end in re.finditer(b"\n", rest)] if is_new_name else []
    header = file.head[: file.head.find(b"\n") + 1] if first.header_lines else b""
    for start in [0, *later] if rest else ():
        for before in {b"", header}:
            yield before + rest[start : start + KEPT]


def _has_name_or_time_of(cursor: Cursor, file: File) -> bool:
    """Moving a file keeps its name, and renaming or packing it keeps its time."""
    return _base_name(file.name) == _base_name(cursor.name) or file.stamp.modified == cursor.modified


def _base_name(name: str) -> str:
    return unpacked(name).rpartition("/")[2]


def _superseded(part: File, whole: File) -> UserError:
    return UserError(
        f"{whole.name} begins with all the rows of {part.name}, so they would count twice; "
        f"delete {part.name} or move it elsewhere, or keep only new rows in {whole.name}"
    )
