"""What every counter and every window promises."""

import copy
import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamprf import DecayWindow
from tests.library_support import (
    EXTREME_WEIGHTS,
    KINDS,
    WINDOW_KINDS,
    any_weight,
    assert_same,
    each,
    every_counter,
    everything,
    feed,
    feed_many,
    is_paired,
    plain_weight,
    predictions,
    readings,
    rounds,
    seeded,
    when,
)

MERGING = KINDS | {
    name: kind for name, kind in WINDOW_KINDS.items() if not name.startswith(("count", "decay-events"))
}
COLUMNS = {
    "list": list,
    "iterator": iter,
    "numpy": lambda values: np.fromiter(values, object) if _nested(values) else np.array(values),
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow-chunks": lambda values: pa.chunked_array([pa.array(values)[:3], pa.array(values)[3:]]),
}


def _nested(values):
    return isinstance(values[0], list)


def weights_for(kind):
    return plain_weight if isinstance(kind.make(), DecayWindow) else any_weight


@each(MERGING)
@seeded()
@given(data=st.data())
def test_any_split_order_and_merge_tree_equals_one_pass(kind, data):
    events = data.draw(kind.events(weights_for(kind)))
    parts = [kind.make() for _ in range(4)]
    for event in data.draw(st.permutations(events)):
        feed(parts[data.draw(st.integers(0, 3))], [event])
    assert_same(sum(parts), kind.count(events))
    while len(parts) > 1:
        left, right = (parts.pop(data.draw(st.integers(0, len(parts) - 1))) for _ in range(2))
        parts.append(left + right)
    assert_same(parts[0], kind.count(events))


@each(MERGING)
def test_plus_makes_a_new_object_and_merge_works_in_place(kind):
    first, second = kind.sample(9, [1, 0.5]), kind.sample(7, seed=1)
    ours, theirs = kind.count(first), kind.count(second)
    total = ours + theirs
    assert (ours, theirs) == (kind.count(first), kind.count(second))
    assert sum([ours]) is not ours
    alias = ours
    ours += theirs
    assert ours is alias
    assert ours.merge(kind.make()) is ours
    feed(theirs, first)
    assert ours == total
    feed(ours, second)
    assert theirs == kind.count(second + first)


@each(MERGING)
def test_merging_with_itself_doubles(kind):
    events = kind.sample(9, [1, 0.1])
    ours = kind.count(events)
    assert_same(ours.merge(ours), kind.count(events * 2))


@everything
@seeded(max_examples=rounds(25))
@given(data=st.data())
def test_any_batching_equals_single_updates(kind, data):
    batches = data.draw(st.lists(kind.events(weights_for(kind), max_size=6), max_size=3))
    batched, single = kind.make(), kind.make()
    for batch in batches:
        assert_same(feed_many(batched, batch), feed(single, batch))


@everything
@pytest.mark.parametrize("rows", [7, 150])
@pytest.mark.parametrize("weights", [[1], [0.0, 0.1, 1.0, 7.5]], ids=["plain", "weighted"])
def test_every_kind_of_column_equals_single_updates(kind, rows, weights):
    events = kind.sample(rows, weights)
    single = kind.count(events)
    for column in COLUMNS.values():
        assert_same(feed_many(kind.make(), events, column), single)


@every_counter
@pytest.mark.parametrize("rows", [47, 48, 600])
@pytest.mark.parametrize(
    "weights",
    [EXTREME_WEIGHTS, [w for w in EXTREME_WEIGHTS if w < 2**53], [2**53 + 1, 2**53], [2**53 - 1], [0.0]],
    ids=["all", "small", "beyond-floats", "full-mantissa", "zero"],
)
def test_batches_of_extreme_weights_are_exact(kind, rows, weights):
    events = kind.sample(rows, weights)
    assert_same(feed_many(kind.make(), events), kind.count(events))


@every_counter
@seeded(max_examples=rounds(25))
@given(weights=st.lists(st.floats(0, 2**52), min_size=1, max_size=10))
def test_long_batches_of_any_floats_are_exact(kind, weights):
    events = kind.sample(100, weights)
    assert feed_many(kind.make(), events) == kind.count(events)


@everything
def test_an_empty_batch_changes_nothing(kind):
    target = kind.count(kind.sample(5))
    for empty in [], np.array([]), np.array([], int), pd.Series([]), pl.Series([]), pa.array([]):
        y_pred = (empty, empty) if is_paired(target) else empty
        target.update_many(empty, y_pred, **when(target, empty))
        target.update_many(empty, y_pred, empty, **when(target, empty))
    assert target == kind.count(kind.sample(5))


@every_counter
@seeded()
@given(data=st.data())
def test_reverting_in_any_order_leaves_the_rest_and_then_exact_zeros(kind, data):
    events = data.draw(kind.events())
    counter, left = feed_many(kind.make(), events), data.draw(st.permutations(events))
    while left:
        counter.revert(*left.pop()[:3])
        assert_same(counter, kind.count(left))
    assert (counter.n, type(counter.n), str(counter)) == (0, int, str(kind.make()))


@every_counter
def test_reverting_what_was_never_counted_is_refused(kind):
    y_true, y_pred, counter = kind.truths[-1], kind.guesses[-1], kind.make()
    with pytest.raises(ValueError, match="never counted"):
        counter.revert(y_true, y_pred)
    counter.update(y_true, y_pred, 2)
    before = counter.copy()
    for w in 0, 1, 1.5, 3:
        with pytest.raises(ValueError, match="same weight"):
            counter.revert(y_true, y_pred, w)
    assert counter == before


@everything
def test_reading_between_updates_changes_nothing(kind):
    events, watched = kind.sample(15, [1, 0.3]), kind.make()
    for event in events:
        readings(feed(watched, [event]))
    assert watched == kind.count(events)
    assert readings(watched) == readings(kind.count(events))


@everything
@pytest.mark.parametrize(
    "duplicate",
    [lambda x: x.copy(), copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))],
    ids=["method", "copy", "deepcopy", "pickle"],
)
def test_a_duplicate_is_equal_independent_and_carries_on(kind, duplicate):
    first, second = kind.sample(12, [1, 1, 0.1]), kind.sample(8, seed=1)
    original = kind.count(first)
    twin = duplicate(original)
    assert twin == original
    assert feed(twin, second) == kind.count(first + second)
    assert original == kind.count(first)


@everything
def test_reset_forgets_events_and_time_but_keeps_settings(kind):
    used = kind.count([event._replace(t=1e6) for event in kind.sample(9, [0.5])])
    assert used != kind.make()
    used.reset()
    assert used == kind.make()
    assert feed(used, kind.sample(9)) == kind.count(kind.sample(9))


@everything
def test_an_empty_one_is_truthy_and_scores_without_failing(kind):
    assert kind.make()
    assert all(value in (0, 1) for value in readings(kind.make()))


@everything
def test_bad_events_are_refused_and_change_nothing(kind):
    target, (y_true, y_pred, *_) = kind.count(kind.sample(9)), kind.sample(1)[0]
    bad = [("y_true", value) for value in (None, math.nan, 0.5, b"1", pd.NA, object())]
    bad += [("y_pred", value) for value in (None, math.nan, np.float32("nan"), b"1", pd.NA)]
    bad += [("w", value) for value in (-1, -5e-324, math.nan, math.inf, 10**400, None, "2", 1j, [1])]
    for name, value in bad:
        event = {"y_true": y_true, "y_pred": y_pred, "w": 1}
        cited = name
        if name == "y_pred" and is_paired(target):
            cited, value = "challenger", (y_pred[0], value)
        with pytest.raises(ValueError, match=f"^{cited}=.*; "):
            target.update(**event | {name: value}, **when(target, 1e6))
        for rows in 3, 60:
            columns = {key: [good] * rows + [value if key == name else good] for key, good in event.items()}
            columns["y_pred"] = predictions(target, columns["y_pred"])
            with pytest.raises(ValueError, match=rf"^{cited}\[{rows}\]=.*; "):
                target.update_many(**columns, **when(target, 1e6))
    assert target == kind.count(kind.sample(9))


@everything
def test_columns_of_unequal_length_are_refused(kind):
    target, (y_true, y_pred, *_) = kind.make(), kind.sample(1)[0]
    with pytest.raises(ValueError, match=r"(y_pred|champion) has 1 rows and y_true has 2"):
        target.update_many([y_true] * 2, predictions(target, [y_pred]), **when(target, 0))
    with pytest.raises(ValueError, match="w has 1 rows and y_true has 2"):
        target.update_many([y_true] * 2, predictions(target, [y_pred] * 2), [1], **when(target, 0))
    assert target == kind.make()


@each(MERGING)
def test_unlike_classes_and_settings_do_not_merge(kind):
    ours = kind.count(kind.sample(5))
    for other in MERGING.values():
        if other is not kind:
            theirs = other.count(other.sample(5))
            assert ours != theirs
            alike = _classes(ours) == _classes(theirs)
            with pytest.raises(ValueError if alike else TypeError, match=r"cannot merge .*; "):
                ours.merge(theirs)
    with pytest.raises(TypeError):
        ours + 1
    assert ours == kind.count(kind.sample(5))


def _classes(target):
    return type(target), type(getattr(target, "counter", target))


@everything
@pytest.mark.parametrize("weights", [[1], [0], EXTREME_WEIGHTS], ids=["plain", "zero", "extreme"])
def test_reports_name_the_class_and_never_show_nan(kind, weights):
    for target in kind.make(), kind.count(kind.sample(30, weights)):
        for text in str(target), repr(target), target._repr_html_():
            assert type(target).__name__ in text
            assert "nan" not in text


def test_importing_and_counting_load_only_the_standard_library():
    script = """
import sys
before = set(sys.modules)
import streamprf
window = streamprf.TimeWindow(streamprf.BinaryCounter(), "1m")
window.update(1, 1, 0.5, t=0)
str(window), window._repr_html_()
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["streamprf"]
