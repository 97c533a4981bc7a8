"""Migrate the windows that count events, and what they held at the boundaries that are yet to be emitted."""

from copy import copy
from typing import Any

from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.boundaries import Mark
from streamprf.aggregates.grouped_window import GroupedWindow
from streamprf.aggregates.plan import WHOLE, Group
from streamprf.stream.migration.groups import Regrouping
from streamprf.windows.count import CountWindow


class OrderedMigration:
    def __init__(self, old: Aggregates, new: Aggregates, regroup: Regrouping) -> None:
        self._old, self._new, self._regroup = old, new, regroup
        was = old.boundaries
        marks = was.marks if was and new.boundaries else {}
        emitted = was.emitted if was else None
        self._marks = {at: mark for at, mark in marks.items() if emitted is None or at > emitted}
        # For each new window: the old one's name, and the old group behind each group that was kept.
        self._kept: dict[str, tuple[str, dict[Group, Group]]] = {}

    def fill(self, window: GroupedWindow) -> GroupedWindow | None:
        """Gives the old window that it was filled from, or None if it stays empty."""
        sources = [each for each in self._old.windows.values() if self._serves(each, window)]
        if not sources:
            return None
        source = min(
            sources,
            key=lambda each: (max(each.since.values(), default=0), each.definition != window.definition),
        )
        kept = {}
        for group, parts in self._regroup.sources(source.groups).items():
            if len(parts) > 1:  # nothing says which of their events were last
                window.of(group)
                window.since[group] = self._old.size
            elif source.groups[parts[0]].n or parts[0]:
                window.groups[group], kept[group] = _cut(source.groups[parts[0]], window), parts[0]
        self._kept[window.definition.name] = source.definition.name, kept
        return source

    def move_marks(self) -> None:
        """Call it once all the windows are filled."""
        was, held, newest = self._old.boundaries, self._new.boundaries, self._old.newest
        windows = {name: each for name, each in self._new.windows.items() if each.definition.follows_order}
        if held is None or newest is None or not windows:
            return
        held.front = held.cadence.start_of(newest)
        if was is None or not self._kept:
            held.mark(held.front, {name: {WHOLE: {}} for name in windows})
            return
        for boundary, mark in self._marks.items():
            held.mark(boundary, {name: self._moved(mark, name, each) for name, each in windows.items()})
        if held.cadence is not was.cadence:  # what they held is known only at the old boundaries
            starts = {was.cadence.start_of(tick * was.step) for tick in was.ahead}
            held.blurred |= {(start, min(was.after(start) - 1, newest)) for start in starts}

    def _moved(self, mark: Mark, name: str, window: GroupedWindow) -> dict[Group, Any]:
        source, kept = self._kept.get(name, ("", {}))
        cells = mark.get(source, {})
        moved = {group: cells[old] for group, old in kept.items() if old in cells and (cells[old] or old)}
        return {group: {} for group in (WHOLE, *window.since)} | moved

    def _serves(self, source: GroupedWindow, window: GroupedWindow) -> bool:
        old, new = source.definition, window.definition
        if old == new:
            return True
        if not old.kind == new.kind == "count" or old.is_sweep != new.is_sweep:
            return False
        has_all = source.groups[WHOLE].n == self._old.size
        # A mark has no order by which to cut it.
        return (has_all and self._old.size <= new.size) or (
            not self._marks and (has_all or old.size > new.size)
        )


def _cut(old: Any, window: GroupedWindow) -> Any:
    if window.definition.kind != "count":
        return copy(old)
    state, size = old.to_state(), window.definition.size
    weights = state["weights"] and state["weights"][-size:]
    return CountWindow.from_state(
        state | {"size": size, "events": state["events"][-size:], "weights": weights}
    )
