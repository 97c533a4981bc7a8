"""Columns that come with a record and are no part of it, such as `@time` and a message's `@key`."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streamprf.decode.formats.base import Format
from streamprf.decode.formats.blocks import Block
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import fold, spelled
from streamprf.decode.values.column import Column, distinct, from_values

TIME = "@time"

_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d\d?[-/ ][A-Za-z]{3}[-/ ]\d{4}"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M\b)?"
# Zones are listed, since a word after the time is more often a level or a method, such as POST.
_ZONE = (
    r"Z\b| ?[+-]\d\d(?::?\d\d)?\b| (?:UTC|GMT|MSK|[WCE]ES?T|[ECMP][SD]T|[BIJK]ST|SGT|HKT|(?:AE|NZ)[SD]T)\b"
)
_STAMP = rf"(?P<time>(?:{_DATE})[T :]{_CLOCK}(?:{_ZONE})?)"
_IN_ENVELOPE = r'^.*[{,] ?"time": ?"(?P<time>[^"]*)"'  # inside Docker's `log`, each quote is escaped


def carried_roles(block: Block, columns: dict[str, str], format: Format) -> dict[str, Column]:
    """A value for each record, for each role that the user has given a carrier's column. None is guessed."""
    found = {}
    for role, name in format.rules.wanted.named.items():
        if role not in columns:
            continue
        if (key := spelled(name, block.carried)) is not None:
            found[role] = block.carried[key]
        elif fold(name) == TIME and format.prefix_end:
            found[role] = _stamps(block, format)
    return found


def all_carried(block: Block, format: Format) -> dict[str, list[Any]]:
    stamps = {TIME: _stamps(block, format)} if format.prefix_end else {}
    return {name: distinct(column).tolist() for name, column in (stamps | block.carried).items()}


def _stamps(block: Block, format: Format) -> Column:
    """The time in each line's envelope or prefix, as text; null where it has none."""
    in_prefix = rf"^(?:[^{format.prefix_end}]*?[^{format.prefix_end}\d])??{_STAMP}"
    pattern = _IN_ENVELOPE if format.layout.runtime == "docker" else in_prefix
    return pc.struct_field(pc.extract_regex(block.as_array(), pattern), "time").cast(pa.string())


def own_columns(
    block: Block, columns: dict[str, str], format: Format, carried: Mapping[str, Column]
) -> dict[str, str]:
    """The columns to look for in the records. Looking for one in vain is slow, so a search comes first."""
    if not carried:
        return columns
    text, inside = block.data.lower(), "log." if format.layout.runtime == "docker" else ""
    return {
        role: inside + name if role in carried else name
        for role, name in columns.items()
        if role not in carried or not name.isascii() or name.lower().encode() in text
    }


def add_carried(table: Table, carried: Mapping[str, Column]) -> None:
    """A record's own value wins."""
    for role, by_record in carried.items():
        column = by_record.take(table.record_numbers())
        if role in table.columns:
            pairs = zip(distinct(table.columns[role]).tolist(), distinct(column).tolist(), strict=True)
            table.columns[role] = from_values([given if own is None else own for own, given in pairs])
        elif column.null_count < len(column):
            table.columns[role] = column
