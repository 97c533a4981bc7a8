from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from matplotlib.dates import date2num

from streamprf.plot import history
from tests.plot.drawn import labelled, legend, points, render, row_names, says

pytestmark = pytest.mark.filterwarnings("error")

START = datetime(2026, 3, 1, tzinfo=UTC)


def line(events, score=0.5, minute=None, **rest):
    time = None if minute is None else (START + timedelta(minutes=minute)).isoformat().replace("+00:00", "Z")
    scores = {"precision": score, "recall": score and score / 2, "f1": score and score / 1.5}
    return (
        {"events": events, "time": time, "final": False, "window": "all", "group": {}, "n": events}
        | scores
        | rest
    )


def test_each_window_has_a_line_in_each_metrics_panel():
    rows = [(50, 0.9, "all"), (50, 0.3, "last_9"), (100, 0.6, "all"), (100, 0.75, "last_9")]
    figure = history(line(events, score, window=window, f0_5=0.1, finf=0.2) for events, score, window in rows)
    assert [ax.get_title("left") for ax in figure.axes] == ["Precision", "Recall", "F1", "F0.5", "F∞"]
    assert points(figure.axes[0], "all").tolist() == [[50, 100], [0.9, 0.6]]
    assert points(figure.axes[1], "last_9").tolist() == [[50, 100], [0.15, 0.375]]
    assert legend(figure.axes[-1]) == ["all", "last_9"]


def test_a_band_is_the_interval():
    ax = history([line(1, precision_ci=[0.1, 0.9]), line(2, precision_ci=[0.4, 0.6])]).axes[0]
    [band] = ax.collections
    assert set(map(tuple, band.get_paths()[0].vertices)) == {(1, 0.1), (1, 0.9), (2, 0.4), (2, 0.6)}


def test_null_is_a_gap_and_a_value_between_gaps_gets_a_dot():
    ax = history(line(n, score) for n, score in enumerate([0.5, 0.5, None, 0.7, None])).axes[0]
    assert points(ax, "all")[1] == pytest.approx([0.5, 0.5, np.nan, 0.7, np.nan], nan_ok=True)
    assert labelled(ax, "all")[0].get_markevery() == [False, False, False, True, False]
    assert not says(ax, "0.700")  # no stale value passes for the latest


@pytest.mark.parametrize(
    ("events", "minutes", "x"),
    [
        ([5, 5, 9], [0, 1, 2], date2num([START + timedelta(minutes=each) for each in range(3)])),
        ([1, 2, 3], [None, None, None], [1, 2, 3]),
        ([4, 5, 6], [0, 9, 2], [4, 5, 6]),
        ([4, 5, 6], [0, 9, 9], [4, 5, 6]),
        ([7, 8, 4], [None, None, None], [1, 2, 3]),
    ],
)
def test_the_axis_is_the_first_of_time_events_and_number_that_rises(events, minutes, x):
    ax = history(line(n, minute=minute) for n, minute in zip(events, minutes, strict=True)).axes[0]
    assert points(ax, "all")[0].tolist() == list(x)


def test_a_resumed_run_supersedes_closing_snapshots_that_it_reaches_again():
    lines = [
        line(0, None, final=True),
        line(10, 0.1, 1),
        line(15, 0.9, 3, final=True),
        line(14, 0.2, 2),
        line(25, 0.3, 3),
        line(26, 0.4, 4, final=True),
        line(26, 0.4, 4, final=True),
    ]
    x, y = points(history(lines).axes[0], "all")
    assert y.tolist() == [0.1, 0.2, 0.3, 0.4]
    assert x[0] == date2num(START + timedelta(minutes=1))


def test_alert_periods_are_shaded_in_their_metrics_panel():
    firing = {2: ["recall_all"], 3: ["recall_all"], 6: ["_$mine$"]}
    figure = render(history(line(n, alerts=firing.get(n, [])) for n in range(1, 9)))
    spans = [
        [tuple(path.get_extents().intervalx) for path in labelled(ax, "alert")[0].get_paths()]
        for ax in figure.axes
    ]
    assert spans == [[(6, 7)], [(2, 4), (6, 7)], [(6, 7)]]
    assert [legend(ax)[1] for ax in figure.axes] == ["alert: _$mine$", "alerts of 2 rules", "alert: _$mine$"]


def test_eight_rules_leave_the_charts_their_room():
    rules = [f"accuracy_floor_for_region_{number}" for number in range(8)]
    calm, loud = (
        render(history(line(n, accuracy=0.6, alerts=each) for n in (1, 2))) for each in (["x"], rules)
    )
    assert loud.axes[0].bbox.height == pytest.approx(calm.axes[0].bbox.height)


@pytest.mark.parametrize(
    ("rule", "titles"),
    [
        ("recall_all", []),
        ("best_threshold_all", ["Best threshold"]),
        ("accuracy_all_eu", ["Accuracy"]),
        ("mine", ["Accuracy"]),
    ],
)
def test_what_an_alert_may_watch_gets_a_chart(rule, titles):
    figure = history(
        line(n, accuracy=0.6, best_threshold=-3.0, best_fbeta=0.7, alerts=[rule]) for n in (1, 2)
    )
    assert [ax.get_title("left") for ax in figure.axes[3:]] == titles


def test_the_volume_is_events_per_hour_with_a_gap_between_runs():
    ax = history(line(n, minute=minute) for n, minute in [(5, 0), (15, 30), (75, 90), (9, 120)]).axes[-1]
    assert ax.get_title("left") == "Events per hour"
    assert labelled(ax, "events")[0].get_data().values == pytest.approx([20, 60, np.nan], nan_ok=True)


def test_a_log_without_labels_has_its_flagged_share():
    lines = [line(n, None, predictions=n, flagged_share=1 / n, monitor="$ads$") for n in (2, 4, 4)]
    figure = history(lines)
    [ax] = figure.axes
    assert (ax.get_title("left"), points(ax, "all")[1].tolist()) == ("Flagged share", [0.5, 0.25])
    assert says(figure, "$ads$: scores over time")


def test_a_few_groups_are_lines_whatever_their_names():
    lines = []
    for n, values in (1, ["_a", "$\\b$", None]), (2, ["_a", None]), (3, ["_a", "$\\b$", None]):
        lines += [line(n), *(line(n, n / 4, group={"m": value}, alerts=["x"] * (n == 3)) for value in values)]
    ax = render(history(lines)).axes[3]
    assert set(legend(ax)) == {"_a", "$\\b$", "(missing)", "alert"}
    assert points(ax, "$\\b$")[1] == pytest.approx([0.25, np.nan, 0.75], nan_ok=True)
    assert [marks.get_xydata().tolist() for marks in labelled(ax, "alert")] == [[[3, 0.75]]] * 3


def test_many_groups_are_a_heat_map_of_the_alerting_and_the_largest():
    scores = np.random.default_rng(0).random((60, 4))
    lines = [
        line(
            step + 1, scores[size, step], group={"g": f"g{size}"}, n=size, alerts=["x"] * (size == step == 2)
        )
        for step in range(4)
        for size in range(60)
    ]
    figure = render(history(lines))
    ax, shown = figure.axes[3], [2, *range(11, 60)]
    assert row_names(ax) == [f"g{size}" for size in shown]
    assert ax.collections[0].get_array().tolist() == scores[shown].tolist()
    assert points(ax, "alert").T.tolist() == [[2.5, 0], [3.5, 0]]
    assert says(figure, "the 50 alerting or largest of 60 groups")
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_long_heat_map_keeps_a_short_dip():
    lines = (line(n, 0.1 if n == 401 else 0.9, group={"g": g}) for n in range(700) for g in "abcdefg")
    drawn = history(lines).axes[3].collections[0].get_array()
    assert drawn.shape[1] <= 300
    assert (drawn == 0.1).sum() == 7


def test_a_single_snapshot_is_bars():
    whole = line(9, 0.8, final=True, precision_ci=[0.7, 0.9])
    figure = render(history([whole, line(9, None, final=True, group={"m": "v2"}, n=4)]))
    ax = figure.axes[0]
    assert row_names(ax) + row_names(figure.axes[3]) == ["all  (n = 9)", "v2  (n = 4)"]
    assert [bar.get_width() for bar in ax.patches] == [0.8] and says(figure.axes[3], "n/a")
    assert ax.collections[0].get_segments()[0].tolist() == [[0.7, 0], [0.9, 0]]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([], "No snapshots yet"),
        ([line(0, None, final=True, precision_ci=None)], "n/a"),
        ([line(1, None), line(2, None)], "Undefined in every snapshot"),
        ([line(n, average="macro") for n in (1, 2)], "macro average"),
        ([line(n, window=f"{w}" * 40) for n in (1, 2) for w in range(14)], "the first 12 of 14 windows"),
    ],
)
def test_odd_runs_still_give_a_picture(lines, words):
    assert says(render(history(lines)), words)


@pytest.mark.parametrize(
    ("snapshots", "error", "words"),
    [
        ("out.jsonl", TypeError, "give a list of snapshot lines"),
        ([line(1), {"y_true": 1}], ValueError, r"snapshots\[1\].*no 'events'"),
        ([line(1, time="noon")], ValueError, "time='noon'"),
        ([line(1, f1="high")], ValueError, "f1='high'"),
    ],
)
def test_what_is_no_snapshot_is_named(snapshots, error, words):
    with pytest.raises(error, match=words):
        history(snapshots)


def test_a_row_of_a_csv_output_is_not_taken_for_the_whole_stream():
    row = {"events": 5, "window": "all", "scope": "group", "group.model": "b", "precision": 1, "recall": 1}
    with pytest.raises(ValueError, match="row of a CSV output"):
        history([row])
