"""Find the task, and how a log writes its labels and scores."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from streamprf.cli.init.classes import probabilities_in
from streamprf.cli.init.trials import Logs, Sample
from streamprf.counters.batch import Array
from streamprf.decode.guesses.judge import ENOUGH
from streamprf.decode.values import marks, scores
from streamprf.decode.values.labels import NEGATIVE, POSITIVE, LabelRules
from streamprf.errors import UserError
from streamprf.text import quote

# An optional column is left out if reading it would reject a greater share of the events.
_OPTIONAL_LOSS = {"score": 0.001, "probabilities": 0.001, "time": 0.005}


@dataclass
class Proposal:
    logs: Logs
    columns: dict[str, str]
    labels: LabelRules
    sample: Sample = field(init=False)  # as read with these columns and labels
    score_of: str = "positive"
    pos_label_by_score: bool = False  # False if pos_label is simply the rarer class
    # Words that may mark a missing label, or may be classes.
    possible_marks: list[str] = field(default_factory=list)
    differ_in_case: bool = False

    def __post_init__(self) -> None:
        self.sample = self.logs.read(self.columns, self.labels)

    def relabel(self, labels: LabelRules) -> None:
        self.labels, self.sample = labels, self.logs.read(self.columns, labels)


def propose(logs: Logs, found: dict[str, str]) -> Proposal:
    proposal = _kind_of_output(logs, found)
    if _is_a_whole_frame(proposal):
        raise UserError('it seems to hold a whole data frame as one object; write it with orient="records"')
    if proposal.labels.task != "multilabel":
        _find_marks(proposal)
        _find_task(proposal)
    for role, loss in _OPTIONAL_LOSS.items():
        if (
            role in found
            and role not in proposal.columns
            and (role == "time" or proposal.labels.task == "binary")
        ):
            trial = logs.read(columns := proposal.columns | {role: found[role]}, proposal.labels)
            fits = role != "probabilities" or (trial.size and not _better_meanings(trial, "y_pred"))
            if fits and trial.size >= (1 - loss) * proposal.sample.size:
                proposal.columns, proposal.sample = columns, trial
    if "score" in proposal.columns:
        _find_meaning_of_score(proposal)
    return proposal


def _kind_of_output(logs: Logs, found: dict[str, str]) -> Proposal:
    """Classes, label sets or scores: the first kind as which nearly all readable rows can be read."""
    truth, logged = {"y_true": found["y_true"]}, found.get("y_pred")
    options = [(truth | {"y_pred": logged}, task) for task in ("multiclass", "multilabel") if logged]
    options += [(truth | {"score": name}, "multiclass") for name in (logged, found.get("score")) if name]
    if not logged and (probabilities := probabilities_in(found)):
        options = [(truth | probabilities, task) for task in ("multiclass", "multilabel")]
    trials = [Proposal(logs, columns, LabelRules(task)) for columns, task in options]
    if not (most := max(trial.sample.size for trial in trials)):
        reason = next(iter(trials[0].sample.reasons), "none has a truth")
        raise UserError(f"none of the first rows can be counted: {reason}")
    if logged:
        classes, sets, numbers = trials[:3]
        if numbers.sample.size > 1.01 * sets.sample.size:  # scores that begin with a long run of 0 or 1
            return numbers
        if separator := _separator(sets.sample):
            sets.relabel(replace(sets.labels, separator=separator))
            return sets
        if any("|" in label or label.startswith("[") for label in classes.sample.classes("y_true", "y_pred")):
            return sets
    elif probabilities_in(found) and any("|" in label for label in trials[0].sample.classes("y_true")):
        return trials[1]
    return next(trial for trial in trials if trial.sample.size >= 0.9 * most)


def _separator(sets: Sample) -> str | None:
    """What parts labels such as `rain wind`. Their parts occur alone too, unlike `very` of `very good`."""
    cells = sets.classes("y_true", "y_pred")
    labels = {cell[0] for cell in cells if len(cell) == 1}
    for separator in ",; " if all(len(cell) < 2 for cell in cells) else "":
        compounds = [label.split(separator) for label in labels if separator in label]
        parts = Counter(part.strip() for each in compounds for part in each)
        most = max(parts.values(), default=0)
        alone = parts.keys() & labels
        if len(compounds) > 1 and 2 * len(alone) > len(parts) and any(parts[part] == most for part in alone):
            return separator
    return None


def _is_a_whole_frame(proposal: Proposal) -> bool:
    """By default pandas writes one object, whose row numbers would pass for labels or a path."""
    if proposal.sample.size > 1:
        return False
    cells = proposal.sample.classes("y_true", "y_pred") if proposal.labels.task == "multilabel" else ()
    labels = [label for cell in cells for label in cell]
    return proposal.columns["y_true"][0].isdigit() or (bool(labels) and all(map(str.isdigit, labels)))


def _find_marks(proposal: Proposal) -> None:
    truths, predictions = (set(proposal.sample.classes(role)) for role in ("y_true", "y_pred"))
    found = []
    while mark := marks.mark_among(truths, predictions, proposal.labels):
        truths, predictions = truths - {mark}, predictions - {mark}
        # Among many classes, a word such as `unknown` may be one more, which the model never predicts.
        is_plain = len(truths) == 2 or (len(truths) > 2 and not mark.isalpha())
        if "?" in mark or (is_plain and proposal.sample.size >= ENOUGH):
            found.append(mark)
        else:
            proposal.possible_marks.append(mark)
    if found:
        proposal.relabel(replace(proposal.labels, missing=tuple(found)))
    if not proposal.sample.size:
        raise UserError("none of the first rows can be counted: none has a truth")


def _find_task(proposal: Proposal) -> None:
    classes, by_score = proposal.sample.classes("y_true", "y_pred"), "score" in proposal.columns
    folded = {label.casefold() for label in classes}
    odd = [label for label in classes if label.casefold() not in POSITIVE | NEGATIVE]
    junk = sum(classes[label] for label in odd) < 0.02 * classes.total() and not any(map(str.isdigit, odd))
    three_signs = any({"0", "-1"} <= proposal.sample.classes(role).keys() for role in ("y_true", "y_pred"))
    if (not odd or junk) and not three_signs:
        proposal.relabel(replace(proposal.labels, task="binary"))
    elif len(folded) <= 2 or by_score:
        truths = proposal.sample.classes("y_true")
        positive = truths.most_common()[-1][0]
        if by_score and (scored := _class_of_score(proposal.sample, positive)):
            positive, proposal.pos_label_by_score = scored, True
        proposal.relabel(replace(proposal.labels, task="binary", pos_label=positive))
    else:
        proposal.differ_in_case = len(folded) < len(classes)


def _class_of_score(sample: Sample, rarest: str) -> str | None:
    """The class with the highest scores, if the scores speak against the rarest one."""
    truths, ranks = np.array(sample.values["y_true"]), _ranks(sample)
    if "negative" not in scores.better_by_truth(scores.histogram(ranks, truths == rarest)):
        return None
    return str(max(sample.classes("y_true"), key=lambda label: ranks[truths == label].mean()))


def _ranks(sample: Sample) -> Array:
    """Scores of any scale in [0, 1], in the same order."""
    written = sample.scores
    return written if _are_probabilities(sample) else np.sort(written).searchsorted(written) / len(written)


def _are_probabilities(sample: Sample) -> bool:
    return bool((abs(sample.scores - 0.5) <= 0.5).all())


def _better_meanings(sample: Sample, witness: str) -> list[str]:
    """The values of `score_of` that go better with this column than the default does."""
    counts = scores.histogram(_ranks(sample), np.array(sample.values[witness], bool))
    return scores.better_by_prediction(counts) if witness == "y_pred" else scores.better_by_truth(counts)


def _find_meaning_of_score(proposal: Proposal) -> None:
    sample, logged = proposal.sample, "y_pred" in proposal.columns
    better = _better_meanings(sample, "y_pred" if logged else "y_true")
    if len(better) == 1 and _are_probabilities(sample) and (logged or better == ["negative"]):
        proposal.score_of = better[0]
    elif better and logged:  # leave the doubtful score out: the predictions are enough
        del proposal.columns["score"], sample.values["score"]
    elif better:
        meanings = " or ".join(scores.MEANINGS[name] for name in better)
        raise UserError(
            f"{quote(proposal.columns['score'])} looks like {meanings}; "
            "write a config with score_of, and with columns.y_true and columns.y_pred"
        )
