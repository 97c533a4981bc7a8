"""Files of snapshots and of rejected rows."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import msgspec

from streamprf.aggregates.lines import Line
from streamprf.config.config import Config
from streamprf.sinks.appender import Appender
from streamprf.sinks.base import Item, RejectedRows, Setup, Sink
from streamprf.sinks.formats import as_csv, as_json_lines, flatten
from streamprf.state import document
from streamprf.state.format import SavedOutput
from streamprf.stream.outputs import Snapshot
from streamprf.text import encodable

A = TypeVar("A", bound=Appender)


def open_sinks(paths: list[str], setup: Setup) -> Iterator[Sink]:
    config = setup.config
    for path in paths:
        if path.lower().endswith(".csv"):
            table = open_file(CsvFile, path, config, setup.saved)
            table.group_by, table.warn = config.plan.group_by, setup.terminal.warn_once
            yield table
        elif path != "-":
            yield open_file(JsonLinesFile, path, config, setup.saved)


def open_rejects(path: str, setup: Setup, mode: int) -> Sink:
    rejects = open_file(RejectsFile, path, setup.config, setup.saved)
    rejects.mode = mode
    return rejects


def open_file(kind: type[A], path: str, config: Config, saved: dict[str, Any] | None) -> A:
    """A new run replaces the file. A resumed one appends, also to a file that it names for the first time."""
    key = os.path.relpath(path, os.path.dirname(config.state or "") or os.sep)
    was = {} if saved is None else saved.get(key, {"started": True})
    with document.blaming(config.state or ""):
        return kind(path, key, msgspec.convert(was, SavedOutput), durable=config.state is not None)


class JsonLinesFile(Appender):
    def stage(self, item: Item) -> None:
        if isinstance(item, Snapshot):
            self.append(as_json_lines(item.lines))


class CsvFile(Appender):
    group_by: Sequence[str]
    warn: Callable[[str], None]
    _columns: list[str] | None = None

    def stage(self, item: Item) -> None:
        if isinstance(item, Snapshot):
            self.append(self._rows(item.lines))

    def _rows(self, lines: list[Line]) -> bytes:
        rows = [flatten(line, self.group_by) for line in lines]
        longest = max(rows, key=len)
        keys = list(dict.fromkeys(chain(longest, *rows)))
        if self._columns is None:
            self._columns = self.existing_header() or keys
            self.header = as_csv([self._columns])
        if left_out := [key for key in keys if key not in self._columns]:
            self.warn(
                f"{self.path} keeps its columns, which lack {', '.join(left_out)}; "
                "move it away and restart to get them"
            )
        return as_csv(map(row.get, self._columns) for row in rows)


class RejectsFile(Appender):
    def stage(self, item: Item) -> None:
        if isinstance(item, RejectedRows):
            file = encodable(item.file)
            rows = [
                {"file": file, "line": each.line, "reason": each.reason, "row": each.text}
                for each in item.rows
            ]
            self.append(as_json_lines(rows))
        elif isinstance(item, Snapshot) and item.final and not self.saved.started:
            self.append(b"")  # an old file of rejects would pass for this run's

    def abandon(self, *, with_rejects: bool = False) -> None:
        """The rejects say why the run failed. In a file that a state carries on, they would repeat."""
        if with_rejects or not (self.durable and self.saved.started):
            self.prepare()
            self.deliver()
