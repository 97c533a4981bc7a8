"""Timing, and the logs that are timed."""

import math
import subprocess
import sys
import time
from typing import NamedTuple

import duckdb

from tests.support import COMMAND, parse

ROWS = 5_000_000


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    least: float = -math.inf
    most: float = math.inf
    note: str = ""

    @property
    def meets_bar(self):
        return self.least <= self.value <= self.most

    def __str__(self):
        bar = (
            f"at least {self.least:g}"
            if self.least > -math.inf
            else f"at most {self.most:g}"
            if self.most < math.inf
            else ""
        )
        verdict = "" if self.meets_bar else "MISSED "
        return f"{self.name:52}{self.value:>12,.2f} {self.unit:8}{bar:17}{verdict}{self.note}"


def best_times(*jobs, repeats=3, clock=time.perf_counter):
    """The least time and the answer of each job. They take turns, so that a busy machine slows all alike."""
    times, answers = [math.inf] * len(jobs), [None] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = clock()
            answers[index] = job()
            times[index] = min(times[index], clock() - start)
    return times, answers


def output_of(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def streamprf(*arguments):
    """A job that runs the command, and gives its output unparsed."""
    return lambda: output_of(*COMMAND, *arguments)


def last_line(output):
    return parse(output[output.rfind("\n", 0, -1) + 1 :])[0]


def peak_megabytes(*arguments):
    """Started from a small process, since a child's peak includes its parent's size at the fork."""
    script = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL);"
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(output_of(sys.executable, "-c", script, *COMMAND, *arguments)) / 1024


def make_log(folder, name, rows=ROWS, *, groups=3, classes=2, select="*", order="number"):
    """Predictions at 25 a second, one in five of them a guess; about 100 bytes a line as JSON."""
    if not (folder / name).exists():
        duckdb.sql(f"""
            copy (select {select} from (select * exclude (number) from (
                select number,
                    strftime(epoch_ms(1740787200000 + number * 40), '%Y-%m-%dT%H:%M:%S.%gZ') as ts,
                    'call-' || number as id,
                    'm' || hash(5 * number) % {groups} as model,
                    (hash(5 * number + 1) % {classes})::int as y_true,
                    (hash(5 * number + if(hash(5 * number + 2) % 5 > 0, 1, 3)) % {classes})::int as y_pred,
                    hash(5 * number + 4) % 9973 / 10000 as score
                from range({rows}) as numbers(number) order by {order}
            ))) to '{folder / name}'""")
    return folder / name
