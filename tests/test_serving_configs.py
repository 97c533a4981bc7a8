"""The configs for serving stacks give what a naive recount of their sample logs gives."""

import csv
import json
from datetime import datetime, timedelta

import pytest
from sklearn.metrics import f1_score

from tests.support import ROOT, cells, pairs, recount
from tests.test_manual import example

SAMPLES = ROOT / "examples/serving"


def table(name):
    return list(csv.DictReader((SAMPLES / name).read_text().splitlines()))


def run(folder, name):
    result = folder.call("run", ROOT / "configs" / name)
    assert "warning" not in result.said.lower()
    return result


def test_the_samples_are_what_their_script_makes(folder):
    example(folder, "make_serving_logs.py", "made")
    made, kept = ({f.name: f.read_text() for f in each.iterdir()} for each in (folder / "made", SAMPLES))
    assert made == kept


def test_fastapi(folder):
    lines = (SAMPLES / "fastapi.log").read_text().splitlines()
    records = [json.loads(line) for line in lines if line.startswith("{")]
    batches = [each for each in records if each["event"] == "prediction"]
    flagged = {
        key: p[1] >= 0.5 for each in batches for key, p in zip(each["ids"], each["probas"], strict=True)
    }
    both = [(each["label"] == "spam", flagged[each["id"]]) for each in records if each["event"] == "feedback"]
    line = run(folder, "fastapi.yaml").last
    assert (cells(line), line["pending"], line["rejected"]) == (
        recount(pairs(*both)),
        len(flagged) - len(both),
        0,
    )


def test_kserve(folder):
    species, likeliest = ["setosa", "versicolor", "virginica"], {}
    for response in map(json.loads, (SAMPLES / "kserve.jsonl").read_text().splitlines()):
        data = response["outputs"][0]["data"]
        for place in range(len(data) // 3):
            row = data[3 * place : 3 * place + 3]
            likeliest[f"{response['id']}:{place}"] = species[row.index(max(row))]
    labels = table("kserve-labels.csv")
    expected = f1_score([r["species"] for r in labels], [likeliest[r["id"]] for r in labels], average="macro")
    line = run(folder, "kserve.yaml").last
    assert (line["n"], line["f1"]) == (len(labels), pytest.approx(expected))


def test_chargebacks(folder):
    payments = [row | {"ts": datetime.fromisoformat(row["ts"])} for row in table("payments.csv")]
    labels = {row["payment_id"]: int(row["is_fraud"]) for row in table("chargebacks.csv")}
    mature = [row for row in payments if row["ts"] + timedelta(days=14) < payments[-1]["ts"]]
    result = run(folder, "chargebacks.yaml")
    lines = {line["group"].get("model"): line for line in result.lines if line["window"] == "all"}
    for model in "live", "shadow":
        rows = [row for row in mature if row["model"] == model]
        both = [(labels.get(row["payment_id"], 0), float(row["score"]) >= 0.6) for row in rows]
        assert cells(lines[model]) == recount(pairs(*both))
    assert (result.last["pending"], 0 in labels.values()) == (len(payments) - len(mature), True)
