"""Snapshot lines as JSON Lines and as CSV, and alert events as records."""

import csv
import hashlib
import io
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from streamprf.aggregates.lines import Line
from streamprf.alerts.events import AlertEvent, moment_record
from streamprf.sinks.chat import for_chat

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
            # An empty group cell alone could mean the whole stream, or a group whose value is null.
            cells["scope"] = "group" if value else "stream"
            cells |= {f"group.{name}": _as_text(value.get(name)) for name in group_by}
        elif key.endswith("_ci"):
            cells[f"{key}_low"], cells[f"{key}_high"] = value or (None, None)
        elif key == "alerts":
            cells[key] = _as_text("|".join(value))
        elif key == "monitor":
            cells[key] = _as_text(value)
        elif key in ("onsets", "alert_classes"):
            cells[key] = _ENCODER.encode(value).decode() if value else None
        elif key != "classes":
            cells[key] = str(value).lower() if isinstance(value, bool) else value
    return cells


def as_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def alert_record(event: AlertEvent, shard: str) -> dict[str, Any]:
    """The public form. Its id is the same whenever this shard comes to the same event."""
    finding, is_firing = event.finding, event.verdict == "firing"
    record = {
        "alert": event.alert,
        "status": "firing" if is_firing else "cleared",
        **({} if is_firing else {"reason": event.verdict}),
        "metric": finding.metric,
        "value": finding.value,
        "window": finding.window,
        "group": event.group,
        **moment_record(event.moment),
        "onset": finding.onset and moment_record(finding.onset),
        **(finding.more or {}),
    }
    name = hashlib.sha256(ascii((shard, record)).encode()).hexdigest()[:12]
    monitor = {"monitor": event.monitor} if event.monitor else {}
    return {"id": name, **monitor, **record, "text": for_chat(event.text)}


def _as_text(value: str | None) -> str | None:
    """Keep a spreadsheet from running the text."""
    return f"'{value}" if value and value.startswith(_FORMULA_STARTS) else value
