"""Labels that may be no class at all: a mark for a missing label, or several labels in one piece of text."""

from collections import Counter
from collections.abc import Collection

from streamprf.decode.values.labels import LabelRules

_QUESTIONS = frozenset({"?", "??", "???"})
_MARKS = _QUESTIONS | {"-", "--", "---", ".", "-1", "-99", "-100", "-999", "-9999", "unknown", "unk"}
_MARKS |= {"missing", "pending", "tbd", "unlabeled", "unlabelled", "undefined", "nil", "(null)", "(blank)"}
_SEPARATORS = (" ", "\t", "/", "+", "&", ":")


def may_be_mark(label: str) -> bool:
    return label.lower() in _MARKS


def mark_among(truths: Collection[str], predictions: Collection[str], rules: LabelRules) -> str | None:
    """A usual mark for a missing label, which the truth holds and the model never predicts.

    >>> mark_among({"cat", "dog", "?"}, {"cat", "dog"}, LabelRules("multiclass"))
    '?'
    """
    for label in sorted(filter(may_be_mark, {*truths, *predictions})):
        is_class = (
            rules.is_named(label)
            or (label in predictions and not (label in _QUESTIONS and rules.task == "binary"))
            or (label == "-1" and "0" not in truths)
            or (label == "-" and rules.pos_label == "+")
        )
        if not is_class:
            return label
    return None


def separator_in(suspects: Collection[str], labels: Collection[str]) -> tuple[str, str] | None:
    """One of the suspects and its separator, if each of its parts also occurs in some other label.

    >>> separator_in(["rain wind", "New York"], ["rain wind", "New York", "rain", "sun wind"])
    ('rain wind', ' ')
    """
    for separator in _SEPARATORS:
        uses = Counter(part for label in labels for part in _parts(label, separator))
        for label in sorted(suspects):
            if len(parts := _parts(label, separator)) > 1 and all(uses[part] > 1 for part in parts):
                return label, separator
    return None


def _parts(label: str, separator: str) -> set[str]:
    return set(map(str.strip, label.split(separator))) - {""}
