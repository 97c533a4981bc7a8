"""Pair predictions with labels by id, whichever comes first."""

from collections import Counter

import numpy as np

from streamprf.counters.batch import Array
from streamprf.errors import UserError
from streamprf.events import NO_TIME, Changes, Events
from streamprf.monitor.clock import StreamClock
from streamprf.monitor.digest import later
from streamprf.monitor.join.ledger import FREE, LABEL, PREDICTION, Ledger


class Join:
    def __init__(self, wait: int | None, most_ids: int, *, label_time: bool) -> None:
        """With `label_time`, a pair's time is its label's. `wait` is in microseconds."""
        self.ledger, self.wait, self._most_ids, self.label_time = Ledger(), wait, most_ids, label_time
        self._undated = True  # some labels or pairs may have no time yet from which to be remembered
        self._oldest = NO_TIME
        self._kept = 0  # ids that the last expiry left

    @property
    def room(self) -> int:
        return self._most_ids - len(self.ledger)

    @property
    def is_cluttered(self) -> bool:
        """Whether it is time to `expire`, for the sake of memory or of the limit on ids."""
        return len(self.ledger) > 2 * self._kept + 1000 or self.room <= 0

    def add(self, rows: Events, side: int, now: int) -> Events:
        """Take predictions or labels, and return the pairs that they complete, in the order of the rows."""
        return self._add(rows, side, now)[0]

    def replay(self, rows: Events, sides: Array, reached: Array, now: int) -> Events:
        """Take both sides in the order in which they came, as if each row were added alone and ids expired
        after it. `reached` is the time to which each row moves the predictions' clock, or NO_TIME.

        Different ids do not affect each other. So it takes every id's first row at once, then every second.
        """
        ledger = self.ledger
        clock = np.maximum.accumulate(np.append(NO_TIME if ledger.newest is None else ledger.newest, reached))
        timed = self.wait is not None and clock[-1] != NO_TIME
        if timed and clock[0] == NO_TIME:  # labels that came first are remembered from the first time
            clock = np.maximum(clock, clock[clock != NO_TIME][0])
            self._date(ledger.held(), clock[0])
        turns, totals, parts, completing = _turns(rows.ids.to_pylist()), Counter[str](), [], []
        for turn in range(turns.max() + 1):
            for side in PREDICTION, LABEL:
                if not len(which := np.flatnonzero((turns == turn) & (sides == side))):
                    continue
                some = _side_of(rows, which, side)
                if timed:
                    expired = self._let_go(ledger.slots_for(some.ids)[0], clock[which])
                    totals.update(pending=-expired, expired=expired)
                pairs, slots, paired = self._add(some, side, now)
                if timed:
                    self._date(slots, clock[which + 1])
                totals.update({name: int(each.by.sum()) for name, each in pairs.totals.items()})
                parts += [pairs] if pairs.size else []
                completing.append(which[paired])
        if timed:
            ledger.newest = int(clock[-1])
        events = Events.chained(parts)[np.argsort(np.concatenate(completing))]
        events.totals = {name: Changes.at_start(change) for name, change in totals.items()}
        return events

    def expire(self, stream: StreamClock) -> int:
        """Let go of what has waited too long, and say how many predictions that was."""
        ledger = self.ledger
        if self.wait is None or not ledger.has("prediction"):  # until then, nothing says which clock applies
            return 0
        clock = self._clock(stream)
        if not self._undated and self._oldest >= clock - self.wait:
            return 0
        self._date(held := ledger.held(), clock)
        expired = self._let_go(held, clock)
        self._undated, self._kept = False, len(ledger)
        self._oldest = int(ledger.column("since")[ledger.held()].min(initial=clock))
        return expired

    def times(self) -> Array:
        """Those that the pairs of waiting rows will take."""
        name, side = ("label_time", LABEL) if self.label_time else ("time", PREDICTION)
        if not self.ledger.has(name):
            return np.zeros(0, np.int64)
        times: Array = self.ledger.column(name)[self.ledger.column("status") == side]
        return times

    def merge(self, other: "Join") -> None:
        """Remember another shard's ids too. Of an id that both have, a waiting prediction is kept."""
        ledger, theirs, held = self.ledger, other.ledger, other.ledger.held()
        slots = ledger.slots_for(theirs.ids(held))[0]
        ours = ledger.column("status")[slots]
        taken = (ours == FREE) | ((ours != PREDICTION) & (theirs.column("status")[held] == PREDICTION))
        ledger.restore(theirs.export(held[taken]), [])
        ledger.newest, self._undated = later(ledger.newest, theirs.newest), True

    def _clock(self, stream: StreamClock) -> int:
        """The time by which ids expire: the newest prediction's, or the wall clock's if they have none."""
        newest, now = self.ledger.newest, stream.wall.now()
        clock = now if newest is None or stream.stamping else min(newest, now)
        return clock if stream.advanced is None else max(clock, stream.advanced)

    def _add(self, rows: Events, side: int, now: int) -> tuple[Events, Array, Array]:
        """The pairs, each row's slot, and whether each row made a pair."""
        ledger = self.ledger
        slots, first = ledger.slots_for(rows.ids)
        had = ledger.column("status")[slots]
        taken = first & (had & side == 0)
        alone = taken & (had == FREE)
        if np.count_nonzero(alone) > self.room:
            raise UserError(
                f"the join holds more than limits.ids ({self._most_ids:,}) ids; "
                "set or shorten truth.wait, check that columns.id matches the labels' ids, or raise the limit"
            )
        ledger.store(slots[taken], rows[np.flatnonzero(taken)], side, now)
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
        return events, slots, paired

    def _date(self, slots: Array, clock: Array | int) -> None:
        """Start the wait of the labels and pairs among these that have none yet."""
        ledger = self.ledger
        undated = ledger.column("since")[slots] == NO_TIME
        own = (
            ledger.column("label_time")[slots] if self.label_time else NO_TIME
        )  # it may be ahead of the clock
        ledger.date(slots[undated], np.broadcast_to(np.maximum(own, clock), len(slots))[undated])

    def _let_go(self, slots: Array, clock: Array | int) -> int:
        """Forget those that have waited too long by the clock, and count the predictions among them."""
        status = self.ledger.column("status")[slots]
        old = (status != FREE) & (self.ledger.column("since")[slots] < clock - (self.wait or 0))
        self.ledger.forget(slots[old])
        return int(np.count_nonzero(status[old] == PREDICTION))

    def _waited_too_long(self, slots: Array) -> Array:
        """Only a label's own time can show that it came after its prediction had expired."""
        if self.wait is None or not self.label_time or self.ledger.newest is None:
            return np.zeros(len(slots), bool)
        labelled, predicted = (self.ledger.column(name)[slots] for name in ("label_time", "time"))
        late: Array = (predicted != NO_TIME) & (predicted < labelled - self.wait)
        return late


def _turns(ids: list[str]) -> Array:
    """How often each row's id has come before it."""
    seen: dict[str, int] = {}
    turns = []
    for name in ids:
        seen[name] = turn = seen.get(name, -1) + 1
        turns.append(turn)
    return np.array(turns)


def _side_of(rows: Events, which: Array, side: int) -> Events:
    """Some rows of one side, with only that side's columns."""
    some = rows[which]
    some.ids = rows.ids.take(which)
    if side == LABEL:
        return Events(some.size, some.truth, time=some.time, ids=some.ids)
    some.truth = None
    return some
