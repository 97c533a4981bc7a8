"""Settings that only the user can decide on. `init` prints them as comments."""

import numpy as np

from streamprf.cli.init.draft import Draft, Entry
from streamprf.cli.init.survey import Survey
from streamprf.cli.trial import Trial
from streamprf.timing import parse_duration

_SILENCES = ("10m", "1h", "6h", "1d", "7d", "28d")


def offer_settings(draft: Draft, trial: Trial, survey: Survey) -> None:
    truths = {truth for truth, _ in +trial.profile.outcomes}  # of a binary task
    some_lack_labels = len(trial.ids) > trial.size
    if some_lack_labels and len(truths) == 1 and "truth.default" not in draft:
        draft.warnings.append(
            "its labels are all of one class; if no other is ever reported, set truth.default"
        )
        positive = trial.config.rules.labels.pos_label
        other = next((each for each in trial.profile.labels["y_pred"] if each != positive), f"not {positive}")
        default = ("0" if True in truths else "1") if positive is None else other
        draft.offer("truth.default", default, "the label of a prediction that gets none")
        draft.offer("truth.wait", "30d", "how long a label may take")
    if survey.group and len(set(trial.ids)) < len(trial.ids) and "truth.for_each" not in draft:
        draft.warnings.append("ids repeat; to count the prediction of each model, set truth.for_each")
        draft.offer("truth.for_each", [survey.group], "one label serves each value's prediction")
    if groups := [survey.group] if survey.group else list(survey.log.folders):
        draft.offer("group_by", groups, "scores for each value")
    if trial.config.truth and not draft.accepts("input.follow", True):
        draft.offer("lateness", "1h", "a follow needs it, or truth.time: how long snapshots wait for labels")
    draft.offer("alerts", _rules_for_scores(draft, trial) + _rules_for_feeds(trial), "")


def _rules_for_scores(draft: Draft, trial: Trial) -> list[Entry]:
    """Real scores wobble, hence the tolerances. An average over classes is no share of events."""
    plan = trial.config.plan
    metric = next(iter(plan.f_keys)) if plan.task == "binary" else "accuracy"
    whole = {"name": "decay", "metric": metric, "drop": 0.01}
    each = {"name": "class", "metric": "recall", "drop": 0.05, "each_class": True}
    says = "falls from its own level"
    if not draft.accepts("alerts", [whole]):  # a test for a fall needs `every`, and events without weights
        floor = {"window": plan.windows[-1].name, "below": 0.5, "min_events": 20}
        whole = {"name": "floor", "metric": metric, **floor}
        each = {"name": "class", "metric": "recall", **floor, "each_class": True}
        says = "is too low: set the floor"
    if plan.task == "binary":
        return [Entry(whole, f"the score {says}")]
    return [Entry(whole, f"the score {says}"), Entry(each, f"one class's recall {says}")]


def _rules_for_feeds(trial: Trial) -> list[Entry]:
    """A feed is silent after thrice the longest pause in the first rows, and labels get at least a day."""
    times = trial.events().time
    pause = 0 if times is None else np.diff(np.sort(times)).max(initial=0)
    silence = next((each for each in _SILENCES if parse_duration(each) >= 3 * pause), _SILENCES[-1])
    rules = [Entry({"name": "silent", "silent_for": silence}, "no prediction has come for so long")]
    if trial.config.truth:
        rule = {"name": "labels", "silent_for": max(silence, "1d", key=parse_duration), "feed": "truth"}
        rules.append(Entry(rule, "no label has come for so long"))
    return rules
