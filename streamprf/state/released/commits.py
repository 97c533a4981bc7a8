"""The lines of patches that follow the document in a live state of format 1."""

from typing import Any

from streamprf.counters.tally import frozen
from streamprf.state.lines import Lines
from streamprf.state.parts import take_parts

_LINES = Lines("commit", "changes")


def fold(body: dict[str, Any], text: str, checksum: int) -> None:
    """Apply the commits in `text` to a document in place. `checksum` is the document's."""
    folding = _Folding(body)
    for changes in _LINES.decode(text.encode().splitlines(keepends=True), checksum):
        for verb, route, value in changes:
            folding.apply(verb, route, value)
    folding.finish()


class _Folding:
    """A route leads through members by name, items by index, and by `[key]` to the row that has that key."""

    def __init__(self, body: dict[str, Any]) -> None:
        self._body = body
        self._tables: dict[int, tuple[list[Any], dict[Any, Any]]] = {}  # each list and its index, by its id
        self._updated: dict[int, tuple[dict[str, Any], list[Any]]] = {}  # each window and its parts, likewise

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
        for window, parts in self._updated.values():
            take_parts(window, parts)

    def _index(self, rows: list[Any], *, is_steps: bool) -> dict[Any, Any]:
        if id(rows) not in self._tables:
            keys = ([*row[:3], any(row[4:])] if is_steps else row[0] for row in rows)
            self._tables[id(rows)] = rows, dict(zip(map(frozen, keys), rows, strict=True))
        return self._tables[id(rows)][1]

    def _update(self, window: dict[str, Any], news: dict[str, Any]) -> None:
        _, parts = self._updated.setdefault(id(window), (window, []))
        if window["kind"] == "counter":
            parts += news["cells"]
        elif window["kind"] == "time_window":
            window["newest"] = news["newest"]
            parts += news["ticks"]
        else:
            parts.append(news)
