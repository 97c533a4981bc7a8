import pytest
from sklearn.metrics import recall_score

from streamprf import BinaryCounter, save
from streamprf.cli import plot
from streamprf.errors import ConfigError, UserError
from streamprf.history.selection import Selection
from streamprf.sinks.terminal import Terminal
from tests.plot.drawn import labelled, points, render, says, texts
from tests.support import make_rows

GROUPS = [{}, *({"model": m, "area": a} for m, a in [("a", "eu"), ("b", "eu"), ("b", None), ("c=1", "us")])]
LINES = [
    {"time": f"2026-03-0{day}T00:00:00Z", "window": window, "group": group}
    for day in (1, 2, 3)
    for window in ("all", "1d")
    for group in GROUPS
]
ROWS = make_rows(400)


@pytest.mark.parametrize(
    ("flags", "days", "windows", "groups"),
    [
        ({}, "123", ["all", "1d"], range(5)),
        ({"windows": ["1d"], "since": "2026-03-02"}, "23", ["1d"], range(5)),
        ({"until": "2026-03-02", "groups": ["model=a", "model=c=1"]}, "12", ["all", "1d"], [0, 1, 4]),
        ({"until": "2026-03-02T00:30+01:00", "groups": ["model=b", "area="]}, "1", ["all", "1d"], [0, 3]),
    ],
)
def test_lines_are_selected(flags, days, windows, groups):
    found = [
        (line["time"][9], line["window"], line["group"]) for line in Selection.parse(**flags).lines(LINES)
    ]
    assert found == [(day, window, GROUPS[group]) for day in days for window in windows for group in groups]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ({"windows": ["all", "1h"]}, 1, "no window '1h'; choose from all, 1d"),
        ({"groups": ["shop=a"]}, 1, "no group column 'shop'; choose from model, area"),
        ({"groups": ["model=a", "model=z"]}, 1, "no group 'model=z'; choose from model=a, model=b"),
        ({"groups": ["model=a", "area=us"]}, 1, "no group has model a, area us; .* model=a with area=eu"),
        ({"since": "2026-04-01"}, 1, "2026-03-01 00:00 UTC to 2026-03-03 00:00 UTC"),
        ({"groups": ["model"]}, 2, "not KEY=VALUE"),
        ({"until": "March"}, 2, "--until 'March' is not a date"),
        ({"since": "2026-03-02", "until": "2026-03-01"}, 2, "is after"),
    ],
)
def test_a_selection_of_nothing_says_what_there_is(flags, status, message):
    with pytest.raises(UserError, match=message) as caught:
        Selection.parse(**flags).lines(LINES)
    assert caught.value.exit_status == status


@pytest.fixture
def drawn(folder, monkeypatch):
    def drawn(file, **flags):
        figures = []
        monkeypatch.setattr(plot, "write_picture", lambda figure, _: figures.append(figure))
        plot.draw(str(folder / file), "p.png", Selection.parse(**flags), Terminal())
        return figures[0]

    return drawn


def test_a_run_is_drawn_by_window_and_group(folder, drawn):
    settings = {"windows": ["all", 100, "5m"], "group_by": ["model"], "every": "1m", "state": "s"}
    folder.call("run", folder.configure(folder.write("log", ROWS), outputs=["o.csv"], **settings))
    new, end = [row for row in ROWS if row["model"] == "new"], (ROWS[-1]["ts"] // 60 + 1) * 60
    for flags, rows in [
        ({"groups": ["model=new"]}, new),
        ({"groups": ["model=new", "model=old"]}, ROWS),
        ({"windows": ["last_100"]}, ROWS[-100:]),
        ({"windows": ["5m"], "groups": ["model=new"]}, [row for row in new if row["ts"] >= end - 300]),
    ]:
        accuracy = sum(row["y_true"] == row["y_pred"] for row in rows) / len(rows)
        assert says(figure := drawn("s", **flags), f"{len(rows)} events · accuracy {accuracy:.3f}")
    assert {"Window last_5m", "model new"} <= set(texts(render(figure)))
    with pytest.raises(ConfigError, match="--window once"):
        drawn("s", windows=["all", "5m"])
    with pytest.raises(UserError, match="no snapshot until 2020"):
        drawn("s", until="2020-01-01")

    shown = set(texts(drawn("o.csv", windows=["5m"], groups=["model=new"])))
    assert shown & {"all", "last_5m", "new", "old"} == {"last_5m", "new"}
    said = folder.call("plot", "o.csv", "-o", "p.png", "--group", "model=x", status=1).said
    assert "choose from model=new, model=old" in said


def test_a_class_is_drawn_with_its_own_scores_and_alerts(folder, drawn):
    rows = [row | {"y_pred": "a"} if row["y_true"] == "b" else row for row in make_rows(400, classes="abc")]
    rule = {"name": "low", "metric": "recall", "below": 0.1, "each_class": True}
    job = {
        "task": "multiclass",
        "every": 200,
        "outputs": ["o.jsonl", "o.csv"],
        "state": "s",
        "alerts": [rule],
    }
    folder.run(folder.write("log", rows), **job)
    truth, guess = ([row[key] == "c" for row in rows] for key in ("y_true", "y_pred"))
    axes = [
        ax for ax in render(drawn("o.jsonl", classes=["b", "c"])).axes if ax.get_title("left") == "Recall"
    ]
    assert points(axes[1], "all")[1].tolist() == [recall_score(truth[:n], guess[:n]) for n in (200, 400)]
    assert [bool(labelled(ax, "alert")) for ax in axes] == [True, False]
    shown = texts(render(drawn("s", classes=["c"])))
    assert {"Class c", f"{recall_score(truth, guess):.3f}"} <= set(shown)
    for file, words in (
        ("o.jsonl", "choose from a, b, c"),
        ("s", "choose from a, b, c"),
        ("o.csv", "no classes"),
    ):
        with pytest.raises(UserError, match=words):
            drawn(file, classes=["z"])
    folder.call("plot", "o.jsonl", "--class", "c", "-o", "p.svg")


@pytest.mark.parametrize("flags", [{"windows": ["1h"]}, {"groups": ["a=b"]}, {"since": "2026-01-01"}])
def test_a_saved_counter_has_nothing_to_select(folder, drawn, flags):
    save(BinaryCounter(), folder / "s")
    with pytest.raises(UserError, match=r"no (window|groups|times)"):
        drawn("s", **flags)
