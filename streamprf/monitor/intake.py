"""Hold single events back, and hand them to the stream in batches.

Counting a batch costs little more than counting one event. A whole event waits only while it is sure not to
make a snapshot due. Nobody knows which pair a prediction or a label completes, so those wait for a second.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from streamprf.aggregates.plan import Limits
from streamprf.counters.partial import FLAGGED, UNFLAGGED, is_flagged
from streamprf.decode.checks.base import FIRST_ROWS
from streamprf.events import NO_TIME, Changes, Events
from streamprf.join.ledger import PREDICTION
from streamprf.monitor import batches
from streamprf.monitor.batches import Row
from streamprf.monitor.witness import Witness
from streamprf.stream.outputs import Snapshot
from streamprf.stream.stream import Stream
from streamprf.stream.watermark import Watermark
from streamprf.timing import SECOND

_MOST_WAITING = 16_384


class Intake:
    _room: float  # how many whole events may wait
    _earliest: float  # the earliest time among them
    _deadline: float  # one at or after this time may make a snapshot due

    def __init__(self, stream: Stream, limits: Limits, witness: Witness) -> None:
        self.snapshots: list[Snapshot] = []  # for the caller to take
        self._stream, self._limits, self._plan, self._witness = stream, limits, stream.plan, witness
        self._needs_time = stream.plan.needs_time
        # Only one of these two has rows at a time.
        self._events: list[Row] = []
        self._halves: list[Row] = []  # predictions and labels, for the join
        self._skipped: dict[str, list[int]] = {}  # for a total, how many halves came before each of its rows
        self._groups, self._labels = {None, *stream.counts.groups}, set[Any]()
        self._classes = set(stream.counts.classes)
        self._look_ahead()

    def add_event(self, row: Row) -> bool:
        """True if nothing was counted, since the row can wait."""
        truth, prediction, group, score, time, weight = row
        if truth is None or prediction is None:
            self.skip("unlabelled" if truth is None else "rejected")
            if prediction is None or self._plan.task != "binary":
                return True
            if not self._plan.counts_predictions:
                self.skip(FLAGGED if is_flagged(prediction) else UNFLAGGED)
                return True
        if group not in self._groups or truth not in self._labels or prediction not in self._labels:
            self._check_limits([group], [truth, prediction])
        waits = not self._halves
        if not waits:
            self.flush()
        if self._needs_time:
            time = self._dated(time)
            row = truth, prediction, group, score, time, weight
            if time < self._earliest:
                self._earliest, self._deadline = time, self._stream.next_due(time)
        self._events.append(row)
        if len(self._events) > self._room or (time is not None and time >= self._deadline):
            self.flush()
            return False
        return waits

    def add_to_join(
        self, name: str, each: Any, side: int, label: Any, group: Any, score: Any, time: Any, weight: Any
    ) -> None:
        """`each` holds a prediction's values for `truth.for_each`."""
        stream, join = self._stream, self._stream.join
        assert join is not None
        if label is None:
            self.skip("rejected" if side == PREDICTION else "unlabelled")
            return
        if group not in self._groups or label not in self._labels:
            self._check_limits([group], [label])
        if self._events:
            self.flush()
        now, waits = stream.clock.wall.now(), side == PREDICTION and join.rules.wait
        if waits or stream.needs_times_of(side):
            time = self._dated(time)
        elif side != PREDICTION and not join.rules.timed_labels:
            time = None
        reached = min(time, now) if waits else now if stream.clock.stamping else None
        labels = (None, label) if side == PREDICTION else (label, None)
        self._halves.append((*labels, group, score, time, weight, name, each, side, reached))
        if len(self._halves) >= self._most_halves or now >= self._halves_due:
            self.flush()

    def add_batch(self, events: Events) -> None:
        assert events.truth is not None and events.prediction is not None and events.time is not None
        self._check_limits(
            events.group.values if events.group else (), [*events.truth.values, *events.prediction.values]
        )
        self.flush()
        self._witness.take(events)
        if self._plan.needs_time and events.size:
            clock = self._stream.clock
            clock.stamping = bool(events.time[-1] == NO_TIME)
            events.time = np.where(events.time == NO_TIME, clock.wall.now(), events.time)
        self.count(self._stream.add_whole(batches.as_counted(events, self._plan)))

    def skip(self, total: str) -> None:
        """No snapshot falls among whole events that wait, so a total need not wait with those."""
        if self._halves:
            self._skipped.setdefault(total, []).append(len(self._halves))
        else:
            self._stream.counts.totals[total] += 1
        if total == "rejected":
            self._witness.reject(after=len(self._events) + len(self._halves))

    def flush(self) -> None:
        if rows := self._events:
            self._events = []
            self.count(self._stream.add_whole(self._as_columns(rows)))
        elif rows := self._halves:
            skipped, self._halves, self._skipped = self._skipped, [], {}
            self.count(self._join(rows, skipped))

    def count(self, snapshots: Iterable[Snapshot]) -> None:
        try:
            self.snapshots.extend(snapshots)
        finally:
            self._look_ahead()

    def _as_columns(self, rows: list[Row]) -> Events:
        events = batches.from_rows(rows, self._plan)
        self._witness.take(events)
        return batches.as_counted(events, self._plan)

    def _join(self, rows: list[Row], skipped: dict[str, list[int]]) -> Iterator[Snapshot]:
        stream, events = self._stream, batches.from_rows(rows, self._plan)
        halves = replace(
            batches.as_counted(events, self._plan),
            totals={total: Changes.each(np.array(places)) for total, places in skipped.items()},
        )
        yield from stream.add_both_sides(halves, *batches.sides_and_clock(rows))
        self._witness.take(events)  # after the join, whose evidence belongs to the same rows
        if stream.lag:
            yield from stream.advance(Watermark(stream, resumable=False).idle())

    def _look_ahead(self) -> None:
        stream, every = self._stream, self._plan.every_events
        self._room = min(every - stream.counts.place % every - 1, _MOST_WAITING) if every else _MOST_WAITING
        self._earliest = self._deadline = math.inf
        if stream.join:
            # The first rows are judged on their own, and the row that passes `limits.ids` fails on its own.
            batch = FIRST_ROWS if self._witness.judge.is_early else _MOST_WAITING
            self._most_halves = min(batch, stream.join.room)
            self._halves_due = stream.clock.wall.now() + SECOND

    def _dated(self, time: int | None) -> int:
        clock = self._stream.clock
        clock.stamping = time is None
        return clock.wall.now() if time is None else time

    def _check_limits(self, groups: Iterable[Any], labels: list[Any]) -> None:
        """The stream would notice only later, and with the events counted."""
        plan, new_groups = self._plan, set(groups) - self._groups
        classes = set(labels) if plan.task == "multiclass" else set()
        if plan.task == "multilabel" and not plan.labels:
            classes = classes.union(*labels)
        classes -= self._classes
        self._limits.check(plan, len(self._groups) - 1 + len(new_groups), len(self._classes) + len(classes))
        self._groups |= new_groups
        self._classes |= classes
        if len(self._labels) < self._limits.classes:  # sets of labels are too many to remember them all
            self._labels.update(labels)
