"""Find the cursors whose first lines some bytes begin with, without trying each."""

from collections import defaultdict
from collections.abc import Iterable
from zlib import crc32

from streamprf.sources.files.cursor import Cursor, line_ends

_INDEXED_LINES = 7  # any file that is distinctive has so many whole lines


class Heads:
    def __init__(self, cursors: Iterable[Cursor]) -> None:
        self._by_mark: dict[tuple[int, int], list[Cursor]] = defaultdict(list)
        self._inside_lines: set[int] = set()  # the lengths of marks that may not be at a line's end
        for cursor in cursors:
            if cursor.head:
                length, checksum = cursor.head[:_INDEXED_LINES][-1]
                self._by_mark[length, checksum].append(cursor)
                if len(cursor.head) <= _INDEXED_LINES:
                    self._inside_lines.add(length)

    def like(self, head: bytes) -> list[Cursor]:
        lengths = sorted(length for length in {*line_ends(head), *self._inside_lines} if length <= len(head))
        return [each for size in lengths for each in self._by_mark.get((size, crc32(head[:size])), ())]
