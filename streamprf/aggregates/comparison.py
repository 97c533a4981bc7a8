"""What a challenger adds to a line."""

from typing import Any

from streamprf.aggregates.plan import Plan
from streamprf.counters.paired import PairedCounter
from streamprf.measures.comparison import COMPARED, challenger_key, gain_key
from streamprf.measures.table import FBETA


class Comparison:
    def __init__(self, plan: Plan) -> None:
        self._anytime = plan.anytime
        self._measures: dict[str, tuple[Any, float]] = {  # by the champion's key: its name and beta
            key: (measure.name, beta if measure is FBETA else 1)
            for measure in COMPARED
            for key, beta in plan.keys_of(measure).items()
        }

    def keys(
        self, counter: PairedCounter, champion: dict[str, Any], challenger: dict[str, Any]
    ) -> dict[str, Any]:
        """`champion` and `challenger` hold each model's scores, as a line does."""
        found = {}
        for key in self._measures:
            old, new = champion[key], challenger[key]
            gain = None if old is None or new is None else new - old
            found[challenger_key(key)], found[gain_key(key)] = new, gain
            found[f"{gain_key(key)}_ci"] = None if gain is None else list(self._of_gain(counter, key, 0.95))
        return found

    def interval(self, counter: PairedCounter, key: Any, level: float) -> tuple[float, float]:
        """Of the champion's score, the challenger's or the gain that a line has under this key."""
        for own in self._measures:
            if key == gain_key(own):
                return self._of_gain(counter, own, level)
            if key == challenger_key(own):
                return counter.challenger.interval(key.removeprefix(challenger_key("")), level)
        return counter.champion.interval(key, level)

    def _of_gain(self, counter: PairedCounter, key: str, level: float) -> tuple[float, float]:
        name, beta = self._measures[key]
        _, low, high = counter.gain(name, beta=beta, level=level, anytime=self._anytime)
        return low, high
