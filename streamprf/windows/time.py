"""The events of the latest period."""

from __future__ import annotations

from collections.abc import Iterable
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any, Self

from streamprf.counters.accumulator import State
from streamprf.counters.tally import Cells, add_into, bump, encode_cells, weigh
from streamprf.timing import Duration, Instant, format_duration, parse_duration, parse_instant
from streamprf.windows.base import CENTURY, C, Window, check_leap, instants

if TYPE_CHECKING:
    from streamprf.counters.batch import Array
    from streamprf.counters.labels import Label

_ONE = 1
_BEFORE_ALL = -100 * CENTURY


class TimeWindow(Window[C]):
    """Covers `(newest - period, newest]`. Events may come in any order, and windows merge exactly.

    With `step`, it covers the `period / step` epoch-aligned steps that end with the newest event's,
    in memory that does not grow with the rate of events.

    >>> from streamprf import BinaryCounter
    >>> minute = TimeWindow(BinaryCounter(), "1m")
    >>> minute.update(0, 1, t=0)
    >>> minute.update(1, 1, t=60)
    >>> minute.n, minute.precision()
    (1, 1.0)
    """

    # Time is cut into ticks, `_span` of them to a period. Without `step` a tick is a microsecond.

    _period: int
    _span: int
    _newest: int | None
    _checked_to: int  # no time up to this one is a leap
    _ticks: dict[int, Cells]
    _order: list[int]  # a heap of the ticks held

    def __init__(self, counter: C, period: Duration, *, step: Duration | None = None) -> None:
        self._period = parse_duration(period)
        self._span, rest = divmod(self._period, 1 if step is None else parse_duration(step))
        if rest:
            raise ValueError(f"step={step!r} does not divide period={period!r}; give a step that does")
        super().__init__(counter)

    def update(self, y_true: Any, y_pred: Any, w: float = 1, *, t: Instant) -> None:
        """Count one event at time `t`: a datetime (naive means UTC) or epoch seconds."""
        counter = self._counter
        key, tally = counter.key_of(y_true, y_pred), 1 if w is _ONE else weigh(w)
        tick = time = parse_instant(t)
        if self._span != self._period:
            tick = time * self._span // self._period
        if time > self._checked_to:
            self._check_leap(time)
        if self._newest is None or tick > self._newest:  # the usual case: a new tick, with nothing to add to
            self._ticks[tick] = counter.cells_of({key: tally})
            heappush(self._order, tick)
            counter.add_key(key, tally)
            self._newest, order, gone = tick, self._order, tick - self._span  # `_reach`, without the call
            while order[0] <= gone:
                counter.remove_cells(self._ticks.pop(heappop(order)))
        else:
            self.add_cells(counter.cells_of({key: tally}), tick)

    def update_many(
        self, y_true: Any, y_pred: Any, w: Any = None, *, t: Any, ignore: Label | None = None
    ) -> None:
        """Count columns of events; `t` is a column of times, or one time for all."""
        from streamprf.counters.batch import Coded

        batch, events = self._counter.batch_of(y_true, y_pred, w, ignore)
        times = instants(events.column(t, "t"), len(batch), self._newest_time())
        ticks = ticks_of(times, self._period, self._span)
        if len(batch):
            kept = ticks > ticks.max() - self._span
            for tick, totals in batch[kept].totals_by(Coded.of_integers(ticks[kept])).items():
                self.add_cells(self._counter.cells_of(totals), tick)

    def advance(self, t: Instant) -> None:
        """Move time on to `t` without an event. Time never moves back."""
        time = parse_instant(t)
        self._check_leap(time)
        self.advance_to(time)

    def _check_leap(self, time: int) -> None:
        newest = self._newest_time()
        check_leap(time, newest)
        if newest is not None:
            self._checked_to = newest + CENTURY

    def _newest_time(self) -> int | None:
        """The start of the newest tick, in epoch microseconds."""
        if self._newest is None or self._span == self._period:
            return self._newest
        return self._newest * self._period // self._span

    def advance_to(self, micros: int) -> None:
        """`advance`, in epoch microseconds."""
        self._reach(micros * self._span // self._period)

    def _reach(self, tick: int) -> None:
        if self._newest is None or tick > self._newest:
            self._newest, order, gone = tick, self._order, tick - self._span
            while order and order[0] <= gone:
                self._counter.remove_cells(self._ticks.pop(heappop(order)))

    def add_cells(self, cells: Cells, tick: int) -> None:
        """Count tallies by cell at a tick, unless that has left the window."""
        if self.has_left(tick):
            return
        self._reach(tick)
        if tick in self._ticks:
            add_into(self._ticks[tick], cells.items())
        else:
            self._ticks[tick] = cells.copy()
            heappush(self._order, tick)
        self._counter.add_cells(cells)

    def remove_cells(self, cells: Cells, tick: int) -> None:
        """Take back what was added at a tick, if the window still holds that."""
        if (held := self._ticks.get(tick)) is not None:
            for cell, tally in cells.items():
                bump(held, cell, -tally)
            self._counter.remove_cells(cells)

    def has_left(self, tick: int) -> bool:
        return self._newest is not None and tick <= self._newest - self._span

    def _clear(self) -> None:
        self._counter = self._counter.empty()
        self._newest, self._checked_to = None, _BEFORE_ALL
        self._ticks, self._order = {}, []

    def _absorb(self, other: Self) -> None:
        if other._newest is not None:
            self._reach(other._newest)
        for tick, cells in other._ticks.items():
            self.add_cells(cells, tick)

    def _content(self) -> object:
        return self._newest, self._ticks

    @classmethod
    def of_ticks(cls, counter: C, period: int, span: int) -> Self:
        """A window of `span` ticks, which need not be whole microseconds."""
        window = cls(counter, "1s")
        window._period, window._span = period, span
        return window

    def empty(self) -> Self:
        return self.of_ticks(self._counter.empty(), self._period, self._span)

    def ticks_held(self) -> int:
        """The number of ticks with events, which is what memory grows with."""
        return len(self._ticks)

    def state_at(self, ticks: Iterable[int]) -> State:
        """The members of `to_state` that change, with only these of its ticks."""
        held = [(tick, encode_cells(self._ticks[tick])) for tick in ticks if tick in self._ticks]
        return {"newest": self._newest, "ticks": held}

    def to_state(self) -> State:
        return {
            "kind": "time_window",
            "counter": self._counter.empty().to_state(),
            "period": self._period,
            "span": self._span,
            **self.state_at(self._ticks),
        }

    @classmethod
    def _from_state(cls, state: State, counter: C) -> Self:
        window, newest = cls.of_ticks(counter, state["period"], state["span"]), state["newest"]
        if newest is not None:
            window._reach(newest)
        for tick, cells in state["ticks"]:
            if newest is None or not 0 <= newest - tick < window._span or tick in window._ticks:
                raise ValueError("a time window holds events that it cannot have")
            window.add_cells(counter.decode_cells(cells), tick)
        return window

    def window_name(self) -> str:
        return f"last_{format_duration(self._period)}"

    def get_settings(self) -> dict[str, Any]:
        step = None if self._span == self._period else format_duration(self._period // self._span)
        return {"period": format_duration(self._period), "step": step}


def ticks_of(micros: Array, period: int, span: int) -> Array:
    """The ticks of times, without overflowing an int64 array."""
    return micros * span // period if period % span else micros // (period // span)
