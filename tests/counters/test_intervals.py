"""Intervals, and how often they hold the truth. docs/methods.md quotes `coverage_table`."""

import numpy as np
import pytest
from hypothesis import given
from scipy.stats import binomtest

from streamprf import BinaryCounter
from tests.library_support import KINDS, rounds, seeded

METRICS = ["precision", "recall", "f1", "accuracy"]
TYPICAL = (0.24, 0.06, 0.06, 0.64)  # the chances of TP, FP, FN and TN
RARE_MISTAKES = (0.294, 0.006, 0.006, 0.694)


def counted(cells, w=None):
    counter = BinaryCounter()
    counter.update_many(np.array([1, 0, 1, 0])[cells], np.array([1, 1, 0, 0])[cells], w)
    return counter


def coverage(events, chances, *, spread=0, negatives=1, level=0.95, runs=2000):
    """The share of simulated streams in which each metric's interval holds the true score.

    Weights are log-normal with this `spread`, times `negatives` for the events whose truth is negative.
    """
    rng, by_cell = np.random.default_rng(0), np.array([1, negatives, 1, negatives])
    whole, held = counted([0, 1, 2, 3], by_cell * chances), dict.fromkeys(METRICS, 0)
    for _ in range(runs):
        cells = rng.choice(4, events, p=chances)
        weights = by_cell[cells] * rng.lognormal(0, spread, events) if spread or negatives != 1 else None
        counter = counted(cells, weights)
        for metric in METRICS:
            low, high = counter.interval(metric, level)
            held[metric] += low <= getattr(whole, metric)() <= high
    return {metric: count / runs for metric, count in held.items()}


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(("tp", "fp", "fn", "tn"), [(80, 20, 30, 870), (5, 0, 0, 0), (0, 3, 1, 0)])
def test_intervals_are_wilsons(level, tp, fp, fn, tn):
    def wilson(hits, misses):
        return tuple(binomtest(hits, hits + misses).proportion_ci(level, method="wilson"))

    counter = counted(np.repeat([0, 1, 2, 3], [tp, fp, fn, tn]))
    assert counter.interval("precision", level) == pytest.approx(wilson(tp, fp))
    assert counter.interval("recall", level) == pytest.approx(wilson(tp, fn))
    assert counter.interval("accuracy", level) == pytest.approx(wilson(tp + tn, fp + fn))
    assert counter.interval("f1", level) == pytest.approx([2 * j / (1 + j) for j in wilson(tp, fp + fn)])


@seeded(max_examples=rounds(300))
@given(KINDS["binary"].events())
def test_an_interval_lies_in_the_unit_range_and_holds_its_score(events):
    counter = KINDS["binary"].count(events)
    for metric in METRICS:
        low, high = counter.interval(metric)
        assert 0 <= low <= getattr(counter, metric)() <= high <= 1


def test_no_events_rule_nothing_out():
    assert BinaryCounter().interval("recall") == counted([0], [0]).interval("recall") == (0, 1)


@pytest.mark.parametrize("scale", [1e-300, 0.01, 7, 1e300])
def test_scaling_all_weights_changes_nothing(scale):
    cells, w = np.arange(40) % 4, np.random.default_rng(0).random(40)
    for metric in METRICS:
        assert counted(cells, w * scale).interval(metric) == pytest.approx(counted(cells, w).interval(metric))
        assert counted(cells, [scale] * 40).interval(metric) == pytest.approx(counted(cells).interval(metric))


@pytest.mark.parametrize(
    ("events", "spread", "level"), [(50, 0, 0.95), (500, 0, 0.8), (40, 1, 0.95), (500, 1, 0.95)]
)
def test_coverage_is_close_to_the_level(events, spread, level):
    found = coverage(events, TYPICAL, spread=spread, level=level, runs=1000)
    assert found == pytest.approx(dict.fromkeys(METRICS, level), abs=0.035)


@pytest.mark.parametrize("chances", [TYPICAL, RARE_MISTAKES])
@pytest.mark.parametrize("negatives", [0.1, 10])
def test_coverage_holds_where_weights_depend_on_the_truth(chances, negatives):
    found = coverage(500, chances, negatives=negatives, runs=500)
    assert found == pytest.approx(dict.fromkeys(METRICS, 0.95), abs=0.035)


def test_weights_by_class_carry_the_ends_of_precision_along():
    cells = np.repeat([0, 1, 2, 3], [40, 2, 5, 100])
    plain = counted(cells).interval("precision")
    heavy = counted(cells, np.array([1, 10, 1, 10])[cells]).interval("precision")
    assert heavy == pytest.approx([end / (end + 10 * (1 - end)) for end in plain])


@pytest.mark.parametrize(
    ("metric", "level", "message"),
    [("f2", 0.95, "choose from"), *(("f1", x, "level=") for x in (0, 1, 95, None))],
)
def test_bad_arguments_are_refused(metric, level, message):
    with pytest.raises(ValueError, match=message):
        BinaryCounter().interval(metric, level)


def coverage_table():
    for weights in {}, {"spread": 1}, {"negatives": 0.1}, {"negatives": 10}:
        for events, chances in (50, TYPICAL), (500, TYPICAL), (500, RARE_MISTAKES):
            found = coverage(events, chances, runs=10_000, **weights).values()
            precision = chances[0] / (chances[0] + chances[1])
            print(weights, events, f"{precision:.2f}", *(f"{share:.1%}" for share in found), sep=" | ")


if __name__ == "__main__":
    coverage_table()
