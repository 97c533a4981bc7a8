"""river's metric protocol, on a counter or a window of one."""

from copy import deepcopy
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

from river.metrics.base import ClassificationMetric

from streamprf.counters import released
from streamprf.counters.base import Counter
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.labels import PLAIN, Label
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.measures.table import Measure
from streamprf.text import quote
from streamprf.windows.count import CountWindow, as_size

M = TypeVar("M", bound="Metric")

_NOT_SAVED = ("_counts", "_binary", "_multiclass")


class Metric(ClassificationMetric):
    """`get` gives 0 while a score is undefined, since NaN would make river's selectors keep any model."""

    # River's clone() reads the attributes that are named as the constructor's arguments. Its own
    # constructors are skipped: they would offer an empty confusion matrix as `.cm`.

    _measure: ClassVar[Measure]

    def __init__(self, counter: Counter, window: int | None) -> None:
        self.window, self.skipped = window, 0
        self._hold(counter if window is None else CountWindow(counter, as_size(window, "window")))

    def _hold(self, counts: Any) -> None:
        """Count in this counter or window. A counter is also kept under its kind, for the quick paths."""
        self._counts = counts
        self._binary = counts if type(counts) is BinaryCounter else None
        self._multiclass = counts if type(counts) is MulticlassCounter else None

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (type(self), self._counts), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _NOT_SAVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (counts := released.take_river_counts(state := dict(state))) is not None:
            self._hold(counts)
        vars(self).update(state)

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        twin = super().clone(new_params, include_attributes)
        twin._hold(twin._counts)  # river copies each attribute on its own
        return twin

    @property
    def bigger_is_better(self) -> bool:
        return bool(self._measure.higher_is_better)

    @property
    def counter(self) -> Any:
        """The counts behind the score: a `BinaryCounter`, `MulticlassCounter` or `ThresholdCounter`."""
        return self._counts if self.window is None else self._counts.counter

    def _current_counter(self) -> Any:
        """`counter` without the cost of a copy, so not to be changed or kept."""
        return self._counts if self.window is None else self._counts.current_counter()

    def update(self, y_true: Any, y_pred: Any, w: float = 1) -> None:
        """Count one event. A model that has no prediction yet is counted in `skipped` instead."""
        if type(y_pred) not in PLAIN:
            if isinstance(y_pred, dict):
                y_pred = self._from_probabilities(y_pred)
            if y_pred is None:
                self.skipped += 1
                return
        self._counts.update(y_true, y_pred, w)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1) -> None:
        if self.window is not None:
            raise TypeError(
                "a metric with a window lets old events go by itself; use window or Rolling, not both"
            )
        if isinstance(y_pred, dict):
            y_pred = self._from_probabilities(y_pred)
        if y_pred is not None:
            self._counts.revert(y_true, y_pred, w)
        elif self.skipped:
            self.skipped -= 1
        else:
            raise ValueError(
                "cannot revert y_pred=None: none was skipped; revert only what was given to update"
            )

    def _from_probabilities(self, by_class: dict[Any, float]) -> Any:
        """The prediction to count: the likeliest class, or None if there is none."""
        return max(by_class, key=by_class.__getitem__, default=None)

    def merge(self, other: Self) -> Self:
        """Add another worker's counts, in place. (`+` bundles metrics, as everywhere in river.)"""
        if type(other) is not type(self):
            name = f"{type(other).__module__}.{type(other).__name__}"  # river's metrics have the same names
            raise TypeError(f"cannot merge {name} into {type(self).__name__}; use the same metric")
        ours, theirs = self._get_params(), other._get_params()
        for name in ours:
            if ours[name] != theirs[name]:
                raise ValueError(
                    f"cannot merge {name}={quote(theirs[name])} into {name}={quote(ours[name])}; "
                    f"use the same {name}"
                )
        self._counts.merge(other._counts)
        self.skipped += other.skipped
        return self

    # The rest is not public.

    def share_counts(self, view: M) -> M:
        """Make a new metric with the same settings read this one's counts."""
        view._hold(self._counts)
        view.skipped = self.skipped
        return view

    @property
    def shard_origin(self) -> Any:
        return self._counts.shard_origin

    @shard_origin.setter
    def shard_origin(self, origin: Any) -> None:
        self._counts.shard_origin = origin

    def copy(self) -> Self:
        return deepcopy(self)

    def to_parts(self) -> tuple[dict[str, Any], Any]:
        """The constructor's arguments, and the counter or window itself."""
        return self._get_params(), self._counts

    @classmethod
    def from_parts(cls, settings: dict[str, Any], counts: Any, skipped: int) -> Self:
        metric = cls(**settings)
        if counts.empty() != metric._counts:
            raise ValueError(f"its counts do not fit a {cls.__name__} with its settings")
        metric._hold(counts)
        metric.skipped = skipped
        return metric


class PositiveLabel(Metric):
    """For metrics that may have a positive label. It is kept as `pos_label`; `pos_val` is river's name."""

    pos_label: Label | None

    def _set_pos_label(self, pos_val: Label | None, pos_label: Label | None) -> None:
        if pos_val is not None and pos_label is not None and pos_val != pos_label:
            raise ValueError(
                f"pos_val={quote(pos_val)} and pos_label={quote(pos_label)} are two names for one setting; "
                "leave out one of them"
            )
        self.pos_label = pos_val if pos_label is None else pos_label

    @cached_property  # unlike a property, it lets a subclass assign its own
    def pos_val(self) -> Label:
        return True if self.pos_label is None else self.pos_label

    def _get_params(self) -> dict[str, Any]:
        params = super()._get_params()
        if "pos_label" in params:
            params.pop("pos_val", None)
        return params

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        if new_params and "pos_val" in new_params and "pos_label" in self._get_params():
            new_params = {"pos_label": None, **new_params}  # the new label replaces the old
        return super().clone(new_params, include_attributes)


def restore(cls: type[Metric], counts: Any) -> Metric:
    """Pickles call this as `streamprf.river.restore`, so that name may never go."""
    metric = object.__new__(cls)
    metric._hold(counts)
    return metric
