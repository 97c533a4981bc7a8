"""Save, load and merge counters and windows.

>>> from streamprf import BinaryCounter
>>> counter = BinaryCounter()
>>> counter.update(1, 1)
>>> loads(dumps(counter)) == counter
True
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from streamprf.counters.accumulator import Accumulator
from streamprf.state import codec, document, shards
from streamprf.state.atomic import replace_file
from streamprf.state.document import StrPath
from streamprf.state.format import Document, Shard
from streamprf.state.shards import Found
from streamprf.text import quote


class _Origin(NamedTuple):
    """What a merged object was made from, so that saving it keeps its shards apart."""

    parts: list[Shard]
    total: Accumulator | None  # the sum of the parts, where it is known

    def joined(self, other: "_Origin | None") -> "_Origin":
        return self if other is None else _Origin(other.parts + self.parts, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_origin, (msgspec.to_builtins(self.parts), self.total)


def restore_origin(parts: list[dict[str, Any]], total: Accumulator | None) -> _Origin:
    """Pickles call this by name, so it may never move."""
    return _Origin(msgspec.convert(parts, list[Shard]), total)


def dumps(obj: Accumulator, *, shard: str | None = None) -> str:
    """The state of a counter or window as JSON text.

    `shard` names the worker. A merge takes only the latest save under each name; without a name, each
    save is a shard of its own.
    """
    if shard is not None and (not isinstance(shard, str) or not shard):
        raise ValueError(f"shard={quote(shard)} is not a name; give text such as 'worker-1'")
    content = codec.encode(obj)
    origin: _Origin | None = obj.shard_origin
    if origin and shard is None and obj == origin.total:
        return document.to_text(Document(origin.parts))
    includes: dict[str, int] = {}
    for part in origin.parts if origin else ():
        for name, saved in (*part.includes.items(), (part.name, part.saved)):
            includes[name] = max(saved, includes.get(name, saved))
    name, saved = shard or shards.random_name(), shards.stamp(after=max(includes.values(), default=0))
    includes.pop(name, None)
    return document.to_text(Document([Shard(name, saved, content, includes)]))


def loads(text: str | bytes) -> Any:
    """The counter or window that `dumps` wrote."""
    return _open(document.from_text(text, "the text"), "the text")


def save(obj: Accumulator, path: StrPath, *, shard: str | None = None) -> None:
    """Write the state of a counter or window to a file, atomically. See `dumps` for `shard`."""
    replace_file(Path(path), dumps(obj, shard=shard).encode())


def load(path: StrPath) -> Any:
    """The counter or window saved in a file. The state of a run gives its lifetime counter."""
    return _open(document.read(path), str(path))


def merge_files(paths: Iterable[StrPath]) -> Any:
    """The sum of saved states. Each shard counts once, however often it is listed or was merged before."""
    if isinstance(paths, str | os.PathLike):
        raise TypeError(f"paths={quote(paths)} is one path; give a list of them")
    kept, _ = shards.choose(find_shards(paths))
    if not kept:
        raise ValueError("there are no files to merge; give at least one path")
    return _merged(kept)


def find_shards(paths: Iterable[StrPath]) -> list[Found]:
    return [Found(shard, str(path)) for path in paths for shard in document.read(path).shards]


def add_up(saves: Sequence[Found]) -> Any:
    total = None
    for shard, place in saves:
        with document.blaming(place):
            part = codec.decode(shard.content)
        try:
            total = part if total is None else total.merge(part)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{place} and {saves[0].place}: {error}") from None
    return total


def _open(saved: Document, place: str) -> Any:
    with document.blaming(place):  # the shards of one file added up when it was written
        saves, _ = shards.choose(Found(shard, place) for shard in saved.shards)
        return _merged(saves) if len(saves) > 1 or saves[0].shard.includes else add_up(saves)


def _merged(saves: Sequence[Found]) -> Any:
    total = add_up(saves)
    total.shard_origin = _Origin([found.shard for found in saves], total.copy())
    return total
