"""A run's counts to and from their saved form."""

from streamprf.counters.base import Counter
from streamprf.counters.tally import Cells
from streamprf.monitor.aggregates import Aggregates
from streamprf.monitor.digest import Resolution
from streamprf.monitor.plan import ALL, WHOLE, Group, Plan
from streamprf.state import codec
from streamprf.state.format import SavedBoundaries, SavedCells, SavedCounts, SavedStep


def encode(counts: Aggregates) -> SavedCounts:
    windows = {
        name: [(group, codec.encode(each)) for group, each in window.groups.items()]
        for name, window in counts.windows.items()
    }
    since = {name: list(window.since.items()) for name, window in counts.windows.items() if window.since}
    saved = SavedCounts(counts.size, counts.newest, counts.scored, counts.totals, windows, None, since)
    if held := counts.boundaries:
        names: dict[Resolution, str] = {
            resolution: windows[0].definition.name for resolution, windows in counts.by_resolution.items()
        }
        ahead = [
            SavedStep(
                tick,
                resolution.withheld_from or names[resolution],
                group,
                codec.encode_cells(cells),
                bool(resolution.withheld_from),
            )
            for tick, step in held.ahead.items()
            for (resolution, group), cells in step.items()
        ]
        marks = [
            (
                boundary,
                {
                    name: [(group, codec.encode_cells(cells)) for group, cells in groups.items()]
                    for name, groups in mark.items()
                },
            )
            for boundary, mark in held.marks.items()
        ]
        saved.boundaries = SavedBoundaries(
            held.emitted, held.settled, held.front, ahead, marks, sorted(held.blurred)
        )
    return saved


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
