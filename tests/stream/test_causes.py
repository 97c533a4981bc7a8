"""The cause in a page for the whole stream."""

import pickle
from datetime import datetime

import numpy as np
import pytest

from streamprf import Monitor, explain
from tests.support import MARCH

REGIONS, HEALTHY, SIZE = np.array(["eu", "us", "<partner>"]), 6000, 9000
JOB = {"group_by": ["region"], "every": "5m"}


def incident(kind):
    rng, is_late = np.random.default_rng(0), np.arange(SIZE) >= HEALTHY
    region = np.where(
        rng.random(SIZE) < np.where(is_late & (kind == "mix"), 0.4, 0.1), 2, rng.integers(0, 2, SIZE)
    )
    recall = np.array([0.9, 0.9, 0.5])[region] - 0.2 * is_late * (region == 1) * (kind == "rate")
    return REGIONS[region], rng.random(SIZE) < recall


def feed(monitor, regions, hits, rows):
    times = MARCH + np.arange(SIZE)[rows]
    monitor.update_many(
        np.ones(len(times), int), hits[rows].astype(int), t=times, group={"region": regions[rows]}
    )
    return monitor


def page(events):
    return next(each for each in events if not each["group"])


@pytest.mark.parametrize(("kind", "culprit"), [("rate", "us"), ("mix", "<partner>")])
@pytest.mark.parametrize(
    ("rule", "task"),
    [
        ({"metric": "recall"}, "binary"),
        ({"metric": "f1"}, "binary"),
        ({"metric": "recall", "each_class": True}, "multiclass"),
    ],
)
def test_the_cause_is_that_of_the_periods_before_and_since_the_onset(kind, culprit, rule, task):
    rows, events = incident(kind), []
    feed(
        Monitor(task=task, alerts=[rule | {"drop": 0.01}], on_alert=events.append, **JOB), *rows, slice(None)
    )
    event = page(events)
    onset, end = (
        int(datetime.fromisoformat(each["time"]).timestamp()) - MARCH for each in (event["onset"], event)
    )
    periods = (feed(Monitor(**JOB), *rows, part).snapshot() for part in (slice(onset), slice(onset, end)))
    effect = getattr(explain(*periods, rule["metric"]).parts[0], kind)
    assert event["cause"] == {"kind": kind, "group": {"region": culprit}, "effect": pytest.approx(effect)}
    assert culprit.strip("<>") in event["text"] and all(
        "cause" not in each for each in events if each["group"]
    )


@pytest.mark.filterwarnings("ignore:.*still learning")
def test_restarts_change_no_cause(folder):
    rows, job, events, again = incident("mix"), JOB | {"alerts": [{"metric": "recall", "drop": 0.01}]}, [], []
    feed(Monitor(on_alert=events.append, **job), *rows, slice(None))
    for start in range(0, SIZE, 450):
        with Monitor(state=folder / "state", on_alert=again.append, **job) as monitor:
            feed(monitor, *rows, slice(start, start + 450))
    assert page(again)["cause"] == page(events)["cause"] is not None
    assert pickle.loads(pickle.dumps(monitor)).snapshot() == monitor.snapshot()


def test_a_score_that_was_always_low_has_no_cause():
    events, rule = [], {"metric": "recall", "below": 0.95, "false_alarm_every": 1000}
    feed(Monitor(alerts=[rule], on_alert=events.append, **JOB), *incident(None), slice(None))
    assert page(events)["cause"] is None and "cause" not in page(events)["text"]
