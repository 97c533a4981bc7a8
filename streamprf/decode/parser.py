"""Parse a log one block at a time: unwrap its lines, frame whole records, and decode them into events."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np
from msgspec.structs import replace

from streamprf.decode import tables
from streamprf.decode.encoding import padding, source_offset, to_utf8
from streamprf.decode.formats import containers
from streamprf.decode.formats.base import Detected, Ending, Format
from streamprf.decode.formats.blocks import Block, after_lines, with_line_feeds
from streamprf.decode.formats.cells import split_record
from streamprf.decode.formats.detect import Unknown, detect, format_of, kind_of
from streamprf.decode.formats.jsonl import JsonLines
from streamprf.decode.formats.sample import Sample
from streamprf.decode.formats.table import Table
from streamprf.decode.rows import Reading, interpret
from streamprf.decode.rules import Rules
from streamprf.decode.signs import Sign
from streamprf.decode.steps.batches import column_alone
from streamprf.decode.steps.constants import Constants, add_constants
from streamprf.decode.steps.selection import Met, select, select_rows
from streamprf.decode.values.column import Column
from streamprf.decode.values.times import has_day_and_month, has_dots
from streamprf.errors import UserError
from streamprf.state.format import Layout, OpenLine

__all__ = ["Context", "Ending", "Parser", "Step"]

_TITLE_LINES = 20  # unrecognised lines that a growing file may have before they are rejected
_DAY_FIRST = "dates such as 03.04.2025 are read day-first; if not, set input.time_format"
_CLOSED = (Ending.WHOLE, Ending.FINAL)


class Context(Protocol):
    """What is known of a log from the bytes before those at hand."""

    name: str
    lines: int
    layout: Layout | None
    earlier_layout: Layout | None  # of the file that it replaced
    skipping: bool  # the bytes at hand begin inside an overlong line
    open_lines: tuple[OpenLine, ...]  # split by a container runtime, and waiting for their last part


@dataclass
class Step:
    """A move of the cursor, and what was read on the way."""

    used: int  # bytes of the source, whatever its encoding
    lines: int
    layout: Layout | None
    reading: Reading = field(default_factory=Reading)
    skipping: bool = False
    open_lines: tuple[OpenLine, ...] | None = None  # None, within the parser, if they have not changed
    is_whole: bool = False  # it gave an event, or records that would show it if they were cut short


@dataclass
class Parser:
    rules: Rules
    date_order: Callable[[Column], bool | None]  # asked when dates may be day-first or month-first
    constants: Constants = field(default_factory=dict)  # columns that the source gives, beside the records

    def step(self, cursor: Context, data: bytes, ending: Ending | None) -> Step | None:
        """The next step, or None if it takes more bytes. `ending` is given where `data` is all there is."""
        step = self._step(cursor, data, ending)
        if step:
            still_open = cursor.open_lines if step.open_lines is None else step.open_lines
            step.open_lines = containers.after(step.lines, still_open)
        return step

    def finish(self, cursor: Context) -> Step:
        """At the end of a log, settle the split lines that are still open."""
        layout = cursor.layout or Layout("jsonl", runtime=cursor.open_lines[0].runtime)  # only JSON can count
        step = self.block(self._joiner(cursor).finish(), layout, cursor.lines + 1)
        step.open_lines = ()
        return step

    def block(self, block: Block, layout: Layout | None, first: int) -> Step:
        """A step through records that come framed, as messages do. Their lines are numbered from `first`."""
        return self._read(block, format_of(layout, self.rules), first)

    def again(self, block: Block, layout: Layout | None) -> Reading:
        """Read a block that `Rules.keeps_records` has kept. Parquet's rows are kept as JSON Lines."""
        layout = layout and replace(layout, columns=self.rules.wanted.named)
        if layout and layout.format == "parquet":
            return self._read(block, JsonLines(layout, self.rules), 1).reading
        return self.block(block, layout, 1).reading

    def rows(self, layout: Layout, table: Table, first: int, text: Callable[[int], bytes]) -> Step:
        """A step through rows that come decoded, as Parquet's do. They are numbered from `first`."""
        add_constants(table, layout, self.rules.wanted, self.constants)
        chosen, met = select_rows(table, self.rules)
        return Step(0, table.size, *self._interpret(chosen, layout, met, first.__add__, text))

    # Unwrap

    def _step(self, cursor: Context, data: bytes, ending: Ending | None) -> Step | None:
        layout, closed = cursor.layout, ending in _CLOSED
        # In a file that goes on, a single CR at the end may be half of CRLF.
        bare_cr = layout.cr if layout else b"\n" not in data and data.count(b"\r") >= (1 if closed else 2)
        data = with_line_feeds(data, whole=bare_cr or closed)
        if cursor.skipping:
            end = data.find(b"\n") + 1
            return Step(end, 1, layout) if end else Step(len(data), 0, layout, skipping=True)
        if skipped := padding(data):
            return Step(skipped, 0, layout)
        runtime = _runtime(cursor, data)
        step = self._wrapped(cursor, runtime, data, ending) if runtime else self._plain(cursor, data, ending)
        longest = max(self.rules.line_bytes + 1, containers.LONGEST_PART if runtime else 0)
        if step is None and len(data) > longest:
            step = self._overlong(cursor, data)
        if step and step.layout and not layout:
            step.layout = replace(step.layout, cr=bare_cr)
        return step

    def _wrapped(self, cursor: Context, runtime: str, data: bytes, ending: Ending | None) -> Step | None:
        """A step through a container's log."""
        unended = b"\n" not in data
        if unended and ending not in _CLOSED:
            return None
        joiner = self._joiner(cursor)
        block = joiner.cut(data + b"\n" if unended else data, runtime)
        if unended:
            block.used, block.lines = len(data), 0
        if cursor.layout is None and (found := self._detect(cursor, block.data, ending)):
            if not kind_of(found.layout).prefix_end:  # the lines only look like a runtime's
                return self._plain(cursor, data, ending)
            return Step(0, 0, replace(found.layout, runtime=runtime))
        format = format_of(cursor.layout, self.rules)
        format.layout = replace(format.layout, runtime=runtime)
        step = self._read(block, format, cursor.lines + 1)
        step.open_lines = joiner.open_lines
        return None if unended and ending is Ending.WHOLE and not step.is_whole else step

    def _joiner(self, cursor: Context) -> containers.Joiner:
        rules = self.rules
        return containers.Joiner(cursor.open_lines, rules.wanted, rules.line_bytes, self._too_long())

    def _plain(self, cursor: Context, data: bytes, ending: Ending | None) -> Step | None:
        text = to_utf8(data)
        step = self._frame(cursor, text, ending) if cursor.layout else self._begin(cursor, text, ending)
        if step is not None:
            step.used = source_offset(data, text, step.used)
        return step

    # Detect

    def _begin(self, cursor: Context, data: bytes, ending: Ending | None) -> Step | None:
        """A step up to the first record, or through lines in which no format shows."""
        head = data + b"\n" if ending in _CLOSED and not data.endswith(b"\n") else data
        found = self._detect(cursor, head, ending)
        if self._lacks_header(cursor.earlier_layout, found, head):
            notice = "it has no header, so its earlier one is used"
            return Step(0, 0, cursor.earlier_layout, Reading(notices=[notice]))
        if found is None:
            may_be_titles = ending is Ending.WAIT and data.count(b"\n") < _TITLE_LINES
            return None if may_be_titles else self._frame(cursor, data, ending)
        used = after_lines(head, found.skip)
        if used > len(data) and ending is Ending.WHOLE:
            return None  # the header may be cut short
        notice = f"the header is on line {cursor.lines + found.skip}; the text above it is skipped"
        reading = Reading(notices=[notice] if found.has_titles else [])
        return Step(min(used, len(data)), found.skip, found.layout, reading)

    def _detect(self, cursor: Context, head: bytes, ending: Ending | None) -> Detected | None:
        is_named_csv = not {"csv", "tsv"}.isdisjoint(cursor.name.lower().split(".")[-3:])
        return detect(head, self.rules, named_csv=is_named_csv and ending is not Ending.WAIT)

    def _lacks_header(self, earlier: Layout | None, found: Detected | None, head: bytes) -> bool:
        """Whether the file begins with a row of the one that it replaced."""
        has_its_own = found and found.evidence and not found.has_titles
        if earlier is None or not earlier.header or has_its_own or self.rules.header:
            return False
        first = head[: head.find(b"\n") + 1].decode()
        cells = first.split() if earlier.blanks else split_record([first], earlier.delimiter)
        return len(cells) == len(earlier.header) and sum(map(bool, cells)) > 1

    # Frame

    def _frame(self, cursor: Context, data: bytes, ending: Ending | None) -> Step | None:
        format = format_of(cursor.layout, self.rules)
        block = format.frame(data, ending)
        if block.used:
            return self._read(block, format, cursor.lines + 1)
        if ending not in _CLOSED:
            return None
        block = format.frame(data + b"\n", ending)  # only a last line without a line end is left
        if not block.used:
            return None
        step = self._read(block, format, cursor.lines + 1)
        if step.used <= len(data):
            return step
        step.used, step.lines = len(data), step.lines - 1
        return step if step.is_whole or ending is Ending.FINAL else None

    def _overlong(self, cursor: Context, data: bytes) -> Step | None:
        if not format_of(cursor.layout, self.rules).by_line:
            raise UserError(
                f"the JSON from line {cursor.lines + 1} on has no end within limits.line_bytes "
                f"({self.rules.line_bytes:,}); mend it, or raise the limit"
            )
        if end := data.find(b"\n") + 1:  # an open quote has run on for too long, or titles have
            return self._plain(cursor, data[:end], Ending.FINAL)
        block = Block.of([to_utf8(data[:1000])], [0], len(data), 0, {0: self._too_long()})
        reading = self.block(block, None, cursor.lines + 1).reading
        return Step(len(data), 0, cursor.layout, reading, skipping=True)

    def _too_long(self) -> str:
        return f"it is longer than limits.line_bytes ({self.rules.line_bytes:,}); raise the limit to read it"

    # Decode

    def _read(self, block: Block, format: Format, first: int) -> Step:
        is_known = not isinstance(format, Unknown)
        step = Step(block.used, block.lines, format.layout if is_known else None)
        if block.is_blank:
            step.reading.notices = block.notices
            return step
        if self.rules.keeps_records:
            records, prose = tables.whole(block, format)
            step.reading = Reading(rows=len(block), block=block, records=records, prose=prose)
            return step
        chosen = select(block, format, partial(tables.decode, format=format, constants=self.constants))
        block = chosen.block
        table, names = self._table(block, format) if is_known else (self._unrecognised(block), [])
        table.ignored = chosen.ignored
        table.notices += block.notices
        table.signs += block.signs
        self._add_faults(table, block, format)
        layout, step.reading = self._interpret(
            table, format.layout, chosen.met, lambda record: first + block.line(record), block.text
        )
        step.layout, step.reading.names = layout if is_known else None, names
        has_no_cut = format.shows_cuts and not table.faults and not chosen.has_strays
        step.is_whole = has_no_cut or step.reading.events.size > 0
        return step

    def _table(self, block: Block, format: Format) -> tuple[Table, list[str]]:
        """While a role is open, the records choose its column. They then also tell what names they offer."""
        wanted = self.rules.wanted
        if not len(block) or not tables.is_open(format.layout, wanted):
            return tables.decode(block, format.layout.columns, format, self.constants), []
        # Without a header, any record may bring the column. Sources keep such blocks small.
        has_header = bool(format.layout.header)
        candidates = (
            block.first(tables.SAMPLE_RECORDS) if has_header else block.take(block.holding(format.marks))
        )
        sample = Sample(list(format.whole(candidates).values()), format.layout.header)
        format.layout, notices = tables.choose_columns(format.layout, sample, wanted)
        table = tables.decode(block, format.layout.columns, format, self.constants)
        table.notices += notices
        table.signs += tables.order_of_times(sample, format.layout, self.rules)
        if not has_header and table.columns.keys().isdisjoint(("y_true", "y_pred", "score")):
            format.layout = replace(format.layout, incomplete=True)  # these were records of another kind
        return table, sample.names if wanted.recognises(sample.names) else sample.names + sample.paths

    def _unrecognised(self, block: Block) -> Table:
        reason = (
            "no JSON, logfmt or CSV header with a known column has come yet; name the columns under "
            f"columns, or the cells of text without a header in {self.rules.side}.header"
        )
        return Table(0, {}, faults={at: reason for at in range(len(block)) if block.text(at).strip()})

    def _add_faults(self, table: Table, block: Block, format: Format) -> None:
        """Those that framing found, overlong records, and the mend for lines that are no record at all."""
        table.faults |= block.faults
        mend = f"; if it is no record, select the records with {self.rules.side}.where"
        for record in table.faults:
            if not self.rules.where and not format.is_broken(block, record):
                table.faults[record] += mend
                table.signs[Sign.NO_RECORD] += 1
        if len(block.data) > self.rules.line_bytes:
            overlong = np.flatnonzero(block.lengths > self.rules.line_bytes).tolist()
            table.faults |= dict.fromkeys(overlong, self._too_long())

    def _interpret(
        self, table: Table, layout: Layout, met: Met, line: Callable[[int], int], text: Callable[[int], bytes]
    ) -> tuple[Layout, Reading]:
        settled = layout.day_first is not None or self.rules.times.format
        times = None if settled else column_alone(table, "time", layout, self.rules)
        if times is not None and has_day_and_month(times):
            layout = replace(layout, day_first=self.date_order(times), dotted=has_dots(times))
            if layout.dotted and layout.day_first is None:
                table.notices.append(_DAY_FIRST)
        reading = interpret(table, layout, self.rules, line, text)
        reading.seen |= met.seen
        reading.offered = met.offered
        return layout, reading


def _runtime(cursor: Context, data: bytes) -> str | None:
    """The container runtime that wrote the log. Once its layout is known, only one line is looked at."""
    layout = cursor.layout
    if layout is None:
        return cursor.open_lines[0].runtime if cursor.open_lines else containers.runtime_of(data)
    if not kind_of(layout).prefix_end:
        return None
    return layout.runtime or containers.runtime_of(data[: data.find(b"\n") + 1])
