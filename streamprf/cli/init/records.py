"""A log's first records as plain Python values, to see how they are built before any column is chosen."""

import csv
import io
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from streamprf.decode.encoding import to_utf8
from streamprf.decode.formats import jsonl, logfmt, parquet
from streamprf.decode.formats.objects import cut_objects
from streamprf.decode.formats.paths import parse_embedded
from streamprf.decode.values.lists import is_list, parse_list
from streamprf.decode.values.tensors import is_tensor, nested
from streamprf.sources.files.streams import FileStream
from streamprf.sources.opening import open_stream
from streamprf.state.format import Layout

_BYTES, _RECORDS, _DEPTH, _WIDTH = 1 << 22, 2000, 6, 2000

Record = dict[str, Any]  # each value under its path, objects as well as what is in them


@dataclass
class Records:
    records: list[Record] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)  # lines that are no record at all
    has_prefix: bool = False  # text stands before some record, and may hold its time

    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for record in self.records for path in record))

    def values(self, path: str) -> list[Any]:
        return [record[path] for record in self.records if record.get(path) is not None]


def first_records(path: str, layout: Layout | None) -> Records:
    found = Records()
    with closing(open_stream(path)) as stream:
        if layout and layout.format == "parquet":
            with parquet.blaming():
                rows = _parquet_rows(stream)
        else:
            head = stream.read(0, _BYTES)
            head = head + b"\n" if len(head) < _BYTES else head[: head.rfind(b"\n") + 1]
            rows = list(islice(_text_rows(to_utf8(head), layout, found), _RECORDS))
    found.records = [dict(islice(flatten(row), _WIDTH)) for row in rows]
    return found


def _parquet_rows(stream: FileStream) -> list[dict[str, Any]]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    columns = {}
    with suppress(pa.ArrowNotImplementedError):
        for batch in islice(ParquetFile(stream.file).iter_batches(_RECORDS, use_threads=False), 1):
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                # A column that cannot be converted matters only if it is chosen later.
                with suppress(ValueError, OverflowError, pa.ArrowException):
                    columns[name] = column.to_pylist(maps_as_pydicts="lossy")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _text_rows(head: bytes, layout: Layout | None, found: Records) -> Iterator[dict[str, Any]]:
    kind = layout.format if layout else "jsonl"
    if layout and kind == "csv":
        with suppress(csv.Error):
            for cells in csv.reader(io.StringIO(head.decode(), newline=""), delimiter=layout.delimiter):
                if len(cells) == len(layout.header) and tuple(cells) != layout.header:
                    yield {name: cell or None for name, cell in zip(layout.header, cells, strict=True)}
        return
    for line in filter(bytes.strip, (cut_objects(head).data if kind == "json" else head).split(b"\n")):
        try:
            yield logfmt.parse_text(line.decode()) if kind == "logfmt" else jsonl.parse_line(line)
            found.has_prefix |= not line.lstrip().startswith(b"{")
        except ValueError:
            if b"{" not in line:
                found.prose.append(line.decode())


def flatten(record: dict[Any, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Tensors and lists of objects are followed, as paths can follow them.

    >>> dict(flatten({"rows": '[{"y": 1}, {"y": 0}]'}))["rows[*].y"]
    [1, 0]
    """
    for key, written in record.items():
        path, value = f"{prefix}{key}", _parsed(written)
        if isinstance(value, list) and value and all(map(is_tensor, value)):
            for position, tensor in enumerate(value):
                yield f"{path}[{position}]", _nested(tensor)
                yield f"{path}[{position}].name", tensor.get("name", "")
            continue
        yield path, _nested(value) if is_tensor(value) else value
        if depth >= _DEPTH or is_tensor(value):
            continue
        if isinstance(value, dict):
            yield from flatten(value, f"{path}.", depth + 1)
        elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            elements = [dict(flatten(each, f"{path}[*].", depth + 1)) for each in value[:_RECORDS]]
            for inner in dict.fromkeys(name for each in elements for name in each):
                if inner.count("[*]") == 1:
                    yield inner, [each.get(inner) for each in elements]


def _parsed(value: Any) -> Any:
    """What a text holds, if that is an object or a list."""
    if isinstance(value, str) and is_list(value.strip()):
        with suppress(ValueError):
            return parse_list(value.strip())
    if isinstance(value, str) and "{" in value:
        with suppress(ValueError):
            return parse_embedded(value)
    return value


class Tensor(list[Any]):
    """The rows of an Open Inference Protocol tensor, whose first axis is always the batch."""


def _nested(tensor: dict[str, Any]) -> Tensor | None:
    return Tensor(rows) if isinstance(rows := nested(tensor, squeeze=True), list) else None
