"""Parquet, read in batches of only the wanted columns."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from streamprf.errors import UserError
from streamprf.inputs.formats.delimited import locate
from streamprf.inputs.formats.layout import Layout
from streamprf.inputs.formats.paths import descend_column, nested_paths
from streamprf.inputs.formats.table import Table
from streamprf.inputs.names import Steps, Wanted
from streamprf.inputs.values.column import Column

MAGIC = b"PAR1"
_BATCH_ROWS = 1 << 16


@contextmanager
def blaming() -> Iterator[None]:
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
        sample = () if wanted.recognises(names) else next(self._file.iter_batches(16, use_threads=False), ())
        nested = dict.fromkeys(
            path for row in (sample and sample.to_pylist()) or () for path in nested_paths(row)
        )
        self.layout = Layout("parquet", wanted.bind(names, nested), tuple(names))

    def tables(self, skip: int) -> Iterator[tuple[Table, Any]]:
        """The rows after the first `skip`, each table with the batch that it came from."""
        header = self.layout.header
        places = {
            role: place for role, name in self.layout.columns.items() if (place := locate(name, header))
        }
        names = list(dict.fromkeys(header[index] for index, _ in places.values())) or list(header[:1])
        for whole in self._file.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
            batch, skip = whole.slice(min(skip, len(whole))), max(skip - len(whole), 0)
            if len(batch):
                columns = {
                    role: _inside(batch[header[index]], steps) for role, (index, steps) in places.items()
                }
                yield (
                    Table(len(batch), {role: each for role, each in columns.items() if each is not None}),
                    batch,
                )


def row_text(batch: Any, row: int) -> bytes:
    """The wanted cells of a rejected row, as JSON."""
    cells = {name: batch[name].slice(row, 1) for name in batch.schema.names}
    record = {
        name: (cell.cast(pa.string()) if pa.types.is_temporal(cell.type) else cell)[0].as_py()
        for name, cell in cells.items()
    }
    return json.dumps(record, ensure_ascii=False, default=str).encode()


def _inside(column: Any, steps: Steps) -> Column | None:
    while steps and pa.types.is_struct(column.type) and column.type.get_field_index(str(steps[0])) >= 0:
        column, steps = pc.struct_field(column, str(steps[0])), steps[1:]
    if pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    return descend_column(column.cast(pa.string()) if pa.types.is_decimal(column.type) else column, steps)
