"""The library's counters and windows that a run counts with: one for each lane and group."""

from __future__ import annotations

from typing import Any

from streamprf.counters.tally import Cells
from streamprf.monitor.digest import STEPS_IN_A_PERIOD, Feed, Keyed
from streamprf.monitor.plan import WHOLE, Group, Plan, WindowSpec
from streamprf.timing import format_duration
from streamprf.windows.base import Window
from streamprf.windows.count import CountWindow
from streamprf.windows.decay import DecayWindow
from streamprf.windows.time import TimeWindow


class GroupedWindow:
    """One window, for the whole stream and for each group."""

    def __init__(self, spec: WindowSpec, plan: Plan) -> None:
        self.spec, self.feed = spec, Feed.of(spec, plan)
        self.counter = counter = plan.counter(spec)  # stays empty
        blank: Any
        match spec.kind:
            case "count":
                blank = CountWindow(counter, spec.size)
            case "time":
                span = spec.size // plan.step if plan.every_time else STEPS_IN_A_PERIOD
                blank = TimeWindow._of(counter, spec.size, span)
            case "decay" | "count_decay":
                blank = DecayWindow(counter, format_duration(spec.size) if spec.follows_time else spec.size)
            case _:
                blank = counter
        self._blank = blank
        self.groups: dict[Group, Any] = {WHOLE: self._blank._blank()}

    def of(self, group: Group) -> Any:
        if group not in self.groups:
            self.groups[group] = self._blank._blank()
        return self.groups[group]

    def add(self, tick: int, group: Group, cells: Cells) -> None:
        for target in (self.of(group), self.groups[WHOLE]) if group else (self.groups[WHOLE],):
            if self.spec.kind == "time":
                target._add_at(tick, cells)
            elif self.spec.kind == "decay":
                target._add_at(self.feed.position(tick), cells)
            else:
                target._add_cells(cells)

    def extend(self, keyed: Keyed) -> None:
        """Count events in their order."""
        self.groups[WHOLE]._extend(keyed.batch)
        for group, rows in keyed.group.split() if keyed.group is not None else ():
            self.of(group)._extend(keyed.batch[rows])

    def advance(self, time: int, *, boundary: bool) -> None:
        """Move on to `time`, and drop the groups that empty. A time window stops just short of a boundary."""
        for group, window in list(self.groups.items()):
            window._advance(time - (boundary and self.spec.kind == "time"))
            if group and not window._present()._content():
                del self.groups[group]

    def present(self) -> dict[Group, Any]:
        """Each group's counter, not to be changed or kept."""
        if not isinstance(self._blank, Window):
            return self.groups
        return {group: window._present() for group, window in self.groups.items()}

    def holding(self, cells: Cells) -> Any:
        counter = self.counter._blank()
        counter._add_cells(cells)
        return counter

    def merge(self, groups: dict[Group, Any]) -> None:
        for group, theirs in groups.items():
            self.of(group).merge(theirs)
