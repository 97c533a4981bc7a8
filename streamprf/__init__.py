"""Precision, recall and F-beta of a classifier while it runs.

>>> counter = BinaryCounter()
>>> counter.update(y_true=1, y_pred=1)
>>> counter.update(y_true=1, y_pred=0)
>>> counter.precision(), counter.recall()
(1.0, 0.5)

The names in `__all__` here, in `streamprf.river` and in `streamprf.plot` are public; all else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from streamprf.counters.binary import BinaryCounter
from streamprf.counters.gains import Gain
from streamprf.counters.labels import Label
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.multilabel import MultilabelCounter
from streamprf.counters.paired import PairedCounter
from streamprf.counters.scores import Average
from streamprf.counters.sweep import Point
from streamprf.counters.threshold import ThresholdCounter
from streamprf.explain.explanation import explain
from streamprf.windows.count import CountWindow
from streamprf.windows.decay import DecayWindow
from streamprf.windows.time import TimeWindow

__version__ = "2.0.0"

__all__ = [
    "Average",
    "BinaryCounter",
    "CountWindow",
    "DecayWindow",
    "Gain",
    "Label",
    "Monitor",
    "MulticlassCounter",
    "MultilabelCounter",
    "PairedCounter",
    "Point",
    "ThresholdCounter",
    "TimeWindow",
    "dumps",
    "explain",
    "load",
    "loads",
    "merge_files",
    "save",
]

if TYPE_CHECKING:
    from streamprf.monitor.monitor import Monitor
    from streamprf.storing import dumps, load, loads, merge_files, save
else:

    def __getattr__(name: str) -> object:
        # These need other packages, and `import streamprf` loads only the standard library.
        if name not in __all__:
            raise AttributeError(f"module 'streamprf' has no attribute {name!r}")
        return getattr(
            import_module("streamprf.monitor.monitor" if name == "Monitor" else "streamprf.storing"), name
        )

    def __dir__() -> list[str]:
        return __all__
