"""What grows when the job does, and start-up."""

import json
import random
import sys

from tests.benchmarks.logs import HOURLY, ROLLING
from tests.benchmarks.measuring import (
    ROWS,
    Figure,
    best_times,
    last_line,
    make_log,
    output_of,
    peak_megabytes,
    streamprf,
)

MILLION = 1_000_000


def spoil(log, target):
    """Damage one line in a hundred, in turn: cut short, plain text, a bad label, a bad time."""
    damages = (
        lambda line: line[:30] + "\n",
        lambda line: "connection reset\n",
        lambda line: line.replace('"y_pred":', '"y_pred":7') if "{" in line else line.replace(",0.", "7,0."),
        lambda line: line.replace("2025-", "20X5-", 1),
    )
    with open(log) as lines, open(target, "w") as out:
        out.writelines(
            damages[at // 100 % 4](line) if at % 100 == 50 else line for at, line in enumerate(lines)
        )
    return target


def tagged(target, draw):
    """A million JSON lines, whose labels `draw` takes from twenty tags."""
    rng, tags = random.Random(0), [f"tag{number}" for number in range(20)]
    with open(target, "w") as out:
        for number in range(MILLION):
            row = {"ts": 1740787200 + number, "y_true": draw(rng, tags), "y_pred": draw(rng, tags)}
            print(json.dumps(row), file=out)
    return target


def measure(folder):
    large, small = make_log(folder, "log.jsonl"), make_log(folder, "tenth.jsonl", ROWS // 10)
    peaks = [peak_megabytes("run", log, *ROLLING) for log in (small, large)]
    yield Figure(
        "ten times the rows, peak memory", peaks[1] / peaks[0], "x", most=1.25, note=f"{peaks[1]:.0f} MB"
    )

    for kind in "jsonl", "csv":
        clean = make_log(folder, f"log.{kind}")
        times, answers = best_times(
            *(streamprf("run", log, *HOURLY) for log in (clean, spoil(clean, folder / "spoilt")))
        )
        assert last_line(answers[1])["rejected"] == ROWS // 100
        yield Figure(f"1% bad rows / clean, {kind}", times[1] / times[0], "x time", most=2)
    (folder / "spoilt").unlink()

    plain, groups = (
        make_log(folder, "million.jsonl", MILLION),
        make_log(folder, "groups.jsonl", MILLION, groups=1000),
    )
    cases = {
        "a million rows, hourly, 3 groups": [plain, *HOURLY],
        "  1,000 groups": [groups, *HOURLY],
        "  1,000 groups, count windows": [
            groups,
            "--every",
            100_000,
            "--window",
            100,
            "--set",
            "group_by=[model]",
        ],
        "  1,000 classes": [
            make_log(folder, "classes.jsonl", MILLION, classes=1000),
            *HOURLY[:4],
            "--set",
            "task=multiclass",
        ],
        "  weights and a threshold sweep": [
            plain,
            *HOURLY,
            "--window",
            "all",
            "--set",
            "columns={weight: score, score: score}",
        ],
        "five million rows, a window of a million": [large, "--every", 10_000, "--window", MILLION],
    }
    for name, arguments in cases.items():
        (seconds,), (output,) = best_times(streamprf("run", *arguments), repeats=2)
        assert last_line(output)["events"] >= MILLION
        yield Figure(name, seconds, "s", note=f"{peak_megabytes('run', *arguments):.0f} MB")
    sets = tagged(folder / "sets.jsonl", lambda rng, tags: rng.sample(tags, rng.randrange(5)))
    single = tagged(folder / "single.jsonl", random.Random.choice)
    times, answers = best_times(
        streamprf("run", sets, "--set", "task=multilabel"),
        streamprf("run", single, "--set", "task=multiclass"),
    )
    assert [last_line(each)["n"] for each in answers] == [MILLION, MILLION]
    yield Figure(
        "multilabel / multiclass, jsonl", times[0] / times[1], "x time", most=3, note=f"{times[0]:.1f} s"
    )

    short = make_log(folder, "short.jsonl", 100_000)
    (seconds,), _ = best_times(
        streamprf("run", short, "--every", 1, "--window", "all", "--window", 1000), repeats=2
    )
    yield Figure("every: 1, two windows", 100_000 / seconds, "rows/s")

    timer = "import time; start = time.perf_counter(); import streamprf; print(time.perf_counter() - start)"
    yield Figure(
        "import streamprf",
        min(float(output_of(sys.executable, "-c", timer)) for _ in range(5)) * 1e3,
        "ms",
        most=50,
    )
    yield Figure("streamprf --help", best_times(streamprf("--help"), repeats=5)[0][0] * 1e3, "ms", most=300)
