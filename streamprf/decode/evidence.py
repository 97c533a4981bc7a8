"""What the rows read so far say about the settings that they were read with.

The evidence of blocks adds up to that of the whole log, so no warning depends on where blocks end, or on
which worker read them.
"""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

from streamprf.counters.batch import Array, Coded
from streamprf.decode.rules import Rules
from streamprf.decode.values import marks, scores
from streamprf.decode.values.labels import LabelRules
from streamprf.decode.values.lists import is_list
from streamprf.decode.values.sets import Sets
from streamprf.text import quote

_FEWEST_EVENTS = 20  # before it says something that a class is never predicted
_MOST_LABELS = 10_000  # the shortest are kept
_PARTICULARS = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d[\d.,e+-]*)""")


@dataclass
class Spelling:
    """How one column writes its labels."""

    rows: int = 0
    labels: set[str] = field(default_factory=set)  # all of a multilabel task's; else 0 and possible marks
    bracketed: set[str] = field(default_factory=set)  # written as [New York], which Go would mean as two
    has_sets: bool = False  # some cell was a list, or parted into labels
    has_commas: bool = False  # some cell was written as [a, b]

    @classmethod
    def of_labels(cls, labels: Coded) -> "Spelling":
        if any(marks.may_be_mark(label) for label in labels.values if label):
            labels = labels.compact()  # a column lists values that no row has
        found = {label for label in labels.values if label and (label == "0" or marks.may_be_mark(label))}
        return cls(len(labels), found)

    @classmethod
    def of_sets(cls, sets: Sets) -> "Spelling":
        found = cls(len(sets.column), set(chain.from_iterable(filter(None, sets.column.values))))
        found.has_sets, (written, read) = sets.has_lists, sets.others
        for cell, labels in zip(written.values, read.values, strict=True):
            if labels:
                in_brackets = isinstance(cell, str) and is_list(cell.strip())
                found.has_sets |= in_brackets or len(labels) > 1 or not isinstance(cell, str)
                found.has_commas |= in_brackets and "," in cell
                if in_brackets and " " in labels[0] and cell.strip()[1:-1].strip() == labels[0]:
                    found.bracketed.add(labels[0])
        return found

    def merge(self, other: "Spelling") -> None:
        self.rows += other.rows
        self.labels = _shortest(self.labels | other.labels)
        self.bracketed = _shortest(self.bracketed | other.bracketed)
        self.has_sets |= other.has_sets
        self.has_commas |= other.has_commas


@dataclass
class Evidence:
    truth: Spelling = field(default_factory=Spelling)
    prediction: Spelling = field(default_factory=Spelling)
    scores: dict[str, Array] = field(default_factory=dict)  # histograms by y_pred, or else by y_true
    classes: set[str] = field(default_factory=set)  # those that have probabilities
    true_classes: set[str] = field(default_factory=set)  # noted only beside probabilities
    numbered: int = 0  # the longest list of probabilities whose positions nothing names
    causes: Counter[str] = field(default_factory=Counter)  # rejected rows, by their reason less its values
    examples: dict[str, str] = field(default_factory=dict)  # the first whole reason of each cause

    def add_rejects(self, reasons: Mapping[str, int]) -> None:
        for reason, rows in reasons.items():
            self.examples.setdefault(cause := _PARTICULARS.sub("", reason), reason)
            self.causes[cause] += rows

    def add_scores(self, role: str, histogram: Array) -> None:
        self.scores[role] = self.scores.get(role, 0) + histogram

    def merge(self, later: "Evidence") -> None:
        self.truth.merge(later.truth)
        self.prediction.merge(later.prediction)
        self.classes = _shortest(self.classes | later.classes)
        self.true_classes = _shortest(self.true_classes | later.true_classes)
        self.numbered = max(self.numbered, later.numbered)
        for role, histogram in later.scores.items():
            self.add_scores(role, histogram)
        self.add_rejects({later.examples[cause]: rows for cause, rows in later.causes.items()})

    def commonest_cause(self) -> str:
        cause, rows = self.causes.most_common(1)[0]
        return f"the commonest cause, in {rows:,} of them, is like this: {self.examples[cause]}"

    def doubts(self, rules: Rules) -> Iterator[str]:
        """Warnings that each name the key which the data contradicts."""
        if doubt := scores.doubt(self.scores.get("y_pred"), self.scores.get("y_true"), rules.score_of):
            yield doubt
        if self.classes and self.true_classes and self.classes.isdisjoint(self.true_classes):
            yield (
                f"the probabilities are for classes such as {quote(min(self.classes))}, and the truth has "
                f"only others, such as {quote(min(self.true_classes))}; name them, in order, in classes"
            )
        elif self.numbered and str(self.numbered) in self.true_classes and "0" not in self.true_classes:
            yield (
                f"the probabilities are taken to be for the classes 0 to {self.numbered - 1}, and the truth "
                f"has {self.numbered} but no 0; name them, in order, in classes"
            )
        enough = min(self.truth.rows, self.prediction.rows) >= _FEWEST_EVENTS
        if enough and (mark := marks.mark_among(self.truth.labels, self.prediction.labels, rules.labels)):
            yield (
                f"{quote(mark)} counts as {'negative' if rules.labels.task == 'binary' else 'a class'}; "
                "if it marks a missing label, list it in input.missing"
            )
        if rules.labels.task == "multilabel" and (found := self.other_separator(rules.labels)):
            yield (
                f"{quote(found[0])} counts as one label; "
                f"if it is several, set input.label_separator: {quote(found[1])}"
            )

    def other_separator(self, rules: LabelRules) -> tuple[str, str] | None:
        """A label that looks like several, and what parts them."""
        columns = self.truth, self.prediction
        bracketed = [label for each in columns for label in each.bracketed if not rules.is_named(label)]
        if bracketed and rules.separator == "|" and not any(each.has_commas for each in columns):
            return min(bracketed), " "
        whole = (label for each in columns if not each.has_sets for label in each.labels)
        suspects = [label for label in whole if not rules.is_named(label)]
        return marks.separator_in(suspects, {*self.truth.labels, *self.prediction.labels})


def _shortest(labels: set[str]) -> set[str]:
    if len(labels) <= _MOST_LABELS:
        return labels
    return set(heapq.nsmallest(_MOST_LABELS, labels, key=lambda label: (len(label), label)))
