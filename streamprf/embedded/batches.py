"""Gather a `Monitor`'s events into the columns that the core counts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from streamprf.counters import columns, indicators
from streamprf.counters.batch import Array, Coded
from streamprf.embedded.arguments import Arguments
from streamprf.events import NO_TIME, Changes, Events
from streamprf.monitor.plan import Plan

# Truth, prediction, group, score, time and weight; for the join, then the id, the side, and the time to
# which the row moves the predictions' clock.
Row = tuple[Any, ...]


def from_rows(rows: Sequence[Row], plan: Plan) -> Events:
    truth, prediction, group, score, time, weight, *rest = zip(*rows, strict=True)
    events = Events(
        len(rows), Coded.of(truth), Coded.of(prediction), Coded.of(group) if plan.group_by else None
    )
    if score.count(None) < len(rows):
        events.score = np.array(score, float)
    if time.count(None) < len(rows):
        events.time = _times(time)
    if weight.count(1) < len(rows):
        events.weight = np.array(weight, float)
    events.ids = pa.array(rest[0], pa.string()) if rest else None
    return events


def sides_and_clock(rows: Sequence[Row]) -> tuple[Array, Array]:
    return np.array([row[-2] for row in rows]), _times([row[-1] for row in rows])


def from_columns(read: Arguments, plan: Plan, given: Mapping[str, Any], now: int) -> Events:
    """The arguments of `update_many`, as the events that count, with the others in its totals."""
    y_true, y_pred, t = given["y_true"], given["y_pred"], given["t"]
    if plan.task == "multilabel" and y_pred is not None:
        sides = zip((y_true, y_pred), indicators.label_sets(y_true, y_pred, plan.labels), strict=True)
        y_true, y_pred = (
            rows.map(set) if len(getattr(each, "shape", ())) == 2 else rows for each, rows in sides
        )
    truth = _each(y_true, "y_true", read.label)
    size = len(truth)

    def column(values: Any, name: str, check: Callable[[Any, str], Any]) -> Coded:
        if isinstance(values, str) or not (isinstance(values, Coded) or np.iterable(values)):
            return Coded([check(values, name)], np.zeros(size, np.intp))  # one value for all rows
        columns.check_length(len(coded := _each(values, name, check)), size, name)
        return coded

    both = column(y_pred, "y_pred", read.prediction)
    events = Events(size, truth, both.map(lambda pair: pair and pair[0]))
    score, implied = (
        _floats(column(given["score"], "score", read.score)),
        _floats(both.map(lambda pair: pair and pair[1])),
    )
    assert events.prediction is not None
    scored = ~np.isnan(score)
    by_score = events.prediction.where(_is_missing) & scored
    if scored.any():
        labelled, alone = bool((scored & ~by_score).any()), bool(by_score.any())
        score = read.of_positive(score, events.prediction.where(bool), labelled=labelled, alone=alone)
    events.score = np.where(scored, score, implied)
    codes = np.where(by_score, len(both.values) + (score >= plan.threshold), both.codes)
    events.prediction = Coded([*events.prediction.values, False, True], codes)
    if given["w"] is not None:
        events.weight = _floats(column(given["w"], "w", read.weight))
    times = column(t, "t", lambda value, name: read.time(value, name, now))
    events.time = _times(times.values).take(times.codes)
    for name, values in read.by_name(given["group"]):
        part = column(values, name, read.group_value).map(lambda value: (value,))
        events.group = (
            part if events.group is None else events.group.pair(part).map(lambda two: two[0] + two[1])
        )
    return _without_missing(events, truth.where(_is_missing), events.prediction.where(_is_missing))


def _without_missing(events: Events, unlabelled: Array, unpredicted: Array) -> Events:
    kept = np.flatnonzero(~unlabelled & ~unpredicted)
    counted = events[kept]
    for name in "truth", "prediction", "group":
        if (coded := getattr(counted, name)) is not None:
            setattr(counted, name, coded.compact())
    skipped = {"unlabelled": unlabelled, "rejected": unpredicted & ~unlabelled}
    counted.totals = {
        name: Changes.each(kept.searchsorted(np.flatnonzero(rows))) for name, rows in skipped.items()
    }
    return counted


def _each(column: Any, name: str, check: Callable[[Any, str], Any]) -> Coded:
    """Check each distinct value once."""
    if not isinstance(column, Coded):
        values = columns.as_column(column, name)
        if hasattr(column, "to_list") and not isinstance(values, list) and (values != values).any():
            values = column.to_list()  # for NumPy, one null has made floats of whole numbers
        if isinstance(values, list):
            column = columns.distinct(list(zip(map(type, values), values, strict=True))).map(
                lambda pair: pair[1]
            )
        else:
            found, codes = np.unique(values, return_inverse=True)
            if found.dtype.kind == "M" and found.dtype != "datetime64[D]":
                found = found.astype("datetime64[us]")  # nanoseconds would be listed as plain numbers
            column = Coded(found.tolist(), codes)
    return columns.convert(column, name, check)


def _floats(column: Coded) -> Array:
    return np.array(column.values, float).take(column.codes)


def _times(times: Sequence[int | None]) -> Array:
    return np.array([NO_TIME if time is None else time for time in times], np.int64)


def _is_missing(label: Any) -> bool:
    return label is None
