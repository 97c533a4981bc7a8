"""What a commit changes in a document: how to find that, and how to apply it. docs/state.md has the rules."""

from collections.abc import Iterable, Iterator
from itertools import compress, count
from operator import ne
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec

from streamprf.counters.tally import frozen

# A way into a document: members by name, items by index, and the rows of a table by `Row`.
Route = tuple[Any, ...]

T = TypeVar("T")


class Row(NamedTuple):
    key: Any  # as a rule the row's first item, such as its group


class Change(NamedTuple):
    verb: Literal["set", "drop", "splice", "update"]
    route: Route
    value: Any = None


class Unchanging(list[T]):
    """A list of structs that are replaced but never changed, so that a commit need not copy them."""


def plain(value: Any) -> Any:
    """A copy in JSON's types."""
    return msgspec.to_builtins(value, str_keys=True)


def remembered(value: Any) -> Any:
    """A copy to give to `differences` later."""
    if isinstance(value, Unchanging):
        return list(value)
    if isinstance(value, dict) and all(isinstance(name, str) for name in value):
        return {name: remembered(each) for name, each in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return list(map(remembered, value))
    return plain(value)


def differences(old: Any, new: Any, route: Route) -> Iterator[Change]:
    """The changes that turn one remembered value into another, which is unequal."""
    old, new = (plain(each) if isinstance(each, msgspec.Struct) else each for each in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (Change("drop", (*route, name)) for name in old.keys() - new.keys())
        for name, value in new.items():
            if name not in old:
                yield Change("set", (*route, name), value)
            elif old[name] != value:
                yield from differences(old[name], value, (*route, name))
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_differences(old, new, route)
    else:
        yield Change("set", route, new)


def _list_differences(old: list[Any], new: list[Any], route: Route) -> Iterator[Change]:
    # Items came or went in one place, as far as can be told: just before the end that both lists share.
    shared = min(len(old), len(new))
    end = 0 if len(old) == len(new) else next(_unequal(reversed(old), reversed(new)), shared)
    start = shared - end
    changed = list(_unequal(old[:start], new[:start]))
    if len(changed) > max(2, len(new) // 2):
        yield Change("set", route, new)
        return
    for index in changed:
        yield from differences(old[index], new[index], (*route, index))
    if len(old) != len(new):
        yield Change("splice", route, (start, len(old) - end, new[start : len(new) - end]))


def _unequal(old: Iterable[Any], new: Iterable[Any]) -> Iterator[int]:
    return compress(count(), map(ne, old, new))


def fold(body: dict[str, Any], changes: Iterable[list[Any]]) -> None:
    """Apply changes, as JSON gives them, to a document in place."""
    folding = _Folding(body)
    for verb, route, value in changes:
        folding.apply(verb, route, value)
    folding.finish()


class _Folding:
    """Each change costs its own size: tables are indexed once, and windows are trimmed once."""

    def __init__(self, body: dict[str, Any]) -> None:
        self._body = body
        self._tables: dict[int, tuple[list[Any], dict[Any, Any]]] = {}  # each list and its index, by its id
        self._updated: dict[int, dict[str, Any]] = {}  # windows, by their ids

    def apply(self, verb: str, route: list[Any], value: Any) -> None:
        holder: Any = [self._body]
        key: Any = 0
        for step in route:
            if isinstance(step, list):
                holder, key = self._index(holder[key], is_steps=key == "ahead"), frozen(step[0])
            else:
                holder, key = holder[key], step
        match verb:
            case "set":
                holder[key] = value
            case "drop":
                if key in holder:  # a group may have come and gone since the last commit
                    del holder[key]
            case "splice":
                start, stop, items = value
                holder[key][start:stop] = items
            case "update":
                self._update(holder[key], value)
            case _:
                raise ValueError("a commit holds an unknown change")

    def finish(self) -> None:
        for rows, index in self._tables.values():
            rows[:] = index.values()
        for window in self._updated.values():
            if window["kind"] == "counter":
                window["cells"] = [row for row in window["cells"] if row[1]]
            elif window["kind"] == "time_window":
                ticks = window["ticks"]
                window["ticks"] = [row for row in ticks if row[0] > window["newest"] - window["span"]]
            else:
                _keep_last(window)

    def _index(self, rows: list[Any], *, is_steps: bool = False) -> dict[Any, Any]:
        if id(rows) not in self._tables:
            keys = ([*row[:3], any(row[4:])] if is_steps else row[0] for row in rows)
            self._tables[id(rows)] = rows, dict(zip(map(frozen, keys), rows, strict=True))
        return self._tables[id(rows)][1]

    def _update(self, window: dict[str, Any], news: dict[str, Any]) -> None:
        self._updated[id(window)] = window
        if window["kind"] == "counter":
            self._index(window["cells"]).update((frozen(row[0]), row) for row in news["cells"])
        elif window["kind"] == "time_window":
            window["newest"] = news["newest"]
            self._index(window["ticks"]).update((row[0], row) for row in news["ticks"])
        else:
            _extend(window, news)


def _extend(window: dict[str, Any], news: dict[str, Any]) -> None:
    """Add events to a count window."""
    if window["weights"] is None and news["weights"] is not None:
        window["weights"] = [1] * len(window["events"])
    if window["weights"] is not None:
        window["weights"] += news["weights"] or [1] * len(news["events"])
    window["events"] += [len(window["keys"]) + index for index in news["events"]]
    window["keys"] += news["keys"]


def _keep_last(window: dict[str, Any]) -> None:
    """Cut a count window to its size, and list each of its keys once."""
    keys, size = list(map(frozen, window["keys"])), window["size"]
    distinct: dict[Any, int] = {}
    window["events"] = [distinct.setdefault(keys[index], len(distinct)) for index in window["events"][-size:]]
    window["keys"] = list(distinct)
    window["weights"] = window["weights"] and window["weights"][-size:]
