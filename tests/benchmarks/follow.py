"""A real follow with a state: its delay, its idle cost, its throughput, and a thousand rotations."""

import os
import random
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from streamprf.state import document
from tests.benchmarks.measuring import Figure, make_log
from tests.support import jsonl, make_rows, until


@contextmanager
def following(folder, name, pattern=None, **job):
    """Gives the process, and a function that waits until a snapshot shows so many events."""
    out = folder / f"{name}.out"
    config = folder.configure(pattern or f"{name}.log", state=f"{name}.state", outputs=[out.name], **job)

    def reach(events):
        deadline = time.monotonic() + 300
        while not out.exists() or f'"events":{events},'.encode() not in tail():
            assert time.monotonic() < deadline, f"no snapshot shows {events} events"
            time.sleep(0.002)

    def tail():
        with open(out, "rb") as file:
            file.seek(max(out.stat().st_size - 4096, 0))
            return file.read()

    with folder.process("run", config, "--follow", stderr=subprocess.DEVNULL) as process:
        until((folder / f"{name}.state").exists)
        yield Path(f"/proc/{process.pid}"), reach


def processor_seconds(process):
    return (
        sum(int((task / "schedstat").read_text().split()[0]) for task in (process / "task").iterdir()) / 1e9
    )


def measure(folder):
    with following(folder, "delay", every=1) as (process, reach):
        delays = []
        for count, row in enumerate(make_rows(60), 1):
            time.sleep(random.uniform(0.05, 0.15))
            start = time.perf_counter()
            folder.append("delay.log", [row])
            reach(count)
            delays.append(time.perf_counter() - start)
        yield Figure("from a line to its snapshot, median", statistics.median(delays) * 1e3, "ms", most=250)
        time.sleep(2)
        before = processor_seconds(process)
        time.sleep(15)
        yield Figure("idle", (processor_seconds(process) - before) / 15 * 100, "% core", most=1)

    lines = make_log(folder, "million.jsonl", 1_000_000).read_bytes().splitlines(keepends=True)
    job = {"every": 10_000, "windows": ["all", 10_000, "1h"], "group_by": ["model"]}
    with following(folder, "paced", **job) as (process, reach):
        start, before = time.perf_counter(), processor_seconds(process)
        for at in range(0, len(lines), 1000):
            time.sleep(max(start + at / 100_000 - time.perf_counter(), 0))
            folder.append("paced.log", b"".join(lines[at : at + 1000]))
        written = time.perf_counter()
        reach(len(lines))
        load = f"{(processor_seconds(process) - before) / (written - start):.0%} of a core"
        yield Figure(
            "behind after 10 s at 100,000 lines a second",
            (time.perf_counter() - written) * 1e3,
            "ms",
            most=500,
            note=load,
        )
    with following(folder, "flood", **job) as (process, reach):
        start = time.perf_counter()
        folder.append("flood.log", b"".join(lines))
        reach(len(lines))
        yield Figure("catching up", len(lines) / (time.perf_counter() - start), "rows/s", 100_000)

    with following(folder, "rotated", every=20) as (process, reach):
        sizes = []
        for turn in range(1, 1001):
            folder.append("rotated.log", jsonl(make_rows(20, turn)))
            if turn % 5 == 0:
                reach(20 * turn)
            if turn in (100, 1000):
                time.sleep(0.5)
                pages = int((process / "statm").read_text().split()[1])
                state = document.to_text(
                    document.read(folder / "rotated.state")
                )  # with its commits folded in
                sizes.append((pages, len(os.listdir(process / "fd")), len(state)))
            for number in range(9, 0, -1):
                if (copy := folder / f"rotated.log.{number}").exists():
                    copy.rename(folder / f"rotated.log.{number + 1}")
            (folder / "rotated.log").rename(folder / "rotated.log.1")
        for name, early, late in zip(("memory", "open files", "size of the state"), *sizes, strict=True):
            yield Figure(f"after 1,000 rotations / after 100: {name}", late / early, "x", most=1.15)
