"""Read a model's scores by class for a `Monitor`, whose labels are text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from streamprf.aggregates.plan import Plan
from streamprf.counters import indicators
from streamprf.counters.arrays import Matrix
from streamprf.counters.batch import Array
from streamprf.counters.labels import Label, as_label
from streamprf.counters.layout import Layout, likeliest, score_names
from streamprf.counters.paired import is_two_columns
from streamprf.decode.values.scores import ROUNDING
from streamprf.monitor.arguments import Arguments, check_has_challenger
from streamprf.text import quote

_SUM_SLACK = 0.02  # probabilities may have been rounded to two digits, or to bfloat16


def spellings(ignore: Any) -> set[Label]:
    """What a truth may equal to be ignored: -100 and "-100" are one label."""
    if ignore is None:
        return set()
    label = as_label(ignore, "ignore")
    return {label, str(label), _as_number(str(label))}


def of_each_model(given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The champion's `y_pred` and `score`, then the challenger's. A lone score column is the champion's."""
    y_pred, score = given["y_pred"], given["score"]
    y_pred = tuple(y_pred) if is_two_columns(y_pred) else y_pred
    if y_pred is not None and not _is_pair_of_columns(y_pred):
        raise ValueError("y_pred is not a pair of columns; give the tuple (champion, challenger)")
    scores = score if _is_pair_of_columns(score) else (score, None)
    check_has_challenger(y_pred, score)
    return [
        {"y_pred": one, "score": other} for one, other in zip(y_pred or (None, None), scores, strict=True)
    ]


def _is_pair_of_columns(value: Any) -> bool:
    if not isinstance(value, tuple) or len(value) != 2:
        return False
    return any(np.iterable(each) and not isinstance(each, str) for each in value)


def predictions(
    read: Arguments, plan: Plan, layout: Layout, given: Mapping[str, Any]
) -> tuple[Any, Any, Array | None]:
    """The columns `y_pred` and `score`; and the positive class's share, if either held one by class."""
    y_pred = layout.labels(given["y_pred"], "y_pred", by_class=True)
    if plan.task != "binary":
        if plan.task == "multiclass" and isinstance(y_pred, Matrix):
            declared = plan.labels and [_as_number(label) for label in plan.labels]
            truth = [] if read.rules.relabel else layout.truth  # relabel says how the classes match
            y_pred = likeliest(y_pred, y_pred.header or score_names(y_pred, truth, declared))
        return y_pred, layout.column(given["score"], "score"), None
    score, implied = layout.column(given["score"], "score", by_class=True), None
    if any(isinstance(each, Matrix) and not each.header for each in (y_pred, score)):
        _check_numbered_classes(layout.truth)
    if isinstance(y_pred, Matrix):
        implied, y_pred = _of_positive(read, y_pred, "y_pred"), None
    if isinstance(score, Matrix):
        implied, score = _of_positive(read, score, "score"), None
    return y_pred, score, implied


def label_sets(read: Arguments, y_true: Any, y_pred: Any, labels: Sequence[str] | None) -> tuple[Any, Any]:
    """Matrices as sets of labels. Without predictions, the truth is read on its own."""
    for side in y_true, y_pred:
        if isinstance(side, Matrix) and not side.header and labels:
            numbers = list(map(str, range(side.cells.shape[-1])))
            labels = numbers if set(labels) <= set(numbers) else labels  # as a counter reads such labels
    if isinstance(y_pred, Matrix) and y_pred.cells.dtype.kind == "f":
        _check_probabilities(y_pred.cells, "y_pred")
        y_pred = indicators.cut(y_pred, read.thresholds(y_pred.names("y_pred", labels), are_all=True))
    truth, guess = indicators.label_sets(y_true, y_true if y_pred is None else y_pred, labels)
    return truth, None if y_pred is None else guess


def _check_probabilities(cells: Array, name: str) -> None:
    for place in np.argwhere((cells < 0) | (cells > 1 + ROUNDING))[:1]:
        raise ValueError(
            f"{name}[{place[0]}] holds {cells[*place]}, which is no probability; give numbers from 0 to 1"
        )


def _check_numbered_classes(truth: Any) -> None:
    """scikit-learn sorts the classes, so among 1 and 2 the class 1 has the first column, not the second."""
    values = np.asarray(truth)
    if values.dtype.kind in "iuf" and (values > 1).any():
        raise ValueError(
            "the columns of an array of probabilities are the classes 0 and 1, and y_true has others; give "
            "a frame whose columns are named after the classes, or the positive class's column as score="
        )


def _of_positive(read: Arguments, shares: Matrix, name: str) -> Array:
    """NaN where the model gave no probabilities."""
    cells = shares.cells.astype(float)
    if not cells.shape[1]:
        return np.full(len(cells), np.nan)
    _check_probabilities(cells, name)
    if not shares.header:
        for row in np.flatnonzero(abs(cells.sum(1) - 1) > _SUM_SLACK)[:1]:
            raise ValueError(
                f"{name}[{row}] holds {quote(cells[row].tolist())}, which do not add up to 1; give "
                "probabilities by class, or the positive class's column as score="
            )
    names = shares.names(name, None)
    positive = [bool(read.label(label, f"a column of {name}")) for label in names]
    if not any(positive):
        raise ValueError(
            f"{name} has the columns {quote(names)}, and none is the positive class; give a frame whose "
            "columns are named after the classes, or the positive class's column as score="
        )
    return np.asarray(np.minimum(cells[:, positive].sum(1), 1.0))


def _as_number(label: str) -> Label:
    """The whole number that is written so, else the text."""
    return int(label) if label.removeprefix("-").isdecimal() and str(int(label)) == label else label
