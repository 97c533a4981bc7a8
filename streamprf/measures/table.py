"""Each measure: one pure function of counts, and one entry in `MEASURES`.

A formula's last argument is what it gives for 0/0. Counts are sums of weights on any one scale. Where they
are integers, a formula divides once, so that its score is correctly rounded.
"""

import math
import numbers
import re
from collections.abc import Callable, Collection
from functools import lru_cache
from itertools import compress
from operator import mul, truediv
from typing import Any, Literal, NamedTuple

from streamprf.text import quote

Margin = Collection[float]  # a count for each class
OfCells = Callable[[float, float, float, float, float], float]  # of one class's TP, FP, FN and TN
OfMargins = Callable[[Margin, Margin, Margin, float], float]  # of the right, true and predicted events


def precision(tp: float, fp: float, fn: float, tn: float, undefined: float) -> float:
    return tp / (tp + fp) if tp or fp else undefined


def recall(tp: float, fp: float, fn: float, tn: float, undefined: float) -> float:
    return tp / (tp + fn) if tp or fn else undefined


def f1(tp: float, fp: float, fn: float, tn: float, undefined: float) -> float:
    hits = tp + tp
    return hits / (hits + fp + fn) if tp or fp or fn else undefined


def costs(beta: float) -> tuple[int, int]:
    """What a false positive and a false negative cost in F-beta, relative to each other."""
    top, bottom = (1, 0) if beta == math.inf else beta.as_integer_ratio()
    return bottom * bottom, top * top


@lru_cache(maxsize=64)
def fbeta(beta: float) -> OfCells:
    """The formula for a beta from 0, which is precision, to infinity, which is recall.

    >>> fbeta(2)(3, 1, 2, 0, math.nan)
    0.625
    """
    fp_cost, fn_cost = costs(beta)

    def formula(tp: float, fp: float, fn: float, tn: float, undefined: float) -> float:
        hits = (fp_cost + fn_cost) * tp
        whole = hits + fp_cost * fp + fn_cost * fn
        return hits / whole if whole else undefined

    return formula


def jaccard(tp: float, fp: float, fn: float, tn: float, undefined: float) -> float:
    return tp / (tp + fp + fn) if tp or fp or fn else undefined


def specificity(tp: float, fp: float, fn: float, tn: float, undefined: float) -> float:
    return tn / (tn + fp) if tn or fp else undefined


def accuracy(right: Margin, true: Margin, predicted: Margin, undefined: float) -> float:
    total = sum(true)
    return sum(right) / total if total else undefined


def mcc(right: Margin, true: Margin, predicted: Margin, undefined: float) -> float:
    total = sum(true)
    square = total * total
    variances = (square - sum(map(mul, true, true))) * (square - sum(map(mul, predicted, predicted)))
    if not variances:
        return undefined
    covariance = total * sum(right) - sum(map(mul, true, predicted))
    size = math.sqrt(covariance * covariance / variances)
    return -size if covariance < 0 else size


def binary_mcc(tp: float, fp: float, fn: float, tn: float, undefined: float) -> float:
    """`mcc` of two classes, to the bit, in a fifth of the time."""
    variances = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
    if not variances:
        return undefined
    covariance = tp * tn - fp * fn
    size = math.sqrt(covariance * covariance / variances)
    return -size if covariance < 0 else size


def kappa(right: Margin, true: Margin, predicted: Margin, undefined: float) -> float:
    total, chance = sum(true), sum(map(mul, true, predicted))
    most = total * total - chance
    return (total * sum(right) - chance) / most if most else undefined


def balanced_accuracy(right: Margin, true: Margin, predicted: Margin, undefined: float) -> float:
    recalls = list(map(truediv, compress(right, true), filter(None, true)))
    return math.fsum(recalls) / len(recalls) if recalls else undefined


def geometric_mean(right: Margin, true: Margin, predicted: Margin, undefined: float) -> float:
    """The recall of a class that is only predicted is `undefined`."""
    recalls = [
        found / support if support else undefined
        for found, support, guessed in zip(right, true, predicted, strict=True)
        if support or guessed
    ]
    if not recalls or math.isnan(sum(recalls)):
        return undefined
    return math.exp(math.fsum(map(math.log, recalls)) / len(recalls)) if all(recalls) else 0.0


def brier(cells: Collection[tuple[float, int, int]], undefined: float) -> float:
    """The mean squared error of probabilities. A cell is a score, with its positives and its negatives."""
    total = sum(positives + negatives for _, positives, negatives in cells)
    if not total:
        return undefined
    return math.fsum(
        positives / total * (1 - score) ** 2 + negatives / total * score**2
        for score, positives, negatives in cells
    )


def flagged_share(flagged: float, unflagged: float) -> float:
    return flagged / (flagged + unflagged) if flagged or unflagged else math.nan


class Measure(NamedTuple):
    name: str
    prometheus: str  # the gauge's name, after "streamprf_"
    help: str
    # The formula. One of cells is given for each class, and averaged; beside one of margins it is only a
    # quicker way for two classes.
    of_cells: OfCells | None = None
    of_margins: OfMargins | None = None
    of_sweep: Callable[[Any, Any, float], float] | None = None  # of a `Sweep`, and its best `Point` if any
    of_predictions: Callable[[float, float], float] | None = None  # of the flagged and the unflagged
    tasks: tuple[str, ...] = ("binary", "multiclass", "multilabel")
    range: tuple[float, float] = (0.0, 1.0)
    higher_is_better: bool | None = True  # None if neither way is better
    has_interval: bool = False  # in a binary task; F-beta has one only at beta 1
    optional: bool = False  # a line has it only if `metrics` asks for it

    @property
    def scope(self) -> Literal["class", "counter", "sweep", "predictions"]:
        """What it is of: one class, all events, the model's scores, or all predictions, labelled or not."""
        if self.of_predictions is not None:
            return "predictions"
        if self.of_sweep is not None:
            return "sweep"
        return "class" if self.of_margins is None else "counter"

    def of_binary(self, tp: float, fp: float, fn: float, tn: float, undefined: float) -> float:
        """A score of one class or of all events, for two classes."""
        if self.of_cells is not None:
            return self.of_cells(tp, fp, fn, tn, undefined)
        assert self.of_margins is not None
        return self.of_margins((tp, tn), (tp + fn, tn + fp), (tp + fp, tn + fn), undefined)


PRECISION = Measure(
    "precision",
    "precision_ratio",
    "Precision in the window.",
    of_cells=precision,
    has_interval=True,
)
RECALL = Measure(
    "recall",
    "recall_ratio",
    "Recall in the window.",
    of_cells=recall,
    has_interval=True,
)
FBETA = Measure(  # a snapshot has it once for each beta, as f1, f0_5 and so on
    "fbeta",
    "fbeta_ratio",
    "F-beta in the window.",
    of_cells=f1,
    has_interval=True,
)
ACCURACY = Measure(
    "accuracy",
    "accuracy_ratio",
    "Accuracy in the window.",
    of_margins=accuracy,
    has_interval=True,
)
MCC = Measure(
    "mcc",
    "mcc",
    "Matthews correlation coefficient in the window.",
    of_margins=mcc,
    of_cells=binary_mcc,
    tasks=("binary", "multiclass"),
    range=(-1.0, 1.0),
    optional=True,
)
KAPPA = Measure(
    "kappa",
    "kappa",
    "Cohen's kappa in the window.",
    of_margins=kappa,
    tasks=("binary", "multiclass"),
    range=(-1.0, 1.0),
    optional=True,
)
BALANCED_ACCURACY = Measure(
    "balanced_accuracy",
    "balanced_accuracy_ratio",
    "The mean of the classes' recalls in the window.",
    of_margins=balanced_accuracy,
    tasks=("binary", "multiclass"),
    optional=True,
)
GEOMETRIC_MEAN = Measure(
    "geometric_mean",
    "geometric_mean_ratio",
    "The geometric mean of the classes' recalls in the window.",
    of_margins=geometric_mean,
    tasks=("binary", "multiclass"),
    optional=True,
)
JACCARD = Measure(
    "jaccard",
    "jaccard_ratio",
    "The Jaccard index in the window.",
    of_cells=jaccard,
    optional=True,
)
SPECIFICITY = Measure(
    "specificity",
    "specificity_ratio",
    "Specificity in the window.",
    of_cells=specificity,
    optional=True,
)
FLAGGED_SHARE = Measure(
    "flagged_share",
    "flagged_share_ratio",
    "The share of the window's predictions that are positive, labelled or not.",
    of_predictions=flagged_share,
    tasks=("binary",),
    higher_is_better=None,
    optional=True,
)
BEST_THRESHOLD = Measure(
    "best_threshold",
    "best_threshold",
    "The threshold with the highest F-beta.",
    of_sweep=lambda sweep, best, undefined: best.threshold if best else math.nan,
    tasks=("binary",),
    range=(-math.inf, math.inf),
    higher_is_better=None,
)
BEST_FBETA = Measure(
    "best_fbeta",
    "best_fbeta_ratio",
    "F-beta at the best threshold.",
    of_sweep=lambda sweep, best, undefined: best.fbeta if best else math.nan,
    tasks=("binary",),
)
AVERAGE_PRECISION = Measure(
    "average_precision",
    "average_precision_ratio",
    "Average precision of the scores.",
    of_sweep=lambda sweep, best, undefined: sweep.average_precision(math.nan),
    tasks=("binary",),
)
ROC_AUC = Measure(
    "roc_auc",
    "roc_auc_ratio",
    "The area under the ROC curve of the scores.",
    of_sweep=lambda sweep, best, undefined: sweep.roc_auc(undefined),
    tasks=("binary",),
    optional=True,
)
BRIER = Measure(
    "brier",
    "brier",
    "The mean squared error of the scores, as probabilities.",
    of_sweep=lambda sweep, best, undefined: brier(sweep.probability_cells(), math.nan),
    tasks=("binary",),
    higher_is_better=False,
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
    FLAGGED_SHARE,
    BEST_THRESHOLD,
    BEST_FBETA,
    AVERAGE_PRECISION,
    ROC_AUC,
    BRIER,
)

SWEEP_KEYS = tuple(each.name for each in MEASURES if each.scope == "sweep")
INTERVAL_METRICS = tuple("f1" if each is FBETA else each.name for each in MEASURES if each.has_interval)


def as_beta(beta: Any) -> float:
    if not isinstance(beta, float | int | numbers.Real) or not float(beta) >= 0:
        raise ValueError(f"beta={quote(beta)} is not valid; give a number from 0 to infinity")
    return float(beta)


def beta_in(key: object) -> float | None:
    """The beta of a line's F key.

    >>> beta_in("f0_5"), beta_in("finf"), beta_in("fp")
    (0.5, inf, None)
    """
    found = re.fullmatch(r"f(inf|\d+(?:_\d+)?(?:e[-+]?\d+)?)", str(key))
    return float(found[1].replace("_", ".")) if found else None


def f_measure(beta: Any) -> Measure:
    """`FBETA` at a user's beta."""
    return _f_measure(as_beta(beta))


@lru_cache(maxsize=64)
def _f_measure(beta: float) -> Measure:
    return FBETA._replace(of_cells=fbeta(beta))
