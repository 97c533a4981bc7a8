"""Objects that an earlier release finished. It kept no cursor, so one is made when their bytes turn up."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from copy import copy
from itertools import pairwise
from zlib import crc32

from streamprf.decode.parser import Ending
from streamprf.errors import REPLACES_OUTPUTS, UserError
from streamprf.sources.files.content import first_rows, is_distinctive, mark_of_rows
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.reader import FileReader
from streamprf.sources.files.streams import Stamp
from streamprf.sources.objects.listing import stamp_at
from streamprf.sources.objects.stream import SIZES, ObjectStream
from streamprf.sources.objects.upload import HEAD
from streamprf.state.format import FileMark, SavedObject


class Released:
    def __init__(self, done: dict[str, SavedObject], reader: Callable[[Cursor], FileReader]) -> None:
        self.done = {url: each for url, each in done.items() if each.rows}
        self.stamps = {
            url: stamp_at(url, _counted_size(each), each.modified) for url, each in self.done.items()
        }
        self._reader = reader
        self._by_head: dict[tuple[int, int], list[str]] = defaultdict(list)  # by its length and checksum
        for url, each in self.done.items():
            self._by_head[min(self.stamps[url].size, HEAD), each.fingerprint % (1 << 32)].append(url)
        self._lengths = sorted({length for length, _ in self._by_head})

    def marks(self) -> Iterator[FileMark]:
        for url, each in self.done.items():
            yield FileMark(url, each.fingerprint, each.fingerprint, each.fingerprint)

    def others(self, listed: dict[str, Stamp]) -> dict[str, Stamp]:
        """A listing without those of these objects that are unchanged."""
        return {url: each for url, each in listed.items() if url not in self.done or each != self.stamps[url]}

    def cursors(self, changed: list[str], opener: Callable[[str], ObjectStream]) -> Iterator[Cursor]:
        """For those that have grown in place, or whose very bytes one of the changed objects holds."""
        for url in changed if self.done else ():
            stream = opener(url)
            for old in self._like(stream.upload.head):
                if url == old or stream.upload.size == self.stamps[old].size:
                    yield self._recount(stream, old)
            start = stream.read(0, HEAD)
            for old in self._like(start):  # it is packed, or joined with others, or has moved and grown
                if is_distinctive(start[: self.stamps[old].size]):
                    raise _refusal(url, old)
        for url in changed:
            if url in self.done:
                raise _refusal(url, url)

    def _like(self, head: bytes) -> Iterator[str]:
        """Those that began as these bytes do."""
        checksum = 0
        for start, end in pairwise([0, *self._lengths]):
            checksum = crc32(head[start:end], checksum)
            yield from (url for url in self._by_head.get((end, checksum), ()) if url in self.done)

    def _recount(self, stream: ObjectStream, old: str) -> Cursor:
        """Read again as many bytes as the old object had, and throw the rows away."""
        upload, stamp = copy(stream.upload), self.stamps[old]
        upload.size, upload.head = min(stamp.size, upload.size), upload.head[: stamp.size]
        with closing(self._reader(cursor := Cursor(old))) as reader, suppress(UserError):
            reader.stream = ObjectStream(upload)
            while reader.read(Ending.FINAL):
                pass
            if cursor.layout and cursor.layout.format == "parquet":
                cursor.first_rows = mark_of_rows(first_rows(reader.stream, cursor.layout))
        if cursor.rows != self.done[old].rows:
            raise _refusal(stream.name, old)
        cursor.mark_as_read(stamp)
        del self.done[old]
        return cursor


def _counted_size(saved: SavedObject) -> int:
    """The release noted the size of an overwritten object, though it left the new content out."""
    size = saved.fingerprint >> 32
    return saved.size if saved.size % SIZES == size else size


def _refusal(url: str, old: str) -> UserError:
    return UserError(
        f"cannot tell which rows of {url} are new, as an earlier release counted {old} and kept too little "
        f"about it; put only its new rows in another object and move it out of the inputs, or recount with a "
        f"new state, {REPLACES_OUTPUTS}"
    )
