"""The arguments of scores, checked. Their formulas are in `measures.table`."""

import numbers
from typing import Any, Literal

from streamprf.measures import table
from streamprf.text import quote

Average = Literal["macro", "micro", "weighted", "samples"]
IntervalMetric = Literal["precision", "recall", "f1", "accuracy"]

_REAL = (float, int, numbers.Real)  # the abstract class is slow to test for, so it comes last


def fbeta_of(beta: Any) -> table.OfCells:
    return table.fbeta(table.as_beta(beta))


def check_zero_division(value: Any) -> float:
    if type(value) is float and not value:
        return value
    if isinstance(value, _REAL) and (value in (0, 1) or value != value):
        return float(value)
    raise ValueError(f"zero_division={quote(value)} is not valid; give 0.0, 1.0 or NaN")
