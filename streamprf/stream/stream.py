"""Events in, snapshots out: what `streamprf run`, `streamprf merge` and `Monitor` have in common.

The caller gives a watermark, the time up to which snapshots are safe. The counts in a snapshot never depend
on how the events were cut into batches.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Self

import numpy as np

from streamprf.aggregates.aggregates import Aggregates, CountersByWindow
from streamprf.aggregates.digest import Digest, Keyed, Reducer, later
from streamprf.aggregates.lines import Line, Scorer
from streamprf.aggregates.plan import Limits, Plan
from streamprf.alerts.events import AlertEvent
from streamprf.alerts.tracker import Alerts
from streamprf.counters.batch import Array
from streamprf.events import Events
from streamprf.join import merging
from streamprf.join.ledger import LABEL, PREDICTION
from streamprf.join.pairing import Join
from streamprf.join.replay import replay
from streamprf.state.format import Progress
from streamprf.stream import diagnostics
from streamprf.stream.clock import StreamClock
from streamprf.stream.outputs import Snapshot, Status
from streamprf.timing import END, START, Clock


class Stream:
    """A method that yields snapshots does its work as they are taken, so take them all."""

    def __init__(self, plan: Plan, limits: Limits, clock: StreamClock, join: Join | None) -> None:
        self.clock, self.join, self._limits = clock, join, limits
        self.has_label_times = bool(join and join.rules.label_time)
        self.timed_side = LABEL if self.has_label_times else PREDICTION  # whose times the pairs take
        self.lag = join.rules.lag if join else 0
        self.on_joined: Callable[[Events], None] = lambda _: None  # is shown what the join makes
        self._warnings: dict[str, None] = {}
        self._foreseen: dict[str, int] = {}  # totals as they will stand at the logs' end, if those are known
        self.carry_on(Aggregates(plan))

    @classmethod
    def of(cls, counts: Aggregates, was: Progress | None = None) -> Self:
        """For reading counts that were saved."""
        stream = cls(counts.plan, Limits(), StreamClock(Clock()), None)
        stream.carry_on(counts, was)
        return stream

    def carry_on(self, counts: Aggregates, was: Progress | None = None) -> None:
        """Go on from these counts and alerts."""
        self.plan, self.counts, self.alerts = counts.plan, counts, Alerts(counts, was)
        self._reducer, self._scorer = Reducer(self.plan), Scorer(self.plan)

    def merge(self, other: "Stream") -> None:
        """Add another shard, and pair each one's labels with the other's predictions."""
        pairs = (
            merging.merge(self.join, other.join, self.clock.wall.now())
            if self.join and other.join
            else Events()
        )
        self.alerts.pass_over(other.counts)
        self.counts.merge(other.counts)
        self.clock.advanced = later(self.clock.advanced, other.clock.advanced)
        self.clock.stamping |= other.clock.stamping
        for feed, time in other.clock.last_read.items():
            self.clock.last_read[feed] = max(time, self.clock.last_read.get(feed, time))
        late = self.counts.totals["late"]
        for run in pairs.without_gaps():
            if run.size:
                self._count(self._reducer.keyed(run))
            self._account(run, 0, run.size + 1)
        self.counts.totals["late"] = late  # each half came in time, to its own shard
        self._warnings.pop(diagnostics.LATE, None)

    @property
    def now(self) -> int | None:
        return self.join.horizon if self.join and self.lag else self.clock.now(self.counts.newest)

    def needs_times_of(self, side: int) -> bool:
        is_counted = side == self.timed_side or (side == PREDICTION and self.plan.counts_predictions)
        return is_counted and self.plan.needs_time

    @property
    def pending(self) -> int:
        return self.counts.totals.get("pending", 0)

    @property
    def rows(self) -> int:
        """How many have come, whatever became of them."""
        totals = self.counts.totals
        return self.counts.size + sum(totals.get(name, 0) for name in ("rejected", "unlabelled", "pending"))

    def take_warnings(self) -> list[str]:
        warnings, self._warnings = self._warnings, {}
        return list(warnings)

    # Events

    def add(self, events: Events, watermark: int) -> Iterator[Snapshot]:
        """Count whole events. A boundary up to the watermark passes when an event is `lateness` past it."""
        if events.size and not self.lag:
            self.clock.note_events()
        for run in events.without_gaps():
            yield from self._add_run(run, watermark)

    def add_whole(self, events: Events) -> Iterator[Snapshot]:
        """Count events that need no pairing, and that come in order of time."""
        return self.add(self.join.pass_on(events) if self.join and events.size else events, END)

    def add_side(self, rows: Events, side: int, watermark: int) -> Iterator[Snapshot]:
        """Hand predictions or labels to the join, and count the pairs that they complete."""
        if self.join is None or not rows.size:
            return self.add(rows, watermark)
        if self.lag and side == PREDICTION:
            self.clock.note_events()
        return self._add_joined(self.join.add(rows, side, self.clock.wall.now()), watermark)

    def add_both_sides(self, rows: Events, sides: Array, reached: Array) -> Iterator[Snapshot]:
        """Hand the join predictions and labels that came in one order; see `replay`."""
        assert self.join is not None
        if self.clock.advanced is not None:
            reached = np.maximum(reached, self.clock.advanced)
        if self.lag:
            self.clock.note_events()
        return self._add_joined(replay(self.join, rows, sides, reached, self.clock.wall.now()), END)

    def expire(self, *, keep_labels: bool = False, ended: bool = False) -> Iterator[Snapshot]:
        """Let go of the ids that have waited too long, and count the predictions that mature.

        Call it only when both sides have been read to their ends: until then a partner may lie unread. Or
        `keep_labels`, where only the truth has. The counts may be saved only after the last snapshot.
        """
        if join := self.join:
            # With a lag time runs on in a quiet follow, or a stopped service's last ones would never mature.
            time = self.clock.of_predictions(join.ledger.newest, runs_on=bool(self.lag))
            events = join.expire(time, self.clock.wall.now(), keep_labels=keep_labels, ended=ended)
            yield from self._add_joined(events, START)

    def absorb(self, digest: Digest, totals: Mapping[str, int]) -> None:
        """Count what a worker has reduced. Only for plans that do not follow the order of reading."""
        self._add_digest(digest)
        self._limits.check_steps(self.counts.steps_held())
        for name, change in totals.items():
            self.counts.totals[name] += change

    def foresee(self, totals: Mapping[str, int], *, scored: bool) -> None:
        """Finished logs hold this much more. Boundaries that pass early show it, as if all had been read."""
        self._foreseen = {name: self.counts.totals[name] + more for name, more in totals.items()}
        self.counts.scored |= scored

    # Time

    def advance(self, watermark: int) -> Iterator[Snapshot]:
        """The snapshots of the boundaries up to the watermark. The counts may be saved between any two."""
        boundaries = self.counts.boundaries
        while boundaries and (boundary := boundaries.due()) is not None and boundary <= watermark:
            counters = self.counts.cross(boundary)
            if not boundaries.is_blurred(boundary):
                yield self._snapshot(counters, boundary)

    def next_due(self, earliest: int) -> int:
        """Of events from `earliest` on, only one at or after this time can make a boundary due."""
        if (boundaries := self.counts.boundaries) is None:
            return END
        own, due = boundaries.after(later(earliest, boundaries.emitted) or 0), boundaries.due()
        return (own if due is None else min(own, due)) + self.plan.lateness

    def close(self, watermark: int = START) -> Iterator[Snapshot]:
        """The boundaries up to the watermark, then the closing snapshot. The counts can carry on after it."""
        yield from self.advance(watermark)
        counters, time = self.peek()
        self._warn(*diagnostics.at_closing(self.counts, counters))
        yield self._snapshot(counters, time, final=True)

    # Looking, which changes nothing

    def peek(self, watermark: int = START) -> tuple[CountersByWindow, int | None]:
        """The counts and the time that the closing snapshot of `close` would have."""
        boundaries, time, now = self.counts.boundaries, self.counts.newest, self.now
        if now is not None and time is not None:
            time = min(time, now)  # in a follow, an event ahead of the clock does not move time
        if boundaries and time is not None:
            emitted = boundaries.emitted
            if watermark > time:
                last = min(boundaries.cadence.start_of(watermark), self.plan.last_reaching(time))
                emitted = later(emitted, last)
            time = now = later(boundaries.after(time), emitted)
        return self.counts.preview(later(time, now)), time

    def lines(self, counters: CountersByWindow, time: int | None) -> list[Line]:
        lines = self._score(counters, time, final=False)
        self.alerts.mark(lines, counters)
        return lines

    def status(self) -> Status:
        """How things stand between snapshots, with windows that end now, or at the end of this step."""
        counts, now = self.counts, self.now
        time = counts.newest if now is None else now
        if (boundaries := counts.boundaries) and time is not None:
            time = later((time // boundaries.step + 1) * boundaries.step, boundaries.emitted)
        counters = counts.preview(time)
        newest = self.join.ledger.newest if self.join else counts.newest
        last_event = self.clock.last_read.get("predictions") if newest is None else newest
        lines = self.lines(counters, counts.newest)
        sides = counts.sides() if self.plan.task == "binary" else None
        return Status(lines, counters, last_event, self._silent_since(), list(self.alerts.firing), sides)

    # Alerts between snapshots

    @property
    def judges_between_snapshots(self) -> bool:
        """Without periodic snapshots, a stream's alerts would otherwise be judged only as it ends."""
        return bool(self.plan.alerts) and not self.plan.is_periodic

    def judge(self, status: Status) -> list[AlertEvent]:
        return self.alerts.take(status.lines, status.counters, self.counts.newest, periodic=False)

    def hear(self, *feeds: str) -> list[AlertEvent]:
        """A row has come from each of these feeds."""
        now = self.clock.wall.now()
        heard = dict.fromkeys(feeds, now)
        self.clock.last_read |= heard
        return self.alerts.take_silences(now, heard) if self.plan.silences else []

    def judge_feeds(self, now: int) -> list[AlertEvent]:
        """Every feed has been read up to this time on the wall clock. Removed rules are told of here too."""
        return self.alerts.take_untold() + self.alerts.take_silences(now, self._silent_since())

    def _silent_since(self) -> dict[str, int]:
        return {feed: self.clock.last_read.get(feed, self.clock.began) for feed in ("predictions", "truth")}

    # Counting

    def _add_joined(self, events: Events, watermark: int) -> Iterator[Snapshot]:
        self.on_joined(events)
        # A prediction is counted long before it matures, so it must not pass the boundary that it needs then.
        return self.add(events, START if self.lag and self.plan.counts_predictions else watermark)

    def _add_run(self, events: Events, watermark: int) -> Iterator[Snapshot]:
        counts, counted, accounted = self.counts, 0, 0
        if events.size:
            keyed = self._reducer.keyed(events)
            self._warn(*diagnostics.about_order(counts, keyed.time))
            for stop in self._stops(keyed, watermark):
                self._count(keyed[counted:stop])
                # What was read just before a boundary's event shows in its snapshot; what follows the Nth
                # event does not.
                read = stop + 1 if counts.boundaries else stop
                self._account(events, accounted, read)
                counted, accounted = stop, read
                if counts.boundaries and keyed.time is not None:
                    yield from self.advance(min(int(keyed.time[stop]) - self.plan.lateness, watermark))
                else:
                    yield self._snapshot(
                        counts.advanced(later(counts.newest, self.clock.advanced)), counts.newest
                    )
            self._count(keyed[counted:])
            self._limits.check_steps(counts.steps_held())
        self._account(events, accounted, events.size + 1)

    def _stops(self, keyed: Keyed, watermark: int) -> Iterator[int]:
        """The events before which a snapshot is due. Each is found after the last one's has been taken."""
        if every := self.plan.every_events:
            first = every - self.counts.place % every
            if (places := self._places(keyed)) is None:
                yield from range(first, len(keyed) + 1, every)
            else:
                yield from (places[first - 1 :: every] + 1).tolist()
        elif (boundaries := self.counts.boundaries) and keyed.time is not None and watermark > START:
            stop = boundaries.first_trigger(keyed.time, watermark)
            while stop < len(keyed):
                yield stop
                stop += boundaries.first_trigger(keyed.time[stop:], watermark)

    def _places(self, keyed: Keyed) -> Array | None:
        """The events that `every` counts, unless all do. In a join, a pair's prediction has come before."""
        if keyed.is_bare is None or (self.plan.goes_by_predictions and not self.join):
            return None
        return np.flatnonzero(keyed.is_bare if self.plan.goes_by_predictions else ~keyed.is_bare)

    def _count(self, keyed: Keyed) -> None:
        if len(keyed):
            self._add_digest(self._reducer.digest(keyed))
            self.counts.extend(keyed)

    def _account(self, events: Events, start: int, stop: int) -> None:
        """Take in the changes to totals, and the corrections, that were read among some of the events."""
        counts, reducer = self.counts, self._reducer
        for name, changes in events.totals.items():
            counts.totals[name] += changes.between(start, stop)
        for correction in (each.cut(start, stop) for each in events.corrections):
            if correction.new.size:
                for run in correction.new.without_gaps():
                    counts.add(
                        reducer.digest(reducer.keyed(run)), again=True, counted_by=correction.counted_by
                    )
                for run in correction.old.without_gaps():
                    counts.withdraw(reducer.digest(reducer.keyed(run)), counted_by=correction.counted_by)
                self._limits.check(self.plan, len(counts.groups), len(counts.classes))

    def _add_digest(self, digest: Digest) -> None:
        counts, late = self.counts, self.counts.totals["late"]
        counts.add(digest)
        if counts.totals["late"] > late:
            self._warn(diagnostics.LATE)
        self._limits.check(self.plan, len(counts.groups), len(counts.classes))

    def _score(self, counters: CountersByWindow, time: int | None, *, final: bool) -> list[Line]:
        if bias := self.counts.bias():
            self._warn(bias.message)
        totals = self.counts.totals if final else self.counts.totals | self._foreseen
        return self._scorer.snapshot(counters, time, self.counts, totals, bias, final=final)

    def _snapshot(self, counters: CountersByWindow, time: int | None, *, final: bool = False) -> Snapshot:
        lines = self._score(counters, time, final=final)
        self._warn(*diagnostics.at_snapshot(self.counts, counters, final=final))
        return Snapshot(lines, self.alerts.take(lines, counters, time, periodic=not final))

    def _warn(self, *warnings: str) -> None:
        self._warnings.update(dict.fromkeys(warnings))
