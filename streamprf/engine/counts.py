"""All that a run has counted. It takes events and digests, merges, and shows itself as of a time."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from typing import Any

from streamprf.counters.tally import Cells, events
from streamprf.engine.boundaries import Boundaries, Mark, Step
from streamprf.engine.digest import Digest, Feed, Keyed, later
from streamprf.engine.lanes import Lane
from streamprf.engine.plan import ALL, SWEEP, WHOLE, Group, Plan

Counters = dict[str, dict[Group, Any]]  # by the lane's name, then by group

ROW_TOTALS = ("rejected", "unlabelled", "late")
JOIN_TOTALS = ("pending", "expired", "unmatched", "duplicates")


def sweep_is_whole(counters: Counters) -> bool:
    """Whether every event had a score. Files and shards may differ in that."""
    return bool(counters[SWEEP.name][WHOLE].n == counters[ALL.name][WHOLE].n)


class Counts:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.lanes = {spec.name: Lane(spec, plan) for spec in plan.lanes}
        self.boundaries = Boundaries(plan) if plan.every_time else None
        self.totals = dict.fromkeys(ROW_TOTALS + JOIN_TOTALS * plan.joined, 0)
        self.size = 0  # events, those that wait for their boundary included
        self.newest: int | None = None
        self.scored = False
        self.groups: set[Group] = set()
        self.classes: set[str] = set(plan.labels or ())
        self._in_order = [lane for lane in self.lanes.values() if lane.spec.follows_order]
        self._fed: dict[Feed, list[Lane]] = {}
        for lane in self.lanes.values():
            if not lane.spec.follows_order:
                self._fed.setdefault(lane.feed, []).append(lane)

    @property
    def has_events(self) -> bool:
        """Whether any row was counted, or waits for its truth."""
        return bool(self.size or self.totals.get("pending"))

    def add(self, digest: Digest) -> None:
        self.size += digest.size
        self.newest = later(self.newest, digest.newest)
        boundaries = self.boundaries
        for feed, table in digest.tables.items():
            lanes = self._fed[feed]
            self.scored |= feed.sweep
            for (tick, group), totals in table.items():
                cells = lanes[0].counter._spread(totals)
                if lanes[0].spec is ALL:
                    self._note(group, cells)
                if boundaries is None or boundaries.is_late(tick):
                    for lane in lanes:
                        lane.add(tick, group, cells)
                    if boundaries is not None and lanes[0].spec is ALL:
                        self.totals["late"] += int(events(sum(totals.values())))
                        boundaries.settled = later(boundaries.settled, tick)
                else:
                    boundaries.hold(tick, feed, group, cells)

    def extend(self, keyed: Keyed) -> None:
        """Feed the windows that follow the order of reading, noting what they hold at each boundary."""
        if not self._in_order:
            return
        start = 0
        if self.boundaries is not None and keyed.time is not None:
            for row, boundary in self.boundaries.crossings(keyed.time):
                for lane in self._in_order if row > start else ():
                    lane.extend(keyed[start:row])
                self.boundaries.mark(boundary, self._mark())
                start = row
        for lane in self._in_order:
            lane.extend(keyed[start:] if start else keyed)

    def cross(self, boundary: int) -> Counters:
        """Move on to a boundary for good, and show the counts before it."""
        assert self.boundaries is not None
        steps, mark = self.boundaries.cross(boundary)
        self._settle(steps)
        counters = self.advanced(boundary)
        for name, groups in (mark or {}).items():
            counters[name] = {group: self.lanes[name].holding(cells) for group, cells in groups.items()}
        return counters

    def advanced(self, time: int | None) -> Counters:
        """Move the windows on to `time` for good, and show them."""
        for lane in self.lanes.values():
            if lane.spec.follows_time and time is not None:
                lane.advance(time, boundary=self.boundaries is not None)
        return {name: lane.present() for name, lane in self.lanes.items()}

    def preview(self, time: int | None) -> Counters:
        """Show everything read so far as of `time`, and change nothing."""
        ahead = self.boundaries.ahead if self.boundaries else {}
        twin = Counts(self.plan)
        for name, lane in self.lanes.items():
            moves = lane.spec.follows_time or (bool(ahead) and not lane.spec.follows_order)
            twin.lanes[name].groups = (
                {group: copy(each) for group, each in lane.groups.items()} if moves else lane.groups
            )
        twin._settle(ahead.items(), until=None if time is None or not ahead else time // self.plan.step)
        return twin.advanced(time)

    def merge(self, other: Counts) -> None:
        """Add another shard's counts, leaving out the windows that this plan does not have."""
        for name, lane in self.lanes.items():
            lane.merge(other.lanes[name].groups)
        for name in self.totals:
            self.totals[name] += other.totals[name]
        self.size += other.size
        self.newest, self.scored = later(self.newest, other.newest), self.scored or other.scored
        if self.boundaries and other.boundaries:
            self.boundaries.emitted = later(self.boundaries.emitted, other.boundaries.emitted)
            self._settle(other.boundaries.ahead.items())

    def steps_held(self) -> int:
        windows = (lane.groups.values() for lane in self.lanes.values() if lane.spec.kind == "time")
        in_windows = max((sum(len(window._ticks) for window in each) for each in windows), default=0)
        return in_windows + (self.boundaries.held if self.boundaries else 0)

    def lifetime(self, name: str = ALL.name) -> dict[Group, Any]:
        """Each group's counter over everything read; for the name `sweep`, its threshold counter."""
        lane = self.lanes[name]
        if not (self.boundaries and self.boundaries.ahead):
            return lane.groups
        twin = Lane(lane.spec, self.plan)
        twin.merge(lane.groups)
        for tick, step in self.boundaries.ahead.items():
            for (feed, group), cells in step.items():
                if feed == lane.feed:
                    twin.add(tick, group, cells)
        return twin.groups

    def _settle(self, steps: Iterable[tuple[int, Step]], until: int | None = None) -> None:
        """Count steps that waited. Those from the tick `until` on stay out of time and decay windows."""
        for tick, step in steps:
            for (feed, group), cells in step.items():
                for lane in self._fed[feed]:
                    if until is None or tick < until or not lane.spec.follows_time:
                        lane.add(tick, group, cells)

    def _mark(self) -> Mark:
        return {
            lane.spec.name: {group: counter._content().copy() for group, counter in lane.present().items()}
            for lane in self._in_order
        }

    def _note(self, group: Group, cells: Cells) -> None:
        if group:
            self.groups.add(group)
        if self.plan.task == "multiclass":
            self.classes.update(*cells)
        elif self.plan.task == "multilabel":
            self.classes.update(cell[1] for cell in cells if cell[0] != "event")
