import csv
import datetime
import pickle
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamprf import BinaryCounter, Monitor, dumps, load, loads, merge_files, save
from tests.support import MARCH, ROOT, cells, free_port, make_rows, recount, until

RULE = {"metric": "recall", "below": 0.6}


def fed(rows, **settings):
    monitor = Monitor(**settings)
    for row in rows:
        group = {name: row[name] for name in settings.get("group_by", ())}
        monitor.update(row["y_true"], row["y_pred"], t=row["ts"], group=group or None)
    return monitor


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"y_true": "maybe"}, "y_true.*not a binary label"),
        ({"y_pred": 0.7}, "y_pred.*score="),
        ({"y_pred": [1]}, "y_pred"),
        ({"y_pred": {True: 7}}, "no probability"),
        ({"w": -1}, "not a weight"),
        ({"score": 1.5}, "outside"),
        ({"t": "soon"}, "t: "),
        ({"t": 1.7e12}, "not milliseconds"),
        ({"t": datetime.datetime(2999, 1, 1)}, "ahead of the clock"),
        ({"group": {"regoin": "eu"}}, "region"),
        ({"group": {"region": "us"}}, "limits.groups"),
    ],
)
def test_a_bad_value_raises_in_its_call_and_changes_nothing(bad, message):
    monitor = Monitor(group_by=["region"], limits={"groups": 1})
    good = {"y_true": 1, "y_pred": 1, "w": 1, "score": 0.5, "t": MARCH, "group": {"region": "eu"}}
    monitor.update(**good)
    before = monitor.snapshot()
    with pytest.raises(ValueError, match=message):
        monitor.update(**good | bad)
    both = {name: [good[name], value] for name, value in (good | bad).items()}
    both["group"] = {name: ["eu", value] for name, value in (good | bad)["group"].items()}
    with pytest.raises(ValueError, match=message.replace("t: ", r"t\[1\]: ")):
        monitor.update_many(**both)
    assert monitor.snapshot() == before


def test_missing_values_are_accounted_for():
    monitor = Monitor()
    for truth, guess in (None, 1), (float("nan"), 1), (pd.NA, None), (1, None), (1, {}), (np.True_, "yes"):
        monitor.update(truth, guess)
    (line,) = monitor.snapshot()
    assert (cells(line), line["unlabelled"], line["rejected"]) == ((1, 0, 0, 0), 3, 2)


def test_probabilities_by_class():
    binary, several, sets = (
        Monitor(pos_label="spam", threshold=0.3),
        Monitor(task="multiclass"),
        Monitor(task="multilabel"),
    )
    binary.update_many(
        ["spam", "ham", "spam"], [{"ham": 0.6, "spam": 0.4}, {"ham": 1.0}, {"ham": 0.8, "spam": 0.2}]
    )
    assert (cells(line := binary.snapshot()[0]), line["average_precision"]) == ((1, 0, 1, 1), 1)
    several.update(2, {1: 0.3, 2: 0.7})
    assert several.counter_of().confusion_matrix() == {("2", "2"): 1}
    sets.update({"a": True, "b": False}, {"a": {False: 0.1, True: 0.9}, "b": 0.7})
    assert cells(sets.snapshot()[0])[:3] == (1, 1, 0)


def test_columns_of_any_kind():
    frame = pd.DataFrame(make_rows(50)).assign(at=lambda it: pd.to_datetime(it.ts, unit="s"))
    monitor = Monitor(windows=["1m"], group_by=["model"])
    monitor.update_many(frame.y_true, score=frame.y_pred * 0.9, t=frame["at"], group=frame)
    expected = fed(make_rows(50), windows=["1m"], group_by=["model"])
    assert monitor.snapshot() == expected.snapshot()
    sets = Monitor(task="multilabel")
    sets.update_many(np.array([[1, 1], [0, 1]]), np.array([[1, 0], [1, 1]]))
    assert cells(sets.snapshot()[0]) == (2, 1, 1, 0)


@pytest.mark.parametrize(
    "column", [pd.Series([2**60 + 1, 7, None], dtype="Int64"), pl.Series([2**60 + 1, 7, None])]
)
def test_a_null_does_not_make_floats_of_whole_numbers(column):
    monitor = Monitor(group_by=["g"])
    monitor.update_many([1] * 3, [1] * 3, group={"g": column})
    assert [line["group"]["g"] for line in monitor.snapshot()[1:]] == [str(2**60 + 1), "7", None]


def test_a_monitor_that_is_dropped_commits_and_lets_go_of_its_state(tmp_path):
    for _ in range(2):
        Monitor(state=tmp_path / "state").update(1, 1)
    assert load(tmp_path / "state").n == 2


def test_time_cannot_be_moved_far_past_the_clock():
    with pytest.raises(ValueError, match="ahead of the clock"):
        Monitor().advance(datetime.datetime(2999, 1, 1))


def test_a_weight_or_a_score_that_comes_late_leaves_waiting_predictions_as_they_were():
    monitor = Monitor(truth={})
    monitor.add_prediction("plain", 1)
    monitor.snapshot()
    monitor.add_prediction("heavy", 1, 3, score=0.9)
    monitor.add_truth("plain", 1)
    monitor.add_truth("heavy", 0)
    assert (cells(line := monitor.snapshot()[0]), line["average_precision"]) == ((1, 3, 0, 0), None)


def test_advance_passes_boundaries_empties_windows_and_expires():
    lines = []
    monitor = Monitor(
        every="1m", windows=["1m"], truth={"wait": "2m", "time": True}, on_snapshot=lines.extend
    )
    monitor.update(1, 1, t=MARCH)
    monitor.add_prediction("a", 1, t=MARCH)
    monitor.advance(MARCH + 600)
    assert [line["n"] for line in lines] == [1, 0]
    assert [(line["n"], line["expired"]) for line in loads(dumps(monitor)).snapshot()] == [(0, 1)]


def test_alert_events_come_once_and_survive_saving():
    events = []
    monitor = Monitor(every=2, windows=[2], alerts=[RULE], on_alert=events.append)
    monitor.update_many([1] * 8, [1, 1, 0, 0, 0, 1, 1, 1])
    assert [(each["status"], each["value"], each["events"]) for each in events] == [
        ("firing", 0, 4),
        ("cleared", 1, 8),
    ]
    assert (len({each["id"] for each in events}), events[0]["alert"]) == (2, "recall_last_2")


def test_a_saved_monitor_does_not_tell_of_an_alert_again(caplog):
    monitor = Monitor(every=1, alerts=[RULE])
    monitor.update(1, 0)
    pickle.loads(pickle.dumps(monitor)).update(1, 0)
    assert caplog.text.count("is firing") == 1


def test_without_every_alerts_are_still_told():
    events = []
    monitor = Monitor(alerts=[RULE], on_alert=events.append)
    until(lambda: monitor.update(1, 0) or events)
    monitor.close()
    assert len(events) == 1


def test_a_callback_that_raises_loses_nothing():
    seen = []

    def note(lines):
        seen.append(lines[0]["n"])
        assert len(seen) > 1

    monitor = Monitor(every=2, on_snapshot=note)
    with pytest.raises(AssertionError):
        monitor.update_many([1] * 5, [1] * 5)
    monitor.close()
    assert seen == [2, 4, 5]
    with pytest.raises(ValueError, match="closed"):
        monitor.update(1, 1)


def test_workers_add_up_and_carry_on(folder):
    rows, job = (
        make_rows(300),
        {"windows": ["all", "20m", 9], "group_by": ["model"], "every": "1m", "lateness": "9m"},
    )
    parts = [fed(rows[start::3], **job) for start in range(3)]
    whole = fed(rows, **job | {"windows": ["all", "20m"]})
    for number, part in enumerate(parts):
        save(part, folder / f"{number}.json", shard=str(number))
    with pytest.warns(UserWarning, match="left out last_9"):
        totals = sum(parts), merge_files([folder / f"{number}.json" for number in (0, 1, 2, 0)])
        save(totals[1], folder / "all.json")
        assert merge_files([folder / "all.json", folder / "1.json"]).snapshot() == whole.snapshot()
    for each in *totals, whole:
        each.update(1, 1, t=rows[-1]["ts"] + 70, group={"model": "old"})
    assert totals[0].snapshot() == totals[1].snapshot() == whole.snapshot()
    assert cells(folder.call("merge", "0.json", "1.json", "2.json").last) == recount(rows)
    folder.call("plot", "all.json", "-o", "all.svg")
    with pytest.raises(ValueError, match="group_by"):
        whole + Monitor(**job | {"group_by": ["region"]})


def test_merged_monitors_keep_their_waiting_predictions():
    one, other = Monitor(truth={}), Monitor(truth={})
    one.add_prediction("a", 1, 2.0)
    other.add_prediction("b", 0)
    one += other
    for name in "ab":
        one.add_truth(name, 1)
    assert (cells(line := one.snapshot()[0]), line["pending"]) == ((2, 0, 1, 0), 0)


def test_a_run_and_a_monitor_take_turns_on_a_state(folder):
    rows = make_rows(20)
    job = {"columns": {"y_true": "y_true"}, "state": "state"}
    folder.read(rows[:10], **job)
    with Monitor.from_yaml(folder / "config.yaml") as monitor:
        monitor.update_many(*([row[key] for row in rows[10:]] for key in ("y_true", "y_pred")))
        with pytest.raises(ValueError, match="in use"):
            Monitor(state=folder / "state")
    assert cells(folder.run("log", **job).last) == recount(rows)
    assert isinstance(load(folder / "state"), BinaryCounter)


def test_the_last_events_before_a_pause_reach_the_state_and_the_port(tmp_path):
    port = free_port()
    with Monitor(state=tmp_path / "state", prometheus=port) as monitor:
        monitor.update(1, 1)
        until(lambda: b"events_total 1.0" in urllib.request.urlopen(f"http://127.0.0.1:{port}").read())
        assert load(tmp_path / "state").n == 1


def test_a_failed_write_is_completed_later(folder):
    (folder / "out").mkdir()
    monitor = Monitor(every=1, outputs=[folder / "out/o.csv"])
    (folder / "out").rename(folder / "away")
    with pytest.raises(ValueError, match="cannot write"):
        monitor.update(1, 1)
    (folder / "out").mkdir()
    monitor.update(1, 1)
    assert [row["n"] for row in csv.DictReader((folder / "out/o.csv").read_text().splitlines())] == ["1", "2"]


def test_threads_lose_nothing_and_snapshots_stay_in_order():
    sizes = []
    monitor = Monitor(every=500, on_snapshot=lambda lines: sizes.append(lines[0]["n"]))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: [monitor.update(1, 1) for _ in range(5000)], range(4)))
    assert sizes == list(range(500, 20_001, 500))


def test_it_changes_nothing_process_wide_and_commits_at_exit(tmp_path):
    code = """
import csv, gc, signal, sys, streamprf
def look():
    return csv.field_size_limit(), signal.getsignal(2), signal.getsignal(15), gc.get_threshold()
assert "numpy" not in sys.modules
before = look()
monitor = streamprf.Monitor(state="state", outputs=["out.csv"], every=1)
monitor.update(1, 1)
assert look() == before
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert load(tmp_path / "state").n == 1


@pytest.mark.parametrize("name", ["monitor.json", "monitor.pickle"])
def test_the_saved_samples_carry_on(name):
    path = ROOT / "tests/monitor/samples/v1" / name
    monitor = pickle.loads(path.read_bytes()) if name.endswith("pickle") else load(path)
    monitor.add_truth("waiting", 1)
    assert [(line["window"], line["group"], cells(line)) for line in monitor.snapshot()[::2]] == [
        ("all", {}, (2.5, 1, 0, 0)),
        ("last_1", {}, (2.5, 0, 0, 0)),
    ]


def test_unnamed_probabilities_are_refused_beside_other_classes_than_0_and_1():
    with pytest.raises(ValueError, match="classes 0 and 1"):
        Monitor(pos_label=1).update_many([1, 2], np.array([[0.9, 0.1], [0.2, 0.8]]))


def test_whole_events_may_come_between_predictions_and_labels():
    monitor = Monitor(truth={})
    monitor.add_prediction(7, 1)
    monitor.add_prediction(8, None)
    monitor.update(0, 1)
    monitor.add_truth(9, None)
    monitor.update(None, 1)
    monitor.add_truth("7", 1)
    line = monitor.snapshot()[0]
    assert (cells(line), line["pending"], line["rejected"], line["unlabelled"]) == ((1, 1, 0, 0), 0, 1, 2)
