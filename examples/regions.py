"""A simulated table of predictions, and its scores by region, for the Dask and Spark examples."""

import sys

import numpy as np
import pandas as pd

from streamprf import Monitor

SKILL = {"apac": 1.0, "eu": 2.5, "us": 2.0}  # how far apart the model keeps the classes


def make_table(rows: int = 20_000) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    region = pd.Series(rng.choice(list(SKILL), rows, p=[0.1, 0.5, 0.4]))
    is_fraud = rng.random(rows) < 0.2
    logit = rng.normal(region.map(SKILL) * is_fraud - 1.2)
    return pd.DataFrame({"region": region, "is_fraud": is_fraud, "score": 1 / (1 + np.exp(-logit))})


def report(total: Monitor, one_pass: Monitor) -> None:
    """Print each region's scores, and exit with status 1 unless one pass gives the same lines."""
    lines = total.snapshot()
    for line in lines:
        scores = "  ".join(f"{key} {line[key]:.3f}" for key in ("precision", "recall", "f1"))
        print(f"{line['group'].get('region', '(all)'):6} n {line['n']:6}  {scores}")
    print("\nequal to one pass:", same := lines == one_pass.snapshot())
    sys.exit(not same)
