"""False alarms and delays of the rules, beside river's drift detectors on the same streams."""

import logging
from collections import defaultdict
from time import process_time

import numpy as np
from river import drift

from streamprf import Monitor
from tests.benchmarks.measuring import Figure, best_times

MILLION, STEP, HEALTHY, RUNS = 1_000_000, 100, 5000, 200
PEERS = {"ADWIN": drift.ADWIN, "DDM": drift.binary.DDM}
SEQUENTIAL = ("floor", "drop 0", "drop 0.01")


def rules(share):
    recall = {"metric": "recall", "window": "last_1000"}
    return [
        recall | {"name": "floor", "below": share, "false_alarm_every": MILLION},
        recall | {"name": "drop 0", "drop": 0},
        recall | {"name": "drop 0.01", "drop": 0.01},
        recall | {"name": "interval", "below": share, "confidence": 0.95},
    ]


def alarms(hits, share, *, groups=None, every=STEP):
    """For each method, the trials at which it raised an alarm. river's detectors see every trial."""
    found = defaultdict(list)

    def note(event):
        if event["status"] == "firing":
            found[event["alert"]].append(event["events"])

    group_by = None if groups is None else ["g"]
    monitor = Monitor(windows=[1000], every=every, group_by=group_by, alerts=rules(share), on_alert=note)
    monitor.update_many(np.ones(len(hits), bool), hits, group=group_by and {"g": groups})
    for name, make in PEERS.items() if groups is None else ():
        detector = make()
        for trial, miss in enumerate((~hits).astype(int).tolist(), 1):
            detector.update(miss)
            if detector.drift_detected:
                found[name].append(trial)
    return found


def false_alarms(title, streams, share, *, bar=True, **settings):
    found = [alarms(hits, share, **settings) for hits in streams]
    for name in (*SEQUENTIAL, "interval", *(() if settings else PEERS)):
        rate = sum(len(each[name]) for each in found) * MILLION / sum(map(len, streams))
        most = 1 if bar and name in SEQUENTIAL else np.inf
        yield Figure(f"{title}: {name}", rate, "/1M", most=most)


def delays(rng, before, after):
    shares = np.repeat([before, after], [HEALTHY, HEALTHY])
    found = [alarms(rng.random(len(shares)) < shares, before) for _ in range(RUNS)]
    bars = {"floor": 330, "drop 0": 420} if (before, after) == (0.9, 0.8) else {}
    for name in *SEQUENTIAL, "interval", *PEERS:
        firsts = [next((at - HEALTHY for at in each[name] if at > HEALTHY), None) for each in found]
        told = [each for each in firsts if each]
        note = f"{RUNS - len(told)} of {RUNS} not told in {HEALTHY:,} trials" * (len(told) < RUNS)
        yield Figure(
            f"{before} to {after}: {name}", np.mean(told), "trials", most=bars.get(name, np.inf), note=note
        )


def falls():
    rng = np.random.default_rng(0)
    for before, after in (0.9, 0.8), (0.9, 0.85), (0.99, 0.95), (0.6, 0.5):
        yield from delays(rng, before, after)


def healthy():
    rng = np.random.default_rng(1)
    for share in 0.5, 0.7, 0.9, 0.99:
        yield from false_alarms(f"healthy at {share}", rng.random((20, MILLION)) < share, share)
    for share in 0.5, 0.9, 0.99:
        hits, groups = rng.random((1, 4 * MILLION)) < share, rng.integers(0, 3000, 4 * MILLION)
        yield from false_alarms(f"3,000 groups at {share}", hits, share, groups=groups, every=10_000)
    wobble = rng.normal(0.9, 0.01, (10, 1000)).repeat(1000, axis=1)
    yield from false_alarms("0.9, wobbling by 0.01", rng.random(wobble.shape) < wobble, 0.9, bar=False)


def routed(rng, size, classes, recalls=0.9):
    """Truths and predictions. `recalls` may have one for each class."""
    truth = rng.integers(0, classes, size)
    is_right = rng.random(size) < np.broadcast_to(recalls, classes)[truth]
    return truth, np.where(is_right, truth, (truth + rng.integers(1, classes, size)) % classes)


def class_alarms(truth, guess):
    events, each = [], {"metric": "recall", "each_class": True}
    rules = [
        each | {"name": "floor", "below": 0.9, "false_alarm_every": MILLION},
        each | {"name": "drop 0", "drop": 0},
    ]
    Monitor(task="multiclass", every=5000, alerts=rules, on_alert=events.append).update_many(truth, guess)
    return [event for event in events if event["status"] == "firing"]


def each_class():
    rng = np.random.default_rng(2)
    false = [event["alert"] for _ in range(10) for event in class_alarms(*routed(rng, MILLION, 50))]
    delays = defaultdict(list)
    for _ in range(20):
        healthy, fallen = routed(rng, 250_000, 50), routed(rng, 100_000, 50, [0.7] + [0.9] * 49)
        events = class_alarms(*map(np.concatenate, zip(healthy, fallen, strict=True)))
        for name in "floor", "drop 0":
            told = [each["events"] for each in events if (each["alert"], each["class"]) == (name, "0")]
            delays[name].append(next(at - 250_000 for at in told if at > 250_000))
    for name, found in delays.items():
        yield Figure(f"50 healthy classes: {name}", false.count(name) / 10, "/1M", most=1)
        yield Figure(f"one of 50 classes, 0.9 to 0.7: {name}", np.mean(found), "events")


def cost_of_each_class():
    """A floor is the dearest sequential rule here: `drop` would still be learning each class's level."""
    truth, guess = routed(np.random.default_rng(3), 20_000, 1000)

    def job(*alerts):
        settings = {"task": "multiclass", "every": 2000, "on_snapshot": len, "alerts": list(alerts)}
        return lambda: Monitor(**settings).update_many(truth, guess)

    bound = {"metric": "recall", "each_class": True, "below": 0.5}
    jobs = job(), job(bound | {"false_alarm_every": MILLION}), job(bound)
    (plain, *others), _ = best_times(*jobs, repeats=20, clock=process_time)
    for name, time in zip(("a floor", "a bound"), others, strict=True):
        yield Figure(f"1,000 classes, a snapshot with {name} / without", time / plain, "x", most=4 / 3)


def measure(folder):
    logging.getLogger("streamprf").setLevel(logging.ERROR)
    yield from falls()
    yield from healthy()
    yield from each_class()
    yield from cost_of_each_class()
