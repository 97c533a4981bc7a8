"""A rule that gives each snapshot's new events to a sequential test, one for each subject."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.labelling import OUTCOMES
from streamprf.aggregates.plan import ALL, WHOLE, Group
from streamprf.alerts.causes import Trials, TrialsSince
from streamprf.alerts.detector import Detectors, grown
from streamprf.alerts.events import Finding, moment_record, moment_text
from streamprf.alerts.watch import Idle, Subject, View, Watch, memories
from streamprf.counters.batch import Array
from streamprf.counters.tally import weight
from streamprf.explain.split import Cause, in_words
from streamprf.state.format import Memory, Moment, SavedRule, SavedWatch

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
_OVERDUE = 20  # times the usual number of events between a subject's trials


class SequentialWatch(Watch):
    is_steady = True

    def __init__(self, rule: SavedRule, counts: Aggregates, saved: SavedWatch | None) -> None:
        """A new rule judges only the events that come after `counts`."""
        super().__init__(rule, plan := counts.plan)
        self._by_cells = plan.task == "binary" or rule.label is not None or rule.each_class
        self._by_jaccard = self._by_cells and rule.metric == "f1"
        self._to_trials = np.array([[cell in side for side in TRIALS[rule.metric]] for cell in OUTCOMES], int)
        self._rows: dict[Subject, int] = {}  # each one's place among the tests
        self._subjects: list[Subject] = []  # by row
        self._tests, self._judged = Detectors(), np.zeros((0, 2), np.int64)  # the lifetime trials by then
        self._sees_groups_and_whole = bool(plan.group_by) and not rule.group
        self._since = defaultdict[str | None, TrialsSince](TrialsSince)  # by the subject's class
        self._moment = saved.moment if saved and saved.moment else Moment(counts.newest, 0)
        if saved and saved.moment:
            self._restore(saved)
        else:
            self.pass_over(counts)

    def take(self, view: View) -> None:
        if not view.is_periodic or not self._is_supported(view.bias):  # its trials wait
            return
        start, self._moment = self._moment, view.moment
        if self._plan.by_time and view.moment.time is not None:  # boundaries without events were skipped
            start = Moment(self._plan.cadence.start_of(view.moment.time - 1), start.events)
        rows, lifetime = self._lifetime(view.counters[ALL.name])
        news = lifetime - self._judged[rows]
        self._judged[rows] = lifetime + np.clip(-news, 0, _MOST_OWED)
        budget = self._budget(lifetime, view)
        has_news = (news > 0).any(1)
        rows, news = rows[has_news], np.maximum(news[has_news], 0)
        self._tests.last_trial[rows] = view.moment.events
        self._tests.step(rows, news, start, self._floors(rows), budget)
        if self._sees_groups_and_whole:
            self._note_groups(rows, news)

    def pass_over(self, other: Aggregates) -> None:
        """Counts that are merged in are another's past, which is no news."""
        counters = other.windows[ALL.name].groups
        self._moment = Moment(self._moment.time, self._moment.events + other.place_of(counters[WHOLE]))
        rows, lifetime = self._lifetime(counters)
        self._judged[rows] += lifetime

    def firing(self, view: View) -> Collection[Subject]:
        return [self._subjects[row] for row in np.flatnonzero(self._tests.firing).tolist()]

    def sees(self, subject: Subject, view: View) -> bool:
        """A rare subject often leaves a short window, so it has gone only once its trials are overdue."""
        if super().sees(subject, view):
            return True
        if subject not in self._rows or (onset := self._tests.onset(row := self._rows[subject])) is None:
            return False
        trials = int(self._tests.trials[row].sum()) - onset.successes - onset.failures
        last = int(self._tests.last_trial[row])
        usual_gap = (last - onset.moment.events) / trials
        return view.moment.events - last < _OVERDUE * usual_gap

    def onset(self, subject: Subject) -> Moment | None:
        onset = self._tests.onset(self._rows[subject]) if subject in self._rows else None
        return None if onset is None else onset.moment

    def to_saved(self) -> SavedWatch:
        saved = super().to_saved()
        saved.moment = self._moment
        return saved

    def _has_recovered(self, subject: Subject, view: View) -> bool:
        return subject in self._rows and bool(self._tests.trials[self._rows[subject]].any())

    def _finding(self, subject: Subject, view: View, metric: str, when: str, *, firing: bool) -> Finding:
        rule, row = self.rule, self._rows[subject]
        if (onset := self._tests.onset(row)) is None:  # a migration has begun its test again
            return Finding(f"{metric} shows no fall (at {when})")
        successes, failures = (self._tests.trials[row] - (onset.successes, onset.failures)).tolist()
        value, since = (
            self._score(successes / (successes + failures)),
            moment_text(moment_record(onset.moment)),
        )
        words = (
            f"{metric} {'has been' if firing else 'is back, and averaged'} {value:.4g} since about {since}"
        )
        if firing and rule.drop is None:
            words += f", below {rule.below:g}"
        elif firing:
            words += f", {f'more than {rule.drop:g} ' if rule.drop else ''}below its earlier level"
        more: dict[str, Any] = {}
        if firing and self._sees_groups_and_whole and subject[0] == WHOLE:
            cause = self._cause(subject[1], onset.successes + onset.failures)
            more["cause"] = cause and {"kind": cause.kind, "group": cause.part.group, "effect": cause.effect}
            words += f"; the main cause is that {in_words(cause)}" if cause else ""
        return Finding(f"{words} (at {when})", value=value, onset=onset.moment, more=more)

    def _note_groups(self, rows: Array, news: Array) -> None:
        by_class = defaultdict[str | None, dict[Group, Trials]](dict)
        for row, (successes, failures) in zip(rows.tolist(), news.tolist(), strict=True):
            group, label = self._subjects[row]
            by_class[label][group] = successes, failures
        for label, groups in by_class.items():
            if whole := groups.pop(WHOLE, None):
                row = self._rows[WHOLE, label]
                point = int(self._tests.trials[row].sum()) - sum(whole)
                self._since[label].add(groups, point, self._tests.points(row))

    def _cause(self, label: str | None, point: int) -> Cause | None:
        lifetime = {
            group: (successes, failures)
            for (group, own), (successes, failures) in zip(
                self._subjects, self._tests.trials.tolist(), strict=True
            )
            if group != WHOLE and own == label
        }
        cost = 0.5 if self._by_jaccard else 1  # of a failure; F1 is TP / (TP + (FP + FN) / 2)
        return self._since[label].cause(
            point, self._plan.group_by, lifetime, lambda hits, misses: (hits, hits + cost * misses)
        )

    def _idle(self) -> Idle | None:
        rows = np.flatnonzero(self._tests.trials.any(1))
        if not len(rows) and self._judged.any():
            return Idle("it passes over the counts that it began with, such as a merge's or an earlier run's")
        if not len(rows):
            return Idle("no periodic snapshot has brought it a trial; wait for more events, or shorten every")
        if (self._floors(rows) > 0).any():
            return None
        if np.isnan(self._tests.level).all():
            return Idle(
                "it is still learning the score's level; wait for more events, or give it a floor", False
            )
        return Idle("the score's level is no higher than drop; lower that", False)

    def _memories(self) -> dict[str | None, Memory]:
        found = defaultdict[str | None, Memory](Memory)
        for ((group, label), row), (successes, failures) in zip(
            self._rows.items(), self._judged.tolist(), strict=True
        ):
            found[label].judged.append((group, (successes, failures)))
            if self._tests.trials[row].any():
                found[label].detectors.append((group, self._tests.to_saved(row)))
        for label, since in self._since.items():
            found[label].since = since.to_saved()
        return found

    def _restore(self, saved: SavedWatch) -> None:
        judged = {(group, label): trials for label, each in memories(saved) for group, trials in each.judged}
        tests = {(group, label): test for label, each in memories(saved) for group, test in each.detectors}
        for row, trials in zip(self._rows_of(judged), judged.values(), strict=True):
            self._judged[row] = trials
        for row, test in zip(self._rows_of(tests), tests.values(), strict=True):
            self._tests.restore(row, test)
        self._since.update((label, TrialsSince(each.since)) for label, each in memories(saved))

    def _rows_of(self, subjects: Collection[Subject]) -> Array:
        rows = np.array([self._rows.setdefault(each, len(self._rows)) for each in subjects], np.intp)
        if (size := len(self._rows)) > len(self._judged):
            self._judged = grown(self._judged, size, 0)
            self._tests.grow_to(size)
            self._subjects = list(self._rows)
        return rows

    def _lifetime(self, counters: dict[Group, Any]) -> tuple[Array, Array]:
        """Each subject's row, and its successes and failures."""
        cells: dict[Subject, Any] = {}
        for group in filter(self.covers, counters):
            cells |= self._cells(group, counters[group])
        flat = [weight(tally) for each in cells.values() for tally in each]
        return self._rows_of(cells), np.array(flat, np.int64).reshape(-1, 4) @ self._to_trials

    def _cells(self, group: Group, counter: Any) -> dict[Subject, Any]:
        if self.rule.each_class:
            return {(group, label): cells for label, cells in counter.tallies_by_class().items()}
        if self._by_cells:
            label = self.rule.label
            return {
                (group, None): (
                    self._plan.champion(counter) if label is None else counter.of_class(label)
                ).tallies()
            }
        # The score is the share of events that are wholly right, so each of the others is one failure.
        right, failure = round(counter.accuracy() * counter.n), TRIALS[self.rule.metric][1][0]
        return {(group, None): [{"tp": right, failure: counter.n - right}.get(cell, 0) for cell in OUTCOMES]}

    def _budget(self, lifetime: Array, view: View) -> float:
        """Each test's, in its own trials. The rule's is in events, and an event may be a trial in many."""
        assert self.rule.false_alarm_every is not None
        tests_of_an_event = 2.0 if self._sees_groups_and_whole else 1.0  # its group's, and the whole stream's
        if self.rule.each_class:
            events = sum(each.n for group, each in view.counters[ALL.name].items() if self.covers(group))
            tests_of_an_event *= max(int(lifetime.sum()) / max(events, 1), 1)
        return self.rule.false_alarm_every * tests_of_an_event

    def _floors(self, rows: Array) -> Array:
        rule = self.rule
        floors = (
            np.full(len(rows), rule.below)
            if rule.drop is None
            else self._score(self._tests.level[rows]) - rule.drop
        )
        return floors / (2 - floors) if self._by_jaccard else floors

    def _score(self, share: Any) -> Any:
        return 2 * share / (1 + share) if self._by_jaccard else share
