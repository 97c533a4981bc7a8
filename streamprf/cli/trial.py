"""What a run would make of the first rows of its logs. `check` shows it, and `init` tries settings by it."""

from streamprf.config.config import Config
from streamprf.config.reading import Side
from streamprf.decode.doubts import Doubt, doubts
from streamprf.decode.profile import Profile
from streamprf.decode.rows import Reading
from streamprf.events import Events
from streamprf.join.ledger import LABEL, PREDICTION
from streamprf.join.pairing import Join


class Trial:
    def __init__(self, config: Config) -> None:
        self.config, self.profile = config, Profile()
        self.ids: list[str] = []  # in a join, those of all the predictions
        self._events: list[Events] = []
        # The first rows of two logs may lie far apart in time, so none of them waits, or gets a default.
        self._join = Join(
            config.join._replace(default=None, wait=None, timed_labels=False), config.limits.ids
        )

    def take(self, side: Side, reading: Reading) -> None:
        events = reading.events
        self.profile.merge(reading.profile)
        if self.config.truth and events.size:
            if side is self.config.predictions:
                self.ids += events.ids.to_pylist()
            events = self._join.add(events, LABEL if side is self.config.truth else PREDICTION, 0)
            self.profile.note_joined(events, self.config.plan.task)
        if events.size:
            self._events.append(events)

    @property
    def size(self) -> int:
        """How many events count. In a join, those are the pairs."""
        return sum(part.size for part in self._events)

    def events(self) -> Events:
        return Events.chained(self._events)

    def doubts(self) -> list[Doubt]:
        return doubts(self.profile, self.config.predictions.rules)
