"""How often the 95% interval of a challenger's gain holds the truth, at one look and at many."""

from itertools import product

import numpy as np

from tests.benchmarks.measuring import Figure
from tests.paired_support import SCORES, Race, coverage, looks

DISAGREEMENTS = [(0.002, 0.002), (0, 0.02), (0.02, 0.05), (0.2, 0.2)]  # see `Race`
SETTINGS = list(product([Race(share, *each) for share in (0.02, 0.3) for each in DISAGREEMENTS], SCORES))
WATCHED = np.geomspace(20, 1_000_000, 50).astype(int)


def measure(_):
    rng = np.random.default_rng(0)

    def figure(name, least, sizes, runs, **options):
        found = [coverage(*each, sizes, runs, rng, **options) for each in SETTINGS]
        note = f"worst of {len(found)} settings: {min(found):.1%}"
        return Figure(name, 100 * np.mean(found), "% held", least=least, note=note)

    for events in 30, 300, 30_000:
        yield figure(f"one look, at {events:,} events", 94.5, [events], 1000, anytime=False)
    yield figure("one look, at 3,000 weighted events", 94.5, [3000], 1000, anytime=False, thinning=10)
    yield figure(f"{len(WATCHED)} looks, anytime", 95, WATCHED, 200)
    yield figure(f"{len(WATCHED)} looks, with the interval for one", 0, WATCHED, 50, anytime=False)
    sizes = [100, 2000, 1_000_000]
    for events, counter in zip(sizes, looks(Race(0.3, 0.02, 0.05), sizes, rng), strict=True):
        always, once = (counter.gain("f1", anytime=anytime) for anytime in (True, False))
        ratio = (always.high - always.low) / (once.high - once.low)
        yield Figure(f"anytime / one look, at {events:,} events", ratio, "x width")
