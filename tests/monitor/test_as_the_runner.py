"""However a monitor is fed, stopped and looked at, it gives the lines of a run on a pipe."""

import pickle
import random

import pytest

from streamprf import Monitor, dumps, loads
from tests.support import MARCH, cells, jsonl, make_rows, some

JOBS = {
    "by events": {"every": 37, "windows": ["all", 20, "5m"], "group_by": ["model"], "betas": [1, 2]},
    "by time": {"every": "1m", "windows": ["all", 15, "3m"], "group_by": ["model"]},
    "late": {"every": "1m", "windows": ["2m"], "lateness": "20s"},
    "classes": {"task": "multiclass", "every": 50, "windows": ["all", 30], "average": "weighted"},
    "sets": {"task": "multilabel", "every": "2m", "windows": ["all", "4m"]},
    "alerts": {"every": 10, "windows": [20], "alerts": [{"metric": "recall", "below": 0.7}]},
}


def rows_for(name, rng):
    classes = {"classes": ("a", "b", 3), "sets": (["a"], ["a", "b"], [])}.get(name, (0, 1))
    rows = make_rows(300, rng.randrange(1000), classes)
    for row in rows:
        row["ts"] -= rng.choice([0] * 8 + [15, 90])
        row |= {"w": rng.choice([1, 1, 0.1, 2.5]), "p": rng.randrange(100) / 100}
        if rng.random() < 0.05:
            row[rng.choice(["y_true", "y_pred", "model"])] = None
    return rows


def feed(monitor, rows, rng, job):
    """In batches of any size, with looks in between."""
    keys = {"y_true": "y_true", "y_pred": "y_pred", "w": "w", "t": "ts"}
    while rows:
        size = rng.choice([1, 1, 1, 2, 40])
        some, rows = rows[:size], rows[size:]
        values = {name: [row[key] for row in some] for name, key in keys.items()}
        group = {name: [row[name] for row in some] for name in job.get("group_by", ())}
        if size > 1:
            monitor.update_many(**values, group=group or None)
        else:
            one = {name: each[0] for name, each in values.items()}
            monitor.update(**one, group={name: each[0] for name, each in group.items()} or None)
        if rng.random() < 0.1:
            monitor.snapshot()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", JOBS)
def test_any_batches_and_restarts_give_the_runners_lines(folder, name):
    job, rows = JOBS[name], rows_for(name, random.Random(name))
    config = folder.configure("-", columns={"time": "ts", "weight": "w"}, **job)
    with folder.process("run", config, "--output", "run.jsonl", stdin=-1) as process:
        process.communicate(jsonl(rows).encode())
    expected = folder.lines("run.jsonl")
    assert len(expected) >= 10
    for seed in some(range(10), start=len(name)):
        rng, lines = random.Random(seed), []
        with Monitor.from_yaml(config, on_snapshot=lines.extend) as monitor:
            feed(monitor, rows, rng, job)
            preview = monitor.snapshot()
        assert lines == expected
        assert [line | {"final": True} for line in preview] == [line for line in lines if line["final"]]

        stops, out = [0, *sorted(rng.sample(range(300), 3)), 300], folder / f"{seed}.jsonl"
        for start, stop in zip(stops, stops[1:], strict=False):  # noqa: RUF007
            with Monitor(**job, state=folder / f"{seed}.state", outputs=[out]) as monitor:
                feed(monitor, rows[start:stop], rng, job)
        # A state leaves the boundaries within `lateness` of the end to the next run.
        periodic = folder.periodic(out.name)
        assert periodic == [line for line in expected if not line["final"]][: len(periodic)]
        assert len(periodic) + len(preview) >= len(expected) - ("lateness" in job)
        assert monitor.snapshot() == preview


def join_by_hand(calls, wait, every):
    """Each snapshot's counts and totals, with ids expiring after every single call."""
    held, clock, pairs, found = {}, None, [], []
    totals = dict.fromkeys(["pending", "expired", "unmatched", "duplicates"], 0)
    for side, name, label, time in calls:
        entry, before = held.setdefault(name, {"since": None}), len(pairs)
        if side in entry:
            totals["duplicates"] += 1
        elif len(entry) == 1:
            entry |= {side: label, "since": time if side == "prediction" else None}
            totals["pending" if side == "prediction" else "unmatched"] += 1
        else:
            entry |= {side: label, "since": None}
            totals["unmatched" if side == "prediction" else "pending"] -= 1
            pairs.append((entry["truth"], entry["prediction"]))
        if side == "prediction":
            clock = max(time, clock or time)
        for other, each in list(held.items()) if clock else ():
            if "prediction" in each:  # a stray label was read long after these times, and stays
                each["since"] = each["since"] or clock
            if "prediction" in each and each["since"] < clock - wait:
                expired = "truth" not in held.pop(other)
                totals["pending"] -= expired
                totals["expired"] += expired
        if len(pairs) > before and len(pairs) % every == 0:
            recent = pairs[-5:]
            found.append((tuple(map(recent.count, [(1, 1), (0, 1), (1, 0), (0, 0)])), dict(totals)))
    return found, totals


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", some(range(15)))
def test_the_join_is_as_if_each_call_were_counted_alone(tmp_path, seed):
    rng, calls, lines = random.Random(seed), [], []
    for step in range(500):
        name = max(step // 2 - rng.choice([0, 0, 1, 3, 10, 40]), 0)
        time = MARCH + step - rng.choice([0, 0, 0, 9, 60])
        calls.append((rng.choice(["prediction", "truth"]), name, rng.randrange(2), time))
    every = rng.choice([1, 7, 25])
    job = {
        "truth": {"wait": "30s", "duplicates": "first"},
        "windows": [5],
        "every": every,
        "state": tmp_path / "state",
    }
    monitor = Monitor(**job, on_snapshot=lines.extend)
    for side, name, label, time in calls:
        (monitor.add_prediction if side == "prediction" else monitor.add_truth)(name, label, t=time)
        if rng.random() < 0.01:
            assert pickle.loads(pickle.dumps(monitor)).snapshot() == loads(dumps(monitor)).snapshot()
            monitor.close()
            monitor = Monitor(**job, on_snapshot=lines.extend)
    monitor.close()
    expected, totals = join_by_hand(calls, 30, every)
    assert min(totals["expired"], totals["duplicates"], len(expected)) > 0
    found = [(cells(line), {name: line[name] for name in totals}) for line in lines if not line["final"]]
    assert (found, {name: lines[-1][name] for name in totals}) == (expected, totals)


@pytest.mark.parametrize("label_time", [False, True])
def test_a_joined_pair_has_passed_its_boundary_by_the_next_reading(folder, label_time):
    rows, joined, plain = make_rows(150), [], []
    job = {"every": "1m", "windows": ["all", "2m"], "lateness": "5s"}
    ours = Monitor(**job, truth={"time": label_time}, on_snapshot=joined.append)
    theirs = Monitor(**job, on_snapshot=plain.append)
    for step, row in enumerate(rows):
        ours.add_prediction(row["id"], row["y_pred"], t=row["ts"])
        if step >= 20:
            old = rows[step - 20]
            ours.add_truth(old["id"], old["y_true"], t=row["ts"])
            theirs.update(old["y_true"], old["y_pred"], t=(row if label_time else old)["ts"])
        if step % 7 == 2:
            ours.snapshot()
            assert len(joined) == len(plain)
    assert [list(map(cells, lines)) for lines in joined] == [list(map(cells, lines)) for lines in plain] != []
