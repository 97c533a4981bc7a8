"""What an output may replace, and who may read the rejected rows."""

import os
import stat
import sys

import pytest

from streamprf import Monitor
from streamprf.config import config
from streamprf.errors import UserError
from streamprf.sinks.ownership import private_mode
from tests.support import pairs, until

LOG = pairs((1, 1), (0, 1), (1, "x"))


@pytest.fixture
def files(folder):
    """One of each kind."""
    folder.write("log.jsonl", LOG)
    folder.write("old.csv", LOG)
    folder.write("notes.txt", "no end of line")
    folder.run(
        "log.jsonl", state="old.state", outputs=["out.jsonl", "out.csv"], input={"rejects": "bad.jsonl"}
    )
    return folder


@pytest.fixture
def umask():
    old = os.umask(0o022)
    yield
    os.umask(old)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("is_resumed", [False, True])
@pytest.mark.parametrize("victim", ["old.csv", "old.state", "notes.txt", "bad.jsonl", "out.jsonl"])
def test_a_file_of_another_kind_is_left_alone(files, victim, is_resumed):
    before, state = (files / victim).read_bytes(), {"state": "s.state"} if is_resumed else {}
    files.run("log.jsonl", **state)
    settings = {"input": {"rejects": victim}} if victim == "out.jsonl" else {"outputs": [victim]}
    with pytest.raises(UserError, match=f"{victim} is no "):
        files.run("log.jsonl", **state, **settings)
    with pytest.raises(ValueError, match=r"old\.csv is no "):
        Monitor(outputs=[files / "old.csv"])
    assert (files / victim).read_bytes() == before


def test_check_foresees_the_refusal(files):
    assert (
        "old.csv is no "
        in files.call("check", files.configure("log.jsonl", outputs=["old.csv"]), status=2).said
    )
    files.call("check", files.configure("log.jsonl", outputs=["out.csv"], input={"rejects": "bad.jsonl"}))


def test_its_own_kind_is_replaced_or_carried_on(files):
    settings = {"outputs": ["out.jsonl", "out.csv"], "input": {"rejects": "bad.jsonl"}}
    files.run("log.jsonl", "old.csv", **settings)
    assert [line["n"] for line in files.lines("out.jsonl")] == [4]
    assert len(files.lines("bad.jsonl")) == len((files / "out.csv").read_text().splitlines()) == 2
    files.run("log.jsonl", state="s.state")
    files.run("log.jsonl", state="s.state", **settings)
    assert [line["n"] for line in files.lines("out.jsonl")] == [4, 2]
    assert not list(files.path.glob(".*.lock"))


def test_a_file_that_comes_after_the_start_is_left_alone(folder):
    monitor = Monitor(outputs=[folder / "out.jsonl"])
    folder.write("out.jsonl", LOG)
    with pytest.raises(ValueError, match=r"out\.jsonl is no "):
        monitor.close()
    assert folder.lines("out.jsonl") == LOG


def test_a_follow_keeps_its_output_until_it_ends_however_it_ends(files):
    files.write("follow.yaml", "{input: {paths: [log.jsonl], follow: true}, every: 1, outputs: [live.jsonl]}")
    with files.process("run", "follow.yaml"):
        until(lambda: len(files.lines("live.jsonl")) == 2)
        with pytest.raises(UserError, match=r"live\.jsonl is in use"):
            files.run("old.csv", outputs=["live.jsonl"])
        assert len(files.lines("live.jsonl")) == 2
    files.run("old.csv", outputs=["live.jsonl"])
    assert len(files.lines("live.jsonl")) == 1


def test_two_monitors_cannot_share_an_output_that_is_not_there_yet(folder):
    with Monitor(outputs=[folder / "out.jsonl"]), pytest.raises(ValueError, match=r"out\.jsonl is in use"):
        Monitor(outputs=[folder / "out.jsonl"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows who has a file open")
def test_any_writer_keeps_its_file_and_a_reader_does_not(files):
    with open(files / "out.jsonl", "a"), pytest.raises(UserError, match=f"written by process {os.getpid()}"):
        files.run("log.jsonl", outputs=["out.jsonl"])
    with open(files / "out.jsonl"):
        assert files.run("log.jsonl", outputs=["out.jsonl"]).status == 0


@pytest.mark.parametrize(("command", "name"), [("plot", "a.svg"), ("report", "a.html")])
def test_a_picture_or_a_page_replaces_only_its_like(files, command, name):
    files.write(name, "<html>mine</html>")
    assert name in files.call(command, "out.jsonl", "-o", name, status=2).said
    assert (files / name).read_text() == "<html>mine</html>"
    files.write(name, "")
    for _ in range(2):
        files.call(command, "out.jsonl", "-o", name)


@pytest.mark.parametrize("is_there", [False, True])
@pytest.mark.parametrize(("log", "rejects"), [(0o644, 0o644), (0o640, 0o640), (0o604, 0o600), (0o400, 0o600)])
def test_rejected_rows_are_as_private_as_the_most_private_log(folder, umask, log, rejects, is_there):
    (folder / folder.write("private.jsonl", LOG[:2])).chmod(log)
    if is_there:
        folder.write("bad.jsonl", "")
    folder.run(folder.write("open.csv", LOG), "private.jsonl", input={"rejects": "bad.jsonl"})
    assert mode_of(folder / "bad.jsonl") == rejects


def test_another_group_gets_no_access(folder, monkeypatch):
    (folder / folder.write("log.jsonl", LOG)).chmod(0o640)
    monkeypatch.setattr(os, "getegid", lambda: (folder / "log.jsonl").stat().st_gid + 1)
    assert private_mode(config.load(folder.configure("log.jsonl", state="s"))) == 0o600


def test_a_log_that_is_missing_is_private_and_a_monitor_has_none(folder):
    assert private_mode(config.load(folder.configure("*.log", state="s"))) == 0o600
    assert private_mode(config.from_keywords({"state": folder / "s"})) == 0o666


def test_a_private_log_that_is_found_later_closes_the_file(folder, umask):
    folder.write("a.log", LOG)
    with folder.stepping("*.log", input={"rejects": "bad.jsonl"}) as follow:
        follow.poll()
        assert mode_of(folder / "bad.jsonl") == 0o644
        (folder / folder.write("b.log", LOG[::-1])).chmod(0o600)
        follow.poll()
    assert (len(folder.lines("bad.jsonl")), mode_of(folder / "bad.jsonl")) == (2, 0o600)
