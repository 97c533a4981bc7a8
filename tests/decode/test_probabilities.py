"""Probabilities by class give what scikit-learn makes of the same matrix."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import f1_score

from streamprf.errors import UserError
from tests.support import cells

CLASSES = ["red", "green", "blue"]
SHAPES = {
    "list": lambda p: {"p": p},
    "text": lambda p: {"p": json.dumps(p)},
    "numpy's text": lambda p: {"p": str(np.array(p))},
    "tensor": lambda p: {"p": {"shape": [1, 3], "data": p}},
    "mapping": lambda p: {"p": dict(zip(CLASSES, p, strict=True))},
    "objects": lambda p: {"p": [{"label": c, "score": s} for c, s in zip(CLASSES, p, strict=True)][::-1]},
    "columns": lambda p: dict(zip(CLASSES, p, strict=True)),
}


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_against_scikit_learn(folder, task, shape, kind):
    rng = np.random.default_rng(0)
    matrix, truth = rng.dirichlet([1, 1, 1], 60), rng.integers(3, size=60)
    rows = [{"y_true": CLASSES[y]} | SHAPES[shape](p) for y, p in zip(truth, matrix.tolist(), strict=True)]
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), folder / "log")
    else:
        folder.write("log", rows)
    job, expected = {
        "binary": ({"pos_label": "green"}, f1_score(truth == 1, matrix[:, 1] >= 0.5)),
        "multiclass": ({}, f1_score(truth, matrix.argmax(1), average="macro")),
        "multilabel": ({"threshold": 0.3}, f1_score(np.eye(3)[truth], matrix >= 0.3, average="macro")),
    }[task]
    columns = {"probabilities": CLASSES if shape == "columns" else "p"}
    line = folder.run("log", task=task, columns=columns, classes=CLASSES, **job).last
    assert (line["n"], line["f1"]) == (60, pytest.approx(expected))


@pytest.mark.parametrize("cell", [[0.2, 0.8], [0.8], 0.8, {"false": 0.2, "true": 0.8}, {"1": 1.0}])
def test_a_binary_score(folder, cell):
    rows = [{"y_true": 1, "p": cell}, {"y_true": 1, "p": {"0": 1.0}}]
    assert cells(folder.read(rows, columns={"probabilities": "p"}).last) == (1, 0, 1, 0)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (None, "missing"),
        ([], "numbers"),
        ([0.1, 0.2, 0.7], "classes has 2"),
        ([0.1, "x"], "not a number"),
        ([-3, 3], "outside [0, 1]"),
        ({"0": 0.4}, "positive"),
        ([{"label": "1"}], "a label and a score"),
    ],
)
def test_a_bad_cell_is_rejected_alone(folder, cell, cause):
    rows = [{"y_true": 1, "p": each} for each in ([0.1, 0.9], cell, [0.9, 0.1])]
    line = folder.read(rows, columns={"probabilities": "p"}, classes=[0, 1], input={"rejects": "bad"}).last
    (reject,) = folder.lines("bad")
    assert (cells(line), reject["line"]) == ((1, 0, 1, 0), 2)
    assert cause in reject["reason"]


def test_labels_name_the_positions_and_the_first_wins_a_tie(folder):
    rows = [{"y_true": "green", "p": [-2, 5, 5]}]
    assert (
        folder.read(rows, task="multiclass", columns={"probabilities": "p"}, labels=CLASSES).last["tp"] == 1
    )


def test_a_logged_prediction_wins(folder):
    rows = [{"y_true": 1, "said": 1, "p": [0.9, 0.1]}]
    assert folder.read(rows, columns={"y_pred": "said", "probabilities": "p"}).last["tp"] == 1


def test_unnamed_positions_beside_named_truth_are_refused(folder):
    rows = [{"y_true": "red", "p": [0.9, 0.1]}]
    with pytest.raises(UserError, match="in classes"):
        folder.read(rows, task="multiclass", columns={"probabilities": "p"})


@pytest.mark.parametrize("job", [{"task": "multiclass"}, {"pos_label": 1}])
def test_classes_that_count_from_one_need_naming(folder, job):
    def read(truths, **classes):
        rows = [{"y_true": truth, "p": [0.9, 0.1]} for truth in truths]
        return folder.read(rows, columns={"probabilities": "p"}, **classes, **job)

    with pytest.raises(UserError, match="in classes"):
        read([1, 2])
    assert read([1, 2], classes=[1, 2]).last["accuracy"] == read([0, 1]).last["accuracy"] == 0.5


@pytest.mark.parametrize("truths", [[-1, 0, 1], [0, 2, 10]])
def test_as_many_classes_under_other_numbers_need_naming(folder, truths):
    rows = [{"y_true": truth, "p": list(row)} for truth, row in zip(truths, np.eye(3), strict=True)]
    job = {"task": "multiclass", "columns": {"probabilities": "p"}}
    with pytest.raises(UserError, match=f"may be '{truths[0]}' to '{truths[-1]}'"):
        folder.read(rows, **job)
    assert folder.read(rows, classes=truths, **job).last["accuracy"] == 1


@pytest.mark.parametrize(("truths", "job"), [([-1, 1], {"pos_label": 1}), (["no", "yes"], {})])
def test_two_positions_need_no_names_where_the_second_is_the_positive(folder, truths, job):
    rows = [{"y_true": truth, "p": list(row)} for truth, row in zip(truths, np.eye(2), strict=True)]
    assert cells(folder.read(rows, columns={"probabilities": "p"}, **job).last) == (1, 0, 0, 1)


def test_score_of_is_refused(folder):
    with pytest.raises(UserError, match="name their order in classes"):
        folder.read("", columns={"probabilities": "p"}, score_of="negative")
