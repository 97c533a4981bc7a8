"""Doubts in a stream that goes on: in a follow or a `Monitor` they fire the alert `doubt`."""

from streamprf.alerts.events import AlertEvent
from streamprf.decode.doubts import Doubt
from streamprf.decode.judge import Judge
from streamprf.decode.rules import Rules
from streamprf.runner.throttle import Pace, Throttle
from streamprf.stream.stream import Stream

_LOOKING = Pace(0, share=0.02)


class Doubter:
    """Give its `judge` the rows. What the stream's join makes of them reaches it unasked."""

    def __init__(self, rules: Rules, stream: Stream) -> None:
        self.judge, self._stream = Judge(rules, stream.rows), stream
        stream.on_joined = self.judge.take_joined
        self.doubts: list[Doubt] = []  # at the last look
        self._looks, self._rows_judged = Throttle(), 0

    @property
    def is_due(self) -> bool:
        """Whether rows have come since the last look, and another look is worth its cost."""
        return (
            self.judge.rows > self._rows_judged and self.judge.has_first_rows and self._looks.allows(_LOOKING)
        )

    def look(self, *, pages: bool = True) -> list[AlertEvent]:
        """The alerts that start or end. Unless it `pages`, they only end."""
        with self._looks.running():
            self.doubts, self._rows_judged = self.judge.latest(), self.judge.rows
        texts = {each.key: each.text for each in self.doubts if each.firm and pages}
        return self._stream.alerts.take_doubts(texts, self._rows_judged, self._stream.clock.wall.now())
