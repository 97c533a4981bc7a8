"""Every struct of the saved format, version 1. docs/state.md describes it for readers of the files.

A struct may gain a field that has a default. Any other change needs a new `VERSION` and a migration.
Times and durations are microseconds, unless a comment says otherwise.
"""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

FORMAT = "streamprf"
VERSION = 1

Positive = Annotated[int, Meta(gt=0)]
Position = Annotated[int, Meta(gt=-(2**62), lt=2**62)]  # microseconds, ticks or events
SavedCells = list[tuple[Any, int | list[str]]]
Group = tuple[str | None, ...]  # a value for each group_by column
Firing = tuple[str, Group]  # a rule's name, and the group for which it fires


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


# The document


class Shard(Struct, omit_defaults=True):
    """One save of one worker's counts."""

    name: str
    saved: int  # by the saver's clock
    content: Saved
    includes: dict[str, int] = {}  # saves of other shards that `content` holds and cannot give back
    run: Any = None  # a `SavedRun`; `content` is then its lifetime counter
    monitor: Any = None  # a `SavedMonitor`
    metric: SavedMetric | None = None


class Document(Struct, omit_defaults=True):
    shards: list[Shard]
    checkpoint: Any = None  # a `Checkpoint`; a merge has none


# What a run or a monitor has counted. This part merges.


class SavedWindowSpec(Struct, frozen=True):
    name: str
    kind: Literal["all", "count", "time", "decay", "count_decay", "sweep", "period"]
    size: int = 0  # events or microseconds


class SavedRule(Struct, frozen=True):
    name: str
    metric: str
    window: str
    below: float | None  # None in a rule that has `above`
    min_events: int = 1
    confidence: float | None = None
    above: float | UnsetType = UNSET
    patience: int = 1  # the key `for`
    clear_at: float | None = None
    group: tuple[tuple[str, str | None], ...] = ()  # columns and their values
    label: str | None = None  # the key `class`
    false_alarm_every: int | None = None  # set in every sequential rule
    drop: float | None = None


class SavedPlan(Struct, frozen=True, omit_defaults=True):
    task: str = "binary"
    labels: tuple[str, ...] | None = None
    threshold: float = 0.5
    thresholds: tuple[float, ...] | None = None
    windows: tuple[SavedWindowSpec, ...] = (SavedWindowSpec("all", "all"),)
    group_by: tuple[str, ...] = ()
    every_events: int | None = None
    every_time: int | None = None
    calendar: tuple[str, str] | None = None  # in place of `every_time`: day, week or month, and the zone
    lateness: int = 0
    joined: bool = False
    average: str = "macro"
    betas: tuple[str, ...] = ("1",)  # as text, like zero_division, since JSON has no infinity and no NaN
    zero_division: str | None = None
    alerts: tuple[SavedRule, ...] = ()
    metrics: tuple[str, ...] = ()
    ignores: bool = False  # `where` selects the rows
    defaults: bool = False  # `truth.default` is set
    corrects: bool = False  # `truth.duplicates` is last
    paired: bool = False  # `challenger` is set, so each prediction is a pair
    anytime: bool = True  # the intervals of its gains hold however often one looks


class SavedStep(Struct, array_like=True, omit_defaults=True):
    """Counts that wait for their boundary."""

    tick: int
    window: str  # the first of the windows that these cells are for
    group: Group
    cells: SavedCells
    withheld: bool = False  # they were read before `window` began, and it alone does not get them


class SavedBoundaries(Struct, omit_defaults=True):
    emitted: int | None
    settled: int | None
    front: int | None
    ahead: list[SavedStep]
    marks: list[tuple[int, dict[str, list[tuple[Group, SavedCells]]]]]
    blurred: list[tuple[int, int]] = []


class SavedCounts(Struct):
    size: int
    newest: int | None
    scored: bool
    totals: dict[str, int]
    windows: dict[str, list[tuple[Group, Saved]]] = field(name="lanes")
    boundaries: SavedBoundaries | None = None
    since: dict[str, list[tuple[Group, int]]] = {}  # for the windows that a migration started empty


class FileMark(Struct, array_like=True):
    """Enough about a file to notice that two shards have read it."""

    path: str
    inode: int
    first_row: int  # checksums of the file up to there
    head: int


class SavedRun(Struct):
    counting: dict[str, Any]  # the settings that change what a count means, by their config keys
    plan: SavedPlan
    counts: SavedCounts
    files: list[FileMark]


# How far files have been read. Only `sources.files` knows what these mean.


class Layout(Struct, frozen=True, omit_defaults=True):
    """How one file is written."""

    format: str  # jsonl, json (an array, or objects over several lines), csv, logfmt or parquet
    columns: dict[str, str] = {}  # the name or path that plays each role
    header: tuple[str, ...] = ()
    delimiter: str = ","
    cr: bool = False  # lines end in a bare carriage return
    day_first: bool | None = None
    runtime: str | None = None  # docker or cri, if a container runtime wrote the lines
    dotted: bool = False  # the dates that `day_first` is about are written as 03.04.2025
    escape: str = ""  # what comes before a quote inside a cell, unless that is a second quote
    unchecked: bool = False  # the header is yet to be compared with the rows below it
    subheaders: tuple[tuple[str, ...], ...] = ()  # the header's further rows
    overfull: bool = False  # rows have too many cells, so an empty last one is no trailing delimiter
    unjudged: bool = False  # the columns were chosen by name, before there were rows to judge them by
    blanks: bool = False  # the delimiter is any run of spaces and tabs
    outdated: bool = False  # since a migration, the config may want columns that are not among these


class OpenLine(Struct, frozen=True, omit_defaults=True):
    """The parts so far of a line that a container runtime has split."""

    runtime: str
    stream: str
    envelope: bytes  # the first part less its text
    text: bytes
    line: int | None  # its first in this file, if any, counted from the cursor: -1 is the line before
    overlong: bool = False  # only the start of the text is kept
    counted: bool = False  # it was a whole record, and only its line end is to come


class SavedCursor(Struct, omit_defaults=True):
    name: str  # where the file was last seen
    inode: int = 0
    modified: int = 0  # nanoseconds
    offset: int = 0
    lines: int = 0
    rows: int = 0
    head: list[tuple[int, int]] = []  # (length, checksum) of the first few lines, and of the whole head
    tail: int = 0  # the checksum of the bytes before the offset
    layout: Layout | None = None
    earlier_layout: Layout | None = None  # of the file before it at its path: for a header, and for dates
    skipping: bool = False  # it stands inside an overlong line
    read_size: int | None = None  # the size on disk at which no more could be read
    passed: Literal["old", "repeat"] | None = None  # not to be read: it predates the run, or repeats another
    generation: int | None = None  # of the inode
    open_lines: tuple[OpenLine, ...] = ()


class SavedLog(Struct, omit_defaults=True):
    """One path, and its rotated copies."""

    path: str
    current: SavedCursor
    earlier: list[SavedCursor] = []
    floor: int | None = None  # no copy made since the last look is older; None before the first look
    forgot: bool = False  # some copy that was read still exists, and is no longer among `earlier`
    infix: bool = False  # its copies are named as app.1.log is
    newest: int | None = None  # the latest time of an event read here
    shapes: list[str] = []  # unusual names that its copies have had, as "old/-#.log"; `infix` implies some
    upwards: bool | None = None  # whether higher numbers mark newer copies, once that has shown


# Which objects have been read. Only `sources.objects` knows what these mean.


class SavedObject(Struct, array_like=True):
    size: int  # these two as it was last listed
    modified: int
    version: int  # a checksum of its ETag
    fingerprint: int  # of its size and its first bytes
    rows: int


class SavedObjects(Struct, omit_defaults=True):
    """The position of the kind "objects"."""

    done: dict[str, SavedObject] = {}  # by URL
    begun: list[SavedCursor] = []  # with the version as `inode`, and the fingerprint as `generation`
    newest: dict[str, int] = {}  # the latest time of an event, for each URL of the config


# How far topics have been read. Only `sources.kafka` knows what these mean.


class MessageMark(Struct, frozen=True, array_like=True):
    """Enough about a message to notice that another has its offset."""

    offset: int
    time: int  # milliseconds
    checksum: int


class SavedPartition(Struct, omit_defaults=True):
    offset: int  # the next one to read
    first: MessageMark | None = None  # of the messages read
    last: MessageMark | None = None
    arrived: int = 0  # when the last was read, by the wall clock
    newest: int | None = None  # the latest time of an event read here


class SavedTopic(Struct, omit_defaults=True):
    """A side lists these under "topics"."""

    name: str
    cluster: str  # its id
    brokers: str  # as the URL last named them
    partitions: dict[int, SavedPartition] = {}
    layout: Layout | None = None


# Where a run stands. This part resumes.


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


class JoinSpan(Struct, frozen=True):
    """The entries of the join's file from `first` up to, but not including, `next`."""

    first: int = 0
    next: int = 0
    rows: int = 0
    newest: int | None = None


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


class SavedWatch(Struct, omit_defaults=True):
    """What a rule remembers of the periodic snapshots."""

    rule: SavedRule
    streaks: list[tuple[Group, int]] = []
    moment: Moment | None = None  # of the last snapshot
    judged: list[tuple[Group, tuple[int, int]]] = []  # the lifetime successes and failures by then
    detectors: list[tuple[Group, SavedDetector]] = []


class Progress(Struct, kw_only=True, omit_defaults=True):
    """What a monitor remembers beside its counts and its waiting ids."""

    firing: list[Firing] = []
    lead: Lead | None = None
    watches: list[SavedWatch] = []
    ran_on: int = 0  # how far time has run on past the newest event
    advanced: int | None = None  # how far `Monitor.advance` has moved it
    stamping: bool = False  # the events take the clock's time


class Checkpoint(Progress, kw_only=True):
    folder: str  # where the state lay, so that a folder which is moved whole carries on
    # For the truth, if there is one, and for the predictions: each source's position by its kind, and
    # under "seen" the roles that some row has had. The files' kind is "trails", a list of `SavedLog`.
    sides: list[dict[str, Any]]
    outlets: dict[str, Any]  # what each sink has prepared; a file's `SavedOutput`, by its path from `folder`
    journal: JoinSpan = JoinSpan()


class SavedMonitor(Progress, kw_only=True):
    """What makes a shard a whole `Monitor`."""

    keywords: dict[str, Any]
    waiting: str | None = None  # the join's ids, as the JSON text of an entry in the join's file
    join_time: int | None = None  # the latest time of a prediction
