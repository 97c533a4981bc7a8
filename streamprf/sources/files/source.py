"""All the logs that some paths, folders and globs name."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise, takewhile

import msgspec

from streamprf.decode.parser import Ending
from streamprf.errors import UserError
from streamprf.events import Partition
from streamprf.sources.base import BlockSize, Chunk, Replaced, Setup, Source, Split
from streamprf.sources.files import packing, small
from streamprf.sources.files.arrivals import Arrivals
from streamprf.sources.files.content import File
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.family import Family
from streamprf.sources.files.listing import Folders, files_of, original_of
from streamprf.sources.files.matching import Match, match, refuse_superseded
from streamprf.sources.files.names import is_likely, is_waiting, originals, parse_name, reading_order
from streamprf.sources.files.order import oldest_first
from streamprf.sources.files.patterns import Look, Pattern
from streamprf.sources.files.positions import Positions
from streamprf.sources.files.ranges import ranges_of
from streamprf.sources.files.reader import FileReader, peek
from streamprf.sources.files.streams import Stamp, stamp_of
from streamprf.sources.files.watching import AWAKE, FolderWatch, Roster
from streamprf.state.format import Mark, PackedLogs, SavedLog

_MOST_VANISHED = 64  # paths that are remembered after their files have gone, in case they come back

Members = dict[str, str | None]  # a family's inputs, each with the path that it is named as a copy of


class FileSource(Source):
    kind = "trails"

    def __init__(self, patterns: Sequence[Pattern], setup: Setup) -> None:
        self.rules, self._ending, self._warn, self._patterns = setup.rules, setup.ending, setup.warn, patterns
        self._peers: list[str] = []
        self._listed: list[str] = []
        self._inputs: dict[str, Stamp | None] = {}  # the same, with one name for each file
        self._families: dict[str, Family] = {}
        self._packed: PackedLogs | None = None  # stands for the families in a run that finds no file changed
        looks = [pattern.take_look() for pattern in patterns]
        saved = msgspec.convert(setup.positions.get(self.kind, []), list[SavedLog] | PackedLogs)
        if isinstance(saved, list):
            self._restore(saved, setup.moved)
        elif setup.moved or setup.ending is Ending.WAIT or not self._is_unchanged(saved, looks):
            self._restore(packing.unpack(saved), setup.moved)
        else:
            self._packed = saved
        self.active: list[Family] = []
        self._before: dict[Family, Family] = {}  # where names suggest that one was written after another
        self._roster, self._watch = Roster(), FolderWatch()
        self._positions = Positions(self._families)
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
                if self._ending is not Ending.WAIT and reader is self._in_hand.live:
                    yield from self._small_files_after(reader, size)
        except (Replaced, FileNotFoundError):
            self._in_hand.doubt()
            self.scan()
            return
        self._roster.rest()
        self.caught_up, self.finished = True, self._ending is not Ending.WAIT

    def samples(self, rows: int) -> list[Iterator[Chunk]]:
        return [reader.sample(rows) for reader, _, _ in self._due()]

    def splits(self, workers: int) -> Iterator[Split]:
        for reader, ending, partition in list(self._due()):
            yield from ranges_of(partition, reader, ending, workers)

    def partitions(self) -> Sequence[Partition]:
        return self._roster.partitions()

    def position(self) -> list[SavedLog] | PackedLogs:
        if self._packed:
            return self._packed
        logs = self._positions.saved(self._roster.awake())
        if not self.finished or len(logs) < packing.MANY:
            return logs
        files = ((log.path, log.current.inode, log.current.read_size, log.current.modified) for log in logs)
        has_copies = any(log.earlier or log.current.name != log.path for log in logs)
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
        existed = [path for path, each in self._families.items() if each.readers] if unfound else []
        return [each.path for each in unfound if not any(map(each.matches, existed))]

    def scan(self) -> None:
        """Find new files and follow rotations."""
        if self._packed:
            return
        self._positions.doubt_all()
        self._in_scan = True
        while not self._scan():
            pass
        self._roster.enrol(self.active, filter(Family.is_behind, self.active))
        self._in_scan = False
        all_gone = self._patterns and not any(each.places or each.left_out for each in self.active)
        if all_gone and self._ending is not Ending.WAIT and not self.missing():
            self._warn("the logs that were read before are gone, and there are no new ones")

    def _due(self) -> Iterator[tuple[FileReader, Ending, Partition]]:
        """One round: each reader that may have something to read, which the caller then reads to its end."""
        ending = self._ending
        self._roster.wake_changed()
        for family in self._roster.awake():
            family.refresh()
        if self.needs_scan:  # or what has taken a file's place would be skipped, or read out of turn
            self.scan()
        families = self._roster.awake()
        self._positions.doubt(families)
        self._ahead, self._tried = deque(families), 0
        while self._ahead:
            family = self._in_hand = self._ahead.popleft()
            self._tried -= 1
            for reader, its_ending, partition in family.due(ending, self._before.get(family)):
                yield reader, its_ending, partition
                if ending is not Ending.WAIT or not family.is_recent(reader):
                    reader.close()
            family.tidy(keep_open=ending is Ending.WAIT and len(self._ahead) < AWAKE)

    def _small_files_after(self, model: FileReader, size: BlockSize) -> Iterator[Chunk]:
        unread = takewhile(bool, map(Family.lone_unread, self._ahead))
        if self._tried <= 0 and (files := small.load_alike(model, filter(None, unread), size())):
            self._tried = len(files) + 1
            if chunk := small.read_together(model, files):
                yield chunk

    def unread(self) -> int:
        return sum(family.unread() for family in self._roster.awake())

    def close(self) -> None:
        for family in self._families.values():
            for reader in family.readers:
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
            self._families[each.path] = Family(each, self._reader)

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

    def _is_named(self, path: str) -> bool:
        return path in self._inputs or any(pattern.matches(path) for pattern in self._patterns)

    def _scan(self) -> bool:
        """Match the families that have changed. False if a file moved meanwhile, and it must start over."""
        self._listed = [path for files in self._list() for path in sorted(files, key=reading_order)]
        self._inputs = self._one_name_each(self._listed)
        self._peers[:] = self._inputs
        members, folders = self._gather(), Folders()
        self.active = [self._families[path] for path in members]
        sights = {each: self._sight(each, members[each.path], folders) for each in self.active}
        changed = [each for each in self.active if each.sight != sights[each]]
        if changed and not self._match(changed, members, folders):
            return False
        for family in changed:
            family.sight = sights[family]
        self._forget([each for each in self.active if not each.places and not each.left_out])
        return True

    def _match(self, changed: list[Family], members: dict[str, Members], folders: Folders) -> bool:
        try:
            files = {each.path: self._files(each, members[each.path], folders) for each in changed}
            listed = list(chain.from_iterable(files.values()))
            try:
                found = match({path: each.cursors() for path, each in self._families.items()}, files)
                refuse_superseded(found.unmatched(each for each in listed if each.is_input), self._has_rows)
            except UserError:
                if self._stands_still(changed, members, files):
                    raise
                return False
            for file in listed:
                if file not in found.resumed:
                    file.look()
            if not self._stands_still(changed, members, files):
                return False
            self._place(found, files)
        except FileNotFoundError:
            return False
        return True

    def _has_rows(self, file: File) -> bool:
        """A preamble alone is the beginning of many files."""
        return peek(Cursor(file.name), self.rules).rows > 0

    def _gather(self) -> dict[str, Members]:
        """The inputs by the path of their family, in the order to read them."""
        # A glob no longer finds a file that was rotated away, but its copy may hold unread lines.
        paths = dict.fromkeys([*(each for each in self._families if self._has_left(each)), *self._in_order()])
        roots = {*paths, *self._families, *(parse_name(path).base for path in paths if is_waiting(path))}
        members = defaultdict[str, Members](dict)
        for path in paths:
            home = original = original_of(path, roots)
            while home and (further := original_of(home, roots)):
                home = further
            if home and self._is_named(home):  # it may have been away just while the inputs were listed
                members[home].setdefault(home, None)
            root = home or path
            members[root][path] = original
            if root not in self._families:
                self._families[root] = Family(SavedLog(root, Cursor(root)), self._reader)
            if home and (former := self._families.pop(path, None)):  # it was read before its original came
                self._families[home].readers[:0] = former.readers
                self._families[home].doubt()
        self._before = {
            self._families[later]: self._families[earlier]
            for earlier, later in pairwise(members)
            if parse_name(earlier, True).base == parse_name(later, True).base
        }
        return members

    def _in_order(self) -> Iterator[str]:
        """The inputs. Those that are named as copies of one file come oldest first, even if it is missing."""
        for base, group in groupby(
            self._inputs, lambda path: is_likely(path) and parse_name(path, True).base
        ):
            if base and base not in self._inputs:
                files = [File(path, self._inputs[path] or Stamp(0, 0, 0)) for path in group]
                yield from (file.name for file in oldest_first(files))
            else:
                yield from group

    def _has_left(self, path: str) -> bool:
        """A path whose whole folder is missing has not: its disk may only be unmounted."""
        if path in self._inputs or os.path.lexists(path):
            return False
        return self._is_named(path) and os.path.isdir(os.path.dirname(path))

    def _names(self, family: Family, inputs: Members, folders: Folders, *, deep: bool) -> Members:
        """The family's inputs, and what is named as their copies. Originals come first."""
        names = dict(sorted(inputs.items(), key=lambda item: item[1] is not None))
        for path in [each for each in inputs if each == family.path or not is_likely(each)]:
            copies = folders.copies_of(path, folders.below(path) if deep else ())
            names |= {copy: path for copy in copies if copy not in names and copy not in self._inputs}
        return names

    def _sight(self, family: Family, inputs: Members, folders: Folders) -> object:
        """What shows a change, other than the growth of the file at the path."""
        names = self._names(family, inputs, folders, deep=False)
        if len(names) == 1 and (stamp := self._inputs.get(family.path)):
            return stamp.inode
        return {
            each.name: each.stamp if each.original else each.stamp.inode for each in files_of(names, folders)
        }

    def _files(self, family: Family, inputs: Members, folders: Folders) -> list[File]:
        """Also those one folder down, and any file beside a counted one that has its inode."""
        names = self._names(family, inputs, folders, deep=self._ending is not Ending.FINAL)
        inodes = {stamp.inode for path in names if (stamp := self._inputs.get(path))}
        for cursor in (each.cursor for each in family.readers):
            if cursor.inode not in inodes and not cursor.gone:
                path = folders.with_inode(cursor.inode, cursor.name)
                is_free = path and path not in names and path not in self._inputs
                if path and is_free and (stamp := stamp_of(path)) and cursor.continues_in(File(path, stamp)):
                    names[path] = family.path
        return files_of(names, folders, self._is_named)

    def _stands_still(
        self, changed: list[Family], members: dict[str, Members], files: dict[str, list[File]]
    ) -> bool:
        if self._has_original_returned([each.path for each in changed]):
            return False
        folders = Folders()
        for family in changed:
            before = {each.name: each for each in files[family.path]}
            is_alone = all(each.original is None for each in before.values())
            if is_alone and not family.readers and not folders.copies_of(family.path):
                continue  # a new file with no copies cannot have been taken for another
            now = {each.name: each for each in self._files(family, members[family.path], folders)}
            if not all(map(os.path.lexists, folders.copies_of(family.path))):
                return False  # a copy is on the move, and both listings may have missed it
            if now.keys() != before.keys() or not all(_is_intact(before[it], now[it], family) for it in now):
                return False
        return True

    def _has_original_returned(self, paths: list[str]) -> bool:
        """Whether one of these is a copy of a file that was away just while the inputs were listed."""
        unlisted = set(chain.from_iterable(map(originals, paths))).difference(self._listed)
        there = set(filter(os.path.isfile, unlisted))
        is_input = bool(there) and any(there.intersection(each.files()) for each in self._patterns)
        return is_input or any(original_of(path, ()) for path in paths)

    def _place(self, found: Match, files: dict[str, list[File]]) -> None:
        readers = {id(each.cursor): each for family in self._families.values() for each in family.readers}
        arrivals = Arrivals(
            found, list(chain.from_iterable(files.values())), readers, self._reader, self._warn
        )
        for path, listed in files.items():
            arrivals.place(self._families[path], listed)
        taken = {reader for path in files for reader in self._families[path].places}
        for path, family in self._families.items():
            if path not in files:  # a file may have come back under another name
                family.readers[:] = [each for each in family.readers if each not in taken]
        for doubt in dict.fromkeys(found.doubts):
            self._warn(doubt)

    def _list(self) -> list[Iterator[str]]:
        """Each pattern's files. Their folders are watched from now on."""
        self._watch = FolderWatch()
        return [pattern.files(self._watch.note) for pattern in self._patterns]

    def _has_other_names(self) -> bool:
        """Whether an input has come or gone since the last scan listed them."""
        differs = set(chain.from_iterable(self._list())) != set(self._listed)
        self._watch.changed |= differs  # it stays news until a scan has taken it in
        return differs

    def _forget(self, vanished: list[Family]) -> None:
        gone = [each for each in vanished if self._has_left(each.path)]
        for family in sorted(gone, key=Family.last_written)[:-_MOST_VANISHED]:
            for reader in self._families.pop(family.path).readers:
                reader.close()
        self.active = [each for each in self.active if each.path in self._families]

    def _one_name_each(self, paths: Iterable[str]) -> dict[str, Stamp | None]:
        """A file with several names is read under one: the name that it has been read under, or the first."""
        names: dict[object, tuple[str, Stamp | None]] = {}
        for path in paths:
            try:
                status = os.stat(path)
            except OSError:
                names[path] = path, None
                continue
            family, file = self._families.get(path), (status.st_dev, status.st_ino)
            read_so = family is not None and any(
                each.cursor.inode == status.st_ino for each in family.readers[-1:]
            )
            if file not in names or read_so or parse_name(names[file][0]).base == path:
                names[file] = path, Stamp.of(status)
        return dict(names.values())


def _is_intact(before: File, now: File, family: Family) -> bool:
    """Whether a file has at most grown since it was listed. Of a copy, even that is a change.

    It must still begin with all that the match took it to hold: its head, and what a cursor had read of it.
    """
    if before.stamp == now.stamp:
        return True
    has_grown = before.stamp.inode == now.stamp.inode and before.stamp.size < now.stamp.size
    is_written = before.original is None or not is_likely(before.name)
    still_read = (each.continues_in(now) for each in family.cursors() if each.has_read(before.stamp))
    return has_grown and is_written and now.head.startswith(before.head) and all(still_read)
