"""Merged shards equal one run over everything, and no shard counts twice."""

import random
import shutil

import pytest

import streamprf
from streamprf.cli import merge as merging
from streamprf.errors import ConfigError, UserError
from streamprf.state import document
from streamprf.state.format import Document
from tests.support import Recorder, Result, cells, make_rows


def merge(folder, *names, into=None):
    terminal = Recorder()
    merging.merge([str(folder / name) for name in names], into and str(folder / into), terminal)
    return Result(terminal.out, terminal.said, 0)


@pytest.mark.parametrize("every", [None, 25, "2m"])
@pytest.mark.parametrize("seed", range(3))
def test_any_split_order_and_merge_tree_equals_one_run(folder, every, seed):
    rng = random.Random(seed)
    rows = [
        row | {"w": rng.random(), "p": rng.random(), "to": rng.randrange(5)} for row in make_rows(400, seed)
    ]
    job = {
        "every": every,
        "windows": ["all", "10m"],
        "group_by": ["model"],
        "columns": {"weight": "w", "score": "p"},
    }
    names = [f"{number}.state" for number in range(5)]
    for number, name in enumerate(names):
        folder.read([row for row in rows if row["to"] == number], str(number), state=name, **job)
    for round_ in range(3):
        merge(folder, *rng.sample(names, 3), into=f"merged-{round_}")
        names.append(f"merged-{round_}")
    rng.shuffle(names)
    assert merge(folder, *names).lines == [line for line in folder.read(rows, **job).lines if line["final"]]


@pytest.mark.parametrize("every", [None, "1m"])
def test_decay_windows_merge_up_to_rounding(folder, every):
    rows, job = make_rows(200), {"every": every, "windows": [{"half_life": "2m"}]}
    for name, part in ("a", rows[:150:2]), ("b", rows[1:150:2] + rows[150:]):
        folder.read(part, name, state=f"{name}.state", **job)
    assert cells(merge(folder, "a.state", "b.state").last) == pytest.approx(
        cells(folder.read(rows, **job).last)
    )


def test_a_shards_latest_save_wins_and_the_rest_are_named(folder):
    folder.read(make_rows(3), state="state", shard="eu")
    shutil.copy(folder / "state", folder / "backup")
    folder.read(make_rows(5), state="state")
    result = merge(folder, "state", "backup", "state")
    assert (result.last["n"], result.said.count("set aside shard 'eu'")) == (5, 2)


def refusal(folder, *names):
    """The same from the command and from the library."""
    with pytest.raises(UserError, match="--shard") as by_command:
        merge(folder, *names)
    with pytest.raises(ValueError, match="--shard") as by_library:
        streamprf.merge_files([folder / name for name in names])
    assert str(by_command.value) == str(by_library.value)
    return str(by_command.value)


def test_two_shards_that_read_one_file_are_refused(folder):
    folder.read(make_rows(3), state="a")
    folder.write("log", make_rows(5))
    folder.run((folder / "log").rename(folder / "moved").name, state="b")
    folder.read(make_rows(5, seed=1), "other", state="c")
    assert "moved" in refusal(folder, "a", "b")
    assert merge(folder, "b", "c", into="bc").last["n"] == 10
    assert "moved" in refusal(folder, "a", "bc")


@pytest.mark.parametrize(("first", "second"), [(30, 30), (30, 40), (30, 500), (400, 500)])
def test_a_copy_of_a_log_is_known_however_far_each_shard_got(folder, first, second):
    rows = make_rows(500)
    folder.read(rows[:first], "here", state="a")
    folder.read(rows[:second], "there", state="b")
    assert "both read" in refusal(folder, "a", "b")


@pytest.mark.parametrize("old", ["a", "ab"])
def test_the_marks_of_an_earlier_release_tell_a_copied_log_from_a_short_one(folder, old):
    for size in 5, 100:
        for name in "ab":
            folder.read(make_rows(size), f"{name}{size}.log", state=f"{name}{size}")
        for name in old:
            shard = document.read(folder / f"{name}{size}").shards[0]
            shard.run["files"] = [mark[:4] for mark in shard.run["files"]]
            (folder / f"{name}{size}").write_text(document.to_text(Document([shard])))
    assert merge(folder, "a5", "b5").last["n"] == 10
    assert "both read" in refusal(folder, "a100", "b100")


@pytest.mark.parametrize(
    "logs",
    [
        ["1,1\n" * 5] * 2,
        ["1,1\n" * 100 + "1,0\n"] * 2,
        ["0,0\n" * 2000 + "1,1\n", "0,0\n" * 2000 + "1,0\n"],
    ],
    ids=["short", "dull", "long"],
)
def test_logs_that_are_alike_by_chance_merge(folder, logs):
    for name, log in zip("ab", logs, strict=True):
        (folder / f"{name}.csv").write_text("y_true,y_pred\n" + log)
        folder.run(f"{name}.csv", state=name)
    assert merge(folder, "a", "b").last["n"] == "".join(logs).count("\n")


def test_a_file_that_was_written_anew_for_the_next_shard_merges(folder):
    for name, log in ("a", "1,1\n0,1\n1,1\n"), ("b", "1,1\n0,0\n1,1\n0,0\n"):
        (folder / "log.csv").write_text("y_true,y_pred\n" + log)
        folder.run("log.csv", state=name)
    assert merge(folder, "a", "b").last["n"] == 7


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_copies_of_a_state_that_went_on_with_different_logs_are_refused(folder, order):
    rows = make_rows(300)
    folder.read(rows[:100], "monday", state="a")
    shutil.copy(folder / "a", folder / "b")
    shutil.copy(folder / "a", folder / "backup")
    for name, part in zip(order, (rows[100:200], rows[200:]), strict=True):
        folder.read(part, f"log-{name}", state=name)
    assert f"log-{order[0]}" in refusal(folder, "a", "b")
    assert merge(folder, "a", "backup").last["n"] == 200


def test_a_backup_that_has_caught_up_replaces_its_original(folder):
    rows = make_rows(300)
    folder.read(rows[:100], state="state")
    shutil.copy(folder / "state", folder / "backup")
    folder.read(rows[:200], state="state")
    folder.read(rows, state="backup")
    assert merge(folder, "state", "backup").last["n"] == 300


def test_a_named_retry_replaces_the_first_try_even_before_it_has_caught_up(folder):
    folder.read(make_rows(50), state="first", shard="eu")
    folder.read(make_rows(20), "again", state="second", shard="eu")
    assert merge(folder, "first", "second").last["n"] == 20


@pytest.mark.parametrize(
    "job", [{}, {"every": "2m", "lateness": "10m", "windows": ["all", "10m"], "group_by": ["model"]}]
)
def test_labels_that_reached_another_shard_are_paired(folder, job):
    rows = [row | {"id": f"r{number}"} for number, row in enumerate(make_rows(90))]
    for number, name in enumerate("abc"):
        folder.write(
            f"{name}.labels", [{"id": row["id"], "y_true": row["y_true"]} for row in rows[number::3]]
        )
        part = [{key: row[key] for key in row if key != "y_true"} for row in rows[30 * number :][:30]]
        folder.read(part, f"{name}.log", state=name, truth={"paths": [f"{name}.labels"]}, **job)
    merge(folder, "a", "b", into="ab")
    whole = [line for line in folder.read(rows, **job).lines if line["final"]]
    for names in "abc", ("c", "ab"):
        lines = merge(folder, *names).lines
        assert list(map(cells, lines)) == list(map(cells, whole))
        assert (lines[0]["pending"], lines[0]["unmatched"]) == (0, 0)
        counter = streamprf.merge_files([folder / name for name in names])
        assert (counter.tp, counter.fp, counter.fn, counter.tn) == cells(whole[0])


def test_the_ids_of_a_private_state_stay_private_in_a_merge(folder):
    folder.write("labels", [{"id": "x", "y_true": 1}])
    folder.read([{"id": "y", "y_pred": 1}], state="a", truth={"paths": ["labels"]})
    (folder / "a").chmod(0o600)
    merge(folder, "a", into="merged")
    streamprf.save(streamprf.merge_files([folder / "a"]), folder / "saved")
    assert [(folder / name).stat().st_mode & 0o077 for name in ("merged", "saved")] == [0, 0]


def test_a_shard_without_its_ids_is_named(folder):
    for name, predicted, labelled in ("a", "x", "y"), ("b", "y", "x"):
        folder.write("labels", [{"id": labelled, "y_true": 1}])
        folder.read([{"id": predicted, "y_pred": 1}], f"{name}.log", state=name, truth={"paths": ["labels"]})
    shard = document.read(folder / "b").shards[0]
    shard.join = None  # as in a file that an earlier release has merged
    (folder / "old").write_text(document.to_text(Document([shard])))
    result = merge(folder, "a", "old")
    assert (result.last["pending"], "old is from an earlier release" in result.said) == (2, True)


def test_saved_monitors_pair_as_their_sum_does(folder):
    ours, theirs = streamprf.Monitor(truth={}), streamprf.Monitor(truth={})
    ours.add_prediction("x", 1)
    theirs.add_truth("x", 1)
    streamprf.save(ours, folder / "a")
    streamprf.save(theirs, folder / "b")
    assert merge(folder, "a", "b").last["tp"] == (ours + theirs).counter_of().tp == 1


def test_a_monitor_that_refuses_its_events_is_refused_in_a_merge(folder):
    monitor = streamprf.Monitor(task="multiclass")
    monitor.update_many(["cat", "dog"] * 100, ["0", "1"] * 100)
    streamprf.save(monitor, folder / "a")
    with pytest.raises(UserError, match="relabel"):
        merge(folder, "a")


def test_windows_that_count_events_are_left_out(folder):
    folder.read(make_rows(3), state="a", windows=[2, {"half_life": 2}])
    result = merge(folder, "a")
    assert ([line["window"] for line in result.lines], "left out last_2, decay_2" in result.said) == (
        ["all"],
        True,
    )


def test_unlike_settings_are_refused_by_name(folder):
    folder.read(make_rows(3), state="a")
    folder.run("log", state="b", pos_label=0)
    with pytest.raises(UserError, match="pos_label"):
        merge(folder, "a", "b")


@pytest.mark.parametrize("target", ["a", "log"])
def test_a_merge_replaces_neither_a_checkpoint_nor_another_file(folder, target):
    folder.read(make_rows(3), state="a")
    before = (folder / target).read_bytes()
    with pytest.raises(ConfigError, match="destroy"):
        merge(folder, "a", into=target)
    assert (folder / target).read_bytes() == before


def test_the_command_merges_the_librarys_states_too(folder):
    for name, score in ("a", 0.9), ("b", 0.2):
        sweep = streamprf.ThresholdCounter()
        sweep.update(1, score)
        streamprf.save(sweep, folder / name)
    line = folder.call("merge", "a", "b", "a").last
    assert (cells(line), line["best_threshold"]) == ((1, 0, 1, 0), 0.2)


@pytest.mark.parametrize(
    ("kind", "size", "time", "name"),
    [
        (streamprf.CountWindow, 50, {}, "last_50"),
        (streamprf.TimeWindow, "1h", {"t": 0}, "last_1h"),
        (streamprf.DecayWindow, "10m", {"t": 0}, "decay_10m"),
    ],
)
def test_a_saved_window_is_not_called_all(folder, kind, size, time, name):
    window = kind(streamprf.BinaryCounter(), size)
    window.update(1, 1, **time)
    streamprf.save(window, folder / "a")
    assert [(line["window"], line["tp"]) for line in merge(folder, "a").lines] == [(name, 1)]


@pytest.mark.parametrize(
    ("y_true", "y_pred", "names"),
    [
        ([True], [False], ["false", "true"]),
        ([1, "1"], [2, 2], ["1", "2", '"1"']),
        (["caf\udce9"], [7], ["7", "caf\\udce9"]),
    ],
)
def test_a_library_counters_classes_get_names_of_their_own(folder, y_true, y_pred, names):
    counter = streamprf.MulticlassCounter(labels=dict.fromkeys([*y_true, *y_pred]).keys())
    counter.update_many(y_true, y_pred)
    streamprf.save(counter, folder / "a")
    assert sorted(merge(folder, "a").last["classes"]) == sorted(names)


@pytest.mark.parametrize("timed", [False, True], ids=["counters", "windows"])
def test_paired_counters_merge_into_both_models_scores_and_the_gain(folder, timed):
    shards = {"a": ([1, 1, 0], ([1, 0, 1], [1, 1, 0])), "b": ([1, 1], ([0, 1], [1, 0]))}
    whole = streamprf.PairedCounter()
    for name, events in shards.items():
        part = streamprf.TimeWindow(whole.empty(), "1h") if timed else whole.empty()
        part.update_many(*events, **({"t": 0} if timed else {}))
        whole.update_many(*events)
        streamprf.save(part, folder / name)
    line = merge(folder, "a", "b", into="both").last
    assert (line["recall"], line["challenger_recall"], line["recall_gain"]) == (0.5, 0.75, 0.25)
    assert line["f1_gain_ci"] == list(whole.gain("f1")[1:])
    assert streamprf.load(folder / "both").gain("f1") == whole.gain("f1")
