"""All the logs that some paths, folders and globs name."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import msgspec

from streamprf.decode.parser import Ending
from streamprf.sources.base import BlockSize, Chunk, Replaced, Setup, Source, Split
from streamprf.sources.files import packing
from streamprf.sources.files.copies import Folders, stamp_of
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.kinship import Kinship
from streamprf.sources.files.names import PACKED, parse_name, reading_order
from streamprf.sources.files.patterns import Look, Pattern
from streamprf.sources.files.positions import Positions
from streamprf.sources.files.ranges import ranges_of
from streamprf.sources.files.reader import FileReader
from streamprf.sources.files.rotating_log import RotatingLog
from streamprf.sources.files.streams import FileStream, Stamp
from streamprf.sources.files.tracker import Tracker
from streamprf.sources.files.watching import AWAKE, FolderWatch, Roster
from streamprf.state.format import Mark, PackedLogs, SavedLog

_MOST_VANISHED = 64  # paths that are remembered after their files have gone, in case they come back


class FileSource(Source):
    kind = "trails"

    def __init__(self, patterns: Sequence[Pattern], setup: Setup) -> None:
        self.rules, self._ending, self._warn, self._patterns = setup.rules, setup.ending, setup.warn, patterns
        self._peers: list[str] = []
        self._listed: list[str] = []
        self._inputs: dict[str, Stamp | None] = {}  # the same, with one name for each file
        self._logs: dict[str, RotatingLog] = {}
        self._packed: PackedLogs | None = None  # stands for the logs in a run that finds no file changed
        looks = [pattern.take_look() for pattern in patterns]
        saved = msgspec.convert(setup.positions.get(self.kind, []), list[SavedLog] | PackedLogs)
        if isinstance(saved, list):
            self._restore(saved, setup.moved)
        elif setup.moved or setup.ending is Ending.WAIT or not self._is_unchanged(saved, looks):
            self._restore(packing.unpack(saved), setup.moved)
        else:
            self._packed = saved
        self._kinship = kinship = Kinship(self._logs)
        self._tracker = Tracker(
            self.rules,
            self._reader,
            self._is_input,
            self._is_named,
            self._adopt,
            kinship.find_shape,
            setup.warn,
        )
        self._moved: dict[object, list[tuple[RotatingLog, FileReader]]] | None = None  # by inode and by name
        self.active: list[RotatingLog] = []
        self._roster, self._watch = Roster(), FolderWatch()
        self._positions = Positions(self._logs)
        self._in_scan = False  # one has begun, and an error has cut it short
        self._in_hand: RotatingLog  # the log that a round has reached
        self.finished = not patterns

    def read(self, size: BlockSize) -> Iterator[Chunk]:
        self.caught_up = False
        try:
            for log, reader, ending in self._due():
                for chunk in reader.chunks(ending, size, log):
                    self._roster.note_reading(log)
                    yield chunk
        except (Replaced, FileNotFoundError):
            self._in_hand.doubt()
            self.scan()
            return
        self._roster.rest()
        self.caught_up, self.finished = True, self._ending is not Ending.WAIT

    def samples(self, rows: int) -> list[Iterator[Chunk]]:
        return [reader.sample(rows) for _, reader, _ in self._due()]

    def splits(self, workers: int) -> Iterator[Split]:
        for log, reader, ending in list(self._due()):
            yield from ranges_of(log, reader, ending, workers)

    def partitions(self) -> Sequence[RotatingLog]:
        return self._roster.partitions()

    def position(self) -> list[SavedLog] | PackedLogs:
        if self._packed:
            return self._packed
        logs = self._positions.saved(self._roster.awake())
        if not self.finished or len(logs) < packing.MANY:
            return logs
        files = ((log.path, log.current.inode, log.current.read_size, log.current.modified) for log in logs)
        has_copies = any(log.earlier or log.shapes or log.current.name != log.path for log in logs)
        marks = self._positions.marks(self._roster.awake())
        return packing.pack(logs, marks, None if has_copies else packing.checksum_of(files))

    def marks(self) -> Sequence[Mark]:
        if self._packed:
            return [self._packed.marks]
        marks = self._positions.marks(self._roster.awake())
        return packing.pack_marks(marks) if self.finished and len(marks) >= packing.MANY else marks

    @property
    def needs_scan(self) -> bool:
        """Whether a file has been seen to leave its path since the last scan."""
        return self._in_scan or any(log.sight is None for log in self._roster.awake())

    def has_news(self) -> bool:
        return self._watch.has_changed() and self._has_other_names()  # other files come and go beside logs

    def missing(self) -> list[str]:
        """The paths, folders and globs that name no file, and never did."""
        unfound = () if self._packed else self._patterns
        for _ in range(2):  # a file that is renamed during a listing may be missing from it
            unfound = [each for each in unfound if not any(map(os.path.isfile, each.files()))]
        existed = [path for path, log in self._logs.items() if log.has_existed] if unfound else []
        return [each.path for each in unfound if not any(map(each.matches, existed))]

    def scan(self) -> None:
        """Find new files and follow rotations."""
        if self._packed:
            return
        self._positions.doubt_all()
        known, self._in_scan = set(self._logs), True
        for _ in range(3):  # a rotation during the listing may have hidden the copy to begin with
            while not self._scan():
                pass
            if self._logs.keys() <= known or not self._has_other_names():
                break
        self._roster.enrol(self.active, filter(self._may_be_behind, self.active))
        self._in_scan = False
        all_gone = self._patterns and not any(log.places for log in self.active)
        if all_gone and self._ending is not Ending.WAIT and not self.missing():
            self._warn("the logs that were read before are gone, and there are no new ones")

    def _may_be_behind(self, log: RotatingLog) -> bool:
        stamp = self._inputs.get(log.path)
        return not (stamp and log.sight and log.is_only(stamp))

    def _due(self) -> Iterator[tuple[RotatingLog, FileReader, Ending]]:
        """One round: each reader that may have something to read, which the caller then reads to its end."""
        ending = self._ending
        self._roster.wake_changed()
        for log in self._roster.awake():
            log.refresh()
        if self.needs_scan:  # or what has taken a file's place would be skipped, or read out of turn
            self.scan()
        logs = self._roster.awake()
        self._positions.doubt(logs)
        for number, log in enumerate(logs):
            self._in_hand = log
            for reader, its_ending in log.due(ending, self._kinship.before(log)):
                yield log, reader, its_ending
                if ending is not Ending.WAIT or not log.is_recent(reader):
                    reader.close()
            keep_open = ending is Ending.WAIT and len(logs) - number <= AWAKE
            log.tidy(self._is_named, keep_open=keep_open)

    def unread(self) -> int:
        return sum(log.unread() for log in self._roster.awake())

    def close(self) -> None:
        for log in self._logs.values():
            for reader in log.readers():
                reader.close()

    def _is_unchanged(self, packed: PackedLogs, looks: list[Look | None]) -> bool:
        """Whether each pattern names some files, and together just those that were read, as they were."""
        if not packed.listing:
            return False
        found = [look or pattern.look() for pattern, look in zip(self._patterns, looks, strict=True)]
        statuses = {path: status for look in found for path, status in look.items()}
        files = ((path, each.st_ino, each.st_size, each.st_mtime_ns) for path, each in statuses.items())
        return all(found) and packed.listing == packing.checksum_of(files)

    def _restore(self, saved: list[SavedLog], moved: tuple[str, str] | None) -> None:
        for each in saved:
            if moved:
                self._relocate(each, *moved)
            self._logs[each.path] = RotatingLog(each, self._reader)

    def _relocate(self, saved: SavedLog, old: str, new: str) -> None:
        """If the logs were moved along with the state, know them at their new paths."""

        def moved(path: str) -> str:
            return os.path.normpath(os.path.join(new, os.path.relpath(path, old)))

        if self._is_named(moved(saved.path)) and not self._is_named(saved.path):
            saved.path = moved(saved.path)
            for cursor in *saved.earlier, saved.current:
                cursor.name = moved(cursor.name)

    def _reader(self, cursor: Cursor) -> FileReader:
        return FileReader(cursor, self.rules, self._peers)

    def _is_input(self, path: str) -> bool:
        return path in self._inputs

    def _is_named(self, path: str) -> bool:
        return path in self._inputs or any(pattern.matches(path) for pattern in self._patterns)

    def _scan(self) -> bool:
        self._listed = [path for files in self._list() for path in sorted(files, key=reading_order)]
        self._inputs = self._one_name_each(self._listed)
        self._peers[:] = self._inputs
        gone = [path for path in self._logs if path not in self._inputs and not os.path.lexists(path)]
        # A glob no longer finds a file that was rotated away, but its copy may hold unread lines.
        paths = self._kinship.arrange([*filter(self._is_named, gone), *self._inputs], self._inputs)
        known = set(self._logs)
        for path in paths:
            if path not in known:
                self._logs[path] = RotatingLog(SavedLog(path, Cursor(path)), self._reader)
        self._kinship.gather_copies()
        self.active = [self._logs[path] for path in paths if path in self._logs]
        self._moved = None
        if self._kinship.place_newcomers([path for path in paths if path not in known], known):
            return False
        folders = Folders()
        for log in sorted(self.active, key=lambda each: each.path not in known):
            if not self._tracker.look(log, folders, self._inputs.get(log.path)):
                return False
        self._forget(path for path in gone if path in self._logs and not self._logs[path].places)
        return True

    def _list(self) -> list[Iterator[str]]:
        """Each pattern's files. Their folders are watched from now on."""
        self._watch = FolderWatch()
        return [pattern.files(self._watch.note) for pattern in self._patterns]

    def _has_other_names(self) -> bool:
        """Whether an input has come or gone since the last scan listed them."""
        differs = set(chain.from_iterable(self._list())) != set(self._listed)
        self._watch.changed |= differs  # it stays news until a scan has taken it in
        return differs

    def _forget(self, gone: Iterable[str]) -> None:
        """A path whose whole folder is missing is kept: its disk may only be unmounted."""
        vanished = [self._logs[path] for path in gone if os.path.isdir(os.path.dirname(path))]
        for log in sorted(vanished, key=RotatingLog.last_written)[:-_MOST_VANISHED]:
            for reader in self._logs.pop(log.path).readers():
                reader.close()
        self.active = [log for log in self.active if log.path in self._logs]

    def _one_name_each(self, paths: Iterable[str]) -> dict[str, Stamp | None]:
        """A file with several names is read under one: the name that it has been read under, or the first."""
        names: dict[object, tuple[str, Stamp | None]] = {}
        for path in paths:
            try:
                status = os.stat(path)
            except OSError:
                names[path] = path, None
                continue
            log, file = self._logs.get(path), (status.st_dev, status.st_ino)
            read_so = log is not None and log.current.cursor.inode == status.st_ino
            if file not in names or read_so or parse_name(names[file][0]).base == path:
                names[file] = path, Stamp.of(status)
        return dict(names.values())

    def _adopt(self, stream: FileStream) -> FileReader | None:
        """The reader of this very file, if it was read before it was renamed, compressed or unpacked."""
        if self._moved is None:
            self._moved = defaultdict(list)
            for log in self._logs.values():
                for reader in filter(lambda each: each.cursor.rows, log.readers()):
                    for key in reader.cursor.inode, os.path.basename(reader.cursor.name):
                        self._moved[key].append((log, reader))
        former = _former_names(stream)
        for log, reader in [each for key in (stream.stamp().inode, *former) for each in self._moved[key]]:
            if reader in log.readers() and _has_become(reader.cursor, stream, former):
                if reader is log.current:
                    log.current = self._reader(Cursor(log.path))
                else:
                    log.earlier.remove(reader)
                log.places.pop(reader, None)
                log.doubt()
                return reader
        return None


def _former_names(stream: FileStream) -> list[str]:
    """What the file may have been called before it was compressed, or before it was unpacked."""
    name = os.path.basename(stream.name)
    packed = parse_name(name).packed
    return [name.removesuffix(packed)] if packed else [name + suffix for suffix in PACKED]


def _has_become(cursor: Cursor, stream: FileStream, former_names: list[str]) -> bool:
    """Different inputs never continue each other, however alike they begin."""
    inode, there = stream.stamp().inode, stamp_of(cursor.name)
    if os.path.basename(cursor.name) in former_names:
        moved = there is None
    else:
        packed_since = there and there.inode != inode and parse_name(cursor.name).packed
        moved = cursor.has_inode_of(stream) and not packed_since
    return moved and cursor.continues_in(stream)
