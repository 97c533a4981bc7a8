"""When the join lets go of an id: once the time from which it has waited lies before the limit.

The limit is `truth.wait` behind the predictions' time. A prediction then expires, or with `truth.default`
matures, and counts with its label or else the default.
"""

import numpy as np

from streamprf.counters.batch import Array, Coded
from streamprf.events import NO_TIME
from streamprf.join.ledger import FREE, LABEL, PAIR, PREDICTION, Ledger
from streamprf.join.outcome import Outcome
from streamprf.join.rules import JoinRules
from streamprf.timing import END


class Expiry:
    def __init__(self, ledger: Ledger, rules: JoinRules) -> None:
        self._ledger, self._rules = ledger, rules
        self.horizon: int | None = None  # with a lag: the predictions before this time have matured
        # As the last sweep left them: since when any id has waited, and any prediction. None after new rows.
        self._oldest: int | None = None
        self._oldest_prediction = END

    def note_rows(self) -> None:
        self._oldest = None

    def limits(self, times: Array, labelled: Array | int) -> Array:
        """At these times of the predictions. `labelled` is that of the newest one that has got a label."""
        limits: Array = times - (self._rules.wait or 0)
        return np.minimum(limits, labelled + 1) if self._rules.waits_for_labels else limits

    def labelled(self) -> int:
        """The time of the newest prediction that has got a label."""
        ledger = self._ledger
        newest = NO_TIME if ledger.labelled is None else ledger.labelled
        if self._rules.waits_for_labels and self._oldest is None:
            newest = int(ledger.column("since")[ledger.column("status") == PAIR].max(initial=newest))
            ledger.labelled = None if newest == NO_TIME else newest
        return newest

    def start_waits(self, slots: Array, time: Array | int, now: int) -> None:
        """For those that have none yet, at the predictions' `time`.

        A label may be ahead of that, as in a backfill. So its wait starts no sooner than its own time, which
        for one without a prediction is `now` unless it brought another.
        """
        ledger = self._ledger
        own = ledger.column("label_time")[slots] if self._rules.timed_labels else np.full(len(slots), NO_TIME)
        own[(own == NO_TIME) & (ledger.column("status")[slots] == LABEL)] = now
        undated = ledger.column("since")[slots] == NO_TIME
        ledger.date(slots[undated], np.maximum(own, time)[undated])

    def sweep(
        self, limits: Array, time: int, now: int, outcome: Outcome, *, keep_labels: bool = False
    ) -> None:
        """Let go of all that lies before the last limit. There is one for each row of the outcome."""
        ledger = self._ledger
        if self._oldest is None or self._oldest < limits[-1]:
            status = ledger.column("status")
            slots = np.flatnonzero((ledger.column("since") < limits[-1]) & (status != FREE))
            if keep_labels:
                slots = slots[status[slots] != LABEL]
            self.start_waits(slots, time, now)
            self.let_go(slots, limits, 0, len(limits), outcome)
            status, since = ledger.column("status"), ledger.column("since")
            self._oldest = int(since[status != FREE].min(initial=END))
            if self._rules.lag:
                self._oldest_prediction = int(since[status & PREDICTION != 0].min(initial=END))
        if self._rules.lag:
            self.horizon = min(time - self._rules.lag, self._oldest_prediction)

    def let_go(
        self, slots: Array, limits: Array, start: Array | int, stop: Array | int, outcome: Outcome
    ) -> None:
        """Forget each slot at the first row, from `start` up to `stop`, whose limit has passed it."""
        ledger = self._ledger
        status, since = ledger.column("status")[slots], ledger.column("since")[slots]
        rows = np.maximum(limits.searchsorted(since, "right"), start)
        old = (status != FREE) & (since != NO_TIME) & (rows < stop)
        if not old.any():
            return
        if self._rules.defaults:
            mature = old & (status & PREDICTION != 0)
            self._mature(slots[mature], rows[mature], outcome)
        else:
            expired = (old & (status == PREDICTION)).astype(np.int64)
            outcome.change("pending", rows, -expired)
            outcome.change("expired", rows, expired)
        ledger.forget(slots[old])

    def is_tardy(self, slots: Array) -> Array:
        """Whether each pair's label came after the wait. Only a label's own time can show that."""
        ledger, rules = self._ledger, self._rules
        if rules.wait is None or not rules.timed_labels or ledger.newest is None:
            return np.zeros(len(slots), bool)
        labelled = ledger.column("first_label_time" if rules.corrects else "label_time")[slots]
        predicted = ledger.column("time")[slots]
        known = (ledger.column("status")[slots] == PAIR) & (predicted != NO_TIME) & (labelled != NO_TIME)
        tardy: Array = known & (predicted + rules.wait < labelled)
        return tardy

    def _mature(self, slots: Array, rows: Array, outcome: Outcome) -> None:
        if not len(slots):
            return
        ledger, tardy = self._ledger, self.is_tardy(slots)
        labelled = (ledger.column("status")[slots] == PAIR) & ~tardy
        events, labels = ledger.events(slots, label_time=False), ledger.labels(slots[labelled])
        codes = np.full(len(slots), len(labels.values))
        codes[labelled] = labels.codes
        events.truth = Coded([*labels.values, self._rules.default], codes).compact()
        ties = [
            ledger.column(name)[slots]
            for name in (("since", "arrival") if self._rules.wait else ("arrival",))
        ]
        outcome.count(
            events, rows, *ties, pending=np.full(len(slots), -1), defaulted=~labelled, unmatched=tardy
        )
