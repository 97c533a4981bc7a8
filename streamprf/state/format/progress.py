"""Where a run or a monitor stands. This part resumes."""

from typing import Any, NamedTuple

from msgspec import Struct

from streamprf.state.format.runs import Group, SavedRule


class Firing(NamedTuple):
    """An alert: its rule's name, and the group for which it fires."""

    name: str
    group: Group
    label: str | None = None  # the class, with `each_class`; the key in doubt, for the alert `doubt`


class Due(Struct, omit_defaults=True):
    """Text that is about to be appended to an output, and where."""

    text: str
    offset: int = 0
    tail: int = 0  # the checksum of the bytes before the offset
    header: str = ""  # what a new file begins with
    replace: bool = False  # the file's old content is from another run
    since: int = 0  # nanoseconds; a rotated copy that is older cannot hold any of the text


class SavedOutput(Struct, omit_defaults=True):
    started: bool = False
    due: Due | None = None


class SavedOutbox(Struct, omit_defaults=True):
    """The alert events that one webhook has yet to accept. `outlets` lists these under "/webhooks"."""

    webhook: str  # a short checksum of how the config writes it; never the URL
    events: list[str] = []  # the requests' bodies, oldest first
    dropped: int = 0  # past `limits.undelivered`


class Lead(Struct, frozen=True):
    """A closing snapshot that stood ahead of boundaries which `lateness` held back."""

    time: int
    behind: list[Firing]  # what fired at the last boundary


class Moment(Struct, frozen=True, array_like=True):
    """A snapshot's place in the stream."""

    time: int | None
    events: int


class Onset(Struct, frozen=True, array_like=True):
    """Where a change may have begun, and the trials before it."""

    moment: Moment
    successes: int
    failures: int


class SavedDetector(Struct, array_like=True):
    """One group's sequential test. The lists have an item for each odds ratio."""

    successes: int
    failures: int
    level: float | None
    firing: bool
    onset: Onset | None
    log_sums: list[float]
    cusums: list[float]
    starts: list[Onset | None]
    last_trial: int = 0  # the stream's events at the last snapshot that brought it one


# For each number of the whole stream's trials at which a fall may have begun, each group's trials since.
SavedSince = tuple[tuple[int, list[tuple[Group, tuple[int, int]]]], ...]


class Memory(Struct, kw_only=True, omit_defaults=True):
    """What a rule remembers of the periodic snapshots."""

    streaks: list[tuple[Group, int]] = []
    judged: list[tuple[Group, tuple[int, int]]] = []  # the lifetime successes and failures at the last one
    detectors: list[tuple[Group, SavedDetector]] = []
    since: SavedSince = ()


class SavedWatch(Memory):
    rule: SavedRule
    moment: Moment | None = None  # of the last snapshot
    classes: dict[str, Memory] = {}  # with `each_class`


class Progress(Struct, kw_only=True, omit_defaults=True):
    """What a monitor remembers beside its counts and its waiting ids."""

    firing: list[Firing] = []
    lead: Lead | None = None
    watches: list[SavedWatch] = []
    ran_on: int = 0  # how far time has run on past the newest event
    advanced: int | None = None  # how far `Monitor.advance` has moved it
    stamping: bool = False  # the events take the clock's time
    last_read: dict[str, int] = {}  # when a row last came, by feed
    began: int | None = None  # a feed that has had no row is silent from then on


class Checkpoint(Progress, kw_only=True):
    folder: str  # where the state lay, so that a folder which is moved whole carries on
    # For the truth, if there is one, and for the predictions: each source's position by its kind, and
    # under "seen" the roles that some row has had. The files' kind is "trails", `SavedLog`s or `PackedLogs`.
    sides: list[dict[str, Any]]
    outlets: dict[str, Any]  # what each sink has prepared; a file's `SavedOutput`, by its path from `folder`


class SavedMonitor(Progress, kw_only=True):
    """What makes a shard a whole `Monitor`."""

    keywords: dict[str, Any]
    waiting: str | None = None  # the join's ids, as JSON text: a list for each of the ledger's columns
    join_time: int | None = None  # the latest time of a prediction
    labelled_time: int | None = None  # that of the newest one that has got its label
    refusal: str | None = None  # for a doubt in its first events
