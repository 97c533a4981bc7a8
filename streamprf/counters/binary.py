"""Two classes, one of them positive."""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Iterable
from itertools import product
from math import floor
from typing import TYPE_CHECKING, Any, Self, SupportsFloat, get_args

from streamprf.counters import intervals, scores
from streamprf.counters.agreement import SingleLabelCounter
from streamprf.counters.flat import flat_dict
from streamprf.counters.grouped import as_tally
from streamprf.counters.labels import Label, as_pos_label, is_positive
from streamprf.counters.report import Report, amount, share
from streamprf.counters.tally import SCALE, Cells, Tally, add_into, from_sums, sums, weigh, weight
from streamprf.measures import table
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded

_OUTCOMES = (("tn", "fp"), ("fn", "tp"))  # by truth, then prediction
_MOST_REMEMBERED = 64
# Default arguments. `value is _ONE` is the quickest way to see that a value needs no check.
_ONE = 1
_ZERO = 0.0


class Cell:
    """Exact sums over the events of one outcome, as integers on their counter's scale.

    Until the counter meets a weight, it keeps only `mass`, which is then the number of events.
    """

    __slots__ = ("bulk", "mass", "n", "name", "squares")

    def __init__(self, name: str) -> None:
        self.name = name
        self.n = 0  # the number of events that came by a shortcut of `update`
        self.bulk = 0  # that of the rest, times 2**SCALE, since decay leaves parts of events
        self.mass = 0  # the sum of their weights, times 2**scale
        self.squares = 0  # the sum of their squared weights, times 4**scale


class BinaryCounter(SingleLabelCounter):
    """Counts true and false positives and negatives.

    Without `pos_label`, True and 1 are positive, False, 0 and -1 are negative, and anything else is an
    error. With it, that label is positive and every other is negative.

    >>> counter = BinaryCounter(pos_label="spam")
    >>> counter.update_many(["spam", "spam", "ham"], ["spam", "ham", "ham"])
    >>> counter.precision(), counter.recall(), counter.tn
    (1.0, 0.5, 1)
    """

    TASK = "binary"
    _pos_label: Label | None
    four_cells: tuple[Cell, Cell, Cell, Cell]  # TP, FP, FN and TN
    _tp: Cell
    _fp: Cell
    _fn: Cell
    _tn: Cell
    _by_name: dict[str, Cell]
    _scale: int | None  # the binary places that the finest weight so far needs; None before any weight
    _factor: float  # 2**scale; NaN if there is no scale, or no such float
    # The shortcuts of `update`, for labels that have passed the checks.
    _checked: dict[Any, dict[Any, Cell]]  # by truth, then prediction
    unweighted: dict[Any, dict[Any, Cell]]  # the same while an event just adds 1 to `mass`, then empty
    _yes: object  # a positive label in `unweighted`
    _no: object  # a negative one

    def __init__(self, *, pos_label: Label | None = None) -> None:
        self._pos_label = as_pos_label(pos_label)
        self._clear()

    @classmethod
    def from_counts(
        cls,
        *,
        tp: SupportsFloat = 0,
        fp: SupportsFloat = 0,
        fn: SupportsFloat = 0,
        tn: SupportsFloat = 0,
        pos_label: Label | None = None,
    ) -> Self:
        """A counter that was fed so many events of each kind.

        >>> BinaryCounter.from_counts(tp=3, fp=1, fn=0, tn=4).precision()
        0.75
        """
        counter = cls(pos_label=pos_label)
        for cell, count in ("tp", tp), ("fp", fp), ("fn", fn), ("tn", tn):
            counter.add_key(cell, as_tally(count, cell))
        return counter

    def update(self, y_true: Any, y_pred: Any, w: float = _ONE) -> None:
        """Count one event with weight `w`."""
        if w is _ONE:  # booleans and small integers are the same objects every time
            if y_true is self._no:
                if y_pred is y_true:
                    self._tn.mass += 1
                    return
                if y_pred is self._yes:
                    self._fp.mass += 1
                    return
            elif y_true is self._yes:
                if y_pred is y_true:
                    self._tp.mass += 1
                    return
                if y_pred is self._no:
                    self._fn.mass += 1
                    return
        elif type(w) is float and w >= 0.0 and (scaled := w * self._factor).is_integer():
            try:
                cell = self._checked[y_true][y_pred]
            except (KeyError, TypeError):
                pass
            else:
                mass = floor(scaled)
                cell.n += 1
                cell.mass += mass
                cell.squares += mass * mass
                return
        self.add_key(self.key_of(y_true, y_pred), 1 if w is _ONE else weigh(w))

    @property
    def tp(self) -> float:
        return weight(self._tally(self._tp))

    @property
    def fp(self) -> float:
        return weight(self._tally(self._fp))

    @property
    def fn(self) -> float:
        return weight(self._tally(self._fn))

    @property
    def tn(self) -> float:
        return weight(self._tally(self._tn))

    def score(self, measure: table.Measure, zero_division: float = 0.0) -> float:
        """Any measure of the table that counts can give."""
        undefined = scores.check_zero_division(zero_division)
        formula = measure.of_cells or measure.of_binary  # the first spares a call
        return formula(self._tp.mass, self._fp.mass, self._fn.mass, self._tn.mass, undefined)

    # Loops read the next three after each event, so they spare the call to their formula.

    def precision(self, *, zero_division: float = _ZERO) -> float:
        """TP / (TP + FP): the share of positive predictions that were right."""
        if zero_division is _ZERO and (tp := self._tp.mass):
            return tp / (tp + self._fp.mass)
        return self.score(table.PRECISION, zero_division)

    def recall(self, *, zero_division: float = _ZERO) -> float:
        """TP / (TP + FN): the share of positives that were found."""
        if zero_division is _ZERO and (tp := self._tp.mass):
            return tp / (tp + self._fn.mass)
        return self.score(table.RECALL, zero_division)

    def f1(self, *, zero_division: float = _ZERO) -> float:
        """The harmonic mean of precision and recall."""
        if zero_division is _ZERO and (hits := 2 * self._tp.mass):
            return hits / (hits + self._fp.mass + self._fn.mass)
        return self.score(table.FBETA, zero_division)

    def fbeta(self, beta: float = 1, *, zero_division: float = 0.0) -> float:
        """F-beta: precision at beta 0, leaning to recall as beta grows."""
        return self.score(table.f_measure(beta), zero_division)

    def accuracy(self, *, zero_division: float = 0.0) -> float:
        """The share of all predictions that were right."""
        return self.score(table.ACCURACY, zero_division)

    def jaccard(self, *, zero_division: float = 0.0) -> float:
        """TP / (TP + FP + FN): the overlap of true and predicted positives."""
        return self.score(table.JACCARD, zero_division)

    def specificity(self, *, zero_division: float = 0.0) -> float:
        """TN / (TN + FP): the share of negatives that were predicted negative."""
        return self.score(table.SPECIFICITY, zero_division)

    def to_dict(
        self, *, metrics: Iterable[str] | None = None, prefix: str = "", zero_division: float = 0.0
    ) -> dict[str, float]:
        """Plain numbers under a snapshot's keys: by default n, the four counts and the four usual scores.

        >>> BinaryCounter.from_counts(tp=3, fp=1).to_dict(metrics=["n", "precision"], prefix="val/")
        {'val/n': 4, 'val/precision': 0.75}
        """
        return flat_dict(self, metrics, prefix, zero_division)

    def interval(self, metric: scores.IntervalMetric, level: float = 0.95) -> tuple[float, float]:
        """Wilson's confidence interval for "precision", "recall", "accuracy" or "f1".

        >>> counter = BinaryCounter()
        >>> counter.update_many([1] * 5, [1] * 5)
        >>> [round(end, 3) for end in counter.interval("precision")]
        [0.566, 1.0]
        """
        if metric not in table.INTERVAL_METRICS:
            raise ValueError(
                f"metric={quote(metric)} has no interval; choose from {', '.join(table.INTERVAL_METRICS)}"
            )
        masses = [cell.mass for cell in self.four_cells]
        if self._scale is None:
            return intervals.of_events(metric, masses, level)
        squares = [cell.squares for cell in self.four_cells]
        # Decay rounds a cell's events and their weight apart, in the last digits.
        has_weights = any(abs(events - mass) > events >> 32 for events, mass, _ in map(sums, self.tallies()))
        return intervals.of_metric(metric, masses, squares, level, by_class=has_weights)

    def tallies(self) -> tuple[Tally, Tally, Tally, Tally]:
        """TP, FP, FN and TN, unrounded."""
        tp, fp, fn, tn = self.four_cells
        if self._scale is None:
            return tp.mass, fp.mass, fn.mass, tn.mass
        return self._tally(tp), self._tally(fp), self._tally(fn), self._tally(tn)

    def _tally(self, cell: Cell) -> Tally:
        if self._scale is None:
            return cell.mass
        shift = SCALE - self._scale
        return from_sums((cell.n << SCALE) + cell.bulk, cell.mass << shift, cell.squares << 2 * shift)

    def support_weight(self) -> float:
        """TP + FN, rounded once."""
        return weight(self._tally(self._tp) + self._tally(self._fn))

    @classmethod
    def from_tallies(cls, tp: Tally, fp: Tally, fn: Tally, tn: Tally) -> BinaryCounter:
        counter = cls()
        counter.add_cells({"tp": tp, "fp": fp, "fn": fn, "tn": tn})
        return counter

    @classmethod
    def from_outcomes(cls, outcomes: Iterable[tuple[bool, bool, Tally]], pos_label: Label | None) -> Self:
        """Each outcome is a truth and a prediction, with the tally of their events."""
        counter, cells = cls(pos_label=pos_label), Cells()
        add_into(cells, ((_OUTCOMES[truth][guess], tally) for truth, guess, tally in outcomes))
        counter.add_cells(cells)
        return counter

    def key_of(self, y_true: Any, y_pred: Any) -> str:
        try:
            return self._checked[y_true][y_pred].name
        except (KeyError, TypeError):
            pass
        truth = is_positive(y_true, self._pos_label, "y_true")
        name = _OUTCOMES[truth][is_positive(y_pred, self._pos_label, "y_pred")]
        if _is_immutable(y_true) and _is_immutable(y_pred) and len(self._checked) < _MOST_REMEMBERED:
            if y_true not in self._checked and self._scale is None:
                self._remember(y_true, truth)
            if len(row := self._checked.setdefault(y_true, {})) < _MOST_REMEMBERED:
                row[y_pred] = self._by_name[name]
        return name

    def _remember(self, label: Any, is_yes: bool) -> None:
        """Open the quickest shortcut for a label. Its pairs pass no check again, so they are listed now."""
        self._yes, self._no = (label, self._no) if is_yes else (self._yes, label)
        self._checked[label] = {}
        known = [
            (each, sign) for each, sign in ((self._yes, True), (self._no, False)) if each in self._checked
        ]
        for (y_true, truth), (y_pred, guess) in product(known, repeat=2):
            self._checked[y_true][y_pred] = self._by_name[_OUTCOMES[truth][guess]]

    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        from streamprf.counters import columns

        truth = columns.positives(y_true, "y_true", self._pos_label)
        guess = columns.positives(y_pred, "y_pred", self._pos_label)
        return columns.pairs(truth, guess).map(lambda pair: _OUTCOMES[pair[0]][pair[1]])

    def _is_cell(self, cell: Any) -> bool:
        return cell in ("tp", "fp", "fn", "tn")

    def add_key(self, key: str, tally: Tally) -> None:
        cell = self._by_name[key]
        if self._scale is None and isinstance(tally, int):
            cell.mass += tally
            return
        n, mass, squares = sums(tally)
        shift = SCALE - self._refine(max(_places(mass, SCALE), (_places(squares, 2 * SCALE) + 1) // 2))
        cell.bulk += n
        cell.mass += mass >> shift
        cell.squares += squares >> 2 * shift

    def remove_cells(self, cells: Cells) -> None:
        for name, tally in cells.items():
            if self._scale is None and type(tally) is int:  # `add_key`, without the cost of a call
                self._by_name[name].mass -= tally
            else:
                self.add_key(name, -tally)

    def _refine(self, places: int) -> int:
        """Give the scale at least so many binary places, and return it."""
        if self._scale is None:
            for cell in self.four_cells:
                cell.n = cell.squares = cell.mass
            self._scale, self._factor = 0, 1.0
            self.unweighted = {}
            self._yes = self._no = object()
        if (shift := places - self._scale) > 0:
            for cell in self.four_cells:
                cell.mass <<= shift
                cell.squares <<= 2 * shift
            self._scale = places
            self._factor = 2.0**places if places < sys.float_info.max_exp else math.nan
        return self._scale

    def total_tally(self) -> Tally:
        tp, fp, fn, tn = self.tallies()
        return tp + fp + fn + tn

    def to_cells(self) -> Cells:
        tp, fp, fn, tn = self.tallies()
        return {cell: tally for cell, tally in (("tp", tp), ("fp", fp), ("fn", fn), ("tn", tn)) if tally}

    def _clear(self) -> None:
        self.four_cells = self._tp, self._fp, self._fn, self._tn = (
            Cell("tp"),
            Cell("fp"),
            Cell("fn"),
            Cell("tn"),
        )
        self._by_name = {"tp": self._tp, "fp": self._fp, "fn": self._fn, "tn": self._tn}
        self._scale, self._factor = None, math.nan
        self._checked = self.unweighted = {}
        self._yes = self._no = object()

    def get_settings(self) -> dict[str, Any]:
        return {"pos_label": self._pos_label}

    def to_report(self) -> Report:
        rows = [("", "score", "95% interval")]
        for metric in get_args(scores.IntervalMetric):
            score = getattr(self, metric)(zero_division=math.nan)
            span = "-" if math.isnan(score) else " to ".join(map(share, self.interval(metric)))
            rows.append((metric, share(score), span))
        cells = ", ".join(f"{cell} {amount(getattr(self, cell))}" for cell in ("tp", "fp", "fn", "tn"))
        return Report(f"{self._heading()} ({cells})", rows)


def _places(value: int, scale: int) -> int:
    """The binary places of `value / 2**scale`; fewer than none if it is even."""
    return scale + 1 - (value & -value).bit_length() if value else 0


def _is_immutable(label: object) -> bool:
    """Python's and NumPy's scalars are; a tensor may be hashable and still change."""
    return isinstance(label, str | int | float) or (
        hasattr(label, "__array_interface__") and isinstance(label, Hashable)
    )
