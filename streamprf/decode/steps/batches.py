"""`[*]` in a path: a row for each element of a record's lists.

Decoders follow a path as far as its first `[*]`. This step goes on from there, one `[*]` at a time.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprf.counters.batch import Array, Coded
from streamprf.decode.formats.parquet import at_path
from streamprf.decode.formats.paths import descend, without_gaps
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import Steps, split_path
from streamprf.decode.rules import Rules
from streamprf.decode.steps.cells import ABSENT, Lists, positions
from streamprf.decode.values import labels
from streamprf.decode.values.column import Bad, Column, Faults, as_text, distinct, nulls, uniform
from streamprf.state.format import Layout
from streamprf.text import printable

_LONG_TEXT = 512  # bytes; a longer text is not copied for each element


def expand(table: Table, layout: Layout, rules: Rules) -> Table:
    paths = {
        role: list(rest)
        for role, name in layout.columns.items()
        if (rest := split_path(name)[1:]) and name not in layout.header and role in table.columns
    }
    while paths and table.size:
        table = _expand_once(table, paths, layout.columns, rules)
        paths = {role: rest[1:] for role, rest in paths.items() if rest[1:] and role in table.columns}
    return table


def column_alone(table: Table, role: str, layout: Layout, rules: Rules) -> Column | None:
    """One column's values, for a look at them before the table is expanded."""
    if role not in table.columns:
        return None
    return expand(Table(table.size, {role: table.columns[role]}), layout, rules).columns.get(role)


def _expand_once(table: Table, paths: dict[str, list[Steps]], names: dict[str, str], rules: Rules) -> Table:
    """A row without lists stays one row. So does one whose lists do not pair up, with a fault."""
    sets = ("y_true", "y_pred") if rules.labels.task == "multilabel" else ()
    lists = {
        role: Lists(table.columns[role], squeeze=rest == [()] and role not in sets)
        for role, rest in paths.items()
    }
    records = table.record_numbers()
    longest = np.max([each.lengths for each in lists.values()], axis=0)
    row_faults = _unpaired(lists, longest, names) | table.row_faults
    spreads = longest != ABSENT
    spreads[list(row_faults)] = False
    counts = np.where(spreads, longest, 1)
    faults = _too_many(records, counts, rules.record_events) | table.faults
    counts[np.isin(records, list(faults))] = 0

    parents, starts = np.arange(table.size).repeat(counts), counts.cumsum() - counts
    position = np.where(spreads[parents], positions(counts), ABSENT)
    columns = {}
    for role, column in table.columns.items():
        if role in lists:
            elements = lists[role].elements(spreads & (counts > 0) & (lists[role].lengths != ABSENT), counts)
            column = _follow(elements, paths[role], role) if len(parents) else nulls(0)
        elif role == "id":
            column = _numbered(column, parents, position)
        else:
            column = _repeated(column, parents)
        if column is not None:
            columns[role] = column
    return replace(
        table,
        size=len(parents),
        columns=columns,
        records=records[parents],
        faults=faults,
        row_faults={int(starts[row]): reason for row, reason in row_faults.items() if counts[row]},
        positions=position if table.positions is None else table.positions[parents],
    )


def _unpaired(lists: dict[str, Lists], longest: Array, names: dict[str, str]) -> Faults:
    faults: Faults = {}
    for role, each in lists.items():
        faults = {row: f"{printable(names[role])}: {why}" for row, why in each.faults.items()} | faults
    for each in lists.values():
        for row in np.flatnonzero((each.lengths != longest) & (each.lengths != ABSENT)).tolist():
            lengths = ", ".join(
                f"{printable(names[role])} has {other.lengths[row]}"
                for role, other in lists.items()
                if other.lengths[row] != ABSENT
            )
            faults.setdefault(row, f"its lists differ in length, so they cannot be paired: {lengths}")
    return faults


def _too_many(records: Array, counts: Array, limit: int) -> Faults:
    reason = f"it has more events than limits.record_events ({limit:,}); raise the limit to read it"
    return dict.fromkeys(np.flatnonzero(np.bincount(records, counts) > limit).tolist(), reason)


def _follow(elements: Any, rest: list[Steps], role: str) -> Column | None:
    """From each element to the next `[*]`, or to the path's end. None if no element has anything there."""
    steps, whole = rest[0], len(rest) > 1 or role == "probabilities"
    if not isinstance(elements, list):
        return at_path(elements, steps, role, whole=whole)
    values = descend(elements, steps)
    column = None if whole or steps else uniform(values)
    return without_gaps(values, whole=whole) if column is None else column


def _repeated(column: Column, parents: Array) -> Column:
    text = as_text(column)
    if isinstance(column, Coded) or pa.types.is_nested(column.type) or (text is not None and _is_long(text)):
        return distinct(column)[parents]
    return (column if text is None or pa.types.is_dictionary(column.type) else text).take(parents)


def _is_long(text: Any) -> bool:
    return (pc.max(pc.binary_length(text)).as_py() or 0) > _LONG_TEXT


def _numbered(ids: Column, parents: Array, position: Array) -> Column:
    """`ID:POSITION` for each element. A bad id stays bad, for each of them."""
    text, bad = as_text(ids), None
    if text is None or not labels.are_plain_ids(text) or _is_long(text):
        read = distinct(ids).map(_short_id)
        text = pa.array(read.map(lambda id: None if isinstance(id, Bad) else id).tolist(), pa.string())
        bad = read[parents] if text.null_count else None
    suffix = pa.array(position, mask=position == ABSENT).cast(pa.string())
    joined = pc.coalesce(pc.binary_join_element_wise(text.take(parents), suffix, ":"), text.take(parents))
    if bad is None:
        return joined
    both = [id or why for id, why in zip(joined.to_pylist(), bad.tolist(), strict=True)]
    return Coded(both, np.arange(len(both)))


def _short_id(value: Any) -> str:
    text = value if isinstance(value, Bad) else labels.id_text(value)
    if len(text.encode()) > _LONG_TEXT:
        return Bad(f"the id of a batch may have at most {_LONG_TEXT} bytes")
    return text
