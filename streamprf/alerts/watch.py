"""What every kind of rule does for the groups that it watches."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple

from streamprf.aggregates.aggregates import CountersByWindow
from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import Group, Plan
from streamprf.state.format import Moment, SavedRule, SavedWatch

Lines = dict[Group, Line]  # those of one window


class Finding(NamedTuple):
    """What an alert event says about the score."""

    value: float | None
    onset: Moment | None = None
    unsure: bool = False  # it has cleared without being back within its bound


class Watch(ABC):
    def __init__(self, rule: SavedRule, plan: Plan) -> None:
        self.rule, self._plan = rule, plan
        self._wanted = [(plan.group_by.index(column), value) for column, value in rule.group]

    def covers(self, group: Group) -> bool:
        return not self._wanted or (bool(group) and all(group[at] == value for at, value in self._wanted))

    @property
    @abstractmethod
    def is_steady(self) -> bool:
        """Whether only `advance` can change which groups it fires for."""

    @abstractmethod
    def advance(self, lines: Lines, counters: CountersByWindow, moment: Moment) -> None:
        """Take a periodic snapshot into account, for good."""

    @abstractmethod
    def firing(self, lines: Lines, counters: CountersByWindow) -> Collection[Group]:
        """The groups for which it fires on these lines. It changes nothing."""

    @abstractmethod
    def finding(self, group: Group, line: Line | None, *, firing: bool) -> Finding: ...

    @abstractmethod
    def to_saved(self) -> SavedWatch: ...

    def _own_counter(self, counter: Any) -> Any:
        """The rule's class against the rest, if it names one; None while that class is absent."""
        label = self.rule.label
        return self._plan.champion(counter) if label is None else counter.per_class().get(label)
