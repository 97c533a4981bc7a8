"""A folder is an input, and the `key=value` folders in a path are columns."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamprf.errors import ConfigError, UserError
from tests.support import cells, make_rows, pairs, recount

ROWS = make_rows(120)


def put(folder, name, rows):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), folder / name)
    else:
        folder.write(name, rows)


def partition(folder, top, key, rows, suffix="jsonl"):
    for value in {row[key] for row in rows}:
        part = [{name: row[name] for name in row if name != key} for row in rows if row[key] == value]
        put(folder, f"{top}/{key}={value}/part-0.{suffix}", part)


def by_group(result, key="model"):
    return {line["group"][key]: cells(line) for line in result.lines if line["group"] and line["final"]}


def recount_by_model(rows):
    return {model: recount([row for row in rows if row["model"] == model]) for model in ("old", "new")}


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("key", ["model", "y_true", "y_pred"])
def test_a_folders_name_plays_any_role(folder, suffix, key):
    partition(folder, "lake", key, ROWS, suffix)
    for name in "_SUCCESS", ".hidden", "_temporary/0/part-1.jsonl", "x/.staging/part-1.jsonl":
        put(folder, f"lake/{name}", ROWS)
    result = folder.run("lake", group_by=["model"], columns={"y_true": "y_true", "y_pred": "y_pred"})
    assert (by_group(result), result.said) == (recount_by_model(ROWS), "")


def test_workers_read_the_same(folder):
    rows = make_rows(20_000)
    partition(folder, "lake", "model", rows)
    config = folder.configure("lake", group_by=["model"])
    assert by_group(folder.call("run", config, "--jobs", 2)) == recount_by_model(rows)


def test_values_are_unescaped_and_may_be_a_time(folder):
    put(folder, "lake/at=2025-03-01 10%3A00%3A00/model=a%2Fb/0.csv", pairs((1, 1)))
    put(folder, "lake/at=2025-03-02 10%3A00%3A00/model=__HIVE_DEFAULT_PARTITION__/0.csv", pairs((0, 1)))
    result = folder.run("lake", group_by=["model"], columns={"time": "at"}, windows=["30d"])
    assert by_group(result) == {"a/b": (1, 0, 0, 0), None: (0, 1, 0, 0)}
    assert result.last["time"] == "2025-03-02T10:00:00Z"


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_files_own_column_wins(folder, suffix):
    put(folder, f"lake/model=other/0.{suffix}", ROWS)
    assert by_group(folder.run("lake", group_by=["model"])) == recount_by_model(ROWS)


def test_a_record_without_the_key_takes_the_folders_value(folder):
    put(
        folder,
        "lake/model=new/0.jsonl",
        [row if row["model"] == "old" else row | {"model": None} for row in ROWS],
    )
    assert by_group(folder.run("lake", group_by=["model"])) == recount_by_model(ROWS)


def test_a_folders_name_is_never_guessed(folder):
    partition(folder, "lake", "y_true", ROWS, "csv")
    with pytest.raises(UserError, match="y_true"):
        folder.run("lake")


def test_the_truth_may_be_a_folder(folder):
    partition(folder, "labels", "y_true", [{"id": row["id"], "y_true": row["y_true"]} for row in ROWS])
    put(folder, "log.csv", [{"id": row["id"], "y_pred": row["y_pred"]} for row in ROWS])
    result = folder.run("log.csv", truth={"paths": ["labels"]}, columns={"y_true": "y_true"})
    assert cells(result.last) == recount(ROWS)


def test_a_follow_waits_for_the_folder_and_a_later_run_carries_on(folder):
    settings = {"group_by": ["model"], "state": "s.json"}
    with folder.stepping("lake", **settings) as follow:
        assert follow.poll()["n"] == 0
        partition(folder, "lake/day=1", "model", ROWS[:40])
        assert follow.poll()["n"] == 40
        partition(folder, "lake/day=2", "model", ROWS[40:80])
        assert follow.poll()["n"] == 80
    partition(folder, "lake/day=3", "model", ROWS[80:])
    assert by_group(folder.run("lake", **settings)) == recount_by_model(ROWS)


def test_equal_files_in_two_partitions_both_count(folder):
    for day in 1, 2:
        put(folder, f"lake/day={day}/part-0.jsonl", ROWS)
        assert folder.run("lake", state="s.json").last["n"] == day * len(ROWS)


def test_a_link_back_up_is_not_followed_round(folder):
    put(folder, "lake/a/0.csv", ROWS)
    (folder / "lake/a/up").symlink_to(folder / "lake")
    assert cells(folder.run("lake").last) == recount(ROWS)


@pytest.mark.parametrize("name", ["lake", "link"])
def test_nothing_is_written_where_it_would_be_read(folder, name):
    put(folder, "lake/0.csv", ROWS)
    (folder / "link").symlink_to(folder / "lake")
    for settings in {"outputs": ["lake/out.jsonl"]}, {"state": "lake/s.json"}:
        with pytest.raises(ConfigError, match="would be read as input"):
            folder.run(name, **settings)
    for _ in range(2):
        folder.run(name, outputs=["lake/_out.jsonl"], state="lake/_s.json")
    assert cells(folder.lines("lake/_out.jsonl")[-1]) == recount(ROWS)
    with pytest.raises(ConfigError, match="the config"):
        folder.run(".")
