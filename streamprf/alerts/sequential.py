"""A rule that gives each snapshot's new events to a sequential test, one for each group."""

from collections.abc import Collection
from typing import Any

from streamprf.aggregates.aggregates import Aggregates, CountersByWindow
from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import ALL, WHOLE, Group
from streamprf.alerts.detector import Detector
from streamprf.alerts.watch import Finding, Lines, Watch
from streamprf.state.format import Moment, SavedRule, SavedWatch

# The cells that are each score's successes and failures. Those of F1 give the Jaccard index, J = F / (2 - F).
TRIALS = {
    "precision": (("tp",), ("fp",)),
    "recall": (("tp",), ("fn",)),
    "specificity": (("tn",), ("fp",)),
    "f1": (("tp",), ("fp", "fn")),
    "accuracy": (("tp", "tn"), ("fp", "fn")),
}
# A corrected label may lower a count, and the next trials of its kind make up for that. But only so many
# do, or a relabelling in bulk would hide the failures, or the successes, that come after it.
_MOST_OWED = 10


class SequentialWatch(Watch):
    is_steady = True

    def __init__(self, rule: SavedRule, counts: Aggregates, saved: SavedWatch | None) -> None:
        """A new rule judges only the events that come after `counts`."""
        super().__init__(rule, plan := counts.plan)
        assert rule.false_alarm_every is not None
        # The budget counts events, and each event is in one group, so all groups together stay within it.
        # The whole stream's test sees every event a second time, and so each test gets twice the budget.
        self._budget = rule.false_alarm_every * (2 if plan.group_by and not rule.group else 1)
        self._by_cells = plan.task == "binary" or rule.label is not None
        self._by_jaccard = self._by_cells and rule.metric == "f1"
        if saved and saved.moment:
            self._moment, self._judged = saved.moment, dict(saved.judged)
            self._detectors = {group: Detector.from_saved(each) for group, each in saved.detectors}
        else:
            self._moment = Moment(counts.newest, counts.windows[ALL.name].groups[WHOLE].n)
            self._judged, self._detectors = self._trials_in(counts), {}

    def advance(self, lines: Lines, counters: CountersByWindow, moment: Moment) -> None:
        start, self._moment = self._moment, moment
        if self._plan.by_time and moment.time is not None:  # boundaries without events were skipped
            start = Moment(self._plan.cadence.start_of(moment.time - 1), start.events)
        for group in filter(self.covers, counters[ALL.name]):
            now, was = self._trials(counters[ALL.name][group]), self._judged.get(group, (0, 0))
            if now != was:
                successes, failures = now[0] - was[0], now[1] - was[1]
                self._judged[group] = now[0] + _owed(successes), now[1] + _owed(failures)
                detector = self._detectors.get(group) or self._detectors.setdefault(group, Detector())
                detector.step(max(successes, 0), max(failures, 0), start, self._floor, self._budget)

    def pass_over(self, other: Aggregates) -> None:
        """Counts that are merged in are another's past, which is no news."""
        events = self._moment.events + other.windows[ALL.name].groups[WHOLE].n
        self._moment = Moment(self._moment.time, events)
        for group, (successes, failures) in self._trials_in(other).items():
            was = self._judged.get(group, (0, 0))
            self._judged[group] = was[0] + successes, was[1] + failures

    def why_idle(self) -> str | None:
        """Why it could not have fired so far, whatever the score."""
        levels = [each.level for each in self._detectors.values()]
        if not levels and any(map(any, self._judged.values())):
            return "it passes over the counts that it began with, such as a merge's or an earlier run's"
        if not levels:
            return "no periodic snapshot has brought it a trial; wait for more events, or shorten every"
        if any((self._floor(level) or 0) > 0 for level in levels):
            return None
        if all(level is None for level in levels):
            return "it is still learning the score's level; wait for more events, or give it a floor"
        return "the score's level is no higher than drop; lower that"

    def firing(self, lines: Lines, counters: CountersByWindow) -> Collection[Group]:
        return [group for group, detector in self._detectors.items() if detector.firing]

    def finding(self, group: Group, line: Line | None, *, firing: bool) -> Finding:
        if (detector := self._detectors.get(group)) is None or detector.onset is None:
            return Finding(None, unsure=True)  # it fired as another rule, under the same name
        return Finding(self._score(detector.share_since_onset()), detector.onset.moment)

    def to_saved(self) -> SavedWatch:
        detectors = [(group, each.to_saved()) for group, each in self._detectors.items()]
        return SavedWatch(
            self.rule, moment=self._moment, judged=list(self._judged.items()), detectors=detectors
        )

    def _trials_in(self, counts: Aggregates) -> dict[Group, tuple[int, int]]:
        lifetime = counts.windows[ALL.name].groups
        return {group: self._trials(each) for group, each in lifetime.items() if self.covers(group)}

    def _trials(self, counter: Any) -> tuple[int, int]:
        """The successes and the failures."""
        if not self._by_cells:  # the score is the share of events that are wholly right
            right = round(counter.accuracy() * counter.n)
            return right, counter.n - right
        if (own := self._own_counter(counter)) is None:
            return 0, 0
        successes, failures = (
            sum(getattr(own, cell) for cell in cells) for cells in TRIALS[self.rule.metric]
        )
        return int(successes), int(failures)

    def _floor(self, level: float | None) -> float | None:
        floor = self.rule.below
        if self.rule.drop is not None and level is not None:
            floor = self._score(level) - self.rule.drop
        return floor / (2 - floor) if floor is not None and self._by_jaccard else floor

    def _score(self, share: float) -> float:
        return 2 * share / (1 + share) if self._by_jaccard else share


def _owed(change: int) -> int:
    return min(max(-change, 0), _MOST_OWED)
