"""Whole figures of counters and windows."""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamprf.counters.base import Counter
from streamprf.counters.paired import PairedCounter
from streamprf.counters.threshold import ThresholdCounter
from streamprf.plot import canvas, comparison, matrix, panels
from streamprf.plot.lettering import keep_literal
from streamprf.plot.sweep import Sweep
from streamprf.text import quote
from streamprf.windows.base import Window

_PANEL = (6.4, 4.8)  # inches
_CURVES = panels.draw_precision_recall, panels.draw_curves, panels.draw_roc


def confusion_matrix(counter: Counter | Window[Any]) -> Figure:
    """Truth against prediction; for multilabel, each label's true and false positives and false negatives.

    A `PairedCounter` gives each model's matrix, and the challenger's gains.

    >>> from streamprf import MulticlassCounter
    >>> counter = MulticlassCounter()
    >>> counter.update_many(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    >>> figure = confusion_matrix(counter)
    """
    if isinstance(paired := _present(counter), PairedCounter):
        return _two_models(paired, None, 1, anytime=True)
    counts = _classifier(counter)
    figure = canvas.new_figure(*matrix.size_of(counts))
    matrix.draw(figure.add_subplot(), counts)
    return keep_literal(figure)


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


def overview(
    counter: Counter | Window[Any],
    sweep: Counter | Window[Any] | None = None,
    *,
    beta: float = 1,
    threshold: float = 0.5,
    anytime: bool = True,
) -> Figure:
    """The picture of a state: its confusion matrix and, if either argument counts scores, their panels."""
    counts, title = _present(counter), "Confusion matrix"
    if isinstance(counts, ThresholdCounter):
        own = Sweep(counts, beta, threshold)
        counts, title = counts.at(own.grid[own.nearest]), f"{title} at {panels.counted_at(own)}"
    scored = [each for each in map(_present, (sweep, counter)) if isinstance(each, ThresholdCounter)]
    if isinstance(counts, PairedCounter):
        return _two_models(counts, Sweep(scored[0], beta, threshold) if scored else None, beta, anytime)
    if not scored:
        return confusion_matrix(counter)
    table, numbers = _classifier(counts), Sweep(scored[0], beta, threshold)
    width, height = map(max, matrix.size_of(table), _PANEL)
    widths, heights = (width, _PANEL[0], _PANEL[0]), (height, _PANEL[1])
    figure = canvas.new_figure(sum(widths), sum(heights))
    grid = figure.add_gridspec(2, 3, width_ratios=widths, height_ratios=heights)
    matrix.draw(figure.add_subplot(grid[0, 0]), table, title)
    panels.draw_distributions(figure.add_subplot(grid[0, 1:]), numbers)
    for column, draw in enumerate(_CURVES):
        draw(figure.add_subplot(grid[1, column]), numbers)
    return keep_literal(figure)


def _two_models(counter: PairedCounter, sweep: Sweep | None, beta: float, anytime: bool) -> Figure:
    """Both matrices and the gains; beneath them, the curves of the champion's scores."""
    rows = 2 if sweep else 1
    figure = canvas.new_figure(3 * _PANEL[0], rows * _PANEL[1])
    axes = figure.subplots(rows, 3, squeeze=False)
    matrix.draw(axes[0, 0], counter.champion, "Champion")
    matrix.draw(axes[0, 1], counter.challenger, "Challenger")
    comparison.draw_gains(axes[0, 2], counter, beta, anytime=anytime)
    if sweep:
        for ax, draw in zip(axes[1], _CURVES, strict=True):
            draw(ax, sweep)
            title = f"Champion: {ax.get_title('left')}"
            ax.set_title(title, loc="left", color=canvas.INK, size=canvas.LARGE, weight="bold", pad=36)
    return keep_literal(figure)


def _single(draw: Callable[[Axes, Sweep], None], sweep: Sweep) -> Figure:
    figure = canvas.new_figure(*_PANEL)
    draw(figure.add_subplot(), sweep)
    return keep_literal(figure)


def _present(source: object) -> object:
    return source.counter if isinstance(source, Window) else source


def _classifier(source: object) -> matrix.Classifier:
    if isinstance(counter := _present(source), matrix.Classifier):
        return counter
    if isinstance(counter, ThresholdCounter):
        raise TypeError(f"counter={quote(source)} has a matrix for each threshold; give one, as in .at(0.5)")
    raise TypeError(f"counter={quote(source)} is not a counter; give a counter or a window")


def _sweep(source: object, beta: float, threshold: float) -> Sweep:
    if not isinstance(counter := _present(source), ThresholdCounter):
        raise TypeError(f"sweep={quote(source)} holds no scores; give a ThresholdCounter, or a window of one")
    return Sweep(counter, beta, threshold)
