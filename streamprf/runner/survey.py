"""Look through the unread part of finished logs, to learn which boundaries it can no longer change.

Their rows may be in any order, so without this every count must wait in memory until the last row is read.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from heapq import heappop, heappush

import msgspec

from streamprf.errors import UserError
from streamprf.sources.base import Chunk, Setup
from streamprf.sources.files.patterns import Pattern
from streamprf.sources.opening import open_sources
from streamprf.timing import END, START


class Survey:
    """The earliest time in each stretch of each input. A stretch is known by the rows up to its end."""

    def __init__(self) -> None:
        self.totals, self.rows, self.scored = Counter[str](), 0, False
        self._stretches: list[tuple[int, str, int]] = []  # a heap of (earliest time, input, end)
        self._surveyed, self._read = Counter[str](), Counter[str]()

    def add(self, chunk: Chunk) -> None:
        events = chunk.reading.events
        self.rows += chunk.reading.rows
        self._surveyed[chunk.name] += chunk.reading.rows
        self.totals.update({name: int(each.by.sum()) for name, each in events.totals.items()})
        if events.size:
            earliest = START if events.time is None else int(events.time.min())
            heappush(self._stretches, (earliest, chunk.name, self._surveyed[chunk.name]))
            self.scored |= events.score is not None

    def note(self, chunk: Chunk) -> None:
        """The run itself has counted this chunk."""
        self._read[chunk.name] += chunk.reading.rows

    @property
    def unread_from(self) -> int:
        """No event that the run has yet to count lies before this time."""
        while self._stretches:
            earliest, name, end = self._stretches[0]
            if self._read[name] < end:
                return earliest
            heappop(self._stretches)
        return END


def survey(
    patterns: Sequence[Pattern], setup: Setup, block: int, stopped: Callable[[], bool]
) -> Survey | None:
    """From the positions in `setup` on. None after a signal or an error, which the run then meets itself."""
    found = Survey()
    setup = setup._replace(positions=msgspec.to_builtins(setup.positions), warn=lambda _: None)
    try:
        with ExitStack() as stack:
            for source in [stack.enter_context(closing(each)) for each in open_sources(patterns, setup)]:
                source.missing()  # a remote source connects here
                source.scan()
                while not source.finished and not stopped():
                    for chunk in source.read(lambda: block):
                        found.add(chunk)
                        if stopped():
                            break
    except (UserError, OSError):
        return None
    return None if stopped() else found
