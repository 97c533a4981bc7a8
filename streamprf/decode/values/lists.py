"""A list in a cell of text, as JSON, Python, NumPy, Postgres, Spark or Go writes it."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LITERAL = rf"{_QUOTED}|np\.\w+\((?:{_QUOTED}|[\w.+-]++)\)|np\.(?:True|False)_|True|False|-?\d++(?:\.\d*+)?"
_BARE = r"""[^,'"\[\]{}]++"""
_SPACED = re.compile(rf"(?:{_LITERAL})(?:\s++(?:{_LITERAL}))*+")
_NEXT_ITEM = re.compile(rf"\s*+((?:{_LITERAL})(?=\s*+(?:,|\Z))|{_BARE})\s*+(?:,|\Z)")
_CLOSERS = {"[": "]", "{": "}", "(": ")"}


class Words(list[Any]):
    """The items of `[a b]` as Go means it. Spark means one label by it."""

    def __init__(self, text: str) -> None:
        super().__init__(map(_value, text.split()))
        self.text = text


def is_list(text: str) -> bool:
    """Parentheses alone make no tuple: `(other)` is a label."""
    is_tuple = text.startswith("(") and text.endswith(")") and "," in text
    return is_tuple or text.startswith(("[", "{")) or text in ("()", "set()")


def parse_list(text: str) -> Any:
    """A list with its repeats, or a dict. Raises a ValueError for what is broken.

    >>> [parse_list(text) for text in ("['a' 'b']", "{1,0,1}", "[New York, 007]", "(np.str_('a'),)")]
    [['a', 'b'], [1, 0, 1], ['New York', '007'], ['a']]
    """
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    text = text.removeprefix("set")
    if text[-1] != _CLOSERS[text[0]]:
        raise ValueError
    if text[0] == "{" and re.match(rf"{{\s*(?:{_LITERAL})\s*:", text):
        return _evaluated(text)
    inside = text[1:-1].strip()
    items = re.findall(_LITERAL, inside) if _SPACED.fullmatch(inside) else _split(inside)
    has_words = len(items) == 1 and not re.fullmatch(_LITERAL, items[0]) and len(items[0].split()) > 1
    if "..." in (items[0].split() if has_words else items):  # NumPy shortens long arrays
        raise ValueError
    if has_words:
        return Words(_value(items[0]))
    if len(items) > 1 and set(items) <= {"t", "f"}:  # Postgres' booleans
        return [item == "t" for item in items]
    return list(map(_value, items))


def _split(inside: str) -> list[str]:
    items, at = [], 0
    while at < len(inside):
        if not (match := _NEXT_ITEM.match(inside, at)):
            raise ValueError
        items.append(match[1].strip())
        at = match.end()
    return items


def _value(item: str) -> Any:
    if (word := item.removeprefix("np.").removesuffix("_").lower()) in ("true", "false"):
        return word == "true"
    if not re.fullmatch(_LITERAL, item) or re.match(r"-?0\d", item):
        if re.search("->|=|:(?: |true|false)", item):  # an entry of a map, in some spelling other than JSON's
            raise ValueError
        return item
    return _evaluated(item.partition("(")[2][:-1] if item.startswith("np.") else item)


def _evaluated(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError from None
