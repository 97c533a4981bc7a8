"""Move blocks from a source through the join and the engine to the outputs, and commit between blocks."""

import time
from collections.abc import Iterable

import numpy as np

from streamprf import timing
from streamprf.decode.parser import Ending
from streamprf.decode.rows import Reading
from streamprf.errors import UserError
from streamprf.events import Events
from streamprf.monitor.digest import later
from streamprf.monitor.join.ledger import LABEL, PREDICTION
from streamprf.monitor.lines import Snapshot
from streamprf.runner.commit import Intake, Session
from streamprf.runner.diagnostics import no_time_column, shown
from streamprf.runner.displays import Watchers
from streamprf.runner.signals import Stop
from streamprf.runner.throttle import Throttle
from streamprf.sources.files.reader import BLOCK, FileReader, Replaced
from streamprf.sources.files.rotating_log import RotatingLog

POLL = 0.08  # seconds between looks at a log that has nothing new
_STAGED_BYTES = 1 << 22  # how much output may wait for a commit
_SMALLEST_BLOCK = 256


class Loop:
    def __init__(self, session: Session, stop: Stop) -> None:
        config = self.config = session.config
        self.session, self.engine, self.stop = session, session.engine, stop
        self.ending = Ending.WAIT if config.follow else Ending.WHOLE if config.state else Ending.FINAL
        self.clock = session.clock
        # A resumed follow must go on by the clock before any new event shows that its log has no times.
        self.clock.stamping = config.follow and config.plan.needs_time and session.timekeeper.is_untimed()
        self.watchers = Watchers(config, self.engine, session.terminal, session.unread)
        streaming = config.follow or any(intake.logs.pipes for intake in session.intakes)
        self._commits = Throttle(0.02, share=0.5)  # once the run has caught up
        self._backlog_commits = Throttle(0.25 if streaming else 1.0, share=0.2)
        self._settling = Throttle(0.5, share=0.25)
        self._changed = config.follow  # a follow's state exists from its start
        self._ran_on = self.clock.ran_on  # as it was last committed
        self._block = 1 << 12 if config.plan.every_events or streaming else BLOCK

    def read_round(self, intake: Intake) -> bool | None:
        """Read each file to its end. Whether there was anything; None if the files need a new look."""
        found = False
        for trail, source, ending in intake.logs.due(self.ending):
            try:
                found |= self.read(intake, trail, source, ending)
            except (Replaced, FileNotFoundError):
                trail.doubt()
                return None
            if self.stop:
                break
        return found

    def read(
        self,
        intake: Intake,
        trail: RotatingLog | None,
        source: FileReader,
        ending: Ending,
        stop: int | None = None,
    ) -> bool:
        """Read a source up to where it ends now; a busy writer must not keep the run here for ever."""
        found, ends_left = False, 1 if ending is Ending.WAIT else 8
        while ends_left and not self.stop and (reading := source.read(ending, self._block, stop)):
            self.account(intake, source, reading)
            self._count(intake, trail, source, reading.events)
            self.checkpoint()
            found, ends_left = True, ends_left - source.at_end
        return found

    def account(self, intake: Intake, source: FileReader, reading: Reading) -> None:
        """Tell of a reading's columns and rejected rows."""
        name, self._changed = source.cursor.name, True
        if reading.rejects and self.config.fail_on_error:
            line, reason, _ = reading.rejects[0]
            raise UserError(
                f"{shown(name)}, line {line}: {reason} (input.on_error is fail; skip would go on)"
            )
        intake.accounts.take(name, source.cursor.layout, reading)
        self.session.delivery.stage_rejects(name, reading.rejects)
        if self.config.follow:
            intake.accounts.check_following()

    def idle(self) -> None:
        """There is nothing to read for now: let time pass, and commit."""
        now = self.clock.now(self.engine.counts.newest)
        if now is not None and (self.config.follow or self.clock.stamping):
            self.stage(self.engine.until(self.capped(now) - self.config.plan.lateness))
        if self.config.plan.needs_time and self.clock.ran_on > 1.1 * self._ran_on + timing.SECOND:
            self._changed = True  # ever more seldom, so that a kill sets time back by a tenth at most
        if not self._changed and self._settling.ready:
            self.session.settle()
        self.checkpoint(force=self._commits.ready)

    def expire(self) -> None:
        if self.session.join and (events := self.session.join.expire(timing.now())).totals:
            self._changed = True
            self.stage(self.engine.feed(events))

    def capped(self, instant: int) -> int:
        """`instant`, or as far towards it as the clock and the other live files allow."""
        ceiling = self.clock.ceiling(self.session.timekeeper.logs.active)
        return instant if ceiling is None else min(instant, ceiling)

    def stage(self, snapshots: Iterable[Snapshot], *, may_commit: bool = True) -> None:
        for snapshot in snapshots:
            self._changed = True
            self.session.delivery.stage(snapshot)
            self.watchers.note(snapshot)
            if may_commit and self.session.delivery.staged > _STAGED_BYTES:
                self.checkpoint()

    def checkpoint(self, *, force: bool = False) -> None:
        """Commit if it is time to, and show how things stand."""
        engine, session = self.engine, self.session
        while engine.warnings:
            session.terminal.warn_once(engine.warnings.pop(0))
        staged = session.delivery.staged
        due = force or not self.config.state or self._backlog_commits.ready or staged > _STAGED_BYTES
        allowed = self.config.follow or self._looks_right() or staged > 16 * _STAGED_BYTES
        if (self._changed or engine.alert_changes) and due and allowed:
            with self._commits.running(), self._backlog_commits.running(), self._settling.running():
                session.commit()
            self._changed, self._ran_on = False, self.clock.ran_on
        if not self._changed:
            self.watchers.publish(self.clock.now(engine.counts.newest), self.clock.last_read)
        self.watchers.draw()

    def _looks_right(self) -> bool:
        """A run that may yet fail for its columns must not replace an output, or tie a state to them."""
        missing = any(intake.accounts.missing() for intake in self.session.intakes)
        return self.engine.counts.has_events and not missing

    def _count(self, intake: Intake, trail: RotatingLog | None, source: FileReader, events: Events) -> None:
        session, stream = self.session, self.config.follow or trail is None
        keeps_time = intake is session.timekeeper
        if events.size and keeps_time:
            self._date(events, source, stream)
            if trail and events.time is not None:
                trail.newest, trail.last_event = later(trail.newest, int(events.time.max())), time.time()
        if session.join and events.size:
            events = session.join.add(events, LABEL if intake.is_truth else PREDICTION, timing.now())
        if events.size:
            self.clock.note_events()
        trails = session.timekeeper.logs.active if self.config.plan.every_time else []
        ceiling = self.clock.ceiling(trails, trail if keeps_time else None)
        stream = stream and not session.by_label_time  # then boundaries pass only once both sides are read
        before = session.delivery.staged
        # A state cannot be committed inside a block, since the offset has moved already. So where a block
        # makes many snapshots, which all wait in memory, the blocks are kept small.
        self.stage(self.engine.feed(events, stream=stream, ceiling=ceiling), may_commit=not self.config.state)
        output = session.delivery.staged - before
        if output > _STAGED_BYTES:
            self._block = max(self._block // 2, _SMALLEST_BLOCK)
        elif 2 * output < _STAGED_BYTES:
            self._block = min(2 * self._block, BLOCK)

    def _date(self, events: Events, source: FileReader, stream: bool) -> None:
        plan = self.config.plan
        if not plan.needs_time:
            return
        self.clock.stamping = events.time is None
        if events.time is None and not stream:
            raise no_time_column(source.cursor.name)
        if events.time is None:
            events.time = np.full(events.size, timing.now())
        elif self.config.follow and not plan.every_time:  # a time ahead of the clock would empty the windows
            events.time = np.minimum(events.time, timing.now())
