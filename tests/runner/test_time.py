"""How time passes in a follow and in a pipe."""

import os
import time

import pytest

from tests.support import MARCH, jsonl, parse, until

JOB = {"every": "1m", "outputs": ["out.jsonl"]}


def at(*seconds, origin=MARCH):
    return [{"ts": origin + each, "y_true": 1, "y_pred": 1} for each in seconds]


def counts(folder):
    return [line["n"] for line in folder.periodic()]


def test_a_pipe_waits_out_the_lateness_and_counts_late_events_later(folder):
    result = folder.call(
        "run", "-", "--every", "1m", "--set", "lateness=15s", stdin=jsonl(at(5, 70, 30, 75, 40, 135))
    )
    assert [(line["n"], line["late"]) for line in parse(result.out)] == [(2, 0), (5, 1), (6, 1)]


def test_a_boundary_waits_for_every_live_file(folder):
    with folder.stepping(folder.write("a", at(1, 200)), folder.write("b", at(2)), **JOB) as follow:
        follow.poll()
        assert counts(folder) == []
        folder.append("b", at(30, 65))
        assert (follow.poll()["late"], counts(folder)) == (0, [3])


def test_a_quiet_file_does_not_hold_boundaries_back(folder):
    with folder.stepping(folder.write("a", at(1, 70)), folder.write("b", at(2)), **JOB) as follow:
        follow.poll()
        folder.clock.skip(61)
        assert until(lambda: follow.poll() and counts(folder)) == [2]


def test_a_busy_file_without_events_does_not_hold_boundaries_back(folder):
    with folder.stepping(folder.write("a", at(1, 70)), folder.write("b", at(2)), **JOB) as follow:
        follow.poll()
        folder.clock.skip(61)
        os.utime(folder / folder.append("b", [{"y_pred": 1}]), (time.time() + 3600,) * 2)  # ever fresh
        assert until(lambda: follow.poll() and counts(folder)) == [2]


def test_a_dead_producer_shows_as_an_empty_window(folder):
    job = {**JOB, "every": "100ms", "windows": ["100ms"]}
    with folder.stepping(folder.write("log", at(0)), **job) as follow:
        follow.poll()
        folder.clock.skip(60)
        assert until(lambda: follow.poll() and counts(folder)[1:]) == [0]
        assert follow.close() and folder.lines("out.jsonl")[-1]["n"] == 0


@pytest.mark.parametrize("killed", [False, True])
def test_a_restart_does_not_bring_back_what_has_left_a_window(folder, killed):
    job = {"windows": ["50ms"], "state": "state"}
    with folder.stepping(folder.write("log", at(0)), **job) as follow:
        assert follow.poll()["n"] == 1
        folder.clock.skip(65)
        assert follow.poll()["n"] == 0
        if not killed:
            follow.close()
    assert folder.run("log", **job).last["n"] == 0
    with folder.stepping("log", **job) as follow:
        assert follow.poll()["n"] == 0
        folder.append("log", at(1))
        assert follow.poll()["n"] == 1


def test_without_a_time_column_events_take_the_clocks(folder):
    job = {**JOB, "every": "100ms", "windows": ["100ms"]}
    with folder.stepping(folder.write("log", [{"y_true": 1, "y_pred": 1}]), **job) as follow:
        until(lambda: follow.poll() and len(counts(folder)) > 1)
    assert counts(folder) == [1, 0]


def test_a_resumed_follow_without_times_goes_on_by_the_clock(folder):
    job = {**JOB, "every": "1h", "windows": ["1h"], "state": "state"}
    with folder.stepping(folder.write("log", [{"y_true": 1, "y_pred": 1}]), **job) as follow:
        follow.poll()
    folder.clock.skip(86_400)
    with folder.stepping("log", **job) as follow:
        follow.poll()
    assert counts(folder) == [1, 0]


@pytest.mark.parametrize("every", ["1h", 100])
def test_no_event_moves_time_past_the_clock(folder, every):
    rows = at(-2, -1, 36_000, origin=time.time())
    with folder.stepping(folder.write("log", rows), every=every, windows=["2h"]) as follow:
        follow.poll()
        assert follow.close().last["n"] >= 2


def test_between_snapshots_a_short_window_still_shows_the_newest_events(folder):
    with folder.stepping(folder.write("log", at(10, 20)), every="1h", windows=["5m"]) as follow:
        assert follow.poll()["n"] == 2
