"""Reduce events to totals for each tick of time and each group: the part of counting that needs no order.

A digest is small, and digests add. So this is all that a parallel worker does, and all that it sends.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamprf.aggregates.plan import SWEEP, WHOLE, Group, Plan, WindowSpec
from streamprf.aggregates.touches import Touches
from streamprf.counters import columns
from streamprf.counters.batch import Array, Batch, Coded
from streamprf.counters.tally import Cells, add_into
from streamprf.events import Events
from streamprf.windows.time import ticks_of

STEPS_IN_A_PERIOD = 60  # of a time window, unless snapshots are by time


class Resolution(NamedTuple):
    """How finely a window needs its events totalled. Windows with equal resolutions share the work."""

    sweep: bool = False
    period: int = 0  # `span` ticks make this many microseconds; 0 if time does not matter
    span: int = 1
    half_life: int = 0
    by_period: bool = False  # all of a calendar period's events take its first tick
    withheld_from: str = ""  # among the steps ahead, this marks the part that one window does not get

    @classmethod
    def of(cls, window: WindowSpec, plan: Plan) -> Resolution:
        if not plan.by_time and window.kind == "time":
            return cls(window.is_sweep, window.size, STEPS_IN_A_PERIOD)
        return cls(
            window.is_sweep,
            plan.step if plan.by_time else 0,
            1,
            window.size if window.kind == "decay" else 0,
            plan.calendar is not None and window.kind not in ("time", "decay"),
        )

    def position(self, tick: int) -> int:
        """When a tick's decayed totals are valued: at its end, or without steps at the tick itself."""
        return (tick + 1) * self.period if self.period else tick


@dataclass(slots=True)
class Keyed:
    """Events as the counters take them."""

    size: int
    batch: Batch | None  # None where `touches` serves every window
    touches: Touches | None  # in a multilabel task
    sweep: Batch | None
    group: Coded | None
    time: Array | None
    is_bare: Array | None  # which have no truth, where the plan counts such predictions

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: slice) -> Keyed:
        start, stop, _ = rows.indices(self.size)
        return Keyed(
            max(stop - start, 0),
            None if self.batch is None else self.batch[rows],
            None if self.touches is None else self.touches.between(start, stop),
            None if self.sweep is None else self.sweep[rows],
            None if self.group is None else self.group[rows],
            None if self.time is None else self.time[rows],
            None if self.is_bare is None else self.is_bare[rows],
        )


@dataclass(slots=True)
class Digest:
    size: int = 0  # labelled events
    newest: int | None = None
    tables: dict[Resolution, dict[tuple[int, Group], Cells]] = field(
        default_factory=dict
    )  # by tick and group

    def merge(self, other: Digest) -> None:
        self.size += other.size
        self.newest = later(self.newest, other.newest)
        for resolution, table in other.tables.items():
            ours = self.tables.setdefault(resolution, {})
            for place, totals in table.items():
                add_into(ours.setdefault(place, {}), totals.items())


def later(one: int | None, other: int | None) -> int | None:
    return other if one is None else one if other is None else max(one, other)


class Reducer:
    def __init__(self, plan: Plan) -> None:
        wanted = (Resolution.of(window, plan) for window in plan.counted if not window.follows_order)
        self._plan, self._resolutions = plan, list(dict.fromkeys(wanted))
        self._counter, self._sweep = plan.counter(), plan.counter(SWEEP)
        # Fading rounds, and must round all of an event's cells alike.
        self._needs_keys = plan.follows_order or any(each.half_life for each in self._resolutions)

    def keyed(self, events: Events) -> Keyed:
        assert events.truth is not None and events.prediction is not None
        truth, guess, key_of = events.truth, events.prediction, self._counter.key_of
        keys = touches = None
        if self._plan.task != "multilabel":
            keys = truth.pair(guess).map(lambda pair: key_of(*pair))
        else:
            touches = Touches.of(truth, guess, events.weight, lambda label: key_of({label}, ())[0])
            if self._needs_keys:
                keys = truth.map(lambda each: key_of(each, ())[0]).pair(
                    guess.map(lambda each: key_of((), each)[1])
                )
        sweep = None
        if events.score is not None:
            sweep = Batch(
                columns.slots(events.score, self._sweep.threshold_grid()).pair(events.truth), events.weight
            )
        batch = None if keys is None else Batch(keys, events.weight)
        is_bare = truth.missing() if self._plan.counts_predictions else None
        return Keyed(events.size, batch, touches, sweep, events.group, events.time, is_bare)

    def digest(self, keyed: Keyed) -> Digest:
        bare = 0 if keyed.is_bare is None else int(np.count_nonzero(keyed.is_bare))
        digest = Digest(len(keyed) - bare, None if keyed.time is None else int(keyed.time.max()))
        for resolution in self._resolutions:
            if resolution.sweep and keyed.sweep is None:
                continue
            places, ages = self._places(keyed, resolution)
            if keyed.touches is not None and ages is None and not resolution.sweep:
                places = None if places is None else places[keyed.touches.events]
                digest.tables[resolution] = _totals(keyed.touches.batch, places, None)
            elif (batch := keyed.sweep if resolution.sweep else keyed.batch) is not None:
                cells_of = _with_truth if resolution.sweep else self._counter.cells_of
                totals = _totals(batch, places, ages)
                digest.tables[resolution] = {place: cells_of(each) for place, each in totals.items()}
        return digest

    def _places(self, keyed: Keyed, resolution: Resolution) -> tuple[Coded | None, Array | None]:
        """Each event's tick and group, unless all share them; and its age, if it fades."""
        if not resolution.period and not resolution.half_life and keyed.group is None:
            return None, None
        time, ticks, ages = keyed.time, Coded([0], np.zeros(len(keyed), np.uint8)), None
        if time is not None and resolution.period:
            coarse = self._plan.cadence.starts_of(time) if resolution.by_period else time
            numbers = ticks_of(coarse, resolution.period, resolution.span)
            ticks = Coded.of_integers(numbers)
            if resolution.half_life:
                ages = ((numbers + 1) * resolution.period - time) / resolution.half_life
        elif time is not None and resolution.half_life:
            ticks, ages = Coded([int(time.max())], ticks.codes), (time.max() - time) / resolution.half_life
        return ticks.map(lambda tick: (tick, WHOLE)) if keyed.group is None else ticks.pair(keyed.group), ages


def _with_truth(by_score: Cells) -> Cells:
    return {cell: tally for cell, tally in by_score.items() if cell[1] is not None}


def _totals(batch: Batch, places: Coded | None, ages: Array | None) -> dict[tuple[int, Group], Cells]:
    return {(0, WHOLE): batch.totals()} if places is None else batch.totals_by(places, ages)
