"""The names that rotation gives to copies of a file, and their order.

A number or a date follows the name (app.log.1, app.log-20250301), or is an *infix* before its extension
(app.1.log). Plenty of unrelated files look like the latter, so that scheme needs evidence first.
"""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Collection
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any, NamedTuple

from streamprf.errors import UserError
from streamprf.sources.files.streams import FileStream, Stamp

PACKED = (".gz", ".zst", ".xz", ".bz2")
_NUMBER_OR_DATE = r"\.(?P<number>\d{1,7})|[-._](?P<date>\d{4}-?\d\d-?\d\d[-_T.:\d]*?)"
_PACKED = f"(?P<packed>{'|'.join(map(re.escape, PACKED))})?"
_SUFFIXED = re.compile(f"(?P<stem>.+?)(?:{_NUMBER_OR_DATE})?(?P<extension>){_PACKED}", re.ASCII | re.DOTALL)
_INFIXED = re.compile(
    rf"(?P<stem>.+?)(?:{_NUMBER_OR_DATE})(?P<extension>\.[a-zA-Z]\w*?){_PACKED}", re.ASCII | re.DOTALL
)
_SORTS_BY_NAME = re.compile(r"(19|20)\d\d-?(0[1-9]|1[0-2])-?[0-3]\d|\d{10}")


class Name(NamedTuple):
    base: str
    number: str | None
    date: str | None
    packed: str | None

    @property
    def age(self) -> tuple[int, list[Any]]:
        """Sorts the oldest first, and the file itself last."""
        if self.date or self.number:
            return (0, _natural(self.date)) if self.date else (1, [-int(self.number or 0)])
        return 2 if self.packed else 3, []


class Copy(NamedTuple):
    path: str
    stamp: Stamp


@lru_cache(maxsize=4096)
def parse_name(path: str, infix: bool = False) -> Name:
    """
    >>> [parse_name(name).base for name in ("app.log.2.gz", "app.log-20250301", "part-2", "app.1.log")]
    ['app.log', 'app.log', 'part-2', 'app.1.log']
    >>> [parse_name(name, infix=True).base for name in ("app.1.log.gz", "app.log.2.gz")]
    ['app.log', 'app.log']
    """
    folder, name = os.path.split(path)
    if (match := _SUFFIXED.fullmatch(name)) is None:
        return Name(path, None, None, None)
    if infix and not (match["number"] or match["date"]):
        match = _INFIXED.fullmatch(name) or match
    base = os.path.join(folder, match["stem"] + match["extension"])
    return Name(base, *match.group("number", "date", "packed"))


def reading_order(path: str) -> tuple[Any, ...]:
    """Natural order (part-2, part-10), with rotated copies before their file and oldest first."""
    name = parse_name(path)
    return _natural(name.base), *name.age


def _natural(text: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", text))]


class Folders:
    """Finds the rotated copies of files. Each folder is listed once for the life of this object."""

    def __init__(self) -> None:
        self._listed: dict[tuple[str, bool], dict[str, list[str]]] = {}

    def copies_of(self, path: str, *, infix: bool = False) -> list[Copy]:
        """Oldest first. A link has the copies of its own name, and those of its target."""
        paths = {each for base in {path, target_of(path)} for each in self._beside(base, infix)}
        names = {each: parse_name(each, infix) for each in paths}
        copies = [
            Copy(each, stamp)
            for each in sorted(paths, key=lambda each: (names[each].age, each))
            if (stamp := stamp_of(each)) and stamp.size and not _is_being_packed(each, paths)
        ]
        if not _names_give_the_order(names.values()):
            copies.sort(key=lambda copy: copy.stamp.modified)
        return copies

    def _beside(self, base: str, infix: bool) -> list[str]:
        folder = os.path.dirname(base)
        if (folder, infix) not in self._listed:
            found = self._listed[folder, infix] = defaultdict(list)
            for name in os.listdir(folder) if os.access(folder, os.R_OK) and os.path.isdir(folder) else ():
                if (its_base := parse_name(name, infix).base) != name:
                    found[its_base].append(os.path.join(folder, name))
        return self._listed[folder, infix].get(os.path.basename(base), [])


def _names_give_the_order(names: Collection[Name]) -> bool:
    """They do unless numbers and dates are mixed, or a date does not begin with its year."""
    one_scheme = len({name.age[0] for name in names}) <= 1
    return one_scheme and all(_SORTS_BY_NAME.match(name.date) for name in names if name.date)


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
