"""A log of batches beside the flat log of the same events."""

import numpy as np

from tests.benchmarks.measuring import Figure, best_times, last_line, streamprf
from tests.support import cells

EVENTS, BATCH = 2_000_000, 32
CASES = {
    "labels": {"y_true": "y_true", "y_pred": "y_pred"},
    "probabilities": {"y_true": "y_true", "probabilities": "proba"},
}


def measure(folder):
    rng = np.random.default_rng(0)
    score = rng.integers(1000, size=EVENTS)
    columns = {
        "y_true": rng.integers(2, size=EVENTS).tolist(),
        "y_pred": rng.integers(2, size=EVENTS).tolist(),
        "proba": (np.column_stack([1000 - score, score]) / 1000).tolist(),
    }
    rows = zip(*columns.values(), strict=True)
    folder.write("flat.jsonl", [dict(zip(columns, row, strict=True)) for row in rows])
    starts = range(0, EVENTS, BATCH)
    folder.write("batches.jsonl", [{key: columns[key][at : at + BATCH] for key in columns} for at in starts])
    for name, paths in CASES.items():
        jobs = (
            streamprf("run", folder / log, *(f"--set=columns.{role}={paths[role]}{each}" for role in paths))
            for log, each in (("flat.jsonl", ""), ("batches.jsonl", "[*]"))
        )
        (flat, batched), answers = best_times(*jobs)
        assert cells(last_line(answers[0])) == cells(last_line(answers[1]))
        yield Figure(
            f"batches of {BATCH} / flat, {name}", batched / flat, "x time", most=1, note=f"{batched:.2f} s"
        )
