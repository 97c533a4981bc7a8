"""A decoded column, before its values mean anything: an Arrow array, or Python values as `Coded`."""

from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any, TypeAlias

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprf.counters.batch import Array, Coded
from streamprf.text import quote

Column: TypeAlias = Any
Faults: TypeAlias = dict[int, str]  # why each of some rows is rejected

# MessagePack writes small integers, booleans and null as one byte each. This gives each byte's value.
_MSGPACK = [*range(128), *[None] * 66, False, True, *[None] * 28, *range(-32, 0)]
_EMPTY = b"\x80\x90\xa0"  # {}, [] and "" are one byte too
_INTEGERS = {1: pa.uint8(), 2: pa.uint16(), 4: pa.uint32(), 8: pa.uint64()}  # by their size in bytes


class Bad(str):
    """Stands in for a value that cannot be read, and says why."""

    __slots__ = ()


def uniform(values: list[Any]) -> Column | None:
    """The column, if its values are all of one plain kind, or null."""
    first = next((value for value in values if value is not None), None)
    with suppress(TypeError, ValueError, OverflowError, RecursionError):
        if not values or isinstance(first, list | dict):
            return None
        if (column := _of_one_width(values)) is not None:
            return column
        if isinstance(first, str):
            return pa.array(values, pa.string())
        kinds = set(map(type, values)) - {type(None)}
        if kinds == {int} or kinds == {float}:
            return pa.array(values, pa.int64() if int in kinds else pa.float64())
    return None


def _of_one_width(values: list[Any]) -> Column | None:
    """MessagePack is the fastest way from a list to bytes, and those are an array if all are as long."""
    size, first = len(values), values[0]
    one = msgspec.msgpack.encode(first)
    if len(one) > 1 and len(one) != len(msgspec.msgpack.encode(values[-1])):
        return None
    packed = msgspec.msgpack.encode(values)[1 if size < 16 else 3 if size < 1 << 16 else 5 :]
    if len(packed) != size * len(one):
        return None
    if len(one) == 1:
        if packed.isascii():  # 0 to 127 stand for themselves
            return _array(pa.int8(), size, packed)
        if any(empty in packed for empty in _EMPTY):
            return None
        return Coded.of_integers(np.frombuffer(packed, np.uint8)).map(_MSGPACK.__getitem__)
    width = len(first.encode()) if isinstance(first, str) else 8 if isinstance(first, float) else 0
    head = len(one) - width  # the bytes that give a value's type and length
    if not width or any(packed[at :: len(one)] != one[at : at + 1] * size for at in range(head)):
        return None
    if isinstance(first, float):
        return _array(pa.float64(), size, np.ndarray(size, ">f8", packed, head, len(one)).astype(float))
    return _texts(np.ndarray(size, f"V{width}", packed, head, len(one)).tobytes(), width)


def _texts(data: bytes, width: int) -> Any:
    return _array(pa.string(), len(data) // width, np.arange(0, len(data) + 1, width, dtype=np.int32), data)


def _array(kind: Any, size: int, *buffers: bytes | Array) -> Any:
    return pa.Array.from_buffers(kind, size, [None, *map(pa.py_buffer, buffers)])


def uniform_lists(values: list[Any]) -> Column | None:
    """The column, if its values are lists of text, lists of integers, or null."""
    if set(map(type, values)) - {type(None)} != {list}:
        return None
    with suppress(TypeError, ValueError):
        return pa.array(values, pa.list_(pa.string()))
    if set(map(type, chain.from_iterable(filter(None, values)))) == {int}:
        with suppress(OverflowError):
            return pa.array(values, pa.list_(pa.int64()))
    return None


def joined(parts: list[Column], sizes: list[int]) -> Column | None:
    """One column after another. None stands for a part, or a whole, in which no row has the column."""
    if len(parts) == 1 or all(part is None for part in parts):
        return parts[0]
    parts = [nulls(size) if part is None else part for part, size in zip(parts, sizes, strict=True)]
    coded = [part for part in parts if isinstance(part, Coded)]
    kinds = {part.type for part in parts if not isinstance(part, Coded)}
    if len(kinds) == 1 and all(value is None for part in coded for value in part.values):
        arrays = (pa.nulls(len(part), *kinds) if isinstance(part, Coded) else part for part in parts)
        return pa.concat_arrays(arrays)
    coded = list(map(distinct, parts))
    values = [value for part in coded for value in part.values]
    if {list, dict}.isdisjoint(map(type, values)):
        table = distinct(from_values(values))
    else:
        table = Coded(values, np.arange(len(values)))
    starts = accumulate((len(part.values) for part in coded), initial=0)
    codes = [table.codes[start:].take(part.codes) for part, start in zip(coded, starts, strict=False)]
    return Coded(table.values, np.concatenate(codes))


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
    if pa.types.is_nested(column.type):
        return distinct(from_values(as_python(column)))
    column = as_dictionary(with_times_as_text(column))
    values = column.dictionary.to_pylist()
    if column.null_count:
        return Coded([*values, None], pc.fill_null(column.indices.cast(pa.int32()), len(values)).to_numpy())
    return Coded(values, column.indices.to_numpy())


def as_dictionary(column: Any) -> Any:
    """Arrow's `dictionary_encode`. Short texts of one length, as most labels are, go faster as integers."""
    if column.type == pa.string() and len(column) and not column.null_count:
        _, offsets, data = column.buffers()
        starts = np.frombuffer(offsets, np.int32, len(column) + 1, 4 * column.offset)
        width = int(starts[1] - starts[0])
        if width in _INTEGERS and (np.diff(starts) == width).all():
            integers = _array(_INTEGERS[width], len(column), data[starts[0] : starts[-1]].to_pybytes())
            found = integers.dictionary_encode()
            texts = _texts(found.dictionary.to_numpy().tobytes(), width)
            return pa.DictionaryArray.from_arrays(found.indices, texts, safe=False)
    return column.dictionary_encode()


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


def as_python(column: Column) -> list[Any]:
    if isinstance(column, Coded):
        return column.tolist()
    return list(with_times_as_text(column).to_pylist(maps_as_pydicts="lossy"))


def is_arrow_list(column: Column) -> bool:
    kinds = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    return not isinstance(column, Coded) and isinstance(column.type, kinds)


def taken(column: Column, rows: Array) -> Column:
    return column[rows] if isinstance(column, Coded) else column.take(rows)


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
    coded, faults = read_each(taken(column, rest), read)
    result[rest] = np.array([value or 0 for value in coded.values], result.dtype).take(coded.codes)
    return {int(rest[row]): reason for row, reason in faults.items()}


def describe(value: Any) -> str:
    return "a list" if isinstance(value, list) else "an object" if isinstance(value, dict) else quote(value)
