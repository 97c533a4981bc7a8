"""The panels of `streamprf.plot`, each as a small picture of its own, so that a page can lay them out."""

import base64
import io
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamprf.counters.paired import PairedCounter
from streamprf.decode.snapshots import Line
from streamprf.plot import canvas, lettering, matrix, panels, series
from streamprf.plot.sweep import Sweep
from streamprf.plot.timeline import Timeline

_WIDTH = 5.2  # inches; its text can still be read at a phone's width
_DPI = 190
_MOST_ENTRIES = 14  # of a legend


class Picture(NamedTuple):
    about: str
    source: str  # a data URL
    width: int  # in CSS pixels

    @property
    def is_wide(self) -> bool:
        return self.width > 750


def history(lines: Sequence[Line], drawn: Sequence[series.Series], only: Sequence[str] = ()) -> list[Picture]:
    """A picture for each measure, or for those in `only`. There are none for a single snapshot."""
    timeline = Timeline(lines)
    if len(timeline.snapshots) < 2:
        return []
    timeline.metrics = {key: name for key, name in timeline.metrics.items() if not only or key in only}
    figures = [canvas.new_figure(_WIDTH, 2.8 + 0.1 * len(drawn)) for _ in timeline.metrics]
    axes = [figure.add_subplot() for figure in figures]
    entries = canvas.once(series.draw_lines(axes, timeline, drawn))[:_MOST_ENTRIES]
    titles = list(map(lettering.capital, timeline.metrics.values()))
    for ax, title in zip(axes, titles, strict=True):
        canvas.heading(ax, title)
        series.set_x(ax, timeline, 4)
        canvas.legend(ax, entries, _columns([label for _, label in entries]), drop=34)
    return [_embed(figure, f"{title} over time") for figure, title in zip(figures, titles, strict=True)]


def matrices(counter: Any) -> list[Picture]:
    if isinstance(counter, PairedCounter):
        return [_matrix(counter.champion, "Champion"), _matrix(counter.challenger, "Challenger")]
    return [_matrix(counter, "Confusion matrix")]


def trade_off(sweep: Sweep) -> list[Picture]:
    drawings: dict[str, Callable[[Axes, Sweep], None]] = {
        "Scores by threshold": panels.draw_curves,
        "Precision-recall curve": panels.draw_precision_recall,
        "Scores of each class": panels.draw_distributions,
        "ROC curve": panels.draw_roc,
    }
    pictures = []
    for about, draw in drawings.items():
        figure = canvas.new_figure(_WIDTH + 0.6, 4.2)
        draw(figure.add_subplot(), sweep)
        pictures.append(_embed(figure, about))
    return pictures


def _columns(labels: Sequence[str]) -> int:
    """As many as fit a legend."""
    widths = sorted((0.55 + lettering.inches([label], canvas.NORMAL) for label in labels), reverse=True)
    return max(sum(total <= _WIDTH - 0.5 for total in accumulate(widths)), 1)


def _matrix(counter: matrix.Classifier, title: str) -> Picture:
    figure = canvas.new_figure(*matrix.size_of(counter))
    matrix.draw(figure.add_subplot(), counter, title)
    return _embed(figure, title)


def _embed(figure: Figure, about: str) -> Picture:
    """As pixels: their size does not grow with the snapshots, and no label in them can become markup."""
    buffer = io.BytesIO()
    lettering.keep_literal(figure).savefig(buffer, format="png", dpi=_DPI, metadata={"Software": None})
    source = "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
    return Picture(about, source, round(100 * figure.get_figwidth()))
