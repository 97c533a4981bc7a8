"""How much better one model scores than another on the same events, with a confidence interval.

Each score is a ratio of two sums over the cells, so the delta method gives the variance of a difference.
Events on which the models agree nearly cancel in it, which is why pairing needs so few events.
"""

import math
from itertools import product
from typing import Literal, NamedTuple

from streamprf.counters.intervals import normal_quantile
from streamprf.counters.tally import Cells, Tally, effective_size, sums

GainMetric = Literal["precision", "recall", "f1", "fbeta", "accuracy"]
Cell = tuple[bool, bool, bool]  # whether the truth, the champion and the challenger say positive
Costs = tuple[int, int]  # see `table.costs`
CHAMPION, CHALLENGER = 1, 2  # their places in a cell

_TIGHTEST_AT = 2000  # events; here the anytime interval is nearest to the one for a single look


class Gain(NamedTuple):
    """The challenger's score less the champion's, and the ends of its confidence interval."""

    value: float
    low: float
    high: float


def gain_interval(cells: Cells, costs: Costs | None, level: float, anytime: bool) -> tuple[float, float]:
    """For the F-score with these costs, or for accuracy if there are none. Both scores must be defined."""
    padded = _padded(cells, halves=2 if anytime else 1)
    old, old_noise = _linearized(padded, CHAMPION, costs)
    new, new_noise = _linearized(padded, CHALLENGER, costs)
    error = math.dist(old_noise, new_noise)
    events = effective_size(sum(cells.values()))
    reach = error * (_anytime_quantile(level, events) if anytime else normal_quantile(level))
    return max(-1.0, new - old - reach), min(1.0, new - old + reach)


def _padded(cells: Cells, halves: int) -> dict[Cell, tuple[int, int]]:
    """Each cell's sum of weights and of their squares, with half events added where the models disagree.

    Without them, models that have not yet disagreed would be equal for certain. An added event weighs what
    is typical for its true class, so the unit of the weights does not matter.
    """
    found = {cell: sums(tally)[1:] for cell, tally in cells.items()}
    for truth, guess in product((False, True), repeat=2):
        alike = sum(tally for cell, tally in cells.items() if cell[0] == truth)
        typical = _typical_weight(alike) or _typical_weight(sum(cells.values()))
        total, squares = found.get(cell := (truth, guess, not guess), (0, 0))
        found[cell] = total + halves * typical // 2, squares + halves * typical**2 // 2
    # Only ratios matter, and short integers are quicker: the smallest sum keeps 64 bits.
    cut = max(0, min(total.bit_length() for total, _ in found.values() if total) - 64)
    return {cell: (total >> cut, squares >> 2 * cut) for cell, (total, squares) in found.items()}


def _typical_weight(tally: Tally) -> int:
    """The weight that the events would have if there were Kish's effective number of them, all alike."""
    _, total, squares = sums(tally)
    return max(2, squares // total) if total else 0  # at least 2, so that half of it is something


def _linearized(
    cells: dict[Cell, tuple[int, int]], model: int, costs: Costs | None
) -> tuple[float, list[float]]:
    """A model's score, and how far one standard deviation of each cell would move it."""
    rows = [(*_terms(cell[0], cell[model], costs), *amounts) for cell, amounts in cells.items()]
    top = sum(above * total for above, _, total, _ in rows)
    bottom = sum(below * total for _, below, total, _ in rows)
    noise = [
        (above * bottom - top * below) * math.isqrt(squares) / bottom**2 for above, below, _, squares in rows
    ]
    return top / bottom, noise


def _terms(truth: bool, guess: bool, costs: Costs | None) -> tuple[int, int]:
    """What one event adds to a score's numerator and to its denominator."""
    if costs is None:
        return truth == guess, 1
    return sum(costs) * truth * guess, costs[0] * guess + costs[1] * truth


def _anytime_quantile(level: float, events: float) -> float:
    """Robbins's normal mixture boundary, in standard errors: a mean ever crosses it with chance 1 - level."""
    surprise = -2 * math.log1p(-level)
    x = events * (surprise + math.log1p(surprise)) / _TIGHTEST_AT
    return math.sqrt((1 + 1 / x) * (math.log1p(x) + surprise)) if x else math.inf
