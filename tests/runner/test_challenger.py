"""A second model beside the first, from the config to the outputs."""

import pickle
import random
import urllib.request

import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sklearn import metrics

import streamprf as sp
from streamprf import plot
from streamprf.decode.snapshots import checked, read_snapshots
from streamprf.errors import ConfigError, UserError
from streamprf.sinks.live_view import LiveView
from streamprf.sinks.table import Table
from tests.support import MARCH, ROOT, free_port, until

TWO = {"columns": {"y_pred": "old"}, "challenger": {"y_pred": "new"}}
SWAPPED = {"columns": {"y_pred": "new"}, "challenger": {"y_pred": "old"}}
KEYS = "precision", "recall", "accuracy", "f1", "f0_5"


def race(count, seed=0, groups="ab"):
    """The new model finds more of the positives."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        truth, luck = int(rng.random() < 0.4), rng.random()
        chance = round(1 - luck * (0.6 if truth else 4), 3) if truth or luck < 0.25 else 0.0
        rows.append(
            {"id": f"{seed}-{number}", "ts": MARCH + number, "g": rng.choice(groups), "y_true": truth}
            | {"old": int(luck < (0.7 if truth else 0.1)), "new": int(chance >= 0.5), "chance": chance}
        )
    return rows


def column(rows, name):
    return [row[name] for row in rows]


def compared(line):
    return {key: value for key, value in line.items() if "gain" in key or "challenger" in key or key in KEYS}


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_every_window_and_group_agrees_with_a_run_of_each_model(folder, name):
    job = {"windows": ["all", 90, "2m", {"half_life": "1m"}], "group_by": ["g"], "every": "1m"}
    job |= {"betas": [0.5, 1]}
    log = folder.write(name, race(500))
    both = folder.run(log, **TWO, **job).lines
    old, new = (folder.run(log, columns={"y_pred": each}, **job).lines for each in ("old", "new"))
    for line, champion, challenger in zip(both, old, new, strict=True):
        for key in "n", "tp", "fp", "fn", "tn", "recall_ci", *KEYS:
            assert line[key] == pytest.approx(champion[key])
        for key in KEYS:
            assert line[f"challenger_{key}"] == pytest.approx(challenger[key])
            assert line[f"{key}_gain"] == pytest.approx(challenger[key] - champion[key])
            assert line[f"{key}_gain_ci"][0] <= line[f"{key}_gain"] <= line[f"{key}_gain_ci"][1]


@pytest.mark.parametrize("anytime", [True, False])
def test_gains_are_scikit_learns_and_intervals_the_counters(folder, anytime):
    rows, counter = race(900), sp.PairedCounter()
    truth, old, new = (column(rows, name) for name in ("y_true", "old", "new"))
    counter.update_many(truth, (old, new))
    job = TWO | {"challenger": {"y_pred": "new", "anytime": anytime}, "betas": [2]}
    line = folder.read(rows, **job).last
    gain = metrics.fbeta_score(truth, new, beta=2) - metrics.fbeta_score(truth, old, beta=2)
    assert line["f2_gain"] == pytest.approx(gain)
    assert line["f2_gain_ci"] == list(counter.gain("fbeta", beta=2, anytime=anytime)[1:])
    assert line["recall_gain_ci"] == list(counter.gain("recall", anytime=anytime)[1:])


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet"])
def test_one_score_at_two_thresholds(folder, name):
    rows = race(300)
    pd.DataFrame(rows).to_parquet(folder / name) if "parquet" in name else folder.write(name, rows)
    line = folder.run(
        name, columns={"score": "chance"}, challenger={"score": "chance", "threshold": 0.7}
    ).last
    for key, threshold in ("f1", 0.5), ("challenger_f1", 0.7):
        decisions = [row["chance"] >= threshold for row in rows]
        assert line[key] == pytest.approx(metrics.f1_score(column(rows, "y_true"), decisions))
    assert line["best_threshold"] is not None


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
@pytest.mark.parametrize(("more", "recall"), [({}, 1), ({"probability": 0.1}, 0), ({"y_pred": 0}, 0)])
def test_the_challengers_score_is_the_champions_only_for_want_of_another(folder, name, more, recall):
    rows = [{"y_true": 1, "score": score, **more} for score in (0.55, 0.7)]
    line = folder.read(rows, name, challenger={"score": "score", "threshold": 0.6}).last
    assert (line["recall"], line["challenger_recall"]) == (recall, 0.5)


def test_a_score_follows_the_champions_threshold_and_direction(folder):
    rows = [{"y_true": 1, "a": 0.1, "b": b} for b in (0.1, 0.3, 0.9, 0.9)]
    job = {"columns": {"score": "a"}, "challenger": {"score": "b"}, "score_of": "negative", "threshold": 0.8}
    assert folder.read(rows, **job).last["challenger_recall"] == 0.25


def test_batches_and_a_positive_label(folder):
    row = {"y": ["spam", "spam", "ham"], "a": ["spam", "ham", "ham"], "b": ["spam", "spam", "spam"]}
    job = {"columns": {"y_true": "y[*]", "y_pred": "a[*]"}, "challenger": {"y_pred": "b[*]"}}
    line = folder.read([row], pos_label="spam", **job).last
    assert (line["recall_gain"], line["challenger_precision"]) == (0.5, pytest.approx(2 / 3))


def test_a_row_that_lacks_either_prediction_is_rejected(folder):
    rows = race(50)
    bad = [rows[0] | {"new": None}, rows[0] | {"old": None}, rows[0] | {"new": 0.3}]
    result = folder.read([*bad, rows[0] | {"y_true": None, "new": None}, *rows], **TWO)
    assert (result.last["rejected"], result.last["unlabelled"]) == (3, 1)
    assert "new: the prediction is missing" in result.said and "is fractional" in result.said
    assert compared(result.last) == compared(folder.read(rows, **TWO).last)


def test_an_undefined_score_has_no_gain(folder):
    line = folder.read([{"y_true": 1, "old": 0, "new": 1}], **TWO).last
    assert (line["challenger_precision"], line["precision_gain"], line["precision_gain_ci"]) == (
        1,
        None,
        None,
    )


def test_jobs_restarts_and_merges_give_one_runs_numbers(folder):
    first, second = folder.write("a.jsonl", race(300)), folder.write("b.jsonl", race(300, 1))
    whole = compared(folder.run(first, second, **TWO).last)
    assert compared(folder.call("run", "config.yaml", "--jobs", 2).last) == whole
    folder.run(first, state="a.json", **TWO)
    monitor, rows = sp.Monitor(challenger={}), race(300, 1)
    monitor.update_many(column(rows, "y_true"), (column(rows, "old"), column(rows, "new")))
    sp.save(monitor, folder / "b.json")
    assert compared(folder.call("merge", "a.json", "b.json").last) == whole
    assert compared(folder.run(first, second, state="a.json", **TWO).last) == whole
    sp.save(sp.load(folder / "a.json"), folder / "counter.json")
    assert compared(folder.call("merge", "counter.json").last) == whole
    for other in {"columns": TWO["columns"]}, TWO | {"challenger": {"score": "chance"}}:
        with pytest.raises(UserError, match="was counted with challenger"):
            folder.run(first, state="a.json", **other)


@pytest.mark.parametrize("more", [{}, {"default": 0, "wait": "1s"}, {"for_each": ["g"]}])
def test_a_join_keeps_both_predictions_through_a_restart_and_a_correction(folder, more):
    rows = race(200)
    rows = [row | {"ts": MARCH} for row in rows]
    labels = [{"id": row["id"], "y_true": row["y_true"]} for row in rows]
    unlabelled = [{key: row[key] for key in ("id", "ts", "g", "old", "new")} for row in rows]
    job = TWO | {"state": "s.json", "truth": {"paths": ["labels.jsonl"], "duplicates": "last", **more}}
    folder.write("labels.jsonl", [each | {"y_true": 1 - each["y_true"]} for each in labels[:80]])
    folder.run(log := folder.write("log.jsonl", unlabelled), **job)
    folder.append(
        "labels.jsonl",
        [each for at, each in enumerate(labels) if at < 80 or each["y_true"] or "default" not in more],
    )
    folder.append(log, [unlabelled[0] | {"id": "later", "ts": MARCH + 60}])
    line = folder.run(log, **job).last
    assert line["corrected"] == 80
    assert compared(line) == compared(folder.read(rows, **TWO).last)


@pytest.mark.parametrize(
    ("job", "rule", "status"),
    [
        (SWAPPED, {"metric": "recall_gain", "below": 0, "confidence": 0.95}, 3),
        (TWO, {"metric": "recall_gain", "below": 0, "confidence": 0.95}, 0),
        (TWO, {"metric": "f0.5_gain", "above": 0, "confidence": 0.95}, 3),
        (SWAPPED, {"metric": "recall_gain", "below": -0.11}, 3),
        (SWAPPED, {"metric": "recall_gain", "below": -0.11, "confidence": 0.999}, 0),
        (TWO, {"metric": "recall", "below": 0.77, "confidence": 0.95}, 3),
        (TWO, {"metric": "challenger_recall", "below": 0.77, "confidence": 0.95}, 0),
        (TWO, {"metric": "recall", "below": 0.8, "false_alarm_every": 10_000}, 3),
        (SWAPPED, {"metric": "recall", "below": 0.8, "false_alarm_every": 10_000}, 0),
    ],
)
def test_alerts(folder, job, rule, status):
    assert folder.read(race(3000), betas=[0.5], every=100, alerts=[rule], **job).status == status


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ({"challenger": {}}, "needs y_pred or score"),
        ({"challenger": {"y_pred": "a", "score": "b"}}, "leave out one"),
        ({"challenger": {"y_pred": "a", "threshold": 0.3}}, "for challenger.score"),
        ({"challenger": {"score": "a", "threshold": 60}}, "outside"),
        ({"challenger": {"score": "a"}, "score_of": "predicted"}, "set challenger.y_pred"),
        (TWO | {"task": "multiclass"}, "for task: binary"),
        ({"alerts": [{"metric": "recall_gain", "below": 0}]}, "set challenger"),
        (TWO | {"alerts": [{"metric": "recall_gain", "below": -2}]}, "from -1 to 1"),
        (TWO | {"every": 5, "alerts": [{"metric": "recall_gain", "drop": 0}]}, "share of events"),
    ],
)
def test_a_bad_config_names_the_mend(folder, job, words):
    with pytest.raises(ConfigError, match=words):
        folder.read(race(5), **job)


def test_check_shows_both_and_notices_a_misspelt_column(folder):
    config = folder.configure(folder.write("log.csv", race(9)), **TWO)
    shown = folder.call("check", config).out
    assert "challenger.y_pred: new" in shown and "prediction  challenger" in shown
    said = folder.call("check", config, "--set", "challenger.y_pred=neww", status=1).said
    assert "'neww' (challenger.y_pred)" in said


def test_the_shipped_gate(folder):
    for names, status in (("old", "new"), 0), (("new", "old"), 3):
        rows = [
            {"label": row["y_true"], "champion": row[names[0]], "challenger": row[names[1]]}
            for row in race(999)
        ]
        folder.call("run", ROOT / "configs/challenger-gate.yaml", folder.write("e.csv", rows), status=status)


def test_a_gate_says_that_an_empty_log_proves_nothing(folder):
    job = {"alerts": [{"metric": "f1_gain", "below": 0}], **TWO}
    empty = folder.read("y_true,old,new\n", **job)
    assert (empty.status, "has judged nothing" in empty.said) == (3, True)
    assert "has judged nothing" not in folder.read(race(9), **job).said


@pytest.mark.parametrize("form", ["labels", "columns", "shares", "scores", "score columns", "joined"])
def test_a_monitor_gives_the_runs_lines(folder, form):
    rows, job = race(300), {"windows": ["all", 70], "challenger": {"threshold": 0.7}}
    reading = {"columns": {"y_pred": "old"}, "challenger": {"score": "chance", "threshold": 0.7}}
    expected = folder.read(rows, **job | reading).lines
    truth, old, chance = (np.array(column(rows, name)) for name in ("y_true", "old", "chance"))
    monitor = sp.Monitor.from_yaml(folder / "config.yaml", **({"truth": {}} if form == "joined" else {}))
    if form == "columns":
        monitor.update_many(truth, (old, chance >= 0.7))
    elif form == "score columns":
        monitor.update_many(truth, (old, None), score=(None, chance))
    for at, (y, a, b) in enumerate(zip(truth, old, chance, strict=True)):
        monitor = pickle.loads(pickle.dumps(monitor)) if at == 99 else monitor
        if form == "labels":
            monitor.update(y, (a, b >= 0.7))
        elif form == "shares":
            monitor.update(y, ({True: a}, {True: b, False: 1 - b}))
        elif form == "scores":
            monitor.update(y, score=(a, b))
        elif form == "joined":
            monitor.add_prediction(at, (a, b >= 0.7))
            monitor.add_truth(at - 1, truth[at - 1]) if at else None
    if form == "joined":
        monitor.add_truth(len(truth) - 1, truth[-1])
    assert list(map(compared, monitor.snapshot())) == list(map(compared, expected))
    assert monitor.counter_of().gain("f1").value == expected[0]["f1_gain"]


def test_a_monitor_rejects_half_a_pair_and_refuses_what_is_none():
    monitor = sp.Monitor(challenger={})
    monitor.update(1, (1, {}))
    monitor.update_many([1, 1, 1], [[1, None, 0], [None, 1, 1]])
    with pytest.raises(ValueError, match="not a single value"):
        monitor.update(1, score=np.array([0.2, 0.8]))  # one model's predict_proba
    for y_pred in 1, "no", (1, 0, 1):
        with pytest.raises(ValueError, match="not a pair"):
            monitor.update(1, y_pred)
    with pytest.raises(ValueError, match="the challenger has no prediction"):
        monitor.update(1, score=0.6)
    with pytest.raises(ValueError, match="the challenger has no prediction"):
        monitor.update_many([1, 1, 0], score=[0.6, 0.7, 0.1])
    for y_pred in [1, 0], (1, 0), [(1, 0), (0, 0)], [[1, 0], [1, 0]], np.eye(2):
        with pytest.raises(ValueError, match="not a pair"):
            monitor.update_many([1, 1], y_pred)
    [line] = monitor.snapshot()
    assert (line["n"], line["rejected"], line["recall_gain"]) == (1, 3, 1)
    with pytest.raises(ValueError, match="cannot merge challenger"):
        monitor.merge(sp.Monitor())


def test_csv_reads_back_as_json_does(folder):
    folder.read(race(99), every=3, outputs=["out.csv", "out.jsonl"], **TWO)
    from_csv, from_json = (read_snapshots(folder / name) for name in ("out.csv", "out.jsonl"))
    assert list(map(compared, from_csv)) == list(map(compared, from_json))
    with pytest.raises(ValueError, match="f1_gain_ci"):
        checked({**from_json[0], "f1_gain_ci": "wide"})


@pytest.mark.parametrize(
    ("job", "count", "words"),
    [(TWO, 2000, "surely better"), (SWAPPED, 2000, "surely worse"), (TWO, 9, "too close to call")],
)
def test_the_verdict_is_in_words(folder, job, count, words):
    lines = folder.read(race(count), windows=[5, "all"], **job).lines
    live = LiveView("f1").render(lines, rate=0, unread=0, height=24).plain
    for text in Table(["f1"], by_time=False).render(lines), live:
        assert any(row.startswith("  recall") and row.endswith(words) for row in text.splitlines())
        assert max(map(len, text.splitlines())) <= 80
    for groups, every in (None, None), (None, 5 + count // 4), ("abcdefgh", 5 + count // 4):
        lines = folder.read(
            race(count, groups=groups or "ab"), group_by=groups and ["g"], every=every, **job
        ).lines
        [panel] = [
            ax for ax in plot.history(lines).axes[:6] if ax.get_title("left").startswith("Recall gain")
        ]
        assert f"all: the challenger is {words}" in [text.get_text() for text in panel.texts]


def test_a_state_is_drawn_with_its_gains(folder):
    folder.read(
        race(2000), state="s.json", columns={"y_pred": "old", "score": "chance"}, challenger=TWO["challenger"]
    )
    folder.call("plot", "s.json", "-o", "state.png")
    counter = sp.load(folder / "s.json")
    texts = [text.get_text() for text in plot.confusion_matrix(counter).axes[2].texts]
    assert f"{counter.gain('recall').value:+.3f}, surely better" in texts


def test_a_follow_has_gauges(folder):
    port, log = free_port(), folder.write("log.jsonl", race(300))
    line = folder.run(log, **TWO).last
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scrape():
        try:
            text = opener.open(f"http://127.0.0.1:{port}/metrics", timeout=5).read().decode()
        except OSError:
            return None
        families = text_string_to_metric_families(text)
        found = {each.name.removeprefix("streamprf_"): each.value for one in families for each in one.samples}
        return found.get("events_total") == 300 and found

    with folder.process("run", "config.yaml", "--follow", "--set", f"prometheus={port}"):
        found = until(scrape)
    assert (found["true_positives_total"], found["challenger_fbeta_ratio"]) == (
        line["tp"],
        line["challenger_f1"],
    )
    gauges = [found[f"recall_gain{part}_ratio"] for part in ("", "_low", "_high")]
    assert gauges == [line["recall_gain"], *line["recall_gain_ci"]]
