"""What becomes of each group when `group_by` changes, in the counts and in the alerts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec.structs import replace

from streamprf.aggregates.plan import WHOLE, Group, Plan
from streamprf.state.format import Firing, Lead, Memory, Progress

M = TypeVar("M", bound=Memory)
P = TypeVar("P", bound=Progress)
T = TypeVar("T")


@dataclass(frozen=True)
class Regrouping:
    old: tuple[str, ...]
    new: tuple[str, ...]

    def __call__(self, group: Group) -> Group:
        """The new group of an event.

        >>> Regrouping(("model", "host"), ("region", "model"))(("v2", "web1"))
        (None, 'v2')
        """
        values = dict(zip(self.old, group, strict=False))
        return tuple(map(values.get, self.new))

    def parts(self, by_group: dict[Group, T]) -> dict[Group, T]:
        """Those that hold each event once: the groups, or without any the whole stream."""
        return {group: each for group, each in by_group.items() if bool(group) == bool(self.old)}

    def sources(self, groups: Iterable[Group]) -> dict[Group, list[Group]]:
        """For the whole stream and each new group, the old ones that it is the sum of."""
        found: dict[Group, list[Group]] = {}
        for group in groups:
            if group == WHOLE:
                found[WHOLE] = [WHOLE]
            if self.new and bool(group) == bool(self.old):
                found.setdefault(self(group), []).append(group)
        return found

    def heirs(self, pairs: Iterable[tuple[Group, T]]) -> dict[Group, list[T]]:
        """What was known of the whole stream stays with it, and what was known of a group goes with that."""
        found: dict[Group, list[T]] = {}
        for group, each in pairs:
            if self.new or not group:
                found.setdefault(group and self(group), []).append(each)
        return found


def migrate_progress(was: P, old: Plan, new: Plan, newest: int | None, groups: Iterable[Group]) -> P:
    """The alerts under their new groups. `groups` are all that have had events."""
    regroup, lead = Regrouping(old.group_by, new.group_by), None
    if was.lead and new.by_time and newest is not None:
        is_same = old.by_time and old.cadence is new.cadence
        time = was.lead.time if is_same else min(was.lead.time, new.cadence.after(newest))
        lead = Lead(time, _firing(was.lead.behind, regroup))
    merged = {group for group, sources in regroup.sources(groups).items() if len(sources) > 1}
    watches = [
        replace(
            _memory(watch, regroup, merged),
            classes={label: _memory(each, regroup, merged) for label, each in watch.classes.items()},
        )
        for watch in was.watches
    ]
    changes: dict[str, Any] = {"firing": _firing(was.firing, regroup), "lead": lead, "watches": watches}
    return replace(was, **changes)


def _firing(firing: list[Firing], regroup: Regrouping) -> list[Firing]:
    """A merged group fires if a part did, until a snapshot clears it."""
    heirs = regroup.heirs((each.group, each) for each in firing)
    return list(
        dict.fromkeys(each._replace(group=group) for group, alerts in heirs.items() for each in alerts)
    )


def _memory(watch: M, regroup: Regrouping, merged: set[Group]) -> M:
    """Sequential tests cannot be added up, so a merged group's begins again, with the trials to come."""
    judged = dict(watch.judged)
    return replace(
        watch,
        since=watch.since if regroup.old == regroup.new else (),
        streaks=[(group, max(streaks)) for group, streaks in regroup.heirs(watch.streaks).items()],
        judged=[
            (group, (sum(judged[each][0] for each in parts), sum(judged[each][1] for each in parts)))
            for group, parts in regroup.sources(judged).items()
        ],
        detectors=[
            (group, each[0]) for group, each in regroup.heirs(watch.detectors).items() if group not in merged
        ],
    )
