"""CSV and its kin. Arrow splits a block into cells; the `csv` module takes the records that Arrow refuses.

Only its cells tell a header from a row at Arrow's speed, so framing splits the records, and the block
keeps the cells for decoding.
"""

import re
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from streamprf.counters.batch import Array
from streamprf.decode.formats import escapes, first_rows, headers, quoting
from streamprf.decode.formats.base import Ending, Format
from streamprf.decode.formats.blanks import single_spaced
from streamprf.decode.formats.blocks import Block, after_lines
from streamprf.decode.formats.cells import split_columns, split_record
from streamprf.decode.formats.paths import descend_column
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import fold, has_few_values, holds_lists, is_like_a_value
from streamprf.decode.signs import Sign
from streamprf.decode.values.column import as_dictionary, distinct
from streamprf.text import quote


class Delimited(Format):
    def frame(self, data: bytes, ending: Ending | None) -> Block:
        """A header with other columns ends the block before it, and is the whole of the next."""
        self.layout = replace(self.layout, escape=self.rules.escape or "")
        final = ending is Ending.FINAL and data.endswith(b"\n")
        block = quoting.cut_csv(data, self.layout, at_end=ending is not None, final=final)
        if block.is_blank:
            return block
        lines = self._standard(block)
        if not self.layout.columns and not self.rules.header:
            self.layout, block.notices = first_rows.fitted(self.layout, lines, self.rules.wanted)
        block.cells, rows = self._by_arrow(lines)
        header, read = self.layout.header, [self.layout.header[index] for index in block.cells]
        refused = np.delete(np.arange(len(block)), rows) if len(rows) < len(block) else rows[:0]
        no_rows, by_hand = [], {}
        for record in np.union1d(refused, rows[self._maybe_no_rows(block.cells)]).tolist():
            row = self._split(lines.text(record).decode())
            if self._is_filler(row):
                no_rows.append(record)
            elif headers.is_header(row, header, read, self.rules.wanted):
                if list(map(fold, row)) != list(map(fold, header)):
                    return self._up_to_header(data, block, record, tuple(row))
                no_rows.append(record)
            elif misfit := self._misfit(row):
                block.faults[record] = escapes.with_hint(misfit, block.text(record), self.layout.escape)
            else:
                by_hand[record] = row + [""] * (len(header) - len(row))
        if len(refused):
            block.cells = _for_each_record(block, rows, by_hand)
        block.signs[Sign.SWALLOWED] = quoting.swallowed(block, self.layout)
        block.signs[Sign.ESCAPED] = escapes.count_escaped(block, self.layout)
        no_rows = [record for record in no_rows if record not in block.faults]
        return block.take(np.delete(np.arange(len(block)), no_rows)) if no_rows else block

    def decode(self, block: Block, columns: dict[str, str]) -> Table:
        records = np.delete(np.arange(len(block)), list(block.faults)) if block.faults else None
        table = Table(len(block) - len(block.faults), {}, records)
        has_nuls = b"\0" in block.data  # a fixed-width export pads its cells with them
        for role, (index, steps) in headers.places(columns, self.layout.header).items():
            cells = block.cells[index] if records is None else block.cells[index].take(records)
            cells = pc.ascii_rtrim(cells.cast(pa.string()), "\0") if has_nuls else cells
            if (column := descend_column(cells, steps, whole=holds_lists(role, columns[role]))) is not None:
                table.columns[role] = column
        return table

    def whole(self, block: Block) -> dict[int, dict[str, Any]]:
        names = [self.layout.header[index] for index in block.cells]
        rows = enumerate(zip(*(cells.to_pylist() for cells in block.cells.values()), strict=True))
        return {at: dict(zip(names, row, strict=True)) for at, row in rows if at not in block.faults}

    def is_broken(self, block: Block, record: int) -> bool:
        """Prose has blanks before its first delimiter, or after each."""
        text = block.text(record).decode().rstrip()
        cells = text.split() if self.layout.blanks else text.split(self.layout.delimiter)
        if self.names_selected_values(text):
            return True
        if len(cells) == 1:
            return " " not in text or bool(re.fullmatch(r"[\d :.,/+TZ-]+", text))
        if text.startswith("  ") or all(cell.startswith(" ") for cell in cells[1:]):
            return False
        # A long row has all its cells, and so would have named the values of `where`.
        return not self.rules.where or len(cells) < len(self.layout.header) or text.count('"') % 2 == 1

    def _standard(self, block: Block) -> Block:
        """The same records as standard CSV."""
        if self.layout.blanks:
            return single_spaced(block)
        return escapes.standard(block, self.layout.delimiter, self.layout.escape)

    def _by_arrow(self, lines: Block) -> tuple[dict[int, Any], Array]:
        """The columns that are read, or all while some are yet to be chosen; and each row's record."""
        places = headers.places(self.rules.wanted.named | self.layout.columns, self.layout.header)
        if not places or not self.layout.columns or self.layout.incomplete:
            return split_columns(lines, self.layout, range(len(self.layout.header)))
        cells, rows = split_columns(lines, self.layout, [index for index, _ in places.values()])
        for index in {index for role, (index, _) in places.items() if has_few_values(role)}:
            cells[index] = as_dictionary(cells[index])
        return cells, rows

    def _split(self, text: str) -> list[str]:
        delimiter = self.layout.delimiter
        return split_record([text], delimiter) if '"' in text else text.split(delimiter)

    def _maybe_no_rows(self, cells: dict[int, Any]) -> Array:
        """The rows that may be blank or a header. This is a quick filter, for a closer look at few."""
        rows = np.arange(len(next(iter(cells.values()))))
        few = [distinct(column) for column in cells.values() if pa.types.is_dictionary(column.type)]
        if not few and not self.layout.subheaders:
            for column in reversed(cells.values()):
                start = pc.ascii_ltrim(column.take(rows), "[ +.-")  # of a number, it is a digit
                rows = rows[np.asarray(pc.or_(pc.less(start, "0"), pc.greater_equal(start, ":")))]
        if not len(rows):
            return rows
        few = few or [distinct(column.take(rows)) for column in cells.values()]
        known = {"", *map(fold, chain(self.layout.header, *self.layout.subheaders))}
        found = np.logical_and.reduce([column.where(lambda text: fold(text) in known) for column in few])
        found |= few[0].where(lambda text: bool(text.strip()) and fold(text) in known)
        # A new header puts a new word in every column, so suspect each word's first row. Arrow numbers
        # values in order of appearance, so the running maximum of the codes finds those rows.
        fewest = min(few, key=lambda column: len(column.values))
        if words := [code for code, text in enumerate(fewest.values) if not is_like_a_value(text)]:
            found[np.maximum.accumulate(fewest.codes).searchsorted(words)] = True
        return np.asarray(rows[found])

    def _is_filler(self, row: list[str]) -> bool:
        """Whether it is blank, a ruled line, or one of the header's further rows."""
        content = "".join(row).strip()
        is_ruled = "---" in content and not content.strip("-+:= ")
        return not content or is_ruled or tuple(row) in self.layout.subheaders

    def _misfit(self, row: list[str]) -> str | None:
        """Why the cells do not fit the header. Either may end in a delimiter that the other lacks."""
        header = self.layout.header
        spare = "".join([*header[len(row) :], *row[len(header) :]]).strip()
        if not spare and not (len(row) > len(header) and self.layout.overfull):
            return None
        return (
            f"it has {len(row)} cells and the header has {len(header)}; "
            f"it may be cut short, or need quotes around a cell that holds {quote(self.layout.delimiter)}"
        )

    def _up_to_header(self, data: bytes, block: Block, record: int, header: tuple[str, ...]) -> Block:
        if block.line(record):
            return self.frame(data[: after_lines(data, block.line(record))], Ending.FINAL)
        lines = 1 + block.text(0).count(b"\n")
        passed = Block.of([], [], after_lines(data, lines), lines, {})
        if not all(headers.locate(name, header) for name in self.layout.columns.values()):
            passed.notices.append(f"{quote(block.text(0).decode())} is taken for a header with other columns")
        self.layout = replace(self.layout, header=header, columns={}, subheaders=(), overfull=False)
        return passed


def _for_each_record(block: Block, rows: Array, by_hand: dict[int, list[str]]) -> dict[int, Any]:
    """The block's cells, which are those of `rows`, with the others put in: by hand, or else as nulls."""
    at = np.full(len(block), -1)
    at[rows] = np.arange(len(rows))
    at[list(by_hand)] = len(rows) + np.arange(len(by_hand))
    order, columns = pa.array(at, mask=at < 0), {}
    for index, cells in block.cells.items():
        others = pa.array([row[index] for row in by_hand.values()], pa.string())
        columns[index] = pa.concat_arrays([cells.cast(pa.string()), others]).take(order)
    return columns
