"""Merge saved states into the counts of the whole."""

import json
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from streamprf.counters.labels import Label
from streamprf.counters.paired import PairedCounter
from streamprf.counters.threshold import ThresholdCounter
from streamprf.errors import ConfigError, UserError
from streamprf.monitor import saved as saved_counts
from streamprf.monitor.aggregates import Aggregates
from streamprf.monitor.engine import Engine
from streamprf.monitor.plan import ALL, SWEEP, WHOLE, Limits, Plan, WindowSpec
from streamprf.runner import guards, resume
from streamprf.sinks.printing import PrintedSnapshots
from streamprf.sinks.terminal import Terminal
from streamprf.state import document, saving, shards
from streamprf.state.atomic import replace_file
from streamprf.state.format import Document, SavedRun
from streamprf.state.shards import Found
from streamprf.text import encodable, quote
from streamprf.timing import format_instant
from streamprf.windows.base import Window


def merge(paths: Sequence[str], target: str | None, terminal: Terminal) -> None:
    """Print the closing snapshot of the whole, and save it if there is a target."""
    if target:
        _check_target(target)
    saves = choose(paths, terminal)
    counts = add_up(saves, terminal)
    plan = counts.plan
    if left_out := _ordered_windows(saves[0]):
        terminal.say(f"left out {', '.join(left_out)}: they count events, and shards share no order")
    engine = Engine(counts, Limits())
    snapshot = engine.closing()
    for line in snapshot.lines:
        if "classes" in line:
            line["classes"] = dict(zip(_as_keys(line["classes"]), line["classes"].values(), strict=True))
    if target:  # the shards stay apart in it, so that a later merge can still count each once
        replace_file(Path(target), document.to_text(Document([found.shard for found in saves])).encode())
    for warning in engine.warnings:
        terminal.warn(warning)
    printer = PrintedSnapshots(terminal, plan)
    printer.stage(snapshot)
    printer.deliver()


def _as_keys(labels: Collection[Label]) -> list[str]:
    """A library counter's labels as JSON keys. Where text and a number would look alike, text is quoted."""
    plain = [encodable(label) if isinstance(label, str) else json.dumps(label) for label in labels]
    return plain if len(set(plain)) == len(plain) else list(map(json.dumps, labels))


def _ordered_windows(found: Found) -> list[str]:
    windows = Plan.of(resume.saved_run(found).plan).windows if found.shard.run is not None else ()
    return [window.name for window in windows if window.follows_order]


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
    return _of_counters(saves, terminal) if plain else _of_runs(saves, terminal)


def _check_target(path: str) -> None:
    """Only saved counts may be replaced: not a run's checkpoint, and no other file of the user's."""
    guards.check_writable(path)
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    try:
        what = "a run's checkpoint" if document.read(path).checkpoint is not None else None
    except UserError:
        what = "no state that this release can read"
    if what:
        raise ConfigError(f"{path} is {what}, and the merge would destroy it; give --state another path")


def _of_runs(saves: Sequence[Found], terminal: Terminal) -> Aggregates:
    runs = [(found, resume.saved_run(found)) for found in saves]
    newest, latest = max(runs, key=lambda pair: pair[0].shard.saved)  # its betas, average and alerts apply
    windows = tuple(window for window in Plan.of(latest.plan).windows if not window.follows_order)
    total = Aggregates(replace(Plan.of(latest.plan), windows=windows or (ALL,)))
    for found, run in runs:
        ours, theirs = (resume.for_merging(each.counting, Plan.of(each.plan)) for each in (run, latest))
        if key := resume.unlike(ours, theirs):
            raise UserError(
                f"{found.place} was counted with {key}: {quote(run.counting.get(key))} and {newest.place} "
                f"with {quote(latest.counting.get(key))}; only shards with the same settings merge"
            )
        with document.blaming(found.place):
            total.merge(saved_counts.decode(run.counts, Plan.of(run.plan)))
    _warn_of_shared_files(runs, terminal)
    return total


def _warn_of_shared_files(runs: Sequence[tuple[Found, SavedRun]], terminal: Terminal) -> None:
    readers: dict[tuple[object, ...], Found] = {}
    for found, run in runs:
        for file in run.files:
            # The same file, however far each shard got; or the same first bytes, under any name.
            keys = (file.inode, file.first_row), (file.head,)
            others = [readers.setdefault(key, found) for key in keys]
            if other := next((each for each in others if each is not found), None):
                terminal.warn_once(
                    f"{other.place} and {found.place} both read {file.path}, perhaps under two names, so its "
                    "rows count twice; give each file or partition to one shard, "
                    "and a retried worker the same --shard"
                )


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
