"""Gates that must have judged something, silent feeds, rules on each class, and why an alert ends."""

import csv
import pickle
import time

import numpy as np
import pytest

from streamprf import Monitor
from tests.support import MARCH, pairs, until

FLOOR = {"name": "floor", "metric": "recall", "below": 0.9}
DROP = {"name": "drop", "metric": "recall", "drop": 0.02}
HITS = [row | {"region": "eu"} for row in pairs((1, 1), (0, 0)) * 30]


def changes(events, *keys):
    return [(each["alert"], each.get("reason", "firing"), *map(each.get, keys)) for each in events]


# Gates


@pytest.mark.parametrize(
    ("rows", "rule", "settings", "why"),
    [
        ([], FLOOR, {}, "no event has been counted"),
        ([], FLOOR | {"min_events": 100}, {}, "no event has been counted"),
        (pairs((1, 0), (0, 0)), FLOOR | {"metric": "precision"}, {}, "precision was never defined"),
        (HITS, FLOOR | {"group": {"region": "EU"}}, {"group_by": ["region"]}, "no event is in"),
        (HITS, FLOOR | {"class": 2}, {"task": "multiclass"}, "no event has the class '2'"),
        (HITS, FLOOR | {"false_alarm_every": 1000}, {"every": 100}, "no periodic snapshot"),
        (HITS, FLOOR | {"for": 2}, {"every": 100}, "it has seen no periodic snapshot"),
    ],
)
def test_a_gate_that_has_judged_nothing_fails_and_a_job_with_a_state_does_not(
    folder, rows, rule, settings, why
):
    result = folder.read(rows, alerts=[rule], **settings)
    assert (result.status, f"exit 3: alert floor has judged nothing: {why}" in result.said) == (3, True)
    assert folder.run("log", alerts=[rule], state="state", **settings).status == 0


def test_a_gate_that_waits_for_min_events_passes_and_says_so(folder):
    result = folder.read(pairs((1, 0)), alerts=[FLOOR | {"min_events": 100}])
    assert (result.status, "floor has judged nothing: it waits for min_events" in result.said) == (0, True)


@pytest.mark.parametrize(
    ("outcome", "window", "status", "said"),
    [
        ((1, 1), "all", 0, ""),
        ((1, 0), "all", 3, "firing at the end: floor"),
        ((0, 0), "all", 3, "recall was never defined"),
        ((1, 0), 10, 0, "a merge leaves out its window"),
    ],
)
def test_a_merge_gates(folder, outcome, window, status, said):
    folder.read(pairs(outcome), alerts=[FLOOR], windows=[window], state="state")
    assert said in folder.call("merge", "state", status=status).said


# Why an alert ends


def serve(monitor, minutes, **recalls):
    for minute in minutes:
        for version, recall in recalls.items():
            hits = np.arange(100) < 100 * recall
            monitor.update_many([1] * 100, hits, t=MARCH + 60 * minute, group={"version": version})


@pytest.mark.parametrize("rule", [FLOOR, FLOOR | {"for": 2}, FLOOR | {"false_alarm_every": 1000}])
def test_a_group_that_leaves_ends_its_alert_unless_the_whole_stream_is_silent(rule):
    events, rule = [], rule | {"group": {"version": "new"}}
    monitor = Monitor(every="1m", windows=["5m"], group_by=["version"], alerts=[rule], on_alert=events.append)
    serve(monitor, range(4), new=0.5, old=1)
    serve(monitor, [4], old=1)
    monitor.advance(MARCH + 3600)
    assert changes(events) == [("floor", "firing")]
    serve(monitor, range(60, 63), old=1)
    assert changes(events)[1:] == [("floor", "group gone")]
    serve(monitor, range(63, 66), new=0.5)
    serve(monitor, range(66, 80), new=1)
    assert changes(events)[2:] == [("floor", "firing"), ("floor", "recovered")]


def test_a_sequential_test_keeps_its_evidence_for_a_groups_return():
    events, rule = [], DROP | {"group": {"version": "new"}}
    monitor = Monitor(every="1m", windows=["2m"], group_by=["version"], alerts=[rule], on_alert=events.append)
    serve(monitor, range(10), new=0.95)
    serve(monitor, range(10, 13), new=0.5)
    serve(monitor, range(13, 20), old=1)
    serve(monitor, range(20, 22), new=0.6)
    assert [reason for _, reason in changes(events)] == ["firing", "group gone", "firing"]
    assert events[0]["onset"] == events[2]["onset"]


def test_an_undefined_score_ends_no_alert():
    events = []
    with Monitor(every=10, windows=[10], alerts=[FLOOR], on_alert=events.append) as monitor:
        monitor.update_many([1] * 10 + [0] * 20, [0] * 30)
    assert (changes(events), monitor.snapshot()[0]["alerts"]) == ([("floor", "firing")], ["floor"])


@pytest.mark.parametrize("rules", [[], [FLOOR | {"name": "other", "below": 0}]])
def test_a_rule_that_is_removed_ends_its_alert_once(folder, rules):
    folder.read(pairs((1, 0)), alerts=[FLOOR], state="state")
    first, second = (folder.run("log", alerts=rules, state="state") for _ in range(2))
    assert (first.status, first.said) == (0, "alert floor has cleared: its rule is no longer in the config\n")
    assert (second.said, "alerts" in second.last) == ("", bool(rules))


def test_the_name_leads_each_event_stays_text_and_may_change(folder):
    events = []
    with Monitor(
        name="=fraud",
        alerts=[FLOOR],
        on_alert=events.append,
        state=folder / "state",
        outputs=[folder / "o.csv"],
    ) as monitor:
        monitor.update(1, 0)
    assert (events[0]["monitor"], events[0]["text"][:19]) == ("=fraud", "=fraud: alert floor")
    with open(folder / "o.csv") as file:
        assert next(csv.DictReader(file))["monitor"] == "'=fraud"
    with Monitor(name="other", state=folder / "state") as monitor:
        assert monitor.snapshot()[0]["n"] == 1


# Silent feeds

SILENCES = [{"name": "orders", "silent_for": "10m"}, {"name": "labels", "silent_for": "1h", "feed": "truth"}]


def firing(follow):
    return follow.poll()["alerts"]


@pytest.mark.parametrize("joined", [True, False])
def test_a_follow_watches_each_feed_also_across_a_restart(folder, joined):
    job = {"alerts": SILENCES, "state": "state"} | ({"truth": {"paths": ["truth"]}} if joined else {})
    labels = "truth" if joined else "log"
    folder.append("log", [{"id": 0, "y_pred": 1, "y_true": 1}])
    with folder.stepping("log", **job) as follow:
        assert firing(follow) == []
        folder.clock.skip(601)
        assert firing(follow) == ["orders"]
        assert "alert orders is firing: no prediction has come for 10m" in follow.terminal.said
    folder.clock.skip(3600)
    folder.append("log", [{"id": 1, "y_pred": 1, "y_true": None}])
    with folder.stepping("log", **job) as follow:
        assert firing(follow) == ["labels"]
        folder.append(labels, [{"id": 1, "y_pred": 1, "y_true": 0}])
        assert firing(follow) == []
        assert follow.terminal.said.count("has cleared") == 2


def test_a_backlog_after_downtime_is_no_silence(folder):
    job = {"alerts": SILENCES, "state": "state"}
    folder.read(HITS, **job)
    folder.clock.skip(7200)
    with folder.stepping(folder.append("log", HITS), **job) as follow:
        assert (firing(follow), "is firing" in follow.terminal.said) == ([], False)


def test_silence_counts_from_one_run_with_a_state_to_the_next_and_other_runs_pass_it_over(folder):
    job = {"alerts": SILENCES[:1], "state": "state"}
    assert folder.read(HITS, **job).status == 0
    folder.clock.skip(601)
    assert (folder.run("log", **job).last["alerts"], folder.run("log", **job).status) == (["orders"], 3)
    assert folder.run(folder.append("log", HITS), **job).status == 0
    assert folder.read("", "empty", alerts=SILENCES).status == 0
    assert folder.call("merge", "state").status == 0


def test_a_monitor_without_a_thread_tells_of_a_silence_at_its_next_call():
    events = []
    monitor = Monitor(alerts=[{"silent_for": "1s"}], on_alert=events.append)
    monitor.update(1, 1)
    time.sleep(1.05)
    monitor.update(1, 1)
    assert changes(events) == [("silent_predictions", "firing"), ("silent_predictions", "recovered")]
    assert until(lambda: monitor.snapshot()[0]["alerts"]) == ["silent_predictions"]
    assert len({each["id"] for each in events}) == 3


# Each class


def classified(size=40_000):
    """Ten classes, of which 7 is missed more often in the last quarter."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 10, size)
    missed = rng.random(size) < np.where((truth == 7) & (np.arange(size) >= 0.75 * size), 0.5, 0.05)
    return truth, np.where(missed, (truth + 1) % 10, truth)


@pytest.mark.parametrize(
    "rule", [DROP, FLOOR | {"below": 0.8}, FLOOR | {"below": 0.8, "confidence": 0.99, "for": 2}]
)
def test_each_class_is_a_rule_for_every_class(rule):
    (truth, guess), found = classified(), {}
    by_name = [rule | {"name": str(label), "class": label} for label in range(10)]
    for kind, rules in {"each": [rule | {"each_class": True}], "named": by_name}.items():
        job = {"task": "multiclass", "every": 1000, "windows": [2000], "alerts": rules}
        with Monitor(**job, on_alert=found.setdefault(kind, []).append) as monitor:
            monitor.update_many(truth, guess)
    (event,), (named,) = found.values()
    assert (event["class"], event["events"], event["value"]) == ("7", named["events"], named["value"])
    assert "recall of class '7'" in event["text"]


def test_each_class_is_remembered_through_pickles_and_a_migration(folder):
    truth, guess = classified()
    job = {"task": "multiclass", "every": 1000, "alerts": [DROP | {"each_class": True}]}
    whole, monitor = Monitor(**job), Monitor(**job)
    whole.update_many(truth, guess)
    for part in np.array_split(np.arange(len(truth)), 7):
        monitor.update_many(truth[part], guess[part])
        monitor = pickle.loads(pickle.dumps(monitor))
    assert monitor.snapshot() == whole.snapshot()
    assert whole.snapshot()[0]["alert_classes"] == {"drop": ["7"]}
    rows = [
        {"y_true": one, "y_pred": other, "m": "a"}
        for one, other in zip(truth.tolist(), guess.tolist(), strict=True)
    ]
    folder.read(rows[:30_000], **job, group_by=["m"], state="state")
    folder.migrate("log", **job, state="state")
    assert folder.read(rows, **job, state="state").last["onsets"] == whole.snapshot()[0]["onsets"]


def test_min_events_counts_a_classs_own():
    rule = FLOOR | {"each_class": True, "min_events": 5}
    monitor = Monitor(task="multiclass", alerts=[rule])
    monitor.update_many(list("a" * 50 + "b" * 4 + "c" * 5), list("a" * 59))
    assert monitor.snapshot()[0]["alert_classes"] == {"floor": ["c"]}


# A late doubt


def test_a_late_doubt_pages_until_the_rows_are_clean_again(folder):
    with folder.stepping(folder.write("log", HITS * 20), state="state") as follow:
        follow.poll()
        folder.append("log", pairs((1, None)) * 100)
        until(lambda: follow.poll() and "alert doubt is firing: 100 of 1,000 rows" in follow.terminal.said)
    with folder.stepping(folder.append("log", HITS), state="state") as follow:
        assert follow.poll() and "alert doubt" not in follow.terminal.said
        folder.append("log", HITS * 20)
        until(lambda: follow.poll() and "alert doubt has cleared" in follow.terminal.said)


def test_a_late_doubt_pages_from_a_monitor():
    events = []
    with pytest.warns(UserWarning, match="rejected"), Monitor(on_alert=events.append) as monitor:
        monitor.update_many([1, 0] * 600, [1, 0] * 600)
        monitor.update_many([1, 0] * 600, [1, None] * 600)
    assert changes(events, "key") == [("doubt", "firing", "input.max_rejected")]


def test_a_rare_class_pages_once_for_as_long_as_it_is_broken():
    events, rule = [], FLOOR | {"false_alarm_every": 10**6, "each_class": True}
    truth = np.random.default_rng(0).choice(3, 20_000, p=[0.01, 0.49, 0.5])
    monitor = Monitor(task="multiclass", windows=[100], every=100, alerts=[rule], on_alert=events.append)
    monitor.update_many(truth, np.maximum(truth, 1))
    assert changes(events, "class") == [("floor", "firing", "0")]
    monitor.update_many([1, 2] * 2000, [1, 2] * 2000)
    assert changes(events, "class")[1:] == [("floor", "group gone", "0")]


def test_a_group_leaves_a_decay_window_once_it_has_faded():
    events, rule = [], FLOOR | {"group": {"version": "new"}}
    job = {"every": "1m", "windows": [{"half_life": "1m"}], "group_by": ["version"], "alerts": [rule]}
    monitor = Monitor(on_alert=events.append, **job)
    serve(monitor, [0], new=0.5)
    serve(monitor, range(1, 20), old=1)
    assert changes(events) == [("floor", "firing"), ("floor", "group gone")]


def test_a_gate_says_what_it_leaves_open(folder):
    rows = HITS + [row | {"region": "us"} for row in pairs((1, 0)) * 40]
    rules = [FLOOR | {"metric": "precision"}, FLOOR | {"name": "slow", "for": 3}]
    result = folder.read(rows, group_by=["region"], every=50, alerts=rules)
    assert "floor for region='us' is left open: precision is undefined" in result.said
    assert ("slow is left open: it is past the bound at 1 of the 3" in result.said, result.status) == (
        True,
        0,
    )


def test_a_merge_gates_by_the_rules_of_every_shard(folder):
    folder.read(pairs((1, 0)), "a", alerts=[FLOOR], state="a.state")
    folder.read(pairs((1, 1)), "b", state="b.state")
    assert "firing at the end: floor" in folder.call("merge", "a.state", "b.state", status=3).said


def test_rows_without_a_label_are_no_sign_of_life(folder):
    folder.write("log", [{"id": 0, "y_pred": 1}]), folder.write("truth", [{"id": 0, "y_true": 1}])
    with folder.stepping("log", alerts=SILENCES, truth={"paths": ["truth"]}) as follow:
        assert firing(follow) == []
        folder.clock.skip(7200)
        folder.append("log", "oops\n"), folder.append("truth", [{"id": 1, "y_true": None}])
        assert firing(follow) == ["orders", "labels"]


def test_an_interval_that_widens_ends_an_alert_only_while_events_come():
    events, rule = [], FLOOR | {"confidence": 0.95, "group": {"version": "new"}}
    monitor = Monitor(every="1m", windows=["3m"], group_by=["version"], alerts=[rule], on_alert=events.append)
    serve(monitor, [0], new=0.5)
    monitor.update_many([1] * 5, [1, 1, 1, 1, 0], t=MARCH + 60, group={"version": "new"})
    monitor.advance(MARCH + 3600)
    assert changes(events) == [("floor", "firing")]
    monitor.update_many([1] * 5, [1, 1, 1, 1, 0], t=MARCH + 3600, group={"version": "new"})
    monitor.advance(MARCH + 3660)
    assert changes(events)[1:] == [("floor", "recovered")]
