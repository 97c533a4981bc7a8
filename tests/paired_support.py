"""Two simulated models whose true gain is known, and how often `PairedCounter.gain` misses it."""

from itertools import product
from typing import NamedTuple

import numpy as np
from sklearn import metrics

from streamprf import PairedCounter
from streamprf.counters.tally import from_sums, sums, weigh

CELLS = list(product((False, True), repeat=3))  # truth, champion, challenger
SCORES = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "accuracy": metrics.accuracy_score,
}


class Race(NamedTuple):
    positives: float  # their share of the events
    champion_only: float  # the chance that only the champion is right
    challenger_only: float
    neither: float = 0.1

    def chances(self):
        """Of each cell."""
        both = 1 - self.champion_only - self.challenger_only - self.neither
        right = [[self.neither, self.challenger_only], [self.champion_only, both]]
        shares = [1 - self.positives, self.positives]
        return np.array([shares[y] * right[old == y][new == y] for y, old, new in CELLS])

    def gain(self, metric):
        truth, *models = np.array(CELLS).T
        old, new = (SCORES[metric](truth, each, sample_weight=self.chances()) for each in models)
        return new - old


def looks(race, sizes, rng, thinning=1):
    """One growing counter, at each of these numbers of events.

    With `thinning`, one negative in so many is kept, with that weight.
    """
    counter, weights = PairedCounter(), np.array([1 if truth else thinning for truth, _, _ in CELLS])
    chances = race.chances() / weights
    for counts in rng.multinomial(np.diff(sizes, prepend=0), chances / chances.sum()).tolist():
        for cell, count, w in zip(CELLS, counts, weights.tolist(), strict=True):
            counter.add_key(cell, from_sums(*(count * each for each in sums(weigh(w)))) if w != 1 else count)
        yield counter


def coverage(race, metric, sizes, runs, rng, *, thinning=1, **options):
    """The share of runs in which the interval held the true gain at every look."""
    truth, held = race.gain(metric), 0
    for _ in range(runs):
        gains = (counter.gain(metric, **options) for counter in looks(race, sizes, rng, thinning))
        held += all(low <= truth <= high for _, low, high in gains)
    return held / runs
