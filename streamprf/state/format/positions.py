"""How far each kind of source has been read."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import force_setattr

# How far files have been read. Only `sources.files` knows what these mean.


class Layout(Struct, frozen=True, omit_defaults=True):
    """How one file is written."""

    format: str  # jsonl, json (an array, or objects over several lines), csv, logfmt or parquet
    columns: dict[str, str] = {}  # the name or path that plays each role; none before the first record
    header: tuple[str, ...] = ()
    delimiter: str = ","
    cr: bool = False  # lines end in a bare carriage return
    day_first: bool | None = None
    runtime: str | None = None  # docker or cri, if a container runtime wrote the lines
    dotted: bool = False  # the dates that `day_first` is about are written as 03.04.2025
    escape: str = ""  # what comes before a quote inside a cell, unless that is a second quote
    subheaders: tuple[tuple[str, ...], ...] = ()  # the header's further rows
    overfull: bool = False  # rows have too many cells, so an empty last one is no trailing delimiter
    blanks: bool = False  # the delimiter is any run of spaces and tabs
    incomplete: bool = field(default=False, name="outdated")  # the next records may fill further roles
    # Older states mark with either of these the columns that were chosen before any record came.
    unchecked: bool = False
    unjudged: bool = False

    def __post_init__(self) -> None:
        if self.unchecked or self.unjudged:
            for name, value in {"columns": {}, "unchecked": False, "unjudged": False}.items():
                force_setattr(self, name, value)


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
    gone: bool = False  # no file held its bytes at the last look
    first_rows: tuple[int, int] | None = None  # of Parquet: how many, and their checksum; 0 if too few
    middle: list[tuple[int, int]] = []  # (offset, checksum of the bytes before it), between head and tail
    opening: int = 0  # the checksum of a beginning that no other log has by chance, if the head holds one


class SavedLog(Struct, omit_defaults=True):
    """One path, and its rotated copies."""

    path: str
    current: SavedCursor
    earlier: list[SavedCursor] = []
    # The first releases did not list every copy. No copy that was made since their last look is older than
    # `floor`, and `forgot` says that some which they had read are not among `earlier`.
    floor: int | None = None
    forgot: bool = False
    newest: int | None = None  # the latest time of an event read here
    listed: bool = False  # every copy that has been seen has a cursor


class PackedLogs(Struct):
    """Stands for a long list of `SavedLog` once a run has read them to their end."""

    layouts: list[Layout | None]  # the distinct ones
    # These two are JSON, deflated, in Base64.
    logs: str  # the list without its layouts; then for each cursor, the numbers of its two layouts
    marks: str  # the `FileMark`s
    listing: str | None  # a checksum of the files' paths, inodes, sizes and times, unless a log has copies


# Which objects have been read. Only `sources.objects` knows what these mean.


class SavedObject(Struct, array_like=True):
    """All that an earlier release kept of an object that it had finished."""

    size: int  # these two as it was last listed
    modified: int
    version: int  # a checksum of its ETag
    fingerprint: int  # of its size and its first bytes
    rows: int


class SavedObjects(Struct, omit_defaults=True):
    """The position of the kind "objects"."""

    bins: dict[str, PackedLogs] = {}  # the cursors, spread by a hash of their URLs, without their marks
    settled: dict[str, str] = {}  # for each object that is left out, a checksum of its family's listing
    newest: dict[str, int] = {}  # the latest time of an event, for each URL of the config
    # These two come from an earlier release.
    done: dict[str, SavedObject] = {}  # by URL
    begun: list[SavedCursor] = []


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
