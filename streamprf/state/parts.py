"""Bring a saved window up to date with the parts that commits have set since it was written whole."""

from collections.abc import Iterable
from typing import Any

from streamprf.counters.tally import frozen


def take_parts(window: dict[str, Any], parts: Iterable[Any]) -> None:
    """A part is a counter's `[cell, tally]`, a time window's `[tick, cells]`, or a count window's events."""
    match window["kind"]:
        case "counter":
            window["cells"] = [(cell, tally) for cell, tally in _last_of(window["cells"], parts) if tally]
        case "time_window":
            ticks = _last_of(window["ticks"], parts)
            window["ticks"] = [row for row in ticks if row[0] > window["newest"] - window["span"]]
        case _:
            _keep_last_events(window, parts)


def _last_of(rows: list[Any], parts: Iterable[Any]) -> Iterable[Any]:
    return {frozen(row[0]): row for row in (*rows, *parts)}.values()


def _keep_last_events(window: dict[str, Any], parts: Iterable[Any]) -> None:
    runs, size = [window, *parts], window["size"]
    events: list[Any] = []
    weights: list[float] = []
    for run in runs:
        keys = list(map(frozen, run["keys"]))
        events += [keys[index] for index in run["events"]]
        weights += run["weights"] or [1] * len(run["events"])
    window["keys"] = list(dict.fromkeys(events[-size:]))
    indexes = {key: index for index, key in enumerate(window["keys"])}
    window["events"] = [indexes[event] for event in events[-size:]]
    window["weights"] = weights[-size:] if any(run["weights"] is not None for run in runs) else None
