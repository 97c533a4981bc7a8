"""Pair predictions with labels by id, whichever comes first. docs/truth.md gives the rules."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from streamprf.aggregates.clock import StreamClock
from streamprf.aggregates.digest import later
from streamprf.counters.batch import Array
from streamprf.errors import UserError
from streamprf.events import NO_TIME, Changes, Events
from streamprf.join.ledger import FREE, LABEL, PAIR, PREDICTION, USED, Ledger
from streamprf.join.maturity import Matured
from streamprf.join.shared import SharedLedger

_ACROSS_GROUPS = (
    "an id has predictions in several groups, and all but the first count as duplicates; "
    "if its label is for each of them, name their columns in truth.for_each"
)
# Where two shards hold one id, a merge keeps the slot whose status is worth more.
_WORTH = np.zeros(8, int)
_WORTH[[FREE, LABEL, LABEL | USED, PAIR, PREDICTION]] = range(5)


class JoinRules(NamedTuple):
    """The keys under `truth` that say how to pair."""

    wait: int | None  # microseconds
    timed_labels: bool
    default: Any  # the truth of a prediction that gets none, as events hold it; None if unset
    corrects: bool
    for_each: tuple[str, ...]

    @property
    def label_time(self) -> bool:
        """Whether a pair takes its label's time."""
        return self.timed_labels and self.default is None

    @property
    def lag(self) -> int:
        """How far the stream's time runs behind the predictions'."""
        return 0 if self.default is None else self.wait or 0


class Correction(NamedTuple):
    """Earlier pairs: as they were, and as they are now."""

    old: Events
    new: Events
    counted_by: int  # as in the ledger: a window that a migration has started since does not hold them


class Joined(NamedTuple):
    """What some rows have brought about."""

    pairs: Events  # in the order of the rows that completed them
    corrections: list[Correction]


class Join:
    def __init__(self, rules: JoinRules, most_ids: int) -> None:
        self.rules, self._most_ids = rules, most_ids
        self.ledger = SharedLedger() if rules.for_each else Ledger()
        self.warnings: list[str] = []  # the caller takes and shows them
        self.horizon: int | None = None  # with a lag: the predictions before this time have matured
        self._matured = None if rules.default is None else Matured(rules.default, by_time=bool(rules.wait))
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

    def add(self, rows: Events, side: int, now: int) -> Joined:
        """Take predictions or labels. The corrections are all of pairs that earlier calls gave."""
        return self._add(rows, side, self.ledger.arrivals(rows.size), now)[0]

    def replay(self, rows: Events, sides: Array, reached: Array, now: int) -> Joined:
        """Take both sides in the order in which they came, as if each row were added alone and ids expired
        after it. `reached` is the time to which each row moves the predictions' clock, or NO_TIME.

        Different ids do not affect each other. So it takes every id's first row at once, then every second.
        """
        ledger = self.ledger
        clock = np.maximum.accumulate(np.append(NO_TIME if ledger.newest is None else ledger.newest, reached))
        timed = self.rules.wait is not None and clock[-1] != NO_TIME
        if timed and clock[0] == NO_TIME:  # labels that came first are remembered from the first time
            clock = np.maximum(clock, clock[clock != NO_TIME][0])
            self._date(ledger.held(), clock[0])
        turns, totals = _turns(rows.ids.to_pylist()), Counter[str]()
        arrivals, parts, corrections, completing = ledger.arrivals(rows.size), [], [], []
        for turn in range(turns.max() + 1):
            for side in PREDICTION, LABEL:
                if not len(which := np.flatnonzero((turns == turn) & (sides == side))):
                    continue
                some = _side_of(rows, which, side)
                if timed:
                    at, slots = ledger.slots_of_ids(ledger.slots_of(some, LABEL)[0])
                    expired = self._let_go(slots, clock[which][at])
                    totals.update(pending=-expired, expired=expired)
                joined, slots, paired = self._add(some, side, arrivals[which], now)
                if timed:
                    at, slots = ledger.slots_of_ids(ledger.label_slots(slots))
                    self._date(slots, clock[which + 1][at])
                totals.update({name: int(each.by.sum()) for name, each in joined.pairs.totals.items()})
                parts += [joined.pairs] if joined.pairs.size else []
                corrections += joined.corrections
                completing.append(which[paired])
        if timed:
            ledger.newest = int(clock[-1])
        events = Events.chained(parts)[np.argsort(np.concatenate(completing), kind="stable")]
        events.totals = {name: Changes.at_start(change) for name, change in totals.items()}
        return Joined(events, corrections)

    def expire(self, stream: StreamClock, *, keep_labels: bool = False, ended: bool = False) -> Events:
        """Let go of what has waited too long. Gives the predictions that mature, and the totals' changes.

        Where the logs have `ended`, a default needs no wait.
        """
        ledger, wait, expired = self.ledger, self.rules.wait, 0
        if wait is None and ended and self._matured:
            self._let_go(ledger.held(), np.iinfo(np.int64).max)
        elif wait is not None and ledger.has("prediction"):  # only a prediction shows which clock applies
            clock = self._clock(stream)
            self.horizon = clock - wait if self._matured else None
            if self._undated or self._oldest < clock - wait:
                held = ledger.held()
                self._date(
                    held := held[ledger.column("status")[held] != LABEL] if keep_labels else held, clock
                )
                expired = self._let_go(held, clock)
                self._undated, self._kept = False, len(ledger)
                self._oldest = int(ledger.column("since")[ledger.held()].min(initial=clock))
        if self._matured:
            return self._matured.take()
        return Events(totals={"pending": Changes.at_start(-expired), "expired": Changes.at_start(expired)})

    def times(self) -> Array:
        """Those that the pairs of waiting rows will take."""
        name, side = ("label_time", LABEL) if self.rules.label_time else ("time", PREDICTION)
        if not self.ledger.has(name):
            return np.zeros(0, np.int64)
        status = self.ledger.column("status")
        times: Array = self.ledger.column(name)[
            status & side != 0 if self._matured else status & PAIR == side
        ]
        return times

    def merge(self, other: "Join") -> None:
        """Remember another shard's ids too. A waiting prediction is kept, and takes the next label for it."""
        ledger, theirs, held = self.ledger, other.ledger, other.ledger.held()
        slots = ledger.slots_for(theirs.ids(held))[0]
        taken = _WORTH[theirs.column("status")[held]] > _WORTH[ledger.column("status")[slots]]
        ledger.restore(theirs.export(held[taken]), [])
        # With `for_each`, the other shard's label has a slot of its own, and would turn that next label away.
        labels = ledger.label_slots(np.flatnonzero(ledger.column("status") == PREDICTION))
        ledger.forget(np.unique(labels[ledger.column("status")[labels] & LABEL != 0]))
        ledger.newest, self._undated = later(ledger.newest, theirs.newest), True

    def _clock(self, stream: StreamClock) -> int:
        """The time by which ids expire: the newest prediction's, or the wall clock's if they have none."""
        newest, now = self.ledger.newest, stream.wall.now()
        # Time runs on in a quiet follow, or the last predictions of a stopped service would never mature.
        ran_on = stream.ran_on if self._matured else 0
        clock = now if newest is None or stream.stamping else min(newest + ran_on, now)
        return clock if stream.advanced is None else max(clock, stream.advanced)

    def _add(self, rows: Events, side: int, arrivals: Array, now: int) -> tuple[Joined, Array, Array]:
        """Also gives each row's slot, and the row that completed each pair."""
        ledger, rules = self.ledger, self.rules
        slots, first = ledger.slots_of(rows, side)
        had = ledger.column("status")[slots]
        taken = first & (had & side == 0)
        if np.count_nonzero(taken & (had == FREE)) > self.room:
            raise UserError(
                f"the join holds more than limits.ids ({self._most_ids:,}) ids; "
                "set or shorten truth.wait, check that columns.id matches the labels' ids, or raise the limit"
            )
        if side == PREDICTION and rows.time is not None and (newest := int(rows.time.max())) != NO_TIME:
            ledger.newest = later(ledger.newest, newest)
        new = np.flatnonzero(taken)
        at, predictions, labels = ledger.partners(slots[new], side)
        at, first_use = new[at], ledger.first_uses(labels)
        ledger.store(slots[new], rows[new], side, now)
        if side == PREDICTION and (self._matured or rules.for_each):
            ledger.column("arrival")[slots[new]] = arrivals[new]
        changed, corrections = np.zeros(rows.size, bool), list[Correction]()
        if side == LABEL and rules.corrects:
            changed, corrections = self._correct(rows, slots, new, predictions)
        elif side == PREDICTION and len(new) < rows.size and ledger.differs_in_group(slots, rows):
            self.warnings.append(_ACROSS_GROUPS)
        ledger.share(labels, predictions)
        self._remember(labels, predictions, first_use)

        tardy = np.zeros(len(at), bool) if self._matured else self._waited_too_long(predictions)
        counted = ~tardy & (self._matured is None)

        def by_row(pairs: Array) -> Array:
            return np.bincount(at[pairs], minlength=rows.size)

        changes = {
            "pending": (taken & (side == PREDICTION)) - by_row(counted | tardy),
            "unmatched": (taken & (side == LABEL)) - by_row(first_use & ~tardy),
            "expired": by_row(tardy),
            "duplicates": ~taken & ~changed,
        }
        events = ledger.events(predictions[counted], label_time=rules.label_time)
        before = np.append(0, np.cumsum(by_row(counted)))  # the number of pairs before each row
        events.totals = {name: Changes(before[each.at], each.by) for name, each in rows.totals.items()}
        for name, change in changes.items():
            some = np.flatnonzero(change)
            events.totals[name] = Changes(before[some], change[some].astype(np.int64))
        if rules.corrects:
            events.totals["corrected"] = Changes.at_start(int(np.count_nonzero(changed)))
        return Joined(events, corrections), slots, at[counted]

    def _correct(
        self, rows: Events, slots: Array, new: Array, uncounted: Array
    ) -> tuple[Array, list[Correction]]:
        """Give each id the last of these labels. Says which rows changed a label, and which pairs change."""
        ledger, label_time = self.ledger, self.rules.label_time
        if rows.time is not None:
            ledger.column("first_label_time")[slots[new]] = rows.time[new]
        changed, last = ledger.label_changes(slots, rows)
        # With `for_each`, a merge may have left pairs whose label is gone, so even a new label may correct.
        labels = np.union1d(slots[last], slots[new]) if self.rules.for_each else slots[last]
        at, predictions = ledger.predictions_of(labels)
        counted = predictions[~np.isin(predictions, uncounted) & (self._matured is None)]
        parts = self._by_migration(counted[~self._waited_too_long(counted)])
        old = {by: ledger.events(part, label_time=label_time) for by, part in parts.items()}
        ledger.relabel(slots[last], rows[last])
        ledger.share(labels[at], predictions)
        return changed, [
            Correction(old[by], ledger.events(part, label_time=label_time), by) for by, part in parts.items()
        ]

    def correctable(self) -> dict[int, Array]:
        """The slots of the counted pairs that a label may yet change, by their `counted_by`."""
        if not self.rules.corrects or self._matured:
            return {}
        pairs = np.flatnonzero(self.ledger.column("status") == PAIR)
        return self._by_migration(pairs[~self._waited_too_long(pairs)])

    def _by_migration(self, slots: Array) -> dict[int, Array]:
        if not self.ledger.has("counted_by"):
            return {0: slots} if len(slots) else {}
        counted_by = self.ledger.column("counted_by")[slots]
        return {by: slots[counted_by == by] for by in np.unique(counted_by).tolist()}

    def _remember(self, labels: Array, predictions: Array, first_use: Array) -> None:
        """Set how long the ids of new pairs are kept."""
        ledger, self._undated = self.ledger, True
        if self._matured:  # until the last of their predictions matures
            since = ledger.column("since")[predictions]
            ledger.date(labels[first_use], since[first_use])
            np.maximum.at(ledger.column("since"), labels, since)
        else:  # for a wait that begins at the next expiry
            ledger.date(ledger.slots_of_ids(labels)[1], NO_TIME)

    def _date(self, slots: Array, clock: Array | int) -> None:
        """Start the wait of the labels and pairs among these that have none yet."""
        ledger = self.ledger
        undated = ledger.column("since")[slots] == NO_TIME
        # A label's own time may be ahead of the clock.
        own = ledger.column("label_time")[slots] if self.rules.timed_labels else NO_TIME
        ledger.date(slots[undated], np.broadcast_to(np.maximum(own, clock), len(slots))[undated])

    def _let_go(self, slots: Array, clock: Array | int) -> int:
        """Forget those that have waited too long by the clock, and count the predictions that expire."""
        ledger, status = self.ledger, self.ledger.column("status")[slots]
        old = (status != FREE) & (ledger.column("since")[slots] < clock - (self.rules.wait or 0))
        if self._matured:
            mature = slots[old & (status & PREDICTION != 0)]
            self._matured.add(ledger, mature, self._waited_too_long(mature))
        ledger.forget(slots[old])
        return 0 if self._matured else int(np.count_nonzero(status[old] == PREDICTION))

    def _waited_too_long(self, slots: Array) -> Array:
        """Only a label's own time can show that it came after its prediction's wait."""
        ledger, rules = self.ledger, self.rules
        if rules.wait is None or not rules.timed_labels or ledger.newest is None:
            return np.zeros(len(slots), bool)
        labelled = ledger.column("first_label_time" if rules.corrects else "label_time")[slots]
        predicted = ledger.column("time")[slots]
        known = (ledger.column("status")[slots] == PAIR) & (predicted != NO_TIME) & (labelled != NO_TIME)
        late: Array = known & (predicted + rules.wait < labelled)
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
