"""Wilson's score interval for a share of weighted events."""

import math
import numbers
from functools import lru_cache
from typing import Any

from streamprf.counters.tally import Tally, effective_size
from streamprf.text import quote


def wilson(hits: Tally, misses: Tally, level: Any) -> tuple[float, float]:
    """With no events, nothing is ruled out: the interval is (0, 1)."""
    z, trials = normal_quantile(as_level(level)), hits + misses
    if not (size := effective_size(trials)):
        return 0.0, 1.0
    share, pull = hits / trials, z**2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    # Rounding must not put the score outside its own interval, nor the interval outside [0, 1].
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))


def as_level(level: Any) -> float:
    if not isinstance(level, float | numbers.Real) or not 0 < float(level) < 1:
        raise ValueError(f"level={quote(level)} is not valid; give a number between 0 and 1, such as 0.95")
    return float(level)


@lru_cache(maxsize=16)
def normal_quantile(level: float) -> float:
    """How many standard errors a two-sided interval reaches."""
    from statistics import NormalDist  # slow to import

    return -NormalDist().inv_cdf((1 - level) / 2)
