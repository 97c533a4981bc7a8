"""Objects to shards and back, keeping apart the shards that a merged object was made from."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from streamprf.counters.accumulator import Accumulator
from streamprf.state import codec, document, shards
from streamprf.state.document import StrPath
from streamprf.state.format import Shard
from streamprf.state.shards import Found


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


def shards_of(obj: Any, name: str | None, encode: Callable[[Any], Shard]) -> list[Shard]:
    shard = encode(obj)
    origin: _Origin | None = obj.shard_origin
    if origin and origin.total and name is None and (obj == origin.total or shard == encode(origin.total)):
        return origin.parts
    includes: dict[str, int] = {}
    for part in origin.parts if origin else ():
        for its_name, saved in (*part.includes.items(), (part.name, part.saved)):
            includes[its_name] = max(saved, includes.get(its_name, saved))
    shard.name, shard.saved = name or shards.random_name(), shards.stamp(max(includes.values(), default=0))
    shard.includes = {each: saved for each, saved in includes.items() if each != shard.name}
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


def merged(saves: Sequence[Found], decode: Callable[[Shard], Any]) -> Any:
    total = add_up(saves, decode)
    total.shard_origin = _Origin([found.shard for found in saves], total.copy())
    return total
