"""Multilabel scores are cut at one threshold, or at one for each label, alike everywhere."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import streamprf as sp

LABELS = ["a", "b", "c"]
RNG = np.random.default_rng(0)
TRUTH, SCORES = RNG.random((200, 3)) < 0.4, RNG.random((200, 3)).round(1)  # many lie on a threshold
BY_LABEL = {"c": 0.9, "a": 0.2, "b": 0.5}
WANT = pytest.approx(f1_score(TRUTH, np.greater_equal(SCORES, [0.2, 0.5, 0.9]), average="macro"))


def counted(y_true, scores, threshold, labels=LABELS, **options):
    counter = sp.MultilabelCounter(labels=labels)
    counter.update_many(y_true, scores, threshold=threshold, **options)
    return counter


def monitored(y_true, scores, threshold, labels=LABELS, **options):
    monitor = sp.Monitor(task="multilabel", labels=labels, threshold=threshold)
    monitor = sp.loads(sp.dumps(monitor))
    monitor.update_many(y_true, scores, **options)
    return monitor.counter_of()


def frame(matrix):
    return pd.DataFrame(matrix, columns=LABELS)


@pytest.mark.parametrize("count", [counted, monitored])
class TestMatrices:
    @pytest.mark.parametrize("average", ["macro", "micro", "samples"])
    @pytest.mark.parametrize(("threshold", "cuts"), [(0.3, 0.3), (BY_LABEL, [0.2, 0.5, 0.9])])
    def test_as_scikit_learn(self, count, average, threshold, cuts):
        want = f1_score(TRUTH, np.greater_equal(SCORES, cuts), average=average, zero_division=0)
        assert count(TRUTH, SCORES, threshold).f1(average=average) == pytest.approx(want)

    def test_a_frame_names_its_columns(self, count):
        assert count(frame(TRUTH), frame(SCORES)[["c", "a", "b"]], BY_LABEL, None).f1() == WANT

    def test_a_label_that_is_not_counted_needs_none(self, count):
        want = f1_score(TRUTH[:, 1], SCORES[:, 1] >= 0.5)
        assert count(frame(TRUTH), frame(SCORES), {"b": 0.5}, ["b"]).f1() == pytest.approx(want)

    @pytest.mark.parametrize("labels", [LABELS, None])
    @pytest.mark.parametrize(
        ("threshold", "message"),
        [
            ({"a": 0.2, "b": 0.5}, "no threshold for 'c'"),
            (BY_LABEL | {"d": 0.5}, "'d', which is no label"),
            ("high", "not a number"),
        ],
    )
    def test_thresholds_must_fit_the_labels(self, count, labels, threshold, message):
        with pytest.raises(ValueError, match=message):
            count(frame(TRUTH), frame(SCORES), threshold, labels)

    def test_a_nan_is_refused_unless_it_is_padding(self, count):
        scores = np.array([[0.9, 0.1, 0.1], [np.nan] * 3])
        assert count(np.array([[1, 0, 0], [-100] * 3]), scores, 0.5, ignore=-100).accuracy() == 1
        with pytest.raises(ValueError, match="missing value"):
            count(TRUTH[:2], scores, 0.5)


def test_logits_need_a_counter_and_their_own_threshold():
    assert counted(TRUTH, SCORES - 0.55, 0) == counted(TRUTH, SCORES, 0.55)
    with pytest.raises(ValueError, match="no probability"):
        monitored(TRUTH, SCORES - 0.55, 0.5)


def test_a_monitor_cuts_single_events():
    monitor = sp.Monitor(task="multilabel", threshold=BY_LABEL)
    for truth, scores in zip(frame(TRUTH).to_dict("records"), frame(SCORES).to_dict("records"), strict=True):
        monitor.update(truth, scores)
    assert monitor.counter_of().f1() == WANT
    with pytest.raises(ValueError, match="no threshold for 'd'"):
        monitor.update({"a"}, {"d": 0.5})


def test_a_run_cuts_logged_probabilities_and_its_state_keeps_the_thresholds(folder):
    def run(threshold, status=0):
        config = {
            "input": {"paths": ["log.jsonl"]},
            "task": "multilabel",
            "columns": {"y_true": "tags", "probabilities": "p"},
            "threshold": threshold,
            "state": "state.json",
        }
        return folder.call("run", folder.write("c.yaml", json.dumps(config)), status=status)

    log = pd.DataFrame({"tags": frame(TRUTH).to_dict("records"), "p": frame(SCORES).to_dict("records")})
    log.to_json(folder / "log.jsonl", orient="records", lines=True)
    assert "no threshold for 'c'" in run({"a": 0.2, "b": 0.5}, status=1).said
    for _ in range(2):
        assert run(BY_LABEL).last["f1"] == WANT
    assert "threshold" in run(BY_LABEL | {"a": 0.3}, status=1).said
