"""A run that finds its state carries on as if it had never stopped, or refuses it and leaves it alone."""

import csv
import os
import random
import shutil
from pathlib import Path

import pytest

import streamprf
from streamprf.errors import UserError
from tests.support import MARCH, Folder, cells, jsonl, make_rows, recount

SAMPLE = Path(__file__).parent / "samples" / "v1"
FILES = {"state": "state", "outputs": ["out.jsonl"]}


@pytest.mark.parametrize("every", [17, "1m"])
@pytest.mark.parametrize("seed", range(4))
def test_stopping_and_carrying_on_equals_never_stopping(folder, every, seed):
    rng = random.Random(seed)
    rows = [row | {"w": rng.random(), "p": rng.random()} for row in make_rows(300, seed)]
    job = {"every": every, "windows": ["all", 30, "3m"], "group_by": ["model"], "lateness": "20s"}
    job["columns"] = {"weight": "w", "score": "p"}
    data = jsonl(rows).encode()
    for stop in [*sorted(rng.sample(range(len(data)), 5)), len(data)]:
        folder.read(data[:stop], **job, **FILES)
    whole = folder.run("log", **job).lines
    resumed = folder.periodic()
    assert resumed == whole[: len(resumed)]
    held_back = [line for line in whole[len(resumed) :] if not line["final"]]
    assert len({line["time"] for line in held_back}) <= 1
    closing = [line for line in whole if line["final"]]
    assert folder.lines("out.jsonl")[-len(closing) :] == closing


def test_boundaries_within_the_lateness_are_left_to_the_next_run(folder):
    def at(*seconds):
        return [{"ts": MARCH + each, "y_true": 1, "y_pred": 1} for each in seconds]

    job = {"every": "1m", "lateness": "30s", **FILES}
    folder.read(at(10, 70), **job)
    assert folder.periodic() == []
    folder.run(folder.append("log", at(50, 95)), **job)
    result = folder.run(folder.append("log", at(20)), **job)
    assert [(line["n"], line["late"]) for line in folder.periodic()] == [(2, 0)]
    assert (folder.lines("out.jsonl")[-1]["late"], "see lateness" in result.said) == (1, True)


@pytest.mark.parametrize(
    "change",
    [
        {"pos_label": 0},
        {"windows": [5]},
        {"group_by": ["model"]},
        {"every": 3},
        {"threshold": 0.1},
        {"shard": "other"},
    ],
)
def test_other_counting_settings_are_refused_by_name(folder, change):
    folder.read(make_rows(9), state="state")
    before = (folder / "state").read_bytes()
    with pytest.raises(UserError, match=next(iter(change))):
        folder.run("log", state="state", **change)
    assert (folder / "state").read_bytes() == before


def test_reporting_settings_may_change_and_a_csv_keeps_its_columns(folder):
    folder.read(make_rows(9), state="state", outputs=["out.csv"])
    result = folder.run("log", state="state", outputs=["out.csv", "-"], betas=[2], limits={"groups": 5})
    assert ("f2" in result.last, "lack f2" in result.said) == (True, True)
    first, second = csv.DictReader((folder / "out.csv").read_text().splitlines())
    assert second == first | {"f1": ""}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-30], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: text.replace('"size":9', '"size":8'), "checksum"),
        (lambda text: text.replace('"version":2', '"version":3'), "newer streamprf"),
        (lambda text: streamprf.dumps(streamprf.BinaryCounter()), "not a run"),
    ],
)
def test_an_unusable_state_is_refused_and_kept(folder, damage, cause):
    folder.read(make_rows(9), state="state")
    folder.write("state", damaged := damage((folder / "state").read_text()))
    with pytest.raises(UserError, match=cause):
        folder.run("log", state="state")
    assert (folder / "state").read_text() == damaged


def test_outputs_are_replaced_unless_a_state_is_resumed(folder):
    folder.read(make_rows(99), every=1, outputs=["out.jsonl"])
    for expected in 1, 2:
        folder.read(make_rows(3), **FILES)
        assert len(folder.lines("out.jsonl")) == expected
    (folder / "state").unlink()
    folder.run("log", **FILES)
    assert len(folder.lines("out.jsonl")) == 1


@pytest.mark.parametrize("rotate", [lambda path: path.rename(f"{path}.1"), lambda path: os.truncate(path, 0)])
def test_an_output_that_was_rotated_away_is_started_afresh(folder, rotate):
    with folder.stepping(
        folder.write("log", make_rows(2)), every=1, state="state", outputs=["out.csv"]
    ) as follow:
        follow.poll()
        rotate(folder / "out.csv")
        folder.append("log", make_rows(1, seed=1))
        follow.poll()
    assert [row["events"] for row in csv.DictReader((folder / "out.csv").read_text().splitlines())] == ["3"]


def test_the_library_opens_a_runs_state_as_its_lifetime_counter(folder):
    rows = make_rows(50)
    folder.read(rows, state="state", every="1m", windows=["2m"])
    counter = streamprf.load(folder / "state")
    assert (counter.tp, counter.fp, counter.fn, counter.tn) == recount(rows)


def as_released(line):
    """The sample has weights, which the interval of its precision did not allow for class by class."""
    kept = {key: value for key, value in line.items() if key != "precision_ci"}
    return kept | {"recall_ci": line["recall_ci"] and pytest.approx(line["recall_ci"], rel=1e-14)}


def test_a_version_1_state_opens_and_carries_on(tmp_path):
    """The sample holds every part that a run saves. Never write it anew: add a sample for a new version."""
    folder = Folder(shutil.copytree(SAMPLE, tmp_path / "copy"))
    before = folder.call("run", "config.yaml", status=3)
    for line, saved in zip(before.lines, folder.lines("closing.jsonl"), strict=True):
        del line["precision_ci"]
        assert line == as_released(saved)
    assert "alert" not in before.said
    folder.append("labels.jsonl", [{"id": "e0-39", "y_true": 1}])
    after = folder.call("run", "config.yaml", status=3).last
    assert (after["n"], after["pending"]) == (before.last["n"] + 1, before.last["pending"] - 1)
    assert cells(folder.call("merge", "run.state", status=3).last) == cells(after)


def test_the_rejects_of_a_run_that_fails_do_not_repeat(folder):
    job = {"state": "state", "input": {"rejects": "bad"}}
    folder.read("y_true,y_pred\n", **job)
    folder.append("log", "foo,1\n")
    for _ in range(2):
        with pytest.raises(UserError, match="'foo' is not a binary label"):
            folder.run("log", **job)
    assert folder.run(folder.append("log", "1,1\n"), **job).last["rejected"] == len(folder.lines("bad")) == 1
