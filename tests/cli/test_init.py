"""`streamprf init` on what common tools write: the config that it prints is run, and recounted."""

import json
import random
import re

import pytest
import yaml
from sklearn.metrics import average_precision_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from streamprf.cli.init.guess import guess_config
from streamprf.errors import UserError
from tests.decode.test_guesses import EVENTS, log_of, make_events
from tests.support import MARCH, as_csv, cells, jsonl, make_rows, recount

WORDS = ("no", "yes")
CLASSES = ("ham", "spam")
TOOLS = {
    "PyCaret 3": lambda e: {
        "target": e["y_true"],
        "prediction_label": e["y_pred"],
        "prediction_score": e["sure"],
    },
    "PyCaret 2": lambda e: {"target": e["y_true"], "Label": e["y_pred"], "Score": e["sure"]},
    "Weka": lambda e: {
        "inst#": 1,
        "actual": ("1:ham", "2:spam")[e["y_true"]],
        "predicted": ("1:ham", "2:spam")[e["y_pred"]],
        "error": "+" * (e["y_true"] != e["y_pred"]),
        "prediction": e["sure"],
    },
    "H2O": lambda e: {"predict": e["y_pred"], "p0": 1 - e["p"], "p1": e["p"], "actual": e["y_true"]},
    "Hugging Face pipeline": lambda e: {
        "label": CLASSES[e["y_pred"]],
        "score": e["sure"],
        "true_label": CLASSES[e["y_true"]],
    },
    "Hugging Face evaluate": lambda e: {"references": e["y_true"], "predictions": e["y_pred"]},
    "tidymodels": lambda e: {
        ".pred_class": WORDS[e["y_pred"]],
        ".pred_yes": e["p"],
        "truth": WORDS[e["y_true"]],
    },
    "Spark": lambda e: {
        "label": CLASSES[e["y_true"]],
        "indexedLabel": float(e["y_true"]),
        "probability": f"[{1 - e['p']},{e['p']}]",
        "prediction": float(e["y_pred"]),
    },
    "scikit-learn": lambda e: {"": 0, "y_test": e["y_true"], "y_pred": e["y_pred"], "y_pred_proba": e["p"]},
}


def draft_of(folder, content, truth=None, settings=()):
    labels = truth and str(folder / folder.write("truth", truth))
    return guess_config(str(folder / folder.write("log", content)), labels, settings, pytest.fail)


def guess(folder, content, truth=None, settings=()):
    """The config, and the warnings."""
    draft = draft_of(folder, content, truth, settings)
    if draft.problem:
        raise UserError(draft.problem)
    return yaml.safe_load(draft.text()), draft.warnings


def run_guess(folder, content, truth=None):
    config, _ = guess(folder, content, truth)
    result = folder.run(**config)
    assert (result.status, "warning" in result.said.lower()) == (0, False), result.said
    return result.last, config


@pytest.mark.parametrize("write", [as_csv, jsonl])
@pytest.mark.parametrize("tool", TOOLS)
def test_what_common_tools_write(folder, tool, write):
    line, _ = run_guess(folder, write(list(map(TOOLS[tool], EVENTS))))
    assert cells(line) == recount(EVENTS)
    if tool not in ("Weka", "Hugging Face evaluate", "tidymodels", "Spark"):
        truths, scores = ([event[key] for event in EVENTS] for key in ("y_true", "p"))
        assert line["average_precision"] == pytest.approx(average_precision_score(truths, scores), abs=0.02)


def test_a_logged_decision_wins_over_a_score(folder):
    events = [event | {"y_pred": int(event["p"] > 0.3)} for event in EVENTS]
    for columns in "target=truth pred_label=decision prediction=p", "label=truth score=p predict=decision":
        assert cells(run_guess(folder, log_of(columns, events))[0]) == recount(events)


def test_a_change_of_guess_is_told(folder):
    config, warnings = guess(
        folder, log_of("Label=word label_numeric=truth prediction=decision probability=p")
    )
    assert config["columns"] == {"y_true": "label_numeric", "y_pred": "prediction", "score": "probability"}
    assert "against 'Label' as y_true" in warnings[0]


def test_scores_after_a_long_run_of_whole_ones(folder):
    events = [{"y_true": 1, "y_pred": 1, "p": 1.0}] * 20_000 + make_events(2000)
    assert cells(run_guess(folder, as_csv(log_of("target=truth prediction=p", events)))[0]) == recount(events)


def test_the_score_shows_which_class_is_meant(folder):
    assert (
        guess(folder, [{"label": e["y_true"], "score": 1 - e["p"]} for e in EVENTS])[0]["score_of"]
        == "negative"
    )
    rows = [{"label": CLASSES[e["y_true"]], "score": 1 - e["p"]} for e in EVENTS]
    config, _ = guess(folder, rows)
    assert (config["pos_label"], config["score_of"]) == ("spam", "negative")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (log_of("label=word prediction=decision"), "different terms"),
        (log_of("label=decision score=sure"), "score_of"),
        (log_of("prediction=decision"), "--truth"),
    ],
)
def test_what_cannot_be_settled_is_refused(folder, rows, message):
    with pytest.raises(UserError, match=message):
        guess(folder, rows)


@pytest.mark.parametrize("mark", ["?", "-1", "pending"])
def test_a_mark_for_a_missing_label(folder, mark):
    rows = log_of("label=truth pred=decision") + [{"label": mark, "pred": 1}] * 30
    line, config = run_guess(folder, as_csv(rows))
    assert (cells(line), line["unlabelled"], str(config["input"]["missing"][0])) == (
        recount(EVENTS),
        30,
        mark,
    )


@pytest.mark.parametrize("separator", [" ", ";", ", ", "|"])
def test_label_sets(folder, separator):
    rng = random.Random(1)
    sides = [[rng.sample(["rain", "wind", "sun", "fog"], rng.randint(1, 3)) for _ in range(90)] for _ in "ab"]
    rows = [{"label": separator.join(a), "pred": separator.join(b)} for a, b in zip(*sides, strict=True)]
    expected = f1_score(*map(MultiLabelBinarizer().fit(sides[0]).transform, sides), average="micro")
    assert run_guess(folder, as_csv(rows))[0]["f1"] == pytest.approx(expected)


def test_classes_of_several_words_are_no_sets(folder):
    classes = ["very good", "good", "bad", "very bad"]
    assert (
        guess(folder, [{"label": a, "pred": b} for a in classes for b in classes] * 3)[0]["task"]
        == "multiclass"
    )


def test_sparks_escapes(folder):
    line, config = run_guess(
        folder, "text,label,pred\n" + '"she said \\"hi\\", then left",1,1\nplain,1,0\n' * 9
    )
    assert (cells(line), config["input"]["escape"]) == ((9, 0, 9, 0), "\\")


@pytest.mark.parametrize("columns", ["prediction=decision", "prediction=p", "label=decision score=sure"])
def test_labels_that_lie_elsewhere(folder, columns):
    log = [{"user_id": n % 7, "requestId": f"r{n}", **row} for n, row in enumerate(log_of(columns))]
    truth = [{"id": n, "case_id": f"r{n}", "label": event["y_true"]} for n, event in enumerate(EVENTS)]
    line, config = run_guess(folder, log, as_csv(truth[:49:-1]))
    assert (cells(line), line["pending"], config["truth"]["id"]) == (recount(EVENTS[50:]), 50, "case_id")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (lambda n: {"id": f"x{n}", "label": n % 2}, "share no id"),
        (lambda n: {"id": n, "row_id": n, "label": n % 2}, "could be joined by"),
        (lambda n: {"id": n, "label": CLASSES[n % 2]}, "different terms"),
    ],
)
def test_a_doubtful_join_is_refused(folder, row, message):
    with pytest.raises(UserError, match=message):
        guess(folder, [{"id": n, "row_id": n, "pred": n % 2} for n in range(30)], jsonl(map(row, range(30))))


def test_the_command_takes_a_truth(folder):
    folder.write("log", [{"id": n, "pred": event["y_pred"]} for n, event in enumerate(EVENTS)])
    folder.write("truth", json.dumps([{"id": n, "label": event["y_true"]} for n, event in enumerate(EVENTS)]))
    folder.write("guess.yaml", folder.call("init", "log", "--truth", "truth").out)
    assert cells(folder.call("run", "guess.yaml").last) == recount(EVENTS)


def test_settings_are_kept_and_the_rest_is_guessed(folder):
    rows = [{"lapsed": CLASSES[e["y_true"]], "verdict": CLASSES[e["y_pred"]], "kind": "a"} for e in EVENTS]
    settings = ["columns={y_true: lapsed}", "columns.y_pred=verdict", "input.where.kind=a", "every=7"]
    config, _ = guess(folder, as_csv(rows), settings=settings)
    assert (config["pos_label"], config["every"], config["input"]["where"]) == ("spam", 7, {"kind": "a"})
    assert cells(folder.run(**config).last) == recount(EVENTS)


@pytest.mark.parametrize(
    "setting",
    [
        "input.kafka={sasl.password: hunter2}",
        "input.kafka.sasl.password=hunter2",
        "input={kafka: {sasl.password: hunter2}}",
        "notify=[{webhook: 'https://example.invalid/hunter2'}]",
    ],
)
def test_a_secret_is_not_printed(folder, setting):
    log = folder.write("log", log_of("label=truth pred=decision"))
    result = folder.call("init", log, "--set", setting, "--set", "alerts=[{metric: f1, below: 0.1}]")
    assert "hunter2" not in result.out + result.said
    assert "not printed" in result.out


def test_a_draft_names_the_open_key_and_its_candidates(folder):
    log = folder.write("log", log_of("label=truth target=contrary pred=decision"))
    result = folder.call("init", log, status=1)
    assert "# y_true: ...  # OPEN: one of: label, target" in result.out
    config = yaml.safe_load(result.out.replace("# y_true: ...", "y_true: label"))
    assert cells(folder.run(**config).last) == recount(EVENTS)


def test_the_limit_of_rejected_rows_is_left_to_the_user(folder):
    rows = log_of("label=truth pred=decision") + [{"label": 1, "pred": None}] * 50
    draft = draft_of(folder, rows)
    assert "input.max_rejected" in draft.problem
    assert "max_rejected" not in yaml.safe_load(draft.text())["input"]
    assert draft_of(folder, rows, settings=["input.max_rejected=0.3"]).problem is None


def test_a_log_that_is_newest_first_gets_no_window_of_events(folder):
    rows = [{"ts": 1740823200 - n} | row for n, row in enumerate(log_of("label=truth pred=decision")[:30])]
    line, config = run_guess(folder, rows)
    assert (line["n"], "windows" in config, "every" in config) == (30, False, False)


def test_an_optional_column_that_cannot_be_read_is_left_out(folder):
    rows = [row | {"time": "noon", "score": "high"} for row in log_of("label=truth pred=decision")]
    assert run_guess(folder, rows)[1]["columns"] == {"y_true": "label", "y_pred": "pred"}


def test_one_decision_in_brackets_is_no_label_set(folder):
    rows = [{"label": e["y_true"], "pred": [e["y_pred"]]} for e in EVENTS]
    line, config = run_guess(folder, as_csv(rows))
    assert (cells(line), config["columns"]["y_pred"]) == (recount(EVENTS), "pred[0]")


def test_escapes_in_the_log_of_labels(folder):
    truth = "id,text,label\n" + "".join(
        f'{n},"a \\"b\\", c",{n % 2}\n' if n % 3 else f"{n},a,1\n" for n in range(30)
    )
    line, config = run_guess(folder, [{"id": n, "pred": 1} for n in range(30)], truth)
    assert (cells(line), config["truth"]["escape"]) == ((20, 10, 0, 0), "\\")


def test_one_score_beside_many_classes_leaves_its_class_open(folder):
    rows = log_of("label=tag score=p")
    assert "pos_label" in draft_of(folder, rows).problem
    assert draft_of(folder, rows, settings=["pos_label=web"]).problem is None


def offered_rules(folder, *log, **more):
    """The config with its rules uncommented, and what a follow needs."""
    text = draft_of(folder, *log, **more).text()
    return yaml.safe_load(re.sub("(?m)^# (?=alerts:|lateness:|  - )", "", text))


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("classes", [(0, 1), ("cat", "dog", "owl"), ("a|b", "b|c", "a")])
def test_the_offered_rules_page_for_a_dead_feed(folder, classes, joined):
    rows = make_rows(300, classes=classes)
    rows = [row | {"ts": MARCH + number} for number, row in enumerate(rows)]
    config = offered_rules(folder, rows, jsonl(rows) if joined else None)
    feeds = ["silent", "labels"] if joined else ["silent"]
    scores = ["decay"] if classes == (0, 1) else ["decay", "class"]
    assert [rule["name"] for rule in config["alerts"]] == scores + feeds
    assert folder.run(**config).status == 0
    with folder.stepping(**config) as follow:
        assert follow.poll()["alerts"] == []
        folder.clock.skip(25 * 3600)
        assert follow.poll()["alerts"] == feeds


def test_the_offered_rules_find_one_class_that_falls(folder):
    classes = [f"c{number}" for number in range(10)]
    rows = [{"y_true": label, "y_pred": label} for label in classes * 2000]
    config = offered_rules(folder, rows)
    folder.append("log", [{"y_true": label, "y_pred": label.replace("3", "4")} for label in classes * 100])
    result = folder.run(**config)
    assert (result.status, "class" in result.last["alerts"], "c3" in result.said) == (3, True, True)


@pytest.mark.parametrize("classes", [(0, 1), ("cat", "dog", "owl")])
@pytest.mark.parametrize(
    "settings", [["columns.weight=ts"], ["every=null", "windows=[all]"], ["betas=[0.5]", "columns.weight=ts"]]
)
def test_a_floor_is_offered_where_no_fall_can_be_tested(folder, settings, classes):
    rows = [row | {"ts": MARCH + number} for number, row in enumerate(make_rows(400, classes=classes))]
    config = offered_rules(folder, rows, settings=settings)
    config["alerts"][0]["below"] = 0.99
    assert "alert floor is firing" in folder.run(**config).said


def test_a_feed_with_long_pauses_gets_a_longer_silence(folder):
    rows = [row | {"ts": MARCH + number // 50 * 86_400} for number, row in enumerate(make_rows(300))]
    assert offered_rules(folder, rows)["alerts"][-1] == {"name": "silent", "silent_for": "7d"}


def test_dates_whose_order_a_later_row_settles(folder):
    rows = [row | {"ts": f"{1 + number // 10:02}/03/2025"} for number, row in enumerate(make_rows(200))]
    assert run_guess(folder, as_csv(rows))[1]["columns"]["time"] == "ts"


def test_what_only_the_text_shows_is_left_open_as_a_run_would_refuse_it(folder):
    log = 'y_true,y_pred,text\n1,1,ok\n1,0,"big\n' + "1,0,fine\n" * 30 + '1,0,screen 27"\n1,1,ok\n'
    assert "input.escape" in draft_of(folder, log).problem


@pytest.mark.parametrize("write", [as_csv, jsonl])
def test_the_flagged_share_needs_no_truth(folder, write):
    rows = [{"ts": MARCH + number, "pred": int(number % 4 == 0)} for number in range(400)]
    config = offered_rules(folder, write(rows), settings=["metrics=[flagged_share]"])
    assert folder.run(**config).last["flagged_share"] == 0.25


def test_a_named_id_of_the_labels_settles_the_join(folder):
    log = [{"id": f"r{n}", "pred": n % 2} for n in range(30)]
    truth = as_csv([{"ticket": f"r{n}", "id": n, "label": 1} for n in range(30)])
    config, _ = guess(folder, log, truth, ["truth.id=ticket"])
    assert cells(folder.run(**config).last) == (15, 0, 15, 0)
