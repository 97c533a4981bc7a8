"""Take a `Monitor`'s snapshots to its state, outputs, webhooks, port and callbacks."""

import atexit
import logging
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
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
        with ExitStack() as stack:
            self._committer = Committer(config, self.messages, Clock(), stack)
            self.core = self._committer.stream
            self.shard = self._committer.shard
            self._committer.pacer.show_status()
            self._stack = stack.pop_all()
        self._release = weakref.finalize(self, _discard, self._stack, self.messages)
        self._release.atexit = False  # the last commit comes first; see `keep_ticking`
        self._has_state, self._calls = bool(config.state), deque[Callable[[], object]]()
        self._owns_something = bool(config.state or config.sinks)
        self._at_exit: Callable[[], None] | None = None
        self._is_calling_back = False
        self.changed = False  # since the last commit
        # A join's calls wait to be counted, so even a file needs a commit after the last of them.
        self.is_live = self._committer.is_live or (config.plan.joined and self._owns_something)
        has_ticks = self.is_live or self.core.judges_between_snapshots or config.plan.silences
        self.next_tick = time.monotonic() + TICK if has_ticks else None

    def stage(self, items: list[Snapshot] | list[AlertEvent]) -> None:
        for item in items:
            self._committer.stage(item)
            if isinstance(item, Snapshot) and self._on_snapshot:
                self._calls.append(partial(self._on_snapshot, item.lines))
            for event in (item.alerts if isinstance(item, Snapshot) else [item]) if self._on_alert else ():
                assert self._on_alert is not None
                self._calls.append(partial(self._on_alert, alert_record(event, self._committer.shard)))
        self.changed |= bool(items)
        if items and not self._has_state:
            self._committer.commit()

    def commit(self) -> None:
        if self.changed:
            self._committer.commit()
            self.changed = False
        else:
            self._committer.settle()
        self._committer.pacer.show_status()

    def call_back(self) -> None:
        """The counting is done by now, so an exception from here loses nothing."""
        for warning in self.core.take_warnings():
            self.messages.warn_once(warning)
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
        method, stop, attempt = weakref.WeakMethod(tick), threading.Event(), self.attempt
        committer, messages = self._committer, self.messages

        def once() -> None:
            if alive := method():
                attempt(alive)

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

    @staticmethod
    def attempt(commit: Callable[[], None]) -> None:
        """A commit that no caller waits for."""
        with suppress(UserError):  # the next update tries again, and raises it
            commit()

    def refuse_forks(self, disown: Callable[[], None]) -> None:
        """Until it is closed, call a bound method in each forked child, if there is anything to harm."""
        if self._owns_something:
            self._stack.callback(forks.call_in_children(disown))

    def disown(self) -> None:
        """In a forked child: neither commit nor close anything, not even at exit."""
        self.is_live = False
        self._release.detach()
        if self._at_exit:
            atexit.unregister(self._at_exit)

    def close(self) -> None:
        try:
            self._committer.commit()
            self._committer.drain()
            self._committer.settle()
        finally:
            self._release.detach()
            self._stack.close()


def _discard(stack: ExitStack, messages: _Messages) -> None:
    """Release a monitor that was never closed."""
    stack.close()
    messages.log_warnings()
