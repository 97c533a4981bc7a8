"""The last so many events."""

from __future__ import annotations

import collections
import numbers
from itertools import repeat
from typing import TYPE_CHECKING, Any, Self

from streamprf.counters.tally import Cells, as_weight, weigh
from streamprf.text import quote
from streamprf.timing import is_numpy_duration
from streamprf.windows.base import C, Window

if TYPE_CHECKING:
    from streamprf.counters.batch import Batch

_ONE = 1
_WORTH_KEEPING = 256  # events in a batch


class CountWindow(Window[C]):
    """Covers the last `size` events.

    >>> from streamprf import BinaryCounter
    >>> recent = CountWindow(BinaryCounter(), 2)
    >>> recent.update_many([1, 1, 1], [0, 1, 1])
    >>> recent.n, recent.recall()
    (2, 1.0)
    """

    # The events are `_keys` with `_weights`, one by one, and then `_batches`. Those stay columns until
    # a single event follows them, which spares a run all work for each row.
    _size: int
    _batched: int  # the events in `_batches`
    _weights: collections.deque[float] | None  # None while every weight has been 1

    def __init__(self, counter: C, size: int) -> None:
        self._size = as_size(size, "size")
        super().__init__(counter)

    def update(self, y_true: Any, y_pred: Any, w: float = _ONE) -> None:
        """Count one event, and let the oldest go if the window is full."""
        counter, keys = self._counter, self._keys
        key = counter._key(y_true, y_pred)
        if self._batched:
            self._unpack()
        if self._weights is None and (w is _ONE or as_weight(w) == 1):
            keys.append(key)
            if len(keys) <= self._size:
                counter._add(key, 1)
            elif (oldest := keys.popleft()) is not key:
                counter._add(key, 1)
                counter._add(oldest, -1)
        else:
            w, weights = as_weight(w), self._weighted()
            weights.append(w)
            keys.append(key)
            counter._add(key, weigh(w))
            if len(keys) > self._size:
                counter._add(keys.popleft(), -weigh(weights.popleft()))

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None) -> None:
        """Count columns of events, in their order."""
        self._extend(self._counter._batch(y_true, y_pred, w))

    def _extend(self, batch: Batch) -> None:
        if len(batch) >= self._size:
            self._clear()
            batch = batch[-self._size :]
        self._batches.append(batch.copy())
        self._batched += len(batch)
        self._counter._add_cells(self._counter._spread(batch.totals()))
        while (excess := len(self._keys) + self._batched - self._size) > 0:
            self._counter._remove_cells(self._counter._spread(self._pop(excess)))
        if len(batch) < _WORTH_KEEPING:
            self._unpack()

    def _pop(self, most: int) -> Cells:
        """Remove some of the oldest events, and return their totals."""
        import numpy as np

        from streamprf.counters.batch import Batch, Coded

        if not self._keys:
            oldest = self._batches.popleft()
            if len(oldest) > most:
                self._batches.appendleft(oldest[most:])
            self._batched -= min(len(oldest), most)
            return oldest[:most].totals()
        keys = list(map(collections.deque.popleft, repeat(self._keys, min(most, len(self._keys)))))
        if self._weights is None:
            return dict(collections.Counter(keys))
        weights = list(map(collections.deque.popleft, repeat(self._weights, len(keys))))
        return Batch(Coded.of(keys), np.array(weights, float if max(weights) < 2**53 else object)).totals()

    def _unpack(self) -> None:
        """Move the batches to the queue of single events."""
        for batch in self._batches:
            if batch.weights is not None:
                self._weighted().extend(batch.weights.tolist())
            elif self._weights is not None:
                self._weights.extend(repeat(1, len(batch)))
            self._keys.extend(batch.keys.tolist())
        self._batches.clear()
        self._batched = 0

    def _weighted(self) -> collections.deque[float]:
        if self._weights is None:
            self._weights = collections.deque(repeat(1, len(self._keys)))
        return self._weights

    def _check_like(self, other: object) -> None:
        raise TypeError(
            "count windows cannot be merged: shards share no order, so nothing says which events were last; "
            "use a TimeWindow, or add up the windows' .counter"
        )

    def _clear(self) -> None:
        self._counter._clear()
        self._keys: collections.deque[Any] = collections.deque()
        self._weights = None
        self._batches: collections.deque[Batch] = collections.deque()
        self._batched = 0

    def _absorb(self, other: Self) -> None:
        """Only ever called on an empty window, by `copy`."""
        self._counter._absorb(other._counter)
        other._unpack()
        self._keys = other._keys.copy()
        self._weights = None if other._weights is None else other._weights.copy()

    def _content(self) -> object:
        self._unpack()
        return self._keys, list(self._weights or repeat(1, len(self._keys)))

    def _name(self) -> str:
        return f"last_{self._size}"

    def _settings(self) -> dict[str, Any]:
        return {"size": self._size}


def is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not is_numpy_duration(value)


def as_size(value: Any, name: str, mend: str = "give a whole number from 1 up") -> int:
    if not is_count(value) or isinstance(value, bool) or value < 1:
        raise ValueError(f"{name}={quote(value)} is not a number of events; {mend}")
    return int(value)
