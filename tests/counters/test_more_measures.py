"""MCC, kappa, the means of recalls, Jaccard, specificity and ROC AUC against scikit-learn and river."""

import math
from fractions import Fraction

import numpy as np
import pytest
from river.metrics import GeometricMean
from sklearn import metrics

from streamprf import (
    BinaryCounter,
    CountWindow,
    DecayWindow,
    MulticlassCounter,
    MultilabelCounter,
    ThresholdCounter,
    TimeWindow,
)

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")

ROWS, RECENT = 120, 70
TIMES = np.arange(ROWS)
WHOLE_MATRIX = ["mcc", "kappa", "balanced_accuracy", "geometric_mean"]


def merged(make, columns, timed):
    shards = [make() for _ in range(3)]
    for index, shard in enumerate(shards):
        shard.update_many(
            *(column[index::3] for column in columns), **{"t": TIMES[index::3]} if timed else {}
        )
    return sum(shards)


@pytest.fixture(params=["merged", "count", "time", "decay"])
def count(request):
    """Counts columns in some way. Gives what counted them, and the rows and weights that it should hold."""

    def count(counter, y_true, y_pred):
        w = np.random.default_rng(0).lognormal(0, 2, ROWS)
        columns = y_true, y_pred, w
        recent = [column[-RECENT:] for column in columns]
        match request.param:
            case "merged":
                return merged(counter.copy, columns, timed=False), *columns
            case "time":
                return merged(lambda: TimeWindow(counter, f"{RECENT}s"), columns, timed=True), *recent
            case "decay":
                window = merged(lambda: DecayWindow(counter, "30s"), columns, timed=True)
                return window, y_true, y_pred, w * 2 ** (TIMES / 30)
        window = CountWindow(counter, RECENT)
        for event in zip(*columns, strict=True):
            window.update_many(*(np.array([part]) for part in event))
        return window, *recent

    return count


def draw(classes, shape=ROWS, right=0.5):
    rng = np.random.default_rng(classes)
    y_true = rng.integers(classes, size=shape)
    return y_true, np.where(rng.random(shape) < right, y_true, (y_true + 1) % classes)


def close(expected):
    return pytest.approx(expected, abs=1e-9)


def specificity(y_true, y_pred, w, average, labels):
    options = {"sample_weight": w, "labels": labels, "samplewise": average == "samples"}
    tn, fp, fn, tp = metrics.multilabel_confusion_matrix(y_true, y_pred, **options).reshape(-1, 4).T
    if average == "micro":
        return tn.sum() / (tn + fp).sum()
    each = np.divide(tn, tn + fp, out=np.zeros(len(tn)), where=tn + fp > 0)
    return np.average(each, weights={"macro": None, "weighted": tp + fn, "samples": w}[average])


@pytest.mark.parametrize("right", [0.2, 0.8])
@pytest.mark.parametrize(
    ("counter", "classes"),
    [(BinaryCounter(), 2), (MulticlassCounter(), 5), (MulticlassCounter(labels=[1, 9]), 3)],
)
def test_scores_of_the_whole_matrix(count, counter, classes, right):
    target, y_true, y_pred, w = count(counter, *draw(classes, right=right))
    rivers = GeometricMean()
    for event in zip(y_true.tolist(), y_pred.tolist(), w.tolist(), strict=True):
        rivers.update(*event)
    oracles = metrics.matthews_corrcoef, metrics.cohen_kappa_score, metrics.balanced_accuracy_score
    expected = [*(oracle(y_true, y_pred, sample_weight=w) for oracle in oracles), rivers.get()]
    assert [getattr(target, name)() for name in WHOLE_MATRIX] == close(expected)


def test_binary_jaccard_and_specificity(count):
    target, y_true, y_pred, w = count(BinaryCounter(), *draw(2))
    assert target.jaccard() == close(metrics.jaccard_score(y_true, y_pred, sample_weight=w))
    assert target.specificity() == close(metrics.recall_score(y_true, y_pred, sample_weight=w, pos_label=0))


@pytest.mark.parametrize("labels", [None, [3, 0]])
@pytest.mark.parametrize("kind", [MulticlassCounter, MultilabelCounter])
def test_averaged_jaccard_and_specificity(count, kind, labels):
    columns = draw(4) if kind is MulticlassCounter else draw(2, (ROWS, 4))
    target, y_true, y_pred, w = count(kind(labels=labels), *columns)
    for average in kind.AVERAGES:
        expected = metrics.jaccard_score(y_true, y_pred, sample_weight=w, average=average, labels=labels)
        assert target.jaccard(average=average) == close(expected)
        assert target.specificity(average=average) == close(specificity(y_true, y_pred, w, average, labels))


@pytest.mark.parametrize("grid", [None, [0.3, 0.5, 0.6]])
def test_roc_of_the_scores_rounded_down(count, grid):
    y_true, _ = draw(2)
    scores = (y_true + 3 * np.random.default_rng(1).random(ROWS)) / 4
    scores[::5] = 0.5
    target, y_true, scores, w = count(ThresholdCounter(thresholds=grid), y_true, scores)
    ranks = np.searchsorted(grid or np.arange(1001) / 1000, scores, side="right")
    assert target.roc_auc() == close(metrics.roc_auc_score(y_true, ranks, sample_weight=w))
    rates = metrics.roc_curve(y_true, ranks, sample_weight=w, drop_intermediate=False)[:2]
    assert np.array(getattr(target, "counter", target).sweep().roc_points()) == close(np.column_stack(rates))


@pytest.mark.parametrize("zero_division", [0.0, 1.0, math.nan])
def test_undefined_readings_follow_zero_division(zero_division):
    one_class = ThresholdCounter()
    one_class.update_many([1, 1], [0.2, 0.7])
    undefined = [
        *(getattr(kind(), name) for kind in (BinaryCounter, MulticlassCounter) for name in WHOLE_MATRIX),
        BinaryCounter.from_counts(tp=2, fp=1).mcc,
        BinaryCounter.from_counts(tp=2, fn=1).mcc,
        BinaryCounter.from_counts(tp=2).kappa,
        BinaryCounter.from_counts(tp=2, fn=1).specificity,
        BinaryCounter.from_counts(tn=2).jaccard,
        MultilabelCounter().jaccard,
        MultilabelCounter().specificity,
        ThresholdCounter().roc_auc,
        one_class.roc_auc,
    ]
    for reading in undefined:
        np.testing.assert_equal(reading(zero_division=zero_division), zero_division)
        with pytest.raises(ValueError, match="zero_division=2"):
            reading(zero_division=2)


def test_a_class_that_is_only_predicted_has_no_recall():
    counter = MulticlassCounter.from_counts({("a", "a"): 1, ("a", "b"): 3})
    assert counter.balanced_accuracy(zero_division=math.nan) == 0.25
    assert (counter.geometric_mean(), counter.geometric_mean(zero_division=1)) == (0, close(0.5))
    assert math.isnan(counter.geometric_mean(zero_division=math.nan))


def test_a_tiny_correlation_among_huge_counts_is_not_lost():
    many = 10**18
    counter = BinaryCounter.from_counts(tp=many + 1, fp=many, fn=many, tn=many)
    expected = float(Fraction(many, (2 * many + 1) * 2 * many))
    assert (counter.mcc(), counter.kappa()) == pytest.approx((expected, expected), rel=1e-15, abs=0)


def test_the_geometric_mean_of_many_classes_does_not_underflow():
    counts = {
        (label, guess): 1 if guess == label else 9 for label in range(500) for guess in (label, label ^ 1)
    }
    assert MulticlassCounter.from_counts(counts).geometric_mean() == close(0.1)
