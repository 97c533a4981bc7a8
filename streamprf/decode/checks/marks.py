"""A mark for a missing label that is taken for a class, or the reverse."""

from collections import Counter

from streamprf.decode.checks.base import Case, Doubt
from streamprf.decode.values.labels import NONE
from streamprf.text import quote

_MARKS = {"-", "--", "---", ".", "-1", "-99", "-100", "-999", "-9999", "unknown", "unk", "missing", "pending"}
_MARKS |= {"tbd", "unlabeled", "unlabelled", "undefined", "nil", "(null)", "(blank)"}


def may_be_mark(label: str) -> bool:
    return label.lower() in _MARKS or _is_question(label)


def _is_question(label: str) -> bool:
    """Weka numbers its classes, and writes a missing one as `1:?`."""
    return label.lstrip("0123456789:") in ("?", "??", "???")


def classes(case: Case, role: str) -> Counter[str]:
    """A column's labels without the marks."""
    left_out = {*_marks(case), *(() if case.rules.labels.is_named(NONE) else [NONE])}
    return Counter(
        {label: rows for label, rows in case.labels(role).items() if rows and label not in left_out}
    )


def _marks(case: Case) -> list[str]:
    """The usual marks that the truth holds, and that are no class by any other evidence."""
    rules, truths = case.rules.labels, case.labels("y_true")
    predicted = {*case.labels("y_pred"), *case.profile.classes, *(case.rules.classes or ())}
    found = []
    for label in sorted(filter(may_be_mark, truths)):
        is_class = (
            rules.is_named(label)
            or (label in predicted and not (_is_question(label) and case.task == "binary"))
            or (label == "-1" and ("0" not in truths or len(truths) == case.profile.numbered > 2))
            or (label == "-" and rules.pos_label == "+")
        )
        if not is_class:
            found.append(label)
    return found


def mark_as_class(case: Case) -> Doubt | None:
    marks, truths = _marks(case), case.labels("y_true")
    if not case.has_enough("y_true") or not case.profile.rows["input"]:  # a word may yet be predicted
        marks = list(filter(_is_question, marks))
    if not (rows := sum(truths[mark] for mark in marks)):
        return None
    key, value = ("input.missing", marks) if case.rules.reads_logs else ("relabel", None)
    mend = "list it in input.missing" if case.rules.reads_logs else "map it to None in relabel"
    return Doubt(
        key,
        value,
        f"the truth holds {quote(max(marks, key=truths.__getitem__))}, which is never predicted; "
        f"if it marks a missing label, {mend}, and if it is a class, name it in labels",
        firm=case.is_common(rows, "y_true"),
    )


def class_as_mark(case: Case) -> Doubt | None:
    rules = case.rules.labels
    is_settled = rules.is_named(NONE) or rules.is_marked_missing(NONE) or NONE in case.rules.truths.relabel
    if is_settled or (case.task == "binary" and rules.pos_label is None):
        return None
    rows = case.labels("y_true")[NONE]
    if not case.is_common(rows, "y_true") or not case.is_common(case.labels("y_pred")[NONE], "y_pred"):
        return None
    return Doubt(
        "labels",
        sorted(case.all_labels()),
        f"{quote(NONE)} is read as a missing label, and is in both the truth and the predictions; "
        "if it is a class, name the classes in labels, and if not, list it in input.missing",
        firm=case.has_enough("y_true", "y_pred"),
    )
