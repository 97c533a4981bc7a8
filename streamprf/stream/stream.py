"""One clock, one join and one set of closing rules, for `streamprf run` and for the public `Monitor`."""

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from streamprf.aggregates.aggregates import Aggregates, CountersByWindow
from streamprf.aggregates.clock import StreamClock
from streamprf.aggregates.digest import Digest, later
from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import Limits, Plan
from streamprf.alerts.events import AlertEvent
from streamprf.alerts.tracker import Alerts
from streamprf.counters.batch import Array
from streamprf.events import Events, Partition
from streamprf.join.ledger import LABEL, PREDICTION
from streamprf.join.pairing import Join
from streamprf.state.format import Progress
from streamprf.stream.engine import Engine
from streamprf.stream.outputs import Snapshot, Status


class Stream:
    """A method that yields snapshots does its work as they are taken, so take them all."""

    def __init__(self, plan: Plan, limits: Limits, clock: StreamClock, join: Join | None) -> None:
        self.clock, self.join, self._limits = clock, join, limits
        self.timed_side = LABEL if join and join.rules.label_time else PREDICTION  # whose times events take
        self.lag = join.rules.lag if join else 0
        self.on_pairs: Callable[[Events], None] = lambda _: None  # is shown the events that the join makes
        self.carry_on(Aggregates(plan))

    def carry_on(self, counts: Aggregates, was: Progress | None = None) -> None:
        """Go on from these counts and alerts."""
        self.plan, self.counts, self.alerts = counts.plan, counts, Alerts(counts, was)
        self._engine = Engine(counts, self._limits, self.alerts)

    def merge(self, other: "Stream") -> None:
        self.alerts.pass_over(other.counts)
        self.counts.merge(other.counts)
        self.clock.advanced = later(self.clock.advanced, other.clock.advanced)
        self.clock.stamping |= other.clock.stamping
        if self.join and other.join:
            self.join.merge(other.join)

    @property
    def now(self) -> int | None:
        return self.join.horizon if self.join and self.lag else self.clock.now(self.counts.newest)

    @property
    def pending(self) -> int:
        return self.counts.totals.get("pending", 0)

    @property
    def rows(self) -> int:
        """How many have come, whatever became of them."""
        totals = self.counts.totals
        return self.counts.size + sum(totals.get(name, 0) for name in ("rejected", "unlabelled", "pending"))

    def take_warnings(self) -> list[str]:
        warnings, self._engine.warnings = self._engine.warnings, []
        if self.join:
            warnings, self.join.warnings = warnings + self.join.warnings, []
        return warnings

    # Events

    def add(
        self, rows: Events, side: int = PREDICTION, *, stream: bool, partition: Partition | None = None
    ) -> Iterator[Snapshot]:
        """Count events, or one side of the join. In a `stream`, boundaries pass as events reach them."""
        clock, keeps_time = self.clock, side == self.timed_side
        if rows.size and keeps_time:
            self._date(rows)
            clock.note_progress(partition, None if rows.time is None else int(rows.time.max()))
            if self.lag:
                clock.note_events()
        events = rows
        if self.join and rows.size:
            events, corrections = self.join.add(rows, side, clock.wall.now())
            self.on_pairs(events)
            self._engine.correct(corrections)
        ceiling = clock.ceiling(partition if keeps_time else None) if self.plan.by_time else None
        # A backlog's pairs complete in no order of their labels' times, so those boundaries wait for a pause.
        yield from self.count(events, stream=stream and self.timed_side == PREDICTION, ceiling=ceiling)

    def count(self, events: Events, *, stream: bool = True, ceiling: int | None = None) -> Iterator[Snapshot]:
        """Count events that need no join, and that have times if the plan needs them."""
        if events.size:
            self.clock.note_events()
        for run in events.without_gaps():
            yield from self._engine.feed(run, stream=stream, ceiling=ceiling, reached=self.clock.advanced)

    def add_as_they_came(self, rows: Events, sides: Array, reached: Array) -> Iterator[Snapshot]:
        """Count both sides of the join in one order; see `Join.replay`. Several must be within `room`."""
        assert self.join is not None
        if self.clock.advanced is not None:
            reached = np.maximum(reached, self.clock.advanced)
        pairs, corrections = self.join.replay(rows, sides, reached, self.clock.wall.now())
        self.on_pairs(pairs)
        if not self.lag and (self._engine.would_take_snapshot(pairs) or self.join.is_cluttered):
            yield from self.expire()
        yield from self.count(pairs)
        self._engine.correct(corrections)
        if self.lag:
            self.clock.note_events()
            yield from self.expire()
            yield from self.pass_time()

    def absorb(self, digest: Digest, totals: dict[str, int], partition: Partition | None) -> None:
        """Count what a worker has reduced."""
        self._engine.absorb(digest, totals)
        self.clock.note_progress(partition, digest.newest)

    def room(self) -> float:
        """How many more rows are sure not to reach `every: N` or the limit on ids."""
        every = self.plan.every_events
        return min(
            every - self.counts.size % every - 1 if every else math.inf,
            self.join.room if self.join else math.inf,
        )

    def deadline(self, earliest: int) -> float:
        """Of events from `earliest` on, only one at or after this time can make a boundary due."""
        if (boundaries := self.counts.boundaries) is None:
            return math.inf
        own, due = boundaries.after(later(earliest, boundaries.emitted) or 0), boundaries.due()
        return (own if due is None else min(own, due)) + self.plan.lateness

    def maturity_deadline(self) -> float:
        """With a lag: until the predictions' time is here, those that wait cannot make a snapshot due."""
        assert self.join is not None
        times = self.join.times()
        if every := self.plan.every_events:
            spare = every - self.counts.size % every - 1
            return int(np.partition(times, spare)[spare]) + self.lag if spare < len(times) else math.inf
        return self.deadline(int(times.min(initial=1 << 62))) + self.lag

    # Time

    def pass_time(self) -> Iterator[Snapshot]:
        """There is nothing to read for now: emit the boundaries that time alone has passed."""
        clock = self.clock
        if (now := self.now) is not None and (clock.follow or clock.stamping or self.lag):
            yield from self._engine.until(self._held_back(now) - self.plan.lateness)

    def foresee(self, totals: Mapping[str, int], *, scored: bool) -> None:
        """Finished logs hold this much more. Boundaries that pass early show it, as if all had been read."""
        self._engine.foreseen = {name: self.counts.totals[name] + more for name, more in totals.items()}
        self.counts.scored |= scored

    def pass_early(self, unread_from: int, *, resumable: bool) -> Iterator[Snapshot]:
        """The first of `last_boundaries`, given that no unread event lies before a time."""
        if (newest := self.counts.newest) is not None:
            yield from self._engine.until(min(unread_from, newest - self.plan.lateness * resumable))

    def advance(self, time: int) -> Iterator[Snapshot]:
        self.clock.advanced = later(self.clock.advanced, time)
        yield from self.expire()
        yield from self._engine.until(time - self.lag - self.plan.lateness)

    def expire(self, *, keep_labels: bool = False, ended: bool = False) -> Iterator[Snapshot]:
        """Let go of the ids that have waited too long, and count the predictions that mature.

        Call it only when both sides have been read to their ends: until then a partner may lie unread. Or
        `keep_labels`, where only the truth has. The counts may be saved only after the last snapshot.
        """
        if self.join:
            for run in self.join.expire(self.clock, keep_labels=keep_labels, ended=ended).without_gaps():
                self.on_pairs(run)
                yield from self._engine.feed(run)

    # Looking and closing

    def status(self) -> Status:
        lines, counters = self._engine.glance(self.now)
        newest = self.counts.newest
        return Status(lines, counters, self.clock.last_read if newest is None else newest)

    @property
    def judges_between_snapshots(self) -> bool:
        """Without periodic snapshots, a stream's alerts would otherwise be judged only as it ends."""
        return bool(self.plan.alerts) and not self.plan.is_periodic

    def judge(self, status: Status) -> list[AlertEvent]:
        return self.alerts.changes(status.lines) if self.judges_between_snapshots else []

    def last_boundaries(self, *, resumable: bool, in_backlog: bool = False) -> Iterator[Snapshot]:
        """The snapshots before the closing one. A `resumable` run leaves those that may get more events."""
        newest = self.now if self.lag else self.counts.newest
        if newest is None or (resumable and in_backlog and self.timed_side == LABEL):
            return
        until = self._held_back(newest) - self.plan.lateness if resumable else self.clock.capped(newest)
        yield from self._engine.until(until)

    def closing(self) -> Snapshot:
        """The counts can carry on after it."""
        return self._engine.closing(self.now)

    def preview(self) -> list[Line]:
        """The lines that `pass_time` and then closing would give, without `final`. It changes nothing."""
        return self._engine.lines(*self._at_close())

    def preview_counters(self) -> CountersByWindow:
        return self._at_close()[0]

    def _at_close(self) -> tuple[CountersByWindow, int | None]:
        now = self.now
        passes = now is not None and (self.clock.stamping or self.lag)
        return self._engine.at_close(now, (now or 0) - self.plan.lateness if passes else None)

    def _held_back(self, time: int) -> int:
        ceiling = self.clock.ceiling()
        return time if ceiling is None else min(time, ceiling)

    def _date(self, rows: Events) -> None:
        if not self.plan.needs_time:
            return
        clock = self.clock
        clock.stamping = rows.time is None
        if rows.time is None:
            rows.time = np.full(rows.size, clock.wall.now())
        elif clock.follow and not self.plan.by_time:  # a time ahead of the clock would empty the windows
            rows.time = np.minimum(rows.time, clock.wall.now())
