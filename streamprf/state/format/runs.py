"""What a run or a monitor has counted. This part merges."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType, field

from streamprf.state.format.shards import Saved, SavedCells

Group = tuple[str | None, ...]  # a value for each group_by column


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
    each_class: bool = False


class SavedSilence(Struct, frozen=True):
    """A rule with `silent_for`."""

    name: str
    silent_for: int
    feed: str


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
    audit: bool | None = None  # None unless it is named
    name: str | None = None
    silences: tuple[SavedSilence, ...] = ()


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


class FileMark(Struct, frozen=True, array_like=True):
    """Enough about a file to notice that two shards have read it."""

    path: str
    inode: int
    first_row: int  # checksums of the file up to there
    head: int
    # Earlier releases have none of the rest.
    offset: int = 0  # how far it was read
    opening: int = 0  # as in its cursor
    lines: tuple[int, ...] = ()  # checksums up to the ends of its first lines
    samples: tuple[tuple[int, int], ...] = ()  # its cursor's `middle`, and then (-offset, tail)
    start: int = 0  # the first offset that was read, in a partition of a topic


Mark = FileMark | str  # text is a list of many: JSON, deflated, in Base64


class SavedRun(Struct):
    counting: dict[str, Any]  # the settings that change what a count means, by their config keys
    plan: SavedPlan
    counts: SavedCounts
    files: list[Mark]
