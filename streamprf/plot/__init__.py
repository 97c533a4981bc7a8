"""Pictures of counters, windows and snapshots.

>>> from streamprf import ThresholdCounter
>>> sweep = ThresholdCounter()
>>> sweep.update_many([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1])
>>> figure = precision_recall_curve(sweep)

Each function returns a Matplotlib figure: save it with `figure.savefig(path)`, or let a notebook show it.
None of them uses pyplot or changes Matplotlib's settings.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        f'plots need Matplotlib ({error}); in a checkout of streamprf, run: pip install ".[plot]"',
        name="matplotlib",
    ) from error

from streamprf.plot.figures import (
    confusion_matrix,
    precision_recall_curve,
    reliability,
    roc_curve,
    score_distributions,
    threshold_curves,
)
from streamprf.plot.trends import history

__all__ = [
    "confusion_matrix",
    "history",
    "precision_recall_curve",
    "reliability",
    "roc_curve",
    "score_distributions",
    "threshold_curves",
]
