"""A run's guesses at its columns, checked against the rows."""

import io
import json
import random

import pandas as pd
import pytest

from streamprf.errors import UserError
from tests.support import as_csv, cells, recount


def make_events(count=200, seed=0):
    """Of a fair model, which decides at 0.5."""
    rng, events = random.Random(seed), []
    for _ in range(count):
        truth = int(rng.random() < 0.4)
        p = round(min(max(rng.gauss(0.3 + 0.4 * truth, 0.25), 0), 1), 3)
        events.append({"y_true": truth, "y_pred": int(p >= 0.5), "p": p, "sure": max(p, round(1 - p, 3))})
    return events


EVENTS = make_events()
FIELDS = {
    "truth": lambda e: e["y_true"],
    "word": lambda e: ("green", "ripe")[e["y_true"]],
    "decision": lambda e: e["y_pred"],
    "contrary": lambda e: 1 - e["y_pred"],
    "p": lambda e: e["p"],
    "logit": lambda e: round(6 * e["p"] - 3, 3),
    "sure": lambda e: e["sure"],
    "tag": lambda e: ("web", "app", "batch")[int(e["p"] * 1000) % 3],
}


def log_of(columns, events=EVENTS):
    """`columns` is like "label=truth prediction=p"."""
    kinds = dict(pair.split("=") for pair in columns.split())
    return [{name: FIELDS[kind](event) for name, kind in kinds.items()} for event in events]


def encode(rows, kind):
    if kind == "parquet":
        pd.DataFrame(rows).to_parquet(buffer := io.BytesIO())
        return buffer.getvalue()
    if kind == "logfmt":
        return "".join(" ".join(f"{key}={value}" for key, value in row.items()) + "\n" for row in rows)
    return as_csv(rows) if kind == "csv" else rows


@pytest.mark.parametrize("kind", ["csv", "jsonl", "logfmt", "parquet"])
@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ("target=truth prediction=p", "holds scores, not classes, so score is 'prediction'"),
        ("label=word label_id=truth prediction=decision", "so y_true is 'label_id'"),
        ("label=tag ground_truth=truth pred=decision", "so y_true is 'ground_truth'"),
        ("label=tag target=truth pred=decision", "so y_true is 'target'"),
        ("label=decision score=sure true_label=truth", "so y_pred is 'label' and y_true is 'true_label'"),
        ("label=decision score=p gold=truth", "goes with the score"),
        ("Label=decision Score=sure target=truth", "y_pred is 'Label'"),
        ("actual=truth predicted=decision prediction=sure", "y_pred is 'predicted'"),
        ("true_label=truth prediction_label=decision prediction_score=sure", "y_pred is 'prediction_label'"),
        ("yTest=truth predictedLabel=decision", "y_true is 'yTest'"),
    ],
)
def test_the_one_reading_that_the_rows_support_is_taken(folder, kind, columns, said):
    result = folder.read(encode(log_of(columns), kind))
    assert (cells(result.last), result.last["rejected"]) == (recount(EVENTS), 0)
    assert said in result.said


@pytest.mark.parametrize(
    ("columns", "settings", "key"),
    [
        ("label=word gold=truth label_id=truth obs=truth prediction=decision", {}, "columns.y_true"),
        ("label=truth target=truth prediction=decision", {}, "columns.y_true"),
        ("label=word prediction=decision", {"pos_label": "ripe"}, "no class in common"),
        ("label=word prediction=contrary score=p", {"pos_label": "ripe"}, "no class in common"),
        ("label=truth prediction=p probability=sure", {}, "columns.score"),
        ("label=truth prediction=logit", {}, "columns.score"),
        ("label=truth prediction=p", {"task": "multiclass"}, "holds scores"),
    ],
)
def test_several_readings_or_none_are_refused(folder, columns, settings, key):
    with pytest.raises(UserError, match=key):
        folder.read(log_of(columns), **settings)


@pytest.mark.parametrize(
    "columns",
    [
        "label=truth score=p pred_label=contrary",
        "label=truth gold=contrary prediction=decision output=contrary",
        "y_true=truth y_pred=decision score=sure label_id=tag",
    ],
)
@pytest.mark.parametrize("count", [1, 2, 5, 19, 200])
def test_usual_names_stand_without_a_warning(folder, columns, count):
    for seed in range(5):
        events = make_events(count, seed)
        result = folder.read(log_of(columns, events))
        assert (cells(result.last), "columns." in result.said) == (recount(events), False)


def test_a_few_spoilt_labels_do_not_make_scores(folder):
    rows = log_of("label=truth prediction=decision") + [{"label": 1, "prediction": 0.5}] * 2
    line = folder.read(rows).last
    assert (cells(line), line["rejected"]) == (recount(EVENTS), 2)


def test_fractional_classes_are_no_scores(folder):
    rows = [{"label": a, "pred": b} for a in (0.5, 1.5) for b in (0.5, 1.5)] * 9
    assert folder.read(rows, task="multiclass", labels=[0.5, 1.5]).last["n"] == 36


def test_named_columns_stand_with_a_warning(folder):
    rows, named = log_of("a=word b=decision label=truth"), {"y_true": "a", "y_pred": "b"}
    result = folder.read(rows, columns=named, task="multiclass")
    assert (result.last["f1"], "no class in common" in result.said) == (0, True)


@pytest.mark.parametrize("block", [64, 4096, 1 << 21])
def test_the_choice_does_not_depend_on_the_size_of_blocks(folder, block):
    events = sorted(make_events(3000), key=lambda event: event["p"] % 1 > 0)
    folder.block = block
    assert cells(folder.read(as_csv(log_of("target=truth prediction=p", events))).last) == recount(events)


def test_workers_read_by_the_same_choice(folder):
    events = make_events(1000) * 100
    folder.write("log.csv", log_of("target=truth prediction=p", events))
    assert cells(folder.call("run", "log.csv", "--jobs", 2).last) == recount(events)


def test_a_header_is_judged_when_its_rows_come(folder):
    header, _, body = as_csv(log_of("target=truth prediction=p")).partition("\n")
    folder.read(header + "\n", state="state")
    assert cells(folder.run(folder.append("log", body), state="state").last) == recount(EVENTS)


def test_the_columns_of_a_saved_state_stand(folder):
    folder.read(log_of("target=truth prediction=decision"), state="state")
    line = folder.run(folder.append("log", [{"target": 1, "prediction": 0.7}] * 50), state="state").last
    assert (cells(line), line["rejected"]) == (recount(EVENTS), 50)


def test_a_common_name_does_not_take_the_place_of_a_truth_yet_to_come(folder):
    early = [{"labels": {"app": "web"}, "y": event["p"], "pred": 1} for event in EVENTS * 10]
    rows = early + log_of("label=truth pred=decision")
    assert len(json.dumps(early)) > 1 << 16
    assert cells(folder.read(rows).last) == recount(EVENTS)


def test_a_finished_file_that_needs_a_time_tries_the_common_names(folder):
    result = folder.read("created_at,y_true,y_pred\n2025-03-01T10:00:00Z,1,1\n", windows=["1h"])
    assert result.last["time"] == "2025-03-01T10:00:00Z"


def scored(header, row):
    """100 rows of a truth, the model's score, its decision and an unrelated flag."""
    events = ((n % 2, 0.1 + 0.5 * (n % 2 ^ (n % 9 == 0)) + n / 1000, n // 2 % 2) for n in range(100))
    return (
        header
        + "\n"
        + "".join(row.format(y=y, p=p, d=int(p > 0.5), n=1 - y, x=x) + "\n" for y, p, x in events)
    )


def test_a_decision_called_label_draws_a_warning_that_names_the_likely_truth(folder):
    assert "if 'is_fraud' is the truth" in folder.read(scored("is_fraud,label,score", "{y},{d},{p}")).said


def test_a_perfect_model_keeps_its_truth_beside_an_unrelated_flag(folder):
    result = folder.read(scored("label,score,observed", "{d},{p},{x}"))
    assert (result.last["f1"], "warning" in result.said) == (1, False)


def test_classes_that_were_indexed_the_other_way_round(folder):
    assert folder.read(scored("label,indexedLabel,prediction", "{n},{y},{d}")).last["accuracy"] == 0.88


def test_scores_that_are_mostly_out_of_range_are_not_counted_by_the_rest(folder):
    with pytest.raises(UserError, match="set thresholds"):
        folder.read(scored("label,logit", "{y},{d}{x}.5"))
