"""Snapshot lines, arranged as series along one axis."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import pairwise
from os import PathLike
from typing import NamedTuple

import numpy as np
from matplotlib.dates import date2num
from numpy.typing import NDArray

from streamprf.aggregates.cadence import PERIODS
from streamprf.decode.snapshots import OPTIONAL_RANGES, Line, checked, time_of
from streamprf.measures.comparison import GAIN_RANGE, gain_key, is_gain, verdict
from streamprf.measures.table import AVERAGE_PRECISION, beta_in
from streamprf.plot import lettering
from streamprf.plot.canvas import SERIES, Floats
from streamprf.text import quote

Group = tuple[tuple[str, str | None], ...]  # (column, value) pairs
Flags = NDArray[np.bool_]

STREAM: Group = ()
MOST_GROUPS = 50
MOST_WINDOWS = 2 * len(SERIES)
MOST_ACROSS = 4  # panels


class Snapshot(NamedTuple):
    events: float
    time: datetime | None
    final: bool
    lines: dict[tuple[str, Group], Line]


class Timeline:
    """`x` holds Matplotlib dates, events or snapshot numbers, as `axis` says."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self.snapshots, self.axis = _order(_gather(lines))
        if self.axis == "time":
            self.x: Floats = date2num([each.time for each in self.snapshots])  # type: ignore[no-untyped-call]
        elif self.axis == "events":
            self.x = np.array([each.events for each in self.snapshots], dtype=float)
        else:
            self.x = np.arange(1.0, len(self.snapshots) + 1)

        windows: dict[str, None] = {}
        keys: dict[str, object] = {}
        ranks: dict[Group, tuple[bool, float]] = {}
        for snapshot in self.snapshots:
            for (window, group), line in snapshot.lines.items():
                windows[window] = None
                keys.update(line)
                if group:
                    fired, n = ranks.get(group, (False, 0))
                    ranks[group] = fired or bool(line.get("alerts")), max(n, line.get("n", 0))
        betas = {key: lettering.f_name(beta) for key in keys if (beta := beta_in(key)) is not None}
        if not self._rolls(AVERAGE_PRECISION.name):  # `all` has it with any scores, asked for or not
            keys.pop(AVERAGE_PRECISION.name, None)
        optional = {key: lettering.measure_name(key) for key in OPTIONAL_RANGES if key in keys}
        usual = {"precision": "precision", "recall": "recall", **betas}
        self.gains = {gain_key(key): f"{name} gain" for key, name in usual.items() if gain_key(key) in keys}
        self.metrics = usual | optional | self.gains
        self.windows = list(windows)[:MOST_WINDOWS]
        kept = sorted(ranks, key=ranks.__getitem__, reverse=True)[:MOST_GROUPS]  # alerts first
        self.groups = sorted(kept, key=lambda group: [lettering.naturally(value) for _, value in group])

        self.notes = [f"{lettering.legible(keys['average'])} average"] if keys.get("average") else []
        if self.snapshots and self.snapshots[-1].final:
            self.notes += [f"the last {window} is unfinished" for window in windows if window in PERIODS]
        if len(windows) > MOST_WINDOWS:
            self.notes.append(f"the first {MOST_WINDOWS} of {len(windows)} windows")
        if len(ranks) > MOST_GROUPS:
            which = "alerting or largest" if ranks[kept[0]][0] else "largest"
            self.notes.append(f"the {MOST_GROUPS} {which} of {len(ranks):,} groups")

    def metric_rows(self) -> list[list[str]]:
        """The metrics in rows of panels, filled evenly. Gains begin a row, under the scores they are of."""
        rows = []
        for some in [metric for metric in self.metrics if metric not in self.gains], list(self.gains):
            if some:
                across = math.ceil(len(some) / math.ceil(len(some) / MOST_ACROSS))
                rows += [some[start : start + across] for start in range(0, len(some), across)]
        return rows

    def _rolls(self, metric: str) -> bool:
        """Whether a window other than `all` has a value of it.

        A lone line does not tell: `streamprf merge` of a saved window gives one, with every key of `all`.
        """
        lines = [line for snapshot in self.snapshots for line in snapshot.lines.values()]
        rolling = (line.get(metric) for line in lines if line["window"] != "all")
        return len(lines) > 1 and any(value is not None for value in rolling)

    def lines(self, window: str, group: Group) -> list[Line]:
        """One for each snapshot; empty where the group had no events."""
        return [each.lines.get((window, group), {}) for each in self.snapshots]

    def scores(self, window: str, group: Group, metric: str) -> Floats:
        return np.array([line.get(metric) for line in self.lines(window, group)], dtype=float)

    def interval(self, window: str, group: Group, metric: str) -> Floats:
        """Two rows: the lows and the highs."""
        pairs = [line.get(f"{metric}_ci") or (None, None) for line in self.lines(window, group)]
        return np.array(pairs, dtype=float).T

    def verdict(self, gain: str) -> tuple[str, str]:
        """The window `all`, or else the first; and what its latest interval says of the challenger."""
        window = "all" if "all" in self.windows else self.windows[0]
        return window, verdict(self.lines(window, STREAM)[-1].get(f"{gain}_ci"))

    def alerts(self, window: str, group: Group, metric: str) -> dict[str, Flags]:
        """The snapshots at which each alert rule fired, for the panel of `metric`.

        Lines hold only a rule's name. A default name, such as "recall_1h", says which panel the rule
        belongs to. A rule that the user named is shown in every panel.
        """
        others = {f"{other}_{window}" for other in self.metrics if other != metric}
        firing = [line.get("alerts") or () for line in self.lines(window, group)]
        names = dict.fromkeys(name for each in firing for name in each if name not in others)
        return {name: np.array([name in each for each in firing]) for name in names}

    def firing(self, window: str, group: Group, metric: str) -> Flags:
        rules = self.alerts(window, group, metric).values()
        return np.array(np.any([np.zeros(len(self.x), dtype=bool), *rules], axis=0))

    def onsets(self, window: str, group: Group, metric: str) -> Floats:
        """Where on the axis the sequential rules say that each fall began."""
        names = self.alerts(window, group, metric)
        onsets = (line.get("onsets") or {} for line in self.lines(window, group))
        found = {each["events"]: each for some in onsets for name, each in some.items() if name in names}
        events = [each.events for each in self.snapshots]
        places = [
            date2num(time)  # type: ignore[no-untyped-call]
            if self.axis == "time" and (time := time_of(onset))
            else np.interp(count, events, self.x)
            for count, onset in found.items()
        ]
        return np.array(np.clip(places, self.x[0], self.x[-1]), float)

    def group_names(self) -> list[str]:
        values = (["(missing)" if value is None else value for _, value in group] for group in self.groups)
        return lettering.distinct(map(", ".join, values))

    def group_columns(self) -> str:
        return lettering.legible(", ".join(column for column, _ in self.groups[0]))


def range_of(metric: str) -> tuple[float, float]:
    return GAIN_RANGE if is_gain(metric) else OPTIONAL_RANGES.get(metric, (0, 1))


def runs(flags: Flags) -> list[tuple[int, int]]:
    """(first, one past the last) of each stretch that is true.

    >>> runs(np.array([True, False, True, True]))
    [(0, 1), (2, 4)]
    """
    changes = np.flatnonzero(np.diff(np.pad(flags, 1))).tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))


def _gather(lines: Iterable[Line]) -> list[Snapshot]:
    mend = "give a list of snapshot lines, such as map(json.loads, open('snapshots.jsonl'))"
    if isinstance(lines, str | bytes | PathLike | Mapping) or not isinstance(lines, Iterable):
        raise TypeError(f"snapshots={quote(lines)} cannot be drawn; {mend}")
    found: list[Snapshot] = []
    for index, given in enumerate(lines):
        try:
            line = checked(given)
        except ValueError as error:
            raise ValueError(f"snapshots[{index}] is not a snapshot line: {error}; {mend}") from None
        stamp = line["events"], time_of(line), bool(line.get("final"))
        if found and found[-1][:2] == stamp[:2]:  # same events and time: part of the same snapshot
            found[-1] = found[-1]._replace(final=found[-1].final and stamp[2])
        else:
            found.append(Snapshot(*stamp, {}))
        pairs = (line.get("group") or {}).items()
        group = tuple((str(column), None if value is None else str(value)) for column, value in pairs)
        found[-1].lines[line["window"], group] = line
    return found


def _order(snapshots: list[Snapshot]) -> tuple[list[Snapshot], str]:
    """Choose the first of time, events and snapshot number that rises."""
    timed: list[Snapshot] = []
    for each in reversed(snapshots):
        # Leave out a final snapshot that would break the order of times: one that is no earlier than
        # the resumed run's next snapshot, or one that has no time because no event had come yet.
        after = timed[-1].time if timed else None
        if each.final and after and any(window in PERIODS for window, _ in each.lines):
            continue  # its period was unfinished, and would pass for a whole one
        if not (each.final and after and (each.time >= after if each.time else not each.events)):
            timed.append(each)
    timed.reverse()
    if (
        len(timed) > 1
        and all(
            a.time and b.time and (a.time < b.time or (a.time == b.time and b.final))
            for a, b in pairwise(timed)
        )
        and timed[0].time != timed[-1].time
    ):
        return timed, "time"
    counts = [each.events for each in snapshots]
    rising = counts == sorted(counts) and len(set(counts)) > 1
    return snapshots, "events" if rising else "number"
