"""What every rule on a score does. Its subjects are the groups that it covers, or each class in them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import asdict

from streamprf.aggregates.aggregates import Aggregates, CountersByWindow
from streamprf.aggregates.labelling import Bias
from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import WHOLE, Group, Plan
from streamprf.alerts.events import Finding, Verdict, moment_record, moment_text
from streamprf.measures.table import FLAGGED_SHARE
from streamprf.state.format import Memory, Moment, SavedRule, SavedWatch
from streamprf.text import quote

Subject = tuple[Group, str | None]  # the class is there only with `each_class`
_FADED = 0.01  # of an event; with less, a group has left a decay window


class View(NamedTuple):
    """A snapshot, as one rule sees it."""

    lines: dict[Group, Line]  # those of its window
    counters: CountersByWindow
    moment: Moment
    is_periodic: bool
    goes_on: bool  # events have come since the last snapshot
    bias: Bias | None


class Idle(NamedTuple):
    """Why a rule could not have fired so far, whatever the score."""

    reason: str
    is_blind: bool = True  # else it has seen scores, and waits for more
    is_of_this_run: bool = False  # an earlier run with the same state may have judged


class Watch(ABC):
    is_steady = False  # only periodic snapshots change its verdicts

    def __init__(self, rule: SavedRule, plan: Plan) -> None:
        self.rule, self._plan = rule, plan
        self._is_of_predictions = rule.metric == FLAGGED_SHARE.name
        self._wanted = [(plan.group_by.index(column), value) for column, value in rule.group]

    def covers(self, group: Group) -> bool:
        return not self._wanted or (bool(group) and all(group[at] == value for at, value in self._wanted))

    def verdicts(self, view: View, told: Iterable[Subject]) -> dict[Subject, Verdict]:
        """It changes nothing. A subject that was `told` as firing gets no verdict without evidence."""
        found: dict[Subject, Verdict] = {
            each: "firing" for each in self.firing(view) if self.sees(each, view)
        }
        for subject in told:
            if subject not in found and (reason := self._end_of(subject, view)):
                found[subject] = reason
        return found

    def finding(self, subject: Subject, view: View, verdict: Verdict) -> Finding:
        rule, label = self.rule, self._class_of(subject)
        metric = rule.metric if label is None else f"{rule.metric} of class {quote(label)}"
        when = moment_text(moment_record(view.moment))
        if verdict == "group gone":
            gone = f"class {quote(label)}" if subject[0] in view.lines else "the group"
            finding = Finding(f"{gone} has left window {rule.window} (at {when})")
        else:
            finding = self._finding(subject, view, metric, when, firing=verdict == "firing")
        more = {"class": label} if rule.each_class else {}
        return finding._replace(metric=rule.metric, window=rule.window, more=more | (finding.more or {}))

    def idle(self, counts: Aggregates) -> Idle | None:
        rule = self.rule
        if not (counts.place if self._is_of_predictions else counts.size):
            return Idle("no event has been counted")
        if not self._is_supported(counts.bias()):
            return Idle(f"the labels do not support {rule.metric}")
        if rule.group and not any(map(self.covers, counts.groups)):
            return Idle(f"no event is in {quote(dict(rule.group))}")
        if rule.label is not None and rule.label not in counts.classes:
            return Idle(f"no event has the class {quote(rule.label)}")
        return self._idle()

    def to_saved(self) -> SavedWatch:
        by_class = self._memories()
        own = by_class.pop(None, Memory())
        classes = {label: each for label, each in by_class.items() if label is not None}
        return SavedWatch(self.rule, classes=classes, **asdict(own))

    def sees(self, subject: Subject, view: View) -> bool:
        """Whether the subject is in the rule's window."""
        return self._scores(subject, view) is not None

    def unjudged(self) -> Iterator[tuple[Subject, str]]:
        """Those that the closing snapshot left open, though the rule has judged others, and why."""
        return iter(())

    def onset(self, subject: Subject) -> Moment | None:
        return None

    @abstractmethod
    def take(self, view: View) -> None:
        """Take a snapshot into account, for good."""

    @abstractmethod
    def firing(self, view: View) -> Collection[Subject]: ...

    @abstractmethod
    def _has_recovered(self, subject: Subject, view: View) -> bool:
        """For one that is in the window, and does not fire."""

    @abstractmethod
    def _finding(self, subject: Subject, view: View, metric: str, when: str, *, firing: bool) -> Finding: ...

    @abstractmethod
    def _idle(self) -> Idle | None: ...

    @abstractmethod
    def _memories(self) -> dict[str | None, Memory]:
        """By the subjects' class."""

    def _is_supported(self, bias: Bias | None) -> bool:
        return bias is None or self._is_of_predictions or self.rule.metric in bias.supported

    def _end_of(self, subject: Subject, view: View) -> Verdict | None:
        """When the whole stream falls silent, its groups leave the window too, and that ends nothing."""
        if not self.sees(subject, view):
            may_end = (
                view.goes_on and _size_of(view.lines[WHOLE]) and (view.is_periodic or not self.is_steady)
            )
            return "group gone" if may_end else None
        return "recovered" if self._has_recovered(subject, view) else None

    def _class_of(self, subject: Subject) -> str | None:
        return subject[1] if self.rule.each_class else self.rule.label

    def _scores(self, subject: Subject, view: View) -> Line | None:
        """The subject's line, or its class's part of that; None if it has no event in the window."""
        line, label = view.lines.get(subject[0]), self._class_of(subject)
        if line is None or (subject[0] and _size_of(line) < _FADED):
            return None
        if label is None:
            return line
        own: Line | None = line["classes"].get(label)
        return own if own and (own["support"] or own["fp"]) else None


def _size_of(line: Line) -> float:
    size: float = line["predictions" if "predictions" in line else "n"]
    return size


def memories(saved: SavedWatch | None) -> list[tuple[str | None, Memory]]:
    """What was saved of a rule's subjects, by their class."""
    return [(None, saved), *saved.classes.items()] if saved else []
