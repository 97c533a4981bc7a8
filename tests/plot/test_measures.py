"""The ROC curve, and the optional measures in a history."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from streamprf import ThresholdCounter, plot
from streamprf.plot.figures import overview
from tests.plot.drawn import labelled, points, render, says
from tests.support import some

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(3)
TRUTH = RANDOM.random(300) < 0.3
SCORES = np.round(1 / (1 + np.exp(-RANDOM.normal(2 * TRUTH - 1))), 2)
OPTIONAL = ["mcc", "kappa", "balanced_accuracy", "geometric_mean", "jaccard", "specificity", "roc_auc"]


def sweep_of(*columns):
    sweep = ThresholdCounter()
    sweep.update_many(*columns)
    return sweep


def line(events, **rest):
    return {"events": events, "window": "all", "precision": 0.9, "recall": 0.8, "f1": 0.85} | rest


def titles(figure):
    return [ax.get_title("left") for ax in figure.axes]


@pytest.mark.parametrize("w", [None, RANDOM.random(300) * 3], ids=["plain", "weighted"])
def test_the_roc_curve_is_scikit_learns(w):
    figure = render(plot.roc_curve(sweep_of(TRUTH, SCORES, w), threshold=0.4))
    expected = metrics.roc_curve(TRUTH, SCORES, sample_weight=w, drop_intermediate=False)
    assert points(figure.axes[0], "curve") == pytest.approx(np.array(expected[:2]))
    rates = metrics.confusion_matrix(TRUTH, SCORES >= 0.4, sample_weight=w, normalize="true")[:, 1]
    assert points(figure.axes[0], "threshold").ravel() == pytest.approx(rates)
    assert says(figure, f"ROC AUC {metrics.roc_auc_score(TRUTH, SCORES, sample_weight=w):.3f}")


@pytest.mark.parametrize(
    ("truth", "words"), [([], "No events"), ([0], "No positives"), ([1], "No negatives")]
)
def test_a_roc_curve_needs_both_classes(truth, words):
    figure = plot.roc_curve(sweep_of(truth, [0.7] * len(truth)))
    assert says(figure, words)
    assert says(figure, "ROC AUC n/a")
    assert not labelled(figure.axes[0], "curve")


def test_the_reliability_curve_is_scikit_learns():
    scores = SCORES * 0.99 + 0.00015  # off the edges of the bins, which scikit-learn closes on the other side
    figure = render(plot.reliability(sweep_of(TRUTH, scores)))
    shares, means = calibration_curve(TRUTH, scores, n_bins=10)
    assert points(figure.axes[0], "curve") == pytest.approx(np.array([means, shares]), abs=5e-4)
    assert says(figure, f"Brier score {metrics.brier_score_loss(TRUTH, scores):.3f}")
    assert says(render(plot.reliability(ThresholdCounter())), "No events yet")


def test_logits_have_no_reliability():
    sweep = ThresholdCounter(thresholds=[-2, 0, 2])
    sweep.update(1, 0.5)
    with pytest.raises(ValueError, match="needs probabilities"):
        plot.reliability(sweep)
    assert "Reliability" not in titles(overview(sweep))


def test_a_states_picture_has_the_roc_curve():
    assert "ROC curve" in titles(overview(sweep_of(TRUTH, SCORES)))


def test_every_optional_measure_gets_a_panel():
    figure = plot.history(line(n, **dict.fromkeys(OPTIONAL, n / 10)) for n in (1, 2))
    panels = dict(zip(titles(figure), figure.axes, strict=True))
    for name in "MCC", "Kappa", "Balanced accuracy", "Geometric mean", "Jaccard", "Specificity", "ROC AUC":
        assert points(panels[name], "all").tolist() == [[1, 2], [0.1, 0.2]]


def test_a_negative_mcc_is_in_view_and_leaves_the_other_scales_alone():
    *others, mcc = plot.history([line(1, mcc=-0.6), line(2, mcc=0.3)]).axes
    assert -1 < mcc.get_ylim()[0] < -0.6
    assert others[0].get_ylim() == plot.history([line(1), line(2)]).axes[0].get_ylim()
    bars = plot.history([line(1, mcc=-0.6)]).axes[-1]
    assert (bars.get_xlim()[0], bars.patches[0].get_width()) == (-1, -0.6)


@pytest.mark.parametrize(("value", "drawn"), [(None, False), (0.6, True)])
def test_average_precision_is_drawn_only_where_it_rolls(value, drawn):
    windows = {"all": 0.7, "last_9": value}
    lines = [line(n, window=name, average_precision=each) for n in (1, 2) for name, each in windows.items()]
    assert ("Average precision" in titles(plot.history(lines))) == drawn


def test_the_line_of_a_merged_window_gets_no_panel_for_average_precision():
    figure = plot.history([line(9, window="last_1h", average_precision=0.7)])
    assert titles(figure) == ["Precision", "Recall", "F1"]


def test_an_alert_with_its_default_name_stays_in_its_panel():
    figure = plot.history(line(n, mcc=0.1, alerts=["mcc_all"]) for n in (1, 2))
    assert [bool(labelled(ax, "alert")) for ax in figure.axes] == [False, False, False, True]


@pytest.mark.parametrize("bad", [{"mcc": -1.5}, {"jaccard": -0.5}, {"roc_auc": "high"}])
def test_a_value_outside_its_measures_range_is_refused(bad):
    with pytest.raises(ValueError, match=rf"snapshots\[0\].*{next(iter(bad))}="):
        plot.history([line(1, **bad)])


@pytest.mark.parametrize(("snapshots", "groups"), some([(3, 8), (1, 2), (3, 2)]))
def test_many_panels_wrap_with_each_gain_under_its_score(snapshots, groups):
    keys = ["precision", "recall", "f1", "f2"]
    scores = {"window": "all", **dict.fromkeys(keys, 0.5), **{f"{key}_gain": 0.1 for key in keys}}
    named = [{}, *({"model": str(number)} for number in range(groups))]
    lines = [scores | {"events": events, "group": group} for events in range(snapshots) for group in named]
    figure = render(plot.history(lines))
    places = [(ax.get_subplotspec().rowspan[0], ax.get_subplotspec().colspan[0]) for ax in figure.axes[:8]]
    assert places == [(row, column) for row in range(2) for column in range(4)]
    assert figure.axes[7].get_title("left").startswith("F2 gain")
    assert figure.bbox.width < 3000


@pytest.mark.parametrize(("window", "final"), [("week", True), ("week", False), ("last_7d", True)])
def test_an_unfinished_period_is_named(window, final):
    line = {"events": 1, "window": window, "precision": 0.5, "recall": 0.5}
    figure = plot.history([line, line | {"events": 2, "final": final}])
    assert says(figure, "is unfinished") == (window == "week" and final)


@pytest.mark.parametrize(("window", "drawn"), [("day", [0.1, 0.3]), ("last_1d", [0.1, 0.2, 0.3])])
def test_an_earlier_runs_unfinished_period_is_left_out(window, drawn):
    lines = [
        {"events": day, "time": f"2026-03-0{day}", "final": day > 1, "window": window}
        | {"precision": day / 10, "recall": 0.5}
        for day in (1, 2, 3)
    ]
    assert points(plot.history(lines).axes[0], window)[1].tolist() == drawn
