"""Which alerts are firing, and when that changes."""

from collections.abc import Iterable
from typing import Literal

from streamprf.monitor.lines import Line
from streamprf.monitor.outputs import AlertEvent
from streamprf.monitor.plan import Group, Plan
from streamprf.state.format import Firing, Lead


class Alerts:
    def __init__(self, plan: Plan, firing: Iterable[Firing] = (), lead: Lead | None = None) -> None:
        self._rules, self._group_by = {rule.name: rule for rule in plan.alerts}, plan.group_by
        self.firing = dict.fromkeys(each for each in firing if each[0] in self._rules)
        self.lead = lead

    def changes(self, snapshot: list[Line], boundary: int | None = None) -> list[AlertEvent]:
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
            self._event(name, group, lines.get((self._rules[name].window, group), {}), snapshot[0])
            for name, group in changed
        ]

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

    def _event(self, name: str, group: Group, line: Line, first: Line) -> AlertEvent:
        """`line` is empty where the group has left the window."""
        rule, values = self._rules[name], dict(zip(self._group_by, group, strict=False))
        status: Literal["firing", "cleared"] = "firing" if (name, group) in self.firing else "cleared"
        return AlertEvent(
            rule, status, values, line.get(rule.metric), line.get("n"), first["time"], first["events"]
        )
