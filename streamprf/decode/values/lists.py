"""A list in a cell of text, as JSON, Python, NumPy, Postgres, Spark or Go writes it.

It is respelled as Python would print it, with commas between its items and quotes around its words.
"""

import json
import re
from contextlib import suppress
from typing import Any

from streamprf.decode.values.printed import QUOTED, parse_printed

_LITERAL = rf"{QUOTED}|np\.\w+\((?:{QUOTED}|[\w.+-]++)\)|np\.(?:True|False)_|True|False|-?\d++(?:\.\d*+)?"
_ITEM = rf"""(?:{_LITERAL})(?=\s*+(?:,|\Z))|[^\s,'"\[\]{{}}][^,'"\[\]{{}}]*+"""
_SPACED = re.compile(rf"(?:{_LITERAL})(?:\s++(?:{_LITERAL}))*+")
_LISTED = re.compile(rf"(?:\s*+(?:{_ITEM})\s*+(?:,|\Z))*+")
_CLOSERS = {"[": "]", "{": "}", "(": ")"}


class Words(list[Any]):
    """The items of `[a b]` as Go means it. Spark means one label by it."""

    def __init__(self, text: str) -> None:
        super().__init__(_values(text.split()))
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
    if re.match(rf"{{\s*(?:{_LITERAL})\s*:", text):
        return parse_printed(text)
    inside = text[1:-1].strip()
    if _SPACED.fullmatch(inside):
        return _values(re.findall(_LITERAL, inside))
    if not _LISTED.fullmatch(inside):
        raise ValueError
    items = [item.strip() for item in re.findall(_ITEM, inside)]
    if len(items) == 1 and len(inside.split()) > 1 and not re.fullmatch(_LITERAL, items[0]):
        return Words(_values(items)[0])
    if len(items) > 1 and set(items) <= {"t", "f"}:  # Postgres' booleans
        return [item == "t" for item in items]
    return _values(items)


def _values(items: list[str]) -> Any:
    return parse_printed(f"[{','.join(map(_as_python, items))}]")


def _as_python(item: str) -> str:
    if item.lower() in ("true", "false"):
        return item.title()
    if re.fullmatch(_LITERAL, item) and not re.match(r"-?0\d", item):
        return item
    # NumPy shortens long arrays, and maps have other spellings than JSON's.
    if item == "..." or re.search("->|=|:(?: |true|false)", item):
        raise ValueError
    return repr(item)
