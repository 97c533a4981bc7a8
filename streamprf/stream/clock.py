"""What time it is in a stream. docs/output.md gives the rules."""

import numpy as np

from streamprf.aggregates.digest import later
from streamprf.events import Events
from streamprf.timing import QUIET, Clock


class StreamClock:
    def __init__(self, wall: Clock, *, follow: bool = False) -> None:
        self.wall, self.follow = wall, follow
        self.stamping = False  # the events have no times of their own, and take the wall clock's
        self.advanced: int | None = None  # how far the user has moved time without an event
        self.last_read: dict[str, int] = {}  # when a row last came, by feed
        self.began = wall.now()  # a feed that has had no row is silent from then on
        self._ran_on, self._last_event = 0, wall.monotonic()

    @property
    def ran_on(self) -> int:
        """How far time has run on past the newest event, in this follow and those that it resumes."""
        quiet = max(self.wall.monotonic() - self._last_event - QUIET, 0) if self.follow else 0
        return self._ran_on + quiet

    @ran_on.setter
    def ran_on(self, span: int) -> None:
        self._ran_on, self._last_event = span, self.wall.monotonic()

    def note_events(self) -> None:
        self.ran_on = 0

    def stamp(self, rows: Events, *, capped: bool) -> None:
        """Give rows without times the wall clock's. In a follow, `capped` times go no further than that."""
        self.stamping = rows.time is None
        if rows.time is None:
            rows.time = np.full(rows.size, self.wall.now())
        elif capped and self.follow:  # a time ahead of the clock would empty the windows
            rows.time = np.minimum(rows.time, self.wall.now())

    def now(self, newest: int | None) -> int | None:
        """The newest event's time, running on at the wall clock's pace after a quiet minute."""
        if self.stamping:
            return later(self.wall.now(), self.advanced)
        return later(None if newest is None else self.capped(newest + self.ran_on), self.advanced)

    def of_predictions(self, newest: int | None, *, runs_on: bool) -> int:
        """The time by which ids expire: the newest prediction's, or the wall clock's if they have none."""
        time = self.wall.now()
        if newest is not None and not self.stamping:
            time = min(time, newest + (self.ran_on if runs_on else 0))
        return time if self.advanced is None else max(time, self.advanced)

    def capped(self, time: int) -> int:
        """In a follow, no event moves time past the wall clock."""
        return min(time, self.wall.now()) if self.follow else time
