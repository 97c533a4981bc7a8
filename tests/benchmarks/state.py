"""Merging many states, the join, and what a commit costs."""

import time
from statistics import mean

from streamprf import Monitor
from streamprf.sources.base import BLOCK
from tests.benchmarks.measuring import Figure, best_times, last_line, make_log, peak_megabytes, streamprf
from tests.support import MARCH, Folder, cells, make_rows

MILLION = 1_000_000


def measure(folder):
    yield from commits(folder)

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


def commits(folder):
    """The CPU time of a commit of one event, with much held against little."""
    for name, cost, small, large in [
        ("10,000 groups and a sweep / 100", among_groups, 100, 10_000),
        ("30 days at every: 10s / an hour", among_ticks, 360, 30 * 8640),
        ("a window of a million events / 1,000", among_events, 1000, MILLION),
        ("sequential rules, 10,000 groups / 100", among_detectors, 100, 10_000),
        ("a Monitor, 10,000 groups / 100", in_a_monitor, 100, 10_000),
        ("3,000 files / 100", among_files, 100, 3000),
    ]:
        times = []
        for size in small, large:
            (place := folder / f"{cost.__name__}-{size}").mkdir()
            times.append(cost(Folder(place), size))
        yield Figure(
            f"a commit: {name}", times[1] / times[0], "x CPU", most=3, note=f"{times[1] * 1e3:.1f} ms"
        )


def event(number, groups=1, seconds=0):
    truth, time = int(number % 3 == 0), MARCH + number * seconds
    return {"ts": time, "g": number % groups, "y_true": truth, "score": number * 7919 % 1000 / 1000}


def cpu_time(job):
    began = time.process_time()
    job()
    return time.process_time() - began


def trickle(folder, last, **job):
    """The commit of a line. Finding and reading that are left out."""
    with folder.stepping("logs", state="state", outputs=["out.jsonl"], score_of="positive", **job) as follow:
        follow.poll()
        loop, source = follow.loop, follow.loop.sources[0]

        def one_line():
            folder.append("logs/0.jsonl", [last])
            size = loop.stream.counts.size
            while loop.stream.counts.size == size:
                for chunk in source.read(lambda: BLOCK):
                    loop._diagnose(loop.inputs[0], chunk)
                    loop._count(loop.inputs[0], chunk, is_live=True)
            return cpu_time(lambda: loop.checkpoint(force=True))

        for _ in range(3):  # the backlog may have left a rewrite due, and its files awake
            one_line()
        return mean(one_line() for _ in range(100))


def among_groups(folder, groups):
    folder.write("logs/0.jsonl", [event(number, groups) for number in range(10 * groups)])
    return trickle(folder, event(1), group_by=["g"])


def among_ticks(folder, ticks):
    rows = [event(number, seconds=10) for number in range(ticks)]
    folder.write("logs/0.jsonl", rows[-2:] + rows[:-2])  # late events fill the window without a snapshot each
    return trickle(folder, rows[-1], every="10s", windows=[f"{10 * ticks}s"])


def among_events(folder, size):
    folder.write("logs/0.jsonl", '{"y_true":1,"y_pred":1}\n' * size)
    return trickle(folder, {"y_true": 1, "y_pred": 0}, windows=[size])


def among_detectors(folder, groups):
    folder.write("logs/0.jsonl", [event(number, groups) for number in range(6 * groups)])
    rule = {"metric": "accuracy", "below": 0.1, "false_alarm_every": MILLION}
    return trickle(folder, event(1), group_by=["g"], every=3 * groups, alerts=[rule])


def among_files(folder, files):
    for number in range(files):
        folder.write(f"logs/{number}.jsonl", [event(number)])
    return trickle(folder, event(1))


def in_a_monitor(folder, groups):
    with Monitor(state=folder / "state", group_by=["g"]) as monitor:

        def one_event():
            monitor.update(1, 1, group={"g": 0})
            monitor._commit()  # which it does by itself once a second

        monitor.update_many([1] * groups, [1] * groups, group={"g": list(range(groups))})
        one_event()
        return mean(cpu_time(one_event) for _ in range(100))
