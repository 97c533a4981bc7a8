"""Decide which log an input belongs to: its own, or that of the file which it is a copy of."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress

from streamprf.sources.files import content
from streamprf.sources.files.copies import Copy, Folders, are_numbered, are_spaced, oldest_first, stamp_of
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.names import originals, parse_name, presumed_original, shape_of
from streamprf.sources.files.reader import FileReader
from streamprf.sources.files.rotating_log import RotatingLog
from streamprf.sources.files.streams import FileStream


class Kinship:
    def __init__(self, logs: dict[str, RotatingLog]) -> None:
        self._logs = logs
        self._inputs: Collection[str] = ()
        self._shaped: dict[str, list[RotatingLog]] = {}  # the logs that have shapes, by their file's name
        self._before: dict[str, str] = {}
        self._folders = Folders()
        self._arranged: tuple[object, list[str]] = None, []

    def arrange(self, paths: list[str], inputs: Collection[str]) -> list[str]:
        """The paths of these files' logs, in the order to read them."""
        self._inputs, self._shaped, self._folders = inputs, defaultdict(list), Folders()
        for log in self._logs.values():
            if log.shapes:
                self._shaped[os.path.basename(log.path)].append(log)
        homes = [self._home(path) for path in paths if not self._is_being_packed(path)]
        if homes != self._arranged[0]:
            self._arranged = homes, self._in_order(dict.fromkeys(homes))
        return self._arranged[1]

    def before(self, log: RotatingLog) -> FileReader | None:
        """The reader of the input whose name suggests that it was written just before this log."""
        previous = self._logs.get(self._before.get(log.path, ""))
        return previous.current if previous else None

    def gather_copies(self) -> None:
        """Copies that were taken for inputs of their own join their file's log, once that is known."""
        homes = set(self._arranged[1])
        copies = [log for path, log in self._logs.items() if path not in homes and self._home(path) != path]
        for log in sorted(copies, key=RotatingLog.last_written, reverse=True):
            if home := self._logs.get(self._home(log.path)):
                home.earlier[:0] = [each for each in self._logs.pop(log.path).readers() if each.cursor.rows]
                home.doubt()

    def find_shape(self, log: RotatingLog) -> bool:
        """Look for the file that has left the log's path under unusual names, and learn from where it is."""
        cursor, name = log.current.cursor, os.path.basename(log.path)
        nearby = self._folders.conceivable_copies(log.path, below=True)
        stem, known = os.path.splitext(name)[0], bool(cursor.rows)
        if not known and (sighting := log.current.sighting) and len(sighting.marks) > 2:
            cursor, known = Cursor(log.path, head=sighting.marks), True
        elsewhere = (
            path for path in self._inputs if stem in path and name in originals(os.path.basename(path))
        )
        for copy in self._strangers([*nearby, *(elsewhere if known and os.path.exists(log.path) else ())]):
            if content.is_renamed(cursor, copy.path, copy.stamp.inode):
                sure = known or cursor.generation is not None
            else:
                beside = os.path.dirname(copy.path) == os.path.dirname(log.path) and os.path.exists(log.path)
                sure = known and content.continues(cursor, copy) and not self._is_itself(copy)
                sure = sure and (beside or content.is_varied(content.head_of(copy.path)))
            if sure and self._learn(log, copy.path):
                return True
        return False

    def place_newcomers(self, paths: Collection[str], known: Collection[str]) -> bool:
        """Whether any of these new inputs has shown to be a copy, by its name or by repeating its original.

        Two inputs that come together as preds.csv and preds-2.csv are unrelated, however alike they are.
        """
        suspects, learnt = defaultdict(list), False
        for path in self._arranged[1] if paths else ():  # the newcomer may also be the original
            if log := self._logs.get(presumed_original(path) or ""):
                learnt |= self._learn(log, path)
        for path in paths:
            folder, name = os.path.split(path)
            for original in originals(name):
                for home in os.path.join(folder, original), os.path.join(os.path.dirname(folder), original):
                    if home in self._logs and (home in known or name.startswith(original)):
                        suspects[home].append(path)
                        self._logs[home].doubt()  # it may have been copied there and truncated
        return learnt or any(self._find_repeats(self._logs[home], paths) for home, paths in suspects.items())

    def _find_repeats(self, log: RotatingLog, paths: list[str]) -> bool:
        files = self._folders.copies_of(log.path, log.shapes)[-8:]
        files += [Copy(log.path, stamp)] if (stamp := stamp_of(log.path)) else []
        for copy in self._strangers(paths):
            try:
                if any(content.duplicates([copy], files)) and self._learn(log, copy.path):
                    return True
            except FileNotFoundError:  # it was rotated meanwhile
                return True
        return False

    def _learn(self, log: RotatingLog, path: str) -> bool:
        if (shape := shape_of(path, log.path)) in log.shapes:
            return False
        log.shapes = [*log.shapes, shape]
        log.doubt()
        return True

    def _strangers(self, paths: Iterable[str]) -> Iterator[Copy]:
        """Those of the files that are not already copies of some log."""
        return (Copy(path, stamp) for path in paths if self._home(path) == path and (stamp := stamp_of(path)))

    def _is_itself(self, copy: Copy) -> bool:
        """Whether this is an input that still holds what was read from it under this name."""
        log = self._logs.get(copy.path)
        return bool(log and log.current.cursor.rows and content.continues(log.current.cursor, copy))

    def _home(self, path: str) -> str:
        """A rotated copy belongs to the log of its file, if there is such a file or was one."""
        for original in originals(os.path.basename(path)) if self._shaped else ():
            for log in self._shaped.get(original, ()):
                if shape_of(path, log.path) in log.shapes:
                    return log.path
        name = parse_name(path)
        rotated = name.base in self._inputs or name.base in self._logs
        return name.base if rotated or ((name.number or name.date) and os.path.isfile(name.base)) else path

    def _is_being_packed(self, path: str) -> bool:
        """Whether this is a compressed copy of an input that has yet to get its final name."""
        if (final := path.removesuffix(".tmp")) == path:
            return False
        bases = parse_name(final, True).base, presumed_original(final) or ""
        if not any(base in self._inputs or base in self._logs for base in bases):
            return False
        with suppress(FileNotFoundError), closing(FileStream(path)) as stream:
            return stream.packed or not stream.stamp().size
        return True

    def _in_order(self, paths: dict[str, None]) -> list[str]:
        """Inputs such as app-1.log and app-2.log come oldest first, before the input app.log."""
        families = defaultdict(list)
        for path in paths:
            base = parse_name(path, True).base
            is_copy = base != path and (base in paths or presumed_original(path))
            if is_copy and (stamp := stamp_of(path)):
                families[base].append(Copy(path, stamp))
        self._before, family_of = {}, {}
        for base, copies in families.items():
            if base in paths:
                family = [*(copy.path for copy in oldest_first(copies)), base]
            elif are_spaced(backwards := copies[::-1]) and are_numbered(copies):  # else they may be parts
                family = [copy.path for copy in backwards]
            else:
                family = [copy.path for copy in copies]
            self._before.update(zip(family[1:], family, strict=False))
            family_of.update(dict.fromkeys(family, family))
        ordered: dict[str, None] = {}
        for path in paths:
            if path not in ordered:
                ordered.update(dict.fromkeys(family_of.get(path, [path])))
        return list(ordered)
