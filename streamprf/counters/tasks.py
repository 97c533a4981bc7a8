"""The counters by the names that saved states give them."""

from streamprf.counters.accumulator import State
from streamprf.counters.base import Counter
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.multilabel import MultilabelCounter
from streamprf.counters.paired import PairedCounter
from streamprf.counters.partial import PartialCounter
from streamprf.counters.threshold import ThresholdCounter
from streamprf.text import quote

COUNTERS: dict[str, type[Counter]] = {
    cls.TASK: cls
    for cls in (
        BinaryCounter,
        MulticlassCounter,
        MultilabelCounter,
        PairedCounter,
        PartialCounter,
        ThresholdCounter,
    )
}


def counter_from_state(state: State) -> Counter:
    if state["task"] not in COUNTERS:
        raise ValueError(f"no counter is called {quote(state['task'])}")
    return COUNTERS[state["task"]].from_state(state)
