"""A rule that compares a line's score with a bound."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from msgspec import UNSET

from streamprf.aggregates.audit import Audit
from streamprf.aggregates.comparison import Comparison
from streamprf.aggregates.labelling import Sides
from streamprf.aggregates.plan import Plan
from streamprf.alerts.events import Finding
from streamprf.alerts.sequential import TRIALS
from streamprf.alerts.watch import Idle, Subject, View, Watch, memories
from streamprf.measures.table import MEASURES
from streamprf.state.format import Memory, SavedRule, SavedWatch


class BoundWatch(Watch):
    def __init__(
        self, rule: SavedRule, plan: Plan, saved: SavedWatch | None, told: Collection[Subject]
    ) -> None:
        super().__init__(rule, plan)
        self.is_steady = rule.patience > 1
        self._comparison = Comparison(plan) if plan.paired else None
        self._bound: float = rule.below if rule.above is UNSET else rule.above  # type: ignore[assignment]
        # For how many snapshots in a row each subject has been past the bound, up to the number that fires.
        self._streaks = {(group, label): n for label, each in memories(saved) for group, n in each.streaks}
        if saved and saved.rule != rule:  # an edited rule does not wait out `for` again where it fires
            self._streaks |= dict.fromkeys(told, rule.patience)
        self._idleness: Idle | None = Idle("it has seen no periodic snapshot; shorten every")
        self._undefined: list[Subject] = []  # at the closing snapshot

    def take(self, view: View) -> None:
        if self._idleness and (view.is_periodic or not self.is_steady):
            self._note_idleness(view)
        if not view.is_periodic:
            self._undefined = [each for each in self._subjects(view) if self._is_undefined(each, view)]
        # A closing snapshot is not remembered, so that restarts change no periodic one.
        if view.is_periodic or not self._plan.is_periodic:
            streaks, most = self._streaks, self.rule.patience
            self._streaks = {each: min(streaks.get(each, 0) + 1, most) for each in self._past(view)}

    def firing(self, view: View) -> Collection[Subject]:
        return self._fired() if self.is_steady else self._past(view)

    def unjudged(self) -> Iterator[tuple[Subject, str]]:
        rule = self.rule
        for subject in self._undefined:
            yield subject, f"{rule.metric} is undefined in window {rule.window}"
        for subject, streak in self._streaks.items():
            if streak < rule.patience:
                yield subject, f"it is past the bound at {streak} of the {rule.patience} snapshots in for"

    def _is_undefined(self, subject: Subject, view: View) -> bool:
        scores = self._scores(subject, view)
        return scores is not None and scores.get(self.rule.metric) is None

    def _has_recovered(self, subject: Subject, view: View) -> bool:
        """An interval also widens as a silent stream's window drains, and that is no recovery."""
        if (value := self._value(subject, view)) is None:
            return False
        return not self._is_past(value, self._bound) or (view.goes_on and not self._is_sure(subject, view))

    def _finding(self, subject: Subject, view: View, metric: str, when: str, *, firing: bool) -> Finding:
        value = (self._scores(subject, view) or {}).get(self.rule.metric)
        words = f"{metric} is {'undefined' if value is None else format(value, '.4g')}"
        if firing:
            words += f", {'below' if self.rule.above is UNSET else 'above'} {self._bound:g}"
        return Finding(f"{words} (n {self._size(subject, view):,.0f}, at {when})", value=value)

    def _idle(self) -> Idle | None:
        if all(window.name != self.rule.window for window in self._plan.windows):
            return Idle(f"a merge leaves out its window, {self.rule.window}", is_blind=False)
        return self._idleness and self._idleness._replace(is_of_this_run=True)

    def _memories(self) -> dict[str | None, Memory]:
        found = defaultdict[str | None, Memory](Memory)
        for (group, label), streak in self._streaks.items():
            found[label].streaks.append((group, streak))
        return found

    def _subjects(self, view: View) -> Iterator[Subject]:
        for group in filter(self.covers, view.lines):
            for label in view.lines[group]["classes"] if self.rule.each_class else [None]:
                yield group, label

    def _fired(self) -> list[Subject]:
        return [subject for subject, streak in self._streaks.items() if streak >= self.rule.patience]

    def _past(self, view: View) -> list[Subject]:
        """Those that have fired and not ended, and those that are surely past the bound now."""
        held = [subject for subject in self._fired() if self._goes_on_firing(subject, view)]
        return list(
            dict.fromkeys(held + [each for each in self._seem_past(view) if self._is_sure(each, view)])
        )

    def _goes_on_firing(self, subject: Subject, view: View) -> bool:
        value, clear_at = self._value(subject, view), self.rule.clear_at
        if value is None or clear_at is None:
            return self._end_of(subject, view) is None
        return self._is_past(value, clear_at)

    def _seem_past(self, view: View) -> Iterator[Subject]:
        """By their values alone. That is quick, and leaves few of many classes for a closer look."""
        rule = self.rule
        for group in filter(self.covers, view.lines):
            line = view.lines[group]
            parts = line["classes"] if rule.each_class else {None: self._scores((group, None), view) or {}}
            for label, scores in parts.items():
                value = scores.get(rule.metric)
                if value is not None and self._is_past(value, self._bound):
                    yield group, label

    def _is_sure(self, subject: Subject, view: View) -> bool:
        """For one whose value is past the bound."""
        rule = self.rule
        if self._value(subject, view) is None:
            return False
        if rule.confidence is None:
            return True
        counter, label = view.counters[rule.window][subject[0]], self._class_of(subject)
        return all(self._is_past(end, self._bound) for end in self._interval(counter, label, rule.confidence))

    def _interval(self, counter: Any, label: str | None, level: float) -> tuple[float, float]:
        plan, metric = self._plan, self.rule.metric
        if plan.audit:
            return Audit(Sides.in_window(counter, plan)).interval(plan.by_key(MEASURES)[metric], level)
        if self._comparison:
            return self._comparison.interval(plan.labelled(counter), metric, level)
        own = plan.labelled(counter) if label is None else counter.of_class(label)
        found: tuple[float, float] = own.interval(metric, level)
        return found

    def _is_past(self, value: float, bound: float) -> bool:
        return value < bound if self.rule.above is UNSET else value > bound

    def _value(self, subject: Subject, view: View) -> float | None:
        """None unless it is defined, and rests on `min_events`."""
        value: float | None = (self._scores(subject, view) or {}).get(self.rule.metric)
        least = self.rule.min_events
        return value if value is None or not least or self._size(subject, view) >= least else None

    def _size(self, subject: Subject, view: View) -> float:
        """The line's events; with `each_class`, those that the class's own score is made of."""
        if not self.rule.each_class:
            size: float = view.lines[subject[0]]["predictions" if self._is_of_predictions else "n"]
            return size
        hits, misses = TRIALS.get(self.rule.metric, TRIALS["f1"])
        own = self._scores(subject, view) or {}
        return sum(own.get(cell, 0) for cell in (*hits, *misses))

    def _note_idleness(self, view: View) -> None:
        rule, subjects = self.rule, list(self._subjects(view))
        if any(self._value(each, view) is not None for each in subjects):
            self._idleness = None
        elif any(0 < self._size(each, view) < rule.min_events for each in subjects):
            self._idleness = Idle(f"it waits for min_events ({rule.min_events:,})", is_blind=False)
        elif self._idleness and self._idleness.is_blind:
            self._idleness = Idle(f"{rule.metric} was never defined in window {rule.window}")
