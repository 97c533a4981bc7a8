"""Show how a run stands between its snapshots: to Prometheus, in the live view, or as a progress bar."""

import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from streamprf.config.config import Config
from streamprf.monitor.engine import Engine
from streamprf.monitor.lines import Snapshot
from streamprf.runner.throttle import Throttle
from streamprf.sinks.terminal import Terminal

if TYPE_CHECKING:
    from streamprf.sinks.live_view import LiveView
    from streamprf.sinks.prometheus import Endpoint

_BUSY_SHARE, _IDLE_SHARE = 0.1, 0.003
_TREND_GAP = 5.0  # seconds between a sparkline's points, where there are no snapshots to give them


class Watchers:
    def __init__(self, config: Config, engine: Engine, terminal: Terminal, unread: Callable[[], int]) -> None:
        plan = config.plan
        self._engine, self._terminal, self._unread = engine, terminal, unread
        self._follow, self._periodic = config.follow, bool(plan.every_events or plan.every_time)
        self._endpoint: Endpoint | None = None
        self._dashboard: LiveView | None = None
        if config.prometheus:
            from streamprf.sinks import prometheus

            self._endpoint = prometheus.Endpoint(*config.prometheus, plan)
        if config.follow and terminal.interactive:
            from streamprf.sinks import live_view

            self._dashboard = live_view.LiveView(next(iter(plan.f_keys)))
        # Without periodic snapshots, a follow's alerts would otherwise be judged only as it ends.
        self._judges = config.follow and bool(plan.alerts) and not self._periodic
        self._glances, self._frames = Throttle(0.25, _BUSY_SHARE), Throttle(0.25, _BUSY_SHARE)
        self._shown: object = None
        self._lines: Snapshot = []
        self._sizes: deque[tuple[float, int]] = deque(maxlen=12)
        self._started = self._last_point = time.monotonic()
        self._total = 0

    def note(self, snapshot: Snapshot) -> None:
        if self._dashboard:
            self._dashboard.remember(snapshot)

    def publish(self, now: int | None, last_read: int | None) -> None:
        """Call only while all that is counted is committed: a Prometheus counter must never step back."""
        engine, counts = self._engine, self._engine.counts
        if not (self._endpoint or self._dashboard or self._judges):
            return
        counted = (counts.size, *counts.totals.values())
        self._glances.share = _IDLE_SHARE if counted == self._shown else _BUSY_SHARE
        if not self._glances.ready or (
            counted == self._shown and (not engine.plan.needs_time or now == counts.newest)
        ):
            return
        with self._glances.running():
            self._lines, counters = engine.glance(now)
            if self._endpoint:
                self._endpoint.publish(
                    self._lines, counters, last_read if counts.newest is None else counts.newest
                )
            if self._judges:
                engine.alert_changes += engine.alerts.changes(self._lines)
        self._shown = counted

    def draw(self) -> None:
        if not self._frames.ready:
            return
        now, size = time.monotonic(), self._engine.counts.size
        idle = len(self._sizes) == self._sizes.maxlen and self._sizes[0][1] == size
        self._frames.share = _IDLE_SHARE if idle else _BUSY_SHARE
        self._sizes.append((now, size))
        with self._frames.running():
            if self._endpoint:
                self._endpoint.unread = self._unread()
            if self._dashboard and self._lines:
                if not self._periodic and now - self._last_point > _TREND_GAP:
                    self._dashboard.remember(self._lines)
                    self._last_point = now
                then, before = self._sizes[0]
                rate = (size - before) / (now - then) if now > then else 0.0
                height = self._terminal.height
                self._terminal.draw(
                    self._dashboard.render(self._lines, rate=rate, unread=self._unread(), height=height)
                )
            elif self._terminal.shows_progress and not self._follow:
                unread = self._unread()
                self._total = max(self._total, unread)
                if unread and now - self._started > 0.5:
                    self._terminal.progress(self._total - unread, self._total, size)

    def close(self) -> None:
        self._terminal.clear()
        if self._endpoint:
            self._endpoint.close()
