"""Read the first rows of a log, and of its truth, with settings that are on trial."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streamprf.counters.batch import Array
from streamprf.decode.roles import GROUP, Wanted
from streamprf.decode.rules import Rules
from streamprf.decode.values.labels import LabelRules
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.reader import FileReader

ROWS = 100_000
_FIELDS = {
    "y_true": "truth",
    "y_pred": "prediction",
    "score": "score",
    "time": "time",
    "id": "ids",
    "group": "group",
}


@dataclass
class Sample:
    values: dict[str, list[Any]] = field(default_factory=dict)  # by role, for each event
    size: int = 0
    rows: int = 0
    rejected: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # all that the log offers
    notices: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)  # of the rejected rows

    def classes(self, *roles: str) -> Counter[Any]:
        return Counter(label for role in roles for label in self.values.get(role, ()))

    @property
    def scores(self) -> Array:
        return np.array(self.values.get("score", ()), float)


@dataclass(frozen=True)
class Log:
    path: str
    escape: str | None = None
    id: str | None = None  # the column by which it is joined

    def read(self, wanted: Wanted, labels: LabelRules) -> Sample:
        if "score" not in wanted or labels.task == "binary":
            return self._read(wanted, labels)
        # The reader takes scores only in a binary task, where it keeps no class's name. A group's it keeps.
        if truth := wanted.named.get("y_true"):
            wanted = wanted.naming({GROUP + truth: truth})
        sample = self._read(wanted, replace(labels, task="binary", pos_label="any"))
        sample.values.pop("y_pred", None)
        if truth:
            classes = {group: labels.one(group[0]) for group in sample.classes("group")}
            sample.values["y_true"] = [classes[group] for group in sample.values.pop("group", ())]
        return sample

    def _read(self, wanted: Wanted, labels: LabelRules) -> Sample:
        rules, sample = Rules(wanted, labels, bounded_scores=False, escape=self.escape), Sample()
        for chunk in FileReader(Cursor(self.path), rules).sample(ROWS):
            reading = chunk.reading
            for role, name in _FIELDS.items():
                if reading.events.size and (column := getattr(reading.events, name)) is not None:
                    values = column.to_pylist() if role == "id" else column.tolist()
                    sample.values.setdefault(role, []).extend(values)
            sample.size += reading.events.size
            sample.rows += reading.rows
            sample.rejected += reading.rejected
            sample.columns = chunk.layout.columns if chunk.layout else {}
            sample.names = list(dict.fromkeys(sample.names + reading.names))
            sample.notices += [notice for notice in reading.notices if notice not in sample.notices]
            sample.reasons += [reject.reason for reject in reading.rejects]
        return sample

    def survey(self, *roles: str) -> tuple["Log", Sample]:
        """Have the reader guess these roles' columns. Also finds out how the log escapes its quotes."""
        wanted, labels = Wanted(sought=roles, proposing=True), LabelRules("multiclass")
        sample = self.read(wanted, labels)
        if _asks_for_escape(sample):
            other = replace(self, escape="\\")
            if (better := other.read(wanted, labels)).rejected <= sample.rejected:
                return other, better
        return self, sample


@dataclass(frozen=True)
class Logs:
    predictions: Log
    truth: Log | None = None

    def read(self, columns: dict[str, str], labels: LabelRules) -> Sample:
        """With a truth apart, the events are the pairs that the first rows of both make."""
        if self.truth is None:
            return self.predictions.read(Wanted(columns), labels)
        assert self.predictions.id and self.truth.id
        truth = self.truth.read(Wanted({"y_true": columns["y_true"], "id": self.truth.id}), labels)
        others = {role: name for role, name in columns.items() if role != "y_true"}
        sample = self.predictions.read(Wanted(others | {"id": self.predictions.id}), labels)
        known = dict(zip(truth.values.get("id", ()), truth.values.get("y_true", ()), strict=True))
        rows = [row for row, key in enumerate(sample.values.get("id", ())) if key in known]
        values = {role: [column[row] for row in rows] for role, column in sample.values.items()}
        values["y_true"] = [known[key] for key in values.get("id", ())]
        return Sample(
            values,
            len(rows),
            sample.rows + truth.rows,
            sample.rejected + truth.rejected,
            reasons=sample.reasons + truth.reasons,
        )


def _asks_for_escape(sample: Sample) -> bool:
    return any("input.escape" in text for text in sample.notices + sample.reasons)
