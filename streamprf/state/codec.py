"""Counters and windows to and from their saved form, without loss."""

import re
from collections import deque
from itertools import repeat
from typing import Any

from streamprf.counters.base import Counter
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.mergeable import Mergeable
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.multilabel import MultilabelCounter
from streamprf.counters.tally import SCALE, Cells, Tally, add_into, as_weight, from_sums, sums, weigh
from streamprf.counters.threshold import ThresholdCounter
from streamprf.state.format import (
    Saved,
    SavedCells,
    SavedCounter,
    SavedCountWindow,
    SavedDecayWindow,
    SavedTimeWindow,
)
from streamprf.text import quote
from streamprf.timing import format_duration
from streamprf.windows.count import CountWindow
from streamprf.windows.decay import _REBASE_AFTER, DecayWindow
from streamprf.windows.time import TimeWindow

_COUNTERS: dict[str, type[Counter]] = {
    "binary": BinaryCounter,
    "multiclass": MulticlassCounter,
    "multilabel": MultilabelCounter,
    "threshold": ThresholdCounter,
}
_TASKS = {kind: name for name, kind in _COUNTERS.items()}
_SCALES = (SCALE, SCALE, 2 * SCALE)
_MOST_BITS = 200  # of a number of events: beyond any stream, and far from overflowing a float


def encode(obj: Mergeable) -> Saved:
    match obj:
        case Counter():
            return _encode_counter(obj, obj._content())
        case CountWindow():
            obj._unpack()
            index = {key: code for code, key in enumerate(dict.fromkeys(obj._keys))}
            events = list(map(index.__getitem__, obj._keys))
            weights = None if obj._weights is None else list(obj._weights)
            return SavedCountWindow(
                _encode_counter(obj._counter, {}), obj._size, list(index), events, weights
            )
        case TimeWindow():
            ticks = [(tick, encode_cells(cells)) for tick, cells in obj._ticks.items()]
            return SavedTimeWindow(
                _encode_counter(obj._counter, {}), obj._period, obj._span, obj._newest, ticks
            )
        case DecayWindow():
            counter = _encode_counter(obj._counter, obj._counter._content())
            return SavedDecayWindow(counter, obj._half_life, obj._by_events, obj._base, obj._newest)
    raise TypeError(
        f"cannot save a {type(obj).__name__}; give a counter or a window, such as a metric's .counter"
    )


def decode(saved: Saved) -> Any:
    """Raises ValueError or TypeError for what no release can have written."""
    match saved:
        case SavedCounter():
            if saved.task not in _COUNTERS:
                raise ValueError(f"no counter is called {quote(saved.task)}")
            counter = _COUNTERS[saved.task](**saved.settings)
            counter._add_cells(decode_cells(saved.cells, counter))
            return counter
        case SavedCountWindow():
            return _decode_count_window(saved)
        case SavedTimeWindow():
            return _decode_time_window(saved)
        case SavedDecayWindow():
            return _decode_decay_window(saved)


def _encode_counter(counter: Counter, cells: Cells) -> SavedCounter:
    task = next(_TASKS[kind] for kind in type(counter).__mro__ if kind in _TASKS)
    return SavedCounter(task, counter._settings(), encode_cells(cells))


def _decode_count_window(saved: SavedCountWindow) -> CountWindow[Any]:
    window = CountWindow(decode(saved.counter), saved.size)
    keys = list(map(frozen, saved.keys))
    if len(saved.events) > saved.size or max(saved.events, default=-1) >= len(keys):
        raise ValueError("a count window holds events that it cannot have")
    if not all(map(window._counter._is_key, keys)):
        raise ValueError("a count window holds events of another kind of counter")
    window._keys.extend(map(keys.__getitem__, saved.events))
    window._weights = None if saved.weights is None else deque(map(as_weight, saved.weights))
    totals: Cells = {}
    tallies = repeat(1, len(saved.events)) if saved.weights is None else map(weigh, saved.weights)
    add_into(totals, zip(window._keys, tallies, strict=True))
    window._counter._add_cells(window._counter._spread(totals))
    return window


def _decode_time_window(saved: SavedTimeWindow) -> TimeWindow[Any]:
    window = TimeWindow._of(decode(saved.counter), saved.period, saved.span)
    if saved.newest is not None:
        window._reach(saved.newest)
    for tick, cells in saved.ticks:
        if saved.newest is None or not 0 <= saved.newest - tick < saved.span or tick in window._ticks:
            raise ValueError("a time window holds events that it cannot have")
        window._add_at(tick, decode_cells(cells, window._counter))
    return window


def _decode_decay_window(saved: SavedDecayWindow) -> DecayWindow[Any]:
    counter = decode(saved.counter)
    half_life = saved.half_life if saved.by_events else format_duration(saved.half_life)
    window = DecayWindow(counter._blank(), half_life)
    if saved.newest is not None and 0 <= saved.newest - saved.base <= _REBASE_AFTER * saved.half_life:
        window._counter, window._base, window._newest = counter, saved.base, saved.newest
    elif saved.newest is not None or saved.counter.cells:
        raise ValueError("a decay window holds events that it cannot have")
    return window


def encode_cells(cells: Cells) -> SavedCells:
    return [(cell, tally if isinstance(tally, int) else _encode_sums(tally)) for cell, tally in cells.items()]


def decode_cells(saved: SavedCells, counter: Counter) -> Cells:
    cells = {frozen(cell): _decode_tally(tally) for cell, tally in saved}
    if len(cells) != len(saved) or not all(map(counter._is_cell, cells)):
        raise ValueError(f"it holds a cell that no {type(counter).__name__} has")
    return cells


def frozen(value: Any) -> Any:
    """JSON's lists as the tuples that they were."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def _encode_sums(tally: Tally) -> list[str]:
    """Each sum as a hexadecimal float with as many digits as it needs: 0x3p-1 is 1.5."""
    texts = []
    for value, scale in zip(sums(tally), _SCALES, strict=True):
        zeros = (value & -value).bit_length() - 1 if value else scale
        texts.append(f"{value >> zeros:#x}p{zeros - scale}")
    return texts


def _decode_tally(saved: int | list[str]) -> Tally:
    if isinstance(saved, int):
        if not 0 < saved < 1 << _MOST_BITS:
            raise ValueError(f"{quote(saved)} is not a number of events")
        return saved
    values = []
    for text, scale in zip(saved, _SCALES, strict=True):
        if not (match := re.fullmatch(r"(0x[0-9a-f]+)p(-?\d{1,4})", text)):
            raise ValueError(f"{quote(text)} is not a sum of weights")
        values.append(int(match[1], 16) << int(match[2]) + scale)
    n, total, squares = values
    if not (
        0 < n < 1 << SCALE + _MOST_BITS
        and total < 1 << SCALE + 1024 + _MOST_BITS
        and total * total < squares + 1 << _MOST_BITS  # the effective sample size is a number of events too
    ):
        raise ValueError(f"no events have the sums {quote(saved)}")
    return from_sums(n, total, squares)
