"""The metrics in each place where river takes one, with real models on river's own data."""

import copy
import pickle
from datetime import datetime, timedelta

import pytest
from river import (
    bandit,
    datasets,
    ensemble,
    evaluate,
    forest,
    linear_model,
    metrics,
    model_selection,
    multioutput,
    naive_bayes,
    optim,
    preprocessing,
    tree,
    utils,
)
from sklearn.metrics import f1_score

from streamprf import BinaryCounter, MultilabelCounter, dumps, loads
from streamprf.river import F1, Accuracy, FBeta, Precision, Recall

PHISHING = list(datasets.Phishing().take(300))
SEGMENTS = list(datasets.ImageSegments().take(150))


def logistic(rate=0.05):
    return preprocessing.StandardScaler() | linear_model.LogisticRegression(optim.SGD(rate))


def score(metric, data=PHISHING, model=None, **options):
    if model is None:
        model = logistic() if data is PHISHING else naive_bayes.GaussianNB()
    return evaluate.progressive_val_score(data, model, metric, **options).get()


def predictions(model, data):
    pairs = []
    for x, y in data:
        pairs.append((y, model.predict_one(x)))
        model.learn_one(x, y)
    return pairs


def updated(metric, events):
    for event in events:
        metric.update(*event)
    return metric


@pytest.fixture(scope="module")
def pairs():
    return predictions(logistic(), PHISHING)


@pytest.mark.parametrize("delay", [None, 25])
@pytest.mark.parametrize(
    ("ours", "theirs", "data"),
    [
        (Precision(), metrics.Precision(), PHISHING),
        (Recall(), metrics.Recall(), PHISHING),
        (F1(), metrics.F1(), PHISHING),
        (FBeta(2), metrics.FBeta(2), PHISHING),
        (Accuracy(), metrics.Accuracy(), PHISHING),
        (Accuracy(), metrics.Accuracy(), SEGMENTS),
        (F1(average="macro"), metrics.MacroF1(), SEGMENTS),
        (Precision(average="micro"), metrics.MicroPrecision(), SEGMENTS),
        (Recall(average="weighted"), metrics.WeightedRecall(), SEGMENTS),
        (FBeta(0.5, average="macro"), metrics.MacroFBeta(0.5), SEGMENTS),
    ],
)
def test_progressive_validation_gives_rivers_score(ours, theirs, data, delay):
    expected = score(theirs.clone(), data, delay=delay)
    assert score(ours.clone(), data, delay=delay) == pytest.approx(expected)
    assert expected > 0.3


@pytest.mark.parametrize("delay", [None, 25])
def test_each_checkpoint_of_progressive_validation_reads_as_rivers(delay):
    def checkpoints(metric):
        steps = evaluate.iter_progressive_val_score(PHISHING, logistic(), metric, step=70, delay=delay)
        return [(step["Step"], str(step["F1"]), str(step["Recall"])) for step in steps]

    assert checkpoints(F1() + Recall()) == checkpoints(metrics.F1() + metrics.Recall())


@pytest.mark.parametrize(
    "members",
    [
        [F1, Recall],
        [F1, metrics.Recall],
        [metrics.Recall, F1],
        [Precision, metrics.Accuracy, F1],
        [metrics.Precision, Accuracy, metrics.F1],
        [F1, metrics.ROCAUC],
        [metrics.ROCAUC, F1],
        [metrics.LogLoss, Precision, Recall],
        [Precision, Recall, metrics.LogLoss],
    ],
    ids=lambda members: "+".join(member.__name__ for member in members),
)
def test_bundles_in_any_order_score_as_rivers(members):
    def bundle(classes):
        first, *rest = (each() for each in classes)
        return sum(rest, first)

    expected = score(bundle(getattr(metrics, member.__name__) for member in members))
    assert score(bundle(members)) == pytest.approx(expected)
    assert score(bundle(members).clone()) == pytest.approx(expected)


def test_a_bundle_with_probabilities_serves_several_classes():
    ours = score(F1(average="macro") + metrics.CrossEntropy(), SEGMENTS)
    assert ours == pytest.approx(score(metrics.MacroF1() + metrics.CrossEntropy(), SEGMENTS))


def test_rolling_equals_a_window_and_rivers_rolling():
    expected = score(utils.Rolling(metrics.FBeta, window_size=50, beta=2))
    assert score(utils.Rolling(FBeta, window_size=50, beta=2)) == score(FBeta(2, window=50))
    assert score(FBeta(2, window=50)) == pytest.approx(expected)


def test_time_rolling_equals_a_window(pairs):
    rolling = utils.TimeRolling(F1, period=timedelta(seconds=50))
    for second, pair in enumerate(pairs):
        rolling.update(*pair, t=datetime(2026, 3, 1) + timedelta(seconds=second))
    assert rolling.counter == updated(F1(window=50), pairs).counter


def test_rolling_lets_weights_and_skipped_events_go():
    events = [(1, None), (1, 1, 0.1), (1, 1, 0.2), (1, 1, 0.3), (0, 0), (0, 0), (0, 0)]
    rolling = updated(utils.Rolling(Precision, window_size=3), events)
    assert (rolling.get(), rolling.counter.tp, rolling.skipped) == (0, 0, 0)


def test_successive_halving_picks_the_model_that_it_picks_with_rivers_metric():
    def winner(metric):
        models = [logistic(rate) for rate in (0, 1e-5, 0.05, 30)]
        selector = model_selection.SuccessiveHalvingClassifier(models, metric, budget=600)
        return predictions(selector, PHISHING), models.index(selector.best_model)

    assert winner(F1()) == winner(metrics.F1())
    assert winner(F1(window=50))[1] != 0


def test_a_clone_inside_model_selection_keeps_its_window():
    selector = model_selection.SuccessiveHalvingClassifier(
        [logistic(), logistic(1)], F1(window=20), budget=600
    )
    predictions(selector := selector.clone(), PHISHING)
    assert [metric.counter.n for metric in selector._metrics] == [20, 20]


def test_a_bandit_behaves_as_with_rivers_metric():
    def run(metric):
        policy = bandit.EpsilonGreedy(epsilon=0.2, burn_in=20, seed=1)
        selector = model_selection.BanditClassifier([logistic(0), logistic()], metric, policy)
        for x, y in PHISHING:
            selector.learn_one(x, y)
        return [selector.predict_one(x) for x, _ in PHISHING], selector.policy.ranking

    assert run(F1()) == run(metrics.F1())
    assert run(F1(window=30))[1] == [1, 0]


@pytest.mark.parametrize(
    ("ours", "theirs", "data"),
    [(F1(), metrics.F1(), PHISHING), (F1(average="macro"), metrics.MacroF1(), SEGMENTS)],
)
@pytest.mark.parametrize("learner", [forest.ARFClassifier, ensemble.SRPClassifier])
def test_an_ensemble_weighs_its_members_with_the_metric(learner, ours, theirs, data):
    model = learner(n_models=3, metric=ours, seed=1)
    assert model.metric is ours
    expected = score(Accuracy(), data[:100], learner(n_models=3, metric=theirs, seed=1))
    assert score(Accuracy(), data[:100], model) == pytest.approx(expected)


class TestMultiOutput:
    @pytest.fixture(scope="class")
    @classmethod
    def yeast(cls):
        return [(dict(list(x.items())[:8]), y) for x, y in datasets.Yeast().take(60)]

    @staticmethod
    def model():
        return multioutput.PerOutputClassifier(logistic())

    @pytest.mark.parametrize("name", ["MacroAverage", "MicroAverage", "SampleAverage"])
    def test_averages_give_rivers_score(self, yeast, name):
        wrapper = getattr(metrics.multioutput, name)
        expected = score(wrapper(metrics.F1()), yeast, self.model())
        assert score(wrapper(F1()), yeast, self.model()) == pytest.approx(expected)
        assert expected > 0.1

    def test_each_output_agrees_with_a_multilabel_counter(self, yeast):
        outputs = score(metrics.multioutput.PerOutput(Recall()), yeast, self.model())
        counter = updated(MultilabelCounter(labels=list(outputs)), predictions(self.model(), yeast)[1:])
        assert {label: metric.counter for label, metric in outputs.items()} == counter.per_class()


def test_a_positive_label_picks_one_class_of_many():
    y_true, y_pred = zip(*predictions(naive_bayes.GaussianNB(), SEGMENTS)[1:], strict=True)
    (expected,) = f1_score(y_true, y_pred, labels=["cement"], average=None)
    assert score(F1(pos_label="cement"), SEGMENTS) == pytest.approx(expected)


def test_several_classes_in_a_binary_metric_are_an_error_not_a_zero():
    with pytest.raises(ValueError, match="not a binary label"):
        score(F1(), SEGMENTS)


def test_a_cold_models_predictions_are_skipped():
    metric = updated(F1(window=500), predictions(tree.HoeffdingTreeClassifier(), PHISHING))
    metric.update(True, {})
    assert (metric.skipped, metric.counter.n) == (2, 299)


def test_probabilities_count_as_the_likeliest_class():
    assert updated(Recall(), [(True, {False: 0.2, True: 0.8}), (True, {False: 0.6, True: 0.4})]).get() == 0.5


@pytest.mark.parametrize("metric", [Precision(), Recall(window=5), F1(average="macro"), FBeta(2), Accuracy()])
def test_an_empty_metric_is_truthy_and_scores_zero(metric):
    assert metric
    assert (metric.get(), metric.bigger_is_better, metric.requires_labels) == (0, True, True)
    assert not metric.works_with(linear_model.LinearRegression())


def test_labels_go_by_name_and_the_weight_by_position():
    metric = Precision()
    metric.update(y_true=True, y_pred=True)
    metric.update(False, True, 3.0)
    assert metric.get() == 1 / 4
    metric.revert(y_true=False, y_pred=True, w=3.0)
    assert metric.get() == 1


def test_a_clone_is_empty_and_keeps_every_setting(pairs):
    used = updated(FBeta(2, pos_label=False, window=40), [*pairs, (True, None)])
    clone = used.clone()
    assert (clone.counter.n, clone.skipped) == (0, 0)
    assert updated(clone, pairs).get() == used.get()
    assert (clone.beta, clone.pos_label, clone.window, clone.counter.n) == (2, False, 40, 40)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda metric: pickle.loads(pickle.dumps(metric))])
@pytest.mark.parametrize("window", [None, 40])
def test_a_pickled_or_copied_metric_carries_on(pairs, duplicate, window):
    twin = duplicate(updated(F1(window=window), pairs[:280]))
    assert updated(twin, pairs[280:]).counter == updated(F1(window=window), pairs).counter


def test_workers_merge_into_one_pass(pairs):
    events = [*pairs, (True, None), (False, None)]
    first, second = updated(F1(), events[::2]), updated(F1(), events[1::2])
    assert first.merge(second) is first
    assert (loads(dumps(first.counter)), first.skipped) == (updated(BinaryCounter(), pairs), 2)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: F1().merge(Recall()), TypeError, "Recall into F1"),
        (lambda: F1().merge(metrics.F1()), TypeError, r"river\.metrics.*F1"),
        (lambda: FBeta(1).merge(FBeta(2)), ValueError, "same beta"),
        (lambda: F1(window=5).merge(F1(window=5)), TypeError, "no order"),
        (lambda: F1(window=5).revert(1, 1), TypeError, "window or Rolling"),
        (lambda: F1().revert(1, None), ValueError, "none was skipped"),
        (lambda: F1(average="samples"), ValueError, "average="),
        (lambda: F1(average="macro", pos_label=1), ValueError, "pos_label"),
        (lambda: F1(window=0), ValueError, "window=0"),
        (lambda: FBeta(-1), ValueError, "beta="),
    ],
)
def test_mistakes_are_named(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()
