"""Files of snapshots and of rejected rows."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import msgspec

from streamprf.aggregates.lines import Line
from streamprf.config.config import Config
from streamprf.sinks.appender import Appender
from streamprf.sinks.base import Item, RejectedRows, Setup, Sink
from streamprf.sinks.formats import as_csv, as_json_lines, flatten
from streamprf.sinks.ownership import Kind, check_replaceable, groups_of, mode_for_copies, statuses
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
            yield _checked(table, setup)
        elif path != "-":
            yield _checked(open_file(JsonLinesFile, path, config, setup.saved), setup)


def open_rejects(path: str, setup: Setup, mode: int) -> Sink:
    rejects = open_file(RejectsFile, path, setup.config, setup.saved)
    rejects.mode = mode
    return _checked(rejects, setup)


def check_files(setup: Setup) -> None:
    """Raise what opening the files would. Opening writes nothing."""
    list(open_sinks(setup.config.outputs, setup))
    if setup.config.rejects:
        open_rejects(setup.config.rejects, setup, mode=0o600)


def open_file(kind: type[A], path: str, config: Config, saved: dict[str, Any] | None) -> A:
    """A new run replaces the file. A resumed one appends, also to a file that it names for the first time."""
    key = os.path.relpath(path, os.path.dirname(config.state or "") or os.sep)
    was = {} if saved is None else saved.get(key, {"started": True})
    with document.blaming(config.state or ""):
        return kind(path, key, msgspec.convert(was, SavedOutput), durable=config.state is not None)


def _checked(file: A, setup: Setup) -> A:
    """A file is the run's own once its state has written there, whatever a crash has left of it."""
    if not (file.saved.started and file.key in (setup.saved or {})):
        check_replaceable(file.path, file.kind)
    return file


class JsonLinesFile(Appender):
    kind = Kind(
        "JSON Lines file of snapshots",
        re.compile(rb'\{"events":[^,]+, ?"time":[^,]+, ?"final":[^,]+, ?"window":').match,
    )

    def stage(self, item: Item) -> None:
        if isinstance(item, Snapshot):
            self.append(as_json_lines(item.lines))


def _has_snapshot_columns(head: bytes) -> bool:
    """In any order, since a spreadsheet may have saved the file since."""
    names = re.findall(rb"[\w.]+", head.splitlines()[0])
    return not head.startswith(b"{") and {b"events", b"final", b"window", b"scope"} <= set(names)


class CsvFile(Appender):
    kind = Kind("CSV file of snapshots", _has_snapshot_columns)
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
    kind = Kind(
        "file of rejected rows", re.compile(rb'\{"file":"(?:[^"\\]|\\.)*","line":[^,]+,"reason":').match
    )

    def stage(self, item: Item) -> None:
        if isinstance(item, RejectedRows):
            for log in statuses([item.file]):  # it may have been found since the run began
                self.mode &= mode_for_copies(log, groups_of([self.path]))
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
