"""Show how a run stands between its snapshots: to Prometheus, in the live view, or as a progress bar."""

import time
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from streamprf.aggregates.lines import Line
from streamprf.config.config import Config
from streamprf.runner.throttle import Throttle
from streamprf.sinks.base import Item
from streamprf.sinks.terminal import Terminal
from streamprf.sources.base import Source
from streamprf.stream.outputs import Snapshot, Status
from streamprf.stream.stream import Stream

if TYPE_CHECKING:
    from streamprf.sinks.live_view import LiveView
    from streamprf.sinks.prometheus import Endpoint

_BUSY_SHARE, _IDLE_SHARE = 0.1, 0.003
_TREND_GAP = 5.0  # seconds between a sparkline's points, where there are no snapshots to give them


class Displays:
    def __init__(
        self, config: Config, stream: Stream, terminal: Terminal, sources: Sequence[Source] = ()
    ) -> None:
        plan = config.plan
        self._stream, self._terminal, self._sources = stream, terminal, sources
        self._follow, self._periodic = config.follow, plan.is_periodic
        self._endpoint: Endpoint | None = None
        self._live_view: LiveView | None = None
        if config.prometheus:
            from streamprf.sinks import prometheus

            self._endpoint = prometheus.Endpoint(*config.prometheus, plan)
        if config.follow and terminal.interactive:
            from streamprf.sinks import live_view

            self._live_view = live_view.LiveView(next(iter(plan.f_keys)), plan.metrics)
        self._wanted = bool(
            self._endpoint or self._live_view or (config.follow and stream.judges_between_snapshots)
        )
        self._glances, self._frames = Throttle(0.25, _BUSY_SHARE), Throttle(0.25, _BUSY_SHARE)
        self._shown: object = None
        self._lines: list[Line] = []
        self._sizes: deque[tuple[float, int]] = deque(maxlen=12)
        self._started = self._last_point = time.monotonic()
        self._total = 0

    def note(self, item: Item) -> None:
        if self._live_view and isinstance(item, Snapshot):
            self._live_view.remember(item.lines)

    def publish(self) -> Status | None:
        """The new status, if one was due.

        Call it only while all that is counted is committed: a Prometheus counter must never step back.
        """
        if not self._wanted:
            return None
        stream, counts = self._stream, self._stream.counts
        counted = (counts.size, *counts.totals.values())
        self._glances.share = _IDLE_SHARE if counted == self._shown else _BUSY_SHARE
        unchanged = counted == self._shown and (not stream.plan.needs_time or stream.now == counts.newest)
        if unchanged or not self._glances.ready:
            return None
        with self._glances.running():
            status = stream.status()
            if self._endpoint:
                self._endpoint.publish(*status)
        self._lines, self._shown = status.lines, counted
        return status

    def draw(self) -> None:
        if not self._frames.ready:
            return
        now, size = time.monotonic(), self._stream.counts.size
        idle = len(self._sizes) == self._sizes.maxlen and self._sizes[0][1] == size
        self._frames.share = _IDLE_SHARE if idle else _BUSY_SHARE
        self._sizes.append((now, size))
        with self._frames.running():
            if self._endpoint:
                self._endpoint.unread, self._endpoint.lag = self._unread(), self._lag()
            if self._live_view and self._lines:
                if not self._periodic and now - self._last_point > _TREND_GAP:
                    self._live_view.remember(self._lines)
                    self._last_point = now
                then, before = self._sizes[0]
                rate = (size - before) / (now - then) if now > then else 0.0
                height, width = self._terminal.height, self._terminal.width
                self._terminal.draw(
                    self._live_view.render(
                        self._lines,
                        rate=rate,
                        unread=self._unread(),
                        lag=self._lag(),
                        height=height,
                        width=width,
                    )
                )
            elif self._terminal.shows_progress and not self._follow:
                unread = self._unread()
                self._total = max(self._total, unread)
                if unread and now - self._started > 0.5:
                    self._terminal.progress(self._total - unread, self._total, size)

    def _unread(self) -> int:
        return sum(source.unread() for source in self._sources)

    def _lag(self) -> int | None:
        """Unknown while any topic's is, since a part would pass for the whole."""
        lags = [source.lag() for source in self._sources if source.kind == "topics"]
        return sum(filter(None, lags)) if lags and None not in lags else None

    def close(self) -> None:
        self._terminal.clear()
        if self._endpoint:
            self._endpoint.close()
