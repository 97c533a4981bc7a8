"""Two models on the same events. What a paired counter shares with the others is in test_contract.py."""

import math
from statistics import NormalDist

import numpy as np
import pytest
from sklearn import metrics

from streamprf import BinaryCounter, PairedCounter
from tests.paired_support import SCORES, Race, coverage

each_metric = pytest.mark.parametrize("metric", SCORES)


def sample(size=400, seed=0):
    """Truths, the champion's and the challenger's predictions, and weights."""
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < 0.4
    old = truth ^ (rng.random(size) < 0.2)
    return truth, old, old ^ (rng.random(size) < 0.1), rng.uniform(0.5, 3, size)


def counted(truth, old, new, w=None):
    counter = PairedCounter()
    counter.update_many(truth, (old, new), w)
    return counter


def test_each_side_is_that_models_own_counter():
    truth, old, new, w = sample()
    counter = counted(truth, old, new, w)
    for side, guesses in (counter.champion, old), (counter.challenger, new):
        alone = BinaryCounter()
        alone.update_many(truth, guesses, w)
        assert side == alone


@pytest.mark.parametrize("beta", [0, 0.5, 1, 2, math.inf])
def test_the_gain_is_the_difference_of_scikit_learns_scores(beta):
    truth, old, new, w = sample()
    before, after = (metrics.fbeta_score(truth, each, beta=beta, sample_weight=w) for each in (old, new))
    assert counted(truth, old, new, w).gain("fbeta", beta=beta).value == pytest.approx(after - before)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_interval_is_as_wide_as_the_bootstraps(weighted):
    truth, old, new, w = sample(3000)
    w = w if weighted else np.ones_like(w)
    draws = np.random.default_rng(1).poisson(size=(2000, len(w))) * w

    def score(guess):
        tp, said, real = draws @ (truth & guess), draws @ guess, draws @ truth
        right = draws @ (truth == guess) / draws.sum(1)
        return {"precision": tp / said, "recall": tp / real, "f1": 2 * tp / (said + real), "accuracy": right}

    counter, before = counted(truth, old, new, w), score(old)
    for metric, after in score(new).items():
        _, low, high = counter.gain(metric, level=0.9, anytime=False)
        expected = np.quantile(after - before[metric], [0.05, 0.95])
        assert [low, high] == pytest.approx(expected, abs=0.05 * (high - low)), metric


def test_one_look_at_accuracy_is_walds_interval_with_one_more_of_each_disagreement():
    counter = counted([1] * 50, [1] * 33 + [0] * 17, [0] * 3 + [1] * 39 + [0] * 8)
    worse, better, n = 3 + 1, 9 + 1, 50 + 2
    error = math.sqrt(worse + better - (better - worse) ** 2 / n) / n
    expected = [NormalDist((better - worse) / n, error).inv_cdf(p) for p in (0.025, 0.975)]
    assert counter.gain("accuracy", anytime=False)[1:] == pytest.approx(expected)


@each_metric
@pytest.mark.parametrize("unit", [1e-300, 0.01, 1e300])
def test_the_unit_of_the_weights_does_not_matter(metric, unit):
    *events, w = sample(40)
    assert counted(*events, w * unit).gain(metric) == pytest.approx(counted(*events, w).gain(metric))
    assert counted(*events, [unit] * 40).gain(metric) == pytest.approx(counted(*events).gain(metric))


@each_metric
def test_swapping_the_models_mirrors_the_gain(metric):
    truth, old, new, w = sample(30)
    value, low, high = counted(truth, old, new, w).gain(metric)
    assert counted(truth, new, old, w).gain(metric) == pytest.approx((-value, -high, -low))


@each_metric
def test_models_that_have_always_agreed_may_yet_differ(metric):
    truth, old, *_ = sample()
    value, low, high = counted(truth, old, old).gain(metric, anytime=False)
    assert low < value == 0 < high


def test_an_undefined_score_rules_out_nothing():
    counter = counted([1] * 99, [0] * 99, [1] * 99)
    assert counter.gain("precision") == (1, -1, 1)
    assert math.isnan(counter.gain("precision", zero_division=math.nan).value)
    assert counter.gain("recall").low > 0.8


@each_metric
@pytest.mark.parametrize("race", [Race(0.3, 0.02, 0.05), Race(0.1, 0, 0.02)], ids=["close", "one-sided"])
def test_the_interval_holds_at_one_look(metric, race):
    assert coverage(race, metric, [500], 400, np.random.default_rng(0), anytime=False) >= 0.92


def test_only_the_anytime_interval_holds_under_watching():
    watch = Race(0.3, 0.05, 0.05), "f1", np.geomspace(50, 100_000, 30).astype(int), 150
    assert coverage(*watch, np.random.default_rng(0)) >= 0.95
    assert coverage(*watch, np.random.default_rng(0), anytime=False) < 0.8


def test_token_matrices_and_padding():
    counter = PairedCounter()
    truth, old, new = np.array([[[1, 1], [0, -100]], [[1, 0], [1, 7]], [[1, 1], [0, 7]]])
    counter.update_many(truth, (old, new), ignore=-100)
    assert counter == counted([1, 1, 0], [1, 0, 1], [1, 1, 0])
    with pytest.raises(ValueError, match=r"^champion\[1, 1\]=7 "):
        counter.update_many(np.array([[1, 1], [0, 0]]), (old, new))


@pytest.mark.parametrize("y_pred", [1, None, "10", (1,), (1, 0, 1), {0, 1}, {0: 0.3, 1: 0.7}, np.array(1)])
def test_a_prediction_must_be_a_pair(y_pred):
    with pytest.raises(ValueError, match="is not a pair; give"):
        PairedCounter().update(1, y_pred)


@pytest.mark.parametrize(
    "y_pred", [[(1, 0), (1, 0)], [[1, 0], [1, 0]], np.array([[1, 0], [1, 0]]), ([1, 0],) * 3, None]
)
def test_rows_of_pairs_never_pass_for_two_columns(y_pred):
    with pytest.raises(ValueError, match="not a pair of columns; give"):
        PairedCounter().update_many([1, 1], y_pred)


@pytest.mark.parametrize(
    "options", [{"metric": "mcc"}, {"beta": 2}, {"beta": -1}, {"level": 95}, {"zero_division": 2}], ids=str
)
def test_bad_arguments_are_refused_even_without_events(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}=.*; "):
        PairedCounter().gain(**{"metric": "f1"} | options)


def test_a_state_with_another_counters_cells_is_refused():
    state = BinaryCounter.from_counts(tp=1).to_state()
    with pytest.raises(ValueError, match="no PairedCounter has"):
        PairedCounter.from_state(state)
