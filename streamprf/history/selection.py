"""The windows, groups and dates that a picture or a report is about."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from streamprf.decode.snapshots import Line, time_of
from streamprf.errors import ConfigError, UserError
from streamprf.history.snapshots import time_in_words
from streamprf.text import naturally, printable, quote

Group = Mapping[str, str | None]  # as a line has it

_MOST_LISTED = 20


@dataclass(frozen=True)
class Selection:
    """What is left empty selects everything. The whole stream is always kept, to read the groups against.

    >>> selection = Selection.parse(groups=["model=a", "model=b", "region=eu"])
    >>> [selection.has_group({"model": model, "region": "eu"}) for model in "abc"]
    [True, True, False]
    """

    windows: tuple[str, ...] = ()
    groups: tuple[tuple[str, str], ...] = ()  # (column, value); an empty value is a missing one
    since: datetime | None = None
    until: datetime | None = None
    classes: tuple[str, ...] = ()

    @classmethod
    def parse(
        cls,
        windows: Sequence[str] = (),
        groups: Sequence[str] = (),
        since: str | None = None,
        until: str | None = None,
        classes: Sequence[str] = (),
    ) -> "Selection":
        """From the flags' text."""
        first, last = parse_time("--since", since), parse_time("--until", until)
        if first and last and first > last:
            raise ConfigError(f"--since {since} is after --until {until}; swap them")
        pairs = tuple(dict.fromkeys(map(_pair, groups)))
        return cls(tuple(dict.fromkeys(windows)), pairs, first, last, tuple(dict.fromkeys(classes)))

    def has_window(self, name: str) -> bool:
        return not self.windows or any(_names(given, name) for given in self.windows)

    def has_group(self, group: Group) -> bool:
        """Whether it has one of the values given for each column."""
        met = {column for column, value in self.groups if column in group and _value(group, column) == value}
        return not group or met == {column for column, _ in self.groups}

    def has_time(self, time: datetime | None) -> bool:
        if time is None:
            return not (self.since or self.until)
        return (self.since or time) <= time <= (self.until or time)

    def lines(self, lines: Sequence[Line]) -> list[Line]:
        """The selected lines, or a UserError that lists what there is."""
        times = list(map(time_of, lines))
        self.check_times(times)
        kept = [line for line, time in zip(lines, times, strict=True) if self.has_time(time)]
        self.check_windows(line["window"] for line in kept)
        kept = [line for line in kept if self.has_window(line["window"])]
        self.check_groups(line.get("group") or {} for line in kept)
        self.check_classes(label for line in kept for label in line.get("classes", ()))
        return [line for line in kept if self.has_group(line.get("group") or {})]

    def check_times(self, times: Sequence[datetime | None]) -> None:
        if not (self.since or self.until) or any(map(self.has_time, times)):
            return
        if not (known := [time for time in times if time]):
            raise UserError("the events have no times; leave out --since and --until, or set columns.time")
        span = " to ".join(dict.fromkeys(map(time_in_words, (min(known), max(known)))))
        raise UserError(f"there is no snapshot {self._dates()}; choose dates that meet {span}")

    def check_windows(self, names: Iterable[str]) -> None:
        known = list(dict.fromkeys(names))
        for name in self.windows:
            if not any(_names(name, each) for each in known):
                raise UserError(f"there is no window {quote(name)}; choose from {_listed(known)}")

    def check_groups(self, groups: Iterable[Group]) -> None:
        """Each value must occur, so that a slip in one of several does not pass unseen."""
        if not self.groups:
            return
        known = list({tuple(group.items()): group for group in groups if group}.values())
        if not known:
            raise UserError("there are no groups to choose from; leave out --group, or set group_by")
        columns = list(dict.fromkeys(column for group in known for column in group))
        for column, value in self.groups:
            if column not in columns:
                raise UserError(f"there is no group column {quote(column)}; choose from {_listed(columns)}")
            values = {_value(group, column) for group in known if column in group}
            if value not in values:
                choices = [f"{column}={each}" for each in sorted(values, key=naturally)]
                wanted = quote(f"{column}={value}")
                raise UserError(f"there is no group {wanted}{self._scope()}; choose from {_listed(choices)}")
        if not any(map(self.has_group, known)):
            names = (" with ".join(f"{key}={_value(group, key)}" for key in group) for group in known)
            choices = sorted(names, key=naturally)
            raise UserError(f"no group has {printable(self.group_words())}; choose from {_listed(choices)}")

    def check_classes(self, labels: Iterable[str]) -> None:
        known = sorted(set(labels), key=naturally)
        for label in self.classes:
            if not known:
                raise UserError(
                    "there are no classes, as in any binary task or CSV output; leave out --class"
                )
            if label not in known:
                raise UserError(f"there is no class {quote(label)}; choose from {_listed(known)}")

    def words(self) -> str:
        """
        >>> Selection.parse(windows=["1h"], groups=["model=a"], since="2026-03-01 00:00 UTC").words()
        'window 1h; model a; since 2026-03-01 00:00 UTC'
        """
        windows = f"window {', '.join(self.windows)}" if self.windows else ""
        return "; ".join(filter(None, [windows, self.group_words(), self._dates()]))

    def group_words(self) -> str:
        """
        >>> Selection.parse(groups=["model=a", "region=", "model=b"]).group_words()
        'model a or b, region (missing)'
        """
        values: dict[str, list[str]] = {}
        for column, value in self.groups:
            values.setdefault(column, []).append(value or "(missing)")
        return ", ".join(f"{column} {' or '.join(each)}" for column, each in values.items())

    def _dates(self) -> str:
        ends = ("since", self.since), ("until", self.until)
        return " ".join(f"{word} {time_in_words(time)}" for word, time in ends if time)

    def _scope(self) -> str:
        windows = f"in {printable(' or '.join(self.windows))}" if self.windows else ""
        return "".join(f" {words}" for words in (windows, self._dates()) if words)


def _names(given: str, window: str) -> bool:
    """By its name in the lines, or as a config gives it: `last_1h` or `1h`."""
    return window in (given, f"last_{given}")


def _value(group: Group, column: str) -> str:
    return "" if group[column] is None else str(group[column])


def _pair(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not (column and equals):
        raise ConfigError(f"--group {quote(text)} is not KEY=VALUE; write it as in model=v2")
    return column, value


def parse_time(flag: str, text: str | None) -> datetime | None:
    """It also reads a time as reports and messages write it."""
    try:
        return time_of({"time": text and text.removesuffix(" UTC")})
    except ValueError:
        raise ConfigError(
            f"{flag} {quote(text)} is not a date or a time; write it as 2026-03-01 or 2026-03-01T12:00+01:00"
        ) from None


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(printable, names[:_MOST_LISTED])) + more
