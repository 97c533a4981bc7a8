"""Pair predictions with labels by id, whichever comes first. docs/labels.md gives the rules."""

from dataclasses import replace

import numpy as np

from streamprf.aggregates.digest import later
from streamprf.counters.batch import Array, Coded
from streamprf.errors import UserError
from streamprf.events import NO_TIME, Correction, Events, Repeats, bare_totals
from streamprf.join.expiry import Expiry
from streamprf.join.ledger import FREE, LABEL, PAIR, PREDICTION, Ledger
from streamprf.join.outcome import Outcome
from streamprf.join.rules import JoinRules
from streamprf.join.shared import SharedLedger
from streamprf.timing import END


class Join:
    def __init__(self, rules: JoinRules, most_ids: int) -> None:
        self.rules, self._most_ids = rules, most_ids
        self.ledger = SharedLedger() if rules.for_each else Ledger()
        self.expiry = Expiry(self.ledger, rules)

    @property
    def room(self) -> int:
        """How many more ids it can hold."""
        return self._most_ids - len(self.ledger)

    @property
    def horizon(self) -> int | None:
        return self.expiry.horizon

    def add(self, rows: Events, side: int, now: int) -> Events:
        """Take predictions or labels, and give the pairs in the order of the rows that completed them."""
        outcome = Outcome()
        for name, changes in rows.totals.items():
            outcome.change(name, *changes)
        slots, first = self.slots_for(rows, side)
        self.arrive(rows, side, slots, first, np.arange(rows.size), now, outcome)
        self.ledger.arrived += rows.size
        return outcome.events()

    def pass_on(self, events: Events) -> Events:
        """Events that need no pairing. Their predictions are counted apart, like those that do."""
        assert events.truth is not None
        outcome, places = Outcome(), np.arange(events.size)
        for name, changes in events.totals.items():
            outcome.change(name, *changes)
        outcome.count(events, places)
        labelled = np.flatnonzero(~events.truth.missing())
        self._count_predictions(events, labelled, places, outcome)
        return outcome.events()

    def expire(self, time: int, now: int, *, keep_labels: bool = False, ended: bool = False) -> Events:
        """Let go of what has waited too long by the predictions' `time`, and give those that mature.

        Where the logs have `ended`, a default needs no wait.
        """
        expiry, outcome = self.expiry, Outcome()
        if self.rules.wait is None:
            if ended and self.rules.defaults:
                expiry.sweep(np.array([END]), time, now, outcome)
        elif self.ledger.has("prediction"):  # only a prediction shows which clock applies
            limits = expiry.limits(np.array([time]), expiry.labelled())
            expiry.sweep(limits, time, now, outcome, keep_labels=keep_labels)
        return outcome.events()

    def slots_for(self, rows: Events, side: int) -> tuple[Array, Array]:
        """Each row's slot, and whether it is the first here with its id."""
        slots, first = self.ledger.slots_of(rows, side)
        if np.count_nonzero(first & (self.ledger.column("status")[slots] == FREE)) > max(self.room, 0):
            raise UserError(
                f"the join holds more than limits.ids ({self._most_ids:,}) ids; "
                "set or shorten truth.wait, check that columns.id matches the labels' ids, or raise the limit"
            )
        return slots, first

    def arrive(
        self, rows: Events, side: int, slots: Array, first: Array, places: Array, now: int, outcome: Outcome
    ) -> None:
        """`take` rows that no shard has had before."""
        new = self.take(rows, side, slots, first, places, now, outcome)
        if side == PREDICTION:
            self._count_predictions(rows, new, places, outcome)

    def take(
        self, rows: Events, side: int, slots: Array, first: Array, places: Array, now: int, outcome: Outcome
    ) -> Array:
        """Put rows of one side in their slots, and give those that are no repeats.

        `places` are the rows' numbers among those of the outcome.
        """
        ledger, rules = self.ledger, self.rules
        is_new = first & (ledger.column("status")[slots] & side == 0)
        new, repeated = np.flatnonzero(is_new), np.flatnonzero(~is_new)
        if side == PREDICTION and rows.time is not None and (newest := int(rows.time.max())) != NO_TIME:
            ledger.newest = later(ledger.newest, newest)
        at, predictions, labels = ledger.partners(slots[new], side)
        at, first_use = new[at], ledger.first_uses(labels)  # `at` is the row that completes each pair
        ledger.store(slots[new], rows[new], side, now)
        if side == PREDICTION and (rules.defaults or rules.for_each):
            ledger.column("arrival")[slots[new]] = ledger.arrived + places[new] + 1
        is_duplicate = ~is_new
        if side == LABEL and rules.corrects:
            is_duplicate &= ~self._correct(rows, slots, new, predictions, places, outcome)
        else:
            differing = ledger.count_differing(slots[repeated], rows[repeated], side)
            outcome.repeats.append(Repeats("input" if side == PREDICTION else "truth", rows.size, differing))
        ledger.share(labels, predictions)
        self._remember(labels, predictions, first_use)

        # With a default, a pair counts only when it matures.
        none = np.zeros(len(at), bool)
        tardy = none if rules.defaults else self.expiry.is_tardy(predictions)
        counted = none if rules.defaults else ~tardy

        def by_row(pairs: Array) -> Array:
            return np.bincount(at[pairs], minlength=rows.size)

        outcome.count(ledger.events(predictions[counted], label_time=rules.label_time), places[at[counted]])
        outcome.change("pending", places, (is_new & (side == PREDICTION)) - by_row(counted | tardy))
        outcome.change("unmatched", places, (is_new & (side == LABEL)) - by_row(first_use & ~tardy))
        outcome.change("expired", places, by_row(tardy))
        outcome.change("duplicates", places, is_duplicate)
        return new

    def correctable(self) -> dict[int, Array]:
        """The slots of the counted pairs that a label may yet change, by their `counted_by`."""
        if not self.rules.corrects or self.rules.defaults:
            return {}
        pairs = np.flatnonzero(self.ledger.column("status") == PAIR)
        pairs = pairs[~self.expiry.is_tardy(pairs)]
        return {counted_by: pairs[part] for counted_by, part in self._by_migration(pairs).items()}

    def _count_predictions(self, rows: Events, some: Array, places: Array, outcome: Outcome) -> None:
        assert rows.prediction is not None
        if self.rules.predictions == "counted":
            truth = Coded([None], np.zeros(len(some), np.uint8))
            outcome.count(replace(rows[some], truth=truth, each=None), places[some])
        elif self.rules.predictions == "totalled":
            for name, changes in bare_totals(rows.prediction[some], places[some]).items():
                outcome.change(name, *changes)

    def _correct(
        self, rows: Events, slots: Array, new: Array, uncounted: Array, places: Array, outcome: Outcome
    ) -> Array:
        """Give each id the last of these labels, and say which rows changed one."""
        ledger, label_time = self.ledger, self.rules.label_time
        if rows.time is not None:
            ledger.column("first_label_time")[slots[new]] = rows.time[new]
        changed, last = ledger.label_changes(slots, rows)
        at, predictions = ledger.predictions_of(slots[last])
        is_counted = ~np.isin(predictions, uncounted) & ~self.expiry.is_tardy(predictions)
        counted, causes = predictions[is_counted], places[last[at[is_counted]]]
        parts = {} if self.rules.defaults else self._by_migration(counted)
        old = {by: ledger.events(counted[part], label_time=label_time) for by, part in parts.items()}
        ledger.relabel(slots[last], rows[last])
        ledger.share(slots[last[at]], predictions)
        for by, part in parts.items():
            outcome.correct(
                Correction(causes[part], old[by], ledger.events(counted[part], label_time=label_time), by)
            )
        outcome.change("corrected", places, changed)
        return changed

    def _by_migration(self, slots: Array) -> dict[int, Array]:
        """For each `counted_by`, which of the slots have it."""
        ledger = self.ledger
        counted_by = ledger.column("counted_by")[slots] if ledger.has("counted_by") else np.zeros_like(slots)
        return {by: counted_by == by for by in np.unique(counted_by).tolist()}

    def _remember(self, labels: Array, predictions: Array, first_use: Array) -> None:
        """Set how long the ids of new pairs are kept."""
        ledger = self.ledger
        if self.rules.defaults:  # until the last of their predictions matures
            since = ledger.column("since")[predictions]
            ledger.date(labels[first_use], since[first_use])
            np.maximum.at(ledger.column("since"), labels, since)
        else:  # for a wait that begins at the next expiry
            ledger.date(ledger.slots_of_ids(labels)[1], NO_TIME)
        self.expiry.note_rows()
