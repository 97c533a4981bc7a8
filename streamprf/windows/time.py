"""The events of the latest period."""

from __future__ import annotations

from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any, Self

from streamprf.counters.tally import Cells, add_into, weigh
from streamprf.timing import Duration, Instant, format_duration, parse_duration, parse_instant
from streamprf.windows.base import C, Window, instants

if TYPE_CHECKING:
    from streamprf.counters.batch import Array

_ONE = 1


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

    _newest: int | None

    def __init__(self, counter: C, period: Duration, *, step: Duration | None = None) -> None:
        self._period = parse_duration(period)
        self._span, rest = divmod(self._period, 1 if step is None else parse_duration(step))
        if rest:
            raise ValueError(f"step={step!r} does not divide period={period!r}; give a step that does")
        super().__init__(counter)

    def update(self, y_true: Any, y_pred: Any, w: float = 1, *, t: Instant) -> None:
        """Count one event at time `t`: a datetime (naive means UTC) or epoch seconds."""
        counter = self._counter
        key, tally = counter._key(y_true, y_pred), 1 if w is _ONE else weigh(w)
        tick = parse_instant(t)
        if self._span != self._period:
            tick = tick * self._span // self._period
        if self._newest is None or tick > self._newest:  # the usual case: a new tick, with nothing to add to
            self._ticks[tick] = counter._spread({key: tally})
            heappush(self._order, tick)
            counter._add(key, tally)
            self._reach(tick)
        else:
            self._add_at(tick, counter._spread({key: tally}))

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None, *, t: Any) -> None:
        """Count columns of events; `t` is a column of times, or one time for all."""
        from streamprf.counters.batch import Coded

        batch = self._counter._batch(y_true, y_pred, w)
        ticks = ticks_of(instants(t, len(batch)), self._period, self._span)
        if len(batch):
            kept = ticks > ticks.max() - self._span
            for tick, totals in batch[kept].totals_by(Coded.of_integers(ticks[kept])).items():
                self._add_at(tick, self._counter._spread(totals))

    def advance(self, t: Instant) -> None:
        """Move time on to `t` without an event. Time never moves back."""
        self._advance(parse_instant(t))

    def _advance(self, micros: int) -> None:
        self._reach(micros * self._span // self._period)

    def _reach(self, tick: int) -> None:
        if self._newest is None or tick > self._newest:
            self._newest, order, gone = tick, self._order, tick - self._span
            while order and order[0] <= gone:
                self._counter._remove_cells(self._ticks.pop(heappop(order)))

    def _add_at(self, tick: int, cells: Cells) -> None:
        if self._newest is not None and tick <= self._newest - self._span:
            return
        self._reach(tick)
        if tick in self._ticks:
            add_into(self._ticks[tick], cells.items())
        else:
            self._ticks[tick] = cells.copy()
            heappush(self._order, tick)
        self._counter._add_cells(cells)

    def _clear(self) -> None:
        self._counter._clear()
        self._newest = None
        self._ticks: dict[int, Cells] = {}
        self._order: list[int] = []  # a heap of the ticks held

    def _absorb(self, other: Self) -> None:
        if other._newest is not None:
            self._reach(other._newest)
        for tick, cells in other._ticks.items():
            self._add_at(tick, cells)

    def _content(self) -> object:
        return self._newest, self._ticks

    @classmethod
    def _of(cls, counter: C, period: int, span: int) -> Self:
        """A window of `span` ticks, which need not be whole microseconds."""
        window = cls(counter, "1s")
        window._period, window._span = period, span
        return window

    def _blank(self) -> Self:
        return self._of(self._counter._blank(), self._period, self._span)

    def _name(self) -> str:
        return f"last_{format_duration(self._period)}"

    def _settings(self) -> dict[str, Any]:
        step = None if self._span == self._period else format_duration(self._period // self._span)
        return {"period": format_duration(self._period), "step": step}


def ticks_of(micros: Array, period: int, span: int) -> Array:
    """The ticks of times, without overflowing an int64 array."""
    return micros * span // period if period % span else micros // (period // span)
