"""Read multilabel columns: 2-D arrays and frames are indicator matrices, nested lists are labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamprf.counters import columns
from streamprf.counters.batch import Array, Coded
from streamprf.counters.labels import Label
from streamprf.text import quote


def label_sets(y_true: Any, y_pred: Any, declared: Sequence[Label] | None) -> tuple[Coded, Coded]:
    """Each row's collection of labels, not yet checked."""
    truth, true_names = _side(y_true, "y_true", declared)
    guess, guess_names = _side(y_pred, "y_pred", declared)
    if true_names is not None and guess_names is not None and set(true_names) != set(guess_names):
        raise ValueError(
            f"y_true has the columns {quote(true_names)} and y_pred has {quote(guess_names)}; "
            "give indicator matrices with the same columns"
        )
    return truth, guess


def _side(column: Any, name: str, declared: Sequence[Label] | None) -> tuple[Coded, list[Any] | None]:
    if len(getattr(column, "shape", ())) != 2:
        rows = column.to_pylist() if hasattr(column, "to_pylist") else columns.as_column(column, name)
        return columns.distinct(list(rows)), None
    if isinstance(column, np.ma.MaskedArray):
        column = column.tolist() if np.ma.is_masked(column) else column.data  # masked cells become None
    matrix = np.asarray(column.toarray() if hasattr(column, "toarray") else column)
    header = getattr(column, "column_names", getattr(column, "columns", None))
    names = _positions(matrix.shape[1], name, declared) if header is None else list(header)
    if not names:
        return Coded([()], np.zeros(len(matrix), int)), names
    packed = np.ascontiguousarray(np.packbits(_flags(matrix, name), axis=1))
    _, first, codes = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    return Coded([[names[at] for at in np.flatnonzero(matrix[row])] for row in first], codes), names


def _positions(width: int, name: str, declared: Sequence[Label] | None) -> list[Any]:
    """A bare matrix's labels are its column numbers, unless the declared labels name its columns."""
    if declared is None or set(declared) <= set(range(width)):
        return list(range(width))
    if len(declared) != width:
        raise ValueError(
            f"{name} has {width} columns for {len(declared)} labels; give one column for each label"
        )
    return list(declared)


def _flags(matrix: Array, name: str) -> Array:
    def check(value: Any, _: str) -> bool:
        if not isinstance(value, int | float | np.number | np.bool_) or value not in (0, 1):
            raise ValueError(f"{name} holds {quote(value)}; an indicator matrix holds only 0 and 1")
        return bool(value)

    return columns.labels(matrix.ravel(), name, check).where(bool).reshape(matrix.shape)
