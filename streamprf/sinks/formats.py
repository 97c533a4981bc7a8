"""Snapshot lines as JSON Lines and as CSV, and alert events in words."""

import csv
import hashlib
import io
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from streamprf.aggregates.lines import Line
from streamprf.alerts.events import AlertEvent, moment_record
from streamprf.sinks.chat import for_chat
from streamprf.state.format import SavedRule
from streamprf.text import quote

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
        elif key == "onsets":
            cells[key] = _ENCODER.encode(value).decode() if value else None
        elif key != "classes":
            cells[key] = str(value).lower() if isinstance(value, bool) else value
    return cells


def as_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def alert_text(event: AlertEvent) -> str:
    rule, firing = event.rule, event.status == "firing"
    whose = "".join(f" for {column}={quote(value)}" for column, value in event.group.items())
    metric = rule.metric + ("" if rule.label is None else f" of class {quote(rule.label)}")
    value = "undefined" if event.value is None else f"{event.value:.4g}"
    when = event.time or f"event {event.events:,}"
    if event.onset is None:
        state = f"{metric} is {value}"
        moment = "its window is empty" if event.n is None else f"n {event.n:,.0f}, at {when}"
    else:
        onset = onset_text(moment_record(event.onset))
        state, moment = (
            f"{metric} {'has been' if firing else 'averaged'} {value} since about {onset}",
            f"at {when}",
        )
    if firing or (event.unsure and event.value is not None):
        state += f", {'' if firing else 'still '}{_bound(rule)}"
    reason = ", but only for want of evidence" if event.unsure else ""
    return f"alert {rule.name} {'is firing' if firing else 'has cleared'}{whose}{reason}: {state} ({moment})"


def onset_text(onset: dict[str, Any]) -> str:
    return str(onset["time"] or f"event {onset['events']:,}")


def _bound(rule: SavedRule) -> str:
    if rule.drop is not None:
        return f"{f'more than {rule.drop:g} ' if rule.drop else ''}below its earlier level"
    return f"above {rule.above:g}" if rule.below is None else f"below {rule.below:g}"


def alert_record(event: AlertEvent, shard: str) -> dict[str, Any]:
    """The public form. Its id is the same whenever this shard comes to the same event."""
    rule = event.rule
    record = {"alert": rule.name, "status": event.status, "metric": rule.metric, "value": event.value}
    rest = {"window": rule.window, "group": event.group, "time": event.time, "events": event.events}
    name = hashlib.sha256(ascii((shard, record, rest)).encode()).hexdigest()[:12]
    onset = event.onset and moment_record(event.onset)
    return {"id": name, **record, **rest, "onset": onset, "text": for_chat(alert_text(event))}


def _as_text(value: str | None) -> str | None:
    """Keep a spreadsheet from running the text."""
    return f"'{value}" if value and value.startswith(_FORMULA_STARTS) else value
