"""Read multilabel columns: 2-D arrays and frames are indicator matrices, nested lists are labels."""

from collections.abc import Collection, Sequence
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
    for names, other in (true_names, guess), (guess_names, truth):
        if names and names == list(range(len(names))) and _holds_text(other):
            raise ValueError(
                "one side is a matrix whose columns are known only by number, and the other holds text; "
                "name the columns with labels, or give a frame"
            )
    return truth, guess


def _holds_text(side: Coded) -> bool:
    rows = (row for row in side.values if isinstance(row, Collection))
    return any(isinstance(label, str) for row in rows for label in row)


def _side(column: Any, name: str, declared: Sequence[Label] | None) -> tuple[Coded, list[Any] | None]:
    if len(getattr(column, "shape", ())) != 2:
        return columns.distinct(_rows(column, name)), None
    if isinstance(column, np.ma.MaskedArray):
        column = column.tolist() if np.ma.is_masked(column) else column.data  # masked cells become None
    matrix = np.asarray(column.toarray() if hasattr(column, "toarray") else column)
    header = getattr(column, "column_names", getattr(column, "columns", None))
    names = _names(None if header is None else list(header), matrix.shape[1], name, declared)
    if not names:
        return Coded([()], np.zeros(len(matrix), int)), names
    packed = np.ascontiguousarray(np.packbits(_flags(matrix, name), axis=1))
    _, first, codes = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    return Coded([tuple(names[at] for at in np.flatnonzero(matrix[row])) for row in first], codes), names


def _rows(column: Any, name: str) -> list[Any]:
    """Arrow and Polars know their own lists and structs best. Polars' arrays may be labels or flags."""
    as_lists = getattr(column, "to_pylist", None) or getattr(column, "to_list", None)
    is_array = getattr(getattr(column, "dtype", None), "shape", ())
    return list(as_lists() if as_lists and not is_array else columns.as_column(column, name))


def _names(header: list[Any] | None, width: int, name: str, declared: Sequence[Label] | None) -> list[Any]:
    """A bare matrix's labels are its column numbers, unless the declared labels name its columns."""
    if header and header != list(range(width)):  # pandas numbers the columns that were given no name
        if declared is not None and set(declared).isdisjoint(header):
            raise ValueError(
                f"{name} has the columns {quote(header)}, and none is among labels={quote(declared)}; "
                "name the columns after the labels, or give an array"
            )
        return header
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
