"""How often `explain` finds a cause that was planted among 20 groups, and how often it invents one."""

import numpy as np

from streamprf import explain
from tests.benchmarks.measuring import Figure

GROUPS, RUNS = 20, 1000


def snapshot(rng, positives, shares, recalls):
    sizes = rng.multinomial(positives, shares)
    hits = rng.binomial(sizes, recalls)
    counts = [({}, hits.sum(), positives)] + [
        ({"g": str(at)}, hits[at], sizes[at]) for at in np.flatnonzero(sizes)
    ]
    return [
        {
            "window": "all",
            "group": group,
            "n": int(n),
            "tp": int(tp),
            "fp": 0,
            "fn": int(n - tp),
            "tn": 0,
            "recall": tp / n,
        }
        for group, tp, n in counts
    ]


def trial(rng, positives, kind, fall):
    """Group 0 is the culprit. The others have random shares, and recalls from 0.75 to 0.95."""
    others, recalls = rng.dirichlet(np.ones(GROUPS - 1)), rng.uniform(0.75, 0.95, GROUPS)
    share = later_share = 0.2
    later_recalls = recalls.copy()
    if kind == "rate":
        later_recalls[0] -= fall / share
    elif kind == "mix":
        share, recalls[0], later_recalls[0] = 0.05, 0.5, 0.5
        later_share = share + fall / (others @ recalls[1:] - 0.5)
    return explain(
        snapshot(rng, positives, [share, *others * (1 - share)], recalls),
        snapshot(rng, positives, [later_share, *others * (1 - later_share)], later_recalls),
    )


def measure(folder):
    rng = np.random.default_rng(0)
    for positives in 300, 2000:
        for kind, fall, least in ("rate", 0.1, 95), ("mix", 0.1, 95), ("rate", 0.03, -np.inf):
            found = [trial(rng, positives, kind, fall) for _ in range(RUNS)]
            first = np.mean([why.parts[0].group == {"g": "0"} for why in found])
            causes = [why.cause for why in found]
            named = np.mean(
                [bool(each) and (each.kind, each.part.group) == (kind, {"g": "0"}) for each in causes]
            )
            name = f"{positives:,} positives, {kind} {fall}: comes first"
            yield Figure(name, 100 * first, "%", least=least, note=f"named in {named:.1%}")
        blamed = np.mean([trial(rng, positives, None, 0).cause is not None for _ in range(RUNS)])
        yield Figure(f"{positives:,} positives, no change: a cause is named", 100 * blamed, "%", most=5)
