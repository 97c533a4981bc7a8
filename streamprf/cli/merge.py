"""`streamprf merge`: print and save the sum of some states."""

import json
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from streamprf.aggregates.plan import Plan
from streamprf.alerts import gate
from streamprf.cli import states
from streamprf.counters.labels import Label
from streamprf.errors import ConfigError, UserError
from streamprf.runner import guards, saved, verdict
from streamprf.sinks import ownership
from streamprf.sinks.printing import PrintedSnapshots
from streamprf.sinks.terminal import Terminal
from streamprf.state import document
from streamprf.state.atomic import replace_file
from streamprf.state.format import Document
from streamprf.state.shards import Found
from streamprf.stream.stream import Stream
from streamprf.text import encodable


def merge(paths: Sequence[str], target: str | None, terminal: Terminal) -> int:
    """Print the closing snapshot of the whole, and save it if there is a target. Gives the exit status."""
    if target:
        _check_target(target)
    saves = states.choose(paths, terminal)
    counts = states.add_up(saves, terminal)
    plan = counts.plan
    if left_out := _ordered_windows(saves[0]):
        terminal.say(f"left out {', '.join(left_out)}: they count events, and shards share no order")
    stream = Stream.of(counts)
    snapshot = next(stream.close())
    for line in snapshot.lines:
        if "classes" in line:
            line["classes"] = dict(zip(_as_keys(line["classes"]), line["classes"].values(), strict=True))
    if target:  # the shards stay apart in it, so that a later merge can still count each once
        text = document.to_text(Document([found.shard for found in saves]))
        replace_file(Path(target), text.encode(), mode=_private_mode(paths, target))
    for warning in stream.take_warnings():
        terminal.warn(warning)
    printer = PrintedSnapshots(terminal, plan)
    printer.stage(snapshot)
    printer.deliver()
    for event in snapshot.alerts:
        terminal.say(event.text)
    return verdict.report(gate.outcome(stream.alerts, "merge"), terminal)


def _private_mode(paths: Sequence[str], target: str) -> int:
    """The merged file holds the states' ids and groups."""
    groups = ownership.groups_of([target])
    return min((ownership.mode_for_copies(each, groups) for each in ownership.statuses(paths)), default=0o600)


def _as_keys(labels: Collection[Label]) -> list[str]:
    """A library counter's labels as JSON keys. Where text and a number would look alike, text is quoted."""
    plain = [encodable(label) if isinstance(label, str) else json.dumps(label) for label in labels]
    return plain if len(set(plain)) == len(plain) else list(map(json.dumps, labels))


def _ordered_windows(found: Found) -> list[str]:
    windows = Plan.of(saved.saved_run(found).plan).windows if found.shard.run is not None else ()
    return [window.name for window in windows if window.follows_order]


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
