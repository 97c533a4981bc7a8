"""Two binary models on the same events."""

from __future__ import annotations

import math
from collections.abc import Mapping, Set
from itertools import product
from typing import TYPE_CHECKING, Any, get_args

from streamprf.counters import scores
from streamprf.counters.base import Counter
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.gains import CHALLENGER, CHAMPION, Cell, Gain, GainMetric, gain_interval
from streamprf.counters.intervals import as_level
from streamprf.counters.labels import Label, as_pos_label, is_positive
from streamprf.counters.report import Report, share
from streamprf.measures import table
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded
    from streamprf.counters.layout import Layout

# Each cell is one object, so a count window holds only a pointer for each event.
_CELLS: dict[Any, Any] = {cell: cell for cell in product((False, True), repeat=3)}
_BETAS = {"precision": 0.0, "recall": math.inf, "accuracy": None}


class PairedCounter(Counter):
    """Counts the predictions of a champion and a challenger, as pairs. Labels are as in `BinaryCounter`.

    >>> race = PairedCounter()
    >>> race.update(1, (0, 1))
    >>> race.update_many([1, 1, 1], ([1, 1, 0], [1, 1, 0]))
    >>> race.champion.recall(), race.challenger.recall(), race.gain("recall").value
    (0.5, 0.75, 0.25)
    """

    TASK = "paired"
    _pos_label: Label | None

    def __init__(self, *, pos_label: Label | None = None) -> None:
        self._pos_label = as_pos_label(pos_label)
        self._clear()

    @property
    def champion(self) -> BinaryCounter:
        """The first model's counts, as a counter of their own that later updates leave alone."""
        return self._counts_of(CHAMPION)

    @property
    def challenger(self) -> BinaryCounter:
        """The second model's counts, likewise."""
        return self._counts_of(CHALLENGER)

    def gain(
        self,
        metric: GainMetric,
        *,
        beta: float = 1,
        level: float = 0.95,
        anytime: bool = True,
        zero_division: float = 0.0,
    ) -> Gain:
        """The challenger's score less the champion's, with its confidence interval.

        With `anytime` the interval holds however often one looks at a growing counter; without, it is
        narrower and holds for one look. A score of 0/0 counts as `zero_division`, and rules out nothing.
        """
        own_beta, level = _beta_of(metric, beta), as_level(level)
        measure = table.ACCURACY if own_beta is None else table.f_measure(own_beta)
        models = self.champion, self.challenger
        old, new = (each.score(measure, zero_division) for each in models)
        if any(math.isnan(each.score(measure, math.nan)) for each in models):
            return Gain(new - old, -1.0, 1.0)
        costs = None if own_beta is None else table.costs(own_beta)
        low, high = gain_interval(self._cells, costs, level, anytime)
        return Gain(new - old, min(low, new - old), max(high, new - old))

    def _counts_of(self, model: int) -> BinaryCounter:
        outcomes = ((cell[0], cell[model], tally) for cell, tally in self._cells.items())
        return BinaryCounter.from_outcomes(outcomes, self._pos_label)

    def key_of(self, y_true: Any, y_pred: Any) -> Cell:
        truth = is_positive(y_true, self._pos_label, "y_true")
        if not _is_pair(y_pred):
            raise ValueError(f"y_pred={quote(y_pred)} is not a pair; give (champion, challenger)")
        old, new = y_pred
        key: Cell = _CELLS[
            truth,
            is_positive(old, self._pos_label, "champion"),
            is_positive(new, self._pos_label, "challenger"),
        ]
        return key

    def _columns(self, events: Layout, y_pred: Any) -> tuple[Any, Any]:
        from streamprf.counters import columns

        if not is_two_columns(y_pred):
            raise ValueError(
                "y_pred is not a pair of columns; give a tuple (champion, challenger) "
                "with each model's predictions"
            )
        guesses = {
            name: columns.as_column(events.labels(column, name, by_class=False), name)
            for name, column in zip(("champion", "challenger"), y_pred, strict=True)
        }
        return columns.as_column(events.truth, "y_true"), guesses

    def _keys(self, y_true: Any, y_pred: dict[str, Any]) -> Coded:
        from streamprf.counters import columns

        for name, column in y_pred.items():
            columns.check_length(len(column), len(y_true), name)
        truth = columns.positives(y_true, "y_true", self._pos_label)
        old, new = (columns.positives(column, name, self._pos_label) for name, column in y_pred.items())
        return truth.pair(old.pair(new)).map(lambda event: _CELLS[event[0], *event[1]])

    def _is_cell(self, cell: Any) -> bool:
        return isinstance(cell, tuple) and list(map(type, cell)) == [bool] * 3

    def get_settings(self) -> dict[str, Any]:
        return {"pos_label": self._pos_label}

    def to_report(self) -> Report:
        rows = [("", "champion", "challenger", "gain", "95% interval, at any time")]
        for metric in get_args(scores.IntervalMetric):
            both = (
                getattr(each, metric)(zero_division=math.nan) for each in (self.champion, self.challenger)
            )
            value, low, high = self.gain(metric, zero_division=math.nan)
            gain, span = ("-", "-") if math.isnan(value) else (f"{value:+.4f}", f"{low:+.4f} to {high:+.4f}")
            old, new = map(share, both)
            rows.append((metric, old, new, gain, span))
        return Report(self._heading(), rows)


def _beta_of(metric: Any, beta: Any) -> float | None:
    """The beta that makes the metric an F-score; None for accuracy."""
    if metric not in (known := get_args(GainMetric)):
        raise ValueError(f"metric={quote(metric)} has no gain; choose from {', '.join(known)}")
    if table.as_beta(beta) != 1 and metric != "fbeta":
        raise ValueError(f"beta={quote(beta)} does not apply to {metric}; ask for 'fbeta', or leave out beta")
    return _BETAS.get(metric, float(beta))


def is_two_columns(value: Any) -> bool:
    """A list of two pairs is not, since it may as well hold two events."""
    if isinstance(value, list):
        return len(value) == 2 and not all(map(_is_pair, value))
    return isinstance(value, tuple) and len(value) == 2


def _is_pair(value: Any) -> bool:
    if isinstance(value, tuple):
        return len(value) == 2
    is_ordered = hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping | Set)
    return is_ordered and getattr(value, "ndim", 1) == 1 and len(value) == 2
