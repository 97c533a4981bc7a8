"""The ledger for `truth.for_each`, where one label serves several predictions.

The label has a slot of its own, and so has each prediction, into which the label is copied. A label's key is
the id and a NUL; a prediction's goes on with its values as JSON. The links between them follow from these
keys, so they are not saved.
"""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprf.counters.batch import Array
from streamprf.events import Events
from streamprf.join.ids import with_room
from streamprf.join.ledger import PREDICTION, USED, Ledger

_NONE = -1


class SharedLedger(Ledger):
    def __init__(self) -> None:
        super().__init__()
        self._unlink()

    def slots_of(self, rows: Events, side: int) -> tuple[Array, Array]:
        values: Any = ""
        if side == PREDICTION:
            assert rows.each is not None
            values = pa.array(map(json.dumps, rows.each.values), pa.string()).take(rows.each.codes)
        return self.slots_for(pc.binary_join_element_wise(rows.ids.cast(pa.string()), values, "\0"))

    def label_slots(self, slots: Array) -> Array:
        self._link()
        return self._label[slots]

    def predictions_of(self, labels: Array) -> tuple[Array, Array]:
        self._link()
        rows, slots = np.arange(len(labels)), self._latest[labels]
        found = [(rows[:0], slots[:0])]
        while len(more := np.flatnonzero(slots != _NONE)):
            rows, slots = rows[more], slots[more]
            found.append((rows, slots))
            slots = self._earlier[slots]
        rows, slots = (np.concatenate(parts) for parts in zip(*found, strict=True))
        held = self.column("status")[slots] & PREDICTION != 0
        rows, slots = rows[held], slots[held]
        order = np.lexsort((self.column("arrival")[slots], rows))
        return rows[order], slots[order]

    def first_uses(self, labels: Array) -> Array:
        first = np.zeros(len(labels), bool)
        first[np.unique(labels, return_index=True)[1]] = True
        unused: Array = self.column("status")[labels] & USED == 0
        return first & unused

    def share(self, labels: Array, predictions: Array) -> None:
        super().share(labels, predictions)
        for name in filter(self.has, ("truth", "label_time", "first_label_time")):
            self.column(name)[predictions] = self.column(name)[labels]
        self.column("status")[labels] |= USED
        self._touch(labels)

    def _compact(self) -> None:
        super()._compact()
        self._unlink()

    def _unlink(self) -> None:
        self._linked = 0  # how many slots have their links
        # By slot: its id's label; a label's latest prediction; and the prediction before a prediction.
        self._label, self._latest, self._earlier = (np.zeros(0, np.int64) for _ in range(3))

    def _link(self) -> None:
        start, new = self._linked, np.arange(self._linked, len(self._ids))
        if not len(new):
            return
        keys = pc.replace_substring_regex(self.ids(new), r"\x00[^\x00]*$", "\0", max_replacements=1)
        labels = self.slots_for(keys)[0]  # a label that is yet to come gets its slot here
        self._linked = stop = len(self._ids)
        self._label, self._latest, self._earlier = (
            with_room(each, stop) for each in (self._label, self._latest, self._earlier)
        )
        self._label[start:stop], self._latest[start:stop] = np.arange(start, stop), _NONE
        self._label[new] = labels
        order = np.argsort(labels, kind="stable")
        order = order[labels[order] != new[order]]
        slots, labels = new[order], labels[order]
        first, last = np.diff(labels, prepend=_NONE) != 0, np.diff(labels, append=_NONE) != 0
        self._earlier[slots] = np.where(first, self._latest[labels], np.roll(slots, 1))
        self._latest[labels[last]] = slots[last]
