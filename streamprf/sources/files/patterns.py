"""Inputs as the user names them: paths, globs and pipes."""

import glob
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from streamprf.sources.files.names import reading_order

_SCAFFOLDING = frozenset({"_temporary", "_SUCCESS", "_metadata"})  # what Spark and Hadoop leave beside data


@dataclass(frozen=True)
class Pattern:
    """An input as the user gave it: a path, a glob or "-", relative to a folder."""

    text: str
    folder: str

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

    def expand(self) -> list[str]:
        """The files that it names now. A plain path is named whether or not it exists."""
        if not self.is_glob:
            return [self.path]
        found = glob.glob(self._glob, recursive=True)
        wanted = (path for path in found if _SCAFFOLDING.isdisjoint(path.split(os.sep)) or self.matches(path))
        return sorted(filter(os.path.isfile, wanted), key=reading_order)

    def matches(self, path: str) -> bool:
        return _fits(self._glob.split(os.sep), path.split(os.sep)) if self.is_glob else path == self.path

    @cached_property
    def _glob(self) -> str:
        return resolve(self.text, glob.escape(os.path.abspath(self.folder)))


def resolve(path: str, folder: str) -> str:
    """A path as the user wrote it, made absolute. "-" stands for a standard stream, and stays."""
    return path if path == "-" else os.path.abspath(os.path.join(folder, os.path.expanduser(path)))


def _fits(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    if not pattern or not parts:
        return not pattern and not parts
    # As in glob, a wildcard does not match a name that begins with a dot.
    hidden = parts[0].startswith(".") and not pattern[0].startswith(".")
    if hidden or (parts[0] in _SCAFFOLDING and pattern[0] != parts[0]):
        return pattern[0] == "**" and _fits(pattern[1:], parts)
    if pattern[0] == "**":
        return len(pattern) == len(parts) == 1 or _fits(pattern[1:], parts) or _fits(pattern, parts[1:])
    return fnmatchcase(parts[0], pattern[0]) and _fits(pattern[1:], parts[1:])
