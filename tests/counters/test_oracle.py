"""Scores against scikit-learn's."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from streamprf import BinaryCounter, MulticlassCounter, MultilabelCounter
from tests.library_support import seeded

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")

ZERO_DIVISIONS = [0.0, 1.0, math.nan]
betas = st.sampled_from([0, 0.5, 1, 2, math.inf])
weights = st.sampled_from([1, 1, 1e-12, 1e12]) | st.floats(1e-12, 1e12)


def close(expected):
    return pytest.approx(expected, abs=1e-9, nan_ok=True)


def columns(side, weight=weights):
    rows = st.lists(st.tuples(side, side, weight), min_size=1, max_size=10)
    return rows.map(lambda rows: [np.array(column) for column in zip(*rows, strict=True)])


def scores(counter, beta, **options):
    return counter.precision(**options), counter.recall(**options), counter.fbeta(beta, **options)


def expected(y_true, y_pred, w, beta, **options):
    return metrics.precision_recall_fscore_support(y_true, y_pred, sample_weight=w, beta=beta, **options)[:3]


@pytest.mark.parametrize("zero_division", ZERO_DIVISIONS)
@seeded()
@given(columns(st.integers(0, 1)), betas, st.sampled_from([0, 1]))
def test_binary_scores(zero_division, events, beta, pos_label):
    counter = BinaryCounter(pos_label=pos_label)
    counter.update_many(*events)
    assert scores(counter, beta, zero_division=zero_division) == close(
        expected(*events, beta, average="binary", pos_label=pos_label, zero_division=zero_division)
    )
    assert counter.f1(zero_division=zero_division) == close(counter.fbeta(zero_division=zero_division))
    assert counter.accuracy() == close(metrics.accuracy_score(*events[:2], sample_weight=events[2]))


@pytest.mark.parametrize(
    ("average", "zero_division"), list(product(["macro", "micro", "weighted"], ZERO_DIVISIONS))
)
@seeded()
@given(columns(st.sampled_from("abcd")), betas, st.sampled_from([None, ["c", "a"], list("abcdz"), ["z"]]))
def test_multiclass_scores(average, zero_division, events, beta, labels):
    counter, options = MulticlassCounter(labels=labels), {"average": average, "zero_division": zero_division}
    counter.update_many(*events)
    assert scores(counter, beta, **options) == close(expected(*events, beta, labels=labels, **options))
    assert counter.f1(**options) == close(counter.fbeta(1, **options))
    assert counter.accuracy() == close(metrics.accuracy_score(*events[:2], sample_weight=events[2]))


@pytest.mark.parametrize(
    ("average", "zero_division"), list(product(["macro", "micro", "weighted", "samples"], ZERO_DIVISIONS))
)
@seeded()
@given(columns(st.tuples(*[st.integers(0, 1)] * 3)), betas, st.sampled_from([[0, 1, 2], [2, 0]]))
def test_multilabel_scores(average, zero_division, events, beta, labels):
    counter, options = MultilabelCounter(labels=labels), {"average": average, "zero_division": zero_division}
    counter.update_many(*events)
    assert scores(counter, beta, **options) == close(expected(*events, beta, labels=labels, **options))
    y_true, y_pred = (side[:, labels] for side in events[:2])
    assert counter.accuracy() == close(metrics.accuracy_score(y_true, y_pred, sample_weight=events[2]))


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_cells_per_class_and_their_sums(scale):
    rng = np.random.default_rng(1)
    w = rng.random(300) * scale
    for counter, shape, high in (MulticlassCounter(), 300, 5), (MultilabelCounter(), (300, 5), 2):
        y_true, y_pred = rng.integers(high, size=shape), rng.integers(high, size=shape)
        counter.update_many(y_true, y_pred, w)
        table = metrics.multilabel_confusion_matrix(y_true, y_pred, sample_weight=w).reshape(5, 4)
        found = [[each.tn, each.fp, each.fn, each.tp] for each in counter.per_class().values()]
        np.testing.assert_allclose(found, table, rtol=1e-9)
        np.testing.assert_allclose([counter.tn, counter.fp, counter.fn, counter.tp], table.sum(0), rtol=1e-9)


def test_the_confusion_matrix_holds_the_cells_that_are_not_zero():
    y_true, y_pred = np.random.default_rng(2).integers(8, size=(2, 50))
    counter = MulticlassCounter()
    counter.update_many(y_true, y_pred)
    counter.update(20, 21, w=0)
    table = metrics.confusion_matrix(y_true, y_pred)
    assert list(counter.confusion_matrix().items()) == [item for item in np.ndenumerate(table) if item[1]]
