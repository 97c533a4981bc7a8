"""Whole figures of counters and windows."""

from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from streamprf.counters.base import Counter
from streamprf.counters.paired import PairedCounter
from streamprf.counters.threshold import ThresholdCounter
from streamprf.plot import canvas, comparison, matrix, panels
from streamprf.plot.canvas import Chart, Entry
from streamprf.plot.sweep import Sweep
from streamprf.text import quote
from streamprf.windows.base import Window


def confusion_matrix(counter: Counter | Window[Any]) -> Figure:
    """Truth against prediction; for multilabel, each label's true and false positives and false negatives.

    A `PairedCounter` gives each model's matrix, and the challenger's gains.

    >>> from streamprf import MulticlassCounter
    >>> counter = MulticlassCounter()
    >>> counter.update_many(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    >>> figure = confusion_matrix(counter)
    """
    return canvas.sheet([matrices(counter)])


def score_distributions(
    sweep: ThresholdCounter | Window[ThresholdCounter], *, threshold: float = 0.5
) -> Figure:
    """A histogram of the positives' scores and one of the negatives', with a line at `threshold`."""
    return _single(panels.draw_distributions, _sweep(sweep, 1, threshold))


def threshold_curves(
    sweep: ThresholdCounter | Window[ThresholdCounter], *, beta: float = 1, threshold: float = 0.5
) -> Figure:
    """Precision, recall and F-beta against the threshold, with `threshold` and the best one marked."""
    return _single(panels.draw_curves, _sweep(sweep, beta, threshold))


def precision_recall_curve(
    sweep: ThresholdCounter | Window[ThresholdCounter], *, beta: float = 1, threshold: float = 0.5
) -> Figure:
    """Precision against recall, with `threshold` and the best F-beta marked."""
    return _single(panels.draw_precision_recall, _sweep(sweep, beta, threshold))


def roc_curve(sweep: ThresholdCounter | Window[ThresholdCounter], *, threshold: float = 0.5) -> Figure:
    """The true positive rate against the false positive rate, with `threshold` marked."""
    return _single(panels.draw_roc, _sweep(sweep, 1, threshold))


def reliability(sweep: ThresholdCounter | Window[ThresholdCounter]) -> Figure:
    """The share of positives against the score. A calibrated model's lies on the diagonal."""
    return _single(panels.draw_reliability, _sweep(sweep, 1, 0.5))


def overview(
    counter: Counter | Window[Any],
    sweep: ThresholdCounter | None = None,
    *,
    beta: float = 1,
    threshold: float = 0.5,
    anytime: bool = True,
    banner: tuple[str, str] = ("", ""),
) -> Figure:
    """The picture of a state: its confusion matrix and, if either argument counts scores, their panels."""
    counts = _present(counter)
    if isinstance(counts, ThresholdCounter):
        own, sweep = Sweep(counts, beta, threshold), counts
        charts = [
            matrix.chart(counts.at(own.grid[own.nearest]), f"Confusion matrix at {panels.counted_at(own)}")
        ]
    else:
        charts = matrices(counts, beta, anytime)
    if sweep is not None:
        charts += curves(Sweep(sweep, beta, threshold))
        if isinstance(counts, PairedCounter):
            banner = (
                banner[0] or "Two models",
                " · ".join(filter(None, [banner[1], "the curves are the champion's"])),
            )
    return canvas.sheet([charts[start : start + 3] for start in range(0, len(charts), 3)], *banner)


def matrices(source: object, beta: float = 1, anytime: bool = True) -> list[Chart]:
    """The confusion matrix; for two models, each one's and the gains."""
    counter = _present(source)
    if isinstance(counter, PairedCounter):
        gains = Chart(partial(comparison.draw_gains, counter=counter, beta=beta, anytime=anytime))
        return [
            matrix.chart(counter.champion, "Champion"),
            matrix.chart(counter.challenger, "Challenger"),
            gains,
        ]
    if isinstance(counter, matrix.Classifier):
        return [matrix.chart(counter)]
    if isinstance(counter, ThresholdCounter):
        raise TypeError(f"counter={quote(source)} has a matrix for each threshold; give one, as in .at(0.5)")
    raise TypeError(f"counter={quote(source)} is not a counter; give a counter or a window")


def curves(sweep: Sweep) -> list[Chart]:
    drawings = [panels.draw_distributions, panels.draw_precision_recall, panels.draw_curves, panels.draw_roc]
    if sweep.counts.probability_cells():
        drawings.append(panels.draw_reliability)
    return [Chart(partial(draw, sweep=sweep)) for draw in drawings]


def _single(draw: Callable[..., list[Entry]], sweep: Sweep) -> Figure:
    return canvas.sheet([[Chart(partial(draw, sweep=sweep))]])


def _present(source: object) -> object:
    return source.counter if isinstance(source, Window) else source


def _sweep(source: object, beta: float, threshold: float) -> Sweep:
    if not isinstance(counter := _present(source), ThresholdCounter):
        raise TypeError(f"sweep={quote(source)} holds no scores; give a ThresholdCounter, or a window of one")
    return Sweep(counter, beta, threshold)
