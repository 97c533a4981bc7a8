"""Snapshot lines as JSON Lines and as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from streamprf.monitor.lines import Line

_ENCODER = msgspec.json.Encoder()
# JSON allows these in a string, but some readers split lines at them.
_LINE_BREAKS = {char.encode(): rb"\u%04x" % ord(char) for char in "\x85\u2028\u2029"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def as_json_lines(lines: Sequence[dict[str, Any]]) -> bytes:
    data = _ENCODER.encode_lines(lines)
    if not data.isascii():
        for char, escaped in _LINE_BREAKS.items():
            data = data.replace(char, escaped)
    return data


def flatten(line: Line, group_by: Sequence[str]) -> dict[str, Any]:
    """A line's CSV cells by column."""
    cells: dict[str, Any] = {}
    for key, value in line.items():
        if key == "group":
            cells["scope"] = "group" if value else "stream"  # an empty cell could be either
            cells |= {f"group.{name}": _as_text(value.get(name)) for name in group_by}
        elif key.endswith("_ci"):
            cells[f"{key}_low"], cells[f"{key}_high"] = value or (None, None)
        elif key == "alerts":
            cells[key] = _as_text("|".join(value))
        elif key != "classes":
            cells[key] = str(value).lower() if isinstance(value, bool) else value
    return cells


def as_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _as_text(value: str | None) -> str | None:
    """Keep a spreadsheet from running the text."""
    return f"'{value}" if value and value.startswith(_FORMULA_STARTS) else value
