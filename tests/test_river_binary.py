"""What river's binary metrics offer beside their score, and the names that are river's own."""

import pytest
from river import metrics as theirs

from streamprf import river as ours

EVENTS = [(True, True), (True, False), (True, False), (False, True)] * 3


@pytest.mark.parametrize("make", [lambda module: module.F1(), lambda module: module.FBeta(2)])
def test_an_f_scores_precision_and_recall_follow_its_counts(make):
    mine, rivers = make(ours), make(theirs)
    precision, recall = mine.precision, mine.recall
    for event in EVENTS:
        mine.update(*event)
        rivers.update(*event)
        assert (precision.get(), recall.get()) == (rivers.precision.get(), rivers.recall.get())


def test_they_share_the_window_the_label_and_the_average():
    recent, macro = ours.F1(pos_label=False, window=2), ours.F1(average="macro")
    for event in [*EVENTS, (False, False)]:
        recent.update(*event)
        macro.update(*event)
    assert (recent.precision.get(), recent.recall.get()) == (1, 0.5)
    assert macro.recall.get() == pytest.approx((1 / 3 + 1 / 4) / 2)


@pytest.mark.parametrize("name", ["Precision", "Recall", "F1", "Jaccard", "MCC"])
def test_plain_and_weighted_events_mix(name):
    mine, rivers = getattr(ours, name)(), getattr(theirs, name)()
    for event in [*EVENTS, (True, True, 0.25), *EVENTS, (False, False, 3.1), *EVENTS]:
        mine.update(*event)
        rivers.update(*event)
        assert mine.get() == pytest.approx(rivers.get())
    assert mine.counter.n == 38


def test_other_names_are_rivers_own():
    assert all(
        getattr(ours, name) is getattr(theirs, name)
        for name in {*theirs.__all__} - {*ours.__all__} - {"base"}
    )
    with pytest.raises(AttributeError, match="LogLos"):
        _ = ours.LogLos


@pytest.mark.parametrize("kind", [ours.F1, ours.Accuracy])
def test_a_clone_with_its_attributes_goes_on_counting_on_its_own(kind):
    original, expected = kind(), kind()
    for event in EVENTS:
        original.update(*event)
    clone = original.clone(include_attributes=True)
    for event in [*EVENTS, (True, True), (False, False)]:
        expected.update(*event)
    clone.update(True, True)
    clone.update(False, False)
    assert (clone.get(), clone.counter) == (expected.get(), expected.counter)
    assert original.counter.n == len(EVENTS)
