"""Events in columns: what the inputs hand to the engine."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from streamprf.counters.batch import Array, Coded, Selection

_COLUMNS = ("truth", "prediction", "group", "score", "time", "weight")


class Changes(NamedTuple):
    """How a running total, such as `rejected`, moved while some events were read."""

    at: Array  # how many of the events came before each change; rising
    by: Array

    @classmethod
    def each(cls, at: Array, by: int = 1) -> Changes:
        return cls(at, np.full(len(at), by))

    def join(self, other: Changes) -> Changes:
        at = np.concatenate([self.at, other.at])
        order = np.argsort(at, kind="stable")
        return Changes(at[order], np.concatenate([self.by, other.by])[order])

    def between(self, start: int, stop: int) -> int:
        """The sum of the changes with `start <= at < stop`."""
        low, high = self.at.searchsorted((start, stop))
        return int(self.by[low:high].sum())


@dataclass(slots=True)
class Events:
    """Checked rows. Labels are booleans in a binary task, else text or tuples of text."""

    size: int = 0
    truth: Coded | None = None
    prediction: Coded | None = None
    group: Coded | None = None  # tuples of text or None, one for each group_by column
    score: Array | None = None
    time: Array | None = None  # microseconds
    weight: Array | None = None
    ids: Any = None  # an Arrow array of text, until the join has used it
    totals: dict[str, Changes] = field(default_factory=dict)

    def __getitem__(self, rows: Selection) -> Events:
        """Some of the events, by slice or by row numbers, without ids and totals."""
        columns: Any = {
            name: column[rows] for name in _COLUMNS if (column := getattr(self, name)) is not None
        }
        return Events(len(range(self.size)[rows] if isinstance(rows, slice) else rows), **columns)
