"""The keys of a live state: how they are written, and which of them a commit must set anew."""

from collections.abc import Iterator
from itertools import chain, compress, count, repeat
from operator import ne
from typing import Any, TypeVar

import msgspec

Key = tuple[str | int, ...]  # a path of members' names and items' indexes
Entry = tuple[Key, Any]

T = TypeVar("T")

ABSENT = object()


class Unchanging(list[T]):
    """A list of structs that are replaced but never changed, so that a commit need not copy them."""


def plain(value: Any) -> Any:
    """A copy in JSON's types."""
    return msgspec.to_builtins(value, str_keys=True)


def remembered(value: Any) -> Any:
    """A copy to give to `changed` later."""
    if isinstance(value, Unchanging):
        return list(value)
    if isinstance(value, dict) and all(isinstance(name, str) for name in value):
        return {name: remembered(each) for name, each in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return list(map(remembered, value))
    return plain(value)


def changed(key: Key, old: Any, new: Any) -> Iterator[Entry]:
    """The members and items of a remembered value that differ; or all of it, if it has lost some."""
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() <= new.keys():
        for name, value in new.items():
            yield from changed((*key, name), old.get(name, ABSENT), value)
    elif isinstance(old, list) and isinstance(new, list) and 0 < len(old) <= len(new):
        for index in compress(count(), map(ne, chain(old, repeat(ABSENT)), new)):
            yield from changed((*key, index), old[index] if index < len(old) else ABSENT, new[index])
    else:
        yield key, new


def pointer(key: Key) -> str:
    """A key as a JSON Pointer, RFC 6901."""
    return "".join("/" + str(name).replace("~", "~0").replace("/", "~1") for name in key)


def assign(tree: dict[str, Any], pointer: str, value: Any) -> None:
    """Replace whatever stands at a key and below it."""
    *way, last = (name.replace("~1", "/").replace("~0", "~") for name in pointer.split("/")[1:])
    holder: Any = tree
    for name in way:
        holder = holder[int(name)] if isinstance(holder, list) else holder.setdefault(name, {})
    if isinstance(holder, list):
        holder[int(last) : int(last) + 1] = [value]
    else:
        holder[last] = value
