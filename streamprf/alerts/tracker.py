"""Which alerts are firing, and when that changes."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import UNSET

from streamprf.aggregates.aggregates import Aggregates, CountersByWindow
from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import Group
from streamprf.alerts.bounds import BoundWatch
from streamprf.alerts.events import AlertEvent, moment_record
from streamprf.alerts.sequential import SequentialWatch
from streamprf.alerts.watch import Lines, Watch
from streamprf.state.format import Firing, Lead, Moment, Progress, SavedRule, SavedWatch
from streamprf.text import quote


class Alerts:
    def __init__(self, counts: Aggregates, was: Progress | None = None) -> None:
        self._plan, was = counts.plan, was or Progress()
        saved = {_subject(each.rule): each for each in was.watches}
        self._watches: dict[str, Watch] = {
            rule.name: BoundWatch(rule, counts.plan, saved.get(_subject(rule)))
            if rule.false_alarm_every is None
            else SequentialWatch(rule, counts, saved.get(_subject(rule)))
            for rule in counts.plan.alerts
        }
        # The alerts that were last announced as firing.
        self.firing = dict.fromkeys(each for each in was.firing if each[0] in self._watches)
        self.lead = was.lead
        self.changed = True  # since the last commit, which resets it
        for name, watch in self._watches.items():
            old = saved.get(_subject(watch.rule))
            if isinstance(watch, BoundWatch) and old and old.rule != watch.rule:
                watch.keep_firing([group for rule, group in self.firing if rule == name])

    def saved_watches(self) -> list[SavedWatch]:
        """Those that remember something, or that fire."""
        saved = (each.to_saved() for each in self._watches.values())
        firing = {name for name, _ in self.firing}
        return [each for each in saved if each != SavedWatch(each.rule) or each.rule.name in firing]

    def pass_over(self, other: Aggregates) -> None:
        """These counts are being merged in."""
        self.changed = True
        for watch in self._watches.values():
            if isinstance(watch, SequentialWatch):
                watch.pass_over(other)

    def advance(self, snapshot: list[Line], counters: CountersByWindow, time: int | None) -> None:
        """Let the rules that remember take a periodic snapshot into account."""
        self.changed = True
        for watch, lines in self._with_lines(snapshot):
            watch.advance(lines, counters, Moment(time, snapshot[0]["events"]))

    def mark(self, snapshot: list[Line], counters: CountersByWindow) -> None:
        """List on each line the rules that fire for it, and the sequential ones' onsets."""
        has_onsets = any(isinstance(each, SequentialWatch) for each in self._watches.values())
        for line in snapshot if self._watches else ():
            line |= {"alerts": [], "onsets": {}} if has_onsets else {"alerts": []}
        for watch, lines in self._with_lines(snapshot):
            for group in filter(lines.__contains__, watch.firing(lines, counters)):
                lines[group]["alerts"].append(watch.rule.name)
                if onset := watch.finding(group, lines[group], firing=True).onset:
                    lines[group]["onsets"][watch.rule.name] = moment_record(onset)

    def changes(self, snapshot: list[Line], boundary: int | None = None) -> list[AlertEvent]:
        """Take marked lines as told, and give what they change."""
        if not self._watches:
            return []
        self.changed = True
        lines = {(line["window"], _group_of(line)): line for line in snapshot}
        now = dict.fromkeys((name, group) for (_, group), line in lines.items() for name in line["alerts"])
        if boundary is not None:
            now = self._in_turn(now, boundary, final=snapshot[0]["final"])
        for name, watch in self._watches.items():
            if watch.is_steady:  # its verdict ignores the lines, so it holds for a group that has none
                steady = dict.fromkeys((name, group) for group in watch.firing({}, {}))
                now = {each: None for each in now if each[0] != name or each in steady} | steady
            elif isinstance(watch, BoundWatch) and not self._plan.is_periodic:
                watch.hold([group for rule, group in now if rule == name])
        changed = [
            *(each for each in self.firing if each not in now),
            *(each for each in now if each not in self.firing),
        ]
        self.firing = now
        return [
            self._event(name, group, lines.get((self._watches[name].rule.window, group)), snapshot[0])
            for name, group in changed
        ]

    def unmet(self, counts: Aggregates) -> Iterator[str]:
        """Warnings about rules whose silence says nothing about the score."""
        for watch in self._watches.values() if counts.size else ():
            rule = watch.rule
            if rule.group and not any(map(watch.covers, counts.groups)):
                yield f"alert {rule.name} has judged nothing: no event is in {quote(dict(rule.group))}"
            elif rule.label is not None and rule.label not in counts.classes:
                yield f"alert {rule.name} has judged nothing: no event has the class {quote(rule.label)}"
            elif isinstance(watch, SequentialWatch) and (reason := watch.why_idle()):
                yield f"alert {rule.name} has judged nothing: {reason}"

    def _with_lines(self, snapshot: list[Line]) -> Iterator[tuple[Watch, Lines]]:
        for watch in self._watches.values():
            yield watch, {_group_of(line): line for line in snapshot if line["window"] == watch.rule.window}

    def _in_turn(self, now: dict[Firing, None], boundary: int, *, final: bool) -> dict[Firing, None]:
        """What counts as firing, given that snapshots can come out of order.

        A closing snapshot stands ahead of the boundaries that `lateness` holds back, which the next run
        then emits. Those may raise a new alert, but neither clear one nor raise an ended one again.
        """
        lead = self.lead
        if final:
            self.lead = Lead(boundary, lead.behind if lead else list(self.firing))
        elif lead and boundary < lead.time:
            self.lead = Lead(lead.time, list(now))
            return self.firing | {each: None for each in now if each not in lead.behind}
        else:
            self.lead = None
        return now

    def _event(self, name: str, group: Group, line: Line | None, first: Line) -> AlertEvent:
        """There is no `line` where the group has left the window."""
        watch, firing = self._watches[name], (name, group) in self.firing
        status: Literal["firing", "cleared"] = "firing" if firing else "cleared"
        values = dict(zip(self._plan.group_by, group, strict=False))
        value, onset, unsure = watch.finding(group, line, firing=firing)
        n = line["n"] if line else None
        return AlertEvent(watch.rule, status, values, value, n, first["time"], first["events"], onset, unsure)


def _subject(rule: SavedRule) -> tuple[Any, ...]:
    """A rule keeps what it remembers for as long as these stay. Its bounds and its budget may change."""
    watched = rule.name, rule.metric, rule.label, rule.group, rule.above is UNSET
    return *watched, rule.window if rule.false_alarm_every is None else rule.drop is None


def _group_of(line: Line) -> Group:
    return tuple(line["group"].values())
