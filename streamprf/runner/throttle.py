"""How often to do things that cost."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Pace(NamedTuple):
    least_gap: float  # seconds between two turns
    share: float  # of the time that the turns may take


class Throttle:
    """Times the turns of a recurring job."""

    def __init__(self) -> None:
        self._ended = -math.inf
        self._costs = deque([0.0], maxlen=3)  # the least counts, so that one slow turn delays nothing

    def allows(self, pace: Pace) -> bool:
        return time.monotonic() - self._ended >= max(pace.least_gap, min(self._costs) / pace.share)

    @contextmanager
    def running(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._ended = time.monotonic()
        self._costs.append(self._ended - start)
