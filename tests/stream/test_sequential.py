"""Rules that remember: sequential tests, `for` and `clear_at`; and rules for one group or class."""

import pickle
from datetime import datetime

import numpy as np
import pytest
from matplotlib.dates import date2num

from streamprf import Monitor, plot
from streamprf.alerts.detector import Detectors
from streamprf.decode.snapshots import read_snapshots
from streamprf.errors import ConfigError
from streamprf.sinks.live_view import LiveView
from streamprf.state.format import Moment
from tests.support import MARCH

FLOOR = {"name": "x", "metric": "recall", "below": 0.9, "false_alarm_every": 100_000}
DROP = {"name": "x", "metric": "recall", "drop": 0.01}


def hits(*shares, seed=0, each=2000):
    return np.random.default_rng(seed).random(each * len(shares)) < np.repeat(shares, each)


def rows_of(hit):
    return [{"ts": MARCH + at, "y_true": 1, "y_pred": int(each)} for at, each in enumerate(hit)]


def told(y_true, y_pred, *rules, group=None, **settings):
    events = []
    with Monitor(alerts=list(rules), on_alert=events.append, **{"every": 100} | settings) as monitor:
        monitor.update_many(y_true, y_pred, group=group)
    return events


@pytest.mark.parametrize("seed", range(5))
def test_the_detector_fires_when_the_sum_over_all_possible_onsets_reaches_the_budget(seed):
    misses = np.random.default_rng(seed).random(1500) < np.repeat([0.1, 0.25], [500, 1000])
    detector, fired = Detectors(), []
    detector.grow_to(1)
    for miss in misses.tolist():
        detector.step(np.array([0]), np.array([[1 - miss, miss]]), Moment(None, 0), np.array([0.9]), 10_000)
        fired.append(bool(detector.firing[0]))
    ratios = np.array([1.25, 1.5, 2, 3, 5, 10])[:, None]
    likelihoods = np.where(misses, ratios, 1) / (0.9 + 0.1 * ratios)
    sums = [likelihoods[:, stop::-1].cumprod(1).sum(1).mean() for stop in range(fired.index(True) + 1)]
    assert max(sums[:-1]) < 10_000 <= sums[-1]


@pytest.mark.parametrize("rule", [FLOOR, DROP])
def test_each_incident_is_told_once_with_its_own_onset_and_the_score_since(rule):
    hit = hits(0.93, 0.7, 0.95, 0.7)
    events = told(np.ones_like(hit), hit, rule)
    assert [each["status"] for each in events] == ["firing", "cleared", "firing"]
    assert [each["onset"]["events"] for each in events] == pytest.approx([2000, 2000, 6000], abs=200)
    for each in events:
        assert each["value"] == pytest.approx(hit[each["onset"]["events"] : each["events"]].mean())
        assert f"since about event {each['onset']['events']:,}" in each["text"]


@pytest.mark.parametrize("metric", ["precision", "recall", "specificity", "f1", "accuracy"])
def test_the_value_is_the_metric_itself(metric):
    truth = np.random.default_rng(1).random(4000) < 0.4
    guess = truth == hits(0.95, 0.7)
    (event,) = told(truth, guess, DROP | {"metric": metric}, metrics=["specificity"])
    since, check = slice(event["onset"]["events"], event["events"]), Monitor(metrics=["specificity"])
    check.update_many(truth[since], guess[since])
    assert event["value"] == pytest.approx(check.snapshot()[0][metric])


@pytest.mark.parametrize("every", [100, "2m"])
@pytest.mark.parametrize(
    "rule", [FLOOR, DROP, {"name": "x", "metric": "recall", "below": 0.85, "for": 3, "clear_at": 0.93}]
)
def test_restarts_change_no_verdict(folder, rule, every):
    rows, job = (
        rows_of(hits(0.93, 0.75, 0.97, each=1200)),
        {"every": every, "windows": ["2m"], "alerts": [rule]},
    )
    whole = folder.read(rows, "whole", **job)
    parts = [folder.read(rows[:stop], state="state", **job) for stop in (*range(333, 3600, 444), 3600)]
    assert [line for part in parts for line in part.lines if not line["final"]] == whole.lines[:-1]
    said = "".join(part.said for part in parts)
    assert (said.count("is firing"), said.count("has cleared")) == (1, 1)


def test_looking_and_pickling_advance_nothing():
    hit, events = hits(0.93, 0.7), []
    monitor = Monitor(every=100, alerts=[DROP])
    for part in np.array_split(hit, 57):
        monitor.update_many(np.ones_like(part), part)
        events.append(monitor.snapshot()[0]["onsets"])
        monitor = pickle.loads(pickle.dumps(monitor))
    (event,) = told(np.ones_like(hit), hit, DROP)
    assert events[-1] == {"x": event["onset"]}


def test_a_renamed_rule_accepts_the_new_level(folder):
    rows, job = rows_of(hits(0.95, 0.7, 0.7)), {"every": 100, "state": "state"}
    assert folder.read(rows[:4000], alerts=[DROP], **job).status == 3
    assert folder.read(rows, alerts=[DROP | {"name": "y"}], **job).status == 0


def test_a_rule_for_one_group_and_class():
    rng = np.random.default_rng(2)
    truth, region = rng.choice(["cat", "dog"], 4000), rng.choice(["eu", "us"], 4000)
    guess = np.where((truth == "cat") & (np.arange(4000) > 3000), "dog", truth)
    rules = [DROP | {"name": label, "class": label, "group": {"region": "eu"}} for label in ("cat", "dog")]
    events = told(truth, guess, *rules, task="multiclass", group_by=["region"], group={"region": region})
    assert [(each["alert"], each["group"]) for each in events] == [("cat", {"region": "eu"})]


def test_a_rule_for_a_class_that_never_comes_says_so():
    with pytest.warns(UserWarning, match="no event has the class 'cow'"):
        told(["cat"], ["cat"], {"metric": "recall", "below": 0.5, "class": "cow"}, task="multiclass")


def test_clear_at_holds_an_alert_whose_interval_no_longer_would():
    hit = [0] * 8 + [1] * 2 + [0] * 4 + [1] * 16
    rule = {"metric": "recall", "below": 0.7, "confidence": 0.95, "clear_at": 0.7}
    events = told([1] * 30, hit, rule, every=10, windows=[10])
    assert [(each["events"], each.get("reason")) for each in events] == [(10, None), (30, "recovered")]


@pytest.mark.parametrize(
    ("rule", "settings", "named"),
    [
        (DROP, {"every": None}, "set every"),
        (DROP | {"metric": "mcc"}, {"metrics": ["mcc"]}, "share of events"),
        (DROP, {"task": "multiclass"}, "name a class"),
        (DROP | {"below": 0.5}, {}, "either below"),
        (FLOOR | {"for": 2}, {}, "leave it out"),
        (DROP | {"each_class": True}, {}, "pos_label"),
        (DROP | {"each_class": True, "class": "a"}, {"task": "multiclass"}, "names one class"),
        (DROP | {"silent_for": "1m"}, {}, "watches a whole feed"),
        (DROP | {"feed": "truth"}, {}, "with silent_for"),
        (DROP | {"name": "doubt"}, {}, "built-in"),
        ({"below": 0.5}, {}, "needs a metric"),
        (DROP, {"columns": {"weight": "w"}}, "not weights"),
        ({"metric": "recall", "below": 0.5, "clear_at": 0.4}, {}, "would still fire"),
        ({"metric": "recall", "below": 0.5, "group": {"regoin": "eu"}}, {"group_by": ["region"]}, "region"),
    ],
)
def test_rules_that_cannot_work_are_refused(folder, rule, settings, named):
    with pytest.raises(ConfigError, match=named):
        folder.run("log", alerts=[rule], **{"every": 10} | settings)


def test_a_monitor_with_a_sequential_rule_refuses_weights():
    with pytest.raises(ValueError, match="counts events"):
        Monitor(every=10, alerts=[DROP]).update(1, 1, 2.0)


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
@pytest.mark.parametrize("every", [100, "2m"])
def test_the_plot_and_the_live_view_show_the_onset(folder, output, every):
    run = folder.read(rows_of(hits(0.95, 0.6)), every=every, alerts=[DROP], outputs=[output, "-"])
    onset = run.lines[-1]["onsets"]["x"]
    figure = plot.history(read_snapshots(folder / output))
    (mark,) = (each for each in figure.axes[0].collections if each.get_label() == "onset")
    place = date2num(datetime.fromisoformat(onset["time"])) if onset["time"] else onset["events"]
    assert mark.get_segments()[0][0][0] == pytest.approx(place, abs=1e-6)
    shown = LiveView("f1", ()).render(run.lines[-1:], rate=0, unread=0, height=24)
    assert f"FIRING x since about {onset['time'] or 'event 2,000'}" in str(shown)
