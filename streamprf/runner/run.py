"""`streamprf run`, from its start to its closing snapshot.

Finished files, a follow, a pipe and parallel workers differ only in where the blocks come from.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from streamprf.config.config import Config
from streamprf.errors import UserError
from streamprf.runner.commit import Session
from streamprf.runner.diagnostics import shown
from streamprf.runner.follow import Follower
from streamprf.runner.loop import POLL, Loop
from streamprf.runner.signals import Stop
from streamprf.sinks.terminal import Terminal

if TYPE_CHECKING:
    from streamprf.runner.parallel import Workers

_ALERT_STATUS = 3


def run(config: Config, terminal: Terminal, stop: Stop, workers: "Workers | None" = None) -> int:
    """Returns the exit status."""
    with started(config, terminal, stop) as pump:
        if config.follow:
            Follower(pump).follow()
            close(pump)
            return 0
        _read_everything(pump, workers)
        if not stop:
            _check_something_counted(pump.session)
            pump.expire()
            if close(pump):
                return _ALERT_STATUS if pump.engine.alerts.firing else 0
        pump.checkpoint(force=True)
        return 128 + stop.signal


@contextmanager
def started(config: Config, terminal: Terminal, stop: Stop) -> Iterator[Loop]:
    with ExitStack() as stack:
        pump = Loop(Session(config, terminal, stack), stop)
        stack.enter_context(closing(pump.watchers))
        yield pump


def close(pump: Loop) -> bool:
    """Emit the boundaries that are left, then the closing snapshot. False if a signal came first."""
    config, session, engine = pump.config, pump.session, pump.engine
    in_backlog = config.follow and config.state and session.by_label_time and session.unread()
    if (newest := engine.counts.newest) is not None and not in_backlog:
        # With a state, the boundaries that more events may yet come for are left to the next run.
        until = pump.capped(newest) - config.plan.lateness if config.state else pump.clock.capped(newest)
        for snapshot in engine.until(until):
            pump.stage([snapshot])
            if pump.stop and not config.follow:
                return False
    session.delivery.stage(engine.closing(pump.clock.now(newest)))
    session.commit()
    session.settle()
    for warning in engine.warnings:
        session.terminal.warn_once(warning)
    for intake in session.intakes:
        intake.accounts.finish()
    return True


def _read_everything(pump: Loop, workers: "Workers | None") -> None:
    """The truth comes first, so that pairs complete in the predictions' order."""
    for intake in pump.session.intakes:
        absent = intake.logs.absent()
        if absent and intake.is_truth and pump.config.state:  # a later run may find them
            pump.session.terminal.warn(f"there are no labels in {shown(absent[0])} yet")
        elif absent:
            raise UserError(
                f"{shown(absent[0])}: no such file; check the path, or use --follow to wait for it"
            )
        intake.logs.scan()
        if not absent and intake.logs.has_files and not any(trail.places for trail in intake.logs.active):
            pump.session.terminal.warn("the logs that were read before are gone, and there are no new ones")
    pump.watchers.draw()
    for intake in pump.session.intakes:
        if workers:
            workers.read(pump, intake)
        while pump.read_round(intake) is None:
            intake.logs.scan()
        for pipe in intake.logs.pipes:
            while not pipe.done and not pump.stop:
                if not pump.read(intake, None, pipe, pump.ending) and not pipe.done:
                    pump.idle()
                    pipe.pipe.wait(POLL)


def _check_something_counted(session: Session) -> None:
    accounts, counts = [intake.accounts for intake in session.intakes], session.engine.counts
    problem = next(filter(None, (each.missing() for each in accounts)), None)
    rows = sum(each.rows for each in accounts)
    if not problem and rows and not counts.has_events:
        cause = next(filter(None, (each.first_reject for each in accounts)), None)
        if not cause and counts.totals.get("unmatched"):
            cause = "there are labels, but no predictions for them; see input.paths"
        cause = cause or "no row has a truth; see columns.y_true, or truth if the labels are in another log"
        problem = f"none of the {rows:,} rows read could be counted: {cause}"
    if problem:
        session.delivery.flush_rejects()
        raise UserError(problem)
