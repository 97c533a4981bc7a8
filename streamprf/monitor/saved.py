"""A run's counts to and from their saved form."""

from streamprf.counters.base import Counter
from streamprf.counters.tally import Cells
from streamprf.monitor.aggregates import Aggregates
from streamprf.monitor.digest import Feed
from streamprf.monitor.plan import ALL, WHOLE, Group, Plan
from streamprf.state import codec
from streamprf.state.format import SavedBoundaries, SavedCells, SavedCounts, SavedStep


def encode(counts: Aggregates) -> SavedCounts:
    windows = {
        name: [(group, codec.encode(each)) for group, each in window.groups.items()]
        for name, window in counts.windows.items()
    }
    saved = SavedCounts(counts.size, counts.newest, counts.scored, counts.totals, windows, None)
    if held := counts.boundaries:
        names: dict[Feed, str] = {feed: windows[0].spec.name for feed, windows in counts._fed.items()}
        ahead = [
            SavedStep(tick, names[feed], group, codec.encode_cells(cells))
            for tick, step in held.ahead.items()
            for (feed, group), cells in step.items()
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
        saved.boundaries = SavedBoundaries(held.emitted, held.settled, held.front, ahead, marks)
    return saved


def decode(saved: SavedCounts, plan: Plan) -> Aggregates:
    counts = Aggregates(plan)
    counts.size, counts.newest, counts.scored = saved.size, saved.newest, saved.scored
    counts.totals = {name: saved.totals[name] for name in counts.totals}
    for name, window in counts.windows.items():
        blank = window.groups[WHOLE]
        for group, each in saved.windows[name]:
            window.groups[group] = decoded = codec.decode(each)
            if type(decoded) is not type(blank) or decoded._meaning() != blank._meaning():
                raise ValueError(f"window {name} does not fit the settings")
    if (held := counts.boundaries) and (was := saved.boundaries):
        held.emitted, held.settled, held.front = was.emitted, was.settled, was.front
        for step in was.ahead:
            window = counts.windows[step.window]
            held.hold(step.tick, window.feed, step.group, codec.decode_cells(step.cells, window.counter))
        for boundary, mark in was.marks:
            held.mark(
                boundary,
                {
                    name: _cells_by_group(groups, counts.windows[name].counter)
                    for name, groups in mark.items()
                },
            )
    for group, counter in counts.lifetime(ALL.name).items():
        counts._note(group, counter._content())
    return counts


def _cells_by_group(groups: list[tuple[Group, SavedCells]], counter: Counter) -> dict[Group, Cells]:
    return {group: codec.decode_cells(cells, counter) for group, cells in groups}
