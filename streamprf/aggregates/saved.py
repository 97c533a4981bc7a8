"""A run's counts to and from their saved form, and what has changed in that since the last commit."""

import json
from collections.abc import Iterator
from typing import Any

from streamprf.aggregates import labelling
from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.boundaries import Mark
from streamprf.aggregates.digest import Resolution
from streamprf.aggregates.grouped_window import GroupedWindow
from streamprf.aggregates.plan import ALL, WHOLE, WITHDRAWN, Group, Plan
from streamprf.counters.base import Counter
from streamprf.counters.tally import Cells, encode_cells
from streamprf.state import codec
from streamprf.state.changes import Entry, Key
from streamprf.state.format import SavedBoundaries, SavedCells, SavedCounts, SavedStep

_name = json.JSONEncoder(separators=(",", ":")).encode  # of a group or a cell, in a key


def encode(counts: Aggregates) -> SavedCounts:
    saved = outline(counts)
    saved.windows = {
        name: [(group, codec.encode(each)) for group, each in window.groups.items()]
        for name, window in counts.windows.items()
    }
    if (held := counts.boundaries) and saved.boundaries:
        saved.boundaries.ahead = [
            _step(counts, tick, resolution, group, cells)
            for tick, step in held.ahead.items()
            for (resolution, group), cells in step.items()
        ]
        saved.boundaries.marks = [(boundary, _mark(mark)) for boundary, mark in held.marks.items()]
    return saved


def outline(counts: Aggregates) -> SavedCounts:
    """All but the windows, the waiting steps and the marks."""
    since = {name: list(window.since.items()) for name, window in counts.windows.items() if window.since}
    saved = SavedCounts(counts.size, counts.newest, counts.scored, counts.totals, {}, None, since)
    if held := counts.boundaries:
        saved.boundaries = SavedBoundaries(
            held.emitted, held.settled, held.front, [], [], sorted(held.blurred)
        )
    return saved


def entries(counts: Aggregates) -> Iterator[Entry]:
    """What `outline` leaves out, under the keys of a live state."""
    saved = encode(counts)
    windows = {name: {_name(group): each for group, each in groups} for name, groups in saved.windows.items()}
    yield ("windows",), windows
    yield ("steps",), {_step_name(step): step for step in saved.boundaries.ahead} if saved.boundaries else {}
    yield ("marks",), {str(mark[0]): mark for mark in saved.boundaries.marks} if saved.boundaries else {}


def changed_entries(counts: Aggregates) -> Iterator[Entry]:
    """Those that have changed since `counts.note_changes`."""
    for name, window in counts.windows.items():
        for group, parts in (window.changed or {}).items():
            key = "windows", name, _name(group)
            if group not in window.groups:
                yield key, None
            elif parts is None:
                yield key, codec.encode(window.groups[group])
            else:
                yield from _parts(key, window, group, parts, counts.size)
    if held := counts.boundaries:
        for tick, resolution, group in held.changed_steps or ():
            cells = held.ahead.get(tick, {}).get((resolution, group))
            step = _step(counts, tick, resolution, group, cells or {})
            yield ("steps", _step_name(step)), None if cells is None else step
        for boundary in held.changed_marks or ():
            mark = held.marks.get(boundary)
            yield ("marks", boundary), None if mark is None else (boundary, _mark(mark))


def _parts(key: Key, window: GroupedWindow, group: Group, parts: Any, events: int) -> Iterator[Entry]:
    """`GroupedWindow.changed` says what `parts` are. `events` is the number counted so far."""
    if window.definition.has_ticks:
        state = window.groups[group].state_at(parts)
        yield (*key, "newest"), state["newest"]
        yield from (((*key, "parts", row[0]), row) for row in state["ticks"])
    elif window.definition.kind == "count":
        state = parts.to_state()
        yield (*key, "parts", events), {name: state[name] for name in ("keys", "events", "weights")}
    else:
        cells = window.groups[group].to_cells()
        rows = encode_cells({cell: cells.get(cell, 0) for cell in parts})
        yield from (((*key, "parts", _name(row[0])), row) for row in rows)


def _step_name(step: SavedStep) -> str:
    return _name((step.tick, step.window, step.group, step.withheld))


def _step(counts: Aggregates, tick: int, resolution: Resolution, group: Group, cells: Cells) -> SavedStep:
    name = resolution.withheld_from or counts.by_resolution[resolution][0].definition.name
    return SavedStep(tick, name, group, encode_cells(cells), bool(resolution.withheld_from))


def _mark(mark: Mark) -> dict[str, list[tuple[Group, SavedCells]]]:
    return {
        name: [(group, encode_cells(cells)) for group, cells in groups.items()]
        for name, groups in mark.items()
    }


def decode(saved: SavedCounts, plan: Plan) -> Aggregates:
    counts = Aggregates(plan)
    counts.size, counts.newest, counts.scored = saved.size, saved.newest, counts.scored or saved.scored
    totals = dict.fromkeys(labelling.TOTALS, 0) | saved.totals  # earlier releases did not keep those
    counts.totals = {name: totals[name] for name in counts.totals}
    for name, window in counts.windows.items():
        empty, window.since = window.groups[WHOLE], dict(saved.since.get(name, ()))
        for group, each in saved.windows.get(name, ()) if name == WITHDRAWN.name else saved.windows[name]:
            window.groups[group] = decoded = codec.decode(each)
            if type(decoded) is not type(empty) or decoded.merge_settings() != empty.merge_settings():
                raise ValueError(f"window {name} does not fit the settings")
    if (held := counts.boundaries) and (was := saved.boundaries):
        held.emitted, held.settled, held.front = was.emitted, was.settled, was.front
        held.blurred = set(was.blurred)
        for step in was.ahead:
            window = counts.windows[step.window]
            key = window.withheld if step.withheld else window.resolution
            held.hold(step.tick, key, step.group, window.counter.decode_cells(step.cells))
        for boundary, mark in was.marks:
            held.mark(
                boundary,
                {
                    name: _cells_by_group(groups, counts.windows[name].counter)
                    for name, groups in mark.items()
                },
            )
    for group, counter in counts.lifetime(ALL.name).items():
        counts.note(group, counter.to_cells())
    return counts


def _cells_by_group(groups: list[tuple[Group, SavedCells]], counter: Counter) -> dict[Group, Cells]:
    return {group: counter.decode_cells(cells) for group, cells in groups}
