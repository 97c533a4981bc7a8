"""All the objects that some URLs name."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from streamprf.decode.parser import Ending
from streamprf.decode.rows import Reading
from streamprf.events import Partition
from streamprf.sources.base import BlockSize, Chunk, Replaced, Setup, Source, Split
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.ranges import Range, RangeTask, tasks_of
from streamprf.sources.files.reader import FileReader
from streamprf.sources.files.streams import Stamp
from streamprf.sources.objects.failures import Gone, Outage
from streamprf.sources.objects.ledger import Ledger, cut_off, in_bins
from streamprf.sources.objects.listing import Location
from streamprf.sources.objects.released import Released
from streamprf.sources.objects.stores import Route
from streamprf.sources.objects.stream import Prefetcher, open_object
from streamprf.state.format import Mark, SavedObjects

PACE = 5.0  # seconds between a follow's listings, and one more for each page of them
_PAGE = 1000  # objects
_THREADS = 8
_SPLIT_FROM = 1 << 22  # bytes; workers get a smaller object whole
_MOST_PEERS = 16


class Unread(NamedTuple):
    reader: FileReader
    stamp: Stamp  # as it was listed
    location: Location


class ObjectSource(Source):
    kind = "objects"

    def __init__(self, urls: Sequence[str], setup: Setup) -> None:
        self._rules, self._warn, self._follows = setup.rules, setup.warn, setup.ending is Ending.WAIT
        self._ending = Ending.WHOLE if self._follows else setup.ending  # a store shows no half-written object
        self._route = Route.here()
        self._locations = [Location(url, self._route) for url in dict.fromkeys(urls)]
        saved = msgspec.convert(setup.positions.get(self.kind, {}), SavedObjects)
        for location in self._locations:
            location.newest = saved.newest.get(location.url)
        self._ledger, self._released = Ledger(saved, setup.warn), Released(saved.done, self._reader)
        self._peers: list[str] = []
        self._due: dict[str, Unread] = {}
        self._next_listing, self._is_down = -math.inf, False
        self._backlog = Partition()  # stands for the objects that wait, whose events may be of any time
        self._threads = ThreadPoolExecutor(_THREADS)

    def scan(self) -> None:
        """A backlog is read to its end first, since matching it again would cost requests."""
        if time.monotonic() >= self._next_listing and (self._is_down or not self._due):
            self._list()

    def missing(self) -> list[str]:
        self.scan()
        empty = [] if self._is_down else [each for each in self._locations if not each.objects]
        known = [*self._released.done, *(each.name for each in self._cursors())]
        return [each.url for each in empty if not any(map(each.names, known))]

    def read(self, size: BlockSize) -> Iterator[Chunk]:
        self.caught_up = False
        if self._is_down:
            return
        try:
            for url in list(self._due):
                yield from self._read_object(url, size)
        except Outage as outage:
            self._wait_out(outage)
        except Replaced:
            self._list()
        if not self._due and not self._is_down:
            self._ledger.settle()
            self.caught_up, self.finished = True, not self._follows
            for location in self._locations:
                location.caught_up = True

    def samples(self, rows: int) -> list[Iterator[Chunk]]:
        return [self._reader(Cursor(url)).sample(rows) for url in self._due]

    def splits(self, workers: int) -> Iterator[Split]:
        for url, unread in list(self._due.items()):
            if not unread.reader.cursor.offset:
                whole = unread.stamp.size < _SPLIT_FROM
                for task in tasks_of(unread.reader, self._ending, workers, whole=whole):
                    yield _ObjectRange(unread, task, partial(self._finish, url))

    def partitions(self) -> Sequence[Partition]:
        waits = len(self._due) > 1 or self._is_down
        return [*self._locations, self._backlog] if waits else self._locations

    def position(self) -> SavedObjects:
        newest = {each.url: each.newest for each in self._locations if each.newest is not None}
        # The state has their marks already, from `marks`.
        bins = {name: replace(each, marks="") for name, each in in_bins(self._cursors()).items()}
        return SavedObjects(bins, self._ledger.settled, newest, self._released.done)

    def marks(self) -> list[Mark]:
        return [*self._released.marks(), *(each.marks for each in in_bins(self._cursors()).values())]

    def unread(self) -> int:
        return sum(max(stamp.size - reader.position(), 0) for reader, stamp, _ in self._due.values())

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _reader(self, cursor: Cursor) -> FileReader:
        return FileReader(cursor, self._rules, self._peers, partial(open_object, route=self._route))

    def _cursors(self) -> list[Cursor]:
        cursors = (*self._ledger.cursors, *(each.reader.cursor for each in self._due.values()))
        return [each for each in cursors if each.offset or each.read_size]

    def _list(self, *lost: str) -> None:
        """`lost` are objects that an earlier try found in the listing, and then could not open."""
        self._ledger.cursors, self._due = self._cursors(), {}
        try:
            for location in self._locations:
                location.list_objects()
            self._match(lost)
        except Outage as outage:
            self._wait_out(outage)
        except Gone as gone:
            self._warn(cut_off(Cursor(gone.filename)))
            self._list(*lost, gone.filename)
        except Replaced:  # an object changed while it was looked at
            self._list(*lost)
        else:
            pages = sum(len(location.objects) // _PAGE for location in self._locations)
            self._next_listing = time.monotonic() + PACE + pages if self._follows else math.inf
            self._is_down = False

    def _match(self, lost: Sequence[str]) -> None:
        homes = {url: location for location in reversed(self._locations) for url in location.objects}
        listed = (item for location in self._locations for item in location.objects.items())
        stamps = {url: stamp for url, stamp in listed if stamp.size and url not in lost}
        self._peers[:] = islice(stamps, 0, None, len(stamps) // _MOST_PEERS + 1)
        changed = self._ledger.unknown(self._released.others(stamps))
        self._objects = Prefetcher(changed, self._route, self._threads)
        self._ledger.cursors.extend(self._released.cursors(changed, self._objects.open))
        lent = self._ledger.lend(self._released.others(stamps), self._objects.open)
        self._due = {
            url: Unread(self._reader(lent[url]), stamps[url], homes[url]) for url in stamps if url in lent
        }
        # A URL under which there is nothing at all may only be at the wrong endpoint.
        self._ledger.forget(lambda url: any(each.objects and each.names(url) for each in self._locations))

    def _read_object(self, url: str, size: BlockSize) -> Iterator[Chunk]:
        reader, _, location = self._due[url]
        try:
            reader.stream = stream = self._objects.open(url)
        except Gone:
            self._warn(cut_off(reader.cursor))
            self._finish(url, is_whole=False)
            return
        is_written = self._follows and stream.upload.is_appended_to
        with closing(reader):
            yield from reader.chunks(Ending.WAIT if is_written else self._ending, size, location)
        self._finish(url, is_whole=not is_written or reader.cursor.read_size is not None)

    def _finish(self, url: str, *, is_whole: bool = True) -> None:
        """The cursor takes the listing's stamp, so that the same listing needs no request for the object."""
        reader, stamp, _ = self._due.pop(url)
        if is_whole:
            reader.cursor.mark_as_read(stamp)
        self._ledger.cursors.append(reader.cursor)

    def _wait_out(self, outage: Outage) -> None:
        if not self._follows:
            raise outage
        if not self._is_down:
            self._warn(f"{outage}; trying again")
        self._is_down, self._next_listing = True, time.monotonic() + PACE


class _ObjectRange(Range):
    """All of an object's ranges must be of one version, which its cursor keeps in place of an inode."""

    def __init__(self, unread: Unread, task: RangeTask, finish: Callable[[], None]) -> None:
        super().__init__(unread.location, unread.reader, task)
        self._finish = finish

    def accept(self, done: RangeTask, summary: Reading) -> Chunk | None:
        version = done.cursor.inode
        if self._reader.cursor.inode not in (0, version):
            raise Replaced
        if chunk := super().accept(done, summary):
            self._reader.cursor.inode = version
            if self._stop is None:
                self._finish()
        return chunk

    def read(self, size: BlockSize) -> Iterator[Chunk]:
        self._reader.inode = self._reader.cursor.inode or None
        yield from super().read(size)
        if self._stop is None:
            self._finish()
