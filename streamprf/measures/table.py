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
    value: FScore | Callable[..., float]
    prometheus: str  # the gauge's name, after "streamprf_"
    help: str
    # A "class" measure is given for each class and averaged: its function, if it is no `FScore`, also takes
    # `average=` where the counter has several classes. A "sweep" measure needs scores.
    scope: Literal["class", "counter", "sweep"] = "counter"
    tasks: tuple[str, ...] = ("binary", "multiclass", "multilabel")
    range: tuple[float, float] = (0.0, 1.0)
    higher_is_better: bool | None = True  # None if neither way is better
    has_interval: bool = False  # in a binary task; F-beta has one only at beta 1
    optional: bool = False  # a line has it only if `metrics` asks for it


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
MCC = Measure(
    "mcc",
    lambda counter, undefined: counter.mcc(zero_division=undefined),
    "mcc",
    "Matthews correlation coefficient in the window.",
    tasks=("binary", "multiclass"),
    range=(-1.0, 1.0),
    optional=True,
)
KAPPA = Measure(
    "kappa",
    lambda counter, undefined: counter.kappa(zero_division=undefined),
    "kappa",
    "Cohen's kappa in the window.",
    tasks=("binary", "multiclass"),
    range=(-1.0, 1.0),
    optional=True,
)
BALANCED_ACCURACY = Measure(
    "balanced_accuracy",
    lambda counter, undefined: counter.balanced_accuracy(zero_division=undefined),
    "balanced_accuracy_ratio",
    "The mean of the classes' recalls in the window.",
    tasks=("binary", "multiclass"),
    optional=True,
)
GEOMETRIC_MEAN = Measure(
    "geometric_mean",
    lambda counter, undefined: counter.geometric_mean(zero_division=undefined),
    "geometric_mean_ratio",
    "The geometric mean of the classes' recalls in the window.",
    tasks=("binary", "multiclass"),
    optional=True,
)
JACCARD = Measure(
    "jaccard",
    lambda counter, undefined, **average: counter.jaccard(zero_division=undefined, **average),
    "jaccard_ratio",
    "The Jaccard index in the window.",
    scope="class",
    optional=True,
)
SPECIFICITY = Measure(
    "specificity",
    lambda counter, undefined, **average: counter.specificity(zero_division=undefined, **average),
    "specificity_ratio",
    "Specificity in the window.",
    scope="class",
    optional=True,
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
ROC_AUC = Measure(
    "roc_auc",
    lambda sweep, undefined: sweep.counter.roc_auc_of(sweep.steps, undefined),
    "roc_auc_ratio",
    "The area under the ROC curve of the scores.",
    scope="sweep",
    tasks=("binary",),
    optional=True,
)
MEASURES = (
    PRECISION,
    RECALL,
    FBETA,
    ACCURACY,
    MCC,
    KAPPA,
    BALANCED_ACCURACY,
    GEOMETRIC_MEAN,
    JACCARD,
    SPECIFICITY,
    BEST_THRESHOLD,
    BEST_FBETA,
    AVERAGE_PRECISION,
    ROC_AUC,
)

SWEEP_KEYS = tuple(each.name for each in MEASURES if each.scope == "sweep")
INTERVAL_METRICS = tuple("f1" if each is FBETA else each.name for each in MEASURES if each.has_interval)
