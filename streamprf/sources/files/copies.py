"""List the files that are named as copies of a file, in the order that their names and times suggest."""

import os
import re
import stat
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import pairwise
from typing import NamedTuple

from streamprf.errors import UserError
from streamprf.sources.files.names import originals, parse_name, reading_order, shape_of, stem_of
from streamprf.sources.files.streams import FileStream, Stamp

__all__ = ["Copy", "Folders", "oldest_first", "parse_name", "reading_order", "stamp_of", "target_of"]

_SORTS_BY_NAME = re.compile(r"(19|20)\d\d-?(0[1-9]|1[0-2])(-?[0-3]\d|$)|\d{10}")


class Copy(NamedTuple):
    path: str
    stamp: Stamp


class _Listing(NamedTuple):
    names: list[str]  # sorted
    folders: list[str]
    copies: dict[str, list[str]]  # paths, by the name of the file that they are marked as copies of
    links: set[str]


class Folders:
    """Finds the rotated copies of files. Each folder is listed once for the life of this object."""

    def __init__(self) -> None:
        self._listed: dict[str, _Listing] = {}

    def copies_of(self, path: str, shapes: Sequence[str] = ()) -> list[Copy]:
        """Oldest first. A link has the copies of its own name, and those of its target."""
        paths: set[str] = set()
        for folder, name in map(os.path.split, {path, target_of(path)}):
            paths.update(self._list(folder).copies.get(name, ()))
        if not paths and not shapes:
            return []
        for shape in shapes:
            folder = os.path.normpath(os.path.join(os.path.dirname(path), os.path.dirname(shape)))
            alike = (os.path.join(folder, name) for name in self._alike(path, folder))
            paths.update(each for each in alike if shape_of(each, path) == shape)
        return oldest_first(
            Copy(each, stamp)
            for each in paths
            if (stamp := stamp_of(each)) and stamp.size and not _is_being_packed(each, paths)
        )

    def is_alone(self, path: str) -> bool:
        """Whether it is plain from its folder's names that the file has no copies with usual names."""
        folder, _, name = path.rpartition(os.sep)
        listing = self._list(folder or os.sep)
        return name not in listing.copies and name not in listing.links

    def conceivable_copies(self, path: str, *, below: bool) -> Iterator[str]:
        """The files beside `path`, and perhaps one folder down, whose names could be those of its copies."""
        folder, name = os.path.split(path)
        for each in folder, *(self._list(folder).folders if below else ()):
            yield from (
                os.path.join(each, copy)
                for copy in self._alike(name, each)
                if copy != name and name in originals(copy)
            )

    def _alike(self, path: str, folder: str) -> list[str]:
        """The names in the folder that begin with the file's stem and a separator."""
        names, stem = self._list(folder).names, stem_of(path)
        spans = ((stem + "-", stem + "/"), (stem + "_", stem + "`"))  # "-" and "." are neighbours
        return [
            name for low, high in spans for name in names[bisect_left(names, low) : bisect_left(names, high)]
        ]

    def _list(self, folder: str) -> _Listing:
        if folder not in self._listed:
            listing = self._listed[folder] = _Listing([], [], defaultdict(list), set())
            with (
                suppress(FileNotFoundError, NotADirectoryError, PermissionError),
                os.scandir(folder) as found,
            ):
                for entry in found:
                    listing.names.append(entry.name)
                    if entry.is_symlink():
                        listing.links.add(entry.name)
                    if entry.is_dir(follow_symlinks=False):
                        listing.folders.append(entry.path)
                    elif (base := parse_name(entry.name).base) != entry.name:
                        listing.copies[base].append(entry.path)
            listing.names.sort()
        return self._listed[folder]


def oldest_first(copies: Iterable[Copy]) -> list[Copy]:
    """By name. Times decide where names cannot: between schemes, and which way app-1.log, app-2.log run."""
    names = {copy: parse_name(copy.path, True) for copy in copies}
    ordered = sorted(names, key=lambda copy: (names[copy].age, copy.path))
    one_scheme = len({name.age[0] for name in names.values()}) <= 1
    if one_scheme and (dates := _year_last([names[copy].date or "" for copy in ordered])):
        return [copy for _, copy in sorted(zip(dates, ordered, strict=True))]
    if not one_scheme or not all(_SORTS_BY_NAME.match(name.date) for name in names.values() if name.date):
        ordered.sort(key=lambda copy: copy.stamp.modified)
    elif are_numbered(ordered) and not parse_name(ordered[0].path).number:
        backwards = ordered[0].stamp.modified > ordered[-1].stamp.modified
        return ordered[::-1] if backwards else ordered
    return ordered


def _year_last(dates: list[str]) -> list[tuple[str, str, str]] | None:
    """Year, month and day of dates such as 31-01-2025, if one of them shows which number is the day."""
    if not all(re.fullmatch(r"\d\d-\d\d-\d{4}", date) for date in dates):
        return None
    if any(date[:2] > "12" for date in dates):
        return [(date[6:], date[3:5], date[:2]) for date in dates]
    if any(date[3:5] > "12" for date in dates):
        return [(date[6:], date[:2], date[3:5]) for date in dates]
    return None


def are_numbered(copies: Collection[Copy]) -> bool:
    return len(copies) > 1 and all(parse_name(copy.path, True).number for copy in copies)


def are_spaced(copies: Iterable[Copy]) -> bool:
    """Whether each was written well after the one before it. Copying a folder takes hardly any time."""
    return all(later.stamp.modified - copy.stamp.modified >= 10**9 for copy, later in pairwise(copies))


def _is_being_packed(path: str, paths: set[str]) -> bool:
    """Whether this is a compressed copy whose plain form still exists."""
    plain = path.removesuffix(parse_name(path).packed or "")
    if plain == path or plain not in paths:
        return False
    with suppress(OSError, UserError), closing(FileStream(plain)) as one, closing(FileStream(path)) as other:
        return one.read(0, 4096).startswith(other.read(0, 4096))
    return True


def target_of(path: str) -> str:
    return os.path.realpath(path) if os.path.islink(path) else path


def stamp_of(path: str) -> Stamp | None:
    """None unless `path` is a file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Stamp.of(status) if stat.S_ISREG(status.st_mode) else None
