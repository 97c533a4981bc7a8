"""Leave out each file that is only a beginning of another in its family, as a half-made copy is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from streamprf.sources.files.content import File, lines_of, seems_unique
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.matching.heads import Heads
from streamprf.sources.files.matching.result import Match, is_it_a_copy, left_out_for_now
from streamprf.sources.files.names import is_temporary, unpacked

_LONG_LINE = 128  # bytes; bare labels make none so long


class Beginnings:
    def __init__(self, found: Match, cursors: Sequence[Cursor], family: Sequence[File], heads: Heads) -> None:
        self._found = found
        self._named = {file.name: file for file in family}
        self._temporary = [file for file in family if is_temporary(file.name)]
        self._by_inode = {cursor.inode: cursor for cursor in cursors}
        # A file that has not changed matters only if a changed one begins as it does.
        changed = found.unmatched(family)
        holders = filter(
            None, (found.holders.get(each) for file in changed for each in heads.like(file.head))
        )
        self._files = list(dict.fromkeys([*changed, *(each for each in holders if each.name in self._named)]))
        self._by_head = sorted(self._files, key=lambda file: file.head)
        self._places = {file: at for at, file in enumerate(self._by_head)}

    def leave_out(self) -> None:
        """Of files that are equal, one that was read stays; else the original, and else the plain one."""
        found = self._found
        for file in sorted(
            self._files, key=lambda each: (each in found.resumed, not each.original, not each.start.is_packed)
        ):
            if file.start.is_damaged:
                continue
            if file.head and file.is_distinctive():
                wholes = filter(file.begins, self._others(file, self._alike(file)))
            elif self._was_read(file):
                continue
            else:
                sources = self._others(file, self._sources(file))
                wholes = filter(partial(self._is_short_copy, file), sources)
            whole = next(wholes, None)
            if whole and file.head and (file.is_sibling or whole.is_sibling):
                found.doubts.append(left_out_for_now(file, whole))
            if whole or (file.original and not file.stamp.size):
                found.leave_out(file, whole)

    def _others(self, file: File, files: Iterable[File | None]) -> Iterator[File]:
        return (each for each in files if each and each is not file and each not in self._found.left_out)

    def _was_read(self, file: File) -> bool:
        if file in self._found.resumed:
            return True
        own = self._by_inode.get(file.stamp.inode)
        return own is not None and file.has_inode_of(own) and own.rows > 0 and own.continues_in(file)

    def _alike(self, file: File) -> Iterator[File]:
        """The files that begin with its head. Sorted by their heads, they lie next to it."""
        for step in 1, -1:
            at = self._places[file] + step
            while 0 <= at < len(self._by_head) and self._by_head[at].head.startswith(file.head):
                yield self._by_head[at]
                at += step

    def _sources(self, file: File) -> Iterator[File | None]:
        """The files that a rotator may be making it from, by packing or by copying."""
        if file.start.is_packed or not file.stamp.size:
            yield self._named.get(unpacked(file.name))
        yield self._named.get(file.original or "")
        if file.start.is_packed:
            yield from self._temporary
        if file.original and len(lines_of(file.head)) > 1 and not file.head.endswith(b"\n"):
            yield from (each for each in self._alike(file) if each.head != file.head)

    def _is_short_copy(self, part: File, whole: File) -> bool:
        if not part.begins(whole) or not whole.stamp.size:
            return False
        text = part.opening()
        if part.start.is_cut_short or not text.endswith(b"\n") or unpacked(part.name) == whole.name:
            return True
        lines = lines_of(text)
        may_be_chance = part.is_sibling and max(map(len, lines), default=0) < _LONG_LINE
        # A clock may have stepped back, so times count only at the first look.
        is_later = (
            self._found.has_looked or part.stamp.modified >= whole.stamp.modified
        ) and not may_be_chance
        is_copy = is_later or is_temporary(whole.name) or seems_unique(whole.opening())
        if len(lines) > 1 or re.search(rb"[\d{=]", text):  # more than a header
            self._found.doubts.append(is_it_a_copy(part, whole, "once" if is_copy else "in both"))
        return is_copy
