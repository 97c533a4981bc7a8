"""Join a batch of a `Monitor`'s calls as if each had been taken alone, and ids had expired after it.

So the result does not depend on where the batches were cut, which goes by the wall clock.
"""

import numpy as np

from streamprf.counters.batch import Array
from streamprf.events import NO_TIME, Events
from streamprf.join.ledger import LABEL, PREDICTION
from streamprf.join.outcome import Outcome
from streamprf.join.pairing import Join
from streamprf.timing import START


def replay(join: Join, rows: Events, sides: Array, reached: Array, now: int) -> Events:
    """`reached` is the time to which each row moves the predictions' clock, or NO_TIME.

    Different ids do not affect each other. So it takes every id's first row at once, then every second.
    """
    ledger, expiry, outcome = join.ledger, join.expiry, Outcome()
    waits = join.rules.wait is not None
    times = np.maximum.accumulate(np.maximum(reached, START if ledger.newest is None else ledger.newest))
    limits = expiry.limits(times, _labelled(join, rows, sides) if join.rules.waits_for_labels else 0)
    for name, changes in rows.totals.items():
        outcome.change(name, *changes)
    turns = _turns(rows.ids.to_pylist())
    for turn in range(turns.max() + 1):
        for side in PREDICTION, LABEL:
            if not len(places := np.flatnonzero((turns == turn) & (sides == side))):
                continue
            some = _side_of(rows, places, side)
            if waits:
                at, slots = ledger.slots_of_ids(ledger.slots_of(some, LABEL)[0])
                expiry.let_go(slots, limits, 0, places[at], outcome)
            slots, first = join.slots_for(some, side)
            join.arrive(some, side, slots, first, places, now, outcome)
            if waits:
                at, slots = ledger.slots_of_ids(ledger.label_slots(slots))
                expiry.start_waits(slots, times[places[at]], now)
                expiry.let_go(slots, limits, places[at], places[at] + 1, outcome)  # it may be old already
    ledger.arrived += rows.size
    if waits and times[-1] > START:
        ledger.newest = int(times[-1])
        expiry.sweep(limits, ledger.newest, now, outcome)
    return outcome.events()


def _labelled(join: Join, rows: Events, sides: Array) -> Array:
    """For each row, the time of the newest prediction that had a label when the last prediction came.

    Labels that were held up come in a burst, in any order. So the first of them makes no other too late.
    """
    ledger, size = join.ledger, rows.size
    ids, id_of = np.unique(ledger.slots_of(rows, LABEL)[0], return_inverse=True)
    label_row = np.where(ledger.column("status")[ids] & LABEL, 0, size)
    labels = np.flatnonzero(sides == LABEL)
    np.minimum.at(label_row, id_of[labels], labels)

    newest = np.full(size + 1, NO_TIME if ledger.labelled is None else ledger.labelled)
    at, waiting = ledger.predictions_of(ids)
    np.maximum.at(newest, label_row[at], ledger.column("since")[waiting])
    if len(places := np.flatnonzero(sides == PREDICTION)):
        assert rows.time is not None
        slots, first = ledger.slots_of(_side_of(rows, places, PREDICTION), PREDICTION)
        new = places[first & (ledger.column("status")[slots] & PREDICTION == 0)]
        np.maximum.at(newest, np.maximum(label_row[id_of[new]], new), rows.time[new])
    newest = np.maximum.accumulate(newest[:size])
    ledger.labelled = None if newest[-1] == NO_TIME else int(newest[-1])
    return np.maximum.accumulate(np.where(sides == PREDICTION, newest, NO_TIME))


def _turns(ids: list[str]) -> Array:
    """How often each row's id has come before it."""
    seen: dict[str, int] = {}
    turns = []
    for name in ids:
        seen[name] = turn = seen.get(name, -1) + 1
        turns.append(turn)
    return np.array(turns)


def _side_of(rows: Events, places: Array, side: int) -> Events:
    """Some rows of one side, with only that side's columns."""
    some = rows[places]
    some.ids = rows.ids.take(places)
    if side == LABEL:
        return Events(some.size, some.truth, time=some.time, ids=some.ids)
    some.truth = None
    return some
