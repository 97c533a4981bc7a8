"""A signal only sets a flag, so that a run stops between two blocks and never inside a commit."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Stop:
    def __init__(self) -> None:
        self.signal = 0
        self._since = 0.0

    def __bool__(self) -> bool:
        return bool(self.signal)

    @contextmanager
    def listening(self) -> Iterator["Stop"]:
        """For the last thing that a process does: a signal that comes after it cannot change the status."""
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as nohup leaves it
            numbers.append(signal.SIGHUP)
        for number in numbers:
            signal.signal(number, self._handle)
        yield self
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if not self.signal:
            self.signal, self._since = number, time.monotonic()
        elif time.monotonic() - self._since > 2:  # asked again: a stalled output must not hold the process
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
