import re

import pytest

from streamprf.errors import UserError
from tests.support import MARCH, jsonl, until

RULE = {"metric": "recall", "window": "last_10", "below": 0.6}


def tens(*hits, **extra):
    return [{"y_true": 1, "y_pred": int(index < each), **extra} for each in hits for index in range(10)]


def firing(result):
    return [line["alerts"] for line in result.lines if not line["final"]]


def test_a_score_of_zero_is_not_taken_for_healthy(folder):
    result = folder.read(tens(9, 5, 0), every=10, windows=[10], alerts=[RULE])
    assert firing(result) == [[], ["recall_last_10"], ["recall_last_10"]]
    assert (result.status, result.said.count("is firing")) == (3, 1)


def test_clearing_is_told_once_and_ends_with_status_0(folder):
    result = folder.read(tens(5, 9, 9), every=10, windows=[10], alerts=[RULE | {"name": "misses"}])
    assert (result.status, result.said.count("alert misses has cleared")) == (0, 1)


def test_confidence_needs_the_whole_interval_below(folder):
    result = folder.read(tens(5, 1), every=10, windows=[10], alerts=[RULE | {"confidence": 0.95}])
    assert firing(result) == [[], ["recall_last_10"]]


def test_too_few_events_or_an_undefined_score_do_not_fire(folder):
    for rule in RULE | {"min_events": 11}, RULE | {"metric": "precision"}:
        assert folder.read(tens(0), windows=[10], alerts=[rule]).last["alerts"] == []


def test_each_group_fires_on_its_own(folder):
    result = folder.read(tens(0, m="bad") + tens(10, m="good"), windows=[10], group_by=["m"], alerts=[RULE])
    assert [line["group"] for line in result.lines if line["alerts"]] == [{"m": "bad"}]
    assert "for m='bad'" in result.said


def test_a_restart_does_not_tell_of_an_alert_again(folder):
    job = {"windows": [10], "alerts": [RULE], "state": "state"}
    assert "is firing" in folder.read(tens(1), **job).said
    again = folder.run("log", **job)
    assert (again.status, again.said) == (3, "exit 3: firing at the end: recall_last_10\n")
    assert "has cleared" in folder.run(folder.append("log", jsonl(tens(10))), **job).said


def test_a_follow_without_snapshots_still_tells(folder):
    with folder.stepping(folder.write("log", tens(1)), windows=[10], alerts=[RULE]) as follow:
        until(lambda: follow.poll() and "is firing" in follow.terminal.said)
        assert follow.close().said.count("is firing") == 1


@pytest.mark.parametrize(
    ("first", "then", "told"),
    [
        ([1] * 9 + [0], [0] * 7, ["is firing"]),
        ([0] * 9 + [1], [1] * 7, ["is firing", "has cleared"]),
        ([1] * 7 + [0, 1, 1], [1] * 7, ["is firing", "has cleared"]),
    ],
    ids=["it fails", "it recovers", "a dip that no closing snapshot saw"],
)
def test_boundaries_that_were_held_back_do_not_make_an_alert_flap(folder, first, then, told):
    job = {"every": "1m", "windows": ["1m"], "lateness": "5m", "state": "state"}
    job["alerts"] = [RULE | {"window": "1m"}]
    rows = [
        {"ts": MARCH + 60 * minute, "y_true": 1, "y_pred": hit} for minute, hit in enumerate(first + then)
    ]
    said = "".join(folder.read(rows[:stop], **job).said for stop in range(len(first), len(rows) + 1))
    assert re.findall("is firing|has cleared", said) == told


def test_a_rule_that_needs_scores_is_refused_on_a_state_without_them(folder):
    folder.read(tens(5, score=0.5), state="state")
    with pytest.raises(UserError, match="without the scores"):
        folder.run("log", state="state", alerts=[{"metric": "average_precision", "below": 0.8}])
