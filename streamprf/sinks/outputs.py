"""Files of snapshots and of rejected rows."""

import re
from collections.abc import Iterator
from itertools import chain

from streamprf.aggregates.lines import Line
from streamprf.sinks.appender import Appender
from streamprf.sinks.base import Item, RejectedRows, Setup, Sink
from streamprf.sinks.formats import as_csv, as_json_lines, flatten
from streamprf.sinks.ownership import (
    Kind,
    groups_of,
    mode_for_copies,
    private_mode,
    statuses,
)
from streamprf.stream.outputs import Snapshot
from streamprf.text import encodable


def open_sinks(paths: list[str], setup: Setup) -> Iterator[Sink]:
    for path in paths:
        if path != "-":
            kind = CsvFile if path.lower().endswith(".csv") else JsonLinesFile
            yield kind(path, setup).checked()


def open_rejects(path: str, setup: Setup) -> Sink:
    rejects = RejectsFile(path, setup)
    rejects.mode = private_mode(setup.config)
    return rejects.checked()


def check_files(setup: Setup) -> None:
    """Raise what opening the files would. Opening writes nothing."""
    list(open_sinks(setup.config.outputs, setup))
    if setup.config.rejects:
        open_rejects(setup.config.rejects, setup)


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
    _columns: list[str] | None = None

    def stage(self, item: Item) -> None:
        if isinstance(item, Snapshot):
            self.append(self._rows(item.lines))

    def _rows(self, lines: list[Line]) -> bytes:
        rows = [flatten(line, self.setup.config.plan.group_by) for line in lines]
        longest = max(rows, key=len)
        keys = list(dict.fromkeys(chain(longest, *rows)))
        if self._columns is None:
            self._columns = self.existing_header() or keys
            self.header = as_csv([self._columns])
        if left_out := [key for key in keys if key not in self._columns]:
            self.setup.terminal.warn_once(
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
