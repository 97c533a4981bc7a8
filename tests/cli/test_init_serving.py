"""`init` on the logs of serving stacks: what it prints is run and recounted. `check` shows the same."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from sklearn.metrics import f1_score

from streamprf.errors import UserError
from tests.cli.test_init import draft_of, guess, run_guess
from tests.decode.test_guesses import EVENTS
from tests.sources.test_folders import ROWS, partition
from tests.support import ROOT, as_csv, cells, jsonl, recount

ACCESS = 'INFO:     127.0.0.1:5 - "POST /predict?v=2 HTTP/1.1" 200 OK\n'
NUMBERED = [event | {"id": f"e{number}"} for number, event in enumerate(EVENTS)]
LABELS = [{"id": event["id"], "label": event["y_true"]} for event in NUMBERED]
BATCHES = [
    part for at in range(0, len(EVENTS), 5) for part in (NUMBERED[at : at + 2], NUMBERED[at + 2 : at + 5])
]
COLOURS = ["blue", "green", "red"]


def column(batch, key):
    return [event[key] for event in batch]


def both(event):
    return [round(1 - event["p"], 6), event["p"]]


def tensor(name, rows):
    data = [value for row in rows for value in row]
    return {"name": name, "shape": [len(rows), len(rows[0])], "datatype": "FP32", "data": data}


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def coloured(count=150):
    rng = random.Random(0)
    for truth in rng.choices(COLOURS, k=count):
        weights = [rng.random() + 0.5 * (colour == truth) for colour in COLOURS]
        yield truth, [round(weight / sum(weights), 4) for weight in weights]


SHAPES = {
    "lists": lambda b: {"y_true": column(b, "y_true"), "y_pred": column(b, "y_pred")},
    "scores": lambda b: {"labels": column(b, "y_true"), "scores": column(b, "p")},
    "matrix": lambda b: {"labels": column(b, "y_true"), "probas": list(map(both, b))},
    "objects": lambda b: {"n": len(b), "rows": [{"label": e["y_true"], "score": e["p"], "k": 1} for e in b]},
    "tensor": lambda b: {"y": column(b, "y_true"), "outputs": [tensor("output-0", list(map(both, b)))]},
    "classes": lambda b: {
        "y": column(b, "y_true"),
        "outputs": [tensor("predict", [[e["y_pred"]] for e in b])],
    },
}


@pytest.mark.parametrize(
    "write",
    [jsonl, parquet, lambda rows: as_csv([{k: json.dumps(v) for k, v in row.items()} for row in rows])],
)
@pytest.mark.parametrize("shape", SHAPES)
def test_batches(folder, shape, write):
    assert cells(run_guess(folder, write(list(map(SHAPES[shape], BATCHES))))[0]) == recount(EVENTS)


def test_a_response_with_classes_and_probabilities(folder):
    rows = [SHAPES["classes"](batch) for batch in BATCHES]
    for row, batch in zip(rows, BATCHES, strict=True):
        row["outputs"].append(tensor("predict_proba", list(map(both, batch))))
    line, _ = run_guess(folder, rows)
    assert (cells(line), "average_precision" in line) == (recount(EVENTS), True)


def test_truths_in_a_tensor(folder):
    rows = [SHAPES["lists"](batch) for batch in BATCHES]
    rows = [row | {"y_true": {"shape": [len(row["y_true"])], "data": row["y_true"]}} for row in rows]
    assert cells(run_guess(folder, rows)[0]) == recount(EVENTS)


def test_a_list_without_its_star_is_told_of_it(folder):
    log = folder.write("log", [{"y_true": [1, 0], "y_pred": [1, 1]}])
    assert "[*]" in folder.call("run", log, status=1).said


def test_a_row_is_not_taken_for_the_header_of_batches(folder):
    rows = [{"event": "prediction"} | SHAPES["matrix"](batch) for batch in BATCHES]
    assert cells(run_guess(folder, as_csv(rows))[0]) == recount(EVENTS)


def test_other_lines_that_no_key_sets_apart(folder):
    assert "input.where" in draft_of(folder, "".join(jsonl([row]) + ACCESS for row in ROWS)).problem


def test_batches_of_words_are_no_label_sets(folder):
    line, _ = run_guess(folder, [{"label": ["a", "a", "b"], "pred": ["a", "b", "b"]}] * 3)
    assert (line["n"], line["accuracy"]) == (9, pytest.approx(2 / 3))


BY_CLASS = {
    "list": lambda p: {"out": p},
    "mapping": lambda p: {"probabilities": dict(zip(COLOURS, p, strict=True))},
    "ranking": lambda p: {
        "output": [{"label": c, "score": s} for s, c in sorted(zip(p, COLOURS, strict=True))]
    },
    "columns": lambda p: dict(zip(COLOURS, p, strict=True)) | {"latency": 0.2},
    "prefixed": lambda p: {f"prob_{c}": s for c, s in zip(COLOURS, p, strict=True)},
}


@pytest.mark.parametrize("write", [jsonl, as_csv, parquet])
@pytest.mark.parametrize("shape", BY_CLASS)
def test_probabilities(folder, shape, write):
    truths, rows = zip(*coloured(), strict=True)
    line, _ = run_guess(folder, write([{"label": t} | BY_CLASS[shape](p) for t, p in coloured()]))
    assert line["f1"] == pytest.approx(
        f1_score(truths, [COLOURS[p.index(max(p))] for p in rows], average="macro")
    )


@pytest.mark.parametrize(
    ("render", "message"),
    [
        (lambda p: p[::-1], "swapped"),
        (lambda p: [*p, 0], "name their positions"),
        (lambda p: {f"LABEL_{at}": share for at, share in enumerate(p)}, "only others"),
    ],
)
def test_classes_that_do_not_fit_are_refused(folder, render, message):
    with pytest.raises(UserError, match=message):
        guess(folder, [{"label": truth, "probas": render(p)} for truth, p in coloured()])


@pytest.mark.parametrize("names", [("ham", "spam"), ("1", "2"), ("no", "yes")])
def test_two_probabilities_are_taken_in_the_order_of_their_classes(folder, names):
    rows = [{"label": names[e["y_true"]], "probas": both(e)} for e in EVENTS]
    assert cells(run_guess(folder, rows)[0]) == recount(EVENTS)


@pytest.mark.parametrize("names", [[-1, 0, 1], [0, 2, 10], [1, 2, 3]])
def test_numbered_classes_are_taken_in_their_order(folder, names):
    rows = [{"label": names[COLOURS.index(truth)], "probas": p} for truth, p in coloured()]
    hits = [COLOURS[p.index(max(p))] == truth for truth, p in coloured()]
    assert run_guess(folder, rows)[0]["accuracy"] == pytest.approx(sum(hits) / len(hits))


def test_probabilities_beside_a_decision_give_the_score(folder):
    rows = [{"label": e["y_true"], "pred": int(e["p"] > 0.3), "probas": both(e)} for e in EVENTS]
    line, _ = run_guess(folder, rows)
    assert (line["tp"] + line["fp"], "average_precision" in line) == (sum(column(rows, "pred")), True)


@pytest.mark.parametrize(
    "render", [json.dumps, repr, lambda row: " ".join(f"{key}={value}" for key, value in row.items())]
)
def test_other_lines_are_ignored(folder, render):
    rows = [{"event": "scored", "y_true": e["y_true"], "y_pred": e["y_pred"]} for e in EVENTS]
    text = render({"event": "ready"}) + "\n" + "".join(render(row) + "\n" + ACCESS for row in rows)
    line, config = run_guess(folder, text)
    assert (cells(line), line["ignored"]) == (recount(EVENTS), len(rows) + 1)
    assert config["input"]["where"] == {"event": ["scored"]}


def test_a_plain_log_gets_no_where(folder):
    assert "where" not in guess(folder, [row | {"event": "scored"} for row in ROWS])[0]["input"]


def test_a_feature_is_not_selected_by(folder):
    rows = [row | {"type": ("debit", "credit")[at % 2]} for at, row in enumerate(ROWS)]
    assert "where" not in guess(folder, "Started\n" + jsonl(rows))[0]["input"]


def test_predictions_of_another_shape_are_not_left_out_unsaid(folder):
    rows = [{"event": "batch"} | SHAPES["lists"](batch) for batch in BATCHES]
    _, warnings = guess(folder, [*rows, {"event": "single", "y_true": 1, "prediction": 1}])
    assert "leaves out records with 'prediction'" in warnings[0].replace('"', "'")


def test_the_time_in_a_prefix(folder):
    lines = [
        f"2025-03-01 10:{at // 60:02}:{at % 60:02},000 INFO " + jsonl([{"y_true": 1, "y_pred": at % 2}])
        for at in range(200)
    ]
    assert run_guess(folder, "".join(lines))[0]["time"] == "2025-03-01T10:03:20Z"  # the next boundary


@pytest.mark.parametrize("delimiter", [",", "\t", "  "])
def test_text_without_a_header(folder, delimiter):
    text = "".join(f"{e['id']}{delimiter}{e['y_true']}{delimiter}{e['y_pred']}\n" for e in NUMBERED)
    config, warnings = guess(folder, text)
    assert (cells(folder.run(**config).last), "no header" in warnings[0]) == (recount(EVENTS), True)


def test_unknown_names_are_not_taken_for_a_row(folder):
    with pytest.raises(UserError, match="no column looks like"):
        guess(folder, as_csv([{"foo": e["y_true"], "bar": e["y_pred"]} for e in EVENTS]))


def test_a_folder(folder):
    partition(folder, "lake", "model", ROWS, "parquet")
    text = folder.call("init", "lake").out
    result = folder.run(**yaml.safe_load(text.replace("# group_by", "group_by")))
    assert cells(result.last) == recount(ROWS)
    assert {line["group"].get("model") for line in result.lines} == {None, "old", "new"}
    assert "its folders give: model=new" in folder.call("check", "config.yaml").out


@pytest.mark.parametrize(
    ("name", "log", "truth"),
    [("fastapi", "fastapi.log", "fastapi.log"), ("kserve", "kserve.jsonl", "labels")],
)
def test_the_samples_give_what_their_configs_do(folder, name, log, truth):
    samples = ROOT / "examples/serving"
    labels = (samples / "kserve-labels.csv").read_text().replace("species", "label")
    line, _ = run_guess(
        folder, (samples / log).read_text(), labels if truth == "labels" else (samples / truth).read_text()
    )
    expected = folder.call("run", ROOT / f"configs/{name}.yaml").last
    assert (line["n"], line["accuracy"]) == (expected["n"], expected["accuracy"])


def test_requests_of_one_row_are_joined_by_their_id(folder):
    log = [{"id": event["id"], "outputs": [tensor("predict_proba", [both(event)])]} for event in NUMBERED]
    config, warnings = guess(folder, log, as_csv(LABELS))
    assert (cells(folder.run(**config).last), "[0]" in warnings[0]) == (recount(EVENTS), True)


def test_hints_for_a_fraud_feed_and_two_models(folder):
    log = [{"id": e["id"], "model": model, "pred": e["y_pred"]} for e in NUMBERED for model in "ab"]
    draft = draft_of(folder, log, as_csv([row for row in LABELS if row["label"]]))
    text, warnings = draft.text(), draft.warnings
    assert ["truth.default" in warnings[0], "truth.for_each" in warnings[1]] == [True, True]
    config = yaml.safe_load(text.replace("# default", "default").replace("# for_each", "for_each"))
    assert cells(folder.run(**config).last) == recount(EVENTS * 2)


def test_check_shows_what_is_selected_and_expanded(folder):
    shown = folder.call("check", ROOT / "configs/fastapi.yaml").out
    for part in (
        "input.where: event is",
        "truth.where",
        "probas[*]",
        "classes: ham, spam",
        "are ignored",
        "m1-0",
    ):
        assert part in shown
