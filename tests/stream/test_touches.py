"""The cells that NumPy finds for multilabel events are those of the counter."""

import random

import numpy as np
import pytest

from streamprf import MultilabelCounter
from streamprf.aggregates.touches import Touches
from streamprf.counters.batch import Coded


@pytest.mark.parametrize("labels", [None, ["a", "c"]])
@pytest.mark.parametrize("most", [0, 1, 6])
@pytest.mark.parametrize("weighted", [False, True])
def test_any_run_of_events_gives_the_counters_cells(labels, most, weighted):
    rng = random.Random(most)
    truth, guess = ([tuple(rng.choices("abcde", k=rng.randint(0, most))) for _ in range(300)] for _ in "ab")
    weights = [rng.choice([0, 0.1, 2.5]) if weighted else 1 for _ in truth]
    touches = Touches.of(
        Coded.of(truth),
        Coded.of(guess),
        np.array(weights) if weighted else None,
        lambda label: labels is None or label in labels,
    )
    for start, stop in (0, 300), (7, 8), (120, 290):
        counter = MultilabelCounter(labels=labels)
        for row in range(start, stop):
            counter.update(truth[row], guess[row], weights[row])
        assert touches.between(start, stop).batch.totals() == counter.to_cells()
