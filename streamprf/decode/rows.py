"""Decide what becomes of each decoded row: it is an event, unlabelled, or rejected with its cause."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from streamprf.counters.batch import Array
from streamprf.decode.columns import ColumnReader
from streamprf.decode.formats.blocks import Block
from streamprf.decode.formats.table import Table
from streamprf.decode.profile import Profile, flags
from streamprf.decode.rules import Rules
from streamprf.decode.signs import Sign
from streamprf.decode.steps.batches import expand
from streamprf.decode.values import scores
from streamprf.decode.values.column import Faults
from streamprf.events import Changes, Events, bare_totals
from streamprf.state.format import Layout

_EXCERPT = 200  # characters


class Rejected(NamedTuple):
    line: int
    reason: str
    text: str


class _Fault(NamedTuple):
    row: int  # its own, or that of the next record
    record: int
    reason: str


@dataclass
class Reading:
    """What came of one block of a log."""

    events: Events = field(default_factory=Events)
    rows: int = 0  # events, unlabelled and rejected
    rejected: int = 0
    ignored: int = 0  # lines that `where` left out; they are not among `rows`
    offered: set[tuple[str, str]] = field(default_factory=set)  # some columns and values that `where` met
    rejects: list[Rejected] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)  # the roles that some row has
    notices: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # what the log offers, when it was just looked at
    profile: Profile = field(default_factory=Profile)
    profile_of_first: Callable[[int], Profile] | None = None  # of only so many rows
    lines: Callable[[], list[int]] | None = None  # the line of each event
    # With `Rules.keeps_records`:
    block: Block | None = None
    records: list[dict[str, Any]] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)  # the lines that are no record


def interpret(
    table: Table, layout: Layout, rules: Rules, line: Callable[[int], int], text: Callable[[int], bytes]
) -> Reading:
    """`line` and `text` give a record's line number and its UTF-8, perhaps cut short."""
    table = expand(table, layout, rules)
    reading = _read(table, layout, rules, line, text)
    reading.profile_of_first = partial(_profile_of_first, table, layout, rules, reading.rows)
    return reading


def _read(
    table: Table, layout: Layout, rules: Rules, line: Callable[[int], int], text: Callable[[int], bytes]
) -> Reading:
    columns = ColumnReader(table, layout, rules)
    events, unlabelled = columns.read()
    reading = Reading(events, table.size, seen=columns.seen, notices=table.notices, profile=columns.profile)
    records = table.record_numbers()
    if table.faults or table.row_faults or columns.faults or unlabelled.any():
        kept, rejected = _set_aside(reading, table, columns.faults, unlabelled, rules)
        events, records = reading.events, records[kept]
        reading.rejects = list(_with_text(rejected, line, text))
    for name in "truth", "prediction", "group":
        if (column := getattr(events, name)) is not None and column.values != (False, True):
            setattr(events, name, column.compact())
    if events.size and events.score is not None and events.prediction is not None:
        events.score = scores.of_positive(events.score, rules.score_of, flags(events.prediction))
    _complete_profile(reading, table, layout, rules)
    if table.ignored is not None and len(table.ignored):
        reading.ignored = len(table.ignored)
        events.totals["ignored"] = Changes.each(records.searchsorted(table.ignored))
    reading.lines = lambda: list(map(line, records.tolist()))
    return reading


def _set_aside(
    reading: Reading, table: Table, by_row: Faults, unlabelled: Array, rules: Rules
) -> tuple[Array, list[_Fault]]:
    """Leave only the events that count in the reading. Gives their rows, and the faults of the rejected."""
    events, records = reading.events, table.record_numbers()
    accepted = ~np.isin(records, np.array(list(table.faults), np.int64), kind="table")
    skipped = np.zeros_like(unlabelled) if rules.counts_predictions else unlabelled
    faults = {row: why for row, why in by_row.items() if not skipped[row]} | table.row_faults
    faults = {row: why for row, why in faults.items() if accepted[row]}
    accepted[list(faults)] = False
    kept, rejected = np.flatnonzero(accepted & ~skipped), _rejected(table, records, faults)
    reading.events = events[kept]
    reading.events.ids = None if events.ids is None else events.ids.take(kept)
    reading.events.totals = {
        "rejected": Changes.each(kept.searchsorted([each.row for each in rejected])),
        "unlabelled": Changes.each(kept.searchsorted(np.flatnonzero(accepted & unlabelled))),
    }
    if rules.labels.task == "binary" and events.prediction is not None:
        bare = np.setdiff1d(np.flatnonzero(accepted & skipped), list(by_row), assume_unique=True)
        reading.events.totals |= bare_totals(events.prediction[bare], kept.searchsorted(bare))
    reading.rejected = len(rejected)
    reading.rows = int(np.count_nonzero(accepted)) + len(rejected)
    return kept, rejected


def _complete_profile(reading: Reading, table: Table, layout: Layout, rules: Rules) -> None:
    """With what shows only once each row's fate is known."""
    profile, events = reading.profile, reading.events
    profile.rows[rules.side] = reading.rows
    profile.note_rejects(rules.side, (reject.reason for reject in reading.rejects))
    profile.signs.update(table.signs)
    profile.escaped[rules.side] = table.signs[Sign.ESCAPED]
    profile.swallowed[rules.side] = table.signs[Sign.SWALLOWED]
    if events.time is not None and rules.side == "input":
        profile.note_times(events.time)
    if rules.labels.task == "binary" and events.prediction is not None:
        if events.truth is not None:
            profile.note_outcomes(events)
        if events.score is not None and "y_pred" in layout.columns:
            profile.note_decisions(events)


def _profile_of_first(table: Table, layout: Layout, rules: Rules, rows: int, count: int) -> Profile:
    """Of the first `count` among so many `rows`. A rejected record is a row too."""
    records, broken = table.record_numbers(), sorted(table.faults)
    size = int((np.arange(table.size) + np.searchsorted(broken, records)).searchsorted(count))
    first = replace(
        table,
        size=size,
        columns={role: column[:size] for role, column in table.columns.items()},
        records=records[:size],
        faults={record: table.faults[record] for record in broken[: count - size]},
        positions=None if table.positions is None else table.positions[:size],
        row_faults={row: reason for row, reason in table.row_faults.items() if row < size},
        ignored=None,
        # Signs are counted for a whole table, so its first rows get their share.
        signs=Counter[Sign]({sign: shown * count // rows for sign, shown in table.signs.items()}),
    )
    return _read(first, layout, rules, int, lambda _: b"").profile


def _rejected(table: Table, records: Array, by_row: Faults) -> list[_Fault]:
    """The faults of whole records and of single rows, in the order of the log."""
    places = records.searchsorted(list(table.faults)).tolist()
    found = list(map(_Fault, places, table.faults, table.faults.values()))
    for row, reason in by_row.items():
        if table.positions is not None and table.positions[row] >= 0:
            reason += f" (element {table.positions[row]})"
        found.append(_Fault(row, int(records[row]), reason))
    return sorted(found)


def _with_text(
    faults: list[_Fault], line: Callable[[int], int], text: Callable[[int], bytes]
) -> Iterator[Rejected]:
    """Only a record's first fault has all its text, or a bad batch would be copied for each element."""
    for record, group in groupby(faults, lambda fault: fault.record):
        number, shown = line(record), text(record).decode(errors="replace")
        for fault in group:
            yield Rejected(number, fault.reason, shown)
            shown = shown[:_EXCERPT]
