"""One panel of scores along a timeline: lines for a few series, a heat map for many."""

from collections.abc import Sequence
from datetime import UTC
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, MaxNLocator

from streamprf.measures.comparison import is_gain
from streamprf.plot import canvas, lettering
from streamprf.plot.canvas import INK, MUTED, NORMAL, RED, SERIES, SMALL, Entry, Floats
from streamprf.plot.timeline import STREAM, Group, Timeline, range_of, runs

Series = tuple[str, Group, str]  # window, group and name
Scale = tuple[tuple[float, float], bool]  # a range, and whether it is that of gains

_MOST_COLUMNS = 300  # of a heat map
_MOST_BANDS = 3  # confidence bands in one panel; more would hide each other
_ONSET_MARK: dict[str, Any] = {"marker": "o", "linestyle": "", "mec": RED, "mfc": "white", "label": "onset"}
_GAIN_SHADES = LinearSegmentedColormap.from_list("gain", [canvas.ORANGE, canvas.FAINT, canvas.BLUE])
_ALERT_FILL, _ALERT_EDGE = to_rgba(RED, 0.1), to_rgba(RED, 0.55)


def draw_lines(axes: Sequence[Axes], timeline: Timeline, series: Sequence[Series]) -> list[Entry]:
    """A panel for each metric, on one scale for each range of values. Return the legend's entries."""
    limits = {each: _limits(timeline, series, each) for each in set(map(_scale_of, timeline.metrics))}
    entries: list[Entry] = []
    for ax, metric in zip(axes, timeline.metrics, strict=True):
        canvas.dress(ax)
        ax.set_ylim(limits[_scale_of(metric)])
        if is_gain(metric):
            ax.axhline(0, color=INK, linewidth=0.9)
        ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_formatter("{x:.2f}")
        entries += _draw_scores(ax, timeline, series, metric)
        entries += _draw_bands(ax, timeline, series, metric)
        for window, group, _ in series:
            if group:
                entries += _mark_alerts(ax, timeline, window, group, metric)
            else:
                entries += _shade_alerts(ax, timeline, window, metric)
            entries += _mark_onsets(ax, timeline, window, group, metric)
    return entries


def draw_heat(
    ax: Axes, timeline: Timeline, window: str, metric: str, span: tuple[float, float]
) -> tuple[QuadMesh, list[Entry]]:
    """A row for each group. Each snapshot's cell reaches halfway to its neighbours."""
    x = timeline.x
    starts = np.arange(0, len(x), -(-len(x) // _MOST_COLUMNS))
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    scores = np.array([timeline.scores(window, group, metric) for group in timeline.groups])
    lowest = np.fmin.reduceat(scores, starts, axis=1)  # a cell shows its worst snapshot
    canvas.dress(ax, grid=None)
    rows = np.arange(len(scores) + 1) - 0.5
    shades = _GAIN_SHADES if is_gain(metric) else "viridis"
    mesh = ax.pcolormesh(
        edges[[*starts, -1]], rows, lowest, cmap=shades, vmin=span[0], vmax=span[1], rasterized=True
    )
    ax.hlines(rows, x[0], x[-1], color="white", linewidth=0.7)
    periods = [
        (row, edges[first], edges[after])
        for row, group in enumerate(timeline.groups)
        for first, after in runs(timeline.firing(window, group, metric))
    ]
    ax.set(ylim=(rows[-1], rows[0]), yticks=[])
    if not periods:
        return mesh, []
    outline = [withStroke(linewidth=4.2, foreground="white")]
    ax.hlines(*np.array(periods).T, color=RED, linewidth=2.2, path_effects=outline, label="alert")
    entries: list[Entry] = [(Line2D([], [], color=RED, linewidth=2.2), "alert")]
    onsets = [
        (at, row) for row, each in enumerate(timeline.groups) for at in timeline.onsets(window, each, metric)
    ]
    if onsets:
        entries.append((ax.plot(*np.array(onsets).T, **_ONSET_MARK)[0], "onset"))
    return mesh, entries


def set_x(ax: Axes, timeline: Timeline, ticks: int) -> None:
    margin = 0.008 * (timeline.x[-1] - timeline.x[0])
    ax.set_xlim(timeline.x[0] - margin, timeline.x[-1] + margin)
    if timeline.axis == "time":
        locator = AutoDateLocator(tz=UTC, minticks=3, maxticks=max(ticks + 2, 7))  # type: ignore[no-untyped-call]
        dates = ConciseDateFormatter(locator, tz=UTC, usetex=False)  # type: ignore[no-untyped-call]
        dates.formats[2] = dates.zero_formats[2] = dates.zero_formats[3] = "%b %d"
        dates.offset_formats = ["", "%Y", "%Y", "%Y-%m-%d UTC", "%Y-%m-%d UTC", "%Y-%m-%d %H:%M UTC"]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates)
        ax.xaxis.get_offset_text().set(color=MUTED, size=SMALL)
    else:
        ticks = ticks if timeline.x[-1] < 1e6 else ticks // 2 + 1
        ax.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10], integer=True))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
        ax.set_xlabel("Events" if timeline.axis == "events" else "Snapshot", color=MUTED, size=NORMAL)


def _draw_scores(ax: Axes, timeline: Timeline, series: Sequence[Series], metric: str) -> list[Entry]:
    entries: list[Entry] = []
    ends, defined = [], False
    for index, (window, group, name) in enumerate(series):
        color, values = SERIES[index % len(SERIES)], timeline.scores(window, group, metric)
        style: dict[str, Any] = {"linestyle": "-" if index < len(SERIES) else "--"}
        canvas.trace(ax, timeline.x, values, color, name, linewidth=1.9 if len(values) < 300 else 1, **style)
        entries.append((Line2D([], [], color=color, linewidth=2.2, **style), name))
        defined |= not np.isnan(values).all()
        if not np.isnan(values[-1]):
            ends.append((float(values[-1]), color))
    if not defined:
        canvas.say_empty(ax, "Undefined in every snapshot")
    _label_ends(ax, ends)
    return entries


def _draw_bands(ax: Axes, timeline: Timeline, series: Sequence[Series], metric: str) -> list[Entry]:
    bands = _bands(timeline, series, metric)
    widest_first = sorted(bands, key=lambda index: np.nanmean(bands[index][0] - bands[index][1]))
    for index in widest_first:
        color = canvas.tint(SERIES[index])
        ax.fill_between(
            timeline.x, *bands[index], color=color, alpha=0.75, linewidth=0, label=series[index][2]
        )
    return [(Patch(color=MUTED, alpha=0.22, linewidth=0), "95% interval")] if bands else []


def _bands(timeline: Timeline, series: Sequence[Series], metric: str) -> dict[int, Floats]:
    if len(series) > _MOST_BANDS:
        return {}
    bands = (timeline.interval(window, group, metric) for window, group, _ in series)
    return {index: band for index, band in enumerate(bands) if not np.isnan(band[1] - band[0]).all()}


def _mark_alerts(ax: Axes, timeline: Timeline, window: str, group: Group, metric: str) -> list[Entry]:
    if not (firing := timeline.firing(window, group, metric)).any():
        return []
    values = timeline.scores(window, group, metric)[firing]
    return [(ax.plot(timeline.x[firing], values, "v", color=RED, markersize=5, label="alert")[0], "alert")]


def _mark_onsets(ax: Axes, timeline: Timeline, window: str, group: Group, metric: str) -> list[Entry]:
    """A dashed line for the whole stream, and a ring on a group's own line."""
    if not len(onsets := timeline.onsets(window, group, metric)):
        return []
    if group:
        scores = np.interp(onsets, timeline.x, timeline.scores(window, group, metric))
        return [(ax.plot(onsets, scores, **_ONSET_MARK)[0], "onset")]
    style: dict[str, Any] = {"color": RED, "linestyle": "--", "linewidth": 1}
    ax.vlines(onsets, 0, 1, transform=ax.get_xaxis_transform(), label="onset", **style)
    return [(Line2D([], [], **style), "onset")]


def _shade_alerts(ax: Axes, timeline: Timeline, window: str, metric: str) -> list[Entry]:
    """Shade each alert from the snapshot at which it fires to the first at which it does not."""
    x, last = timeline.x, len(timeline.x) - 1
    least = 0.006 * (x[-1] - x[0])  # the least width drawn, so that a brief alert is visible
    spans = [
        (x[first], max(x[min(after, last)] - x[first], least))
        for first, after in runs(timeline.firing(window, STREAM, metric))
    ]
    if not spans:
        return []
    style: dict[str, Any] = {"facecolor": _ALERT_FILL, "edgecolor": _ALERT_EDGE, "linewidth": 0.8}
    ax.broken_barh(spans, (-0.1, 1.2), transform=ax.get_xaxis_transform(), label="alert", zorder=0.6, **style)
    names = timeline.alerts(window, STREAM, metric)
    return [(Patch(**style), f"alert: {lettering.legible(name)}") for name in names]


def _scale_of(metric: str) -> Scale:
    return range_of(metric), is_gain(metric)


def _limits(timeline: Timeline, series: Sequence[Series], scale: Scale) -> tuple[float, float]:
    """The span of the metrics on one scale, but never so narrow that noise looks like drift."""
    metrics, (bounds, of_gains) = [metric for metric in timeline.metrics if _scale_of(metric) == scale], scale
    parts = [timeline.scores(window, group, metric) for window, group, _ in series for metric in metrics]
    settled = len(timeline.x) // 12  # the early intervals are wide, and do not set the scale
    for metric in metrics:
        parts += [band[:, settled:].ravel() for band in _bands(timeline, series, metric).values()]
    values = np.concatenate([*parts, np.zeros(int(of_gains))])  # a gain is read against 0
    low, high = bounds if np.isnan(values).all() else (np.nanmin(values), np.nanmax(values))
    pad = max(0.06 * (high - low), (0.1 - (high - low)) / 2)
    slack = 0.03 * (high - low + pad)
    return max(low - pad, bounds[0] - slack), min(high + pad, bounds[1] + slack)


def _label_ends(ax: Axes, ends: list[tuple[float, str]]) -> None:
    """Write the latest scores right of their lines, moved apart where they would collide."""
    if len(ends) > len(SERIES):
        return
    low, high = ax.get_ylim()
    ends.sort()
    gap, places = 0.11, [(value - low) / (high - low) for value, _ in ends]
    for index in range(1, len(places)):
        places[index] = max(places[index], places[index - 1] + gap)
    for index, ((value, color), place) in enumerate(zip(ends, places, strict=True)):
        at = 1, min(place, 1 - gap * (len(ends) - 1 - index))
        canvas.remark(ax, "●", at, (5, 0), va="center", color=color, size=7)
        canvas.remark(ax, lettering.score(value), at, (13, 0), va="center", color=INK, size=SMALL)
