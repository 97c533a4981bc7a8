"""The cursors of all objects, matched with a listing by the rule for files."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import cast
from zlib import crc32

import msgspec

from streamprf.sources.files import packing
from streamprf.sources.files.content import File
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.matching import match
from streamprf.sources.files.names import original_among, root_of
from streamprf.sources.files.streams import Opener, Stamp
from streamprf.state.format import PackedLogs, SavedLog, SavedObjects

_MOST_GONE = 10_000  # objects that are remembered after they have gone, in case they come back
_BINS = 64  # cursors are packed in so many bins, so that a commit rewrites only a few of them


class Ledger:
    def __init__(self, saved: SavedObjects, warn: Callable[[str], None]) -> None:
        packed = (log.current for each in saved.bins.values() for log in packing.unpack(each))
        self.cursors = [Cursor.of(each) for each in (*saved.begun, *packed)]
        self.settled = self._once_read = saved.settled
        self._warn = warn

    def unknown(self, stamps: Mapping[str, Stamp]) -> list[str]:
        """The listed objects that are new, or have changed since they were read."""
        read = {cursor.stamp for cursor in self.cursors}
        return [url for url, stamp in stamps.items() if stamp not in read and url not in self.settled]

    def lend(self, stamps: Mapping[str, Stamp], opener: Opener) -> dict[str, Cursor]:
        """A cursor for each listed object that may have unread lines. The ledger lacks those meanwhile."""
        original_of = partial(original_among, paths={*stamps, *(each.name for each in self.cursors)})
        family_of = partial(root_of, original_of=original_of)
        cursors, files = defaultdict[str, list[Cursor]](list), defaultdict[str, list[File]](list)
        for cursor in self.cursors:
            cursors[family_of(cursor.name)].append(cursor)
        for url, stamp in stamps.items():
            files[family_of(url)].append(File(url, stamp, original_of(url), opener))

        def checksum(url: str) -> str:
            return packing.checksum_of((each.name, *each.stamp) for each in files[family_of(url)])

        settled = {url: saved for url, saved in self.settled.items() if checksum(url) == saved}
        unchanged = set(map(family_of, settled))
        listed = {name: files[name] for name in {**files, **cursors} if name not in unchanged}
        found = match(cursors, listed)

        for doubt in found.doubts:
            self._warn(doubt)
        for cursor in self.cursors:
            if cursor in found.gone and not cursor.gone:
                cursor.gone = True
                if cursor.read_size is None:
                    self._warn(cut_off(cursor))
        passed = {*found.left_out, *found.shorter, *found.backups}
        self._once_read = settled | {file.name: checksum(file.name) for file in passed}
        lent = {
            file.name: found.resumed.get(file) or Cursor(file.name)
            for family in listed.values()
            for file in family
            if file not in passed and not (file in found.resumed and found.resumed[file].has_read(file.stamp))
        }
        for url, cursor in lent.items():
            cursor.name, cursor.gone, cursor.read_size = url, False, None
        self.cursors = [each for each in self.cursors if lent.get(each.name) is not each]
        return lent

    def settle(self) -> None:
        """Once all that was lent is read, the objects that need no cursor need no request either."""
        self.settled = self._once_read

    def forget(self, may_go: Callable[[str], bool]) -> None:
        gone = sorted((each for each in self.cursors if each.gone), key=lambda each: each.modified)
        oldest = {each for each in gone[:-_MOST_GONE] if may_go(each.name)}
        self.cursors = [each for each in self.cursors if each not in oldest]


def cut_off(cursor: Cursor) -> str:
    return (
        f"{cursor.name} was deleted or replaced after {cursor.rows:,} of its rows were read; "
        "any others are missing"
    )


def in_bins(cursors: Iterable[Cursor]) -> dict[str, PackedLogs]:
    bins = defaultdict[str, list[Cursor]](list)
    for cursor in cursors:
        bins[str(crc32(cursor.name.encode()) % _BINS)].append(cursor)
    return {name: _packed(msgspec.json.encode(members)) for name, members in bins.items()}


@lru_cache(maxsize=3 * _BINS)  # for the predictions, for the truth, and to spare
def _packed(text: bytes) -> PackedLogs:
    cursors = msgspec.json.decode(text, type=list[Cursor])
    marks = [each.file_mark(each.name) for each in cursors if each.rows and each.head]
    return cast(PackedLogs, packing.pack([SavedLog(each.name, each) for each in cursors], marks, None))
