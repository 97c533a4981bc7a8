"""A window reads like the counter that it wraps.

The readings are made at the end of this file, the scores among them from the table of measures. The class
declares them for type checkers, where the type of each `self` says which counters have the reading.
"""

# mypy: disable-error-code="empty-body, no-overload-impl"

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, overload

from streamprf.counters.agreement import SingleLabelCounter
from streamprf.counters.averaged import AveragedCounter
from streamprf.counters.base import Counter
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.gains import Gain, GainMetric
from streamprf.counters.labels import Label
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.paired import PairedCounter
from streamprf.counters.scores import Average, IntervalMetric
from streamprf.counters.sweep import Point
from streamprf.counters.threshold import ThresholdCounter
from streamprf.measures.table import MEASURES

C_co = TypeVar("C_co", bound=Counter, covariant=True)


class WindowOf(Protocol[C_co]):
    """Any window of that counter, or of a subclass of it."""

    @property
    def counter(self) -> C_co: ...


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
        copy: C_co = self.current_counter().copy()
        return copy

    if TYPE_CHECKING:

        @property
        def n(self) -> float: ...

        tp = fp = fn = tn = n

        @overload
        def f1(self: Binary, *, zero_division: float = ...) -> float: ...
        @overload
        def f1(self: Averaged, *, average: Average = ..., zero_division: float = ...) -> float: ...

        precision = recall = accuracy = jaccard = specificity = f1

        def mcc(self: SingleLabel, *, zero_division: float = ...) -> float: ...

        kappa = balanced_accuracy = geometric_mean = mcc

        @overload
        def fbeta(self: Binary, beta: float = 1, *, zero_division: float = ...) -> float: ...
        @overload
        def fbeta(
            self: Averaged, beta: float = 1, *, average: Average = ..., zero_division: float = ...
        ) -> float: ...

        @overload
        def to_dict(
            self: Binary,
            *,
            metrics: Iterable[str] | None = ...,
            prefix: str = ...,
            zero_division: float = ...,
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

        def interval(self: Binary, metric: IntervalMetric, level: float = ...) -> tuple[float, float]: ...

        @property
        def champion(self: Paired) -> BinaryCounter: ...
        @property
        def challenger(self: Paired) -> BinaryCounter: ...
        def gain(
            self: Paired,
            metric: GainMetric,
            *,
            beta: float = ...,
            level: float = ...,
            anytime: bool = ...,
            zero_division: float = ...,
        ) -> Gain: ...

        def per_class(self: Averaged) -> dict[Label, BinaryCounter]: ...
        def confusion_matrix(self: WindowOf[MulticlassCounter]) -> dict[tuple[Label, Label], float]: ...

        def at(self: Swept, threshold: float) -> BinaryCounter: ...
        def curve(self: Swept, beta: float = 1) -> list[Point]: ...
        def best(
            self: Swept, beta: float = 1, *, min_precision: float | None = ..., min_recall: float | None = ...
        ) -> Point | None: ...
        def average_precision(self: Swept) -> float: ...
        def roc_auc(self: Swept, *, zero_division: float = ...) -> float: ...

        brier = roc_auc


def _method(name: str) -> Callable[..., Any]:
    def read(window: Readings[Any], *arguments: Any, **options: Any) -> Any:
        return getattr(window.current_counter(), name)(*arguments, **options)

    return read


def _attribute(name: str) -> property:
    return property(lambda window: getattr(window.current_counter(), name))


for _name in (measure.name for measure in MEASURES):
    if any(hasattr(kind, _name) for kind in (BinaryCounter, MulticlassCounter, ThresholdCounter)):
        setattr(Readings, _name, _method(_name))
for _name in "f1", "to_dict", "interval", "gain", "per_class", "confusion_matrix", "at", "curve", "best":
    setattr(Readings, _name, _method(_name))
for _name in "n", "tp", "fp", "fn", "tn", "champion", "challenger":
    setattr(Readings, _name, _attribute(_name))
