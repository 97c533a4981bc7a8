"""Which scores the labels support, in a binary task where some predictions have none.

The labelled events stand for all only if getting a label does not depend on the outcome.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from streamprf.aggregates.plan import Plan
from streamprf.counters.intervals import wilson
from streamprf.counters.partial import BARE, FLAGGED, UNFLAGGED, PartialCounter
from streamprf.counters.tally import Cells, events

OUTCOMES = ("tp", "fp", "fn", "tn")
TOTALS = (*OUTCOMES, *BARE)  # a stream keeps these as it reads, in events; no line shows them
_OF_A_PAIR = {(True, True): "tp", (False, True): "fp", (True, False): "fn", (False, False): "tn"}

_LEAST_UNLABELLED = 20
# With fewer, a healthy stream's first labels would often be of one class by chance. Negatives tell only on
# flagged predictions, since elsewhere they are the rule.
_LEAST_POSITIVES, _LEAST_FALSE_ALARMS = 5, 10
_LEAST_ON_ONE_SIDE = 20
_STANDARD_ERRORS = 3.0


class Side(NamedTuple):
    """The flagged predictions, or the unflagged."""

    predictions: float
    positives: float  # among those that have a label, as is the next
    negatives: float

    @property
    def labels(self) -> float:
        return self.positives + self.negatives


class Sides(NamedTuple):
    flagged: Side
    unflagged: Side

    @classmethod
    def of(cls, cells: Mapping[str, float], plan: Plan) -> "Sides":
        """From numbers of events. In a join every prediction comes without its label, which may follow."""

        def side(bare: float, positives: float, negatives: float) -> Side:
            return Side(bare if plan.joined else bare + positives + negatives, positives, negatives)

        return cls(
            side(cells[FLAGGED], cells["tp"], cells["fp"]), side(cells[UNFLAGGED], cells["fn"], cells["tn"])
        )

    @classmethod
    def in_window(cls, counter: PartialCounter, plan: Plan) -> "Sides":
        tallies = zip(OUTCOMES, plan.champion(counter).tallies(), strict=True)
        cells = {name: events(tally) for name, tally in tallies}
        return cls.of(cells | dict(zip(BARE, counter.bare(), strict=True)), plan)

    @property
    def predictions(self) -> float:
        return self.flagged.predictions + self.unflagged.predictions


def count_into(totals: dict[str, int], table: Iterable[Cells], sign: int) -> None:
    """Add the events in some cells to `TOTALS`, or take them out."""
    for cells in table:
        for cell, tally in cells.items():
            totals[_OF_A_PAIR[cell[:2]] if isinstance(cell, tuple) else cell] += sign * int(events(tally))


class Bias(NamedTuple):
    supported: tuple[str, ...]  # the scores that hold all the same
    message: str


def bias_of(totals: Mapping[str, int], plan: Plan) -> Bias | None:
    """Judged on all that the stream has read, unless a setting says what a missing label means."""
    if plan.task != "binary" or plan.defaults or plan.audit is False:
        return None
    flagged, unflagged = sides = Sides.of(totals, plan)
    labels = flagged.labels + unflagged.labels
    if sides.predictions - labels < _LEAST_UNLABELLED:
        return None
    is_one_sided = labels >= _LEAST_ON_ONE_SIDE and not (flagged.labels and unflagged.labels)
    positives = flagged.positives + unflagged.positives
    if plan.audit:  # no random sample of the unflagged is all positive
        is_all_positive = positives == labels and unflagged.labels >= _LEAST_POSITIVES
        return _of_one_class("positive", ()) if is_all_positive else None
    if positives == labels >= _LEAST_POSITIVES:
        return _of_one_class("positive", () if is_one_sided else ("recall",))
    if not positives and flagged.negatives >= _LEAST_FALSE_ALARMS:
        return _of_one_class("negative", () if is_one_sided else ("specificity",))
    if _is_favoured(flagged, unflagged) or _is_favoured(unflagged, flagged):
        return Bias(
            ("precision",),
            "flagged and unflagged predictions get labels at very different rates, so all scores but "
            "precision are null; if each kind is labelled at random, audit: true estimates them, and "
            "audit: false scores the labelled events as they are",
        )
    return None


def _of_one_class(kind: str, supported: tuple[str, ...]) -> Bias:
    which = f"all scores but {supported[0]}" if supported else "all scores"
    return Bias(
        supported,
        f"every label is {kind} and many predictions have none, so {which} are null; if only that class "
        "is ever reported, give the rest the other, as truth.default does in a join; or set audit: false to "
        "score the labelled events as they are",
    )


def _is_favoured(one: Side, other: Side) -> bool:
    """Whether it surely gets labels at more than twice the other's rate."""
    return _rate(one)[0] > 2 * _rate(other)[1]


def _rate(side: Side) -> tuple[float, float]:
    """An earlier release's state may bring labels for predictions that it did not count."""
    labels = min(max(side.labels, 0), side.predictions)
    return wilson(labels, side.predictions - labels, _STANDARD_ERRORS)
