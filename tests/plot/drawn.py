"""Reads back what a figure shows."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def says(figure, words):
    return any(words in text for text in texts(figure))


def labelled(ax, label):
    return [artist for artist in ax.get_children() if artist.get_label() == label]


def points(ax, label):
    [line] = labelled(ax, label)
    return np.asarray(line.get_xydata()).T


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def render(figure):
    """Lay the figure out, and check that no panel or legend leaves it."""
    FigureCanvasAgg(figure).draw()
    legends = [ax.get_legend() for ax in figure.axes if ax.get_legend()]
    for part in *figure.axes, *legends, *(text for text in figure.texts if text.get_text()):
        box = part.get_tightbbox()
        assert box is None or all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()), part
    return figure
