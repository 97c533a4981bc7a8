"""The first records of each log, read once through its source and then kept in memory."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from streamprf.config.reading import Side
from streamprf.decode.checks.base import FIRST_ROWS
from streamprf.decode.formats.sample import Sample
from streamprf.decode.parser import Ending, Parser
from streamprf.decode.roles import fold, parse_path
from streamprf.decode.rows import Reading
from streamprf.decode.rules import Rules
from streamprf.decode.signs import Sign
from streamprf.decode.steps.constants import partition_columns
from streamprf.decode.values.labels import plain_text
from streamprf.errors import UserError
from streamprf.runner.diagnostics import absence
from streamprf.sources.base import Chunk, Setup
from streamprf.sources.opening import open_sources
from streamprf.state.format import Layout

ROWS = 100_000
_MOST_VALUES = 2_000_000  # so a wide log gives fewer rows
_MOST_FILES = 50
_SAMPLE = 2000  # records, by which shapes and columns are judged


@dataclass
class Log:
    records: list[dict[str, Any]] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)  # the lines that are no record
    layout: Layout | None = None
    folders: dict[str, str | None] = field(default_factory=dict)  # the columns that `key=value` folders give
    broken: int = 0  # how many records are damaged

    @cached_property
    def sample(self) -> Sample:
        """Drawn from all the records, since a log's first may all be alike."""
        rows = random.Random(0).sample(range(len(self.records)), min(len(self.records), _SAMPLE))
        return Sample([self.records[row] for row in sorted(rows)])

    def selected(self, where: dict[str, tuple[str, ...]]) -> "Log":
        records = self.records
        for name, allowed in where.items():
            values = Sample(records).column(name)
            records = [
                each for each, value in zip(records, values, strict=True) if plain_text(value) in allowed
            ]
        return replace(self, records=records)

    def read(self, rules: Rules) -> Reading:
        """As a run would. The rules name every column, and the others are left out for speed."""
        needed = {
            fold(str(key)) for name in rules.wanted.named.values() for key in (name, parse_path(name)[0])
        }
        keys = [key for key in set().union(*self.records) if fold(key) in needed]
        records = [{key: each[key] for key in keys if key in each} for each in self.records]
        return Parser(rules, lambda _: None).records(records, self.layout)


class Logs:
    def __init__(self, kafka: dict[str, str], warn: Callable[[str], None]) -> None:
        self._kafka, self._warn = kafka, warn
        self._known: dict[tuple[Any, ...], Log] = {}

    def of(self, side: Side) -> Log:
        """A log is read again only for a setting that changes how its lines are split."""
        rules = side.rules
        key = (*side.patterns, rules.format, rules.escape, rules.header, rules.delimiter)
        if key not in self._known:
            self._known[key] = self._read(side)
        return self._known[key]

    def escaped_rows(self, side: Side) -> int:
        """Decoded records no longer show how their quotes were written, so this takes a look at the text."""
        layout = self.of(side).layout
        if side.rules.escape or not layout or layout.format != "csv":
            return 0
        with self._samples(side, side.rules, FIRST_ROWS) as samples:
            return sum(chunk.reading.profile.signs[Sign.ESCAPED] for chunk in samples[0])

    def _read(self, side: Side) -> Log:
        log, name = Log(), side.patterns[0].text
        if any(each.scheme is None and each.is_pipe for each in side.patterns):
            raise UserError(f"{name} is not a file, nor a folder with files; give init one log to look at")
        with self._samples(side, replace(side.rules, keeps_records=True, where={}), ROWS) as samples:
            # A folder's rows come evenly from its files, since partitions differ.
            some = samples[:: math.ceil(len(samples) / _MOST_FILES) or 1]
            for chunks in some:
                _take(log, chunks, 1 / len(some))
        if not log.records and not log.prose and not log.broken:
            raise UserError(f"{name} holds no record; give init a log with some")
        return log

    @contextmanager
    def _samples(self, side: Side, rules: Rules, rows: int) -> Iterator[list[Iterator[Chunk]]]:
        setup, samples = Setup(rules, Ending.FINAL, self._warn, {}, kafka=self._kafka), []
        with ExitStack() as stack:
            for source in open_sources(side.patterns, setup):
                stack.enter_context(closing(source))
                for path in source.missing():
                    raise UserError(absence(path))
                source.scan()
                samples += source.samples(rows)
            yield samples


def _take(log: Log, chunks: Iterator[Chunk], share: float) -> None:
    rows = values = 0
    for reading, name, layout, _ in chunks:
        folders = dict(partition_columns(name))
        records = reading.records[: math.ceil(share * ROWS) - rows]
        log.records += [folders | each for each in records] if folders else records
        log.prose += reading.prose
        log.folders |= folders
        log.layout = log.layout or layout
        log.broken += max(reading.rows - len(reading.records) - len(reading.prose), 0)
        rows += len(records) + len(reading.prose)
        values += sum(map(len, records))
        if rows >= share * ROWS or values >= share * _MOST_VALUES:
            return
