"""List the inputs, sort them into families, and match those that have changed with their cursors.

A rotation may happen at any moment. So the files are listed again after each match, and if one has moved
meanwhile, the match is thrown away.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, pairwise

from streamprf.decode.parser import Ending
from streamprf.errors import UserError
from streamprf.sources.base import Setup
from streamprf.sources.files.arrivals import Arrivals
from streamprf.sources.files.content import File
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.family import Family, Members
from streamprf.sources.files.listing import Folders, files_of, original_of
from streamprf.sources.files.matching import Match, match, refuse_superseded
from streamprf.sources.files.names import (
    is_likely,
    is_waiting,
    originals,
    parse_name,
    reading_order,
    root_of,
)
from streamprf.sources.files.order import oldest_first
from streamprf.sources.files.patterns import Pattern
from streamprf.sources.files.reader import FileReader, peek
from streamprf.sources.files.streams import Stamp, stamp_of
from streamprf.sources.files.watching import FolderWatch
from streamprf.state.format import SavedCursor, SavedLog

_MOST_VANISHED = 64  # paths that are remembered after their files have gone, in case they come back


class Scanner:
    def __init__(self, patterns: Sequence[Pattern], saved: list[SavedLog], setup: Setup) -> None:
        self._patterns, self._setup = patterns, setup
        self._looks_deep = setup.ending is not Ending.FINAL  # for copies one folder down, if it may go on
        self._listed: list[str] = []
        self._inputs: dict[str, Stamp | None] = {}  # the same, with one name for each file
        self._peers: list[str] = []  # the same again, shared with all readers
        self._watch = FolderWatch()
        self.families: dict[str, Family] = {}  # also those of the state that are no input of this run
        self.active: list[Family] = []  # in the order to read them
        for each in saved:
            if setup.moved:
                self._relocate(each, *setup.moved)
            self.families[each.path] = Family(each, self._reader)

    def scan(self) -> bool:
        """False if a file moved meanwhile, and it must start over."""
        self._listed = [path for files in self._list() for path in sorted(files, key=reading_order)]
        self._inputs = self._one_name_each(self._listed)
        self._peers[:] = self._inputs
        self._gather()
        folders = Folders()
        sights = {each: self._sight(each, folders) for each in self.active}
        changed = [each for each in self.active if each.sight != sights[each]]
        try:
            if changed and not self._match({each: self._files(each, folders) for each in changed}):
                return False
        except FileNotFoundError:
            return False
        for family in changed:
            family.sight = sights[family]
        self._forget_vanished()
        return True

    def has_news(self) -> bool:
        """Whether an input has come or gone since the last scan. Other files come and go beside logs."""
        if not self._watch.has_changed():
            return False
        differs = set(chain.from_iterable(self._list())) != set(self._listed)
        self._watch.changed |= differs  # it stays news until a scan has taken it in
        return differs

    def _reader(self, cursor: Cursor) -> FileReader:
        return FileReader(cursor, self._setup.rules, self._peers)

    def _relocate(self, saved: SavedLog, old: str, new: str) -> None:
        """If the logs were moved along with the state, know them at their new paths."""

        def moved(path: str) -> str:
            return os.path.normpath(os.path.join(new, os.path.relpath(path, old)))

        if self._is_named(moved(saved.path)) and not self._is_named(saved.path):
            saved.path = moved(saved.path)
            for cursor in *saved.earlier, saved.current:
                cursor.name = moved(cursor.name)

    # The inputs

    def _list(self) -> list[Iterator[str]]:
        """Each pattern's files. Their folders are watched from now on."""
        self._watch = FolderWatch()
        return [pattern.files(self._watch.note) for pattern in self._patterns]

    def _one_name_each(self, paths: Iterable[str]) -> dict[str, Stamp | None]:
        """A file with several names is read under one: the name that it has been read under, or the first."""
        names: dict[object, tuple[str, Stamp | None]] = {}
        for path in paths:
            try:
                status = os.stat(path)
            except OSError:
                names[path] = path, None
                continue
            family, file = self.families.get(path), (status.st_dev, status.st_ino)
            was_read_so = family and family.readers and family.readers[-1].cursor.inode == status.st_ino
            if file not in names or was_read_so or parse_name(names[file][0]).base == path:
                names[file] = path, Stamp.of(status)
        return dict(names.values())

    def _in_order(self) -> Iterator[str]:
        """Inputs that are named as copies of one file come oldest first, even if that file is missing."""
        for base, group in groupby(
            self._inputs, lambda path: is_likely(path) and parse_name(path, True).base
        ):
            if base and base not in self._inputs:
                files = [File(path, self._inputs[path] or Stamp(0, 0, 0)) for path in group]
                yield from (file.name for file in oldest_first(files))
            else:
                yield from group

    def _is_named(self, path: str) -> bool:
        return path in self._inputs or any(pattern.matches(path) for pattern in self._patterns)

    def _has_left(self, path: str) -> bool:
        """A path whose whole folder is missing has not: its disk may only be unmounted."""
        if path in self._inputs or os.path.lexists(path):
            return False
        return self._is_named(path) and os.path.isdir(os.path.dirname(path))

    # Their families

    def _gather(self) -> None:
        """Give each input to a family."""
        # A glob no longer finds a file that was rotated away, but its copy may hold unread lines.
        paths = dict.fromkeys([*filter(self._has_left, self.families), *self._in_order()])
        roots = {*paths, *self.families, *(parse_name(path).base for path in paths if is_waiting(path))}
        members, find_original = defaultdict[str, Members](dict), partial(original_of, paths=roots)
        for path in paths:
            original = find_original(path)
            root = root_of(original, find_original) if original else path
            if original and self._is_named(root):  # it may have been away just while the inputs were listed
                members[root].setdefault(root, None)
            members[root][path] = original
            if root not in self.families:
                self.families[root] = Family(SavedLog(root, SavedCursor(root)), self._reader)
            if original and path in self.families:  # it was read before its original came
                self.families[root].readers[:0] = self.families.pop(path).readers
                self.families[root].doubt()
        self.active = [self.families[path] for path in members]
        for family in self.active:
            family.inputs, family.before = members[family.path], None
        for earlier, later in pairwise(self.active):
            if parse_name(earlier.path, True).base == parse_name(later.path, True).base:
                later.before = earlier

    def _forget_vanished(self) -> None:
        gone = [each for each in self.active if not each.has_files and self._has_left(each.path)]
        for family in sorted(gone, key=Family.last_written)[:-_MOST_VANISHED]:
            family.close()
            del self.families[family.path]
        self.active = [each for each in self.active if each.path in self.families]

    def _names(self, family: Family, folders: Folders, *, deep: bool) -> Members:
        """The family's inputs, and what is named as their copies. Originals come first."""
        names = dict(sorted(family.inputs.items(), key=lambda item: item[1] is not None))
        for path in family.inputs:
            if path == family.path or not is_likely(path):
                copies = folders.copies_of(path, deep=deep)
                names |= {copy: path for copy in copies if copy not in names and copy not in self._inputs}
        return names

    def _sight(self, family: Family, folders: Folders) -> object:
        """What shows a change, other than the growth of the file at the path."""
        names = self._names(family, folders, deep=False)
        if len(names) == 1 and (stamp := self._inputs.get(family.path)):
            return stamp.inode
        return {
            each.name: each.stamp if each.original else each.stamp.inode for each in files_of(names, folders)
        }

    def _files(self, family: Family, folders: Folders) -> list[File]:
        """Also those one folder down, and any file beside a counted one that has its inode."""
        names = self._names(family, folders, deep=self._looks_deep)
        inodes = {stamp.inode for stamp in map(self._inputs.get, names) if stamp}
        for reader in family.readers:
            cursor = reader.cursor
            if cursor.inode not in inodes and not cursor.gone:
                path = folders.with_inode(cursor.inode, cursor.name)
                is_free = path not in names and path not in self._inputs
                if path and is_free and (stamp := stamp_of(path)) and cursor.continues_in(File(path, stamp)):
                    names[path] = family.path
        return files_of(names, folders, self._is_named)

    # The match

    def _match(self, files: dict[Family, list[File]]) -> bool:
        """Whether the files stood still for it. Only then does its result hold, or its refusal."""
        listed = list(chain.from_iterable(files.values()))
        cursors = {path: each.cursors() for path, each in self.families.items()}
        try:
            found = match(cursors, {family.path: each for family, each in files.items()})
            refuse_superseded(found.unmatched(each for each in listed if each.is_input), self._has_rows)
        except UserError:
            if self._stands_still(files):
                raise
            return False
        for file in listed:
            if file not in found.resumed:
                file.look()
        if not self._stands_still(files):
            return False
        self._place(found, files, listed)
        return True

    def _has_rows(self, file: File) -> bool:
        """A preamble alone is the beginning of many files."""
        return peek(Cursor(file.name), self._setup.rules).rows > 0

    def _stands_still(self, files: dict[Family, list[File]]) -> bool:
        if self._has_original_returned([each.path for each in files]):
            return False
        folders = Folders()
        for family, listed in files.items():
            copies = folders.copies_of(family.path, deep=self._looks_deep)
            is_alone = all(each.original is None for each in listed)
            if is_alone and not family.readers and not copies:
                continue  # a new file with no copies cannot have been taken for another
            before = {each.name: each for each in listed}
            now = {each.name: each for each in self._files(family, folders)}
            if not all(map(os.path.lexists, copies)):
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

    def _place(self, found: Match, files: dict[Family, list[File]], listed: list[File]) -> None:
        readers = {each.cursor: each for family in self.families.values() for each in family.readers}
        arrivals = Arrivals(found, listed, readers, self._reader, self._setup.warn)
        for family, its_files in files.items():
            arrivals.place(family, its_files)
        taken = {reader for family in files for reader in family.places}
        for family in self.families.values():
            if family not in files:  # a file may have come back under another name
                family.readers[:] = [each for each in family.readers if each not in taken]
        for doubt in dict.fromkeys(found.doubts):
            self._setup.warn(doubt)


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
