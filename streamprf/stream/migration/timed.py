"""Migrate the boundaries, the lifetime counts and the windows that follow time."""

import math
from collections.abc import Iterable

from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.digest import Resolution, later
from streamprf.aggregates.grouped_window import GroupedWindow
from streamprf.aggregates.plan import ALL, SWEEP, WHOLE
from streamprf.counters.tally import fade
from streamprf.stream.migration.groups import Regrouping
from streamprf.stream.migration.pieces import Piece, Pieces, start_of, tick_of


class TimedMigration:
    def __init__(self, old: Aggregates, new: Aggregates, regroup: Regrouping) -> None:
        self._old, self._new, self._regroup = old, new, regroup
        self._pieces = pieces = Pieces(old, regroup)
        sweeps = (False, True) if SWEEP.name in old.windows else (False,)
        self._waiting = {sweep: pieces.ahead(pieces.finest(sweep=sweep)) for sweep in sweeps}
        self._same_cadence = (old.plan.every_time, old.plan.calendar) == (
            new.plan.every_time,
            new.plan.calendar,
        )
        self._settled_until = self._last_settled()
        self._next_boundary: int | None = None
        self._move_boundaries()

    def fill(self, window: GroupedWindow) -> GroupedWindow | None:
        """Gives the old window that it was filled from, or None if it stays empty."""
        kind, same = window.definition.kind, self._old.windows.get(window.definition.name)
        if window.definition.has_ticks:
            source = self._fill_ticks(window)
        elif source := same:
            for group, parts in self._regroup.sources(source.groups).items():
                for part in parts:
                    if source.cells_of(part) or (kind == "decay" and not group):
                        window.of(group).merge(source.groups[part])
        if kind == "decay":
            self._carry_fading(window, source)
        else:
            self._carry_waiting(window, source)
        return source

    # Boundaries

    def _last_settled(self) -> int | None:
        """No event that the windows have taken in is later than this."""
        if (was := self._old.boundaries) is None:
            return self._old.newest
        if was.settled is None:
            return None
        plan, start = self._old.plan, was.settled * was.step
        end = was.after(start) if plan.calendar else start + was.step
        return min(end - 1, self._old.newest or 0)

    def _move_boundaries(self) -> None:
        """The next boundary is the first new one after all that have been passed."""
        was, held, newest = self._old.boundaries, self._new.boundaries, self._old.newest
        if held is None or newest is None:
            return
        if self._settled_until is not None:
            held.settled = self._settled_until // held.step
        if was is None:
            held.emitted = held.cadence.start_of(newest - held.lateness)
            self._next_boundary = held.after(newest)
            held.blurred |= {(held.emitted, newest)} if held.after(held.emitted) <= newest else set()
            return
        held.blurred |= was.blurred
        if was.emitted is not None:
            held.emitted = held.cadence.start_of(was.emitted)
        firsts = [each.first for each in self._waiting[False]] if was.emitted is None else [was.emitted]
        self._next_boundary = held.after(min(firsts, default=newest))
        if self._same_cadence and was.step == held.step:
            held.settled = was.settled

    # Steps that wait for their boundary

    def _carry_waiting(self, window: GroupedWindow, source: GroupedWindow | None) -> None:
        """The windows of a resolution share all that waits, and each has its own list of what to leave."""
        waiting = self._waiting[window.definition.is_sweep]
        if self._new.boundaries is None:
            for piece in self._due_to(source) if source else ():
                window.add(self._tick(piece, window.resolution), piece.group, piece.cells)
            return
        if window is self._new.by_resolution[window.resolution][0]:
            self._hold(waiting, window.resolution)
        self._hold(self._pieces.ahead(source.withheld) if source else waiting, window.withheld)

    def _due_to(self, source: GroupedWindow) -> list[Piece]:
        if self._pieces.ahead(source.withheld):
            return self._pieces.ahead_for(source)
        return self._waiting[source.definition.is_sweep]

    def _carry_fading(self, window: GroupedWindow, source: GroupedWindow | None) -> None:
        """Decayed cells are valued at their tick's end, which may have moved."""
        if source is None:
            return
        resolution = window.resolution
        for key, new_key in (source.resolution, resolution), (source.withheld, window.withheld):
            if self._new.boundaries:
                self._hold(
                    [self._revalued(each, key, resolution) for each in self._pieces.ahead(key)], new_key
                )
        for piece in () if self._new.boundaries else self._pieces.ahead_for(source):
            window.add(piece.last, piece.group, self._revalued(piece, source.resolution, resolution).cells)

    def _revalued(self, piece: Piece, old: Resolution, new: Resolution) -> Piece:
        half_lives = (new.position(self._tick(piece, new)) - old.position(piece.tick)) / new.half_life
        cells = {cell: faded for cell, tally in piece.cells.items() if (faded := fade(tally, half_lives))}
        return piece._replace(cells=cells)

    def _hold(self, pieces: Iterable[Piece], key: Resolution) -> None:
        assert self._new.boundaries is not None
        for piece in pieces:
            self._new.boundaries.hold(self._tick(piece, key), key, piece.group, piece.cells)

    def _tick(self, piece: Piece, resolution: Resolution) -> int:
        """That of its last instant. Where it covers several, the boundaries remember that."""
        first, last = (tick_of(time, resolution, self._new.plan) for time in piece[:2])
        if first != last and self._new.boundaries:
            self._new.boundaries.blurred.add((piece.first, piece.last))
        return last

    # Windows with ticks

    def _fill_ticks(self, window: GroupedWindow) -> GroupedWindow | None:
        if self._old.newest is None:
            return None
        old, is_sweep = self._old.windows, window.definition.is_sweep
        same, shown = old.get(window.definition.name), self._first_shown(window)
        if same and self._same_cadence and same.resolution == window.resolution:
            for group, parts in self._regroup.sources(same.groups).items():
                for part in parts if not group or same.cells_of(WHOLE) else ():
                    window.of(group).merge(same.groups[part])
            return same
        window.advance(shown, boundary=self._new.boundaries is not None)
        start = self._start_of(window)
        assert start is not None
        others = [
            each for each in old.values() if each.definition.has_ticks or each.definition in (ALL, SWEEP)
        ]
        for source in sorted(others, key=lambda each: (each.since_of(WHOLE) or 0, each is not same)):
            if (
                source.definition.is_sweep == is_sweep
                and (pieces := self._cut(source, window, start)) is not None
            ):
                for piece in pieces:
                    window.add(self._tick(piece, window.resolution), piece.group, piece.cells)
                return source
        return None

    def _first_shown(self, window: GroupedWindow) -> int:
        """The earliest time at which the window may have to end, in a snapshot or in the live view."""
        old, plan = self._old, self._new.plan
        if old.boundaries:
            passed = [] if old.boundaries.emitted is None else [old.boundaries.emitted - 1]
        else:  # time may have run on past the newest event
            ends = (
                (each, each.groups[WHOLE].to_state())
                for each in old.windows.values()
                if each.definition.has_ticks
            )
            passed = [
                start_of(state["newest"], each.resolution)
                for each, state in ends
                if state["newest"] is not None
            ]
        now = max([old.newest or 0, *passed])
        if not plan.by_time:
            return now
        grain = math.gcd(plan.cadence.grain, window.definition.size)
        shown = (now // grain + 1) * grain
        return min(shown, later(self._next_boundary, None if old.boundaries else shown) or shown)

    def _cut(self, source: GroupedWindow, window: GroupedWindow, start: int) -> list[Piece] | None:
        """The source's pieces from `start` on, if it lacks none, and no edge of the window will cut one."""
        if not self._reaches(source, start):
            return None
        is_coarse = source.resolution != self._pieces.finest(sweep=source.definition.is_sweep)
        if is_coarse and self._pieces.ahead(source.withheld) and not window.resolution.by_period:
            return None  # what it withholds could not be taken out of the finer steps
        held = self._pieces.held(source) if source.definition.has_ticks else []
        held, due = (
            [each for each in pieces if each.last >= start] for pieces in (held, self._due_to(source))
        )
        return held if all(self._stays_whole(piece, window) for piece in held + due) else None

    def _reaches(self, source: GroupedWindow, start: int) -> bool:
        """Whether none of the events from `start` on has left it. Lifetime counts have no ticks to give."""
        lifetime = self._old.windows[SWEEP.name if source.definition.is_sweep else ALL.name].cells_of(WHOLE)
        if not lifetime or (self._settled_until is not None and self._settled_until < start):
            return True
        if not source.definition.has_ticks:
            return False
        its_start = self._start_of(source)
        return its_start is None or its_start <= start or source.cells_of(WHOLE) == lifetime

    def _stays_whole(self, piece: Piece, window: GroupedWindow) -> bool:
        plan, size = self._new.plan, window.definition.size
        if plan.by_time:  # events leave it `size` before a boundary
            return plan.cadence.after(piece.first + size) > piece.last + size
        return tick_of(piece.first, window.resolution, plan) == tick_of(piece.last, window.resolution, plan)

    @staticmethod
    def _start_of(window: GroupedWindow) -> int | None:
        """Earlier events have left it. None if it has never moved."""
        state = window.groups[WHOLE].to_state()
        return (
            None
            if state["newest"] is None
            else start_of(state["newest"] - state["span"] + 1, window.resolution)
        )
