"""Keep the cost of a poll flat, however many files there are: the busy are polled, the rest take turns."""

import os
import time
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import Generic, TypeVar

from streamprf.events import Partition
from streamprf.sources.files.family import Family
from streamprf.timing import Clock

AWAKE = 128  # logs that each round looks at
_BUSY_FOLDERS = 32  # folders that each check looks at
_LOGS_A_SECOND, _FOLDERS_A_SECOND = 1500, 750  # of the others

T = TypeVar("T")


class _Rota(Generic[T]):
    """Hands out things in turn, at a steady rate."""

    def __init__(self, things: Sequence[T], rate: int) -> None:
        self._turns, self._size, self._rate, self._asked = cycle(things), len(things), rate, time.monotonic()

    def due(self) -> Iterable[T]:
        before, self._asked = self._asked, time.monotonic()
        return islice(self._turns, min(int((self._asked - before) * self._rate) + 1, self._size))


class Roster:
    """Which logs are awake. One that sleeps has nothing to read, as far as is known, and no open file."""

    def __init__(self) -> None:
        self._ranks: dict[Family, int] = {}
        self._awake: dict[Family, bool] = {}  # whether it has just been read from; the latest last
        self._rota: _Rota[Family] = _Rota((), 0)
        self._live: list[Family] | None = None  # the sleepers that hold time back; the slowest last

    def enrol(self, logs: Sequence[Family]) -> None:
        """After a scan: all the logs in their order. The last wake, and those that have something to read."""
        self._ranks = {log: rank for rank, log in enumerate(logs)}
        kept = {log: busy for log, busy in self._awake.items() if log in self._ranks}
        woken = *filter(Family.is_behind, logs), *logs[-AWAKE:]
        self._awake = {log: False for log in woken if log not in kept} | kept
        self._rota, self._live = _Rota(logs, _LOGS_A_SECOND), None
        for log in logs:
            log.caught_up |= log not in self._awake

    def awake(self) -> list[Family]:
        return sorted(self._awake, key=self._ranks.__getitem__)

    def refresh(self) -> None:
        """Before a round: look at the sleepers whose turn it is, and at all that are awake."""
        for log in self._rota.due():
            if log not in self._awake and log.refresh():
                self._awake[log], self._live = False, None
        for log in self.awake():
            log.refresh()

    def note_reading(self, log: Family) -> None:
        self._awake.pop(log, None)
        self._awake[log] = True

    def rest(self) -> None:
        """After a round: the logs that had nothing new fall asleep, but for the latest to be read from."""
        for log in list(self._awake)[:-AWAKE]:
            if not self._awake[log] and log.may_sleep():
                del self._awake[log]
                self._live = None
        self._awake = dict.fromkeys(self._awake, False)

    def partitions(self) -> list[Partition]:
        """Of the sleepers, only the live one that is furthest behind can hold a boundary back."""
        now = Clock().now()
        if self._live is None:
            self._live = [log for log in self._ranks if log not in self._awake and log.is_live(now)]
            self._live.sort(key=lambda log: (log.newest is not None, log.newest or 0), reverse=True)
        while self._live and not self._live[-1].is_live(now):
            self._live.pop()
        return [each for log in [*self._awake, *self._live[-1:]] for each in log.partitions()]


class FolderWatch:
    """Tells from their times whether the folders of one listing have gained or lost a name since."""

    def __init__(self) -> None:
        self._times: dict[str, int | None] = {}
        self._busy: list[str] = []
        self._rota: _Rota[str] | None = None
        self.changed = False

    def note(self, folder: str) -> None:
        """Call it before the folder is listed."""
        if folder not in self._times:
            changed = self._times[folder] = _time_of(folder)
            # A second change within one tick of the file system's clock would not show.
            tick = 2e9 if changed and changed % 10**9 == 0 else 2e7
            self.changed |= abs(time.time_ns() - (changed or 0)) < tick

    def has_changed(self) -> bool:
        times = self._times
        if self._rota is None:  # in a tree, new files come in new folders or in the latest
            latest = sorted(times, key=lambda folder: times[folder] or 0, reverse=True)
            parents = set(map(os.path.dirname, times))
            self._busy = [
                *latest[:_BUSY_FOLDERS],
                *islice(filter(parents.__contains__, latest), _BUSY_FOLDERS),
            ]
            self._rota = _Rota(latest[_BUSY_FOLDERS:], _FOLDERS_A_SECOND)
        due = {*self._busy, *self._rota.due()}
        self.changed = self.changed or any(_time_of(folder) != times[folder] for folder in due)
        return self.changed


def _time_of(folder: str) -> int | None:
    try:
        return os.stat(folder).st_ctime_ns  # unlike the time of modification, no program can set it back
    except (OSError, ValueError):
        return None
