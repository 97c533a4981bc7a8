"""Paths and globs, and the names that rotation gives to copies."""

import glob
import os
import re
import stat
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from streamprf.inputs.files.streams import Stamp

_ROTATED = re.compile(
    r"(?P<base>.+?)(?:\.(?P<number>\d{1,5})|[-._](?P<date>\d{4}-?\d\d-?\d\d[-_T.:\d]*?))?(?P<packed>\.(?:gz|zst|xz|bz2))?",
    re.ASCII | re.DOTALL,
)


@dataclass(frozen=True)
class Pattern:
    """An input as the user gave it: a path, a glob or "-", relative to a folder."""

    text: str
    folder: str

    @cached_property
    def path(self) -> str:
        return (
            "-"
            if self.text == "-"
            else os.path.abspath(os.path.join(self.folder, os.path.expanduser(self.text)))
        )

    @cached_property
    def is_glob(self) -> bool:
        return glob.escape(self.text) != self.text and not os.path.lexists(self.path)

    @cached_property
    def is_pipe(self) -> bool:
        path = self.path
        return path in ("-", "/dev/stdin") or (
            os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
        )

    def expand(self) -> list[str]:
        """The files that it names now. A plain path is named whether or not it exists."""
        if not self.is_glob:
            return [self.path]
        return sorted(filter(os.path.isfile, glob.glob(self._glob, recursive=True)), key=reading_order)

    def matches(self, path: str) -> bool:
        return _fits(self._glob.split(os.sep), path.split(os.sep)) if self.is_glob else path == self.path

    @cached_property
    def _glob(self) -> str:
        return os.path.abspath(
            os.path.join(glob.escape(os.path.abspath(self.folder)), os.path.expanduser(self.text))
        )


def _fits(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    if not pattern or not parts:
        return not pattern and not parts
    if parts[0].startswith(".") and not pattern[0].startswith(
        "."
    ):  # as in glob, only a dot finds a hidden name
        return pattern[0] == "**" and _fits(pattern[1:], parts)
    if pattern[0] == "**":
        return len(pattern) == len(parts) == 1 or _fits(pattern[1:], parts) or _fits(pattern, parts[1:])
    return fnmatchcase(parts[0], pattern[0]) and _fits(pattern[1:], parts[1:])


@lru_cache(maxsize=4096)
def _split(name: str) -> re.Match[str]:
    match = _ROTATED.fullmatch(name)
    assert match is not None
    return match


def base_of(path: str) -> str:
    """
    >>> [base_of(name) for name in ("app.log.2.gz", "app.log-20250301", "part-2")]
    ['app.log', 'app.log', 'part-2']
    """
    folder, name = os.path.split(path)
    return os.path.join(folder, _split(name)["base"])


def reading_order(path: str) -> tuple[Any, ...]:
    """Natural order (part-2, part-10), with rotated copies before their file and oldest first."""
    return _natural(base_of(path)), *_age(os.path.basename(path))


def _natural(text: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", text))]


def _age(name: str) -> tuple[int, list[Any]]:
    match = _split(name)
    if match["date"] or match["number"]:
        return (0, _natural(match["date"])) if match["date"] else (1, [-int(match["number"])])
    return 2 if match["packed"] else 3, []


class Copy(NamedTuple):
    path: str
    stamp: Stamp


class Folders:
    """The rotated copies of each file. A folder is listed once for the life of this object."""

    def __init__(self) -> None:
        self._listed: dict[str, dict[str, list[str]]] = {}

    def copies_of(self, path: str) -> list[Copy]:
        """Oldest first. While a copy is being compressed, only its plain form is listed."""
        folder, base = os.path.split(os.path.realpath(path) if os.path.islink(path) else path)
        found: dict[str, Copy] = {}
        for name in sorted(self._names(folder).get(base, ()), key=lambda name: (_age(name), len(name))):
            copy = os.path.join(folder, name)
            if (stamp := stamp_of(copy)) and stamp.size:
                found.setdefault(name.removesuffix(_split(name)["packed"] or ""), Copy(copy, stamp))
        copies = list(found.values())
        if (
            len({_age(os.path.basename(copy.path))[0] for copy in copies}) > 1
        ):  # names of two schemes have no order
            copies.sort(key=lambda copy: copy.stamp.modified)
        return copies

    def _names(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listed:
            self._listed[folder] = defaultdict(list)
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                if (base := _split(name)["base"]) != name:
                    self._listed[folder][base].append(name)
        return self._listed[folder]


def stamp_of(path: str) -> Stamp | None:
    """None unless `path` is a file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Stamp.of(status) if stat.S_ISREG(status.st_mode) else None
