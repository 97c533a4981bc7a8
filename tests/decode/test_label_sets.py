"""Sets of labels, however a cell spells them."""

import random

import numpy as np
import pyarrow as pa
import pytest

from streamprf.decode.values.column import Bad, uniform_lists
from streamprf.decode.values.labels import LabelRules
from streamprf.decode.values.sets import read_sets
from streamprf.errors import UserError
from tests.support import cells, pairs


def test_label_sets_in_every_form(folder):
    forms = [["a", "b"], "a|b", "b | a", '["b", "a", "a"]', "['a', 'b']", {"a": True, "b": 1, "c": False}]
    line = folder.read(pairs(*((form, ["a", "b"]) for form in forms), ([], [])), task="multilabel").last
    assert (line["n"], line["accuracy"], list(line["classes"])) == (7, 1, ["a", "b"])


def test_vectors_of_0_and_1_need_their_positions_named(folder):
    rows = pairs(([1, 0, 1], [0, 1, 1]), ([True, False, False], [False, False, True]))
    with pytest.raises(UserError, match="name each position in labels"):
        folder.read(rows, task="multilabel")
    assert cells(folder.run("log", task="multilabel", labels=["a", "b", "c"]).last) == (1, 2, 2, 1)


def test_label_sets_as_numpy_and_python_print_them(folder):
    printed = [
        (np.array(["a", "it's b"]), ["a", "it's b"]),
        (np.array([7, 12]), [7, 12]),
        (set(), []),
        ((), []),
    ]
    line = folder.read(pairs(*((str(truth), guess) for truth, guess in printed)), task="multilabel").last
    assert (line["n"], line["accuracy"], list(line["classes"])) == (4, 1, ["12", "7", "a", "it's b"])


def test_vectors_are_not_mixed_with_the_labels_0_and_1(folder):
    result = folder.read(pairs(([1], [0]), ([1, 1], [0, 0])), task="multilabel", labels=[0, 1])
    assert (result.last["rejected"], "other names than 0 and 1" in result.said) == (1, True)


def test_a_state_keeps_the_order_that_names_a_vectors_positions(folder):
    folder.read(pairs(([1, 0], [1, 1])), task="multilabel", labels=["a", "b"], state="state")
    with pytest.raises(UserError, match="was counted with labels"):
        folder.run("log", task="multilabel", labels=["b", "a"], state="state")


def test_an_empty_cell_predicts_no_labels(folder):
    assert cells(folder.read("y_true,y_pred\na|b,\n", task="multilabel").last) == (0, 0, 2, 0)


@pytest.mark.parametrize("text", ["{a,b c}", "[a, b c]", '{a,"b c"}', "(np.str_('a'), np.str_('b c'))"])
def test_lists_of_other_writers(folder, text):
    line = folder.read(pairs((text, ["a", "b c"])), task="multilabel").last
    assert (line["accuracy"], list(line["classes"])) == (1, ["a", "b c"])


@pytest.mark.parametrize(
    "text", ["{1,0,1}", "{t,f,t}", "1|0|1", "(1, 0, 1)", "[1. 0. 1.]", "[ True False  True]"]
)
def test_vectors_of_other_writers(folder, text):
    assert folder.read(pairs((text, "a|c")), task="multilabel", labels=["a", "b", "c"]).last["accuracy"] == 1


@pytest.mark.parametrize(
    "text", ["[a b]", "[0 0 ... 0 1]", "[1, ..., 9]", "['a' 'b', 'c']", "[a, [b]]", "{a -> true}", "[a", "["]
)
def test_a_list_that_is_broken_or_ambiguous_is_rejected(folder, text):
    assert folder.read(pairs((text, "a"), ("(a)", "a")), task="multilabel").last["rejected"] == 1


def test_any_text_is_a_set_of_labels_or_is_refused_and_printed_lists_read_back():
    rng, rules = random.Random(0), LabelRules("multilabel")
    pieces = [*"[]{}(),:|'\" \\01a.-", "set", "np.str_(", "True", "..."]
    for _ in range(1000):
        text = rng.choice("[{(") + "".join(rng.choices(pieces, k=rng.randrange(9))) + rng.choice("]})")
        assert isinstance(rules.read(text), tuple | Bad), text
        labels = sorted({"x" + "".join(rng.choices(pieces, k=3)) + "y" for _ in range(2)})
        for printed in labels, tuple(labels), set(labels), np.array(labels), list(np.array(labels)):
            assert rules.read(str(printed)) == tuple(labels), printed


@pytest.mark.parametrize("items", [["a", "b", " a", "c", "1.0", "null", "0.5", "é", None], [0, 1, 2, 300]])
@pytest.mark.parametrize("labels", [None, ("a", "b", "2")])
def test_a_column_of_lists_is_read_as_its_cells_are(items, labels):
    rng, rules = random.Random(0), LabelRules("multilabel", labels=labels)
    for size in 1, 2, 3, 500:
        written = [rng.choices(items, k=rng.randrange(4)) for _ in range(size)] + [None]
        found = read_sets(uniform_lists(written), rules, "jsonl", blank_is_empty=False)
        want = list(map(rules.read, written))
        assert found.faults == {row: cell for row, cell in enumerate(want) if isinstance(cell, Bad)}
        assert found.column.tolist() == [None if isinstance(cell, Bad) else cell for cell in want]


def test_lists_of_a_fixed_size_may_have_gaps():
    column = pa.array([["x", "y"], ["b", "a"], None, ["c", "c"]], pa.list_(pa.string(), 2))[1:]
    found = read_sets(column, LabelRules("multilabel"), "parquet", blank_is_empty=False)
    assert found.column.tolist() == [("a", "b"), None, ("c",)]
