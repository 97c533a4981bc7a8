"""Inputs as the user names them: paths, folders, globs and pipes."""

import glob
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import filter as fitting
from fnmatch import fnmatchcase
from functools import cached_property

from streamprf.errors import UserError
from streamprf.sources.files.streams import target_of

STORES = ("s3", "gs", "abfs")
SCHEMES = ("kafka", *STORES)

_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://")
_SCAFFOLDING = frozenset({"_temporary", "_SUCCESS", "_metadata"})  # what Spark and Hadoop leave beside data
_NOT_DATA = ("_", ".")  # below a folder that is an input, how the names to pass over begin

Look = dict[str, os.stat_result]
Visit = Callable[[str], object]  # is told of each folder before it is looked into


@dataclass(frozen=True)
class Pattern:
    """An input as the user gave it: a file, a folder, a glob or "-", relative to a folder; or a URL."""

    text: str
    folder: str
    _kept: list[Look] = field(default_factory=list, init=False, compare=False, repr=False)

    @property
    def scheme(self) -> str | None:
        """None for a local path. The members below are only for those."""
        return scheme_of(self.text)

    @cached_property
    def path(self) -> str:
        return resolve(self.text, self.folder)

    @cached_property
    def is_glob(self) -> bool:
        return glob.escape(self.text) != self.text and not os.path.lexists(self.path)

    @cached_property
    def is_pipe(self) -> bool:
        if self.path in ("-", "/dev/stdin"):
            return True
        try:
            mode = os.stat(self.path).st_mode  # only once, as a rotation may fall between two looks
        except (OSError, ValueError):
            return False
        return not stat.S_ISREG(mode) and not stat.S_ISDIR(mode)

    @property
    def is_folder(self) -> bool:
        """Asked anew each time, since a follow may start before the folder is made."""
        return not self.is_pipe and os.path.isdir(self.path)

    def files(self, visit: Visit = lambda _: None) -> Iterator[str]:
        """The files that it names now. A plain path is named whether or not it exists."""
        if self.is_folder:
            return _files_below(self.path, visit, {os.path.realpath(self.path)})
        if self.is_glob:
            return _files_like(os.sep, self._glob.split(os.sep)[1:], visit)
        visit(os.path.dirname(self.path))
        return iter([self.path])

    def look(self, *, keep: bool = False) -> Look:
        """The status of each file that it names now. That is dear, so it can be kept for one more use."""
        found = {}
        for path in self.files():
            try:
                found[path] = os.stat(path)
            except (OSError, ValueError):
                continue
        if keep:
            self._kept[:] = [found]
        return found

    def take_look(self) -> Look | None:
        return self._kept.pop() if self._kept else None

    def matches(self, path: str) -> bool:
        if self.is_glob:
            return fits(self._glob.split(os.sep), path.split(os.sep))
        return path == self.path or is_below(self.path, path)

    @cached_property
    def _glob(self) -> str:
        return resolve(self.text, glob.escape(os.path.abspath(self.folder)))


def scheme_of(text: str) -> str | None:
    return found[1].lower() if (found := _URL.match(text)) else None


def resolve(path: str, folder: str) -> str:
    """A path as the user wrote it, made absolute. "-" stands for a standard stream, and stays."""
    return path if path == "-" else os.path.abspath(os.path.join(folder, os.path.expanduser(path)))


def is_below(folder: str, path: str) -> bool:
    """Whether reading the folder would read a file at this path."""
    below = path.removeprefix(os.path.join(folder, ""))
    return below != path and not any(name.startswith(_NOT_DATA) for name in below.split(os.sep))


def _files_below(folder: str, visit: Visit, seen: set[str], real: str | None = None) -> Iterator[str]:
    """Links are followed, but into each folder only once."""
    visit(folder)
    try:
        files, folders = _names_in(folder)
    except OSError as error:
        raise UserError(
            f"cannot list {folder}: {error.strerror}; make it readable, or name the files to read"
        ) from None
    start, real = os.path.join(folder, ""), real or os.path.realpath(folder)
    yield from (start + name for name in files if not name.startswith(_NOT_DATA))
    inner = (name for name in sorted(folders) if not name.startswith(_NOT_DATA))
    targets = {target_of(os.path.join(real, name)): name for name in inner}
    unseen = {target: name for target, name in targets.items() if target not in seen}
    seen.update(targets)
    for target, name in unseen.items():
        yield from _files_below(start + name, visit, seen, target)


def _files_like(folder: str, pattern: Sequence[str], visit: Visit) -> Iterator[str]:
    """As `glob` finds them, but without a system call for each file."""
    part, *rest = pattern
    while rest and glob.escape(part) == part:
        folder, (part, *rest) = os.path.join(folder, part), rest
    visit(folder)
    start = os.path.join(folder, "")
    if glob.escape(part) == part:
        yield from filter(os.path.isfile, [start + part])
        return
    try:
        files, folders = _names_in(folder)
    except OSError:
        return
    if part == "**":
        yield from _files_like(folder, rest or ["*"], visit)
        rest = [part, *rest]
    names = fitting(folders if rest else files, part)
    names = [name for name in names if name not in _SCAFFOLDING and (name[0] != "." or part[0] == ".")]
    for name in names:
        if rest:
            yield from _files_like(start + name, rest, visit)
        else:
            yield start + name


def _names_in(folder: str) -> tuple[list[str], list[str]]:
    """Its files and its folders, with the links to them. One that is gone has neither."""
    files, folders = [], []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            if os.path.isfile(entry) if entry.is_symlink() else entry.is_file():
                files.append(entry.name)
            elif os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                folders.append(entry.name)
    return files, folders


def fits(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    if not pattern or not parts:
        return not pattern and not parts
    # As in glob, a wildcard does not match a name that begins with a dot.
    hidden = parts[0].startswith(".") and not pattern[0].startswith(".")
    if hidden or (parts[0] in _SCAFFOLDING and pattern[0] != parts[0]):
        return pattern[0] == "**" and fits(pattern[1:], parts)
    if pattern[0] == "**":
        return len(pattern) == len(parts) == 1 or fits(pattern[1:], parts) or fits(pattern, parts[1:])
    return fnmatchcase(parts[0], pattern[0]) and fits(pattern[1:], parts[1:])
