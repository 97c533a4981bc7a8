"""One class under two names, in one column or between the truth and the predictions."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection

from streamprf.decode.checks.base import ENOUGH, Case, Doubt
from streamprf.decode.checks.marks import classes
from streamprf.decode.roles import CHALLENGER_PREDICTION
from streamprf.decode.values.labels import NEGATIVE, POSITIVE, folded
from streamprf.text import quote

_SOME = 5  # rows, to show what kind of label a column holds
_OFTEN = 10  # rows of one class, for its absence from the other column to be no chance


def no_shared_class(case: Case) -> Doubt | None:
    truths = _compared(case, "y_true")
    for role in "y_pred", CHALLENGER_PREDICTION:
        predictions = _compared(case, role)
        if truths and predictions and _are_coded_apart(case, truths, predictions):
            ours, theirs = (
                quote(max(one.keys() - other.keys(), key=one.__getitem__))
                for one, other in ((truths, predictions), (predictions, truths))
            )
            return Doubt(
                "relabel",
                None,
                f"the truth and {role} name their classes in different terms ({ours} against {theirs}); "
                "give labels of one kind, or map one's to the other's with relabel, or name other columns, "
                "or else set relabel: {}",
                firm=min(truths.total(), predictions.total()) >= _SOME,
            )
    return None


def _compared(case: Case, role: str) -> Counter[str]:
    """A column's classes in any case, which is another check's concern, and with one word for yes and no."""
    are_flags = case.task == "binary" and case.rules.labels.pos_label is None
    found = Counter[str]()
    for label, rows in classes(case, role).items():
        found[folded(label) if are_flags else label.casefold()] += rows
    return found


def _are_coded_apart(case: Case, truths: Counter[str], predictions: Counter[str]) -> bool:
    if truths.keys().isdisjoint(predictions) and _are_numbers(truths) != _are_numbers(predictions):
        return True
    if case.task == "multilabel" and not truths.keys().isdisjoint(predictions):  # a model may favour some
        return False
    # With only two classes in all, the model may just be wrong about a day's one class.
    are_several = len(truths | predictions) > 2
    return are_several and _has_own_class(truths, predictions) and _has_own_class(predictions, truths)


def _has_own_class(ours: Counter[str], theirs: Counter[str]) -> bool:
    """Whether a common class of one column never occurs in the other. Rare ones may not, by chance."""
    common = max(_OFTEN, ours.total() / (2 * len(ours)))
    own = [rows for label, rows in ours.items() if label not in theirs]
    shares_none = len(own) == len(ours) and ours.total() >= max(ENOUGH, 2 * len(ours))
    return theirs.total() >= ENOUGH and (shares_none or max(own, default=0) >= common)


def _are_numbers(labels: Collection[str]) -> bool:
    return all(label.removeprefix("-").isdecimal() for label in labels)


def unnamed_positions(case: Case) -> Doubt | None:
    """They are taken for the classes 0, 1, ... but the truth may count from 1, or have as many of its own."""
    truths, count = classes(case, "y_true"), case.profile.numbered
    if not count or case.rules.predictions.relabel:
        return None
    flags = POSITIVE | NEGATIVE if case.rules.labels.pos_label is None else {"-1", "0", "1"}
    known = case.profile.classes or flags  # of two positions, a binary task asks only for the second
    strangers = sum(rows for label, rows in truths.items() if label.casefold() not in known)
    if str(count) in truths and "0" not in case.labels("y_true"):
        names = [str(number + 1) for number in range(count)]
    elif len(truths) == count and case.is_common(strangers, "y_true") and case.task != "multilabel":
        names = sorted(truths, key=int if _are_numbers(truths) else str)  # as scikit-learn
    else:
        return None
    return Doubt(
        "classes",
        names,
        f"the probabilities are taken to be for the classes 0 to {count - 1}, and the truth has others; "
        f"name them, in the model's order, in classes, which may be {quote(names[0])} to {quote(names[-1])}",
    )


def unnamed_probabilities(case: Case) -> Doubt | None:
    truths, known = classes(case, "y_true"), case.profile.classes
    if not truths or not known or not known.isdisjoint(truths):
        return None
    return Doubt(
        "classes" if case.profile.numbered else "relabel",
        None,
        f"the probabilities are for classes such as {quote(min(known))}, and the truth has only others, such "
        f"as {quote(min(truths))}; name their positions in classes, or map their names with relabel",
    )


def outliers_as_negatives(case: Case) -> Doubt | None:
    """An outlier detector writes -1 for what it flags, and a margin classifier for what it does not."""
    truths, predictions = case.labels("y_true"), case.labels("y_pred")
    if case.task != "binary" or case.rules.labels.pos_label not in (None, "1"):
        return None
    if "-1" in truths or not predictions["-1"] or not case.has_enough("y_true"):
        return None
    tp, fp, fn, tn = (case.profile.outcomes[truth, flag] for flag in (True, False) for truth in (True, False))
    spread = math.sqrt((tp + fp) * (fn + tn) * (tp + fn) * (fp + tn) / max(tp + fp + fn + tn, 1))
    disagree = tp * tn - fp * fn < -3 * spread  # beyond chance, by the chi-squared test
    if not disagree or tp + fn > fp + tn:  # outliers are the rarer class
        return None
    return Doubt(
        "relabel",
        {"y_pred": {"-1": "1", "1": "0"}},
        "the prediction -1 counts as negative, and goes with the positives as an outlier detector's does; "
        "if so, set relabel: {y_pred: {-1: 1, 1: 0}}, and if not, relabel: {}",
    )


def two_cases(case: Case) -> Doubt | None:
    return _spelt_twice(case, str.casefold, Doubt("ignore_case", True, "set ignore_case: true"))


def two_spellings(case: Case) -> Doubt | None:
    def plain(label: str) -> str:
        return unicodedata.normalize("NFKC", label).rstrip(".,;")

    return _spelt_twice(case, plain, Doubt("relabel", None, "map one to the other with relabel"))


def _spelt_twice(case: Case, plain: Callable[[str], str], mend: Doubt) -> Doubt | None:
    """Labels that have one plain form. The doubt is firm if their rarer spellings are common."""
    if case.task == "binary":  # it matches labels in any case
        return None
    labels, spellings = case.all_labels(), defaultdict[str, list[str]](list)
    for label, _ in labels.most_common():
        spellings[plain(label)].append(label)
    is_named = case.rules.labels.is_named
    twins = [each for each in spellings.values() if len(each) > 1 and not all(map(is_named, each))]
    if not twins:
        return None
    found = f"the classes {quote(twins[0][0])} and {quote(twins[0][1])} are counted apart"
    rows = sum(labels[label] for each in twins for label in each[1:])
    return mend._replace(text=f"{found}; if they are one, {mend.text}", firm=case.is_common(rows))


def absent_positive(case: Case) -> Doubt | None:
    """One class is a day without positives. Two or more, and none the positive, is a likely misspelling."""
    role, side = (
        ("y_true", "the truth holds") if classes(case, "y_true") else ("y_pred", "the predictions hold")
    )
    positive, found = case.rules.labels.pos_label, classes(case, role)
    if positive is None or len(found) < 2 or any(positive in each for each in case.profile.labels.values()):
        return None
    return Doubt(
        "pos_label",
        None,
        f"pos_label {quote(positive)} never occurs, and {side} "
        f"{' and '.join(quote(label) for label, _ in found.most_common(2))}; "
        "check its spelling, or if it is yet to come, name the classes in labels",
        firm=case.has_enough(role),
    )


def positive_in_other_words(case: Case) -> Doubt | None:
    """With pos_label: yes, the label true is negative, which few users will mean."""
    positive = (case.rules.labels.pos_label or "").casefold()
    alike = next((words - {positive, "-1"} for words in (POSITIVE, NEGATIVE) if positive in words), ())
    labels = case.all_labels()
    found = [label for label in labels if label.casefold() in alike]
    if not found or positive == "-1" or not all(label.casefold() in POSITIVE | NEGATIVE for label in labels):
        return None
    return Doubt(
        "pos_label",
        None,
        f"{quote(found[0])} counts as negative, since pos_label is {quote(case.rules.labels.pos_label)}; "
        "leave out pos_label to take both spellings alike, or name the classes in labels",
        firm=case.is_common(sum(labels[label] for label in found)),
    )
