"""Which alerts are firing, and when that changes.

Every kind of rule gives verdicts. An alert starts with the verdict `firing`, and ends with any other, which
is its reason. Without a verdict it stays as it is.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import UNSET

from streamprf.aggregates.aggregates import Aggregates, CountersByWindow
from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import ALL, WHOLE, Group
from streamprf.alerts import builtin
from streamprf.alerts.bounds import BoundWatch
from streamprf.alerts.events import AlertEvent, Finding, Verdict, for_group, moment_record
from streamprf.alerts.sequential import SequentialWatch
from streamprf.alerts.watch import Idle, Subject, View, Watch
from streamprf.state.format import Firing, Lead, Moment, Progress, SavedRule, SavedWatch
from streamprf.text import quote


class Alerts:
    def __init__(self, counts: Aggregates, was: Progress | None = None) -> None:
        self._counts, self._plan, was = counts, counts.plan, was or Progress()
        self.firing = dict.fromkeys(was.firing)  # as it was last told
        self.lead = was.lead
        self.changed = True  # since the last commit, which resets it
        self._events = counts.place_of(counts.windows[ALL.name].groups[WHOLE])  # at the last snapshot
        self._doubts = builtin.Doubts()
        self._untold = self._end_removed_rules(was)
        saved = {_identity(each.rule): each for each in was.watches}
        self._watches: list[Watch] = [
            BoundWatch(rule, counts.plan, saved.get(_identity(rule)), self._told(rule.name))
            if rule.false_alarm_every is None
            else SequentialWatch(rule, counts, saved.get(_identity(rule)))
            for rule in counts.plan.alerts
        ]

    def saved_watches(self) -> list[SavedWatch]:
        """Those that remember something, or that fire."""
        saved = (each.to_saved() for each in self._watches)
        return [each for each in saved if each != SavedWatch(each.rule) or self._told(each.rule.name)]

    def pass_over(self, other: Aggregates) -> None:
        """These counts are being merged in."""
        self.changed = True
        self._events += other.place_of(other.windows[ALL.name].groups[WHOLE])
        for watch in self._watches:
            if isinstance(watch, SequentialWatch):
                watch.pass_over(other)

    # Rules on scores

    def mark(self, lines: list[Line], counters: CountersByWindow) -> None:
        """List on each line the alerts that fire for it, and change nothing else."""
        self._begin_marks(lines)
        for watch, view in self._views(lines, counters, None, periodic=False):
            told = self._told(watch.rule.name)
            _mark(watch, view, dict.fromkeys(told, "firing") | watch.verdicts(view, told))

    def take(
        self, lines: list[Line], counters: CountersByWindow, time: int | None, *, periodic: bool
    ) -> list[AlertEvent]:
        """Judge a snapshot for good, mark its lines, and give what it changes."""
        events, was_firing, found = self.take_untold(), list(self.firing), list[Firing]()
        lead = self.lead if self.lead and periodic and time is not None and time < self.lead.time else None
        self._begin_marks(lines)
        for watch, view in self._views(lines, counters, time, periodic=periodic):
            watch.take(view)
            told = self._told(watch.rule.name)
            verdicts = watch.verdicts(view, told)
            # What only a closing snapshot raised is no part of a periodic one, so restarts change none.
            _mark(watch, view, verdicts if periodic else dict.fromkeys(told, "firing") | verdicts)
            found += [Firing(watch.rule.name, *each) for each in verdicts if verdicts[each] == "firing"]
            events += self._tell_verdicts(watch, view, verdicts, None if watch.is_steady else lead)
            self.changed = True
        if periodic:
            self.lead = lead and Lead(lead.time, found)
        elif self._watches and self._plan.by_time and time is not None:
            self.lead = Lead(time, self.lead.behind if self.lead else was_firing)
        self._events = max(self._events, lines[0]["events"])
        return events

    def idle(self) -> Iterator[tuple[Watch, Idle]]:
        """The rules whose silence says nothing about the score."""
        for watch in self._watches:
            if idle := watch.idle(self._counts):
                yield (
                    watch,
                    idle._replace(reason=f"alert {watch.rule.name} has judged nothing: {idle.reason}"),
                )

    def unjudged(self) -> Iterator[str]:
        """What the other rules leave open at the end."""
        for watch in self._watches:
            for subject, reason in () if watch.idle(self._counts) else watch.unjudged():
                yield f"alert {self.describe(Firing(watch.rule.name, *subject))} is left open: {reason}"

    # Alerts that do not wait for a snapshot

    def take_untold(self) -> list[AlertEvent]:
        """The ends of the alerts whose rules were removed."""
        events, self._untold = self._untold, []
        return events

    def take_silences(self, now: int, since: Mapping[str, int]) -> list[AlertEvent]:
        """For the feeds in `since`, which has the time from which each has been silent."""
        rules = (rule for rule in self._plan.silences if rule.feed in since)
        return self._tell(
            {Firing(rule.name, WHOLE): builtin.silence(rule, now - since[rule.feed]) for rule in rules}, now
        )

    def take_doubts(self, doubts: Mapping[str, str], rows: int, now: int) -> list[AlertEvent]:
        """`doubts` has the text for each key in doubt, now that so many rows have been judged."""
        told = [key for _, key in self._told(builtin.DOUBT) if key]
        found = self._doubts.verdicts(doubts, told, rows)
        return self._tell({Firing(builtin.DOUBT, WHOLE, key): each for key, each in found.items()}, now)

    def describe(self, alert: Firing) -> str:
        label = "" if alert.label is None else f" for class {quote(alert.label)}"
        return f"{alert.name}{for_group(self._values(alert.group))}{label}"

    # The state machine

    def _turns(self, alert: Firing, verdict: Verdict) -> bool:
        """Take a verdict, and say whether it starts or ends the alert."""
        if (verdict == "firing") == (alert in self.firing):
            return False
        if verdict == "firing":
            self.firing[alert] = None
        else:
            del self.firing[alert]
        self.changed = True
        return True

    def _tell(self, found: Mapping[Firing, tuple[Verdict, Finding]], time: int | None) -> list[AlertEvent]:
        events = []
        for alert, (verdict, finding) in found.items():
            if self._turns(alert, verdict):
                events.append(self._event(alert, verdict, Moment(time, self._counts.place), finding))
        return events

    def _tell_verdicts(
        self, watch: Watch, view: View, verdicts: Mapping[Subject, Verdict], lead: Lead | None
    ) -> Iterator[AlertEvent]:
        """The ends come first.

        A closing snapshot may `lead` the boundaries that `lateness` holds back, which the next run then
        emits. Those may raise a new alert, but neither end one nor raise an ended one again.
        """
        for subject in sorted(verdicts, key=lambda each: verdicts[each] == "firing"):
            alert, verdict = Firing(watch.rule.name, *subject), verdicts[subject]
            is_outdated = lead and (verdict != "firing" or alert in lead.behind)
            if not is_outdated and self._turns(alert, verdict):
                yield self._event(alert, verdict, view.moment, watch.finding(subject, view, verdict))

    def _event(self, alert: Firing, verdict: Verdict, moment: Moment, finding: Finding) -> AlertEvent:
        return AlertEvent(self._plan.name, alert.name, verdict, self._values(alert.group), moment, finding)

    def _end_removed_rules(self, was: Progress) -> list[AlertEvent]:
        """A rule that watches something else under its old name is another rule."""
        old, rules = {each.rule.name: each.rule for each in was.watches}, self._plan.alerts
        kept = {rule.name for rule in rules if _identity(old.get(rule.name, rule)) == _identity(rule)}
        kept |= {builtin.DOUBT, *(rule.name for rule in self._plan.silences)} - old.keys()
        found = {
            each: builtin.removal(each, old.get(each.name)) for each in self.firing if each.name not in kept
        }
        return self._tell(found, self._counts.newest)

    def _told(self, name: str) -> list[Subject]:
        return [(each.group, each.label) for each in self.firing if each.name == name]

    def _values(self, group: Group) -> dict[str, str | None]:
        return dict(zip(self._plan.group_by, group, strict=False))

    def _views(
        self, lines: list[Line], counters: CountersByWindow, time: int | None, *, periodic: bool
    ) -> Iterator[tuple[Watch, View]]:
        moment, bias = Moment(time, lines[0]["events"]), self._counts.bias()
        for watch in self._watches:
            own = {
                tuple(line["group"].values()): line for line in lines if line["window"] == watch.rule.window
            }
            yield watch, View(own, counters, moment, periodic, moment.events > self._events, bias)

    def _begin_marks(self, lines: list[Line]) -> None:
        """Give every line the keys that the rules need. The first one lists the alerts on feeds."""
        plan = self._plan
        has_onsets = any(rule.false_alarm_every for rule in plan.alerts)
        has_classes = any(rule.each_class for rule in plan.alerts)
        if not (plan.alerts or plan.silences):
            return
        for line in lines:
            line["alerts"] = []
            if has_onsets:
                line["onsets"] = {}
            if has_classes:
                line["alert_classes"] = {}
        if plan.silences:
            lines[0]["alerts"] += [rule.name for rule in plan.silences if self._told(rule.name)]


def _mark(watch: Watch, view: View, verdicts: Mapping[Subject, str]) -> None:
    name = watch.rule.name
    for (group, label), verdict in verdicts.items():
        if verdict == "firing" and (line := view.lines.get(group)):
            if name not in line["alerts"]:
                line["alerts"].append(name)
            if label is not None:
                line["alert_classes"].setdefault(name, []).append(label)
            if onset := watch.onset((group, label)):
                line["onsets"].setdefault(name, moment_record(onset))


def _identity(rule: SavedRule) -> tuple[Any, ...]:
    """A rule keeps what it remembers for as long as these stay. Its bounds and its budget may change."""
    watched = rule.name, rule.metric, rule.label, rule.each_class, rule.group, rule.above is UNSET
    return *watched, rule.window if rule.false_alarm_every is None else rule.drop is None
