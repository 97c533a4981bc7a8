"""Merging many states, and the join."""

import time

from tests.benchmarks.measuring import Figure, best_times, last_line, make_log, peak_megabytes, streamprf
from tests.support import cells, make_rows

MILLION = 1_000_000


def measure(folder):
    job = {"every": "1m", "windows": ["all", "5m"], "group_by": ["model"]}
    states = [folder / f"{number}.state" for number in range(1000)]
    for number, state in enumerate(states):
        folder.read(make_rows(200, number), "shard", state=state.name, **job)
    (one, few, many), answers = best_times(*(streamprf("merge", *states[:count]) for count in (1, 250, 1000)))
    assert last_line(answers[2])["events"] == 200_000
    yield Figure("merge 1,000 states", many, "s", most=10)
    yield Figure("  time for each / among 250", (many - one) / 999 / ((few - one) / 249), "x", most=1.5)

    whole = make_log(folder, "million.jsonl", MILLION)
    guesses = make_log(folder, "guesses.jsonl", MILLION, select="* exclude (y_true)")
    labels = make_log(folder, "labels.jsonl", MILLION, select="id, y_true", order="hash(number)")
    times, answers = best_times(
        streamprf("run", whole), streamprf("run", guesses, "--set", f"truth.paths={labels}"), repeats=5
    )
    assert cells(last_line(answers[0])) == cells(last_line(answers[1]))
    yield Figure(
        "join of two million-row files / joined file",
        times[1] / times[0],
        "x time",
        most=3,
        note=f"{times[1]:.2f} s",
    )

    job = {
        "truth": {"paths": [folder.write("truth", "")]},
        "state": "waiting.state",
        "group_by": ["model"],
        "columns": {"time": "ts"},
    }
    config = folder.configure(guesses.name, **job)
    yield Figure("a million waiting predictions, with a state", peak_megabytes("run", config), "MB", most=500)
    yield Figure("  after a restart", peak_megabytes("run", config), "MB", most=500)
    few = make_log(folder, "few.jsonl", 1000, select="* exclude (y_true)")
    many, few = (
        commit_time(folder, log.name, job | {"state": state})
        for log, state in ((guesses, "waiting.state"), (few, "few.state"))
    )
    yield Figure(
        "  a commit of ten labels / with 1,000 waiting",
        many / few,
        "x time",
        most=2,
        note=f"{many * 1e3:.1f} ms",
    )


def commit_time(folder, log, job):
    folder.write("truth", "")
    times = []
    with folder.stepping(log, **job) as follow:
        follow.poll()
        for start in range(0, 500, 10):
            folder.append(
                "truth", [{"id": f"call-{number}", "y_true": 1} for number in range(start, start + 10)]
            )
            began = time.perf_counter()
            line = follow.poll()
            times.append(time.perf_counter() - began)
    assert line["n"] == 500
    return sorted(times)[len(times) // 2]
