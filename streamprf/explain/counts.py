"""The counts in a snapshot line, and the scores as ratios of them."""

import math
from collections.abc import Mapping
from typing import Any

from streamprf.explain.split import Ratio
from streamprf.measures.table import beta_in

Line = Mapping[str, Any]

CELLS = "tp", "fp", "fn", "tn"
_BETAS = {"precision": 0.0, "recall": math.inf}


def can_split(metric: str) -> bool:
    return metric in (*_BETAS, "accuracy") or beta_in(metric) is not None


def ratio_of(line: Line, metric: str) -> Ratio:
    """The hits and the size of a line, or of one of its classes. For several classes it is the micro average.

    >>> ratio_of({"tp": 6, "fp": 1, "fn": 3}, "f1")
    (6, 8.0)
    """
    if metric == "accuracy":
        return _accuracy(line)
    beta = _BETAS.get(metric, beta_in(metric))
    assert beta is not None
    fp_cost = 1 / (1 + beta * beta)
    return line["tp"], line["tp"] + (1 - fp_cost) * line["fn"] + fp_cost * line["fp"]


def _accuracy(line: Line) -> Ratio:
    if "support" in line:  # a class has the events of which it is the truth
        return line["tp"], line["tp"] + line["fn"]
    if (weight := weight_of(line)) is None:
        raise ValueError("the lines lack their classes, and so the events' weight; give JSON Lines")
    if "average" not in line:
        return line["tp"] + line["tn"], weight
    right = (line["accuracy"] or 0) * weight
    return round(right) if counts_events(line) else right, weight


def weight_of(line: Line) -> float | None:
    """The weight of all its events. It is unknown for a CSV row of several classes with weights."""
    if "weight" in line:  # the line of a period
        return line["weight"]  # type: ignore[no-any-return]
    if "average" not in line:
        return _sum(line)
    if line.get("classes"):
        return _sum(next(iter(line["classes"].values())))
    # Each event is in one cell for each class.
    return line["n"] if not line["n"] or _sum(line) % line["n"] == 0 else None


def counts_events(line: Line) -> bool:
    """Whether its counts are numbers of events, and not weights, faded counts or estimates."""
    return all(isinstance(line.get(cell), int) for cell in CELLS) and weight_of(line) == line.get("n")


def _sum(line: Line) -> float:
    return sum(line[cell] for cell in CELLS)
