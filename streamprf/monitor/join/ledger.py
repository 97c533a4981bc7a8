"""What the join remembers of each id: a slot in a set of columns."""

from typing import Any

import numpy as np
import pyarrow as pa

from streamprf.counters.batch import Array, Coded
from streamprf.events import NO_TIME, Events
from streamprf.monitor.digest import later
from streamprf.monitor.join.ids import Ids, with_room
from streamprf.state.codec import frozen

FREE, PREDICTION, LABEL = 0, 1, 2  # a slot's status; a finished pair has both bits

_BLANKS = {"score": np.nan, "time": NO_TIME, "weight": 1.0}  # for a prediction that lacks the column
_CODED = ("truth", "prediction", "group")
_KINDS: dict[str, Any] = {
    "status": np.int8,
    "since": np.int64,  # from when `wait` runs
    **dict.fromkeys(_CODED, np.int32),
    **dict.fromkeys(("score", "weight"), np.float64),
    **dict.fromkeys(("time", "label_time"), np.int64),
}


class Ledger:
    def __init__(self) -> None:
        self.newest: int | None = None  # the latest time of a prediction
        self.changed: list[Array] | None = None  # slots that the join's file has yet to take, if there is one
        self.forgotten: list[str] = []
        self._ids, self._held = Ids(), 0
        self._columns = {name: np.zeros(1024, _KINDS[name]) for name in ("status", "since")}
        self._values: dict[str, dict[Any, int]] = {}  # the code of each label and group

    def __len__(self) -> int:
        return self._held

    def has(self, name: str) -> bool:
        return name in self._columns

    def column(self, name: str) -> Array:
        if name not in self._columns:
            blank = NO_TIME if name == "label_time" else _BLANKS.get(name, 0)
            self._columns[name] = np.full(len(self._columns["status"]), blank, _KINDS[name])
        return self._columns[name][: len(self._ids)]

    def slots_for(self, ids: Any) -> tuple[Array, Array]:
        """Each id's slot, made if need be; and whether each row is the first here with its id."""
        slots, first = self._ids.number(ids)
        self._columns = {name: with_room(column, len(self._ids)) for name, column in self._columns.items()}
        return slots, first

    def store(self, slots: Array, rows: Events, side: int, now: int) -> None:
        for name in _CODED:
            if (coded := getattr(rows, name)) is not None:
                self.column(name)[slots] = self._encode(name, coded)
        for name in "score", "weight":
            if (values := getattr(rows, name)) is not None:
                self.column(name)[slots] = values
        for name, blank in _BLANKS.items():
            if side == PREDICTION and getattr(rows, name) is None and self.has(name):
                self.column(name)[slots] = blank
        if rows.time is not None and len(slots):
            self.column("time" if side == PREDICTION else "label_time")[slots] = rows.time
            if side == PREDICTION and (newest := int(rows.time.max())) != NO_TIME:
                self.newest = later(self.newest, newest)
        elif side == LABEL and self.has("label_time"):
            self.column("label_time")[slots] = NO_TIME
        status = self.column("status")
        self._held += int(np.count_nonzero(status[slots] == FREE))
        status[slots] |= side
        waiting_since = now if rows.time is None else rows.time
        self.column("since")[slots] = np.where(status[slots] == PREDICTION, waiting_since, NO_TIME)
        self._touch(slots)

    def events(self, slots: Array, *, label_time: bool) -> Events:
        if not len(slots):
            return Events()
        found: dict[str, Any] = {name: self._decode(name, slots) for name in _CODED if name in self._columns}
        sources = {"score": "score", "weight": "weight", "time": "label_time" if label_time else "time"}
        found |= {name: self._columns[source][slots] for name, source in sources.items() if self.has(source)}
        return Events(len(slots), **found)

    def date(self, slots: Array, since: Array) -> None:
        self.column("since")[slots] = since
        self._touch(slots)

    def forget(self, slots: Array) -> None:
        self._held -= int(np.count_nonzero(self.column("status")[slots]))
        self.column("status")[slots] = FREE
        if self.changed is not None:
            self.forgotten += self._ids.take(slots).to_pylist()
        if len(self._ids) > 2 * self._held + 1024:
            self._compact()

    def held(self) -> Array:
        return np.flatnonzero(self.column("status"))

    def ids(self, slots: Array) -> Any:
        return self._ids.take(slots)

    def export(self, slots: Array) -> dict[str, Any]:
        """Some slots as plain lists, for `restore`."""
        part: dict[str, Any] = {"ids": self._ids.take(slots).to_pylist()}
        for name, column in self._columns.items():
            if name in _CODED:
                coded = self._decode(name, slots)
                part[name] = {"values": list(coded.values), "codes": coded.codes.tolist()}
            else:
                part[name] = column[slots].tolist()
        return part

    def restore(self, part: dict[str, Any], forgotten: list[str]) -> None:
        self.forget(np.unique(self.slots_for(pa.array(forgotten, pa.string()))[0]))
        slots, _ = self.slots_for(pa.array(part.pop("ids"), pa.string()))
        self._held += int(np.count_nonzero(self.column("status")[slots] == FREE))
        for name in _BLANKS.keys() & self._columns.keys():
            self.column(name)[slots] = _BLANKS[name]
        self._touch(slots)
        for name, saved in part.items():
            if name in _CODED:
                saved = self._encode(
                    name, Coded(list(map(frozen, saved["values"])), np.array(saved["codes"], np.intp))
                )
            self.column(name)[slots] = saved

    def _touch(self, slots: Array) -> None:
        if self.changed is not None and len(slots):
            self.changed.append(slots)

    def _encode(self, name: str, coded: Coded) -> Array:
        codes = self._values.setdefault(name, {})
        recode = np.array([codes.setdefault(value, len(codes)) for value in coded.values], np.int32)
        return recode.take(coded.codes)

    def _decode(self, name: str, slots: Array) -> Coded:
        return Coded(list(self._values[name]) or [None], self._columns[name][slots]).compact()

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
