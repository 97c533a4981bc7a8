"""Follow logs: poll them until a signal comes."""

import errno
import time

from streamprf.runner.diagnostics import shown
from streamprf.runner.loop import POLL, Loop
from streamprf.runner.signals import Stop
from streamprf.runner.throttle import Pace, Throttle
from streamprf.sources.base import BLOCK
from streamprf.timing import QUIET, SECOND

_IDLE_SHARE = 0.003  # of a core, for each of polling the known files and looking for new ones
_SCANS = Pace(0.25, _IDLE_SHARE)
_SCANS_FOR_NEWS = Pace(0.25, share=0.5)  # while the folders keep changing
_LONGEST_SLEEP = 0.5
_PAUSE = 2 * SECOND
# A rotation makes a file first and gives it its owner after; files run out; a network disk replaces one.
_PASSING = errno.EACCES, errno.EPERM, errno.EMFILE, errno.ENFILE, errno.ESTALE


class Follower:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._scans, self._news = Throttle(), Throttle()
        self._started = self._last_streamed = loop.wall.monotonic()
        self._paused = False

    def follow(self) -> None:
        loop = self._loop
        for source in loop.sources:
            for path in source.missing():
                loop.terminal.say(f"waiting for {shown(path)}")
        while not loop.stop and not all(source.finished for source in loop.sources):
            started = time.process_time()
            scan = self._scans.allows(_SCANS) or any(source.needs_scan for source in loop.sources)
            if self.poll(scan=scan):
                time.sleep(POLL / 8)
            else:
                cost = 0 if scan else time.process_time() - started
                time.sleep(min(max(POLL, cost / _IDLE_SHARE), _LONGEST_SLEEP))
        if loop.unread() < 8 * BLOCK:  # take in what was written just before the signal
            loop.stop = Stop()
            if self.poll(scan=True):
                self.poll(scan=False)

    def poll(self, *, scan: bool) -> bool:
        """Read all that is new, and say whether there was any. `scan` looks for new files in any case."""
        loop, started = self._loop, self._loop.wall.now()
        is_busy = self._read(scan=scan)
        # A source that has yet to connect is not silent, unless that takes long.
        is_warm = (
            all(source.caught_up for source in loop.sources) or loop.wall.monotonic() - self._started > QUIET
        )
        if is_warm and not loop.stop and (events := loop.stream.judge_feeds(started)):
            loop.stage(events)
            loop.checkpoint(force=True)
        return is_busy

    def _read(self, *, scan: bool) -> bool:
        loop = self._loop
        try:
            if scan:
                with self._scans.running():
                    for source in loop.sources:
                        source.scan()
            elif self._news.allows(_SCANS_FOR_NEWS):
                with self._news.running():
                    for source in loop.sources:
                        if source.has_news():
                            source.scan()
            unfinished = [(side, each) for side in loop.inputs for each in side.sources if not each.finished]
            busy = [source for side, source in unfinished if loop.read(side, source, source.read)]
        except OSError as error:
            if error.errno not in _PASSING:
                raise
            loop.terminal.warn_once(
                f"cannot read {error.filename}: {str(error.strerror).lower()}; trying again"
            )
            return False
        if not all(source.caught_up for source in loop.sources):
            loop.checkpoint()  # a source that is out of reach may stay behind for long
            return True
        if self._in_backlog(any(source.is_stream for source in busy)):
            loop.checkpoint()
        elif not loop.stop:
            loop.expire()
            loop.idle()
        return bool(busy)

    def _in_backlog(self, has_streamed: bool) -> bool:
        """A join must wait for its sides' ends, and a pipe shows none. Its first pause stands in for it."""
        loop = self._loop
        if not loop.stream.join or all(source.finished for source in loop.sources if source.is_stream):
            return False
        now = loop.wall.monotonic()
        if has_streamed:
            self._last_streamed = now
        self._paused |= now - self._last_streamed > _PAUSE or now - self._started > QUIET
        return not self._paused
