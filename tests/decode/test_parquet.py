"""The types that only Parquet has."""

import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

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
