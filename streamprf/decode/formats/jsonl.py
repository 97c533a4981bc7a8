"""JSON Lines. msgspec decodes only the wanted keys, many lines at a time where it can."""

import re
from bisect import bisect
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import accumulate, pairwise, starmap
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET

from streamprf.counters.batch import Array
from streamprf.decode.formats.blocks import Block, as_bytes, cut_lines
from streamprf.decode.formats.paths import parse_object
from streamprf.decode.formats.records import KeyedLines, gather, top_keys, values_of
from streamprf.decode.formats.table import Table
from streamprf.decode.values.column import Column, Faults, joined

# Bytes that become Python objects at a time. So few stay in the processor's cache until they are columns,
# as those of a whole block would not.
_PIECE = 1 << 18
_REFUSALS = (msgspec.DecodeError, ValueError, RecursionError)
_PREFIX = re.compile(rb'(?m)^(?! *\[[{"])[^{\n]+(?=\{")')
_BLANK = re.compile(rb"(?m)^\r?\n")
_ALL_KEYS = msgspec.json.Decoder(dict[str, Any])


class JsonLines(KeyedLines):
    marks, prefix_end, shows_cuts = b"{}", "{", True

    def parse(self, line: bytes) -> dict[str, Any]:
        try:
            return _ALL_KEYS.decode(line)
        except _REFUSALS:
            return parse_object(line)

    def decode(self, block: Block, columns: dict[str, str]) -> Table:
        decoder, getters = _decoder(top_keys(columns.values()))
        lines, texts = _Lines(block), cache(partial(block.data.split, b"\n"))

        def decode_piece(first: int, after: int) -> tuple[Array, dict[str, Column], Faults]:
            rows, records = lines.decode(first, after, decoder)

            def whole(some: list[int]) -> list[dict[str, Any]]:
                chosen = list(map(texts().__getitem__, records[some].tolist()))
                return _decode_each(chosen, _ALL_KEYS, lambda _, __: {})

            return records, *gather(columns, self.rules.wanted, lambda key: getters[key](rows), whole)

        numbers, pieces, faults = zip(*starmap(decode_piece, lines.pieces()), strict=True)
        records, sizes = np.concatenate(numbers), list(map(len, numbers))
        table = Table(len(records), {}, None if len(records) == len(block) else records, lines.faults)
        for role in columns:
            if (column := joined([piece.get(role) for piece in pieces], sizes)) is not None:
                table.columns[role] = column
        for start, some in zip(accumulate(sizes, initial=0), faults, strict=False):
            table.row_faults |= {start + row: reason for row, reason in some.items()}
        return table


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


class _Lines:
    """A block's lines that are not blank, less any text before their objects."""

    def __init__(self, block: Block) -> None:
        if _PREFIX.match(block.data) and b"{'" not in block.data:  # a printed dict may hold JSON in a string
            block = cut_lines(_PREFIX.sub(b"", block.data))
        self._records = np.flatnonzero(block.lengths)
        if len(self._records) < len(block):  # blank lines would break the block into many short runs
            block = cut_lines(_BLANK.sub(b"", block.data))
        self._block, data, starts = block, as_bytes(block.data), block.offsets[:-1]
        # Only lines that begin and end as objects do may go to `decode_lines`. It ignores line ends, and so
        # could make one row of two lines.
        self._plain = (data.take(starts) == ord("{")) & (data.take(starts + block.lengths - 1) == ord("}"))
        self._edges: list[int] = (np.flatnonzero(np.diff(self._plain)) + 1).tolist()
        self.faults: Faults = {}

    def pieces(self) -> list[tuple[int, int]]:
        """The first line of each piece, and the one after its last. There is at least one piece."""
        count = len(self._block)
        step = max(_PIECE * count // max(len(self._block.data), 1), 1)
        return list(pairwise([0, *range(step, count, step), count]))

    def decode(self, first: int, after: int, decoder: msgspec.json.Decoder[Any]) -> tuple[list[Any], Array]:
        """The rows of these lines, and the record of each."""
        block, records = self._block, self._records[first:after]
        rows: list[Any] = []
        dropped: list[int] = []

        def refuse(row: int, reason: str) -> None:
            dropped.append(at := len(rows) + row)
            if block.text(first + at).strip(b" \t\r"):
                self.faults[int(records[at])] = reason

        if not len(block):
            return [], records
        edges = self._edges[bisect(self._edges, first) : bisect(self._edges, after - 1)]
        for start, stop in pairwise([first, *edges, after]):
            data = memoryview(block.data)[block.offsets[start] : block.offsets[stop]]
            if self._plain[start]:
                with suppress(*_REFUSALS):
                    if len(decoded := decoder.decode_lines(data)) == stop - start:
                        rows += decoded
                        continue
            rows += _decode_each(bytes(data).split(b"\n")[:-1], decoder, refuse)
        for at in reversed(dropped):
            del rows[at]
        return rows, np.delete(records, dropped) if dropped else records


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
                rows.append(msgspec.convert(parse_object(lines[len(rows)]), decoder.type))
            except ValueError as error:
                rows.append(refuse(len(rows), str(error)))
    return rows
