"""`streamprf report`: one HTML page from snapshot files, states or both."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from streamprf.aggregates.aggregates import sweep_is_whole
from streamprf.cli import states
from streamprf.decode.snapshots import Line, read_snapshots, time_of
from streamprf.errors import ConfigError, UserError
from streamprf.history.selection import Selection
from streamprf.report.page import State, render
from streamprf.runner import guards
from streamprf.sinks.ownership import Kind, check_replaceable
from streamprf.sinks.terminal import Terminal
from streamprf.state import document
from streamprf.state.atomic import replace_file
from streamprf.state.format import Progress
from streamprf.state.shards import Found
from streamprf.stream import diagnostics
from streamprf.stream.stream import Stream

_PAGE = Kind(
    "report of streamprf's", re.compile(rb"(?s)<!doctype html>.*?<title>[^<]*Classifier report").match
)


def report(files: Sequence[str], target: str, selection: Selection, terminal: Terminal) -> None:
    if not target.lower().endswith((".html", ".htm")):
        raise ConfigError(f"{target} is no name for a page; end it in .html")
    if any(guards.same_file(file, target) for file in files):
        raise ConfigError(f"{target} is a file to report on; give -o another path")
    guards.check_writable(target)
    check_replaceable(target, _PAGE)
    state_files = list(filter(states.is_state, files))
    state = _read_states(state_files, terminal) if state_files else None
    lines: Sequence[Line] = _read_outputs([file for file in files if file not in state_files])
    if state and lines:
        _check_same_kind(state.lines[0], lines[-1])
        if selection.until and not replace(selection, since=None).has_time(time_of(state.lines[0])):
            terminal.warn("the state holds events from after --until, so the report leaves it out")
            state, files = None, [file for file in files if file not in state_files]
    elif state:
        lines = state.lines
        if selection.since or selection.until:
            terminal.warn(states.HAS_NO_HISTORY)
    page = render(lines, state, selection, list(map(os.path.basename, files)))
    replace_file(Path(target), page.encode())


def _read_states(paths: Sequence[str], terminal: Terminal) -> State:
    saves = states.choose(paths, terminal)
    is_run = saves[0].shard.run is not None
    counts = states.counts_of(saves, terminal) if is_run else states.add_up(saves, terminal)
    progress = _progress(saves[0], paths) if is_run and len(saves) == 1 else None
    stream = Stream.of(counts, progress)
    counters, _ = stream.peek()
    if not states.has_fair_labels(counts):
        counters = {}
    elif counts.scored and not sweep_is_whole(counters):
        terminal.warn(diagnostics.SOME_SCORES)
    return State(counts.plan, next(stream.close()).lines, counters, is_merged=progress is None)


def _progress(found: Found, paths: Sequence[str]) -> Progress | None:
    """What a lone run's or monitor's rules remember. A merged state has no such memory."""
    saved = found.shard.monitor
    for each in map(document.read, paths):
        if each.checkpoint is not None and each.shards[0].saved == found.shard.saved:
            saved = each.checkpoint
    with document.blaming(found.place):
        return msgspec.convert(saved, Progress | None)


def _read_outputs(paths: Sequence[str]) -> list[Line]:
    """The parts of one run's output, in any order. Where they overlap, they must agree."""
    parts = {path: read_snapshots(Path(path), whole=True) for path in paths}
    lines: list[Line] = []
    last = ""
    for path, part in sorted(parts.items(), key=lambda pair: (pair[1][0]["events"], pair[1][-1]["events"])):
        if lines:
            known = {_identity(line): place for place, line in enumerate(lines)}
            for line in part:  # where CSV and JSON Lines overlap, keep the line that has the classes
                if "classes" in line and (place := known.get(_identity(line))) is not None:
                    lines[place] = line
            part = [line for line in part if _identity(line) not in known]
            if part and not _follows(part[0], lines[-1]):
                raise UserError(
                    f"{last} and {path} are the snapshots of different runs, which do not add up; "
                    "make a report of each, or one of their states"
                )
        lines, last = lines + part, path
    return lines


def _identity(line: Line) -> tuple[object, ...]:
    counts = (line.get(key) for key in ("events", "window", "n", "tp", "fp", "fn"))
    return *counts, time_of(line), *(value or None for value in (line.get("group") or {}).values())


def _follows(line: Line, earlier: Line) -> bool:
    """A closing snapshot may stand at a later time than the next run's first."""
    time, then = time_of(line), time_of(earlier)
    if line["events"] == earlier["events"]:
        return bool(time and then and time > then)
    return bool(
        line["events"] > earlier["events"] and (not (time and then) or time >= then or earlier.get("final"))
    )


def _check_same_kind(saved: Line, latest: Line) -> None:
    for key, what in ("average", "several classes"), ("recall_gain", "a challenger"):
        if (key in saved) != (key in latest):
            raise UserError(
                f"of the state and the snapshots only one has {what}, so they are of different runs; "
                "make a report of each"
            )
