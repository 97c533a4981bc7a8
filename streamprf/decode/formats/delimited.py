"""CSV and its kin. Arrow decodes a block; the `csv` module takes the records that Arrow refuses."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from streamprf.counters.batch import Array
from streamprf.decode.formats import escapes
from streamprf.decode.formats.blanks import single_spaced
from streamprf.decode.formats.blocks import Block
from streamprf.decode.formats.cells import split_record
from streamprf.decode.formats.paths import descend_column
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import (
    USUAL_NAMES,
    Steps,
    Wanted,
    fold,
    has_few_values,
    holds_lists,
    is_like_a_value,
    parse_path,
    spelled,
)
from streamprf.decode.values.column import Faults, as_dictionary, distinct
from streamprf.errors import UserError
from streamprf.state.format import Layout
from streamprf.text import quote


class NewHeader(Exception):
    """A header in mid-file changes the columns: the block has to be cut before this record."""

    def __init__(self, record: int, header: tuple[str, ...]) -> None:
        self.record, self.header = record, header


def locate(name: str, header: Sequence[str]) -> tuple[int, Steps] | None:
    """The position of a name's column, and the path that leads on into its cells."""
    head, *steps = parse_path(name)
    for key, rest in (name, ()), (str(head), tuple(steps)):
        if (found := spelled(key, header)) is not None:
            if header.count(found) > 1:
                raise UserError(f"the header has two columns called {quote(found)}; rename one of them")
            return header.index(found), rest
    return None


def standard(block: Block, layout: Layout) -> Block:
    """The same records as standard CSV."""
    return single_spaced(block) if layout.blanks else escapes.standard(block, layout.delimiter, layout.escape)


def decode_csv(block: Block, layout: Layout, wanted: Wanted) -> Table:
    places = {role: place for role, name in layout.columns.items() if (place := locate(name, layout.header))}
    repeats = {index: has_few_values(role) for role, (index, _) in places.items()} or {0: False}
    needed = {fold(layout.header[index]) for index, _ in places.values()}
    decoder = _Decoder(standard(block, layout), layout, wanted, repeats, needed)
    cells, records = decoder.by_arrow() or decoder.one_by_one()
    if b"\0" in block.data:  # a fixed-width export pads its cells with NULs
        cells = {index: pc.ascii_rtrim(column.cast(pa.string()), "\0") for index, column in cells.items()}
    columns = {
        role: descend_column(cells[index], steps, whole=holds_lists(role, layout.columns[role]))
        for role, (index, steps) in places.items()
    }
    found = {role: column for role, column in columns.items() if column is not None}
    table = Table(len(block) if records is None else len(records), found, records, decoder.faults)
    if not layout.escape and not layout.blanks and escapes.seems_escaped(block.data, layout.delimiter):
        table.notices.append(f"a quoted cell goes on after its closing quote; {escapes.HINT}")
    return table


class _Decoder:
    def __init__(
        self, block: Block, layout: Layout, wanted: Wanted, repeats: dict[int, bool], needed: set[str]
    ) -> None:
        """`repeats` has the position of each column to decode, and whether it holds few values."""
        self.block, self.layout, self.wanted = block, layout, wanted
        self.repeats, self.needed = repeats, needed
        self.faults: Faults = {}

    def by_arrow(self) -> tuple[dict[int, Any], Array | None] | None:
        """Columns, and each row's record. None if Arrow and the `csv` module would disagree."""
        block, layout, data = self.block, self.layout, self.block.data
        quoted = b'"' in data
        if quoted and any(edge + b' "' in b"\n" + data for edge in (b"\n", layout.delimiter.encode())):
            return None
        table, refused = self._parse(quoted)
        if table is None or table.num_rows + len(refused) != len(block):
            return None
        cells = {index: _one_chunk(table[str(index)]) for index in self.repeats}
        cells |= {index: as_dictionary(cells[index]) for index in cells if self.repeats[index]}
        suspects = self._maybe_not_data(cells)
        if not refused and all(map(self._cells, suspects.tolist())):
            return cells, None
        records = np.delete(np.arange(len(block)), sorted(refused))
        kept = np.ones(len(block), bool)
        kept[block.lengths == 0] = False
        for record in sorted(refused.union(records[suspects].tolist())):
            if kept[record] and self._cells(record) is None:
                kept[record] = False
            elif kept[record] and record in refused:
                return None
        return {index: column.filter(kept[records]) for index, column in cells.items()}, np.flatnonzero(kept)

    def one_by_one(self) -> tuple[dict[int, Any], Array]:
        rows = {record: cells for record in range(len(self.block)) if (cells := self._cells(record))}
        columns = {
            index: pa.array([row[index] for row in rows.values()], pa.string()) for index in self.repeats
        }
        return columns, np.array(list(rows), np.int64)

    def _parse(self, quoted: bool) -> tuple[Any, set[int]]:
        """Arrow's table, or None; and the records that it left out for their number of cells."""
        refused: set[int] = set()

        def skip(row: Any) -> str:
            refused.add(row.number - 1)
            return "skip"

        data, names = self.block.data, list(map(str, range(len(self.layout.header))))
        reading = arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names)
        parsing = arrow_csv.ParseOptions(
            delimiter=self.layout.delimiter,
            quote_char='"' if quoted else False,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        )
        types = dict.fromkeys(map(str, self.repeats), pa.string())
        columns = arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=False)
        with suppress(pa.ArrowInvalid):
            return arrow_csv.read_csv(pa.BufferReader(data), reading, parsing, columns), refused
        return None, refused

    def _maybe_not_data(self, cells: dict[int, Any]) -> Array:
        """The rows that may be blank or a header. This is a quick filter; `_cells` decides."""
        header = set(map(fold, self.layout.header))
        further = set(chain.from_iterable(self.layout.subheaders))
        few = [distinct(column) for column in cells.values() if pa.types.is_dictionary(column.type)]
        if not few:
            names = {form for name in self.layout.header for form in (name, name.upper())}
            names |= {*header, *further, *chain.from_iterable(USUAL_NAMES.values()), "", " "}
            found = pc.is_in(next(iter(cells.values())), pa.array(sorted(names), pa.string()))
            return np.flatnonzero(found.to_numpy(zero_copy_only=False))
        empty = np.logical_and.reduce([column.where(lambda text: not text.strip()) for column in few])
        suspects = empty | few[0].where(lambda text: text and fold(text) in header)
        if further:
            suspects |= np.logical_and.reduce([column.where(further.__contains__) for column in few])
        # A new header puts a new word in every column, so suspect each word's first row. Arrow numbers
        # values in order of appearance, so the running maximum of the codes finds those rows.
        fewest = min(few, key=lambda column: len(column.values))
        if words := [code for code, text in enumerate(fewest.values) if not is_like_a_value(text)]:
            suspects[np.maximum.accumulate(fewest.codes).searchsorted(words)] = True
        return np.flatnonzero(suspects)

    def _cells(self, record: int) -> list[str] | None:
        """A record's cells; None if it is blank, a ruled line, the header again, or a fault."""
        header = self.layout.header
        text, delimiter = self.block.text(record).decode(), self.layout.delimiter
        cells = split_record([text], delimiter) if '"' in text else text.split(delimiter)
        content = "".join(cells).strip()
        if not content or ("---" in content and not content.strip("-+:= ")):
            return None
        if tuple(cells) in self.layout.subheaders:
            return None
        names = list(map(fold, cells))
        named = (self.needed and self.needed.issubset(names)) or self.wanted.is_header(cells)
        if named and not _ends_in_header(names, header):
            if names != list(map(fold, header)):
                raise NewHeader(record, tuple(cells))
            return None
        if len(cells) < len(header) and not "".join(header[len(cells) :]).strip():
            return cells + [""] * (len(header) - len(cells))  # only the header ends in a delimiter
        extra = cells[len(header) :]
        if len(cells) < len(header) or "".join(extra).strip() or (extra and self.layout.overfull):
            reason = (
                f"it has {len(cells)} cells and the header has {len(header)}; "
                f"it may be cut short, or need quotes around a cell that holds {quote(delimiter)}"
            )
            self.faults[record] = escapes.with_hint(reason, self.block.text(record), self.layout.escape)
            return None
        return cells


def _ends_in_header(names: list[str], header: Sequence[str]) -> bool:
    """Whether the header follows an unfinished row on one line, as where a writer crashed and began again."""
    first, *others = map(fold, header)
    cut = len(names) - len(header)
    if cut < 1 or names[cut + 1 :] != others or not names[cut].endswith(first):
        return False
    return names[cut] != first or any(map(is_like_a_value, names[:cut]))


def _one_chunk(column: Any) -> Any:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
