"""The first records of each log, read once through its source and then kept in memory."""

import json
import math
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

from streamprf.cli.trial import Trial
from streamprf.config.config import Config
from streamprf.config.reading import Side
from streamprf.decode.formats.blocks import Block, cut_lines
from streamprf.decode.formats.sample import Sample
from streamprf.decode.parser import Ending, Parser
from streamprf.decode.rows import Reading
from streamprf.decode.rules import Rules
from streamprf.decode.steps.constants import Constants, partition_columns
from streamprf.decode.steps.selection import among
from streamprf.decode.values.column import distinct, from_values
from streamprf.decode.values.times import date_order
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
    blocks: list[tuple[Block, Layout | None, Constants]] = field(default_factory=list)  # for each trial

    @cached_property
    def sample(self) -> Sample:
        """Drawn from all the records, since a log's first may all be alike."""
        rows = random.Random(0).sample(range(len(self.records)), min(len(self.records), _SAMPLE))
        return Sample([self.records[row] for row in sorted(rows)])

    def selected(self, where: dict[str, tuple[str, ...]]) -> "Log":
        records = self.records
        for name, allowed in where.items():
            values = distinct(from_values(Sample(records).column(name)))
            records = list(compress(records, among(values, allowed)))
        return replace(self, records=records)

    def readings(self, rules: Rules) -> Iterator[Reading]:
        """As a run would read it."""
        for block, layout, folders in self.blocks:
            yield Parser(rules, date_order, folders).again(block, layout)

    def take(self, chunks: Iterator[Chunk], share: float) -> None:
        """The first records of one file, up to its share of what is kept."""
        rows = values = 0
        for reading, name, layout, _ in chunks:
            folders = dict(partition_columns(name))
            self.records += [folders | each for each in reading.records]
            self.prose += reading.prose
            self.folders |= folders
            self.layout = self.layout or layout
            if block := reading.block or _as_json_lines(reading.records):
                self.blocks.append((block, layout, folders))
                rows += len(block)
            values += sum(map(len, reading.records))
            if rows >= share * ROWS or values >= share * _MOST_VALUES:
                return


def _as_json_lines(records: list[dict[str, Any]]) -> Block:
    """Parquet's rows come without any text."""
    return cut_lines("".join(json.dumps(each, default=str) + "\n" for each in records).encode())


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

    def trial(self, config: Config) -> Trial:
        trial = Trial(config)
        for side in reversed(config.sides):
            for reading in self.of(side).readings(side.rules):
                trial.take(side, reading)
        return trial

    def _read(self, side: Side) -> Log:
        log, name = Log(), side.patterns[0].text
        if any(each.scheme is None and each.is_pipe for each in side.patterns):
            raise UserError(f"{name} is not a file, nor a folder with files; give init one log to look at")
        rules = replace(side.rules, keeps_records=True, where={})
        setup, samples = Setup(rules, Ending.FINAL, self._warn, {}, kafka=self._kafka), []
        with ExitStack() as stack:
            for source in open_sources(side.patterns, setup):
                stack.enter_context(closing(source))
                if missing := source.missing():
                    raise UserError(absence(missing[0]))
                source.scan()
                samples += source.samples(ROWS)
            # A folder's rows come evenly from its files, since partitions differ.
            some = samples[:: math.ceil(len(samples) / _MOST_FILES) or 1]
            for chunks in some:
                log.take(chunks, 1 / len(some))
        if not log.blocks:
            raise UserError(f"{name} holds no record; give init a log with some")
        return log
