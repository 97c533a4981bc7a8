"""What the rows of a log are like, whatever the settings make of them. Checks look at nothing else.

The profiles of blocks add up to that of the whole log, on whichever worker they were read.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from streamprf.counters.batch import Array, Coded
from streamprf.counters.partial import is_flagged
from streamprf.decode.signs import Sign
from streamprf.decode.values.scores import BINS, histogram
from streamprf.events import Events

_MOST_LABELS = 200_000  # of one column; more than a run may count
_VALUES_IN_A_REASON = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d[\d.,e+-]*)""")


@dataclass
class Span:
    low: float = math.inf
    high: float = -math.inf

    def include(self, low: float, high: float) -> None:
        self.low, self.high = min(self.low, low), max(self.high, high)


_no_scores = partial(np.zeros, (2, BINS), np.int64)


@dataclass
class Profile:
    # By side, which is "input" or "truth":
    rows: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    joined: Counter[str] = field(default_factory=Counter)  # the rows that a join has taken
    differing: Counter[str] = field(default_factory=Counter)  # from an earlier row with their id
    escaped: Counter[str] = field(default_factory=Counter)  # see `Sign`
    swallowed: Counter[str] = field(default_factory=Counter)
    # By a rejection's reason without its values:
    causes: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # the first whole reason
    # By a column's role:
    labels: defaultdict[str, Counter[str]] = field(default_factory=partial(defaultdict, Counter))
    labelled: Counter[str] = field(default_factory=Counter)  # the rows that have a label, or a set of them
    with_sets: set[str] = field(default_factory=set)  # some cell was a list, or was parted into labels
    # Of probabilities by class:
    classes: set[str] = field(default_factory=set)
    numbered: int = 0  # the longest list whose positions nothing names
    # Of a binary task:
    outcomes: Counter[tuple[bool, bool]] = field(default_factory=Counter)  # by truth and prediction
    by_truth: Array = field(default_factory=_no_scores)  # see `histogram`
    by_decision: Array = field(default_factory=_no_scores)  # only by decisions that were logged
    scores: Span = field(default_factory=Span)

    times: Span = field(default_factory=Span)
    signs: Counter[Sign] = field(default_factory=Counter)

    def merge(self, other: "Profile") -> None:
        for name, ours in vars(self).items():
            if isinstance(ours, Counter):
                ours.update(getattr(other, name))
        for role, labels in other.labels.items():
            if len(self.labels[role]) < _MOST_LABELS:
                self.labels[role].update(labels)
        self.examples = other.examples | self.examples
        self.with_sets |= other.with_sets
        self.classes |= other.classes
        self.numbered = max(self.numbered, other.numbered)
        self.by_truth += other.by_truth
        self.by_decision += other.by_decision
        self.scores.include(other.scores.low, other.scores.high)
        self.times.include(other.times.low, other.times.high)

    def note_rejects(self, side: str, reasons: Iterable[str]) -> None:
        for reason, rows in Counter(reasons).items():
            cause = _VALUES_IN_A_REASON.sub("", reason)
            self.examples.setdefault(cause, reason)
            self.causes[cause] += rows
            self.rejected[side] += rows

    def note_labels(self, role: str, column: Coded) -> None:
        """The column's values are labels as text, or tuples of them. Others are passed over."""
        labels, sets, labelled = self.labels[role], list[str](), 0
        for value, rows in zip(column.values, _rows_of_each(column), strict=True):
            if isinstance(value, tuple):
                sets += value * rows  # few sets repeat, and `Counter` counts a list quickly
                labelled += rows
            elif rows and isinstance(value, str):
                labels[value] += rows
                labelled += rows
        labels.update(sets)
        self.labelled += Counter({role: labelled})

    def note_outcomes(self, events: Events) -> None:
        """For events of a binary task. Those that lack the truth or the prediction are passed over."""
        assert events.truth is not None and events.prediction is not None
        if None in events.truth.values or None in events.prediction.values:
            is_half = events.truth.missing() | events.prediction.missing()
            events = events[np.flatnonzero(~is_half)]
        assert events.truth is not None and events.prediction is not None
        truth, prediction = flags(events.truth), flags(events.prediction)
        hits, positives, flagged = map(np.count_nonzero, (truth & prediction, truth, prediction))
        self.outcomes[True, True] += int(hits)
        self.outcomes[True, False] += int(positives - hits)
        self.outcomes[False, True] += int(flagged - hits)
        self.outcomes[False, False] += int(len(truth) - positives - flagged + hits)
        if events.score is not None:
            self.by_truth += histogram(events.score, truth)

    def note_joined(self, events: Events, task: str) -> None:
        """For what a join has made of rows that were noted before."""
        for side, rows, differing in events.repeats:
            self.joined[side] += rows
            self.differing[side] += differing
        if task == "binary" and events.size:
            self.note_outcomes(events)

    def note_decisions(self, events: Events) -> None:
        """For predictions of a binary task that came with their scores, and were not made from them."""
        assert events.score is not None and events.prediction is not None
        self.by_decision += histogram(events.score, flags(events.prediction))

    def note_scores(self, score: Array) -> None:
        finite = score[np.isfinite(score)]
        if len(finite):
            self.scores.include(float(finite.min()), float(finite.max()))
            self.signs[Sign.SCORE_OUTSIDE] += int(np.count_nonzero((finite < 0) | (finite > 1)))
            self.signs[Sign.SCORE_RISES] += int(np.count_nonzero(finite[1:] > finite[:-1]))

    def note_times(self, time: Array) -> None:
        if len(time):
            self.times.include(int(time.min()), int(time.max()))
            self.signs[Sign.EARLIER] += int(np.count_nonzero(time[1:] < time[:-1]))
            self.signs[Sign.LATER] += int(np.count_nonzero(time[1:] > time[:-1]))


def flags(column: Coded) -> Array:
    """Which rows of a binary column are positive. Of a pair of predictions, the champion's counts."""
    if column.values == (False, True) and column.codes.dtype == np.uint8:
        return column.codes.view(bool)
    return column.where(is_flagged)


def _rows_of_each(column: Coded) -> list[int]:
    if len(column.values) <= 4:  # as in a binary task, where this is several times as fast
        return [int(np.count_nonzero(column.codes == code)) for code in range(len(column.values))]
    rows: list[int] = np.bincount(column.codes.astype(np.intp), minlength=len(column.values)).tolist()
    return rows
