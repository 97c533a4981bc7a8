"""A run's counts to and from their saved form. The structs are part of the state's format."""

from msgspec import Struct

from streamprf.counters.base import Counter
from streamprf.counters.tally import Cells
from streamprf.engine.counts import Counts
from streamprf.engine.digest import Feed
from streamprf.engine.plan import ALL, WHOLE, Group, Plan
from streamprf.state import codec
from streamprf.state.codec import Saved, SavedCells


class SavedStep(Struct, array_like=True):
    tick: int
    lane: str  # the first of the lanes that these cells are for
    group: Group
    cells: SavedCells


class SavedBoundaries(Struct):
    emitted: int | None
    settled: int | None
    front: int | None
    ahead: list[SavedStep]
    marks: list[tuple[int, dict[str, list[tuple[Group, SavedCells]]]]]


class SavedCounts(Struct):
    size: int
    newest: int | None
    scored: bool
    totals: dict[str, int]
    lanes: dict[str, list[tuple[Group, Saved]]]
    boundaries: SavedBoundaries | None


def encode(counts: Counts) -> SavedCounts:
    lanes = {
        name: [(group, codec.encode(each)) for group, each in lane.groups.items()]
        for name, lane in counts.lanes.items()
    }
    saved = SavedCounts(counts.size, counts.newest, counts.scored, counts.totals, lanes, None)
    if held := counts.boundaries:
        names: dict[Feed, str] = {feed: lanes[0].spec.name for feed, lanes in counts._fed.items()}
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


def decode(saved: SavedCounts, plan: Plan) -> Counts:
    counts = Counts(plan)
    counts.size, counts.newest, counts.scored = saved.size, saved.newest, saved.scored
    counts.totals = {name: saved.totals[name] for name in counts.totals}
    for name, lane in counts.lanes.items():
        blank = lane.groups[WHOLE]
        for group, each in saved.lanes[name]:
            lane.groups[group] = decoded = codec.decode(each)
            if type(decoded) is not type(blank) or decoded._meaning() != blank._meaning():
                raise ValueError(f"window {name} does not fit the settings")
    if (held := counts.boundaries) and (was := saved.boundaries):
        held.emitted, held.settled, held.front = was.emitted, was.settled, was.front
        for step in was.ahead:
            lane = counts.lanes[step.lane]
            held.hold(step.tick, lane.feed, step.group, codec.decode_cells(step.cells, lane.counter))
        for boundary, mark in was.marks:
            held.mark(
                boundary,
                {name: _cells_by_group(groups, counts.lanes[name].counter) for name, groups in mark.items()},
            )
    for group, counter in counts.lifetime(ALL.name).items():
        counts._note(group, counter._content())
    return counts


def _cells_by_group(groups: list[tuple[Group, SavedCells]], counter: Counter) -> dict[Group, Cells]:
    return {group: codec.decode_cells(cells, counter) for group, cells in groups}
