"""How far a stream's time has come. docs/snapshots.md gives the rules."""

from collections.abc import Callable, Sequence

from streamprf.aggregates.digest import later
from streamprf.events import Partition
from streamprf.timing import QUIET, Clock

_BEFORE_ALL = -(1 << 62)


class StreamClock:
    def __init__(self, wall: Clock, *, follow: bool = False) -> None:
        self.wall, self.follow = wall, follow
        self.stamping = False  # the events have no times of their own, and take the wall clock's
        self.advanced: int | None = None  # how far the user has moved time without an event
        self.last_read: int | None = None  # when an event was last read
        self.partitions: Callable[[], Sequence[Partition]] = tuple  # those that give events their times
        self._ran_on, self._last_event = 0, wall.monotonic()

    @property
    def ran_on(self) -> int:
        """How far time has run on past the newest event, in this follow and those that it resumes."""
        quiet = max(self.wall.monotonic() - self._last_event - QUIET, 0) if self.follow else 0
        return self._ran_on + quiet

    @ran_on.setter
    def ran_on(self, span: int) -> None:
        self._ran_on, self._last_event = span, self.wall.monotonic()

    def note_events(self) -> None:
        self.ran_on, self.last_read = 0, self.wall.now()

    def note_progress(self, partition: Partition | None, newest: int | None) -> None:
        if partition and newest is not None:
            partition.newest, partition.last_event = later(partition.newest, newest), self.wall.now()

    def now(self, newest: int | None) -> int | None:
        """The newest event's time, running on at the wall clock's pace after a quiet minute."""
        if self.stamping:
            return later(self.wall.now(), self.advanced)
        return later(None if newest is None else self.capped(newest + self.ran_on), self.advanced)

    def capped(self, time: int) -> int:
        return min(time, self.wall.now()) if self.follow else time

    def ceiling(self, reading: Partition | None = None) -> int | None:
        """How far an event of `reading` may move time: not past the wall clock or another live partition."""
        if not self.follow:
            return None
        now, partitions = self.wall.now(), self.partitions()
        if self.stamping or len(partitions) < 2:
            return now
        behind = (each.newest for each in partitions if each is not reading and is_live(each, now))
        return min([now, *(_BEFORE_ALL if newest is None else newest for newest in behind)])


def is_live(partition: Partition, now: int) -> bool:
    """One that gets only rows which do not count is as quiet as one that gets none."""
    partition.last_event = partition.last_event or now
    return not partition.caught_up or now - min(partition.last_written(), partition.last_event) < QUIET
