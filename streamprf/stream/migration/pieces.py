"""Old counts as pieces of time, which new ticks can take in wherever no edge would cut one."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from streamprf.aggregates.aggregates import Aggregates, share_of
from streamprf.aggregates.digest import Resolution
from streamprf.aggregates.grouped_window import GroupedWindow
from streamprf.aggregates.plan import WHOLE, Group, Plan
from streamprf.counters.tally import Cells
from streamprf.stream.migration.groups import Regrouping


class Piece(NamedTuple):
    """Events of one new group, with times from `first` to `last`, both included."""

    first: int
    last: int
    group: Group
    cells: Cells
    tick: int  # the old one


def tick_of(time: int, resolution: Resolution, plan: Plan) -> int:
    if resolution.by_period:
        time = plan.cadence.start_of(time)
    return time * resolution.span // resolution.period if resolution.period else time


def start_of(tick: int, resolution: Resolution) -> int:
    return -(-tick * resolution.period // resolution.span)


class Pieces:
    def __init__(self, counts: Aggregates, regroup: Regrouping) -> None:
        self._counts, self._regroup = counts, regroup
        self._ahead = counts.boundaries.ahead if counts.boundaries else {}
        self._blurred = sorted(counts.boundaries.blurred if counts.boundaries else (), key=_last)

    def span(self, tick: int, resolution: Resolution) -> tuple[int, int]:
        """The first and the last instant at which a tick's events may have been."""
        counts, first = self._counts, start_of(tick, resolution)
        last = (
            counts.plan.cadence.after(first) if resolution.by_period else start_of(tick + 1, resolution)
        ) - 1
        # An earlier migration has filed each piece under its last instant.
        filed = self._blurred[
            bisect_left(self._blurred, first, key=_last) : bisect_right(self._blurred, last, key=_last)
        ]
        first = min([first, *(span[0] for span in filed)])
        return first, last if counts.newest is None else min(last, counts.newest)

    def held(self, window: GroupedWindow) -> list[Piece]:
        """What a window with ticks has taken in."""
        return [
            self._piece(tick, window.resolution, group, window.counter.decode_cells(cells))
            for group, each in self._regroup.parts(window.groups).items()
            for tick, cells in each.to_state()["ticks"]
            if cells and not window.groups[WHOLE].has_left(tick)
        ]

    def ahead(self, key: Resolution) -> list[Piece]:
        """What waits for its boundary under this key."""
        return self._waiting(key, lambda tick, group: self._ahead[tick][key, group])

    def ahead_for(self, window: GroupedWindow) -> list[Piece]:
        """The part of that which this window is to get."""
        return self._waiting(
            window.resolution, lambda tick, group: share_of(window, self._ahead[tick], group)
        )

    def finest(self, *, sweep: bool) -> Resolution:
        """The key under which all that waits has its shortest pieces."""
        plain = (each for each in self._counts.by_resolution if each.sweep == sweep and not each.half_life)
        return min(plain, key=lambda each: each.by_period)

    def _waiting(self, key: Resolution, cells_at: Callable[[int, Group], Cells]) -> list[Piece]:
        return [
            self._piece(tick, key, group, cells)
            for tick, step in self._ahead.items()
            for resolution, group in step
            if resolution == key and (cells := cells_at(tick, group))
        ]

    def _piece(self, tick: int, resolution: Resolution, group: Group, cells: Cells) -> Piece:
        return Piece(*self.span(tick, resolution), self._regroup(group), cells, tick)


def _last(span: tuple[int, int]) -> int:
    return span[1]
