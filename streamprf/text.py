"""Users' text, made safe to show."""

import re
from collections.abc import Iterable


def printable(value: object) -> str:
    r"""Spell out control characters, so that no label can move a cursor or break a line.

    >>> print(printable("café\x1b[31m\n"))
    café\x1b[31m\n
    """
    text = str(value)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def encodable(text: str) -> str:
    r"""Spell out lone surrogates, which UTF-8 cannot hold.

    >>> print(encodable("caf\udce9"))
    caf\udce9
    """
    return text.encode(errors="backslashreplace").decode()


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def signed(change: float) -> str:
    """
    >>> signed(0.0123), signed(-0.0004)
    ('+0.012', '0')
    """
    return f"{change:+.3f}" if round(change, 3) else "0"


def naturally(value: object) -> list[tuple[int, str]]:
    """A sort key that reads digits as numbers, since a log's labels are all text.

    >>> sorted(["v10", "v2", "a"], key=naturally)
    ['a', 'v2', 'v10']
    """
    parts = re.split(r"([0-9]+)", str(value))
    return [(len(part) * (index % 2), part) for index, part in enumerate(parts)]


def quote(value: object) -> str:
    """A value as a message cites it."""
    return shorten(repr(value), 80)


def suggest(word: str, choices: Iterable[str], most: int = 20) -> str:
    """The mend for an unknown name.

    >>> suggest("windws", ["every", "windows"])
    "did you mean 'windows'?"
    """
    from difflib import get_close_matches

    names = list(choices)
    if close := get_close_matches(word.lower(), names, n=1):
        return f"did you mean {quote(close[0])}?"
    return "choose from " + ", ".join(map(printable, names[:most])) + (", …" if len(names) > most else "")
