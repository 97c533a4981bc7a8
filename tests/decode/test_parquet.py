"""The types that only Parquet has."""

import base64
import uuid
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamprf.errors import UserError
from tests.support import cells

IDS = [uuid.UUID(int=number) for number in (0x81, 0x8D, 0x20, 0x09)]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (pa.array([each.bytes for each in IDS], pa.uuid()), pa.array(map(str, IDS))),
        (pa.array([each.bytes for each in IDS], pa.binary(16)), pa.array(map(str, IDS))),
        (
            pa.array([each.bytes[-8:] for each in IDS]),
            pa.array([each.bytes[-8:] for each in IDS], pa.binary(8)),
        ),
        (pa.array([b"a", b"b", b"c", "é".encode()]), pa.array(["a", "b", "c", "é"])),
    ],
    ids=["uuid", "16 bytes", "8 bytes", "text as bytes"],
)
def test_parquet_ids_that_are_bytes_stay_apart(folder, ours, theirs):
    pq.write_table(pa.table({"id": ours, "y_pred": [1, 0, 1, 0]}), folder / "log")
    pq.write_table(pa.table({"id": theirs[::-1], "y_true": [0, 1, 0, 1]}), folder / "truth")
    assert cells(folder.run("log", truth={"paths": ["truth"]}).last) == (2, 0, 0, 2)


def test_parquets_extension_types_are_read(folder):
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([2, 0], pa.int8()))
    documents = pa.array(['{"label": 1}', '{"label": 1}'], pa.json_())
    pq.write_table(pa.table({"y_pred": flags, "doc": documents}), folder / "log")
    assert cells(folder.run("log", columns={"y_true": "doc.label"}).last) == (1, 0, 1, 0)


def test_nanoseconds_and_numbered_maps_in_parquet_are_no_obstacle(folder):
    kind = pa.struct({"y_true": pa.int8(), "y_pred": pa.int8(), "at": pa.timestamp("ns")})
    records = [{"y_true": 1, "y_pred": guess, "at": 1_740_823_200_123_456_789} for guess in (1, 7)]
    table = {
        "one": pa.array(records, kind),
        "many": pa.array([[each] for each in records], pa.list_(kind)),
        "p": pa.array([[(1, 0.25)], [(1, 9.0)]], pa.map_(pa.int32(), pa.float64())),
    }
    pq.write_table(pa.table(table), folder / "log")
    found = folder.call("run", "log").last  # in a process of its own, where Arrow has no pandas to help it
    named = folder.call("run", "log", "--set", "columns={y_true: 'many[0].y_true', score: p.1}").last
    assert [(cells(line), line["rejected"]) for line in (found, named)] == [
        ((1, 0, 0, 0), 1),
        ((0, 0, 1, 0), 1),
    ]


@pytest.mark.parametrize("column", ["ts", "one.at", "many[0]"])
@pytest.mark.parametrize(("int96", "hour"), [(True, "10"), (False, "15")])
def test_int96_times_are_utc_and_other_times_without_a_zone_are_local(folder, column, int96, hour):
    ten = datetime(2025, 3, 1, 10)
    table = pa.table({"y_true": [1], "y_pred": [1], "ts": [ten], "one": [{"at": ten}], "many": [[ten]]})
    pq.write_table(table, folder / "log", use_deprecated_int96_timestamps=int96, store_schema=False)
    line = folder.run("log", input={"timezone": "America/New_York"}, columns={"time": column}).last
    assert line["time"] == f"2025-03-01T{hour}:00:00Z"


def test_an_int96_time_beyond_the_range_of_nanoseconds_does_not_wrap_around(folder):
    table = pa.table({"y_true": [1, 1], "y_pred": [1, 1], "ts": [datetime(2025, 3, 1), datetime(2600, 1, 1)]})
    pq.write_table(table, folder / "log", use_deprecated_int96_timestamps=True)
    assert folder.run("log", columns={"time": "ts"}).last["rejected"] == 1


@pytest.mark.parametrize("kind", [pa.binary(8), pa.binary(16), pa.binary(), pa.string()])
def test_labels_padded_with_nuls_are_text(folder, kind):
    width = 16 if kind == pa.binary(16) else 8
    labels = ["cat", "dog", "x" * width, ""]
    padded = pa.array([label.encode().ljust(width, b"\0") for label in labels]).cast(kind)
    pq.write_table(pa.table({"y_true": padded, "y_pred": [*labels[:3], "cat"]}), folder / "log")
    line = folder.run("log", task="multiclass").last
    assert (list(line["classes"]), line["accuracy"], line["unlabelled"]) == (labels[:3], 1, 1)


def test_small_binary_ids_are_not_taken_for_padded_text(folder):
    ids = pa.array([number.to_bytes(4, "little") for number in (0, 9, 32, 65)], pa.binary(4))
    pq.write_table(pa.table({"id": ids, "y_pred": [1, 0, 1, 0]}), folder / "log")
    pq.write_table(pa.table({"id": ids[::-1], "y_true": [0, 1, 0, 1]}), folder / "truth")
    assert cells(folder.run("log", truth={"paths": ["truth"]}).last) == (2, 0, 0, 2)


def write_with_int128(path, columns):
    """As Polars does: 16 bytes in Parquet, and an integer of 128 bits in the Arrow schema beside it."""
    table = pa.table({"big": pa.array([bytes(16)], pa.binary(16)), **columns})
    narrow, wide = (pa.schema({"big": kind}).serialize().to_pybytes() for kind in (pa.int32(), pa.int64()))
    schema = bytes(128 if ours != theirs else ours for ours, theirs in zip(narrow, wide, strict=True))
    with pq.ParquetWriter(path, table.schema, store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(schema)})
    with pytest.raises(pa.ArrowNotImplementedError):
        pq.ParquetFile(path)


def test_an_int128_column_is_an_obstacle_only_if_it_is_wanted(folder):
    write_with_int128(folder / "log", {"y_true": [1], "y_pred": [0]})
    assert cells(folder.run("log").last) == (0, 0, 1, 0)
    with pytest.raises(UserError, match=r"big.*Int128"):
        folder.run("log", task="multiclass", columns={"y_true": "big"})


def test_an_unreadable_column_does_not_hide_nested_ones(folder):
    broken = pa.array([b"\xff"]).view(pa.string())
    pq.write_table(pa.table({"text": broken, "event": [{"y_true": 1, "y_pred": 0}]}), folder / "log")
    assert cells(folder.run("log").last) == (0, 0, 1, 0)
