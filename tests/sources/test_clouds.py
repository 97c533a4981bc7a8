"""Where Cloud Storage and Azure differ from S3, and what a URL must not give away."""

import gzip
import os
from functools import partial

import pytest
from pyarrow import fs

from streamprf.errors import StoreError
from streamprf.sources.objects import failures, source, stores
from tests.bucket import environment
from tests.clouds import AppendBlobs, CloudStorage, store
from tests.support import cells, free_port, jsonl, make_rows, recount

ROWS = make_rows(3000)
SIGNATURE = "dummy-signature"


@pytest.fixture
def google(monkeypatch):
    """Arrow's client may hold the interpreter's lock while it waits, so it runs in a process of its own."""
    with store(CloudStorage) as server:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://{server.address}")
        yield server


@pytest.fixture
def azure(monkeypatch):
    with store(AppendBlobs) as server:
        for name in [name for name in os.environ if name.startswith("AZURE_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", "account")
        monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", f"?sp=rl&sig={SIGNATURE}")
        local = dict.fromkeys(["blob_storage_authority", "dfs_storage_authority"], server.address)
        local |= dict.fromkeys(["blob_storage_scheme", "dfs_storage_scheme"], "http")
        monkeypatch.setattr(fs, "AzureFileSystem", partial(fs.AzureFileSystem, **local))
        monkeypatch.setattr(stores, "_client", stores._client.__wrapped__)  # no client of an earlier test
        monkeypatch.setattr(failures, "PAUSES", ())
        monkeypatch.setattr(source, "PACE", 0)
        yield server


def test_an_object_that_cloud_storage_would_unpack_is_refused_until_it_is_mended(folder, google):
    google.objects["a.gz"], google.metadata["contentEncoding"] = gzip.compress(jsonl(ROWS).encode()), "gzip"
    assert "gs://logs/a.gz: it has Content-Encoding: gzip" in folder.call("run", "gs://logs/", status=1).said
    google.metadata["cacheControl"] = "no-transform"
    assert cells(folder.call("run", "gs://logs/").last) == recount(ROWS)


def test_a_missing_bucket_is_told_from_an_empty_folder(folder, google):
    assert "there is no bucket lgos" in folder.call("run", "gs://lgos/a/", "--follow", status=1).said
    assert "no such object, and none below it" in folder.call("run", "gs://logs/a/", status=1).said


def test_a_missing_container_is_not_waited_for(folder, azure):
    with (
        pytest.raises(StoreError, match="there is no bucket lgos"),
        folder.stepping("abfs://lgos/a/") as follow,
    ):
        follow.poll()


@pytest.mark.parametrize("mark", ["", "?"])
def test_a_token_signs_each_request(folder, azure, monkeypatch, mark):
    monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", f"{mark}sp=rl&sig={SIGNATURE}")
    azure.objects["a/b"] = jsonl(ROWS).encode()
    assert cells(folder.run("abfs://logs/a/").last) == recount(ROWS)
    assert {(query["sp"], query["sig"]) for query in azure.queries} == {("rl", SIGNATURE)}


def test_an_outage_does_not_show_the_token(folder, azure):
    azure.meddle = lambda _: (503, "ServerBusy")
    with pytest.raises(StoreError, match="the store failed") as failure:
        folder.run("abfs://logs/a/")
    assert SIGNATURE not in str(failure.value)


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", f"s3://logs/a?secret_key={SIGNATURE}"),
        ("init", f"s3://logs?endpoint=a&secret_key={SIGNATURE}"),
        ("check", f"s3://key:a/{SIGNATURE}@logs/a"),
        ("run", f"s3://key:{SIGNATURE}@logs/a.yaml"),
        ("run", "a.csv", f"s3://key:{SIGNATURE}@logs/a.yaml"),
        ("run", "--set", f"input.paths=https://127.0.0.1/a?sig={SIGNATURE}"),
    ],
)
def test_a_url_that_holds_a_secret_is_refused_and_not_shown(folder, monkeypatch, arguments):
    for name, value in environment(free_port(), folder.path).items():
        monkeypatch.setenv(name, value)
    assert SIGNATURE not in folder.call(*arguments, status=2).said


def test_a_key_with_two_slashes_is_refused_unless_a_glob_leaves_it_out(folder, google):
    google.objects |= {"a/b.jsonl": jsonl(ROWS[:10]).encode(), "a//c.jsonl": jsonl(ROWS[10:]).encode()}
    said = folder.call("run", "gs://logs/a/", status=1).said
    assert "gs://logs/a//c.jsonl: PyArrow opens no key with two slashes in a row; rename it" in said
    assert folder.call("run", "gs://logs/a/*.jsonl").last["n"] == 10


def test_an_append_blob_is_followed_though_it_grows_at_each_request(folder, azure):
    data = jsonl(ROWS).encode()
    azure.objects["a"] = data[:100_000]

    def append(method):
        azure.objects["a"] = data[: len(azure.objects["a"]) + 7]

    azure.meddle = append
    with folder.stepping("abfs://logs/", state="s.json") as follow:
        follow.follower.poll(scan=True)
        assert follow.loop.stream.status().lines[0]["n"] >= data[:100_000].count(b"\n")
        azure.objects["a"] = data = data[:-1]
        assert cells(follow.poll()) == recount(ROWS[:-1])  # the last line may not be whole yet
    last = folder.run("abfs://logs/", state="s.json").last
    assert (cells(last), last["rejected"]) == (recount(ROWS), 0)
