"""Defaults, corrections and shared labels equal a naive recount, in every way to run."""

import itertools
import pickle
import random
from contextlib import ExitStack
from datetime import datetime

import pytest

from streamprf import Monitor
from tests.runner.naive_join import NaiveJoin, make_feed
from tests.support import some

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WAIT, EVERY, PERIOD, HALF_LIFE, LATENESS = 90, 60, 120, 180, 20
KEYS = {"default": 0, "duplicates": "last", "for_each": ["model"]}
COMBINATIONS = [names for size in range(4) for names in itertools.combinations(KEYS, size)]
each_case = pytest.mark.parametrize(
    ("names", "seed"),
    some(itertools.product(COMBINATIONS, range(4))),
    ids=lambda value: "+".join(value) or "plain" if isinstance(value, tuple) else None,
)


class Case:
    """A feed, its settings, and the recount. The seed also chooses the task, and whether there is a wait."""

    def __init__(self, names, seed, finished=False):
        self.rng, self.classes = random.Random(seed), (0, 1, 2) if seed % 2 else (0, 1)
        truth = {"duplicates": "first"} | {name: KEYS[name] for name in names}
        self.waits = seed % 4 < 2 or ("default" in names and not finished)
        self.naive = NaiveJoin(WAIT if self.waits else None, live=not finished, **truth)
        self.feed = make_feed(f"{names}{seed}", self.classes, models=2 if "for_each" in names else 1)
        self.lateness = 0 if "default" in names or finished else LATENESS
        self.settings = {
            "task": "multiclass" if seed % 2 else "binary",
            "windows": ["all", f"{PERIOD}s", {"half_life": f"{HALF_LIFE}s"}],
            "every": f"{EVERY}s",
            "group_by": ["model"],
            "truth": truth | ({"wait": f"{WAIT}s"} if self.waits else {}),
        } | ({"lateness": f"{LATENESS}s"} if self.lateness else {})
        self.boundaries = []

    def job(self, **more):
        truth = self.settings["truth"] | {"paths": ["truth"]}
        return self.settings | {"columns": {"weight": "w"}, "truth": truth} | more

    def cuts(self, most):
        feed = iter(self.feed)
        yield list(itertools.islice(feed, 25))  # a run that finds only labels fails
        while rows := list(itertools.islice(feed, self.rng.randint(1, most))):
            yield rows

    def take(self, rows, finished=False):
        """Give the recount these rows, and return what it had counted before and after each."""
        history = [self.naive.events()]
        for row in rows:
            self.naive.add(row)
            history.append(self.naive.events())
        self.naive.settle(finished)
        return [*history, self.naive.events()]

    def check_totals(self, line):
        totals = self.naive.totals()
        assert {name: line[name] for name in totals} == totals
        assert {"defaulted", "corrected"} & line.keys() <= totals.keys()

    def check_now(self, lines):
        self.check_totals(lines[0])
        assert lines[0]["events"] == len(self.naive.counted)
        if self.naive.counted:
            assert self.shown(lines) == self.recount(self.naive.counted, time_of(lines[0]))

    def check_periodic(self, lines, history):
        """Each snapshot is the recount at one of these moments."""
        for boundary, snapshot in itertools.groupby(lines, time_of):
            self.boundaries.append(boundary)
            shown, recounts = self.shown(snapshot), [self.recount(events, boundary) for events in history]
            assert shown == next((each for each in recounts if each == shown), recounts[-1])

    def check_boundaries(self):
        """Each came once, up to the stream's time."""
        reached = max(row["ts"] for row in self.naive.counted) - self.lateness
        if self.naive.default is not None and self.waits:
            reached = self.naive.horizon()
        assert len(self.boundaries) > 2
        assert self.boundaries == list(range(self.boundaries[0], reached + 1, EVERY))

    def shown(self, lines):
        shown = {}
        for line in lines:
            place = line["window"].partition("_")[0], line["group"].get("model")
            shown[*place, "n"] = line["n"]
            for name, each in line.get("classes", {1: line}).items():
                shown |= {(*place, int(name), cell): each[cell] for cell in ("tp", "fp", "fn", "tn")}
        return shown

    def recount(self, events, boundary):
        expected = {}
        for window, model in itertools.product(["all", "last", "decay"], [None, "old", "new"]):
            start = boundary - PERIOD if window == "last" else 0
            rows = [row for row in events if start <= row["ts"] < boundary and model in (None, row["model"])]
            if model and not rows:
                continue
            worth = [0.5 ** ((boundary - row["ts"]) / HALF_LIFE) if window == "decay" else 1 for row in rows]
            expected[window, model, "n"] = sum(worth)
            present = {row[side] for row in rows for side in ("y_true", "y_pred")}
            for name in present if len(self.classes) > 2 else [1]:
                for cell, sides in {"tp": (1, 1), "fp": (0, 1), "fn": (1, 0), "tn": (0, 0)}.items():
                    expected[window, model, name, cell] = sum(
                        row["w"] * part
                        for row, part in zip(rows, worth, strict=True)
                        if (row["y_true"] == name, row["y_pred"] == name) == sides
                    )
        return pytest.approx(expected, abs=1e-9)


def time_of(line):
    return int(datetime.fromisoformat(line["time"]).timestamp())


def is_label(row):
    return "y_true" in row


def append(folder, rows):
    folder.append("log", [row for row in rows if not is_label(row)])
    folder.append("truth", [row for row in rows if is_label(row)])


def check_run(case, lines):
    """A run reads its files whole before it takes a snapshot."""
    periodic = [line for line in lines if not line["final"]]
    case.check_periodic(periodic, [case.naive.counted])
    for line in periodic:
        case.check_totals(line)
    case.check_now([line for line in lines if line["final"]])


@each_case
def test_finished_files(folder, names, seed):
    case, folder.block = Case(names, seed, finished=True), 1000
    append(folder, case.feed)
    case.take(case.feed, finished=True)
    check_run(case, folder.run("log", **case.job()).lines)
    case.check_boundaries()


@each_case
def test_repeated_runs(folder, names, seed):
    case = Case(names, seed)
    for rows in case.cuts(50):
        append(folder, rows)
        case.take(rows)
        check_run(case, folder.run("log", **case.job(state="state")).lines)
    case.check_boundaries()


@each_case
def test_a_follow_with_kills(folder, names, seed):
    case, seen = Case(names, seed), 0
    job = case.job(state="state", outputs=["out.jsonl"])
    with ExitStack() as running:
        follow = running.enter_context(folder.stepping("log", **job))
        for cut in case.cuts(40):
            # One side at a time, since nothing says which of two files is read first.
            for side in case.rng.sample([False, True], 2):
                append(folder, rows := [row for row in cut if is_label(row) == side])
                if case.rng.random() < 0.25:
                    follow.follower.poll(scan=True)  # read, and perhaps not committed
                    running.close()
                    follow = running.enter_context(folder.stepping("log", **job))
                line = follow.poll()
                history, written = case.take(rows), folder.periodic()
                case.check_periodic(written[seen:], history)
                case.check_totals(line)
                seen = len(written)
        follow.close()
    case.check_now([line for line in folder.lines("out.jsonl") if line["final"]])
    case.check_boundaries()


def give(monitor, row):
    if is_label(row):
        monitor.add_truth(row["id"], row["y_true"])
    else:
        monitor.add_prediction(row["id"], row["y_pred"], row["w"], t=row["ts"], group=row)


@each_case
def test_a_monitor_with_restarts(tmp_path, names, seed):
    case, written = Case(names, seed), []
    for rows in case.cuts(80):
        with Monitor(**case.settings, state=tmp_path / "state", on_snapshot=written.extend) as monitor:
            for row in rows:
                written.clear()
                give(monitor, row)
                lines, history = monitor.snapshot(), case.take([row])
                case.check_periodic(written, history[-1:])
                case.check_now(lines)
        case.check_now([line for line in written if line["final"]])
    case.check_boundaries()


@each_case
def test_a_monitor_that_counts_in_batches_and_is_pickled(names, seed):
    case = Case(names, seed)
    monitor = Monitor(**case.settings)
    for rows in case.cuts(60):
        for row in rows:
            give(monitor, row)
            if is_label(row) and "default" in names:  # it frees others at the next prediction or reading
                case.naive.add(row)
            else:
                case.take([row])
        case.naive.settle()
        monitor = pickle.loads(pickle.dumps(monitor))
        case.check_now(monitor.snapshot())


@each_case
def test_a_monitors_snapshots_do_not_depend_on_its_batches(names, seed):
    case, given = Case(names, seed), {False: [], True: []}
    settings = (
        case.settings | {"windows": ["all", f"{PERIOD}s"]} | ({"every": 7} if "default" in names else {})
    )
    for reads, lines in given.items():
        with Monitor(**settings, on_snapshot=lines.extend) as monitor:
            for row in case.feed[:100]:
                give(monitor, row)
                if reads and not (is_label(row) and "default" in names):
                    monitor.counter_of()
    assert given[False] == given[True] != []


@pytest.mark.parametrize("names", COMBINATIONS[1:], ids="+".join)
def test_count_windows_and_sweeps_of_finished_files_are_those_of_the_joined_file(folder, names):
    case = Case(names, 2, finished=True)
    feed = [row if is_label(row) else row | {"score": case.rng.random()} for row in case.feed]
    append(folder, feed)
    case.take(sorted(feed, key=is_label, reverse=True), finished=True)
    order = [row.get("score") for row in feed]
    joined = sorted(case.naive.counted, key=lambda row: order.index(row["score"]))
    job = case.job(windows=["all", 10], every=7, metrics=["roc_auc"])
    lines = folder.run("log", **job).lines
    del job["truth"]
    expected = folder.read(joined, "joined", **job).lines
    assert [{key: line[key] for key in want} for line, want in zip(lines, expected, strict=True)] == expected
