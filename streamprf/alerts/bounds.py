"""A rule that compares a line's score with a bound."""

from collections.abc import Collection
from typing import Any

from msgspec import UNSET

from streamprf.aggregates.aggregates import CountersByWindow
from streamprf.aggregates.comparison import Comparison
from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import Group, Plan
from streamprf.alerts.watch import Finding, Lines, Watch
from streamprf.state.format import Moment, SavedRule, SavedWatch


class BoundWatch(Watch):
    def __init__(self, rule: SavedRule, plan: Plan, saved: SavedWatch | None) -> None:
        super().__init__(rule, plan)
        self._comparison = Comparison(plan) if plan.paired else None
        # For how many snapshots in a row each group has been past the bound, up to the number that fires.
        self._streaks = dict(saved.streaks) if saved else {}

    @property
    def is_steady(self) -> bool:
        return self.rule.patience > 1

    @property
    def _remembers(self) -> bool:
        return self.is_steady or self.rule.clear_at is not None

    def advance(self, lines: Lines, counters: CountersByWindow, moment: Moment) -> None:
        if self._remembers:
            past, most = self._past(lines, counters), self.rule.patience
            self._streaks = {group: min(self._streaks.get(group, 0) + 1, most) for group in past}

    def hold(self, groups: Collection[Group]) -> None:
        """Without periodic snapshots, `clear_at` goes by what was last told."""
        self._streaks = dict.fromkeys(groups if self.rule.clear_at is not None else (), 1)

    def keep_firing(self, groups: Collection[Group]) -> None:
        """An edited rule does not wait out `for` again where it already fires."""
        if self._remembers:
            self._streaks |= dict.fromkeys(groups, self.rule.patience)

    def firing(self, lines: Lines, counters: CountersByWindow) -> Collection[Group]:
        return list(filter(self._has_fired, self._streaks)) if self.is_steady else self._past(lines, counters)

    def finding(self, group: Group, line: Line | None, *, firing: bool) -> Finding:
        value = self._value(line) if line else None
        return Finding(value, unsure=not firing and (value is None or self._is_past(value, value)))

    def to_saved(self) -> SavedWatch:
        return SavedWatch(self.rule, streaks=list(self._streaks.items()))

    def _has_fired(self, group: Group) -> bool:
        return self._streaks.get(group, 0) >= self.rule.patience

    def _past(self, lines: Lines, counters: CountersByWindow) -> list[Group]:
        return [
            group
            for group, line in lines.items()
            if self.covers(group) and self._holds(group, line, counters[self.rule.window][group])
        ]

    def _holds(self, group: Group, line: Line, counter: Any) -> bool:
        rule, value = self.rule, self._value(line)
        known = value is not None and line["n"] >= rule.min_events
        if rule.clear_at is not None and self._has_fired(group):
            return value is None or not known or self._is_past(value, value, rule.clear_at)
        if value is None or not known:
            return False
        if rule.confidence is None:
            return self._is_past(value, value)
        if self._comparison:
            return self._is_past(*self._comparison.interval(counter, rule.metric, rule.confidence))
        return self._is_past(*self._own_counter(counter).interval(rule.metric, rule.confidence))

    def _is_past(self, low: float, high: float, bound: float | None = None) -> bool:
        rule = self.rule
        if rule.above is not UNSET:
            return low > (rule.above if bound is None else bound)
        assert rule.below is not None
        return high < (rule.below if bound is None else bound)

    def _value(self, line: Line) -> float | None:
        scores = line if self.rule.label is None else line["classes"].get(self.rule.label, {})
        value: float | None = scores.get(self.rule.metric)
        return value
