"""When to take a snapshot. The result never depends on how the events were cut into batches."""

from collections.abc import Iterable, Iterator

import numpy as np

from streamprf.aggregates.aggregates import Aggregates, CountersByWindow, sweep_is_whole
from streamprf.aggregates.digest import Digest, Keyed, Reducer, later
from streamprf.aggregates.lines import Line, Scorer
from streamprf.aggregates.plan import Limits
from streamprf.alerts.tracker import Alerts
from streamprf.errors import UserError
from streamprf.events import Events
from streamprf.join.pairing import Correction
from streamprf.stream import diagnostics
from streamprf.stream.outputs import Snapshot


class Engine:
    def __init__(self, counts: Aggregates, limits: Limits, alerts: Alerts | None = None) -> None:
        self.counts, self.plan, self._limits = counts, counts.plan, limits
        self.alerts = alerts or Alerts(counts)
        self.warnings: list[str] = []  # for the caller to take and tell
        self._reducer, self._scorer = Reducer(self.plan), Scorer(self.plan)
        self.foreseen: dict[str, int] = {}  # totals as they will stand at the logs' end, if those are known

    def feed(
        self, events: Events, *, stream: bool = False, ceiling: int | None = None, reached: int | None = None
    ) -> Iterator[Snapshot]:
        """Count events, and yield the snapshots that fall due among them.

        In a `stream` boundaries pass as events reach them, though never beyond `ceiling`; otherwise they wait
        for `until`, so that the events may come in any order. Time may have `reached` beyond them.
        """
        start = totalled = 0
        if events.size:
            keyed = self._reducer.keyed(events)
            self._check_order(keyed)
            for stop in self._cuts(keyed, stream, ceiling):
                self._count(keyed[start:stop])
                # Rows skipped just before a boundary's event have been read; those after the Nth have not.
                self._add_totals(events, totalled, totalled := stop + (self.counts.boundaries is not None))
                start = stop
                if keyed.time is None or self.counts.boundaries is None:
                    yield self._take(
                        self.counts.advanced(later(self.counts.newest, reached)), self.counts.newest
                    )
                else:
                    time = int(keyed.time[stop])
                    yield from self.until(
                        (time if ceiling is None else min(time, ceiling)) - self.plan.lateness
                    )
            self._count(keyed[start:])
            self._check_steps()
        self._add_totals(events, totalled, events.size + 1)

    def would_take_snapshot(self, events: Events) -> bool:
        """Whether feeding these as a stream makes one due."""
        if every := self.plan.every_events:
            return self.counts.size % every + events.size >= every
        boundaries, times = self.counts.boundaries, events.time
        return (
            boundaries is not None
            and times is not None
            and boundaries.first_trigger(times, None) < events.size
        )

    def correct(self, corrections: Iterable[Correction]) -> None:
        """Count anew what was fed with another truth. Not for windows that count events."""
        counts, reducer = self.counts, self._reducer
        for old, new, counted_by in corrections:
            for run in new.without_gaps():
                counts.add(reducer.digest(reducer.keyed(run)), again=True, counted_by=counted_by)
            for run in old.without_gaps():
                counts.remove(reducer.digest(reducer.keyed(run)), counted_by=counted_by)
            self._limits.check(self.plan, len(counts.groups), len(counts.classes))

    def absorb(self, digest: Digest, totals: dict[str, int]) -> None:
        """Count what a worker has reduced. Only for plans that do not follow the order of reading."""
        self._add(digest)
        self._check_steps()
        for name, change in totals.items():
            self.counts.totals[name] += change

    def until(self, time: int) -> Iterator[Snapshot]:
        """The snapshots of the boundaries up to `time`. The counts may be saved between any two."""
        boundaries = self.counts.boundaries
        while boundaries and (boundary := boundaries.due()) is not None and boundary <= time:
            counters = self.counts.cross(boundary)
            if not boundaries.is_blurred(boundary):
                yield self._take(counters, boundary)

    def closing(self, now: int | None = None) -> Snapshot:
        """The snapshot that ends a run. The counts can carry on after it. `now` is the stream's time."""
        counters, time = self.at_close(now, None)
        self.warnings += [*diagnostics.at_closing(self.counts, counters), *self.alerts.unmet(self.counts)]
        return self._take(counters, time, final=True)

    def glance(self, now: int | None) -> tuple[list[Line], CountersByWindow]:
        """How things stand between snapshots, with windows that end at `now`, or at the end of its step."""
        counts, time = self.counts, self.counts.newest if now is None else now
        if counts.boundaries and time is not None:
            time = later(
                (time // counts.boundaries.step + 1) * counts.boundaries.step, counts.boundaries.emitted
            )
        counters = counts.preview(time)
        return self.lines(counters, counts.newest), counters

    def at_close(self, now: int | None, passed: int | None) -> tuple[CountersByWindow, int | None]:
        """The closing snapshot's counts and time, as they would be after `until(passed)`."""
        boundaries, time = self.counts.boundaries, self.counts.newest
        if now is not None and time is not None:
            time = min(time, now)  # in a follow, an event ahead of the clock does not move time
        if boundaries and time is not None:
            emitted = boundaries.emitted
            if passed is not None:
                emitted = later(
                    emitted, min(boundaries.cadence.start_of(passed), self.plan.last_reaching(time))
                )
            time = now = later(boundaries.after(time), emitted)
        return self.counts.preview(later(time, now)), time

    def _cuts(self, keyed: Keyed, stream: bool, ceiling: int | None) -> Iterator[int]:
        """The rows before which a snapshot is due. Each is found after the last one's has been taken."""
        if every := self.plan.every_events:
            yield from range(every - self.counts.size % every, len(keyed) + 1, every)
        elif stream and self.counts.boundaries and keyed.time is not None:
            row = 0
            while (row := row + self.counts.boundaries.first_trigger(keyed.time[row:], ceiling)) < len(keyed):
                yield row

    def _count(self, keyed: Keyed) -> None:
        if len(keyed):
            self._add(self._reducer.digest(keyed))
            self.counts.extend(keyed)

    def _add_totals(self, events: Events, start: int, stop: int) -> None:
        for name, changes in events.totals.items():
            self.counts.totals[name] += changes.between(start, stop)

    def lines(self, counters: CountersByWindow, time: int | None) -> list[Line]:
        lines = self._unmarked(counters, time, final=False)
        self.alerts.mark(lines, counters)
        return lines

    def _unmarked(self, counters: CountersByWindow, time: int | None, *, final: bool) -> list[Line]:
        totals = self.counts.totals if final else self.counts.totals | self.foreseen
        return self._scorer.snapshot(counters, time, self.counts, totals, final=final)

    def _take(self, counters: CountersByWindow, time: int | None, *, final: bool = False) -> Snapshot:
        lines = self._unmarked(counters, time, final=final)
        if not final:
            self.alerts.advance(lines, counters, time)
        self.alerts.mark(lines, counters)
        changes = self.alerts.changes(lines, time if self.counts.boundaries else None)
        if self.counts.scored and not sweep_is_whole(counters):
            warning = diagnostics.about_missing_scores(self.plan)
            self.warnings += [] if warning in self.warnings else [warning]
        self.warnings += diagnostics.about_one_class(self.counts, counters, final=final)
        return Snapshot(lines, changes)

    def _add(self, digest: Digest) -> None:
        counts, limits = self.counts, self._limits
        late = counts.totals["late"]
        counts.add(digest)
        if counts.totals["late"] > late:
            self.warnings.append(diagnostics.LATE)
        limits.check(self.plan, len(counts.groups), len(counts.classes))

    def _check_steps(self) -> None:
        if self.plan.needs_time and self.counts.steps_held() > self._limits.steps:
            raise UserError(
                f"the run holds more than limits.steps ({self._limits.steps:,}) step-and-group pairs; "
                "lengthen every, make the windows multiples of it, shorten group_by, or raise the limit"
            )

    def _check_order(self, keyed: Keyed) -> None:
        if keyed.time is not None and self.plan.follows_order:
            newest = keyed.time[0] if self.counts.newest is None else self.counts.newest
            if (np.diff(keyed.time, prepend=newest) < 0).any():
                self.warnings.append(diagnostics.BACKWARDS)
