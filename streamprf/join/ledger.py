"""What the join remembers of each id: a slot in a set of columns."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from streamprf.counters.batch import Array, Coded
from streamprf.counters.tally import frozen
from streamprf.events import NO_TIME, Events
from streamprf.join.ids import Ids, with_room
from streamprf.state.format import Group

FREE, PREDICTION, LABEL, PAIR = 0, 1, 2, 3  # a slot's status, in bits
USED = 4  # beside LABEL: the label has been copied to the slot of a prediction

_BLANKS = {"score": np.nan, "time": NO_TIME, "weight": 1.0}  # for a prediction that lacks the column
_CODED = ("truth", "prediction", "group")
_KINDS: dict[str, Any] = {
    "status": np.int8,
    "since": np.int64,  # from when `wait` runs
    **dict.fromkeys(_CODED, np.int32),
    **dict.fromkeys(("score", "weight"), np.float64),
    **dict.fromkeys(("time", "label_time"), np.int64),
    "first_label_time": np.int64,  # a correction moves `label_time`, but cannot make a label late
    "arrival": np.int64,  # a prediction's place in the order of reading
    "counted_by": np.int64,  # the number of events at the first migration after a pair was counted, or 0
}


class Ledger:
    def __init__(self) -> None:
        self.newest: int | None = None  # the latest time of a prediction
        self.labelled: int | None = None  # that of the newest one that has got its label
        self.changed: list[Array] | None = None  # the slots changed since the last commit, once a state asks
        self.forgotten: list[Any] = []  # and the ids let go since then, as Arrow arrays
        self.arrived = 0  # rows, from which predictions get their places in the order of reading
        self._ids, self._held = Ids(), 0
        self._columns = {name: np.zeros(1024, _KINDS[name]) for name in ("status", "since")}
        self._values: dict[str, dict[Any, int]] = {}  # the code of each label and group

    def __len__(self) -> int:
        return self._held

    def has(self, name: str) -> bool:
        return name in self._columns

    def column(self, name: str) -> Array:
        if name not in self._columns:
            blank = NO_TIME if name.endswith("label_time") else _BLANKS.get(name, 0)
            self._columns[name] = np.full(len(self._columns["status"]), blank, _KINDS[name])
        return self._columns[name][: len(self._ids)]

    def reserve(self, size: int) -> None:
        self._ids.reserve(size)

    def slots_for(self, ids: Any) -> tuple[Array, Array]:
        """Each id's slot, made if need be; and whether each row is the first here with its id."""
        slots, first = self._ids.number(ids)
        self._columns = {name: with_room(column, len(self._ids)) for name, column in self._columns.items()}
        return slots, first

    def slots_of(self, rows: Events, side: int) -> tuple[Array, Array]:
        """As `slots_for`, for the rows of one side."""
        return self.slots_for(rows.ids)

    def label_slots(self, slots: Array) -> Array:
        """Where the labels of these slots' ids lie. Here an id has one slot for both sides."""
        return slots

    def predictions_of(self, labels: Array) -> tuple[Array, Array]:
        """The predictions that these labels' ids have: for each, an index into `labels`, and its slot."""
        at = np.flatnonzero(self.column("status")[labels] & PREDICTION)
        return at, labels[at]

    def slots_of_ids(self, labels: Array) -> tuple[Array, Array]:
        """As `predictions_of`, with the labels' own slots too."""
        at, slots = self.predictions_of(labels)
        apart = slots != labels[at]
        return np.append(np.arange(len(labels)), at[apart]), np.append(labels, slots[apart])

    def partners(self, slots: Array, side: int) -> tuple[Array, Array, Array]:
        """The pairs that new rows complete: an index into `slots`, the prediction's slot and the label's."""
        if side == LABEL:
            at, predictions = self.predictions_of(slots)
            waits = self.column("status")[predictions] == PREDICTION
            return at[waits], predictions[waits], slots[at[waits]]
        labels = self.label_slots(slots)
        at = np.flatnonzero(self.column("status")[labels] & LABEL)
        return at, slots[at], labels[at]

    def first_uses(self, labels: Array) -> Array:
        """Whether each pair that `partners` gave is the first with its label."""
        return np.ones(len(labels), bool)

    def share(self, labels: Array, predictions: Array) -> None:
        """Give predictions their labels."""
        self.column("status")[predictions] |= LABEL
        self._touch(predictions)

    def store(self, slots: Array, rows: Events, side: int, now: int) -> None:
        """Fill one side of some slots."""
        empty = slots[self.column("status")[slots] == FREE]
        self._held += len(empty)
        self.column("status")[slots] |= side
        if side == LABEL:
            self.column("since")[empty] = NO_TIME
            self.relabel(slots, rows)
            return
        for name in "prediction", "group":
            if (coded := getattr(rows, name)) is not None:
                self.column(name)[slots] = self._encode(name, coded)
        for name, blank in _BLANKS.items():
            if (values := getattr(rows, name)) is not None or self.has(name):
                self.column(name)[slots] = blank if values is None else values
        if self.has("counted_by"):
            self.column("counted_by")[slots] = 0
        self.date(slots, now if rows.time is None else rows.time)

    def regroup(self, new_group: Callable[[Group], Group]) -> None:
        """For a changed `group_by`. `new_group` is given `()` if there were no groups, and may give that."""
        groups = [new_group(group) for group in self._values.pop("group", None) or [()]]
        if any(groups):
            self.column("group")[:] = self._encode("group", Coded(groups, self.column("group")))
        else:
            self._columns.pop("group", None)

    def relabel(self, slots: Array, rows: Events) -> None:
        assert rows.truth is not None
        self.column("truth")[slots] = self._encode("truth", rows.truth)
        if rows.time is not None or self.has("label_time"):
            self.column("label_time")[slots] = NO_TIME if rows.time is None else rows.time
        self._touch(slots)

    def label_changes(self, slots: Array, rows: Events) -> tuple[Array, Array]:
        """Whether each row's label differs from its id's before it; and each id's last row that does."""
        assert rows.truth is not None
        order = np.argsort(slots, kind="stable")
        slots, codes = slots[order], self._encode("truth", rows.truth)[order]
        before = np.where(np.diff(slots, prepend=-1) != 0, self.column("truth")[slots], np.roll(codes, 1))
        changed = np.zeros(len(slots), bool)
        changed[order] = differs = codes != before
        return changed, order[differs][np.diff(slots[differs], append=-1) != 0]

    def count_differing(self, slots: Array, rows: Events, side: int) -> int:
        """How many rows have another label than their slots hold, or another prediction, group or score."""
        differs = np.zeros(len(slots), bool)
        for name in ("truth",) if side == LABEL else ("prediction", "group"):
            if (coded := getattr(rows, name)) is not None and len(slots):
                differs |= self._encode(name, coded) != self.column(name)[slots]
        if side == PREDICTION and rows.score is not None:
            differs |= ~np.isclose(rows.score, self.column("score")[slots], equal_nan=True)
        return int(np.count_nonzero(differs))

    def labels(self, slots: Array) -> Coded:
        return self._decode("truth", slots)

    def events(self, slots: Array, *, label_time: bool) -> Events:
        if not len(slots):
            return Events()
        found: dict[str, Any] = {name: self._decode(name, slots) for name in _CODED if name in self._columns}
        sources = {"score": "score", "weight": "weight", "time": "label_time" if label_time else "time"}
        found |= {name: self._columns[source][slots] for name, source in sources.items() if self.has(source)}
        return Events(len(slots), **found)

    def date(self, slots: Array, since: Array | int) -> None:
        self.column("since")[slots] = since
        self._touch(slots)

    def forget(self, slots: Array) -> None:
        self._held -= int(np.count_nonzero(self.column("status")[slots]))
        self.column("status")[slots] = FREE
        if self.changed is not None and len(slots):
            self.forgotten.append(self._ids.take(slots))
        if len(self._ids) > 3 * self._held + 1024:
            self._compact()

    def held(self) -> Array:
        return np.flatnonzero(self.column("status"))

    def ids(self, slots: Array) -> Any:
        return self._ids.take(slots)

    def forget_ids(self, ids: Any) -> None:
        self.forget(np.unique(self.slots_for(ids)[0]))

    def note_changes(self) -> None:
        """All is committed: from here on, keep note of what changes."""
        self.changed, self.forgotten = [], []

    def changed_slots(self) -> Array:
        """Those that are held, and have changed since `note_changes`."""
        slots = np.unique(np.concatenate([np.zeros(0, np.int64), *(self.changed or ())]))
        held: Array = slots[self.column("status")[slots] != FREE]
        return held

    def export(self, slots: Array) -> dict[str, Any]:
        """The ids and the columns of some slots, for `restore`."""
        part: dict[str, Any] = {"ids": self._ids.take(slots)}
        for name, column in self._columns.items():
            if name in _CODED:
                coded = self._decode(name, slots)
                part[name] = {"values": list(coded.values), "codes": coded.codes}
            else:
                part[name] = column[slots]
        return part

    def restore(self, part: dict[str, Any], forgotten: Sequence[str] = ()) -> None:
        """Let go of some ids, then take what `export` gave, as arrays or as lists."""
        self.forget_ids(pa.array(forgotten, pa.string()))
        ids = part.pop("ids")
        slots, _ = self.slots_for(pa.array(ids, pa.string()) if isinstance(ids, list) else ids)
        self._held += int(np.count_nonzero(self.column("status")[slots] == FREE))
        for name in {*_BLANKS, "counted_by"} & self._columns.keys():
            self.column(name)[slots] = _BLANKS.get(name, 0)
        self._touch(slots)
        for name, saved in part.items():
            if name in _CODED:
                saved = self._encode(
                    name, Coded(list(map(frozen, saved["values"])), np.array(saved["codes"], np.intp))
                )
            self.column(name)[slots] = saved
        self.arrived = int(np.max(part.get("arrival", ()), initial=self.arrived))

    def _touch(self, slots: Array) -> None:
        if self.changed is not None and len(slots):
            self.changed.append(slots)

    def _encode(self, name: str, coded: Coded) -> Array:
        codes = self._values.setdefault(name, {})
        recode = np.array([codes.setdefault(value, len(codes)) for value in coded.values], np.int32)
        return recode.take(coded.codes)

    def _decode(self, name: str, slots: Array) -> Coded:
        return Coded(list(self._values.get(name, ())) or [None], self.column(name)[slots]).compact()

    def _compact(self) -> None:
        """Drop the free slots, and the labels and groups that only they had."""
        held = self.held()
        coded = {name: self._decode(name, held) for name in self._values}
        if self.changed:
            changed = np.concatenate(self.changed)
            self.changed = [held.searchsorted(changed[self._columns["status"][changed] != FREE])]
        ids, self._ids = self._ids.take(held), Ids()
        self._ids.number(ids)
        self._columns = {name: column[held] for name, column in self._columns.items()}
        self._values = {}
        for name, column in coded.items():
            self.column(name)[:] = self._encode(name, column)
