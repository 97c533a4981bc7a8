"""Whole processes on a log of five million lines, beside a river script and DuckDB."""

import json
import os
import sys

from tests.benchmarks.measuring import Figure, best_times, make_log, output_of, streamprf
from tests.support import cells, parse

ROLLING = ["--every", 10_000, "--window", "all", "--window", 10_000]
HOURLY = ["--every", "1h", "--window", "1h", "--set", "group_by=[model]"]
RIVER = """
import json, sys
from river import metrics, utils
lifetime, latest = metrics.ConfusionMatrix(), utils.Rolling(metrics.ConfusionMatrix, window_size=10_000)
with open(sys.argv[1]) as log:
    for row in map(json.loads, log):
        lifetime.update(row["y_true"], row["y_pred"])
        latest.update(row["y_true"], row["y_pred"])
print(json.dumps([[each[1][1], each[0][1], each[1][0], each[0][0]] for each in (lifetime, latest)]))
"""
DUCKDB = """
import duckdb, json, sys
duckdb.sql("set enable_progress_bar = false")
print(json.dumps(duckdb.sql(f'''
    select model, y_true, y_pred, count(*) from '{sys.argv[1]}'
    group by date_trunc('hour', ts::timestamp), model, y_true, y_pred''').fetchall()))
"""


def measure(folder):
    log = make_log(folder, "log.jsonl")
    (theirs,), (expected,) = best_times(lambda: output_of(sys.executable, "-c", RIVER, log), repeats=1)
    (ours,), (found,) = best_times(streamprf("run", log, *ROLLING))
    assert [list(cells(line)) for line in parse(found)[-2:]] == json.loads(expected)
    yield Figure("JSON Lines, rolling / json + river", theirs / ours, "x", 12, note=f"{ours:.2f} s")
    for kind, bar in ("jsonl", 0.7), ("csv", 0.9):
        log = make_log(folder, f"log.{kind}")
        jobs = (
            lambda log=log: output_of(sys.executable, "-c", DUCKDB, log),
            streamprf("run", log, *HOURLY, "--jobs", os.cpu_count()),
        )
        (theirs, ours), (expected, found) = best_times(*jobs, repeats=5)
        counts = [
            [line["group"]["model"], *pair, count]
            for line in parse(found)
            for pair, count in zip(((1, 1), (0, 1), (1, 0), (0, 0)), cells(line), strict=True)
            if line["group"] and count
        ]
        assert sorted(counts) == sorted(json.loads(expected))
        yield Figure(
            f"{kind}, hourly by model, all cores / DuckDB", theirs / ours, "x", bar, note=f"{ours:.2f} s"
        )
