"""The cells that multilabel events add to. Few events repeat, so NumPy compares their labels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from streamprf.counters.batch import Array, Batch, Coded

_FN, _FP, _TP = range(3)
_OUTCOMES = ("fn", "fp", "tp")


@dataclass(frozen=True, slots=True)
class Touches:
    """A row for each cell of each event: what `MultilabelCounter.cells_of` gives for one event at a time."""

    batch: Batch  # its keys are cells
    events: Array  # whose each row is; rising

    @classmethod
    def of(cls, truth: Coded, guess: Coded, weights: Array | None, counts: Callable[[Any], Any]) -> Touches:
        """`counts` says whether a label is one that is counted."""
        size = len(truth)
        flat = Coded.of(list(chain.from_iterable([*truth.values, *guess.values])))
        split = sum(map(len, truth.values))
        sides = _entries(truth, flat.codes[:split]) | _FN, _entries(guess, flat.codes[split:]) | _FP
        entries = np.sort(np.concatenate(sides), kind="stable")  # which merges the runs that are in order
        counted = np.array([bool(counts(label)) for label in flat.values], bool)
        entries = entries[(np.diff(entries, prepend=-1) > 0) & counted.take((entries & 0xFFFFFFFF) >> 2)]
        hits = np.flatnonzero(np.diff(entries >> 2) == 0)  # an event has the label on both sides
        entries[hits] |= _TP
        entries = np.delete(entries, hits + 1)

        tallies = np.bincount((entries >> 32) * 3 + (entries & 3), minlength=3 * size).reshape(size, 3)
        fn, fp, tp = map(Coded.of_integers, tallies.T)
        whole = tp.pair(fp).pair(fn).map(lambda counts: ("event", *counts[0], counts[1]))
        cells = [(outcome, label) for label in flat.values for outcome in _OUTCOMES]
        codes = ((entries & 0xFFFFFFFF) >> 2) * 3 + (entries & 3)
        own = np.arange(size, dtype=np.int64) << 32 | whole.codes.astype(np.int64) + len(cells)
        rows = np.sort(np.concatenate([entries >> 32 << 32 | codes, own]), kind="stable")
        keys, events = Coded([*cells, *whole.values], rows & 0xFFFFFFFF), rows >> 32
        return cls(Batch(keys, None if weights is None else weights[events]), events)

    def between(self, start: int, stop: int) -> Touches:
        """Those of some events, which are then counted from `start`."""
        rows = slice(*self.events.searchsorted((start, stop)))
        return Touches(self.batch[rows], self.events[rows] - start)


def _entries(sets: Coded, labels: Array) -> Array:
    """An integer for each label of each row: 32 bits of the row, 30 of the label, and 2 to spare.

    `labels` has the codes of all the labels in `sets.values`, end to end.
    """
    lengths = np.fromiter(map(len, sets.values), np.int64, len(sets.values))
    sizes = lengths.take(sets.codes)
    rows = np.repeat(np.arange(len(sets), dtype=np.int64), sizes)
    shifts = np.cumsum(lengths).take(sets.codes) - np.cumsum(sizes)
    entries: Array = rows << 32 | labels.take(np.arange(len(rows)) + shifts.take(rows)) << 2
    return entries
