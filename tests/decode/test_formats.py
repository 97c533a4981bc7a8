"""However a log was saved, it gives the result of the clean one."""

import bz2
import csv
import gzip
import io
import json
import lzma
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamprf.errors import UserError
from streamprf.sources.files import reader
from tests.support import Folder, as_csv, cells, jsonl, make_rows, recount

ROWS = [row | {"model": row["model"].replace("new", "né")} for row in make_rows(120)]
JSON, CSV = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS), as_csv(ROWS)
HEADER, BODY = CSV.split("\n", 1)
JOB = {"every": "1m", "windows": ["all", 25], "group_by": ["model"]}


def each(render):
    return "".join(render(row) + "\n" for row in ROWS)


def renamed(rows, *names):
    usual = {"label": "y_true", "pred": "y_pred", "time": "ts"}
    return as_csv([{name: row[usual.get(name, name)] for name in names} for row in rows])


def parquet(rows, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer, **options)
    return buffer.getvalue()


VARIANTS = {
    "csv": CSV,
    **{
        f"{kind} in {code}": text.encode(code)
        for kind, text in (("csv", CSV), ("json", JSON))
        for code in ("utf-8-sig", "utf-16", "utf-32", "cp1252")
    },
    "csv in utf-16-be": ("\ufeff" + CSV).encode("utf-16-be"),
    **{
        f"{kind} ending {end!r}": text.replace("\n", end)
        for kind, text in (("csv", CSV), ("json", JSON))
        for end in ("\r\n", "\r", "\r\r\n", "\n\n")
    },
    **{f"split at {mark!r}": as_csv(ROWS, delimiter=mark) for mark in ";\t|"},
    "no last line end": CSV.rstrip(),
    "all quoted": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "spaces before quotes": as_csv(ROWS, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "spaces": CSV.replace(",", " , "),
    "sep line": "sep=^\n" + as_csv(ROWS, delimiter="^"),
    "titles": "Export, March\n,,,,\n\n" + CSV,
    "header in capitals": HEADER.upper() + "\n" + BODY,
    "empty rows": CSV.replace("\n", "\n,,,,\n \n", 30),
    "repeated headers": as_csv(ROWS[:50]) + "\ufeff" + as_csv(ROWS[50:]),
    "header changes order": as_csv(ROWS[:50]) + as_csv([dict(reversed(row.items())) for row in ROWS[50:]]),
    "header gains a column": as_csv(ROWS[:50]) + as_csv([{"extra": 1, **row} for row in ROWS[50:]]),
    "header renames columns": as_csv(ROWS[:50]) + renamed(ROWS[50:], "pred", "label", "id", "model", "time"),
    "header as a comment": "# " + as_csv([{"y_true": row["y_true"]} | row for row in ROWS]),
    "a markdown table": "".join(
        f"| {line.replace(',', ' | ')} |\n" for line in [HEADER, "---,---,:--,---,---", *BODY.splitlines()]
    ),
    "rows end in a delimiter": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "header ends in a delimiter": HEADER + ",\n" + BODY,
    "quoted line ends": as_csv([{"note": 'a\n1,1,1,1,1,1\n"b"\r\n', **row} for row in ROWS]),
    "a quote inside a bare cell": "note," + CSV.replace("\n", '\n5" disk,', len(ROWS)),
    "gzip": gzip.compress(CSV.encode()),
    "two gzip members": gzip.compress(JSON[:999].encode()) + gzip.compress(JSON[999:].encode()),
    "gzip of utf-16": gzip.compress(CSV.encode("utf-16")),
    "zstd": pa.compress(JSON.encode(), "zstd", asbytes=True),
    "xz": lzma.compress(JSON.encode()),
    "bzip2": bz2.compress(JSON.encode(), 3),
    "array": json.dumps([row | {"note": '}{"\\'} for row in ROWS]),
    "indented array": json.dumps([row | {"deep": {"list": [{}]}} for row in ROWS], indent=2),
    "indented objects": each(lambda row: json.dumps(row, indent=1)),
    "logging prefix": each(
        lambda row: f"2025-03-01 10:00:00,123 [INFO] {{worker}} served: {json.dumps(row)}"
    ),
    "container prefix": each(lambda row: f"2025-03-01T10:00:00.1Z stdout F {json.dumps(row)}"),
    "NaN elsewhere": each(lambda row: json.dumps(row | {"loss": float("nan")})),
    "keys change case": jsonl(ROWS[:99])
    + jsonl({key.upper(): value for key, value in row.items()} for row in ROWS[99:]),
    "values as text": jsonl({key: f" {value}" for key, value in row.items()} for row in ROWS),
    "NUL padding": "\0" * 5000 + jsonl(ROWS[:9]) + "\0" * 99 + jsonl(ROWS[9:]),
    "logfmt": each(
        lambda row: 'INFO msg="y_true=9 \\"x\\"" ' + " ".join(f"{key}={value}" for key, value in row.items())
    ),
    "logfmt from Python's logging": each(
        lambda row: "INFO:app.serve:" + " ".join(f"{key}={row[key]}" for key in reversed(row))
    ),
    "quoted logfmt": each(lambda row: " ".join(f'{key}="{value}"' for key, value in row.items())),
    "parquet": parquet(ROWS, row_group_size=50),
    "typed parquet": parquet(
        [
            row
            | {
                "ts": datetime.fromtimestamp(row["ts"], UTC),
                "y_true": bool(row["y_true"]),
                "y_pred": float(row["y_pred"]),
            }
            for row in ROWS
        ]
    ),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    result = Folder(tmp_path_factory.mktemp("clean")).read(JSON, **JOB)
    assert cells(result.last) == recount(ROWS)
    return result.lines


@pytest.mark.parametrize("block", [97, reader.BLOCK])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_log(folder, clean, variant, block):
    folder.block = block
    assert folder.read(VARIANTS[variant], **JOB).lines == clean


@pytest.mark.parametrize(
    "variant", [name for name in VARIANTS if isinstance(VARIANTS[name], str) or "utf" in name]
)
def test_a_variant_may_arrive_in_pieces(folder, variant):
    data = VARIANTS[variant] if isinstance(VARIANTS[variant], bytes) else VARIANTS[variant].encode()
    data += b"\n" if variant == "no last line end" else b""
    with folder.stepping("log") as follow:
        for start in range(0, len(data), 211):
            folder.append("log", data[start : start + 211])
            line = follow.poll()
    assert (cells(line), line["rejected"], line["unlabelled"]) == (recount(ROWS), 0, 0)


@pytest.mark.parametrize("variant", ["csv in utf-16", "zstd", "parquet", "indented array"])
def test_a_variant_may_come_through_a_pipe(folder, variant):
    assert cells(folder.call("run", "-", stdin=VARIANTS[variant]).last) == recount(ROWS)


@pytest.mark.parametrize(
    ("log", "columns"),
    [
        (jsonl({"log": json.dumps(row) + "\n", "time": 1} for row in ROWS), {}),
        (
            jsonl({"log": f"INFO {json.dumps(row)}"} for row in ROWS),
            {"y_true": "log.y_true", "y_pred": "LOG.Y_pred"},
        ),
        (
            jsonl({"a.b": row["y_true"], 'say "x"': [0, row]} for row in ROWS),
            {"y_true": "a.b", "y_pred": 'say "x"[-1].y_pred'},
        ),
        (
            as_csv([{"label": row["y_true"], "out": json.dumps([row])} for row in ROWS]),
            {"y_pred": "out[0].y_pred"},
        ),
        (
            parquet([{"in": row, "out": [row]} for row in ROWS]),
            {"y_true": "in.y_true", "y_pred": "out[0].y_pred"},
        ),
    ],
    ids=["docker", "prefix in a string", "odd keys", "json in csv", "parquet"],
)
def test_paths_lead_into_nested_values(folder, log, columns):
    assert cells(folder.read(log, columns=columns).last) == recount(ROWS)


@pytest.mark.parametrize("variant", ["gzip", "zstd", "parquet"])
def test_a_binary_file_that_is_cut_short_is_refused(folder, variant):
    with pytest.raises(UserError, match=r"log: .*(stops short|Parquet)"):
        folder.read(VARIANTS[variant][:-30])


@pytest.mark.parametrize("variant", ["gzip", "zstd", "parquet"])
def test_a_follow_waits_for_a_binary_file_to_be_whole(folder, variant):
    with folder.stepping(folder.write("log", VARIANTS[variant][:-30])) as follow:
        follow.poll()
        folder.append("log", VARIANTS[variant][-30:])
        assert cells(follow.poll()) == recount(ROWS)


@pytest.mark.parametrize("filling", [b"a", b"\0", b"\n"])
def test_a_compression_bomb_is_refused(folder, monkeypatch, filling):
    monkeypatch.setattr(reader, "_MOST_BARREN", 1 << 20)
    with pytest.raises(UserError, match="compression bomb"):
        folder.read(gzip.compress(JSON.encode() + filling * 5_000_000), limits={"line_bytes": 1000})


def test_labels_in_an_unknown_encoding_stay_apart(folder):
    log = "y_true,y_pred\nメ,ロ\n".encode("shift_jis")  # they differ in a byte that Windows-1252 lacks
    assert folder.read(log, task="multiclass").last["accuracy"] == 0


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", [CSV, JSON], ids=["csv", "json"])
def test_a_wide_encoding_without_its_mark_is_refused(folder, text, encoding):
    with pytest.raises(UserError, match="without a byte order mark; save it as UTF-8"):
        folder.read(text.encode(encoding))
