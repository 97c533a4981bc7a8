"""Match a family's files with its own cursors.

Short files are often alike by chance. Their content alone proves nothing, so each cursor goes to one of them
only, and inodes, times and names say which.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from zlib import crc32

from streamprf.sources.files.content import File, is_distinctive, lines_of
from streamprf.sources.files.cursor import Cursor, Relation
from streamprf.sources.files.matching.heads import Heads
from streamprf.sources.files.matching.result import Match, called, left_out_for_now, refusal
from streamprf.sources.files.names import is_temporary, unpacked

_LONG_LINE = 128  # bytes; bare labels make none so long


@dataclass
class Within:
    found: Match
    has_looked: bool  # some file has been read, so one that is new has come since

    def match(self, cursors: Sequence[Cursor], family: Sequence[File]) -> None:
        heads, changed = Heads(cursors), self.found.unmatched(family)
        self._leave_out_beginnings(family, changed, heads, cursors)
        for file in self.found.unmatched(family):
            self._match_distinctive(file, [each for each in heads.like(file.head) if each.continues_in(file)])
        self._match_short(cursors, family)
        for file in self.found.unmatched(family):
            self._match_short_backup(file, heads.like(file.head))
        for file in self.found.unmatched(family):
            for cursor in filter(self.found.is_free, reversed(cursors)):
                if self._is_shorter(file, cursor):
                    self.found.shorter[file], self.found.holders[cursor] = cursor, file
                    break

    def _match_distinctive(self, file: File, continued: list[Cursor]) -> None:
        furthest = max(
            continued,
            key=lambda each: (each.extent, each.rows, each.name == file.name, self.found.is_free(each)),
            default=None,
        )
        if furthest is None or not file.is_distinctive(furthest.extent):
            return
        holder = self.found.holders.get(furthest)
        if holder and not file.begins(holder, furthest.extent):
            return  # it only has the same ends, as another model's results on the same rows may
        if holder and holder.name == file.original and not file.is_sibling:
            self.found.backups.add(file)
            self.found.doubts.append(
                f"{file.name} is left out as a backup: it begins as {holder.name} does, and then differs"
            )
        else:
            self.found.resume(file, furthest)

    def _match_short_backup(self, file: File, alike: list[Cursor]) -> None:
        """Two copies go on from one cursor: one is a backup, or a later file that is alike by chance.

        A copy that is no newer than the rotated file cannot be a later one.
        """
        for cursor in alike:
            holder = self.found.holders.get(cursor)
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
        self, family: Sequence[File], changed: list[File], heads: Heads, cursors: Sequence[Cursor]
    ) -> None:
        """Of files that are equal, one that was read stays; else the original, and else the plain one."""
        named = {file.name: file for file in family}
        temporary = [file for file in family if is_temporary(file.name)]
        holders = (self.found.holders.get(each) for file in changed for each in heads.like(file.head))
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
                self.found.doubts.append(left_out_for_now(file, whole))
            if whole or (file.original and not file.stamp.size):
                self.found.leave_out(file, whole)

    def _is_short_copy(self, part: File, whole: File) -> bool:
        """For a file that a rotator may be making from the other, by copying or by packing it."""
        if not part.begins(whole) or not whole.stamp.size:
            return False
        text = part.opening()
        if part.start.is_cut_short or not text.endswith(b"\n") or unpacked(part.name) == whole.name:
            return True
        lines = lines_of(text)
        may_be_chance = part.is_sibling and max(map(len, lines), default=0) < _LONG_LINE
        # A clock may have stepped back, so times count only at the first look.
        is_later = (self.has_looked or part.stamp.modified >= whole.stamp.modified) and not may_be_chance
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
            filter(self.found.is_free, cursors), key=lambda each: (-each.extent, -each.modified)
        )
        unmatched = self.found.unmatched(family)
        for fits in evidence:
            for cursor in filter(self.found.is_free, longest_first):
                file = next(
                    (each for each in unmatched if fits(each, cursor) and cursor.continues_in(each)), None
                )
                if file is not None:
                    self.found.resume(file, cursor)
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
            raise refusal(
                file, f"begins with the rows that were counted in {called(cursor, file)}, and then differs"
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
                f"{file.name} seems to hold only a beginning of what was counted in {called(cursor, file)}; "
                "nothing is read from it until it holds more"
            )
        return True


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
