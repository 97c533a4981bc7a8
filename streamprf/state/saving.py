"""Objects to shards and back, with the names that keep a merge from counting one twice."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from streamprf.counters.accumulator import Accumulator
from streamprf.state import codec, document, origin, shards
from streamprf.state.document import StrPath
from streamprf.state.format import Shard
from streamprf.state.origin import Origin
from streamprf.state.shards import Found


class _Origin(NamedTuple):
    """What the first release's pickles hold of a merge."""

    parts: list[Shard]
    total: Accumulator | None

    def upgraded(self) -> Origin:
        return origin.of_merge(self.parts, self.total)


def restore_origin(parts: list[dict[str, Any]], total: Accumulator | None) -> Origin:
    """Released pickles call this by name, so it may never move."""
    return origin.of_merge(msgspec.convert(parts, list[Shard]), total)


def shards_of(obj: Any, name: str | None, encode: Callable[[Any], Shard]) -> list[Shard]:
    """What to save of an object. From then on the object is that shard."""
    shard = encode(obj)
    was: Origin = obj.shard_origin or Origin()
    name = name or shard.name  # a monitor may have one of its own
    if was.total is not None and not name and (obj == was.total or shard == encode(was.total)):
        return was.parts
    if name:
        shard.name = name
    elif kept := was.name_of(obj):
        shard.name, shard.sessions = kept.text, kept.sessions
    else:
        shard.name = shards.random_name()
    shard.saved = shards.stamp(after=max(was.saves.values(), default=0))
    shard.includes = {each: saved for each, saved in was.saves.items() if each != shard.name}
    obj.shard_origin = origin.of_save(obj, shard, was.guarded | {name} if name else was.guarded)
    return [shard]


def find_shards(paths: Iterable[StrPath]) -> list[Found]:
    return [Found(shard, str(path)) for path in paths for shard in document.read(path).shards]


def add_up(
    saves: Sequence[Found], decode: Callable[[Shard], Any] = lambda it: codec.decode(it.content)
) -> Any:
    total = None
    for shard, place in saves:
        with document.blaming(place):
            part = decode(shard)
        try:
            total = part if total is None else total.merge(part)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{place} and {saves[0].place}: {error}") from None
    return total
