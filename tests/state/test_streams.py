"""Any saved shard gives back its stream, with the ids that wait."""

import pytest

from streamprf import Monitor, save
from streamprf.runner import saved
from streamprf.state import saving
from tests.support import make_rows


def stream_in(path):
    (found,) = saving.find_shards([path])
    return saved.stream_of(found)


def held_ids(stream):
    ledger = stream.join.ledger
    return {each.partition("\0")[0] for each in ledger.ids(ledger.held()).to_pylist()}


@pytest.mark.parametrize(
    ("job", "truth"),
    [
        ({}, {}),
        ({"group_by": ["model"]}, {"for_each": ["model"], "duplicates": "last", "time": "ts"}),
        ({}, {"default": 0, "wait": "30d"}),
        ({"task": "multiclass", "ignore_case": True}, {"default": "Other", "wait": "30d"}),
        ({"task": "multilabel"}, {"default": "a|b", "wait": "30d"}),
    ],
)
def test_a_run_s_state_and_a_merge_of_it(folder, job, truth):
    rows = make_rows(30)
    if job.get("task") == "multilabel":
        rows = [row | {"y_true": ["a"], "y_pred": ["a", "b"]} for row in rows]
    job = job | {"state": "state", "truth": truth | {"paths": [folder.write("truth", rows[10:])]}}
    with folder.stepping(folder.write("log", rows[:20]), **job) as follow:
        follow.poll()
        was = follow.loop.stream
    folder.call("merge", "state", "--state", "merged")
    for stream in stream_in(folder / "state"), stream_in(folder / "merged"):
        assert held_ids(stream) == {str(row["id"]) for row in rows}
        assert (stream.join.rules, stream.counts.totals) == (was.join.rules, was.counts.totals)


def test_a_saved_monitor(tmp_path):
    monitor = Monitor(truth={})
    monitor.add_prediction("a", 1)
    monitor.add_truth("b", 0)
    save(monitor, tmp_path / "saved")
    stream = stream_in(tmp_path / "saved")
    assert (held_ids(stream), stream.pending) == ({"a", "b"}, 1)
