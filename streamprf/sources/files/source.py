"""Read all the logs that some paths, folders and globs name, a round at a time."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import takewhile

import msgspec

from streamprf.decode.parser import Ending
from streamprf.events import Partition
from streamprf.sources.base import BlockSize, Chunk, Replaced, Setup, Source, Split
from streamprf.sources.files import packing, small
from streamprf.sources.files.family import Family
from streamprf.sources.files.patterns import Pattern
from streamprf.sources.files.positions import Positions
from streamprf.sources.files.ranges import Range, tasks_of
from streamprf.sources.files.reader import FileReader
from streamprf.sources.files.scanner import Scanner
from streamprf.sources.files.watching import AWAKE, Roster
from streamprf.state.format import Mark, PackedLogs, SavedLog


def open_files(patterns: Sequence[Pattern], setup: Setup) -> Source:
    looks = [pattern.take_look() for pattern in patterns]
    saved = msgspec.convert(setup.positions.get(FileSource.kind, []), list[SavedLog] | PackedLogs)
    if isinstance(saved, list):
        return FileSource(patterns, saved, setup)
    if saved.listing and not setup.moved and setup.ending is not Ending.WAIT:
        found = [look or pattern.look() for pattern, look in zip(patterns, looks, strict=True)]
        if all(found) and saved.listing == packing.checksum_of_looks(found):
            return UnchangedFiles(saved)
    return FileSource(patterns, packing.unpack(saved), setup)


class FileSource(Source):
    kind = "trails"

    def __init__(self, patterns: Sequence[Pattern], saved: list[SavedLog], setup: Setup) -> None:
        self._patterns, self._ending, self._warn = patterns, setup.ending, setup.warn
        self._follows = setup.ending is Ending.WAIT
        self._scanner = Scanner(patterns, saved, setup)
        self._roster, self._positions = Roster(), Positions(self._scanner.families)
        self._in_scan = False  # one has begun, and an error has cut it short
        self._in_hand: Family  # the one that a round has reached
        self._ahead: deque[Family] = deque()  # those that it has yet to reach
        self._tried = 0  # how many of these need not be tried again as small files
        self.finished = not patterns

    def read(self, size: BlockSize) -> Iterator[Chunk]:
        self.caught_up = False
        try:
            for reader, ending, partition in self._due():
                for chunk in reader.chunks(ending, size, partition):
                    self._roster.note_reading(self._in_hand)
                    yield chunk
                if not self._follows and reader is self._in_hand.live:
                    yield from self._small_files_after(reader, size)
        except (Replaced, FileNotFoundError):
            self._in_hand.doubt()
            self.scan()
            return
        self._roster.rest()
        self.caught_up, self.finished = True, not self._follows

    def samples(self, rows: int) -> list[Iterator[Chunk]]:
        return [reader.sample(rows) for reader, _, _ in self._due()]

    def splits(self, workers: int) -> Iterator[Split]:
        for reader, ending, partition in list(self._due()):
            for task in tasks_of(reader, ending, workers):
                yield Range(partition, reader, task)

    def partitions(self) -> Sequence[Partition]:
        return self._roster.partitions()

    def position(self) -> list[SavedLog] | PackedLogs:
        logs = self._positions.saved(self._roster.awake())
        if not self.finished or len(logs) < packing.MANY:
            return logs
        return packing.pack(logs, self._positions.marks(self._roster.awake()), packing.listing_of(logs))

    def marks(self) -> Sequence[Mark]:
        marks = self._positions.marks(self._roster.awake())
        return packing.pack_marks(marks) if self.finished and len(marks) >= packing.MANY else marks

    @property
    def needs_scan(self) -> bool:
        """Whether a file has been seen to leave its path since the last scan."""
        return self._in_scan or any(family.sight is None for family in self._roster.awake())

    def has_news(self) -> bool:
        return self._scanner.has_news()

    def missing(self) -> list[str]:
        """The paths, folders and globs that name no file, and never did."""
        unfound = self._patterns
        for _ in range(2):  # a file that is renamed during a listing may be missing from it
            unfound = [each for each in unfound if not any(map(os.path.isfile, each.files()))]
        existed = [path for path, each in self._scanner.families.items() if each.readers] if unfound else []
        return [each.path for each in unfound if not any(map(each.matches, existed))]

    def scan(self) -> None:
        """Find new files and follow rotations."""
        self._positions.doubt_all()
        self._in_scan = True
        while not self._scanner.scan():
            pass
        active = self._scanner.active
        self._roster.enrol(active)
        self._in_scan = False
        all_gone = self._patterns and not any(each.has_files for each in active)
        if all_gone and not self._follows and not self.missing():
            self._warn("the logs that were read before are gone, and there are no new ones")

    def unread(self) -> int:
        return sum(family.unread() for family in self._roster.awake())

    def close(self) -> None:
        for family in self._scanner.families.values():
            family.close()

    def _due(self) -> Iterator[tuple[FileReader, Ending, Partition]]:
        """One round: each reader that may have something to read, which the caller then reads to its end."""
        self._roster.refresh()
        if self.needs_scan:  # or what has taken a file's place would be skipped, or read out of turn
            self.scan()
        self._ahead, self._tried = deque(self._roster.awake()), 0
        self._positions.doubt(self._ahead)
        while self._ahead:
            family = self._in_hand = self._ahead.popleft()
            self._tried -= 1
            for reader, ending, partition in family.due(self._ending):
                yield reader, ending, partition
                if not self._follows or not family.is_recent(reader):
                    reader.close()
            family.tidy(keep_open=self._follows and len(self._ahead) < AWAKE)

    def _small_files_after(self, model: FileReader, size: BlockSize) -> Iterator[Chunk]:
        unread = takewhile(bool, map(Family.lone_unread, self._ahead))
        if self._tried <= 0 and (files := small.load_alike(model, filter(None, unread), size())):
            self._tried = len(files) + 1
            if chunk := small.read_together(model, files):
                yield chunk


class UnchangedFiles(Source):
    """Very many files that are just as the last run left them. Their positions need not even be unpacked."""

    kind = FileSource.kind

    def __init__(self, packed: PackedLogs) -> None:
        self._packed = packed

    def read(self, size: BlockSize) -> Iterator[Chunk]:
        self.finished = True
        yield from ()

    def samples(self, rows: int) -> list[Iterator[Chunk]]:
        return []

    def position(self) -> PackedLogs:
        return self._packed

    def marks(self) -> list[Mark]:
        return [self._packed.marks]
