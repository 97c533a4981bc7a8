"""One window of a plan, counted with the library's counters and windows."""

from __future__ import annotations

from typing import Any

from streamprf.counters.tally import Cells
from streamprf.monitor.digest import STEPS_IN_A_PERIOD, Keyed, Resolution
from streamprf.monitor.plan import WHOLE, Group, Plan, WindowSpec
from streamprf.timing import format_duration
from streamprf.windows.base import Window
from streamprf.windows.count import CountWindow
from streamprf.windows.decay import DecayWindow
from streamprf.windows.time import TimeWindow


class GroupedWindow:
    """One window, for the whole stream and for each group."""

    def __init__(self, definition: WindowSpec, plan: Plan) -> None:
        self.definition, self.resolution = definition, Resolution.of(definition, plan)
        self.counter = counter = plan.counter(definition)  # stays empty
        empty: Any
        match definition.kind:
            case "count":
                empty = CountWindow(counter, definition.size)
            case "time":
                span = definition.size // plan.step if plan.by_time else STEPS_IN_A_PERIOD
                empty = TimeWindow.of_ticks(counter, definition.size, span)
            case "period":
                empty = TimeWindow.of_ticks(counter, plan.step, 1)
            case "decay" | "count_decay":
                empty = DecayWindow(
                    counter, format_duration(definition.size) if definition.follows_time else definition.size
                )
            case _:
                empty = counter
        self._empty, self._plan = empty, plan
        self.groups: dict[Group, Any] = {WHOLE: self._empty.empty()}
        # How many events had been counted when a migration started it empty. `WHOLE` stands for every group.
        self.since: dict[Group, int] = {}
        self.withheld = self.resolution._replace(withheld_from=definition.name)

    def since_of(self, group: Group) -> int | None:
        return self.since.get(group) or self.since.get(WHOLE)

    def began_after(self, counted_by: int) -> bool:
        """Whether it lacks the pairs that have this `counted_by` in the ledger."""
        return 0 < counted_by <= self.since.get(WHOLE, 0)

    def of(self, group: Group) -> Any:
        if group not in self.groups:
            self.groups[group] = self._empty.empty()
        return self.groups[group]

    def add(self, tick: int, group: Group, cells: Cells) -> None:
        if self.definition.has_ticks and self.groups[WHOLE].has_left(tick):
            return  # a group's window that is made anew would not know that
        for target in (self.of(group), self.groups[WHOLE]) if group else (self.groups[WHOLE],):
            if self.definition.has_ticks:
                target.add_cells(cells, tick)
            elif self.definition.kind == "decay":
                target.add_cells(cells, self.resolution.position(tick))
            else:
                target.add_cells(cells)

    def remove(self, tick: int, group: Group, cells: Cells) -> None:
        if self.definition.has_ticks and self.groups[WHOLE].has_left(tick):
            return
        for target in (self.groups[each] for each in {group, WHOLE} if each in self.groups):
            if self.definition.has_ticks:
                target.remove_cells(cells, tick)
            elif self.definition.kind == "decay":
                target.remove_cells(cells, self.resolution.position(tick))
            else:
                target.remove_cells(cells)

    def extend(self, keyed: Keyed) -> None:
        """Count events in their order."""
        batch = keyed.sweep if self.definition.is_sweep else keyed.batch
        parts = keyed.group.split() if keyed.group is not None else ()
        if batch is None:
            # The sweep starts afresh, and so holds fewer events than its window until these have left.
            self.groups |= {group: self._empty.empty() for group in (WHOLE, *(each for each, _ in parts))}
            return
        self.groups[WHOLE].add_batch(batch)
        for group, rows in parts:
            self.of(group).add_batch(batch[rows])

    def advance(self, time: int, *, boundary: bool) -> None:
        """Move on to `time`, and drop the groups that empty. A time window stops just short of a boundary."""
        time -= boundary and self.definition.has_ticks
        if self.definition.kind == "period":
            time = self._plan.cadence.start_of(time)
        for group, window in list(self.groups.items()):
            window.advance_to(time)
            if group and not window.current_counter().to_cells():
                del self.groups[group]

    def present(self) -> dict[Group, Any]:
        """Each group's counter, not to be changed or kept."""
        if not isinstance(self._empty, Window):
            return self.groups
        return {group: window.current_counter() for group, window in self.groups.items()}

    def holding(self, cells: Cells) -> Any:
        counter = self.counter.empty()
        counter.add_cells(cells)
        return counter

    def merge(self, groups: dict[Group, Any]) -> None:
        for group, theirs in groups.items():
            self.of(group).merge(theirs)
