"""The scores of a snapshot line, as the page's tiles and tables hold them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from streamprf.counters.binary import BinaryCounter
from streamprf.decode.snapshots import OPTIONAL_RANGES, Line
from streamprf.measures.comparison import challenger_key, compared_keys, gain_key, verdict
from streamprf.measures.table import beta_in
from streamprf.plot import lettering

FEW_EVENTS = 30  # a score of fewer events is ranked last, since chance alone would make it the weakest
_CELLS = "tp", "fp", "fn", "tn"


class Score(NamedTuple):
    value: float | None
    interval: Sequence[float] | None = None
    change: float | None = None


class Row(NamedTuple):
    """A window, a group or a class."""

    name: str
    n: float
    scores: dict[str, Score]
    alerts: Sequence[str] = ()
    since_events: int | None = None

    @property
    def is_small(self) -> bool:
        return self.n < FEW_EVENTS


class Gain(NamedTuple):
    key: str
    champion: float | None
    challenger: float | None
    gain: Score
    verdict: str


def name_of(key: str) -> str:
    """
    >>> name_of("f0_5"), name_of("roc_auc"), name_of("recall_gain")
    ('F0.5', 'ROC AUC', 'Recall gain')
    """
    score, mark, _ = key.partition("_gain")
    beta = beta_in(score)
    name = lettering.measure_name(score) if beta is None else lettering.f_name(beta)
    return lettering.capital(name) + " gain" * bool(mark)


def usual_keys(line: Line) -> list[str]:
    """Precision, recall and each F score."""
    return ["precision", "recall", *(key for key in line if beta_in(key) is not None)]


def all_keys(line: Line) -> list[str]:
    return [*usual_keys(line), *(key for key in ("accuracy", *OPTIONAL_RANGES) if key in line)]


def ranking_key(line: Line) -> str:
    """The first F score, which ranks groups and classes."""
    return usual_keys(line)[:3][-1]


def row_of(name: str, line: Line, keys: Sequence[str], before: Line | None = None) -> Row:
    counter, scores = plain_counter(line), {}
    for key in keys:
        value, earlier = line.get(key), (before or {}).get(key)
        interval = line.get(f"{key}_ci")
        # Snapshot lines have no interval for these two, so it is worked out from the counts.
        if counter and key in ("f1", "accuracy") and value is not None:
            interval = counter.interval("f1" if key == "f1" else "accuracy")
        change = None if value is None or earlier is None else value - earlier
        scores[key] = Score(value, interval if interval and None not in interval else None, change)
    return Row(name, line.get("n", 0), scores, line.get("alerts") or (), line.get("since_events"))


def class_rows(classes: Mapping[str, Line], keys: Sequence[str]) -> list[Row]:
    return [
        Row(str(label), each.get("support", 0), {key: Score(each.get(key)) for key in keys})
        for label, each in classes.items()
    ]


def weakness(row: Row, key: str) -> tuple[Any, ...]:
    """A sort key: what is firing comes first, then the lowest scores."""
    value = row.scores[key].value
    return not row.alerts, value is None, row.is_small, value or 0, -row.n, lettering.naturally(row.name)


def gains_of(line: Line) -> list[Gain]:
    gains = row_of("", line, list(map(gain_key, compared_keys(line)))).scores.values()
    return [
        Gain(key, line.get(key), line.get(challenger_key(key)), gain, verdict(gain.interval))
        for key, gain in zip(compared_keys(line), gains, strict=True)
    ]


def plain_counter(line: Line) -> BinaryCounter | None:
    """The counter behind a binary line, or None if its events have weights or fade."""
    cells: dict[str, Any] = {cell: line.get(cell) for cell in _CELLS}
    if "precision_ci" not in line or None in cells.values() or any(each % 1 for each in cells.values()):
        return None
    counter = BinaryCounter.from_tallies(*map(int, cells.values()))
    # Weights may add up to `n` by chance, but then they show in the intervals.
    ends = zip(
        [*(line["precision_ci"] or (0, 1)), *(line.get("recall_ci") or (0, 1))],
        [*counter.interval("precision"), *counter.interval("recall")],
        strict=True,
    )
    is_plain = counter.n == line.get("n") and all(a is not None and math.isclose(a, b) for a, b in ends)
    return counter if is_plain and counter.n else None
