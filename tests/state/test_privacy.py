"""A state holds the logs' ids and groups, so nobody may read it who may not read those."""

import os
import stat

import pytest

from tests.support import make_rows


def mode_of(file):
    return stat.S_IMODE(os.stat(file).st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_a_state_and_its_copies_are_made_no_more_readable_than_a_log(folder, monkeypatch, mode):
    rows, job = make_rows(9), {"state": "state", "truth": {"paths": ["truth"]}}
    (folder / folder.write("truth", rows[:5])).chmod(mode)
    folder.write(".state.new.tmp", "left by a crash")
    folder.write("state.before", "")
    real, made = os.open, []

    def spy(path, *arguments, **keywords):
        descriptor = real(path, *arguments, **keywords)
        if str(path).endswith(".tmp"):
            made.append(mode_of(descriptor))
        return descriptor

    monkeypatch.setattr(os, "open", spy)
    folder.read(rows, **job)
    folder.migrate("log", group_by=["model"], **job)
    assert len(made) >= 3 and not any(each & ~mode for each in made)
    assert mode_of(folder / "state") == mode_of(folder / "state.before") == mode
    folder.call("merge", "state", "--state", "merged")
    assert mode_of(folder / "merged") == mode


def test_a_state_keeps_the_mode_that_its_owner_gave_it(folder):
    (folder / folder.write("log", make_rows(3))).chmod(0o600)
    folder.run("log", state="state")
    (folder / "state").chmod(0o664)
    folder.run(folder.append("log", make_rows(3, seed=1)), state="state")
    assert mode_of(folder / "state") == 0o664
