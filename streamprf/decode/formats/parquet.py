"""Parquet, read in batches of only the wanted columns."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from os import SEEK_END
from typing import Any, BinaryIO
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from streamprf.decode.formats import headers
from streamprf.decode.formats.paths import descend_column
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import Steps, has_few_values, holds_lists
from streamprf.decode.values.column import Column, as_python, with_leaves, with_times_as_text
from streamprf.errors import UserError
from streamprf.text import quote

MAGIC = b"PAR1"
_BATCH_ROWS = 1 << 16
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


@contextmanager
def blaming() -> Iterator[None]:
    """Report Arrow's errors as a fault of the file."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise UserError(
            f"it cannot be read as Parquet ({error}); it may be damaged or still being written"
        ) from None


class Parquet:
    def __init__(self, file: BinaryIO) -> None:
        from pyarrow.parquet import ParquetFile

        options = {"pre_buffer": False, "buffer_size": 1 << 20, "coerce_int96_timestamp_unit": "us"}
        try:
            self._file, self._has_unknown_type = ParquetFile(file, **options), False
        except pa.ArrowNotImplementedError:
            self._file = ParquetFile(file, metadata=_without_arrow_schema(file), **options)
            self._has_unknown_type = True
        self.header = tuple(self._file.schema_arrow.names)

    def first_records(self, names: Sequence[str], count: int) -> list[dict[str, Any]]:
        """A column that cannot be read is left out: that is a fault only where it is used."""
        columns = {}
        for name in names:
            with suppress(pa.ArrowException, OSError, ValueError, KeyError):
                for batch in islice(self._file.iter_batches(count, columns=[name], use_threads=False), 1):
                    column = _plain(_in_utc(batch[name], self._are_int96(name)), "")
                    columns[name] = as_python(column)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _leaves(self, path: str) -> list[Any]:
        """Parquet's own description of each plain column at or below a path."""
        return [leaf for leaf in self._file.schema if f"{leaf.path}.".startswith(f"{path}.")]

    def _check_type(self, path: str) -> None:
        """Without Arrow's schema, a 128-bit integer would pass for a UUID."""
        if any(leaf.length == 16 and leaf.logical_type.type == "NONE" for leaf in self._leaves(path)):
            raise UserError(
                f"the column {quote(path)} has a type that Arrow cannot read, such as Int128; "
                "write it as Int64 or as text"
            )

    def _values_in_a_row(self, names: list[str]) -> int:
        """The mean length of these columns' lists, where they are longest."""
        metadata, prefixes = self._file.metadata, tuple(f"{name}." for name in names)
        leaves = [at for at, leaf in enumerate(self._file.schema) if leaf.path.startswith(prefixes)]
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        means = [each.column(at).num_values // max(each.num_rows, 1) for each in groups for at in leaves]
        return max([1, *means])

    def _are_int96(self, name: str) -> list[bool]:
        """For each timestamp in a column, whether it has the old type that Spark and Hive write."""
        return [
            leaf.physical_type == "INT96"
            for leaf in self._leaves(name)
            if leaf.physical_type == "INT96" or leaf.logical_type.type == "TIMESTAMP"
        ]

    def tables(self, bound: dict[str, str], skip: int) -> Iterator[tuple[Table, Any]]:
        """These columns in the rows after the first `skip`, each table with the batch that it came from."""
        header, size = self.header, _BATCH_ROWS
        places = headers.places(bound, header)
        names = list(dict.fromkeys(header[index] for index, _ in places.values())) or list(header[:1])
        if self._has_unknown_type:
            for at, steps in places.values():
                self._check_type(".".join(map(str, (header[at], *steps))))
        int96 = {name: self._are_int96(name) for name in names}
        if lists := [header[at] for role, (at, _) in places.items() if holds_lists(role, bound[role])]:
            size = max(min(size, 8 * size // self._values_in_a_row(lists)), 1)
        for whole in self._file.iter_batches(size, columns=names, use_threads=False):
            batch, skip = whole.slice(min(skip, len(whole))), max(skip - len(whole), 0)
            if len(batch):
                cells = {name: _in_utc(batch[name], int96[name]) for name in names}
                columns = {
                    role: at_path(cells[header[at]], steps, role, whole=holds_lists(role, bound[role]))
                    for role, (at, steps) in places.items()
                }
                found = {role: column for role, column in columns.items() if column is not None}
                yield Table(len(batch), found), batch


def _without_arrow_schema(file: BinaryIO) -> Any:
    """The file's metadata, less the Arrow schema that its writer added.

    One type in that schema which Arrow does not know, such as Polars' Int128, makes it refuse the whole file.
    Parquet's own schema is enough, so the entry is renamed in a copy of the footer.
    """
    from pyarrow.parquet import read_metadata

    file.seek(-8, SEEK_END)
    file.seek(-8 - int.from_bytes(file.read(4), "little"), SEEK_END)
    return read_metadata(pa.BufferReader(MAGIC + file.read().replace(b"ARROW:schema", b"ARROW:unused")))


def _in_utc(column: Any, are_int96: list[bool]) -> Any:
    """An INT96 time is an instant in UTC, but Arrow gives it no zone, as if it were a local time."""
    flags = iter(are_int96)

    def zoned(kind: Any) -> Any:
        return pa.timestamp(kind.unit, "UTC") if pa.types.is_timestamp(kind) and next(flags) else kind

    return with_leaves(column, zoned) if any(are_int96) else column


def row_text(batch: Any, row: int) -> bytes:
    """The wanted cells of a rejected row, as JSON."""
    cells = {name: with_times_as_text(batch[name].slice(row, 1))[0].as_py() for name in batch.schema.names}
    return json.dumps(cells, ensure_ascii=False, default=str).encode()


def at_path(column: Any, steps: Steps, role: str, *, whole: bool = False) -> Column | None:
    """Follow a path in an Arrow column."""
    while steps and pa.types.is_struct(column.type) and column.type.get_field_index(str(steps[0])) >= 0:
        column, steps = pc.struct_field(column, str(steps[0])), steps[1:]
    return descend_column(_plain(column, role), steps, whole=whole)


def _plain(column: Any, role: str) -> Any:
    """The column in a type that the readers of values know."""
    kind = column.type
    if kind == pa.uuid():
        return _spelled(column.storage, _as_uuid)
    if isinstance(kind, pa.BaseExtensionType):
        return column.storage.cast(pa.bool_()) if kind == pa.bool8() else _plain(column.storage, role)
    if pa.types.is_dictionary(kind) and _is_bytes(kind.value_type):
        return _plain(column.dictionary_decode(), role)
    if _is_bytes(kind):
        return _spelled(column, partial(_as_text, role=role, may_be_uuid=kind == pa.binary(16)))
    if kind in (pa.string(), pa.large_string()) and has_few_values(role):
        return pc.ascii_rtrim(column, "\0")
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    return column.cast(pa.string()) if pa.types.is_decimal(kind) else column


def _is_bytes(kind: Any) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


def _spelled(column: Any, spell: Callable[[bytes], str]) -> Any:
    coded = column.dictionary_encode()
    return pa.array(map(spell, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _as_uuid(data: bytes) -> str:
    return str(UUID(bytes=data))


def _as_text(data: bytes, role: str, *, may_be_uuid: bool) -> str:
    """Some writers store text as bytes, padded with NULs to a fixed width. Other bytes are spelt out."""
    with suppress(UnicodeDecodeError):
        text = (data.rstrip(b"\0") if len(data) > 1 else data).decode()
        # An id that is a small number in binary also ends in NULs, and no two ids may become one.
        is_number = role == "id" and data.endswith(b"\0") and (not text or text != text.strip())
        if not is_number and not _CONTROL.search(text):
            return text
    return _as_uuid(data) if may_be_uuid else "0x" + data.hex()
