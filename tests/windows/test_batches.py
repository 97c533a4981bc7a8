"""A count window keeps large batches as columns; that must never show."""

import random

import numpy as np
import pytest

from streamprf import CountWindow, MulticlassCounter, dumps, loads
from tests.library_support import rounds


@pytest.mark.parametrize("seed", range(rounds(15)))
def test_large_batches_between_single_events_equal_a_recount(seed):
    rng, window, events = random.Random(seed), CountWindow(MulticlassCounter(), 1000), []
    for _ in range(25):
        size, weighted = rng.choice([0, 1, 9, 300, 300, 700, 1200]), rng.random() < 0.4
        rows = [(rng.randrange(3), rng.randrange(3), rng.random() if weighted else 1) for _ in range(size)]
        events += rows
        if size == 1:
            window.update(*rows[0])
        else:
            columns = [np.array([row[at] for row in rows]) for at in range(2 + weighted)]
            window.update_many(*columns)
            for column in columns:
                column[:] = 0  # the caller may use its arrays again
        window = rng.choice([lambda same: same] * 4 + [CountWindow.copy, lambda old: loads(dumps(old))])(
            window
        )
        expected = MulticlassCounter()
        for row in events[-1000:]:
            expected.update(*row)
        assert window.counter == expected
