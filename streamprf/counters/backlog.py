"""Single events that are checked at once, and summed later in bulk.

An exact addition costs several updates' worth of time alone, and next to nothing among thousands. So
events wait in lists until one is full or a reading needs them. Exact sums do not depend on when that is.
"""

from __future__ import annotations

import collections
import math
import struct
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from streamprf.counters.tally import EXACT_BELOW, SCALE, Cells, Tally, add_into, fade, from_sums, sums, weigh

MOST_WAITING = 4096  # events in one list
FEW = 48  # events; below this, NumPy's overhead outweighs its speed

_SPARE_BITS = 8  # so that a slightly smaller weight fits the scale too
_STALE = math.nan  # as the unit of masses that are out of date; no weight is a whole multiple of it


def totals(waiting: Mapping[Any, Sequence[float]]) -> Cells:
    """The exact tally of each key's weights."""
    lengths, weights = list(map(len, waiting.values())), waiting.values()
    if sum(lengths) < FEW:
        return {key: sum(map(weigh, each[1:]), weigh(each[0])) for key, each in waiting.items() if each}
    import numpy as np

    from streamprf.counters.batch import Batch, Coded

    keys = Coded(list(waiting), np.repeat(np.arange(len(lengths)), lengths))
    packed = b"".join(struct.pack(f"{len(each)}d", *each) for each in weights)  # quicker than `np.array`
    return Batch(keys, np.frombuffer(packed)).totals()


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


def faded_totals(waiting: Mapping[Any, Sequence[int]], half_life: int) -> Cells:
    """The same for events of weight 1 at distances from 0 down to -64 half-lives: `fade`, to the bit."""
    lengths = list(map(len, waiting.values()))
    if sum(lengths) < FEW or 64 * half_life >= EXACT_BELOW:
        return {key: sum(fade(1, distance / half_life) for distance in each) for key, each in waiting.items()}
    import numpy as np

    from streamprf.counters.batch import Batch, Coded

    keys = Coded(list(waiting), np.repeat(np.arange(len(lengths)), lengths))
    ages = np.fromiter(chain.from_iterable(waiting.values()), np.int64, len(keys)) / half_life
    shifts = 60 + np.floor(ages).astype(np.int32)
    factors = map(
        math.pow, repeat(2.0), (shifts - ages).tolist()
    )  # NumPy's powers may differ in the last bit
    found = Batch(keys, np.ldexp(np.fromiter(factors, float, len(keys)), -shifts)).totals()
    # Fading takes from the number of events just what it takes from their weight.
    return {key: from_sums(sums(tally)[1], *sums(tally)[1:]) for key, tally in found.items()}


class _Cell:
    __slots__ = ("fresh", "gone", "mass", "read", "tally")

    def __init__(self, tally: Tally) -> None:
        self.tally = tally  # of the events that are in none of the lists
        self.fresh: list[float] = []  # weights that are not yet in `mass`
        self.read: list[float] = []  # weights that are
        self.gone: list[float] = []  # weights that were taken back, also from `mass`
        self.mass = 0


class Backlog:
    """The four tallies of a binary counter, for weights that come one by one with readings in between.

    To count an event, append its weight to its cell's list in `waiting`, and `settle` once that is full.
    A ratio needs only each cell's sum of weights, its *mass*. Masses are kept as integers on the coarsest
    scale that holds them exactly, where adding and dividing are quick.
    """

    __slots__ = ("_cells", "_scored", "_unit", "waiting")

    def __init__(self, tp: Tally, fp: Tally, fn: Tally, tn: Tally) -> None:
        self._cells = {"tp": _Cell(tp), "fp": _Cell(fp), "fn": _Cell(fn), "tn": _Cell(tn)}
        self._scored = self._cells["tp"], self._cells["fp"], self._cells["fn"]
        self._unit = _STALE  # the mass of the weight 1
        self.waiting = {name: cell.fresh for name, cell in self._cells.items()}

    def add(self, name: str, w: float) -> None:
        (waiting := self.waiting[name]).append(w)
        if len(waiting) >= MOST_WAITING:
            self.settle()

    def remove(self, name: str, w: float) -> None:
        (cell := self._cells[name]).gone.append(w)
        if len(cell.gone) >= MOST_WAITING:
            self.settle()
        elif (mass := w * self._unit).is_integer():
            cell.mass -= math.floor(mass)
        else:
            self._unit = _STALE

    def add_tally(self, name: str, tally: Tally) -> None:
        self._cells[name].tally += tally
        self._unit = _STALE

    def tallies(self) -> tuple[Tally, Tally, Tally, Tally]:
        """TP, FP, FN and TN."""
        self.settle()
        tp, fp, fn, tn = self._cells.values()
        return tp.tally, fp.tally, fn.tally, tn.tally

    def masses(self) -> tuple[int, int, int]:
        """The weights of TP, FP and FN, as integers on one scale."""
        tp, fp, fn = self._scored
        if self._unit is _STALE:
            return self._rescale()
        for cell in self._scored:
            while cell.fresh:
                cell.read.append(w := cell.fresh.pop())
                if len(cell.read) >= MOST_WAITING or not (mass := w * self._unit).is_integer():
                    return self._rescale()
                cell.mass += math.floor(mass)
        return tp.mass, fp.mass, fn.mass

    def _rescale(self) -> tuple[int, int, int]:
        """Make the masses anew from the tallies."""
        fine = [sums(tally)[1] for tally in self.tallies()[:3]]
        bits = fine[0] | fine[1] | fine[2] | 1 << SCALE
        unused = max((bits & -bits).bit_length() - 1 - _SPARE_BITS, 0)
        self._unit = 2.0 ** (SCALE - unused) if SCALE - unused < 1024 else _STALE
        tp, fp, fn = self._scored
        tp.mass, fp.mass, fn.mass = (mass >> unused for mass in fine)
        return tp.mass, fp.mass, fn.mass

    def settle(self) -> None:
        """Sum the weights in the lists, and move them to the tallies."""
        cells = [cell for cell in self._cells.values() if cell.fresh or cell.read or cell.gone]
        if not cells:
            return
        came = totals({cell: cell.read + cell.fresh if cell.read else cell.fresh for cell in cells})
        gone = totals({cell: cell.gone for cell in cells if cell.gone})
        for cell in cells:
            cell.tally += came.get(cell, 0) - gone.get(cell, 0)
            del cell.fresh[:], cell.read[:], cell.gone[:]
        self._unit = _STALE
