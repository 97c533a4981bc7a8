"""A monitor's keywords go through the config's schema, and can be saved and read again."""

import json
import math
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from streamprf.config import config
from streamprf.errors import ConfigError

RUNNERS = """
input: {paths: log.csv, follow: true, rejects: bad.jsonl, timezone: Europe/Paris}
columns: {y_pred: guess}
truth: {paths: labels.csv, id: key, time: at, wait: 90m}
limits: {groups: 5}
every: 10
state: s.json
"""


def meaning(it):
    return it.plan, it.limits, it.rules.labels, it.join._replace(is_live=True), it.counting


@pytest.mark.parametrize(
    ("keywords", "text"),
    [
        ({"every": None}, ""),
        ({"pos_label": True, "threshold": np.float32(0.25)}, "pos_label: true\nthreshold: 0.25"),
        ({"task": "multilabel", "labels": {10, 2, 1}}, "task: multilabel\nlabels: [1, 2, 10]"),
        ({"labels": np.array([0.0, 1.0]), "ignore_case": np.True_}, "labels: [0, 1]\nignore_case: yes"),
        ({"thresholds": range(-1, 2), "betas": (0.5, math.inf)}, "thresholds: [-1, 0, 1]\nbetas: [.5, .inf]"),
        ({"zero_division": math.nan, "group_by": ["a,b"]}, "zero_division: nan\ngroup_by: 'a,b'"),
        (
            {"windows": ["all", 1000, timedelta(hours=1), "90m", {"half_life": "10m"}], "every": 1e3},
            "windows: [all, 1000, 1h, 90m, {half_life: 10m}]\nevery: 1000",
        ),
        ({"every": np.timedelta64(10**9, "ns"), "lateness": timedelta(0)}, "every: 1s\nlateness: 0"),
        ({"windows": np.array([10**9], "timedelta64[ns]")}, "windows: 1s"),
        ({"truth": {}, "windows": "1h", "lateness": 0}, "truth: {paths: a}\nwindows: 1h\nlateness: 0s"),
        ({"truth": {"Time": False}, "limits": {"ids": 7}}, "truth: {paths: a}\nlimits: {ids: 7}"),
        ({"truth": {"time": True, "wait": timedelta(days=1)}}, "truth: {paths: a, time: at, wait: 24h}"),
        ({"alerts": [{"metric": "best_fbeta", "below": 0.5}]}, "alerts: {metric: best_fbeta, below: 50%}"),
    ],
)
def test_keywords_mean_what_the_config_means_and_survive_json(folder, keywords, text):
    given, run = config.from_keywords(keywords), config.load(str(folder / folder.write("c.yaml", text)))
    assert meaning(given)[:-1] == meaning(run)[:-1]
    assert given.outputs == []
    for saved in given.keywords, run.keywords:
        assert meaning(config.from_keywords(json.loads(json.dumps(saved, allow_nan=False)))) == meaning(given)


def test_keywords_override_a_file_key_by_key_and_reading_is_passed_over(folder, monkeypatch):
    monkeypatch.chdir(folder.path.parent)
    file = str(folder / folder.write("c.yaml", RUNNERS))
    loaded = config.from_keywords({"truth": {"wait": "1d"}, "every": None, "outputs": Path("o.csv")}, file)
    assert (loaded.follow, loaded.rejects, loaded.limits.groups) == (False, None, 5)
    assert (loaded.state, loaded.outputs) == (str(folder / "s.json"), [str(folder.path.parent / "o.csv")])
    assert set(loaded.keywords) == {"truth", "limits"}
    dotted = {key: value for key, value in loaded.counting.items() if "." in key}
    assert dotted == {"truth.time": True, "truth.wait": "1d"}
    assert config.from_keywords({"truth": {}}, file).join.label_time
    assert not config.from_keywords({"truth": None}, file).plan.joined


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"windows": ["yesterday"]}, "^windows: 'yesterday' is not a duration"),
        ({"windws": 5}, "did you mean 'windows'"),
        ({"input": {"missing": "?"}}, "^input.missing: .*reads no logs"),
        ({"columns": {"y_true": "a"}}, "^columns: .*reads no logs"),
        ({"truth": {"paths": "a"}}, "^truth.paths: .*reads no logs"),
        ({"truth": {}, "windows": "1h"}, "^truth: slow labels"),
        ({"every": timedelta(seconds=-1)}, "^every: .*above zero"),
        ({"every": True}, "^every: "),
        ({"threshold": math.nan}, "^threshold: .*not a number"),
        ({"outputs": [sys.stdout]}, "^outputs: .*is not a setting"),
        ({"labels": ["a", None]}, "^labels: it is empty"),
        ({"limits": {"groups": 0}}, "^limits.groups: 0 is out of range"),
    ],
)
def test_a_bad_keyword_is_named(keywords, message):
    with pytest.raises(ConfigError, match=message):
        config.from_keywords(keywords)


def test_reading_keywords_leaves_the_csv_limit_alone():
    code = (
        "import csv, sys; limit = csv.field_size_limit(); from streamprf.config import config; "
        "config.from_keywords({}); assert csv.field_size_limit() == limit; "
        "assert 'streamprf.decode.formats.delimited' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
