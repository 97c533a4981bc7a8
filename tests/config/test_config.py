"""The config is read as it was typed, and each mistake is named with its line and its mend."""

import pytest

from streamprf.config import config
from streamprf.errors import ConfigError
from tests.support import cells


def load(folder, text, *assignments):
    return config.load(
        str(folder / folder.write("c.yaml", text)), list(map(config.from_assignment, assignments))
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task: binary\nwindws: [1]", "line 2: unknown key 'windws'; did you mean 'windows'"),
        ("input:\n  paths: a\n  folow: true", "line 3: input: unknown key 'folow'; did you mean 'follow'"),
        ("follow: true", "belongs under input"),
        ("every: 1\n\nevery: 2", "line 3: every: it is repeated; it was first set on line 1"),
        ("every: 0", "out of range"),
        ("every: 2.5", "whole number"),
        ("every: 1M", "not a duration"),
        ("every: [1]", "expected one value"),
        ("windows: [all, soon]", "line 1: windows: 'soon' is not a duration"),
        ("windows: [5, 5]", "repeated"),
        ("windows: [{halflife: 5}]", "did you mean 'half_life'"),
        ("betas: 1,2", r"as \[1,2\]"),
        ("betas: [-1]", "out of range"),
        ("task: multi", "did you mean"),
        ("task: multiclass\npos_label: a", "line 2: pos_label"),
        ("task: multiclass\naverage: samples", "multilabel"),
        ("threshold: 2", "set thresholds"),
        ("thresholds: [1, 0]", "each above the last"),
        ("zero_division: warn", "0, 1 or nan"),
        ("input: {timezone: Mars/Olympus}", "not a time zone"),
        ("input: {time_format: dd/mm/yyyy}", "strptime"),
        ("input: log.csv", "expected keys"),
        ("prometheus: 99999", "give a port"),
        ("truth: {wait: 1d}", "needs paths"),
        ("outputs: [out.parquet]", "give a .jsonl or .csv file"),
        ("alerts: [{metric: recal, below: 0.5}]", "'recal' is not reported"),
        ("alerts: [{metric: recall, below: 0.5, window: 100}]", "'last_100' is not among the windows"),
        ("alerts: [{metric: recall}]", "needs below"),
        ("alerts: [{metric: recall, below: 80}]", "from 0 to 1"),
        ("betas: [2]\nalerts: [{metric: f2, below: 0.5, confidence: 0.9}]", "have intervals"),
        ("alerts: [{metric: f1, below: 0.5}, {metric: f1, below: 0.4}]", "its own name"),
        ("input:\n\tpaths: a", "line 2: this is not valid YAML"),
        ("a: " + "[" * 5000, "not valid YAML"),
        ("windows: &loop [*loop]", "expected one value"),
        ("every: 1\n---\nevery: 2", "line 3: a second document"),
        ("input: {<<: 5}", "expected keys"),
        ("limits:\n  groups: 0", "line 2: limits.groups: 0 is out of range; give a whole number from 1 up"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(folder, text, message):
    with pytest.raises(ConfigError, match=message):
        load(folder, text)


def test_labels_are_read_as_typed(folder):
    assert load(folder, "task: multiclass\nlabels: [007, 7, no, 1.0, null, TRUE]").plan.labels == (
        "007",
        "7",
        "no",
        "1",
        "null",
        "true",
    )
    folder.write("log", "y_true,y_pred\nyes,yes\nno,yes\n")
    assert cells(folder.call("run", folder.write("c.yaml", "pos_label: yes"), "log").last) == (1, 1, 0, 0)


def test_windows_and_betas_are_named_as_typed(folder):
    plan = load(
        folder, "windows: [all, 1_000, 90m, {half_life: 10m}, decay_50]\nbetas: [1.0, 0.5, .inf]"
    ).plan
    assert [window.name for window in plan.windows] == [
        "all",
        "last_1000",
        "last_90m",
        "decay_10m",
        "decay_50",
    ]
    assert list(plan.f_keys) == ["f1", "f0_5", "finf"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_as_windows_saves_it(folder, encoding):
    loaded = load(folder, "Task : Binary \r\nPOS_LABEL: café\r\nthreshold: 0,25\r\n".encode(encoding))
    assert (loaded.predictions.rules.labels.pos_label, loaded.plan.threshold) == ("café", 0.25)


def test_tabs_may_stand_wherever_they_do_not_indent(folder):
    plan = load(folder, "every:\t5\t# events\n\t\n\t# more\ngroup_by: \t['a\tb']\t\r\n").plan
    assert (plan.every_events, plan.group_by) == (5, ("a\tb",))


def test_set_overrides_one_key_and_its_paths_are_relative_to_the_working_directory(folder, monkeypatch):
    monkeypatch.chdir(folder.path.parent)
    loaded = load(
        folder, "state: a\ninput: {rejects: b, follow: yes}", "input.rejects=c", "input.time_format=%d/%m/%Y"
    )
    assert (loaded.state, loaded.rejects, loaded.follow) == (
        str(folder / "a"),
        str(folder.path.parent / "c"),
        True,
    )
    assert loaded.predictions.rules.times.format == "%d/%m/%Y"


@pytest.mark.parametrize(
    ("assignment", "message"),
    [("colums.id=x", "did you mean 'columns'"), ("every", "KEY=VALUE"), ("every.x=1", "no keys below")],
)
def test_a_mistake_in_set_is_named(folder, assignment, message):
    with pytest.raises(ConfigError, match=f"--set {assignment}.*{message}"):
        load(folder, "", assignment)


def test_merge_keys_and_a_trailing_document_marker(folder):
    text = """---
alerts:
  - &first {metric: recall, below: 0.8, min_events: 5}
  - &second {metric: f1, <<: *first, below: 0.7}
  - &third {<<: [*second, *first, *third], name: last}
---
"""
    assert [(it.name, it.metric, it.below, it.min_events) for it in load(folder, text).plan.alerts] == [
        ("recall_all", "recall", 0.8, 5),
        ("f1_all", "f1", 0.7, 5),
        ("last", "f1", 0.7, 5),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("columns: {probabilities: outputs[0][*]}", r'in quotes, as "outputs\[0\]\[\*\]"'),
        ("group_by: [tags[0]]", r'in quotes, as "tags\[0\]"'),
        ("columns: {time: @time}", 'in quotes, as "@time"'),
        ("columns: {id: ids[*], score: p}", r'in quotes, as "ids\[\*\]"'),
        ("input: {where: {event: []}}", "allows no value"),
        ("input: {delimiter: ab}", "one character"),
        ("classes: [a, b]", "columns.probabilities"),
        ("truth: {paths: t, default: maybe}", "truth.default: 'maybe' is not a binary label"),
        ("state: s\ntruth: {paths: t, default: 0}", "needs wait"),
        ("state: s\nwindows: [9]\ntruth: {paths: t, duplicates: last}", "cannot correct last_9"),
    ],
)
def test_a_mistake_about_serving_logs_or_truth_is_named(folder, text, message):
    with pytest.raises(ConfigError, match=message):
        load(folder, text)


def test_where_keeps_its_columns_as_typed(folder):
    rules = load(
        folder, "input: {where: {Event: [a, TRUE]}}", "input.where.http.status=200"
    ).predictions.rules
    assert rules.where == {"Event": ("a", "true"), "http.status": ("200",)}


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("input.paths", "gopher://127.0.0.1/log", "gopher:// cannot be read"),
        ("input.paths", "s3a://logs/a", "write it as s3://"),
        ("outputs", "s3://logs/out.jsonl", "s3:// cannot be written"),
        ("state", "s3://logs/state.json", "s3:// cannot be written"),
    ],
)
def test_a_url_that_cannot_serve_is_refused(key, value, named):
    with pytest.raises(ConfigError, match=named):
        config.load(None, [config.from_assignment(f"{key}={value}")])
