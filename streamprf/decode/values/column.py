"""A decoded column, before its values mean anything: an Arrow array, or Python values as `Coded`."""

from collections.abc import Callable
from typing import Any, TypeAlias

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprf.counters.batch import Array, Coded
from streamprf.text import quote

Column: TypeAlias = Any
Faults: TypeAlias = dict[int, str]  # why each of some rows is rejected

# MessagePack writes small integers, booleans and null as one byte each, which makes it the fastest way
# from a list of them to an array. This gives each byte's value.
_MSGPACK = [*range(128), *[None] * 66, False, True, *[None] * 28, *range(-32, 0)]
_EMPTY = b"\x80\x90"  # {} and [] are one byte too, but are not missing values, as "" is


class Bad(str):
    """Stands in for a value that cannot be read, and says why."""

    __slots__ = ()


def uniform(values: list[Any], *, few: bool = False) -> Column | None:
    """The column, if its values are all of one plain kind, or null. `few` says that they will repeat."""
    first = next((value for value in values if value is not None), None)
    try:
        if isinstance(first, str) and few:
            coded = Coded.of(values)
            return coded if set(map(type, coded.values)) <= {str, type(None)} else None
        if isinstance(first, str):
            return pa.array(values, pa.string())
        if first is None or (isinstance(first, int) and -32 <= first < 128):
            packed = msgspec.msgpack.encode(values)[
                1 if len(values) < 16 else 3 if len(values) < 1 << 16 else 5 :
            ]
            if len(packed) == len(values) and not any(empty in packed for empty in _EMPTY):
                codes = np.frombuffer(packed, np.uint8)
                return Coded.of_integers(codes).map(_MSGPACK.__getitem__) if values else None
        kinds = set(map(type, values)) - {type(None)}
        if kinds == {int} or kinds == {float}:
            return pa.array(values, pa.int64() if int in kinds else pa.float64())
    except (TypeError, ValueError, OverflowError, RecursionError):
        pass
    return None


def from_values(values: list[Any]) -> Column:
    kinds = set(map(type, values))
    if Bad not in kinds and (column := uniform(values)) is not None:
        return column
    if len(kinds & {bool, int, float}) < 2 and kinds.isdisjoint({list, dict}):
        return Coded.of(values)
    try:  # True, 1 and 1.0 are one key to a dict, and lists are none
        texts = list(map(repr, values))
    except (RecursionError, ValueError):
        return Coded(values, np.arange(len(values)))
    return Coded.of(texts).map(dict(zip(texts, values, strict=True)).__getitem__)


def distinct(column: Column) -> Coded:
    """The column's distinct values as Python objects."""
    if isinstance(column, Coded):
        return column
    if column.null_count == len(column) > 0 or pa.types.is_null(column.type):
        return nulls(len(column))
    column = with_times_as_text(column)
    if pa.types.is_nested(column.type):
        return distinct(from_values(column.to_pylist(maps_as_pydicts="lossy")))
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    values = column.dictionary.to_pylist()
    if column.null_count:
        return Coded([*values, None], pc.fill_null(column.indices.cast(pa.int32()), len(values)).to_numpy())
    return Coded(values, column.indices.to_numpy())


def with_times_as_text(column: Any) -> Any:
    """At any depth. Python's own times lack the range and the nanoseconds."""
    return with_leaves(column, lambda kind: pa.string() if pa.types.is_temporal(kind) else kind)


def with_leaves(column: Any, convert: Callable[[Any], Any]) -> Any:
    """Cast the plain types in a column, however deep. `convert` is asked about each once, in order."""

    def converted(kind: Any) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(converted(field.type)) for field in kind])
        if pa.types.is_map(kind):
            return pa.map_(converted(kind.key_type), converted(kind.item_type))
        if pa.types.is_nested(kind):
            return kind if (item := converted(kind.value_type)) == kind.value_type else pa.large_list(item)
        return convert(kind)

    return column if (kind := converted(column.type)) == column.type else column.cast(kind)


def nulls(size: int) -> Coded:
    return Coded([None], np.zeros(size, np.intp))


def as_text(column: Column) -> Any | None:
    """The column as Arrow strings, if it holds text."""
    if isinstance(column, Coded):
        return None
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    is_text = column.type in (pa.string(), pa.large_string(), pa.string_view())
    return column.cast(pa.string()) if is_text else None


def matching(text: Any, pattern: str) -> Array:
    found: Array = pc.fill_null(pc.match_substring_regex(text, pattern), False).to_numpy(zero_copy_only=False)
    return found


def read_each(column: Column, read: Callable[[Any], Any]) -> tuple[Coded, Faults]:
    """Read each distinct value once. The rows whose value is `Bad` become faults, and None."""
    coded = distinct(column).map(lambda value: value if isinstance(value, Bad) else read(value))
    if not any(isinstance(value, Bad) for value in coded.values):
        return coded, {}
    rows = np.flatnonzero(coded.where(lambda value: isinstance(value, Bad)))
    faults = dict(zip(rows.tolist(), coded[rows].tolist(), strict=True))
    return coded.map(lambda value: None if isinstance(value, Bad) else value), faults


def fill_rest(result: Array, rest: Array, column: Column, read: Callable[[Any], Any]) -> Faults:
    """Read the rows in `rest`, which the vectorised code left, one value at a time into `result`."""
    if not len(rest):
        return {}
    coded, faults = read_each(column[rest] if isinstance(column, Coded) else column.take(rest), read)
    result[rest] = np.array([value or 0 for value in coded.values], result.dtype).take(coded.codes)
    return {int(rest[row]): reason for row, reason in faults.items()}


def describe(value: Any) -> str:
    return "a list" if isinstance(value, list) else "an object" if isinstance(value, dict) else quote(value)
