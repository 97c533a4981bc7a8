"""A run's lines as snapshots in order, and what their alerts say."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from streamprf.aggregates.cadence import PERIODS
from streamprf.decode.snapshots import Line, range_of, time_of

Group = tuple[tuple[str, str | None], ...]  # (column, value) pairs

STREAM: Group = ()


class Snapshot(NamedTuple):
    events: float
    time: datetime | None
    final: bool
    lines: dict[tuple[str, Group], Line]  # by window and group

    @property
    def first_line(self) -> Line:
        """It tells what holds for the whole run, such as its name and its account of rows."""
        return next(iter(self.lines.values()))

    def window(self, name: str) -> dict[Group, Line]:
        return {group: line for (window, group), line in self.lines.items() if window == name}

    @property
    def when(self) -> str:
        return time_in_words(self.time) if self.time else f"event {self.events:,.0f}"


class Firing(NamedTuple):
    rule: str
    window: str
    group: Group
    classes: Sequence[str]
    since: Snapshot
    onset: Snapshot | None  # when the fall began, by a sequential rule; it has no lines


def time_in_words(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M{':%S' if time.second else ''}} UTC"


def events_in(line: Line) -> float:
    """As `events` counts them: with `flagged_share` all predictions, and else those with a label."""
    return line.get("predictions" if "flagged_share" in line else "n", 0)  # type: ignore[no-any-return]


def values_of(group: Iterable[tuple[str, str | None]]) -> str:
    return ", ".join("(missing)" if value is None else value for _, value in group)


def columns_of(groups: Iterable[Group]) -> str:
    return ", ".join(dict.fromkeys(column for group in groups for column, _ in group))


def snapshots_of(lines: Iterable[Line]) -> list[Snapshot]:
    """Where times rise, a closing snapshot is left out if a resumed run has overtaken it."""
    found: list[Snapshot] = []
    for line in lines:
        pairs = (line.get("group") or {}).items()
        group = tuple((str(column), None if value is None else str(value)) for column, value in pairs)
        new = Snapshot(line["events"], time_of(line), bool(line.get("final")), {})
        if found and (found[-1].events, found[-1].time) == (new.events, new.time):
            found[-1] = found[-1]._replace(final=found[-1].final and new.final)
        else:
            found.append(new)
        found[-1].lines[line["window"], group] = line
    kept: list[Snapshot] = []
    for each in reversed(found):
        if not (kept and _is_overtaken(each, kept[-1].time)):
            kept.append(each)
    return kept[::-1] if times_rise(kept[::-1]) else found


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


def last_run(snapshots: Sequence[Snapshot]) -> Sequence[Snapshot]:
    """Those since `events` last fell. A file may hold several runs, and their counts do not subtract."""
    falls = [at for at in range(1, len(snapshots)) if snapshots[at].events < snapshots[at - 1].events]
    return snapshots[max(falls, default=0) :]


def before_window(snapshots: Sequence[Snapshot], window: str) -> Snapshot | None:
    """The last snapshot from before the events in the latest one's window; for `all`, the last with fewer."""
    latest = snapshots[-1]
    held = events_in(latest.lines.get((window, STREAM), {}))
    most = latest.events - (min(held, 1) if window == "all" else held)
    earlier = (each for each in reversed(snapshots[:-1]) if each.events <= most)
    return next((each for each in earlier if (window, STREAM) in each.lines), None)


def of_class(line: Line, label: str) -> Line:
    """A line for one class against the rest, with that class's alerts. It is empty if the class is absent."""
    if (own := line.get("classes", {}).get(label)) is None:
        return {}
    classes = line.get("alert_classes") or {}
    default_name = f"_{line['window']}_{label}"  # how that of a rule with `class` ends
    alerts = [
        rule
        for rule in line.get("alerts") or ()
        if label in classes.get(rule, ()) or rule.endswith(default_name)
    ]
    return {**own, "n": own["support"], "alerts": alerts, "onsets": line.get("onsets")}


def metric_of(rule: str, window: str) -> str | None:
    """Lines hold only a rule's name, which tells its metric if it is the default one.

    >>> metric_of("roc_auc_last_1h_eu", "last_1h"), metric_of("too_low_all", "all")
    ('roc_auc', None)
    """
    metric, found, _ = f"{rule}_".partition(f"_{window}_")
    return metric if found and range_of(metric) else None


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
