"""Alert rules as people use them: from suggested configs, over restarts, and while they edit them."""

import random

import pytest
import yaml

from streamprf import Monitor
from tests.support import MARCH, ROOT, jsonl

DECAY = {"name": "decay", "metric": "f1", "drop": 0.01}
FLOOR = {"name": "floor", "metric": "recall", "below": 0.85, "false_alarm_every": 1_000_000}
BOUND = {"name": "low", "metric": "recall", "below": 0.7}


def stream(*phases, classes=(0, 1), seed=0):
    """Each phase is (events, the share of them that are right). An event comes each second."""
    rng, rows = random.Random(seed), []
    for count, share in phases:
        for _ in range(count):
            truth, other = rng.sample(classes, 2)
            guess = truth if rng.random() < share else other
            rows.append({"ts": MARCH + len(rows), "model": "a", "y_true": truth, "y_pred": guess})
    return rows


@pytest.mark.parametrize("classes", [(0, 1), ("cat", "dog", "fox"), ("a|b", "b|c", "a")])
@pytest.mark.parametrize(("later", "status"), [(0.9, 0), (0.7, 3)])
def test_the_rule_that_init_suggests_tells_a_fall(folder, classes, later, status):
    log = folder.write("log", stream((3000, 0.9), (2000, later), classes=classes))
    text = folder.call("init", log).out
    assert "alerts" not in yaml.safe_load(text)
    result = folder.run(**yaml.safe_load(text.replace("# alerts:\n#", "alerts:\n")))
    assert (result.status, result.said.count("decay is firing")) == (status, bool(status))


@pytest.mark.parametrize(("later", "firing"), [(0.9, []), (0.85, ["decay"]), (0.7, ["floor", "decay"])])
def test_the_rules_of_the_monitor_config(folder, later, firing):
    shipped = yaml.safe_load((ROOT / "configs/monitor.yaml").read_text())
    job = {key: shipped[key] for key in ("windows", "group_by", "alerts")}
    assert folder.read(stream((8000, 0.9), (8000, later)), every="5m", **job).last["alerts"] == firing


@pytest.mark.parametrize("floor", [0.9999, 1])
def test_a_perfect_score_is_below_no_floor(folder, floor):
    job = {"every": 100, "alerts": [FLOOR | {"below": floor, "false_alarm_every": 1000}]}
    assert "is firing" not in folder.read(stream((5000, 1)), **job).said
    assert folder.read(stream((5000, 1), (200, 0.9)), **job).status == 3


@pytest.mark.parametrize(
    ("rule", "every", "events", "reason"),
    [
        (FLOOR, 1000, 900, "no periodic snapshot"),
        (FLOOR, "1d", 2000, "no periodic snapshot"),
        (DECAY, 100, 400, "it is still learning"),
        (DECAY | {"drop": 0.9}, 100, 2000, "the score's level is no higher than drop"),
    ],
)
def test_a_rule_that_could_not_have_fired_says_so(folder, rule, every, events, reason):
    result = folder.read(stream((events, 0.5)), every=every, alerts=[rule])
    assert f"alert {rule['name']} has judged nothing: {reason}" in result.said


def edited(folder, old, new, then):
    """The run after a rule was edited while it fired."""
    job = {"every": 100, "windows": [200], "state": "state"}
    assert folder.read(stream((1000, 0.5)), alerts=[old], **job).status == 3
    return folder.run(folder.append("log", jsonl(then)), alerts=[new], **job)


@pytest.mark.parametrize(
    ("old", "new", "share"),
    [({}, {"for": 3}, 0.5), ({"for": 3}, {"for": 5}, 0.5), ({}, {"clear_at": 0.99}, 0.85)],
)
def test_an_edit_does_not_make_an_alert_flap(folder, old, new, share):
    result = edited(folder, BOUND | old, BOUND | new, stream((500, share)))
    assert (result.status, "alert low" in result.said) == (3, False)


def test_a_streak_below_is_no_streak_above(folder):
    above = {"name": "low", "metric": "recall", "above": 0.9, "for": 3}
    assert edited(folder, BOUND | {"for": 3}, above, []).status == 0


def test_a_test_that_starts_afresh_claims_no_recovery(folder):
    said = edited(folder, FLOOR, FLOOR | {"metric": "precision"}, []).said
    assert "has cleared: its rule is no longer in the config" in said


def fed(monitor, *phases):
    rows = stream(*phases)
    monitor.update_many([row["y_true"] for row in rows], [row["y_pred"] for row in rows])
    return monitor


def test_a_merge_does_not_page_for_the_others_past():
    told, job = [], {"every": 100, "alerts": [DECAY, FLOOR]}
    monitor = fed(Monitor(on_alert=told.append, **job), (5000, 0.9))
    monitor.merge(fed(Monitor(**job), (3000, 0.5), (3000, 0.9)))
    fed(monitor, (1000, 0.9))
    assert told == []
    fed(monitor, (500, 0.5))
    assert [(each["status"], each["onset"]["events"]) for each in told] == [("firing", 12_000)] * 2


@pytest.mark.parametrize(("relabelled", "later", "told"), [(0, 0.6, ["firing"]), (1, 0.9, [])])
def test_relabelling_in_bulk_neither_hides_a_fall_nor_makes_one(relabelled, later, told):
    events, rng = [], random.Random(0)
    monitor = Monitor(every=100, truth={"duplicates": "last"}, alerts=[FLOOR], on_alert=events.append)
    guesses = [int(rng.random() < share) for share in [0.9] * 3000 + [later] * 400]
    for at, guess in enumerate(guesses):
        for old in range(at) if at == 3000 else ():
            if guesses[old] == relabelled:
                monitor.add_truth(old, 0)
        monitor.add_prediction(at, guess)
        monitor.add_truth(at, 1)
    monitor.snapshot()
    assert [each["status"] for each in events] == told


def test_a_sequential_rule_outlives_the_window_that_a_merge_leaves_out():
    monitor = fed(Monitor(every=100, windows=[500, "all"], alerts=[DECAY]), (2000, 0.9))
    with pytest.warns(UserWarning, match="left out last_500"):
        both = monitor + monitor
    assert fed(both, (500, 0.5)).snapshot()[0]["alerts"] == ["decay"]


def test_a_merge_says_that_it_has_not_run_the_test(folder):
    folder.read(stream((1000, 0.5)), every=100, alerts=[FLOOR], state="state")
    assert "has judged nothing: it passes over the counts" in folder.call("merge", "state").said
