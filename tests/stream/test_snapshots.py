"""Every line of every snapshot equals a recount, however the events are cut into batches."""

import random
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.plan import ALL, Plan, WindowSpec
from streamprf.counters.batch import Coded
from streamprf.errors import UserError
from streamprf.events import Events
from streamprf.stream.stream import Stream
from streamprf.timing import END
from tests.support import MARCH, cells, jsonl, make_rows, recount

SECOND = 10**6


def seconds(line):
    return datetime.fromisoformat(line["time"]).timestamp()


def of_group(line, rows):
    return [row for row in rows if all(row[name] == value for name, value in line["group"].items())]


def test_snapshots_by_events_equal_a_recount(folder):
    rows = make_rows(1000)
    lines = folder.read(rows, every=90, windows=["all", 40, 250, "10m"], group_by=["model"]).lines
    assert [line["events"] for line in lines if line["window"] == "all" and not line["group"]] == [
        *range(90, 1000, 90),
        1000,
    ]
    for line in lines:
        read = rows[: line["events"]]
        assert seconds(line) == read[-1]["ts"]
        mine = of_group(line, read)
        covered = {
            "all": mine,
            "last_40": mine[-40:],
            "last_250": mine[-250:],
            "last_10m": [row for row in mine if row["ts"] // 10 > read[-1]["ts"] // 10 - 60],
        }[line["window"]]
        assert (line["n"], cells(line)) == (len(covered), recount(covered))


@pytest.mark.parametrize("shuffled", [False, True])
def test_snapshots_by_time_equal_a_recount(folder, shuffled):
    rows = make_rows(800, seed=1)
    if shuffled:
        random.Random(0).shuffle(rows)
    result = folder.read(rows, every="2m", windows=["all", "5m", 30], group_by=["model"])
    assert ("times run backwards" in result.said) == shuffled
    times = [row["ts"] for row in rows]
    due = [edge for edge in range(MARCH, max(times) + 1, 120) if any(edge - 420 <= t < edge for t in times)]
    firsts = [line for line in result.lines if line["window"] == "all" and not line["group"]]
    assert list(map(seconds, firsts)) == [*due, max(times) // 120 * 120 + 120]
    for line in result.lines:
        edge = seconds(line)
        read = rows[: next((index for index, t in enumerate(times) if t >= edge), len(rows))]
        covered = {
            "all": of_group(line, [row for row in rows if row["ts"] < edge]),
            "last_5m": of_group(line, [row for row in rows if edge - 300 <= row["ts"] < edge]),
            "last_30": of_group(line, read)[-30:],
        }[line["window"]]
        assert cells(line) == recount(covered)
        assert covered or not line["group"]


@pytest.mark.parametrize("every", [None, 70, "3m"])
def test_decay_equals_a_weighted_recount(folder, every):
    rows = [row | {"w": 0.5 + index % 3} for index, row in enumerate(make_rows(400, seed=2))]
    windows = [{"half_life": "4m"}, {"half_life": 50}]
    for line in folder.read(
        rows, every=every, windows=windows, group_by=["model"], columns={"weight": "w"}
    ).lines:
        mine = of_group(line, rows[: line["events"]])
        by_time = line["window"] == "decay_4m"
        ages = [
            (seconds(line) - row["ts"]) / 240 if by_time else back / 50 for back, row in enumerate(mine[::-1])
        ]
        hits = sum(
            row["w"] * 0.5**age
            for row, age in zip(mine[::-1], ages, strict=True)
            if row["y_true"] == row["y_pred"] == 1
        )
        assert (line["n"], line["tp"]) == pytest.approx((sum(0.5**age for age in ages), hits))


@pytest.mark.parametrize("every", [7, "1m"])
def test_the_size_of_blocks_changes_nothing(folder, every):
    rows = [row | {"w": 0.1 * (index % 7)} for index, row in enumerate(make_rows(300, seed=3))]
    spoilt = (
        row if index % 9 else row | {"y_true": [None, "?"][index % 2]} for index, row in enumerate(rows)
    )
    job = {"every": every, "windows": ["all", 20, "3m"], "group_by": ["model"], "columns": {"weight": "w"}}
    job["input"] = {"max_rejected": 1, "missing": []}
    whole = folder.read(jsonl(spoilt), **job).lines
    folder.block = 300
    assert folder.run("log", **job).lines == whole
    assert (whole[-1]["rejected"], whole[-1]["unlabelled"]) == (17, 17)


def test_totals_are_those_of_the_rows_read_so_far(folder):
    good, bad = '{"y_true": 1, "y_pred": 1}\n', "oops\n"
    lines = folder.read(good + bad + good + bad + bad + good + good + bad, every=2).lines
    assert [line["rejected"] for line in lines] == [1, 3, 4]


def stream_by_hand(times, every, period, lateness):
    """(boundary, n of all, n of the window, late) for each snapshot, judging after each single event."""
    seen, emitted, late, found = [], -every, 0, []
    for t in times:
        for edge in range(emitted + every, t - lateness + 1, every):
            if any(edge - every - period <= each < edge for each in seen):
                before = [each for each in seen if each < edge]
                found.append((edge, len(before), sum(each >= edge - period for each in before), late))
                emitted = edge
        late += t < emitted
        seen.append(t)
    return found


@given(
    st.lists(st.integers(0, 150), max_size=40), st.sampled_from([0, 7, 30]), st.integers(1, 40), st.booleans()
)
@settings(derandomize=True, deadline=None, database=None, max_examples=300)
def test_a_stream_emits_each_boundary_when_an_event_passes_it(times, lateness, batch, nearly_sorted):
    times = sorted(times, key=lambda t: t // 25) if nearly_sorted else times
    windows = (ALL, WindowSpec("last_15s", "time", 15 * SECOND))
    stream = Stream.of(Aggregates(Plan(windows=windows, every_time=10 * SECOND, lateness=lateness * SECOND)))
    found = []
    for start in range(0, len(times), batch):
        piece = np.array(times[start : start + batch]) * SECOND
        ones = Coded.of_flags(np.ones(len(piece), bool))
        for (whole, window), _ in stream.add(Events(len(piece), ones, ones, time=piece), END):
            found.append((seconds(whole), whole["n"], window["n"], whole["late"]))
    assert found == stream_by_hand(times, 10, 15, lateness)


@pytest.mark.parametrize("average", ["macro", "micro", "weighted"])
@pytest.mark.parametrize("labels", [None, ["b", "a", "absent"]])
def test_classes_agree_with_scikit_learn(folder, average, labels):
    rows = [row | {"w": 1 + index % 4 / 8} for index, row in enumerate(make_rows(200, classes="abcd"))]
    line = folder.read(
        rows, task="multiclass", average=average, labels=labels, betas=[0.5], columns={"weight": "w"}
    ).last
    truth, guess, weight = ([row[name] for row in rows] for name in ("y_true", "y_pred", "w"))
    options = {"beta": 0.5, "labels": labels, "sample_weight": weight, "zero_division": 0}
    expected = precision_recall_fscore_support(truth, guess, average=average, **options)
    assert (line["precision"], line["recall"], line["f0_5"]) == pytest.approx(expected[:3])
    _, recalls, _, supports = precision_recall_fscore_support(truth, guess, average=None, **options)
    assert [each["recall"] or 0 for each in line["classes"].values()] == pytest.approx(recalls)
    assert [each["support"] for each in line["classes"].values()] == pytest.approx(supports)


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", "samples"])
def test_label_sets_agree_with_scikit_learn_in_both_formats(folder, average):
    rng = random.Random(4)
    rows = [{name: rng.sample("wxyz", rng.randint(1, 3)) for name in ("y_true", "y_pred")} for _ in range(99)]
    line = folder.read(rows, task="multilabel", average=average).last
    matrices = (MultiLabelBinarizer().fit_transform(row[name] for row in rows) for name in rows[0])
    expected = precision_recall_fscore_support(*matrices, average=average)
    assert (line["precision"], line["recall"], line["f1"]) == pytest.approx(expected[:3])
    piped = [{name: "|".join(labels) for name, labels in row.items()} for row in rows]
    assert folder.read(piped, "log.csv", task="multilabel", average=average).last == line


@pytest.mark.parametrize("every", [None, "5m"])
def test_scores_give_predictions_and_a_sweep_for_each_group(folder, every):
    rng = random.Random(5)
    rows = [{**row, "score": rng.randrange(70) / 100 + row["y_true"] / 4} for row in make_rows(300)]
    rows = [row | {"score": round(row["score"], 2)} for row in rows]
    logged = [{name: value for name, value in row.items() if name != "y_pred"} for row in rows]
    for line in folder.read(logged, threshold=0.4, every=every, group_by=["model"]).lines:
        mine = [row | {"y_pred": row["score"] >= 0.4} for row in of_group(line, rows[: line["events"]])]
        assert cells(line) == recount(mine)
        expected = average_precision_score([row["y_true"] for row in mine], [row["score"] for row in mine])
        assert line["average_precision"] == pytest.approx(expected)
        tp, fp, fn, _ = recount([row | {"y_pred": row["score"] >= line["best_threshold"]} for row in mine])
        assert line["best_fbeta"] == pytest.approx(2 * tp / (2 * tp + fp + fn))


def test_what_a_coarse_grid_would_get_wrong_is_null_or_refused(folder):
    rows = [{"y_true": index % 2, "score": 1e-5 * (1 + index % 2)} for index in range(50)]
    result = folder.read(rows)
    assert (result.last["average_precision"], "too coarse" in result.said) == (None, True)
    with pytest.raises(UserError, match="set finer thresholds"):
        folder.read(rows, metrics=["roc_auc"])
    assert folder.read(rows, metrics=["roc_auc"], thresholds="default").last["roc_auc"] == 0.5
    assert folder.read(rows, thresholds=[0, 1.5e-5]).last["average_precision"] == 1


@pytest.mark.parametrize(("zero_division", "expected"), [(None, None), ("nan", None), (0, 0), (1, 1)])
def test_an_undefined_score_is_null_unless_set(folder, zero_division, expected):
    line = folder.read([{"y_true": 0, "y_pred": 0}] * 3, zero_division=zero_division).last
    assert (line["tn"], line["precision"], line["precision_ci"]) == (3, expected, None)


def test_an_empty_log_gives_a_closing_snapshot(folder):
    line = folder.read("", every="1m", task="multiclass", labels=["a"]).last
    assert (line["n"], line["time"], line["f1"]) == (0, None, None)


def test_a_missing_group_value_is_null(folder):
    rows = [{"y_true": 1, "y_pred": 1, **extra} for extra in ({"m": 2, "k": "NA"}, {"m": " 2"}, {"m": ""})]
    groups = [line["group"] for line in folder.read(rows, group_by=["m", "k"]).lines]
    assert groups == [{}, {"m": "2", "k": "NA"}, {"m": "2", "k": None}, {"m": None, "k": None}]


@pytest.mark.parametrize(
    ("job", "named"),
    [
        ({"group_by": ["id"], "limits": {"groups": 50}}, "group_by 'id'"),
        ({"task": "multiclass", "columns": {"y_true": "id"}, "limits": {"classes": 50}}, "columns.y_true"),
        ({"every": "1s", "limits": {"steps": 50}}, "lengthen every"),
    ],
)
def test_passing_a_limit_names_what_to_change(folder, job, named):
    with pytest.raises(UserError, match=named):
        folder.read(make_rows(200), **job)


@pytest.mark.parametrize("truth", [{}, {"truth": {"paths": ["truth.csv"]}}], ids=["one log", "joined"])
@pytest.mark.parametrize("order", [("plain.csv", "scored.csv"), ("scored.csv", "plain.csv")])
def test_a_sweep_of_only_some_events_is_not_reported(folder, truth, order):
    folder.write("plain.csv", "id,y_true,y_pred\n1,1,0\n2,0,1\n")
    folder.write("scored.csv", "id,y_true,score\n3,1,0.9\n4,0,0.1\n")
    folder.write("truth.csv", "id,y_true\n1,1\n2,0\n3,1\n4,0\n")
    result = folder.run(*order, state="state", **truth)
    assert (cells(result.last), result.last["average_precision"]) == ((1, 1, 1, 1), None)
    assert "only some of the events have a score" in result.said


def test_a_prediction_without_a_score_has_none_after_waiting_for_its_truth(folder):
    job = {"truth": {"paths": ["truth.csv"]}, "state": "state"}
    folder.write("truth.csv", "id,y_true\n2,1\n")
    folder.write("a.csv", "id,y_pred\n1,1\n")
    folder.write("b.csv", "id,score\n2,0.9\n")
    assert folder.run("?.csv", **job).last["average_precision"] == 1
    folder.append("truth.csv", "1,1\n")
    line = folder.run("?.csv", **job).last
    assert (line["tp"], line["average_precision"]) == (2, None)
