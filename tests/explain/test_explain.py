"""Explanations, against a naive recount of the rows and scikit-learn."""

import json
import random
from datetime import UTC, datetime

import numpy as np
import pytest
from sklearn import metrics

import streamprf as sp
from streamprf.cli.explain import explain_period
from streamprf.decode.snapshots import read_snapshots
from streamprf.errors import UserError
from streamprf.explain.split import cause_of, in_words, split
from streamprf.history.periods import Period
from streamprf.history.selection import Selection
from streamprf.history.snapshots import snapshots_of
from tests.support import MARCH, Recorder

HOUR = 3600


def rows_of(seed, regions="abc", classes=(0, 1), count=400):
    rng = random.Random(seed)
    truths = rng.choices(classes, k=count)
    return [
        {"y_true": truth, "y_pred": rng.choice([truth, truth, *classes]), "w": rng.choice([1, 2, 5])}
        | {"region": rng.choice(regions), "device": rng.choice(["web", "app"]), "ts": MARCH + 36 * at}
        for at, truth in enumerate(truths)
    ]


def snapshot(rows, weighted=False, **settings):
    monitor = sp.Monitor(**{"group_by": ["region", "device"]} | settings)
    for row in rows:
        group = {column: row[column] for column in settings.get("group_by", ["region", "device"])}
        monitor.update(row["y_true"], row["y_pred"], w=row["w"] if weighted else 1, group=group or None)
    return monitor.snapshot()


def score(metric, rows, weighted=False, **options):
    columns = [row["y_true"] for row in rows], [row["y_pred"] for row in rows]
    weights = [row["w"] for row in rows] if weighted else None
    if metric == "accuracy":
        return metrics.accuracy_score(*columns, sample_weight=weights)
    beta = {"precision": 0, "recall": np.inf, "f1": 1, "f2": 2}[metric]
    return metrics.fbeta_score(*columns, beta=beta, sample_weight=weights, zero_division=0, **options)


def at(hour):
    return datetime.fromtimestamp(MARCH + hour * HOUR, UTC).isoformat()


def command(file, baseline=None, metric="recall", by=(), interactive=False, **times):
    terminal = Recorder()
    terminal.interactive = interactive
    explain_period(str(file), Selection.parse(**times), baseline, metric, by, terminal)
    return terminal.out if interactive else json.loads(terminal.out)


@pytest.mark.parametrize("metric", ["precision", "recall", "f1", "f2", "accuracy"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [(0, 1), "xyz"])
def test_scores_are_scikit_learns_and_the_parts_add_up(metric, weighted, classes):
    periods = rows_of(0, "abc", classes), rows_of(1, "bbcd", classes)
    task, options = ("multiclass", {"average": "micro"}) if classes == "xyz" else ("binary", {})
    why = sp.explain(*(snapshot(rows, weighted, task=task) for rows in periods), metric, by="region")
    assert [why.before, why.after] == pytest.approx(
        [score(metric, rows, weighted, **options) for rows in periods]
    )
    assert why.rate + why.mix == pytest.approx(why.change, abs=1e-12)
    assert ("micro" in str(why)) == (task == "multiclass" and metric != "accuracy")
    for part in why.parts:
        own = [[row for row in rows if row["region"] == part.group["region"]] for rows in periods]
        expected = [score(metric, rows, weighted, **options) if rows else None for rows in own]
        assert [part.before, part.after] == pytest.approx(expected)
        assert (part.error is None) == weighted
        assert part.rate == 0 or all(own)
    effects = [(part.rate + part.mix) * why.change for part in why.parts]
    assert effects == sorted(effects, reverse=True) and len(effects) == 4


def test_rate_is_the_change_at_a_fixed_mix_of_traffic():
    periods = rows_of(2, "aab"), rows_of(3, "abb")
    positives = [[row for row in rows if row["y_true"]] for rows in periods]
    shares = {
        name: np.mean([np.mean([row["region"] == name for row in rows]) for rows in positives])
        for name in "ab"
    }
    before, after = (
        sum(
            share * np.mean([row["y_pred"] for row in rows if row["region"] == name])
            for name, share in shares.items()
        )
        for rows in positives
    )
    why = sp.explain(*map(snapshot, periods), by=["region"])
    assert why.rate == pytest.approx(after - before)
    assert why.positives_after == len(positives[1]) / 400 and f"{why.positives_after:.1%} after" in str(why)


def test_classes_have_their_own_scores():
    periods = rows_of(4, classes="xyz"), rows_of(5, classes="xyzz")
    why = sp.explain(*(snapshot(rows, task="multiclass") for rows in periods), "precision", by="class")
    found = {part.group["class"]: part.after for part in why.parts}
    assert found == pytest.approx(dict(zip("xyz", score("precision", periods[1], average=None), strict=True)))


def test_a_stream_without_parts_still_has_its_change():
    why = sp.explain(*(snapshot(rows_of(seed), group_by=[]) for seed in (0, 1)))
    assert why.rate == pytest.approx(why.change) and why.cause is None and "set group_by" in str(why)


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ([(900, 1000), (900, 1000)], [(900, 1000), (700, 1000)], "g=1 got worse, from 0.900 to 0.700"),
        ([(900, 1000), (50, 100)], [(900, 1000), (500, 1000)], "moved to g=1, which scores lower"),
        ([(900, 1000), (500, 1000)], [(900, 1000), (0, 0)], "moved away from g=1, which scores lower"),
        ([(900, 1000), (900, 1000)], [(900, 1000), (890, 1000)], None),
        ([(990, 1000), (990, 1000)], [(99, 100), (0, 0)], None),  # nothing changed
        ([(900, 1000), (90, 100)], [(900, 1000), (890, 1000)], None),  # traffic moved between equals
        ([(980, 1000)] * 20, [(0, 1), *[(20, 20)] * 19], None),  # one miss
    ],
)
def test_a_cause_is_named_only_beyond_chance(before, after, words):
    cause = cause_of(
        split(["g"], *({(str(at),): each for at, each in enumerate(period)} for period in (before, after)))
    )
    assert cause is None if words is None else words in in_words(cause)


def test_a_fall_in_every_group_is_not_laid_on_one():
    rows = rows_of(0, "abcdef", count=2000)
    worse = [row | {"y_pred": row["y_pred"] * (at % 2)} for at, row in enumerate(rows)]
    why = sp.explain(snapshot(rows), snapshot(worse))
    assert "for several reasons" in why.sentence and "4 others" in str(why)


def test_names_cannot_move_the_cursor():
    periods = (snapshot(rows_of(seed, ["\x1b[2J", "b"])) for seed in (0, 1))
    assert "\\x1b[2J" in (text := str(sp.explain(*periods))) and "\x1b" not in text


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (list, {"metric": "mcc"}, "metric='mcc'"),
        (list, {"window": "week"}, "no window 'week'"),
        (list, {"window": "9"}, "last_9 do not add up"),
        (list, {"by": "regoin"}, "did you mean 'region'"),
        (list, {"by": "class"}, "cannot be split by 'class'"),
        (lambda lines: lines[0], {}, "is not a snapshot"),
        (lambda lines: lines * 2, {}, "2 lines for the whole stream"),
        (lambda lines: lines[:3], {}, "do not add up"),
        (lambda lines: [line | {"recall": None} for line in lines], {}, "recall is undefined"),
    ],
)
def test_what_cannot_be_split_is_refused(change, options, words):
    lines = snapshot(rows_of(0), windows=["all", 9])
    with pytest.raises(ValueError, match=words):
        sp.explain(lines, change(lines), **options)


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
@pytest.mark.parametrize("classes", [(0, 1), "xyz"])
def test_the_command_compares_periods(folder, output, classes):
    rows = rows_of(6, classes=classes)
    task, options = ("multiclass", {"average": "micro"}) if classes == "xyz" else ("binary", {})
    folder.read(rows, task=task, every="1h", group_by=["region"], outputs=[output])
    for metric in "f1", "accuracy":
        why = command(folder / output, at(1), metric, since=at(2), until=at(3))
        expected = [score(metric, rows[start : start + 100], **options) for start in (100, 200)]
        assert [why["before"], why["after"]] == pytest.approx(expected)
    said = command(folder / output, since=at(3), interactive=True)
    assert (
        f"{score('recall', rows[:300], **options):.3f}" in said and "Before: up to 2025-03-01 03:00" in said
    )


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_a_periods_averages_are_scikit_learns_as_classes_come_and_go(folder, average):
    rows = rows_of(7, classes="wxy")[:200] + rows_of(8, classes="xyz")[200:]
    job = {"task": "multiclass", "average": average, "columns": {"weight": "w"}}
    folder.read(rows, every=200, outputs=["out.jsonl"], **job)
    line = Period(*snapshots_of(read_snapshots(folder / "out.jsonl", whole=True))).lines()[()]
    for metric in "precision", "recall", "f1", "accuracy":
        assert line[metric] == pytest.approx(score(metric, rows[200:], True, average=average))


@pytest.mark.parametrize("rule", [{"drop": 0.05}, {"below": 0.5, "window": "1h"}])
def test_the_period_begins_at_the_last_alerts_onset(folder, rule):
    rows = [row | {"ts": MARCH + 4 * at, "y_true": 1} for at, row in enumerate(rows_of(9, "aab", count=5400))]
    rows = [
        row | {"y_pred": int(at % 10 > 0 and (at < 3600 or row["region"] == "b"))}
        for at, row in enumerate(rows)
    ]
    job = {"every": "1h", "windows": ["all", "1h"], "group_by": ["region"], "outputs": ["out.jsonl"]}
    folder.run(folder.write("log.csv", rows), alerts=[{"metric": "recall", **rule}], **job)
    why = json.loads(folder.call("explain", "out.jsonl").out)
    assert why["after"] == pytest.approx(score("recall", rows[3600:]))
    assert (why["cause"]["kind"], why["cause"]["group"]) == ("rate", {"region": "a"})


@pytest.mark.parametrize(
    ("job", "flags", "words"),
    [
        ({}, {}, "no alert"),
        ({}, {"since": at(0)}, "a --since between 2025-03-01 01:00 UTC and"),
        ({}, {"since": at(4)}, "a --since between"),
        ({}, {"since": at(2), "baseline": at(3)}, "not before the period"),
        ({}, {"since": at(2), "metric": "mcc"}, "--metric 'mcc'"),
        ({"windows": ["1h"]}, {"since": at(2)}, "window all"),
    ],
)
def test_the_command_refuses_what_has_no_two_periods(folder, job, flags, words):
    folder.read(rows_of(0), every="1h", outputs=["out.jsonl"], **job)
    with pytest.raises(UserError, match=words):
        command(folder / "out.jsonl", **flags)


def test_no_period_reaches_across_runs_in_one_file(folder):
    short, long = rows_of(0, count=100), [row | {"ts": row["ts"] + HOUR} for row in rows_of(1)]
    first = folder.read(short, every="30m").out
    file = folder / folder.write("out.jsonl", first + folder.read(long, every="30m").out)
    with pytest.raises(UserError, match=r"of one run .* between 2025-03-01 01:30 UTC and"):
        command(file, since=at(1))
    why = command(file, baseline=at(0.5), since=at(3))
    assert [why["before"], why["after"]] == pytest.approx(
        [score("recall", long[:200]), score("recall", long[200:])]
    )


@pytest.mark.parametrize(("name", "metric"), [({}, "f1"), ({"name": "decay"}, "precision")])
def test_an_alert_gives_the_metric_and_a_silent_feed_no_onset(folder, name, metric):
    rows = [
        {"ts": MARCH + 4 * at, "y_true": at % 2, "y_pred": at % 2 or int(at >= 3600)} for at in range(5400)
    ]
    rules = [{"metric": "f1", "drop": 0.05, **name}, {"silent_for": "10m"}]
    job = {"every": "1h", "alerts": rules, "state": "state", "outputs": ["out.jsonl"]}
    folder.read(rows, **job)
    folder.clock.skip(HOUR)
    assert "silent_predictions" in folder.run("log", **job).said
    why = command(folder / "out.jsonl", metric=None)
    assert (why["metric"], why["after"]) == (metric, pytest.approx(score(metric, rows[3600:])))


def test_a_period_in_which_group_by_changed_has_no_groups(folder):
    rows, job = rows_of(0), {"every": "1h", "state": "state", "outputs": ["out.jsonl"]}
    folder.read(rows[:200], group_by=["region", "device"], **job)
    folder.migrate("log", group_by=["region"], **job)
    folder.read(rows, group_by=["region"], **job)
    first, _, third, last = snapshots_of(read_snapshots(folder / "out.jsonl"))
    assert [line["n"] for line in Period(first, last).lines().values()] == [300]
    own = Period(third, last).lines()[(("region", "a"),)]
    assert own["recall"] == pytest.approx(
        score("recall", [row for row in rows[300:] if row["region"] == "a"])
    )


def test_counts_that_fell_are_refused(folder):
    first, second = folder.read(rows_of(0), every="1h").lines[:2]
    with pytest.raises(UserError, match="a count fell"):
        command(folder / folder.write("out.jsonl", [first, second | {"tp": 1}]), since=at(1))
