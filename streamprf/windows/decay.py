"""Every event, the older ones counting for less."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from streamprf.counters.tally import Cells, fade, weigh
from streamprf.timing import Duration, Instant, format_duration, parse_duration, parse_instant
from streamprf.windows.base import C, Window, instants
from streamprf.windows.count import as_size, is_count

if TYPE_CHECKING:
    from streamprf.counters.batch import Batch

_REBASE_AFTER = 64  # half-lives; saved states are checked against it, so it may never fall


class DecayWindow(Window[C]):
    """Covers everything, with each weight (and `n`) halved per `half_life`: a duration, or an int of events.

    By time, events may come in any order, and windows merge up to rounding.

    >>> from streamprf import BinaryCounter
    >>> fading = DecayWindow(BinaryCounter(), "1m")
    >>> fading.update(0, 1, t=0)
    >>> fading.update(1, 1, t=120)
    >>> fading.n, fading.precision()
    (1.25, 0.8)
    """

    # Positions are microseconds, or numbers of events. `_counter` holds what the events are worth at
    # position `_base`, so that an update touches only its own cells; a reading fades them to `_newest`.

    _newest: int | None
    _faded: C | None

    def __init__(self, counter: C, half_life: Duration | int) -> None:
        self._by_events = is_count(half_life)
        if self._by_events:
            self._half_life = as_size(half_life, "half_life", "give 1 or more, or a duration")
        else:
            self._half_life = parse_duration(half_life)
        super().__init__(counter)

    def update(self, y_true: Any, y_pred: Any, w: float = 1, *, t: Instant | None = None) -> None:
        """Count one event. It needs a time `t` if the half-life is a duration."""
        cells = self._counter._spread({self._counter._key(y_true, y_pred): weigh(w)})
        self._check_time(t)
        self._add_at((self._newest or 0) + 1 if self._by_events else parse_instant(t), cells)

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None, *, t: Any = None) -> None:
        """Count columns of events; `t` is a column of times, or one time for all."""
        batch = self._counter._batch(y_true, y_pred, w)
        self._check_time(t)
        if self._by_events:
            self._extend(batch)
        elif len(times := instants(t, len(batch))):
            newest = int(times.max())
            self._add_at(newest, self._counter._spread(batch.faded((newest - times) / self._half_life)))

    def advance(self, t: Instant) -> None:
        """Move time on to `t` without an event. Time never moves back."""
        self._check_time(t)
        self._advance(parse_instant(t))

    def _check_time(self, t: object) -> None:
        if self._by_events and t is not None:
            raise ValueError(
                f"half_life={self._half_life} counts events; leave out t, or give a duration such as '5m'"
            )

    def _extend(self, batch: Batch) -> None:
        import numpy as np

        if len(batch):
            totals = batch.faded(np.arange(len(batch))[::-1] / self._half_life)
            self._add_at((self._newest or 0) + len(batch), self._counter._spread(totals))

    def _advance(self, position: int) -> None:
        if self._newest is None:
            self._base = position
        if self._newest is None or position > self._newest:
            self._newest, self._faded = position, None
            if position - self._base > _REBASE_AFTER * self._half_life:
                self._counter, self._base, self._faded = self._present(), position, None

    def _add_at(self, position: int, cells: Cells) -> None:
        """Add what `cells` are worth at `position`."""
        self._advance(position)
        self._counter._add_cells(self._moved(cells, self._base - position))
        self._faded = None

    def _moved(self, cells: Cells, distance: int) -> Cells:
        half_lives = distance / self._half_life
        return {cell: faded for cell, tally in cells.items() if (faded := fade(tally, half_lives))}

    def _present(self) -> Any:
        if self._faded is None:
            self._faded = self._counter._blank()
            self._faded._add_cells(self._moved(self._counter._content(), (self._newest or 0) - self._base))
        return self._faded

    def _check_like(self, other: object) -> None:
        if self._by_events:
            raise TypeError(
                "windows that decay by events cannot be merged: shards share no order; "
                "give half_life as a duration, or add up the windows' .counter"
            )
        super()._check_like(other)

    def _clear(self) -> None:
        self._counter._clear()
        self._newest = None
        self._base = 0
        self._faded = None

    def _absorb(self, other: Self) -> None:
        if other._newest is not None:
            self._add_at(other._base, other._counter._content())
            self._advance(other._newest)

    def _content(self) -> object:
        return self._newest, self._present()._content()

    def _name(self) -> str:
        return f"decay_{self._settings()['half_life']}"

    def _settings(self) -> dict[str, Any]:
        return {"half_life": self._half_life if self._by_events else format_duration(self._half_life)}
