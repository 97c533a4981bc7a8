"""Every path into some records, with what it leads to: the makings of their shape."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from streamprf.decode.formats.paths import parse_embedded
from streamprf.decode.names import Rank, rank
from streamprf.decode.steps.cells import from_text
from streamprf.decode.values.tensors import is_tensor, nested

_DEPTH, _WIDTH = 6, 2000
_SCORES = ("probabilities", "class_probabilities", "softmax", "confidence")  # besides the table's names


class Tensor(list[Any]):
    """The rows of an Open Inference Protocol tensor, whose first axis is always the batch."""


@dataclass(frozen=True)
class Field:
    path: str
    name: str  # its last key, or a tensor's own name
    column: list[Any]  # each record's value, or None

    @property
    def values(self) -> list[Any]:
        return [value for value in self.column if value is not None]

    @property
    def lists(self) -> list[list[Any]]:
        return [value for value in self.column if isinstance(value, list)]

    @property
    def is_list(self) -> bool:
        return mostly([isinstance(value, list) for value in self.values])

    def elements(self) -> "Field":
        """A tensor of shape (N, 1) holds plain values."""
        path = self.path if "[*]" in self.path else f"{self.path}[*]"
        values = [value for some in self.lists for value in some if value is not None]
        if values and all(isinstance(value, list) and len(value) == 1 for value in values):
            return Field(f"{path}[0]", self.name, [value[0] for value in values])
        return Field(path, self.name, values)

    def is_called(self, role: str) -> bool:
        """A list's name may be a plural, and a tensor's may end in a number."""
        name = self.name.rstrip("0123456789-_") if self.path.endswith("]") else self.name
        ranks = {rank(name, role), rank(name.removesuffix("s"), role)}
        return bool(ranks - {None, Rank.MENTIONED}) or (role == "score" and name.lower() in _SCORES)


def fields_of(records: Sequence[dict[str, Any]]) -> list[Field]:
    flat = [dict(islice(flatten(record), _WIDTH)) for record in records]
    paths = islice(dict.fromkeys(path for record in flat for path in record), _WIDTH)
    columns = {path: [record.get(path) for record in flat] for path in paths}
    found = []
    for path, column in columns.items():
        own = columns.get(f"{path}.name", ()) if path.endswith("]") else ()
        found.append(Field(path, str(next(filter(None, own), path.rpartition(".")[2])), column))
    # The keys of `{label, score}` name a class and its probability, and no event's columns.
    ranked = tuple(f"{each.path}[*]." for each in found if mostly(list(map(is_ranking, each.values))))
    return [each for each in found if each.values and not each.path.startswith(ranked)]


def called(fields: Sequence[Field], *roles: str) -> list[Field]:
    """The commonest first, since a log's other kinds of record may use such names too."""
    found = [each for role in roles for each in fields if each.is_called(role)]
    return sorted(found, key=lambda each: -len(each.values))


def flatten(record: dict[Any, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Tensors and lists of objects are followed, as paths can follow them.

    >>> dict(flatten({"rows": '[{"y": 1}, {"y": 0}]'}))["rows[*].y"]
    [1, 0]
    """
    for key, written in record.items():
        path, value = f"{prefix}{key}", _parsed(written)
        if isinstance(value, list) and value and all(map(is_tensor, value)):
            for position, tensor in enumerate(value):
                yield f"{path}[{position}]", _parsed(tensor)
                yield f"{path}[{position}].name", tensor.get("name")
            continue
        yield path, value
        if depth < _DEPTH and isinstance(value, dict):
            yield from flatten(value, f"{path}.", depth + 1)
        elif depth < _DEPTH and isinstance(value, list) and all(isinstance(each, dict) for each in value):
            elements = [dict(flatten(each, f"{path}[*].", depth + 1)) for each in value]
            for inner in dict.fromkeys(name for each in elements for name in each):
                if inner.count("[*]") == 1:
                    yield inner, [each.get(inner) for each in elements]


def _parsed(value: Any) -> Any:
    """The object or the list that a text holds, and the rows of a tensor."""
    if isinstance(value, str) and isinstance(listed := from_text(value), list | dict):
        value = listed
    with suppress(ValueError):
        if isinstance(value, str) and "{" in value:
            value = parse_embedded(value)
    if is_tensor(value):
        return Tensor(rows) if isinstance(rows := nested(value, squeeze=True), list) else None
    return value


def is_ranking(value: Any) -> bool:
    """A list of `{label, score}` in which no label repeats, unlike in a batch."""
    if not isinstance(value, list) or not value:
        return False
    are_pairs = all(isinstance(each, dict) and each.keys() == {"label", "score"} for each in value)
    return are_pairs and len({repr(each["label"]) for each in value}) == len(value)


def mostly(flags: list[bool]) -> bool:
    return bool(flags) and flags.count(True) >= 0.8 * len(flags)
