"""Events in columns: what decoding hands to the stream."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from streamprf.counters.batch import Array, Coded, Selection
from streamprf.counters.partial import FLAGGED, UNFLAGGED, is_flagged
from streamprf.timing import END, QUIET

_COLUMNS = ("truth", "prediction", "group", "each", "score", "time", "weight")
NO_TIME = int(np.iinfo(np.int64).min)  # in a column of times, for an event without one; NaN is no score


class Partition:
    """One of several inputs that are written side by side, such as a path with its rotated copies."""

    newest: int | None = None  # the latest time of an event read here
    last_event: int | None = None  # when one was last read, by the wall clock
    caught_up = False  # it has been read to its end at least once

    def last_written(self) -> int:
        """By the wall clock; the end of time where that is unknown."""
        return END

    def is_live(self, now: int) -> bool:
        """One that gets only rows which do not count is as quiet as one that gets none."""
        self.last_event = self.last_event or now
        return not self.caught_up or now - min(self.last_written(), self.last_event) < QUIET


class Changes(NamedTuple):
    """How a running total, such as `rejected`, moved while some events were read."""

    at: Array  # how many of the events came before each change; rising
    by: Array

    @classmethod
    def each(cls, at: Array, by: int = 1) -> Changes:
        return cls(at, np.full(len(at), by))

    @classmethod
    def at_start(cls, by: int) -> Changes:
        return cls.each(np.zeros(1, np.int64), by)

    def join(self, other: Changes) -> Changes:
        at = np.concatenate([self.at, other.at])
        order = np.argsort(at, kind="stable")
        return Changes(at[order], np.concatenate([self.by, other.by])[order])

    def between(self, start: int, stop: int) -> int:
        """The sum of the changes with `start <= at < stop`."""
        low, high = self.at.searchsorted((start, stop))
        return int(self.by[low:high].sum())

    def cut(self, start: int, stop: int) -> Changes:
        """Those changes, counted from `start`."""
        low, high = self.at.searchsorted((start, stop))
        return Changes(self.at[low:high] - start, self.by[low:high])


def bare_totals(predictions: Coded, at: Array) -> dict[str, Changes]:
    """For predictions that came without a label, in a plan that makes no events of those."""
    flags = predictions.where(is_flagged)
    return {FLAGGED: Changes.each(at[flags]), UNFLAGGED: Changes.each(at[~flags])}


class Correction(NamedTuple):
    """Events that were counted earlier: as they were, and as they are now."""

    at: Array  # as in `Changes`, but in any order
    old: Events
    new: Events
    counted_by: int  # as in the ledger: a window that a migration has started since does not hold them

    def cut(self, start: int, stop: int) -> Correction:
        some = np.flatnonzero((start <= self.at) & (self.at < stop))
        return Correction(self.at[some] - start, self.old[some], self.new[some], self.counted_by)


class Repeats(NamedTuple):
    """Rows that the join has taken from one side, and how many differ from an earlier row with their id."""

    side: str
    rows: int
    differing: int


def are_many_repeats(differing: int, rows: int) -> bool:
    """Ten are always allowed, and so is one in a hundred."""
    return differing > max(10, rows / 100)


@dataclass(slots=True)
class Events:
    """Checked rows. Labels are booleans in a binary task, else text or tuples of text.

    With a challenger, a prediction is a pair of booleans: the champion's, then the challenger's.
    Where the plan counts predictions, one that comes without its label has the truth None.
    """

    size: int = 0
    truth: Coded | None = None
    prediction: Coded | None = None
    group: Coded | None = None  # tuples of text or None, one for each group_by column
    score: Array | None = None
    time: Array | None = None  # microseconds
    weight: Array | None = None
    ids: Any = None  # an Arrow array of text, until the join has used it
    totals: dict[str, Changes] = field(default_factory=dict)
    each: Coded | None = None  # as `group`, for the columns of truth.for_each
    # From the join:
    corrections: Sequence[Correction] = ()
    repeats: Sequence[Repeats] = ()

    def __getitem__(self, rows: Selection) -> Events:
        """Some of the events, by slice or by row numbers, without ids and totals."""
        columns: Any = {
            name: column[rows] for name in _COLUMNS if (column := getattr(self, name)) is not None
        }
        return Events(len(range(self.size)[rows] if isinstance(rows, slice) else rows), **columns)

    @classmethod
    def chained(cls, parts: Sequence[Events]) -> Events:
        """One part after another, without ids and totals. A column that a part lacks is blank there."""
        if len(parts) == 1:
            return parts[0][:]
        whole = cls(sum(part.size for part in parts))
        for name, blank in zip(_COLUMNS, (None, None, None, None, np.nan, NO_TIME, 1.0), strict=True):
            columns = [getattr(part, name) for part in parts]
            if blank is None and parts and columns[0] is not None:
                setattr(whole, name, Coded.of([value for column in columns for value in column.tolist()]))
            elif any(column is not None for column in columns):
                filled = (
                    np.full(part.size, blank) if each is None else each
                    for part, each in zip(parts, columns, strict=True)
                )
                setattr(whole, name, np.concatenate(list(filled)))
        return whole

    def without_gaps(self) -> Iterator[Events]:
        """The events in runs, each of which has a score for all its events or for none; and so for times."""
        no_score = np.zeros(self.size, bool) if self.score is None else np.isnan(self.score)
        no_time = np.zeros(self.size, bool) if self.time is None else self.time == NO_TIME
        if not no_score.any() and not no_time.any():
            yield self
            return
        edges = (np.flatnonzero(np.diff(no_score) | np.diff(no_time)) + 1).tolist()
        for start, stop in pairwise([0, *edges, self.size]):
            run = self[start:stop]
            run.score, run.time = None if no_score[start] else run.score, None if no_time[start] else run.time
            end = stop + 1 if stop == self.size else stop  # the last run takes what follows the last event
            run.totals = {name: each.cut(start, end) for name, each in self.totals.items()}
            run.corrections = [each.cut(start, end) for each in self.corrections]
            yield run
