"""Count shards in a pool of processes and add the counters up: the sum equals one pass, to the bit.

The shards are simulated, and differ in size and in how often the model is right.
"""

from multiprocessing import Pool
from statistics import mean

import numpy as np

from streamprf import MulticlassCounter

CLASSES = np.array(["billing", "delivery", "returns"])
SHARDS = [(200_000, 0.95), (50_000, 0.9), (5_000, 0.7), (500, 0.3)]  # events, and the model's skill


def read_shard(events: int, skill: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Truth, prediction and weight."""
    rng = np.random.default_rng(events)
    truth = rng.choice(CLASSES, events, p=[0.7, 0.2, 0.1])
    guess = np.where(rng.random(events) < skill, truth, rng.choice(CLASSES, events))
    return truth, guess, rng.lognormal(size=events)


def count_shard(events: int, skill: float) -> MulticlassCounter:
    counter = MulticlassCounter()
    counter.update_many(*read_shard(events, skill))
    return counter


def main() -> None:
    with Pool(2) as pool:
        parts = pool.starmap(count_shard, SHARDS)
    total = sum(parts, MulticlassCounter())

    one_pass = MulticlassCounter()
    for shard in reversed(SHARDS):
        one_pass.update_many(*read_shard(*shard))

    print(total)
    print(f"\nequal to one pass in another order: {total == one_pass}")
    print(f"macro F1 of the merged counts:      {total.f1():.4f}")
    print(f"mean of the shards' macro F1:       {mean(part.f1() for part in parts):.4f} (misleading)")


if __name__ == "__main__":
    main()
