"""Parquet, read in batches of only the wanted columns."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from streamprf.decode.formats.delimited import locate
from streamprf.decode.formats.paths import descend_column, nested_paths
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import Steps, Wanted
from streamprf.decode.values.column import Column, with_times_as_text
from streamprf.errors import UserError
from streamprf.state.format import Layout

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
    def __init__(self, file: BinaryIO, wanted: Wanted) -> None:
        from pyarrow.parquet import ParquetFile

        self._file = ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        names = self._file.schema_arrow.names
        nested = () if wanted.recognises(names) else self._nested_paths()
        self.layout = Layout("parquet", wanted.bind(names, nested), tuple(names))

    def _nested_paths(self) -> list[str]:
        for batch in self._file.iter_batches(16, use_threads=False):
            return list(dict.fromkeys(path for row in _as_rows(batch) for path in nested_paths(row)))
        return []

    def tables(self, skip: int) -> Iterator[tuple[Table, Any]]:
        """The rows after the first `skip`, each table with the batch that it came from."""
        header, bound = self.layout.header, self.layout.columns
        places = {role: place for role, name in bound.items() if (place := locate(name, header))}
        names = list(dict.fromkeys(header[index] for index, _ in places.values())) or list(header[:1])
        for whole in self._file.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
            batch, skip = whole.slice(min(skip, len(whole))), max(skip - len(whole), 0)
            if len(batch):
                columns = {role: _at_path(batch[header[at]], steps) for role, (at, steps) in places.items()}
                found = {role: column for role, column in columns.items() if column is not None}
                yield Table(len(batch), found), batch


def row_text(batch: Any, row: int) -> bytes:
    """The wanted cells of a rejected row, as JSON."""
    return json.dumps(_as_rows(batch.slice(row, 1))[0], ensure_ascii=False, default=str).encode()


def _as_rows(batch: Any) -> list[dict[str, Any]]:
    columns = (with_times_as_text(column).to_pylist() for column in batch.columns)
    return [dict(zip(batch.schema.names, row, strict=True)) for row in zip(*columns, strict=True)]


def _at_path(column: Any, steps: Steps) -> Column | None:
    while steps and pa.types.is_struct(column.type) and column.type.get_field_index(str(steps[0])) >= 0:
        column, steps = pc.struct_field(column, str(steps[0])), steps[1:]
    return descend_column(_plain(column), steps)


def _plain(column: Any) -> Any:
    """The column in a type that the readers of values know."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return column.storage.cast(pa.bool_()) if kind == pa.bool8() else _plain(column.storage)
    if pa.types.is_dictionary(kind) and _is_bytes(kind.value_type):
        return _plain(column.dictionary_decode())
    if _is_bytes(kind):
        coded = column.dictionary_encode()
        spell = _as_uuid if kind == pa.binary(16) else _as_text
        return pa.array(map(spell, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    return column.cast(pa.string()) if pa.types.is_decimal(kind) else column


def _is_bytes(kind: Any) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


def _as_uuid(data: bytes) -> str:
    return str(UUID(bytes=data))


def _as_text(data: bytes) -> str:
    """Some writers store text as bytes. Other bytes are spelled in hexadecimal, so that no two become one."""
    with suppress(UnicodeDecodeError):
        if not _CONTROL.search(text := data.decode()):
            return text
    return "0x" + data.hex()
