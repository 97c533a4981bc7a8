"""Inputs as the user names them: paths, folders, globs and pipes."""

import glob
import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from streamprf.errors import UserError
from streamprf.sources.files.names import reading_order

STORES = ("s3", "gs", "abfs")
SCHEMES = ("kafka", *STORES)

_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://")
_SCAFFOLDING = frozenset({"_temporary", "_SUCCESS", "_metadata"})  # what Spark and Hadoop leave beside data
_NOT_DATA = ("_", ".")  # below a folder that is an input, how the names to pass over begin


@dataclass(frozen=True)
class Pattern:
    """An input as the user gave it: a file, a folder, a glob or "-", relative to a folder; or a URL."""

    text: str
    folder: str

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

    def expand(self) -> list[str]:
        """The files that it names now. A plain path is named whether or not it exists."""
        if self.is_folder:
            return sorted(_files_below(self.path), key=reading_order)
        if not self.is_glob:
            return [self.path]
        found = glob.glob(self._glob, recursive=True)
        wanted = (path for path in found if _SCAFFOLDING.isdisjoint(path.split(os.sep)) or self.matches(path))
        return sorted(filter(os.path.isfile, wanted), key=reading_order)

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


def _files_below(top: str) -> Iterator[str]:
    """Links are followed, but into each folder only once."""
    seen = {os.path.realpath(top)}
    for folder, folders, files in os.walk(top, onerror=_refuse_unless_gone, followlinks=True):
        inner = (name for name in sorted(folders) if not name.startswith(_NOT_DATA))
        targets = {os.path.realpath(os.path.join(folder, name)): name for name in inner}
        folders[:] = [name for target, name in targets.items() if target not in seen]
        seen.update(targets)
        paths = (os.path.join(folder, name) for name in files if not name.startswith(_NOT_DATA))
        yield from filter(os.path.isfile, paths)


def _refuse_unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise UserError(
            f"cannot list {error.filename}: {error.strerror}; make it readable, or name the files to read"
        )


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
