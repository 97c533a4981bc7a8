"""A run's lines as snapshots in order, and what their alerts say."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from streamprf.aggregates.cadence import PERIODS
from streamprf.decode.snapshots import Line, time_of

Group = tuple[tuple[str, str | None], ...]  # (column, value) pairs

STREAM: Group = ()


class Snapshot(NamedTuple):
    events: float
    time: datetime | None
    final: bool
    lines: dict[tuple[str, Group], Line]  # by window and group

    @property
    def when(self) -> str:
        if self.time is None:
            return f"event {self.events:,.0f}"
        return f"{self.time:%Y-%m-%d %H:%M{':%S' if self.time.second else ''}} UTC"


class Firing(NamedTuple):
    rule: str
    window: str
    group: Group
    classes: Sequence[str]
    since: Snapshot
    onset: Snapshot | None  # when the fall began, by a sequential rule; it has no lines


def snapshots_of(lines: Iterable[Line]) -> list[Snapshot]:
    """Where times rise, a closing snapshot is left out if a resumed run has overtaken it."""
    found: list[Snapshot] = []
    for line in lines:
        pairs = (line.get("group") or {}).items()
        group = tuple((str(column), None if value is None else str(value)) for column, value in pairs)
        key, new = (
            (line["window"], group),
            Snapshot(line["events"], time_of(line), bool(line.get("final")), {}),
        )
        if found and _is_part_of(found[-1], new, key, line):
            found[-1] = found[-1]._replace(final=found[-1].final and new.final)
        else:
            found.append(new)
        found[-1].lines[key] = line
    kept: list[Snapshot] = []
    for each in reversed(found):
        if not (kept and _is_overtaken(each, kept[-1].time)):
            kept.append(each)
    return kept[::-1] if times_rise(kept[::-1]) else found


def _is_part_of(last: Snapshot, new: Snapshot, key: tuple[str, Group], line: Line) -> bool:
    """Without labels and times, only the number of predictions tells two snapshots apart."""
    has_grown = last.lines.get(key, line).get("predictions") != line.get("predictions")
    return (last.events, last.time) == (new.events, new.time) and not has_grown


def _is_overtaken(snapshot: Snapshot, next_time: datetime | None) -> bool:
    if not (snapshot.final and next_time):
        return False
    if any(window in PERIODS for window, _ in snapshot.lines):
        return True  # its period was unfinished, and would pass for a whole one
    return snapshot.time >= next_time if snapshot.time else not snapshot.events


def times_rise(snapshots: Sequence[Snapshot]) -> bool:
    """Only a closing snapshot may repeat a time."""
    steps = (
        a.time and b.time and (a.time < b.time or (a.time == b.time and b.final))
        for a, b in pairwise(snapshots)
    )
    return len(snapshots) > 1 and all(steps) and snapshots[0].time != snapshots[-1].time


def before_window(snapshots: Sequence[Snapshot], window: str) -> Snapshot | None:
    """The last snapshot from before the events in the latest one's window; for `all`, the last with fewer."""
    latest = snapshots[-1]
    held = latest.lines.get((window, STREAM), {}).get("n", 0)
    most = latest.events - (min(held, 1) if window == "all" else held)
    earlier = (each for each in reversed(snapshots[:-1]) if each.events <= most)
    return next((each for each in earlier if (window, STREAM) in each.lines), None)


def firing(snapshots: Sequence[Snapshot]) -> list[Firing]:
    """The alerts of the latest snapshot: the whole stream's before the groups', and the newest first."""
    return sorted(_firing(snapshots), key=lambda each: (bool(each.group), -each.since.events))


def _firing(snapshots: Sequence[Snapshot]) -> Iterator[Firing]:
    for key, line in snapshots[-1].lines.items():
        for rule in line.get("alerts") or ():
            onset, since = (line.get("onsets") or {}).get(rule), snapshots[-1]
            for each in reversed(snapshots):
                if rule in (each.lines.get(key, {}).get("alerts") or ()):
                    since = each
                elif key in each.lines or not onset:  # a sequential rule outlasts a gap
                    break
            began = Snapshot(onset["events"], time_of(onset), False, {}) if onset else None
            yield Firing(rule, *key, (line.get("alert_classes") or {}).get(rule, ()), since, began)
