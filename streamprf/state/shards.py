"""Which saves count in a merge: each shard once, by its latest save."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from streamprf import timing
from streamprf.errors import UserError
from streamprf.state.format import Shard
from streamprf.text import quote

_last_stamp = 0


class Found(NamedTuple):
    shard: Shard
    place: str  # the file that it came from


def random_name() -> str:
    return os.urandom(12).hex()


def stamp(after: int = 0) -> int:
    """The time of a save. It rises from save to save even if the clock stands still or steps back."""
    global _last_stamp
    _last_stamp = max(timing.now(), _last_stamp + 1, after + 1)
    return _last_stamp


def choose(saves: Iterable[Found]) -> tuple[list[Found], list[Found]]:
    """Split saves into those that count, in order of name, and those set aside."""
    latest: dict[str, Found] = {}
    aside = []
    for found in sorted(saves, key=lambda found: -found.shard.saved):
        if latest.setdefault(found.shard.name, found) is not found:
            aside.append(found)
    holders: dict[str, Found] = {}
    for holder in list(latest.values()):
        if holder.shard.name in holders:
            continue
        for name, saved in holder.shard.includes.items():
            rival = holders.get(name) or latest.get(name)
            if rival and (name in holders or rival.shard.saved > saved):
                raise UserError(
                    f"{holder.place} and {rival.place} both hold counts of shard {quote(name)}, and those in "
                    f"{holder.place} cannot be taken out; merge the shards' own files instead"
                )
            holders[name] = holder
            if rival:
                aside.append(latest.pop(name))
    return [latest[name] for name in sorted(latest)], aside
