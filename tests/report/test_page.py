"""What the page says, against a recount of the rows."""

import html
import re
from datetime import UTC, datetime
from unittest import mock

import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

from streamprf import BinaryCounter, MulticlassCounter, save
from streamprf.cli.report import report
from streamprf.errors import ConfigError, UserError
from streamprf.history.selection import Selection
from streamprf.report.scores import plain_counter
from tests.support import MARCH, Folder, Recorder, make_rows, pairs

HOUR = 3600
RULE = {"name": "missing", "metric": "recall", "window": "1h", "below": 0.5}


def falling_rows():
    """Six hours, in the last two of which the model `new` finds no positive."""
    rows = make_rows(720)
    for number, row in enumerate(rows):
        row["ts"] = MARCH + 30 * number
        row["y_pred"] *= number < 480 or row["model"] == "old"
    return rows


ROWS = falling_rows()


def score(metric, rows, **options):
    return metric([row["y_true"] for row in rows], [row["y_pred"] for row in rows], **options)


def hour(number):
    return f"{datetime.fromtimestamp(MARCH + number * HOUR, UTC):%Y-%m-%d %H:%M}"


def page_of(folder, *files, **flags):
    """Its charts are built but get no pixels, which take most of the time. The browser's tests have them."""
    paths = [str(folder / each) for each in files]
    with mock.patch("matplotlib.figure.Figure.savefig"):
        report(paths, str(folder / "r.html"), Selection.parse(**flags), Recorder())
    return (folder / "r.html").read_text()


def words(page, section):
    [part] = re.findall(rf'(?s)<section id="{section}">(.*?)</section>', page)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", part)).replace("\N{MINUS SIGN}", "-").split())


@pytest.fixture(scope="module")
def fallen(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("fallen"))
    job = {"every": "30m", "windows": ["1h", "all", 50], "group_by": ["model"], "alerts": [RULE]}
    log = folder.write("log.jsonl", [*ROWS, ROWS[-1] | {"y_true": None}])
    folder.run(log, outputs=["out.jsonl", "out.csv"], state="state.json", **job)
    return folder


@pytest.fixture(scope="module")
def page(fallen):
    return page_of(fallen, "out.jsonl", "state.json")


def test_a_window_is_compared_with_the_period_before_and_not_with_the_last_snapshot(page):
    now, before = (score(precision_score, ROWS[start : start + 120]) for start in (600, 480))
    said = f"Window last_1h 120 events · change since {hour(5)} UTC Precision {now:.3f} {now - before:+.3f}"
    assert said in words(page, "answer")


def test_the_selected_period_leads_with_its_own_scores_and_their_cause(fallen):
    page = page_of(fallen, "out.jsonl", since=hour(4))
    now, before = score(recall_score, ROWS[480:]), score(recall_score, ROWS[:480])
    order = (
        rf"The selected period, {hour(4)} UTC to {hour(6)} UTC 240 events"
        rf" .* Recall {now:.3f} {now - before:+.3f}"
        rf" .* Recall fell from {before:.3f} to {now:.3f}, mostly because model=new got worse.* All events"
    )
    assert re.search(order, words(page, "answer")) and "±" not in page
    assert 'alt="Events per hour"' in page


def test_a_period_without_window_all_says_why_it_has_no_scores(folder):
    folder.read(ROWS, every="1h", windows=["1h"], outputs=["out.jsonl"])
    assert "no scores of its own: a period's" in words(page_of(folder, "out.jsonl", since=hour(4)), "answer")


def test_a_classs_regression_shows_without_a_flag_or_a_rule(folder):
    rows = make_rows(1200, classes="abc")
    rows[900:] = [row | {"y_pred": "a"} if row["y_true"] == "b" else row for row in rows[900:]]
    folder.read(rows, task="multiclass", every=100, group_by=["model"], outputs=["out.jsonl"])
    page = page_of(folder, "out.jsonl")
    assert "mostly because class=b got worse" in words(page, "answer")
    now, before = (score(f1_score, part, average=None)[1] for part in (rows[900:], rows[:900]))
    assert re.search(rf"F1 change b \d+ \S+ 0.000 {now:.3f} {now - before:+.3f}", words(page, "classes"))


def test_a_state_tells_which_metric_a_named_rule_watches(folder):
    rows = [row | {"score": 0.25 + row["y_pred"] / 2} for row in ROWS]
    job = {"every": 200, "columns": {"score": "score"}, "outputs": ["out.jsonl"], "state": "state.json"}
    folder.read(rows, alerts=[{"name": "mine", "metric": "best_fbeta", "below": 0.1}], **job)
    assert 'alt="Best F-beta"' in page_of(folder, "out.jsonl", "state.json")


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_the_jobs_name_and_an_alerts_classes_are_shown(folder, output):
    rows = [row | {"y_pred": "a"} for row in make_rows(90, classes="abc")]
    rule = {"name": "low", "metric": "recall", "below": 0.5, "each_class": True}
    folder.run(folder.write("log.csv", rows), name="007", task="multiclass", alerts=[rule], outputs=[output])
    page = page_of(folder, output)
    assert "<h1><bdi>007</bdi>" in page and "low for class b and c ," in words(page, "answer")


def test_a_log_without_labels_has_its_flagged_share(folder):
    rows = [{key: value for key, value in row.items() if key != "y_true"} for row in ROWS]
    job = {"every": "30m", "windows": ["all", "1h"], "group_by": ["model"], "metrics": ["flagged_share"]}
    folder.read(rows, outputs=["out.jsonl"], state="state.json", **job)
    page = page_of(folder, "out.jsonl", "state.json", since=hour(4))
    for title, now, before in ("selected", rows[480:], rows[:480]), ("last_1h", rows[600:], rows[480:600]):
        now, before = (sum(row["y_pred"] for row in part) / len(part) for part in (now, before))
        assert re.search(rf"{title}.*? Flagged share {now:.3f} \{now - before:+.3f}", words(page, "answer"))
    assert set(re.findall('alt="(.*?)"', page)) == {"Flagged share", "Events per hour"}
    for file in "out.jsonl", "state.json":
        folder.call("plot", file, "-o", "p.svg")
        assert "Flagged share" in (folder / "p.svg").read_text()


def test_flagged_share_beside_labels_keeps_the_matrix(folder):
    folder.read(ROWS, metrics=["flagged_share"], state="state.json")
    assert 'alt="Confusion matrix"' in page_of(folder, "state.json")
    folder.call("plot", "state.json", "-o", "p.svg")
    assert f"720 events · accuracy {score(accuracy_score, ROWS):.3f}" in (folder / "p.svg").read_text()


@pytest.mark.parametrize("job", [{}, {"audit": True}])
def test_labels_that_favour_flagged_events_give_no_naive_recall(folder, job):
    rows = [row if row["y_pred"] or at % 9 == 0 else row | {"y_true": None} for at, row in enumerate(ROWS)]
    job |= {"every": "1h", "group_by": ["model"], "outputs": ["out.jsonl"], "state": "state.json"}
    folder.run(folder.write("log.jsonl", rows), **job)
    recall = next(line["recall"] for line in folder.lines("out.jsonl") if line["final"])
    for files in ["out.jsonl"], ["out.jsonl", "state.json"]:
        page = page_of(folder, *files, since=hour(4))
        recalls = set(re.findall(r"Recall (n/a|[\d.]+)", words(page, "answer")))
        assert recalls == {f"{recall:.3f}" if "audit" in job else "n/a"} and "Confusion matrix" not in page
        assert "Positives were" not in page
    folder.call("plot", "state.json", "-o", "p.svg")
    assert "Confusion matrix" not in (folder / "p.svg").read_text()
    said = folder.call("explain", "out.jsonl", "--since", hour(4), status=1).said
    assert ("do not subtract" if "audit" in job else "recall is undefined") in said


def test_an_alert_is_dated_by_the_first_snapshot_of_its_run(fallen, page):
    lines = [line for line in fallen.lines("out.jsonl") if line["alerts"] and line["group"]]
    first = datetime.fromisoformat(lines[0]["time"])
    said = f"missing for model=new , since {first:%Y-%m-%d %H:%M} UTC"
    assert said in words(page, "answer")
    assert said in words(page_of(fallen, "out.jsonl", since=hour(6)), "answer")


def test_the_weakest_group_comes_first_and_rows_are_accounted_for(page):
    old = [row for row in ROWS[600:] if row["model"] == "old"]
    assert re.search(
        rf" new missing .* old {len(old)} {score(precision_score, old):.3f}", words(page, "groups")
    )
    assert re.search(r"Counted 720 .* Rejected 0 .* Unlabelled 1 ", words(page, "rows"))


@pytest.mark.parametrize("files", [["out.csv"], ["out.csv", "out.jsonl"]])
def test_csv_says_the_same(fallen, page, files):
    other = page_of(fallen, *files)
    assert [words(other, each) for each in ("answer", "groups")] == [
        words(page, each) for each in ("answer", "groups")
    ]


def test_a_state_alone_has_every_window_and_its_alerts(fallen):
    said = words(page_of(fallen, "state.json"), "answer")
    assert f"Window last_50 50 events Precision {score(precision_score, ROWS[-50:]):.3f}" in said
    assert "missing for model=new" in said


def test_merged_states_give_no_all_clear_for_a_rule_that_they_cannot_judge(folder):
    job = {"windows": ["all", 50], "alerts": [{"metric": "recall", "window": 50, "below": 0.99}]}
    for seed, name in enumerate("ab"):
        assert folder.run(folder.write(f"{name}.csv", make_rows(99, seed)), state=name, **job).status == 3
    said = words(page_of(folder, "a", "b"), "answer")
    assert "198 events" in said and "merged counts alone" in said and "No alert" not in said


def test_a_selected_group_is_the_subject_and_a_later_state_is_left_out(fallen):
    page = page_of(fallen, "out.jsonl", "state.json", groups=["model=old"], windows=["all"], until=hour(3))
    old = [row for row in ROWS[:360] if row["model"] == "old"]
    assert f"Recall {score(recall_score, old):.3f}" in words(page, "answer")
    assert "last_1h" not in page and "state.json" not in page


def test_parts_of_an_output_are_joined_and_other_runs_are_refused(fallen, page):
    lines = fallen.lines("out.jsonl")
    parts = fallen.write("2.jsonl", lines[45:]), fallen.write("1.jsonl", lines[:45])
    assert words(page_of(fallen, *parts), "answer") == words(page, "answer")
    fallen.run(fallen.write("other.log", make_rows(300, seed=1)), every=100, outputs=["other.jsonl"])
    with pytest.raises(UserError, match="different runs"):
        page_of(fallen, "out.jsonl", "other.jsonl")


def test_classes_come_from_the_state_where_csv_has_none(folder):
    rows = make_rows(300, classes="abc")
    folder.run(folder.write("log.csv", rows), task="multiclass", outputs=["out.csv"], state="state.json")
    f1s = dict(zip("abc", score(f1_score, rows, average=None), strict=True))
    ranked = " ".join(rf"{name} \d+ \S+ \S+ {f1s[name]:.3f}" for name in sorted(f1s, key=f1s.get))
    assert re.search(ranked, words(page_of(folder, "out.csv", "state.json"), "classes"))


def test_the_verdict_on_a_challenger(folder):
    rows = [row | {"next": 1} for row in make_rows(600)]
    folder.run(folder.write("log.csv", rows), challenger={"y_pred": "next"}, outputs=["out.jsonl"])
    said = words(page_of(folder, "out.jsonl"), "answer")
    assert "The challenger is surely better in recall, but surely worse in precision" in said


def test_a_window_that_started_empty_says_so(fallen):
    line = fallen.lines("out.jsonl")[0] | {"since_events": 1200}
    assert "started empty at event 1,200" in words(page_of(fallen, fallen.write("m.jsonl", [line])), "answer")


@pytest.mark.parametrize("kind", [BinaryCounter, MulticlassCounter])
def test_a_saved_counter_that_is_empty(folder, kind):
    save(kind(), folder / "counter.json")
    assert re.search("0 events .*Precision n/a", words(page_of(folder, "counter.json"), "answer"))


def test_weights_that_add_up_to_n_give_no_interval_for_f1(folder):
    rows = pairs((1, 1), (1, 1), (0, 1), (1, 0))
    assert plain_counter(folder.read(rows).last).tallies() == (2, 1, 1, 0)
    weighted = [row | {"w": w} for row, w in zip(rows, (0.5, 1.5, 1, 1), strict=True)]
    assert plain_counter(folder.read(weighted, columns={"weight": "w"}).last) is None


def test_a_thousand_groups_are_all_listed_in_a_small_page(folder):
    rows = [row | {"model": f"shop{number % 1000}"} for number, row in enumerate(make_rows(4000))]
    folder.run(folder.write("log.csv", rows), group_by=["model"], every=2000, outputs=["out.jsonl"])
    page = page_of(folder, "out.jsonl")
    assert len(set(re.findall(r"shop\d+", words(page, "groups")))) == 1000
    assert len(page.encode()) < 5_000_000


def test_bad_input_is_named_and_nothing_is_overwritten(fallen):
    lines = fallen.lines("out.jsonl")
    with pytest.raises(UserError, match=r"line 2: .*tp='many'"):
        page_of(fallen, fallen.write("bad.jsonl", [lines[0], lines[1] | {"tp": "many"}, lines[2]]))
    with pytest.raises(ConfigError, match=r"end it in \.html"):
        report([str(fallen / "out.csv")], str(fallen / "state.json"), Selection(), Recorder())
    with pytest.raises(ConfigError, match="is a file to report on"):
        page_of(fallen, "r.html")


def test_the_last_whole_day_stands_before_the_unfinished_one(folder):
    rows = [{"ts": MARCH + HOUR * at, "y_true": 1, "y_pred": int(at < 48)} for at in range(50)]
    folder.read(rows, every="day", windows=["day"], outputs=["out.jsonl"])
    said = words(page_of(folder, "out.jsonl"), "answer")
    assert re.search("the last whole one 24 events.*Recall 1.000.*unfinished 2 events.*Recall 0.000", said)
