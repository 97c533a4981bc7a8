"""Take snapshots and rejected rows to where they belong. Nothing leaves before `flush`."""

import os

from streamprf.config.config import Config
from streamprf.decode.rows import Rejected
from streamprf.monitor.lines import Snapshot
from streamprf.runner.guards import check_writable
from streamprf.sinks.appender import Appender
from streamprf.sinks.formats import as_csv, as_json_lines, flatten
from streamprf.sinks.terminal import Terminal
from streamprf.state.format import SavedOutput
from streamprf.text import encodable


class Delivery:
    def __init__(self, config: Config, saved: dict[str, SavedOutput] | None, terminal: Terminal) -> None:
        """`saved` is None for a new run, whose outputs replace any old ones."""
        self._config, self._terminal = config, terminal
        self._folder = os.path.dirname(config.state or "")

        def outlet(path: str) -> Appender:
            check_writable(path)
            was = SavedOutput() if saved is None else saved.get(self._name(path), SavedOutput(started=True))
            return Appender(path, was, durable=config.state is not None)

        self._files = [outlet(path) for path in config.outputs if path != "-"]
        self._rejects = outlet(config.rejects) if config.rejects else None
        self._outlets = [*self._files, *filter(None, [self._rejects])]
        self._columns: dict[Appender, list[str]] = {}
        self._printed: list[bytes] = []
        self._table = None
        if "-" in config.outputs and terminal.interactive:
            from streamprf.sinks.table import Table

            self._table = Table(list(config.plan.f_keys), by_time=config.plan.every_time is not None)
        self.staged = 0  # bytes

    def stage(self, snapshot: Snapshot) -> None:
        config, data = self._config, as_json_lines(snapshot)
        self.staged += len(data)
        for outlet in self._files:
            outlet.staged.append(
                self._csv(outlet, snapshot) if outlet.path.lower().endswith(".csv") else data
            )
        if self._table is None and "-" in config.outputs:
            self._printed.append(data)
        elif self._table and (snapshot[0]["final"] or not config.follow):  # a follow has the live view
            self._printed.append(self._table.render(snapshot).encode())
        if snapshot[0]["final"] and self._rejects and not self._rejects.saved.started:
            self._rejects.staged.append(b"")  # an old file of rejects would pass for this run's

    def stage_rejects(self, file: str, rejects: list[Rejected]) -> None:
        if self._rejects and rejects:
            file = encodable(file)
            rows = [
                {"file": file, "line": each.line, "reason": each.reason, "row": each.text} for each in rejects
            ]
            self._rejects.staged.append(data := as_json_lines(rows))
            self.staged += len(data)

    def prepare(self) -> dict[str, SavedOutput]:
        """Fix what is due in each file, for the state to hold."""
        for outlet in self._outlets:
            outlet.prepare()
        return {self._name(outlet.path): outlet.saved for outlet in self._outlets}

    def flush(self, *, recovering: bool = False) -> bool:
        """Write what was prepared. True if any file had something due."""
        any_due = any(outlet.saved.due for outlet in self._outlets)
        for outlet in self._outlets:
            outlet.complete(recovering=recovering)
        printed, self._printed, self.staged = self._printed, [], 0
        if printed:
            self._terminal.write(b"".join(printed))
        return any_due

    def flush_rejects(self) -> None:
        """For a run that fails: the rejects say why. In a file that a state carries on, they would repeat."""
        if self._rejects and not (self._config.state and self._rejects.saved.started):
            self._rejects.prepare()
            self._rejects.complete()

    def close(self) -> None:
        for outlet in self._outlets:
            outlet.close()

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._folder or os.sep)

    def _csv(self, outlet: Appender, snapshot: Snapshot) -> bytes:
        rows = [flatten(line, self._config.plan.group_by) for line in snapshot]
        keys = max(map(list, rows), key=len)
        if outlet not in self._columns:
            self._columns[outlet] = outlet.existing_header() or keys
            outlet.header = as_csv([self._columns[outlet]])
        columns = self._columns[outlet]
        if left_out := [key for key in keys if key not in columns]:
            self._terminal.warn_once(
                f"{outlet.path} keeps its columns, which lack {', '.join(left_out)}; "
                "move it away and restart to get them"
            )
        return as_csv(map(row.get, columns) for row in rows)
