"""One window of a plan, counted with the library's counters and windows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from streamprf.aggregates.digest import STEPS_IN_A_PERIOD, Keyed, Resolution
from streamprf.aggregates.plan import WHOLE, Group, Plan, WindowSpec
from streamprf.counters.batch import Batch
from streamprf.counters.tally import Cells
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
        # What has changed in each group since the last commit, once a state asks: the cells of a counter or
        # the ticks of a time window, as a dict's keys; a count window of the new events; or None for all.
        self.changed: dict[Group, Any] | None = None
        self._ticks_held: int | None = None  # None until it is asked for, and after changes to many groups

    def since_of(self, group: Group) -> int | None:
        return self.since.get(group) or self.since.get(WHOLE)

    def began_after(self, counted_by: int) -> bool:
        """Whether it lacks the pairs that have this `counted_by` in the ledger."""
        return 0 < counted_by <= self.since.get(WHOLE, 0)

    def of(self, group: Group) -> Any:
        if group not in self.groups:
            self._start(group)
        return self.groups[group]

    def ticks_held(self) -> int:
        """Of a time window, over all groups."""
        if self._ticks_held is None:
            self._ticks_held = sum(each.ticks_held() for each in self.groups.values())
        return self._ticks_held

    def add(self, tick: int, group: Group, cells: Cells) -> None:
        if self.definition.has_ticks and self.groups[WHOLE].has_left(tick):
            return  # a group's window that is made anew would not know that
        for each in (group, WHOLE) if group else (WHOLE,):
            target = self.of(each)
            if self.definition.has_ticks:
                before = target.ticks_held()
                target.add_cells(cells, tick)
                if self._ticks_held is not None:
                    self._ticks_held += target.ticks_held() - before
            elif self.definition.kind == "decay":
                target.add_cells(cells, self.resolution.position(tick))
            else:
                target.add_cells(cells)
            if self.changed is not None:
                self._note(each, (tick,), cells)

    def remove(self, tick: int, group: Group, cells: Cells) -> None:
        if self.definition.has_ticks and self.groups[WHOLE].has_left(tick):
            return
        for each in {group, WHOLE} & self.groups.keys():
            target = self.groups[each]
            if self.definition.has_ticks:
                target.remove_cells(cells, tick)
            elif self.definition.kind == "decay":
                target.remove_cells(cells, self.resolution.position(tick))
            else:
                target.remove_cells(cells)
            self._note(each, (tick,), cells)

    def extend(self, keyed: Keyed) -> None:
        """Count events in their order."""
        batch = keyed.sweep if self.definition.is_sweep else keyed.batch
        parts = keyed.group.split() if keyed.group is not None else ()
        if batch is None:
            # The sweep starts afresh, and so holds fewer events than its window until these have left.
            for group in (WHOLE, *(each for each, _ in parts)):
                self._start(group)
            return
        self._add_batch(WHOLE, batch)
        for group, rows in parts:
            self._add_batch(group, batch[rows])

    def advance(self, time: int, *, boundary: bool) -> None:
        """Move on to `time`, and drop the groups that empty. A time window stops just short of a boundary."""
        if boundary and self.definition.has_ticks:
            time -= 1
        if self.definition.kind == "period":
            time = self._plan.cadence.start_of(time)
        self._ticks_held = None
        for group, window in list(self.groups.items()):
            window.advance_to(time)
            self._note(group)
            if group and window.current_counter().is_empty():
                del self.groups[group]

    def present(self) -> dict[Group, Any]:
        """Each group's counter, not to be changed or kept."""
        if not isinstance(self._empty, Window):
            return self.groups
        return {group: window.current_counter() for group, window in self.groups.items()}

    def cells_of(self, group: Group) -> Cells:
        """Not to be changed or kept."""
        held = self.groups[group]
        cells: Cells = (held.current_counter() if isinstance(held, Window) else held).to_cells()
        return cells

    def holding(self, cells: Cells) -> Any:
        counter = self.counter.empty()
        counter.add_cells(cells)
        return counter

    def merge(self, groups: dict[Group, Any]) -> None:
        for group, theirs in groups.items():
            self.of(group).merge(theirs)
            self._note_all(group)
        self._ticks_held = None

    def _start(self, group: Group) -> None:
        self.groups[group] = self._empty.empty()
        self._note_all(group)

    def _add_batch(self, group: Group, batch: Batch) -> None:
        self.of(group).add_batch(batch)
        if self.changed is None or self.definition.kind != "count" or len(batch) >= self.definition.size:
            self._note_all(group)
            return
        if group not in self.changed:
            self.changed[group] = self._empty.empty()
        if (news := self.changed[group]) is not None:
            news.add_batch(batch)

    def _note(self, group: Group, ticks: Iterable[int] = (), cells: Iterable[Any] = ()) -> None:
        if self.changed is None or self.definition.kind == "decay":  # any cell of a decay window may fade
            self._note_all(group)
        elif (parts := self.changed.setdefault(group, {})) is not None:
            parts.update(dict.fromkeys(ticks if self.definition.has_ticks else cells))

    def _note_all(self, group: Group) -> None:
        if self.changed is not None:
            self.changed[group] = None
