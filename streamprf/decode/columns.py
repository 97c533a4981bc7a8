"""Read each column of a table for what its role needs, and note what it is like."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprf.counters.batch import Array, Coded
from streamprf.decode.formats.table import Table
from streamprf.decode.profile import Profile
from streamprf.decode.roles import CHALLENGER_PREDICTION, CHALLENGER_SCORE, EACH, GROUP
from streamprf.decode.rules import Rules
from streamprf.decode.signs import Sign
from streamprf.decode.steps.probabilities import Probabilities
from streamprf.decode.values import labels, scores
from streamprf.decode.values.column import Bad, Faults, as_text, distinct, nulls, read_each
from streamprf.decode.values.numbers import ambiguous_points, read_numbers
from streamprf.decode.values.sets import read_sets
from streamprf.events import Events
from streamprf.state.format import Layout
from streamprf.text import printable


class ColumnReader:
    """Reads a table's columns, and notes the first fault of each row."""

    def __init__(self, table: Table, layout: Layout, rules: Rules) -> None:
        self.table, self.layout, self.rules = table, layout, rules
        self.faults: Faults = {}
        self.seen = set(table.columns)
        self.profile = Profile()

    def read(self) -> tuple[Events, Array]:
        """Events for all rows, and which rows have no truth."""
        rules, bound = self.rules, self.layout.columns
        events, unlabelled = Events(self.table.size), np.zeros(self.table.size, bool)
        if "y_true" in rules.wanted:
            truth = self._labels("y_true")
            events.truth = truth if rules.counts_predictions else self._as_flags(truth)
            unlabelled = truth.missing()
            unlabelled[list(self.faults)] = False
        if "score" in bound:
            events.score = self._scores("score")
            self._note_scores(events.score)
        if rules.reads_probabilities and (rules.labels.task == "binary" or "y_pred" not in bound):
            self._from_probabilities(events)
        if events.score is not None and "y_pred" not in bound:
            events.prediction = self._thresholded(events.score)
        elif "y_pred" in rules.wanted:
            events.prediction = self._predictions("y_pred")
        if "weight" in bound:
            events.weight = self._weights()
        if "time" in bound:
            events.time, faults = rules.times.read(self._column("time"), self.layout.day_first)
            self._note("time", faults)
        if "id" in rules.wanted:
            events.ids = self._ids()
        events.group, events.each = self._tuples(GROUP), self._tuples(EACH)
        if events.prediction is not None and (challenger := self._challenger()) is not None:
            events.prediction = events.prediction.pair(challenger)
        return events, unlabelled

    def _challenger(self) -> Coded | None:
        """Whether the second model, if there is one, calls each row positive."""
        if CHALLENGER_PREDICTION in self.rules.wanted:
            return self._predictions(CHALLENGER_PREDICTION)
        if CHALLENGER_SCORE in self.rules.wanted:
            score = scores.of_positive(self._scores(CHALLENGER_SCORE), self.rules.score_of)
            return Coded.of_flags(score >= self.rules.for_challenger.threshold)
        return None

    def _predictions(self, role: str) -> Coded:
        predictions = self._labels(role)
        missing = np.flatnonzero(predictions.missing())
        self._note(role, dict.fromkeys(missing.tolist(), "the prediction is missing"))
        return self._as_flags(predictions)

    def _as_flags(self, column: Coded) -> Coded:
        """The form in which a binary task's labels are counted fastest."""
        return Coded.of_flags(column.where(bool)) if self.rules.labels.task == "binary" else column

    def _scores(self, role: str) -> Array:
        low, high = (0, 1) if self.rules.bounded_scores else (-np.inf, np.inf)
        return self._numbers(role, low, high, "is outside [0, 1]; set thresholds and threshold")

    def _note_scores(self, score: Array) -> None:
        self.profile.note_scores(score)
        if (positions := self.table.positions) is not None:
            seconds = np.flatnonzero((positions > 0) & (positions % 2 == 1))
            first, second = score[seconds - 1], score[seconds]
            are_paired = (abs(first + second - 1) < 0.01) & (first * second > 0) & (first != second)
            self.profile.signs[Sign.PAIRED_SCORE] += 2 * int(np.count_nonzero(are_paired))

    def _weights(self) -> Array:
        if self.layout.delimiter != ",":
            self._note("weight", ambiguous_points(self._column("weight")))
        return self._numbers("weight", 0, sys.float_info.max, "is not a finite weight of 0 or more")

    def _from_probabilities(self, events: Events) -> None:
        """Give the events their score in a binary task, and else their prediction."""
        task, comma = self.rules.labels.task, self.layout.delimiter == ";"
        found = Probabilities(self.table, self.rules, decimal_comma=comma)
        if task == "binary":
            events.score = found.of_positive()
            self.seen.add("score")
        else:
            events.prediction = found.likeliest() if task == "multiclass" else found.above_threshold()
        self.profile.classes, self.profile.numbered = found.names(), found.numbered
        self._note("probabilities", found.faults)

    def _thresholded(self, score: Array) -> Coded:
        if self.rules.score_of == "predicted":
            reason = "score_of: predicted needs the predicted label too; set columns.y_pred"
            self._note("score", dict.fromkeys(range(len(score)), reason))
            return Coded.of_flags(np.zeros(len(score), bool))
        return Coded.of_flags(scores.of_positive(score, self.rules.score_of) >= self.rules.threshold)

    def _tuples(self, prefix: str) -> Coded | None:
        """A tuple for each row, with the value of each column whose role has this prefix."""
        group = None
        for role in self.rules.wanted.named:
            if role.startswith(prefix):
                values = self._each(role, labels.plain_text, self._column(role)).map(lambda value: (value,))
                group = values if group is None else group.pair(values).map(lambda two: two[0] + two[1])
        return group

    def _column(self, role: str) -> Any:
        return self.table.columns[role] if role in self.table.columns else nulls(self.table.size)

    def _note(self, role: str, faults: Faults) -> None:
        name = printable(self.layout.columns.get(role, role))
        for row, reason in faults.items():
            self.faults.setdefault(row, f"{name}: {reason}")

    def _each(self, role: str, read: Callable[[Any], Any], column: Any) -> Coded:
        coded, faults = read_each(column, read)
        self._note(role, faults)
        return coded

    def _labels(self, role: str) -> Coded:
        rules = self.rules.truths if role == "y_true" else self.rules.predictions
        if rules.task == "multilabel":
            sets = read_sets(self._column(role), rules, self.layout.format, blank_is_empty=role == "y_pred")
            self._note(role, sets.faults)
            self.profile.note_labels(role, sets.column)
            if sets.has_sets:
                self.profile.with_sets.add(role)
            self.profile.signs.update(sets.signs)
            return sets.column
        written = distinct(self._column(role))
        texts = written.map(lambda value: value if isinstance(value, Bad) else rules.one(value))
        spellings = list(map(_spelling, written.values, texts.values))
        self.profile.note_labels(role, Coded(spellings, written.codes))
        return self._each(role, rules.as_class, texts)

    def _numbers(self, role: str, low: float, high: float, otherwise: str) -> Array:
        values, faults = read_numbers(self._column(role), decimal_comma=self.layout.delimiter == ";")
        self._note(role, faults)
        values[list(faults)] = np.nan
        outside = np.flatnonzero((values < low) | (values > high)).tolist()
        self._note(role, {row: f"{values[row]} {otherwise}" for row in outside})
        return values

    def _ids(self) -> Any:
        roles = [role for role in self.rules.wanted.named if role == "id" or role.startswith(labels.ID_PART)]
        if len(roles) < 2:
            return self._id_texts("id")
        return pc.binary_join_element_wise(*map(self._id_texts, roles), labels.ID_SEPARATOR)

    def _id_texts(self, role: str) -> Any:
        column = self._column(role)
        if not isinstance(column, Coded) and pa.types.is_integer(column.type) and not column.null_count:
            return column.cast(pa.string())
        if (text := as_text(column)) is not None and labels.are_plain_ids(text):
            return text
        return pa.array(self._each(role, labels.id_text, column).tolist(), pa.string())


def _spelling(written: Any, label: str | None) -> str | None:
    """A label for the profile, which also wants to know of lists, and of the word None."""
    if isinstance(written, list | dict):
        return "[…]"
    if label is None and isinstance(written, str) and written.strip() == labels.NONE:
        return labels.NONE
    return None if isinstance(label, Bad) else label
