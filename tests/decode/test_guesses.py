"""A run's guesses at its columns, checked against the rows."""

import io
import json
import random

import pandas as pd
import pytest

from streamprf.decode.choose import Unsettled, choose
from streamprf.decode.formats.sample import Sample
from streamprf.decode.roles import Wanted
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
        ("target=truth prediction=p", "score is 'prediction'"),
        ("label=word label_id=truth prediction=decision", "y_true is 'label_id'"),
        ("label=tag ground_truth=truth pred=decision", "y_true is 'ground_truth'"),
        ("label=tag target=truth pred=decision", "y_true is 'target'"),
        ("label=decision score=sure true_label=truth", "y_pred is 'label'"),
        ("label=decision score=p gold=truth", "against 'label' as y_true"),
        ("Label=decision Score=sure target=truth", "y_pred is 'Label'"),
        ("actual=truth predicted=decision prediction=sure", "y_pred is 'predicted'"),
        ("true_label=truth prediction_label=decision prediction_score=sure", "y_pred is 'prediction_label'"),
        ("yTest=truth predictedLabel=decision", "y_true is 'yTest'"),
        ("Actual_Churn=truth Predicted_Churn=decision", "y_true is 'Actual_Churn'"),
        (
            "intent_label=truth score=sure predicted_intent_label=decision",
            "y_pred is 'predicted_intent_label'",
        ),
        ("target=truth churn_probability=p", "score is 'churn_probability'"),
        ("label=truth score=logit proba=p", "score is 'proba'"),
        ("label=truth score=p output=tag", "score is 'score'"),
    ],
)
def test_the_one_reading_that_the_rows_support_is_taken(folder, kind, columns, said):
    result = folder.read(encode(log_of(columns), kind))
    assert (cells(result.last), result.last["rejected"]) == (recount(EVENTS), 0)
    assert said in result.said


@pytest.mark.parametrize(
    ("columns", "settings", "key"),
    [
        ("label=word gold=truth ground_truth=contrary prediction=decision", {}, "columns.y_true"),
        ("label=truth target=truth prediction=decision", {}, "columns.y_true"),
        ("actual_churn=truth actual_fraud=contrary pred=decision", {}, "'actual_churn' and 'actual_fraud'"),
        ("label=truth score=p shadow_prediction=truth", {}, "another model's"),
        ("is_fraud=truth label=decision score=p", {}, "'is_fraud' and 'label'"),
        ("label=truth prediction=p probability=sure", {}, "columns.score"),
    ],
)
def test_several_readings_or_none_are_refused(folder, columns, settings, key):
    with pytest.raises(UserError, match=key):
        folder.read(log_of(columns), **settings)


@pytest.mark.parametrize(
    "columns",
    [
        "label=truth score=sure pred_label=decision",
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
    line = folder.run(folder.append("log", [{"target": 1, "prediction": 0.7}] * 5), state="state").last
    assert (cells(line), line["rejected"]) == (recount(EVENTS), 5)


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


def test_a_perfect_model_keeps_its_truth_beside_an_unrelated_flag(folder):
    result = folder.read(scored("label,score,observed", "{d},{p},{x}"))
    assert (result.last["f1"], "warning" in result.said) == (1, False)


def test_classes_that_were_indexed_the_other_way_round(folder):
    assert folder.read(scored("label,indexedLabel,prediction", "{n},{y},{d}")).last["accuracy"] == 0.88


SOUGHT = Wanted(sought=("y_true", "y_pred", "score"))


def chosen(rows):
    return choose(SOUGHT, Sample(rows)).columns


@pytest.mark.parametrize("name", ["prediction", "predicted_label", "predicted_ripeness"])
def test_a_decision_in_other_terms_is_not_replaced_by_the_score(name):
    rows = [{"label": e["y_true"], name: f"LABEL_{e['y_pred']}", "score": e["sure"]} for e in EVENTS]
    assert chosen(rows) == {"y_true": "label", "y_pred": name}


@pytest.mark.parametrize("count", [1, 3, 30, 200])
@pytest.mark.parametrize("output", ["score", "prediction"])
def test_remarks_on_a_label_or_a_prediction_are_not_taken_for_them(count, output):
    rows = [
        {
            "prediction_id": n,
            "prediction_time": f"2025-03-01T10:00:{n % 60:02}",
            "predicted_at": "2025-03-01",
            "prediction_correct": event["y_true"] == event["y_pred"],
            "prediction_cached": n % 3 == 0,
            "label_source": "review",
            "has_label": True,
            "target_url": f"/page/{n}",
            "credit_score": 500 + n,
            "label": event["y_true"],
            output: event["p" if output == "score" else "y_pred"],
        }
        for n, event in enumerate(EVENTS[:count])
    ]
    assert list(chosen(rows).values()) == ["label", output]


def test_a_remark_does_not_stand_in_for_a_missing_truth():
    rows = [
        {"label_verified": n % 2, "storage_class": "cold", "pred": e["y_pred"]} for n, e in enumerate(EVENTS)
    ]
    assert chosen(rows) == {"y_pred": "pred"}


def test_a_rare_truth_beside_a_decision_called_label_is_noticed():
    rows = [
        {"is_fraud": int(n < 4), "label": int(0 < n < 5), "score": 0.9 if 0 < n < 5 else 0.1}
        for n in range(200)
    ]
    with pytest.raises(Unsettled) as refusal:
        chosen(rows)
    assert (refusal.value.key, refusal.value.candidates) == ("columns.y_true", ["is_fraud", "label"])


def test_a_short_log_with_a_decision_called_label():
    rows = log_of("label=decision score=p true_label=truth", EVENTS[:12])
    assert chosen(rows) == {"y_true": "true_label", "y_pred": "label"}


def test_a_cell_that_is_a_name_by_chance_is_no_sign_of_a_header():
    assert (SOUGHT.recognises(["ann", "Y", "gold"]), SOUGHT.is_header(["ann", "Y", "gold"])) == (0, False)
    assert (SOUGHT.recognises(["Y", "y_hat"]), SOUGHT.is_header(["Y", "y_hat"])) == (2, True)


def test_names_that_only_mention_a_role_are_taken_where_their_rows_agree():
    rows = log_of("label_churn=truth prediction_churn=decision")
    assert chosen(rows) == {"y_true": "label_churn", "y_pred": "prediction_churn"}


def test_a_row_of_words_that_could_be_names_is_counted(folder):
    text = "event,label,pred\n" + "prediction,Y,N\nprediction,true,false\n" * 3
    assert cells(folder.read(text).last) == (0, 0, 6, 0)


def test_parquet_is_judged_by_all_the_columns_that_matter(folder):
    with pytest.raises(UserError, match="'is_fraud' and 'label'"):
        folder.read(encode(log_of("is_fraud=truth label=decision score=p"), "parquet"))
    rows = log_of("label=truth predicted_label=decision score=sure")
    assert cells(folder.read(encode(rows, "parquet")).last) == recount(EVENTS)
