"""Snapshots on standard output, and alerts on standard error. Neither can be resumed."""

from streamprf.aggregates.plan import Plan
from streamprf.alerts.events import AlertEvent
from streamprf.sinks.base import Item, Sink
from streamprf.sinks.formats import as_json_lines
from streamprf.sinks.terminal import Terminal
from streamprf.stream.outputs import Snapshot


class PrintedSnapshots(Sink):
    """A table on a terminal, and JSON Lines otherwise."""

    def __init__(self, terminal: Terminal, plan: Plan, *, live_view: bool = False) -> None:
        self._terminal, self._live_view, self._table = terminal, live_view, None
        self._parts: list[bytes] = []
        if terminal.interactive:
            from streamprf.sinks.table import Table

            self._table = Table(list(plan.f_keys), plan.metrics, by_time=plan.by_time)

    def stage(self, item: Item) -> None:
        if isinstance(item, Snapshot) and (item.final or not (self._table and self._live_view)):
            data = self._table.render(item.lines).encode() if self._table else as_json_lines(item.lines)
            self._parts.append(data)
            self.staged += len(data)

    def deliver(self, *, recovering: bool = False) -> bool:
        parts, self._parts, self.staged = self._parts, [], 0
        if parts:
            self._terminal.write(b"".join(parts))
        return False


class PrintedAlerts(Sink):
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._events: list[AlertEvent] = []

    def stage(self, item: Item) -> None:
        if isinstance(item, AlertEvent):
            self._events.append(item)

    def deliver(self, *, recovering: bool = False) -> bool:
        events, self._events = self._events, []
        for event in events:
            self._terminal.say(event.text)
        return False
