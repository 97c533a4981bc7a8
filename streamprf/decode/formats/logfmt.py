"""logfmt: `key=value key="quoted value" "quoted key"=value`, with any bare words between them ignored."""

import json
import re
from typing import Any

import numpy as np
from msgspec import UNSET

from streamprf.decode.formats.blocks import Block
from streamprf.decode.formats.records import gather, values_of
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import Wanted, has_few_values
from streamprf.decode.values.column import Faults
from streamprf.state.format import Layout

_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_LOGGING = re.compile(r"(?:DEBUG|INFO|WARNING|ERROR|CRITICAL):[\w.]+:")  # as Python begins a line by default
# A token is a pair, or a bare word, which has the key "". The value '"' is a quote that is never closed.
_TOKEN = re.compile(rf'(?:([^\s="]++|{_QUOTED})=|(?=[^\s]))({_QUOTED}|[^\s"]++|"|)')


def parse_line(line: bytes) -> dict[str, str]:
    """The values are still quoted. Raises a ValueError that says why the line is no record."""
    text = line.decode()
    tokens = _TOKEN.findall(text, prefix.end() if (prefix := _LOGGING.match(text)) else 0)
    record = dict(tokens)
    if b'"' in line and any(value == '"' for _, value in tokens):
        raise ValueError("a quote is opened and never closed")
    if b'"=' in line:
        record = {_unquote(key) if key.startswith('"') else key: value for key, value in tokens}
    record.pop("", None)
    if not record:
        raise ValueError("it has no key=value pair")
    return record


def decode_logfmt(block: Block, layout: Layout, wanted: Wanted) -> Table:
    rows: list[dict[str, Any]] = []
    records: list[int] = []
    faults: Faults = {}
    for record, line in enumerate(block.data.split(b"\n")[:-1]):
        try:
            rows.append(parse_line(line))
            records.append(record)
        except ValueError as error:
            if line.strip():
                faults[record] = str(error)
    columns, by_row = gather(
        layout.columns,
        wanted,
        lambda key: _unquoted(values_of(rows, key)),
        lambda some: [dict(zip(rows[row], _unquoted(list(rows[row].values())), strict=True)) for row in some],
    )
    faults |= {records[row]: reason for row, reason in by_row.items()}
    notices = [
        f"a bare word follows the value of {name}, and is ignored; put values that hold spaces in quotes"
        for role, name in layout.columns.items()
        if has_few_values(role) and re.search(rf'{re.escape(name)}=[^\s"]+ +[^\s="]+\s'.encode(), block.data)
    ]
    return Table(len(rows), columns, np.array(records, np.int64), faults, notices)


def parse_text(text: str) -> dict[str, str]:
    """The pairs of a line that is held in a string, with their values unquoted."""
    record = parse_line(text.encode(errors="replace"))
    return {key: _unquote(value) if value.startswith('"') else value for key, value in record.items()}


def _unquoted(values: list[Any]) -> list[Any]:
    plain = {value: _unquote(value) for value in set(values) if value is not UNSET and value.startswith('"')}
    return list(map(plain.get, values, values)) if plain else values


def _unquote(value: str) -> str:
    try:
        return str(json.loads(value, strict=False))
    except ValueError:
        return value[1:-1]
