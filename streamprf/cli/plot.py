"""`streamprf plot`: draw a snapshot file or a state."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from streamprf.aggregates.aggregates import Aggregates, whole_sweep
from streamprf.aggregates.plan import ALL, WHOLE
from streamprf.cli import states
from streamprf.counters.averaged import AveragedCounter
from streamprf.decode.snapshots import read_snapshots
from streamprf.errors import ConfigError
from streamprf.history.selection import Selection
from streamprf.history.snapshots import snapshots_of
from streamprf.plot import lettering, trends
from streamprf.plot.figures import overview
from streamprf.plot.files import picture_format, write_picture
from streamprf.runner import guards
from streamprf.sinks.ownership import Kind, check_replaceable
from streamprf.sinks.terminal import Terminal
from streamprf.state import document, saving
from streamprf.stream import diagnostics
from streamprf.stream.stream import Stream
from streamprf.timing import EPOCH
from streamprf.windows.base import Window

_PICTURE = Kind("picture", re.compile(rb"(?s)\x89PNG|%PDF|<svg|<\?xml.*<svg").match)


def draw(file: str, picture: str, selection: Selection, terminal: Terminal) -> None:
    picture_format(Path(picture))
    if guards.same_file(file, picture):
        raise ConfigError(f"{picture} is the file to draw; give -o another path")
    check_replaceable(picture, _PICTURE)
    if not states.is_state(file):
        lines = selection.lines(read_snapshots(Path(file), whole=bool(selection.classes)))
        figure = trends.picture(snapshots_of(lines), selection.classes)
    else:
        figure = _draw_state(file, selection, terminal)
    write_picture(figure, Path(picture))


def _draw_state(file: str, selection: Selection, terminal: Terminal) -> Figure:
    if len(selection.windows) > 1 or len(selection.classes) > 1:
        raise ConfigError("the picture of a state shows one window and class; give --class and --window once")
    saves = states.choose([file], terminal)
    if any(found.shard.run is not None for found in saves):
        return _draw_run(states.counts_of(saves, terminal), selection, terminal)
    with document.blaming(file):  # the shards of one file added up when it was written
        total = saving.add_up(saves)
    selection.check_times([])
    selection.check_windows([total.window_name() if isinstance(total, Window) else ALL.name])
    selection.check_groups([])
    return _overview(total.counter if isinstance(total, Window) else total, "", selection)


def _draw_run(counts: Aggregates, selection: Selection, terminal: Terminal) -> Figure:
    """One window of the closing snapshot, with the selected groups added up."""
    plan, windows = counts.plan, {each.name: each for each in (ALL, *counts.plan.windows)}
    stream = Stream.of(counts)
    counters, time = stream.peek()
    selection.check_times([] if time is None else [EPOCH + timedelta(microseconds=time)])
    if selection.since or selection.until:
        terminal.warn(states.HAS_NO_HISTORY)
    if not states.has_fair_labels(counts):
        return trends.picture(snapshots_of(selection.lines(stream.lines(counters, time))))
    selection.check_windows(windows)
    window, groups = next(each for name, each in windows.items() if selection.has_window(name)), [WHOLE]
    if selection.groups:
        named = {key: dict(zip(plan.group_by, key, strict=True)) for key in counters[window.name] if key}
        selection.check_groups(named.values())
        groups = [key for key, group in named.items() if selection.has_group(group)]

    sweep: Any = None
    if counts.scored and window.sweep.name in counters and WHOLE in counters[window.sweep.name]:
        if whole_sweep(counters, window, WHOLE) is None:
            terminal.warn(diagnostics.SOME_SCORES)
        elif all(key in counters[window.sweep.name] for key in groups):
            sweep = _total([counters[window.sweep.name][key] for key in groups])
    counter = _total([plan.labelled(counters[window.name][key]) for key in groups])
    settings = {"beta": float(plan.betas[0]), "threshold": plan.threshold, "anytime": plan.anytime}
    return _overview(counter, f"Window {window.name}", selection, sweep=sweep, **settings)


def _overview(counter: Any, window: str, selection: Selection, **settings: Any) -> Figure:
    classes = counter.per_class() if isinstance(counter, AveragedCounter) else {}
    named = {str(label): each for label, each in classes.items()}
    selection.check_classes(named)
    titles = [window] if selection.windows or selection.groups else []
    for label in selection.classes:
        counter, titles = named[label], [f"Class {label}", *titles]
    title, note = " · ".join(filter(None, titles)), selection.group_words() or "the whole stream"
    return overview(
        counter, banner=(title and lettering.legible(title, 40), lettering.legible(note, 70)), **settings
    )


def _total(counters: list[Any]) -> Any:
    return sum(counters[1:], counters[0])
