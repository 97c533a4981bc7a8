"""The look that all pictures share. It is set on each artist, never in Matplotlib's settings."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Entry = tuple[Artist, str]  # of a legend

# Okabe and Ito's palette, which stays distinct in each common kind of colour blindness.
BLUE, ORANGE, GREEN, PURPLE, SKY, RED = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"
INK, MUTED, RULE, FAINT = "#1F2933", "#5F6B76", "#B8C0C8", "#E9ECEF"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, INK)  # RED is kept for alerts and errors
SMALL, NORMAL, LARGE = 8.5, 9.5, 12
DPI = 150
BANNER = 0.66  # inches


class Picture(Figure):
    """A figure that shows itself in a notebook. A plain one does so only after pyplot has been used."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=100)
        return buffer.getvalue()


def new_figure(width: float, height: float) -> Figure:
    layout = ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.1)
    return Picture(figsize=(width, height), dpi=DPI, facecolor="white", layout=layout)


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


def banner(figure: Figure, title: str, note: str) -> None:
    """A heading for a figure of several panels."""
    left, height = 0.14 / figure.get_figwidth(), figure.get_figheight()
    figure.text(left, 1 - 0.33 / height, title, color=INK, size=14, weight="bold")
    figure.text(left, 1 - 0.56 / height, note, color=MUTED, size=NORMAL)
    engine: Any = figure.get_layout_engine()
    engine.set(rect=(0, 0, 1, 1 - BANNER / height))


def remark(ax: Axes, text: str, at: tuple[float, float], shift: tuple[float, float], **style: Any) -> None:
    """Text at a fraction of the axes, moved by some points."""
    ax.annotate(text, at, shift, xycoords="axes fraction", textcoords="offset points", **style)


def say_empty(ax: Axes, text: str) -> None:
    style = {"color": MUTED, "size": NORMAL, "backgroundcolor": "white"}
    remark(ax, text, (0.5, 0.5), (0, 0), ha="center", va="center", **style)


def legend(ax: Axes, entries: Sequence[Entry], columns: int, *, drop: float = 38) -> None:
    """A legend `drop` points under the axes, where it hides nothing."""
    if not entries:
        return
    under = offset_copy(ax.transAxes, ax.figure, y=-drop, units="points")  # type: ignore[arg-type]
    box = ax.legend(
        [handle for handle, _ in entries],
        [" "] * len(entries),  # older Matplotlib leaves out a label that starts with "_"
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=under,
        ncols=columns,
        frameon=False,
        fontsize=NORMAL,
        labelcolor=INK,
        borderaxespad=0,
        borderpad=0,
        columnspacing=1.6,
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(label)
    # Reserve only the legend's height, so that a wide legend does not push the next panels aside.
    box.set_in_layout(False)
    remark(ax, " ", (0, 0), (0, 2 - drop - 14.5 * -(-len(entries) // columns)), size=1)


def trace(ax: Axes, x: Floats, y: Floats, color: str, label: str, **style: Any) -> Line2D:
    """A line with gaps at NaN. A value between two gaps would be invisible, and so gets a dot."""
    known = np.pad(~np.isnan(y), 1)
    if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():
        style = {"marker": "o", "markersize": 3.5, "markevery": alone.tolist(), **style}
    return ax.plot(x, y, **{"color": color, "label": label, "linewidth": 1.9, **style})[0]


def once(entries: Sequence[Entry]) -> list[Entry]:
    """The entries that several panels gave, without repeats."""
    return [(handle, label) for label, handle in {label: handle for handle, label in entries}.items()]
