"""An audit's error and coverage, and how often a healthy stream's scores are withheld for its labels."""

import logging
import warnings
from importlib.util import find_spec

import numpy as np

from examples.audit_california import california
from streamprf import Monitor
from tests.benchmarks.measuring import Figure

RUNS, SIZE = 1000, 20_000


def model(rng, *, positives=0.2, recalls=0.6):
    truth = rng.random(SIZE) < positives
    return truth, rng.random(SIZE) < np.where(truth, recalls, positives / 5)


def cases(rng):
    """Each one's name, its truths and predictions, each row's chance of a label, and whether that is fair."""
    yield "2% at random", lambda: model(rng), lambda truth, flagged: 0.02, True
    drift = np.linspace(0.8, 0.4, SIZE)
    yield "the same, under drift", lambda: model(rng, recalls=drift), lambda truth, flagged: 0.02, True

    def reviewed(truth, flagged):
        return np.where(flagged, 1, 0.02)

    yield "all flagged, 2% of the rest", lambda: model(rng), reviewed, True
    if find_spec("nannyml"):
        data = [each == 1 for each in california()]
        yield "the same, in California", lambda: data, reviewed, True
    yield "positives 3 times sooner", lambda: model(rng), lambda truth, _: np.where(truth, 0.06, 0.02), False


def recalls():
    rng = np.random.default_rng(0)
    for name, make, chance, is_fair in cases(rng):
        errors, held = {False: [], True: []}, {False: [], True: []}
        for _ in range(RUNS):
            truth, flagged = make()
            known = np.where(rng.random(len(truth)) < chance(truth, flagged), truth, np.nan)
            for audit in False, True:
                (monitor := Monitor(audit=audit)).update_many(known, flagged)
                (line,), true = monitor.snapshot(), flagged[truth].mean()
                errors[audit].append(abs(line["recall"] - true))
                held[audit].append(line["recall_ci"][0] <= true <= line["recall_ci"][1])
        for audit, way in (False, "as labelled"), (True, "estimate"):
            least, note = 93 if audit and is_fair else 0, f"mean error {np.mean(errors[audit]):.3f}"
            yield Figure(f"{name}: {way}", 100 * np.mean(held[audit]), "% held", least=least, note=note)


def is_ever_withheld(rng, truth, flagged, *, share, delay):
    """At a snapshot after each 2,000 predictions. Labels take `delay` predictions to come, on average."""
    arrival = np.arange(SIZE) + rng.exponential(delay, SIZE)
    has_label = rng.random(SIZE) < share
    for end in range(2000, SIZE + 1, 2000):
        monitor = Monitor()
        monitor.update_many(np.where(has_label & (arrival < end), truth, np.nan)[:end], flagged[:end])
        (line,) = monitor.snapshot()
        if line["n"] and line["accuracy"] is None:
            return True
    return False


def false_nulls():
    rng = np.random.default_rng(1)
    for positives in 0.01, 0.2, 0.5:
        for name, share, delay in ("2% at random", 0.02, 0), ("slow", 1, 20_000):
            runs = (model(rng, positives=positives) for _ in range(RUNS // 2))
            found = [is_ever_withheld(rng, *each, share=share, delay=delay) for each in runs]
            yield Figure(
                f"a null, with {positives:.0%} positives: {name}", 100 * np.mean(found), "% of runs", most=1
            )


def measure(folder):
    logging.getLogger("streamprf").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        yield from recalls()
        yield from false_nulls()
