"""`streamprf migrate`: fit a state to its config, and say what was kept."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from streamprf.aggregates.plan import ALL, WHOLE, WindowSpec
from streamprf.config import config as configs
from streamprf.config.config import Config, Override
from streamprf.errors import ConfigError
from streamprf.measures.table import SWEEP_KEYS
from streamprf.runner import migrate as migration
from streamprf.runner import saved, settings
from streamprf.runner.migrate import Migrated
from streamprf.sinks.terminal import Terminal
from streamprf.state import document
from streamprf.state.shards import Found
from streamprf.text import printable, quote
from streamprf.timing import format_instant


def migrate(file: str | None, overrides: Sequence[Override], terminal: Terminal) -> None:
    config = _load(file, overrides)
    if config.state is None:
        raise ConfigError("there is no state to migrate; set state in the config, or give --state")
    name = printable(config.state)
    if done := migration.migrate(config, config.state):
        rows = [f"Migrated {name}; the old state is {printable(done.copy)}."]
        rows += [f"  {row}" for row in _account(done)]
    else:
        rows = [f"{name} already fits this config; nothing was changed."]
    terminal.write("".join(f"{row}\n" for row in rows).encode())


def _load(file: str | None, overrides: Sequence[Override]) -> Config:
    """A `Monitor`'s config may lack what a run needs in order to read, such as `truth.paths`."""
    try:
        return configs.load(file, overrides)
    except ConfigError:
        with suppress(ConfigError):
            config = configs.from_keywords({}, file, overrides)
            if (path := config.state) and os.path.exists(path):
                shard = document.read(path).shards[0]
                if not settings.reads_logs(saved.saved_run(Found(shard, path)).counting):
                    return config
        raise


def _account(done: Migrated) -> Iterator[str]:
    counts, old, plan = done.counts, done.old, done.counts.plan
    waiting = f", {counts.totals['pending']:,} waiting predictions" if plan.joined else ""
    yield f"kept the positions{waiting} and the lifetime counts of {counts.size:,} events"
    for window in plan.windows:
        if window != ALL:
            yield f"{window.name}: {_fate(done, window)}"
    yield from (f"{each.name}: dropped" for each in old.windows if each not in (ALL, *plan.windows))
    for column in dict.fromkeys(plan.group_by + old.group_by):
        if column not in old.group_by:
            yield f"group_by {quote(column)}: added, and null for the events so far"
        elif column not in plan.group_by:
            yield f"group_by {quote(column)}: dropped, and its groups added up"
    if plan.rolls_scores and not old.rolls_scores:
        names = ", ".join(name for name in plan.metrics if name in SWEEP_KEYS)
        always = ", and so always in window all" if done.lacks_scores else ""
        which = "a window" if done.lacks_scores else "a rolling window"
        yield f"{names}: null while {which} holds earlier events{always}"
    if (held := counts.boundaries) and held.blurred:
        cut = [last for first, last in held.blurred if held.after(max(first, held.emitted or first)) <= last]
        if cut:
            when = format_instant(held.cadence.start_of(max(cut)))
            yield f"new boundaries up to {when} get no snapshot where they would cut through old counts"


def _fate(done: Migrated, window: WindowSpec) -> str:
    source, since = done.sources[window.name], done.counts.windows[window.name].since
    if source is None:
        return "starts empty" + (f", with since_events {since[WHOLE]}" if since else "")
    fate = "kept" if source == window.name else f"filled from {source}"
    merged = [group for group, events in since.items() if group and events == done.counts.size]
    return fate + (f"; merged groups start empty, with since_events {done.counts.size}" if merged else "")
