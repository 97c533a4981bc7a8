"""Take a `Monitor`'s snapshots to its state, outputs, webhooks, port and callbacks."""

import atexit
import logging
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from streamprf.aggregates.lines import Line
from streamprf.alerts.events import AlertEvent
from streamprf.config.config import Config
from streamprf.counters.warning import warn
from streamprf.errors import UserError
from streamprf.monitor import forks
from streamprf.runner.commit import Committer
from streamprf.sinks.formats import alert_record
from streamprf.sinks.terminal import Terminal
from streamprf.stream.outputs import Snapshot
from streamprf.timing import Clock

TICK = 1.0  # seconds between commits

OnSnapshot = Callable[[list[Line]], object]
OnAlert = Callable[[dict[str, Any]], object]


class _Messages(Terminal):
    """What a run would print goes through Python's own channels."""

    def __init__(self) -> None:
        super().__init__()
        self.shows_progress = False
        self.warnings: deque[str] = deque()

    def say(self, message: str) -> None:
        logging.getLogger("streamprf").warning("%s", message)

    def warn(self, message: str) -> None:
        self.warnings.append(message)  # for later: a filter may turn it into an exception

    def log_warnings(self) -> None:
        """For when no later call will come to raise them."""
        while self.warnings:
            self.say(self.warnings.popleft())

    def write(self, data: bytes) -> None:
        print(data.decode(), end="", flush=True)


class Delivery:
    def __init__(self, config: Config, on_snapshot: OnSnapshot | None, on_alert: OnAlert | None) -> None:
        self.messages, self._on_snapshot, self._on_alert = _Messages(), on_snapshot, on_alert
        self.lock: Any = threading.RLock()  # every call of the monitor holds it
        with ExitStack() as stack:
            self.committer = committer = Committer(config, self.messages, Clock(), stack)
            committer.pacer.show_status()
            self._stack = stack.pop_all()
        self._release = weakref.finalize(self, _discard, self._stack, self.messages)
        self._release.atexit = False  # the last commit comes first; see `keep_ticking`
        self._has_state, self._calls = bool(config.state), deque[Callable[[], object]]()
        self._at_exit: Callable[[], None] = lambda: None
        self._is_calling_back = False
        if owns_something := bool(config.state or config.sinks):
            forks.OWNERS.add(self)
        # A join's calls wait to be counted, so even a file needs a commit after the last of them.
        self.is_live = committer.is_live or (config.plan.joined and owns_something)

    def stage(self, items: Sequence[Snapshot | AlertEvent]) -> None:
        """Without a state to commit first, they reach the sinks at once."""
        self.committer.stage(items)
        for item in items:
            if isinstance(item, Snapshot) and self._on_snapshot:
                self._calls.append(partial(self._on_snapshot, item.lines))
            if self._on_alert:
                for event in item.alerts if isinstance(item, Snapshot) else [item]:
                    self._calls.append(partial(self._on_alert, alert_record(event, self.committer.shard)))
        if items and not self._has_state:
            self.committer.commit()

    def commit(self) -> None:
        self.committer.settle()
        self.committer.pacer.show_status()

    def call_back(self) -> None:
        """The counting is done by now, so an exception from here loses nothing."""
        self.committer.warn()
        if self._is_calling_back:  # a callback has used the monitor; the calls keep their order
            return
        self._is_calling_back = True
        try:
            while self._calls:
                self._calls.popleft()()
        finally:
            self._is_calling_back = False
        while self.messages.warnings:
            warn(self.messages.warnings.popleft())

    def keep_ticking(self, tick: Callable[[], None]) -> None:
        """Call a bound method each second and at exit, so that the events before a pause are committed."""
        method, stop = weakref.WeakMethod(tick), threading.Event()
        committer, messages = self.committer, self.messages

        def once() -> None:
            with suppress(UserError):  # the next update tries again, and raises it
                if alive := method():
                    alive()

        def repeat() -> None:
            while not stop.wait(TICK):
                once()

        def at_exit() -> None:
            once()
            committer.drain()
            once()  # saves what the webhooks have accepted
            messages.log_warnings()

        threading.Thread(target=repeat, name="streamprf", daemon=True).start()
        self._at_exit = atexit.register(at_exit)
        self._stack.callback(atexit.unregister, at_exit)
        self._stack.callback(stop.set)

    def disown(self) -> None:
        """In a forked child: refuse every call, and neither commit nor close anything, not even at exit."""
        self.lock, self.is_live = forks.Refusal(), False
        self._release.detach()
        atexit.unregister(self._at_exit)

    def close(self) -> None:
        forks.OWNERS.discard(self)
        try:
            self.committer.commit()
            self.committer.drain()
            self.committer.settle()
        finally:
            self._release.detach()
            self._stack.close()


def _discard(stack: ExitStack, messages: _Messages) -> None:
    """Release a monitor that was never closed."""
    stack.close()
    messages.log_warnings()
