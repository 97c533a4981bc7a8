import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

import streamprf as sp

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.beta(1, 3, 2000)
TRUTH = RANDOM.random(2000) < SCORES**2


@pytest.mark.parametrize("w", [None, RANDOM.random(2000)], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("scores", "error"), [(SCORES, 3e-5), (SCORES.round(3), 1e-12), (SCORES.round(), 1e-12)]
)
def test_it_is_scikit_learns(scores, error, w):
    sweep = sp.ThresholdCounter()
    sweep.update_many(TRUTH, scores, w)
    assert sweep.brier() == pytest.approx(brier_score_loss(TRUTH, scores, sample_weight=w), abs=error)


def test_a_window_has_it_even_without_positives():
    window, monitor = sp.CountWindow(sp.ThresholdCounter(), 2), sp.Monitor(windows=[2], metrics=["brier"])
    for truth, score in (1, 0.9), (0, 0.1), (0, 0.3):
        window.update(truth, score)
        monitor.update(truth, score > 0.5, score=score)
    assert window.brier() == monitor.snapshot()[0]["brier"] == pytest.approx(0.05)


@pytest.mark.parametrize(("grid", "score"), [([-2, 0, 2], 0.5), ([0.2, 0.8], 0.1), ([0, 1], 1.5)])
def test_scores_that_may_be_no_probabilities_have_none(grid, score):
    sweep, monitor = sp.ThresholdCounter(thresholds=grid), sp.Monitor(thresholds=grid, metrics=["brier"])
    assert sweep.brier() == 0
    sweep.update(1, score)
    monitor.update(1, 1, score=score)
    with pytest.raises(ValueError, match="needs probabilities"):
        sweep.brier()
    assert monitor.snapshot()[0]["brier"] is None


@pytest.mark.parametrize("score", [0.5, 1.5])
def test_a_run_says_why_it_has_none(folder, score):
    job = {"threshold": 1, "thresholds": [0, 0.5, 1, 2], "metrics": ["brier"]}
    done = folder.read([{"y_true": 1, "score": score}], **job)
    assert ("needs probabilities" in done.said) == (done.last["brier"] is None) == (score > 1)
