"""Read saved states as the counts of one run, for `merge`, `plot` and `report`."""

import re
from collections.abc import Sequence

from streamprf.aggregates import saved as saved_counts
from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.plan import ALL, SWEEP, WHOLE, Plan, WindowSpec
from streamprf.counters.paired import PairedCounter
from streamprf.counters.threshold import ThresholdCounter
from streamprf.errors import UserError
from streamprf.runner import merging, saved
from streamprf.sinks.terminal import Terminal
from streamprf.state import document, saving, shards
from streamprf.state.shards import Found
from streamprf.text import quote
from streamprf.timing import format_instant
from streamprf.windows.base import Window

HAS_NO_HISTORY = "a state is a single snapshot, so --since and --until take no events out of it"


def is_state(file: str) -> bool:
    with open(file, "rb") as opened:
        head = opened.read(4096)
    return bool(re.match(rb'\s*\{\s*"(format|version|crc32|checkpoint|shards)"', head))  # a state's members


def choose(paths: Sequence[str], terminal: Terminal) -> list[Found]:
    kept, aside = shards.choose(saving.find_shards(paths))
    latest = {found.shard.name: found for found in kept}
    for shard, place in aside:
        winner = latest.get(shard.name)
        which = "the same" if winner and winner.shard.saved == shard.saved else "a later"
        instead = f"{which} save of it is in {winner.place}" if winner else "another shard includes it"
        terminal.say(
            f"set aside shard {quote(shard.name)} in {place}, saved {format_instant(shard.saved)}: {instead}"
        )
    return kept


def add_up(saves: Sequence[Found], terminal: Terminal) -> Aggregates:
    """The states of runs, or else those of counters and windows, as one run's counts."""
    plain = [found for found in saves if found.shard.run is None]
    if plain and len(plain) < len(saves):
        run = next(found for found in saves if found.shard.run is not None)
        raise UserError(
            f"{run.place} is a run's state and {plain[0].place} is a counter's; merge each kind on its own"
        )
    total = _of_counters(saves, terminal) if plain else merging.add_up(saves)
    shards.check_apart(saves)
    if len(saves) > 1 and total.totals.get("pending") and total.totals.get("unmatched"):
        for shard, place in saves:
            if shard.join is None and shard.monitor is None:
                terminal.warn_once(
                    f"{place} is from an earlier release and lacks its waiting ids, so they stay unpaired; "
                    "merge each run's own state, with its .join.sqlite beside it"
                )
    return total


def counts_of(saves: Sequence[Found], terminal: Terminal) -> Aggregates:
    """A lone shard keeps the windows that count events, which a merge leaves out."""
    if len(saves) > 1:
        return add_up(saves, terminal)
    run = saved.saved_run(saves[0])
    with document.blaming(saves[0].place):
        return saved_counts.decode(run.counts, Plan.of(run.plan))


def has_fair_labels(counts: Aggregates) -> bool:
    """Whether the labelled events stand for all, so that their matrix and their curves can be shown."""
    plan, lifetime = counts.plan, counts.windows[ALL.name].groups[WHOLE]
    has_none = plan.counts_predictions and not plan.labelled(lifetime).n
    return not (plan.audit or counts.bias() or has_none)


def _of_counters(saves: Sequence[Found], terminal: Terminal) -> Aggregates:
    try:
        total = saving.add_up(saves)
    except (TypeError, ValueError) as error:
        raise UserError(str(error)) from None
    counter = total.counter if isinstance(total, Window) else total
    sweep = None
    if isinstance(counter, ThresholdCounter):
        sweep, threshold = counter, min(counter.threshold_grid(), key=lambda each: abs(each - 0.5))
        counter = sweep.at(threshold)
        terminal.say(f"the counts of the scores are those at threshold {threshold:g}")
    # A saved window is shown under its own name, but as a lifetime count: it holds no older events.
    window = WindowSpec(total.window_name(), "all") if isinstance(total, Window) else ALL
    paired = isinstance(counter, PairedCounter)
    counts = Aggregates(Plan(task="binary" if paired else counter.TASK, windows=(window,), paired=paired))
    for each in ALL, window:
        counts.windows[each.name].groups[WHOLE] = counter
    if sweep:
        counts.windows[SWEEP.name].groups[WHOLE], counts.scored = sweep, True
    return counts
