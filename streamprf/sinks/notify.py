"""Alert events to webhooks: in order, at least once, and never in the way of counting.

An event is saved in the state before its first request, and leaves the state only after a 2xx.
"""

import hashlib
import time
from collections import deque
from collections.abc import Iterator, Sequence

from streamprf.alerts.events import AlertEvent
from streamprf.config.notify import Webhook
from streamprf.sinks.base import Item, Setup, Sink
from streamprf.sinks.formats import alert_record, as_json_lines
from streamprf.sinks.outbox import Outbox
from streamprf.state.format import SavedOutbox

KEY = "/webhooks"  # in the state; it cannot clash with an output's key, which is a relative path
_GRACE = 2.0  # seconds for what is on its way when a run fails


def open_sinks(entries: object, setup: Setup) -> Iterator[Sink]:
    yield Webhooks(setup)  # the config has made the entries into its `webhooks`


class Webhooks(Sink):
    key, is_live = KEY, True

    def __init__(self, setup: Setup) -> None:
        self._config, self._shard, self._warn = setup.config, setup.shard, setup.terminal.warn
        saved = setup.resumed(KEY, list[SavedOutbox]) or []
        self._resumed, orphans = _match([self._checksum(each) for each in self._config.webhooks], saved)
        if lost := sum(len(each.events) for each in orphans):
            self._warn(f"dropped {_events(lost)} that waited for a webhook which is no longer under notify")
        self._has_given_up = False
        self._events: list[str] = []
        self._warnings: deque[str] = deque()  # from the senders' threads, which must not touch the terminal
        limit = self._config.limits.undelivered
        self._outboxes = [Outbox(each, limit, self._warnings.append) for each in self._config.webhooks]
        self._saved_at = 0  # how many events had been delivered at the last commit

    def stage(self, item: Item) -> None:
        if isinstance(item, AlertEvent):
            self._events.append(as_json_lines([alert_record(item, self._shard)]).decode().rstrip())
            self.staged += len(self._events[-1])

    def prepare(self) -> list[SavedOutbox]:
        if not self._config.state:
            return []
        self._saved_at = self._delivered()
        return [
            SavedOutbox(self._checksum(each.webhook), *each.with_more(self._events))
            for each in self._outboxes
        ]

    def deliver(self, *, recovering: bool = False) -> bool:
        for outbox, resumed in zip(self._outboxes, self._resumed, strict=True):
            if recovering and resumed:
                outbox.dropped = resumed.dropped
                outbox.add(resumed.events)
            outbox.add(self._events)
        self._events, self.staged, self._resumed = [], 0, [None] * len(self._outboxes)
        return self.poll()

    def poll(self) -> bool:
        while self._warnings:
            self._warn(self._warnings.popleft())
        return bool(self._config.state) and self._delivered() != self._saved_at

    @property
    def is_sending(self) -> bool:
        return not self._has_given_up and any(map(len, self._outboxes))

    def give_up(self) -> None:
        if self._has_given_up:
            return
        self._has_given_up = True
        self.poll()
        state = self._config.state
        fate = f"{state} keeps what is left for the next run" if state else "only a state would keep them"
        for outbox in self._outboxes:
            outbox.close()
            if left := len(outbox):
                cause = outbox.failure or "it is slow to answer"
                dropped = f", and {outbox.dropped:,} more dropped" if outbox.dropped else ""
                self._warn(f"{outbox.webhook.name} has {_events(left)} undelivered{dropped}: {cause}; {fate}")

    def close(self) -> None:
        deadline = time.monotonic() + _GRACE
        while self.is_sending and time.monotonic() < deadline:
            time.sleep(0.01)
        self.give_up()

    def _delivered(self) -> int:
        return sum(each.delivered for each in self._outboxes)

    def _checksum(self, webhook: Webhook) -> str:
        """Enough to tell a few webhooks apart, and too little to give a URL away."""
        return hashlib.sha256(ascii((self._shard, webhook.written)).encode()).hexdigest()[:6]


def _match(
    checksums: Sequence[str], saved: Sequence[SavedOutbox]
) -> tuple[list[SavedOutbox | None], list[SavedOutbox]]:
    """Each webhook's saved outbox, and those left over. A new URL inherits from one that has gone."""
    rest, found = list(saved), []
    for checksum in checksums:
        found.append(own := next((each for each in rest if each.webhook == checksum), None))
        if own:
            rest.remove(own)
    return [own or (rest.pop(0) if rest else None) for own in found], rest


def _events(count: int) -> str:
    return "1 alert event" if count == 1 else f"{count:,} alert events"
