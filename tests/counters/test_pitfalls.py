"""Small inputs on which counting tools go wrong, each with the right value."""

import math
import tracemalloc

import numpy as np
import pytest

from streamprf import BinaryCounter, MulticlassCounter, MultilabelCounter, ThresholdCounter


def counted(counter, y_true, y_pred):
    for pair in zip(y_true, y_pred, strict=True):
        counter.update(*pair)
    return counter


def binary(tp=0, fp=0, fn=0, tn=0):
    y_true = [1] * tp + [0] * fp + [1] * fn + [0] * tn
    return counted(BinaryCounter(), y_true, [1] * (tp + fp) + [0] * (fn + tn))


def test_a_class_that_is_never_predicted_is_averaged():
    assert counted(MulticlassCounter(), "aab", "aaa").f1() == 2 / 5


def test_a_class_that_is_only_predicted_is_averaged():
    assert counted(MulticlassCounter(), "aa", "az").f1() == 1 / 3


def test_declared_classes_are_averaged_without_events():
    assert counted(MulticlassCounter(labels=list("abcd")), "ab", "ab").f1() == 1 / 2
    assert counted(MulticlassCounter(), "ab", "ab").f1() == 1


def test_macro_f_averages_f_scores_not_precision_and_recall():
    assert counted(MulticlassCounter(), "aaab", "abbb").f1() == 1 / 2


def test_zero_division_does_not_replace_a_defined_score():
    counter = binary(fp=2, fn=3)
    assert counter.f1(zero_division=1) == counter.fbeta(2, zero_division=1) == 0


@pytest.mark.parametrize(("beta", "score"), [(0, 3 / 4), (2, 5 / 8), (math.inf, 3 / 5), (1e200, 3 / 5)])
def test_beta_runs_from_precision_to_recall(beta, score):
    assert binary(tp=3, fp=1, fn=2).fbeta(beta) == score


def test_only_negatives_leave_precision_undefined():
    counter = binary(tn=3)
    assert (counter.tn, counter.precision(), counter.precision(zero_division=1)) == (3, 0, 1)
    assert math.isnan(counter.precision(zero_division=math.nan))


def test_mistakes_between_other_classes_are_true_negatives():
    assert counted(MulticlassCounter(), "aca", "bca").per_class()["c"].tn == 2


@pytest.mark.parametrize(("yes", "no"), [("sky", "sea"), (0, 1), (False, True), ("", "x")])
def test_any_label_can_be_the_positive_one(yes, no):
    counter = counted(BinaryCounter(pos_label=yes), [yes, yes], [yes, no])
    assert (counter.precision(), counter.recall()) == (1, 1 / 2)


def test_minus_one_is_negative():
    assert counted(BinaryCounter(), [-1, -1, 1], [1, -1, 1]) == binary(tp=1, fp=1, tn=1)


@pytest.mark.parametrize("counter", [BinaryCounter(), BinaryCounter(pos_label=1), MulticlassCounter()])
def test_a_score_given_as_a_label_points_to_the_threshold_counter(counter):
    with pytest.raises(ValueError, match=r"0\.9.*ThresholdCounter"):
        counter.update(1, 0.9)


def test_a_missing_label_never_becomes_a_class_or_a_negative():
    for counter in BinaryCounter(pos_label=1), MulticlassCounter():
        for event in (1, None), (None, 1):
            with pytest.raises(ValueError, match="missing"):
                counter.update(*event)
        assert counter.n == 0


def test_tied_scores_are_never_split():
    assert counted(ThresholdCounter(), [1, 0], [0.4, 0.4]).best().fbeta == 2 / 3


def test_a_float32_score_falls_on_one_side_alone_and_in_a_batch():
    scores, batched = np.array([0.7], np.float32), ThresholdCounter()
    batched.update_many([1], scores)
    assert batched == counted(ThresholdCounter(), [1], scores)
    assert batched.at(0.7).fn == 1  # as a float64 it is 0.699999988


def test_memory_is_linear_in_the_classes():
    def peak(classes):
        tracemalloc.start()
        try:
            counter = MulticlassCounter()
            counter.update_many(np.arange(classes), np.arange(classes))
            assert counter.f1() == 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(30_000) < 30_000 * 1000


def test_shards_add_counts_not_ratios():
    assert (binary(tp=1) + binary(tp=1, fp=8)).precision() == 1 / 5


def test_counts_are_integers_without_weights():
    for counter in binary(1, 1, 1, 1), counted(MulticlassCounter(), "ab", "aa"), MultilabelCounter():
        assert {type(getattr(counter, name)) for name in ("n", "tp", "fp", "fn", "tn")} == {int}


def test_a_reverted_class_leaves_the_average():
    counter = counted(MulticlassCounter(), "ab", "az")
    assert counter.f1() == 1 / 3
    counter.revert("b", "z")
    assert (counter.f1(), list(counter.per_class())) == (1, ["a"])


def test_many_distinct_negatives_stay_negative():
    labels = [*range(200), 7, 7, 199]
    counter = counted(BinaryCounter(pos_label=7), labels, labels[::-1])
    assert (counter.tp, counter.fp, counter.fn, counter.tn) == (0, 3, 3, 197)


def test_a_label_that_changes_in_place_is_read_afresh():
    counter, label = BinaryCounter(), np.array(1)
    counter.update(label, label)
    label[...] = 0
    counter.update(label, label)
    assert counter == binary(tp=1, tn=1)
