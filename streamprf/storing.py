"""Save, load and merge counters, windows, monitors and river metrics.

>>> from streamprf import BinaryCounter
>>> counter = BinaryCounter()
>>> counter.update(1, 1)
>>> loads(dumps(counter)) == counter
True
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from streamprf.counters.accumulator import Accumulator
from streamprf.counters.labels import unboxed
from streamprf.state import codec, document, live, origin, saving, shards
from streamprf.state.atomic import replace_file
from streamprf.state.document import StrPath
from streamprf.state.format import Document, SavedMetric, Shard
from streamprf.state.shards import Found
from streamprf.text import quote

if TYPE_CHECKING:
    from streamprf.monitor.monitor import Monitor
    from streamprf.river.base import Metric

Savable: TypeAlias = "Accumulator | Monitor | Metric"


def dumps(obj: Savable, *, shard: str | None = None) -> str:
    """The state of a counter, window, monitor or river metric as JSON text.

    `shard` names the worker. A merge takes only the latest save under each name; without a name, the
    object keeps that of its last save or load, or gets a random one.
    """
    return document.to_text(_document(obj, shard))


def loads(text: str | bytes) -> Any:
    """What `dumps` wrote."""
    return _open(document.from_text(text, "the text"), "the text")


def save(obj: Savable, path: StrPath, *, shard: str | None = None) -> None:
    """Write what `dumps` gives to a file, atomically."""
    if _is_live_state(path):
        raise ValueError(
            f"{path} is the state of a run or a monitor, which could not carry on from a save; "
            "give another path"
        )
    saved = _document(obj, shard)
    has_ids_of_logs = any(each.join for each in saved.shards)  # as a merge of runs does
    replace_file(Path(path), document.to_text(saved).encode(), mode=0o600 if has_ids_of_logs else 0o666)


def load(path: StrPath) -> Any:
    """What is saved in a file. The `state` of a run or a monitor gives its lifetime counter."""
    return _open(document.read(path), str(path))


def merge_files(paths: Iterable[StrPath]) -> Any:
    """The sum of saved states. Each shard counts once, however often it is listed or was merged before."""
    if isinstance(paths, str | os.PathLike):
        raise TypeError(f"paths={quote(paths)} is one path; give a list of them")
    kept, _ = shards.choose(saving.find_shards(paths))
    if not kept:
        raise ValueError("there are no files to merge; give at least one path")
    total = _merged(kept)
    shards.check_apart(kept)
    return total


def _is_live_state(path: StrPath) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return live.is_live(file.readline(100))


def _document(obj: Savable, shard: str | None) -> Document:
    if shard is not None and (not isinstance(shard, str) or not shard):
        raise ValueError(f"shard={quote(shard)} is not a name; give text such as 'worker-1'")
    return Document(saving.shards_of(obj, shard, _encode))


def _open(saved: Document, place: str) -> Any:
    with document.blaming(place):  # the shards of one file added up when it was written
        saves, _ = shards.choose(Found(shard, place) for shard in saved.shards)
        if len(saves) > 1:
            return _merged(saves)
        obj = saving.add_up(saves, _decode)
    obj.shard_origin = origin.of_load(obj, saves[0].shard)
    return obj


def _merged(saves: list[Found]) -> Any:
    are_runs = all(found.shard.run and not found.shard.monitor for found in saves)
    if are_runs and sum(found.shard.join is not None for found in saves) > 1:
        from streamprf.runner import merging  # it needs NumPy and Arrow, and counters do not

        total = merging.add_up(saves).whole()
    else:
        total = saving.add_up(saves, _decode)
    total.shard_origin = origin.of_merge([found.shard for found in saves], total.copy())
    return total


def _encode(obj: Any) -> Shard:
    if hasattr(obj, "to_parts"):
        return _encode_metric(obj)
    shard: Shard = obj.to_shard() if hasattr(obj, "to_shard") else Shard("", 0, codec.encode(obj))
    return shard


def _decode(shard: Shard) -> Any:
    if shard.metric is not None:
        return _decode_metric(shard.metric, codec.decode(shard.content))
    if shard.monitor is None:
        return codec.decode(shard.content)
    from streamprf.monitor.monitor import Monitor  # it needs NumPy and Arrow, and counters do not

    return Monitor.from_shard(shard)


def _encode_metric(metric: "Metric") -> Shard:
    name = type(metric).__name__
    if _metric_class(name) is not type(metric):
        raise TypeError(
            f"cannot save a {name}: a state can only name streamprf's own metrics; "
            "pickle it, or save its .counter"
        )
    arguments, counts = metric.to_parts()
    settings = {key: str(float(each)) if key == "beta" else unboxed(each) for key, each in arguments.items()}
    return Shard("", 0, codec.encode(counts), metric=SavedMetric(name, settings, metric.skipped))


def _decode_metric(saved: SavedMetric, counts: Accumulator) -> "Metric":
    if (cls := _metric_class(saved.name)) is None:
        raise ValueError(f"it holds an unknown metric, {quote(saved.name)}")
    settings = {key: float(each) if key == "beta" else each for key, each in saved.settings.items()}
    return cls.from_parts(settings, counts, saved.skipped)


def _metric_class(name: str) -> "type[Metric] | None":
    from streamprf import river  # slow to import, and only metrics need it

    return getattr(river, name) if name in river.__all__ else None
