"""JSON Lines. msgspec decodes only the wanted keys, a whole block at a time where it can."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from operator import is_not
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET

from streamprf.counters.batch import Array
from streamprf.inputs.formats.blocks import CR, Block, as_bytes
from streamprf.inputs.formats.layout import Layout
from streamprf.inputs.formats.paths import parse_embedded
from streamprf.inputs.formats.records import gather, top_keys, values_of
from streamprf.inputs.formats.table import Table
from streamprf.inputs.names import Wanted
from streamprf.inputs.values.column import Faults, decode_text

_REFUSALS = (msgspec.DecodeError, ValueError, RecursionError)
_PREFIX = re.compile(rb'(?m)^(?! *\[[{"])[^{\n]+(?=\{")')
_WHOLE = msgspec.json.Decoder(dict[str, Any])


def decode_jsonl(block: Block, layout: Layout, wanted: Wanted) -> Table:
    decoder, getters = _decoder(top_keys(layout.columns.values()))
    rows, records, faults = _decode_block(block, decoder)

    def whole_records(some: list[int]) -> list[dict[str, Any]]:
        numbers, lines = some if records is None else records[some].tolist(), block.data.split(b"\n")
        return _decode_each(list(map(lines.__getitem__, numbers)), _WHOLE, lambda _, __: {})

    columns, by_row = gather(layout.columns, wanted, lambda key: getters[key](rows), whole_records)
    faults |= {row if records is None else int(records[row]): reason for row, reason in by_row.items()}
    return Table(len(rows), columns, records, faults)


def parse_line(line: bytes) -> dict[str, Any]:
    """The tolerant way: text before the object, NaN, Windows-1252. Raises a ValueError that says why not."""
    try:
        record = parse_embedded(decode_text(line).lstrip("\ufeff"))
    except ValueError as error:
        cause = getattr(error, "msg", str(error)).removesuffix(" at")
        raise ValueError(f"it is not a whole JSON object ({cause})") from None
    if not isinstance(record, dict):
        raise ValueError("it is JSON but not an object; write one object on each line")
    return record


@lru_cache(maxsize=64)
def _decoder(keys: tuple[str, ...]) -> tuple[msgspec.json.Decoder[Any], dict[str, Callable[[Any], Any]]]:
    fields = {f"f{index}": key for index, key in enumerate(keys)}
    try:
        kind = msgspec.defstruct("Row", [(name, Any, UNSET) for name in fields], rename=fields, gc=False)
    except ValueError:  # a struct cannot have a key with a quote in it
        return _WHOLE, {key: partial(values_of, key=key) for key in keys}
    # Written out, a comprehension reads a field three times as fast as attrgetter. No name of the user's is in it.
    getters = {key: eval(f"lambda rows: [row.{name} for row in rows]") for name, key in fields.items()}
    return msgspec.json.Decoder(kind), getters


def _decode_block(block: Block, decoder: msgspec.json.Decoder[Any]) -> tuple[list[Any], Array | None, Faults]:
    if _PREFIX.match(block.data):
        block = Block(_PREFIX.sub(b"", block.data), block.used, len(block))
    if _is_one_object_a_line(block):
        try:
            if len(rows := decoder.decode_lines(block.data)) == len(block):
                return rows, None, {}
        except _REFUSALS:
            pass
    lines, records = block.data.split(b"\n"), np.flatnonzero(block.lengths)
    lines = lines[:-1] if len(records) == len(block) else list(map(lines.__getitem__, records.tolist()))
    faults: Faults = {}
    dropped: list[int] = []

    def refuse(row: int, reason: str) -> None:
        dropped.append(row)
        if lines[row].strip(b" \t\r\xef\xbb\xbf"):
            faults[int(records[row])] = reason

    rows = _decode_each(lines, decoder, refuse)
    return list(filter(partial(is_not, None), rows)) if dropped else rows, np.delete(records, dropped), faults


def _is_one_object_a_line(block: Block) -> bool:
    """`decode_lines` ignores line ends, so it could make one row of two broken lines."""
    data, ends = as_bytes(block.data), block.ends
    last = ends - 1 - (data[ends - 1] == CR)
    return bool((data[last] == ord("}")).all() and (data[ends[:-1] + 1] == ord("{")).all())


def _decode_each(
    lines: list[bytes], decoder: msgspec.json.Decoder[Any], refuse: Callable[[int, str], Any]
) -> list[Any]:
    """A row for each line; for a line that is no record, what `refuse` returns."""
    rows: list[Any] = []
    decoded = map(decoder.decode, lines)
    while len(rows) < len(lines):
        try:
            rows.extend(decoded)  # keeps what came before a refusal, and goes on after it
        except _REFUSALS:
            try:
                rows.append(msgspec.convert(parse_line(lines[len(rows)]), decoder.type))
            except ValueError as error:
                rows.append(refuse(len(rows), str(error)))
    return rows
