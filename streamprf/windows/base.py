"""What every window shares: it reads like the counter that it wraps."""

# mypy: disable-error-code="no-any-return"

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from streamprf.counters.base import Counter
from streamprf.counters.mergeable import Mergeable
from streamprf.counters.report import Report, amount
from streamprf.text import quote
from streamprf.timing import parse_instant

if TYPE_CHECKING:
    from streamprf.counters.batch import Array
    from streamprf.counters.binary import BinaryCounter
    from streamprf.counters.labels import Label
    from streamprf.counters.threshold import Point

C = TypeVar("C", bound=Counter)


class Window(Mergeable, Generic[C]):
    def __init__(self, counter: C) -> None:
        if not isinstance(counter, Counter):
            raise TypeError(f"counter={quote(counter)} is not a counter; give one such as BinaryCounter()")
        if counter.n:
            raise ValueError(
                f"{counter!r} already holds events, which could never leave; give an empty counter"
            )
        self._counter = counter._blank()
        self._clear()

    @property
    def counter(self) -> C:
        """The present counts, as a counter of their own that later updates leave alone."""
        return self._present().copy()

    @property
    def n(self) -> float:
        return self._present().n

    @property
    def tp(self) -> float:
        return self._present().tp

    @property
    def fp(self) -> float:
        return self._present().fp

    @property
    def fn(self) -> float:
        return self._present().fn

    @property
    def tn(self) -> float:
        return self._present().tn

    def precision(self, **options: Any) -> float:
        return self._present().precision(**options)

    def recall(self, **options: Any) -> float:
        return self._present().recall(**options)

    def f1(self, **options: Any) -> float:
        return self._present().f1(**options)

    def fbeta(self, beta: float = 1, **options: Any) -> float:
        return self._present().fbeta(beta, **options)

    def accuracy(self, **options: Any) -> float:
        return self._present().accuracy(**options)

    def interval(self, metric: str, level: float = 0.95) -> tuple[float, float]:
        return self._present().interval(metric, level)

    def per_class(self) -> dict[Label, BinaryCounter]:
        return self._present().per_class()

    def confusion_matrix(self) -> dict[tuple[Label, Label], float]:
        return self._present().confusion_matrix()

    def at(self, threshold: float) -> BinaryCounter:
        return self._present().at(threshold)

    def curve(self, beta: float = 1) -> list[Point]:
        return self._present().curve(beta)

    def best(self, beta: float = 1, **floors: float | None) -> Point | None:
        return self._present().best(beta, **floors)

    def average_precision(self) -> float:
        return self._present().average_precision()

    def _present(self) -> Any:
        """The present counts, not to be changed or kept. Which readings they offer depends on their class."""
        return self._counter

    @abstractmethod
    def _name(self) -> str:
        """What a snapshot calls such a window."""

    def _blank(self) -> Self:
        return type(self)(self._counter._blank(), **self._settings())

    def _meaning(self) -> dict[str, Any]:
        return {**self._settings(), "counter": type(self._counter).__name__, **self._counter._meaning()}

    def _check_like(self, other: object) -> None:
        if isinstance(other, Window):
            self._counter._check_like(other._counter)
        super()._check_like(other)

    def _report(self) -> Report:
        report: Report = self._present()._report()
        return report._replace(title=f"{self._title()} of {report.title}")

    def __repr__(self) -> str:
        return f"<{self._title()} of {self._counter._title()}: n = {amount(self.n)}>"


def instants(t: Any, length: int) -> Array:
    """Check the `t` of `update_many`: a column of times, or one time for all rows."""
    import numpy as np

    from streamprf.counters import columns

    if isinstance(t, str) or not np.iterable(t):
        return np.full(length, parse_instant(t))
    values = columns.as_column(t, "t")
    columns.check_length(len(values), length, "t")
    if isinstance(values, list) or not length:
        return np.fromiter(map(parse_instant, values), np.int64, length)
    parse_instant(values.min()), parse_instant(values.max())  # NaN and NaT show in the extremes too
    if values.dtype.kind == "M":
        return values.astype("datetime64[us]").astype(np.int64)
    return np.rint(values.astype(float) * 1e6).astype(np.int64)
