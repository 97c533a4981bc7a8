"""Labels for only some predictions: scores that are withheld, audits, and the flagged share."""

import pickle
import random
from datetime import datetime
from importlib.util import find_spec

import numpy as np
import pytest

import streamprf
from streamprf import Monitor
from streamprf.errors import ConfigError, UserError
from streamprf.state import document
from tests.sinks.test_prometheus import values
from tests.support import MARCH, cells, free_port, pairs, until
from tests.test_manual import example

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SCORES = ["precision", "recall", "f1", "accuracy", "specificity", "mcc"]
SHARE = {"metrics": ["flagged_share"]}


def audited(size, seed=0, rates=(0.2, 0.8)):
    """Rows whose labels are known at one rate for the unflagged, and another for the flagged."""
    rng, rows = random.Random(seed), []
    for number in range(size):
        truth = rng.random() < 0.3
        flag = rng.random() < (0.7 if truth else 0.1)
        row = {"id": number, "ts": MARCH + 7 * number, "model": rng.choice("ab"), "y_pred": int(flag)}
        label = int(truth) if rng.random() < rates[flag] else None
        rows.append(row | {"y_true": label, "score": (flag + rng.random()) / 2})
    return rows


def read(folder, rows, way, truth=None, **settings):
    """The lines of the same rows, as a log or through a monitor, with their labels in them or apart."""
    labels = [{"id": row["id"], "y_true": row["y_true"]} for row in rows if row["y_true"] is not None]
    if way == "log":
        return folder.read(rows, **settings).lines
    if way == "two logs":
        return folder.read(
            rows, truth={"paths": [folder.write("truth", labels)], **(truth or {})}, **settings
        ).lines
    lines, joins = [], way in ("two calls", "whole events in a join")
    settings |= {"lateness": "0s"} if joins and settings.get("every") == "1m" else {}
    with Monitor(on_snapshot=lines.extend, truth=truth or {} if joins else None, **settings) as monitor:
        for row in labels if way == "two calls" else ():
            monitor.add_truth(row["id"], row["y_true"])
        column = {key: [row[key] for row in rows] for key in rows[0]}
        group = {"model": column["model"]} if "group_by" in settings else None
        if way == "columns":
            monitor.update_many(column["y_true"], column["y_pred"], t=column["ts"], group=group)
        for row in rows if way != "columns" else ():
            first, call = (
                (row["id"], monitor.add_prediction) if way == "two calls" else (row["y_true"], monitor.update)
            )
            call(first, row["y_pred"], t=row["ts"], group=group and {"model": row["model"]})
    return lines


ways = pytest.mark.parametrize(
    "way", ["log", "two logs", "calls", "columns", "two calls", "whole events in a join"]
)


def shown(line):
    return [key for key in SCORES if line[key] is not None]


# Scores that the labels cannot support


@ways
@pytest.mark.parametrize(
    ("keeps", "supported"),
    [
        (lambda row: row["y_true"], ["recall"]),
        (lambda row: not row["y_true"], ["specificity"]),
        (lambda row: row["y_pred"], ["precision"]),
        (lambda row: row["y_pred"] or row["id"] % 10 == 0, ["precision"]),
        (lambda row: row["y_pred"] and row["y_true"], []),
        (lambda row: row["id"] % 5 == 0, SCORES),
        (lambda row: row["id"] < 300, SCORES),
    ],
)
def test_only_the_scores_that_the_labels_support_are_given(folder, way, keeps, supported):
    rows = [row if keeps(row) else row | {"y_true": None} for row in audited(600, rates=(1, 1))]
    lines = read(folder, rows, way, metrics=["specificity", "mcc", "roc_auc"], group_by=["model"])
    assert [shown(line) for line in lines] == [supported] * 3
    assert (lines[0]["recall_ci"] is None) == ("recall" not in supported)
    assert (lines[0]["roc_auc"] is None) == (supported != SCORES or "log" not in way)


def test_one_message_names_the_way_out_and_a_gate_fails(folder):
    rule = {"metric": "recall", "below": 0.1}
    result = folder.read(audited(600, rates=(0, 1)), every=5, alerts=[rule])
    assert (result.said.count("audit: true estimates"), result.status) == (1, 3)
    assert "the labels do not support recall" in result.said
    result = folder.run("log", audit=False, alerts=[rule])
    assert (result.last["recall"], result.status, "audit" in result.said) == (1, 0, False)


def test_a_challenger_gets_no_score_that_the_labels_cannot_support(folder):
    line = folder.read(audited(600, rates=(0.1, 1)), challenger={"score": "score", "threshold": 0.3}).last
    assert line["precision"] and {line[key] for key in line if "challenger" in key or "gain" in key} == {None}


def test_a_state_without_the_numbers_is_judged_by_what_comes_after(folder):
    folder.read(audited(300, rates=(0, 1)), state="state")
    saved = document.read(folder / "state")
    totals = saved.shards[0].run["counts"]["totals"]
    saved.shards[0].run["counts"]["totals"] = {key: totals[key] for key in ("rejected", "unlabelled", "late")}
    folder.write("state", document.to_text(saved))
    assert folder.run("log", state="state").last["recall"] == 1
    assert folder.run(folder.append("log", audited(300, rates=(0, 1))), state="state").last["recall"] is None


# Audits and the flagged share, against a recount


def estimate(rows):
    found = []
    for flag in 1, 0:
        side = [row["y_true"] for row in rows if row["y_pred"] == flag]
        known = [label for label in side if label is not None]
        positives = len(side) * sum(known) / len(known) if known else None if side else 0
        found += [positives, None if positives is None else len(side) - positives]
    return found


def in_line(rows, line):
    end = datetime.fromisoformat(line["time"]).timestamp()
    start = end - 120 if line["window"] == "last_2m" else 0
    return [row for row in rows if start <= row["ts"] < end and line["group"].items() <= row.items()]


@ways
def test_every_window_and_group_has_its_estimates(folder, way):
    rows = audited(400)
    lines = read(
        folder, rows, way, audit=True, every="1m", windows=["all", "2m"], group_by=["model"], **SHARE
    )
    assert len(lines) == 47 * 6 and any(line["recall"] is None and line["precision"] for line in lines)
    for line in lines:
        own = in_line(rows, line)
        tp, _, fn, _ = expected = estimate(own)
        assert list(cells(line)) == [each and pytest.approx(each) for each in expected]
        assert (line["n"], line["predictions"]) == (sum(row["y_true"] is not None for row in own), len(own))
        assert line["flagged_share"] == sum(row["y_pred"] for row in own) / len(own)
        assert line["recall"] == (None if None in (tp, fn) or not tp + fn else pytest.approx(tp / (tp + fn)))
        assert line.get("average_precision") is None


@ways
def test_every_counts_predictions_only_with_the_flagged_share(folder, way):
    rows = audited(250)
    assert [
        (line["events"], line["predictions"]) for line in read(folder, rows, way, every=100, **SHARE)
    ] == [
        (100, 100),
        (200, 200),
        (250, 250),
    ]
    assert [line["n"] for line in read(folder, rows, way, every=30, audit=True)][:3] == [30, 60, 90]


@pytest.mark.parametrize("way", ["two logs", "two calls"])
@pytest.mark.parametrize("truth", [{"default": 0, "wait": "10m"}, {"default": 0}, {"for_each": ["model"]}])
def test_the_flagged_share_counts_each_prediction_once_in_any_join(folder, way, truth):
    rows, job = (
        audited(400, rates=(0.5, 0.5)),
        {"every": "1m", "windows": ["all", "2m"], "group_by": ["model"]},
    )
    lines, plain = read(folder, rows, way, truth, **job, **SHARE), read(folder, rows, way, truth, **job)
    assert next(line for line in lines if line["final"])["predictions"] == 400
    assert all(line["predictions"] == len(in_line(rows, line)) for line in lines if not line["final"])
    if "wait" in truth:
        assert [cells(line) for line in lines if line["n"]] == [cells(line) for line in plain if line["n"]]


def test_a_decay_window_fades_predictions_as_it_does_labels():
    monitor = Monitor(audit=True, windows=[{"half_life": "1h"}])
    monitor.update_many([1, None, 1, 0, None, None], [1, 1, 0, 0, 0, 0], t=MARCH)
    monitor.advance(MARCH + 3600)
    (line,) = monitor.snapshot()
    assert (*cells(line), line["predictions"]) == pytest.approx((1, 0, 1, 1, 3))


def test_states_workers_and_merges_give_the_same_estimates(folder):
    rows, job = (
        audited(900),
        {"audit": True, "lateness": "0s", "every": "1m", "windows": ["all", "1h"], "group_by": ["model"]},
    )
    whole = folder.read(rows, **job).last
    assert folder.call("run", folder.configure("log", **job), "--jobs", 2).last == whole
    labels = [row for row in rows if row["y_true"] is not None]
    for shard in 0, 1:  # each one's labels are for the other's predictions, and come in two runs
        for half in slice(450), slice(450, None):
            folder.append(f"log{shard}", rows[half][shard::2])
            folder.append(f"truth{shard}", [row for row in labels[half] if row["id"] % 2 != shard])
            folder.run(f"log{shard}", truth={"paths": [f"truth{shard}"]}, state=f"state{shard}", **job)
    merged = folder.call("merge", "state0", "state1").last
    assert [merged[key] for key in ("tp", "fn", "predictions", "recall_ci")] == [
        whole[key] for key in ("tp", "fn", "predictions", "recall_ci")
    ]
    assert streamprf.merge_files([folder / "state0", folder / "state1"]).n == len(labels)


def test_an_audit_survives_a_pickle_and_a_migration(folder):
    monitor = Monitor(audit=True)
    monitor.update_many([1, None, 0, 1, None], [1, 1, 0, 0, 0])
    assert pickle.loads(pickle.dumps(monitor)).snapshot() == monitor.snapshot()
    assert monitor.counter_of() == streamprf.BinaryCounter.from_counts(tp=1, fn=1, tn=1)
    job = {"audit": True, "state": "state", "every": "1m"}
    before = folder.read(audited(300), group_by=["model"], windows=["1h", "all"], **job).last
    folder.migrate("log", windows=["2h"], **job)
    assert cells(folder.run("log", windows=["2h"], **job).last) == cells(before)
    with pytest.raises(UserError, match="was counted with audit"):
        folder.run("log", windows=["2h"], **job | {"audit": False})


def test_an_audits_intervals_hold_and_serve_alerts():
    held = np.zeros(2)
    for seed in range(200):
        rng = np.random.default_rng(seed)
        truth = rng.random(3000) < 0.1
        flags = rng.random(3000) < np.where(truth, 0.5, 0.05)
        rules = [
            {"name": str(low), "metric": "recall", "below": low, "confidence": 0.95} for low in (0.1, 0.95)
        ]
        monitor = Monitor(audit=True, alerts=rules)
        monitor.update_many(np.where(rng.random(3000) < np.where(flags, 0.3, 0.1), truth, np.nan), flags)
        (line,) = monitor.snapshot()
        true = {"precision": truth[flags].mean(), "recall": flags[truth].mean()}
        held += [line[f"{key}_ci"][0] <= true[key] <= line[f"{key}_ci"][1] for key in true]
        assert line["alerts"] == ["0.95"]
    assert (held >= 184).all() and (held < 200).all()


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_the_flagged_share_pages_without_a_truth_column(folder, name):
    rows = [{"p": "x", "score": 0.9 * (at >= 100 or at % 10 == 0)} for at in range(200)]
    rule = {"metric": "flagged_share", "above": 0.3, "min_events": 150}
    result = folder.read(rows, name, every=50, alerts=[rule], **SHARE)
    assert [(line["flagged_share"], line["alerts"] != []) for line in result.lines][:4] == [
        (0.1, False),
        (0.1, False),
        (0.4, True),
        (0.55, True),
    ]
    assert (result.status, result.last["recall"], "warning" in result.said) == (3, None, False)


def test_labels_count_that_begin_late_in_a_log(folder):
    folder.block = 1000
    assert folder.read([{"y_pred": 1}] * 2000 + pairs((1, 1), (0, 1)), **SHARE).last["precision"] == 0.5


@pytest.mark.parametrize("joined", [False, True])
def test_prometheus_counts_predictions_as_they_are_read(folder, joined):
    rows, port = audited(200), free_port()
    truth = {"truth": {"paths": [folder.write("truth", "")], "default": 0, "wait": "9d"}} if joined else {}
    with folder.stepping(folder.write("log", rows), prometheus=port, **truth) as follow:
        until(lambda: follow.poll() and values(port, "predictions_total") == [200])
        assert values(port, "flagged_predictions_total") == [sum(row["y_pred"] for row in rows)]


@pytest.mark.parametrize(
    "settings",
    [
        {"columns": {"weight": "w"}},
        {"truth": {"paths": ["truth"], "default": 0}},
        {"truth": {"paths": ["truth"], "time": "ts"}},
        {"challenger": {"y_pred": "other"}},
        {"every": 10, "alerts": [{"metric": "recall", "drop": 0.1}]},
        {"windows": [100]},
        {"windows": [{"half_life": 100}]},
        {"task": "multiclass"},
    ],
)
def test_an_audit_is_refused_where_it_would_not_hold(folder, settings):
    with pytest.raises(ConfigError, match="audit"):
        folder.run("log", audit=True, **settings)


def test_an_audit_takes_no_weight():
    with pytest.raises(ValueError, match="audit"):
        Monitor(audit=True).update(1, 1, 2)


@pytest.mark.skipif(
    not find_spec("nannyml"), reason="the California data comes with nannyml; see the example"
)
def test_the_example_estimates_the_true_recall(folder):
    rows = [row.split() for row in example(folder, "audit_california.py").splitlines()[1:]]
    (true, *_), (labelled, *_), (_, low, _, high) = (row[-4:] for row in rows)
    assert float(low) < float(true) < float(high) < 0.3 < 0.9 < float(labelled)


def test_labels_for_positives_alone_are_no_audit(folder):
    rows = [row | {"y_true": row["y_true"] or None} for row in audited(600, rates=(1, 1))]
    result = folder.read(rows, audit=True)
    assert (result.last["precision"], result.last["recall"]) == (
        None,
        None,
    ) and "truth.default" in result.said


def test_a_misspelt_positive_label_is_refused_without_labels_too(folder):
    with pytest.raises(UserError, match="pos_label"):
        folder.read([{"y_pred": "spam"}, {"y_pred": "ham"}] * 20, pos_label="spamm", **SHARE)


def test_shards_that_hold_the_same_predictions_do_not_merge():
    monitors = [Monitor(audit=True, truth={}) for _ in range(2)]
    for monitor in monitors:
        for number in range(50):
            monitor.add_prediction(number, 1)
    with pytest.raises((UserError, ValueError), match="same predictions"):
        sum(monitors)


def test_a_migration_keeps_predictions_that_have_no_labels(folder):
    job = {"state": "state", "every": "1m", "group_by": ["model"], **SHARE}
    folder.read(audited(300, rates=(0, 0)), windows=["all", "10m"], **job)
    job["windows"] = ["all", "10m", "5m", "20m"]
    folder.migrate("log", **job)
    migrated, fresh = (folder.run("log", **job | {"state": state}).lines for state in ("state", "fresh"))
    assert [line["predictions"] for line in migrated[:9]] == [
        line["predictions"] for line in fresh if line["final"]
    ][:9]
    assert migrated[9]["predictions"] == 0
