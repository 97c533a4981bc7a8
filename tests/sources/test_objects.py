"""Objects count as the same bytes in files do, and each of them once."""

import bz2
import gzip
import json
import lzma
import os
import random
import shutil
import socket
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain, pairwise

import pyarrow as pa
import pytest
import yaml

from streamprf.errors import StoreError, UserError
from streamprf.runner.parallel import Workers
from streamprf.sources.objects import failures, listing, source
from tests.bucket import SECRET, Bucket, Relay, environment, minio
from tests.support import ROOT, as_csv, cells, free_port, jsonl, make_rows, recount, until

ROWS = make_rows(3000)
JOB = {"every": "10m", "windows": ["all", "20m"], "group_by": ["model"]}
BUSY = 503, "SlowDown"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with minio(tmp_path_factory.mktemp("minio")) as port:
        yield port


@pytest.fixture
def bucket(server, monkeypatch, tmp_path):
    with Relay(server) as relay:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in environment(relay.server_port, tmp_path).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(failures, "PAUSES", (0, 0))
        monkeypatch.setattr(source, "PACE", 0)
        yield Bucket(f"b{uuid.uuid4().hex}", server, relay)
        relay.shutdown()


def padded(rows, width=200):
    rng = random.Random(0)
    return [row | {"note": rng.randbytes(width // 2).hex()} for row in rows]


def is_later_range(headers):
    return int(headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")[0]) > 200_000


CONTENTS = {
    "a.jsonl": lambda rows: jsonl(rows).rstrip(),
    "a.csv": lambda rows: rows,
    "a.json": lambda rows: json.dumps(rows, indent=1),
    "a.log": lambda rows: "".join(" ".join(f"{k}={v}" for k, v in row.items()) + "\n" for row in rows),
    "a.parquet": lambda rows: rows,
    "wide.txt": lambda rows: as_csv(rows).encode("utf-16"),
    "a.gz": lambda rows: gzip.compress(jsonl(rows).encode()),
    "a.bz2": lambda rows: bz2.compress(as_csv(rows).encode()),
    "a.xz": lambda rows: lzma.compress(as_csv(rows).encode(), preset=0),
    "a b+ü%20[1].zst": lambda rows: pa.compress(jsonl(rows).encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("key", CONTENTS)
def test_an_object_gives_the_snapshots_of_a_file(folder, bucket, key):
    folder.block = 50_000
    result = folder.run(bucket.put(key, CONTENTS[key](padded(ROWS))), **JOB)
    assert (result.out, "warning" in result.said) == (folder.read(ROWS, **JOB).out, False)
    assert cells(result.last) == recount(ROWS)


@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("", 31),
        ("/logs", 15),
        ("/logs/", 15),
        ("/logs/*", 8),
        ("/logs/day=*/*.csv", 3),
        ("/logs/day=*/", 7),
        ("/**/*.jsonl", 28),
        ("/logs/day=[2]/**", 6),
    ],
)
def test_folders_and_globs_pass_over_scaffolding(folder, bucket, path, count):
    keys = ["logs/day=1/a.csv", "logs/day=2/a.csv", "logs/day=2/x/a.jsonl", "logs/a.jsonl", "logs2/a.jsonl"]
    for power, key in enumerate(keys):
        bucket.put(key, ROWS[: 2**power])
    for key in "logs/_SUCCESS", "logs/day=1/_temporary/a.jsonl", "logs/day=2/.a.csv":
        bucket.put(key, ROWS[:100])
    bucket.put("logs/empty", "")
    assert folder.run(bucket.url + path).last["n"] == count


def test_hive_partitions_over_several_pages(folder, bucket):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda at: bucket.put(f"t/day={at % 3}/{at}", [ROWS[at]] if at % 10 == 9 else ""), range(1100)
            )
        )
    lines = folder.run(f"{bucket.url}/t/", f"{bucket.url}/t/day=1/", group_by=["day"]).lines
    assert any("continuation-token" in path for path in bucket.relay.listings())
    expected = [ROWS[9:1100:10], *(ROWS[first:1100:30] for first in (9, 19, 29))]
    assert list(map(cells, lines)) == list(map(recount, expected))


def test_parquet_is_read_by_column(folder, bucket):
    assert cells(folder.run(bucket.put("a.parquet", padded(ROWS, 2000))).last) == recount(ROWS)
    assert bucket.relay.sent < 0.1 * 2000 * len(ROWS)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_repeated_run_asks_only_for_objects_that_are_new_or_changed(folder, bucket, jobs):
    def run():
        bucket.relay.requests.clear()
        with ThreadPoolExecutor(jobs) as pool:
            return folder.run(bucket.url, state="s.json", workers=Workers(pool, jobs) if jobs > 1 else None)

    (
        bucket.put("b", ROWS[:10]),
        bucket.put("c", ROWS[10:20]),
        bucket.put("d", ""),
        bucket.put("e", ROWS[50:90]),
    )
    bucket.put("e.gz", packed(ROWS[50:90]))
    run()
    bucket.put("a", ROWS[20:30]), bucket.put("d", ROWS[30:40]), bucket.put("c", ROWS[40:50])
    assert cells(run().last) == recount(ROWS[:90])
    assert {path[-1] for path in bucket.relay.fetched()} == {"a", "c", "d"}
    bucket.delete("b")
    run()
    bucket.put("b", ROWS[:10])
    assert (run().last["n"], folder.last_host.terminal.said) == (90, "")
    assert (run().last["n"], len(bucket.relay.requests)) == (90, 1)


def packed(rows):
    return gzip.compress(jsonl(rows).encode())


def become(bucket, before, after):
    for key in before.keys() - after.keys():
        bucket.delete(key)
    for key, content in after.items():
        bucket.put(key, content)


A, B, C = ROWS[:1000], ROWS[1000:1100], ROWS[1100:1200]
HISTORIES = {
    "grown": [{"a": A}, {"a": A + B}, {"a": A + B + C}],
    "grown from a few rows": [{"a.csv": A[:2]}, {"a.csv": A + B + C}],
    "grown from half a line": [{"a": jsonl(A + B)[:-20]}, {"a": A + B + C}],
    "packed and grown": [{"a.gz": packed(A)}, {"a.gz": packed(A + B + C)}],
    "moved": [{"new/a": A, "b.parquet": B}, {"done/x": A + C, "done/y.parquet": B}],
    "moved after a pause": [{"a": A, "b": B}, {"b": B}, {"b": B, "c": A + C}],
    "packed": [{"a": A}, {"a": A + B, "a.gz": packed(A + B)}, {"a.gz": packed(A + B), "c": C}],
    "rotated": [{"a.log": A}, {"a.log": A, "a.log.1": A + B}, {"a.log": C, "a.log.1": A + B}],
    "only a beginning for a while": [{"a": A + B}, {"a": A}, {"a": A + B + C}],
    "a beginning under another name": [{"a": A + B + C}, {"a": A + B + C, "sample": A}],
    "an array saved again": [{"a.json": json.dumps(rows, indent=1)} for rows in (A[:20], A, A + B + C)],
    "other content": [{"a": A, "b.parquet": B[:50]}, {"a": C, "b.parquet": B[50:]}],
}


@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_each_line_counts_once_whatever_becomes_of_its_object(folder, bucket, history):
    for before, after in pairwise([{}, *history]):
        become(bucket, before, after)
        result = folder.run(bucket.url, state="s.json")
    assert (cells(result.last), result.last["rejected"]) == (recount(A + B + C), 0)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a": A, "b": B}, {"day": A + B}),
        ({"a.parquet": A, "b.parquet": B}, {"day.parquet": A + B}),
        ({"day.parquet": A}, {"day.parquet": A + B}),
        ({"day": A}, {"day": A[:500] + B + A[500:]}),
        ({"before": A}, {"before": A, "day": A + B}),
    ],
    ids=["joined", "compacted", "a table with more rows", "changed in the middle", "cumulative"],
)
def test_an_object_that_would_repeat_rows_is_refused(folder, bucket, before, after):
    become(bucket, {}, before)
    folder.run(bucket.url, state="s.json")
    become(bucket, before, after)
    with pytest.raises(UserError, match=f"{bucket.url}/day.* would count twice"):
        folder.run(bucket.url, state="s.json")


def test_alike_objects_under_unrelated_names_all_count(folder, bucket):
    for number, key in enumerate(["eu", "us"], 1):
        bucket.put(f"{key}.csv", "y_true,y_pred\n1,1\n"), bucket.put(f"{key}.jsonl", B)
        assert folder.run(bucket.url, state="s.json").last["n"] == 101 * number


def test_many_objects_keep_the_state_small(folder, bucket):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda at: bucket.put(f"part-{at}.jsonl", ROWS[at : at + 10]), range(0, 3000, 10)))
    assert cells(folder.run(bucket.url, state="s.json").last) == recount(ROWS)
    assert (folder / "s.json").stat().st_size < 400 * 300


def numbered(start, stop):
    return [{"id": n, "y_true": n % 2, "y_pred": n % 3 % 2, "note": "x" * 150} for n in range(start, stop)]


# The release had finished a and b, left out the last 30 rows of c, which had grown, and begun d.
RELEASED = {
    f"{key}.jsonl": numbered(*span)
    for key, span in {"a": (0, 100), "b": (1000, 1500), "c": (2000, 2080), "d": (3000, 6000)}.items()
}


@pytest.fixture
def released(bucket, server, folder):
    shutil.copy(ROOT / "tests/sources/samples/v1/objects.json", folder / "s.json")
    old = Bucket("released", server, bucket.relay)
    old.empty()
    become(old, {}, RELEASED)
    return old


def test_objects_that_the_release_counted_carry_on(folder, released):
    released.delete("a.jsonl"), released.put("done/x.jsonl", RELEASED["a.jsonl"])
    released.put("b.jsonl", numbered(1000, 1600))
    rows = [*chain(*RELEASED.values()), *numbered(1500, 1600)]
    assert cells(folder.run(released.url, state="s.json").last) == recount(rows)
    released.put("done/x.jsonl", numbered(0, 110))
    assert cells(folder.run(released.url, state="s.json").last) == recount(rows + numbered(100, 110))


def test_an_unchanged_object_of_the_release_needs_no_request(folder, released, monkeypatch):
    saved = json.loads((folder / "s.json").read_text().splitlines()[0])["checkpoint"]["sides"][0]["objects"]
    times, stamp_at = {url: each[1] for url, each in saved["done"].items()}, listing.stamp_at
    monkeypatch.setattr(
        listing, "stamp_at", lambda url, size, time: stamp_at(url, size, times.get(url, time))
    )
    for _ in range(2):
        assert cells(folder.run(released.url, state="s.json").last) == recount([*chain(*RELEASED.values())])
    assert {path[-7:] for path in released.relay.fetched()} == {"c.jsonl", "d.jsonl"}


@pytest.mark.parametrize(
    ("key", "content"),
    [("a.jsonl", numbered(1, 200)), ("a.jsonl.gz", packed(numbered(0, 100))), ("day", numbered(0, 200))],
    ids=["overwritten", "packed", "joined"],
)
def test_an_object_of_the_release_that_cannot_be_told_is_refused(folder, released, key, content):
    released.delete("a.jsonl"), released.put(key, content)
    with pytest.raises(UserError, match=f"cannot tell which rows of {released.url}/{key} are new"):
        folder.run(released.url, state="s.json")


@pytest.mark.parametrize("key", ["a.jsonl", "a.parquet"])
def test_two_versions_of_an_object_are_never_mixed(folder, bucket, key):
    new = padded([row | {"y_pred": 1 - row["y_pred"]} for row in ROWS])

    def overwrite(method, path, headers):
        if is_later_range(headers):
            bucket.relay.meddle = lambda *_: None
            bucket.put(key, new)

    bucket.relay.meddle, folder.block = overwrite, 50_000
    result = folder.run(bucket.put(key, padded(ROWS)))
    if key == "a.parquet":  # its footer comes before any row
        assert cells(result.last) == recount(new)
    else:
        old = result.last["n"] - len(new)
        assert (f"replaced after {old:,} of its rows" in result.said, 0 < old < len(ROWS)) == (True, True)
        assert cells(result.last) == recount(ROWS[:old] + new)


def test_an_object_that_is_deleted_after_the_listing_is_told_of(folder, bucket):
    bucket.put("a", ROWS[:10]), bucket.put("b", ROWS[10:30])
    bucket.relay.meddle = lambda method, path, _: bucket.delete("a") if path.endswith("/a") else None
    result = folder.run(bucket.url)
    assert (result.last["n"], f"{bucket.url}/a was deleted" in result.said) == (20, True)


def test_an_archive_that_stops_short_can_be_uploaded_again(folder, bucket):
    whole = packed(padded(ROWS))
    url = bucket.put("a.gz", whole[:-100_000])
    with pytest.raises(UserError, match=r"a\.gz: the compressed data stops short"):
        folder.run(url)
    assert "its compressed data stops short" in folder.run(url, state="s.json").said
    assert cells(folder.run(bucket.put("a.gz", whole), state="s.json").last) == recount(ROWS)


def test_a_failed_request_is_retried(folder, bucket):
    failures_left = [BUSY] * 4  # more than the client's own tries
    bucket.relay.meddle = lambda _, __, headers: (
        is_later_range(headers) and failures_left and failures_left.pop()
    )
    folder.block = 50_000
    assert cells(folder.run(bucket.put("a", padded(ROWS))).last) == recount(ROWS)
    assert not failures_left


@pytest.mark.parametrize("key", ["b.csv", "b.parquet"])
def test_a_lasting_failure_loses_nothing(folder, bucket, key, monkeypatch):
    monkeypatch.setattr(failures, "PAUSES", ())
    folder.block = 50_000
    bucket.put("a", ROWS[:100]), bucket.put(key, padded(ROWS[100:]))
    bucket.relay.meddle = lambda _, __, headers: is_later_range(headers) and BUSY
    with pytest.raises(StoreError, match=f"cannot read {bucket.url}/{key}: the store failed"):
        folder.run(bucket.url, state="s.json")
    bucket.relay.meddle = lambda *_: None
    assert cells(folder.run(bucket.url, state="s.json").last) == recount(ROWS)


@pytest.mark.parametrize("restart", [False, True])
def test_a_follow_waits_out_a_failure_in_mid_object(folder, bucket, monkeypatch, restart):
    monkeypatch.setattr(failures, "PAUSES", ())
    bucket.put("a.csv", padded(ROWS))
    bucket.relay.meddle = lambda _, __, headers: is_later_range(headers) and BUSY
    with folder.stepping(bucket.url, state="s.json") as follow:
        follow.follower.poll(scan=True)
        follow.loop.checkpoint(force=True)
        assert "trying again" in follow.terminal.said
        assert 0 < follow.loop.stream.status().lines[0]["n"] < len(ROWS)
        bucket.relay.meddle = lambda *_: None
        assert restart or cells(follow.poll()) == recount(ROWS)
    assert cells(folder.run(bucket.url, state="s.json").last) == recount(ROWS)


@pytest.mark.parametrize("path", ["/a", "/"])
def test_each_refusal_has_its_message(folder, bucket, monkeypatch, path):
    def said(url, command="run"):
        text = folder.call(command, url if command == "init" else folder.configure(url), status=1).said
        assert SECRET not in text
        return text

    bucket.put("a", ROWS[:5])
    assert "no such object, and none below it" in said(f"{bucket.url}/nothing{path}")
    assert "there is no bucket absent" in said(f"s3://absent{path}", "check")
    bucket.relay.meddle = lambda *_: (403, "AccessDenied")
    assert "permission denied" in said(bucket.url + path, "init")
    bucket.relay.meddle = lambda *_: None
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"not-{SECRET}")
    assert "does not accept the credentials" in said(bucket.url + path)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID"), monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "no credentials were found" in said(bucket.url + path)


def test_a_key_in_a_url_is_refused_and_not_shown(folder, bucket):
    said = folder.call("run", f"s3://key:{SECRET}@{bucket.name}/a", status=2).said
    assert ("in the environment" in said, SECRET in said) == (True, False)


def test_a_follow_lists_at_its_pace(folder, bucket, monkeypatch):
    monkeypatch.setattr(source, "PACE", 3600)
    bucket.put("a", ROWS[:10])
    with folder.stepping(bucket.url) as follow:
        assert [follow.poll()["n"] for _ in range(5)] == [10] * 5
    assert len(bucket.relay.listings()) == 1


def test_a_follows_backlog_gives_the_snapshots_of_a_file(folder, bucket):
    job = {"every": "10m", "windows": ["all", "20m"]}
    with folder.stepping(bucket.url, outputs=["out.jsonl"], **job) as follow:
        for rows in ROWS[:1500], ROWS[1500:]:
            for part in range(3):  # each spans all of the time
                bucket.put(f"part={part}/{len(rows)}-{rows[0]['id']}", rows[part::3])
            follow.poll()
    expected = [line for line in folder.read(ROWS, **job).lines if not line["final"]]
    found = folder.periodic()
    assert (found, len(expected) - len(found) <= 2) == (expected[: len(found)], True)


def test_each_row_counts_once_through_kills(folder, bucket):
    config = folder.configure(bucket.url, state="s.json", every=100, outputs=["out.jsonl"])
    for start in range(0, 3000, 1000):
        bucket.put(f"{start}.csv", padded(ROWS[start : start + 1000]))
        with folder.process("run", config, "--follow"):
            until(lambda start=start: len(folder.periodic()) > start // 100)
    folder.call("run", config)
    assert list(map(cells, folder.periodic())) == [recount(ROWS[:end]) for end in range(100, 3001, 100)]


def test_init_and_check_with_labels_in_a_bucket(folder, bucket):
    bucket.put("scored/day=1/a.parquet", [{"id": row["id"], "y_pred": row["y_pred"]} for row in ROWS])
    labels = bucket.put("labels.csv", [{"id": row["id"], "y_true": row["y_true"]} for row in ROWS])
    folder.write("c.yaml", folder.call("init", f"{bucket.url}/scored/", "--truth", labels).out)
    assert yaml.safe_load((folder / "c.yaml").read_text())["truth"]["paths"] == [labels]
    assert "its folders give: day=1" in folder.call("check", "c.yaml").out
    assert cells(folder.call("run", "c.yaml").last) == recount(ROWS)


def test_a_merge_refuses_an_object_that_two_shards_read(folder, bucket):
    for name, rows in ("a", ROWS[:10]), ("b", ROWS[10:20]):
        folder.run(bucket.put(name, rows), state=f"{name}.json")
    folder.run(f"{bucket.url}/[b]", state="c.json")
    assert "both read" not in folder.call("merge", "a.json", "b.json").said
    assert f"both read {bucket.url}/b" in folder.call("merge", "b.json", "c.json", status=1).said


def test_workers_give_the_serial_result(folder, bucket, tmp_path_factory):
    spoilt = [row | {"y_pred": "?"} if at % 500 == 7 else row for at, row in enumerate(ROWS)]
    bucket.put("large.csv", padded(spoilt, 2000))
    bucket.put("a.parquet", ROWS), bucket.put("a.gz", gzip.compress(jsonl(spoilt).encode()))
    config = folder.configure(bucket.url, input={"rejects": "bad"}, **JOB)
    expected = folder.call("run", config).out, folder.lines("bad")
    assert (folder.call("run", config, "--jobs", 2).out, folder.lines("bad")) == expected

    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address = f"tcp://127.0.0.1:{port}"
    with Relay(bucket.relay.target) as theirs, ExitStack() as stack:
        stack.callback(theirs.shutdown)
        home = tmp_path_factory.mktemp("worker")
        options = {"command": dask, "cwd": home, "env": os.environ | environment(theirs.server_port, home)}
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        stack.enter_context(folder.process("scheduler", "--port", port, *local, **options))
        stack.enter_context(
            folder.process("worker", address, "--no-nanny", "--nthreads", 2, *local, **options)
        )
        until(lambda: is_listening(port))
        bucket.relay.sent = 0
        assert (folder.call("run", config, "--scheduler", address).out, folder.lines("bad")) == expected
        assert bucket.relay.sent < 2000 * len(ROWS) / 2 < theirs.sent  # the workers did the reading
        theirs.meddle = lambda *_: (403, "AccessDenied")
        assert (
            "a worker cannot read s3://" in folder.call("run", config, "--scheduler", address, status=1).said
        )


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_shipped_config(folder, bucket):
    shutil.copy(ROOT / "configs/s3.yaml", folder.path)
    bucket.put("day=1/a.parquet", ROWS)
    folder.call("run", "s3.yaml", bucket.url)
    assert cells(next(line for line in folder.lines("snapshots.jsonl") if line["final"])) == recount(ROWS)
