"""How far time has come in a follow or a pipe, and how often to do things that cost."""

import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from streamprf import timing
from streamprf.sources.files.rotating_log import QUIET, RotatingLog

_BEFORE_ALL = -(1 << 62)


class Throttle:
    """Lets a recurring job take no more than a share of the time."""

    def __init__(self, least_gap: float, share: float) -> None:
        self._least_gap, self.share = least_gap, share
        self._ended = -math.inf
        self._costs = deque([0.0], maxlen=3)  # the least counts, so that one slow turn delays nothing

    @property
    def ready(self) -> bool:
        return time.monotonic() - self._ended >= max(self._least_gap, min(self._costs) / self.share)

    @contextmanager
    def running(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._ended = time.monotonic()
        self._costs.append(self._ended - start)


class Clock:
    def __init__(self, *, follow: bool, ran_on: int) -> None:
        self._follow, self._ran_on_before = follow, ran_on
        self.stamping = False  # the events have no times of their own, and take the clock's
        self.last_read: int | None = None  # when an event was last read
        self._last_event = time.monotonic()

    @property
    def ran_on(self) -> int:
        """How far time has run on past the newest event, in this follow and those that it resumes."""
        quiet = max(time.monotonic() - self._last_event - QUIET, 0) if self._follow else 0
        return self._ran_on_before + round(quiet * timing.SECOND)

    def note_events(self) -> None:
        self._ran_on_before = 0
        self._last_event, self.last_read = time.monotonic(), timing.now()

    def capped(self, time: int) -> int:
        return min(time, timing.now()) if self._follow else time

    def ceiling(self, trails: Sequence[RotatingLog], reading: RotatingLog | None = None) -> int | None:
        """How far an event may move time: not past the clock, nor past another live file."""
        if not self._follow:
            return None
        now = timing.now()
        if self.stamping or len(trails) < 2:
            return now
        behind = (trail.newest for trail in trails if trail is not reading and _is_live(trail))
        return min([now, *(_BEFORE_ALL if newest is None else newest for newest in behind)])

    def now(self, newest: int | None) -> int | None:
        """The stream's own time: the newest event's, running on at the clock's pace after a quiet minute."""
        if self.stamping:
            return timing.now()
        return None if newest is None else self.capped(newest + self.ran_on)


def _is_live(trail: RotatingLog) -> bool:
    """A file that gets only rows which do not count is as quiet as one that gets none."""
    return not trail.drained or time.time() - min(trail.last_written(), trail.last_event) < QUIET
