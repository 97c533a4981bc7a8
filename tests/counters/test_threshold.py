import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from streamprf import BinaryCounter, ThresholdCounter
from tests.library_support import rounds, seeded

pytestmark = pytest.mark.filterwarnings("error")


def swept(y_true, scores, w=None, **settings):
    sweep = ThresholdCounter(**settings)
    sweep.update_many(y_true, scores, w)
    return sweep


def model(rows, share=0.2, seed=0):
    """Labels, and the logits of a fair classifier."""
    rng = np.random.default_rng(seed)
    y_true = rng.random(rows) < share
    return y_true, rng.normal(2.0 * y_true - 1)


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


@pytest.mark.parametrize("scale", [None, 1e-12, 1, 1e12])
def test_scores_on_the_grid_give_scikit_learns_curve(scale):
    y_true, logits = model(3000)
    scores = np.rint(sigmoid(logits) * 1000) / 1000
    w = scale and np.random.default_rng(1).lognormal(size=3000) * scale
    sweep = swept(y_true, scores, w)
    precision, recall, thresholds = metrics.precision_recall_curve(y_true, scores, sample_weight=w)
    f2 = 5 * precision * recall / (4 * precision + recall)
    curve = {point.threshold: point[1:] for point in sweep.curve(2)}
    assert list(curve) == [i / 1000 for i in range(1001)]
    np.testing.assert_allclose([curve[t] for t in thresholds], np.c_[precision, recall, f2][:-1], atol=1e-9)
    assert sweep.average_precision() == pytest.approx(
        metrics.average_precision_score(y_true, scores, sample_weight=w), abs=1e-9
    )
    assert sweep.best(2).threshold == thresholds[f2.argmax()]
    assert sweep.best(0, min_recall=0.9).precision == pytest.approx(precision[recall >= 0.9].max())


def test_scores_off_the_grid_count_as_the_threshold_below():
    y_true, logits = model(3000)
    grid = np.linspace(-2, 3, 101)
    floored = np.searchsorted(grid, logits, side="right")
    assert swept(y_true, logits, thresholds=grid).average_precision() == pytest.approx(
        metrics.average_precision_score(y_true, floored)
    )


def test_a_score_is_positive_from_its_own_threshold_down():
    grid = np.arange(1001) / 1000
    scores = np.concatenate([grid, np.nextafter(grid[1:], 0), np.nextafter(grid[:-1], 1)])
    y_true = np.arange(len(scores)) % 2
    sweep, single = swept(y_true, scores), ThresholdCounter()
    for event in zip(y_true, scores, strict=True):
        single.update(*event)
    assert single == sweep
    for threshold in 0, 0.001, 0.29, 0.57, 0.7, 1:
        plain = BinaryCounter()
        plain.update_many(y_true, scores >= threshold)
        assert sweep.at(threshold) == plain


floors = st.sampled_from([None, 0, 0.5, 0.8, 1])


@seeded(max_examples=rounds(200))
@given(
    st.lists(
        st.tuples(st.booleans(), st.sampled_from([-math.inf, -1, -0.5, 0, 1, 1.5, 2, math.inf])), max_size=8
    ),
    st.sampled_from([0, 1, 2, math.inf]),
    floors,
    floors,
)
def test_best_is_the_highest_point_of_the_curve_that_meets_the_floors(events, beta, precision, recall):
    sweep = swept([y for y, _ in events], [score for _, score in events], thresholds=[-1, 0, 1, 2])
    curve = sweep.curve(beta)
    assert [point.fbeta for point in curve] == [sweep.at(point.threshold).fbeta(beta) for point in curve]
    allowed = [p for p in curve if p.precision >= (precision or 0) and p.recall >= (recall or 0)]
    expected = max(allowed, key=lambda point: (point.fbeta, point.threshold), default=None)
    assert sweep.best(beta, min_precision=precision, min_recall=recall) == expected


@pytest.mark.parametrize("reading", ["best", "roc_auc", "average_precision"])
def test_scores_squeezed_into_one_step_of_the_default_grid_are_refused(reading):
    y_true, logits = model(2000)
    sweep = swept(y_true, sigmoid(logits - 12))
    with pytest.raises(ValueError, match=r"too coarse.*finer thresholds"):
        getattr(sweep, reading)()
    assert sweep.curve()[0].recall == 1
    assert "average precision -" in str(sweep)


def test_single_scores_at_and_beside_each_threshold_count_as_a_batch_does():
    grid = np.arange(1001) / 1000
    near = np.concatenate([grid, np.nextafter(grid, 0), np.nextafter(grid, 1)])
    sweep = ThresholdCounter()
    for score in near.tolist():
        sweep.update(True, score)
    assert sweep == swept([True] * len(near), near)


def test_a_grid_that_was_named_is_taken_at_its_word():
    y_true, logits = model(2000)
    assert swept(y_true, sigmoid(logits - 12), thresholds=[0, 0.5]).roc_auc() == 0.5


@pytest.mark.parametrize("weights", [[1], [1] * 30 + [0.1], [1e-300, 0, 3, 1e300]])
@pytest.mark.parametrize("thresholds", [np.linspace(0, 1, 101).tolist(), [0.25, 0.5], [0.5]])
def test_the_area_read_after_each_event_equals_a_recount(weights, thresholds):
    rng, sweep, held = np.random.default_rng(0), ThresholdCounter(thresholds=thresholds), []
    for _ in range(300):
        if held and rng.random() < 0.3:
            sweep.revert(*held.pop(rng.integers(len(held))))
        else:
            held.append((bool(rng.random() < 0.4), round(rng.random(), 3), float(rng.choice(weights))))
            sweep.update(*held[-1])
        assert sweep.roc_auc() == sweep.sweep().roc_auc(0.0)


def test_a_finer_grid_ends_the_refusal_and_finds_what_was_hidden():
    y_true, logits = model(2000)
    sweep = swept(y_true, sigmoid(logits - 12), thresholds=np.geomspace(1e-8, 1, 1000))
    assert sweep.average_precision() == pytest.approx(
        metrics.average_precision_score(y_true, logits), abs=0.005
    )


@pytest.mark.parametrize("rows", [5, 30, 300, 10_000])
@pytest.mark.parametrize("share", [0.02, 0.5])
def test_ordinary_scores_do_not_warn(rows, share):
    for seed in range(5):
        y_true, logits = model(rows, share, seed)
        swept(y_true, sigmoid(logits)).best()


def test_ties_on_the_grid_do_not_warn():
    y_true, logits = model(2000)
    for scores in np.round(sigmoid(logits), 1), logits > 0, np.full(2000, 0.5):
        swept(y_true, scores).best()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda sweep: sweep.update(1, 1.5), r"1\.5 is outside \[0, 1\]; set thresholds"),
        (lambda sweep: sweep.update(1, "0.5"), "not a number"),
        (lambda sweep: sweep.update(1, 10**400), "y_pred="),
        (lambda sweep: sweep.update(1, {True: 0.5}), "positive class's score"),
        (lambda sweep: sweep.update_many([1, 1], np.array([0.5, -0.1])), r"y_pred\[1\]=-0\.1 is outside"),
        (lambda sweep: sweep.update_many([1, 1], np.eye(2)), "one dimension"),
        (lambda sweep: sweep.at(0.5005), r"not on the grid; use 0\.5 or 0\.501"),
        (lambda sweep: sweep.at(2), r"not on the grid; use 1\.0,"),
        (lambda sweep: sweep.best(min_recall=90), "min_recall=90"),
    ],
)
def test_mistakes_name_the_value_and_the_mend(mistake, message):
    sweep = ThresholdCounter()
    with pytest.raises(ValueError, match=message):
        mistake(sweep)
    assert sweep.n == 0


@pytest.mark.parametrize("grid", [[], [1, 0], [0, 0], [0, math.inf], [math.nan], [10**400], "01", 100])
def test_a_grid_must_be_finite_and_rise(grid):
    with pytest.raises(ValueError, match=r"^thresholds="):
        ThresholdCounter(thresholds=grid)
