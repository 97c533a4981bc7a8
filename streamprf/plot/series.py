"""The charts of a history, for pictures and reports alike.

Each metric has one: lines for a few series, a heat map for many, and bars for a single snapshot.
"""

import math
from collections.abc import Sequence
from datetime import UTC
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from streamprf.measures.comparison import is_gain, verdict
from streamprf.plot import canvas, lettering
from streamprf.plot.canvas import BLUE, INK, MUTED, RED, SERIES, SMALL, Chart, Entry, Floats
from streamprf.plot.timeline import Series, Timeline, bounds_of, direction_of, runs
from streamprf.text import capital

_WIDTH, _HEIGHT = 4.8, 2.9  # inches; the text can still be read at a phone's width
_MOST_COLUMNS = 300  # of a heat map
_MOST_BANDS = 3  # confidence bands in one chart; more would hide each other
_ONSET_MARK: dict[str, Any] = {"marker": "o", "linestyle": "", "mec": RED, "mfc": "white", "label": "onset"}
_ONSET_LINE: dict[str, Any] = {"color": RED, "linestyle": "--", "linewidth": 1}
_ALERT_SHADE: dict[str, Any] = {"facecolor": to_rgba(RED, 0.1), "edgecolor": to_rgba(RED, 0.55), "lw": 0.8}
_GAIN_SHADES = LinearSegmentedColormap.from_list("gain", [canvas.ORANGE, canvas.FAINT, BLUE])


def charts(timeline: Timeline, series: Sequence[Series], about: str = "") -> dict[str, Chart]:
    """By metric. One that never has a value is left out, unless none has."""
    names = lettering.distinct(each.name for each in series)
    named = [each._replace(name=name) for each, name in zip(series, names, strict=True)]
    drawing, beside = _Drawing(timeline, named, about), _WIDTH + lettering.inches(names, SMALL)
    if len(timeline.x) == 1:
        draw, size = drawing.bars, (beside - 0.5, 1.7 + 0.24 * len(series))
    elif len(series) > len(SERIES):
        draw, size = drawing.heat, (beside, 1.7 + 0.16 * len(series))
    else:
        draw, size = drawing.lines, (_WIDTH, _HEIGHT + 0.1 * len(series))
    defined = [metric for metric, values in drawing.scores.items() if not np.isnan(values).all()]
    return {metric: Chart(partial(draw, metric), *size) for metric in defined or timeline.metrics}


def volume(timeline: Timeline) -> list[Chart]:
    """The whole stream's traffic. It has a chart only along time, where it can vary."""
    return [Chart(partial(_draw_volume, timeline), _WIDTH, _HEIGHT)] if timeline.axis == "time" else []


def _draw_volume(timeline: Timeline, ax: Axes) -> list[Entry]:
    days = np.diff(timeline.x)
    unit, length = ("day", 1) if np.median(days) >= 0.9 else ("hour", 1 / 24)
    is_step = (days > 0) & (np.diff(timeline.events) >= 0)  # events fall where another run begins
    lengths = np.where(is_step, days / length, np.nan)
    canvas.heading(ax, f"Events per {unit}", "whole stream")
    canvas.dress(ax)
    totals, lifetime = {"events": timeline.events}, Series("", "all")
    if not np.isnan(predictions := timeline.scores(lifetime, "predictions")).all():
        totals = {"predictions": predictions, "labelled": timeline.scores(lifetime, "n")}
    entries: list[Entry] = []
    for (name, total), color in zip(totals.items(), SERIES, strict=False):
        steps = ax.stairs(
            np.diff(total) / lengths, timeline.x, baseline=None, color=color, lw=1.6, label=name
        )
        entries.append((steps, name))
    ax.set_ylim(0, 1.1 * ax.get_ylim()[1])
    ax.yaxis.set_major_formatter(lambda value, _: lettering.count(value))
    _set_x(ax, timeline)
    return entries if len(entries) > 1 else []


class _Drawing:
    def __init__(self, timeline: Timeline, series: Sequence[Series], about: str) -> None:
        self.timeline, self.x, self.series, self.about = timeline, timeline.x, series, about
        # For each metric, a row for each series.
        self.scores = {
            key: np.array([timeline.scores(each, key) for each in series]) for key in timeline.metrics
        }

    def lines(self, metric: str, ax: Axes) -> list[Entry]:
        self._begin(ax, metric, "y")
        ax.set_ylim(self._limits(metric))
        ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_formatter("{x:.2f}")
        if is_gain(metric):
            ax.axhline(0, color=INK, linewidth=0.9)
        if np.isnan(self.scores[metric]).all():
            canvas.say_empty(ax, "Undefined in every snapshot")
        entries: list[Entry] = []
        marks = self._draw_bands(ax, metric)
        for series, values, color in zip(self.series, self.scores[metric], SERIES, strict=False):
            canvas.trace(ax, self.x, values, color, series.name, linewidth=1.9 if len(values) < 300 else 1)
            entries.append((Line2D([], [], color=color, linewidth=2.2), series.name))
            is_part = series.group or series.label is not None
            marks += self._mark(ax, series, metric) if is_part else self._shade(ax, series, metric)
        _label_ends(ax, self.scores[metric][:, -1])
        _set_x(ax, self.timeline)
        return entries + marks

    def heat(self, metric: str, ax: Axes) -> list[Entry]:
        """Each snapshot's cell reaches halfway to its neighbours."""
        self._begin(ax, metric, None)
        x, rows = self.x, np.arange(len(self.series) + 1) - 0.5
        starts = np.arange(0, len(x), math.ceil(len(x) / _MOST_COLUMNS))
        edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
        worse, colors = (np.fmax, "viridis_r") if direction_of(metric) < 0 else (np.fmin, "viridis")
        worst = worse.reduceat(self.scores[metric], starts, axis=1)  # a cell shows its worst snapshot
        # The colours ignore the outermost 2% of values, so that tiny groups do not stretch them.
        low, high = np.nanquantile(self._on_scale_of(metric), [0.02, 0.98])
        if is_gain(metric):
            reach = max(-low, high, 0.01)
            shades: dict[str, Any] = {"cmap": _GAIN_SHADES, "vmin": -reach, "vmax": reach}
        else:
            shades = {"cmap": colors, "vmin": min(low, high - 0.1), "vmax": high}
        mesh = ax.pcolormesh(edges[[*starts, -1]], rows, worst, rasterized=True, **shades)
        ax.hlines(rows, x[0], x[-1], color="white", linewidth=0.7)
        bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.035, 1)), extend="both")
        bar.ax.spines[:].set_visible(False)
        bar.ax.tick_params(length=0, labelcolor=MUTED, labelsize=SMALL)
        entries: list[Entry] = [(Patch(facecolor="white", edgecolor=canvas.RULE), "no score")]
        outline = [withStroke(linewidth=4.2, foreground="white")]
        for row, series in enumerate(self.series):
            for first, after in runs(self.timeline.firing(series, metric)):
                [line] = ax.plot(
                    edges[[first, after]], (row, row), color=RED, path_effects=outline, label="alert"
                )
                entries.append((line, "alert"))
            for onset in self.timeline.onsets(series, metric):
                entries.append((ax.plot(onset, row, **_ONSET_MARK)[0], "onset"))
        self._name_rows(ax, [each.name for each in self.series])
        _set_x(ax, self.timeline)
        return entries

    def bars(self, metric: str, ax: Axes) -> list[Entry]:
        self._begin(ax, metric, "x")
        rows, values = range(len(self.series)), self.scores[metric][:, 0]
        lows, highs = np.array([self.timeline.interval(each, metric)[:, 0] for each in self.series]).T
        colors = [RED if self.timeline.firing(each, metric)[0] else BLUE for each in self.series]
        ax.barh(rows, values, 0.66, color=colors, alpha=0.75)
        intervals = ax.hlines(rows, lows, highs, color=INK, linewidth=1.3)
        # A gain is small beside its range, and a threshold has none.
        reach = 1.1 * np.nanmax(np.abs([0.01, *values, *lows, *highs]))
        is_open = is_gain(metric) or math.isinf(bounds_of(metric)[1])
        ax.set_xlim((-reach, reach) if is_open else bounds_of(metric))
        for row, value in enumerate(values):
            at = 1, 1 - (row + 0.5) / len(rows)
            canvas.remark(ax, lettering.score(value), at, (6, 0), va="center", size=SMALL, color=INK)
        sizes = (lettering.count(self.timeline.lines(each)[0].get("n", 0)) for each in self.series)
        self._name_rows(ax, [f"{each.name}  (n = {n})" for each, n in zip(self.series, sizes, strict=True)])
        entries: list[Entry] = [] if np.isnan(lows).all() else [(intervals, "95% interval")]
        return [*entries, (Patch(color=RED, alpha=0.75), "alert")] if RED in colors else entries

    def _begin(self, ax: Axes, metric: str, grid: str | None) -> None:
        """A gain of the whole stream has the latest verdict of window `all`, or else of the first."""
        main, said = next((each for each in self.series if each.window == "all"), self.series[0]), ""
        if is_gain(metric) and not main.group:
            interval = self.timeline.lines(main)[-1].get(f"{metric}_ci")
            said = f"{main.name}: the challenger is {verdict(interval)}"
        canvas.heading(
            ax, capital(lettering.name_of(metric)), self.about and lettering.legible(self.about, 50), said
        )
        canvas.dress(ax, grid=grid)

    def _name_rows(self, ax: Axes, names: Sequence[str]) -> None:
        ax.set_yticks(range(len(names)), names, color=INK, size=SMALL)
        ax.set_ylim(len(names) - 0.5, -0.5)

    def _bands(self, metric: str) -> dict[int, Floats]:
        """By the series' place."""
        if len(self.series) > _MOST_BANDS:
            return {}
        bands = (self.timeline.interval(each, metric) for each in self.series)
        return {index: band for index, band in enumerate(bands) if not np.isnan(band[1] - band[0]).all()}

    def _draw_bands(self, ax: Axes, metric: str) -> list[Entry]:
        bands = self._bands(metric)
        widest_first = sorted(bands, key=lambda index: np.nanmean(bands[index][0] - bands[index][1]))
        for index in widest_first:
            ax.fill_between(self.x, *bands[index], color=canvas.tint(SERIES[index]), alpha=0.75, linewidth=0)
        return [(Patch(color=MUTED, alpha=0.22, linewidth=0), "95% interval")] if bands else []

    def _shade(self, ax: Axes, series: Series, metric: str) -> list[Entry]:
        """The whole stream's alerts, each up to the first snapshot at which it no longer fires."""
        x, across = self.x, ax.get_xaxis_transform()
        least = 0.006 * (x[-1] - x[0])  # the least width drawn, so that a brief alert is visible
        periods = runs(self.timeline.firing(series, metric))
        if not periods:
            return []
        spans = [(x[first], max(x[min(after, len(x) - 1)] - x[first], least)) for first, after in periods]
        ax.broken_barh(spans, (-0.1, 1.2), transform=across, label="alert", zorder=0.6, **_ALERT_SHADE)
        rules = set[str]().union(*(self.timeline.rules(each, metric) for each in self.series))
        name = (
            f"alert: {lettering.legible(min(rules))}" if len(rules) == 1 else f"alerts of {len(rules)} rules"
        )
        entries: list[Entry] = [(Patch(**_ALERT_SHADE), name)]
        if len(onsets := self.timeline.onsets(series, metric)):
            ax.vlines(onsets, 0, 1, transform=across, label="onset", **_ONSET_LINE)
            entries.append((Line2D([], [], **_ONSET_LINE), "onset"))
        return entries

    def _mark(self, ax: Axes, series: Series, metric: str) -> list[Entry]:
        """A group's or a class's alerts, on its own line."""
        values, entries = self.timeline.scores(series, metric), list[Entry]()
        if (firing := self.timeline.firing(series, metric)).any():
            [marks] = ax.plot(self.x[firing], values[firing], "v", color=RED, markersize=5, label="alert")
            entries.append((marks, "alert"))
        if len(onsets := self.timeline.onsets(series, metric)):
            entries.append((ax.plot(onsets, np.interp(onsets, self.x, values), **_ONSET_MARK)[0], "onset"))
        return entries

    def _on_scale_of(self, metric: str) -> Floats:
        """The values of the metrics that share this one's scale, and of their bands."""
        settled = len(self.x) // 12  # the early intervals are wide, and do not set the scale
        parts = [np.zeros(1)] if is_gain(metric) else []  # a gain is read against 0
        for other in self.scores:
            if _scale_of(other) == _scale_of(metric):
                parts += [self.scores[other], *(band[:, settled:] for band in self._bands(other).values())]
        values = np.concatenate(parts, axis=None)
        return np.array([0.0, 1.0]) if np.isnan(values).all() else values

    def _limits(self, metric: str) -> tuple[float, float]:
        """Zoomed to the scores, but never so far that noise looks like drift."""
        values, bounds = self._on_scale_of(metric), bounds_of(metric)
        low, high = np.nanmin(values), np.nanmax(values)
        pad = max(0.06 * (high - low), (0.1 - (high - low)) / 2)
        slack = 0.03 * (high - low + pad)
        return max(low - pad, bounds[0] - slack), min(high + pad, bounds[1] + slack)


def _scale_of(metric: str) -> object:
    """Metrics of one range share a scale, unless higher is not better for them."""
    return bounds_of(metric), is_gain(metric), direction_of(metric)


def _set_x(ax: Axes, timeline: Timeline) -> None:
    margin = 0.008 * (timeline.x[-1] - timeline.x[0])
    ax.set_xlim(timeline.x[0] - margin, timeline.x[-1] + margin)
    if timeline.axis == "time":
        locator = AutoDateLocator(tz=UTC, minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        dates = ConciseDateFormatter(locator, tz=UTC, usetex=False)  # type: ignore[no-untyped-call]
        dates.formats[2] = dates.zero_formats[2] = dates.zero_formats[3] = "%b %d"
        dates.offset_formats = ["", "%Y", "%Y", "%Y-%m-%d UTC", "%Y-%m-%d UTC", "%Y-%m-%d %H:%M UTC"]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates)
        ax.xaxis.get_offset_text().set(color=MUTED, size=SMALL)
    else:
        ticks = 5 if timeline.x[-1] < 1e6 else 3
        ax.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10], integer=True))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.set_xlabel("Events" if timeline.axis == "events" else "Snapshot", color=MUTED, size=SMALL)


def _label_ends(ax: Axes, latest: Floats) -> None:
    """Write the latest scores right of their lines, moved apart where they would collide."""
    ends = sorted((value, color) for value, color in zip(latest, SERIES, strict=False) if not np.isnan(value))
    (low, high), gap, place = ax.get_ylim(), 0.11, -1.0
    for index, (value, color) in enumerate(ends):
        place = max((value - low) / (high - low), place + gap)
        at = 1, min(place, 1 - gap * (len(ends) - 1 - index))
        canvas.remark(ax, "●", at, (5, 0), va="center", color=color, size=7)
        canvas.remark(ax, lettering.score(value), at, (13, 0), va="center", color=INK, size=SMALL)
