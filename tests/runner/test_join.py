"""Truth that arrives in another log, before or after its prediction."""

import os
import random

import numpy as np
import pyarrow as pa
import pytest

from streamprf.errors import ConfigError, UserError
from streamprf.join import ids
from tests.support import MARCH, cells, jsonl, make_rows, recount, some

TRUTH = {"paths": ["truth"]}
TOTALS = ("n", "pending", "expired", "unmatched", "duplicates")


def totals(line):
    return {name: line[name] for name in TOTALS if line[name]}


def only(rows, *names):
    return [{name: row[name] for name in names} for row in rows]


def predictions(**times):
    return [{"id": name, "y_pred": 1, "ts": MARCH + seconds} for name, seconds in times.items()]


def labels(*ids, **times):
    return [{"id": name, "y_true": 1, "at": MARCH + times.get(name, 0)} for name in (*ids, *times)]


@pytest.mark.parametrize("every", [40, "2m"])
@pytest.mark.parametrize("classes", [(0, 1), "abc"])
def test_finished_files_give_the_snapshots_of_the_joined_file(folder, every, classes):
    rows = [row | {"w": 1 + index % 3 / 2} for index, row in enumerate(make_rows(500, classes=classes))]
    labelled = [row for index, row in enumerate(rows) if index % 7]
    job = {"every": every, "windows": ["all", 30, "5m"], "group_by": ["model"], "columns": {"weight": "w"}}
    job["task"] = "multiclass" if classes == "abc" else "binary"
    folder.write("truth.csv", only(random.Random(0).sample(labelled, len(labelled)), "id", "y_true"))
    joined = folder.read(
        only(rows, "id", "ts", "model", "y_pred", "w"), truth={"paths": ["truth.csv"]}, **job
    )
    expected = folder.read(labelled, **job).lines
    assert only(joined.lines, *expected[0]) == expected
    assert totals(joined.last) == {"n": len(labelled), "pending": 72}


def test_ids_compare_as_text_and_the_first_of_each_stands(folder):
    folder.write("truth", "key,label\n 7 ,1\n7,0\n007,1\n8,\n")
    rows = [{"id": 7, "pred": 1}, {"id": "7", "pred": 0}, {"id": 8.0, "pred": 1}, {"pred": 1}]
    line = folder.read(rows, truth=TRUTH | {"id": "key"}).last
    assert totals(line) == {"n": 1, "pending": 1, "unmatched": 1, "duplicates": 2}
    assert (line["tp"], line["unlabelled"], line["rejected"]) == (1, 1, 1)


@pytest.mark.parametrize("seed", some(range(10)))
def test_any_order_of_arrival_with_kills_equals_a_dictionary(folder, seed):
    rng, rows = random.Random(seed), make_rows(150, seed)
    arrivals = [
        (name, row) for row in rows for name in ("log", "truth") for _ in range(rng.choice([0, 1, 1, 1, 2]))
    ]
    rng.shuffle(arrivals)
    for stop in range(0, len(arrivals), 60):
        with folder.stepping("log", truth=TRUTH, state="state") as follow:
            for number, (name, row) in enumerate(arrivals[stop : stop + 60]):
                folder.append(name, only([row], "id", "y_pred" if name == "log" else "y_true"))
                if number % 9 == 0:
                    follow.poll()
            line = follow.poll()
    guessed, known = ({row["id"] for name, row in arrivals if name == side} for side in ("log", "truth"))
    assert cells(line) == recount([row for row in rows if row["id"] in guessed & known])
    expected = len(guessed - known), len(known - guessed), len(arrivals) - len(guessed) - len(known)
    assert (line["pending"], line["unmatched"], line["duplicates"]) == expected


def test_waiting_runs_on_the_predictions_time(folder):
    job = {"truth": TRUTH | {"wait": "1m"}, "state": "state"}
    folder.write("truth", labels("a", "stray"))
    assert totals(folder.read(predictions(a=0, b=1, c=50), **job).last) == {
        "n": 1,
        "pending": 2,
        "unmatched": 1,
    }
    assert totals(folder.run(folder.append("log", predictions(d=70)), **job).last)["expired"] == 1
    folder.append("truth", labels("b", "c"))
    assert totals(folder.run("log", **job).last) == {"n": 2, "pending": 1, "expired": 1, "unmatched": 2}


def test_a_pair_may_take_its_labels_time(folder):
    folder.write("truth", labels(a=50, b=500))
    line = folder.read(predictions(a=0, b=1), truth=TRUTH | {"time": "at", "wait": "1m"}).last
    assert (line["time"], totals(line)) == ("2025-03-01T00:00:50Z", {"n": 1, "expired": 1, "unmatched": 1})


def test_a_label_that_is_ahead_of_the_predictions_is_kept(folder):
    job = {"truth": TRUTH | {"time": "at", "wait": "1m"}, "state": "state"}
    folder.write("truth", labels(z=500))
    for step in {"a": 0}, {"b": 300}, {"z": 490}:
        line = folder.run(folder.append("log", predictions(**step)), **job).last
    assert line["n"] == 1


def test_what_is_remembered_stays_bounded_by_the_wait(folder):
    job = {"truth": TRUTH | {"wait": "1s"}, "state": "state", "limits": {"ids": 4000}, "group_by": ["m"]}
    for turn in range(12):
        rows = [
            {"id": f"{turn}-{n}", "y_true": 1, "y_pred": n % 2, "ts": MARCH + 10 * turn, "m": turn}
            for n in range(1500)
        ]
        folder.append("truth", rows[:1000])
        line = folder.run(folder.append("log", rows), **job).last
    assert (totals(line), line["tp"]) == ({"n": 12_000, "pending": 500, "expired": 5500}, 6000)


def test_too_many_ids_name_the_mend(folder):
    folder.write("truth", labels("a"))
    with pytest.raises(UserError, match=r"limits\.ids.*truth\.wait"):
        folder.read(predictions(a=0, b=0, c=0), truth=TRUTH, limits={"ids": 2})


def test_a_copy_of_the_state_alone_holds_the_waiting_predictions(folder):
    assert "no labels in" in folder.read(predictions(a=0), truth=TRUTH, state="state").said
    folder.write("copy", (folder / "state").read_bytes())
    folder.write("truth", labels("a"))
    assert folder.run("log", truth=TRUTH, state="copy").last["n"] == 1


def test_slow_labels_must_not_miss_a_time_window_unseen(folder):
    with pytest.raises(ConfigError, match=r"truth\.time.*lateness"):
        folder.read("", truth=TRUTH, windows=["5m"], state="state")


@pytest.mark.parametrize("collide", [False, True])
def test_ids_are_numbered_as_a_dictionary_would(monkeypatch, collide):
    monkeypatch.setattr(ids, "_PLACED_AT_ONCE", 100)
    if collide:
        monkeypatch.setattr(
            ids, "_hash", lambda some: np.array([len(each) for each in some.to_pylist()], np.int64)
        )
    rng, table, expected = random.Random(0), ids.Ids(), {}
    for _ in range(30):
        batch = [
            rng.choice(["", "é", "x" * 7, "y" * 130]) + str(rng.randrange(400))
            for _ in range(rng.randrange(150))
        ]
        numbers, first = table.number(pa.array(batch, pa.string()))
        assert numbers.tolist() == [expected.setdefault(each, len(expected)) for each in batch]
        assert first.tolist() == [batch.index(each) == row for row, each in enumerate(batch)]
    assert table.take(np.arange(len(table))).to_pylist() == list(expected)


def test_a_follow_reads_both_backlogs_before_the_labels_times_pass_a_boundary(folder):
    job = {"truth": TRUTH | {"time": "at"}, "every": "1m", "windows": ["1m"]}
    folder.write("truth", labels(a=10, c=20, b=90))
    with folder.stepping(folder.write("log", predictions(a=0, b=1, c=2)), **job) as follow:
        follow.poll()
        lines = follow.close().lines
    assert [(line["n"], line["late"]) for line in lines] == [(2, 0), (1, 0)]


def test_a_follow_that_is_stopped_in_a_backlog_leaves_its_boundaries_to_the_next_run(folder):
    job = {"truth": TRUTH | {"time": "at"}, "every": "1m", "windows": ["1m"], "state": "state"}
    folder.write("truth", labels(a=10, c=20, b=90))
    folder.write("1.log", predictions(a=0, b=1))
    folder.write("2.log", predictions(c=2))
    with folder.stepping("?.log", **job) as follow:
        for side in follow.loop.inputs:  # each side's first file
            (files,) = side.sources
            files.scan()
            follow.loop.read(side, files, next(files.splits(1)).read)
        assert [line["final"] for line in follow.close().lines] == [True]
    assert [(line["n"], line["late"]) for line in folder.run("?.log", **job).lines] == [(2, 0), (1, 0)]


@pytest.mark.parametrize("order", [("timed", "untimed"), ("untimed", "timed")])
def test_predictions_without_a_time_do_not_expire_by_that_of_others(folder, order):
    folder.write("timed", predictions(a=0))
    folder.write("untimed", only(predictions(b=0, c=0), "id", "y_pred"))
    folder.write("truth", labels(a=60, b=60, c=60))
    assert totals(folder.run(*order, truth=TRUTH | {"time": "at", "wait": "1d"}).last) == {"n": 3}


def test_a_backlog_of_labels_in_a_pipe_does_not_let_their_predictions_expire(folder):
    os.mkfifo(folder / "truth")
    folder.write("log", predictions(a=0, b=1, c=2, d=900))
    with (
        folder.stepping("log", truth=TRUTH | {"wait": "1m"}) as follow,
        open(folder / "truth", "w", 1) as pipe,
    ):
        for name in "ab":
            pipe.write(jsonl(labels(name)))
            line = follow.poll()
        assert totals(line) == {"n": 2, "pending": 2}
        folder.clock.skip(61)
        assert totals(follow.poll()) == {"n": 2, "pending": 1, "expired": 1}
