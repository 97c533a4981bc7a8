"""Many small files: how soon a follow sees a change among them, its idle cost, and a repeated run."""

import os
import resource
import statistics
import time

from tests.benchmarks.follow import following, processor_seconds
from tests.benchmarks.measuring import Figure, last_line, streamprf

LINE = '{{"id":{},"y_true":1,"y_pred":1}}\n'


def write(path, number):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a") as file:
        file.write(LINE.format(number))


def measure(folder):
    yield from follow(folder, "glob", "flat/*.jsonl", lambda n: f"flat/part-{n}.jsonl")
    yield from follow(folder, "tree", "tree", lambda n: f"tree/day={n // 240}/hour={n // 10 % 24}/{n}.jsonl")
    yield from repeat(folder)


def follow(folder, name, pattern, path_of, files=10_000):
    for number in range(files):
        write(folder / path_of(number), number)
    with following(folder, name, pattern, every=1) as (process, reach):
        reach(files)
        time.sleep(10)
        before = processor_seconds(process)
        time.sleep(15)
        idle = (processor_seconds(process) - before) / 15 * 100
        yield Figure(f"{name} of {files:,} files: idle", idle, "% core", most=2)
        delays, costs = [], []
        for count, number in enumerate([files, files + 1, files + 2, files // 2, files // 3, 0], files + 1):
            time.sleep(1.3)
            start, before = time.perf_counter(), processor_seconds(process)
            write(folder / path_of(number), count)
            reach(count)
            delays.append(time.perf_counter() - start)
            costs.append(processor_seconds(process) - before)
        delay, note = statistics.median(delays[:3]), f"{statistics.median(costs[:3]):.2f} s of CPU"
        yield Figure("  from a new file to its snapshot, median", delay, "s", most=2, note=note)
        yield Figure("  from a line in an old file to its snapshot, most", max(delays[3:]), "s", most=10)


def repeat(folder, files=100_000):
    for number in range(files):
        write(folder / f"lake/part-{number}.jsonl", number)
    run = streamprf("run", folder / "lake", "--state", folder / "lake.state")
    run()
    start = time.process_time()
    sizes = {entry.path: entry.stat().st_size for entry in os.scandir(folder / "lake")}
    listing, before = time.process_time() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    assert last_line(run())["n"] == len(sizes)
    cost = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    note = f"{cost:.1f} s of CPU"
    yield Figure(
        f"a repeated run over {files:,} files / listing them", cost / listing, "x", most=3, note=note
    )
