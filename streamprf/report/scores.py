"""The scores of a snapshot line, as the page's tiles and tables hold them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from streamprf.counters.binary import BinaryCounter
from streamprf.decode.snapshots import Line
from streamprf.explain.counts import CELLS, counts_events
from streamprf.measures.table import AVERAGE_PRECISION, INTERVAL_METRICS, beta_in
from streamprf.plot.timeline import OPTIONAL, direction_of
from streamprf.text import naturally

FEW_EVENTS = 30  # a score of fewer events is ranked last, since chance alone would make it the weakest


class Score(NamedTuple):
    value: float | None
    interval: Sequence[float] | None
    change: float | None
    direction: int  # 1 if a rise is good, and -1 if it is bad


class Row(NamedTuple):
    """A window, a period, a group or a class."""

    name: str
    n: float
    scores: dict[str, Score]
    alerts: Sequence[str]

    @property
    def is_small(self) -> bool:
        return self.n < FEW_EVENTS

    def weakness(self, key: str) -> tuple[Any, ...]:
        """A sort key: what is firing comes first, then the lowest scores."""
        value = self.scores[key].value
        return not self.alerts, value is None, self.is_small, value or 0, -self.n, naturally(self.name)


def usual_keys(line: Line) -> list[str]:
    """Precision, recall and each F score."""
    return ["precision", "recall", *(key for key in line if beta_in(key) is not None)]


def all_keys(line: Line) -> list[str]:
    return [
        *usual_keys(line),
        *(key for key in ("accuracy", *OPTIONAL, AVERAGE_PRECISION.name) if key in line),
    ]


def row_of(name: str, line: Line, keys: Sequence[str], before: Line | None = None) -> Row:
    counter: Any = plain_counter(line)
    scores = {}
    for key in keys:
        value, earlier, interval = line.get(key), (before or {}).get(key), line.get(f"{key}_ci")
        if counter and key in INTERVAL_METRICS and value is not None:  # a line has only some, a period none
            interval = counter.interval(key)
        change = None if value is None or earlier is None else value - earlier
        scores[key] = Score(
            value, interval if interval and None not in interval else None, change, direction_of(key)
        )
    return Row(name, line.get("n", 0), scores, line.get("alerts") or ())


def plain_counter(line: Line) -> BinaryCounter | None:
    """The counter behind a binary line, or None unless its counts are numbers of events."""
    if "average" in line or "support" in line or not (line.get("n") and counts_events(line)):
        return None
    counter = BinaryCounter.from_tallies(*map(line.__getitem__, CELLS))
    # Weights may add up to `n` by chance, but then they show in the interval.
    ends = zip(line.get("precision_ci") or (), counter.interval("precision"), strict=False)
    return counter if all(given is not None and math.isclose(given, plain) for given, plain in ends) else None
