"""What is told when an alert starts or ends."""

from typing import Any, Literal, NamedTuple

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
