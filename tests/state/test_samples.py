"""Files of format version 1 open, and carry on, in every release. Add samples; never rewrite one."""

from pathlib import Path

from streamprf import BinaryCounter, load, merge_files, save

FOLDER = Path(__file__).parent / "samples" / "v1"
NOON = 1_772_366_400


def sample(name):
    return load(FOLDER / f"{name}.json")


def cells(target):
    return target.tp, target.fp, target.fn, target.tn


def test_binary_counter():
    counter = sample("binary")
    assert cells(counter) == (3, 2, 1, 4)
    counter.update("spam", "eggs")
    assert cells(counter) == (3, 2, 2, 4)


def test_weighted_counter():
    counter = sample("weighted")
    assert (counter.n, cells(counter)) == (4, (0.30000000000000004, 1.5, 2**53 + 1, 0))
    counter.revert(1, 1, 0.2)
    assert counter.tp == 0.1


def test_multiclass_counter():
    counter = sample("multiclass")
    assert (
        repr(counter.confusion_matrix()) == "{(True, 'café'): 1, (7, 7): 1, ('007', '007'): 1, ('7', 7): 2}"
    )
    counter.update("7", "7")
    assert cells(counter.per_class()["7"]) == (1, 0, 2, 3)


def test_multilabel_counter():
    counter = sample("multilabel")
    found = [(label, cells(each)) for label, each in counter.per_class().items()]
    assert found == [("b", (0, 1, 1, 1)), ("a", (2, 0, 0, 1)), ("z", (0, 0, 0, 3))]
    assert (counter.recall(average="samples"), counter.accuracy()) == (1 / 2, 1 / 3)
    counter.update(["z", "undeclared"], ["z"])
    assert counter.accuracy() == 1 / 2


def test_threshold_counter():
    sweep = sample("threshold")
    assert [cells(sweep.at(threshold)) for threshold in (0, 2)] == [(2, 1, 0, 1), (1, 0, 1, 2)]
    sweep.update(1, 40)
    assert sweep.best(0) == (2, 1, 2 / 3, 1)


def test_threshold_counter_on_the_default_grid():
    sweep = sample("threshold_default")
    assert [cells(sweep.at(threshold)) for threshold in (0.6, 0.601)] == [(1, 1, 1, 0), (1, 0, 1, 1)]
    sweep.update("spam", 0.3)
    assert sweep.best() == (0.3, 3 / 4, 1, 6 / 7)


def test_paired_counter():
    race = sample("paired")
    assert (cells(race.champion), cells(race.challenger)) == ((1, 0.5, 1, 0), (2, 0, 0, 0.5))
    race.update("spam", ("spam", "ham"))
    assert race.gain("recall").value == 0


def test_count_window():
    window = sample("count_window")
    assert (window.n, cells(window)) == (3, (1.5, 0, 3, 2.5))
    window.update(["b"], ["b"])
    assert (window.n, cells(window)) == (3, (2, 0, 3, 3))


def test_time_window():
    window = sample("time_window")
    assert cells(window) == (1, 1, 1, 0)
    window.update(0, 0, t=NOON + 70.499999)
    assert cells(window) == (0, 1, 1, 1)
    window.advance(NOON + 70.5)
    assert cells(window) == (0, 0, 1, 1)


def test_time_window_with_steps():
    window = sample("step_window")
    assert window.confusion_matrix() == {("a", "a"): 1, ("b", "a"): 1, ("b", "b"): 1}
    window.update("b", "b", t=NOON + 3600)
    assert window.confusion_matrix() == {("b", "a"): 1, ("b", "b"): 2}


def test_window_that_decays_by_time():
    window = sample("decay_window")
    assert (window.n, cells(window)) == (1.25, (1, 0.25, 0, 0))
    window.update(0, 0, t=NOON + 180)
    assert cells(window) == (0.5, 0.125, 0, 1)


def test_window_that_decays_by_events():
    window = sample("event_decay_window")
    assert (window.n, cells(window)) == (1.75, (1, 0.5, 0.25, 0))
    window.update(0, 0)
    assert cells(window) == (0.5, 0.25, 0.125, 1)


def test_merged_file(tmp_path, monkeypatch):
    assert cells(sample("merged")) == (5, 2, 0, 0)
    monkeypatch.setattr("streamprf.state.shards._last_stamp", 2**52)  # later than the sample on any clock
    save(BinaryCounter(), tmp_path / "eu.json", shard="eu")
    assert cells(merge_files([FOLDER / "merged.json", tmp_path / "eu.json"])) == (3, 1, 0, 0)


def test_merged_file_that_counted_on():
    assert cells(sample("merged_and_continued")) == (5, 2, 1, 0)
    assert cells(merge_files([FOLDER / "merged.json", FOLDER / "merged_and_continued.json"])) == (5, 2, 1, 0)
