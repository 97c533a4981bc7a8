"""What the commit asks of a place that output goes to. docs/architecture.md says how to add one."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from streamprf.alerts.events import AlertEvent
from streamprf.decode.rows import Rejected
from streamprf.stream.outputs import Snapshot


class RejectedRows(NamedTuple):
    file: str
    rows: list[Rejected]


Item = Snapshot | AlertEvent | RejectedRows


class Sink(ABC):
    """At a commit, every sink prepares, then the state is saved, and only then every sink delivers."""

    key: str | None = None  # the name under which the state keeps what `prepare` gives
    staged = 0  # about how many bytes wait for the next commit

    @abstractmethod
    def stage(self, item: Item) -> None:
        """Keep the item in memory, if it is for this sink. Nothing may leave yet."""

    def prepare(self) -> Any:
        """All that a resumed sink needs in order to finish the delivery."""
        return None

    @abstractmethod
    def deliver(self, *, recovering: bool = False) -> bool:
        """Send what was prepared; when `recovering`, only what a crash left unsent.

        True if the saved state still names something as due that is now sent.
        """

    # A sink may go on sending in the background after `deliver`. The next three are for such a one.

    @property
    def is_sending(self) -> bool:
        return False

    def poll(self) -> bool:
        """Give the warnings that have come up since. The result is as for `deliver`."""
        return False

    def give_up(self) -> None:
        """The run waits no longer: stop sending, and say what is left."""
        return

    def abandon(self, *, with_rejects: bool = False) -> None:
        """The run has failed, and will not commit again. `with_rejects` wants them even if they repeat."""
        return

    def close(self) -> None:
        return None
