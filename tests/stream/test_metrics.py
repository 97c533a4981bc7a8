"""The key `metrics`: each line's measures equal scikit-learn's of the events that its window holds."""

import csv
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from sklearn import metrics as oracle

import streamprf
from streamprf.cli.merge import merge
from streamprf.errors import ConfigError, UserError
from streamprf.runner.parallel import Workers
from tests.support import MARCH, Recorder, make_rows, parse

ORACLES = {
    "roc_auc": ("score", oracle.roc_auc_score),
    "average_precision": ("score", oracle.average_precision_score),
    "mcc": ("y_pred", oracle.matthews_corrcoef),
}
BY_TIME = ["all", "last_1m", "decay_1m"]
JOB = {"metrics": list(ORACLES), "windows": [*BY_TIME, "last_40", "decay_30"], "group_by": ["model"]}
WEIGHTED = {"columns": {"weight": "w"}, "zero_division": 0}


def scored_rows(count=180):
    """One a second, so that a minute's window has exact edges."""
    rng = random.Random(1)
    return [
        row | {"ts": MARCH + i, "score": (20 * row["y_true"] + rng.randrange(80)) / 100, "w": rng.random()}
        for i, row in enumerate(make_rows(count))
    ]


def held(line, rows, by_time):
    """The rows of a line's window, each with its weight there."""
    now = datetime.fromisoformat(line["time"]).timestamp()
    rows = [row for row in rows[: line["events"]] if line["group"].items() <= row.items()]
    shares = {
        "all": lambda age, row: 1,
        "last_40": lambda age, row: age < 40,
        "last_1m": lambda age, row: now - row["ts"] < 60 + by_time,
        "decay_30": lambda age, row: 0.5 ** (age / 30),
        "decay_1m": lambda age, row: 0.5 ** ((now - row["ts"]) / 60),
    }[line["window"]]
    return [(row, row["w"] * share) for age, row in enumerate(rows[::-1]) if (share := shares(age, row))]


def check(lines, rows, by_time=False):
    assert lines
    for line in lines:
        events, weights = zip(*held(line, rows, by_time), strict=True)
        for key, (column, measure) in ORACLES.items():
            truth, given = [row["y_true"] for row in events], [row.get(column) for row in events]
            lacking = None in given
            if line["window"] == "all":  # there, one missing score counts for every group
                lacking = any(column not in row for row in rows[: line["events"]])
            want = None if lacking else pytest.approx(measure(truth, given, sample_weight=weights))
            assert line[key] == want, (key, line)


@pytest.mark.parametrize("every", [70, "1m"])
def test_every_kind_of_window_rolls_also_across_a_restart(folder, every):
    rows, job = scored_rows(), JOB | WEIGHTED | {"every": every, "lateness": "30s", "state": "state"}
    lines = folder.read(rows[:130], **job).lines + folder.read(rows, **job).lines
    check(lines, rows, every == "1m")


@pytest.mark.parametrize("every", [None, "1m"])
def test_workers_and_merged_shards_roll(folder, every):
    rows, job = scored_rows(), JOB | WEIGHTED | {"every": every}
    folder.block = 2000
    with ThreadPoolExecutor(2) as pool:
        lines = folder.read(rows, workers=Workers(pool, 2), **job | {"windows": BY_TIME}).lines
    for name, part in ("a", rows[::2]), ("b", rows[1::2]):
        folder.read(part, f"{name}.log", state=name, **job)
    merge([str(folder / "a"), str(folder / "b")], None, terminal := Recorder())
    check(lines[-9:] + parse(terminal.out), rows, bool(every))


def feed(monitor, rows):
    for row in rows:
        known = {"score": row.get("score"), "t": row["ts"], "group": {"model": row["model"]}}
        monitor.update(row["y_true"], row["y_pred"], row["w"], **known)
    return monitor


@pytest.mark.filterwarnings("ignore:some events have no score", "ignore:left out")
@pytest.mark.parametrize("every", [None, "1m"])
def test_a_monitor_gives_null_just_while_a_window_holds_an_event_without_a_score(tmp_path, every):
    rows, job = scored_rows(), JOB | {"every": every, "zero_division": 0}
    del rows[70]["score"]
    with streamprf.Monitor(state=tmp_path / "state", **job) as first:
        check(feed(first, rows[:90]).snapshot(), rows, bool(every))
    with streamprf.Monitor(state=tmp_path / "state", **job) as second:
        check(lines := feed(second, rows[90:]).copy().snapshot(), rows, bool(every))
    known = [line["window"] for line in lines if line["roc_auc"] and not line["group"]]
    assert known == ["last_1m", "last_40"]
    total = sum(feed(streamprf.Monitor(**job), part) for part in (rows[::2], rows[1::2]))
    check(total.snapshot(), rows, bool(every))


def test_a_monitor_that_is_given_no_scores_says_so():
    monitor = streamprf.Monitor(metrics=["roc_auc"], windows=[5])
    monitor.update_many([1, 0], [1, 0])
    with pytest.warns(UserWarning, match="gives no roc_auc"):
        monitor.close()
    assert monitor.snapshot()[0]["roc_auc"] is None


@pytest.mark.parametrize("average", ["macro", "micro", "weighted"])
def test_several_classes(folder, average):
    rows = make_rows(200, classes="abc")
    job = {"task": "multiclass", "average": average, "windows": [50], "metrics": ["kappa", "jaccard"]}
    line = folder.read(rows, **job).last
    both = [[row[key] for row in rows[-50:]] for key in ("y_true", "y_pred")]
    want = oracle.cohen_kappa_score(*both), oracle.jaccard_score(*both, average=average)
    assert (line["kappa"], line["jaccard"]) == pytest.approx(want)


def test_only_the_named_keys_are_added_and_they_reach_a_csv_file(folder):
    plain = folder.read(scored_rows(), windows=[40]).last
    line = folder.run("log", windows=[40], metrics=["MCC", "roc_auc", "f1"], outputs=["-", "out.csv"]).last
    (row,) = csv.DictReader((folder / "out.csv").read_text().splitlines())
    assert line == plain | {key: float(row[key]) for key in ("mcc", "roc_auc")}


def test_a_state_may_change_its_metrics_but_not_its_sweeps(folder):
    rows, job = scored_rows(), {"windows": [40], "columns": {"score": "score"}}
    folder.read(rows, state="plain", **job)
    rolled = folder.run("log", state="rolled", metrics=["roc_auc", "mcc"], **job).last
    assert folder.run("log", state="plain", metrics=["mcc"], **job).last["mcc"] == rolled["mcc"]
    assert folder.run("log", state="rolled", metrics=["average_precision"], **job).last["average_precision"]
    for state, names in ("plain", ["roc_auc"]), ("rolled", ["mcc"]):
        with pytest.raises(UserError, match="was counted with metrics"):
            folder.run("log", state=state, metrics=names, **job)
    folder.run("log", state="unscored")
    with pytest.raises(UserError, match="without the scores that metrics: roc_auc needs"):
        folder.run("log", state="unscored", metrics=["roc_auc"])


def test_a_log_without_scores_is_refused(folder):
    with pytest.raises(UserError, match="score"):
        folder.read(make_rows(20), metrics=["roc_auc"])


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"metric": "roc_auc", "below": 0.99}, "below 0.99"),
        ({"metric": "mcc", "above": -0.5}, "above -0.5"),
        ({"metric": "mcc", "below": -0.5}, None),
        ({"metric": "accuracy", "above": 0.7}, "above 0.7"),
        ({"metric": "accuracy", "above": 0.7, "confidence": 0.9999}, None),
        ({"metric": "accuracy", "above": 0.3, "confidence": 0.9999}, "above 0.3"),
    ],
)
def test_alerts(folder, rule, said):
    result = folder.read(scored_rows(), windows=[100], metrics=["mcc", "roc_auc"], alerts=[rule], state="s")
    assert result.status == (3 if said else 0)
    assert said in result.said if said else "is firing" not in result.said


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metrics": ["roc_au"]}, "did you mean 'roc_auc'"),
        ({"metrics": ["f2"]}, "betas"),
        ({"metrics": ["mcc"], "task": "multilabel"}, "is for task: binary or multiclass"),
        ({"alerts": [{"metric": "mcc", "below": 0}]}, "add it to metrics"),
        ({"alerts": [{"metric": "average_precision", "below": 0}], "windows": [9]}, "add it to metrics"),
        ({"alerts": [{"metric": "mcc", "above": -2}], "metrics": ["mcc"]}, "from -1 to 1"),
        ({"alerts": [{"metric": "f1", "below": -0.5}]}, "from 0 to 1"),
        ({"alerts": [{"metric": "f1", "below": 0.5, "above": 0.9}]}, "a rule for each"),
    ],
)
def test_mistakes_are_named(folder, settings, message):
    with pytest.raises(ConfigError, match=message):
        folder.run("log", **settings)
