"""How often to do things that cost."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager


class Throttle:
    """Lets a recurring job take no more than a share of the time."""

    def __init__(self, least_gap: float, share: float) -> None:
        self._least_gap, self.share = least_gap, share
        self._ended = -math.inf
        self._costs = deque([0.0], maxlen=3)  # the least counts, so that one slow turn delays nothing

    @property
    def ready(self) -> bool:
        return time.monotonic() - self._ended >= max(self._least_gap, min(self._costs) / self.share)

    @contextmanager
    def running(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._ended = time.monotonic()
        self._costs.append(self._ended - start)
