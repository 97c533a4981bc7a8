"""Every event, the older ones counting for less."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from streamprf.counters.accumulator import State
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.tally import SCALE, Cells, as_weight, fade, from_sums, removal, sums, weigh, weight
from streamprf.measures.table import FBETA, MEASURES, OfCells
from streamprf.timing import Duration, Instant, format_duration, parse_duration, parse_instant
from streamprf.windows.base import C, Window, check_leap, instants
from streamprf.windows.count import as_size, is_count
from streamprf.windows.fading import all_classes_last, lasting_cells

if TYPE_CHECKING:
    from streamprf.counters.batch import Batch
    from streamprf.counters.labels import Label

_ONE = 1
_ZERO = 0.0
_UNSET = "the counter's default"
_MOST_KEYS = 4096  # in `_sums`; a multilabel counter has far more keys than cells
_REBASE_AFTER = 64  # half-lives; saved states are checked against it, so it may never fall
_SAFE = 1e200  # weights within this factor of 1 add and divide as floats with no loss of range


class _Sums:
    """What a key's latest events of weight 1 are worth at the base. The counter has yet to get them."""

    __slots__ = ("counted", "squares", "worth")

    def __init__(self, counted: float = 0.0) -> None:
        self.worth = self.squares = 0.0
        self.counted = counted  # the weight that the counter has already; known only in `_four`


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
    # Fading changes no ratio, so scores are read without that step: a binary counter's from `_four`.

    _by_events: bool
    _half_life: int
    _base: int
    _horizon: int  # the last position before `_base` has to move
    _newest: int | None
    _faded: C | None
    _sums: dict[Any, _Sums]
    _four: list[_Sums] | None  # those of TP, FP, FN and TN, once a score has been read

    def __init__(self, counter: C, half_life: Duration | int) -> None:
        self._by_events = is_count(half_life)
        if self._by_events:
            self._half_life = as_size(half_life, "half_life", "give 1 or more, or a duration")
        else:
            self._half_life = parse_duration(half_life)
        super().__init__(counter)

    def update(self, y_true: Any, y_pred: Any, w: float = _ONE, *, t: Instant | None = None) -> None:
        """Count one event. It needs a time `t` if the half-life is a duration."""
        key, newest = self._counter.key_of(y_true, y_pred), self._newest
        position = (newest or 0) + 1 if t is None and self._by_events else self._position(t)
        if (w is _ONE or as_weight(w) == 1) and newest is not None and newest <= position <= self._horizon:
            worth = 2.0 ** ((position - self._base) / self._half_life)
            try:
                found = self._sums[key]
            except KeyError:
                self._start_sums(key, worth)
            else:
                found.worth += worth
                found.squares += worth * worth
            self._newest, self._faded = position, None
        else:
            self.add_cells(self._counter.cells_of({key: weigh(w)}), position)

    def _start_sums(self, key: Any, worth: float) -> None:
        """A key's first event goes to the counter at once, which judges new labels by those that it holds."""
        if len(self._sums) >= _MOST_KEYS:
            self._settled()
        self._count(key, worth, worth * worth)
        self._sums[key] = _Sums()

    def _count(self, key: Any, worth: float, squares: float) -> None:
        # Fading takes from the number of events what it takes from their weight.
        _, total, _ = sums(weigh(worth))
        self._counter.add_key(key, from_sums(total, total, sums(weigh(squares))[1] << SCALE))

    def _settled(self) -> C:
        """`_counter`, with every event in it."""
        for key, each in self._sums.items():
            if each.worth:
                self._count(key, each.worth, each.squares)
        self._sums, self._four = {}, None
        return self._counter

    def _start_four(self) -> list[_Sums] | None:
        """Give a binary counter's cells their sums, unless floats cannot hold their weights."""
        if type(self._counter) is not BinaryCounter:  # a subclass may have scores of its own
            return None
        counter = self._settled()
        weights = {cell: weight(counter.tally_of(cell)) for cell in ("tp", "fp", "fn", "tn")}
        if all(each == 0 or 1 / _SAFE < each < _SAFE for each in weights.values()):
            self._sums = {cell: _Sums(float(each)) for cell, each in weights.items()}
            self._four = list(self._sums.values())
        return self._four

    def update_many(
        self, y_true: Any, y_pred: Any, w: Any = None, *, t: Any = None, ignore: Label | None = None
    ) -> None:
        """Count columns of events; `t` is a column of times, or one time for all."""
        batch, events = self._counter.batch_of(y_true, y_pred, w, ignore)
        self._check_time(t)
        if self._by_events:
            self.add_batch(batch)
        elif len(times := instants(events.column(t, "t"), len(batch), self._newest)):
            newest = int(times.max())
            self.add_cells(self._counter.cells_of(batch.faded((newest - times) / self._half_life)), newest)

    def advance(self, t: Instant) -> None:
        """Move time on to `t` without an event. Time never moves back."""
        self.advance_to(self._position(t))

    def _position(self, t: object) -> int:
        self._check_time(t)
        position = parse_instant(t)
        check_leap(position, self._newest)
        return position

    def _check_time(self, t: object) -> None:
        if self._by_events and t is not None:
            raise ValueError(
                f"half_life={self._half_life} counts events; leave out t, or give a duration such as '5m'"
            )

    def add_batch(self, batch: Batch) -> None:
        """Count checked events, in their order. Only for a half-life in events."""
        import numpy as np

        if len(batch):
            faded = batch.faded(np.arange(len(batch))[::-1] / self._half_life)
            self.add_cells(self._counter.cells_of(faded), (self._newest or 0) + len(batch))

    def advance_to(self, position: int) -> None:
        """`advance`, to a position."""
        if self._newest is None:
            self._set_base(position)
        if self._newest is None or position > self._newest:
            self._newest, self._faded = position, None
            if position > self._horizon:
                self._counter, self._faded = self.current_counter(), None
                self._set_base(position)

    def _set_base(self, position: int) -> None:
        self._base, self._horizon = position, position + _REBASE_AFTER * self._half_life

    def add_cells(self, cells: Cells, position: int) -> None:
        """Add what `cells` are worth at `position`."""
        self.advance_to(position)
        self._settled().add_cells(self._moved(cells, self._base - position))
        self._faded = None

    def remove_cells(self, cells: Cells, position: int) -> None:
        """Take back what was added at `position`."""
        moved = self._moved(cells, self._base - position)
        self._counter.add_cells(removal(self._settled().to_cells(), moved, rounded=True))
        self._faded = None

    def _moved(self, cells: Cells, distance: int) -> Cells:
        half_lives = distance / self._half_life
        return {cell: faded for cell, tally in cells.items() if (faded := fade(tally, half_lives))}

    def current_counter(self) -> Any:
        counter = self._settled()
        if self._faded is None:
            self._faded = counter.empty()
            self._faded.add_cells(self._moved(lasting_cells(counter), (self._newest or 0) - self._base))
        return self._faded

    def _scored_counter(self) -> Any:
        """A counter with the scores of `current_counter`, though perhaps not its counts."""
        counter: Any = self._settled()
        if type(counter) is MulticlassCounter and all_classes_last(counter):
            return counter
        return self.current_counter()

    def check_mergeable(self, other: object) -> None:
        if self._by_events:
            raise TypeError(
                "windows that decay by events cannot be merged: shards share no order; "
                "give half_life as a duration, or add up the windows' .counter"
            )
        super().check_mergeable(other)

    def _clear(self) -> None:
        self._counter = self._counter.empty()
        self._newest = None
        self._set_base(0)
        self._sums = {}
        self._faded = self._four = None

    def _absorb(self, other: Self) -> None:
        if other._newest is not None:
            self.add_cells(other._settled().to_cells(), other._base)
            self.advance_to(other._newest)

    def _content(self) -> object:
        return self._newest, self.current_counter().to_cells()

    def to_state(self) -> State:
        return {
            "kind": "decay_window",
            "counter": self._settled().to_state(),
            "half_life": self._half_life,
            "by_events": self._by_events,
            "base": self._base,
            "newest": self._newest,
        }

    @classmethod
    def _from_state(cls, state: State, counter: C) -> Self:
        half_life, base, newest = state["half_life"], state["base"], state["newest"]
        window = cls(counter.empty(), half_life if state["by_events"] else format_duration(half_life))
        cells = counter.decode_cells(state["counter"]["cells"])
        if newest is not None and 0 <= newest - base <= _REBASE_AFTER * half_life:
            window._set_base(base)
            window._newest = newest
            window._counter.add_cells(cells)
        elif newest is not None or cells:
            raise ValueError("a decay window holds events that it cannot have")
        return window

    def window_name(self) -> str:
        return f"decay_{self.get_settings()['half_life']}"

    def get_settings(self) -> dict[str, Any]:
        return {"half_life": self._half_life if self._by_events else format_duration(self._half_life)}


def _unfaded_score(name: str, formula: OfCells) -> Callable[..., Any]:
    def read(window: DecayWindow[Any], *, average: str = _UNSET, zero_division: float = _ZERO) -> Any:
        if average is _UNSET and zero_division is _ZERO and (four := window._four or window._start_four()):
            tp, fp, fn, tn = four
            return formula(
                tp.counted + tp.worth,
                fp.counted + fp.worth,
                fn.counted + fn.worth,
                tn.counted + tn.worth,
                _ZERO,
            )
        options = {} if average is _UNSET else {"average": average}
        return getattr(window._scored_counter(), name)(zero_division=zero_division, **options)

    return read


def _score(name: str) -> Callable[..., Any]:
    def read(window: DecayWindow[Any], *arguments: Any, **options: Any) -> Any:
        return getattr(window._scored_counter(), name)(*arguments, **options)

    return read


for _measure in MEASURES:
    if _measure.scope in ("class", "counter"):
        setattr(DecayWindow, _measure.name, _score(_measure.name))
    if _measure.scope == "class" and _measure.of_cells is not None:
        _name = "f1" if _measure is FBETA else _measure.name
        setattr(DecayWindow, _name, _unfaded_score(_name, _measure.of_cells))
