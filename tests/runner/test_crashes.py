"""After any crash, each line counts once and each periodic snapshot stands once in each output."""

import csv
import errno
import os
import random
import resource
import subprocess
import time
from contextlib import suppress
from itertools import count

import pytest

from streamprf.errors import UserError
from tests.support import Folder, cells, jsonl, make_rows, recount, some, until

JOB = {"every": 5, "windows": ["all", 7], "state": "state", "outputs": ["out.jsonl", "out.csv"]}
OPERATIONS = [(os, name) for name in ("open", "write", "fsync", "replace", "ftruncate")]


class Crash(BaseException):
    pass


def run_until(folder, operation, job, failure=Crash, run=None):
    """Fail at the file operation with this number, leaving a write half done. False if there was none."""
    numbers = count()

    def faulty(real):
        def call(*arguments, **keywords):
            if next(numbers) == operation:
                if real.__name__ == "write" and isinstance(arguments[0], int):
                    real(arguments[0], arguments[1][: len(arguments[1]) // 2])
                raise failure
            return real(*arguments, **keywords)

        return call

    with pytest.MonkeyPatch.context() as patch, suppress(Crash, UserError, OSError):
        patch.setattr(os, "fsync", lambda descriptor: None)  # the process dies here, not the machine
        for owner, name in OPERATIONS:
            patch.setattr(owner, name, faulty(getattr(owner, name)))
        run(folder) if run else folder.run("log", **job)
        return 0 <= operation < next(numbers)  # it may have got over the failure
    return True


def written(folder):
    return [
        (folder / name).read_bytes() if (folder / name).exists() else b""
        for name in ("out.jsonl", "out.csv", "bad")
    ]


def assert_once(folder, rows):
    lines = [line for line in folder.periodic() if line["window"] == "all"]
    assert list(map(cells, lines)) == [recount(rows[:stop]) for stop in range(5, len(rows) + 1, 5)]
    table = [
        row for row in csv.DictReader((folder / "out.csv").read_text().splitlines()) if row["final"] != "true"
    ]
    assert [(row["events"], row["window"]) for row in table] == [
        (str(line["events"]), line["window"]) for line in folder.periodic()
    ]


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("resumed", [False, True])
def test_a_crash_at_every_file_operation_of_a_commit_and_of_its_recovery(tmp_path, resumed, joined):
    rows = make_rows(21)
    job = {**JOB, "input": {"rejects": "bad"}, **({"truth": {"paths": ["truth"]}} if joined else {})}
    for first in count():
        for second in [first] if joined else some(range(16), start=first):  # by then a recovery is over
            folder = Folder(tmp_path / f"{first}-{second}")
            folder.path.mkdir()
            folder.write("truth", rows)
            folder.write("log", jsonl(rows[:8]) + "oops\n")
            assert not (resumed and run_until(folder, -1, job))
            folder.append("log", rows[8:])
            crashed = run_until(folder, first, job)
            before = written(folder)
            crashed_again = run_until(folder, second, job)
            assert not run_until(folder, -1, job)
            assert_once(folder, rows)
            assert len(folder.lines("bad")) == 1
            assert all(map(bytes.startswith, written(folder), before)), "something was taken back"
            if not crashed_again:
                break
        if not crashed:
            break
    assert first > 10


@pytest.mark.parametrize(
    ("joined", "failure"),
    [(False, Crash), (True, Crash), (True, OSError(errno.ENOSPC, "No space left on device"))],
)
def test_a_failure_at_every_file_operation_of_a_follow_that_appends_and_rewrites(tmp_path, joined, failure):
    rows, lines = make_rows(20), []
    job = {**JOB, **({"truth": {"paths": ["truth"]}} if joined else {})}

    def trickle(folder):
        with folder.stepping("log", **job) as follow:
            for start in range(0, len(rows), 4):
                folder.append("log", rows[start : start + 4])
                follow.poll()
                lines.append((folder / "state").read_text().count("\n"))

    for operation in count():
        folder = Folder(tmp_path / str(operation))
        folder.path.mkdir()
        folder.write("truth", rows)
        lines.clear()
        failed = run_until(folder, operation, job, failure, trickle)
        before = written(folder)
        folder.append("log", rows[len(folder.lines("log")) :])
        assert not run_until(folder, -1, job)
        assert_once(folder, rows)
        assert all(map(bytes.startswith, written(folder), before)), "something was taken back"
        if not failed:
            break
    assert max(lines) > 2 + joined, "no commit was appended"
    assert lines != sorted(lines), "the state was never rewritten"


def test_a_full_disk_at_every_file_operation_loses_nothing(tmp_path):
    rows = make_rows(11)
    for operation in count():
        folder = Folder(tmp_path / str(operation))
        folder.path.mkdir()
        folder.write("log", rows)
        if not run_until(folder, operation, JOB, OSError(errno.ENOSPC, "No space left on device")):
            break
        folder.run("log", **JOB)
        assert_once(folder, rows)
    assert operation > 10


def test_an_output_that_is_rotated_after_a_crash_is_not_repeated(folder):
    rows = make_rows(10)
    with folder.stepping(folder.write("log", rows), **JOB) as follow:
        follow.poll()
    (folder / "out.jsonl").rename(folder / "out.jsonl.1")
    folder.run("log", **JOB)
    assert (len(folder.periodic("out.jsonl.1")), folder.periodic()) == (4, [])


def test_a_failed_write_exits_1_and_resuming_completes_it(folder):
    rows = make_rows(600)
    config = folder.configure(folder.write("log", rows[:300]), **JOB)
    folder.call("run", config)
    folder.append("log", rows[300:])
    limit = (folder / "out.jsonl").stat().st_size + 777

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    with folder.process("run", config, preexec_fn=fill_disk, stderr=subprocess.PIPE) as process:
        said = process.communicate()[1].decode()
    assert (process.returncode, "cannot write" in said, "Traceback" in said) == (1, True, False)
    folder.call("run", config)
    assert_once(folder, rows)


@pytest.mark.parametrize("joined", [False, True])
def test_real_kills_amid_writes_and_rotations(folder, joined):
    rows, rng = make_rows(1000), random.Random(1)
    truth = {"truth": {"paths": [folder.write("truth", rows)]}} if joined else {}
    config = folder.configure("log", **JOB, **truth)
    for turn in range(4):
        with folder.process("run", config, "--follow"):
            folder.append("log", rows[turn * 250 : turn * 250 + 5])
            until(lambda: any(line["events"] == turn * 250 + 5 for line in folder.periodic()))  # noqa: B023
            data = jsonl(rows[turn * 250 + 5 : turn * 250 + 250]).encode()
            for start in range(0, len(data), 3000):
                folder.append("log", data[start : start + 3000])
                time.sleep(rng.random() / 50)
            if turn % 2:
                (folder / "log").rename(folder / f"log-2025030{turn}")
    folder.call("run", config)
    assert_once(folder, rows)
