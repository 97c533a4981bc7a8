"""`streamprf run`, from its start to its closing snapshot.

Finished files, a follow, a pipe and parallel workers differ only in where the chunks come from.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from streamprf.alerts import gate
from streamprf.config.config import Config
from streamprf.errors import UserError
from streamprf.join.ledger import LABEL
from streamprf.runner import guards
from streamprf.runner.diagnostics import absence, shown
from streamprf.runner.follow import Follower
from streamprf.runner.loop import POLL, Host, Loop
from streamprf.runner.signals import Stop
from streamprf.runner.verdict import report

if TYPE_CHECKING:
    from streamprf.runner.parallel import Workers


def run(config: Config, host: Host, workers: "Workers | None" = None) -> int:
    """Returns the exit status."""
    with started(config, host) as loop:
        status = _count(loop, host.stop, workers)
        loop.drain(host.stop)
        return status


@contextmanager
def started(config: Config, host: Host) -> Iterator[Loop]:
    guards.check_inputs(config)
    with ExitStack() as stack:
        yield Loop(config, host, stack)


def _count(loop: Loop, stop: Stop, workers: "Workers | None") -> int:
    config, started = loop.config, loop.wall.now()
    if config.follow:
        Follower(loop).follow()
        loop.close()
        if loop.stream.counts.size:
            report(gate.outcome(loop.stream.alerts, "stream")._replace(failures=[]), loop.terminal)
        return 0
    _find_inputs(loop)
    _read_everything(loop, workers)
    if not stop:
        loop.check_rows()
        loop.expire(ended=True)
        if config.state:
            loop.hold(loop.stream.judge_feeds(started))
        if loop.close():
            return report(
                gate.outcome(loop.stream.alerts, "stream" if config.state else "gate"), loop.terminal
            )
    loop.checkpoint(force=True)
    return 128 + stop.signal


def _find_inputs(loop: Loop) -> None:
    for side in loop.inputs:
        for source in side.sources:
            missing = source.missing()
            if missing and side.side == LABEL and loop.config.state:  # a later run may find them
                loop.terminal.warn(f"there are no labels in {shown(missing[0])} yet")
            elif missing:
                raise UserError(f"{absence(missing[0])}, or use --follow to wait for it")
            source.scan()
    loop.pacer.show_activity(loop.sources)


def _read_everything(loop: Loop, workers: "Workers | None") -> None:
    """The truth comes first, so that pairs complete in the predictions' order."""
    for side in loop.inputs:
        for source in side.sources:
            if workers:
                workers.read(loop, side, source)
            while not source.finished and not loop.stop:
                if not loop.read(side, source, source.read) and source.caught_up and not source.finished:
                    if loop.stream.lag and side.side != LABEL:
                        loop.expire(keep_labels=True)
                    loop.idle()
                    source.wait(POLL)
