"""Which sinks a config asks for."""

import os
from typing import Any, TypeVar

import msgspec

from streamprf.config.config import Config
from streamprf.sinks import webhook
from streamprf.sinks.appender import Appender
from streamprf.sinks.base import Sink
from streamprf.sinks.file import CsvFile, JsonLinesFile, RejectsFile
from streamprf.sinks.printing import PrintedAlerts, PrintedSnapshots
from streamprf.sinks.terminal import Terminal
from streamprf.state.format import SavedOutbox, SavedOutput

A = TypeVar("A", bound=Appender)


def open_sinks(config: Config, shard: str, saved: dict[str, Any] | None, terminal: Terminal) -> list[Sink]:
    """In the order of delivery. `saved` is None for a new run, whose files replace any old ones."""
    sinks: list[Sink] = []
    for path in config.outputs:
        if path.lower().endswith(".csv"):
            sinks.append(table := open_file(CsvFile, path, config, saved))
            table.group_by, table.warn = config.plan.group_by, terminal.warn_once
        elif path != "-":
            sinks.append(open_file(JsonLinesFile, path, config, saved))
    if config.rejects:
        sinks.append(open_file(RejectsFile, config.rejects, config, saved))
    outboxes = msgspec.convert((saved or {}).get(webhook.KEY, []), list[SavedOutbox])
    if config.webhooks or outboxes:  # before standard output, whose reader may stall
        sinks.append(webhook.Webhooks(config, shard, outboxes, terminal.warn))
    if "-" in config.outputs:
        sinks.append(PrintedSnapshots(terminal, config.plan, live_view=config.follow))
    return [*sinks, PrintedAlerts(terminal)]


def open_file(kind: type[A], path: str, config: Config, saved: dict[str, Any] | None) -> A:
    key = os.path.relpath(path, os.path.dirname(config.state or "") or os.sep)
    was = {} if saved is None else saved.get(key, {"started": True})
    return kind(path, key, msgspec.convert(was, SavedOutput), durable=config.state is not None)
