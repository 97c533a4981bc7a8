"""Recognise the usual forms of input, whose types alone prove them valid.

Each function returns None for anything else. That goes on to the full checks, which alone convert and refuse.
"""

import sys
from collections.abc import Iterable
from typing import Any

from streamprf.counters.labels import PLAIN, Label

_FEW_ROWS = 512  # up to here, a loop is done before NumPy has laid out the columns
_TEXT = frozenset([str])
_NUMBERS = PLAIN - _TEXT


def plain_label_set(value: Any) -> Iterable[Label] | None:
    """The labels in a set, a list of text or `{label: bool}`, each once."""
    kind = type(value)
    if kind is dict:
        found = []
        for label, flag in value.items():
            if flag is not False:
                if flag is not True or type(label) not in PLAIN:
                    return None
                found.append(label)
        return found
    if kind is set or kind is frozenset:
        return value if PLAIN.issuperset(map(type, value)) else None
    if kind is list or kind is tuple:  # of numbers, it may be a row of flags
        return set(value) if _TEXT.issuperset(map(type, value)) else None
    return None


def few_plain_rows(y_true: Any, y_pred: Any) -> Iterable[tuple[Label, Label]] | None:
    """The rows of two short columns of equal length that both hold only text, or only whole numbers."""
    kind = _short_column_kind(y_true)
    if kind is None or kind is not _short_column_kind(y_pred) or len(y_true) != len(y_pred):
        return None
    return zip(_as_list(y_true), _as_list(y_pred), strict=True)


def _short_column_kind(column: Any) -> frozenset[type] | None:
    if type(column) is list and len(column) <= _FEW_ROWS:
        types = set(map(type, column))
        return _TEXT if types <= _TEXT else _NUMBERS if types <= _NUMBERS else None
    is_array = type(column) is getattr(sys.modules.get("numpy"), "ndarray", None)  # without importing NumPy
    if is_array and column.ndim == 1 and len(column) <= _FEW_ROWS:
        return _TEXT if (kind := column.dtype.kind) == "U" else _NUMBERS if kind in "biu" else None
    return None


def _as_list(column: Any) -> Any:
    return column if type(column) is list else column.tolist()
