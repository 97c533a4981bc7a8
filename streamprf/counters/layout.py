"""Lay the arguments of `update_many` out as columns with one row for each event.

Counters, windows and the monitor all do so here. Token matrices are flattened, padding is left out, and
scores by class stay a `Matrix`, as do a multilabel task's indicators.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from streamprf.counters import columns, indicators
from streamprf.counters.arrays import Matrix, unpacked
from streamprf.counters.batch import Array, Coded
from streamprf.counters.labels import Label, unboxed
from streamprf.counters.warning import warn

Shape = tuple[int, ...]


class Layout:
    """Where the events lie in `y_true`. `truth` is their column, and `column` gives any other argument's."""

    __slots__ = ("_given", "_kept", "_multilabel", "_shape", "truth")

    def __init__(self, y_true: Any, ignored: Collection[Label] = (), *, multilabel: bool = False) -> None:
        self._multilabel = multilabel
        self._kept: Array | None = None  # the flat positions of the events, where some are ignored
        given = unpacked(y_true, nested=not multilabel)
        if isinstance(given, Matrix):
            shape = given.cells.shape
            self._shape = shape[:1] if multilabel else _squeezed(shape)
            if len(self._shape) > 1 and _is_one_hot(given.cells, ignored):
                raise _one_hot("y_true")
        else:
            given = indicators.rows_of(given, "y_true") if multilabel else columns.as_sized(given, "y_true")
            self._shape = (len(given),)
        self._given = given
        if ignored:
            self._kept = np.flatnonzero(~_padding(given, ignored, self._shape))
        self.truth = self.labels(given, "y_true", by_class=False)

    def labels(self, value: Any, name: str, *, by_class: bool) -> Any:
        """A column of predictions; or, if they may be scores `by_class` and are, a matrix of floats."""
        value = unpacked(value, nested=not self._multilabel)
        if not isinstance(value, Matrix):
            if self._multilabel and _is_column(value):
                value = indicators.rows_of(value, name)
            if len(self._shape) > 1 and _is_column(value):
                raise self._misfit(name, (len(columns.as_column(value, name)),))
            return self._taken(value, name)
        cells = value.cells
        if self._multilabel:
            columns.check_length(len(cells), self._shape[0], name)
            return Matrix(self._rows(cells), value.header)
        if _squeezed(cells.shape) == self._shape:
            if len(self._shape) > 1 and value is not self._given:
                self._check_alike(value, name)
            return self._rows(cells.reshape(-1))
        return self._scores(value, name, by_class)

    def column(self, value: Any, name: str, *, by_class: bool = False) -> Any:
        """An argument with a value for each event, or for each row of the batch. A single value stays so."""
        if value is None:
            return None
        if isinstance(value := unpacked(value), Matrix):
            shape = _squeezed(value.cells.shape)
            if shape == self._shape:
                return self._rows(value.cells.reshape(-1))
            if shape != self._shape[:1]:
                return self._scores(value, name, by_class)
            value = value.cells.reshape(-1)
        return self._taken(value, name)

    def located(self, error: ValueError) -> ValueError:
        """The error, citing its event's place in what the caller gave, not in the columns."""

        def place(match: re.Match[str]) -> str:
            at = int(match[2]) if self._kept is None else self._kept[int(match[2])]
            return f"{match[1]}[{', '.join(map(str, np.unravel_index(at, self._shape)))}]"

        if self._kept is not None or len(self._shape) > 1:
            error.args = (re.sub(r"^(\w+)\[(\d+)\]", place, str(error)),)
        return error

    def _rows(self, array: Array) -> Array:
        return array if self._kept is None else array[self._kept]

    def _scores(self, value: Matrix, name: str, allowed: bool) -> Matrix:
        cells = value.cells
        if not (allowed and _squeezed(cells.shape[:-1]) == self._shape and _holds_floats(cells)):
            raise self._misfit(name, cells.shape)
        scores = self._rows(cells.reshape(math.prod(self._shape), cells.shape[-1]))
        scores = scores if scores.dtype.kind == "f" else scores.astype(float)
        return Matrix(scores.filled(np.nan) if hasattr(scores, "filled") else scores, value.header)

    def _taken(self, value: Any, name: str) -> Any:
        """Each event's value, from a column that runs along the first axis."""
        if (self._kept is None and len(self._shape) == 1) or not _is_column(value):
            return value
        values = columns.as_written(value, name)
        columns.check_length(len(values), self._shape[0], name)
        rows = self._rows(np.arange(self._shape[0]).repeat(math.prod(self._shape[1:])))
        return [values[row] for row in rows.tolist()] if isinstance(values, list) else values[rows]

    def _check_alike(self, guess: Matrix, name: str) -> None:
        truth = self._given
        if truth.header and guess.header and truth.header != guess.header:
            raise ValueError(f"y_true and {name} are frames with unlike columns; give them in one order")
        if _is_one_hot(guess.cells) and _is_one_hot(truth.cells, [0]):  # some true rows have no class
            raise _one_hot(name)

    def _misfit(self, name: str, shape: Shape) -> ValueError:
        return ValueError(
            f"y_true has the shape {self._shape} and {name} has {shape}; give columns of one dimension or "
            "equal shapes; a multiclass task's scores are floats, with the classes on one more, last, axis"
        )


def likeliest(scores: Matrix, names: Sequence[Any]) -> Coded:
    """The class with each row's highest score, the first on a tie; None where a score is NaN."""
    cells = scores.cells
    if not names:
        return Coded([None], np.zeros(len(cells), np.intp))
    best = cells.argmax(1)  # a NaN wins
    best[np.isnan(cells[np.arange(len(cells)), best])] = len(names)
    return Coded.of_integers(best).map([*names, None].__getitem__).compact()


def score_names(scores: Matrix, truth: Any, declared: Sequence[Any] | None) -> list[Any]:
    """The class of each column of scores, which are numbered from 0 only if the true classes are."""
    names = scores.names("y_pred", declared)
    if scores.header or names != list(range(len(names))):
        return names
    if declared and len(declared) == len(names) and list(declared) != names:
        warn("the scores' columns are the classes 0, 1, ..., whatever the order of labels; or give a frame")
    for label in map(unboxed, columns.coded(columns.as_column(truth, "y_true")).compact().values):
        if isinstance(label, int | float) and (label < 0 or label >= len(names)):
            raise ValueError(
                f"y_true holds {label}, and the scores' columns are the classes 0 to {len(names) - 1}; name "
                f"the columns with labels, give ignore={label} for padding, or give the predicted classes"
            )
    return names


def predicted_classes(scores: Matrix, truth: Any, declared: Sequence[Label] | None) -> Coded:
    """`likeliest`, for a counter, which has no place for a missing prediction."""
    classes = likeliest(scores, score_names(scores, truth, declared))
    if None in classes.values:
        row = classes.missing().argmax()
        raise ValueError(f"y_pred[{row}] has a score that is NaN or missing; leave out such events")
    return classes


def _squeezed(shape: Shape) -> Shape:
    """Without last axes of length one, so that (N, 1) is a column."""
    return _squeezed(shape[:-1]) if len(shape) > 1 and shape[-1] == 1 else shape


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)


def _holds_floats(cells: Array) -> bool:
    if cells.dtype != object:
        return cells.dtype.kind == "f"
    kinds = set(map(type, cells.flat))
    return kinds != {int} and all(kind is int or issubclass(kind, float | np.floating) for kind in kinds)


def _equal(values: Array | list[Any], wanted: Collection[Label]) -> Array:
    """Which values of a flat column are among the labels."""
    if isinstance(values, list):
        plain = columns.distinct(values).map(unboxed)
        return plain.where(lambda value: isinstance(value, str | int | float) and value in wanted)
    found = np.zeros(len(values), bool)
    for label in wanted:
        if not isinstance(label, str):
            found |= values == label
    return found


def _padding(truth: Any, ignored: Collection[Label], shape: Shape) -> Array:
    """Whether each event is ignored. A row of indicators is, if all of them are."""
    if not isinstance(truth, Matrix):
        return _equal(columns.as_column(truth, "y_true"), ignored)
    found, events = _equal(columns.as_column(truth.cells.reshape(-1), "y_true"), ignored), math.prod(shape)
    return np.asarray(found.reshape(events, -1).all(1)) if len(found) else np.zeros(events, bool)


def _is_one_hot(cells: Array, ignored: Collection[Label] = ()) -> bool:
    """Whether the last axis holds a single 1 among zeros, in every row that is not wholly ignored."""
    width = _squeezed(cells.shape)[-1]
    if not cells.size:
        return False
    values = columns.as_column(cells.reshape(-1), "y_true")
    ones, zeros, padding = (_equal(values, each).reshape(-1, width) for each in ([1], [0], ignored))
    hot = (ones.sum(1) == 1) & (ones | zeros).all(1)
    return bool(hot.any() and (hot | padding.all(1)).all())


def _one_hot(name: str) -> ValueError:
    return ValueError(
        f"{name} looks one-hot, with a single 1 in each row; give a column of one dimension: "
        "argmax(-1) for the classes, or reshape(-1) if each cell is an event"
    )
