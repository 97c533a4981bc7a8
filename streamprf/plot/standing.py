"""A single snapshot, which has no history: a bar for each window and group."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from streamprf.plot import canvas, lettering
from streamprf.plot.canvas import BLUE, INK, MUTED, NORMAL, RED, SKY, SMALL, Entry
from streamprf.plot.timeline import STREAM, Group, Timeline, range_of


def draw(timeline: Timeline) -> Figure:
    lines = timeline.snapshots[0].lines
    groups = dict(zip(timeline.groups, timeline.group_names(), strict=True))
    rows = [(w, group) for w in timeline.windows for group in (STREAM, *groups) if (w, group) in lines]
    names = [
        f"{groups[group] if group else lettering.legible(window)}"
        f"  (n = {lettering.count(lines[window, group].get('n', 0))})"
        for window, group in rows
    ]
    bands = timeline.metric_rows()
    across = max(map(len, bands))
    width = (3.2 if timeline.gains else 2.9) * across + lettering.inches(names, NORMAL)
    figure = canvas.new_figure(width, 1 + len(bands) * (0.9 + 0.24 * max(len(rows), 2)))
    grid = figure.add_gridspec(len(bands), across)
    entries: list[Entry] = []
    for band, metrics in enumerate(bands):
        axes = [figure.add_subplot(grid[band, column]) for column in range(len(metrics))]
        for ax, metric in zip(axes, metrics, strict=True):
            canvas.dress(ax, grid="x")
            title = lettering.capital(timeline.metrics[metric])
            ax.set_title(title, loc="left", color=INK, size=11, weight="bold")
            entries += _draw_bars(ax, timeline, rows, metric)
            ax.set(yticks=[], ylim=(len(rows) - 0.4, -0.6))
        axes[0].set_yticks(range(len(rows)), names, color=INK, size=NORMAL)
        for label, (_, group) in zip(axes[0].get_yticklabels(), rows, strict=True):
            label.set_fontweight("normal" if group or not groups else "bold")
    canvas.legend(axes[0], canvas.once(entries), 2, drop=22)
    return figure


def _draw_bars(ax: Axes, timeline: Timeline, rows: list[tuple[str, Group]], metric: str) -> list[Entry]:
    values = np.array([timeline.scores(*row, metric)[0] for row in rows])
    bands = np.array([timeline.interval(*row, metric)[:, 0] for row in rows])
    firing = [timeline.firing(*row, metric)[0] for row in rows]
    colors = [
        RED if fires else SKY if group else BLUE for fires, (_, group) in zip(firing, rows, strict=True)
    ]
    ax.barh(range(len(rows)), values, 0.66, color=colors, alpha=0.75)
    ax.hlines(range(len(rows)), bands[:, 0], bands[:, 1], color=INK, linewidth=1.3)
    low, high = range_of(metric)
    if metric in timeline.gains:  # a gain is small beside its range
        high = np.ceil(50 * np.nanmax(abs(np.array([0.01, *values, *bands.ravel()])))) / 50
        low = -high
        ax.axvline(0, color=INK, linewidth=0.9)
    for row, value in enumerate(values):
        color = RED if firing[row] else MUTED if np.isnan(value) else INK
        ax.text(high + 0.03 * (high - low), row, lettering.score(value), va="center", size=SMALL, color=color)
    ax.set(xlim=(low, high + 0.2 * (high - low)))
    ticks = np.linspace(low, high, 5)
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.spines["bottom"].set_bounds(low, high)
    entries: list[Entry] = []
    if not np.isnan(bands).all():
        entries.append((Line2D([], [], color=INK, linewidth=1.3), "95% interval"))
    if any(firing):
        entries.append((Patch(color=RED, alpha=0.75, linewidth=0), "alert"))
    return entries
