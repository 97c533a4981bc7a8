"""The edges of windows, the forms of time, and mistakes."""

import math
import pickle
import random
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamprf import (
    BinaryCounter,
    CountWindow,
    DecayWindow,
    MulticlassCounter,
    MultilabelCounter,
    ThresholdCounter,
    TimeWindow,
    dumps,
    loads,
)
from tests.library_support import WINDOW_KINDS, WINDOWS, each, every_window, feed

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
timed = pytest.mark.parametrize("window", ["time", "steps", "decay"])


def test_weights_leave_no_residue():
    window = CountWindow(BinaryCounter(), 3)
    for w in 0.1, 0.2, 0.3:
        window.update(1, 1, w)
    for _ in range(3):
        window.update(0, 0)
    assert (window.tp, window.precision()) == (0, 0)


def test_a_count_window_counts_events_not_calls():
    window = CountWindow(BinaryCounter(), 2)
    window.update_many([1, 1, 1], [0, 1, 1])
    assert (window.n, window.recall()) == (2, 1)


def test_events_at_one_instant_stay_and_leave_together():
    window = TimeWindow(MulticlassCounter(), "1m")
    window.update("a", "a", t=NOON)
    window.update(2, "a", t=NOON)
    window.advance(NOON + timedelta(seconds=60, microseconds=-1))
    assert window.confusion_matrix() == {(2, "a"): 1, ("a", "a"): 1}
    window.advance(NOON + timedelta(seconds=60))
    assert (window.n, window.per_class()) == (0, {})


def test_an_event_that_is_too_old_on_arrival_never_counts():
    window = TimeWindow(BinaryCounter(), "1m")
    window.update(1, 1, t=NOON)
    window.update(0, 1, t=NOON - timedelta(days=1))
    assert (window.n, window.precision()) == (1, 1)


@timed
def test_time_never_moves_back(window):
    target = WINDOWS[window](BinaryCounter())
    target.update(1, 1, t=100)
    before = target.copy()
    target.advance(0)
    assert target == before


def test_merging_takes_the_later_time_even_from_an_empty_window():
    used, idle = TimeWindow(BinaryCounter(), "1m"), TimeWindow(BinaryCounter(), "60s")
    used.update(1, 1, t=0)
    idle.advance(60)
    assert (used + idle).n == (idle + used).n == 0


def test_advancing_halves_counts_and_keeps_scores():
    window = DecayWindow(BinaryCounter(), timedelta(minutes=1))
    window.update_many([1, 0], [1, 1], [3, 1], t=0)
    window.advance(120)
    assert (window.n, window.tp, window.precision()) == (0.5, 0.75, 0.75)


def test_a_very_long_gap_empties_a_decay_window():
    window = DecayWindow(MulticlassCounter(), "1ms")
    window.update("old", "old", t=0)
    window.update("new", "new", t=NOON)
    window.update("late", "late", t=1)
    assert (window.n, list(window.per_class())) == (1, ["new"])


def test_steps_hold_memory_that_does_not_grow_with_the_rate():
    def size(events):
        window = TimeWindow(BinaryCounter(), "1m", step="1s")
        window.update_many(np.ones(events), np.ones(events), t=np.linspace(0, 600, events))
        return len(pickle.dumps(window))

    assert size(100_000) < 1.2 * size(1000)


@timed
def test_every_form_of_time_means_the_same(window):
    aware = [NOON + timedelta(seconds=s) for s in (0, 7.25, 20, 27.249999)]
    naive = [t.replace(tzinfo=None) for t in aware]
    plain = WINDOWS[window](BinaryCounter())
    for t in aware:
        plain.update(1, 1, t=t)
    scalars = [
        naive,
        [t.astimezone(timezone(timedelta(hours=5.5))) for t in aware],
        [t.timestamp() for t in aware],
        np.array([t.timestamp() for t in aware]),
        np.array(naive, "datetime64[ns]"),
        pd.Series(naive),
        pd.Series(aware).dt.tz_convert("Asia/Tokyo"),
    ]
    columns = [pl.Series(aware).dt.convert_time_zone("Asia/Tokyo"), pa.array(aware), pa.array(naive)]
    for times in scalars:
        single = WINDOWS[window](BinaryCounter())
        for t in times:
            single.update(1, 1, t=t)
        assert single == plain
    for times in scalars + columns:
        batched = WINDOWS[window](BinaryCounter())
        batched.update_many([1] * 4, [1] * 4, t=times)
        for each_window in (late := plain.copy()), batched:
            each_window.advance(NOON + timedelta(seconds=39))
        assert batched.n == pytest.approx(late.n, rel=1e-12)


@timed
@pytest.mark.parametrize(
    "t", [None, math.nan, math.inf, "noon", True, 1.8e12, pd.NaT, np.datetime64("NaT", "s"), NOON.date()]
)
def test_a_bad_time_is_refused_and_changes_nothing(window, t):
    target = WINDOWS[window](BinaryCounter())
    for attempt in (
        lambda: target.update(1, 1, t=t),
        lambda: target.advance(t),
        lambda: target.update_many([1], [1], t=t),
        lambda: target.update_many([1, 1], [1, 1], t=[0, t]),
        lambda: target.update_many([1], [1], t=np.array([t])),
    ):
        with pytest.raises(ValueError, match="is not a time"):
            attempt()
    with pytest.raises(ValueError, match="t has 1 rows"):
        target.update_many([1, 1], [1, 1], t=[0])
    assert target == WINDOWS[window](BinaryCounter())


def test_decay_by_events_takes_no_time():
    window = DecayWindow(BinaryCounter(), 10)
    for attempt in lambda: window.update(1, 1, t=0), lambda: window.advance(0):
        with pytest.raises(ValueError, match="counts events"):
            attempt()
    assert window.n == 0


@each(WINDOW_KINDS, "count", "decay-events")
def test_windows_that_need_an_order_explain_why_they_do_not_merge(kind):
    with pytest.raises(TypeError, match="shards share no order"):
        kind.make() + kind.make()


@every_window
def test_the_counter_is_a_snapshot(kind):
    window = kind.count(kind.sample(3))
    snapshot = window.counter
    feed(window, kind.sample(4, seed=1))
    assert snapshot == kind.count(kind.sample(3)).counter
    window.counter.reset()
    assert window.n > 0


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_a_window_takes_an_empty_counter_and_leaves_it_alone(window):
    counter = BinaryCounter()
    feed(window(counter), [(1, 1, 1, 0)])
    assert counter.n == 0
    counter.update(1, 1)
    with pytest.raises(ValueError, match="give an empty counter"):
        window(counter)
    with pytest.raises(TypeError, match="not a counter"):
        window(BinaryCounter)


@pytest.mark.parametrize("kind", [CountWindow, DecayWindow])
def test_a_window_that_is_never_read_refuses_labels_of_unlike_kinds(kind):
    window = kind(MulticlassCounter(), 100)
    with pytest.raises(ValueError, match="unlike kinds"):
        for truth, guess in [("cat", 0), ("cat", 0), ("dog", 1)] * 10:
            window.update(truth, guess)


def test_a_window_of_scores_refuses_a_coarse_grid():
    window = CountWindow(ThresholdCounter(), 50)
    window.update_many([0, 1] * 25, [1e-6, 1e-5] * 25)
    with pytest.raises(ValueError, match="too coarse"):
        window.average_precision()


@pytest.mark.parametrize(
    "kind, settings", [(TimeWindow, {}), (TimeWindow, {"step": "1m"}), (DecayWindow, {})]
)
def test_a_time_more_than_a_century_ahead_is_refused_and_changes_nothing(kind, settings):
    window, now = kind(BinaryCounter(), "1h", **settings), 1_700_000_000
    with pytest.raises(ValueError, match="century"):
        window.update_many([1, 1], [1, 1], t=[now, 10 * now])
    window.update(1, 1, t=0)
    window.update(1, 1, t=now)
    before = window.copy()
    for leap in (
        lambda: window.update(1, 0, t=10 * now),
        lambda: window.update_many([1, 1], [0, 0], t=[now, 10 * now]),
        lambda: window.advance(10 * now),
    ):
        with pytest.raises(ValueError, match=r"century.*unit"):
            leap()
        assert window == before
    window.update_many([1, 1], [0, 0], t=[2 * now, 3 * now])
    assert window.recall() == 0


@pytest.mark.parametrize("kind, as_labels", [(MulticlassCounter, str), (MultilabelCounter, set)])
def test_a_class_leaves_a_decay_window_at_a_billionth(kind, as_labels):
    def stray(half_lives, w=1, **settings):
        window = DecayWindow(kind(**settings), "1s")
        window.update(as_labels("x"), as_labels("y"), w, t=0)
        window.update(as_labels("a"), as_labels("a"), t=half_lives)
        return window

    assert (stray(29).f1(), stray(30).f1()) == (pytest.approx(1 / 3), 1)
    assert list(stray(30).per_class()) == ["a"]
    assert stray(30, w=1e6).f1() == stray(0, w=1e-12).f1() == pytest.approx(1 / 3)
    assert stray(30, labels=["a", "x"]).f1() == 0.5


@pytest.mark.parametrize("labels", [None, [0, 1, 9]])
@pytest.mark.parametrize("weights", [[1], [1, 0.3, 0]])
def test_several_classes_score_as_their_faded_counts_while_classes_come_and_go(weights, labels):
    rng, window = random.Random(0), DecayWindow(MulticlassCounter(labels=labels), 2)
    for index in range(300):
        classes = [0, 1, 2, 3] if index % 150 < 20 else [0, 1]
        window.update(rng.choice(classes), rng.choice(classes), rng.choice(weights))
        scores, expected = (
            [each.f1(), each.fbeta(2, average="weighted"), each.specificity(), each.accuracy(), each.mcc()]
            for each in (window, window.counter)
        )
        assert scores == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("weights", [[1], [1] * 20 + [0.3], [1, 1, 1e-300], [1, 1, 1e300]])
def test_reading_a_decay_window_after_each_event_gives_its_counters_scores(weights):
    rng, read, unread = random.Random(0), DecayWindow(BinaryCounter(), 3), DecayWindow(BinaryCounter(), 3)
    for index in range(600):
        event = rng.random() < 0.5, rng.random() < 0.5, rng.choice(weights)
        read.update(*event)
        unread.update(*event)
        scores = read.precision(), read.f1(), read.specificity()
        if index % 50 == 49:
            counter = unread.counter
            assert scores == pytest.approx(
                (counter.precision(), counter.f1(), counter.specificity()), rel=1e-13, abs=0
            )
    assert read.to_dict() == pytest.approx(unread.to_dict(), rel=1e-13, abs=0)
    assert read.counter.n == pytest.approx(1 / (1 - 2 ** (-1 / 3)))


@pytest.mark.parametrize(
    ("make", "settings", "message"),
    [
        *((CountWindow, {"size": size}, "size=") for size in (0, -1, 2.5, True, "1h")),
        *((TimeWindow, {"period": period}, "duration") for period in (60, "60", "0s", "1 fortnight")),
        (TimeWindow, {"period": "1m", "step": "7s"}, "does not divide"),
        (TimeWindow, {"period": "1m", "step": "2m"}, "does not divide"),
        *((DecayWindow, {"half_life": value}, "duration") for value in (0, True, 2.5, timedelta(0))),
    ],
)
def test_bad_sizes_are_refused(make, settings, message):
    with pytest.raises(ValueError, match=message):
        make(BinaryCounter(), **settings)


def test_numpys_durations_are_not_taken_for_numbers():
    span = np.timedelta64(30 * 10**9, "ns")
    assert DecayWindow(BinaryCounter(), span) == DecayWindow(BinaryCounter(), "30s")
    minute = TimeWindow(BinaryCounter(), np.timedelta64(1, "m"))
    for mistake in (
        lambda: minute.update(1, 1, t=span),
        lambda: minute.update_many([1], [1], t=np.array([span])),
        lambda: CountWindow(BinaryCounter(), span),
    ):
        with pytest.raises(ValueError, match=r"^(t|size)\b"):
            mistake()


def test_a_class_of_a_decay_window_can_be_saved_after_its_negatives_have_faded():
    window = DecayWindow(MultilabelCounter(), 1)
    window.update(["a", "b"], [])
    window.update(["b"], ["b"])
    for number in range(70):
        window.update(["a", "b"] if number % 2 else ["a"], ["a"])
        assert loads(dumps(window.per_class()["a"])) == window.per_class()["a"]
