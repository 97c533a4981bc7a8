import inspect
import pickle
from datetime import timedelta

import pytest

from streamprf import Monitor, ThresholdCounter, plot
from streamprf.config.schema import KEYS, READING
from tests.support import MARCH

GROUPS = {"region": ["eu", "eu", "us", "us"], "device": ["web", "app", "web", "web"]}
TRUTHS, SCORES = [1, 1, 1, 0], [0.9, 0.3, 0.8, 0.4]


def grouped(**settings):
    monitor = Monitor(windows=["all", "1h", 3, {"half_life": "10m"}], group_by=list(GROUPS), **settings)
    monitor.update_many(TRUTHS, score=SCORES, t=MARCH, group=GROUPS)
    return monitor


def test_the_keywords_are_the_configs_keys():
    spelt_out = set(inspect.signature(Monitor).parameters) - {"on_snapshot", "on_alert", "more"}
    assert spelt_out == set(KEYS) - set(READING)


def test_other_keywords_reach_the_config():
    assert Monitor(**{"truth.wait": "1h"}).snapshot()[0]["pending"] == 0
    with pytest.raises(ValueError, match="windows"):
        Monitor(window=[3])


@pytest.mark.parametrize("window", ["all", "1h", "last_1h", timedelta(hours=1), {"half_life": "10m"}])
def test_some_columns_give_the_sum_of_the_groups_that_match(window):
    monitor = grouped()
    counter = monitor.counter_of(window, {"device": "web"})
    assert (counter.tp, counter.fp, counter.fn, counter.tn) == pytest.approx((2, 0, 0, 1))
    assert monitor.counter_of(window, {"region": "asia"}).n == 0


def test_a_count_window_gives_whole_groups_only():
    monitor = grouped()
    assert monitor.counter_of(3).n == 3
    assert monitor.counter_of(3, {"region": "us", "device": "web", "age": 30}).n == 2
    with pytest.raises(ValueError, match="do not add up"):
        monitor.counter_of(3, {"region": "us"})


@pytest.mark.parametrize(
    ("window", "group", "message"),
    [("2h", None, "last_1h"), (None, None, "window"), ("all", {"regoin": "eu"}, "region")],
)
def test_what_the_monitor_lacks_is_refused(window, group, message):
    with pytest.raises(ValueError, match=message):
        grouped().counter_of(window, group)


def test_a_sweep_is_a_copy_of_the_scores():
    monitor, expected = grouped(metrics=["roc_auc"]), ThresholdCounter()
    expected.update_many(TRUTHS, SCORES)
    monitor.sweep_of().update(1, 0.5)
    assert monitor.sweep_of() == monitor.sweep_of("1h") == expected
    assert monitor.sweep_of("1h", {"region": "us"}).roc_auc() == 1


def test_a_sweep_that_lacks_scores_is_refused():
    monitor = grouped()
    with pytest.raises(ValueError, match="metrics="):
        monitor.sweep_of("1h")
    monitor.update(1, 1, t=MARCH, group={"region": "eu", "device": "web"})
    with pytest.raises(ValueError, match="no score"):
        monitor.sweep_of()
    with pytest.raises(ValueError, match="task: binary"):
        Monitor(task="multiclass").sweep_of()


def test_it_prints_its_lines_with_text_as_text():
    monitor = Monitor(group_by=["page"])
    monitor.update_many([1, 1, 1], [1, 1, 0], group={"page": "<b>\x1b[2J"})
    assert repr(monitor).splitlines()[2].split() == ["all", "3", "1.000", "0.667", "0.800"]
    assert "\x1b" not in repr(monitor)
    assert "&lt;b&gt;" in monitor._repr_html_()
    monitor.update_many([1] * 500, [1] * 500, group={"page": range(500)})
    assert repr(monitor).endswith("and 451 more groups")


def test_printing_never_raises():
    monitor = Monitor(task="multiclass")
    assert "0 events" in repr(monitor)
    monitor.update_many(["cat", "dog"] * 100, ["0", "1"] * 100)
    with pytest.raises(ValueError, match="relabel"):
        monitor.snapshot()
    assert "relabel" in repr(monitor)
    assert "Monitor" in repr(Monitor.__new__(Monitor))


def test_the_snapshots_of_a_callback_can_be_drawn():
    snapshots = []
    grouped(every=2, on_snapshot=snapshots.append)
    lines = [line for snapshot in snapshots for line in snapshot]
    drawn = [
        [each.get_xydata().tobytes() for each in plot.history(given).axes[0].lines]
        for given in (snapshots, lines)
    ]
    assert drawn[0] == drawn[1] != []


def test_a_pickle_names_the_public_class():
    assert b"cstreamprf\nMonitor\n" in pickle.dumps(Monitor(), protocol=2)
