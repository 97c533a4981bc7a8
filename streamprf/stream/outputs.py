"""What a stream gives out. Sinks turn these into words and bytes."""

from typing import NamedTuple

from streamprf.aggregates.aggregates import CountersByWindow
from streamprf.aggregates.labelling import Sides
from streamprf.aggregates.lines import Line
from streamprf.alerts.events import AlertEvent
from streamprf.state.format import Firing


class Snapshot(NamedTuple):
    lines: list[Line]
    alerts: list[AlertEvent]  # those that these lines caused

    @property
    def final(self) -> bool:
        return bool(self.lines[0]["final"])


class Status(NamedTuple):
    """How things stand between two snapshots."""

    lines: list[Line]
    counters: CountersByWindow
    last_event: int | None  # the newest prediction's time, or else when it was read
    last_read: dict[str, int]  # when each feed's last row came, or else when the stream began
    firing: list[Firing]
    sides: Sides | None  # of all that a binary task has read
