"""Snapshots, arranged as series along one axis."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.dates import date2num
from numpy.typing import NDArray

from streamprf.decode.snapshots import Line, range_of, time_of
from streamprf.history.snapshots import STREAM, Group, Snapshot, metric_of, of_class, times_rise
from streamprf.measures.comparison import compared_keys, gain_key
from streamprf.measures.table import ACCURACY, AVERAGE_PRECISION, MEASURES, beta_in
from streamprf.plot.canvas import Floats

Flags = NDArray[np.bool_]

OPTIONAL = [each.name for each in MEASURES if each.optional]  # what `metrics` adds


class Series(NamedTuple):
    """One line of a chart."""

    name: str
    window: str
    group: Group = STREAM
    label: str | None = None  # a class


class Timeline:
    """`x` holds Matplotlib dates, events or snapshot numbers, as `axis` says: the first of them that rises.

    `rules` gives the metrics of alert rules, by name, where a state tells them.
    """

    def __init__(self, snapshots: Sequence[Snapshot], rules: Mapping[str, str] | None = None) -> None:
        self.snapshots, self._rules = snapshots, dict(rules or {})
        self.events = np.array([each.events for each in snapshots], dtype=float)
        if times_rise(snapshots):
            self.axis, self.x = "time", _date_number([each.time for each in snapshots])
        elif (np.diff(self.events) >= 0).all() and self.events[0] < self.events[-1]:
            self.axis, self.x = "events", self.events
        else:
            self.axis, self.x = "number", np.arange(1.0, len(snapshots) + 1)
        self.metrics = self._metrics([line for each in snapshots for line in each.lines.values()])

    def _metrics(self, lines: Sequence[Line]) -> list[str]:
        """The usual scores, those that were asked for or that a rule watches, and a challenger's gains."""
        keys = dict.fromkeys(key for line in lines for key in line)
        usual = ["precision", "recall", *(key for key in keys if beta_in(key) is not None)]
        fired = {self._metric_of(rule, line["window"]) for line in lines for rule in line.get("alerts") or ()}
        # A rule whose name tells no metric may well watch accuracy, which has no chart otherwise.
        wanted = {*OPTIONAL, *self._rules.values(), *(metric or ACCURACY.name for metric in fired)}
        # Window `all` has average precision unasked, and so has the lone line of a merged window.
        rolling = (line.get(AVERAGE_PRECISION.name) for line in lines if line["window"] != "all")
        if len(lines) > 1 and any(value is not None for value in rolling):
            wanted.add(AVERAGE_PRECISION.name)
        gains = [gain_key(key) for key in compared_keys(keys) if key in usual]
        return list(
            dict.fromkeys([*usual, *(key for key in keys if key in wanted and key not in gains), *gains])
        )

    def _metric_of(self, rule: str, window: str) -> str | None:
        return self._rules.get(rule) or metric_of(rule, window)

    def lines(self, series: Series) -> list[Line]:
        """One for each snapshot; empty where the series had no events."""
        lines = [each.lines.get((series.window, series.group), {}) for each in self.snapshots]
        return lines if series.label is None else [of_class(line, series.label) for line in lines]

    def scores(self, series: Series, metric: str) -> Floats:
        return np.array([line.get(metric) for line in self.lines(series)], dtype=float)

    def interval(self, series: Series, metric: str) -> Floats:
        """Two rows: the lows and the highs."""
        return np.array([line.get(f"{metric}_ci") or (None, None) for line in self.lines(series)], float).T

    def rules(self, series: Series, metric: str) -> set[str]:
        """Those that have fired, and that watch this metric or an unknown one."""
        fired = {rule for line in self.lines(series) for rule in line.get("alerts") or ()}
        return {rule for rule in fired if self._metric_of(rule, series.window) in (metric, None)}

    def firing(self, series: Series, metric: str) -> Flags:
        rules = self.rules(series, metric)
        return np.array([not rules.isdisjoint(line.get("alerts") or ()) for line in self.lines(series)])

    def onsets(self, series: Series, metric: str) -> Floats:
        """Where on the axis the sequential rules say that each fall began."""
        rules = self.rules(series, metric)
        onsets = (line.get("onsets") or {} for line in self.lines(series))
        found = {
            each["events"]: time_of(each) for some in onsets for rule, each in some.items() if rule in rules
        }
        places = [
            _date_number(time) if time and self.axis == "time" else np.interp(events, self.events, self.x)
            for events, time in found.items()
        ]
        return np.array(np.clip(places, self.x[0], self.x[-1]), float)


def bounds_of(metric: str) -> tuple[float, float]:
    return range_of(metric) or (0, 1)


def direction_of(metric: str) -> int:
    """1 if higher is better, -1 if lower is, and 0 if neither."""
    higher = {each.name: each.higher_is_better for each in MEASURES}
    return {True: 1, False: -1, None: 0}[higher.get(metric, True)]


def runs(flags: Flags) -> list[tuple[int, int]]:
    """(first, one past the last) of each stretch that is true.

    >>> runs(np.array([True, False, True, True]))
    [(0, 1), (2, 4)]
    """
    changes = np.flatnonzero(np.diff(np.pad(flags, 1))).tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))


def _date_number(times: Any) -> Floats:
    return date2num(times)  # type: ignore[no-untyped-call, no-any-return]
