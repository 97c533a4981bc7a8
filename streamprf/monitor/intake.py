"""Hold single events back, and hand them to the stream in batches.

Counting a batch costs little more than counting one event. A whole event waits only while it is sure not to
make a snapshot due. Nobody knows which pair a prediction or a label completes, so those wait for a second.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from streamprf.aggregates.plan import Group
from streamprf.config.config import Config
from streamprf.counters.batch import Array
from streamprf.decode.checks.base import FIRST_ROWS
from streamprf.events import NO_TIME, Events
from streamprf.join.ledger import LABEL, PREDICTION
from streamprf.monitor import batches
from streamprf.monitor.batches import Half, Row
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

    def __init__(self, config: Config, stream: Stream, witness: Witness) -> None:
        self.snapshots: list[Snapshot] = []  # for the caller to take
        self._config, self._stream, self._witness = config, stream, witness
        self._plan, self._needs_time = stream.plan, stream.plan.needs_time
        # Only one of these two has rows at a time.
        self._events: list[Row] = []
        self._halves: list[Half] = []
        self._groups, self._labels = {None, *stream.counts.groups}, set[Any]()
        self._classes = set(stream.counts.classes)
        self._look_ahead()

    def add_event(self, row: Row) -> bool:
        """True if nothing was counted, since the row can wait."""
        truth, prediction, group, score, time, weight = row
        waits = not self._halves
        if not waits:
            self.flush()
        if prediction is None or (truth is None and not self._plan.counts_predictions):
            # It only adds to a total, and brings no snapshot nearer.
            self._room, time = min(self._room + 1, _MOST_WAITING), None
        else:
            if group not in self._groups or truth not in self._labels or prediction not in self._labels:
                self._check_limits([group], [truth, prediction])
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

    def add_half(
        self, id: str, each: Group, side: int, label: Any, group: Any, score: Any, time: Any, weight: Any
    ) -> None:
        """A prediction or a label. `each` holds a prediction's values for `truth.for_each`."""
        stream, rules, reached = self._stream, self._config.join, None
        if self._events:
            self.flush()
        now, waits = stream.clock.wall.now(), side == PREDICTION and rules.wait
        if label is not None:
            if group not in self._groups or label not in self._labels:
                self._check_limits([group], [label])
            if waits or stream.needs_times_of(side):
                time = self._dated(time)
            elif side == LABEL and not rules.timed_labels:
                time = None
            reached = min(time, now) if waits else now if stream.clock.stamping else None
        truth, prediction = (label, None) if side == LABEL else (None, label)
        self._halves.append(Half((truth, prediction, group, score, time, weight), id, each, side, reached))
        if len(self._halves) >= self._most_halves or now >= self._halves_due:
            self.flush()

    def add_batch(self, events: Events) -> None:
        assert events.truth is not None and events.prediction is not None and events.time is not None
        self._check_limits(
            events.group.values if events.group else (), [*events.truth.values, *events.prediction.values]
        )
        self.flush()
        if self._needs_time and events.size:
            clock = self._stream.clock
            clock.stamping = bool(events.time[-1] == NO_TIME)
            events.time = np.where(events.time == NO_TIME, clock.wall.now(), events.time)
        self.count(self._add(events))

    def flush(self) -> None:
        if rows := self._events:
            self._events = []
            self.count(self._add(batches.from_rows(rows, self._plan)))
        elif halves := self._halves:
            self._halves = []
            self.count(self._join(*batches.from_halves(halves, self._plan)))

    def count(self, snapshots: Iterable[Snapshot]) -> None:
        try:
            self.snapshots.extend(snapshots)
        finally:
            self._look_ahead()

    def _add(self, events: Events) -> Iterator[Snapshot]:
        self._witness.take(events)
        return self._stream.add_whole(batches.as_counted(events, self._plan))

    def _join(self, halves: Events, sides: Array, reached: Array) -> Iterator[Snapshot]:
        stream = self._stream
        events = batches.as_counted(halves, self._plan)
        yield from stream.add_both_sides(events, sides, reached) if events.size else stream.add_whole(events)
        self._witness.take(halves)  # after the join, whose evidence belongs to the same rows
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
        plan, limits, new_groups = self._plan, self._config.limits, set(groups) - self._groups
        classes = set(labels) if plan.task == "multiclass" else set()
        if plan.task == "multilabel" and not plan.labels:
            classes = classes.union(*labels)
        classes -= self._classes
        limits.check(plan, len(self._groups) - 1 + len(new_groups), len(self._classes) + len(classes))
        self._groups |= new_groups
        self._classes |= classes
        if len(self._labels) < limits.classes:  # sets of labels are too many to remember them all
            self._labels.update(labels)
