"""Counts that something else has already added up, such as a warehouse's GROUP BY."""

import numbers
from typing import Any

from streamprf.counters.labels import unboxed
from streamprf.counters.tally import Tally, weigh
from streamprf.text import quote

_MOST = 10**50  # a saved state can hold the sum of very many such counts


def as_tally(count: Any, name: str) -> Tally:
    """`count` events. A fraction that is left over is one more event, with that weight.

    >>> from decimal import Decimal
    >>> as_tally(Decimal("3"), "tp"), as_tally(2.5, "tp") == 2 + weigh(0.5)
    (3, True)
    """
    value = unboxed(count)
    is_real = isinstance(value, numbers.Number) and not isinstance(value, bool | complex)
    if not is_real or value != value or not 0 <= value <= _MOST:
        raise ValueError(f"{name}={quote(count)} is not a count; give a number from 0 to {_MOST:.0e}")
    whole = int(value)
    return whole if value == whole else whole + weigh(value - whole)
