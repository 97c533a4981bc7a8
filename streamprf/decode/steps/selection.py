"""`where`: keep the records that it selects, and those that are too broken to tell. The rest is ignored."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from streamprf.counters.batch import Array, Coded
from streamprf.decode.formats.base import Format
from streamprf.decode.formats.blocks import Block, as_bytes
from streamprf.decode.formats.sample import Sample
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import WHERE
from streamprf.decode.rules import Rules
from streamprf.decode.values.column import Bad, Faults, distinct, taken
from streamprf.decode.values.labels import plain_text

SELECTED = "where"  # among the roles that were seen, once a record has been selected
MOST_OFFERED = 100
OTHER_COLUMN = ""  # in what is offered, it stands before the name of a column that the records do have


@dataclass
class Met:
    """What `where` came across, to explain why it selects nothing."""

    seen: set[str] = field(default_factory=set)  # the roles of its columns, and SELECTED
    offered: set[tuple[str, str]] = field(default_factory=set)  # some columns and values


@dataclass
class Selection:
    block: Block  # the selected records, and the broken ones with their faults
    ignored: Array | None = None  # as in a `Table`
    has_strays: bool = False  # some ignored line was no record
    met: Met = field(default_factory=Met)


def select(block: Block, format: Format, decode: Callable[[Block, dict[str, str]], Table]) -> Selection:
    """Only the columns of `where` are decoded here, so that other records cost little and sway no guess."""
    rules = format.rules
    if not rules.where:
        return Selection(block)
    candidates = block.holding(format.marks)
    table = decode(block.take(candidates), {WHERE + name: name for name in rules.where})
    records = candidates[table.record_numbers()]
    chosen, unreadable, met = _test(table, rules)
    if len(met.seen) < len(rules.where):
        sample = Sample(list(format.whole(block.take(records[:10])).values()), format.layout.header)
        met.offered.update(
            (OTHER_COLUMN, path) for path in (sample.names + sample.paths)[: MOST_OFFERED // 3]
        )
    faults = {int(candidates[record]): reason for record, reason in table.faults.items()}
    faults |= {int(records[row]): reason for row, reason in unreadable.items()} | block.faults
    broken = {record: reason for record, reason in faults.items() if format.is_broken(block, record)}
    kept = block.lengths > rules.line_bytes  # it is rejected unread, as when no block can hold it
    kept[records[chosen]] = kept[list(broken)] = True
    ignored = _with_text(block) & ~kept
    remaining = np.flatnonzero(kept)
    some = replace(block, faults=broken).take(remaining)
    return Selection(some, remaining.searchsorted(np.flatnonzero(ignored)), table.size < len(block), met)


def select_rows(table: Table, rules: Rules) -> tuple[Table, Met]:
    """The same for a table whose every record is a row, as Parquet's are."""
    if not rules.where:
        return table, Met()
    chosen, faults, met = _test(table, rules)
    rows = np.flatnonzero(chosen)
    chosen[list(faults)] = True
    columns = {role: taken(column, rows) for role, column in table.columns.items()}
    ignored = np.flatnonzero(~chosen)
    return replace(table, size=len(rows), columns=columns, records=rows, faults=faults, ignored=ignored), met


def _test(table: Table, rules: Rules) -> tuple[Array, Faults, Met]:
    """Which rows are selected, and which might be if they could be read."""
    chosen, possible, met = np.ones(table.size, bool), np.ones(table.size, bool), Met()
    faults: Faults = {}
    for name, allowed in rules.where.items():
        if WHERE + name not in table.columns or not table.size:
            chosen[:] = possible[:] = False
            continue
        values = distinct(table.columns[WHERE + name])
        fits, bad = among(values, allowed), values.where(lambda value: isinstance(value, Bad))
        chosen &= fits
        possible &= fits | bad
        faults |= {row: f"{name}: {values.values[values.codes[row]]}" for row in np.flatnonzero(bad).tolist()}
        texts = (text for text in map(_text, values.values) if text is not None)
        met.seen.add(WHERE + name)
        met.offered.update((name, text) for text in islice(texts, MOST_OFFERED))
    if chosen.any():
        met.seen.add(SELECTED)
        met.offered.clear()
    return chosen, {row: reason for row, reason in faults.items() if possible[row]}, met


def among(values: Coded, allowed: Iterable[str]) -> Array:
    """Values compare as text, but the number 200.0 is also 200."""
    texts = set(map(plain_text, allowed)) - {None}

    def fits(value: Any) -> bool:
        is_whole = isinstance(value, float) and value.is_integer()
        return _text(value) in texts or (is_whole and str(int(value)) in texts)

    return values.where(fits)


def _text(value: Any) -> str | None:
    return None if isinstance(value, Bad | list | dict) else plain_text(value)


def _with_text(block: Block) -> Array:
    """Which records are not blank."""
    found: Array = block.lengths > 0
    last = as_bytes(block.data)[np.maximum(block.offsets[:-1] + block.lengths - 1, 0)]
    for record in np.flatnonzero(found & (last <= ord(" "))).tolist():
        found[record] = bool(block.text(record).strip())
    found[list(block.faults)] = True
    return found
