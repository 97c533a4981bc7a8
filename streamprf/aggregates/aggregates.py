"""All that a run has counted. It takes events and digests, merges, and shows itself as of a time."""

from __future__ import annotations

import math
from collections.abc import Iterable
from copy import copy
from typing import Any

from streamprf.aggregates import labelling
from streamprf.aggregates.boundaries import Boundaries, Mark, Step
from streamprf.aggregates.digest import Digest, Keyed, Resolution, later
from streamprf.aggregates.grouped_window import GroupedWindow
from streamprf.aggregates.plan import ALL, SWEEP, WHOLE, WITHDRAWN, Group, Plan, WindowSpec
from streamprf.counters.tally import Cells, bump, events, removal

CountersByWindow = dict[str, dict[Group, Any]]  # by the window's name, then by group

ROW_TOTALS = ("rejected", "unlabelled", "late")
JOIN_TOTALS = ("pending", "expired", "unmatched", "duplicates")
_FADED_AWAY = 1e-9  # a share of a decay window's events that cannot be told from rounding


def shown_totals(plan: Plan) -> tuple[str, ...]:
    is_shown = dict.fromkeys(ROW_TOTALS, True) | {"ignored": plan.ignores}
    is_shown |= dict.fromkeys(JOIN_TOTALS, plan.joined) | {
        "defaulted": plan.defaults,
        "corrected": plan.corrects,
    }
    return tuple(name for name in is_shown if is_shown[name])


def sweep_is_whole(counters: CountersByWindow) -> bool:
    """Whether every event had a score. Files and shards may differ in that."""
    return bool(counters[SWEEP.name][WHOLE].n == counters[ALL.name][WHOLE].n)


def whole_sweep(counters: CountersByWindow, window: WindowSpec, group: Group) -> Any:
    """The threshold counter of a group's events in a window, or None if some of them had no score."""
    if (sweep := counters[window.sweep.name].get(group)) is None:
        return None
    if window.kind == "all":
        return sweep if sweep_is_whole(counters) else None
    rounding = _FADED_AWAY if window.kind in ("decay", "count_decay") else 0
    return sweep if math.isclose(sweep.n, counters[window.name][group].n, rel_tol=rounding) else None


def take_out(held: Cells, cells: Cells, resolution: Resolution) -> Cells:
    """Changes `held`, and returns it."""
    for cell, change in removal(held, cells, rounded=bool(resolution.half_life)).items():
        bump(held, cell, change)
    return held


def share_of(window: GroupedWindow, step: Step, group: Group) -> Cells:
    """What a window gets of a step that waited."""
    cells, withheld = step[window.resolution, group], step.get((window.withheld, group))
    return take_out(cells.copy(), withheld, window.resolution) if withheld else cells


class Aggregates:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.windows = {definition.name: GroupedWindow(definition, plan) for definition in plan.counted}
        self.boundaries = Boundaries(plan) if plan.by_time else None
        self.totals = dict.fromkeys(
            shown_totals(plan) + (labelling.TOTALS if plan.task == "binary" else ()), 0
        )
        self.size = 0  # labelled events, those that wait for their boundary included
        self.newest: int | None = None
        self.scored = plan.rolls_scores  # scores have come, or are expected
        self.groups: set[Group] = set()
        self.classes: set[str] = set(plan.labels or ())
        self._in_order = [window for window in self.windows.values() if window.definition.follows_order]
        self.by_resolution: dict[Resolution, list[GroupedWindow]] = {}
        for window in self.windows.values():
            if not window.definition.follows_order:
                self.by_resolution.setdefault(window.resolution, []).append(window)
        if plan.corrects:
            self.windows[WITHDRAWN.name] = GroupedWindow(WITHDRAWN, plan)

    @property
    def has_events(self) -> bool:
        """Whether any row was counted, or waits for its truth."""
        has_predictions = self.plan.counts_predictions and self.sides().predictions
        return bool(self.size or self.totals.get("pending") or has_predictions)

    @property
    def place(self) -> int:
        """How far the stream has come, as `every` counts it."""
        return int(self.sides().predictions) if self.plan.goes_by_predictions else self.size

    def place_of(self, counter: Any) -> int:
        """The same, by a counter of window `all`."""
        plan = self.plan
        return int(
            labelling.Sides.in_window(counter, plan).predictions if plan.goes_by_predictions else counter.n
        )

    def sides(self) -> labelling.Sides:
        """Of all that a binary task has read."""
        return labelling.Sides.of(self.totals, self.plan)

    def bias(self) -> labelling.Bias | None:
        return labelling.bias_of(self.totals, self.plan)

    def add(self, digest: Digest, *, again: bool = False, counted_by: int = 0) -> None:
        """Events that come `again`, corrected, are neither more events nor late, and go where they were."""
        self.size += 0 if again else digest.size
        self._count_outcomes(digest, +1)
        self.newest = later(self.newest, digest.newest)
        boundaries = None if digest.newest is None else self.boundaries
        for resolution, table in digest.tables.items():
            first = self.by_resolution[resolution][0]
            windows, lacking = self._takers(resolution, digest, counted_by)
            self.scored |= resolution.sweep
            for (tick, group), cells in table.items():
                if first.definition is ALL:
                    self.note(group, cells)
                if boundaries is None or boundaries.is_late(tick):
                    for window in windows:
                        window.add(tick, group, cells)
                    if boundaries is not None and first.definition is ALL:
                        self.totals["late"] += 0 if again else int(events(first.holding(cells).total_tally()))
                        boundaries.settled = later(boundaries.settled, tick)
                else:
                    for key in resolution, *lacking:
                        boundaries.hold(tick, key, group, cells)

    def remove(self, digest: Digest, *, counted_by: int = 0) -> None:
        """Take events out of the windows that hold them."""
        self._count_outcomes(digest, -1)
        boundaries = None if digest.newest is None else self.boundaries
        for resolution, table in digest.tables.items():
            windows, lacking = self._takers(resolution, digest, counted_by)
            for (tick, group), cells in table.items():
                if boundaries is None or boundaries.is_late(tick):
                    for window in windows:
                        window.remove(tick, group, cells)
                else:
                    for key in resolution, *lacking:
                        take_out(boundaries.to_change(tick, key, group), cells, resolution)

    def withdraw(self, digest: Digest, *, counted_by: int) -> None:
        """Take out events whose labels were corrected, and keep count of them."""
        self.remove(digest, counted_by=counted_by)
        withdrawn = self.windows[WITHDRAWN.name]
        for (tick, group), cells in digest.tables[withdrawn.resolution].items():
            withdrawn.add(tick, group, cells)

    def _count_outcomes(self, digest: Digest, sign: int) -> None:
        if self.plan.task == "binary":
            table = digest.tables.get(self.windows[ALL.name].resolution, {})
            labelling.count_into(self.totals, table.values(), sign)

    def _takers(
        self, resolution: Resolution, digest: Digest, counted_by: int
    ) -> tuple[list[GroupedWindow], list[Resolution]]:
        """The windows that these events belong in, and the keys that withhold them from the others."""
        windows = self.by_resolution[resolution]
        if digest.newest is None:  # predictions may have waited from before a migration made times matter
            windows = [each for each in windows if not each.definition.follows_time]
        lacking = [each for each in windows if each.began_after(counted_by)]
        return [each for each in windows if each not in lacking], [each.withheld for each in lacking]

    def extend(self, keyed: Keyed) -> None:
        """Feed the windows that follow the order of reading, noting what they hold at each boundary."""
        if not self._in_order:
            return
        start = 0
        if self.boundaries is not None and keyed.time is not None:
            for row, boundary in self.boundaries.crossings(keyed.time):
                for window in self._in_order if row > start else ():
                    window.extend(keyed[start:row])
                self.boundaries.mark(boundary, self._mark())
                start = row
        for window in self._in_order:
            window.extend(keyed[start:] if start else keyed)

    def cross(self, boundary: int) -> CountersByWindow:
        """Move on to a boundary for good, and show the counts before it."""
        assert self.boundaries is not None
        steps, mark = self.boundaries.cross(boundary)
        self._settle(steps)
        counters = self.advanced(boundary)
        for name, groups in (mark or {}).items():
            counters[name] = {group: self.windows[name].holding(cells) for group, cells in groups.items()}
        return counters

    def advanced(self, time: int | None) -> CountersByWindow:
        """Move the windows on to `time` for good, and show them."""
        for window in self.windows.values():
            if window.definition.follows_time and time is not None:
                window.advance(time, boundary=self.boundaries is not None)
        return {name: window.present() for name, window in self.windows.items()}

    def preview(self, time: int | None) -> CountersByWindow:
        """Show everything read so far as of `time`, and change nothing."""
        ahead = self.boundaries.ahead if self.boundaries else {}
        twin = Aggregates(self.plan)
        for name, window in self.windows.items():
            moves = window.definition.follows_time or (bool(ahead) and not window.definition.follows_order)
            twin.windows[name].groups = (
                {group: copy(each) for group, each in window.groups.items()} if moves else window.groups
            )
        twin._settle(ahead.items(), until=None if time is None or not ahead else time // self.plan.step)
        return twin.advanced(time)

    def merge(self, other: Aggregates) -> None:
        """Add another shard's counts, leaving out the windows that this plan does not have."""
        for name, window in self.windows.items():
            window.merge(other.windows[name].groups)
            for group, since in other.windows[name].since.items():
                window.since[group] = window.since.get(group, 0) + since
        for name in self.totals:
            self.totals[name] += other.totals[name]
        self.size += other.size
        self.newest, self.scored = later(self.newest, other.newest), self.scored or other.scored
        self.groups |= other.groups
        self.classes |= other.classes
        if (ours := self.boundaries) and (theirs := other.boundaries):
            for tick, step in theirs.ahead.items():
                for (resolution, group), cells in step.items():
                    ours.hold(tick, resolution, group, cells)
            ours.settled = later(ours.settled, theirs.settled)
            ours.blurred |= theirs.blurred
            if (emitted := later(ours.emitted, theirs.emitted)) is not None:
                self._settle(ours.cross(emitted)[0])

    def steps_held(self) -> int:
        timed = (window for window in self.windows.values() if window.definition.has_ticks)
        in_windows = max((window.ticks_held() for window in timed), default=0)
        return in_windows + (self.boundaries.held if self.boundaries else 0)

    def lifetime(self, name: str = ALL.name) -> dict[Group, Any]:
        """Each group's counter over everything read; for the name `sweep`, its threshold counter."""
        window = self.windows[name]
        if not (self.boundaries and self.boundaries.ahead):
            return window.groups
        twin = GroupedWindow(window.definition, self.plan)
        twin.merge(window.groups)
        for tick, step in self.boundaries.ahead.items():
            for (resolution, group), cells in step.items():
                if resolution == window.resolution:
                    twin.add(tick, group, cells)
        return twin.groups

    def whole(self) -> Any:
        """The library's counter over everything read, without the work for each group."""
        window = self.windows[ALL.name]
        counter = window.groups[WHOLE].copy()
        for step in self.boundaries.ahead.values() if self.boundaries else ():
            for (resolution, _), cells in step.items():
                if resolution == window.resolution:
                    counter.add_cells(cells)
        return self.plan.labelled(counter)

    @property
    def notes_changes(self) -> bool:
        return self.windows[ALL.name].changed is not None

    def note_changes(self) -> None:
        """All is committed: from here on, keep note of what changes."""
        for window in self.windows.values():
            window.changed = {}
        if self.boundaries:
            self.boundaries.changed_steps, self.boundaries.changed_marks = {}, {}

    def _settle(self, steps: Iterable[tuple[int, Step]], until: int | None = None) -> None:
        """Count steps that waited. Those from the tick `until` on stay out of time and decay windows."""
        for tick, step in steps:
            for resolution, group in step:
                for window in self.by_resolution.get(resolution, ()):
                    is_due = until is None or tick < until or not window.definition.follows_time
                    if is_due and (cells := share_of(window, step, group)):
                        window.add(tick, group, cells)

    def _mark(self) -> Mark:
        return {
            window.definition.name: {
                group: counter.to_cells().copy() for group, counter in window.present().items()
            }
            for window in self._in_order
        }

    def note(self, group: Group, cells: Cells) -> None:
        """Record the group and the classes in `cells`, whose numbers are limited."""
        if group:
            self.groups.add(group)
        if self.plan.task == "multiclass":
            self.classes.update(*cells)
        elif self.plan.task == "multilabel":
            self.classes.update(cell[1] for cell in cells if cell[0] != "event")
