"""The sum of two shards' joins, in which each one's labels meet the other's predictions."""

from typing import Any

import numpy as np

from streamprf.aggregates.digest import later
from streamprf.counters.batch import Array
from streamprf.errors import UserError
from streamprf.events import Changes, Events, are_many_repeats
from streamprf.join.ledger import FREE, LABEL, PAIR, PREDICTION, Ledger
from streamprf.join.outcome import Outcome
from streamprf.join.pairing import Join


def merge(join: Join, other: Join, now: int) -> Events:
    """Change `join`, and give the new pairs. Their totals say what the sum of the shards' totals lacks.

    The waiting predictions are taken out, and come again once all the labels are together.
    """
    ledger, theirs, outcome = join.ledger, other.ledger, Outcome()
    held = theirs.held()
    slots = ledger.slots_for(theirs.ids(held))[0]
    our_status, their_status = ledger.column("status")[slots], theirs.column("status")[held]
    _check_labels(ledger, slots, theirs, held)
    if join.rules.predictions == "counted":
        _check_predictions(our_status, their_status, join)
    waiting = [_waiting(each) for each in (ledger, theirs)]

    # Where both have an id's label, the one that has met a prediction stays.
    has_label, we_have_label = their_status & LABEL != 0, our_status & LABEL != 0
    taken = has_label & (~we_have_label | ((our_status == LABEL) & (their_status != LABEL)))
    ledger.forget(np.flatnonzero(ledger.column("status") == PREDICTION))
    ledger.restore(theirs.export(held[taken]), [])
    ledger.newest, ledger.labelled = (
        later(ledger.newest, theirs.newest),
        later(ledger.labelled, theirs.labelled),
    )
    join.expiry.note_rows()

    again = 0
    for ids, rows in waiting:
        if rows.size:
            join.take(rows, PREDICTION, *ledger.slots_for(ids), np.arange(rows.size) + again, now, outcome)
            again += rows.size
    ledger.arrived += again

    spare_labels = has_label & we_have_label & ((our_status == LABEL) | (their_status == LABEL))
    # With a default a pair is still pending, so one that both shards hold counts once.
    twice = np.count_nonzero((our_status == PAIR) & (their_status == PAIR)) if join.rules.defaults else 0
    totals = {"pending": -again - twice, "unmatched": -np.count_nonzero(spare_labels), "duplicates": twice}
    for name, change in totals.items():
        outcome.change(name, *Changes.at_start(int(change)))
    return outcome.events()


def _waiting(ledger: Ledger) -> tuple[Any, Events]:
    """The keys and the rows of the predictions without a label, in the order in which they came."""
    slots = np.flatnonzero(ledger.column("status") == PREDICTION)
    if ledger.has("arrival"):
        slots = slots[np.argsort(ledger.column("arrival")[slots], kind="stable")]
    return ledger.ids(slots), ledger.events(slots, label_time=False)


def _check_predictions(ours: Array, theirs: Array, join: Join) -> None:
    """Each shard has counted its predictions as they came, so one that both hold is in the sum twice."""
    are_both_done = (ours == PAIR) & (theirs == PAIR) & (not join.rules.defaults)
    shared = int(np.count_nonzero((ours & theirs & PREDICTION != 0) & ~are_both_done))
    if are_many_repeats(shared, len(theirs)):
        raise UserError(
            f"the shards hold the same predictions, for {shared:,} ids, which audit and flagged_share would "
            "count twice; give each prediction to one worker, under an id that no other uses"
        )


def _check_labels(ledger: Ledger, slots: Array, theirs: Ledger, held: Array) -> None:
    """Workers that each number their own ids would get each other's labels."""
    our_status, their_status = ledger.column("status")[slots], theirs.column("status")[held]
    are_both_done = (our_status == FREE) | ((our_status == PAIR) & (their_status == PAIR))
    shared = np.flatnonzero(our_status & their_status & LABEL)
    if are_both_done.all() or not len(shared):
        return
    differing = ledger.count_differing(slots[shared], theirs.events(held[shared], label_time=False), LABEL)
    if are_many_repeats(differing, len(shared)):
        raise UserError(
            f"the shards have different labels for {differing:,} of the {len(shared):,} ids that they share, "
            "so one's labels cannot go to another's predictions; give each event an id that no other worker "
            "uses, or bring all shards up to the same labels"
        )
