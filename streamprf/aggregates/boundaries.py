"""Snapshots by time: which boundary is due, and the counts that wait for theirs."""

from collections import deque
from collections.abc import Iterable
from heapq import heappop, heappush
from typing import Any

import numpy as np

from streamprf.aggregates.digest import Resolution, later
from streamprf.aggregates.plan import Group, Plan
from streamprf.counters.batch import Array
from streamprf.counters.tally import Cells, add_into

Step = dict[tuple[Resolution, Group], Cells]
Mark = dict[str, dict[Group, Cells]]  # what the windows that follow the order of reading held, by name

_NEVER = np.iinfo(np.int64).max


class Boundaries:
    def __init__(self, plan: Plan) -> None:
        self.cadence, self.step, self.lateness = plan.cadence, plan.step, plan.lateness
        self.emitted: int | None = None  # the last boundary that had a snapshot
        self.settled: int | None = None  # the latest step with events before that boundary
        self.ahead: dict[int, Step] = {}  # the steps from that boundary on
        self.marks: dict[int, Mark] = {}  # by rising boundary; each holds for all since the one before
        self.front: int | None = None  # the highest boundary that an event read so far has reached
        self.held = 0  # step-and-group pairs
        # The first and last instants of spans that were counted in one piece before a migration.
        self.blurred: set[tuple[int, int]] = set()
        # Once a state asks: the steps and the marks that have changed since the last commit, and whether the
        # state has them.
        self.changed_steps: dict[tuple[int, Resolution, Group], bool] | None = None
        self.changed_marks: dict[int, bool] | None = None
        self._reach = plan.reach
        self._order: list[int] = []  # a heap of the steps ahead
        self._marked: deque[int] = deque()  # the keys of the marks

    def after(self, time: int) -> int:
        return self.cadence.after(time)

    def is_late(self, tick: int) -> bool:
        return self.emitted is not None and tick * self.step < self.emitted

    def is_blurred(self, boundary: int) -> bool:
        """Whether nobody knows which events came before it. Such a boundary passes without a snapshot."""
        return any(first < boundary <= last for first, last in self.blurred)

    def hold(self, tick: int, resolution: Resolution, group: Group, cells: Cells) -> None:
        if tick not in self.ahead:
            self.ahead[tick] = {}
            heappush(self._order, tick)
        step = self.ahead[tick]
        if is_new := (resolution, group) not in step:
            step[resolution, group] = {}
            if _is_main(resolution):
                self.held += 1
        add_into(step[resolution, group], cells.items())
        if self.changed_steps is not None:
            self.changed_steps.setdefault((tick, resolution, group), not is_new)

    def to_change(self, tick: int, resolution: Resolution, group: Group) -> Cells:
        """The cells of a step that waits."""
        if self.changed_steps is not None:
            self.changed_steps.setdefault((tick, resolution, group), True)
        return self.ahead[tick][resolution, group]

    def due(self) -> int | None:
        """The next boundary that has an event in its interval or in a time window."""
        if self.emitted is not None and self.settled is not None:
            following = self.after(self.emitted)
            if self.settled * self.step >= self._reach(following):
                return following
        return self.after(self._order[0] * self.step) if self._order else None

    def cross(self, boundary: int) -> tuple[list[tuple[int, Step]], Mark | None]:
        """Pass a boundary: give up the steps before it, and the mark for it if an event has reached it."""
        steps = []
        while self._order and self._order[0] * self.step < boundary:
            tick = heappop(self._order)
            steps.append((tick, self.ahead.pop(tick)))
            self.held -= sum(_is_main(resolution) for resolution, _ in steps[-1][1])
            _note_gone(self.changed_steps, ((tick, *key) for key in steps[-1][1]))
            self.settled = later(self.settled, tick)
        self.emitted = boundary
        if self.blurred:
            reach = self._reach(boundary)
            self.blurred = {span for span in self.blurred if span[1] >= reach}
        while self._marked and self._marked[0] < boundary:
            _note_gone(self.changed_marks, [self._marked[0]])
            self.held -= _size(self.marks.pop(self._marked.popleft()))
        return steps, self.marks[self._marked[0]] if self._marked else None

    def mark(self, boundary: int, mark: Mark) -> None:
        self.marks[boundary] = mark
        self._marked.append(boundary)
        self.held += _size(mark)
        if self.changed_marks is not None:
            self.changed_marks.setdefault(boundary, False)

    def crossings(self, times: Array) -> list[tuple[int, int]]:
        """(row, boundary) for each event that is the first to reach a new boundary."""
        reached = np.maximum.accumulate(self.cadence.starts_of(times))
        before = reached[0] - 1 if self.front is None else self.front
        rows = np.flatnonzero(np.diff(np.maximum(reached, before), prepend=before))
        self.front = later(self.front, int(reached[-1]))
        return list(zip(rows.tolist(), reached[rows].tolist(), strict=True))

    def first_trigger(self, times: Array, watermark: int) -> int:
        """The first row whose reading makes a boundary due, in a stream; else the number of rows."""
        due, start, size = self.due(), 0, 64
        while start < len(times):  # in growing pieces, so that the cost follows the distance to the row
            piece = times[start : start + size]
            own = self.cadence.ends_of(piece)
            if self.emitted is not None:
                following = self.after(self.emitted)
                own = np.where(piece >= self._reach(following), np.maximum(own, following), _NEVER)
            dues = np.minimum.accumulate(own if due is None else np.minimum(own, due))
            passed = np.minimum(piece - self.lateness, watermark) >= dues
            if passed.any():
                return start + int(passed.argmax())
            due, start, size = int(dues[-1]), start + size, 4 * size
        return len(times)


def _note_gone(changed: dict[Any, bool] | None, keys: Iterable[Any]) -> None:
    """What came and went between two commits needs no mention."""
    if changed is not None:
        for key in keys:
            if not changed.setdefault(key, True):
                del changed[key]


def _is_main(resolution: Resolution) -> bool:
    """`held` counts a step and group once, by the totals that every plan has."""
    return not (resolution.sweep or resolution.half_life or resolution.withheld_from)


def _size(mark: Mark) -> int:
    return max(map(len, mark.values()), default=0)
