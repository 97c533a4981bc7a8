"""The measures, in the order of a snapshot's keys."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple


class FScore(NamedTuple):
    """F-beta of a class. All of a line's F scores are found, and averaged, in one pass over its classes."""

    beta: float | None  # None stands for each beta that the user chose


class Sweep(NamedTuple):
    """A threshold counter that has positives, with what several measures need of it."""

    counter: Any
    steps: Any  # its `sweep_steps()`
    best: Any  # its best `Point`


class Measure(NamedTuple):
    name: str
    # A function takes a counter or a `Sweep`, and what to give for 0/0.
    value: FScore | Callable[[Any, float], float]
    prometheus: str  # the gauge's name, after "streamprf_"
    help: str
    # A "class" measure is an `FScore`, given for each class and averaged. A "sweep" measure needs scores.
    scope: Literal["class", "counter", "sweep"] = "counter"
    tasks: tuple[str, ...] = ("binary", "multiclass", "multilabel")
    range: tuple[float, float] = (0.0, 1.0)
    higher_is_better: bool | None = True  # None if neither way is better
    has_interval: bool = False  # in a binary task; F-beta has one only at beta 1


PRECISION = Measure(
    "precision",
    FScore(beta=0),
    "precision_ratio",
    "Precision in the window.",
    scope="class",
    has_interval=True,
)
RECALL = Measure(
    "recall",
    FScore(beta=math.inf),
    "recall_ratio",
    "Recall in the window.",
    scope="class",
    has_interval=True,
)
FBETA = Measure(  # a snapshot has it once for each beta, as f1, f0_5 and so on
    "fbeta",
    FScore(beta=None),
    "fbeta_ratio",
    "F-beta in the window.",
    scope="class",
    has_interval=True,
)
ACCURACY = Measure(
    "accuracy",
    lambda counter, undefined: counter.accuracy(zero_division=undefined),
    "accuracy_ratio",
    "Accuracy in the window.",
    has_interval=True,
)
BEST_THRESHOLD = Measure(
    "best_threshold",
    lambda sweep, _: sweep.best.threshold,
    "best_threshold",
    "The threshold with the highest F-beta.",
    scope="sweep",
    tasks=("binary",),
    range=(-math.inf, math.inf),
    higher_is_better=None,
)
BEST_FBETA = Measure(
    "best_fbeta",
    lambda sweep, _: sweep.best.fbeta,
    "best_fbeta_ratio",
    "F-beta at the best threshold.",
    scope="sweep",
    tasks=("binary",),
)
AVERAGE_PRECISION = Measure(
    "average_precision",
    lambda sweep, _: sweep.counter.average_precision_of(sweep.steps),
    "average_precision_ratio",
    "Average precision of the scores.",
    scope="sweep",
    tasks=("binary",),
)
MEASURES = (PRECISION, RECALL, FBETA, ACCURACY, BEST_THRESHOLD, BEST_FBETA, AVERAGE_PRECISION)

SWEEP_KEYS = tuple(each.name for each in MEASURES if each.scope == "sweep")
INTERVAL_METRICS = tuple("f1" if each is FBETA else each.name for each in MEASURES if each.has_interval)
