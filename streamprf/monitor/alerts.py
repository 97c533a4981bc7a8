"""Which alerts are firing, and what to say when that changes."""

from collections.abc import Iterable

from streamprf.monitor.lines import Line, Snapshot
from streamprf.monitor.plan import Group, Plan
from streamprf.state.format import Firing, Lead
from streamprf.text import quote


class Alerts:
    def __init__(self, plan: Plan, firing: Iterable[Firing] = (), lead: Lead | None = None) -> None:
        self._rules, self._group_by = {rule.name: rule for rule in plan.alerts}, plan.group_by
        self.firing = dict.fromkeys(each for each in firing if each[0] in self._rules)
        self.lead = lead

    def changes(self, snapshot: Snapshot, boundary: int | None = None) -> list[str]:
        if not self._rules:
            return []
        lines = {(line["window"], tuple(line["group"].values())): line for line in snapshot}
        now = dict.fromkeys((name, group) for (_, group), line in lines.items() for name in line["alerts"])
        if boundary is not None:
            now = self._in_turn(now, boundary, final=snapshot[0]["final"])
        changed = [
            *(each for each in self.firing if each not in now),
            *(each for each in now if each not in self.firing),
        ]
        self.firing = now
        return [
            self._told(name, group, lines.get((self._rules[name].window, group))) for name, group in changed
        ]

    def _in_turn(self, now: dict[Firing, None], boundary: int, *, final: bool) -> dict[Firing, None]:
        """A resumed run emits the boundaries that `lateness` held back, after a later moment was told of.

        They may tell of an alert that begins there, but neither clear one nor raise an ended one again.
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

    def _told(self, name: str, group: Group, line: Line | None) -> str:
        rule, firing = self._rules[name], (name, group) in self.firing
        whose = "".join(
            f" for {column}={quote(value)}" for column, value in zip(self._group_by, group, strict=False)
        )
        value = line and line.get(rule.metric)
        state = f"{rule.metric} is " + ("undefined" if value is None else f"{value:.4g}")
        state += f", below {rule.below:g}" if firing else ""
        return f"alert {name} {'is firing' if firing else 'has cleared'}{whose}: {state} ({_moment(line)})"


def _moment(line: Line | None) -> str:
    if line is None:
        return "its window is empty"
    return f"n {line['n']:,.0f}, at " + (line["time"] or f"event {line['events']:,}")
