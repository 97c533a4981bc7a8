"""Following a log that the real logrotate rotates."""

import shutil
import subprocess

import pytest

from tests.support import cells, make_rows, recount, until

LOGROTATE = shutil.which("logrotate") or shutil.which("logrotate", path="/usr/sbin")
pytestmark = pytest.mark.skipif(not LOGROTATE, reason="logrotate is not installed")


def rotate(folder, options):
    folder.write(
        "rotate.conf", f"{folder / 'app.jsonl'} {{\nrotate 9\n" + "\n".join(options.split(",")) + "\n}\n"
    )
    (folder / "rotate.conf").chmod(0o644)
    subprocess.run(
        [LOGROTATE, "--force", "--state", folder / "rotate.status", folder / "rotate.conf"], check=True
    )


@pytest.mark.parametrize(
    "options", ["create", "create,compress,delaycompress", "copytruncate", "copytruncate,compress"]
)
def test_a_live_follow_counts_each_line_once(folder, options):
    rows = make_rows(600)
    config = folder.configure("app.jsonl", every=100, state="state", outputs=["out.jsonl"])
    with folder.process("run", config, "--follow") as process:
        for start in range(0, 600, 100):
            folder.append("app.jsonl", rows[start : start + 100])
            if start % 300 == 0:
                until(lambda: len(folder.periodic()) > start // 100)  # noqa: B023
            rotate(folder, options)
        until(lambda: len(folder.periodic()) >= 6)
        process.terminate()
        assert process.wait(30) == 0
    assert list(map(cells, folder.lines("out.jsonl"))) == [
        recount(rows[:stop]) for stop in range(100, 701, 100)
    ]


@pytest.mark.parametrize("pattern", ["app.jsonl", "app*"])
@pytest.mark.parametrize("mode", ["create", "copytruncate"])
@pytest.mark.parametrize(
    "naming", ["compress", "compress,delaycompress", "extension .jsonl", "extension .jsonl,compress"]
)
def test_repeated_runs_find_what_was_rotated_between_them(folder, pattern, mode, naming):
    rows = make_rows(70)
    for start in range(0, 70, 10):
        folder.append("app.jsonl", rows[start : start + 10])
        if start % 30 == 0:
            result = folder.run(pattern, state="state")
            assert (cells(result.last), "warning:" in result.said) == (recount(rows[: start + 10]), False)
        rotate(folder, f"{mode},{naming}")


def test_a_glob_may_name_only_the_copies(folder):
    for turn in range(1, 5):
        folder.append("app.jsonl", make_rows(2, seed=turn))
        rotate(folder, "create,compress,delaycompress")
        assert folder.run("app.jsonl.*", state="state").last["n"] == 2 * turn
