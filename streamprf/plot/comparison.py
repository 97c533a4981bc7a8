"""The picture of a challenger's gains over the champion."""

import math
from typing import Any

from matplotlib.axes import Axes

from streamprf.counters.paired import PairedCounter
from streamprf.measures.comparison import BETTER, COMPARED, UNDECIDED, WORSE, verdict
from streamprf.measures.table import FBETA
from streamprf.plot import canvas, lettering
from streamprf.plot.canvas import GREEN, INK, MUTED, NORMAL, RED, Entry

_COLORS = {BETTER: GREEN, WORSE: RED, UNDECIDED: MUTED}
_LEAST_REACH = 0.01


def draw_gains(ax: Axes, counter: PairedCounter, beta: float, *, anytime: bool) -> list[Entry]:
    """A row for each score, with its gain, the interval and the verdict."""
    holds = "however often one looks" if anytime else "for one look"
    canvas.heading(ax, "The challenger's gain", f"95% intervals that hold {holds}")
    canvas.dress(ax, "Challenger less champion", grid="x")
    ax.axvline(0, color=INK, linewidth=1)
    names, reach = [], _LEAST_REACH
    for row, measure in enumerate(COMPARED):
        metric: Any = measure.name
        names.append(lettering.f_name(beta) if measure is FBETA else metric)
        value, low, high = counter.gain(metric, beta=beta, anytime=anytime)
        words, color = "undefined", MUTED
        if not math.isnan(value):
            said = verdict((low, high))
            color = _COLORS[said]
            words, reach = f"{value:+.3f}, {said}", max(reach, -low, high)
            ax.hlines(row, low, high, color=color, linewidth=2.2)
            ax.plot(value, row, "o", color=color)
        place = ax.get_yaxis_transform()
        ax.text(1.02, row, words, transform=place, va="center", size=NORMAL, color=color)
    ax.set_yticks(range(len(names)), names, color=INK, size=NORMAL)
    ax.set(xlim=(-1.1 * reach, 1.1 * reach), ylim=(len(names) - 0.5, -0.5))
    return []
