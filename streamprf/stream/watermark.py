"""Up to what time snapshots are safe. Whoever feeds a stream asks here, and hands it the answer."""

from collections.abc import Callable, Sequence

from streamprf.aggregates.digest import later
from streamprf.counters.batch import Array
from streamprf.events import Partition
from streamprf.stream.stream import Stream
from streamprf.timing import END, START


class Watermark:
    """Each method is for one moment in a run. At `START` no boundary is safe, and at `END` all are."""

    def __init__(
        self, stream: Stream, *, resumable: bool, partitions: Callable[[], Sequence[Partition]] = tuple
    ) -> None:
        """A `resumable` stream may get more events after it closes. `partitions` give events their times."""
        self._stream, self._clock, self._lateness = stream, stream.clock, stream.plan.lateness
        self._resumable, self._partitions = resumable, partitions

    def note(self, partition: Partition | None, times: Array | None) -> None:
        """A partition has brought events at these times."""
        if partition and times is not None:
            partition.newest = later(partition.newest, int(times.max()))
            partition.last_event = self._clock.wall.now()

    def reading(self, partition: Partition | None) -> int:
        """For the next rows of a follow or a pipe, which come about in order of time."""
        stream = self._stream
        # A backlog's pairs complete in no order of their labels' times, so those boundaries wait for a pause.
        if stream.has_label_times or not stream.plan.by_time:
            return START
        return self._slowest(besides=partition) - self._lateness

    def before(self, unread_from: int) -> int:
        """In finished logs that have no unread event before this time."""
        return min(unread_from, self.closing())

    def idle(self) -> int:
        """There is nothing to read for now, and time may have moved on without an event."""
        stream, clock = self._stream, self._clock
        moves_alone = clock.follow or clock.stamping or clock.advanced is not None or stream.lag
        return self._behind(stream.now) if moves_alone else START

    def closing(self, *, in_backlog: bool = False) -> int:
        """A resumable stream leaves the boundaries that may get more events to its next run."""
        stream = self._stream
        newest = stream.now if stream.lag else stream.counts.newest
        if newest is None or (self._resumable and in_backlog and stream.has_label_times):
            return START
        return max(self.idle(), self._behind(newest) if self._resumable else self._clock.capped(newest))

    def _behind(self, time: int | None) -> int:
        return START if time is None else min(time, self._slowest()) - self._lateness

    def _slowest(self, besides: Partition | None = None) -> int:
        """In a follow, time passes neither the wall clock nor a partition that is still being written."""
        if not self._clock.follow:
            return END
        now, partitions = self._clock.wall.now(), self._partitions()
        if self._clock.stamping or len(partitions) < 2:
            return now
        times = (each.newest for each in partitions if each is not besides and each.is_live(now))
        return min([now, *(START if newest is None else newest for newest in times)])
