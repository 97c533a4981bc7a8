"""Read the first rows of a log, and of its truth, with settings that are on trial."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np

from streamprf.counters.batch import Array
from streamprf.decode.roles import GROUP, WHERE, Wanted
from streamprf.decode.rules import Rules
from streamprf.decode.steps.constants import partition_columns
from streamprf.decode.values.labels import LabelRules
from streamprf.errors import UserError
from streamprf.sources.base import Chunk
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.patterns import STORES, Pattern, scheme_of
from streamprf.sources.files.reader import FileReader
from streamprf.sources.opening import open_stream
from streamprf.state.format import Layout

ROWS = 100_000
_MOST_FILES = 50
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
    files: tuple[str, ...]  # those that are looked at: itself, or some of a folder's
    escape: str | None = None
    id: str | None = None  # the column by which it is joined
    where: dict[str, tuple[str, ...]] = field(default_factory=dict)
    header: tuple[str, ...] | None = None
    delimiter: str | None = None
    classes: tuple[str, ...] | None = None
    copy: IO[bytes] | None = None  # of a topic's first messages; it lasts as long as it is held

    @classmethod
    def at(cls, name: str) -> "Log":
        if scheme_of(name) == "kafka":
            from streamprf.cli.init.topics import copy_of  # imported late: it needs the extra `kafka`

            copy = copy_of(name, ROWS)
            return cls(name, (copy.name,), copy=copy)
        if scheme_of(name) in STORES:
            return cls._of(name, _objects_at(name))
        pattern = Pattern(os.path.abspath(name), "")
        files = pattern.expand() if os.path.isdir(name) else [pattern.text] if os.path.isfile(name) else []
        if not files:
            raise UserError(f"{name} is not a file, nor a folder with files; give init one log to look at")
        return cls._of(pattern.text, list(filter(os.path.getsize, files)) or files)

    @classmethod
    def _of(cls, path: str, files: list[str]) -> "Log":
        return cls(path, tuple(files[:: math.ceil(len(files) / _MOST_FILES)]))

    def partitions(self) -> list[str]:
        """The columns that its `key=value` folders give."""
        return list(dict.fromkeys(key for file in self.files for key in partition_columns(file)))

    def read(self, wanted: Wanted, labels: LabelRules) -> Sample:
        if "score" not in wanted or labels.task == "binary":
            return self._read(wanted, labels)
        # The reader takes scores only in a binary task, which reduces each class to true or false.
        # So read the truth as a group too, whose values keep their text.
        if truth := wanted.named.get("y_true"):
            wanted = wanted.naming({GROUP + truth: truth})
        sample = self._read(wanted, replace(labels, task="binary", pos_label="any"))
        sample.values.pop("y_pred", None)
        sample.columns.pop(GROUP + (truth or ""), None)
        if truth:
            classes = {group: labels.one(group[0]) for group in sample.classes("group")}
            sample.values["y_true"] = [classes[group] for group in sample.values.pop("group", ())]
        return sample

    def _read(self, wanted: Wanted, labels: LabelRules) -> Sample:
        rules = Rules(
            wanted.naming({WHERE + column: column for column in self.where}),
            labels,
            bounded_scores=False,
            escape=self.escape,
            where=self.where,
            header=self.header,
            delimiter=self.delimiter,
            classes=self.classes,
        )
        sample = Sample()
        for chunk in self._chunks(rules):
            reading = chunk.reading
            for role, name in _FIELDS.items():
                if reading.events.size and (column := getattr(reading.events, name)) is not None:
                    values = column.to_pylist() if role == "id" else column.tolist()
                    sample.values.setdefault(role, []).extend(values)
            sample.size += reading.events.size
            sample.rows += reading.rows
            sample.rejected += reading.rejected
            if chunk.layout:
                sample.columns = {role: name for role, name in chunk.layout.columns.items() if role in wanted}
            sample.names = list(dict.fromkeys(sample.names + reading.names))
            sample.notices += [notice for notice in reading.notices if notice not in sample.notices]
            sample.reasons += [reject.reason for reject in reading.rejects]
        return sample

    def _chunks(self, rules: Rules) -> Iterator[Chunk]:
        """A folder's rows come evenly from its files, since partitions differ."""
        for file in self.files:
            yield from FileReader(Cursor(file), rules, opener=open_stream).sample(ROWS // len(self.files))

    def layout(self, *roles: str) -> Layout | None:
        """How the first file is written, whatever its columns will turn out to be."""
        guessed, named = Wanted(sought=roles, proposing=True), Wanted({role: role for role in roles})
        for rules in Rules(guessed), Rules(named), Rules(named, format="csv"):
            # These rules may fail for want of a setting that is not found yet; the next may do.
            with suppress(UserError):
                layout = [*FileReader(Cursor(self.files[0]), rules, opener=open_stream).sample(1)][-1].layout
                # A first line that holds a list is a row, not a header.
                if layout and not any(cell.startswith("[") for cell in layout.header):
                    return layout
        return None


def _objects_at(url: str) -> list[str]:
    from streamprf.sources.objects.listing import Location
    from streamprf.sources.objects.stores import Route

    location = Location(url, Route.here())
    location.list_objects()
    if not (urls := [each.url for each in location.objects if each.size]):
        raise UserError(f"{url} names no object that holds anything; give init one log to look at")
    return urls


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
