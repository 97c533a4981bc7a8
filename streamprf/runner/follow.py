"""Follow logs: poll them until a signal comes."""

import time

from streamprf.runner.diagnostics import shown
from streamprf.runner.loop import POLL, Loop
from streamprf.runner.signals import Stop
from streamprf.runner.throttle import Throttle
from streamprf.sources.files.reader import BLOCK
from streamprf.sources.files.rotating_log import QUIET

_IDLE_SHARE = 0.003  # of a core, for each of polling the known files and looking for new ones
_PAUSE = 2.0  # seconds


class Follower:
    def __init__(self, pump: Loop) -> None:
        self._pump, self._intakes, self._terminal = pump, pump.session.intakes, pump.session.terminal
        self._pipes = [(intake, pipe) for intake in self._intakes for pipe in intake.logs.pipes]
        self._scans = Throttle(0.25, share=_IDLE_SHARE)
        self._started = self._last_piped = time.monotonic()
        self._paused = False

    def follow(self) -> None:
        pump = self._pump
        for intake in self._intakes:
            for path in intake.logs.absent():
                self._terminal.say(f"waiting for {shown(path)}")
        has_files = any(intake.logs.has_files for intake in self._intakes)
        while not pump.stop and (has_files or not all(pipe.done for _, pipe in self._pipes)):
            started = time.process_time()
            scan = self._scans.ready or any(intake.logs.in_doubt for intake in self._intakes)
            if self.poll(scan=scan):
                time.sleep(POLL / 8)
            else:
                cost = 0 if scan else time.process_time() - started
                time.sleep(min(max(POLL, cost / _IDLE_SHARE), 1))
        if pump.session.unread() < 8 * BLOCK:  # take in what was written just before the signal
            pump.stop = Stop()
            if self.poll(scan=True):
                self.poll(scan=False)

    def poll(self, *, scan: bool) -> bool:
        """Read all that is new, and say whether there was any. `scan` looks for new and rotated files too."""
        pump = self._pump
        try:
            if scan:
                self._scan()
            if None in (rounds := [pump.read_round(intake) for intake in self._intakes]):
                self._scan()
                return True
        except PermissionError as error:  # a rotation makes a file first, and gives it its owner after
            self._terminal.warn_once(f"cannot read {error.filename}: permission denied; trying again")
            return False
        piped = [pump.read(intake, None, pipe, pump.ending) for intake, pipe in self._pipes if not pipe.done]
        if self._in_backlog(any(piped)):
            pump.checkpoint()
        elif not pump.stop:
            pump.expire()
            pump.idle()
        return any(rounds + piped)

    def _in_backlog(self, has_piped: bool) -> bool:
        """A join must wait for its sides' ends, and a pipe shows none. Its first pause stands in for it."""
        now = time.monotonic()
        if not self._pump.session.join or all(pipe.done for _, pipe in self._pipes):
            return False
        if has_piped:
            self._last_piped = now
        self._paused |= now - self._last_piped > _PAUSE or now - self._started > QUIET
        return not self._paused

    def _scan(self) -> None:
        with self._scans.running():
            for intake in self._intakes:
                intake.logs.scan()
