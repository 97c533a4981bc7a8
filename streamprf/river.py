"""Metrics for river, on streamprf's counters: change the import and keep the rest.

>>> from river import datasets, evaluate, linear_model, preprocessing
>>> model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
>>> evaluate.progressive_val_score(datasets.Phishing(), model, F1() + Recall(window=100))
F1: 87.97%
Recall: 88.37%
"""

from functools import cached_property
from typing import Any, ClassVar, Self

from river.metrics.base import MultiClassMetric

from streamprf.counters import released
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.labels import Label
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.scores import costs_of
from streamprf.measures.table import ACCURACY, FBETA, PRECISION, RECALL, Measure
from streamprf.text import quote
from streamprf.windows.count import CountWindow, as_size

__all__ = ["F1", "Accuracy", "FBeta", "Precision", "Recall"]

_AVERAGES = ("binary", *MulticlassCounter.AVERAGES)


class _Metric(MultiClassMetric):
    # River's clone() reads the attributes that are named as the constructor's arguments. Its own
    # constructor is skipped: that would offer an empty confusion matrix as `.cm`.

    _measure: ClassVar[Measure]

    def __init__(
        self, *, average: str = "binary", pos_label: Label | None = None, window: int | None = None
    ) -> None:
        if average not in _AVERAGES:
            raise ValueError(f"average={quote(average)} is not valid; choose from {', '.join(_AVERAGES)}")
        if pos_label is not None and average != "binary":
            raise ValueError(f"pos_label has no meaning with average={average!r}; leave out one of them")
        self.average, self.pos_label, self.window = average, pos_label, window
        self.skipped = 0
        counter = BinaryCounter(pos_label=pos_label) if self._is_binary() else MulticlassCounter()
        self._counts: Any = counter if window is None else CountWindow(counter, as_size(window, "window"))

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (type(self), self._counts), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_counts", "_options")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (counts := released.take_river_counts(state := dict(state))) is not None:
            self._counts = counts
        vars(self).update(state)

    @cached_property
    def _options(self) -> dict[str, str]:
        return {} if self._is_binary() or self.average == "binary" else {"average": self.average}

    def _is_binary(self) -> bool:
        return self.average == "binary"

    def _score(self) -> Any:
        return getattr(self._counts, self._measure.name)(**self._options)

    @property
    def bigger_is_better(self) -> bool:
        return bool(self._measure.higher_is_better)

    @property
    def counter(self) -> Any:
        """The counts behind the score: a `BinaryCounter` or a `MulticlassCounter`."""
        return self._counts if self.window is None else self._counts.counter

    def get(self) -> float:
        """The score; 0 while it is undefined, since NaN would make river's selectors keep any model."""
        return float(self._score())

    def update(self, y_true: Any, y_pred: Any, w: float = 1) -> None:
        """Count one event. A model that has no prediction yet is counted in `skipped` instead."""
        if (label := _predicted(y_pred)) is None:
            self.skipped += 1
        else:
            self._counts.update(y_true, label, w)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1) -> None:
        if self.window is not None:
            raise TypeError(
                "a metric with a window lets old events go by itself; use window or Rolling, not both"
            )
        if (label := _predicted(y_pred)) is not None:
            self._counts.revert(y_true, label, w)
        elif self.skipped:
            self.skipped -= 1
        else:
            raise ValueError(
                "cannot revert y_pred=None: none was skipped; revert only what was given to update"
            )

    def merge(self, other: Self) -> Self:
        """Add another worker's counts, in place. (`+` bundles metrics, as everywhere in river.)"""
        if type(other) is not type(self):
            name = f"{type(other).__module__}.{type(other).__name__}"  # river's metrics have the same names
            raise TypeError(f"cannot merge {name} into {type(self).__name__}; use the same metric")
        ours, theirs = self._get_params(), other._get_params()
        for name in ours:
            if ours[name] != theirs[name]:
                raise ValueError(
                    f"cannot merge {name}={theirs[name]!r} into {name}={ours[name]!r}; use the same {name}"
                )
        self._counts.merge(other._counts)
        self.skipped += other.skipped
        return self


def restore(cls: type[_Metric], counts: Any) -> _Metric:
    """Pickles call this by name, so it may never move."""
    metric = object.__new__(cls)
    metric._counts = counts
    return metric


def _predicted(y_pred: Any) -> Any:
    """The predicted label; of river's probabilities by class, the likeliest."""
    return max(y_pred, key=y_pred.__getitem__, default=None) if isinstance(y_pred, dict) else y_pred


class Precision(_Metric):
    """The share of positive predictions that were right."""

    _measure = PRECISION


class Recall(_Metric):
    """The share of positives that were found."""

    _measure = RECALL


class F1(_Metric):
    """The harmonic mean of precision and recall."""

    _measure = FBETA

    def _score(self) -> Any:
        return self._counts.f1(**self._options)


class FBeta(_Metric):
    """F-beta: precision at beta 0, leaning to recall as beta grows."""

    _measure = FBETA

    def __init__(
        self,
        beta: float,
        *,
        average: str = "binary",
        pos_label: Label | None = None,
        window: int | None = None,
    ) -> None:
        costs_of(beta)
        self.beta = beta
        super().__init__(average=average, pos_label=pos_label, window=window)

    def _score(self) -> Any:
        return self._counts.fbeta(self.beta, **self._options)


class Accuracy(_Metric):
    """The share of right predictions. Like river's, it takes any classes; `pos_label` makes them two."""

    _measure = ACCURACY

    def _is_binary(self) -> bool:
        return self.pos_label is not None
