"""A shard counts once, by its latest save."""

import pickle
import shutil
from copy import copy, deepcopy
from itertools import permutations
from pathlib import Path

import pytest

from streamprf import (
    BinaryCounter,
    CountWindow,
    Monitor,
    MulticlassCounter,
    dumps,
    load,
    merge_files,
    save,
    timing,
)
from streamprf.river import Recall
from streamprf.state import document, shards
from tests.library_support import KINDS, WINDOW_KINDS, assert_same, each


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hits(count):
    counter = BinaryCounter()
    counter.update_many([1] * count, [1] * count)
    return counter


def total(*paths):
    """The merged count, which must be the same in every order."""
    (found,) = {merge_files(order).tp for order in permutations(paths)}
    return found


@pytest.fixture
def _workers():
    for name, count in ("a", 1), ("b", 10), ("c", 100):
        save(hits(count), name, shard=name)


with_workers = pytest.mark.usefixtures("_workers")


@each(KINDS | WINDOW_KINDS, *KINDS, "time", "steps", "decay-b", "decay-m", "decay-p", "decay-t")
def test_merged_files_equal_one_pass_also_when_saved_and_merged_again(kind):
    events = kind.sample(18, [1, 0.1, 1e9])
    for index, name in enumerate("abc"):
        save(kind.count(events[index::3]), name)
    save(merge_files(["a", "b"]), "ab")
    assert load("ab") == merge_files(["b", "a"])
    assert_same(merge_files(["c", "ab", "a", "c"]), kind.count(events))


def test_a_file_listed_twice_or_copied_counts_once():
    save(hits(3), "one")
    shutil.copy("one", "copy")
    assert total("one", "one", "copy") == 3


def test_saves_without_a_name_are_shards_of_their_own():
    save(hits(3), "one")
    save(hits(3), "two")
    assert total("one", "two") == 6


def more(counter, count):
    counter.update_many([1] * count, [1] * count)
    return counter


@pytest.mark.parametrize("shard", [None, "eu"])
@pytest.mark.parametrize("make", [BinaryCounter, Monitor, Recall])
def test_an_object_keeps_its_name_through_saves_and_loads(make, shard):
    obj = make()
    for turn in range(6):
        obj.update(1, 1)
        save(obj, str(turn), shard=None if turn else shard)
        obj = load(str(turn)) if turn % 2 else obj
    assert len({document.read(str(turn)).shards[0].name for turn in range(6)}) == 1
    merged = merge_files(map(str, range(6)))
    assert (merged.counter_of() if make is Monitor else getattr(merged, "counter", merged)).tp == 6


def test_a_shard_that_was_loaded_very_often_stays_small_and_replaces_its_first_saves():
    counter = hits(1)
    for turn in range(120):
        Path(str(turn)).write_text(dumps(counter))
        counter = more(load(str(turn)), 1)
    assert total("0", "5", "60", "119") == 120
    assert len(document.read("119").shards[0].sessions) == 100


@pytest.mark.parametrize("twin_of", [copy, deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_replaces_the_save_that_it_holds_but_not_a_later_one(twin_of):
    save(counter := hits(1), "first", shard="eu")
    save(more(twin_of(counter), 10), "twin")
    assert total("first", "twin") == 11
    save(more(counter, 100), "second", shard="eu")
    with pytest.raises(ValueError, match="both hold counts of shard 'eu'"):
        merge_files(["twin", "second"])


@pytest.mark.parametrize("other_is_loaded", [True, False])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_two_that_went_on_from_one_save_are_refused(other_is_loaded, order):
    save(counter := hits(1), "base")
    twins = more(load("base"), 10), more(load("base") if other_is_loaded else counter, 100)
    for index in order:
        save(twins[index], str(index))
    with pytest.raises(ValueError, match="went on apart"):
        merge_files(["0", "1"])
    save(twins[0], "0", shard=document.read("0").shards[0].name)  # a name that is given says "replace"
    assert total("0", "1") == 11


@with_workers
def test_a_sum_that_would_hold_a_shard_twice_raises_and_changes_nothing():
    save(counter := hits(2), "unnamed")
    for ours, theirs in (merge_files(["a", "b"]), load("a")), (counter, load("unnamed")):
        before = ours.tp
        with pytest.raises(ValueError, match="both sides hold counts of shard"):
            ours += theirs
        assert ours.tp == before
    assert sum([counter] * 3).tp == 6
    assert (load("a").empty() + load("a")).tp == 1


@with_workers
def test_a_sum_is_a_new_shard_that_no_later_save_of_a_part_sets_aside():
    save(load("a") + load("b"), "sum")
    assert total("sum", "a", "b") == 11
    save(hits(2), "a", shard="a")
    with pytest.raises(ValueError, match="both hold counts of shard 'a'"):
        merge_files(["sum", "a"])


def test_a_monitor_saves_under_the_name_of_its_state():
    with Monitor(state="live") as monitor:
        monitor.update(1, 1)
    save(monitor, "saved")
    assert merge_files(["live", "saved"]).counter_of().tp == 1
    with pytest.raises(ValueError, match="both sides"):
        monitor + load("saved")


def test_the_latest_save_wins_even_if_it_is_smaller():
    save(hits(5), "first", shard="worker")
    save(hits(2), "retry", shard="worker")
    assert total("first", "retry") == 2


def test_the_latest_save_wins_when_the_clock_steps_back(monkeypatch):
    save(hits(5), "first", shard="worker")
    monkeypatch.setattr(timing, "now", lambda: 0)
    save(hits(2), "second", shard="worker")
    assert total("first", "second") == 2


def test_a_save_outranks_those_that_it_was_merged_from_whatever_the_clock(monkeypatch):
    save(hits(5), "first", shard="worker")
    monkeypatch.setattr(timing, "now", lambda: 0)
    monkeypatch.setattr(shards, "_last_stamp", 0)  # another process
    save(merge_files(["first"]) + hits(1), "second", shard="worker")
    assert total("first", "second") == 6


@with_workers
def test_merged_files_that_overlap_count_each_shard_once():
    save(merge_files(["a", "b"]), "ab")
    save(merge_files(["b", "c"]), "bc")
    save(merge_files(["ab", "bc"]), "abc")
    assert total("ab", "bc", "abc", "b") == load("abc").tp == 111


@with_workers
def test_a_later_save_replaces_its_shard_inside_a_merged_file():
    save(merge_files(["a", "b"]), "ab")
    save(pickle.loads(pickle.dumps(load("ab").copy())), "again")
    save(hits(2), "a", shard="a")
    assert total("ab", "a") == total("again", "a") == 12


@with_workers
@pytest.mark.parametrize("shard", [None, "region"])
def test_a_merge_that_counted_on_still_knows_its_shards(shard):
    merged = merge_files(["a", "b"])
    merged.update(1, 1, 1000)
    save(merged, "more", shard=shard)
    assert total("more", "a", "b", "c") == 1111
    save(load("more") + hits(1), "most", shard=shard)
    assert total("most", "more", "a", "c") == 1112


@with_workers
@pytest.mark.parametrize(
    ("add", "expected"),
    [
        (lambda: merge_files(["a"]) + merge_files(["b"]), 111),
        (lambda: sum([BinaryCounter(), merge_files(["a", "b"])]), 111),
        (lambda: merge_files(["a", "b"]) + hits(2), 113),
        (lambda: hits(2) + merge_files(["a", "b"]), 113),
    ],
)
def test_a_sum_knows_the_shards_on_both_sides(add, expected):
    save(add(), "sum")
    assert total("sum", "a", "b", "c") == expected


@with_workers
def test_a_shard_that_cannot_be_taken_out_is_never_counted_twice():
    save(merge_files(["a", "b"]), "west", shard="west")
    save(merge_files(["b", "c"]), "east", shard="east")
    save(hits(2), "newer", shard="a")
    for paths, name in (["west", "east"], "b"), (["west", "newer"], "a"):
        for order in permutations(paths):
            with pytest.raises(ValueError, match=f"both hold counts of shard '{name}'"):
                merge_files(order)


@with_workers
def test_a_named_merge_can_be_made_again_from_newer_saves():
    save(merge_files(["a", "b"]), "old", shard="region")
    save(hits(2), "a", shard="a")
    save(merge_files(["a", "b"]), "new", shard="region")
    assert total("old", "new", "a", "c") == 112


@with_workers
def test_reset_forgets_the_shards():
    merged = merge_files(["a", "b"])
    merged.reset()
    save(merged + hits(2), "fresh")
    assert total("fresh", "a") == 3


@pytest.mark.parametrize(
    ("ours", "theirs", "error", "cause"),
    [
        (BinaryCounter(), BinaryCounter(pos_label="x"), ValueError, "pos_label"),
        (BinaryCounter(), MulticlassCounter(), TypeError, "same class"),
        (CountWindow(BinaryCounter(), 2), CountWindow(BinaryCounter(), 2), TypeError, "no order"),
    ],
)
def test_unlike_files_are_refused_by_name(ours, theirs, error, cause):
    save(ours, "ours.json", shard="a")
    save(theirs, "theirs.json", shard="b")
    with pytest.raises(error, match=f"theirs.json and ours.json: .*{cause}"):
        merge_files(["ours.json", "theirs.json"])


def test_merging_needs_a_list_of_files():
    with pytest.raises(ValueError, match="no files"):
        merge_files([])
    with pytest.raises(TypeError, match="give a list"):
        merge_files("state.json")
    with pytest.raises(FileNotFoundError):
        merge_files(["state.json"])
