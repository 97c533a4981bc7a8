"""A run's counts to and from their saved form, and what has changed in that since the last commit."""

from collections.abc import Iterator
from typing import Any

from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.boundaries import Mark
from streamprf.aggregates.digest import Resolution
from streamprf.aggregates.grouped_window import GroupedWindow
from streamprf.aggregates.plan import ALL, WHOLE, Group, Plan
from streamprf.counters.base import Counter
from streamprf.counters.tally import Cells
from streamprf.state import codec
from streamprf.state.changes import Change, Route, Row
from streamprf.state.format import SavedBoundaries, SavedCells, SavedCounts, SavedStep

_CONTENT: Route = ("shards", 0, "content")
_COUNTS: Route = ("shards", 0, "run", "counts")
_BOUNDARIES: Route = (*_COUNTS, "boundaries")


def encode(counts: Aggregates) -> SavedCounts:
    windows = {
        name: [(group, codec.encode(each)) for group, each in window.groups.items()]
        for name, window in counts.windows.items()
    }
    since = {name: list(window.since.items()) for name, window in counts.windows.items() if window.since}
    saved = SavedCounts(counts.size, counts.newest, counts.scored, counts.totals, windows, None, since)
    if held := counts.boundaries:
        ahead = [
            _step(counts, tick, resolution, group, cells)
            for tick, step in held.ahead.items()
            for (resolution, group), cells in step.items()
        ]
        marks = [(boundary, _mark(mark)) for boundary, mark in held.marks.items()]
        saved.boundaries = SavedBoundaries(
            held.emitted, held.settled, held.front, ahead, marks, sorted(held.blurred)
        )
    return saved


def small_parts(counts: Aggregates) -> dict[Route, Any]:
    """What `changes` leaves out, since it is as quick to compare."""
    parts = {(*_COUNTS, name): getattr(counts, name) for name in ("size", "newest", "scored", "totals")}
    if held := counts.boundaries:
        parts |= {(*_BOUNDARIES, name): getattr(held, name) for name in ("emitted", "settled", "front")}
        parts[*_BOUNDARIES, "blurred"] = sorted(held.blurred)
    return parts


def changes(counts: Aggregates) -> Iterator[Change]:
    """What has changed in a run's state since `counts.note_changes`."""
    assert counts.total is not None
    for parts in (counts.total.changed or {}).values():
        yield Change("update", _CONTENT, _news(counts.total, WHOLE, parts))
    for name, window in counts.windows.items():
        for group, parts in (window.changed or {}).items():
            route = (*_COUNTS, "lanes", name, Row(group))
            if group not in window.groups:
                yield Change("drop", route)
            elif parts is None:
                yield Change("set", route, (group, codec.encode(window.groups[group])))
            else:
                yield Change("update", (*route, 1), _news(window, group, parts))
    if held := counts.boundaries:
        for tick, resolution, group in held.changed_steps or ():
            cells = held.ahead.get(tick, {}).get((resolution, group))
            step = _step(counts, tick, resolution, group, cells or {})
            route = (*_BOUNDARIES, "ahead", Row((tick, step.window, group, step.withheld)))
            yield Change("drop", route) if cells is None else Change("set", route, step)
        for boundary in held.changed_marks or ():
            route, mark = (*_BOUNDARIES, "marks", Row(boundary)), held.marks.get(boundary)
            yield Change("drop", route) if mark is None else Change("set", route, (boundary, _mark(mark)))


def _news(window: GroupedWindow, group: Group, parts: Any) -> dict[str, Any]:
    """The value of an update. `GroupedWindow.changed` says what `parts` are."""
    if window.definition.has_ticks:
        return dict(window.groups[group].state_at(parts))
    if window.definition.kind == "count":
        state = parts.to_state()
        return {name: state[name] for name in ("keys", "events", "weights")}
    cells = window.groups[group].to_cells()
    return {"cells": codec.encode_cells({cell: cells.get(cell, 0) for cell in parts})}


def _step(counts: Aggregates, tick: int, resolution: Resolution, group: Group, cells: Cells) -> SavedStep:
    name = resolution.withheld_from or counts.by_resolution[resolution][0].definition.name
    return SavedStep(tick, name, group, codec.encode_cells(cells), bool(resolution.withheld_from))


def _mark(mark: Mark) -> dict[str, list[tuple[Group, SavedCells]]]:
    return {
        name: [(group, codec.encode_cells(cells)) for group, cells in groups.items()]
        for name, groups in mark.items()
    }


def decode(saved: SavedCounts, plan: Plan) -> Aggregates:
    counts = Aggregates(plan)
    counts.size, counts.newest, counts.scored = saved.size, saved.newest, counts.scored or saved.scored
    counts.totals = {name: saved.totals[name] for name in counts.totals}
    for name, window in counts.windows.items():
        empty, window.since = window.groups[WHOLE], dict(saved.since.get(name, ()))
        for group, each in saved.windows[name]:
            window.groups[group] = decoded = codec.decode(each)
            if type(decoded) is not type(empty) or decoded.merge_settings() != empty.merge_settings():
                raise ValueError(f"window {name} does not fit the settings")
    if (held := counts.boundaries) and (was := saved.boundaries):
        held.emitted, held.settled, held.front = was.emitted, was.settled, was.front
        held.blurred = set(was.blurred)
        for step in was.ahead:
            window = counts.windows[step.window]
            key = window.withheld if step.withheld else window.resolution
            held.hold(step.tick, key, step.group, codec.decode_cells(step.cells, window.counter))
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
    return {group: codec.decode_cells(cells, counter) for group, cells in groups}
