"""Every kind of counter and window, with events to feed them, for the suites that all of them must pass."""

import os
import random
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from streamprf import (
    BinaryCounter,
    CountWindow,
    DecayWindow,
    MulticlassCounter,
    MultilabelCounter,
    PairedCounter,
    ThresholdCounter,
    TimeWindow,
)


def rounds(count):
    """Random cases are tried a fifth as often, unless ALL_SEEDS is set."""
    return count if os.environ.get("ALL_SEEDS") else count // 5


seeded = partial(
    settings,
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=rounds(40),
    suppress_health_check=[HealthCheck.too_slow],
)

EXTREME_WEIGHTS = [0, 0.0, 5e-324, 2.5e-310, 1e-12, 0.1, 1, 1.0, 3, 1e12, 2**53 + 1, 1e308]
any_weight = st.sampled_from(EXTREME_WEIGHTS) | st.floats(0, allow_infinity=False)
plain_weight = st.just(1) | st.floats(1e-3, 1e3)


class Event(NamedTuple):
    y_true: Any
    y_pred: Any
    w: float = 1
    t: float = 0


class Kind(NamedTuple):
    """A counter with its settings, and the values that it takes."""

    make: Callable[[], Any]
    truths: list[Any]
    guesses: list[Any]

    def events(self, weights=any_weight, max_size=12):
        parts = st.sampled_from(self.truths), st.sampled_from(self.guesses), weights
        return st.lists(
            st.builds(Event, *parts, st.integers(-60, 60).map(lambda t: t / 2)), max_size=max_size
        )

    def sample(self, count, weights=(1,), seed=0):
        pick = random.Random(seed).choice
        times = [t / 2 for t in range(-60, 61)]
        return [
            Event(pick(self.truths), pick(self.guesses), pick(weights), pick(times)) for _ in range(count)
        ]

    def count(self, events):
        return feed(self.make(), events)


_WORDS = ["cat", "dog", "007", "7"]
_TAGS = [[], ["a"], ["b"], ["a", "b"], ["c", "a"], ["a", "b", "c"]]
KINDS = {
    "binary": Kind(BinaryCounter, [1, 0, -1], [1, 0]),
    "binary-named": Kind(partial(BinaryCounter, pos_label="cat"), _WORDS, _WORDS),
    "multiclass": Kind(MulticlassCounter, _WORDS, _WORDS),
    "multiclass-declared": Kind(partial(MulticlassCounter, labels=[3, 0, 9]), [0, 1, 3], [0, 3, -500]),
    "multilabel": Kind(MultilabelCounter, _TAGS, _TAGS),
    "multilabel-declared": Kind(partial(MultilabelCounter, labels=["b", "a", "z"]), _TAGS, _TAGS),
    "paired": Kind(PairedCounter, [1, 0, -1], list(product([1, 0], repeat=2))),
    "paired-named": Kind(
        partial(PairedCounter, pos_label="cat"), _WORDS, list(product(_WORDS[:3], repeat=2))
    ),
    "threshold": Kind(ThresholdCounter, [True, False], [0.0, 0.1, 0.25, 0.2505, 0.7, 1.0]),
    "threshold-logits": Kind(
        partial(ThresholdCounter, pos_label="cat", thresholds=[-2, 0, 2]), _WORDS, [-9.0, -2.0, 0.0, 2.0, 9.0]
    ),
}
WINDOWS = {
    "count": partial(CountWindow, size=5),
    "time": partial(TimeWindow, period="20s"),
    "steps": partial(TimeWindow, period="20s", step="5s"),
    "decay": partial(DecayWindow, half_life="10s"),
    "decay-events": partial(DecayWindow, half_life=4),
}


def _windowed(window, kind):
    return kind._replace(make=lambda: WINDOWS[window](kind.make()))


WINDOW_KINDS = {
    f"{window}-{name}": _windowed(window, KINDS[name])
    for window, name in product(
        WINDOWS, ["binary", "multiclass", "multilabel-declared", "paired", "threshold-logits"]
    )
}


def each(kinds, *prefixes):
    """Run a test once for each kind, or for those whose names begin with a prefix."""
    chosen = {name: kind for name, kind in kinds.items() if name.startswith(prefixes or "")}
    return pytest.mark.parametrize("kind", chosen.values(), ids=chosen)


every_counter = each(KINDS)
every_window = each(WINDOW_KINDS)
everything = each(KINDS | WINDOW_KINDS)


def is_timed(target):
    return isinstance(target, TimeWindow) or (isinstance(target, DecayWindow) and not target._by_events)


def when(target, t):
    """The time keyword, for the windows that take one."""
    return {"t": t} if is_timed(target) else {}


def feed(target, events):
    for y_true, y_pred, w, t in events:
        target.update(y_true, y_pred, w, **when(target, t))
    return target


def is_paired(target):
    return isinstance(getattr(target, "counter", target), PairedCounter)


def predictions(target, guesses, column=list):
    """The `y_pred` of `update_many`: a column, or one for each model of a pair."""
    if is_paired(target):
        return tuple(column([pair[model] for pair in guesses]) for model in (0, 1))
    return column(guesses)


def feed_many(target, events, column=list):
    y_true, w, t = (column([event[field] for event in events]) for field in (0, 2, 3))
    y_pred = predictions(target, [event.y_pred for event in events], column)
    weighted = any(event.w != 1 for event in events)
    target.update_many(y_true, y_pred, w if weighted else None, **when(target, t))
    return target


def readings(target, intervals=True):
    """Every number that a counter or window offers, as one flat list.

    The specificity of several classes is left out: decay loses true negatives after 100 half-lives.
    """
    counter = getattr(target, "counter", target)
    if isinstance(counter, ThresholdCounter):
        return [
            *readings(target.at(0.0), intervals),
            target.average_precision(),
            target.roc_auc(),
            *target.best(2)[1:],
        ]
    if isinstance(counter, PairedCounter):
        gains = *target.gain("fbeta", beta=0.3), *target.gain("accuracy", anytime=False)
        return [
            *readings(target.champion, intervals),
            *readings(target.challenger, intervals)[1:],
            *map(abs, gains),
        ]
    found = [target.n, target.tp, target.fp, target.fn, target.tn, target.accuracy()]
    if not isinstance(counter, MultilabelCounter):
        found += [target.mcc(), target.kappa(), target.balanced_accuracy(), target.geometric_mean()]
    if isinstance(counter, BinaryCounter):
        options = [{}]
        found += [*target.interval("precision"), *target.interval("f1")] if intervals else []
        found += [target.specificity()]
    else:
        options = [{"average": average} for average in counter.AVERAGES]
    for option in options:
        found += [target.precision(**option), target.recall(**option), target.f1(**option)]
        found += [target.fbeta(0.3, **option), target.jaccard(**option)]
    return found


def assert_same(ours, theirs):
    """To the bit; decay windows round, so theirs agree up to that."""
    found, expected = readings(ours), readings(theirs)
    if isinstance(ours, DecayWindow):
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-15), f"{found} != {expected}"
    else:
        assert (ours, found) == (theirs, expected), f"{ours}\n!=\n{theirs}"
