"""What the commit asks of a place that output goes to. docs/architecture.md says how to add one."""

from typing import Any, NamedTuple, TypeVar

import msgspec

from streamprf.alerts.events import AlertEvent
from streamprf.config.config import Config
from streamprf.decode.rows import Rejected
from streamprf.sinks.terminal import Terminal
from streamprf.state import document
from streamprf.stream.outputs import Snapshot, Status

T = TypeVar("T")


class RejectedRows(NamedTuple):
    file: str
    rows: list[Rejected]


Item = Snapshot | AlertEvent | RejectedRows


class Activity(NamedTuple):
    """How the reading goes."""

    events: int
    rate: float  # events a second, of late
    unread: int  # bytes
    lag: int | None  # Kafka's messages


class Setup(NamedTuple):
    """What a sink is opened with."""

    config: Config
    shard: str
    saved: dict[str, Any] | None  # what each sink last prepared, by its `key`; None unless a state is resumed
    terminal: Terminal

    def resumed(self, key: str, kind: type[T]) -> T | None:
        """What the sink with this key last prepared, if the state has that."""
        if self.saved is None or key not in self.saved:
            return None
        with document.blaming(self.config.state or ""):
            return msgspec.convert(self.saved[key], kind)


class Sink:
    """At a commit, every sink prepares, then the state is saved, and only then every sink delivers."""

    key: str | None = None  # the name under which the state keeps what `prepare` gives
    staged = 0  # about how many bytes wait for the next commit
    is_live = False  # it works between a `Monitor`'s calls, so the monitor commits each second

    def stage(self, item: Item) -> None:
        """Keep the item in memory, if it is for this sink. Nothing may leave yet."""

    def prepare(self) -> Any:
        """All that a resumed sink needs in order to finish the delivery."""
        return None

    def deliver(self, *, recovering: bool = False) -> bool:
        """Send what was prepared; when `recovering`, only what a crash left unsent.

        True if the saved state still names something as due that is now sent.
        """
        return False

    # A sink may show how things stand between snapshots. It asks for each of these, since they cost.

    shows_status = shows_activity = False

    def show_status(self, status: Status) -> None:
        """The status holds only what is committed. Its counters are the stream's own: keep none of them."""

    def show_activity(self, activity: Activity) -> None:
        """Called a few times a second during a run, and never by a `Monitor`."""

    # A sink may go on sending in the background after `deliver`. The next three are for such a one.

    @property
    def is_sending(self) -> bool:
        return False

    def poll(self) -> bool:
        """Give the warnings that have come up since. The result is as for `deliver`."""
        return False

    def give_up(self) -> None:
        """The run waits no longer: stop sending, and say what is left."""

    def abandon(self, *, with_rejects: bool = False) -> None:
        """The run has failed, and will not commit again. `with_rejects` wants them even if they repeat."""

    def close(self) -> None:
        """Let go of what it holds, however the run has ended."""
