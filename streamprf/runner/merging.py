"""The sum of the shards that runs and monitors have saved."""

from collections.abc import Sequence

from msgspec.structs import replace

from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.plan import ALL, Plan
from streamprf.errors import UserError
from streamprf.runner import saved, settings
from streamprf.state import document
from streamprf.state.format import SavedRule
from streamprf.state.shards import Found
from streamprf.text import quote


def add_up(saves: Sequence[Found]) -> Aggregates:
    """As in a sum of monitors, each one's labels meet the others' predictions."""
    newest = max(saves, key=lambda found: found.shard.saved)  # its betas and average apply
    for found in saves:
        _check_fits(found, newest)
    plan = Plan.of(saved.saved_run(newest).plan)
    windows = tuple(window for window in plan.windows if not window.follows_order)
    plan = replace(plan, windows=windows or (ALL,), alerts=_rules(saves))
    total, counts = saved.stream_of(saves[0]), Aggregates(plan)
    with document.blaming(saves[0].place):
        counts.merge(total.counts)
    total.carry_on(counts)
    for found in saves[1:]:
        with document.blaming(found.place):
            total.merge(saved.stream_of(found))
    return total.counts


def _rules(saves: Sequence[Found]) -> tuple[SavedRule, ...]:
    """Those of every shard, so that a gate does not hang on which ended last. Of one name, the newest."""
    in_order = sorted(saves, key=lambda found: found.shard.saved)
    rules = {rule.name: rule for found in in_order for rule in saved.saved_run(found).plan.alerts}
    return tuple(rules.values())


def _check_fits(found: Found, newest: Found) -> None:
    run, latest = saved.saved_run(found), saved.saved_run(newest)
    ours, theirs = (settings.for_merging(each.counting, Plan.of(each.plan)) for each in (run, latest))
    if key := settings.unlike(ours, theirs):
        raise UserError(
            f"{found.place} was counted with {key}: {quote(run.counting.get(key))} and {newest.place} "
            f"with {quote(latest.counting.get(key))}; only shards with the same settings merge"
        )
    if found.shard.monitor and (refusal := found.shard.monitor.get("refusal")):
        raise UserError(f"{found.place}: {refusal}")
