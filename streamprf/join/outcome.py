"""What a batch of rows brings about in the join, put in the order of those rows."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from streamprf.counters.batch import Array
from streamprf.events import Changes, Correction, Events, Repeats


class _Counted(NamedTuple):
    events: Events
    order: tuple[Array, ...]  # the row that brought each about, then what decides among those of one row
    totals: dict[str, Array]  # by how much each moves a total


class Outcome:
    """Takes its parts in any order. `rows` always gives each item's row."""

    def __init__(self) -> None:
        self.repeats: list[Repeats] = []
        self._counted: list[_Counted] = []
        self._changes = defaultdict[str, list[Changes]](list)
        self._corrections: list[Correction] = []

    def count(self, events: Events, rows: Array, *ties: Array, **totals: Array) -> None:
        if events.size:
            self._counted.append(_Counted(events, (rows, *ties), totals))

    def change(self, total: str, rows: Array, by: Array) -> None:
        some = np.flatnonzero(by)
        self._changes[total].append(Changes(rows[some], by[some].astype(np.int64)))

    def correct(self, correction: Correction) -> None:
        """Its `at` holds the rows."""
        self._corrections.append(correction)

    def events(self) -> Events:
        events, rows = self._in_order()
        for name, parts in self._changes.items():
            placed = [Changes(rows.searchsorted(each.at), each.by) for each in parts]
            events.totals[name] = reduce(Changes.join, placed, events.totals.get(name, Changes.at_start(0)))
        events.corrections = [each._replace(at=rows.searchsorted(each.at)) for each in self._corrections]
        events.repeats = self.repeats
        return events

    def _in_order(self) -> tuple[Events, Array]:
        """The events, and their rows."""
        if not (parts := self._counted):
            return Events(), np.zeros(0, np.int64)
        keys = [_chained(parts, each) for each in zip_longest(*(part.order for part in parts))]
        order = np.lexsort(keys[::-1])
        events = Events.chained([part.events for part in parts])[order]
        for name in {name for part in parts for name in part.totals}:
            by = _chained(parts, [part.totals.get(name) for part in parts])[order]
            events.totals[name] = Changes(np.flatnonzero(by), by[by != 0].astype(np.int64))
        return events, keys[0][order]


def _chained(parts: list[_Counted], columns: Iterable[Array | None]) -> Array:
    """A part that lacks the column has zeros."""
    both = zip(parts, columns, strict=True)
    return np.concatenate([np.zeros(part.events.size, int) if each is None else each for part, each in both])
