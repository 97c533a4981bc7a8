"""Hold single events back, and hand them to the core in batches.

Counting a batch costs little more than counting one event. A row waits only while it is sure not to make a
snapshot due, so the wait cannot be seen from outside.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from streamprf.aggregates.plan import Limits
from streamprf.events import NO_TIME, Events
from streamprf.join.ledger import PREDICTION
from streamprf.monitor import batches
from streamprf.monitor.batches import Row
from streamprf.monitor.witness import Witness
from streamprf.stream.outputs import Snapshot
from streamprf.stream.stream import Stream

_MOST_WAITING = 16_384


class Intake:
    _earliest: float  # the earliest time among the rows that wait
    _deadline: float  # a row at or after this time may make a snapshot due
    _matures: float  # the predictions' time from which maturity may make a snapshot due

    def __init__(self, core: Stream, limits: Limits, witness: Witness) -> None:
        self.snapshots: list[Snapshot] = []  # for the caller to take
        self._core, self._limits, self._plan = core, limits, core.plan
        self._needs_time = core.plan.needs_time
        self._rows: list[Row] = []
        # The waiting rows are all the join's or all plain events; this says which.
        self._holds_ids = False
        self._witness = witness
        self._groups, self._labels = {None, *core.counts.groups}, set[Any]()
        self._classes = set(core.counts.classes)
        self._latest = -math.inf  # of the times that a pair may take
        if core.join and (times := core.join.times()).size:
            self._earliest_paired, self._latest = int(times.min()), int(times.max())
        else:
            self._earliest_paired = 1 << 62
        self._look_ahead()

    def add_event(self, row: Row) -> bool:
        """True if nothing was counted, since the row can wait."""
        truth, prediction, group, score, time, weight = row
        if truth is None or prediction is None:
            self.skip("unlabelled" if truth is None else "rejected")
            return True
        if group not in self._groups or truth not in self._labels or prediction not in self._labels:
            self._check_limits([group], [truth, prediction])
        rows, waits = self._rows, True
        if self._holds_ids:
            self.flush()
            waits = False
        if self._needs_time:
            time = self._dated(time)
            row = truth, prediction, group, score, time, weight
            if time < self._earliest:
                self._earliest, self._deadline = time, self._core.deadline(time)
        rows.append(row)
        if len(rows) > self._room or (time is not None and time >= self._deadline):
            self.flush()
            return False
        return waits

    def add_to_join(
        self, name: str, each: Any, side: int, label: Any, group: Any, score: Any, time: Any, weight: Any
    ) -> None:
        """`each` holds a prediction's values for `truth.for_each`."""
        core, join = self._core, self._core.join
        assert join is not None
        if label is None:
            self.skip("rejected" if side == PREDICTION else "unlabelled")
            return
        if group not in self._groups or label not in self._labels:
            self._check_limits([group], [label])
        keeps_time, now = side == core.timed_side, core.clock.wall.now()
        waits = side == PREDICTION and join.rules.wait
        if waits or (keeps_time and self._needs_time):
            time = self._dated(time)
        elif side != PREDICTION and not join.rules.timed_labels:
            time = None
        reached = min(time, now) if waits else now if core.clock.stamping else None
        if core.lag:
            self._latest = max(self._latest, reached or -math.inf, core.clock.advanced or -math.inf)
            # A prediction may not mature while it waits here, or it would count out of turn.
            deadline = self._matures = min(self._matures, time + core.lag if waits else math.inf)
        else:
            if keeps_time and time is not None:
                self._earliest_paired = min(self._earliest_paired, time)
                self._latest = max(self._latest, time)
            # Only the join knows which pair a row completes, so any row may complete the latest.
            deadline = core.deadline(self._earliest_paired)
        labels = (None, label) if side == PREDICTION else (label, None)
        # With `for_each`, a label may complete the pairs of all the predictions that are pending.
        beyond_rows = core.pending if join.rules.for_each and self._plan.every_events and not core.lag else 0
        may_be_due = len(self._rows) + beyond_rows >= self._room or self._latest >= deadline
        if may_be_due or not self._holds_ids:
            self.flush()
        self._rows.append((*labels, group, score, time, weight, name, each, side, reached))
        self._holds_ids = True
        if may_be_due:
            self.flush()

    def add_batch(self, events: Events) -> None:
        assert events.truth is not None and events.prediction is not None and events.time is not None
        self._check_limits(
            events.group.values if events.group else (), [*events.truth.values, *events.prediction.values]
        )
        self.flush()
        self._witness.take(events)
        if self._plan.needs_time and events.size:
            self._core.clock.stamping = bool(events.time[-1] == NO_TIME)
            events.time = np.where(events.time == NO_TIME, self._core.clock.wall.now(), events.time)
        self.count(self._core.count(batches.as_counted(events, self._plan)))

    def skip(self, total: str) -> None:
        """No snapshot falls among the rows that wait, so a total need not wait with them."""
        self._core.counts.totals[total] += 1
        if total == "rejected":
            self._witness.reject(after=len(self._rows))

    def flush(self) -> None:
        if rows := self._rows.copy():
            self._rows.clear()
            self._holds_ids = False
            events = batches.from_rows(rows, self._plan)
            self._witness.take(events)
            events = batches.as_counted(events, self._plan)
            if events.ids is None:
                self.count(self._core.count(events))
            else:
                self.count(self._core.add_as_they_came(events, *batches.sides_and_clock(rows)))

    def count(self, snapshots: Iterable[Snapshot]) -> None:
        try:
            self.snapshots.extend(snapshots)
        finally:
            self._look_ahead()

    def _look_ahead(self) -> None:
        self._room = min(self._core.room(), _MOST_WAITING)
        self._earliest = self._deadline = math.inf
        self._matures = self._core.maturity_deadline() if self._core.lag else math.inf

    def _dated(self, time: int | None) -> int:
        clock = self._core.clock
        clock.stamping = time is None
        return clock.wall.now() if time is None else time

    def _check_limits(self, groups: Iterable[Any], labels: list[Any]) -> None:
        """The core would notice only later, and with the events counted."""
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
