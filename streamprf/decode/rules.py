"""How to read one kind of log. Plain data, so that it can travel to a worker."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

from streamprf.decode.roles import Wanted
from streamprf.decode.values.column import Bad
from streamprf.decode.values.labels import LabelRules
from streamprf.decode.values.times import TimeRules
from streamprf.text import quote


@dataclass(frozen=True)
class Rules:
    wanted: Wanted
    labels: LabelRules = field(default_factory=LabelRules)
    times: TimeRules = field(default_factory=TimeRules)
    format: str = "auto"
    threshold: float = 0.5
    label_thresholds: dict[str, float] = field(default_factory=dict)  # in place of `threshold`
    bounded_scores: bool = True
    line_bytes: int = 1 << 24
    score_of: str = "positive"  # whose probability a score is
    escape: str | None = None  # one ASCII character that stands before a quote inside a CSV cell
    where: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each column's allowed values, as text
    header: tuple[str, ...] | None = None  # for delimited text that has none
    delimiter: str | None = None  # a space stands for any run of blanks
    classes: tuple[str, ...] | None = None  # of the positions in a list of probabilities
    record_events: int = 1_000_000
    challenger_threshold: float | None = None  # None if it is `threshold`
    keeps_records: bool = False  # for `init`: hand on the records whole, and count nothing
    named: frozenset[str] = frozenset()  # the keys that the config names, dotted
    side: str = "input"  # or "truth"
    max_rejected: float | None = None  # None unless it is named
    follows_order: bool = False  # some window, or `every`, counts events
    asks_for_sweep: bool = False  # in a metric or a rule
    counts_predictions: bool = False  # a row without a label is an event, whose truth is None
    reads_logs: bool = True  # else a `Monitor` is handed the values
    relabel: dict[str, dict[str, str | None]] = field(default_factory=dict)  # for y_true and y_pred

    @cached_property
    def truths(self) -> LabelRules:
        return replace(self.labels, relabel=self.relabel.get("y_true", {}))

    @cached_property
    def predictions(self) -> LabelRules:
        """Also for a challenger's, and for the classes of probabilities."""
        return replace(self.labels, relabel=self.relabel.get("y_pred", {}))

    def threshold_of(self, label: str | None) -> float | Bad:
        """The score from which a multilabel task predicts this label."""
        if not self.label_thresholds:
            return self.threshold
        if label in self.label_thresholds:
            return self.label_thresholds[label]
        if label is None or self.labels.labels:  # it is not counted
            return math.inf
        return Bad(f"there is no threshold for {quote(label)}; give it one, or name the others in labels")

    @property
    def reads_probabilities(self) -> bool:
        return any(role.startswith("probabilities") for role in self.wanted.named)

    @property
    def for_challenger(self) -> "Rules":
        own = self.challenger_threshold
        return self if own is None else replace(self, threshold=own)
