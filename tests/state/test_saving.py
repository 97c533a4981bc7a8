"""A loaded object carries on as the saved one would, and a file is replaced whole or not at all."""

import json
import os
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamprf
from streamprf import BinaryCounter, MulticlassCounter, dumps, load, loads, merge_files, save
from tests.library_support import WINDOWS, everything, feed, feed_many, readings, seeded

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@everything
@seeded(max_examples=10)
@given(data=st.data())
def test_saving_loading_and_continuing_equals_never_stopping(kind, data):
    steady, restarted = kind.make(), kind.make()
    for index, events in enumerate(data.draw(st.lists(kind.events(max_size=6), min_size=2, max_size=3))):
        restarted = loads(dumps(restarted))
        assert restarted == steady
        for target in steady, restarted:
            (feed if index % 2 else feed_many)(target, events)
        assert restarted == steady
        assert readings(restarted) == readings(steady)


@everything
def test_a_file_is_strict_json_and_loads_as_the_same_class(kind, tmp_path):
    original = kind.count(kind.sample(20, [1, 0.1, 1e308]))
    save(original, str(tmp_path / "state.json"))
    json.loads((tmp_path / "state.json").read_bytes(), parse_constant=pytest.fail)
    assert load(tmp_path / "state.json") == original
    assert str(load(tmp_path / "state.json")) == str(original)
    assert os.listdir(tmp_path) == ["state.json"]


@pytest.mark.parametrize("window", [lambda counter: counter, *WINDOWS.values()], ids=["counter", *WINDOWS])
@pytest.mark.parametrize(
    "labels", [["007", "7", "cat"], [True, 7, "7", "true"], [False, 2**70, "", "\x00", "\ud800"]]
)
def test_labels_keep_their_types(window, labels):
    original = feed(window(MulticlassCounter()), [(label, label, 1, 0) for label in labels])
    assert repr(list(loads(dumps(original)).per_class())) == repr(labels)


def test_counts_beyond_floats_stay_exact_through_save_and_merge(tmp_path):
    many, one = BinaryCounter(), BinaryCounter()
    for counter in many, one:
        counter.update(1, 1)
    for _ in range(53):
        many += many
    save(many, tmp_path / "many")
    save(one, tmp_path / "one")
    total = merge_files([tmp_path / "many", tmp_path / "one"])
    assert total.tp == loads(dumps(total)).tp == 2**53 + 1


def test_loaded_weights_revert_to_exact_zero():
    counter = BinaryCounter()
    counter.update_many([1] * 3, [1] * 3, weights := [0.1, 1e308, 5e-324])
    loaded = loads(dumps(counter).encode())
    for w in weights:
        loaded.revert(1, 1, w)
    assert loaded == BinaryCounter()


@pytest.mark.parametrize("window", ["time", "steps", "decay"])
def test_an_empty_window_keeps_its_time(window):
    idle = WINDOWS[window](BinaryCounter())
    idle.advance(1e6)
    assert feed(loads(dumps(idle)), [(1, 1, 1, 0)]).n == 0


def test_a_reindented_file_still_opens():
    counter = feed(BinaryCounter(pos_label="é"), [("é", "é", 0.1, 0)])
    text = json.dumps(json.loads(dumps(counter)), indent=2, sort_keys=True, ensure_ascii=False)
    assert loads(text.encode("utf-8-sig")) == counter


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_keeps_the_old_file_and_leaves_no_other(tmp_path, monkeypatch, step, failure):
    def fail(*_):
        raise failure

    save(BinaryCounter(), path := tmp_path / "state.json")
    before = path.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(type(failure)):
        patch.setattr(os, step, fail)
        save(MulticlassCounter(), path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["state.json"])


def test_a_missing_folder_is_reported_with_the_path_given(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.state\.json'"):
        save(BinaryCounter(), tmp_path / "nowhere" / "state.json")


@posix_only
def test_saving_keeps_permissions_and_links(tmp_path):
    save(BinaryCounter(), path := tmp_path / "state.json")
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    save(MulticlassCounter(), link)
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode)) == (True, 0o600)
    assert load(path) == MulticlassCounter()


@posix_only
def test_saving_never_replaces_what_is_not_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OSError, match="regular file"):
        save(BinaryCounter(), pipe)
    assert pipe.is_fifo()


def test_only_counters_and_windows_are_saved_and_only_under_a_name(tmp_path):
    with pytest.raises(TypeError, match="cannot save a dict"):
        save({}, tmp_path / "state.json")
    for shard in "", 3:
        with pytest.raises(ValueError, match="shard="):
            save(BinaryCounter(), tmp_path / "state.json", shard=shard)
    assert not os.listdir(tmp_path)


def test_a_save_does_not_replace_a_monitors_state(tmp_path):
    with streamprf.Monitor(state=tmp_path / "state") as monitor:
        monitor.update(1, 1)
    with pytest.raises(ValueError, match="could not carry on"):
        streamprf.save(monitor, tmp_path / "state")
    assert streamprf.Monitor(state=tmp_path / "state").counter_of().tp == 1
