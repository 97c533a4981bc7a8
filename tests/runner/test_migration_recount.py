"""Random migrations, against a run that had the last config from the start."""

import random
from itertools import pairwise

import pytest

from tests.support import MARCH, Folder, some

SPANS = ["10m", "20m", "30m", "1h", "90m", "3h", {"half_life": "30m"}]
COUNTS = [7, 30, 500, {"half_life": 20}]
CALENDAR = ["day", "week", "month"]
NUMBERS = ["n", "tp", "fp", "fn", "tn"]


def some_config(rng, *, slow, corrects):
    """`slow` logs span weeks, and others hours."""
    every = rng.choice([*CALENDAR, "1d", "6h", None] if slow else [None, 25, "5m", "10m", "30m", "1h"])
    spans = ["6h", "1d", "2d", "10d", {"half_life": "1d"}] if slow else SPANS
    windows = rng.sample(spans + ([] if corrects else COUNTS), rng.randrange(1, 5))
    return {
        "every": None if corrects and every == 25 else every,
        "windows": ["all", *windows, *([every] if every in CALENDAR else [])],
        "calendar_timezone": rng.choice(["UTC", "Asia/Kolkata"]) if every in CALENDAR else None,
        "group_by": rng.sample(["a", "b"], rng.randrange(3)) or None,
        "lateness": rng.choice(["1s", "1s", "2d" if slow else "40m"]),
        "metrics": rng.choice([None, ["roc_auc"]]),
    }


def some_configs(rng, **kind):
    """Each keeps some of the settings of the one before."""
    configs = [some_config(rng, **kind)]
    for _ in range(rng.choice([1, 1, 2, 3])):
        new, old = some_config(rng, **kind), configs[-1]
        for keys in ["every", "calendar_timezone"], ["windows"], ["group_by"], ["lateness"], ["metrics"]:
            if rng.random() < 0.5:
                new |= {key: old[key] for key in keys}
        windows = [each for each in new["windows"] if each not in CALENDAR]
        configs.append(new | {"windows": windows + [new["every"]] * (new["every"] in CALENDAR)})
    return configs


def some_rows(rng, *, slow):
    clock, rows = MARCH - 9 * 86400, []
    for number in range(rng.choice([40, 200])):
        clock += rng.randrange(20_000 if slow else 200)
        row = {"id": f"e{number}", "ts": clock, "a": rng.choice("xy"), "b": rng.choice("pq")}
        rows.append(row | {"y_true": rng.randrange(2), "score": round(rng.random(), 2)})
    return rows


def as_remembered(rows, configs):
    """A group's value is lost once any of these configs has gone without its column."""
    lost = {column: None for column in "ab" for each in configs if column not in (each["group_by"] or ())}
    return [row | lost for row in rows]


def stages_of(rng, rows, count):
    edges = [0, *sorted(rng.sample(range(1, len(rows)), count - 1)), len(rows)]
    return [rows[start:stop] for start, stop in pairwise(edges)]


def fresh(tmp_path, name, rows, config, **more):
    (tmp_path / name).mkdir()
    folder = Folder(tmp_path / name)
    return folder.read(rows, "log.jsonl", **config, **more).lines


def assert_alike(line, want):
    assert [line[key] for key in NUMBERS] == pytest.approx([want.get(key, 0) for key in NUMBERS], abs=1e-6), (
        line
    )
    if line.get("roc_auc") is not None and line["n"] > 1e-6:
        assert line["roc_auc"] == pytest.approx(want["roc_auc"], abs=1e-4)


@pytest.mark.parametrize("seed", some(range(36)))
def test_each_line_is_that_of_a_run_with_the_new_config_over_the_events_it_claims(tmp_path, folder, seed):
    rng, slow = random.Random(seed), seed % 3 == 0
    configs = some_configs(rng, slow=slow, corrects=False)
    stages, fixed = stages_of(rng, some_rows(rng, slow=slow), len(configs)), {"columns": {"time": "ts"}}
    remembered, earlier, lines = [], [], []
    for number, (config, rows) in enumerate(zip(configs, stages, strict=True)):
        if number:
            folder.migrate("log.jsonl", state="s", **config, **fixed)
            earlier += lines
        lines = folder.run(folder.append("log.jsonl", rows), state="s", **config, **fixed).lines
        remembered += as_remembered(rows, configs[number:])

    last, whole = configs[-1], fresh(tmp_path, "whole", remembered, configs[-1], state="s", **fixed)
    by_time = isinstance(last["every"], str)

    def place(line):
        return line["final"], line["time"] if by_time else line["events"], line["window"], str(line["group"])

    wanted = {0: {place(line): line for line in whole}}
    for since in {line.get("since_events", 0) for line in lines} - {0}:
        config = last | {"every": 1 if last["every"] == 25 else last["every"]}
        later = fresh(tmp_path, f"since{since}", remembered[since:], config, state="s", **fixed)
        wanted[since] = {place(line | {"events": line["events"] + since}): line for line in later}
    for line in lines:
        since = line.get("since_events", 0)
        if since and place(line) not in wanted[since] and line["window"][-1].isdigit() and line["n"]:
            continue  # a boundary that only earlier events have given a snapshot
        assert_alike(line, wanted[since].get(place(line), {}))

    assert len(set(map(place, lines))) == len(lines)
    if by_time:
        times, before = ({line["time"] for line in each if not line["final"]} for each in (lines, earlier))
        if all(isinstance(each["every"], str) for each in configs):
            assert min(times, default="9") > max(before, default="")
        first_new = next(line for line in earlier[::-1] if line["final"])["time"]
        due = {line["time"] for line in whole if not line["final"] and line["time"] > first_new}
        assert due <= times
        if all(
            (each["every"], each["calendar_timezone"]) == (last["every"], last["calendar_timezone"])
            for each in configs
        ):
            with_events = {line["events"]: line["time"] for line in whole[::-1] if not line["final"]}
            assert set(with_events.values()) <= times | before


@pytest.mark.parametrize("seed", some(range(18)))
def test_corrections_after_migrations_change_only_the_windows_that_hold_the_event(tmp_path, folder, seed):
    rng, slow = random.Random(seed), seed % 3 == 0
    configs = some_configs(rng, slow=slow, corrects=True)
    stages = stages_of(rng, some_rows(rng, slow=slow), len(configs))
    fixed = {
        "columns": {"time": "ts"},
        "truth": {"paths": ["labels.jsonl"], "duplicates": "last"},
        "state": "s",
    }
    labels, remembered, waiting = {}, {}, []
    for number, (config, rows) in enumerate(zip(configs, stages, strict=True)):
        if number:
            folder.migrate("log.jsonl", **config, **fixed)
        corrected = rng.sample(list(labels), len(labels) // 2)
        named, waiting = waiting + [row["id"] for row in rows[:-2]], [row["id"] for row in rows[-2:]]
        new = {name: rng.randrange(2) for name in corrected + named}
        labels |= new
        folder.append("labels.jsonl", [{"id": name, "y_true": label} for name, label in new.items()])
        lines = folder.run(folder.append("log.jsonl", rows), **config, **fixed).lines
        remembered |= {row["id"]: row for row in as_remembered(rows, configs[number:])}

    counted = [remembered[name] | {"y_true": label} for name, label in labels.items()]
    closing = [line for line in lines if line["final"]]
    for since in {line.get("since_events", 0) for line in closing}:
        if since < len(counted):
            later = fresh(tmp_path, f"since{since}", counted[since:], configs[-1], columns={"time": "ts"})
        wanted = (
            {(line["window"], str(line["group"])): line for line in later if line["final"]}
            if since < len(counted)
            else {}
        )
        for line in closing:
            if line.get("since_events", 0) == since:
                assert_alike(line, wanted.get((line["window"], str(line["group"])), {}))
