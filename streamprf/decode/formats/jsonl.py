"""JSON Lines. msgspec decodes only the wanted keys, a whole block at a time where it can."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET

from streamprf.counters.batch import Array
from streamprf.decode.formats.blocks import CR, Block, as_bytes, cut_lines
from streamprf.decode.formats.paths import parse_embedded
from streamprf.decode.formats.records import gather, top_keys, values_of
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import Wanted
from streamprf.decode.values.column import Faults
from streamprf.state.format import Layout

_REFUSALS = (msgspec.DecodeError, ValueError, RecursionError)
_PREFIX = re.compile(rb'(?m)^(?! *\[[{"])[^{\n]+(?=\{")')
_BLANK = re.compile(rb"(?m)^\r?\n")
_ALL_KEYS = msgspec.json.Decoder(dict[str, Any])


def decode_jsonl(block: Block, layout: Layout, wanted: Wanted) -> Table:
    decoder, getters = _decoder(top_keys(layout.columns.values()))
    rows, records, faults = _decode_block(block, decoder)

    def whole_records(some: list[int]) -> list[dict[str, Any]]:
        numbers, lines = some if records is None else records[some].tolist(), block.data.split(b"\n")
        return _decode_each(list(map(lines.__getitem__, numbers)), _ALL_KEYS, lambda _, __: {})

    columns, by_row = gather(layout.columns, wanted, lambda key: getters[key](rows), whole_records)
    faults |= {row if records is None else int(records[row]): reason for row, reason in by_row.items()}
    return Table(len(rows), columns, records, faults)


def parse_line(line: bytes) -> dict[str, Any]:
    """Slower than msgspec, but takes NaN and text before the object. A ValueError says what is wrong."""
    if b"}" not in line and b"]" not in line:
        raise ValueError("it is not a whole JSON object (it has no closing brace)")
    try:
        record = parse_embedded(line.decode())
    except ValueError as error:
        cause = getattr(error, "msg", str(error)).removesuffix(" at")
        raise ValueError(f"it is not a whole JSON object ({cause})") from None
    if not isinstance(record, dict):
        raise ValueError("it is JSON but not an object; write each record as one {...} of its own")
    return record


@lru_cache(maxsize=64)
def _decoder(keys: tuple[str, ...]) -> tuple[msgspec.json.Decoder[Any], dict[str, Callable[[Any], Any]]]:
    fields = {f"f{index}": key for index, key in enumerate(keys)}
    try:
        kind = msgspec.defstruct("Row", [(name, Any, UNSET) for name in fields], rename=fields, gc=False)
    except ValueError:  # a struct cannot have a key with a quote in it
        return _ALL_KEYS, {key: partial(values_of, key=key) for key in keys}
    # A comprehension reads a field twice as fast as attrgetter does. No name of the user's is in this code.
    getters = {key: eval(f"lambda rows: [row.{name} for row in rows]") for name, key in fields.items()}
    return msgspec.json.Decoder(kind), getters


def _decode_block(block: Block, decoder: msgspec.json.Decoder[Any]) -> tuple[list[Any], Array | None, Faults]:
    if _PREFIX.match(block.data) and b"{'" not in block.data:  # a printed dict may hold JSON in a string
        block = cut_lines(_PREFIX.sub(b"", block.data))
    numbers = np.flatnonzero(block.lengths)
    if has_blanks := len(numbers) < len(block):  # blank lines would break the block into many short runs
        block = cut_lines(_BLANK.sub(b"", block.data))
    rows: list[Any] = []
    faults: Faults = {}
    dropped: list[int] = []

    def refuse(row: int, reason: str) -> None:
        dropped.append(record := len(rows) + row)
        if block.text(record).strip(b" \t\r"):
            faults[int(numbers[record])] = reason

    for data, count, plain in _runs(block):
        if plain:
            with suppress(*_REFUSALS):
                if len(decoded := decoder.decode_lines(data)) == count:
                    rows += decoded
                    continue
        rows += _decode_each(bytes(data).split(b"\n")[:-1], decoder, refuse)
    for record in reversed(dropped):
        del rows[record]
    return rows, np.delete(numbers, dropped) if dropped or has_blanks else None, faults


def _runs(block: Block) -> Iterator[tuple[memoryview, int, bool]]:
    """Runs of lines, their number, and whether each line of the run begins and ends as an object does.

    Only such runs may go to `decode_lines`. It ignores line ends, and so could make one row of two lines.
    """
    data, ends = as_bytes(block.data), block.ends
    starts = np.append(0, ends + 1)
    plain = (data[starts[:-1]] == ord("{")) & (data[ends - 1 - (data[ends - 1] == CR)] == ord("}"))
    edges = [0, *(np.flatnonzero(np.diff(plain)) + 1).tolist(), len(ends)] if len(ends) else []
    for first, after in pairwise(edges):
        yield memoryview(block.data)[starts[first] : starts[after]], after - first, bool(plain[first])


def _decode_each(
    lines: list[bytes], decoder: msgspec.json.Decoder[Any], refuse: Callable[[int, str], Any]
) -> list[Any]:
    """A row for each line; for a line that is no record, what `refuse` returns."""
    rows: list[Any] = []
    decoded = map(decoder.decode, lines)
    while len(rows) < len(lines):
        try:
            rows.extend(decoded)  # on an error, the earlier rows stay and the iterator resumes after it
        except _REFUSALS:
            try:
                rows.append(msgspec.convert(parse_line(lines[len(rows)]), decoder.type))
            except ValueError as error:
                rows.append(refuse(len(rows), str(error)))
    return rows
