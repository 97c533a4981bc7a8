"""What counters and windows have in common: they copy, compare, add up and report."""

from abc import ABC, abstractmethod
from typing import Any, Literal, Self

from streamprf.counters.report import Report
from streamprf.text import quote


class Mergeable(ABC):
    # Names with an underscore are shared inside the package, and are no part of its public interface.

    _origin: Any = None  # the shards that `merge_files` made this from; see streamprf.state.saving

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """The constructor's arguments."""

    @abstractmethod
    def _content(self) -> object:
        """All that was counted, in a form that compares."""

    @abstractmethod
    def _clear(self) -> None: ...

    @abstractmethod
    def _absorb(self, other: Self) -> None:
        """Add `other`, which has the same settings, sharing nothing mutable with it."""

    @abstractmethod
    def _report(self) -> Report: ...

    def _meaning(self) -> dict[str, Any]:
        """The settings that must agree for two objects to add up or be equal."""
        return self._settings()

    def _blank(self) -> Self:
        return type(self)(**self._settings())

    def _check_like(self, other: object) -> None:
        if type(other) is not type(self):
            raise TypeError(
                f"cannot merge {type(other).__name__} into {type(self).__name__}; "
                "count every shard with the same class"
            )
        ours, theirs = self._meaning(), other._meaning()
        for name, value in ours.items():
            if value != theirs[name]:
                raise ValueError(
                    f"cannot merge {name}={quote(theirs[name])} into {name}={quote(value)}; "
                    f"count every shard with the same {name}"
                )

    def merge(self, other: Self) -> Self:
        """Add what `other` has counted, in place."""
        self._check_like(other)
        self._absorb(other.copy() if other is self else other)
        if other._origin is not None:
            self._origin = other._origin.joined(self._origin)
        return self

    def copy(self) -> Self:
        twin = self._blank()
        twin._absorb(self)
        twin._origin = self._origin
        return twin

    def reset(self) -> None:
        """Forget every event, and keep the settings."""
        self._clear()
        self._origin = None

    def __iadd__(self, other: Self) -> Self:
        return self.merge(other)

    def __add__(self, other: Self) -> Self:
        return self.copy().merge(other)

    def __radd__(self, other: Literal[0]) -> Self:
        return self.copy() if other == 0 else NotImplemented  # sum() starts at 0

    def __copy__(self) -> Self:
        return self.copy()

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return self._meaning() == other._meaning() and self._content() == other._content()

    def __str__(self) -> str:
        return self._report().text()

    def _repr_html_(self) -> str:
        return self._report().html()

    def _title(self) -> str:
        shown = (f"{name}={quote(value)}" for name, value in self._settings().items() if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"
