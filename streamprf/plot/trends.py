"""The picture of a run's snapshots: the charts of the whole stream, and then of each window's groups."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamprf.aggregates.cadence import PERIODS
from streamprf.decode.snapshots import Line, checked
from streamprf.history.snapshots import (
    STREAM,
    Group,
    Snapshot,
    columns_of,
    events_in,
    snapshots_of,
    values_of,
)
from streamprf.measures.comparison import is_gain
from streamprf.plot import canvas, lettering, series
from streamprf.plot.canvas import Chart, Entry
from streamprf.plot.timeline import Series, Timeline
from streamprf.text import naturally, quote

_MOST_GROUPS = 50
_MOST_WINDOWS = 12


def history(snapshots: Iterable[Mapping[str, Any] | list[dict[str, Any]]]) -> Figure:
    """Precision, recall, F-beta and optional measures over time, from lines of `streamprf run` as dicts.

    An entry may also be a list of lines, as a `Monitor` hands to `on_snapshot`.

    >>> line = {"events": 50, "window": "all", "precision": 0.8, "recall": 0.5, "f1": 0.62}
    >>> figure = history([line, {**line, "events": 100}])
    """
    return picture(snapshots_of(_checked(snapshots)))


def picture(snapshots: Sequence[Snapshot], classes: Sequence[str] = ()) -> Figure:
    if not snapshots:
        return canvas.sheet([[Chart(_draw_nothing, 9, 2.5)]])
    timeline, notes = Timeline(snapshots), _notes(snapshots, averaged=not classes)
    windows = list(dict.fromkeys(window for each in snapshots for window, _ in each.lines))
    if len(windows) > _MOST_WINDOWS:
        notes.append(f"the first {_MOST_WINDOWS} of {len(windows)} windows")
    ranked = _ranked_groups(snapshots)
    if len(ranked) > _MOST_GROUPS:
        notes.append(f"the {_MOST_GROUPS} alerting or largest of {len(ranked):,} groups")
    windows = windows[:_MOST_WINDOWS]
    groups = sorted(ranked[:_MOST_GROUPS], key=lambda group: naturally(values_of(group)))

    sections = []
    labels: Sequence[str | None] = classes or (None,)
    for label in labels:
        whose = "" if label is None else f"class {label}, "
        whole = [Series(window, window, STREAM, label) for window in windows]
        sections.append(series.charts(timeline, whole, f"{whose}whole stream" if groups or whose else ""))
        for window in windows if groups else ():
            parts = [Series(values_of(group), window, group, label) for group in groups]
            sections.append(
                series.charts(timeline, parts, f"{whose}window {window}, by {columns_of(groups)}")
            )
    rows = _rows(sections, series.volume(timeline))
    title = "Scores over time" if len(snapshots) > 1 else "Scores"
    name = snapshots[-1].first_line.get("monitor")
    return canvas.sheet(
        rows, f"{lettering.legible(name, 40)}: {title.lower()}" if name else title, " · ".join(notes)
    )


def _rows(sections: Sequence[dict[str, Chart]], volume: list[Chart]) -> list[list[Chart]]:
    """Each section fills its rows evenly. Gains begin a row, under the scores that they are of."""
    bands = [
        [chart for metric, chart in charts.items() if is_gain(metric) == of_gains]
        for charts in sections
        for of_gains in (False, True)
    ]
    bands[1 if bands[1] else 0] += volume
    bands = list(filter(None, bands))
    most = 4 if len(bands) > 1 else 3
    rows = []
    for band in bands:
        across = math.ceil(len(band) / math.ceil(len(band) / most))
        rows += [band[start : start + across] for start in range(0, len(band), across)]
    return rows


def _ranked_groups(snapshots: Sequence[Snapshot]) -> list[Group]:
    """Those that had an alert, and then the largest."""
    ranks: dict[Group, tuple[bool, float]] = {}
    for snapshot in snapshots:
        for (_, group), line in snapshot.lines.items():
            fired, n = ranks.get(group, (False, 0))
            ranks[group] = fired or bool(line.get("alerts")), max(n, events_in(line))
    return sorted(filter(None, ranks), key=ranks.__getitem__, reverse=True)


def _notes(snapshots: Sequence[Snapshot], *, averaged: bool) -> list[str]:
    last, many = snapshots[-1], len(snapshots)
    notes = [lettering.events(last.events), f"{many:,} snapshots" if many > 1 else "one snapshot"]
    if last.time:
        notes.append(f"up to {last.when}")
    if averaged and (average := last.first_line.get("average")):
        notes.append(f"{lettering.legible(average)} average")
    periods = (window for window, group in last.lines if last.final and window in PERIODS and not group)
    return notes + [f"the last {window} is unfinished" for window in periods]


def _draw_nothing(ax: Axes) -> list[Entry]:
    ax.set_axis_off()
    canvas.say_empty(ax, "No snapshots yet")
    return []


def _checked(entries: Iterable[Any]) -> Iterator[Line]:
    mend = "give a list of snapshot lines, such as map(json.loads, open('snapshots.jsonl'))"
    if isinstance(entries, str | bytes | PathLike | Mapping) or not isinstance(entries, Iterable):
        raise TypeError(f"snapshots={quote(entries)} cannot be drawn; {mend}")
    for index, entry in enumerate(entries):
        try:
            yield from map(checked, entry if isinstance(entry, list) else [entry])
        except ValueError as error:
            raise ValueError(f"snapshots[{index}] is not a snapshot line: {error}; {mend}") from None
