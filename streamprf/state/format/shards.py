"""The document, its shards, and the counters and windows in them."""

from typing import Annotated, Any

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(gt=0)]
Position = Annotated[int, Meta(gt=-(2**62), lt=2**62)]  # microseconds, ticks or events
SavedCells = list[tuple[Any, int | list[str]]]


# Counters and windows


class SavedCounter(Struct, tag_field="kind", tag="counter"):
    task: str
    settings: dict[str, Any]
    cells: SavedCells


class SavedCountWindow(Struct, tag_field="kind", tag="count_window"):
    counter: SavedCounter  # empty: it gives the settings
    size: Positive
    keys: list[Any]
    events: list[Annotated[int, Meta(ge=0)]]  # indexes into `keys`, oldest first
    weights: list[int | float] | None


class SavedTimeWindow(Struct, tag_field="kind", tag="time_window"):
    counter: SavedCounter  # empty
    period: Positive
    span: Positive
    newest: Position | None
    ticks: list[tuple[int, SavedCells]]


class SavedDecayWindow(Struct, tag_field="kind", tag="decay_window"):
    counter: SavedCounter  # as of `base`
    half_life: Positive
    by_events: bool
    base: Position
    newest: Position | None


Saved = SavedCounter | SavedCountWindow | SavedTimeWindow | SavedDecayWindow


class SavedMetric(Struct):
    """What makes a counter or a window one of the metrics in `streamprf.river`."""

    name: str  # of its class
    settings: dict[str, Any]  # its constructor's arguments; `beta` is text, since JSON has no infinity
    skipped: Annotated[int, Meta(ge=0)]


# The join's ids


class IdBlock(Struct, omit_defaults=True):
    """One of `held`, `forgotten` and `released`. The first two are Arrow IPC streams."""

    held: bytes = b""  # "ids", and the ledger's columns
    values: dict[str, list[Any]] = {}  # what the codes stand for, in the columns of labels and groups
    forgotten: bytes = b""  # "ids"
    released: bytes = b""  # an entry of a released join file


class SavedJoin(Struct, omit_defaults=True):
    blocks: list[IdBlock] = []  # the last one that names an id decides
    newest: int | None = None  # the latest time of a prediction
    labelled: int | None = None  # that of the newest one that has got its label


# The document


class Session(Struct, frozen=True, array_like=True):
    """The time for which one object or one run went on with a shard."""

    id: str
    loaded: int  # the time of the save that it began from, or 0


class Shard(Struct, omit_defaults=True):
    """One save of one worker's counts."""

    name: str
    saved: int  # by the saver's clock
    content: Saved
    includes: dict[str, int] = {}  # saves of other shards that `content` holds and cannot give back
    run: Any = None  # a `SavedRun`; `content` is then its lifetime counter
    monitor: Any = None  # a `SavedMonitor`
    metric: SavedMetric | None = None
    join: SavedJoin | None = None  # of a run; a saved `Monitor` has its ids in `monitor`
    sessions: list[Session] = []  # those that led to this save: the first, and the latest ones


class Document(Struct, omit_defaults=True):
    shards: list[Shard]
    checkpoint: Any = None  # a `Checkpoint`; a merge has none
