"""A bar on standard error, for a run over finished logs that takes a while."""

import time

from streamprf.sinks.base import Activity, Sink
from streamprf.sinks.terminal import Terminal

_DELAY = 0.5  # seconds; a shorter run shows none


class ProgressBar(Sink):
    shows_activity = True

    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._started, self._total = terminal, time.monotonic(), 0

    def show_activity(self, activity: Activity) -> None:
        self._total = total = max(self._total, activity.unread)
        if not activity.unread or time.monotonic() - self._started < _DELAY:
            return
        from rich import progress_bar, table

        done, row = total - activity.unread, table.Table.grid(padding=(0, 1))
        row.add_row(
            progress_bar.ProgressBar(total, done, width=30),
            f"{done / total:4.0%} of {total / 1e6:,.0f} MB",
            f"{activity.events:,} events",
        )
        self._terminal.draw(row, stderr=True)

    def close(self) -> None:
        self._terminal.clear()
