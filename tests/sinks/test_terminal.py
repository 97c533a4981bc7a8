"""What a real terminal is sent."""

import os
import pty
import re
import select
import termios
from contextlib import suppress

import pytest
from rich.cells import cell_len

from tests.support import ROOT, make_rows, until

NASTY = "[bold]\x1b[31m日本語" + "x" * 90
CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
JOB = {"every": "5m", "windows": ["all", {"half_life": "10m"}], "group_by": ["model"], "betas": [1, 0.25, 2]}


def on_a_terminal(folder, *arguments, stop_at=None, size=(24, 80), **environment):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, size)
    seen = bytearray()

    def shows_it():
        with suppress(OSError):
            while select.select([ours], [], [], 0)[0]:
                seen.extend(os.read(ours, 1 << 16))
        return stop_at.encode() in seen if stop_at else process.poll() is not None

    env = {
        "PATH": os.environ["PATH"],
        "TERM": "xterm",
        "LANG": "C.UTF-8",
        "PYTHONPATH": str(ROOT),
        **environment,
    }
    with folder.process(*arguments, stdout=theirs, stderr=theirs, env=env) as process:
        until(shows_it)
        process.terminate()
        stop_at = None
        until(shows_it)
        shows_it()
    os.close(ours)
    os.close(theirs)
    return seen.decode()


def widest(text):
    return max(
        cell_len(line)
        for line in re.split("[\r\n]", CODES.sub("", text))
        if not line.startswith("streamprf:")
    )


@pytest.mark.parametrize("classes", [(0, 1), ("cat", NASTY)])
def test_the_table_fits_80_columns_and_shows_labels_as_text(folder, classes):
    rows = [row | {"model": row["model"].replace("new", NASTY)} for row in make_rows(300, classes=classes)]
    task = "binary" if 0 in classes else "multiclass"
    text = on_a_terminal(folder, "run", folder.configure(folder.write("log", rows), task=task, **JOB))
    assert ("precision" in text, "[bold]\\x1b" in text, "\x1b[31m" in text) == (True, True, False)
    assert widest(text) <= 80


@pytest.mark.parametrize("environment", [{}, {"NO_COLOR": "1"}])
def test_the_live_view_shows_groups_and_alerts_and_honours_no_color(folder, environment):
    rows = [
        row | {"model": NASTY if index % 2 else f"m{index % 60}"} for index, row in enumerate(make_rows(300))
    ]
    rule = {"metric": "recall", "window": "all", "below": 0.99, "min_events": 100}
    config = folder.configure(folder.write("log", rows), alerts=[rule], **JOB)
    text = on_a_terminal(folder, "run", config, "--follow", stop_at="FIRING recall_all", **environment)
    assert ("more groups" in text, "[bold]\\x1b" in text, "final" in text) == (True, True, True)
    assert bool(re.search(r"\x1b\[(\d;)?3\dm", text)) == (not environment)
    assert widest(text) <= 80


@pytest.mark.parametrize("follow", [False, True])
def test_every_metric_is_shown_within_80_columns(folder, follow):
    names = ["mcc", "kappa", "balanced_accuracy", "geometric_mean", "jaccard", "specificity"]
    config = folder.configure(folder.write("log", make_rows(100)), metrics=names, **JOB)
    text = on_a_terminal(folder, "run", config, *["--follow"] * follow, stop_at="trend" if follow else None)
    shown = text.partition("time (UTC)")[0 if follow else 2]
    assert [name for name in names if name in shown] == names
    assert widest(text) <= 80


@pytest.mark.parametrize(("height", "width", "whole"), [(45, 140, True), (24, 80, False), (20, 60, False)])
def test_the_live_view_uses_the_room_that_there_is(folder, height, width, whole):
    names = [f"fraud-detector-europe-west-v{number}" for number in range(8)]
    rows = [row | {"model": names[index % 8]} for index, row in enumerate(make_rows(400))]
    rule = {"metric": "recall", "window": "all", "below": 0.99, "min_events": 100}
    config = folder.configure(
        folder.write("log", rows), windows=["all", 100, 200], group_by=["model"], alerts=[rule]
    )
    text = on_a_terminal(folder, "run", config, "--follow", stop_at="FIRING", size=(height, width))
    frame = CODES.sub("", text).partition("FIRING")[0].rpartition("streamprf  ")[2]
    assert [frame.count(name) for name in names] == [3 * whole] * 8
    assert ("more groups" in frame) == (not whole)
    assert (len(frame.splitlines()) < height, widest(frame) <= width) == (True, True)
