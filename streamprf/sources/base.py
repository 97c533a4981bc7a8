"""What the runner asks of a place that records come from. docs/architecture.md says how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from streamprf.decode.parser import Ending
from streamprf.decode.rows import Reading
from streamprf.decode.rules import Rules
from streamprf.events import Partition
from streamprf.state.format import Layout, Mark

BLOCK = 1 << 21  # bytes that are read at a time, at most

BlockSize = Callable[[], int]  # asked before each block, since the runner adapts it


class Replaced(Exception):
    """The input no longer holds the bytes that were read from it."""


class Setup(NamedTuple):
    """What every source is opened with."""

    rules: Rules
    ending: Ending  # what becomes of a last line without its end; WAIT in a follow
    warn: Callable[[str], None]
    positions: dict[str, Any]  # what `position` gave at the last commit, by each source's `kind`
    moved: tuple[str, str] | None = None  # the state's folder then and now, if they differ
    kafka: Mapping[str, str] = {}  # settings for librdkafka, which may be secret


class Chunk(NamedTuple):
    """A reading, and where it came from."""

    reading: Reading
    name: str
    layout: Layout | None
    partition: Partition | None = None


class Task(ABC):
    """Some of a source's input that a worker can read on its own. It is pickled there and back."""

    @abstractmethod
    def read(self) -> Iterator[Reading]: ...


class Split(ABC):
    """The runner's end of a task."""

    name: str
    task: Task

    @abstractmethod
    def accept(self, done: Any, summary: Reading) -> Chunk | None:
        """Move the position past a task that a worker has read. None if it must be read here instead."""

    @abstractmethod
    def read(self, size: BlockSize) -> Iterator[Chunk]:
        """Read it in this process, from the source's own position."""


class Source(ABC):
    kind: str | None = None  # its member in the state; None if it cannot be resumed
    is_stream = False  # it can only be read as it arrives, so its events move time as they come
    caught_up = True  # the last `read` reached the end of all that there was
    finished = False  # nothing more will come in this run

    @abstractmethod
    def read(self, size: BlockSize) -> Iterator[Chunk]:
        """One round over what there is now. Whenever a chunk is handed out, `position` is just past it."""

    @abstractmethod
    def samples(self, rows: int) -> list[Iterator[Chunk]]:
        """For `check`: at least one chunk from the start of each input, and about `rows` rows."""

    def close(self) -> None:
        return

    def position(self) -> Any:
        """How far it has been read, as JSON or as structs of `state.format`."""
        return None

    def missing(self) -> list[str]:
        """The inputs that do not exist yet."""
        return []

    def scan(self) -> None:
        """Look for new partitions. It is called before the first round, and now and then in a follow."""
        return

    @property
    def needs_scan(self) -> bool:
        return False

    def has_news(self) -> bool:
        """Whether a scan is likely to find something. Asking costs far less than scanning."""
        return False

    def partitions(self) -> Sequence[Partition]:
        """Those that can fall behind the others, and so hold a boundary back."""
        return ()

    def splits(self, workers: int) -> Iterator[Split]:
        """The unread input, in order. Whatever they leave out, the next `read` takes."""
        return iter(())

    def wait(self, seconds: float) -> None:
        """Pause after an empty round of an unfinished source, no longer than until there is more."""
        return

    def unread(self) -> int:
        """About how many bytes wait to be read."""
        return 0

    def lag(self) -> int | None:
        """How many messages wait to be read; None if that is unknown, or the source has no messages."""
        return None

    def marks(self) -> Sequence[Mark]:
        """What lets a merge notice that two shards have read the same input."""
        return []
