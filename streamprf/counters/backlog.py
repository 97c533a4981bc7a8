"""Single events that are checked at once, and summed later in bulk.

An exact addition costs several updates' worth of time alone, and next to nothing among thousands. So
events wait in lists until one is full or a reading needs them. Exact sums do not depend on when that is.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from streamprf.counters.tally import EXACT_BELOW, SCALE, Cells, Tally, add_into, bump, sums, weigh

MOST_WAITING = 2048  # events in one list
FEW = 48  # events; below this, NumPy's overhead outweighs its speed

_SPARE_BITS = 8  # so that a slightly smaller weight fits the scale too


def totals(waiting: Mapping[Any, Sequence[float]]) -> Cells:
    """The exact tally of each key's weights."""
    lengths, weights = list(map(len, waiting.values())), waiting.values()
    if sum(lengths) < FEW:
        return {key: sum(map(weigh, each[1:]), weigh(each[0])) for key, each in waiting.items() if each}
    import numpy as np

    from streamprf.counters.batch import Batch, Coded

    keys = Coded(list(waiting), np.repeat(np.arange(len(lengths)), lengths))
    return Batch(keys, np.fromiter(chain.from_iterable(weights), float, len(keys))).totals()


def totals_in_order(keys: Sequence[Any], weights: Sequence[float] | None) -> Cells:
    """The same for a key and a weight for each event. Without weights, all weigh 1."""
    if weights is None:
        return dict(collections.Counter(keys))
    if len(keys) < FEW or max(weights) >= EXACT_BELOW:
        found: Cells = {}
        add_into(found, zip(keys, map(weigh, weights), strict=True))
        return found
    import numpy as np

    from streamprf.counters.batch import Batch, Coded

    return Batch(Coded.of(keys), np.array(weights, float)).totals()


class Backlog:
    """The tallies of a few cells, where one weight is quick to add, and the sums of weights quick to read.

    A ratio needs only those sums, the *masses*. They are small integers in units of 2**-scale, made by a
    reading and kept up until the waiting events are next summed. Who does not read does not pay for them.
    """

    __slots__ = ("_came", "_cells", "_left", "_unit", "masses", "scale")

    def __init__(self, cells: Iterable[str]) -> None:
        self._cells: Cells = {}
        self._came: dict[str, list[float]] = {cell: [] for cell in cells}
        self._left: dict[str, list[float]] = {cell: [] for cell in cells}
        self.masses: dict[str, int] | None = None
        self.scale, self._unit = 0, 1.0

    def add(self, cell: str, w: float) -> None:
        waiting = self._came[cell]
        waiting.append(w)
        if len(waiting) >= MOST_WAITING:
            self._settle()
        elif self.masses is not None:
            if (mass := w * self._unit).is_integer():
                self.masses[cell] += math.floor(mass)
            else:
                self.masses = None

    def remove(self, cell: str, w: float) -> None:
        waiting = self._left[cell]
        waiting.append(w)
        if len(waiting) >= MOST_WAITING:
            self._settle()
        elif self.masses is not None:
            if (mass := w * self._unit).is_integer():
                self.masses[cell] -= math.floor(mass)
            else:
                self.masses = None

    def add_tally(self, cell: str, tally: Tally) -> None:
        bump(self._cells, cell, tally)
        self.masses = None

    def to_cells(self) -> Cells:
        """The tallies of all events so far, not to be changed or kept."""
        self._settle()
        return self._cells

    def make_masses(self) -> dict[str, int]:
        """Set the masses, on a scale that is just fine enough for them."""
        cells, bits = self.to_cells(), 1 << SCALE
        fine = {cell: sums(cells.get(cell, 0))[1] for cell in self._came}
        for mass in fine.values():
            bits |= mass
        unused = max((bits & -bits).bit_length() - 1 - _SPARE_BITS, 0)
        self.scale = SCALE - unused
        self._unit = 2.0**self.scale if self.scale < 1024 else math.inf  # which no weight fits
        self.masses = {cell: mass >> unused for cell, mass in fine.items()}
        return self.masses

    def _settle(self) -> None:
        for waiting, is_gone in (self._came, False), (self._left, True):
            if any(waiting.values()):
                for cell, tally in totals(waiting).items():
                    self.add_tally(cell, -tally if is_gone else tally)
                    waiting[cell].clear()
