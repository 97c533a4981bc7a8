"""A window reads like the counter that it wraps.

The type of each `self` says which counters have the reading, so that a type checker offers no others.
"""

# mypy: disable-error-code="no-any-return"

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Generic, Protocol, TypeVar, overload

from streamprf.counters.agreement import SingleLabelCounter
from streamprf.counters.averaged import AveragedCounter
from streamprf.counters.base import Counter
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.gains import Gain, GainMetric
from streamprf.counters.labels import Label
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.paired import PairedCounter
from streamprf.counters.scores import Average, IntervalMetric
from streamprf.counters.threshold import Point, ThresholdCounter

C_co = TypeVar("C_co", bound=Counter, covariant=True)


class WindowOf(Protocol[C_co]):
    """Any window of that counter, or of a subclass of it."""

    @property
    def counter(self) -> C_co: ...

    def current_counter(self) -> Any: ...


Binary = WindowOf[BinaryCounter]
Averaged = WindowOf[AveragedCounter]
Paired = WindowOf[PairedCounter]
SingleLabel = WindowOf[SingleLabelCounter]
Swept = WindowOf[ThresholdCounter]


class Readings(ABC, Generic[C_co]):
    @abstractmethod
    def current_counter(self) -> Any:
        """The present counts, not to be changed or kept. Which readings they offer depends on their class."""

    @property
    def counter(self) -> C_co:
        """The present counts, as a counter of their own that later updates leave alone."""
        return self.current_counter().copy()

    @property
    def n(self) -> float:
        return self.current_counter().n

    @property
    def tp(self) -> float:
        return self.current_counter().tp

    @property
    def fp(self) -> float:
        return self.current_counter().fp

    @property
    def fn(self) -> float:
        return self.current_counter().fn

    @property
    def tn(self) -> float:
        return self.current_counter().tn

    @overload
    def precision(self: Binary, *, zero_division: float = ...) -> float: ...
    @overload
    def precision(self: Averaged, *, average: Average = ..., zero_division: float = ...) -> float: ...
    def precision(self: WindowOf[Counter], **options: Any) -> float:
        return self.current_counter().precision(**options)

    @overload
    def recall(self: Binary, *, zero_division: float = ...) -> float: ...
    @overload
    def recall(self: Averaged, *, average: Average = ..., zero_division: float = ...) -> float: ...
    def recall(self: WindowOf[Counter], **options: Any) -> float:
        return self.current_counter().recall(**options)

    @overload
    def f1(self: Binary, *, zero_division: float = ...) -> float: ...
    @overload
    def f1(self: Averaged, *, average: Average = ..., zero_division: float = ...) -> float: ...
    def f1(self: WindowOf[Counter], **options: Any) -> float:
        return self.current_counter().f1(**options)

    @overload
    def fbeta(self: Binary, beta: float = 1, *, zero_division: float = ...) -> float: ...
    @overload
    def fbeta(
        self: Averaged, beta: float = 1, *, average: Average = ..., zero_division: float = ...
    ) -> float: ...
    def fbeta(self: WindowOf[Counter], beta: float = 1, **options: Any) -> float:
        return self.current_counter().fbeta(beta, **options)

    @overload
    def accuracy(self: Binary, *, zero_division: float = ...) -> float: ...
    @overload
    def accuracy(self: Averaged, *, average: Average = ..., zero_division: float = ...) -> float: ...
    def accuracy(self: WindowOf[Counter], **options: Any) -> float:
        return self.current_counter().accuracy(**options)

    @overload
    def jaccard(self: Binary, *, zero_division: float = ...) -> float: ...
    @overload
    def jaccard(self: Averaged, *, average: Average = ..., zero_division: float = ...) -> float: ...
    def jaccard(self: WindowOf[Counter], **options: Any) -> float:
        return self.current_counter().jaccard(**options)

    @overload
    def specificity(self: Binary, *, zero_division: float = ...) -> float: ...
    @overload
    def specificity(self: Averaged, *, average: Average = ..., zero_division: float = ...) -> float: ...
    def specificity(self: WindowOf[Counter], **options: Any) -> float:
        return self.current_counter().specificity(**options)

    @overload
    def to_dict(
        self: Binary, *, metrics: Iterable[str] | None = ..., prefix: str = ..., zero_division: float = ...
    ) -> dict[str, float]: ...
    @overload
    def to_dict(
        self: Averaged,
        *,
        metrics: Iterable[str] | None = ...,
        prefix: str = ...,
        average: Average = ...,
        zero_division: float = ...,
    ) -> dict[str, float]: ...
    def to_dict(self: WindowOf[Counter], **options: Any) -> dict[str, float]:
        return self.current_counter().to_dict(**options)

    def mcc(self: SingleLabel, *, zero_division: float = 0.0) -> float:
        return self.current_counter().mcc(zero_division=zero_division)

    def kappa(self: SingleLabel, *, zero_division: float = 0.0) -> float:
        return self.current_counter().kappa(zero_division=zero_division)

    def balanced_accuracy(self: SingleLabel, *, zero_division: float = 0.0) -> float:
        return self.current_counter().balanced_accuracy(zero_division=zero_division)

    def geometric_mean(self: SingleLabel, *, zero_division: float = 0.0) -> float:
        return self.current_counter().geometric_mean(zero_division=zero_division)

    def interval(self: Binary, metric: IntervalMetric, level: float = 0.95) -> tuple[float, float]:
        return self.current_counter().interval(metric, level)

    @property
    def champion(self: Paired) -> BinaryCounter:
        return self.current_counter().champion

    @property
    def challenger(self: Paired) -> BinaryCounter:
        return self.current_counter().challenger

    def gain(
        self: Paired,
        metric: GainMetric,
        *,
        beta: float = 1,
        level: float = 0.95,
        anytime: bool = True,
        zero_division: float = 0.0,
    ) -> Gain:
        return self.current_counter().gain(
            metric, beta=beta, level=level, anytime=anytime, zero_division=zero_division
        )

    def per_class(self: Averaged) -> dict[Label, BinaryCounter]:
        return self.current_counter().per_class()

    def confusion_matrix(self: WindowOf[MulticlassCounter]) -> dict[tuple[Label, Label], float]:
        return self.current_counter().confusion_matrix()

    def at(self: Swept, threshold: float) -> BinaryCounter:
        return self.current_counter().at(threshold)

    def curve(self: Swept, beta: float = 1) -> list[Point]:
        return self.current_counter().curve(beta)

    def best(
        self: Swept, beta: float = 1, *, min_precision: float | None = None, min_recall: float | None = None
    ) -> Point | None:
        return self.current_counter().best(beta, min_precision=min_precision, min_recall=min_recall)

    def average_precision(self: Swept) -> float:
        return self.current_counter().average_precision()

    def roc_auc(self: Swept, *, zero_division: float = 0.0) -> float:
        return self.current_counter().roc_auc(zero_division=zero_division)
