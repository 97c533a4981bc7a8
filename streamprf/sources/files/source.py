"""All the logs that some paths and globs name, with a trail for each."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from streamprf.decode.parser import Ending
from streamprf.decode.rules import Rules
from streamprf.errors import UserError
from streamprf.sources.files.copies import PACKED, Folders, parse_name, stamp_of
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.patterns import Pattern
from streamprf.sources.files.reader import FileReader, PipeReader
from streamprf.sources.files.rotating_log import RotatingLog
from streamprf.sources.files.streams import FileStream
from streamprf.sources.files.tracker import Tracker
from streamprf.state.format import SavedLog

_MOST_VANISHED = 64  # paths that are remembered after their files have gone, in case they come back
_MOST_OPEN = 128


class FileSource:
    def __init__(
        self,
        patterns: Sequence[Pattern],
        rules: Rules,
        saved: Sequence[SavedLog],
        warn: Callable[[str], None],
    ) -> None:
        self.rules = rules
        self._tracker = Tracker(self._source, self._is_input, self._is_named, self._adopt, warn)
        self._patterns = [pattern for pattern in patterns if not pattern.is_pipe]
        self._peers: list[str] = []
        self._trails = {each.path: RotatingLog(each, self._source) for each in saved}
        self._inputs: dict[str, None] = {}
        self._moved: dict[object, list[tuple[RotatingLog, FileReader]]] | None = None  # by inode and by name
        self.active: list[RotatingLog] = []
        piped = dict.fromkeys(
            "-" if each.path == "/dev/stdin" else each.path for each in patterns if each.is_pipe
        )
        self.pipes = [PipeReader(path, rules) for path in piped]

    def saved(self) -> list[SavedLog]:
        return [trail.saved() for trail in self._trails.values()]

    @property
    def has_files(self) -> bool:
        return bool(self._patterns)

    @property
    def in_doubt(self) -> bool:
        """Whether a file has been seen to leave its path since the last scan."""
        return any(trail.sight is None for trail in self.active)

    def absent(self) -> list[str]:
        """The paths and globs that name no file, and never did."""
        for pattern in self._patterns:
            if os.path.isdir(pattern.path):
                raise UserError(
                    f"{pattern.path} is a folder; name its files, as in '{os.path.join(pattern.text, '*')}'"
                )
        unfound = [each for each in self._patterns if not any(map(os.path.isfile, each.expand()))]
        return [each.path for each in unfound if not any(map(each.matches, self._trails))]

    def scan(self) -> None:
        """Find new files and follow rotations. Must precede reading, and follow any `Replaced`."""
        while not self._scan():
            pass

    def due(self, ending: Ending) -> Iterator[tuple[RotatingLog, FileReader, Ending]]:
        """One round: each source that may have something to read, which the caller then reads to its end."""
        for trail in self.active:
            trail.refresh()
        for number, trail in enumerate(self.active):
            for source, its_ending in trail.due(ending):
                yield trail, source, its_ending
                if ending is not Ending.WAIT or source not in trail.sources()[-4:]:
                    source.close()
            keep_open = ending is Ending.WAIT and len(self.active) - number <= _MOST_OPEN
            trail.tidy(self._is_input, keep_open=keep_open)

    def unread(self) -> int:
        return sum(trail.unread() for trail in self.active)

    def close(self) -> None:
        for trail in self._trails.values():
            for source in trail.sources():
                source.close()

    def _source(self, cursor: Cursor) -> FileReader:
        return FileReader(cursor, self.rules, self._peers)

    def _is_input(self, path: str) -> bool:
        return path in self._inputs

    def _is_named(self, path: str) -> bool:
        return any(pattern.matches(path) for pattern in self._patterns)

    def _scan(self) -> bool:
        self._inputs = self._one_name_each(path for pattern in self._patterns for path in pattern.expand())
        self._peers[:] = self._inputs
        gone = [path for path in self._trails if path not in self._inputs and not os.path.lexists(path)]
        # A glob no longer finds a file that was rotated away, but its copy may hold unread lines.
        paths = dict.fromkeys(map(self._trail_path, [*filter(self._is_named, gone), *self._inputs]))
        known = set(self._trails)
        for path in paths:
            if path not in known:
                self._trails[path] = RotatingLog(SavedLog(path, Cursor(path)), self._source)
        self._gather_copies()
        self.active = [self._trails[path] for path in paths]
        self._moved = None
        folders = Folders()
        for trail in sorted(self.active, key=lambda each: each.path not in known):
            if not self._tracker.look(trail, folders):
                return False
        self._forget(path for path in gone if path in self._trails and not self._trails[path].places)
        return True

    def _trail_path(self, path: str) -> str:
        """A rotated copy belongs to the trail of its file, if there is such a file or was one."""
        base = parse_name(path, True).base
        if base in self._trails and self._trails[base].infix:
            return base
        name = parse_name(path)
        rotated = name.base in self._inputs or name.base in self._trails
        return name.base if rotated or ((name.number or name.date) and os.path.isfile(name.base)) else path

    def _gather_copies(self) -> None:
        """Copies that were taken for inputs of their own join their file's trail, once that is known."""
        for path in list(self._trails):
            if (home := self._trails.get(self._trail_path(path))) and home.path != path:
                home.earlier[:0] = [
                    source for source in self._trails.pop(path).sources() if source.cursor.rows
                ]
                home.doubt()

    def _forget(self, gone: Iterable[str]) -> None:
        """A path whose whole folder is missing is kept: its disk may only be unmounted."""
        vanished = [self._trails[path] for path in gone if os.path.isdir(os.path.dirname(path))]
        for trail in sorted(vanished, key=RotatingLog.last_written)[:-_MOST_VANISHED]:
            for source in self._trails.pop(trail.path).sources():
                source.close()
        self.active = [trail for trail in self.active if trail.path in self._trails]

    def _one_name_each(self, paths: Iterable[str]) -> dict[str, None]:
        """A file with several names is read under one: the name that it has been read under, or the first."""
        names: dict[object, str] = {}
        for path in paths:
            try:
                status = os.stat(path)
            except OSError:
                names[path] = path
                continue
            trail, file = self._trails.get(path), (status.st_dev, status.st_ino)
            read_so = trail is not None and trail.current.cursor.inode == status.st_ino
            if file not in names or read_so or parse_name(names[file]).base == path:
                names[file] = path
        return dict.fromkeys(names.values())

    def _adopt(self, stream: FileStream) -> FileReader | None:
        """The source of this very file, if it was read before it was renamed, compressed or unpacked."""
        if self._moved is None:
            self._moved = defaultdict(list)
            for trail in self._trails.values():
                for source in filter(lambda each: each.cursor.rows, trail.sources()):
                    for key in source.cursor.inode, os.path.basename(source.cursor.name):
                        self._moved[key].append((trail, source))
        former = _former_names(stream)
        for trail, source in [each for key in (stream.stamp().inode, *former) for each in self._moved[key]]:
            if source in trail.sources() and _has_become(source.cursor, stream, former):
                if source is trail.current:
                    trail.current = self._source(Cursor(trail.path))
                else:
                    trail.earlier.remove(source)
                trail.places.pop(source, None)
                trail.doubt()
                return source
        return None


def _former_names(stream: FileStream) -> list[str]:
    """What the file may have been called before it was compressed, or before it was unpacked."""
    name = os.path.basename(stream.name)
    return [parse_name(name).base] if parse_name(name).packed else [name + suffix for suffix in PACKED]


def _has_become(cursor: Cursor, stream: FileStream, former_names: list[str]) -> bool:
    """Different inputs never continue each other, however alike they begin."""
    inode, there = stream.stamp().inode, stamp_of(cursor.name)
    if os.path.basename(cursor.name) in former_names:
        moved = there is None
    else:
        packed_since = there and there.inode != inode and parse_name(cursor.name).packed
        moved = cursor.has_inode_of(stream) and not packed_since
    return moved and cursor.continues_in(stream)
