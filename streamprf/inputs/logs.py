"""All the logs that some paths and globs name, with a trail for each."""

import os
from collections.abc import Callable, Iterator, Sequence

from streamprf.errors import UserError
from streamprf.inputs.files.cursor import Cursor
from streamprf.inputs.files.patterns import Folders, Pattern, base_of
from streamprf.inputs.files.streams import FileStream
from streamprf.inputs.parsing import Ending
from streamprf.inputs.rules import Rules
from streamprf.inputs.source import PipeSource, Source
from streamprf.inputs.trail import SavedTrail, Trail

_MOST_VANISHED = 64  # paths that are remembered after their files have gone, in case they come back
_MOST_OPEN = 128


class Logs:
    def __init__(
        self,
        patterns: Sequence[Pattern],
        rules: Rules,
        saved: Sequence[SavedTrail],
        warn: Callable[[str], None],
    ) -> None:
        self.rules, self._warn = rules, warn
        self._patterns = [pattern for pattern in patterns if not pattern.is_pipe]
        self._peers: list[str] = []
        self._trails = {each.path: Trail(each, self._source, warn) for each in saved}
        self._wanted: dict[str, None] = {}
        self._by_inode: dict[int, list[tuple[Trail, Source]]] = {}
        self.active: list[Trail] = []
        piped = dict.fromkeys(
            "-" if each.path == "/dev/stdin" else each.path for each in patterns if each.is_pipe
        )
        self.pipes = [PipeSource(path, rules) for path in piped]

    def saved(self) -> list[SavedTrail]:
        return [trail.saved() for trail in self._trails.values()]

    @property
    def has_files(self) -> bool:
        return bool(self._patterns)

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

    def due(self, ending: Ending) -> Iterator[tuple[Trail, Source, Ending]]:
        """One round: each source that may have something to read, which the caller then reads to its end."""
        for number, trail in enumerate(self.active):
            for source, its_ending in trail.due(ending):
                yield trail, source, its_ending
                if ending is not Ending.WAIT:
                    source.close()
            trail.drained = True
            trail.tidy(keep_open=ending is Ending.WAIT and len(self.active) - number <= _MOST_OPEN)

    def unread(self) -> int:
        return sum(trail.unread() for trail in self.active)

    def close(self) -> None:
        for trail in self._trails.values():
            for source in trail.sources():
                source.close()

    def _source(self, cursor: Cursor) -> Source:
        return Source(cursor, self.rules, self._peers)

    def _scan(self) -> bool:
        self._wanted = dict.fromkeys(path for pattern in self._patterns for path in pattern.expand())
        self._drop_aliases()
        self._peers[:] = self._wanted
        paths = dict.fromkeys(map(self._trail_path, self._wanted))
        gone = [path for path in self._trails if path not in self._wanted and not os.path.lexists(path)]
        # A glob no longer finds a file that was rotated away, but its copy may hold unread lines.
        paths = dict.fromkeys([*(path for path in gone if self._is_input(path)), *paths])
        for path in paths:
            if path not in self._trails:
                self._trails[path] = Trail(SavedTrail(path, Cursor(path)), self._source, self._warn)
        self._gather_copies()
        self.active = [self._trails[path] for path in paths if path in self._trails]
        self._by_inode = {}
        for trail in self._trails.values():
            for source in trail.sources():
                if source.cursor.rows:
                    self._by_inode.setdefault(source.cursor.inode, []).append((trail, source))
        folders, vanished = Folders(), []
        for trail in self.active:
            copies = folders.copies_of(trail.path)
            if not trail.look(copies, self._wanted.__contains__, self._adopt):
                return False
            if trail.path in gone and not copies:
                vanished.append(trail.path)
        vanished += [path for path in gone if path not in paths]
        vanished = [
            path for path in vanished if path in self._trails and os.path.isdir(os.path.dirname(path))
        ]
        vanished.sort(key=lambda path: self._trails[path].current.cursor.modified)
        for path in vanished[:-_MOST_VANISHED]:
            for source in (trail := self._trails.pop(path)).sources():
                source.close()
            if trail in self.active:
                self.active.remove(trail)
        return True

    def _is_input(self, path: str) -> bool:
        return any(pattern.matches(path) for pattern in self._patterns)

    def _trail_path(self, path: str) -> str:
        """A rotated copy belongs to the trail of its file, if that is an input or was one."""
        base = base_of(path)
        return base if base in self._wanted or base in self._trails else path

    def _gather_copies(self) -> None:
        """Copies that were inputs of their own before their file appeared join its trail."""
        for path in [path for path in self._trails if self._trail_path(path) != path]:
            if (home := self._trails.get(base_of(path))) is not None:
                home.earlier += [source for source in self._trails.pop(path).sources() if source.cursor.rows]
                home.doubt()

    def _drop_aliases(self) -> None:
        """A file with several names is read under one: the name that it has been read under, or the first."""
        holders: dict[tuple[int, int], str] = {}
        for path in list(self._wanted):
            try:
                status = os.stat(path)
            except OSError:
                continue
            holder = holders.setdefault((status.st_dev, status.st_ino), path)
            if holder != path:
                trail = self._trails.get(path)
                if trail and trail.current.cursor.inode == status.st_ino:
                    holders[status.st_dev, status.st_ino], path = path, holder
                del self._wanted[path]

    def _adopt(self, stream: FileStream) -> Source | None:
        """The source of this very file, if it was read under another name."""
        inode = stream.stamp().inode
        for trail, source in self._by_inode.get(inode, ()):
            if source in trail.sources() and trail.path != stream.name and source.cursor.continues_in(stream):
                trail.give_up(source)
                return source
        return None
