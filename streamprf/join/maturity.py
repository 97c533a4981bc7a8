"""For `truth.default`: predictions whose wait is over, each with its label or else the default."""

from typing import Any

import numpy as np

from streamprf.counters.batch import Array, Coded
from streamprf.events import Changes, Events
from streamprf.join.ledger import LABEL, Ledger


class Matured:
    """Gathers them as the join lets them go, to be counted in one order."""

    def __init__(self, default: Any, *, by_time: bool) -> None:
        self._default, self._by_time = default, by_time
        self._parts: list[tuple[Events, Array, Array, Array, Array]] = []

    def add(self, ledger: Ledger, slots: Array, tardy: Array) -> None:
        """`tardy` marks the predictions whose label came too late."""
        if not len(slots):
            return
        labelled = (ledger.column("status")[slots] & LABEL != 0) & ~tardy
        events, labels = ledger.events(slots, label_time=False), ledger.labels(slots[labelled])
        codes = np.full(len(slots), len(labels.values))
        codes[labelled] = labels.codes
        events.truth = Coded([*labels.values, self._default], codes).compact()
        since, arrival = (ledger.column(name)[slots] for name in ("since", "arrival"))
        self._parts.append((events, since, arrival, ~labelled, tardy))

    def take(self) -> Events:
        if not self._parts:
            return Events()
        (parts, *columns), self._parts = zip(*self._parts, strict=True), []
        since, arrival, defaulted, tardy = map(np.concatenate, columns)
        order = np.lexsort((arrival, since) if self._by_time else (arrival,))
        events = (parts[0] if len(parts) == 1 else Events.chained(parts))[order]
        events.totals = {
            "pending": Changes.each(np.arange(events.size), -1),
            "defaulted": Changes.each(np.flatnonzero(defaulted[order])),
            "unmatched": Changes.each(np.flatnonzero(tardy[order])),
        }
        return events
