"""Columns from records that each name their own keys: JSON and logfmt."""

from collections.abc import Callable, Iterable
from operator import methodcaller
from typing import Any

from msgspec import UNSET

from streamprf.decode.formats.paths import descend, look_up, without_gaps
from streamprf.decode.roles import USUAL_NAMES, Wanted, fold, holds_lists, parse_path
from streamprf.decode.values.column import Column, Faults, uniform, uniform_lists
from streamprf.text import quote


def top_keys(names: Iterable[str]) -> tuple[str, ...]:
    """The keys of a record that may hold these names or paths."""
    return tuple(dict.fromkeys(key for name in names for key in (name, str(parse_path(name)[0]))))


def values_of(records: list[dict[str, Any]], key: str) -> list[Any]:
    return list(map(methodcaller("get", key, UNSET), records))


def gather(
    bound: dict[str, str],
    wanted: Wanted,
    column_of: Callable[[str], list[Any]],
    whole_records: Callable[[list[int]], list[dict[str, Any]]],
) -> tuple[dict[str, Column], Faults]:
    """Each role's column. `column_of` gives a top key's values, with UNSET where a row lacks the key.

    Rows that lack a column are decoded in full, since they may spell its name another way.
    """
    columns: dict[str, Column] = {}
    faults: Faults = {}
    for role, name in bound.items():
        head, *steps = parse_path(name)
        values, whole = column_of(name), holds_lists(role, name)
        if head != name and values.count(UNSET) == len(values):
            values = descend(column_of(str(head)), tuple(steps))
        column = None if steps or whole else uniform(values)
        if column is None and not whole and role in ("y_true", "y_pred"):
            column = uniform_lists(values)
        if column is None:
            if UNSET in values:
                gaps = [row for row, value in enumerate(values) if value is UNSET]
                faults |= _fill(values, dict(zip(gaps, whole_records(gaps), strict=True)), role, name, wanted)
            column = without_gaps(values, whole=whole)
        if column is not None:
            columns[role] = column
    return columns, faults


def _fill(
    values: list[Any], records: dict[int, dict[str, Any]], role: str, name: str, wanted: Wanted
) -> Faults:
    keys: set[str] = set().union(*records.values())
    if not set(map(fold, keys)).isdisjoint(map(fold, top_keys([name]))):
        for row, record in records.items():
            values[row] = look_up(record, name)
    # A row that has renamed its truth would otherwise pass for unlabelled.
    usual = USUAL_NAMES[role] if role == "y_true" and role in wanted.sought else ()
    other_names = {key for key in keys if fold(key) in usual and key not in wanted.named.values()}
    return {
        row: f"it has {quote(other)} where earlier rows have {quote(name)}; name one with {wanted.key(role)}"
        for other in other_names
        for row, record in records.items()
        if values[row] is UNSET and other in record
    }
