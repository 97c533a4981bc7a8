"""What is told when an alert starts or ends."""

from typing import Any, Literal, NamedTuple

from streamprf.state.format import Moment
from streamprf.text import quote
from streamprf.timing import format_instant

# What a rule says of one of its subjects: it fires, or it has ended for this reason.
Verdict = Literal["firing", "recovered", "group gone", "rule removed"]


class Finding(NamedTuple):
    """The evidence for a verdict."""

    words: str
    metric: str | None = None
    window: str | None = None
    value: float | None = None
    onset: Moment | None = None  # for a sequential rule; `value` is then the score since
    more: dict[str, Any] | None = None  # the keys that only this kind of rule gives its events


class AlertEvent(NamedTuple):
    monitor: str | None  # the config's `name`
    alert: str
    verdict: Verdict
    group: dict[str, str | None]
    moment: Moment
    finding: Finding

    @property
    def text(self) -> str:
        status = "is firing" if self.verdict == "firing" else "has cleared"
        text = f"alert {self.alert} {status}{for_group(self.group)}: {self.finding.words}"
        return f"{self.monitor}: {text}" if self.monitor else text


def for_group(group: dict[str, str | None]) -> str:
    return "".join(f" for {column}={quote(value)}" for column, value in group.items())


def moment_record(moment: Moment) -> dict[str, Any]:
    """The public form of a place in the stream."""
    return {"time": None if moment.time is None else format_instant(moment.time), "events": moment.events}


def moment_text(record: dict[str, Any]) -> str:
    return str(record["time"] or f"event {record['events']:,}")
