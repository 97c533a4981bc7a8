"""A counter that is read all along gives, to the bit, what a fresh one with the same counts does."""

import math
import random

import numpy as np
import pytest

from streamprf import MulticlassCounter, MultilabelCounter
from streamprf.counters.tally import weigh
from streamprf.measures import table
from tests.library_support import rounds


@pytest.mark.parametrize("labels", [None, [1, "a", "never"]])
@pytest.mark.parametrize("weights", [[1], [1, 1, 0, 0.1, 1e300]], ids=["plain", "weighted"])
def test_readings_between_updates_batches_and_reverts(labels, weights):
    rng, classes = random.Random(0), [0, 1, 2, 3, 4, "a"]
    counter, held = MulticlassCounter(labels=labels), []
    for _ in range(rounds(2000)):
        step = rng.random()
        if step < 0.5 and held:
            counter.revert(*held.pop(rng.randrange(len(held))))
        elif step < 0.95:
            held.append((*rng.choices(classes, k=2), rng.choice(weights)))
            counter.update(*held[-1])
        else:
            truth, guess = rng.choices(range(4), k=2), rng.choices(range(4), k=2)
            counter.update_many(np.array(truth), guess)
            held += zip(truth, guess, strict=True)
        if rng.random() < 0.3:
            continue
        fresh = MulticlassCounter(labels=labels)
        for event in held:
            fresh.update(*event)
        beta, undefined = rng.choice([*range(10), 0.3, math.inf]), rng.choice([0, 1, math.nan])
        for average in counter.AVERAGES:
            in_one_pass = fresh.averaged_scores([table.fbeta(float(beta))], average, undefined)[0]
            assert repr(counter.fbeta(beta, average=average, zero_division=undefined)) == repr(in_one_pass)
        assert counter == fresh
        assert (counter.n, counter.accuracy(), counter.mcc()) == (len(held), fresh.accuracy(), fresh.mcc())
        assert counter.per_class() == fresh.per_class()


@pytest.mark.parametrize(
    "weights",
    [[1], [1, 0, 0.1, 3, 2**60 + 1, 1e-11, 1e-13, 1e300, np.float64(0.3)]],
    ids=["plain", "weighted"],
)
def test_readings_that_are_far_apart(weights):
    rng, counter, events = random.Random(0), MulticlassCounter(), []
    for gap in 1, 50, 200, 2, 15_000, 1:
        for _ in range(gap):
            events.append((rng.randrange(5), rng.randrange(6), rng.choice(weights)))
            counter.update(*events[-1])
        fresh = MulticlassCounter()
        for truth, guess, w in events:
            fresh.add_key((truth, guess), weigh(w))
        assert (counter.f1(), counter.kappa(), counter.n) == (fresh.f1(), fresh.kappa(), len(events))
        assert counter == fresh


def test_rivers_accuracy_shares_its_counter_with_other_readings():
    twins = pytest.importorskip("streamprf.river")
    rng, metric, fresh, right = random.Random(0), twins.Accuracy(), MulticlassCounter(), 0
    for seen in range(1, 1000):
        truth, guess = rng.choices("abc", k=2)
        metric.update(truth, None)
        metric.update(truth, rng.choice([guess, {guess: 0.9, "d": 0.1}]))
        fresh.update(truth, guess)
        right += truth == guess
        assert (metric.get(), metric.skipped) == (right / seen, seen)
        if seen % 200 in (0, 5):
            assert metric.counter.f1() == fresh.copy().f1()


def test_classes_are_named_as_the_truth_has_them():
    counter = MulticlassCounter()
    counter.update_many([True, False], [0, 1])
    assert repr(list(counter.per_class())) == "[False, True]"


@pytest.mark.parametrize("bad", [[1, 2, None], [1, 2, 0.5], [1, 2], np.array([1, 2, 0.5])], ids=str)
def test_a_short_batch_is_counted_whole_or_not_at_all(bad):
    counter = MulticlassCounter()
    with pytest.raises(ValueError, match="y_pred"):
        counter.update_many([1, 2, 3], bad)
    assert counter == MulticlassCounter()


def test_every_form_of_a_label_set_counts_alike():
    forms = [
        {"b", "a"},
        ["b", "a", "b"],
        ("a", np.str_("b")),
        {"b": True, "c": False, "a": True},
        {"b": 1, "c": 0, "a": np.True_},
    ]
    assert {MultilabelCounter().key_of(form, form) for form in forms} == {(("a", "b"), ("a", "b"))}
    assert {MultilabelCounter(labels=["b"]).key_of(form, []) for form in forms} == {(("b",), ())}


@pytest.mark.parametrize("events", [30, 40_000])
def test_single_weights_that_waited_add_up_as_a_batch_does(events):
    rng = np.random.default_rng(0)
    truth, guess = rng.integers(0, 3, (2, events)).tolist()
    weights = (rng.random(events) * rng.choice([0, 1e-300, 1, 1, 1e20], events)).tolist()
    singly, at_once = MulticlassCounter(), MulticlassCounter()
    for event in zip(truth, guess, weights, strict=True):
        singly.update(*event)
    at_once.update_many(truth, guess, weights)
    assert singly == at_once
