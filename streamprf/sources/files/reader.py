"""Read one file or pipe from its cursor on, a block at a time."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any
from zlib import crc32

from msgspec.structs import replace

from streamprf.decode import tables
from streamprf.decode.choose import may_be_chosen
from streamprf.decode.compression import KEPT
from streamprf.decode.formats import containers, parquet
from streamprf.decode.formats.detect import kind_of
from streamprf.decode.formats.sample import Sample
from streamprf.decode.formats.table import Table
from streamprf.decode.names import rank
from streamprf.decode.parser import Ending, Parser, Step
from streamprf.decode.roles import fold
from streamprf.decode.rows import Reading
from streamprf.decode.rules import Rules
from streamprf.decode.steps.constants import partition_columns
from streamprf.decode.values.column import Column
from streamprf.decode.values.times import date_order, has_dots
from streamprf.errors import UserError
from streamprf.events import Partition
from streamprf.sources.base import BLOCK, BlockSize, Chunk, Replaced
from streamprf.sources.files.content import first_rows, mark_of_rows
from streamprf.sources.files.cursor import Cursor, tail_of
from streamprf.sources.files.streams import FileStream, Opener, PipeStream, Stamp
from streamprf.state.format import Layout

SAMPLE = 1 << 16  # the layout is judged from this much, whatever the size of blocks
_MOST_BARREN = 1 << 28  # unpacked bytes without a record, before a file is taken for a compression bomb


class FileReader:
    def __init__(
        self, cursor: Cursor, rules: Rules, peers: Sequence[str] = (), opener: Opener = FileStream
    ) -> None:
        """`peers` are the run's other files, whose dates may settle the order of day and month here."""
        self.cursor, self.rules, self.peers, self.opener = cursor, rules, peers, opener
        self.stream: FileStream | None = None
        self.inode: int | None = None  # of the file that the last scan found at the cursor's name
        self.look_ahead = True
        self.previous: FileReader | None = None  # of the file before it, where a split line may begin
        self.has_next = False  # a split line that is open at its end may go on in another file
        self.at_end = False  # the last reading took all the whole lines that there were
        self._parser = Parser(rules, self._date_order)
        self._tables: Iterator[tuple[Table, Any]] | None = None
        self._barren, self._told_of_cut = 0, False
        self._waiting: tuple[Stamp, Ending] | None = None

    def open(self) -> FileStream:
        if self.stream is None:
            self.stream = self.opener(self.cursor.name)
            if self.inode not in (None, self.stream.stamp().inode):
                self.close()
                raise Replaced
        return self.stream

    def close(self) -> None:
        if self.stream is not None:
            self.stream.close()
        self.stream = self._tables = self._waiting = None

    def take_open_lines(self) -> None:
        """Before its first byte is read, take up the split lines that the file before it left open."""
        if self.previous is not None and not self.cursor.offset:
            self.cursor.open_lines = containers.carried_over(self.previous.cursor.open_lines)
        self.previous = None

    def position(self) -> int:
        """About how many of the bytes on disk have been read."""
        return (self.stream and self.stream.unpacked_to) or self.cursor.offset

    def chunks(
        self, ending: Ending, size: BlockSize, partition: Partition | None = None, stop: int | None = None
    ) -> Iterator[Chunk]:
        """Read up to where the file ends now. A busy writer must not keep the run here for ever."""
        ends_left = 1 if ending is Ending.WAIT else 8
        while ends_left and (reading := self.read(ending, size(), stop)):
            yield Chunk(reading, self.cursor.name, self.cursor.layout, partition)
            if self.at_end:
                ends_left -= 1

    def sample(self, rows: int) -> Iterator[Chunk]:
        """At least one chunk, and about so many rows."""
        with closing(self):
            while self.cursor.rows < rows and (reading := self.read(Ending.FINAL, SAMPLE)):
                yield Chunk(reading, self.cursor.name, self.cursor.layout)
        yield Chunk(Reading(), self.cursor.name, self.cursor.layout)

    def read(self, ending: Ending, size: int = BLOCK, stop: int | None = None) -> Reading | None:
        """The next block's reading, or None if there is none for now. No record passes the offset `stop`."""
        cursor, stream = self.cursor, self.open()
        stamp = stream.stamp()
        self.take_open_lines()
        if cursor.has_read(stamp) or self._waiting == (stamp, ending):
            return None
        self._parser.constants = partition_columns(cursor.name)
        try:
            if self.rules.format == "parquet" or stream.raw(0, 4) == parquet.MAGIC:
                reading, rest = self._read_parquet(stream, stamp, ending)
            else:
                reading, rest = self._read_text(stream, ending, size, stop)
        except UserError as error:
            raise UserError(f"{cursor.name}: {error}") from None
        cursor.inode, cursor.modified, cursor.generation = stamp.inode, stamp.modified, stream.generation()
        cursor.read_size = stamp.size if reading is None and not rest else None
        self._waiting = (stamp, ending) if reading is None and stop is None else None
        return reading

    def _read_text(
        self, stream: FileStream, ending: Ending, size: int, stop: int | None
    ) -> tuple[Reading | None, bool]:
        """Also says whether bytes may be left to read."""
        cursor = self.cursor
        step, data = self._next_step(stream, ending, size, stop)
        before = tail_of(stream, cursor.offset)
        # Checked after the reading, so that no truncation can slip in between the two.
        if crc32(before) != cursor.tail or not cursor.continues_in(stream):
            raise Replaced
        if data and not cursor.head and self.inode is not None:
            raise Replaced  # it was empty when it was found, and may have been filled and rotated since
        if step is None and stream.cut_short and not self._told_of_cut:
            self._told_of_cut = True
            notice = "its compressed data stops short; the rest counts if it is ever written"
            return Reading(notices=[notice]), True
        if step is None:
            is_cheap = self.opener is FileStream
            if ending is not Ending.FINAL and is_cheap and stream.seekable:
                cursor.mark_middle(stream)
            return None, bool(data) or stop is not None or stream.cut_short
        if _goes_on_with_a_counted_line(cursor, before, data):
            step.reading.notices.append(
                f"line {cursor.lines + 1} was counted before it had a line end, and has grown since, so its "
                "last value may have been cut short; have the writer write whole lines, or use --follow"
            )
        known = cursor.head[-1][0] if cursor.head else 0
        if step.used and known != min(cursor.offset + step.used, KEPT):  # the marks cover just what was read
            cursor.mark(before + data[: min(step.used, KEPT - cursor.offset)])
        cursor.tail = crc32((before + data[max(step.used - KEPT, 0) : step.used])[-KEPT:])
        return self._take(step), True

    def _next_step(
        self, stream: FileStream | PipeStream, ending: Ending, size: int, stop: int | None
    ) -> tuple[Step | None, bytes]:
        cursor = self.cursor
        if tables.is_open(cursor.layout, self.rules.wanted):
            size = SAMPLE
        while True:
            asked = size if stop is None else min(size, stop - cursor.offset)
            if asked == BLOCK and isinstance(stream, FileStream):
                asked = size = stream.up_to_line_end(cursor.offset, asked)
            data = stream.read(cursor.offset, asked) if asked > 0 else b""
            at_end = len(data) < asked
            unfinished = stream.cut_short or (isinstance(stream, PipeStream) and not stream.ended)
            last = None if not at_end else Ending.WAIT if unfinished else ending
            step = self._parser.step(cursor, data, last) if data else None
            if step is None and at_end and stream.cut_short and ending is Ending.FINAL:
                raise UserError(
                    f"the compressed data stops short after line {cursor.lines:,}; replace the file"
                )
            if not data and last is Ending.FINAL and cursor.open_lines and not self.has_next:
                step = self._parser.finish(cursor)
            if step is not None or at_end or asked < size:
                break
            size = min(4 * size, max(self.rules.line_bytes + 2, size + 1))
        self.at_end = at_end and (step is None or data.find(b"\n", step.used) < 0)
        if step is not None and stream.packed:
            self._check_for_bomb(step)
        return step, data

    def _check_for_bomb(self, step: Step) -> None:
        self._barren = 0 if step.reading.events.size or step.reading.rows > 1 else self._barren + step.used
        if self._barren > max(_MOST_BARREN, 4 * self.rules.line_bytes):
            raise UserError(
                f"it unpacks to over {self._barren >> 20} MB without a record, like a compression bomb; "
                "check the file, or unpack it first"
            )

    def _take(self, step: Step) -> Reading:
        cursor = self.cursor
        cursor.offset += step.used
        cursor.lines += step.lines
        cursor.rows += step.reading.rows
        cursor.layout, cursor.skipping = step.layout, step.skipping
        cursor.open_lines = step.open_lines or ()
        if step.layout is not None and step.layout.day_first == cursor.day_first:
            cursor.earlier_layout = None  # it has nothing more to tell
        return step.reading

    def _read_parquet(self, stream: FileStream, stamp: Stamp, ending: Ending) -> tuple[Reading | None, bool]:
        """A Parquet file is known by its head and its end, and its cursor counts rows."""
        cursor = self.cursor
        if not cursor.continues_in(stream):
            raise Replaced
        if self._tables is None:
            if ending is Ending.WAIT and stream.raw(max(stamp.size - 4, 4), 4) != parquet.MAGIC:
                return None, True
            reading = self._open_parquet(stream.file)
            cursor.mark(stream.read(0, KEPT))
            if ending is not Ending.FINAL:  # only a run that may go on has a use for it
                cursor.first_rows = mark_of_rows(first_rows(stream, cursor.layout))
            cursor.offset, cursor.tail = stamp.size, crc32(tail_of(stream, stamp.size))
            return reading, True
        return self._next_table(), False

    def _open_parquet(self, file: Any) -> Reading:
        """A file that was begun keeps its columns."""
        cursor, wanted = self.cursor, self.rules.wanted
        with parquet.blaming():
            opened = parquet.Parquet(file)
        header, chosen = opened.header, cursor.layout.columns if cursor.rows and cursor.layout else {}
        layout = Layout("parquet", chosen, header)
        if self.rules.keeps_records:
            cursor.layout, self._tables = layout, iter(())
            return Reading(records=opened.first_records(header, 2 * tables.SAMPLE_RECORDS))
        # Each column costs a read, or a request, so the candidates come alone if they suffice.
        for names in [name for name in header if may_be_chosen(name, wanted)], header:
            records = opened.first_records(names if wanted.sought else (), tables.SAMPLE_RECORDS)
            bound, notices = tables.choose_columns(layout, Sample(records, header), wanted)
            columns = bound.columns
            may_be_decision = "y_pred" not in columns and fold(columns.get("y_true", "")) == "label"
            if not may_be_decision and not wanted.unfilled(columns):
                break
        cursor.layout, self._tables = bound, opened.tables(columns, cursor.lines)
        reading = Reading(names=list(header), notices=notices)
        if self.rules.follows_order:
            times = [name for name in header if rank(name, "time") is not None]
            sample = Sample(opened.first_records(times, tables.SAMPLE_RECORDS), header)
            reading.profile.signs += tables.order_of_times(sample, bound, self.rules)
        return reading

    def _next_table(self) -> Reading | None:
        cursor = self.cursor
        assert self._tables is not None and cursor.layout is not None
        with parquet.blaming():
            table, batch = next(self._tables, (None, None))
        if table is None:
            return None
        text = partial(parquet.row_text, batch)
        return self._take(self._parser.rows(cursor.layout, table, cursor.lines + 1, text))

    def _date_order(self, column: Column) -> bool | None:
        """By these dates, the rest of this file, the other files if they agree, or the one before it."""
        order, dotted = date_order(column), has_dots(column)
        if order is None and self.look_ahead:
            self.look_ahead = False
            order = _survey(replace(self.cursor, earlier_layout=None), self.rules, self.opener, dotted)
            if order is None:
                orders = {
                    _survey(Cursor(name), self.rules, self.opener, dotted)
                    for name in self.peers
                    if name != self.cursor.name
                }
                order = (orders - {None}).pop() if len(orders - {None}) == 1 else None
        return _order_in(self.cursor.last_layout, dotted) if order is None else order


def peek(cursor: Cursor, rules: Rules) -> Cursor:
    """Where a copy of the cursor stands after its file's first rows, if it has any."""
    cursor = replace(cursor)
    with _probing(cursor, rules, FileStream) as probe:
        while not cursor.rows and probe.read(Ending.FINAL, KEPT):
            pass
    return cursor


def shows_columns(layout: Layout | None, rules: Rules) -> bool:
    """Whether a file without a header could be read by this layout."""
    return layout is not None and bool(layout.columns or rules.wanted.recognises(layout.header))


def _goes_on_with_a_counted_line(cursor: Cursor, before: bytes, data: bytes) -> bool:
    """Only JSON shows by itself whether a record is whole."""
    unmarked = cursor.layout is not None and not kind_of(cursor.layout).shows_cuts
    last = before.removesuffix(BOM_UTF8)[-1:]
    in_line = not cursor.skipping and last not in b"\r\n\0" and data[:1] not in b"\r\n"
    return unmarked and in_line and cursor.rows > 0


def _order_in(layout: Layout | None, dotted: bool) -> bool | None:
    return layout.day_first if layout and layout.dotted == dotted else None


def _survey(cursor: Cursor, rules: Rules, opener: Opener, dotted: bool) -> bool | None:
    """Read on until some date shows the order of day and month."""
    with _probing(cursor, rules, opener) as probe:
        while probe.read(Ending.FINAL) and (cursor.layout is None or cursor.layout.day_first is None):
            pass
    return _order_in(cursor.layout, dotted)


@contextmanager
def _probing(cursor: Cursor, rules: Rules, opener: Opener) -> Iterator[FileReader]:
    """A reader whose rows are thrown away. So are its errors, which the real reading will meet in turn."""
    with suppress(OSError, UserError, Replaced), closing(FileReader(cursor, rules, opener=opener)) as probe:
        probe.look_ahead = False
        yield probe
