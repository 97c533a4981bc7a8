"""Pair predictions with labels by id, whichever comes first."""

import numpy as np

from streamprf.counters.batch import Array
from streamprf.errors import UserError
from streamprf.events import Changes, Events
from streamprf.monitor.join.ledger import FREE, NO_TIME, PREDICTION, Ledger


class Join:
    def __init__(self, ledger: Ledger, *, wait: int | None, most_ids: int, label_time: bool) -> None:
        """With `label_time`, a pair's time is its label's. `wait` is in microseconds."""
        self.ledger, self._wait, self._most_ids, self.label_time = ledger, wait, most_ids, label_time
        self._undated = True  # some labels or pairs may have no time yet from which to be remembered
        self._oldest = NO_TIME

    def add(self, rows: Events, side: int, now: int) -> Events:
        """Take predictions or labels, and return the pairs that they complete, in the order of the rows."""
        ledger = self.ledger
        slots, first = ledger.slots_for(rows.ids)
        had = ledger.column("status")[slots]
        taken = first & (had & side == 0)
        alone = taken & (had == FREE)
        ledger.store(slots[taken], rows[np.flatnonzero(taken)], side, now)
        if len(ledger) > self._most_ids:
            raise UserError(
                f"the join holds more than limits.ids ({self._most_ids:,}) ids; "
                "set or shorten truth.wait, check that columns.id matches the labels' ids, or raise the limit"
            )
        paired = taken & ~alone
        tardy = paired & self._waited_too_long(slots)
        paired &= ~tardy
        self._undated = True

        events = ledger.events(slots[paired], label_time=self.label_time)
        before = np.append(0, np.cumsum(paired))  # the number of pairs before each row
        events.totals = {name: Changes(before[each.at], each.by) for name, each in rows.totals.items()}
        ours, theirs = ("pending", "unmatched") if side == PREDICTION else ("unmatched", "pending")

        def each(which: Array, by: int = 1) -> Changes:
            return Changes.each(before[:-1][which], by)

        events.totals |= {ours: each(alone), theirs: each(paired | tardy, -1), "duplicates": each(~taken)}
        events.totals["unmatched"] = events.totals["unmatched"].join(each(tardy))
        events.totals["expired"] = each(tardy)
        return events

    def expire(self, now: int) -> Events:
        """Let go of what has waited too long, and say so in the totals of no events.

        Call it only when both sides have been read to their ends: until then a partner may lie unread.
        """
        ledger, events = self.ledger, Events()
        if self._wait is None or not ledger.has("prediction"):  # until then, nothing says which clock applies
            return events
        clock = now if ledger.newest is None else min(ledger.newest, now)
        if self._undated or self._oldest < clock - self._wait:
            status, since = ledger.column("status"), ledger.column("since")
            held = status != FREE
            undated = np.flatnonzero(held & (since == NO_TIME))
            own = ledger.column("label_time")[undated] if self.label_time else clock
            ledger.date(undated, np.maximum(own, clock))  # labels may be ahead of the predictions
            old = np.flatnonzero(held & (since < clock - self._wait))
            expired = np.zeros(np.count_nonzero(status[old] == PREDICTION), np.int64)
            if len(expired):
                events.totals = {"pending": Changes.each(expired, -1), "expired": Changes.each(expired)}
            ledger.forget(old)
            self._undated = False
            self._oldest = int(ledger.column("since")[ledger.held()].min(initial=clock))
        return events

    def _waited_too_long(self, slots: Array) -> Array:
        """Only a label's own time can show that it came after its prediction had expired."""
        if self._wait is None or not self.label_time or self.ledger.newest is None:
            return np.zeros(len(slots), bool)
        labelled, predicted = (self.ledger.column(name)[slots] for name in ("label_time", "time"))
        late: Array = (predicted != NO_TIME) & (predicted < labelled - self._wait)
        return late
