"""Charts, the sheet that lays them out, and the look that they share.

The look is set on each artist, never in Matplotlib's settings.
"""

import io
import math
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from streamprf.plot import lettering

Floats = NDArray[np.float64]
Entry = tuple[Artist, str]  # of a legend

# Okabe and Ito's palette, which stays distinct in each common kind of colour blindness.
BLUE, ORANGE, GREEN, PURPLE, SKY, RED = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"
INK, MUTED, RULE, FAINT = "#1F2933", "#5F6B76", "#B8C0C8", "#E9ECEF"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, INK)  # RED is kept for alerts and errors
SMALL, NORMAL, LARGE = 8.5, 9.5, 12
DPI = 150
_BANNER = 0.66  # inches
_LEGEND_DROP = 36  # points under the axes, where it hides nothing


class Chart(NamedTuple):
    """One panel. A picture tiles several, and a report embeds each on its own."""

    draw: Callable[[Axes], Sequence[Entry]]  # gives the legend's entries
    width: float = 6.4  # inches
    height: float = 4.8


class Picture(Figure):
    """A figure that shows itself in a notebook. A plain one does so only after pyplot has been used."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=100)
        return buffer.getvalue()


def sheet(rows: Sequence[Sequence[Chart]], title: str = "", note: str = "") -> Figure:
    """Charts in a grid, under a banner if there is a title."""
    widths = [max(chart.width for chart in column if chart) for column in zip_longest(*rows)]
    heights = [max(chart.height for chart in row) for row in rows]
    width, height = sum(widths), sum(heights) + (_BANNER if title else 0)
    layout = ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.1, rect=(0, 0, 1, sum(heights) / height))
    figure = Picture(figsize=(width, height), dpi=DPI, facecolor="white", layout=layout)
    grid = figure.add_gridspec(len(rows), len(widths), width_ratios=widths, height_ratios=heights)
    for row, charts in enumerate(rows):
        for column, chart in enumerate(charts):
            ax = figure.add_subplot(grid[row, column])
            _legend(ax, chart.draw(ax), min(chart.width, 6.4) - 0.7)
    if title:
        figure.text(0.14 / width, 1 - 0.33 / height, title, color=INK, size=14, weight="bold")
        figure.text(0.14 / width, 1 - 0.56 / height, note, color=MUTED, size=NORMAL)
    return lettering.keep_literal(figure)


def tint(color: str) -> tuple[float, ...]:
    """A pale form of a colour, for areas."""
    return tuple(0.22 * channel + 0.78 for channel in to_rgb(color))


def dress(ax: Axes, x: str = "", y: str = "", *, grid: str | None = "y") -> None:
    """Give the axes the shared style, and their labels."""
    ax.set_facecolor("none")
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set(color=RULE, visible=grid is not None)
    ax.tick_params(color=RULE, labelcolor=MUTED, labelsize=SMALL)
    ax.tick_params(axis="y", length=0)
    ax.grid(False)
    for name, axis in ("x", ax.xaxis), ("y", ax.yaxis):
        if grid and name in grid:
            axis.grid(True, color=FAINT, linewidth=0.8)
    ax.set_axisbelow(True)
    ax.set_xlabel(x, color=MUTED, size=NORMAL)
    ax.set_ylabel(y, color=MUTED, size=NORMAL)


def heading(ax: Axes, title: str, *notes: str) -> None:
    """A title over lines of smaller notes."""
    lines = [note for note in notes if note]
    ax.set_title(title, loc="left", color=INK, size=LARGE, weight="bold", pad=10 + 13 * len(lines))
    for row, note in enumerate(reversed(lines)):
        remark(ax, note, (0, 1), (0, 9 + 13 * row), color=MUTED, size=SMALL)


def remark(ax: Axes, text: str, at: tuple[float, float], shift: tuple[float, float], **style: Any) -> None:
    """Text at a fraction of the axes, moved by some points."""
    ax.annotate(text, at, shift, xycoords="axes fraction", textcoords="offset points", **style)


def say_empty(ax: Axes, text: str) -> None:
    style = {"color": MUTED, "size": NORMAL, "backgroundcolor": "white"}
    remark(ax, text, (0.5, 0.5), (0, 0), ha="center", va="center", **style)


def _legend(ax: Axes, entries: Sequence[Entry], room: float) -> None:
    """Each label once, in as many columns as fit so many inches."""
    if not (handles := {label: handle for handle, label in entries}):
        return
    widths = sorted((0.5 + lettering.inches([label], SMALL) for label in handles), reverse=True)
    columns = max(int(np.searchsorted(np.cumsum(widths), room)), 1)
    under = offset_copy(ax.transAxes, ax.figure, y=-_LEGEND_DROP, units="points")  # type: ignore[arg-type]
    box = ax.legend(
        list(handles.values()),
        [" "] * len(handles),  # older Matplotlib leaves out a label that starts with "_"
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=under,
        ncols=columns,
        frameon=False,
        fontsize=SMALL,
        labelcolor=INK,
        borderaxespad=0,
        borderpad=0,
        columnspacing=1.6,
    )
    for text, label in zip(box.get_texts(), handles, strict=True):
        text.set_text(label)
    # Reserve only the legend's height, so that a wide legend does not push the next panels aside.
    box.set_in_layout(False)
    remark(ax, " ", (0, 0), (0, 2 - _LEGEND_DROP - 13.5 * math.ceil(len(handles) / columns)), size=1)


def trace(ax: Axes, x: Floats, y: Floats, color: str, label: str, **style: Any) -> Line2D:
    """A line with gaps at NaN. A value between two gaps would be invisible, and so gets a dot."""
    known = np.pad(~np.isnan(y), 1)
    if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():
        style = {"marker": "o", "markersize": 3.5, "markevery": alone.tolist(), **style}
    return ax.plot(x, y, **{"color": color, "label": label, "linewidth": 1.9, **style})[0]
