"""Labels, numbers and times mean the same however they are spelled."""

import json
import random

import numpy as np
import pytest

from streamprf.errors import UserError
from streamprf.inputs.values.column import Bad
from streamprf.inputs.values.labels import LabelRules
from tests.support import MARCH, cells

TEN = "2025-03-01T10:00:00Z"


def pairs(*both):
    return [{"y_true": truth, "y_pred": guess} for truth, guess in both]


def test_binary_spellings(folder):
    yes, no = [1, 1.0, "1", True, "TRUE", " t", "Yes", "y", "1,0"], [0, -1, "-1.0", False, "F", "no", "N"]
    assert cells(folder.read(pairs(*((a, b) for a in yes for b in yes + no))).last) == (81, 0, 63, 0)


def test_classes_are_text(folder):
    rows = pairs((1, "1"), (1.0, " 1.0"), (True, "TRUE"), ("007", "7"), ("e\u0301", "é"), ("none", "none"))
    classes = folder.read(rows, task="multiclass").last["classes"]
    assert {name: each["tp"] for name, each in classes.items()} == {
        "007": 0,
        "1": 2,
        "7": 0,
        "none": 1,
        "true": 1,
        "é": 1,
    }


def test_named_labels_are_never_missing_or_fractional(folder):
    line = folder.read("y_true,y_pred\nNA,NA\n3.5,NA\n", task="multiclass", labels=["NA", "3.5"]).last
    assert (line["n"], line["classes"]["NA"]["fp"]) == (2, 1)


def test_classes_that_differ_in_case_stay_apart_until_told(folder):
    result = folder.read(pairs(("Cat", "cat")), task="multiclass")
    assert (result.last["accuracy"], "ignore_case" in result.said) == (0, True)
    assert list(folder.run("log", task="multiclass", ignore_case=True, labels=["CAT"]).last["classes"]) == [
        "CAT"
    ]
    assert folder.run("log", task="multiclass", ignore_case=True).last["accuracy"] == 1


def test_pos_label_matches_in_any_case_and_warns_where_it_never_occurs(folder):
    result = folder.read(pairs(("SPAM", "junk"), ("ham", "ham")), pos_label="spam")
    assert cells(result.last) == (0, 0, 1, 1)
    assert ("column 'y_pred'" in result.said, "column 'y_true'" in result.said) == (True, False)


def test_another_spelling_of_pos_label_is_warned_of(folder):
    assert "True counts as negative" in folder.read(pairs((1, 1), (True, 1)), pos_label=1).said


def test_label_sets_in_every_form(folder):
    forms = [["a", "b"], "a|b", "b | a", '["b", "a", "a"]', "['a', 'b']", {"a": True, "b": 1, "c": False}]
    line = folder.read(pairs(*((form, ["a", "b"]) for form in forms), ([], [])), task="multilabel").last
    assert (line["n"], line["accuracy"], list(line["classes"])) == (7, 1, ["a", "b"])


@pytest.mark.parametrize(
    ("text", "weight"),
    [("2,5", 2.5), ("1,250", 1.25), ("1.250,5", 1250.5), ("1 250", 1250), ("50%", 0.5), ("1e-3", 0.001)],
)
def test_numbers_of_a_spreadsheet(folder, text, weight):
    assert folder.read(f"y_true;y_pred;w\n1;1;{text}\n", columns={"weight": "w"}).last["tp"] == weight


@pytest.mark.parametrize("text", ['"1,250"', "-1", "inf", "nan", "", "0x10", "true"])
def test_a_doubtful_weight_is_rejected(folder, text):
    line = folder.read(f"y_true,y_pred,w\n1,1,2\n1,1,{text}\n", columns={"weight": "w"}).last
    assert (line["tp"], line["rejected"]) == (2, 1)


def test_scores_outside_the_grid_name_the_mend(folder):
    log = "y_true,score\n1,2.5\n0,-1\n1,0.25\n"
    assert "set thresholds" in folder.read(log).said
    line = folder.read(log, threshold=1, thresholds=[-2, 0, 2]).last
    assert (cells(line), line["best_threshold"]) == ((1, 0, 1, 1), 0)


def timed(folder, *times, kind="csv", **source):
    rows = [{"y_true": 1, "y_pred": 1, "ts": each} for each in times]
    return folder.read(rows, f"log.{kind}", columns={"time": "ts"}, input=source)


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
@pytest.mark.parametrize(
    "spelling",
    [
        *(factor * (MARCH + 36_000) for factor in (1, 1.0, 10**3, 10**6, 10**9)),
        f"{MARCH + 36_000}.000",
        "2025-03-01 10:00",
        "2025-03-01t10:00:00z",
        "2025-03-01 10:00:00,000",
        "2025-03-01T11:00:00.000000001+0100",
        "2025-03-01 05:00:00 -05",
        "20250301T100000Z",
        "20250301100000",
        "2025-W09-6T10:00:00",
        "2025/3/1 10:00:00 AM",
        "2025-03-01 10:00:00 +0000 UTC",
        "2025-03-01 11:00:00 Europe/Paris",
        "2025-03-01T11:00:00+01:00[Europe/Paris]",
        "Sat, 01 Mar 2025 11:00:00 CET",
        "01/Mar/2025:10:00:00 +0000",
        "March 1, 2025 at 5:00 am EST",
        "Sat Mar  1 10:00:00 UTC 2025",
    ],
)
def test_spellings_of_one_instant(folder, spelling, kind):
    assert timed(folder, spelling, kind=kind).last["time"] == TEN
    mixed = timed(folder, "2025-01-01T00:00:00Z", spelling, 5, kind=kind).last
    assert (mixed["time"], mixed["n"]) == (TEN, 3)


@pytest.mark.parametrize(
    "bad",
    [
        "2099-01-01T00:00:00Z",
        "2025-02-30T10:00:00Z",
        "0001-01-01T00:00:00Z",
        "",
        "soon",
        True,
        "2025-03-01 10:00 CST",
        10**30,
    ],
)
@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_one_bad_time_leaves_the_others(folder, bad, kind):
    line = timed(folder, TEN, bad, TEN, kind=kind).last
    assert (line["time"], line["n"], line["rejected"]) == (TEN, 2, 1)


def test_times_that_name_no_zone_are_in_the_configured_one(folder):
    assert timed(folder, "2025-03-01 15:45:00", timezone="Asia/Kathmandu").last["time"] == TEN
    assert timed(folder, TEN, timezone="Asia/Tokyo").last["time"] == TEN
    result = timed(folder, "2025-03-01 11:00:00", "2024-10-27 02:30:00", timezone="Europe/Paris")
    assert (result.last["time"], "came twice" in result.said) == (TEN, True)


@pytest.mark.parametrize(("settling", "newest"), [("13/01/2025", "2025-04-03"), ("01/13/2025", "2025-03-04")])
def test_a_date_far_ahead_or_in_another_file_settles_day_and_month(folder, settling, newest):
    line = timed(folder, *["03/04/2025 10:00"] * 60_000, settling).last
    assert (line["time"][:10], line["rejected"]) == (newest, 0)
    logs = [
        folder.write(f"{n}.csv", f"y_true,y_pred,ts\n1,1,{date}\n")
        for n, date in enumerate(["3/4/2025", settling])
    ]
    assert folder.run(*logs, columns={"time": "ts"}).last["time"][:10] == newest


def test_unsettled_dates_name_time_format_which_settles_them(folder):
    with pytest.raises(UserError, match="time_format"):
        timed(folder, "01/03/2025 10:00")
    assert timed(folder, "01/03/25 10:00", time_format="%d/%m/%y %H:%M").last["time"] == TEN


def test_a_spreadsheets_day_numbers_are_warned_of(folder):
    assert "fall in 1970" in timed(folder, 45717.41, 45718.2).said
    assert "fall in 1970" not in timed(folder, TEN).said


def test_a_lone_surrogate_stays_text(folder):
    line = folder.read(json.dumps({"y_true": "\ud800", "y_pred": "a"}), task="multiclass").last
    assert list(line["classes"]) == ["\\ud800", "a"]


def test_vectors_of_0_and_1_need_their_positions_named(folder):
    rows = pairs(([1, 0, 1], [0, 1, 1]), ([True, False, False], [False, False, True]))
    with pytest.raises(UserError, match="name each position in labels"):
        folder.read(rows, task="multilabel")
    assert cells(folder.run("log", task="multilabel", labels=["a", "b", "c"]).last) == (1, 2, 2, 1)


def test_label_sets_as_numpy_and_python_print_them(folder):
    printed = [
        (np.array(["a", "it's b"]), ["a", "it's b"]),
        (np.array([7, 12]), [7, 12]),
        (set(), []),
        ((), []),
    ]
    line = folder.read(pairs(*((str(truth), guess) for truth, guess in printed)), task="multilabel").last
    assert (line["n"], line["accuracy"], list(line["classes"])) == (4, 1, ["12", "7", "a", "it's b"])


def test_vectors_are_not_mixed_with_the_labels_0_and_1(folder):
    result = folder.read(pairs(([1], [0]), ([1, 1], [0, 0])), task="multilabel", labels=[0, 1])
    assert (result.last["rejected"], "other names than 0 and 1" in result.said) == (1, True)


def test_a_state_keeps_the_order_that_names_a_vectors_positions(folder):
    folder.read(pairs(([1, 0], [1, 1])), task="multilabel", labels=["a", "b"], state="state")
    with pytest.raises(UserError, match="was counted with labels"):
        folder.run("log", task="multilabel", labels=["b", "a"], state="state")


def test_an_empty_cell_predicts_no_labels(folder):
    assert cells(folder.read("y_true,y_pred\na|b,\n", task="multilabel").last) == (0, 0, 2, 0)


@pytest.mark.parametrize(
    ("log", "task", "warning"),
    [
        ("label,pred\nTrue,1\n", "multiclass", "share no class"),
        ("label,pred\ncat,cat.\n", "multiclass", "spell them alike"),
        ('label,pred\n"a,b",a\n', "multilabel", "counts as one label"),
        ("label=New York pred=New Jersey\n", "multiclass", "a bare word follows"),
        ('label,pred,text\n1,1,"a\n1,0,b\n1,0,c\n1,0,d"\n', "binary", "look like rows"),
    ],
)
def test_a_likely_misreading_is_warned_of(folder, log, task, warning):
    assert warning in folder.read(log, task=task).said


@pytest.mark.parametrize("text", ["{a,b c}", "[a, b c]", '{a,"b c"}', "(np.str_('a'), np.str_('b c'))"])
def test_lists_of_other_writers(folder, text):
    line = folder.read(pairs((text, ["a", "b c"])), task="multilabel").last
    assert (line["accuracy"], list(line["classes"])) == (1, ["a", "b c"])


@pytest.mark.parametrize(
    "text", ["{1,0,1}", "{t,f,t}", "1|0|1", "(1, 0, 1)", "[1. 0. 1.]", "[ True False  True]"]
)
def test_vectors_of_other_writers(folder, text):
    assert folder.read(pairs((text, "a|c")), task="multilabel", labels=["a", "b", "c"]).last["accuracy"] == 1


@pytest.mark.parametrize(
    "text", ["[a b]", "[0 0 ... 0 1]", "[1, ..., 9]", "['a' 'b', 'c']", "[a, [b]]", "{a -> true}", "[a", "["]
)
def test_a_list_that_is_broken_or_ambiguous_is_rejected(folder, text):
    assert folder.read(pairs((text, "a"), ("(a)", "a")), task="multilabel").last["rejected"] == 1


def test_other_writers_gaps_and_errors_are_no_negatives(folder):
    line = folder.read(pairs(*((text, "a") for text in ("a", "<nil>", "#NV", "#DIV/0!"))), pos_label="a").last
    assert (cells(line), line["unlabelled"], line["rejected"]) == ((1, 0, 0, 0), 2, 1)


@pytest.mark.parametrize("text", ["2025-03-01_10-15", "2025-03-01-10-15", "2025-03-01 10-15-00"])
def test_minutes_after_a_dash_are_not_taken_for_an_offset(folder, text):
    with pytest.raises(UserError, match="time_format"):
        folder.read(f"ts,y_true,y_pred\n{text},1,1\n", windows=["1h"])


@pytest.mark.parametrize(
    ("log", "job", "warning"),
    [
        ('label,pred\n"a,b",a\n', {"task": "multilabel", "labels": ["a", "b"]}, "counts as one label"),
        ("label,pred\n[0 1],[1 0]\n", {"task": "multilabel"}, "name their two positions"),
        ("label;pred;w\n1;1;1.234\n1;0;12,5\n", {"columns": {"weight": "w"}}, "mark thousands"),
        ("id,pred\n7,1\n", {"truth": {"paths": ["truth"]}}, "7 is not 7.0"),
    ],
)
def test_a_likely_misreading_under_other_settings_is_warned_of(folder, log, job, warning):
    folder.write("truth", "id,label\n7.0,1\n")
    assert warning in folder.read(log, **job).said


def test_any_text_is_a_set_of_labels_or_is_refused_and_printed_lists_read_back():
    rng, rules = random.Random(0), LabelRules("multilabel")
    pieces = [*"[]{}(),:|'\" \\01a.-", "set", "np.str_(", "True", "..."]
    for _ in range(5000):
        text = rng.choice("[{(") + "".join(rng.choices(pieces, k=rng.randrange(9))) + rng.choice("]})")
        assert isinstance(rules.read(text), tuple | Bad), text
        labels = sorted({"x" + "".join(rng.choices(pieces, k=3)) + "y" for _ in range(2)})
        for printed in labels, tuple(labels), set(labels), np.array(labels), list(np.array(labels)):
            assert rules.read(str(printed)) == tuple(labels), printed
