"""Defaults, corrections and shared labels: worked cases, warnings, and real kills."""

import random
import time
from contextlib import nullcontext

import pytest

from streamprf import Monitor
from streamprf.errors import ConfigError, UserError
from tests.support import MARCH, cells, jsonl, make_rows, recount, until

DAY = 86_400


def predicted(rows):
    return [{key: value for key, value in row.items() if key != "y_true"} for row in rows]


def reported(rows):
    return [{"id": row["id"], "y_true": 1} for row in rows if row["y_true"]]


def test_the_timeline_in_the_manual():
    monitor, shown = Monitor(truth={"default": 0, "wait": "7d"}), []
    days = (1, "A", 0), (2, "B", 0), (3, "A", 1), (9, "C", 0), (10, "D", 0), (11, "C", 1), (12, "B", 1)
    for day, name, is_label in days:
        monitor.add_truth(name, 1) if is_label else monitor.add_prediction(name, 1, t=MARCH + day * DAY)
        (line,) = monitor.snapshot()
        shown.append([line[key] for key in ("tp", "fp", "pending", "defaulted", "unmatched")])
    assert shown[:3] == [[0, 0, 1, 0, 0], [0, 0, 2, 0, 0], [0, 0, 2, 0, 0]]
    assert shown[3:] == [[1, 0, 2, 0, 0], [1, 0, 3, 0, 0], [1, 1, 2, 1, 0], [1, 1, 2, 1, 1]]


def test_stalled_labels_hold_the_streams_time_and_may_then_come_in_any_order():
    lines = []
    monitor = Monitor(truth={"default": 0, "wait": "2h"}, every="1h", on_snapshot=lines.extend)
    for hour in range(48):
        monitor.add_prediction(hour, 1, t=MARCH + 3600 * hour)
        if hour < 10:
            monitor.add_truth(hour, 1)
    assert (monitor.snapshot()[0]["pending"], lines[-1]["time"]) == (38, "2025-03-01T10:00:00Z")
    for hour in reversed(range(10, 48)):
        monitor.add_truth(hour, 1)
    assert (cells(monitor.snapshot()[0]), lines[-1]["time"]) == ((45, 0, 0, 0), "2025-03-02T21:00:00Z")


def test_labels_that_are_read_long_before_their_predictions_are_kept(folder):
    rows = [{"id": hour, "y_true": 1, "y_pred": 1, "ts": MARCH + 3600 * hour} for hour in range(40)]
    folder.append("truth", reported(rows))
    for start in range(0, 40, 10):
        folder.append("log", predicted(rows[start : start + 10]))
        line = folder.run("log", truth={"paths": ["truth"], "default": 0, "wait": "2h"}, state="state").last
    assert cells(line) == (37, 0, 0, 0)


def test_a_joined_monitor_calls_back_at_its_first_call_after_a_second():
    lines = []
    monitor = Monitor(truth={}, every=1, on_snapshot=lines.extend)
    monitor.add_prediction("a", 1)
    monitor.add_truth("a", 1)
    time.sleep(1.05)
    monitor.add_prediction("b", 1)
    assert [(line["tp"], line["pending"]) for line in lines] == [(1, 0)]


def test_a_callback_may_read_the_monitor():
    events = []
    monitor = Monitor(
        truth={}, every=1, on_snapshot=lambda lines: (monitor.snapshot(), events.append(lines[0]["n"]))
    )
    for name in "abc":
        monitor.add_prediction(name, 1)
        monitor.add_truth(name, 1)
    monitor.snapshot()
    assert events == [1, 2, 3]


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
def test_a_merge_gives_one_shards_label_to_the_others_model(duplicates, order):
    live, shadow = (Monitor(truth={"for_each": ["model"], "duplicates": duplicates}) for _ in range(2))
    live.add_prediction("A", 1, group={"model": "live"})
    live.add_truth("A", 1)
    shadow.add_prediction("A", 1, group={"model": "shadow"})
    merged = sum([live, shadow][::order])
    merged.add_truth("A", 0)
    (line,) = merged.snapshot()
    assert (line["tp"], line["fp"]) == ((0, 2) if duplicates == "last" else (2, 0))
    assert (line["n"], line["pending"], line["unmatched"]) == (2, 0, 0)


@pytest.mark.parametrize("truth", [{}, {"default": 0}, {"for_each": ["model"]}, {"duplicates": "last"}])
@pytest.mark.parametrize("seed", range(3))
def test_a_sum_of_monitors_is_one_monitor_that_got_all_the_calls(truth, seed):
    rng, whole, workers = random.Random(seed), Monitor(truth=truth), [Monitor(truth=truth) for _ in range(3)]
    for row in make_rows(200, seed):
        for model in rng.sample("ab", rng.randrange(3 if "for_each" in truth else 2)):
            for monitor in whole, rng.choice(workers):
                monitor.add_prediction(
                    row["id"], row["y_pred"], group={"model": model} if "for_each" in truth else None
                )
        if takers := rng.sample(workers, rng.randrange(4)):  # shards may share their truth
            for monitor in whole, *takers:
                monitor.add_truth(row["id"], row["y_true"])
    assert sum(workers).snapshot() == whole.snapshot()


def test_workers_that_number_their_own_ids_do_not_get_each_others_labels():
    workers = [Monitor(truth={}), Monitor(truth={})]
    for seed, worker in enumerate(workers):
        for number, row in enumerate(make_rows(100, seed)):
            worker.add_prediction(number, row["y_pred"])
            if (number, seed) != (99, 0):
                worker.add_truth(number, row["y_true"])
    with pytest.raises(ValueError, match="an id that no other worker uses"):
        workers[0].merge(workers[1])
    assert workers[0].snapshot()[0]["n"] == 99
    workers[0].add_truth(99, 1)
    assert sum(workers).snapshot()[0]["n"] == 200


@pytest.mark.parametrize(("revised", "is_refused"), [(10, False), (11, True)])
def test_more_than_ten_labels_that_disagree_are_a_doubt(folder, revised, is_refused):
    rows = make_rows(100)
    folder.append("log", predicted(rows))
    folder.append("truth", [*rows, *rows, *(row | {"y_true": 1 - row["y_true"]} for row in rows[:revised])])
    with pytest.raises(UserError, match=r"truth\.duplicates") if is_refused else nullcontext():
        assert cells(folder.run("log", truth={"paths": ["truth"]}).last) == recount(rows)
    assert cells(folder.run("log", truth={"paths": ["truth"], "duplicates": "first"}).last) == recount(rows)


def test_check_and_a_monitor_tell_of_an_id_that_is_not_unique(folder):
    rows, monitor = (
        [row | {"id": number % 10} for number, row in enumerate(make_rows(100))],
        Monitor(truth={}),
    )
    folder.append("truth", rows[:10])
    config = folder.configure(folder.append("log", predicted(rows)), truth={"paths": ["truth"]})
    assert "columns.id" in folder.call("check", config, status=1).out
    for row in rows:
        monitor.add_prediction(row["id"], row["y_pred"])
    with pytest.raises(ValueError, match=r"truth\.for_each"):
        monitor.snapshot()


def test_a_follow_whose_predictions_stop_still_matures_them(folder):
    folder.append("log", [{"id": number, "y_pred": 1, "ts": MARCH + number} for number in range(3)])
    folder.append("truth", [{"id": 1, "y_true": 1}])
    with folder.stepping("log", truth={"paths": ["truth"], "default": 0, "wait": "1h"}) as follow:
        assert follow.poll()["pending"] == 3
        folder.clock.skip(3700)
        assert [follow.poll()[key] for key in ("tp", "fp", "pending")] == [1, 1, 1]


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
    with pytest.raises(UserError, match=r"truth\.for_each"):
        folder.run("log", **job)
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
