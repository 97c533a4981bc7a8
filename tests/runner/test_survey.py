"""Boundaries that pass while a finished log is read give the lines of those that wait for its end."""

import gzip
import random

import pytest

from streamprf.errors import UserError
from tests.support import jsonl, make_rows, some

JOB = {"every": "10s", "windows": ["all", "30s", 15], "group_by": ["model"]}
TIGHT = {"limits": {"steps": 120}}  # far fewer than the log has, so only early boundaries let it through


def spoiled(rows):
    return [
        row | {"y_pred": "?"} if at % 97 == 96 else row | {"y_true": None} if at % 89 == 88 else row
        for at, row in enumerate(rows)
    ]


@pytest.fixture
def rows(folder):
    folder.block = 20_000
    return [row | {"note": "x" * 1000} for row in spoiled(make_rows(1500))]


@pytest.mark.parametrize(
    ("name", "more"), [("log.jsonl", {}), ("log.csv", {"state": "state", "lateness": "25s"})]
)
def test_an_ordered_log_needs_few_steps(folder, rows, name, more):
    whole = folder.read(rows, name, **JOB | more).lines
    (folder / "state").unlink(missing_ok=True)
    assert folder.run(name, **JOB | more | TIGHT).lines == whole
    assert whole[0]["rejected"] == 15


def test_files_that_follow_each_other_in_time(folder, rows):
    folder.write("a.jsonl", rows[:500])
    folder.write("b.jsonl.gz", gzip.compress(jsonl(rows[500:1000]).encode()))
    folder.write("c.jsonl", rows[1000:])
    assert folder.run("[abc].jsonl*", **JOB | TIGHT).lines == folder.read(rows, **JOB).lines


@pytest.mark.parametrize("seed", some(range(6), start=4))
def test_rows_out_of_order_are_never_late(folder, rows, seed):
    rng = random.Random(seed)
    for _ in range(seed + 1):
        rows.insert(rng.randrange(len(rows)), rows.pop(rng.randrange(len(rows))))
    whole = folder.read(rows, **JOB).lines
    folder.most_held = 20
    assert folder.run("log", **JOB).lines == whole


def test_workers_give_the_same(folder):
    job = JOB | {"windows": ["all", "30s"]}
    whole = folder.read(spoiled(make_rows(1500)), **job).lines
    for part in range(15):
        folder.write(f"part-{part}", spoiled(make_rows(1500))[100 * part : 100 * part + 100])
    assert folder.call("run", folder.configure("part-*", **job | TIGHT), "--jobs", 2).lines == whole


def test_a_run_that_will_fail_writes_no_snapshot(folder, rows):
    folder.most_held = 20
    with pytest.raises(UserError, match="max_rejected"):
        folder.read(rows[:90] * 3 + rows[90:], input={"max_rejected": 0.001}, outputs=["out.jsonl"], **JOB)
    assert not (folder / "out.jsonl").exists() or not folder.lines("out.jsonl")
