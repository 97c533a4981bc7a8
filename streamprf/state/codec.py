"""Counters and windows to and from the structs of the saved format, which check a state's shape."""

from typing import Any

from msgspec.structs import asdict

from streamprf.counters.accumulator import Accumulator
from streamprf.counters.tasks import counter_from_state

# Released pickles of merged objects name these structs here.
from streamprf.state.format import (
    Saved,
    SavedCounter,
    SavedCountWindow,
    SavedDecayWindow,
    SavedTimeWindow,
)
from streamprf.windows.count import CountWindow
from streamprf.windows.decay import DecayWindow
from streamprf.windows.time import TimeWindow

_STRUCTS: dict[str, type[Saved]] = {
    "counter": SavedCounter,
    "count_window": SavedCountWindow,
    "time_window": SavedTimeWindow,
    "decay_window": SavedDecayWindow,
}
_WINDOWS: dict[type[Saved], type[Accumulator]] = {
    SavedCountWindow: CountWindow,
    SavedTimeWindow: TimeWindow,
    SavedDecayWindow: DecayWindow,
}


def encode(obj: Accumulator) -> Saved:
    if not isinstance(obj, Accumulator):
        raise TypeError(
            f"cannot save a {type(obj).__name__}; give a counter, a window, a monitor or a river metric"
        )
    return _struct(**obj.to_state())


def decode(saved: Saved) -> Any:
    """Raises ValueError or TypeError for what no release can have written."""
    if isinstance(saved, SavedCounter):
        return counter_from_state(asdict(saved))
    return _WINDOWS[type(saved)].from_state({**asdict(saved), "counter": asdict(saved.counter)})


def _struct(kind: str, **fields: Any) -> Saved:
    if "counter" in fields:
        fields["counter"] = _struct(**fields["counter"])
    return _STRUCTS[kind](**fields)
