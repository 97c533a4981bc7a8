"""What a monitor gives out. Sinks turn these into words and bytes."""

from typing import Any, Literal, NamedTuple

from streamprf.monitor.aggregates import CountersByWindow
from streamprf.monitor.lines import Line
from streamprf.state.format import Moment, SavedRule
from streamprf.timing import format_instant


class AlertEvent(NamedTuple):
    """A rule has started or ceased to fire for one group."""

    rule: SavedRule
    status: Literal["firing", "cleared"]
    group: dict[str, str | None]
    value: float | None
    n: float | None  # None if the group's window is empty
    time: str | None
    events: int
    onset: Moment | None = None  # for a sequential rule; `value` is then the score since
    unsure: bool = False  # it has cleared without being back within its bound


def moment_record(moment: Moment) -> dict[str, Any]:
    """The public form of an onset."""
    return {"time": None if moment.time is None else format_instant(moment.time), "events": moment.events}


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
    last_event: int | None  # its time, or else when it was read
