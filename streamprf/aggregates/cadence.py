"""Where the boundaries of snapshots by time fall: at multiples of a duration, or on a calendar."""

import math
from abc import ABC, abstractmethod
from datetime import date, datetime, time, timedelta
from functools import lru_cache

import numpy as np

from streamprf.counters.batch import Array
from streamprf.timing import DAY, EPOCH, MINUTE, parse_instant, parse_zone

PERIODS = ("day", "week", "month")

_LATEST = 2_900_000 * DAY  # a little before the year 9999, where dates end


class Cadence(ABC):
    """A period runs from one boundary up to, but not including, the next."""

    grain: int  # every boundary is a multiple of this

    @abstractmethod
    def start_of(self, instant: int) -> int:
        """The last boundary at or before it."""

    @abstractmethod
    def after(self, instant: int) -> int:
        """The first boundary after it."""

    @abstractmethod
    def starts_of(self, instants: Array) -> Array: ...

    @abstractmethod
    def ends_of(self, instants: Array) -> Array: ...


class Fixed(Cadence):
    def __init__(self, length: int) -> None:
        self.grain = length

    def start_of(self, instant: int) -> int:
        return instant // self.grain * self.grain

    def after(self, instant: int) -> int:
        return self.start_of(instant) + self.grain

    def starts_of(self, instants: Array) -> Array:
        starts: Array = instants // self.grain * self.grain
        return starts

    def ends_of(self, instants: Array) -> Array:
        return self.starts_of(instants) + self.grain


class Calendar(Cadence):
    """Days, weeks from Monday, or months. Each begins when the zone's clocks first show its date."""

    def __init__(self, period: str, zone: str) -> None:
        self._period, self._zone = period, parse_zone(zone)
        # Since 1972 every named zone has been a whole number of quarter hours from UTC.
        offset = self._zone.utcoffset(None) or timedelta()
        self.grain = math.gcd(15 * MINUTE, offset // timedelta(microseconds=1))
        self._last = 0, 0  # the period that was last asked about

    def start_of(self, instant: int) -> int:
        return self._around(instant)[0]

    def after(self, instant: int) -> int:
        return self._around(instant)[1]

    def starts_of(self, instants: Array) -> Array:
        edges = self._edges(instants)
        return edges.take(edges.searchsorted(instants, "right") - 1)

    def ends_of(self, instants: Array) -> Array:
        edges = self._edges(instants)
        return edges.take(edges.searchsorted(instants, "right"))

    def _edges(self, instants: Array) -> Array:
        edges, last = list(self._around(int(instants.min()))), int(instants.max())
        while edges[-1] <= last:
            edges.append(self.after(edges[-1]))
        return np.array(edges)

    def _around(self, instant: int) -> tuple[int, int]:
        instant, (start, end) = min(instant, _LATEST), self._last
        if not start <= instant < end:
            # Clocks that go back may show a date again, so the search begins safely before it.
            day = self._first_day((EPOCH + timedelta(microseconds=instant) - timedelta(days=2)).date())
            end = self._midnight(day)
            while end <= instant:
                day = self._first_day(day + timedelta({"day": 1, "week": 7, "month": 31}[self._period]))
                start, end = end, self._midnight(day)
            self._last = start, end
        return start, end

    def _first_day(self, day: date) -> date:
        return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[self._period])

    def _midnight(self, day: date) -> int:
        """Where the clocks skip midnight, this is the jump; where it comes twice, the first."""
        return parse_instant(datetime.combine(day, time(), self._zone)) // self.grain * self.grain


@lru_cache
def cadence_of(length: int | None, calendar: tuple[str, str] | None) -> Cadence:
    """From a duration, or else from a period and a zone."""
    assert length or calendar
    return Calendar(*calendar) if calendar else Fixed(length or 0)
