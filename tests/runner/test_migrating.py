"""`streamprf migrate`: what it keeps, what it refuses, and that no crash harms the state."""

import os
import shutil

import pytest

from streamprf import Monitor
from streamprf.decode.snapshots import read_snapshots
from streamprf.errors import UserError
from tests.support import ROOT, as_csv, cells, make_rows, recount

ROWS = make_rows(300)
JOINED = {"state": "s", "truth": {"paths": ["labels.jsonl"]}}


def closing(result, window="all", **group):
    lines = (each for each in result.lines if each["final"] and each["window"] == window)
    return next(line for line in lines if line["group"] == group)


def test_a_csv_log_gains_a_group_times_and_scores_in_mid_file(folder):
    rows = [row | {"score": row["y_pred"]} for row in ROWS]
    folder.read(rows[:200], "log.csv", state="s", windows=["all", 50])
    new = {"state": "s", "windows": ["all", 20, "9d"], "group_by": ["model"], "metrics": ["roc_auc"]}
    with pytest.raises(UserError, match=r"streamprf migrate.*would replace"):
        folder.run("log.csv", **new)
    said = folder.migrate("log.csv", **new)
    assert "last_20: filled from last_50" in said and "last_9d: starts empty, with since_events 200" in said
    assert cells(closing(folder.run("log.csv", **new), "last_20")) == recount(rows[180:200])
    result = folder.run(folder.append("log.csv", as_csv(rows[200:]).partition("\n")[2]), **new)
    line = closing(result, "last_9d", model="new")
    assert cells(line) == recount([row for row in rows[200:] if row["model"] == "new"])
    assert line["roc_auc"] is not None and line["time"] and closing(result)["roc_auc"] is None


@pytest.mark.parametrize(
    ("old", "new", "source"),
    [
        ({"every": "10m", "windows": ["3h"]}, {"every": "10m", "windows": ["1h", "5m"]}, "last_3h"),
        ({"every": "1m", "windows": ["2d"]}, {"every": "day", "windows": ["day"]}, "last_2d"),
        ({"windows": ["1h"]}, {"windows": ["2h"]}, "last_1h"),
    ],
)
def test_a_time_window_is_cut_from_one_that_covers_it(folder, old, new, source):
    folder.read(ROWS, "log.jsonl", state="s", **old)
    assert f"filled from {source}" in folder.migrate("log.jsonl", state="s", **new)
    assert cells(folder.run("log.jsonl", state="s", **new).last) == cells(folder.run("log.jsonl", **new).last)


@pytest.mark.parametrize("crash", [1, 2])
def test_a_crash_at_any_write_leaves_it_safe_to_repeat(folder, monkeypatch, crash):
    folder.write("labels.jsonl", ROWS[:100])
    folder.read(ROWS, "log.jsonl", group_by=["model"], **JOINED)
    before, writes = (folder / "s").read_bytes(), iter(range(1, 9))

    def fragile(step):
        return lambda *arguments: 1 / 0 if next(writes) == crash else step(*arguments)

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("os.replace", fragile(os.replace))
        folder.migrate("log.jsonl", **JOINED)
    folder.migrate("log.jsonl", **JOINED)
    assert "nothing was changed" in folder.migrate("log.jsonl", **JOINED)
    assert (folder / "s.before").read_bytes() == before
    folder.append("labels.jsonl", ROWS[100:])
    assert list(map(cells, folder.run("log.jsonl", **JOINED).lines)) == [recount(ROWS)]
    old = folder.run("log.jsonl", group_by=["model"], **JOINED | {"state": "s.before"})
    assert cells(old.last) == recount(ROWS)


def test_predictions_that_wait_without_a_time_count_only_for_life(folder):
    folder.write("labels.jsonl", ROWS[:100])
    folder.read(ROWS[:200], "log.jsonl", **JOINED)
    folder.migrate(
        "log.jsonl", **(new := JOINED | {"every": "1h", "windows": ["all", "9d"], "lateness": "1s"})
    )
    folder.append("labels.jsonl", ROWS[100:])
    result = folder.run(folder.append("log.jsonl", ROWS[200:]), **new)
    assert (cells(result.last), cells(closing(result, "last_9d"))) == (recount(ROWS), recount(ROWS[200:]))
    assert min(line["time"] for line in result.lines) > "2025"


def test_refusals_leave_all_as_it_was_and_since_events_reaches_tables_and_merges(folder):
    job = {"state": "s", "outputs": ["out.csv"]}
    folder.read(ROWS, "log.jsonl", **job)
    with folder.stepping("log.jsonl", **job), pytest.raises(UserError, match="in use"):
        folder.migrate("log.jsonl", windows=["1h"], **job)
    before = (folder / "s").read_bytes()
    for change, named in ({"pos_label": 0}, "pos_label"), ({"windows": ["1h"]}, "out.csv.*since_events"):
        with pytest.raises(UserError, match=named):
            folder.migrate("log.jsonl", **job, **change)
    assert (folder / "s").read_bytes() == before and not (folder / "s.before").exists()
    (folder / "out.csv").unlink()
    folder.call("migrate", folder.configure("log.jsonl", **job), "--window", "all", "--window", "1h")
    folder.run("log.jsonl", windows=["all", "1h"], **job)
    for lines in read_snapshots(folder / "out.csv"), folder.call("merge", "s").lines:
        assert [line.get("since_events") for line in lines] == [None, 300]


def test_a_monitors_state_with_waiting_ids_and_a_firing_alert(folder):
    job = {"state": "s", "truth": {"wait": "1d"}, "every": 1, "alerts": [{"metric": "recall", "below": 0.5}]}
    with Monitor.from_yaml(folder.configure(group_by=["a", "b"], **job)) as monitor:
        for name in "12":
            monitor.add_prediction(name, 0, group={"a": "x", "b": "p"})
        monitor.add_truth("1", 1)
    folder.migrate(group_by=["c", "a"], **job)
    told = []
    with Monitor.from_yaml(folder / "config.yaml", on_alert=told.append) as monitor:
        monitor.add_truth("2", 1)
    assert monitor.counter_of("all", {"c": None, "a": "x"}).fn == 2 and monitor.snapshot()[1]["alerts"]
    assert told == []


def test_a_released_state(folder):
    shutil.copytree(next((ROOT / "tests/runner/samples").glob("**/run.state")).parent, folder / "old")
    flags = "old/config.yaml", "--set", "group_by=[]", "--output", "-"
    assert "dropped" in folder.call("migrate", *flags).out
    assert cells(folder.call("run", *flags, status=3).last) == cells(folder.lines("old/closing.jsonl")[0])
