"""The figure of a run's snapshots."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamprf.decode.snapshots import OPTIONAL_RANGES
from streamprf.plot import canvas, comparison, lettering, series, standing
from streamprf.plot.canvas import INK, MUTED, NORMAL, SERIES, SMALL, Entry
from streamprf.plot.timeline import STREAM, Timeline
from streamprf.text import shorten

_MOST_ENTRIES = 18


def history(snapshots: Iterable[Mapping[str, Any] | list[dict[str, Any]]]) -> Figure:
    """Precision, recall, F-beta and optional measures over time, from lines of `streamprf run` as dicts.

    An entry may also be a list of lines, as a `Monitor` hands to `on_snapshot`.

    >>> line = {"events": 50, "window": "all", "precision": 0.8, "recall": 0.5, "f1": 0.62}
    >>> figure = history([line, {**line, "events": 100}])
    """
    timeline = Timeline(_lines(snapshots))
    if not timeline.snapshots:
        figure = canvas.new_figure(9, 2.5)
        figure.add_subplot().set_axis_off()
        canvas.say_empty(figure.axes[0], "No snapshots yet")
    elif len(timeline.snapshots) == 1:
        figure = standing.draw(timeline)
    else:
        figure = _with_groups(timeline) if timeline.groups else _stacked(timeline)
    for ax, metric in zip(figure.axes, timeline.metrics, strict=False):  # the whole stream's panels
        if metric in timeline.gains:
            _say_verdict(ax, timeline, metric)
    along = " over time" if len(timeline.snapshots) > 1 else ""
    canvas.banner(figure, _subject(timeline) + along, _summary(timeline))
    return lettering.keep_literal(figure)


def _lines(entries: Iterable[Any]) -> Iterator[Any]:
    for entry in entries:
        yield from entry if isinstance(entry, list) else [entry]


def _say_verdict(ax: Axes, timeline: Timeline, gain: str) -> None:
    """Between the panel and its title."""
    window, said = timeline.verdict(gain)
    ax.set_title(ax.get_title("left"), loc="left", color=INK, size=11, weight="bold", pad=19)
    text = f"{lettering.legible(window)}: the challenger is {said}"
    canvas.remark(ax, text, (0, 1), (0, 5), color=comparison.COLORS[said], size=SMALL, weight="bold")


def _subject(timeline: Timeline) -> str:
    names = [name for metric, name in timeline.metrics.items() if metric not in timeline.gains]
    if (optional := len(timeline.metrics.keys() & OPTIONAL_RANGES)) > 2:  # too many for one line
        names[-optional:] = [f"{optional} other measures"]
    names += ["the challenger's gains"] if timeline.gains else []
    return lettering.capital(f"{', '.join(names[:-1])} and {names[-1]}")


def _summary(timeline: Timeline) -> str:
    if not timeline.snapshots:
        return ""
    last, many = timeline.snapshots[-1], len(timeline.snapshots)
    parts = [lettering.events(last.events), f"{many:,} snapshots" if many > 1 else "one snapshot"]
    if last.time:
        parts.append(f"up to {last.time:%Y-%m-%d %H:%M:%S} UTC")
    return " · ".join([*parts, *timeline.notes])


def _windows(timeline: Timeline) -> list[series.Series]:
    names = lettering.distinct(timeline.windows)
    return [(window, STREAM, name) for window, name in zip(timeline.windows, names, strict=True)]


def _stacked(timeline: Timeline) -> Figure:
    """A wide panel for each metric."""
    figure = canvas.new_figure(9, 1.5 + 1.75 * len(timeline.metrics) + 0.1 * len(timeline.windows))
    axes = figure.subplots(len(timeline.metrics), sharex=True)
    entries = series.draw_lines(axes, timeline, _windows(timeline))
    for ax, title in zip(axes, timeline.metrics.values(), strict=True):
        _title(ax, title)
    series.set_x(axes[-1], timeline, 8)
    _legend(axes[-1], entries, 7.8)
    return figure


def _with_groups(timeline: Timeline) -> Figure:
    """A panel for each metric: for the whole stream, then for each window's groups."""
    names, rows = timeline.group_names(), timeline.metric_rows()
    heat, across = len(names) > len(SERIES), max(map(len, rows))
    heights = [3.0, *[1.5 + 0.15 * len(names) if heat else 3.0] * len(timeline.windows)]
    ratios = [height - 1.2 for height in heights for _ in rows]
    width = 4.3 * across + (lettering.inches(names, SMALL) + 0.5 if heat else 0)
    figure = canvas.new_figure(width, 0.9 + sum(ratios) + len(heights) * (0.4 + 0.8 * len(rows)))
    grid = figure.add_gridspec(len(ratios), across, height_ratios=ratios)
    blocks = [("whole stream", _windows(timeline))] + [
        (
            f"{shown} by {timeline.group_columns()}",
            [(window, *each) for each in zip(timeline.groups, names, strict=True)],
        )
        for window, _, shown in _windows(timeline)
    ]
    for block, (about, drawn) in enumerate(blocks):
        panels = {
            metric: figure.add_subplot(grid[row, column])
            for row, metrics in enumerate(rows, block * len(rows))
            for column, metric in enumerate(metrics)
        }
        if heat and block:
            entries: list[Entry] = []
            for metrics in rows:
                entries += _heat_maps([panels[metric] for metric in metrics], timeline, drawn[0][0], metrics)
                panels[metrics[0]].set_yticks(range(len(names)), names, color=INK, size=SMALL)
        else:
            entries = series.draw_lines(list(panels.values()), timeline, drawn)
        for ax, title in zip(panels.values(), timeline.metrics.values(), strict=True):
            _title(ax, f"{title}, {about}" if len(about) < 24 else f"{title}\n{shorten(about, 34)}")
            series.set_x(ax, timeline, 4)
        _legend(panels[rows[-1][0]], entries, 4 * across - 1)
    return figure


def _heat_maps(axes: Sequence[Axes], timeline: Timeline, window: str, metrics: list[str]) -> list[Entry]:
    """Scores, or else gains, on one scale of colours."""
    scores = np.array([timeline.scores(window, g, metric) for g in timeline.groups for metric in metrics])
    known, of_gains = scores[~np.isnan(scores)], metrics[0] in timeline.gains
    # The colour scale ignores the outermost 2% of values, so that tiny groups do not stretch it.
    if of_gains:
        high = max(np.quantile(abs(known), 0.98), 0.01) if len(known) else 1
        low, extend = -high, "both"
    else:
        low, high = min(np.floor(10 * np.quantile(known, 0.02)) / 10, 0.9) if len(known) else 0, 1
        extend = "min" if (known < low).any() else "neither"
    entries: list[Entry] = []
    for ax, metric in zip(axes, metrics, strict=True):
        mesh, found = series.draw_heat(ax, timeline, window, metric, (low, high))
        entries += found
    bar = axes[-1].figure.colorbar(mesh, cax=axes[-1].inset_axes((1.03, 0, 0.035, 1)), extend=extend)
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(length=0, labelcolor=MUTED, labelsize=SMALL)
    bar.set_label(f"{'Gain' if of_gains else 'Score'} (white: none)", color=MUTED, size=SMALL)
    return entries


def _title(ax: Axes, text: str) -> None:
    ax.set_title(lettering.capital(text), loc="left", color=INK, size=11, weight="bold")


def _legend(ax: Axes, entries: list[Entry], room: float) -> None:
    entries = canvas.once(entries)[:_MOST_ENTRIES]
    widths = [0.65 + lettering.inches([label], NORMAL) for _, label in entries]
    columns = len(entries) if sum(widths) <= room else int(room / max(widths))
    canvas.legend(ax, entries, max(columns, 1))
