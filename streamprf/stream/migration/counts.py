"""Fit a stream's counts and waiting ids to another plan."""

from collections.abc import Iterator

from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.digest import Digest, Reducer
from streamprf.aggregates.plan import WHOLE, WITHDRAWN, Plan
from streamprf.counters.batch import Array
from streamprf.join.pairing import Join
from streamprf.stream.migration.groups import Regrouping
from streamprf.stream.migration.ordered import OrderedMigration
from streamprf.stream.migration.timed import TimedMigration

Sources = dict[str, str | None]  # for each window, the old one that filled it; None if it starts empty


def migrate_counts(old: Aggregates, plan: Plan, join: Join | None) -> tuple[Aggregates, Sources]:
    """`old` is used up, and `join` is changed in place."""
    regroup = Regrouping(old.plan.group_by, plan.group_by)
    # Pairs that may yet be corrected are counted anew, so that a correction finds each in its own tick.
    correctable = join.correctable() if join else {}
    for counted_by, slots in correctable.items():
        for digest in _digests(join, slots, old.plan):
            old.remove(digest, counted_by=counted_by)
    new, sources = _refilled(old, plan, regroup)
    if join:
        join.ledger.regroup(regroup)
        for counted_by, slots in correctable.items():
            join.ledger.column("counted_by")[slots] = counted_by or old.size
            for digest in _digests(join, slots, plan):
                new.add(digest, again=True, counted_by=counted_by or old.size)
    for group, counter in new.lifetime().items():
        new.note(group, counter.to_cells())
    return new, sources


def _refilled(old: Aggregates, plan: Plan, regroup: Regrouping) -> tuple[Aggregates, Sources]:
    new = Aggregates(plan)
    new.size, new.newest, new.totals = old.size, old.newest, old.totals
    new.scored |= old.scored
    timed, ordered = TimedMigration(old, new, regroup), OrderedMigration(old, new, regroup)
    sources: Sources = {}
    for name in (each.name for each in plan.counted):
        window = new.windows[name]
        source = (ordered if window.definition.follows_order else timed).fill(window)
        sources[name] = source.definition.name if source else None
        if source:
            inherited = {group: max(each) for group, each in regroup.heirs(source.since.items()).items()}
            window.since = inherited | window.since
        elif old.size:
            window.since = {WHOLE: old.size}
    ordered.move_marks()
    if plan.corrects and old.plan.corrects:
        for group, counter in old.windows[WITHDRAWN.name].groups.items():
            if group or not old.plan.group_by:
                new.windows[WITHDRAWN.name].add(0, regroup(group), counter.to_cells())
    return new, sources


def _digests(join: Join | None, slots: Array, plan: Plan) -> Iterator[Digest]:
    assert join is not None
    reducer = Reducer(plan)
    for run in join.ledger.events(slots, label_time=join.rules.label_time).without_gaps():
        yield reducer.digest(reducer.keyed(run))
