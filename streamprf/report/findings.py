"""What a run's snapshots say: the latest scores, their change, and what is firing since when."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from streamprf.aggregates.cadence import PERIODS
from streamprf.decode.snapshots import Line, time_of
from streamprf.plot.timeline import STREAM, Group, Snapshot
from streamprf.report import scores
from streamprf.report.scores import Row


class Moment(NamedTuple):
    events: float
    time: datetime | None


class Firing(NamedTuple):
    rule: str
    window: str
    group: str  # empty for the whole stream
    since: Moment
    perhaps_earlier: bool  # it fires in the first snapshot that there is
    onset: Moment | None  # when the fall began, by a sequential rule


class Standing(NamedTuple):
    """A window in the latest snapshot."""

    name: str
    line: Line  # of the subject; empty if it has no events in the window
    row: Row
    before: Snapshot | None  # what its changes are measured from
    groups: dict[Group, Row]  # weakest first

    @property
    def columns(self) -> str:
        """Those that make the groups."""
        return ", ".join(dict.fromkeys(column for group in self.groups for column, _ in group))


def group_name(group: Group) -> str:
    """
    >>> group_name((("model", "a"), ("region", None)))
    'model=a, region=(missing)'
    """
    return ", ".join(f"{column}={'(missing)' if value is None else value}" for column, value in group)


def group_values(group: Group) -> str:
    return ", ".join("(missing)" if value is None else value for _, value in group)


class Findings:
    """`subject` is whom the page is about: the whole stream, or one group."""

    def __init__(self, snapshots: list[Snapshot], subject: Group) -> None:
        self.snapshots, self.latest, self.subject = snapshots, snapshots[-1], subject
        self.first_line = next(iter(self.latest.lines.values()))
        self.keys, self.rank = scores.usual_keys(self.first_line), scores.ranking_key(self.first_line)
        self.has_rules = "alerts" in self.first_line
        self.firing = sorted(self._firing(), key=lambda each: (bool(each.group), each.since.events))
        self.windows = list(map(self._standing, dict.fromkeys(name for name, _ in self.latest.lines)))
        # The verdict and the matrix use `all`. Groups are drawn in a rolling window, unless all are small.
        self.main = next((each for each in self.windows if each.name == "all"), self.windows[0])
        rolling = (each for each in self.windows if each.name != "all")
        telling = (each for each in rolling if not all(row.is_small for row in each.groups.values()))
        self.recent = next(telling, self.main)

    def headline(self) -> Iterator[tuple[Standing, str]]:
        """Each window with a remark. An unfinished period may be minutes old, so the last whole one leads."""
        whole = [at for at, each in enumerate(self.snapshots) if not each.final]
        for window in self.windows:
            is_unfinished = self.latest.final and window.name in PERIODS
            if is_unfinished and whole:
                earlier = Findings(self.snapshots[: whole[-1] + 1], self.subject)
                yield from (
                    (each, "the last whole one") for each in earlier.windows if each.name == window.name
                )
            yield window, "unfinished" if is_unfinished else ""

    def _standing(self, window: str) -> Standing:
        before = self._period_before(window)
        earlier = before.lines if before else {}
        line = self.latest.lines.get((window, self.subject), {})
        row = scores.row_of(
            window, line, scores.all_keys(line or self.first_line), earlier.get((window, self.subject))
        )
        keys = [*self.keys, *({f"{self.rank}_gain"} & self.first_line.keys())]
        rows = {
            group: scores.row_of(group_values(group), each, keys, earlier.get((window, group)))
            for (name, group), each in self.latest.lines.items()
            if name == window and group not in (STREAM, self.subject)
        }
        order = sorted(rows, key=lambda group: scores.weakness(rows[group], self.rank))
        return Standing(window, line, row, before, {group: rows[group] for group in order})

    def _period_before(self, window: str) -> Snapshot | None:
        """The last snapshot from before the window's events; for `all`, the last with fewer events."""
        held = self.latest.lines.get((window, STREAM), {}).get("n", 0)
        most = self.latest.events - (1 if window == "all" else held)
        earlier = (each for each in reversed(self.snapshots[:-1]) if each.events <= most)
        return next((each for each in earlier if (window, STREAM) in each.lines), None)

    def _firing(self) -> Iterator[Firing]:
        for (window, group), line in self.latest.lines.items():
            for rule in line.get("alerts") or ():
                onset, first = (line.get("onsets") or {}).get(rule), self.latest
                for each in reversed(self.snapshots):
                    if rule in (each.lines.get((window, group), {}).get("alerts") or ()):
                        first = each
                    elif (window, group) in each.lines or not onset:  # a sequential rule outlasts a gap
                        break
                yield Firing(
                    rule,
                    window,
                    group_name(group),
                    Moment(first.events, first.time),
                    first is self.snapshots[0],
                    Moment(onset["events"], time_of(onset)) if onset else None,
                )
