"""Gather a `Monitor`'s events into the columns that the stream counts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamprf.aggregates.plan import Group, Plan
from streamprf.counters import columns
from streamprf.counters.batch import Array, Coded
from streamprf.counters.layout import Layout
from streamprf.events import NO_TIME, Changes, Events, bare_totals
from streamprf.join.ledger import LABEL
from streamprf.monitor import model_outputs
from streamprf.monitor.arguments import Arguments

Row = tuple[Any, ...]  # truth, prediction, group, score, time and weight


class Half(NamedTuple):
    """A prediction or a label, for the join."""

    row: Row
    id: str
    each: Group  # a prediction's values for `truth.for_each`
    side: int
    reached: int | None  # the time to which it moves the predictions' clock


def from_rows(rows: Sequence[Row], plan: Plan) -> Events:
    """The events that count, with the others in its totals."""
    events = _as_columns(rows, plan)
    assert events.truth is not None and events.prediction is not None
    return (
        _without_missing(events, plan)
        if None in (*events.truth.values, *events.prediction.values)
        else events
    )


def from_halves(halves: Sequence[Half], plan: Plan) -> tuple[Events, Array, Array]:
    """Those that have their label or prediction, with their sides and the times that they reach."""
    rows, ids, each, sides, reached = zip(*halves, strict=True)
    events, side = _as_columns(rows, plan), np.array(sides)
    assert events.truth is not None and events.prediction is not None
    is_empty = events.truth.missing() & events.prediction.missing()
    kept = np.flatnonzero(~is_empty)
    events = _only(events, kept, unlabelled=is_empty & (side == LABEL), rejected=is_empty & (side != LABEL))
    events.ids, events.each = pa.array(ids, pa.string()).take(kept), Coded.of(each)[kept]
    return events, side[kept], _times(reached)[kept]


def _as_columns(rows: Sequence[Row], plan: Plan) -> Events:
    truth, prediction, group, score, time, weight = zip(*rows, strict=True)
    events = Events(
        len(rows), Coded.of(truth), Coded.of(prediction), Coded.of(group) if plan.group_by else None
    )
    if score.count(None) < len(rows):
        events.score = np.array(score, float)
    if time.count(None) < len(rows):
        events.time = _times(time)
    if weight.count(1) < len(rows):
        events.weight = np.array(weight, float)
    return events


def as_counted(events: Events, plan: Plan) -> Events:
    """With booleans for the labels of a binary task."""
    if plan.task != "binary" or events.truth is None or events.prediction is None:
        return events
    truth, prediction = (column.map(_as_flag).compact() for column in (events.truth, events.prediction))
    return replace(events, truth=truth, prediction=prediction)


def _as_flag(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(bool, label))
    return None if label is None else bool(label)


def feeds_of(events: Events) -> list[str]:
    """Those from which the rows of `update_many` came."""
    if events.truth is not None and not events.truth.missing().all():
        return ["predictions", "truth"]
    return ["predictions"] if any(len(each.at) for each in events.totals.values()) else []


def from_columns(read: Arguments, plan: Plan, given: Mapping[str, Any], ignore: Any, now: int) -> Events:
    """The arguments of `update_many`, as the events that count, with the others in its totals."""
    layout = Layout(given["y_true"], model_outputs.spellings(ignore), multilabel=plan.task == "multilabel")
    try:
        return _from_layout(read, plan, layout, given, now)
    except ValueError as error:
        raise layout.located(error) from None


def _from_layout(read: Arguments, plan: Plan, layout: Layout, given: Mapping[str, Any], now: int) -> Events:
    if read.challenger is None:
        events = _one_model(read, plan, layout, given)
    else:
        events = _two_models(read, read.challenger, plan, layout, given)

    def column(values: Any, name: str, check: Callable[[Any, str], Any]) -> Coded:
        return _checked(layout.column(values, name), name, check, events.size)

    if given["w"] is not None:
        events.weight = _floats(column(given["w"], "w", read.weight))
    times = column(given["t"], "t", lambda value, name: read.time(value, name, now))
    events.time = _times(times.values).take(times.codes)
    for name, values in read.by_name(given["group"]):
        part = column(values, name, read.group_value).map(lambda value: (value,))
        events.group = (
            part if events.group is None else events.group.pair(part).map(lambda two: two[0] + two[1])
        )
    return _without_missing(events, plan)


def _one_model(read: Arguments, plan: Plan, layout: Layout, given: Mapping[str, Any]) -> Events:
    """The truth, the prediction and the score."""
    y_true = layout.truth
    y_pred, given_score, implied = model_outputs.predictions(read, plan, layout, given)
    if plan.task == "multilabel":
        y_true, y_pred = model_outputs.label_sets(read, y_true, y_pred, plan.labels)
    truth = columns.convert(_distinct(y_true, "y_true"), "y_true", read.truth)
    size = len(truth)
    both = _checked(y_pred, "y_pred", read.prediction, size)
    labels = both.map(lambda pair: pair and pair[0])
    score = _floats(_checked(given_score, "score", read.score, size))
    if implied is None:
        implied = _floats(both.map(lambda pair: pair and pair[1]))
        by_class = np.zeros(size, bool)
    else:
        by_class = both.where(lambda pair: pair[0] is None) & ~np.isnan(implied)
    scored = ~np.isnan(score)
    by_score = labels.missing() & scored
    if scored.any():
        labelled, alone = bool((scored & ~by_score).any()), bool(by_score.any())
        score = read.of_positive(score, labels.where(bool), labelled=labelled, alone=alone)
    score = np.where(scored, score, implied)
    codes = np.where(by_score | by_class, len(both.values) + (score >= read.rules.threshold), both.codes)
    return Events(size, truth, Coded([*labels.values, False, True], codes), score=score)


def _two_models(
    read: Arguments, read_challenger: Arguments, plan: Plan, layout: Layout, given: Mapping[str, Any]
) -> Events:
    """The truth, the pair of predictions, and the champion's score."""
    ours, theirs = model_outputs.of_each_model(given)
    events = _one_model(read, plan, layout, ours)
    challenger = _one_model(read_challenger, plan, layout, theirs).prediction
    assert events.prediction is not None and challenger is not None
    events.prediction = events.prediction.pair(challenger).map(lambda pair: None if None in pair else pair)
    return events


def _checked(values: Any, name: str, check: Callable[[Any, str], Any], size: int) -> Coded:
    if _is_single(values):
        return Coded([check(values, name)], np.zeros(size, np.intp))  # one value for all rows
    coded = _distinct(values, name)
    columns.check_length(len(coded), size, name)
    return columns.convert(coded, name, check)


def _without_missing(events: Events, plan: Plan) -> Events:
    assert events.truth is not None and events.prediction is not None
    unlabelled, unpredicted = events.truth.missing(), events.prediction.missing()
    kept = np.flatnonzero(~unpredicted if plan.counts_predictions else ~unlabelled & ~unpredicted)
    counted = _only(events, kept, unlabelled=unlabelled, rejected=unpredicted & ~unlabelled)
    if plan.task == "binary" and not plan.counts_predictions and unlabelled.any():
        bare = np.flatnonzero(unlabelled & ~unpredicted)
        counted.totals |= bare_totals(events.prediction[bare], kept.searchsorted(bare))
    return counted


def _only(events: Events, kept: Array, **totals: Array) -> Events:
    """Some of the rows. Each of `totals` says which rows add to it."""
    counted = events[kept]
    for name in "truth", "prediction", "group":
        if (coded := getattr(counted, name)) is not None:
            setattr(counted, name, coded.compact())
    counted.totals = {
        name: Changes.each(kept.searchsorted(np.flatnonzero(rows))) for name, rows in totals.items()
    }
    return counted


def _is_single(value: Any) -> bool:
    return isinstance(value, str) or not (isinstance(value, Coded) or np.iterable(value))


def _distinct(column: Any, name: str) -> Coded:
    """The column by its distinct values, so that each is checked once."""
    if isinstance(column, Coded):
        return column
    values = columns.as_written(column, name)
    if isinstance(values, list):  # by type too, since True and 1 are two labels here
        return columns.distinct(list(zip(map(type, values), values, strict=True))).map(lambda pair: pair[1])
    return columns.coded(values)


def _floats(column: Coded) -> Array:
    return np.array(column.values, float).take(column.codes)


def _times(times: Sequence[int | None]) -> Array:
    return np.array([NO_TIME if time is None else time for time in times], np.int64)
