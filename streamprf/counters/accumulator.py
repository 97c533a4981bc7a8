"""The contract that every counter and window keeps.

Here and in the subclasses, a name without an underscore is for the other packages to use. It is public
only if docs/library.md lists it. Counts go in by `add_cells`, or by `add_batch` where their order matters.
"""

from abc import ABC, abstractmethod
from typing import Any, Self

from streamprf.counters import pickles
from streamprf.counters.report import Report
from streamprf.text import quote

State = dict[str, Any]  # a `content` of docs/state.md, in plain builtins


class Accumulator(ABC):
    # Subclasses annotate each of their attributes in the class body: `pickles` tells a user's apart by that.

    shard_origin: Any = None  # which shard this is, and which it holds; see streamprf.state.origin

    @abstractmethod
    def to_state(self) -> State:
        """The settings and all that was counted, without loss. Later updates leave it alone."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self:
        """One that carries on as the saved one would. ValueError or TypeError if none can have that state."""

    @abstractmethod
    def get_settings(self) -> dict[str, Any]:
        """The constructor's arguments, apart from a window's counter."""

    @abstractmethod
    def to_report(self) -> Report:
        """The table that `print` and notebooks show."""

    @abstractmethod
    def _content(self) -> object:
        """All that was counted, in a form that compares."""

    @abstractmethod
    def _clear(self) -> None:
        """Start afresh with new containers, leaving the old ones as they are."""

    @abstractmethod
    def _absorb(self, other: Self) -> None:
        """Add `other`, which has the same settings, sharing nothing mutable with it."""

    def merge_settings(self) -> dict[str, Any]:
        """The settings that must agree for two objects to add up or be equal."""
        return self.get_settings()

    def empty(self) -> Self:
        """A new one with the same settings and no events."""
        return type(self)(**self.get_settings())

    def check_mergeable(self, other: object) -> None:
        """Raise TypeError for another class, and ValueError for other settings."""
        if type(other) is not type(self):
            raise TypeError(
                f"cannot merge {type(other).__name__} into {type(self).__name__}; "
                "count every shard with the same class"
            )
        ours, theirs = self.merge_settings(), other.merge_settings()
        for name, value in ours.items():
            if value != theirs[name]:
                raise ValueError(
                    f"cannot merge {name}={quote(theirs[name])} into {name}={quote(value)}; "
                    f"count every shard with the same {name}"
                )

    def merge(self, other: Self) -> Self:
        """Add what `other` has counted, in place."""
        self.check_mergeable(other)
        origin = other.shard_origin.joined(self.shard_origin) if other.shard_origin else self.shard_origin
        self._absorb(other.copy() if other is self else other)
        self.shard_origin = origin
        return self

    def copy(self) -> Self:
        twin = self.empty()
        twin._absorb(self)
        twin.shard_origin = self.shard_origin
        return twin

    def reset(self) -> None:
        """Forget every event and the shard's name, and keep the settings."""
        self._clear()
        self.shard_origin = None

    def __iadd__(self, other: Self) -> Self:
        return self.merge(other)

    def __add__(self, other: Self) -> Self:
        return self.copy().merge(other)

    def __radd__(self, other: int) -> Self:
        return self.copy() if other == 0 else NotImplemented  # sum() starts at 0

    def __copy__(self) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """For `pickle` and `copy.deepcopy`."""
        arguments = type(self), self.shard_origin, *self._state_arguments()
        return pickles.restore, arguments, self.__getstate__()

    def _state_arguments(self) -> tuple[Any, ...]:
        """What a pickle passes to `from_state`."""
        return (self.to_state(),)

    __getstate__ = pickles.get_user_attributes
    __setstate__ = pickles.set_attributes

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return self.merge_settings() == other.merge_settings() and self._content() == other._content()

    def __str__(self) -> str:
        return self.to_report().text()

    def _repr_html_(self) -> str:
        return self.to_report().html()

    def title_with_settings(self) -> str:
        shown = (f"{name}={quote(value)}" for name, value in self.get_settings().items() if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"
