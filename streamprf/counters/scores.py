"""The arguments of scores, checked. Their formulas are in `measures.table`."""

import math
import numbers
from typing import Any, Literal

from streamprf.counters.tally import Tally
from streamprf.measures import table
from streamprf.text import quote

Average = Literal["macro", "micro", "weighted", "samples"]
IntervalMetric = Literal["precision", "recall", "f1", "accuracy"]

Costs = tuple[int, int]  # what a false positive and a false negative cost, relative to each other
PRECISION: Costs = (1, 0)
RECALL: Costs = (0, 1)
F1: Costs = (1, 1)
_REAL = (float, int, numbers.Real)  # the abstract class is slow to test for, so it comes last


def fbeta_of(beta: Any) -> table.OfCells:
    return table.fbeta(table.as_beta(beta))


def costs_of(beta: Any) -> Costs:
    if table.as_beta(beta) == math.inf:
        return RECALL
    top, bottom = float(beta).as_integer_ratio()
    return bottom * bottom, top * top


def ratio(part: Tally, whole: Tally, zero_division: Any) -> float:
    undefined = check_zero_division(zero_division)
    try:
        return part / whole
    except ZeroDivisionError:
        return undefined


def check_zero_division(value: Any) -> float:
    if type(value) is float and not value:
        return value
    if isinstance(value, _REAL) and (value in (0, 1) or value != value):
        return float(value)
    raise ValueError(f"zero_division={quote(value)} is not valid; give 0.0, 1.0 or NaN")
