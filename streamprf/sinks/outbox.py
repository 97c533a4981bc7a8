"""One webhook's undelivered events, and the thread that posts them in order."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

from streamprf.config.notify import Webhook

TIMEOUT = 10.0  # seconds, to connect and for each read
_PAUSES = (0.25, 0.5, 1.0, 2.0, 4.0)  # seconds before each retry; the last repeats
_LONGEST_PAUSE = 300.0  # of those that a receiver asks for
_FAILURES_TO_WARN = 3


class Outbox:
    """It holds `limit` events at most. The oldest give way, since the newest say how things stand."""

    def __init__(self, webhook: Webhook, limit: int, warn: Callable[[str], None]) -> None:
        """`warn` is called on any thread."""
        from streamprf.sinks.http_client import post  # here, so that a run without webhooks starts sooner

        self._post = post
        self.webhook, self._limit, self._warn = webhook, limit, warn
        self._events: deque[str] = deque(maxlen=limit)  # as JSON; the first stays until it is accepted
        self._lock, self._closed = threading.RLock(), threading.Event()
        self._is_sending = False
        self.delivered = 0
        self.dropped = 0  # since the outbox was last empty
        self.failure: str | None = None  # of the latest try

    def __len__(self) -> int:
        return len(self._events)

    def with_more(self, events: Sequence[str]) -> tuple[list[str], int]:
        """The events that would wait after `add`, and how many would have been dropped."""
        with self._lock:
            waiting = [*self._events, *events]
            return waiting[-self._limit :], self.dropped + max(len(waiting) - self._limit, 0)

    def add(self, events: Sequence[str]) -> None:
        with self._lock:
            excess = max(len(self) + len(events) - self._limit, 0)
            if excess and not self.dropped:
                self._warn(
                    f"{self.webhook.name} has more than limits.undelivered ({self._limit:,}) events waiting, "
                    "so the oldest are dropped; mend the receiver, or raise the limit"
                )
            self.dropped += excess
            self._events.extend(events)
            if self._events and not self._is_sending:
                threading.Thread(target=self._send_all, name="streamprf webhook", daemon=True).start()
                self._is_sending = True

    def close(self) -> None:
        """Start no further request."""
        self._closed.set()

    def _send_all(self) -> None:
        failures = 0
        while (event := self._next()) is not None:
            failure = self._post(self.webhook.url, event, TIMEOUT)
            self.failure = failure.cause if failure else None
            if failure is None:
                self._accepted(event)
                failures = 0
                continue
            failures += 1
            if failures == _FAILURES_TO_WARN:
                self._warn(f"{self.webhook.name}: {self.failure}; its events wait, and are tried again")
            pause = _PAUSES[min(failures, len(_PAUSES)) - 1]
            self._closed.wait(max(pause, min(failure.retry_after, _LONGEST_PAUSE)))

    def _next(self) -> str | None:
        with self._lock:
            self._is_sending = bool(self._events) and not self._closed.is_set()
            return self._events[0] if self._is_sending else None

    def _accepted(self, event: str) -> None:
        with self._lock:
            self.delivered += 1
            is_first = self._events[0] is event
            if not is_first:  # it was dropped while on its way, and arrived all the same
                self.dropped -= 1
            elif len(self) == 1 and self.dropped:
                self._warn(f"{self.webhook.name} has caught up; {self.dropped:,} of its events were dropped")
                self.dropped = 0
            if is_first:
                self._events.popleft()
