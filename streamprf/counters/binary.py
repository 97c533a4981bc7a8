"""Two classes, one of them positive."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, SupportsFloat, get_args

from streamprf.counters import scores
from streamprf.counters.agreement import SingleLabelCounter
from streamprf.counters.backlog import MOST_WAITING, Backlog
from streamprf.counters.flat import flat_dict
from streamprf.counters.grouped import as_tally
from streamprf.counters.intervals import wilson
from streamprf.counters.labels import Label, as_pos_label, is_positive
from streamprf.counters.report import Report, amount, share
from streamprf.counters.tally import EXACT_BELOW, LARGEST, Cells, Tally, as_weight, masses, weigh, weight
from streamprf.measures.table import INTERVAL_METRICS
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded

_OUTCOMES = (("tn", "fp"), ("fn", "tp"))  # by truth, then prediction
_MOST_REMEMBERED = 64
# Default arguments. `value is _ONE` is the quickest way to see that a value needs no check.
_ONE = 1
_ZERO = 0.0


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
    _checked: dict[Any, dict[Any, str]]  # the cells of label pairs that have passed the checks
    _yes: object  # a positive label among those
    _no: object  # a negative one
    _tp: Tally
    _fp: Tally
    _fn: Tally
    _tn: Tally
    _backlog: Backlog | None  # takes the place of those four, from the first single event with a weight
    _waiting: dict[Any, dict[Any, list[float]]]  # `_checked`, with each cell's list in the backlog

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
                    self._tn += 1
                    return
                if y_pred is self._yes:
                    self._fp += 1
                    return
            elif y_true is self._yes:
                if y_pred is y_true:
                    self._tp += 1
                    return
                if y_pred is self._no:
                    self._fn += 1
                    return
        elif type(w) is float and w >= 0.0 and w <= LARGEST and self._backlog is not None:
            try:
                waiting = self._waiting[y_true][y_pred]
            except (KeyError, TypeError):
                pass
            else:
                waiting.append(w)
                if len(waiting) >= MOST_WAITING:
                    self._backlog.settle()
                return
        self.add_event(self.key_of(y_true, y_pred), w if w is _ONE else as_weight(w))

    @property
    def tp(self) -> float:
        return weight(self.tallies()[0])

    @property
    def fp(self) -> float:
        return weight(self.tallies()[1])

    @property
    def fn(self) -> float:
        return weight(self.tallies()[2])

    @property
    def tn(self) -> float:
        return weight(self.tallies()[3])

    def precision(self, *, zero_division: float = _ZERO) -> float:
        """TP / (TP + FP): the share of positive predictions that were right."""
        if zero_division is not _ZERO:
            zero_division = scores.check_zero_division(zero_division)
        try:
            if self._backlog is None:
                return self._tp / (self._tp + self._fp)
            tp, fp, _ = self._backlog.masses()
            return tp / (tp + fp)
        except ZeroDivisionError:
            return zero_division

    def recall(self, *, zero_division: float = _ZERO) -> float:
        """TP / (TP + FN): the share of positives that were found."""
        if zero_division is not _ZERO:
            zero_division = scores.check_zero_division(zero_division)
        try:
            if self._backlog is None:
                return self._tp / (self._tp + self._fn)
            tp, _, fn = self._backlog.masses()
            return tp / (tp + fn)
        except ZeroDivisionError:
            return zero_division

    def f1(self, *, zero_division: float = _ZERO) -> float:
        """The harmonic mean of precision and recall."""
        if zero_division is not _ZERO:
            zero_division = scores.check_zero_division(zero_division)
        tp, fp, fn = (self._tp, self._fp, self._fn) if self._backlog is None else self._backlog.masses()
        hits = tp + tp
        try:
            return hits / (hits + fp + fn)
        except ZeroDivisionError:
            return zero_division

    def fbeta(self, beta: float = 1, *, zero_division: float = 0.0) -> float:
        """F-beta: precision at beta 0, leaning to recall as beta grows."""
        tp, fp, fn = self._masses()
        return scores.f_score(tp, fp, fn, scores.costs_of(beta), scores.check_zero_division(zero_division))

    def accuracy(self, *, zero_division: float = 0.0) -> float:
        """The share of all predictions that were right."""
        tp, fp, fn, tn = self.tallies()
        right = tp + tn
        return scores.ratio(right, right + fp + fn, zero_division)

    def jaccard(self, *, zero_division: float = 0.0) -> float:
        """TP / (TP + FP + FN): the overlap of true and predicted positives."""
        tp, fp, fn = self._masses()
        return scores.jaccard(tp, fp, fn, scores.check_zero_division(zero_division))

    def specificity(self, *, zero_division: float = 0.0) -> float:
        """TN / (TN + FP): the share of negatives that were predicted negative."""
        fp, tn = masses(self.tallies()[1::2])
        return scores.specificity(fp, tn, scores.check_zero_division(zero_division))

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
        tp, fp, fn, tn = self.tallies()
        match metric:
            case "precision":
                return wilson(tp, fp, level)
            case "recall":
                return wilson(tp, fn, level)
            case "accuracy":
                return wilson(tp + tn, fp + fn, level)
            case "f1":  # F1 is no share of events, but J = TP / (TP + FP + FN) is, and F1 = 2J / (1 + J)
                low, high = wilson(tp, fp + fn, level)
                return 2 * low / (1 + low), 2 * high / (1 + high)
        raise ValueError(f"metric={quote(metric)} has no interval; choose from {', '.join(INTERVAL_METRICS)}")

    def tallies(self) -> tuple[Tally, Tally, Tally, Tally]:
        """TP, FP, FN and TN, unrounded."""
        return (self._tp, self._fp, self._fn, self._tn) if self._backlog is None else self._backlog.tallies()

    def _masses(self) -> Sequence[int]:
        """The weights of TP, FP and FN, as integers on one scale."""
        return masses((self._tp, self._fp, self._fn)) if self._backlog is None else self._backlog.masses()

    def _class_tallies(self) -> list[tuple[Tally, Tally, Tally]]:
        tp, fp, fn, tn = self.tallies()
        return [(tp, tp + fn, tp + fp), (tn, tn + fp, tn + fn)]

    def support_weight(self) -> float:
        """TP + FN, rounded once."""
        tp, _, fn, _ = self.tallies()
        return weight(tp + fn)

    @classmethod
    def from_tallies(
        cls, tp: Tally, fp: Tally, fn: Tally, tn: Tally, pos_label: Label | None = None
    ) -> BinaryCounter:
        counter = cls(pos_label=pos_label)
        counter._tp, counter._fp, counter._fn, counter._tn = tp, fp, fn, tn
        return counter

    def key_of(self, y_true: Any, y_pred: Any) -> str:
        try:
            return self._checked[y_true][y_pred]
        except (KeyError, TypeError):
            pass
        truth = is_positive(y_true, self._pos_label, "y_true")
        cell = _OUTCOMES[truth][is_positive(y_pred, self._pos_label, "y_pred")]
        if _is_immutable(y_true) and _is_immutable(y_pred) and len(self._checked) < _MOST_REMEMBERED:
            if y_true not in self._checked and self._backlog is None:
                self._yes, self._no = (y_true, self._no) if truth else (self._yes, y_true)
            if len(row := self._checked.setdefault(y_true, {})) < _MOST_REMEMBERED:
                row[y_pred] = cell
                if self._backlog is not None:
                    self._waiting.setdefault(y_true, {})[y_pred] = self._backlog.waiting[cell]
        return cell

    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        from streamprf.counters import columns

        truth = columns.positives(y_true, "y_true", self._pos_label)
        guess = columns.positives(y_pred, "y_pred", self._pos_label)
        return columns.pairs(truth, guess).map(lambda pair: _OUTCOMES[pair[0]][pair[1]])

    def _is_cell(self, cell: Any) -> bool:
        return cell in ("tp", "fp", "fn", "tn")

    def add_key(self, key: str, tally: Tally) -> None:
        if self._backlog is not None:
            self._backlog.add_tally(key, tally)
        elif key == "tn":
            self._tn += tally
        elif key == "tp":
            self._tp += tally
        elif key == "fp":
            self._fp += tally
        else:
            self._fn += tally

    def add_event(self, key: str, w: float) -> None:
        if w == 1 and self._backlog is None:
            self.add_key(key, 1)
        elif w < EXACT_BELOW:
            (self._backlog or self._start_backlog()).add(key, float(w))
        else:
            self.add_key(key, weigh(w))

    def remove_event(self, key: str, w: float) -> None:
        if self._backlog is not None and w < EXACT_BELOW:
            self._backlog.remove(key, float(w))
        else:
            self.add_key(key, -weigh(w))

    def _start_backlog(self) -> Backlog:
        self._backlog = Backlog(self._tp, self._fp, self._fn, self._tn)
        self._forget_labels()
        return self._backlog

    def total_tally(self) -> Tally:
        tp, fp, fn, tn = self.tallies()
        return tp + fp + fn + tn

    def to_cells(self) -> Cells:
        tp, fp, fn, tn = self.tallies()
        return {cell: tally for cell, tally in (("tp", tp), ("fp", fp), ("fn", fn), ("tn", tn)) if tally}

    def _clear(self) -> None:
        self._tp = self._fp = self._fn = self._tn = 0
        self._backlog = None
        self._forget_labels()

    def _forget_labels(self) -> None:
        """Close the shortcuts of `update`, until `key_of` opens those that apply."""
        self._checked, self._waiting = {}, {}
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


def _is_immutable(label: object) -> bool:
    """Python's and NumPy's scalars are; a tensor may be hashable and still change."""
    return isinstance(label, str | int | float) or (
        hasattr(label, "__array_interface__") and isinstance(label, Hashable)
    )
