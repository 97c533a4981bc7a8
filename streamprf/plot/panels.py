"""The pictures of a threshold counter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from streamprf.plot import canvas, lettering
from streamprf.plot.canvas import BLUE, GREEN, INK, MUTED, ORANGE, SMALL, Entry
from streamprf.plot.sweep import Sweep

_FEW_THRESHOLDS = 30  # up to this many, each threshold is marked with a dot
_UNIT = (-0.02, 1.03)


def draw_distributions(ax: Axes, sweep: Sweep) -> list[Entry]:
    bars = sweep.histogram()
    weighted = "" if isinstance(sweep.counter.total_tally(), int) else " by weight"
    share = f" · {100 * sweep.prevalence:.3g}% positive{weighted}" if sweep.counter.n else ""
    canvas.heading(ax, "Scores of each class", lettering.events(sweep.counter.n) + share)
    canvas.dress(ax, "Score", "Share of the class")
    entries: list[Entry] = []
    for name, shares, color in ("positives", bars.positives, BLUE), ("negatives", bars.negatives, ORANGE):
        if shares.any():
            style: dict[str, Any] = {"facecolor": to_rgba(color, 0.3), "edgecolor": color, "linewidth": 1.4}
            entries.append((ax.stairs(shares, bars.edges, fill=True, label=name, **style), name))
    if not entries:
        canvas.say_empty(ax, "No events yet")
    low, high = bars.edges[0], bars.edges[-1]
    top = max(bars.positives.max(), bars.negatives.max()) or 1
    for bar, beyond, text, side in (
        (0, low < sweep.grid[0], f"< {sweep.grid[0]:g}", "left"),
        (-1, high > sweep.grid[-1], f"≥ {sweep.grid[-1]:g}", "right"),
    ):
        if beyond:
            height = max(bars.positives[bar], bars.negatives[bar]) + 0.02 * top
            ax.text(bars.edges[bar], height, text, ha=side, size=SMALL, color=MUTED)
    ax.set_ylim(0, 1.1 * top)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    return [*entries, _mark_threshold(ax, sweep, low, high)]


def draw_curves(ax: Axes, sweep: Sweep) -> list[Entry]:
    name = lettering.f_name(sweep.beta)
    canvas.heading(ax, f"Precision, recall and {name} by threshold", _reading(sweep))
    canvas.dress(ax, "Threshold")
    dots = {"marker": "o", "markersize": 4, "markevery": 1} if len(sweep.grid) <= _FEW_THRESHOLDS else {}
    entries: list[Entry] = [
        (canvas.trace(ax, sweep.grid, values, color, label, linestyle=dashes, **dots), label)
        for label, values, color, dashes in (
            ("precision", sweep.precision, BLUE, "-"),
            ("recall", sweep.recall, ORANGE, "-"),
            (name, sweep.fbeta, GREEN, (0, (4, 1.2))),
        )
    ]
    first, last = sweep.span()
    entries.append(_mark_threshold(ax, sweep, sweep.grid[first], sweep.grid[last]))
    if sweep.best:
        entries.append(_mark_best(ax, sweep.best.threshold, sweep.best.fbeta, sweep))
    if not sweep.counter.n:
        canvas.say_empty(ax, "No events yet")
    ax.set_ylim(_UNIT)
    return entries


def draw_precision_recall(ax: Axes, sweep: Sweep) -> list[Entry]:
    _head_curve(ax, sweep, "Precision-recall curve", "Average precision", sweep.average_precision)
    canvas.dress(ax, "Recall", "Precision", grid="xy")
    ax.set(xlim=_UNIT, ylim=_UNIT)
    if not sweep.has_positives:
        canvas.say_empty(ax, "No positives, so recall is undefined" if sweep.counter.n else "No events yet")
        return []
    # Steps, not slopes: the area under them is the average precision.
    precision, recall = np.vstack([(sweep.outline[0, 0], 0), sweep.outline]).T
    ax.fill_between(recall, precision, step="pre", color=BLUE, alpha=0.08, linewidth=0)
    canvas.trace(ax, recall, precision, BLUE, "curve", drawstyle="steps-pre")
    entries: list[Entry] = []
    at = sweep.nearest
    if not np.isnan(sweep.precision[at]):
        entries.append(_ring_threshold(ax, sweep.recall[at], sweep.precision[at], sweep))
    if sweep.best:
        entries.append(_mark_best(ax, sweep.best.recall, sweep.best.precision, sweep))
    chance = ax.axhline(sweep.prevalence, color=MUTED, linewidth=1, linestyle=":", label="chance")
    return [*entries, (chance, f"chance {sweep.prevalence:.3g}")]


def draw_roc(ax: Axes, sweep: Sweep) -> list[Entry]:
    _head_curve(ax, sweep, "ROC curve", "ROC AUC", sweep.roc_auc)
    canvas.dress(ax, "False positive rate", "True positive rate (recall)", grid="xy")
    ax.set(xlim=_UNIT, ylim=_UNIT)
    if np.isnan(sweep.roc_auc):
        absent, rate = ("negatives", "false") if sweep.has_positives else ("positives", "true")
        reason = f"No {absent}, so the {rate} positive rate is undefined"
        canvas.say_empty(ax, reason if sweep.counter.n else "No events yet")
        return []
    # Slopes, not steps: the area counts a tie between a positive and a negative as half.
    false_rate, true_rate = np.array(sweep.counts.roc_points()).T
    ax.fill_between(false_rate, true_rate, color=BLUE, alpha=0.08, linewidth=0)
    canvas.trace(ax, false_rate, true_rate, BLUE, "curve")
    ring = _ring_threshold(ax, sweep.false_positive_rate[sweep.nearest], sweep.recall[sweep.nearest], sweep)
    [chance] = ax.plot((0, 1), (0, 1), color=MUTED, linewidth=1, linestyle=":", label="chance")
    return [ring, (chance, "chance")]


def draw_reliability(ax: Axes, sweep: Sweep) -> list[Entry]:
    means, shares, sizes = sweep.reliability()
    brier = lettering.score(sweep.counter.brier(zero_division=np.nan))
    canvas.heading(ax, "Reliability", f"Brier score {brier} · {lettering.events(sweep.counter.n)}")
    canvas.dress(ax, "Mean score, in steps of 0.1", "Share of positives", grid="xy")
    ax.set(xlim=_UNIT, ylim=_UNIT)
    if not len(sizes):
        canvas.say_empty(ax, "No events yet")
    [ideal] = ax.plot((0, 1), (0, 1), color=MUTED, linewidth=1, linestyle=":")
    curve = canvas.trace(ax, means, shares, BLUE, "curve")
    ax.scatter(means, shares, 8 + 400 * sizes, color=BLUE, edgecolor="white", zorder=3)
    return [(curve, "the model; larger dots have more events"), (ideal, "calibrated")]


def counted_at(sweep: Sweep) -> str:
    """The threshold whose counts are shown."""
    used = sweep.grid[sweep.nearest]
    return f"{used:g}" if used == sweep.threshold else f"{used:g} (nearest to {sweep.threshold:.10g})"


def _head_curve(ax: Axes, sweep: Sweep, title: str, area_name: str, area: float) -> None:
    coarse = "The grid is too coarse for these scores; set finer thresholds" if sweep.is_coarse else ""
    summary = f"{area_name} {lettering.score(area)} · {lettering.events(sweep.counter.n)}"
    canvas.heading(ax, title, summary, coarse)


def _reading(sweep: Sweep) -> str:
    precision, recall = (lettering.score(each[sweep.nearest]) for each in (sweep.precision, sweep.recall))
    return f"At {counted_at(sweep)}: precision {precision} · recall {recall}"


def _mark_threshold(ax: Axes, sweep: Sweep, low: float, high: float) -> Entry:
    """Make the x axis span `low` to `high`, and the threshold too unless it lies far outside."""
    if sweep.is_logarithmic:
        ax.set_xscale("log")
        ax.minorticks_off()
    scale = ax.xaxis.get_transform()
    low, high, mark = scale.transform(np.array([low, high, sweep.threshold]))
    width, label = high - low or abs(low) or 1, f"threshold {sweep.threshold:g}"
    if low - width <= mark <= high + width:
        low, high = min(low, mark), max(high, mark)
        line = ax.axvline(sweep.threshold, color=INK, linewidth=1.1, linestyle="--", label="threshold")
    else:
        line, label = Line2D([], [], color=INK, linewidth=1.1, linestyle="--"), f"{label} (out of view)"
    ax.set_xlim(*scale.inverted().transform(np.array([low - 0.015 * width, high + 0.015 * width])))
    ax.xaxis.set_major_formatter("{x:.10g}")
    return line, label


def _ring_threshold(ax: Axes, x: float, y: float, sweep: Sweep) -> Entry:
    [ring] = ax.plot(x, y, "o", color="white", label="threshold")
    ring.set(markeredgecolor=INK, markeredgewidth=1.6, markersize=11)
    return ring, f"threshold {counted_at(sweep)}"


def _mark_best(ax: Axes, x: float, y: float, sweep: Sweep) -> Entry:
    assert sweep.best
    [dot] = ax.plot(x, y, "D", color=GREEN, markeredgecolor="white", markersize=7.5, label="best", zorder=3)
    return dot, f"best {lettering.f_name(sweep.beta)} {sweep.best.fbeta:.3f} at {sweep.best.threshold:g}"
