"""Read the pickles of the first release, which hold each object's private attributes as they were then.

They also name these, which must keep their modules and the order of their fields: the public classes,
`tally.Weighted`, `batch.Batch`, `batch.Coded`, `state.saving._Origin`, `state.document.Shard` and the
structs in `state.codec`. tests/state/samples/v1/pickles/ has each kind.
"""

from typing import Any

from streamprf.counters.tally import Cells, encode_cells

_ATTRIBUTES = {
    "BinaryCounter": "_pos_label _checked _yes _no _tp _fp _fn _tn",
    "MulticlassCounter": "_labels _declared _cells _margins",
    "MultilabelCounter": "_labels _declared _cells",
    "ThresholdCounter": "_pos_label _grid _bounded _cells",
    "CountWindow": "_counter _size _keys _weights _batches _batched",
    "TimeWindow": "_counter _period _span _newest _ticks _order",
    "DecayWindow": "_counter _by_events _half_life _newest _base _faded",
}


def take_state(class_name: str, attributes: dict[str, Any]) -> tuple[Any, ...] | None:
    """Move the released attributes, if they are there, into a shard origin and arguments for `from_state`."""
    names = _ATTRIBUTES.get(class_name, "").split()
    if not names or not attributes.keys() >= set(names):
        return None
    old = {name.removeprefix("_"): attributes.pop(name) for name in names}
    origin = attributes.pop("_origin", None)
    origin = origin and origin.upgraded()
    if "counter" not in old:
        return origin, _counter(class_name, old)
    return origin, {**_window(class_name, old), "counter": old["counter"].to_state()}, old["counter"].empty()


def take_river_counts(attributes: dict[str, Any]) -> Any:
    """Take a released river metric's private attributes out, and return its counter or window, if any."""
    attributes.pop("_options", None)
    return attributes.pop("_counts", None)


def _counter(class_name: str, old: dict[str, Any]) -> dict[str, Any]:
    cells: Cells = old["cells"] if "cells" in old else {cell: old[cell] for cell in ("tp", "fp", "fn", "tn")}
    settings: dict[str, Any] = {name: old[name] for name in ("pos_label", "labels") if name in old}
    if class_name == "ThresholdCounter":
        settings["thresholds"] = None if old["bounded"] else old["grid"]
    return {"settings": settings, "cells": encode_cells({cell: n for cell, n in cells.items() if n})}


def _window(class_name: str, old: dict[str, Any]) -> dict[str, Any]:
    if class_name == "DecayWindow":
        return old
    if class_name == "TimeWindow":
        return {**old, "ticks": [(tick, encode_cells(cells)) for tick, cells in old["ticks"].items()]}
    keys, weights = list(old["keys"]), list(old["weights"] or [1] * len(old["keys"]))
    for batch in old["batches"]:
        keys += batch.keys.tolist()
        weights += [1] * len(batch) if batch.weights is None else batch.weights.tolist()
    weighted = any(weight != 1 for weight in weights)
    return {**old, "keys": keys, "events": range(len(keys)), "weights": weights if weighted else None}
