"""Files of snapshots and of rejected rows."""

from collections.abc import Callable, Sequence
from itertools import chain

from streamprf.aggregates.lines import Line
from streamprf.sinks.appender import Appender
from streamprf.sinks.base import Item, RejectedRows
from streamprf.sinks.formats import as_csv, as_json_lines, flatten
from streamprf.stream.outputs import Snapshot
from streamprf.text import encodable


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
