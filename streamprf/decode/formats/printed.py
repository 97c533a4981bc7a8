"""A Python value as `logging` prints it. It is parsed, and nothing in it is evaluated.

An unknown object becomes `{"repr": text}`, which spoils a row only if a column is read from it.
"""

import codecs
import re
from contextlib import suppress
from datetime import date, datetime
from operator import itemgetter
from typing import Any

import msgspec

LONGEST, DEEPEST = 1 << 20, 50  # characters, and brackets within brackets

_TOKEN = re.compile(
    r"""\s*+(?:
        (?P<text>b?(?:'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"))
      | (?P<number>[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?+)
      | (?P<name>-?[A-Za-z_][\w.]*+)
      | (?P<object><(?:[^<>]++|<[^<>]*+>)*+>|\.\.\.)
      | (?P<mark>\S|\Z)
    )""",
    re.X,
)
_ESCAPE = re.compile(r"""\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}|[\\'"nrt])""")
_CLOSING = {"{": "}", "[": "]", "(": ")"}
_NAMES: dict[str, Any] = {"True": True, "False": False, "None": None, "True_": True, "False_": False}
_NAMES |= {name: float(name) for name in ("nan", "inf", "-inf")}
# Calls that stand for their first argument
_WRAPPER = re.compile(
    r"(?:float|u?int)\d*|(?:bool|str|bytes)_?|[aA]rray|tensor|Decimal|UUID|Timestamp|datetime64"
)
_NUMPY_SCALAR = re.compile(r"np\.(?:float|int)\d+\(([\d.e+-]+)\)")
_UTC = [{"repr": name} for name in ("datetime.timezone.utc", "<UTC>")]


class CutShort(ValueError):
    """The text ends inside the value."""


def parse_printed(text: str) -> Any:
    """Raises a ValueError that says what is wrong.

    >>> parse_printed("{'ok': np.True_, 'p': array([0.25, 1.  ], dtype=float32), 'at': <Lock at 0x7f>}")
    {'ok': True, 'p': [0.25, 1.0], 'at': {'repr': '<Lock at 0x7f>'}}
    """
    if len(text) > LONGEST:
        raise ValueError(f"a printed dict may have {LONGEST:,} characters at most; log it as JSON")
    with suppress(ValueError, msgspec.DecodeError):
        return _as_json(text)
    reader = _Reader(text)
    value = reader.value(0)
    reader.expect("")
    return value


def _as_json(text: str) -> Any:
    """Most printed dicts differ from JSON only in quotes and a few words, and JSON is far quicker to read."""
    if '"' in text or "\\" in text or "\0" in text or text.count("{") + text.count("[") > DEEPEST:
        raise ValueError("it needs the full parser")
    parts = text.split("'")
    between = _NUMPY_SCALAR.sub(itemgetter(1), "\0".join(parts[::2]))
    between = between.replace("True", "true").replace("False", "false").replace("None", "null")
    parts[::2] = between.split("\0")
    return msgspec.json.decode('"'.join(parts))


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._tokens = text, _TOKEN.finditer(text)
        self._kind: str | None = None
        self._token, self._at = "", 0
        self._advance()

    def value(self, depth: int) -> Any:
        kind, token, start = self._kind, self._token, self._at
        if depth > DEEPEST:
            raise ValueError("it is nested too deeply")
        if kind == "mark" and token not in _CLOSING:
            raise self._unexpected()
        self._advance()
        if kind == "text":
            body = token.removeprefix("b")[1:-1]
            return _ESCAPE.sub(_unescaped, body) if "\\" in body else body
        if kind == "number":
            return int(token) if token.lstrip("+-").isdecimal() else float(token)
        if kind == "mark":
            items, pairs = self._members(token, ":" if token == "{" else None, depth)
            if items and pairs:
                raise ValueError("a key has no value")
            if {"repr": "..."} in items:  # NumPy left some out
                return {"repr": self._text[start : self._at]}
            return items if items or token != "{" else pairs
        name = token.rpartition(".")[2]
        if kind == "name" and self._token == "(":
            self._advance()
            value = _called(name, *self._members("(", "=", depth))
            return {"repr": self._text[start : self._at]} if value is NotImplemented else value
        return _NAMES[name] if kind == "name" and name in _NAMES else {"repr": token}

    def expect(self, mark: str) -> None:
        if self._token != mark:
            raise self._unexpected()
        if mark:
            self._advance()

    def _members(self, opening: str, pairing: str | None, depth: int) -> tuple[list[Any], dict[str, Any]]:
        """Up to the closing bracket: the values that stand alone, and those that have keys."""
        items, pairs, closing = [], {}, _CLOSING[opening]
        while self._token != closing:
            start = self._at
            value = self.value(depth + 1)
            if self._token == pairing:
                key = self._text[start : self._at] if isinstance(value, list | dict) else str(value)
                self._advance()
                pairs[key] = self.value(depth + 1)
            else:
                items.append(value)
            if self._token != closing:
                self.expect(",")
        self._advance()
        return items, pairs

    def _advance(self) -> None:
        match = next(self._tokens)
        self._kind = kind = match.lastgroup or "mark"
        self._token, self._at = match[kind], match.start(kind)

    def _unexpected(self) -> ValueError:
        if self._token in ("", "'", '"'):
            return CutShort("it is cut short")
        return ValueError(f"character {self._at + 1} is out of place")


def _unescaped(match: re.Match[str]) -> str:
    return codecs.decode(match[0], "unicode_escape")


def _called(name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if arguments and _WRAPPER.fullmatch(name):
        return arguments[0]
    zone = keywords.get("tzinfo")
    if name in ("date", "datetime") and (zone is None or zone in _UTC):
        with suppress(TypeError, ValueError, OverflowError):
            moment = date(*arguments) if name == "date" else datetime(*arguments)
            return moment.isoformat() + ("Z" if zone else "")
    return NotImplemented
