"""Evaluate a model in two `torch.distributed` processes, and add their counters up. Needs PyTorch.

The data and the model are simulated. Under `torchrun`, keep `count` and `add_ranks`, and call
`init_process_group` as you do now.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import torch.distributed as dist

from streamprf import MulticlassCounter

RANKS, ROWS, CLASSES = 2, 10_001, 4


def make_data() -> tuple[torch.Tensor, torch.Tensor]:
    """Each row's class and the model's logits, the same in every process."""
    torch.manual_seed(0)
    truth = torch.randint(CLASSES, (ROWS,))
    return truth, 2 * torch.eye(CLASSES)[truth] + torch.randn(ROWS, CLASSES)


def count(truth: torch.Tensor, logits: torch.Tensor) -> MulticlassCounter:
    counter = MulticlassCounter()
    for batch_truth, batch_logits in zip(truth.split(256), logits.split(256), strict=True):
        counter.update_many(batch_truth, batch_logits.argmax(dim=1))
    return counter


def add_ranks(counter: MulticlassCounter) -> MulticlassCounter:
    """The sum of all ranks' counters. Every rank must call it, and every rank gets the sum."""
    parts = [None] * dist.get_world_size()
    dist.all_gather_object(parts, counter)
    return sum(parts)


def evaluate(rank: int, rendezvous: str) -> None:
    dist.init_process_group("gloo", init_method=rendezvous, rank=rank, world_size=RANKS)
    truth, logits = make_data()
    # Not DistributedSampler: it repeats rows to make the shares equal, and those would count twice.
    total = add_ranks(count(truth[rank::RANKS], logits[rank::RANKS]))
    dist.destroy_process_group()

    if rank == 0:
        print(total)
        print("\nequal to one pass:", same := total == count(truth, logits))
        sys.exit(not same)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"  # loopback only
    with TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(evaluate, args=(Path(folder, "ranks").as_uri(),), nprocs=RANKS)
