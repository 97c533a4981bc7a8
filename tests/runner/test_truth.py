"""Defaults, corrections and shared labels: worked cases, warnings, and real kills."""

import random
import time

import pytest

from streamprf import Monitor
from streamprf.errors import ConfigError
from tests.support import MARCH, cells, jsonl, make_rows, recount, until

DAY = 86_400


def predicted(rows):
    return [{key: value for key, value in row.items() if key != "y_true"} for row in rows]


def reported(rows):
    return [{"id": row["id"], "y_true": 1} for row in rows if row["y_true"]]


def test_the_timeline_in_the_manual():
    monitor, shown = Monitor(truth={"default": 0, "wait": "7d"}), []
    for day, name, is_label in (1, "A", 0), (2, "B", 0), (3, "A", 1), (9, "C", 0), (10, "D", 0), (12, "B", 1):
        monitor.add_truth(name, 1) if is_label else monitor.add_prediction(name, 1, t=MARCH + day * DAY)
        (line,) = monitor.snapshot()
        shown.append([line[key] for key in ("tp", "fp", "pending", "defaulted", "unmatched")])
    assert shown[:3] == [[0, 0, 1, 0, 0], [0, 0, 2, 0, 0], [0, 0, 2, 0, 0]]
    assert shown[3:] == [[1, 0, 2, 0, 0], [1, 1, 2, 1, 0], [1, 1, 2, 1, 1]]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("every", [1, 9, "10s"])
@pytest.mark.parametrize("for_each", [None, ["model"]])
def test_calls_that_wait_in_a_monitor_give_the_snapshots_of_calls_counted_at_once(every, for_each):
    rng, calls = random.Random(1), []
    for row in make_rows(150):
        calls += [(row["ts"] + rng.choice([0, 0, 0, 0, 70]), row | {"model": model}) for model in "ab"]
        calls += [(row["ts"] + rng.uniform(-20, 60), row | {"is_label": True})] * row["y_true"]
    given = {False: [], True: []}
    for looks, lines in given.items():
        truth = {"default": 0, "wait": "40s", "for_each": for_each}
        monitor = Monitor(truth=truth, every=every, windows=["all", 5], on_snapshot=lines.extend)
        for number, (_, row) in enumerate(sorted(calls, key=lambda call: call[0])):
            if "is_label" in row:
                monitor.add_truth(row["id"], 1)
            else:
                monitor.add_prediction(
                    row["id"], row["y_pred"], t=row["ts"], group=for_each and {"model": row["model"]}
                )
            lines.append(number)
            if looks:
                monitor.snapshot()
    assert given[False] == given[True]
    assert len(given[True]) > len(calls) + 10


def test_a_default_without_a_wait_counts_at_a_monitors_end():
    lines = []
    with Monitor(truth={"default": 0}, on_snapshot=lines.extend) as monitor:
        monitor.add_prediction("a", 1)
        assert monitor.snapshot()[0]["fp"] == 1
        monitor.add_truth("a", 1)
    assert (lines[0]["tp"], lines[0]["fp"], lines[0]["defaulted"]) == (1, 0, 0)


def test_a_label_whose_own_time_is_past_the_wait_leaves_the_default(folder):
    folder.append("log", [{"id": n, "y_pred": 1, "ts": MARCH + n * 100} for n in range(3)])
    folder.append(
        "truth", [{"id": 0, "y_true": 1, "at": MARCH + 61}, {"id": 1, "y_true": 1, "at": MARCH + 160}]
    )
    (line,) = folder.run("log", truth={"paths": ["truth"], "default": 0, "wait": "1m", "time": "at"}).lines
    assert [line[key] for key in ("tp", "fp", "defaulted", "unmatched", "pending")] == [1, 1, 1, 1, 1]


def test_a_correction_moves_a_pair_that_counts_at_its_labels_time():
    monitor = Monitor(truth={"time": True, "duplicates": "last", "wait": "2h"}, windows=["all", "1h"])
    for name in "ab":
        monitor.add_prediction(name, 1, t=MARCH)
        monitor.add_truth(name, 1, t=MARCH + 60)
    monitor.add_truth("a", 0, t=MARCH + 9000)
    assert [(line["tp"], line["fp"]) for line in monitor.snapshot()] == [(1, 1), (0, 1)]


@pytest.mark.parametrize("duplicates", ["first", "last"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_prediction_that_waits_through_a_merge_takes_the_next_shared_label(duplicates, order):
    live, shadow = (Monitor(truth={"for_each": ["model"], "duplicates": duplicates}) for _ in range(2))
    live.add_prediction("A", 1, group={"model": "live"})
    live.add_truth("A", 1)
    shadow.add_prediction("A", 1, group={"model": "shadow"})
    merged = sum([live, shadow][::order])
    merged.add_truth("A", 0)
    (line,) = merged.snapshot()
    assert (line["tp"], line["fp"]) == ((0, 2) if duplicates == "last" else (1, 1))
    assert (line["n"], line["pending"], line["unmatched"]) == (2, 0, 0)


def test_a_follow_whose_predictions_stop_still_matures_them(folder):
    folder.append("log", [{"id": 1, "y_pred": 1, "ts": MARCH}])
    with folder.stepping("log", truth={"paths": ["truth"], "default": 0, "wait": "1h"}) as follow:
        assert follow.poll()["pending"] == 1
        folder.clock.skip(3700)
        assert follow.poll()["fp"] == 1


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"default": 0}, "needs wait"), ({"duplicates": "last"}, "cannot correct last_5")],
)
def test_what_cannot_hold_with_a_state_is_refused(folder, settings, named):
    with pytest.raises(ConfigError, match=named):
        folder.run("log", truth={"paths": ["truth"], **settings}, windows=[5], state="state")


def test_labels_that_never_came_are_not_said_to_be_gone(folder):
    folder.append("log", predicted(make_rows(5)))
    for _ in range(2):
        said = folder.run("log", truth={"paths": ["truth"]}, state="state").said
        assert ("no labels in" in said, "are gone" in said) == (True, False)


def test_warnings_name_the_key_that_mends(folder):
    rows = make_rows(60)
    folder.append("log", predicted(rows))
    folder.append("positives", reported(rows))
    folder.append("other", [each | {"id": f"x{each['id']}"} for each in reported(rows)])
    assert "truth.default" in folder.run("log", truth={"paths": ["positives"]}).said
    assert "warning:" not in folder.run("log", truth={"paths": ["positives"], "default": 0}).said
    assert "ids compare as text" in folder.run("log", truth={"paths": ["other"], "default": 0}).said
    immature = {"paths": ["positives"], "default": 0, "wait": "90d"}
    assert "leave truth.wait out" in folder.run("log", truth=immature).said
    folder.append("log", [row | {"model": "shadow"} for row in predicted(rows)])
    job = {"group_by": ["model"], "truth": {"paths": ["positives"], "default": 0}}
    assert "truth.for_each" in folder.run("log", **job).said
    job["truth"]["for_each"] = ["model"]
    assert "warning:" not in folder.run("log", **job).said


@pytest.mark.parametrize("default", [None, 0])
def test_exactly_once_through_kills(folder, default):
    rows, rng = make_rows(1200), random.Random(2)
    rows = [row | {"model": model} for row in rows for model in "ab"]
    wait = int(rows[-1]["ts"] - rows[0]["ts"]) + 10
    truth = {"paths": ["truth"], "default": default, "duplicates": "last", "for_each": ["model"]}
    config = folder.configure(
        "log", truth=truth | {"wait": f"{wait}s"}, state="state", input={"follow": True}
    )
    for start in range(0, len(rows), 600):
        with folder.process("run", config):
            until((folder / "state").exists)
            for at in range(start, start + 600, 60):
                some = rows[at : at + 60]
                folder.append(
                    "truth", jsonl([{"id": row["id"], "y_true": 1 - row["y_true"]} for row in some[::2]])
                )
                folder.append("log", predicted(some))
                time.sleep(rng.uniform(0, 0.2))
                folder.append("truth", [{"id": row["id"], "y_true": row["y_true"]} for row in some[::2]])
    folder.append("log", [{"id": "last", "model": "a", "y_pred": 1, "ts": rows[-1]["ts"] + wait + 1}])
    (line,) = folder.run("log", truth=truth | {"wait": f"{wait}s"}, state="state").lines
    assert (cells(line), line["corrected"], line["pending"]) == (recount(rows), 1200, 1)
