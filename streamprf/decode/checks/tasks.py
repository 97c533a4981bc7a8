"""Labels that belong to another task, or sets of labels that are read as one."""

from collections import Counter
from collections.abc import Collection

from streamprf.decode.checks.base import Case, Doubt
from streamprf.decode.checks.marks import classes
from streamprf.decode.signs import Sign
from streamprf.decode.values.labels import NEGATIVE, POSITIVE
from streamprf.text import quote


def sets_in_a_binary_task(case: Case) -> Doubt | None:
    labels = _both(case)
    if case.task != "binary" or case.rules.labels.pos_label is not None:
        return None
    sets = [label for label in labels if "|" in label or label.startswith(("[", "{"))]
    if not case.is_common(sum(labels[label] for label in sets)):
        sets = next(filter(None, (_compounds(labels, separator) for separator in ",; ")), [])
    if not sets:
        return None
    text = f"cells such as {quote(sets[0])} are lists; set task: multilabel, or end the column in [0] or [*]"
    return Doubt("task", "multilabel", text, firm=False)  # their rows are rejected


def sets_as_classes(case: Case) -> Doubt | None:
    labels = _both(case)
    if case.task == "multilabel" or (case.task == "binary" and case.rules.labels.pos_label is None):
        return None
    if not (sets := _compounds(labels, "|") or [label for label in labels if label.startswith("['")]):
        return None
    return Doubt(
        "labels",
        None,
        f"{quote(sets[0])} counts as one class; if it is several labels, set task: multilabel, "
        "and if not, name the classes in labels",
        firm=case.has_enough("y_true") and case.is_common(sum(labels[label] for label in sets)),
    )


def _compounds(labels: Collection[str], separator: str) -> list[str]:
    """Labels such as `rain wind`, whose parts also occur alone. The `very` of `very good` does not."""
    compounds = [label for label in labels if separator in label]
    parts = Counter(part.strip() for label in compounds for part in label.split(separator))
    alone = [part for part in parts if part in labels]
    has_commonest = any(parts[part] == max(parts.values()) for part in alone)
    return compounds if len(compounds) > 1 and 2 * len(alone) > len(parts) and has_commonest else []


def _both(case: Case) -> Counter[str]:
    return classes(case, "y_true") + classes(case, "y_pred")


def more_classes(case: Case) -> Doubt | None:
    """In a binary task without pos_label, whose other labels are rejected."""
    labels, rules = _both(case), case.rules
    if case.task != "binary" or rules.labels.pos_label is not None:
        return None
    others = [label for label in labels if label.casefold() not in POSITIVE | NEGATIVE]
    rows = sum(labels[label] for label in others)
    is_class = any(label.isdecimal() and labels[label] > 2 for label in others)  # a total's row has two
    if not (is_class or case.is_common(rows)) or sets_in_a_binary_task(case):
        return None
    found = f"the labels include {' and '.join(map(quote, others[:2]))}"
    if rules.relabel:
        return Doubt("relabel", None, f"{found}; map those too in relabel, or set the task", firm=False)
    only_scores = not case.profile.labelled["y_pred"] and not case.rules.reads_probabilities
    if len({label.casefold() for label in labels} | case.profile.classes) > 2 and not only_scores:
        return Doubt("task", "multiclass", f"{found}; set task: multiclass, or pos_label", firm=False)
    rarest = (classes(case, "y_true") or labels).most_common()[-1][0]
    text = f"{found}; name the positive class in pos_label, which may be the rarer one, {quote(rarest)}"
    return Doubt("pos_label", rarest, text, firm=False)


def three_signs(case: Case) -> Doubt | None:
    """A binary task reads both -1 and 0 as negative."""
    predictions = case.labels("y_pred") + Counter(case.rules.classes)
    if case.task != "binary" or not all(predictions[label] for label in ("-1", "0")):
        return None
    return Doubt(
        "task",
        "multiclass",
        "both -1 and 0 are predicted, and count as negative; set task: multiclass, or else task: binary",
        firm=case.is_common(min(predictions["-1"], predictions["0"]), "y_pred"),
    )


def other_separator(case: Case) -> Doubt | None:
    """In a column that never has two labels in a cell, what looks like several."""
    if case.task != "multilabel":
        return None
    labels, is_named = case.all_labels(), case.rules.labels.is_named
    unparted = case.profile.labels.keys() - case.profile.with_sets
    suspects = sorted({label for role in unparted for label in case.labels(role) if not is_named(label)})
    for separator in ",; \t/+&:":
        found = [label for label in suspects if len(_parts(label, separator)) > 1]
        if separator not in ",;":  # these also stand inside names, so each part must also occur alone
            found = [label for label in found if _parts(label, separator) <= labels.keys()]
        if found:
            return _separator_doubt(case, quote(found[0]), separator, sum(map(labels.__getitem__, found)))
    return None


def _parts(label: str, separator: str) -> set[str]:
    return set(map(str.strip, label.split(separator))) - {""}


def words_in_brackets(case: Case) -> Doubt | None:
    rows = case.profile.signs[Sign.SPACED_LIST]
    if not rows or case.profile.signs[Sign.COMMA_LIST]:
        return None
    return _separator_doubt(case, "a cell such as [a b]", " ", rows)


def _separator_doubt(case: Case, cell: str, separator: str, rows: int) -> Doubt:
    mend = (
        f"set input.label_separator: {quote(separator)}" if case.rules.reads_logs else "give them as a list"
    )
    text = f"{cell} counts as one label; if it is several, {mend}, and if not, name it in labels"
    return Doubt("input.label_separator", separator, text, firm=case.is_common(rows))


def vectors_of_two(case: Case) -> Doubt | None:
    labels, cells = case.all_labels(), case.profile.labelled.total()
    if case.task != "multilabel" or labels != Counter({"0": cells, "1": cells}) or not cells:
        return None
    return Doubt(
        "labels", None, "every set is {0, 1}; if these are vectors, name their two positions in labels"
    )
