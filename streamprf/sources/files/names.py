"""What a file's name suggests about rotation.

A number, a date or `.old` after a whole name (app.log.1, app.log-20250301) marks a copy. Other names, such
as app-1.log and archive/app.log.1, may well be unrelated files. A log takes them for its copies once it
has learnt their *shape*; `kinship` says from what.
"""

import os
import re
from functools import lru_cache
from typing import Any, NamedTuple

PACKED = (".gz", ".zst", ".xz", ".bz2")
_DATE = r"\d{4}-?\d\d-?\d\d[-_T.:\d]*?|\d{4}-\d\d|\d\d-\d\d-\d{4}"
_PACKED = f"(?P<packed>{'|'.join(map(re.escape, PACKED))})?"
_SUFFIXED = re.compile(
    rf"(?P<stem>.+?)(?:\.(?P<number>\d{{1,7}}|old)|[-._](?P<date>{_DATE}))?(?P<extension>){_PACKED}",
    re.ASCII | re.DOTALL,
)
_INFIXED = re.compile(
    rf"(?P<stem>.+?)[-._](?:(?P<date>{_DATE})|(?P<number>\d{{1,7}}|old))"
    rf"(?P<extension>\.[a-zA-Z]\w*?|){_PACKED}",
    re.ASCII | re.DOTALL,
)
_ENDINGS = (*"0123456789-_T.:", "old", *PACKED)  # a name that `_SUFFIXED` finds a mark in has one of these
_REMEMBERED = 1 << 16  # names; a follow asks about the same ones at each scan
_NUMBERS = re.compile(r"([0-9]+)")
_DIGITS = re.compile(r"\d+(?:[-_T.:]\d+)*", re.ASCII)


class Name(NamedTuple):
    base: str  # the file that it would be a copy of
    number: str | None
    date: str | None
    packed: str | None

    @property
    def age(self) -> tuple[int, list[Any]]:
        """Sorts the oldest first, and the file itself last."""
        if self.date:
            return 0, _natural(self.date)
        if self.number:
            return 1, [-int(self.number) if self.number.isdigit() else 0]
        return 2 if self.packed else 3, []


def parse_name(path: str, infix: bool = False) -> Name:
    """
    >>> [parse_name(name).base for name in ("app.log.2.gz", "app.log-20250301", "part-2", "app.1.log")]
    ['app.log', 'app.log', 'part-2', 'app.1.log']
    >>> [parse_name(name, infix=True).base for name in ("app-1.log.gz", "app.log.2.gz")]
    ['app.log', 'app.log']
    """
    return _parse(path, infix) if infix or path.endswith(_ENDINGS) else Name(path, None, None, None)


@lru_cache(maxsize=_REMEMBERED)
def _parse(path: str, infix: bool) -> Name:
    folder, slash, name = path.rpartition(os.sep)
    if (match := _SUFFIXED.fullmatch(name)) is None:
        return Name(path, None, None, None)
    if infix and not (match["number"] or match["date"]):
        match = _INFIXED.fullmatch(name) or match
    base = folder + slash + match["stem"] + match["extension"]
    return Name(base, *match.group("number", "date", "packed"))


def originals(name: str) -> list[str]:
    """The names that a file of this name could conceivably be a copy of.

    >>> originals("app-1.log"), originals("app.log.1.gz.tmp"), originals("app-error.log")
    (['app.log'], ['app.log'], [])
    """
    whole = re.match(r"(.+?\.[a-zA-Z][a-zA-Z0-9]*)[-._~]", name)
    bases = [parse_name(name, True).base, *(whole.groups() if whole else ())]
    return [base for base in dict.fromkeys(bases) if base != name]


@lru_cache(maxsize=_REMEMBERED)
def presumed_original(path: str) -> str | None:
    """The file that this is a copy of, if both are inputs. A part's name, such as preds-2.csv, is not enough.

    >>> [presumed_original(path) for path in ("/a/x.1.log", "/a/x-2.log.gz", "/a/old/x.log.1", "/a/x-2.log")]
    ['/a/x.log', '/a/x.log', '/a/x.log', None]
    """
    plain, name = parse_name(path), parse_name(path, True)
    if plain.number or plain.date:
        folder, base = os.path.split(plain.base)
        return os.path.join(os.path.dirname(folder), base)
    dotted = name.number and path.startswith(os.path.splitext(name.base)[0] + ".")
    return name.base if name.date or dotted or (name.number and name.packed) else None


def stem_of(path: str) -> str:
    """What the names of all of a file's copies begin with."""
    return os.path.splitext(os.path.basename(path))[0]


def shape_of(copy: str, path: str) -> str:
    """How a copy's name follows from that of the file at `path`, whatever its numbers and packing.

    >>> shape_of("/logs/app-2025-03-01.log.gz", "/logs/app.log"), shape_of("/logs/old/a.log.1", "/logs/a.log")
    ('./-#.log', 'old/.log.#')
    """
    folder, name = os.path.split(copy.removesuffix(parse_name(copy).packed or ""))
    rest = _DIGITS.sub("#", name.removeprefix(stem_of(path)))
    return os.path.join(os.path.relpath(folder, os.path.dirname(path)), rest)


@lru_cache(maxsize=_REMEMBERED)
def reading_order(path: str) -> tuple[Any, ...]:
    """Natural order (part-2, part-10), with rotated copies before their file and oldest first."""
    name = parse_name(path)
    return _natural(name.base), *name.age


def _natural(text: str) -> list[Any]:
    parts: list[Any] = _NUMBERS.split(text)
    parts[1::2] = map(int, parts[1::2])
    return parts
