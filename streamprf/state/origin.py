"""Which shard an object is, and which saves its counts hold."""

import os
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from streamprf.state import shards
from streamprf.state.format import Session, Shard
from streamprf.text import quote


class Name(NamedTuple):
    """It belongs to one object in one process, so a copy, a pickle or a fork never saves under it."""

    text: str
    sessions: list[Session]
    owner: weakref.ref[Any]
    process: int


@dataclass(frozen=True)
class Origin:
    saves: Mapping[str, int] = field(default_factory=dict)  # for each shard, the time of the save it holds
    # Those that were loaded or named by the user. An object that was only saved may still be added to itself.
    guarded: frozenset[str] = frozenset()
    name: Name | None = None
    # A merge that is saved unchanged keeps its shards apart.
    parts: list[Shard] = field(default_factory=list)
    total: Any = None  # their sum

    def name_of(self, obj: object) -> Name | None:
        name = self.name
        return name if name and name.owner() is obj and name.process == os.getpid() else None

    def joined(self, other: "Origin | None") -> "Origin":
        """That of a sum, which is a new shard. ValueError if it would hold a shard twice."""
        other = other or Origin()
        guarded = self.guarded | other.guarded
        if twice := self.saves.keys() & other.saves.keys() & guarded:
            raise ValueError(
                f"both sides hold counts of shard {quote(min(twice))}, so the sum would have them twice; "
                "combine the files with merge_files, and start each worker afresh under a name of its own"
            )
        return Origin(_latest([*self.saves.items(), *other.saves.items()]), guarded)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (dict(self.saves), sorted(self.guarded), msgspec.to_builtins(self.parts), self.total)


def restore(saves: dict[str, int], guarded: list[str], parts: list[dict[str, Any]], total: Any) -> Origin:
    """Pickles call this by name, so it may never move."""
    return Origin(saves, frozenset(guarded), None, msgspec.convert(parts, list[Shard]), total)


def of_merge(parts: list[Shard], total: Any) -> Origin:
    saves = _saves_in(parts)
    return Origin(saves, frozenset(saves), None, parts, total)


def of_load(obj: object, shard: Shard) -> Origin:
    saves, name = _saves_in([shard]), Name(shard.name, shards.resumed(shard), weakref.ref(obj), os.getpid())
    return Origin(saves, frozenset(saves), name)


def of_save(obj: object, shard: Shard, guarded: frozenset[str]) -> Origin:
    name = Name(shard.name, shards.sessions_of(shard), weakref.ref(obj), os.getpid())
    return Origin(_saves_in([shard]), guarded, name)


def _saves_in(parts: list[Shard]) -> dict[str, int]:
    return _latest(save for part in parts for save in (*part.includes.items(), (part.name, part.saved)))


def _latest(saves: Iterable[tuple[str, int]]) -> dict[str, int]:
    return dict(sorted(saves, key=lambda save: save[1]))
