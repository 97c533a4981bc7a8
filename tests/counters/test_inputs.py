"""What may be given as a label, a column, a matrix or a setting, and what is said about the rest."""

import enum
import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamprf import BinaryCounter, MulticlassCounter, MultilabelCounter, ThresholdCounter

INTEGERS = [np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64]


def batched(counter, *columns):
    counter.update_many(*columns)
    return counter


def one_by_one(counter, *columns):
    for event in zip(*columns, strict=True):
        counter.update(*event)
    return counter


@pytest.mark.parametrize("dtype", [*INTEGERS, bool, np.float16, np.float32, float, object])
@pytest.mark.parametrize("make", [BinaryCounter, MulticlassCounter, ThresholdCounter])
def test_every_numeric_type_counts_alike(make, dtype):
    for rows in 5, 100:
        columns = np.random.default_rng(0).integers(2, size=(3, rows))
        plain = one_by_one(make(), *columns.tolist())
        assert batched(make(), *columns.astype(dtype)) == plain == one_by_one(make(), *columns.astype(dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_labels_at_the_ends_of_their_type_keep_their_values(dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    for values in [low, high], [high - 1, high], [low, low + 2]:
        y_true, y_pred = values * 2500, sorted(values * 2500)
        found = batched(MulticlassCounter(), np.array(y_true, dtype), np.array(y_pred, dtype))
        assert found == one_by_one(MulticlassCounter(), y_true, y_pred)


@pytest.mark.parametrize("classes", [15, 16, 17, 300])
def test_batches_of_many_classes_equal_single_updates(classes):
    rng = np.random.default_rng(0)
    columns = *rng.integers(classes, size=(2, 5000)), rng.lognormal(0, 3, 5000)
    assert batched(MulticlassCounter(), *columns) == one_by_one(MulticlassCounter(), *columns)
    assert batched(MulticlassCounter(), *columns[:2]) == one_by_one(MulticlassCounter(), *columns[:2])


def test_integer_weights_beyond_floats_stay_exact_in_an_array():
    assert batched(BinaryCounter(), [1] * 50, [1] * 50, np.full(50, 2**53 + 1)).tp == 50 * (2**53 + 1)


def test_other_numbers_serve_as_weights():
    weights = [Fraction(1, 2), Decimal("0.25"), np.float32(2), True]
    for count in batched, one_by_one:
        assert count(BinaryCounter(), [1] * 4, [1] * 4, weights).tp == 3.75


def test_labels_come_back_as_plain_values():
    word, number = enum.StrEnum("Word", ["cat"]), enum.IntEnum("Number", {"five": 5})
    labels = [np.str_("b"), word.cat, number.five, np.int8(3), 2.0, np.True_, "3a"]
    for count in batched, one_by_one:
        assert repr(list(count(MulticlassCounter(), labels, labels).per_class())) == (
            "[True, 2, 3, 5, '3a', 'b', 'cat']"
        )


CATEGORICAL = [
    pd.Categorical,
    lambda values: pd.Series(values, dtype="string"),
    lambda values: pl.Series(values, dtype=pl.Categorical),
    lambda values: pa.array(values).dictionary_encode(),
    lambda values: pa.chunked_array([pa.array(values).dictionary_encode()]),
]


@pytest.mark.parametrize("column", CATEGORICAL)
def test_categorical_columns_count_by_value(column):
    y_true, y_pred = list("abca"), list("cbaa")
    assert batched(MulticlassCounter(), column(y_true), column(y_pred)) == one_by_one(
        MulticlassCounter(), y_true, y_pred
    )


@pytest.mark.parametrize(
    "column",
    [
        *(column(["a", None]) for column in CATEGORICAL),
        *(column([value, None]) for column in (pd.array, pl.Series, pa.array) for value in (1, True, "a")),
        pa.chunked_array([pa.array([1, None]).dictionary_encode()]),
        np.ma.array([1, 0], mask=[False, True]),
        np.array([1, math.nan]),
    ],
)
def test_a_null_in_a_column_is_refused_with_its_row(column):
    with pytest.raises(ValueError, match=r"y_pred\[1\]=.* missing"):
        MulticlassCounter().update_many([1, 1], column)


def test_a_masked_value_is_missing_on_its_own_too():
    with pytest.raises(ValueError, match="missing"):
        BinaryCounter().update(np.ma.masked, 1)


@pytest.mark.parametrize("column", ["11", 1, None, {0, 1}, {0: 1, 1: 1}, np.ones((2, 2)), np.array(1)])
def test_what_is_no_column_is_refused(column):
    with pytest.raises(ValueError, match=r"^y_true.*; give"):
        BinaryCounter().update_many(column, [1, 1])


@pytest.mark.parametrize("label", [2, "1", "yes"])
def test_other_binary_labels_need_pos_label(label):
    with pytest.raises(ValueError, match=f"{label!r} is not a binary label.*pos_label"):
        BinaryCounter().update(label, 1)


class TestMultilabel:
    NAMES = tuple("abcdefghij")  # more than the eight bits of one byte

    def sets(self, matrix, names):
        return [{name for name, flag in zip(names, row, strict=True) if flag} for row in matrix]

    def test_sets_lists_and_flags_are_the_same_event(self):
        forms = [
            {"a", "b"},
            ["b", "a", "b"],
            ("a", "b"),
            {"a": True, "b": 1, "c": False},
            np.array(["a", "b"]),
        ]
        plain = one_by_one(MultilabelCounter(), [["a", "b"]] * 5, [["a"]] * 5)
        for count in batched, one_by_one:
            assert count(MultilabelCounter(), forms, [["a"]] * 5) == plain

    @pytest.mark.parametrize("rows", [0, 5, 100])
    @pytest.mark.parametrize("dtype", [int, bool, float])
    def test_a_bare_matrix_names_its_columns_by_number_or_by_the_declared_labels(self, rows, dtype):
        sides = np.random.default_rng(0).integers(2, size=(2, rows, 10)).astype(dtype)
        for labels, names in (None, range(10)), ([7, 2], range(10)), (self.NAMES[::-1], self.NAMES[::-1]):
            plain = one_by_one(MultilabelCounter(labels=labels), *(self.sets(side, names) for side in sides))
            assert batched(MultilabelCounter(labels=labels), *sides) == plain
            assert batched(MultilabelCounter(labels=labels), *map(np.asfortranarray, sides)) == plain

    @pytest.mark.parametrize("rows", [0, 5, 100])
    @pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
    def test_frames_are_matched_by_column_name(self, rows, frame):
        rng = np.random.default_rng(0)
        y_true, y_pred, w = *rng.integers(2, size=(2, rows, 10)), rng.random(rows)
        truth = frame(dict(zip(self.NAMES, y_true.T, strict=True)))
        guess = frame(dict(zip(self.NAMES[::-1], y_pred.T[::-1].astype(bool), strict=True)))
        plain = one_by_one(
            MultilabelCounter(), self.sets(y_true, self.NAMES), self.sets(y_pred, self.NAMES), w
        )
        assert batched(MultilabelCounter(), truth, guess, w) == plain

    def test_a_frame_without_names_is_a_bare_matrix(self):
        sides = np.eye(2), 1 - np.eye(2)
        counter = batched(MultilabelCounter(labels=["a", "b"]), *map(pd.DataFrame, sides))
        assert (counter, counter.fp) == (batched(MultilabelCounter(labels=["a", "b"]), *sides), 2)

    @pytest.mark.parametrize(
        "row", [np.array([True, False]), np.array([1, 0, 1]), pd.Series({"a": True}), [True, False]], ids=repr
    )
    def test_a_row_of_a_matrix_is_not_taken_for_labels(self, row):
        with pytest.raises(ValueError, match="row of an indicator matrix"):
            MultilabelCounter().update(row, {"a"})

    @pytest.mark.parametrize("labels", [None, [0, 1], [1, 2, 3]])
    @pytest.mark.parametrize("row", [list, tuple, np.array])
    def test_two_opposite_flags_are_not_taken_for_the_labels_0_and_1(self, row, labels):
        counter = MultilabelCounter(labels=labels)
        with pytest.raises(ValueError, match="rows of an indicator matrix"):
            counter.update(row([0, 1]), row([1, 0]))
        with pytest.raises(ValueError, match="rows of an indicator matrix"):
            counter.update_many([row([0, 1]), row([1, 0])], [row([0, 1]), row([0, 1])])
        with pytest.raises(ValueError, match="rows of an indicator matrix"):
            counter.update_many([row([0, 1]), row([1, 0])], [{1}, {1}])
        assert counter.n == 0

    def test_the_labels_0_and_1_count_where_they_cannot_be_flags(self):
        assert batched(MultilabelCounter(), [{0, 1}, [0, 1], [1, 0]], [[1, 0], [0, 1], [1]]).tp == 5
        assert batched(MultilabelCounter(labels=range(3)), [[0, 1]], [[1, 0]]).tp == 2
        counter = batched(MultilabelCounter(), [[0, 1], [2]], [[1, 0], [2]])
        counter.update([1, 0], [0, 1])
        assert counter.tp == 5

    def test_nested_lists_of_flags_need_labels_for_their_positions(self):
        for column in list, pd.Series, pl.Series, pa.array:
            sides = column([[0, 1, 1]]), column([[1, 1, 0]])
            with pytest.raises(ValueError, match="matrix as an array"):
                batched(MultilabelCounter(), *sides)
            counter = batched(MultilabelCounter(labels=list("abc")), *sides)
            assert (counter.tp, counter.fp, counter.fn) == (1, 1, 1)

    @pytest.mark.parametrize(
        ("y_true", "y_pred", "labels", "message"),
        [
            (np.eye(2), np.eye(2) * 0.9, None, "only 0 and 1"),
            (np.eye(2), np.eye(2) * 2, None, "only 0 and 1"),
            (np.eye(2), np.eye(2) * math.nan, None, "only 0 and 1"),
            (np.eye(2), np.ma.array(np.eye(2), mask=np.eye(2)), None, "only 0 and 1"),
            (np.eye(2), np.ones((2, 3)), None, "same columns"),
            (pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [1]}), None, "same columns"),
            (np.eye(2), np.eye(2), ["a", "b", "c"], "2 columns for 3 labels"),
            (pd.DataFrame({"a": [1]}), pd.DataFrame({"a": [0]}), ["x"], "none is among labels"),
            ([{"a"}, {"b"}], np.eye(2), None, "only by number"),
            ([[True, False]], [[False, True]], None, "indicator matrix"),
            (["ab"], [["a"]], None, "not a set of labels"),
            ([{"a": 0.9}], [["a"]], None, "ThresholdCounter"),
            ([{"a": 2}], [["a"]], None, "True or False"),
            ([["a"]], [iter([None])], None, "missing"),
        ],
    )
    def test_what_is_ambiguous_is_refused(self, y_true, y_pred, labels, message):
        with pytest.raises(ValueError, match=message):
            MultilabelCounter(labels=labels).update_many(y_true, y_pred)


@pytest.mark.parametrize(
    ("mistake", "name"),
    [
        (lambda: BinaryCounter(pos_label=0.5), "pos_label"),
        (lambda: MulticlassCounter(labels="ab"), "labels"),
        (lambda: MulticlassCounter(labels=[]), "labels"),
        (lambda: MultilabelCounter(labels=["a", "a"]), "labels"),
        (lambda: BinaryCounter().fbeta(-1), "beta"),
        (lambda: BinaryCounter().fbeta(math.nan), "beta"),
        (lambda: BinaryCounter().fbeta("2"), "beta"),
        (lambda: BinaryCounter().precision(zero_division="warn"), "zero_division"),
        (lambda: MulticlassCounter().f1(zero_division=0.5), "zero_division"),
        (lambda: MulticlassCounter().f1(average="samples"), "average"),
        (lambda: MultilabelCounter().recall(average=None), "average"),
    ],
)
def test_bad_settings_are_refused_by_name(mistake, name):
    with pytest.raises(ValueError, match=f"^{name}="):
        mistake()


def test_declared_labels_set_the_order_of_results_but_merge_in_any_order():
    total = MulticlassCounter(labels=["b", "a"]) + MulticlassCounter(labels=["a", "b"])
    assert list(total.per_class()) == ["b", "a"]


def test_scalars_of_other_kinds_serve_as_labels_and_scores():
    assert list(MulticlassCounter(labels=pa.array(["b", "a"])).per_class()) == ["b", "a"]
    for count in batched, one_by_one:
        sweep = count(ThresholdCounter(thresholds=pa.array([0.7, 0.8])), [1], [Decimal("0.7")])
        assert (sweep.at(0.7).tp, sweep.at(0.8).tp) == (1, 0)


def test_a_pickle_holds_none_of_the_callers_labels():
    local = enum.IntEnum("Local", {"no": 0, "yes": 1})  # which cannot be pickled
    counter = one_by_one(BinaryCounter(), [local.yes, local.no], [local.yes, local.yes])
    twin = pickle.loads(pickle.dumps(counter))
    with pytest.raises(ValueError, match="missing"):
        twin.update(None, None)
    assert (twin, twin.tp, twin.fp) == (counter, 1, 1)
