"""The confusion matrix; for multilabel, which has none, each label's hits and misses."""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import FuncNorm, LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator

from streamprf.counters.binary import BinaryCounter
from streamprf.counters.labels import Label
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.multilabel import MultilabelCounter
from streamprf.counters.tally import Tally, masses, weight
from streamprf.plot import canvas, lettering
from streamprf.plot.canvas import INK, MUTED, NORMAL, SMALL, Chart, Entry
from streamprf.text import naturally

Classifier = BinaryCounter | MulticlassCounter | MultilabelCounter

MOST_CLASSES = 40
_ROOMY = 8  # up to so many classes, a cell has room for the whole count and its share
_SHADES = LinearSegmentedColormap.from_list("outcome", [canvas.RED, "#F8F9FA", canvas.BLUE], N=255)
_OUTCOMES = (("true positives", "false negatives"), ("false positives", "true negatives"))


class Matrix(NamedTuple):
    """Rows are the truth. Classes that do not fit share a last row and column, with no `scores`."""

    names: list[str]
    cells: list[list[Tally]]
    scores: list[BinaryCounter]
    note: str = ""


def chart(counter: Classifier, title: str = "Confusion matrix") -> Chart:
    if isinstance(counter, MultilabelCounter):
        names = lettering.distinct(_largest(counter.per_class()))
        size = 7 + lettering.inches(names, NORMAL), 2.2 + 0.26 * max(len(names), 3)
        return Chart(partial(_draw_labels, counter), *size)
    matrix = _matrix(counter)
    names, margin = matrix.names, lettering.inches(matrix.names, NORMAL)
    side = max(3.2, 0.8 * len(names)) if len(names) <= _ROOMY else max(5, 0.36 * len(names))
    size = side + margin + 2.3, side + 1.8 + (0.75 * margin if _is_slanted(names) else 0)
    return Chart(partial(_draw_matrix, counter, matrix, title), *size)


def _draw_matrix(counter: Classifier, matrix: Matrix, title: str, ax: Axes) -> list[Entry]:
    shading = "Shade is the share of the row: blue right, orange wrong"
    canvas.heading(ax, title, _summary(counter), matrix.note, shading)
    canvas.dress(ax, "Predicted", "True", grid=None)
    if not counter.n:
        return _draw_nothing(ax, "No events yet")
    _draw_cells(ax, matrix, isinstance(counter, BinaryCounter))
    _draw_margins(ax, matrix)
    return []


def _summary(counter: Classifier) -> str:
    if not counter.n:
        return lettering.events(0)
    name = "F1" if isinstance(counter, BinaryCounter) else "macro F1"
    f1 = counter.f1(zero_division=math.nan) if isinstance(counter, BinaryCounter) else counter.f1()
    accuracy = lettering.score(counter.accuracy(zero_division=math.nan))
    weighted = "" if isinstance(counter.total_tally(), int) else ", weighted"
    return f"{lettering.events(counter.n)}{weighted} · accuracy {accuracy} · {name} {lettering.score(f1)}"


def _largest(classes: Mapping[Label, BinaryCounter]) -> list[Label]:
    """The classes with the most events in truth or prediction, largest first."""
    sizes = {label: weight(sum(each.tallies()[:3])) for label, each in classes.items()}
    return sorted(sizes, key=sizes.__getitem__, reverse=True)[:MOST_CLASSES]


def _matrix(counter: BinaryCounter | MulticlassCounter) -> Matrix:
    if isinstance(counter, BinaryCounter):
        pos_label, (tp, fp, fn, tn) = counter.get_settings()["pos_label"], counter.tallies()
        named = None if pos_label is None else lettering.legible(pos_label, 18)
        names = ["positive", "negative"] if named is None else [named, f"not {named}"]
        return Matrix(names, [[tp, fn], [fp, tn]], [counter])
    classes = counter.per_class()
    kept = set(_largest(classes))
    shown = [label for label in classes if label in kept]
    if counter.get_settings()["labels"] is None and all(isinstance(label, str) for label in shown):
        shown.sort(key=naturally)
    place = {label: index for index, label in enumerate(shown)}
    rest = len(place)
    size = rest if all(label in place for label in counter.seen_labels()) else rest + 1
    cells: list[list[Tally]] = [[0] * size for _ in range(size)]
    for (truth, guess), tally in counter.to_cells().items():
        cells[place.get(truth, rest)][place.get(guess, rest)] += tally
    note = f"The {rest} largest of {len(classes):,} classes" if rest < len(classes) else ""
    names = lettering.distinct([*place, "(others)"][:size], 22)
    return Matrix(names, cells, [classes[label] for label in place], note)


def _is_slanted(names: list[str]) -> bool:
    room = max(3.2 / max(len(names), 1), 0.75) if len(names) <= _ROOMY else 0.3
    return lettering.inches(names, NORMAL) > room


def _draw_cells(ax: Axes, matrix: Matrix, binary: bool) -> None:
    size = len(matrix.names)
    rows = map(masses, matrix.cells)
    shares = np.array([[mass / (sum(row) or 1) for mass in row] for row in rows])
    signed = np.where(np.eye(size, dtype=bool), shares, -shares)
    if not binary and size > len(matrix.scores):
        signed[-1, -1] = 0  # unshaded: the cell of the pooled classes has both hits and errors
    # Shade by the square root, so that rare errors stay visible beside a large diagonal.
    root = FuncNorm((lambda x: np.sign(x) * np.sqrt(np.abs(x)), lambda x: x * np.abs(x)), -1, 1)
    edges = np.arange(size + 1) - 0.5
    gap = 2 if size <= _ROOMY else 0.6
    ax.pcolormesh(edges, edges, signed, cmap=_SHADES, norm=root, edgecolors="white", linewidth=gap)
    for row, column in np.ndindex(size, size):
        value, share = weight(matrix.cells[row][column]), shares[row, column]
        if size > _ROOMY:
            text, points = lettering.brief(value) if value else "", 7.5
        else:
            text, points = lettering.count(value), 11 if binary else NORMAL
            text = lettering.brief(value) if len(text) > 9 and not binary else text
            text = f"{_OUTCOMES[row][column]}\n{text}" if binary else text
            text += f"\n{share:.1%}" if value else ""
        color = "white" if signed[row, column] > 0.55 else INK if value else MUTED
        ax.text(column, row, text, ha="center", va="center", size=points, color=color, in_layout=False)
    ax.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5))


def _draw_margins(ax: Axes, matrix: Matrix) -> None:
    """Name the classes, with each one's recall right of its row and precision under its column."""
    size = len(matrix.names)
    points, digits = (NORMAL, 3) if size <= _ROOMY else (7.5, 2)
    ax.tick_params(length=0, labelcolor=INK, labelsize=NORMAL if size <= _ROOMY else SMALL)
    ax.tick_params(axis="x", pad=20)
    ax.set_yticks(range(size), matrix.names)
    ax.set_xticks(range(size), matrix.names)
    for label in ax.get_xticklabels() if _is_slanted(matrix.names) else ():
        label.set(rotation=45, ha="right", rotation_mode="anchor")
    for index, each in enumerate(matrix.scores):
        middle = (index + 0.5) / size
        recall = lettering.score(each.recall(zero_division=math.nan), digits)
        precision = lettering.score(each.precision(zero_division=math.nan), digits)
        canvas.remark(ax, recall, (1, 1 - middle), (5, 0), va="center", size=points, color=MUTED)
        canvas.remark(ax, precision, (middle, 0), (0, -12), ha="center", size=points, color=MUTED)
    canvas.remark(ax, "recall", (1, 1), (5, 1), size=points, color=MUTED, style="italic")
    canvas.remark(ax, "precision", (0, 0), (-4, -12), ha="right", size=points, color=MUTED, style="italic")


def _draw_labels(counter: MultilabelCounter, ax: Axes) -> list[Entry]:
    classes = counter.per_class()
    shown = _largest(classes)
    note = f"The {len(shown)} largest of {len(classes):,} labels" if len(shown) < len(classes) else ""
    canvas.heading(ax, "Hits and misses of each label", _summary(counter), note)
    if not counter.n or not shown:
        canvas.dress(ax, grid=None)
        return _draw_nothing(ax, "No labels yet")
    canvas.dress(ax, "Events" if isinstance(counter.total_tally(), int) else "Weight", grid="x")
    rows, left = range(len(shown)), np.zeros(len(shown))
    entries: list[Entry] = []
    for cell, name, color in (
        ("tp", "true positives", canvas.BLUE),
        ("fp", "false positives", canvas.ORANGE),
        ("fn", "false negatives", canvas.RULE),
    ):
        widths = np.array([getattr(classes[label], cell) for label in shown], dtype=float)
        entries.append((ax.barh(rows, widths, 0.72, left, color=color, label=name)[0], name))
        left = left + widths
    for beta, name, shift in (0, "precision", 48), (math.inf, "recall", 86):
        canvas.remark(ax, name, (1, 1), (shift, 1), ha="right", size=SMALL, color=MUTED, style="italic")
        for row, label in enumerate(shown):
            text = lettering.score(classes[label].fbeta(beta, zero_division=math.nan))
            at = 1, 1 - (row + 0.5) / len(shown)
            canvas.remark(ax, text, at, (shift, 0), ha="right", va="center", size=SMALL, color=MUTED)
    ax.set_yticks(rows, lettering.distinct(shown), color=INK, size=NORMAL)
    ax.set(xlim=(0, 1.02 * left.max() or 1), ylim=(len(shown) - 0.5, -0.5))
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: lettering.count(value)))
    return entries


def _draw_nothing(ax: Axes, text: str) -> list[Entry]:
    ax.set(xticks=[], yticks=[])
    canvas.say_empty(ax, text)
    return []
