import math
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from sklearn import metrics

from streamprf import (
    BinaryCounter,
    CountWindow,
    DecayWindow,
    MulticlassCounter,
    MultilabelCounter,
    ThresholdCounter,
    plot,
)
from streamprf.plot import lettering
from streamprf.plot.figures import overview
from tests.plot.drawn import labelled, legend, points, render, row_names, says, texts

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(7)
TRUTH = RANDOM.random(400) < 0.3
LOGITS = RANDOM.normal(2.5 * TRUTH - 1.5, 1.2)
SCORES = np.round(0.02 + 0.9 / (1 + np.exp(-LOGITS)), 3)
WEIGHTS = RANDOM.random(400) * 3
weighted = pytest.mark.parametrize("w", [None, WEIGHTS], ids=["plain", "weighted"])


def filled(counter, *columns):
    counter.update_many(*columns)
    return counter


def shares(ax):
    return np.abs(np.asarray(ax.collections[0].get_array()))


def cells(ax):
    """{(row, column): text}"""
    return {text.get_position()[::-1]: text.get_text() for text in ax.texts if not hasattr(text, "xy")}


@weighted
def test_a_binary_matrix_is_scikit_learns(w):
    [ax] = render(plot.confusion_matrix(filled(BinaryCounter(), TRUTH, SCORES >= 0.5, w))).axes
    options = {"labels": [True, False], "sample_weight": w}
    assert shares(ax) == pytest.approx(
        metrics.confusion_matrix(TRUTH, SCORES >= 0.5, normalize="true", **options)
    )
    name, missed, _ = cells(ax)[0, 1].split("\n")
    assert name == "false negatives"
    assert float(missed) == pytest.approx(
        metrics.confusion_matrix(TRUTH, SCORES >= 0.5, **options)[0, 1], rel=0.01
    )


def test_thirty_classes_are_in_natural_order_and_their_names_stay_apart():
    truth = np.arange(900) % 30
    guess = np.where(np.arange(900) % 7, truth, (truth * 3 + 1) % 30)
    [ax] = render(
        plot.confusion_matrix(filled(MulticlassCounter(), truth.astype(str), guess.astype(str)))
    ).axes
    assert row_names(ax) == [str(label) for label in range(30)]
    counts = metrics.confusion_matrix(truth, guess)
    assert cells(ax) == {cell: str(count or "") for cell, count in np.ndenumerate(counts)}
    boxes = [label.get_window_extent() for label in ax.get_xticklabels() + ax.get_yticklabels()]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_of_a_thousand_classes_the_largest_show_and_the_rest_are_pooled():
    truth = [*range(1000), *list(range(500, 540)) * 3]
    figure = plot.confusion_matrix(filled(MulticlassCounter(), truth, [500, *truth[1:]]))
    [ax] = figure.axes
    assert row_names(ax) == [*map(str, range(500, 540)), "(others)"]
    assert [cells(ax)[cell] for cell in [(0, 0), (40, 0), (40, 40)]] == ["4", "1", "959"]
    assert says(figure, "The 40 largest of 1,000 classes")


def test_declared_labels_keep_their_order_and_lose_no_event():
    counter = filled(MulticlassCounter(labels=["z", "a"]), ["z", "z", "a"], ["z", "stray", "a"])
    [ax] = plot.confusion_matrix(counter).axes
    assert row_names(ax) == ["z", "a", "(others)"]
    assert shares(ax).tolist() == [[0.5, 0, 0.5], [0, 1, 0], [0, 0, 0]]


@weighted
def test_multilabel_bars_are_each_labels_counts(w):
    truth, guess = np.random.default_rng(1).random((2, 400, 5)) < np.linspace(0.1, 0.6, 5)
    [ax] = render(plot.confusion_matrix(filled(MultilabelCounter(), truth, guess, w))).axes
    expected = metrics.multilabel_confusion_matrix(truth, guess, sample_weight=w)[
        list(map(int, row_names(ax)))
    ]
    for bars, cell in zip(ax.containers, [(1, 1), (0, 1), (1, 0)], strict=True):
        assert [bar.get_width() for bar in bars] == pytest.approx(expected[:, *cell])
    assert legend(ax) == ["true positives", "false positives", "false negatives"]


@weighted
@pytest.mark.parametrize(
    ("scores", "grid"),
    [
        (SCORES, None),
        (np.round(SCORES), None),
        (SCORES / 20, None),
        (LOGITS, [-2, -1, 0, 0.5, 2]),
        (LOGITS, [0]),
    ],
    ids=["spread", "ends", "crowded", "logits", "one threshold"],
)
def test_distributions_are_histograms_of_each_class(scores, grid, w):
    [ax] = plot.score_distributions(filled(ThresholdCounter(thresholds=grid), TRUTH, scores, w)).axes
    for name, rows in ("positives", TRUTH), ("negatives", ~TRUTH):
        heights, edges, _ = labelled(ax, name)[0].get_data()
        inside = np.clip(scores[rows], edges[0], edges[-1]) if grid else scores[rows]
        expected, _ = np.histogram(inside, edges, weights=None if w is None else w[rows])
        assert heights == pytest.approx(expected / (rows.sum() if w is None else w[rows].sum()))
    assert grid or len(heights) >= 20


def test_no_bar_straddles_the_threshold():
    [ax] = plot.score_distributions(filled(ThresholdCounter(), TRUTH, SCORES), threshold=0.333).axes
    assert 0.333 in labelled(ax, "positives")[0].get_data().edges
    assert points(ax, "threshold")[0].tolist() == [0.333, 0.333]


@weighted
def test_threshold_curves_are_scikit_learns_with_a_gap_where_nothing_is_predicted(w):
    sweep = filled(ThresholdCounter(), TRUTH, SCORES, w)
    [ax] = render(plot.threshold_curves(sweep, beta=2)).axes
    drawn = np.array([points(ax, name)[1] for name in ("precision", "recall", "F2")])
    for index in range(0, 1001, 50):
        options = {"beta": 2, "average": "binary", "sample_weight": w, "zero_division": np.nan}
        expected = metrics.precision_recall_fscore_support(TRUTH, index / 1000 <= SCORES, **options)[:3]
        assert drawn[:, index] == pytest.approx(expected, nan_ok=True)
    assert np.isnan(drawn[0]).tolist() == (points(ax, "precision")[0] > SCORES.max()).tolist()
    assert points(ax, "best").ravel().tolist() == [sweep.best(2).threshold, sweep.best(2).fbeta]


@weighted
def test_the_precision_recall_curve_is_scikit_learns_and_its_area_is_average_precision(w):
    figure = render(plot.precision_recall_curve(filled(ThresholdCounter(), TRUTH, SCORES, w), threshold=0.4))
    recall, precision = points(figure.axes[0], "curve")
    expected = metrics.precision_recall_curve(TRUTH, SCORES, sample_weight=w)
    assert precision[1:] == pytest.approx(expected[0][-2::-1])
    assert recall == pytest.approx(expected[1][::-1])
    area = metrics.average_precision_score(TRUTH, SCORES, sample_weight=w)
    assert np.diff(recall) @ precision[1:] == pytest.approx(area)
    assert says(figure, f"Average precision {area:.3f}")
    at = [
        score(TRUTH, SCORES >= 0.4, sample_weight=w)
        for score in (metrics.recall_score, metrics.precision_score)
    ]
    assert points(figure.axes[0], "threshold").ravel() == pytest.approx(at)


def test_a_threshold_that_predicts_nothing_has_no_point():
    [ax] = plot.precision_recall_curve(filled(ThresholdCounter(), TRUTH, SCORES), threshold=0.99).axes
    assert not labelled(ax, "threshold")


def test_a_threshold_off_the_grid_is_read_at_the_nearest_and_says_so():
    figure = overview(filled(ThresholdCounter(thresholds=[-2, 0, 2]), TRUTH, LOGITS), threshold=0.3)
    expected = metrics.confusion_matrix(TRUTH, LOGITS >= 0, labels=[True, False], normalize="true")
    assert shares(figure.axes[0]) == pytest.approx(expected)
    assert points(figure.axes[1], "threshold")[0, 0] == 0.3
    assert says(figure, "Confusion matrix at 0 (nearest to 0.3)")
    assert says(figure, "too coarse")


def test_a_far_threshold_does_not_squeeze_the_scores():
    sweep = filled(ThresholdCounter(thresholds=range(990, 1010)), TRUTH, LOGITS + 1000)
    [ax] = plot.score_distributions(sweep).axes
    assert ax.get_xlim()[0] > 980
    assert legend(ax)[-1] == "threshold 0.5 (out of view)"


@pytest.mark.parametrize("draw", [plot.score_distributions, plot.threshold_curves])
def test_a_geometric_grid_gets_a_logarithmic_axis(draw):
    sweep = filled(ThresholdCounter(thresholds=np.geomspace(1e-6, 1, 200)), TRUTH, SCORES**6)
    [ax] = render(draw(sweep)).axes
    assert (ax.get_xscale(), 1e-7 < ax.get_xlim()[0] < 1e-6) == ("log", True)


def test_a_window_shows_only_what_it_covers():
    window = filled(CountWindow(ThresholdCounter(), 100), TRUTH, SCORES)
    recount = filled(ThresholdCounter(), TRUTH[-100:], SCORES[-100:])
    assert texts(plot.threshold_curves(window)) == texts(plot.threshold_curves(recount))


def test_an_overview_takes_its_matrix_from_the_counter_and_its_panels_from_the_sweep():
    counter = filled(BinaryCounter(pos_label="spam"), ["spam", "ham"], ["ham", "ham"])
    figure = overview(counter, filled(ThresholdCounter(), TRUTH, SCORES), beta=math.inf)
    assert row_names(figure.axes[0]) == ["spam", "not spam"]
    assert shares(figure.axes[0]).tolist() == [[0, 1], [0, 1]]
    assert "F∞" in legend(figure.axes[3])
    assert len(overview(counter).axes) == 1


@pytest.mark.parametrize(
    ("counter", "words"),
    [
        (BinaryCounter(), "No events yet"),
        (MulticlassCounter(labels=["a"]), "No events yet"),
        (MultilabelCounter(), "No labels yet"),
        (ThresholdCounter(), "No events yet"),
        (filled(ThresholdCounter(), [0, 0], [0.2, 1.0]), "No positives"),
        (filled(ThresholdCounter(), [1], [1.0]), "100% positive"),
        (filled(ThresholdCounter(), [1, 0], [0.7, 0.2], [0, 0]), "accuracy n/a"),
        (filled(BinaryCounter(), [1, 1], [1, 1], [1e308, 1e308]), "2.00e+308"),
        (filled(DecayWindow(MulticlassCounter(), 1), ["a", "b"], ["a", "a"]), "1.5 events"),
    ],
)
def test_empty_and_odd_counters_still_give_a_picture(counter, words):
    assert says(render(overview(counter)), words)


def test_labels_stay_text():
    labels = ["$\\frac$", "_x", "a\x1b[0m\nb", "W" * 300 + "1", "W" * 400 + "1", "\U00013000", "", 1, "1"]
    [ax] = render(plot.confusion_matrix(filled(MulticlassCounter(labels=labels), labels, labels))).axes
    names = row_names(ax)
    assert names[:3] == ["$\\frac$", "_x", "a\\x1b[0m\\nb"]
    assert len(set(names)) == len(labels)
    assert max(map(len, names)) < 30


def test_a_letter_is_drawn_if_some_font_has_it_and_else_spelled_out(monkeypatch):
    counter = filled(MulticlassCounter(), ["\u24b6é"], ["\u24b6é"])
    for fonts, shown in ((), "\\u24b6é"), (("STIXGeneral",), "\u24b6é"):
        monkeypatch.setattr(lettering, "_FALLBACKS", fonts)
        assert row_names(render(plot.confusion_matrix(counter)).axes[0]) == [shown]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: plot.confusion_matrix(ThresholdCounter()), TypeError, r"\.at\(0.5\)"),
        (lambda: plot.confusion_matrix([1]), TypeError, "give a counter"),
        (lambda: plot.threshold_curves(BinaryCounter()), TypeError, "give a ThresholdCounter"),
        (lambda: plot.threshold_curves(ThresholdCounter(), beta=-1), ValueError, "beta=-1"),
        (
            lambda: plot.score_distributions(ThresholdCounter(), threshold=math.nan),
            ValueError,
            "threshold=nan",
        ),
    ],
)
def test_a_wrong_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_notebook_can_show_a_figure_and_no_setting_changes():
    before = matplotlib.rcParams.copy()
    assert plot.confusion_matrix(BinaryCounter())._repr_png_().startswith(b"\x89PNG")
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_pyplot_is_never_loaded():
    code = (
        "import sys, streamprf, streamprf.plot.files, streamprf.plot.figures as figures;"
        "figures.roc_curve(streamprf.ThresholdCounter())._repr_png_();"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_without_matplotlib_the_error_gives_the_command():
    code = "import sys; sys.modules['matplotlib'] = None; import streamprf.plot"
    *_, last = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stderr.splitlines()
    assert last.startswith("ImportError")
    assert 'pip install ".[plot]"' in last
