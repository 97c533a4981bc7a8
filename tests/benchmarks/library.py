"""Counters and windows beside river and scikit-learn, in one process."""

from datetime import datetime, timedelta
from functools import partial

import numpy as np
from river import metrics, utils
from sklearn.metrics import precision_recall_fscore_support

import streamprf as sp
import streamprf.river as twins
from tests.benchmarks.measuring import ROWS, Figure, best_times


def feeding(make, events, read):
    def job():
        target = make()
        for truth, guess in events:
            target.update(truth, guess)
        return read(target)

    return job


def reading(make, events, read):
    def job():
        target = make()
        for truth, guess in events:
            target.update(truth, guess)
            answer = read(target)
        return answer

    return job


def batching(make, batches, read):
    def job():
        target = make()
        for truths, guesses in batches:
            target.update_many(truths, guesses)
        return read(target)

    return job


def weighing(make, events, read, *, each=False):
    def job():
        target = make()
        for truth, guess, weight in events:
            target.update(truth, guess, weight)
            if each:
                read(target)
        return read(target)

    return job


def timing(make, events, read):
    def job():
        target = make()
        for truth, guess, moment in events:
            target.update(truth, guess, t=moment)
        return read(target)

    return job


def measure(folder):
    rng = np.random.default_rng(1)
    truth, guess = rng.random((2, ROWS)) < 0.25
    pairs = np.stack([truth, guess], axis=1)[:100_000].tolist()
    classes = rng.integers(10, size=(100_000, 2)).tolist()
    timed = [(*pair, datetime(2025, 3, 1) + timedelta(seconds=at)) for at, pair in enumerate(pairs)]

    def race(name, bar, loop, events, theirs, ours, read=lambda each: each.f1()):
        times, answers = best_times(
            loop(theirs, events, lambda each: each.get()), loop(ours, events, read), repeats=5
        )
        np.testing.assert_allclose(*answers)
        return Figure(
            name, times[0] / times[1], "x", bar, note=f"{times[1] / len(events) * 1e9:,.0f} ns an event"
        )

    def time_window(seconds):
        return lambda: sp.TimeWindow(sp.BinaryCounter(), timedelta(seconds=seconds))

    def scores(counter):
        return counter.precision(), counter.recall(), counter.f1()

    def batch():
        counter = sp.BinaryCounter()
        counter.update_many(truth, guess)
        return scores(counter)

    yield race("binary update / river F1", 3.5, feeding, pairs, metrics.F1, sp.BinaryCounter)
    yield race(
        "multiclass update / river MacroF1", 1.8, feeding, classes, metrics.MacroF1, sp.MulticlassCounter
    )
    for name, bar, events in ("F1", 2.5, pairs), ("Accuracy", 1, classes):
        theirs, ours = getattr(metrics, name), getattr(twins, name)
        yield race(
            f"{name} by river's protocol, with get / river", bar, reading, events, theirs, ours, ours.get
        )
    for count, bar in (10, 2.5), (100, 8):
        events = rng.integers(count, size=(200_000 // count, 2)).tolist()
        name = f"macro F1 after each event, {count} classes / river"
        yield race(name, bar, reading, events, metrics.MacroF1, sp.MulticlassCounter)
    yield race(
        "multiclass count window / river Rolling",
        2,
        feeding,
        classes,
        lambda: utils.Rolling(metrics.MacroF1, window_size=1000),
        lambda: sp.CountWindow(sp.MulticlassCounter(), 1000),
    )
    yield race(
        "multilabel update, 10 labels / river MacroAverage",
        2,
        feeding,
        [
            [dict(enumerate(side)) for side in event]
            for event in (rng.random((10_000, 2, 10)) < 0.25).tolist()
        ],
        lambda: metrics.multioutput.MacroAverage(metrics.F1()),
        sp.MultilabelCounter,
    )
    batches = np.array(classes[:64_000]).reshape(-1, 64, 2).transpose(0, 2, 1)
    times, answers = best_times(
        feeding(metrics.MacroF1, classes[:64_000], metrics.MacroF1.get),
        batching(sp.MulticlassCounter, list(map(tuple, batches)), sp.MulticlassCounter.f1),
        repeats=5,
    )
    np.testing.assert_allclose(*answers)
    yield Figure("batches of 64 / river MacroF1, row by row", times[0] / times[1], "x", 1.5)
    yield race(
        "update, then read P, R and F1 / river's bundle",
        10,
        reading,
        pairs,
        lambda: metrics.Precision() + metrics.Recall() + metrics.F1(),
        sp.BinaryCounter,
        scores,
    )
    yield race(
        "count window of 1,000 / river Rolling",
        4,
        feeding,
        pairs,
        lambda: utils.Rolling(metrics.F1, window_size=1000),
        lambda: sp.CountWindow(sp.BinaryCounter(), 1000),
    )
    yield race(
        "time window of 10,000 / river TimeRolling",
        12,
        timing,
        timed[:30_000],
        lambda: utils.TimeRolling(metrics.F1, period=timedelta(seconds=10_000)),
        time_window(10_000),
    )
    (small, large), _ = best_times(
        *(timing(time_window(size), timed, sp.TimeWindow.f1) for size in (100, 30_000))
    )
    yield Figure("time window of 30,000 / of 100", large / small, "x time", most=1.5)
    times, answers = best_times(
        lambda: precision_recall_fscore_support(truth, guess, average="binary")[:3], batch
    )
    np.testing.assert_allclose(*answers)
    yield Figure(
        "update_many, 5 million booleans / scikit-learn",
        times[0] / times[1],
        "x",
        50,
        note=f"{times[1] * 1e3:.1f} ms",
    )

    weights = rng.random(ROWS)
    weighted = [(*pair, weight) for pair, weight in zip(pairs, weights[: len(pairs)].tolist(), strict=True)]
    rolling = partial(utils.Rolling, metrics.F1, window_size=1000)
    yield race("weighted update / river F1", 1.5, weighing, weighted, metrics.F1, sp.BinaryCounter)
    yield race(
        "weighted update, then read F1 / river F1",
        1,
        partial(weighing, each=True),
        weighted,
        metrics.F1,
        sp.BinaryCounter,
    )
    yield race(
        "weighted count window / river Rolling",
        1.5,
        weighing,
        weighted,
        rolling,
        lambda: sp.CountWindow(sp.BinaryCounter(), 1000),
    )

    # The slowest paths that are known. They have no bar.
    for name, events in (
        ("MCC", pairs),
        ("Jaccard", pairs),
        ("CohenKappa", classes),
        ("WeightedRecall", classes),
    ):
        theirs, ours = getattr(metrics, name), getattr(twins, name)
        title = f"{name} by river's protocol, with get / river"
        yield race(title, -np.inf, reading, events[:10_000], theirs, ours, ours.get)
    weighted_classes = [
        (*pair, weight) for pair, weight in zip(classes[:10_000], weights[:10_000].tolist(), strict=True)
    ]
    for name, each in ("weighted multiclass update", False), ("  then read macro F1", True):
        loop = partial(weighing, each=each)
        yield race(f"{name} / river", -np.inf, loop, weighted_classes, metrics.MacroF1, sp.MulticlassCounter)

    scored = [(truth, score) for truth, _, score in weighted]
    for name, bar, events, theirs, ours, read in [  # unlike measures, so only the times compare
        (
            "threshold update / river ROCAUC",
            5,
            scored,
            metrics.ROCAUC,
            sp.ThresholdCounter,
            sp.ThresholdCounter.roc_auc,
        ),
        (
            "decay update / river Rolling",
            2,
            pairs,
            rolling,
            lambda: sp.DecayWindow(sp.BinaryCounter(), 1000),
            sp.DecayWindow.f1,
        ),
    ]:
        times, _ = best_times(feeding(theirs, events, lambda each: each.get()), feeding(ours, events, read))
        yield Figure(
            name, times[0] / times[1], "x", bar, note=f"{times[1] / len(events) * 1e9:,.0f} ns an event"
        )

    times, _ = best_times(
        reading(rolling, pairs[:20_000], lambda each: each.get()),
        reading(lambda: sp.DecayWindow(sp.BinaryCounter(), 1000), pairs[:20_000], sp.DecayWindow.f1),
    )
    note = f"{times[1] / 20_000 * 1e9:,.0f} ns an event"
    yield Figure("decay update, then read F1 / river Rolling", times[0] / times[1], "x", note=note)

    times, _ = best_times(
        reading(
            lambda: utils.Rolling(metrics.MacroF1, window_size=1000), classes[:5000], lambda each: each.get()
        ),
        reading(lambda: sp.DecayWindow(sp.MulticlassCounter(), 1000), classes[:5000], sp.DecayWindow.f1),
    )
    yield Figure("decay of 10 classes, then read macro F1 / river Rolling", times[0] / times[1], "x")

    by_class = [(truth, {True: score}) for truth, score in scored[:2000]]
    for peer, window in (metrics.ROCAUC, None), (metrics.RollingROCAUC, 1000):
        times, _ = best_times(
            reading(peer, by_class, peer.get),
            reading(partial(twins.ROCAUC, window=window), scored[:2000], twins.ROCAUC.get),
        )
        yield Figure(f"ROCAUC, with get / river {peer.__name__}", times[0] / times[1], "x")

    def weighted_batch():
        counter = sp.BinaryCounter()
        counter.update_many(truth, guess, weights)
        return scores(counter)

    times, answers = best_times(
        lambda: precision_recall_fscore_support(truth, guess, average="binary", sample_weight=weights)[:3],
        weighted_batch,
    )
    np.testing.assert_allclose(*answers)
    yield Figure(
        "update_many, with weights / scikit-learn",
        times[0] / times[1],
        "x",
        3,
        note=f"{times[1] * 1e3:.1f} ms",
    )
