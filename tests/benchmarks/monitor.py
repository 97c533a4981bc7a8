"""A `Monitor` in a loop, beside the river metrics that would do its work."""

import random

from river import metrics, utils

from streamprf import Monitor
from tests.benchmarks.measuring import Figure, best_times

EVENTS, WINDOW, REGIONS = 50_000, 1000, ("eu", "us", "apac")


def measure(folder):
    rng = random.Random(0)
    rows = [(rng.random() < 0.3, rng.random() < 0.3, rng.choice(REGIONS)) for _ in range(EVENTS)]

    def with_river():
        scores = {
            key: [metrics.F1(), utils.Rolling(metrics.F1, window_size=WINDOW)] for key in (None, *REGIONS)
        }
        for truth, prediction, region in rows:
            for metric in scores[None] + scores[region]:
                metric.update(truth, prediction)
        return [round(each.get(), 9) for each in scores["eu"]]

    def with_monitor():
        monitor = Monitor(windows=["all", WINDOW], group_by=["region"])
        for truth, prediction, region in rows:
            monitor.update(truth, prediction, group={"region": region})
        return [round(line["f1"], 9) for line in monitor.snapshot() if line["group"] == {"region": "eu"}]

    (theirs, ours), (expected, found) = best_times(with_river, with_monitor, repeats=5)
    assert found == expected
    yield Figure(
        "Monitor, two windows by group / river", theirs / ours, "x", 3, note=f"{ours / EVENTS * 1e9:.0f} ns"
    )
