"""Metrics of one positive class against the rest."""

from collections.abc import Callable
from typing import Any, Literal

from river.base import Classifier, Clusterer
from river.metrics.base import BinaryMetric, MultiClassMetric

from streamprf.counters.binary import BinaryCounter
from streamprf.counters.labels import Label
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.measures import table
from streamprf.river.base import Metric, PositiveLabel
from streamprf.text import quote

Average = Literal["binary", "macro", "micro", "weighted"]
_AVERAGES = ("binary", *MulticlassCounter.AVERAGES)
_ONE = 1


class _OfFourCells(PositiveLabel):
    """One more call would cost a third of the time, so for a plain counter `update` does the usual case."""

    average: Average = "binary"

    def update(self, y_true: Any, y_pred: Any, w: float = _ONE) -> None:
        counts = self._binary
        if w is _ONE and counts is not None:
            try:
                counts.unweighted[y_true][y_pred].mass += 1
            except (KeyError, TypeError):
                pass
            else:
                return
        Metric.update(self, y_true, y_pred, w)


def _getter(formula: table.OfCells) -> Callable[[_OfFourCells], float]:
    """A `get` that has its formula at hand, which is a quarter quicker than to look it up."""

    def get(self: _OfFourCells) -> float:
        """The score; 0 while it is undefined."""
        counts = self._binary
        if counts is None:
            counter = self._current_counter()
            if self.average != "binary":
                score: float = counter.averaged_score(formula, self.average, 0.0)
                return score
            counts = counter
        tp, fp, fn, tn = counts.four_cells
        return formula(tp.mass, fp.mass, fn.mass, tn.mass, 0.0)

    return get


class _Binary(_OfFourCells, BinaryMetric):
    def __init__(
        self, pos_val: Label | None = None, *, pos_label: Label | None = None, window: int | None = None
    ) -> None:
        self._set_pos_label(pos_val, pos_label)
        super().__init__(BinaryCounter(pos_label=self.pos_label), window)


class Jaccard(_Binary):
    """TP / (TP + FP + FN): the overlap of true and predicted positives."""

    _measure = table.JACCARD
    get = _getter(table.jaccard)


class MCC(_Binary):
    """Matthews' correlation between truth and prediction, from -1 to 1."""

    _measure = table.MCC
    get = _getter(table.binary_mcc)
    _fmt = ""  # river prints it as a plain number


class _WithAverage(_OfFourCells):
    """Binary, unless `average` asks for several classes."""

    def __init__(
        self,
        pos_val: Label | None = None,
        *,
        average: Average = "binary",
        pos_label: Label | None = None,
        window: int | None = None,
    ) -> None:
        if average not in _AVERAGES:
            raise ValueError(f"average={quote(average)} is not valid; choose from {', '.join(_AVERAGES)}")
        self._set_pos_label(pos_val, pos_label)
        if self.pos_label is not None and average != "binary":
            name = "pos_val" if pos_label is None else "pos_label"
            raise ValueError(f"{name} has no meaning with average={average!r}; leave out one of them")
        self.average = average
        counter = BinaryCounter(pos_label=self.pos_label) if self._is_binary() else MulticlassCounter()
        super().__init__(counter, window)

    def _is_binary(self) -> bool:
        return self.average == "binary"

    def works_with(self, model: Any) -> bool:
        return isinstance(model, Classifier | Clusterer)  # as river's multiclass metrics do


class Precision(_WithAverage, BinaryMetric):
    """The share of positive predictions that were right."""

    _measure = table.PRECISION
    get = _getter(table.precision)


class Recall(_WithAverage, BinaryMetric):
    """The share of positives that were found."""

    _measure = table.RECALL
    get = _getter(table.recall)


class _FScore(_WithAverage):
    _measure = table.FBETA

    @property
    def precision(self) -> Precision:
        """The precision of the same counts."""
        return self.share_counts(Precision(**self._settings()))

    @property
    def recall(self) -> Recall:
        """The recall of the same counts."""
        return self.share_counts(Recall(**self._settings()))

    def _settings(self) -> dict[str, Any]:
        return {"average": self.average, "pos_label": self.pos_label, "window": self.window}


class F1(_FScore, BinaryMetric):
    """The harmonic mean of precision and recall."""

    beta = 1.0
    get = _getter(table.f1)


class FBeta(_FScore, BinaryMetric):
    """F-beta: precision at beta 0, leaning to recall as beta grows."""

    def __init__(
        self,
        beta: float,
        pos_val: Label | None = None,
        *,
        average: Average = "binary",
        pos_label: Label | None = None,
        window: int | None = None,
    ) -> None:
        table.f_measure(beta)
        self.beta = beta
        super().__init__(pos_val, average=average, pos_label=pos_label, window=window)

    def get(self) -> float:
        fbeta = self._counts.fbeta
        score: float = (
            fbeta(self.beta) if self.average == "binary" else fbeta(self.beta, average=self.average)
        )
        return score


class Accuracy(_WithAverage, MultiClassMetric):
    """The share of right predictions. Like river's, it takes any classes; `pos_label` makes them two."""

    _measure = table.ACCURACY

    def _is_binary(self) -> bool:
        return self.pos_label is not None

    # River's Accuracy is so quick that one more call would lose to it. So for a plain counter, these two
    # do the usual case themselves.

    def update(self, y_true: Any, y_pred: Any, w: float = _ONE) -> None:
        counts = self._multiclass
        if w is _ONE and counts is not None and counts.kept_margins is None:
            try:
                counts.by_truth[y_true][y_pred] += 1
            except (KeyError, TypeError):
                pass
            else:
                if (totals := counts.kept_totals) is not None:
                    if y_true == y_pred:
                        totals.hits += 1
                    totals.all += 1
                return
        Metric.update(self, y_true, y_pred, w)

    def get(self) -> float:
        counts = self._multiclass
        if counts is not None and (totals := counts.kept_totals) is not None:
            try:
                return totals.hits / totals.all
            except ZeroDivisionError:
                return 0.0
        score: float = self._counts.accuracy()  # the same for every average
        return score
