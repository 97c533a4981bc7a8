"""Precision and recall at every threshold of a grid, from one pass in fixed memory."""

from __future__ import annotations

import math
import numbers
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

from streamprf.counters import scores
from streamprf.counters.base import Counter
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.labels import Label, as_label, as_pos_label, is_positive, unboxed
from streamprf.counters.ranking import Ranking
from streamprf.counters.report import Report, share
from streamprf.counters.sweep import Point as Point  # older pickles name it here
from streamprf.counters.sweep import Sweep
from streamprf.counters.tally import Cells, Tally, Weighted, bump, masses, sums, weigh
from streamprf.measures import table
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.counters.batch import Coded

DEFAULT_GRID = tuple(i / 1000 for i in range(1001))
_COARSE = 0.05  # how much of a score the grid may hide
_FEW_EVENTS = 20
_MOST_REMEMBERED = 64
_ONE = 1


class ThresholdCounter(Counter):
    """Counts labels and scores. An event is predicted positive where `score >= threshold`, in float64.

    The default grid is `i / 1000` for 0..1000, and needs scores in [0, 1]. Give `thresholds` for others.

    >>> sweep = ThresholdCounter()
    >>> sweep.update_many([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1])
    >>> sweep.best(beta=2)
    Point(threshold=0.4, precision=0.6666666666666666, recall=1.0, fbeta=0.9090909090909091)
    >>> sweep.at(0.5).precision()
    0.5
    """

    # A cell is (slot, is positive). Slot 2i + 1 holds the scores equal to threshold i, and slot 2i those
    # between it and the one below. The order of scores is lost only in even slots; see `coarseness_warning`.

    TASK = "threshold"
    _pos_label: Label | None
    _grid: tuple[float, ...]
    _bounded: bool  # the grid is the default, so scores must lie in [0, 1]
    _sides: tuple[Cells, Cells]  # the negatives and the positives, by slot
    _checked: dict[Label, Cells]  # the side of each label that has passed the checks
    _ranking: Ranking | None  # made by the first reading of the area, and kept up by single events
    _weighted: bool  # whether the ranking's masses are on the scale of `sums`, or numbers of events

    def __init__(self, *, pos_label: Label | None = None, thresholds: Iterable[float] | None = None) -> None:
        self._pos_label = as_pos_label(pos_label)
        self._grid = DEFAULT_GRID if thresholds is None else as_grid(thresholds)
        self._bounded = thresholds is None
        self._clear()

    def update(self, y_true: Any, y_pred: Any, w: float = _ONE) -> None:
        """Count one event with the score `y_pred` and weight `w`."""
        if w is _ONE and self._bounded and type(y_pred) is float and self._ranking is None:
            try:
                side = self._checked[y_true]
            except (KeyError, TypeError):
                side = None
            if side is not None and y_pred >= 0.0 and y_pred <= 1.0:  # the default grid needs no search
                index = math.floor(y_pred * 1000.0)  # rounding may take it one too far, but never too short
                if y_pred > DEFAULT_GRID[index]:
                    slot = 2 * index + 2
                elif y_pred == DEFAULT_GRID[index]:
                    slot = 2 * index + 1
                else:
                    slot = 2 * index
                side[slot] = side.get(slot, 0) + 1
                return
        self.add_key(self.key_of(y_true, y_pred), 1 if w is _ONE else weigh(w))

    def key_of(self, y_true: Any, y_pred: Any) -> tuple[int, bool]:
        try:
            positive = self._checked[y_true] is self._sides[1]
        except (KeyError, TypeError):
            label = as_label(y_true, "y_true")
            positive = is_positive(label, self._pos_label, "y_true")
            if len(self._checked) < _MOST_REMEMBERED:
                self._checked[label] = self._side(positive)
        if not (type(y_pred) is float and y_pred >= 0.0 and y_pred <= 1.0):
            y_pred = self._score(y_pred, "y_pred")
        reached = bisect_right(self._grid, y_pred)
        return 2 * reached - 1 if self._grid[reached - 1] == y_pred else 2 * reached, positive

    def _side(self, positive: bool) -> Cells:
        return self._sides[1] if positive else self._sides[0]

    def add_key(self, key: tuple[int, bool], tally: Tally) -> None:
        slot, positive = key
        bump(self._side(positive), slot, tally)
        if self._ranking is None:
            return
        if self._weighted:
            self._ranking.add(slot, positive, sums(tally)[1])
        elif type(tally) is int:
            self._ranking.add(slot, positive, tally)
        else:
            self._ranking = None

    def ranking(self) -> Ranking:
        """The present order of positives and negatives, not to be changed or kept."""
        if self._ranking is None:
            self._weighted = Weighted in map(type, self.to_cells().values())
            self._ranking = Ranking(len(self._grid), self.sweep().slots)
        return self._ranking

    def at(self, threshold: float) -> BinaryCounter:
        """The counts that this threshold gives. It must be on the grid."""
        index = bisect_left(self._grid, value := as_number(threshold, "threshold"))
        if self._grid[index : index + 1] != (value,):
            near = " or ".join(map(repr, self._grid[max(index - 1, 0) : index + 1]))
            raise ValueError(
                f"threshold={quote(threshold)} is not on the grid; use {near}, or set thresholds"
            )
        outcomes = (
            (positive, slot > 2 * index, tally) for (slot, positive), tally in self.to_cells().items()
        )
        return BinaryCounter.from_outcomes(outcomes, self._pos_label)

    def curve(self, beta: float = 1) -> list[Point]:
        """A point for each threshold, rising. A score that would be 0/0 is 0."""
        return self.sweep().curve(beta)

    def best(
        self, beta: float = 1, *, min_precision: float | None = None, min_recall: float | None = None
    ) -> Point | None:
        """The point with the highest F-beta, then the highest threshold; None if none meets the floors."""
        floors = _as_floor(min_precision, "min_precision"), _as_floor(min_recall, "min_recall")
        return self._fine_sweep().best(beta, *floors)

    def average_precision(self) -> float:
        """The sum of precision times the gain in recall, as in scikit-learn; 0 without positives."""
        return self._fine_sweep().average_precision(0.0)

    def roc_auc(self, *, zero_division: float = 0.0) -> float:
        """The area under the ROC curve of the scores rounded down to the grid. It needs both classes."""
        undefined = scores.check_zero_division(zero_division)
        ranking = self.ranking()
        if hidden := self.hidden_area(ranking.unranked):
            raise ValueError(_too_coarse(hidden, "the area under the ROC curve"))
        return ranking.area(undefined)

    def brier(self, *, zero_division: float = 0.0) -> float:
        """The mean squared error of the scores, as probabilities. Lower is better."""
        return table.brier(self.checked_probability_cells(), scores.check_zero_division(zero_division))

    def checked_probability_cells(self) -> list[tuple[float, int, int]]:
        cells = self.sweep().probability_cells()
        if not cells and not self.is_empty():
            raise ValueError(
                "some scores lie outside [0, 1] or beyond the thresholds; "
                "calibration needs probabilities, and thresholds that run from 0 to 1"
            )
        return cells

    def hidden_area(self, unranked: int) -> float:
        """How far the order of so many pairs could move `roc_auc`; 0 unless the default grid hides much."""
        hidden = unranked / self.ranking().most_wins if unranked else 0.0
        return hidden if hidden > _COARSE and self._bounded and self.n >= _FEW_EVENTS else 0.0

    def threshold_grid(self) -> tuple[float, ...]:
        """The thresholds, rising."""
        return self._grid

    def sweep(self) -> Sweep:
        negatives, positives = self._sides
        slots = sorted(negatives.keys() | positives.keys(), reverse=True)
        found = masses([side.get(slot, 0) for side in (positives, negatives) for slot in slots])
        return Sweep(self._grid, list(zip(slots, found[: len(slots)], found[len(slots) :], strict=True)))

    def coarseness_warning(self) -> str | None:
        """A warning, if ranking the scores between two thresholds could raise average precision much."""
        hidden = self.sweep().hidden_precision()
        return (
            _too_coarse(hidden, "average precision") if hidden > _COARSE and self.n >= _FEW_EVENTS else None
        )

    def _fine_sweep(self) -> Sweep:
        """It refuses the default grid if that is too coarse. One that the user chose is taken at its word."""
        if self._bounded and (message := self.coarseness_warning()):
            raise ValueError(message)
        return self.sweep()

    def _score(self, value: Any, name: str) -> float:
        score = as_number(value, name)
        if self._bounded and not 0 <= score <= 1:
            raise ValueError(
                f"{name}={quote(value)} is outside [0, 1]; set thresholds to a grid for such scores"
            )
        return score

    def _keys(self, y_true: Any, y_pred: Any) -> Coded:
        from streamprf.counters import columns

        low, high = (0, 1) if self._bounded else (-math.inf, math.inf)
        values = columns.numbers(y_pred, "y_pred", low, high, self._score)
        truth = columns.positives(y_true, "y_true", self._pos_label)
        return columns.pairs(truth, columns.slots(values, self._grid)).map(lambda pair: pair[::-1])

    def _is_cell(self, cell: Any) -> bool:
        match cell:
            case (int(slot), bool()):
                return 0 <= slot <= 2 * len(self._grid)
        return False

    def to_cells(self) -> Cells:
        return {(slot, each): tally for each in (False, True) for slot, tally in self._side(each).items()}

    def is_empty(self) -> bool:
        return not any(self._sides)

    def tally_of(self, cell: tuple[int, bool]) -> Tally:
        return self._side(cell[1]).get(cell[0], 0)

    def _clear(self) -> None:
        self._sides, self._checked = ({}, {}), {}
        self._ranking, self._weighted = None, False

    def get_settings(self) -> dict[str, Any]:
        return {"pos_label": self._pos_label, "thresholds": None if self._bounded else self._grid}

    def empty(self) -> Self:
        twin = type(self)(pos_label=self._pos_label)
        twin._grid, twin._bounded = self._grid, self._bounded  # checked already, and may be long
        return twin

    def to_report(self) -> Report:
        sweep = self.sweep()
        rows: list[tuple[str, ...]] = [("best", "threshold", "precision", "recall", "score")]
        for beta in (0.5, 1, 2) if sweep.positives else ():
            if point := sweep.best(beta):
                rows.append((f"f{beta}", f"{point.threshold:g}", *map(share, point[1:])))
        is_coarse = self._bounded and self.coarseness_warning()
        area = share(None if is_coarse else sweep.average_precision(math.nan))
        return Report(f"{self._heading()}, average precision {area}", rows)


def _too_coarse(hidden: float, measure: str) -> str:
    return (
        "the threshold grid is too coarse for these scores: many positives and negatives share a step, "
        f"which may hide {hidden:.2f} of {measure}; set finer thresholds where the scores lie, or if they "
        "are true ties, as a small tree's are, any thresholds of your own"
    )


def as_grid(thresholds: Iterable[float]) -> tuple[float, ...]:
    if isinstance(thresholds, str) or not isinstance(thresholds, Iterable):
        raise ValueError(f"thresholds={quote(thresholds)} is not a grid; give a list such as [-2, 0, 2]")
    grid = tuple(as_number(value, "thresholds") for value in thresholds)
    if not grid or not all(map(math.isfinite, grid)) or any(low >= high for low, high in pairwise(grid)):
        raise ValueError(
            f"thresholds={quote(list(grid))} must be one or more finite numbers, each above the last"
        )
    return grid


def as_number(value: Any, name: str) -> float:
    if isinstance(value, float) and value == value:
        return float(value)
    if not isinstance(value, float):
        value = unboxed(value)
    if not isinstance(value, float | int | numbers.Number) or isinstance(value, complex) or value != value:
        raise ValueError(
            f"{name}={quote(value)} is not a number; give one, such as the positive class's score"
        )
    try:
        return float(value)  # type: ignore[arg-type]
    except OverflowError:
        raise ValueError(f"{name}={quote(value)} is too large; give a number that fits a float") from None


def _as_floor(value: float | None, name: str) -> float:
    floor = 0.0 if value is None else as_number(value, name)
    if not 0 <= floor <= 1:
        raise ValueError(f"{name}={quote(value)} is not a share; give a number from 0 to 1")
    return floor
