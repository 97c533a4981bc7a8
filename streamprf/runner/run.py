"""The loop of `streamprf run`: read a block, count it, commit.

Finished files, a follow, a pipe and parallel workers differ only in where the blocks come from.
"""

import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np

from streamprf import timing
from streamprf.config.config import Config
from streamprf.engine.digest import later
from streamprf.engine.lines import Snapshot
from streamprf.errors import UserError
from streamprf.events import Events
from streamprf.inputs.parsing import Ending
from streamprf.inputs.rows import Reading
from streamprf.inputs.source import BLOCK, Replaced, Source
from streamprf.inputs.trail import Trail
from streamprf.inputs.truth.ledger import LABEL, PREDICTION
from streamprf.outputs.terminal import Terminal
from streamprf.runner.accounts import no_time_column, shown
from streamprf.runner.pacing import Clock, Throttle
from streamprf.runner.session import Intake, Session
from streamprf.runner.stopping import Stop
from streamprf.runner.watching import Watchers

if TYPE_CHECKING:
    from streamprf.runner.parallel import Workers

ALERT_STATUS = 3
_POLL = 0.05  # seconds
_STAGED_BYTES = 1 << 22  # how much output may wait for a commit


def run(config: Config, terminal: Terminal, stop: Stop, workers: "Workers | None" = None) -> int:
    """Returns the exit status."""
    with ExitStack() as stack:
        return Run(Session(config, terminal, stack), terminal, stop, stack).to_end(workers)


class Run:
    def __init__(self, session: Session, terminal: Terminal, stop: Stop, stack: ExitStack) -> None:
        config = self.config = session.config
        self.session, self.engine, self.terminal, self.stop = session, session.engine, terminal, stop
        self.ending = Ending.WAIT if config.follow else Ending.WHOLE if config.state else Ending.FINAL
        self._pipes = [(intake, pipe) for intake in session.intakes for pipe in intake.logs.pipes]
        self._clock = Clock(follow=config.follow)
        self._watchers = Watchers(
            config, self.engine, terminal, lambda: sum(each.logs.unread() for each in session.intakes)
        )
        stack.callback(self._watchers.close)
        streaming = config.follow or self._pipes
        self._commits = Throttle(0.02 if streaming else 1.0, 0.25) if config.state else Throttle(0, 1e9)
        self._scans, self._settling = Throttle(0.2, 0.003), Throttle(0.5, 0.25)
        self._changed = False
        self._block = 1 << 12 if config.plan.every_events or streaming else BLOCK

    def to_end(self, workers: "Workers | None") -> int:
        if self.config.follow:
            self._follow()
        else:
            self._read_everything(workers)
            if not self.stop:
                self._check_something_counted()
        return self._interrupted() if self.stop and not self.config.follow else self._close()

    def _interrupted(self) -> int:
        self.checkpoint(force=True)
        return 128 + self.stop.signal

    def _read_everything(self, workers: "Workers | None") -> None:
        """The truth comes first, so that pairs complete in the predictions' order."""
        for intake in self.session.intakes:
            for path in intake.logs.absent():
                raise UserError(
                    f"{shown(path)}: no such file; check the path, or use --follow to wait for it"
                )
        for intake in self.session.intakes:
            intake.logs.scan()
            self._watchers.draw()
            if workers:
                workers.read(self, intake)
            while self._read_round(intake) is None:
                intake.logs.scan()
            for pipe in intake.logs.pipes:
                while not pipe.done and not self.stop:
                    if not self.read(intake, None, pipe, self.ending):
                        self._caught_up()
                        pipe.pipe.wait(0 if pipe.done else _POLL)

    def _follow(self) -> None:
        intakes, rescan = self.session.intakes, True
        for intake in intakes:
            for path in intake.logs.absent():
                self.terminal.say(f"waiting for {shown(path)}")
        self._changed = True
        only_pipes = not any(intake.logs.has_files for intake in intakes)
        while not self.stop and not (only_pipes and all(pipe.done for _, pipe in self._pipes)):
            started = time.process_time()
            try:
                if rescan or self._scans.ready:
                    with self._scans.running():
                        for intake in intakes:
                            intake.logs.scan()
                    started = time.process_time()
                rounds = [self._read_round(intake) for intake in intakes]
            except PermissionError as error:  # a rotation makes a file first, and gives it its owner after
                self.terminal.warn_once(f"cannot read {error.filename}: permission denied; trying again")
                rounds = [False]
            rounds += [
                self.read(intake, None, pipe, self.ending) for intake, pipe in self._pipes if not pipe.done
            ]
            idle_cost = 0.0 if any(rounds) else time.process_time() - started
            if not (rescan := None in rounds) and not self.stop:
                self._caught_up()
                time.sleep(_POLL / 5 if any(rounds) else min(max(_POLL, 300 * idle_cost), 1.0))
        for intake in intakes if not self._is_behind() else ():  # what was written just before the signal
            intake.logs.scan()
            self._read_round(intake, last=True)

    def _read_round(self, intake: Intake, *, last: bool = False) -> bool | None:
        """Read each file to its end. Whether there was anything; None if the files must be looked at again."""
        found = False
        for trail, source, ending in intake.logs.due(self.ending):
            try:
                found |= self.read(intake, trail, source, ending, last=last)
            except (Replaced, FileNotFoundError):
                trail.doubt()
                return None
            if self.stop and not last:
                break
        return found

    def read(
        self,
        intake: Intake,
        trail: Trail | None,
        source: Source,
        ending: Ending,
        stop: int | None = None,
        *,
        last: bool = False,
    ) -> bool:
        """Read one source up to where it ends now; a busy writer must not keep the run here for ever."""
        found, ends_left = False, 1 if ending is Ending.WAIT else 8
        while ends_left and (last or not self.stop) and (reading := source.read(ending, self._block, stop)):
            before = self.session.delivery.staged
            self._take(intake, trail, source, reading)
            # The snapshots of one block wait for one commit, so where they are many the blocks stay small.
            output = self.session.delivery.staged - before
            self._block = (
                max(self._block // 2, 256)
                if output > _STAGED_BYTES
                else min(2 * self._block, BLOCK)
                if 2 * output < _STAGED_BYTES
                else self._block
            )
            self.checkpoint()
            found, ends_left = True, ends_left - source.at_end
        return found

    def account(self, intake: Intake, source: Source, reading: Reading) -> None:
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

    def _take(self, intake: Intake, trail: Trail | None, source: Source, reading: Reading) -> None:
        self.account(intake, source, reading)
        events, stream = reading.events, self.config.follow or trail is None
        join, plan = self.session.join, self.config.plan
        keeps_time = intake.is_truth == bool(join and join.label_time)
        if events.size and keeps_time and plan.needs_time:
            self._date(events, source, stream)
        if trail and keeps_time and events.size and events.time is not None:
            trail.newest = later(trail.newest, int(events.time.max()))
        if join and events.size:
            events = join.add(events, LABEL if intake.is_truth else PREDICTION, timing.now())
        if events.size:
            self._clock.note_events()
        ceiling = self._clock.ceiling(self._timed_trails(), trail if keeps_time else None)
        self._stage(
            self.engine.feed(events, stream=stream, ceiling=ceiling), may_commit=not self.config.state
        )

    def _date(self, events: Events, source: Source, stream: bool) -> None:
        self._clock.stamping = events.time is None
        if events.time is None and not stream:
            raise no_time_column(source.cursor.name)
        if events.time is None:
            events.time = np.full(events.size, timing.now())
        elif self.config.follow and not self.config.plan.every_time:  # it would empty the windows
            events.time = np.minimum(events.time, timing.now())

    def _timed_trails(self) -> list[Trail]:
        join = self.session.join
        return self.session.intakes[0 if join and join.label_time else -1].logs.active

    def _caught_up(self) -> None:
        """There is nothing to read for now: let time pass, and commit."""
        if self.config.follow:
            self._expire()
        now, ceiling = self._clock.now(self.engine.counts.newest), self._clock.ceiling(self._timed_trails())
        if now is not None and (self.config.follow or self._clock.stamping):
            self._stage(self.engine.until(min(now, ceiling or now) - self.config.plan.lateness))
        if not self._changed and self._settling.ready:
            self.session.settle()
        self.checkpoint()

    def _expire(self) -> None:
        if self.session.join and (events := self.session.join.expire(timing.now())).totals:
            self._changed = True
            self._stage(self.engine.feed(events))

    def _stage(self, snapshots: Iterable[Snapshot], *, may_commit: bool = True) -> None:
        """A state cannot be committed inside a block, whose offset has moved already."""
        for snapshot in snapshots:
            self._changed = True
            self.session.delivery.stage(snapshot)
            self._watchers.note(snapshot)
            if may_commit and self.session.delivery.staged > _STAGED_BYTES:
                self.checkpoint()

    def checkpoint(self, *, force: bool = False) -> None:
        """Commit if it is time to, and show how things stand."""
        engine, staged = self.engine, self.session.delivery.staged
        while engine.warnings:
            self.terminal.warn_once(engine.warnings.pop(0))
        due = force or self._commits.ready or staged > _STAGED_BYTES
        if (
            (self._changed or engine.alert_changes)
            and due
            and (self._looks_right() or staged > 16 * _STAGED_BYTES)
        ):
            with self._commits.running(), self._settling.running():
                self.session.commit()
            self._changed = False
        if not self._changed:
            self._watchers.publish(self._clock.now(engine.counts.newest), self._clock.last_read)
        self._watchers.draw()

    def _looks_right(self) -> bool:
        """A run that is bound to fail must not replace an output, or tie a new state to its settings."""
        if self.config.follow:
            return True
        counts, intakes = self.engine.counts, self.session.intakes
        return bool(counts.size or counts.totals.get("pending")) and not any(
            each.accounts.missing() for each in intakes
        )

    def _check_something_counted(self) -> None:
        accounts, counts = [intake.accounts for intake in self.session.intakes], self.engine.counts
        problem = next(filter(None, (each.missing() for each in accounts)), None)
        rows = sum(each.rows for each in accounts)
        if not problem and rows and not counts.size and not counts.totals.get("pending"):
            cause = next(filter(None, (each.first_reject for each in accounts)), None)
            unmatched = (
                "no label's id matches a prediction's; see columns.id"
                if counts.totals.get("unmatched")
                else None
            )
            cause = (
                cause
                or unmatched
                or "no row has a truth; see columns.y_true, or truth if the labels are in another log"
            )
            problem = f"none of the {rows:,} rows read could be counted: {cause}"
        if problem:
            self.session.delivery.flush_rejects()
            raise UserError(problem)

    def _close(self) -> int:
        config, engine, newest = self.config, self.engine, self.engine.counts.newest
        if not self._is_behind():
            self._expire()
        if newest is not None:
            ceiling = self._clock.ceiling(self._timed_trails() if config.state else [])
            until = min(newest, ceiling or newest) - (config.plan.lateness if config.state else 0)
            for snapshot in engine.until(until):
                self._stage([snapshot])
                if self.stop and not config.follow:
                    return self._interrupted()
        self.session.delivery.stage(engine.closing(self._clock.now(newest)))
        self.session.commit()
        self.session.settle()
        for warning in engine.warnings:
            self.terminal.warn_once(warning)
        for intake in self.session.intakes:
            intake.accounts.finish()
        return ALERT_STATUS if engine.alerts.firing and not config.follow else 0

    def _is_behind(self) -> bool:
        return self.config.follow and sum(each.logs.unread() for each in self.session.intakes) > 4 * BLOCK
