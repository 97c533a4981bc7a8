"""A rule that gives each snapshot's new events to a sequential test, one for each group."""

from collections.abc import Collection
from typing import Any

from streamprf.monitor.aggregates import Aggregates, CountersByWindow
from streamprf.monitor.alerts.detector import Detector
from streamprf.monitor.alerts.watch import Finding, Lines, Watch
from streamprf.monitor.lines import Line
from streamprf.monitor.plan import ALL, WHOLE, Group
from streamprf.state.format import Moment, SavedRule, SavedWatch

# The cells that are each score's successes and failures. Those of F1 give the Jaccard index, J = F / (2 - F).
TRIALS = {
    "precision": (("tp",), ("fp",)),
    "recall": (("tp",), ("fn",)),
    "specificity": (("tn",), ("fp",)),
    "f1": (("tp",), ("fp", "fn")),
    "accuracy": (("tp", "tn"), ("fp", "fn")),
}


class SequentialWatch(Watch):
    is_steady = True

    def __init__(self, rule: SavedRule, counts: Aggregates, saved: SavedWatch | None) -> None:
        """A new rule judges only the events that come after `counts`."""
        super().__init__(rule, plan := counts.plan)
        assert rule.false_alarm_every is not None
        # Groups share no event, and so share the budget for nothing. The whole stream sees each again.
        self._budget = rule.false_alarm_every * (2 if plan.group_by and not rule.group else 1)
        self._by_cells = plan.task == "binary" or rule.label is not None
        self._by_jaccard = self._by_cells and rule.metric == "f1"
        if saved and saved.moment:
            self._moment, self._judged = saved.moment, dict(saved.judged)
            self._detectors = {group: Detector.from_saved(each) for group, each in saved.detectors}
        else:
            lifetime = counts.windows[ALL.name].groups
            self._moment, self._detectors = Moment(counts.newest, lifetime[WHOLE].n), {}
            self._judged = {
                group: self._trials(each) for group, each in lifetime.items() if self.covers(group)
            }

    def advance(self, lines: Lines, counters: CountersByWindow, moment: Moment) -> None:
        start, self._moment = self._moment, moment
        if self._plan.every_time and moment.time is not None:  # boundaries without events were skipped
            start = Moment(moment.time - self._plan.every_time, start.events)
        for group in filter(self.covers, counters[ALL.name]):
            was = self._judged.get(group, (0, 0))
            # A corrected label may lower a count. It is made up for by the next trials of its kind.
            successes, failures = map(max, self._trials(counters[ALL.name][group]), was)
            if (successes, failures) != was:
                self._judged[group] = successes, failures
                detector = self._detectors.get(group) or self._detectors.setdefault(group, Detector())
                detector.step(successes - was[0], failures - was[1], start, self._floor, self._budget)

    def firing(self, lines: Lines, counters: CountersByWindow) -> Collection[Group]:
        return [group for group, detector in self._detectors.items() if detector.firing]

    def finding(self, group: Group, line: Line | None, *, firing: bool) -> Finding:
        if (detector := self._detectors.get(group)) is None or detector.onset is None:
            return Finding(None)  # it fired as another kind of rule, under the same name
        return Finding(self._score(detector.share_since_onset()), detector.onset.moment)

    def to_saved(self) -> SavedWatch:
        detectors = [(group, each.to_saved()) for group, each in self._detectors.items()]
        return SavedWatch(
            self.rule, moment=self._moment, judged=list(self._judged.items()), detectors=detectors
        )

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
