"""A line counts unless the bytes of its file, up to and including it, have been counted before."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamprf.errors import UserError
from tests.support import Folder, as_csv, cells, jsonl, make_rows, recount

ROWS = make_rows(400)
SAMPLE = Path(__file__).parent / "samples" / "v1" / "rotated"
WHOLE_FORMATS = ["json", "parquet"]
FORMATS = ["jsonl", "csv", *WHOLE_FORMATS]


def encoded(rows, suffix):
    if suffix == "parquet":
        sink = pa.BufferOutputStream()
        pq.write_table(pa.Table.from_pylist(rows), sink)
        return sink.getvalue().to_pybytes()
    return {"json": json.dumps, "csv": as_csv}.get(suffix, jsonl)(rows).encode()


class Logs:
    """A folder of logs, and runs that share a state."""

    def __init__(self, folder):
        self.folder, self.input = folder, "logs"
        (folder / "logs").mkdir()

    def __truediv__(self, name):
        return self.folder / f"logs/{name}"

    def write(self, name, rows):
        """Write a file in place, in the format of its name."""
        self.folder.write(f"logs/{name}", encoded(rows, name.rpartition(".")[2]))

    def sync(self, name, rows):
        """Put a new file in its place, as rsync does."""
        self.write(f".{name}", rows)
        self.move(f".{name}", name)

    def move(self, name, target):
        (self / target).parent.mkdir(exist_ok=True)
        (self / name).replace(self / target)

    def pack(self, name, target):
        (self / target).write_bytes(gzip.compress((self / name).read_bytes()))
        (self / name).unlink()

    def counts(self):
        return cells(self.folder.run(self.input, state="state").last)

    def expect(self, rows):
        """A second run must change nothing."""
        assert self.counts() == recount(rows)
        assert self.counts() == recount(rows)

    def expect_or_refuse(self, rows, name):
        try:
            self.counts()
        except UserError as error:
            assert name in str(error)
            with pytest.raises(UserError, match=name):
                self.counts()
        else:
            self.expect(rows)


@pytest.fixture
def logs(folder):
    return Logs(folder)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("target", ["done/new", "other"])
@pytest.mark.parametrize("move", [os.rename, shutil.copy], ids=["renamed", "from another disk"])
def test_a_moved_file_does_not_count_again(logs, suffix, target, move):
    logs.write(f"new.{suffix}", ROWS[:100])
    logs.expect(ROWS[:100])
    (logs / "done").mkdir()
    move(logs / f"new.{suffix}", logs / f"{target}.{suffix}")
    (logs / f"new.{suffix}").unlink(missing_ok=True)
    logs.expect(ROWS[:100])


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
@pytest.mark.parametrize("fate", ["stays", "moved", "packed", "packed as a copy"])
def test_a_file_that_has_grown_carries_on(logs, suffix, fate):
    name = f"app.{suffix}"
    logs.write(name, ROWS[:60])
    logs.expect(ROWS[:60])
    logs.write(name, ROWS[:150])
    if fate == "moved":
        logs.move(name, f"done/monday.{suffix}")
    elif fate == "packed":
        logs.pack(name, f"{name}.gz")
    elif fate == "packed as a copy":
        logs.pack(name, f"{name}.1.gz")
    logs.expect(ROWS[:150])


@pytest.mark.parametrize("named", ["logs", "logs/app.log"])
def test_a_rotators_copy_counts_once_before_and_after_the_truncation(logs, named):
    logs.input = named
    logs.write("app.log", ROWS[:50])
    logs.expect(ROWS[:50])
    logs.write("app.log", ROWS[:80])
    logs.write("app.log.1", ROWS[:80])
    logs.expect(ROWS[:80])
    logs.write("app.log", ROWS[80:200])
    logs.expect(ROWS[:200])


@pytest.mark.parametrize("named", ["logs", "logs/app.log"])
def test_a_copy_that_is_synced_before_the_live_file_loses_nothing(logs, named):
    logs.input = named
    logs.sync("app.log", ROWS[:30])
    logs.expect(ROWS[:30])
    logs.sync("app.log.1", ROWS[:70])
    assert logs.counts() in (recount(ROWS[:30]), recount(ROWS[:70]))
    logs.sync("app.log", ROWS[70:90])
    logs.expect(ROWS[:90])


@pytest.mark.parametrize("named", ["logs", "logs/app.log"])
def test_logbacks_copies_count_once_while_they_wait_and_are_packed(logs, named):
    logs.input = named
    logs.write("app.log", ROWS[:50])
    logs.expect(ROWS[:50])
    waiting = ["app.log73100200300.tmp", "app.log73900800700.tmp"]
    for name, start in zip(waiting, [0, 100], strict=True):
        logs.write("app.log", ROWS[start : start + 100])
        logs.move("app.log", name)
    logs.write("app.log", ROWS[200:250])
    for number, name in enumerate(waiting):
        packed = gzip.compress((logs / name).read_bytes())
        for size in 0, len(packed) // 2, len(packed):
            (logs / f"app.2025-03-01.{number}.log.gz").write_bytes(packed[:size])
            logs.expect(ROWS[:250])
        (logs / name).unlink()
        logs.expect(ROWS[:250])


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_sync_tools_longer_copy_carries_on(logs, suffix):
    for size in 20, 20, 130:
        logs.sync(f"app.{suffix}", ROWS[:size])
        logs.expect(ROWS[:size])


@pytest.mark.parametrize("suffix", WHOLE_FORMATS)
@pytest.mark.parametrize("write", [Logs.write, Logs.sync])
class TestAFileThatIsWrittenAgainWhole:
    def test_with_the_same_rows_nothing_happens(self, logs, suffix, write):
        for _ in range(2):
            write(logs, f"scored.{suffix}", ROWS[:90])
            logs.expect(ROWS[:90])

    def test_with_more_rows_it_carries_on_or_is_refused(self, logs, suffix, write):
        write(logs, f"scored.{suffix}", ROWS[:90])
        logs.expect(ROWS[:90])
        write(logs, f"scored.{suffix}", ROWS[:210])
        logs.expect_or_refuse(ROWS[:210], f"scored.{suffix}")

    @pytest.mark.parametrize("stop", [120, 180, 300])
    def test_with_only_new_rows_all_count(self, logs, suffix, write, stop):
        write(logs, f"scored.{suffix}", ROWS[:90])
        logs.expect(ROWS[:90])
        write(logs, f"scored.{suffix}", ROWS[90:stop])
        logs.expect(ROWS[:stop])


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "json"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.99])
def test_nothing_happens_while_a_file_is_only_a_beginning_of_what_was_counted(logs, suffix, share):
    name = f"app.{suffix}"
    logs.write(name, ROWS[:300])
    logs.expect(ROWS[:300])
    whole = (logs / name).read_bytes()
    (logs / name).write_bytes(whole[: int(len(whole) * share)])
    logs.expect(ROWS[:300])
    logs.write(name, ROWS)
    if suffix in WHOLE_FORMATS:
        logs.expect_or_refuse(ROWS, name)
    else:
        logs.expect(ROWS)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("parts", ["deleted", "kept"])
@pytest.mark.parametrize("stop", [240, 300], ids=["alone", "with new rows"])
def test_counted_files_that_are_joined_count_nothing_twice(logs, suffix, parts, stop):
    names = {start: f"part-{start:03}.{suffix}" for start in (0, 80, 160)}
    for start, name in names.items():
        logs.write(name, ROWS[start : start + 80])
    logs.expect(ROWS[:240])
    logs.write(f"whole.{suffix}", ROWS[:stop])
    if parts == "deleted":
        for name in names.values():
            (logs / name).unlink()
    logs.expect_or_refuse(ROWS[:stop], f"whole.{suffix}")


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("size", [30, 200], ids=["within its head", "longer"])
def test_a_cumulative_export_is_refused_beside_its_predecessor(logs, suffix, size):
    logs.write(f"monday.{suffix}", ROWS[:size])
    logs.expect(ROWS[:size])
    logs.write(f"tuesday.{suffix}", ROWS[: size + 10])
    with pytest.raises(UserError, match=f"tuesday.{suffix} begins with .*monday.{suffix}"):
        logs.counts()
    if suffix != "parquet":
        (logs / f"monday.{suffix}").unlink()
        logs.expect(ROWS[: size + 10])


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
@pytest.mark.parametrize("packed", [None, "monday", "tuesday"])
def test_cumulative_exports_are_refused_when_they_come_together(logs, suffix, packed):
    logs.write(f"monday.{suffix}", ROWS[:200])
    logs.write(f"tuesday.{suffix}", ROWS[:300])
    if packed:
        logs.pack(f"{packed}.{suffix}", f"{packed}.{suffix}.gz")
    with pytest.raises(UserError, match=f"tuesday.{suffix}.* begins with all the rows of .*monday"):
        logs.counts()


def test_a_cumulative_export_carries_on_once_the_input_of_an_earlier_run_is_deleted(logs):
    logs.write("monday.csv", ROWS[:200])
    logs.input = "logs/monday.csv"
    logs.expect(ROWS[:200])
    logs.write("tuesday.csv", ROWS[:300])
    logs.input = "logs/tuesday.csv"
    with pytest.raises(UserError, match=r"delete .*monday\.csv"):
        logs.counts()
    (logs / "monday.csv").unlink()
    logs.expect(ROWS[:300])


def test_a_file_that_holds_only_a_preamble_supersedes_nothing(logs):
    preamble = "".join(f"# setting {number}\n" for number in range(20))
    (logs / "north.csv").write_text(preamble + as_csv(ROWS).partition("\n")[0] + "\n")
    (logs / "south.csv").write_text(preamble + as_csv(ROWS))
    logs.expect(ROWS)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "json"])
def test_a_slow_move_to_an_unrelated_name_counts_once(logs, suffix):
    logs.write(f"inbox.{suffix}", ROWS)
    logs.expect(ROWS)
    data = encoded(ROWS, suffix)
    for size in 5000, len(data) - 20:
        (logs / f"archive.{suffix}").write_bytes(data[:size])
        logs.expect(ROWS)
    (logs / f"archive.{suffix}").write_bytes(data)
    (logs / f"inbox.{suffix}").unlink()
    logs.expect(ROWS)


@pytest.mark.parametrize("arrival", ["together", "one by one"])
@pytest.mark.parametrize("size", [350, 400])
def test_two_models_that_agree_on_the_first_rows_both_count(logs, arrival, size):
    first, second = ROWS[:380], [*ROWS[:300], *({**row, "y_pred": 1} for row in ROWS[300:size])]
    logs.write("old.csv", first)
    if arrival == "one by one":
        logs.expect(first)
    logs.write("new.csv", second)
    logs.expect(first + second)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_new_file_that_takes_the_place_of_counted_ones_counts(logs, suffix):
    logs.write(f"part-0.{suffix}", ROWS[:80])
    logs.expect(ROWS[:80])
    logs.write(f"whole.{suffix}", ROWS[80:240])
    (logs / f"part-0.{suffix}").unlink()
    logs.expect(ROWS[:240])


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("names", [("north", "south", "west"), ("part-1", "part-2", "part-3")])
@pytest.mark.parametrize("arrival", ["together", "one by one"])
def test_short_files_that_are_alike_by_chance_all_count(logs, suffix, names, arrival):
    rows, written = [{"y_true": 1, "y_pred": 1}, {"y_true": 0, "y_pred": 0}], []
    for name, times in zip(names, [2, 2, 3], strict=True):
        logs.write(f"{name}.{suffix}", rows * times)
        written += rows * times
        if arrival == "one by one":
            logs.expect(written)
    logs.expect(written)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("arrival", ["together", "one by one"])
def test_a_whole_log_that_is_given_twice_under_unrelated_names_counts_twice(logs, suffix, arrival):
    rows = [{key: row[key] for key in ("ts", "y_true", "y_pred")} for row in ROWS]
    logs.write(f"north.{suffix}", rows)
    if arrival == "one by one":
        logs.expect(rows)
    logs.write(f"south.{suffix}", rows)
    logs.expect(rows * 2)


@pytest.mark.parametrize("named", ["logs", "logs/app.csv"])
@pytest.mark.parametrize("rotation", ["renamed", "copied and truncated", "packed"])
def test_files_that_share_a_header_of_over_4_kb_are_told_apart(logs, named, rotation):
    features = {f"a_feature_with_a_long_name_{number}": "" for number in range(200)}
    rows = [features | row for row in ROWS]
    logs.input = named
    logs.write("app.csv", rows[:20])
    logs.expect(rows[:20])
    for turn, start in enumerate(range(0, 120, 30), 1):
        copy = f"app.csv-2025030{turn}"
        logs.write("app.csv", rows[start : start + 30])
        if rotation == "renamed":
            logs.move("app.csv", copy)
        elif rotation == "packed":
            logs.pack("app.csv", f"{copy}.gz")
        else:
            shutil.copy(logs / "app.csv", logs / copy)
        logs.write("app.csv", rows[start + 30 : start + 50])
        if turn != 2:  # the next run finds two new copies
            logs.expect(rows[: start + 50])


def test_the_kubelets_logs_count_across_a_restart_of_the_container(logs):
    logs.input = "logs/*.log"
    logs.write("0.log", ROWS[:40])
    logs.expect(ROWS[:40])
    logs.write("0.log", ROWS[:70])
    logs.move("0.log", "0.log.20250301-101500")
    logs.write("0.log", ROWS[70:100])
    logs.write("1.log", ROWS[100:140])
    logs.expect(ROWS[:140])


def weighted(first, last):
    return [{"y_true": 1, "y_pred": 1, "row": row} for row in range(first, last + 1)]


def rotate_with_delayed_packing(folder):
    for number in range(len(list(folder.path.glob("app.log.*"))), 1, -1):
        (folder / f"app.log.{number}.gz").rename(folder / f"app.log.{number + 1}.gz")
    plain = folder / "app.log.1"
    folder.write("app.log.2.gz", gzip.compress(plain.read_bytes()))
    shutil.copystat(plain, folder / "app.log.2.gz")
    (folder / "app.log").replace(plain)


@pytest.mark.parametrize("times", ["kept", "lost"])
@pytest.mark.parametrize("rotations", [0, 1, 12], ids="{} rotations before the first run".format)
def test_a_version_1_state_of_a_much_rotated_log_carries_on(tmp_path, rotations, times):
    """Never write the sample anew. Its rows weigh as much as their numbers, and 61 to 360 were counted.

    Rows 1 to 60 are in three copies from before the first run. Of the 14 later copies, the state lists eight.
    """
    folder = Folder(shutil.copytree(SAMPLE, tmp_path / "copy"))
    for name, seconds in json.loads((folder / "times.json").read_text()).items():
        os.utime(folder / name, (seconds, seconds) if times == "kept" else None)
    last = 360
    for turns in rotations, 0, 1, 3:
        for _ in range(turns):
            folder.append("app.log", weighted(last + 1, last + 5))
            rotate_with_delayed_packing(folder)
            folder.write("app.log", weighted(last + 6, last + 20))
            last += 20
        line = folder.run("app.log", columns={"weight": "row"}, state="run.state", shard="sample").last
        assert (line["events"], line["tp"]) == (last - 60, sum(range(61, last + 1)))
