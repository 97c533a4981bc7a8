"""Settings that say what a value means, and the warnings where a log contradicts them."""

import random
import sqlite3
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.metrics import average_precision_score

from streamprf import Monitor
from streamprf.errors import ConfigError, UserError
from streamprf.runner.parallel import Workers
from tests.support import cells, pairs

READINGS = ["positive", "negative", "predicted"]


def scored(score_of, count=200, seed=0):
    """Rows with such a score, and the positive class's probability for each."""
    rng, rows, chances = random.Random(seed), [], []
    for _ in range(count):
        chances.append(chance := rng.randrange(101) / 100)
        own = score_of == "positive" or (score_of == "predicted" and chance >= 0.5)
        score = chance if own else round(1 - chance, 2)
        rows.append({"y_true": int(rng.random() < chance), "y_pred": int(chance >= 0.5), "score": score})
    return rows, chances


@pytest.mark.parametrize("written", READINGS)
@pytest.mark.parametrize("setting", READINGS)
def test_score_of_gives_the_right_sweep_or_a_warning(folder, written, setting):
    rows, chances = scored(written)
    result = folder.read(rows, columns={"score": "score"}, score_of=setting)
    one, many = Monitor(score_of=setting), Monitor(score_of=setting)
    for row in rows:
        one.update(**row)
    many.update_many(**{key: [row[key] for row in rows] for key in rows[0]})
    assert one.snapshot() == many.snapshot()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        one.close()
    for line, said in (result.last, result.said), (one.snapshot()[0], str([w.message for w in caught])):
        if written == setting:
            expected = average_precision_score([row["y_true"] for row in rows], chances)
            assert (line["average_precision"], "set score_of" in said) == (pytest.approx(expected), False)
        else:
            assert f"set score_of: {written}" in said


def test_a_score_without_a_prediction_is_judged_by_the_truth(folder):
    def log(score_of):
        return [{"y_true": row["y_true"], "score": row["score"]} for row in scored(score_of)[0]]

    assert "set score_of: negative" in folder.read(log("negative")).said
    assert "set score_of: predicted" in folder.read(log("predicted")).said
    plain = folder.read(log("positive"), threshold=0.1)
    mended = folder.read(log("negative"), threshold=0.1, score_of="negative")
    assert (mended.lines, "score_of" in plain.said + mended.said) == (plain.lines, False)
    with pytest.raises(UserError, match="needs the predicted label"):
        folder.read(log("predicted"), score_of="predicted")
    with pytest.raises(ValueError, match="needs its y_pred"):
        Monitor(score_of="predicted").update(1, score=0.9)


def test_a_useless_model_with_any_threshold_raises_no_doubt(folder):
    rng = random.Random(1)
    for count in 4, 12, 30, 300:
        threshold, values = rng.random(), [rng.random() for _ in range(count)]
        rows = [{"y_true": rng.randrange(2), "score": value} for value in values]
        decided = [row | {"y_pred": row["score"] >= threshold} for row in rows]
        assert (
            "score_of" not in folder.read(rows).said + folder.read(decided, columns={"score": "score"}).said
        )


@pytest.mark.parametrize("settings", [{"pos_label": "cat"}, {"task": "multiclass"}, {"task": "multilabel"}])
def test_a_mark_for_a_missing_label(folder, settings):
    rows = pairs(("cat", "cat"), ("dog", "cat"), ("?", "dog")) * 10
    assert "input.missing" in folder.read(rows, **settings).said
    result = folder.read(rows, input={"missing": ["?"]}, **settings)
    assert (result.last["n"], result.last["unlabelled"], "warning" in result.said) == (20, 10, False)


def test_a_class_that_is_predicted_is_no_mark_even_across_a_join(folder):
    folder.write("truth", [{"id": n, "y_true": ["unknown", "a"][n % 2]} for n in range(40)])
    for guess, warned in ("unknown", False), ("b", True):
        rows = [{"id": n, "y_pred": [guess, "a"][n % 2]} for n in range(40)]
        said = folder.read(rows, task="multiclass", truth={"paths": ["truth"]}).said
        assert said.count("input.missing") == warned


def test_another_separator(folder):
    rows = pairs(("rain", "rain wind"), ("wind", "wind"), ("0 1", "rain"))
    assert "input.label_separator: ' '" in folder.read(rows[:2], task="multilabel").said
    result = folder.read(rows, task="multilabel", labels=["rain", "wind"], input={"label_separator": " "})
    assert (cells(result.last), "warning" in result.said) == ((2, 2, 1, 1), False)
    clean = pairs(("science fiction", "science|fiction"), ("science|art", "New York"))
    assert "warning" not in folder.read(clean, task="multilabel").said


@pytest.mark.parametrize(
    ("text", "settings", "classes", "warned"),
    [
        ('y_true,y_pred\n[New York],"[New York, Rome]"\n', {}, ["New York", "Rome"], False),
        ('y_true="[a b]" y_pred=[a]\n', {}, ["a", "b"], False),
        ("y_true,y_pred\n[a b],[a]\n", {}, ["a", "a b"], True),
        ("y_true,y_pred\n[a b],[a]\n", {"labels": ["a", "b"]}, ["a", "b"], False),
        ("y_true,y_pred\n[a b],[a]\n", {"input": {"label_separator": " "}}, ["a", "b"], False),
    ],
)
def test_words_in_brackets(folder, text, settings, classes, warned):
    result = folder.read(text, task="multilabel", **settings)
    assert (list(result.last["classes"]), "label_separator" in result.said) == (classes, warned)
    assert result.last["tp"] == (not warned)


@pytest.mark.parametrize("text", ["[np.True_, np.False_]", "[true false]", "[TRUE, FALSE]"])
def test_booleans_in_any_spelling_are_a_vector(folder, text):
    assert cells(folder.read(pairs((text, "b")), task="multilabel", labels=["a", "b"]).last) == (0, 1, 1, 0)


def test_the_new_counting_settings_bind_a_state_only_when_set(folder):
    folder.read(scored("positive", 3)[0], state="s")
    folder.run("log", state="s", score_of="positive", input={"max_rejected": 0, "escape": "\\"})
    for settings in {"score_of": "negative"}, {"input": {"missing": "?"}}:
        with pytest.raises(UserError, match=r"counted with (score_of|input\.missing)"):
            folder.run("log", state="s", **settings)
    with pytest.raises(ConfigError, match="is also a class"):
        folder.run("log", pos_label="?", input={"missing": "?"})


def test_closing_warnings_depend_on_neither_blocks_nor_workers(folder):
    rows = scored("predicted")[0] + pairs((1, None)) * 12 + pairs(*((f"w{n}", 1) for n in range(38)))
    folder.write("log", rows)
    with ThreadPoolExecutor(2) as pool:
        results = [folder.run("log", columns={"score": "score"}, workers=w) for w in (None, Workers(pool, 2))]
    folder.block = 256
    results.append(folder.run("log", columns={"score": "score"}))
    ((doubt, summary),) = {tuple(result.said.splitlines()[-2:]) for result in results}
    assert "score_of" in doubt
    assert "20% of the rows" in summary
    assert "in 38 of them, is like this: y_true: 'w0' is not a binary label" in summary


def test_max_rejected_fails_again_on_a_second_try_and_loses_nothing(folder):
    def run(limit):
        source = {"max_rejected": limit, "rejects": "bad.jsonl"}
        return folder.run("log", input=source, state="s", outputs=["out.jsonl"])

    folder.write("log", pairs((1, 1)) * 9 + pairs((1, "x")))
    run(0.1)
    folder.append("log", pairs((1, 1)) * 8 + pairs((1, "x")) * 2)
    folder.block = 64
    for _ in range(2):
        with pytest.raises(UserError, match=r"max_rejected is 0\.1"):
            run(0.1)
        assert {row["line"] for row in folder.lines("bad.jsonl")} == {10, 19, 20}
        assert len(folder.lines("out.jsonl")) == 1
    run(1)
    assert [folder.lines("out.jsonl")[-1][key] for key in ("n", "rejected")] == [17, 3]


def test_a_gate_never_passes_on_labels_that_it_could_not_read(folder):
    database = sqlite3.connect(folder / "labels.db")
    database.executescript("create table t (id, y_true); insert into t values ('b', 1)")
    database.close()
    folder.write("log", [{"id": name, "y_pred": 1} for name in "ab"])
    folder.write("labels.csv", [{"id": "a", "y_true": 1}])
    gate = {"alerts": [{"metric": "recall", "below": 0.9}], "state": "s"}
    for paths in [["labels.db"]] * 2 + [["labels.csv", "labels.db"]] * 2:
        with pytest.raises(UserError, match=r"labels\.db"):
            folder.run("log", truth={"paths": paths}, **gate)
