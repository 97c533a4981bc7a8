"""Which alerts are firing, and what to say when that changes."""

from collections.abc import Iterable

from streamprf.engine.lines import Line, Snapshot
from streamprf.engine.plan import Group, Plan
from streamprf.text import quote

Firing = tuple[str, Group]


class Alerts:
    def __init__(self, plan: Plan, firing: Iterable[Firing] = ()) -> None:
        self._rules, self._group_by = {rule.name: rule for rule in plan.alerts}, plan.group_by
        self.firing = dict.fromkeys(each for each in firing if each[0] in self._rules)

    def changes(self, snapshot: Snapshot) -> list[str]:
        if not self._rules:
            return []
        lines = {(line["window"], tuple(line["group"].values())): line for line in snapshot}
        now = dict.fromkeys((name, group) for (_, group), line in lines.items() for name in line["alerts"])
        changed = [
            *(each for each in self.firing if each not in now),
            *(each for each in now if each not in self.firing),
        ]
        self.firing = now
        return [
            self._told(name, group, lines.get((self._rules[name].window, group))) for name, group in changed
        ]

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
