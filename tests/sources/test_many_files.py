"""Among many files most are not polled, and a repeated run may skip them all. No change may be missed."""

import glob
import itertools
import os
import random
import time

import msgspec
import pytest

from streamprf.errors import UserError
from streamprf.sources.files import packing
from streamprf.sources.files.patterns import Pattern
from streamprf.sources.files.scanner import Scanner
from streamprf.sources.files.watching import AWAKE
from streamprf.state import document, overlap
from streamprf.state.format import PackedLogs
from tests.support import ROOT, jsonl, make_rows, until

FILES = AWAKE + 40


def fill(folder, name="logs/part-{}.jsonl", files=FILES):
    for number in range(files):
        (folder / name.format(number)).parent.mkdir(parents=True, exist_ok=True)
        folder.write(name.format(number), [{"id": number, "y_true": 1, "y_pred": 1}])


def reach(follow, events):
    """Poll as a follow does between its full scans."""

    def count():
        follow.follower.poll(scan=False)
        return follow.loop.stream.status().lines[0]["n"]

    until(lambda: count() >= events)
    assert count() == events


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("logs/*.jsonl", "logs/part-{}.jsonl", "logs/new.jsonl"),
        ("logs/*/in/*.jsonl", "logs/{}/in/a.jsonl", "logs/new/in/a.jsonl"),
        ("logs/**/*.jsonl", "logs/a/{}/a.jsonl", "logs/a/0/b.jsonl"),
        ("logs", "logs/day={}/a.jsonl", "logs/day=0/b.jsonl"),
    ],
)
def test_a_follow_sees_new_files_and_lines_without_a_full_scan(folder, pattern, old, new):
    fill(folder, old)
    with folder.stepping(pattern, state="state") as follow:
        assert follow.poll()["n"] == FILES
        assert len(follow.loop.sources[0].partitions()) < FILES
        (folder / new).parent.mkdir(parents=True, exist_ok=True)
        folder.write(new, make_rows(2))
        reach(follow, FILES + 2)
        for number in range(FILES):
            folder.append(old.format(number), make_rows(1))
        reach(follow, 2 * FILES + 2)


@pytest.mark.parametrize("truncate", [False, True])
def test_a_file_that_is_not_polled_is_followed_through_its_rotation(folder, truncate):
    fill(folder)
    log, copy = folder / "logs/part-0.jsonl", folder / "logs/part-0.jsonl.1"
    with folder.stepping("logs/*.jsonl", state="state") as follow:
        follow.poll()
        folder.append("logs/part-0.jsonl", make_rows(3))
        copy.write_bytes(log.read_bytes()) if truncate else log.rename(copy)
        log.write_text(jsonl(make_rows(5, 1)))
        reach(follow, FILES + 8)
        assert "warning" not in follow.terminal.said


def test_the_slowest_live_file_holds_time_back_though_it_is_not_polled(folder):
    for number in range(FILES):
        folder.write(f"logs/{number}.jsonl", [{"ts": 1_700_000_000 + 60 * number, "y_true": 1, "y_pred": 1}])
    with folder.stepping("logs", every="1m", state="state", outputs=["out.jsonl"]) as follow:
        assert (follow.poll()["n"], folder.periodic()) == (FILES, [])
        folder.clock.skip(61)  # now all are quiet
        follow.poll()
        assert [line["n"] for line in folder.periodic()][: FILES - 1] == list(range(1, FILES))


def test_a_glob_finds_what_the_standard_library_does(folder):
    rng, names = random.Random(0), ["a", "b", ".c", "a.x", "[a]"]
    for _ in range(80):
        path = folder.path.joinpath(*rng.choices(names, k=rng.randint(1, 4)))
        if not any(map(os.path.isfile, path.parents)) and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch() if len(path.parts) > len(folder.path.parts) + 1 else path.mkdir()
    (folder / "link").symlink_to("a")
    (folder / "dangling").symlink_to("nothing")
    for _ in range(300):
        text = "/".join(rng.choices(["*", "**", "a", ".*", "?", "*.x", "[ab]", "[[]a]"], k=rng.randint(1, 4)))
        if (pattern := Pattern(text, str(folder.path))).is_glob:
            found = glob.glob(str(folder / text), recursive=True)
            assert set(pattern.files()) == set(filter(os.path.isfile, found)), text


def packed(folder):
    return document.read(folder / "state").checkpoint["sides"][0]["trails"]["listing"]


@pytest.fixture
def lake(folder, monkeypatch):
    """Files that a run has read, and that are enough for their positions to be packed."""
    monkeypatch.setattr(packing, "MANY", 5)
    for number in range(5):
        folder.write(f"logs/{number}.csv", f"id,model,y_true,y_pred\n{number},m{number % 2},1,1\n")
    assert folder.run("logs/*.csv", state="state").last["n"] == 5
    assert packed(folder)
    return folder


def rotate(folder):
    folder.append("logs/1.csv", "7,m0,1,0\n")
    (folder / "logs/1.csv").rename(folder / "logs/1.csv.1")


@pytest.mark.parametrize(
    ("change", "events"),
    [
        (lambda folder: None, 5),
        (lambda folder: os.utime(folder / "logs/1.csv"), 5),
        (lambda folder: (folder / "logs/1.csv").unlink(), 5),
        (lambda folder: (folder / "logs/1.csv").rename(folder / "logs/x.csv"), 5),
        (lambda folder: folder.append("logs/1.csv", "7,m0,1,0\n"), 6),
        (lambda folder: folder.write("logs/x.csv", "y_true,y_pred\n1,0\n"), 6),
        (rotate, 6),
    ],
)
def test_packed_positions_count_each_row_once(lake, change, events):
    change(lake)
    for _ in range(2):
        assert lake.run("logs/*.csv", state="state").last["n"] == events
    with lake.stepping("logs/*.csv", state="state") as follow:
        lake.append("logs/2.csv", "8,m0,1,0\n")
        assert follow.poll()["n"] == events + 1


def test_a_run_over_unchanged_files_keeps_their_marks_and_unpacks_nothing(lake, monkeypatch):
    marks = document.read(lake / "state").shards[0].run["files"]
    monkeypatch.delattr(packing, "unpack")
    lake.run("logs/*.csv", state="state")
    assert document.read(lake / "state").shards[0].run["files"] == marks != []


def test_a_merge_finds_a_shared_file_among_packed_marks(lake):
    lake.run("logs/1.csv", state="other")
    assert "both read" in lake.call("merge", "state", "other", status=1).said


def test_a_pattern_that_names_nothing_is_refused_beside_unchanged_files(lake):
    with pytest.raises(UserError, match="other"):
        lake.run("logs/*.csv", "other/*.csv", state="state")


def test_a_migration_reaches_packed_layouts(lake):
    lake.migrate("logs/*.csv", state="state", group_by=["model"])
    lake.append("logs/1.csv", "7,new,1,0\n")
    lines = lake.run("logs/*.csv", state="state", group_by=["model"]).lines
    assert [line["fn"] for line in lines if line["group"] == {"model": "new"}] == [1]


def test_a_file_that_comes_during_each_pass_of_a_scan_is_not_forgotten(folder, monkeypatch):
    fill(folder, files=1)
    with folder.stepping("logs", state="state") as follow:
        scan, numbers = Scanner.scan, itertools.count(1)

        def racing(scanner):
            done = scan(scanner)
            folder.write(f"logs/late-{next(numbers)}.jsonl", make_rows(1))
            time.sleep(0.05)  # beyond one tick of the file system's clock
            return done

        with monkeypatch.context() as patch:
            patch.setattr(Scanner, "scan", racing)
            follow.loop.sources[0].scan()
        reach(follow, next(numbers))


def test_the_saved_sample_of_packed_positions_opens():
    packed = msgspec.json.decode(
        (ROOT / "tests/sources/samples/v1/packed_logs.json").read_bytes(), type=PackedLogs
    )
    found = [(log.path, log.current.offset, log.current.layout.header) for log in packing.unpack(packed)]
    assert found == [("/logs/1.csv", 21, ("label", "guess")), ("/logs/2.csv", 22, ("label", "guess"))]
    assert [mark.head for mark in overlap.unpack_marks([packed.marks])] == [8]
