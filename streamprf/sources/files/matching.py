"""Which file goes on from which cursor. It depends on nothing but its arguments, and changes none of them.

A line counts unless the bytes of its file, up to and including it, have been counted before. So a file that
is a beginning of another is left out, one that continues a cursor resumes, and any other starts at zero.

Short files are often alike by chance. Their content alone proves nothing, so each cursor goes to one of them
only, and inodes, times and names say which.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from zlib import crc32

from streamprf.decode.compression import KEPT
from streamprf.errors import REPLACES_OUTPUTS, UserError
from streamprf.sources.files.content import File, is_distinctive, lines_of
from streamprf.sources.files.cursor import Cursor, Relation, line_ends
from streamprf.sources.files.names import is_temporary, unpacked
from streamprf.sources.files.streams import Opener, Stamp

_INDEXED_LINES = 7  # any file that is distinctive has so many whole lines
_JOIN_REACH = 1 << 20  # how many unread bytes the first of two joined files may have had
_LONG_LINE = 128  # bytes; bare labels make none so long


@dataclass
class Match:
    resumed: dict[File, Cursor] = field(default_factory=dict)  # a copy, where two files share a cursor
    shorter: dict[File, Cursor] = field(default_factory=dict)  # only a beginning of what it counted
    left_out: dict[File, File | None] = field(default_factory=dict)  # with the file that begins with it
    backups: set[File] = field(default_factory=set)  # copies whose original has gone on in another way
    gone: list[Cursor] = field(default_factory=list)  # of the listed families, and no file holds their bytes
    doubts: list[str] = field(default_factory=list)  # warnings, where the files do not show what happened

    def unmatched(self, files: Iterable[File]) -> list[File]:
        parts = self.resumed, self.shorter, self.left_out, self.backups
        return [file for file in files if not any(file in part for part in parts)]


def match(cursors: Mapping[str, Sequence[Cursor]], files: Mapping[str, Sequence[File]]) -> Match:
    """Both go by family, and an original comes before its copies. One that `files` lacks has not changed.

    A file that is in no part of the result is new. Raises a UserError for one that holds counted rows in a
    way that no cursor can go on from.
    """
    return _Matcher(cursors, files).run()


def refuse_superseded(unread: Iterable[File], has_rows: Callable[[File], bool]) -> None:
    """Raise if one of these files holds all the rows of another, and more. Sorted, the two are neighbours."""
    for first, second in pairwise(sorted(unread, key=lambda file: (file.head, file.stamp.size))):
        if second.head.startswith(first.head) and first.stamp.size != second.stamp.size:
            for part, whole in (first, second), (second, first):  # the longer may be packed
                if part.begins(whole) and part.is_distinctive() and not whole.begins(part) and has_rows(part):
                    raise _superseded(part, whole)


class _Heads:
    """Finds the cursors whose first lines some bytes begin with, without trying each."""

    def __init__(self, cursors: Iterable[Cursor]) -> None:
        self._by_mark: dict[tuple[int, int], list[Cursor]] = defaultdict(list)
        self._inside_lines: set[int] = set()  # the lengths of marks that may not be at a line's end
        for cursor in cursors:
            for mark in cursor.head[:_INDEXED_LINES][-1:]:
                self._by_mark[mark].append(cursor)
                self._inside_lines.update([mark[0]] if len(cursor.head) <= _INDEXED_LINES else [])

    def like(self, head: bytes) -> list[Cursor]:
        lengths = sorted(length for length in {*line_ends(head), *self._inside_lines} if length <= len(head))
        return [each for size in lengths for each in self._by_mark.get((size, crc32(head[:size])), ())]


class _Matcher:
    def __init__(self, cursors: Mapping[str, Sequence[Cursor]], files: Mapping[str, Sequence[File]]) -> None:
        self.cursors, self.files, self.found = cursors, files, Match()
        self.all = [cursor for family in cursors.values() for cursor in family]
        self.holders: dict[int, File] = {}  # by the id of a cursor

    @cached_property
    def heads(self) -> _Heads:
        return _Heads(self.all)

    def run(self) -> Match:
        everything = [file for family in self.files.values() for file in family]
        unchanged = {cursor.stamp: cursor for cursor in self.all}
        for file in everything:
            if (cursor := unchanged.get(file.stamp)) and self._is_free(cursor):
                self._resume(file, cursor)
        changed = set(self.found.unmatched(everything))
        for name, family in self.files.items():
            if self.found.unmatched(family) and (len(family) > 1 or self.cursors.get(name)):
                self._match_family(self.cursors.get(name, ()), family)
        listed = [cursor for name in self.files for cursor in self.cursors.get(name, ())]
        if self.all:
            long_gone = (each for each in self.all if each.gone)
            vanished = {id(each) for each in [*listed, *long_gone] if self._is_free(each)}
            for file in self.found.unmatched(everything):
                self._match_moved(file, vanished)
            for file in changed.intersection(self.found.resumed):
                self._check_for_join(file, self.found.resumed[file])
        self.found.gone = [cursor for cursor in listed if self._is_free(cursor) and not self._is_kept(cursor)]
        return self.found

    def _is_free(self, cursor: Cursor) -> bool:
        return id(cursor) not in self.holders

    def _resume(self, file: File, cursor: Cursor) -> None:
        self.found.resumed[file] = cursor if self._is_free(cursor) else copy(cursor)
        self.holders.setdefault(id(cursor), file)

    def _is_kept(self, cursor: Cursor) -> bool:
        """A file that is left out for now may yet take it."""
        return any(each.head and cursor.continues_in(each) for each in self.found.left_out)

    # Within a family

    def _match_family(self, cursors: Sequence[Cursor], family: Sequence[File]) -> None:
        heads, changed = _Heads(cursors), self.found.unmatched(family)
        self._leave_out_beginnings(family, changed, heads, cursors)
        for file in self.found.unmatched(family):
            self._match_distinctive(file, [each for each in heads.like(file.head) if each.continues_in(file)])
        self._match_short(cursors, family)
        for file in self.found.unmatched(family):
            self._match_short_backup(file, heads.like(file.head))
        for file in self.found.unmatched(family):
            for cursor in filter(self._is_free, reversed(cursors)):
                if self._is_shorter(file, cursor):
                    self.found.shorter[file], self.holders[id(cursor)] = cursor, file
                    break

    def _match_distinctive(self, file: File, continued: list[Cursor]) -> None:
        furthest = max(
            continued,
            key=lambda each: (each.extent, each.rows, each.name == file.name, self._is_free(each)),
            default=None,
        )
        if furthest is None or not file.is_distinctive(furthest.extent):
            return
        holder = self.holders.get(id(furthest))
        if holder and not file.begins(holder, furthest.extent):
            return  # it only has the same ends, as another model's results on the same rows may
        if holder and holder.name == file.original and not file.is_sibling:
            self.found.backups.add(file)
            self.found.doubts.append(
                f"{file.name} is left out as a backup: it begins as {holder.name} does, and then differs"
            )
        else:
            self._resume(file, furthest)

    def _match_short_backup(self, file: File, alike: list[Cursor]) -> None:
        """Two copies go on from one cursor: one is a backup, or a later file that is alike by chance.

        A copy that is no newer than the rotated file cannot be a later one.
        """
        for cursor in alike:
            holder = self.holders.get(id(cursor))
            if holder is None or not cursor.rows or not cursor.name == file.original == holder.original:
                continue
            if not cursor.continues_in(file):
                continue
            if file.stamp.modified <= holder.stamp.modified and file.begins(holder):
                self.found.backups.add(file)
                self.found.doubts.append(_is_it_a_copy(file, holder, "once"))
                return
            self.found.doubts.append(_is_it_a_copy(file, holder, "in both"))

    def _leave_out_beginnings(
        self, family: Sequence[File], changed: list[File], heads: _Heads, cursors: Sequence[Cursor]
    ) -> None:
        """Of files that are equal, one that was read stays; else the original, and else the plain one."""
        named = {file.name: file for file in family}
        temporary = [file for file in family if is_temporary(file.name)]
        holders = (self.holders.get(id(each)) for file in changed for each in heads.like(file.head))
        involved = list(dict.fromkeys([*changed, *(each for each in holders if each and each.name in named)]))
        by_head = sorted(involved, key=lambda file: file.head)
        places, inodes = {file: at for at, file in enumerate(by_head)}, {each.inode: each for each in cursors}
        was_read = self.found.resumed.__contains__
        for file in sorted(involved, key=lambda it: (was_read(it), not it.original, not it.start.is_packed)):
            if file.start.is_damaged:
                continue
            twin = named.get(unpacked(file.name)) if file.start.is_packed or not file.stamp.size else None
            sources = [twin, named.get(file.original or ""), *(temporary if file.start.is_packed else ())]
            own = inodes.get(file.stamp.inode)
            is_copy: Callable[[File, File], bool]
            if file.head and file.is_distinctive():
                rivals, is_copy = _alike(by_head, places[file]), File.begins
            elif was_read(file) or (own and file.has_inode_of(own) and own.rows and own.continues_in(file)):
                continue
            else:
                if file.original and len(lines_of(file.head)) > 1 and not file.head.endswith(b"\n"):
                    sources += [each for each in _alike(by_head, places[file]) if each.head != file.head]
                rivals, is_copy = filter(None, sources), self._is_short_copy
            wholes = (each for each in rivals if each is not file and each not in self.found.left_out)
            whole = next((each for each in wholes if is_copy(file, each)), None)
            if whole and file.head and (file.is_sibling or whole.is_sibling):
                self.found.doubts.append(_left_out_for_now(file, whole))
            if whole or (file.original and not file.stamp.size):
                self.found.left_out[file] = whole
                self.holders.pop(id(self.found.resumed.pop(file, None)), None)

    def _is_short_copy(self, part: File, whole: File) -> bool:
        """For a file that a rotator may be making from the other, by copying or by packing it."""
        if not part.begins(whole) or not whole.stamp.size:
            return False
        text = part.opening()
        if part.start.is_cut_short or not text.endswith(b"\n") or unpacked(part.name) == whole.name:
            return True
        lines = lines_of(text)
        may_be_chance = part.is_sibling and max(map(len, lines), default=0) < _LONG_LINE
        has_looked = bool(self.all)  # so it has come since, whatever a clock that stepped back says
        is_later = (has_looked or part.stamp.modified >= whole.stamp.modified) and not may_be_chance
        is_copy = is_later or is_temporary(whole.name) or _seems_unique(whole.opening())
        if len(lines) > 1 or re.search(rb"[\d{=]", text):  # more than a header
            self.found.doubts.append(_is_it_a_copy(part, whole, "once" if is_copy else "in both"))
        return is_copy

    def _match_short(self, cursors: Sequence[Cursor], family: Sequence[File]) -> None:
        """One to one, by the best evidence first. A longer cursor fits fewer files, so it chooses first."""
        evidence: list[Callable[[File, Cursor], bool]] = [
            File.has_inode_of,
            lambda file, cursor: _has_rows(cursor) and file.stamp.modified == cursor.modified,
            lambda file, cursor: _has_rows(cursor) and unpacked(file.name) == unpacked(cursor.name),
            lambda file, cursor: _has_rows(cursor) and not cursor.gone and file.original is not None,
        ]
        longest_first = sorted(
            filter(self._is_free, cursors), key=lambda each: (-each.extent, -each.modified)
        )
        unmatched = self.found.unmatched(family)
        for fits in evidence:
            for cursor in filter(self._is_free, longest_first):
                file = next(
                    (each for each in unmatched if fits(each, cursor) and cursor.continues_in(each)), None
                )
                if file is not None:
                    self._resume(file, cursor)
                    unmatched.remove(file)
                    if not _is_sure(file, cursor):
                        self.found.doubts.append(
                            f"cannot tell whether {file.name} is the file that was read as {cursor.name}, as "
                            "its first lines are so few; they are not counted again"
                        )

    def _is_shorter(self, file: File, cursor: Cursor) -> bool:
        """Whether it is a beginning of what the cursor counted. Only the checksummed part can be compared.

        Raises for a file that begins so and then differs.
        """
        if not cursor.rows or file.is_parquet or not cursor.head or not file.head:
            return False
        relation = cursor.relation(file)
        marked = [size for size, checksum in cursor.head if crc32(file.head[:size]) == checksum]
        checked = file.head[: max(marked, default=0)]
        rows = lines_of(checked[: checked.rfind(b"\n") + 1] or checked)[cursor.header_lines :]
        has_only_rows = cursor.lines <= cursor.rows + cursor.header_lines  # a preamble begins many files
        differs = relation is Relation.DIVERGES or (relation is Relation.OTHER and has_only_rows)
        if differs and is_distinctive(checked):
            raise _refusal(
                file, f"begins with the rows that were counted in {_called(cursor, file)}, and then differs"
            )
        is_sure = is_distinctive(checked) or _seems_unique(b"\n".join(rows))
        is_exact = len(checked) == file.stamp.size or (file.start.is_packed and checked == file.head)
        may_be = is_exact and not cursor.gone and (file.original is not None or cursor.name == file.name)
        if relation is not Relation.SHORTER or not rows or not (is_sure or may_be):
            return False
        if not is_sure:
            self.found.doubts.append(
                f"cannot tell whether {file.name} repeats the first lines of {cursor.name}, as they are so "
                "few; they are not counted again"
            )
        elif not is_exact:
            self.found.doubts.append(
                f"{file.name} seems to hold only a beginning of what was counted in {_called(cursor, file)}; "
                "nothing is read from it until it holds more"
            )
        return True

    # Between families

    def _match_moved(self, file: File, vanished: set[int]) -> None:
        """A whole log under an unrelated name counts again, unless it has left its old place."""
        alike = self.heads.like(file.head)
        if file.is_parquet and not any(id(each) in vanished and each.continues_in(file) for each in alike):
            self._check_parquet(file, vanished)
        for cursor in sorted(alike, key=lambda each: -each.extent):
            is_vanished = id(cursor) in vanished and self._is_free(cursor)
            is_same = self._is_free(cursor) and file.has_inode_of(cursor)
            is_twin = is_vanished and not cursor.gone and _base_name(file.name) == _base_name(cursor.name)
            if not cursor.rows or not (is_same or is_twin or file.is_distinctive(cursor.extent)):
                continue
            relation = cursor.relation(file)
            if relation not in (Relation.CONTINUES, Relation.SHORTER):
                continue
            counted = None if is_same or is_vanished else self._file_of(cursor, file.opener)
            if relation is Relation.CONTINUES:
                if counted is None:
                    return self._resume(file, cursor)
                self._check_for_join(file, cursor)
            if counted and self._repeats(file, counted, cursor):
                break
        return None

    def _file_of(self, cursor: Cursor, opener: Opener) -> File | None:
        """Its family may not be listed, as it has not changed or is no input of this run."""
        stamp = Stamp(cursor.inode, cursor.read_size or 0, cursor.modified)
        file = self.holders.get(id(cursor)) or File(cursor.name, stamp, opener=opener)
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
            self.found.doubts.append(_left_out_for_now(file, counted))
        return True

    def _check_for_join(self, file: File, first: Cursor) -> None:
        """Refuse a file in which the rows of one counted file are followed by those of another."""
        if file.is_parquet or not first.rows:
            return
        is_new_name = file.original is None and file.name != first.name
        rest = file.read(first.offset, _JOIN_REACH if is_new_name else KEPT)
        starts = [0, *(end.end() for end in re.finditer(b"\n", rest) if is_new_name)] if rest else []
        header = file.head[: file.head.find(b"\n") + 1] if first.header_lines else b""
        for head in (before + rest[start : start + KEPT] for start in starts for before in {b"", header}):
            for cursor in self.heads.like(head):
                size, checksum = cursor.head[-1]
                is_next = cursor.rows and cursor.head != first.head and crc32(head[:size]) == checksum
                is_appended = file.name == first.name and not self._is_free(cursor)  # and still there itself
                if is_next and not is_appended and is_distinctive(head[:size]):
                    raise _refusal(file, f"joins {first.name} and {cursor.name}, whose rows were counted")

    def _check_parquet(self, file: File, vanished: set[int]) -> None:
        for cursor in self.all:
            is_whole_copy = id(cursor) not in vanished and cursor.offset == file.stamp.size
            count, _ = cursor.first_rows or (0, 0)
            if count and not is_whole_copy and file.mark_of_rows(cursor.layout, count) == cursor.first_rows:
                raise _refusal(file, f"begins with the rows that were counted in {_called(cursor, file)}")


def _alike(by_head: Sequence[File], at: int) -> Iterator[File]:
    """The files that begin with the head of this one. Sorted by their heads, they lie next to it."""
    for step in 1, -1:
        other = at + step
        while 0 <= other < len(by_head) and by_head[other].head.startswith(by_head[at].head):
            yield by_head[other]
            other += step


def _has_rows(cursor: Cursor) -> bool:
    """A header alone is the beginning of every file."""
    return bool(cursor.rows or cursor.passed)


def _base_name(name: str) -> str:
    return unpacked(name).rpartition("/")[2]


def _seems_unique(text: bytes) -> bool:
    """Too short to be sure of; but no line repeats, and they are several, or hold ids, times or scores."""
    lines = lines_of(text)
    return len(set(lines)) == len(lines) and (len(lines) > 5 or bool(re.search(rb"\d{3}", text)))


def _is_sure(file: File, cursor: Cursor) -> bool:
    """Whether more than a few bare labels say that a short file is the one that the cursor read."""
    is_same = file.has_inode_of(cursor) or file.stamp.modified == cursor.modified
    is_next = cursor.name == file.original or (
        cursor.name != file.name and unpacked(file.name) == cursor.name
    )
    return is_same or is_next or _seems_unique(file.opening(cursor.extent))


def _is_it_a_copy(part: File, whole: File, how_often: str) -> str:
    return (
        f"cannot tell whether {part.name} is a copy of the first lines of {whole.name}, as they are so few; "
        f"they count {how_often}"
    )


def _left_out_for_now(part: File, whole: File) -> str:
    return f"{part.name} is left out for now: {whole.name} begins with all its lines"


def _superseded(part: File, whole: File) -> UserError:
    return UserError(
        f"{whole.name} begins with all the rows of {part.name}, so they would count twice; "
        f"delete {part.name} or move it elsewhere, or keep only new rows in {whole.name}"
    )


def _called(cursor: Cursor, file: File) -> str:
    return "it" if cursor.name == file.name else cursor.name


def _refusal(file: File, what: str) -> UserError:
    return UserError(
        f"{file.name} {what}, so some of its rows would count twice; keep only new rows in it, "
        f"move it out of the inputs, or recount with a new state, {REPLACES_OUTPUTS}"
    )
