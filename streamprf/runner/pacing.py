"""How often the sinks hear how things stand: a few times a second, and seldom while nothing comes."""

import time
from collections import deque
from collections.abc import Sequence

from streamprf.runner.throttle import Pace, Throttle
from streamprf.sinks.base import Activity, Sink
from streamprf.sources.base import Source
from streamprf.stream.outputs import Status
from streamprf.stream.stream import Stream

_BUSY, _IDLE = Pace(0.25, share=0.1), Pace(0.25, share=0.003)


class Pacer:
    def __init__(self, sinks: Sequence[Sink], stream: Stream) -> None:
        self._stream = stream
        self._status_sinks = [sink for sink in sinks if sink.shows_status]
        self._activity_sinks = [sink for sink in sinks if sink.shows_activity]
        self._statuses, self._activities = Throttle(), Throttle()
        self._shown: object = None
        self._sizes: deque[tuple[float, int]] = deque(maxlen=12)  # when, and how many events by then

    def show_status(self, *, is_wanted: bool = False) -> Status | None:
        """The new status, if one was due. With `is_wanted` it is made even if no sink shows it.

        Call it only while all that is counted is committed: a Prometheus counter must never step back.
        """
        if not (self._status_sinks or is_wanted):
            return None
        stream, counts = self._stream, self._stream.counts
        counted = (
            counts.size,
            *counts.totals.values(),
            *stream.clock.last_read.values(),
            *stream.alerts.firing,
        )
        unchanged = counted == self._shown and (not stream.plan.needs_time or stream.now == counts.newest)
        if unchanged or not self._statuses.allows(_IDLE if counted == self._shown else _BUSY):
            return None
        with self._statuses.running():
            status = stream.status()
            for sink in self._status_sinks:
                sink.show_status(status)
        self._shown = counted
        return status

    def show_activity(self, sources: Sequence[Source]) -> None:
        now, size = time.monotonic(), self._stream.counts.place
        is_idle = len(self._sizes) == self._sizes.maxlen and self._sizes[0][1] == size
        if not (self._activity_sinks and self._activities.allows(_IDLE if is_idle else _BUSY)):
            return
        self._sizes.append((now, size))
        then, before = self._sizes[0]
        with self._activities.running():
            rate = (size - before) / (now - then) if now > then else 0.0
            activity = Activity(size, rate, sum(source.unread() for source in sources), _lag(sources))
            for sink in self._activity_sinks:
                sink.show_activity(activity)


def _lag(sources: Sequence[Source]) -> int | None:
    """Unknown while any topic's is, since a part would pass for the whole."""
    lags = [source.lag() for source in sources if source.kind == "topics"]
    return sum(filter(None, lags)) if lags and None not in lags else None
