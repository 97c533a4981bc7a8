"""States that runs have left open whole, and carry on. Add samples; never rewrite one.

Each sample has read 20 predictions and some labels of `ROWS`. Those in `v1/joins` are the last release's, but
for `first_release`. That one, `plain` and `v2/live` are of follows that were killed.
"""

import os
import shutil
import stat
from pathlib import Path

import pytest
import yaml

from streamprf import load
from streamprf.errors import UserError
from tests.support import cells, make_rows, recount

SAMPLES = Path(__file__).parent / "samples"
ROWS = make_rows(24, seed=3)
CORRECTED = [ROWS[0] | {"y_true": 1 - ROWS[0]["y_true"]}, *ROWS[1:]]


def open_sample(folder, name):
    shutil.copytree(SAMPLES / name, folder.path, dirs_exist_ok=True)


def add_the_rest(folder):
    labelled = {row["id"] for row in folder.lines("labels.jsonl")}
    predictions = [{key: value for key, value in row.items() if key != "y_true"} for row in ROWS[20:]]
    folder.append("log.jsonl", predictions)
    folder.append("labels.jsonl", [row for row in ROWS if row["id"] not in labelled])


def closing(result, window="all"):
    return next(line for line in result.lines if line["final"] and line["window"] == window)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("v1/joins/first_release", ROWS),
        ("v1/joins/plain", ROWS),
        ("v1/joins/for_each", ROWS + ROWS[:20]),
        ("v1/joins/corrected", CORRECTED),
        ("v1/joins/migrated", CORRECTED),
        ("v2/live", ROWS),
    ],
)
def test_every_waiting_id_finds_its_partner(folder, name, rows):
    open_sample(folder, name)
    folder.call("run", "config.yaml")
    assert (folder / "run.state").read_text().startswith('{"format":"streamprf","version":2}\n')
    assert not (folder / "run.state.join.sqlite").exists()
    add_the_rest(folder)
    line = closing(folder.call("run", "config.yaml"))
    assert (cells(line), line["pending"], line["unmatched"]) == (recount(rows), 0, 0)
    assert load(folder / "run.state").n == len(rows)


def test_a_correction_leaves_alone_a_window_that_began_after_its_pair(folder):
    open_sample(folder, "v1/joins/migrated")
    folder.append("labels.jsonl", ROWS[:1])
    result = folder.call("run", "config.yaml")
    decay = closing(result, "decay_1h")
    assert (cells(closing(result)), decay["n"], decay["since_events"]) == (recount(ROWS[:6]), 0, 6)


def test_predictions_that_waited_for_a_default_mature(folder):
    open_sample(folder, "v1/joins/default")
    late = {"id": "late", "ts": ROWS[-1]["ts"] + 60, "y_true": 1, "y_pred": 1}
    folder.append("log.jsonl", [late])
    folder.append("labels.jsonl", [late])
    line = closing(folder.call("run", "config.yaml"))
    rows = ROWS[:6] + [row | {"y_true": 0} for row in ROWS[6:20]]
    assert (cells(line), line["defaulted"], line["pending"]) == (recount(rows), 14, 1)


def test_a_released_state_without_its_join_file_gives_its_counts_but_cannot_carry_on(folder):
    open_sample(folder, "v1/joins/corrected")
    folder.write("run.state.join.sqlite", "damaged" * 100)
    assert "run.state.join.sqlite cannot be read" in folder.call("run", "config.yaml", status=1).said
    (folder / "run.state.join.sqlite").unlink()
    assert "run.state.join.sqlite is missing" in folder.call("run", "config.yaml", status=1).said
    assert cells(folder.call("merge", "run.state").last) == recount(CORRECTED[:6])


def test_the_join_file_stays_until_the_state_holds_its_ids(folder, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    open_sample(folder, "v1/joins/plain")
    add_the_rest(folder)
    (folder / "run.state.join.sqlite").chmod(0o600)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full_disk)
        with pytest.raises(UserError, match="No space"):
            folder.run("log.jsonl", **yaml.safe_load((folder / "config.yaml").read_text()))
    assert cells(closing(folder.call("run", "config.yaml"))) == recount(ROWS)
    assert stat.S_IMODE((folder / "run.state").stat().st_mode) == 0o600


def test_a_migration_keeps_a_released_state_with_its_join_file(folder):
    open_sample(folder, "v1/joins/corrected")
    folder.call("migrate", "config.yaml", "--set", "group_by=[model]")
    assert not (folder / "run.state.join.sqlite").exists()
    add_the_rest(folder)
    for flags in ("--set", "group_by=[model]"), ("--state", str(folder / "run.state.before")):
        assert cells(closing(folder.call("run", "config.yaml", *flags))) == recount(CORRECTED)
