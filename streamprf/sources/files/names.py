"""What a file's name suggests: which file it may be a copy of, and its place in the order of reading.

A name never decides whether bytes were counted before; see `matching`.
"""

import os
import re
from collections.abc import Callable, Container
from functools import lru_cache
from typing import Any, NamedTuple

_DATE = r"\d{4}-?\d\d-?\d\d[-_T.:\d]*?|\d{4}-\d\d|\d\d-\d\d-\d{4}"
_PACKING = re.compile(r"(?<=.)(?:\.(?:gz|zst|xz|bz2|tmp|part))+\Z")
_SUFFIXED = re.compile(
    rf"(?P<stem>.+?)(?:\.(?P<number>\d{{1,7}}|old)|[-._](?P<date>{_DATE}))(?P<extension>)",
    re.ASCII | re.DOTALL,
)
_INFIXED = re.compile(
    rf"(?P<stem>.+?)[-._](?:(?P<date>{_DATE})|(?P<number>\d{{1,7}}|old|bak))(?P<extension>\.[a-zA-Z]\w*|)",
    re.ASCII | re.DOTALL,
)
_WAITING = re.compile(r"(?<=[a-zA-Z])\d{6,}\.tmp\Z")  # logback's name for a copy until it is packed
_REMEMBERED = 1 << 16  # names; a follow asks about the same ones at each scan
_NUMBERS = re.compile(r"([0-9]+)")
_DIGITS = re.compile(r"\d+(?:[-_T.:]\d+)*", re.ASCII)


class Name(NamedTuple):
    base: str  # the file that it would be a copy of
    number: str | None = None
    date: str | None = None


def unpacked(path: str) -> str:
    """
    >>> unpacked("app.log.1.gz.tmp")
    'app.log.1'
    """
    return _PACKING.sub("", path)


def is_temporary(path: str) -> bool:
    return path.endswith((".tmp", ".part"))


def is_waiting(path: str) -> bool:
    return _WAITING.search(path) is not None


@lru_cache(maxsize=_REMEMBERED)
def parse_name(path: str, infix: bool = False) -> Name:
    """Without `infix`, only what follows a whole name marks a copy.

    >>> [parse_name(name).base for name in ("a.log.2.gz", "a.log-20250301", "a.log1234567.tmp", "a.1.log")]
    ['a.log', 'a.log', 'a.log', 'a.1.log']
    >>> [parse_name(name, infix=True).base for name in ("a-1.log.gz", "a.log.2.gz", "a.log.bak")]
    ['a.log', 'a.log', 'a.log']
    """
    folder, slash, name = unpacked(_WAITING.sub("", path)).rpartition(os.sep)
    if match := _SUFFIXED.fullmatch(name) or (infix and _INFIXED.fullmatch(name)):
        return Name(folder + slash + match["stem"] + match["extension"], match["number"], match["date"])
    return Name(folder + slash + name)


@lru_cache(maxsize=_REMEMBERED)
def originals(path: str) -> tuple[str, ...]:
    """The files that this may be a copy of, beside it or one folder up. The likeliest comes first.

    >>> originals("/logs/old/app-1.log"), originals("/logs/app-error.log")
    (('/logs/old/app.log', '/logs/app.log'), ())
    """
    bases = dict.fromkeys([parse_name(path).base, parse_name(path, True).base, unpacked(path)])
    beside = [base for base in bases if base != path]
    above = os.path.dirname(os.path.dirname(path))
    return *beside, *(os.path.join(above, os.path.basename(base)) for base in beside)


def original_among(path: str, paths: Container[str]) -> str | None:
    return next((each for each in originals(path) if each in paths), None)


def root_of(path: str, original_of: Callable[[str], str | None]) -> str:
    """The path of its family. A copy may be named after another copy, as app-1.log.2 is."""
    original = original_of(path)
    return root_of(original, original_of) if original else path


def is_usual(path: str, original: str) -> bool:
    """Whether only a rotator would give this name: app.log.1 or app.log-20250301.gz, but not app-1.log."""
    return parse_name(path).base == original and (is_waiting(path) or not is_temporary(path))


def is_likely(path: str) -> bool:
    """Whether it is named as a copy rather than as a part, or as the log of another worker.

    >>> [is_likely(name) for name in ("a.1.log", "a-2025-03-01.log", "a-2.log.gz", "old/a.log.1", "a-2.log")]
    [True, True, True, True, False]
    """
    name = parse_name(path, True)
    is_dotted = path.startswith(os.path.splitext(name.base)[0] + ".") and name.number != "bak"
    return bool(name.date) or is_dotted or unpacked(path) != path or is_waiting(path)


def shape_of(path: str) -> str:
    """What the names of all the copies that one rotator makes have in common.

    >>> shape_of("old/app-2025-03-01.log.gz")
    'old/app-#.log'
    """
    return _DIGITS.sub("#", unpacked(path))


@lru_cache(maxsize=_REMEMBERED)
def reading_order(path: str) -> tuple[Any, ...]:
    """Natural order (part-2, part-10), with rotated copies before their file and oldest first."""
    name = parse_name(path)
    if name.date:
        return natural(name.base), 0, natural(name.date)
    if name.number:
        return natural(name.base), 1, [-number_of(path)]
    return natural(name.base), 3 if name.base == path else 2, []


def number_of(path: str) -> int:
    number = parse_name(path, True).number or ""
    return int(number) if number.isdigit() else 0


def natural(text: str) -> list[Any]:
    parts: list[Any] = _NUMBERS.split(text)
    parts[1::2] = map(int, parts[1::2])
    return parts
