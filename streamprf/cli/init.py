"""`streamprf init`: guess a config from a log's first rows, by trying settings with the real reader."""

import json
import math
import os
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamprf import timing
from streamprf.counters.batch import Array
from streamprf.decode.roles import USUAL_NAMES, Wanted, fold
from streamprf.decode.rules import Rules
from streamprf.decode.values.labels import NEGATIVE, POSITIVE, LabelRules
from streamprf.errors import UserError
from streamprf.events import Events
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.reader import FileReader
from streamprf.text import printable

_ROWS = 100_000
# A guess is printed for the user to read, so it may go further than a run's usual names.
_MORE_NAMES = {
    "y_true": ("ground_truth", "true_label", "labels", "observed", "obs", "gold", "clf_target", "y"),
    "y_pred": ("predicted_label", "pred_label", "predictions", "y_hat", "yhat", "output"),
    "score": ("y_score", "y_pred_proba", "y_proba", "y_prob", "proba", "prob", "logit"),
    "time": ("@timestamp", "event_time", "created_at", "datetime", "date"),
    "group": ("model", "model_version", "model_name", "version", "variant"),
}
_NAMES = {role: (*USUAL_NAMES.get(role, ()), *more) for role, more in _MORE_NAMES.items()}
# For each choice of `every`, the window that goes with it.
_CADENCES = dict(pairwise(["1s", "10s", "1m", "10m", "1h", "6h", "1d", "7d", "28d"]))


class _Sample(NamedTuple):
    events: list[Events]
    size: int
    names: list[str]
    reason: str  # of the first rejected row


def _try(path: str, columns: dict[str, str], task: str = "multiclass", rows: int = _ROWS) -> _Sample:
    rules = Rules(Wanted(columns), LabelRules(task), bounded_scores=False)
    readings = [chunk.reading for chunk in FileReader(Cursor(path), rules).sample(rows)]
    events = [reading.events for reading in readings if reading.events.size]
    names = list(dict.fromkeys(name for reading in readings for name in reading.names))
    reason = next((reject.reason for reading in readings for reject in reading.rejects), "none has a truth")
    return _Sample(events, sum(each.size for each in events), names, reason)


def guess_config(log: str) -> str:
    path = os.path.abspath(log)
    if not os.path.isfile(path):
        raise UserError(f"{log} is not a file; give init one log to look at")
    found = _find_columns(path)
    columns, sample, task = _labels(path, found)
    if _is_a_whole_frame(columns, sample, task):
        raise UserError(
            f'{path} seems to hold a whole data frame as one object; write it with orient="records"'
        )
    settings, scored = _task(sample, task, by_score="y_pred" not in columns)
    for role in ("score", "time") if scored else ("time",):
        if role in found and role not in columns:
            trial = _try(path, columns | {role: found[role]}, task)
            if trial.size >= (0.999 if role == "score" else 0.9) * sample.size:
                columns, sample = columns | {role: found[role]}, trial
    lines = ["# Guessed from the log's first rows. Try it with: streamprf check THIS_FILE", "input:"]
    lines += [f"  paths: [{_yaml(path)}]", "  # follow: true  # keep reading as the log grows", "columns:"]
    lines += [f"  {role}: {_yaml(name)}" for role, name in columns.items()]
    lines += [*settings, *_grid(sample), *_cadence(sample)]
    if "group" in found:
        lines.append(f"# group_by: [{_yaml(found['group'])}]  # scores for each of its values")
    return "\n".join(lines) + "\n"


def _find_columns(path: str) -> dict[str, str]:
    hints = {f"hint {name}": name for role in ("y_true", "y_pred", "score") for name in _NAMES[role]}
    sample = _try(path, hints, rows=1)
    by_name = {fold(name.rpartition(".")[2]): name for name in reversed(sample.names)}
    found = {
        role: name
        for role, usual in _NAMES.items()
        if (name := next(filter(None, map(by_name.get, usual)), None))
    }
    if "y_true" not in found or not found.keys() & {"y_pred", "score"}:
        role = "y_true" if "y_true" not in found else "y_pred"
        names = ", ".join(map(printable, sample.names[:30])) or "none"
        raise UserError(
            f"{path}: no column looks like {role} among: {names}; "
            f"name it in a config as columns.{role}, with truth.paths if the labels are in another log"
        )
    return found


def _labels(path: str, found: dict[str, str]) -> tuple[dict[str, str], _Sample, str]:
    """The columns and the kind of label with which most rows can be read."""
    truth, guess = {"y_true": found["y_true"]}, found.get("y_pred")
    options = [(truth | {"y_pred": guess}, task) for task in ("multiclass", "multilabel") if guess]
    options += [(truth | {"score": name}, "multiclass") for name in (guess, found.get("score")) if name]
    trials = [(columns, _try(path, columns, task), task) for columns, task in options]
    most = max(sample.size for _, sample, _ in trials)
    if not most:
        raise UserError(f"{path}: none of the first rows can be counted: {trials[0][1].reason}")
    good = [trial for trial in trials if trial[1].size >= 0.9 * most]
    best = next((trial for trial in good if _is_plausible(*trial[:2])), good[0])
    piped = (
        guess
        and best is trials[0]
        and any("|" in label or label.startswith("[") for label in _classes(best[1]))
    )
    return trials[1] if piped else best


def _classes(sample: _Sample, sides: tuple[str, ...] = ("truth", "prediction")) -> Counter[str]:
    return Counter(
        label for events in sample.events for side in sides for label in getattr(events, side).tolist()
    )


def _is_plausible(columns: dict[str, str], sample: _Sample) -> bool:
    """Labels should share a class. Whole numbers beside many classes are more likely codes than scores."""
    truths = _classes(sample, ("truth",))
    if "score" in columns:
        return len(truths) <= 2 or bool((_scores(sample) % 1).any())
    return not truths.keys().isdisjoint(_classes(sample, ("prediction",)))


def _is_a_whole_frame(columns: dict[str, str], sample: _Sample, task: str) -> bool:
    """By default pandas writes one object, whose row numbers would pass for labels or a path."""
    if sample.size > 1:
        return False
    labels = [label for row in _classes(sample) for label in row] if task == "multilabel" else []
    return columns["y_true"][0].isdigit() or (bool(labels) and all(map(str.isdigit, labels)))


def _scores(sample: _Sample) -> Array:
    """The finite ones, and 0."""
    scores = np.concatenate([[0.0], *(events.score for events in sample.events if events.score is not None)])
    finite: Array = scores[np.isfinite(scores)]
    return finite


def _task(sample: _Sample, task: str, *, by_score: bool) -> tuple[list[str], bool]:
    """The lines that set the task, and whether it is binary."""
    if task == "multilabel":
        return ["task: multilabel", "average: micro  # or macro, weighted, samples"], False
    classes = _classes(sample, ("truth",) if by_score else ("truth", "prediction"))
    folded = {label.casefold() for label in classes}
    odd = [label for label in classes if label.casefold() not in POSITIVE | NEGATIVE]
    junk = sum(classes[label] for label in odd) < 0.02 * classes.total() and not any(map(str.isdigit, odd))
    if (not odd or junk) and not {"0", "-1"} <= folded:
        return ["task: binary"], True
    if len(folded) <= 2 or by_score:
        rarer = _yaml(_classes(sample, ("truth",)).most_common()[-1][0])
        remark = "the rarer class: check that it is the positive one"
        return ["task: binary", f"pos_label: {rarer}  # {remark}"], True
    lines = ["task: multiclass", "average: macro  # or micro, weighted"]
    if len(folded) < len(classes):
        lines.append("ignore_case: true  # some classes differ only in case")
    return lines, False


def _grid(sample: _Sample) -> list[str]:
    scores = _scores(sample)
    low, high = math.floor(scores.min()), math.ceil(scores.max())
    if low >= 0 and high <= 1:
        return []
    grid = ", ".join(f"{value:g}" for value in np.linspace(float(low), float(high), 21))
    middle = 0 if low < 0 else high / 2
    return [f"threshold: {middle:g}  # the scores lie outside [0, 1]: check it", f"thresholds: [{grid}]"]


def _cadence(sample: _Sample) -> list[str]:
    times = [events.time for events in sample.events if events.time is not None]
    span = int(np.ptp(np.concatenate(times))) if times else 0
    if span and sample.size >= 50:
        wanted = span / min(20, sample.size / 20)
        every = next((each for each in _CADENCES if timing.parse_duration(each) >= wanted / 2), "7d")
        return [f"windows: [all, {_CADENCES[every]}]", f"every: {every}  # a snapshot at each such boundary"]
    size = 100 if sample.size < 2000 else 1000 if sample.size < _ROWS else 10_000
    return [
        f"windows: [all, {size}]  # everything, and the last {size} events",
        f"every: {size}  # a snapshot after so many events",
    ]


def _yaml(text: str) -> str:
    plain = re.fullmatch(r"[\w/][\w/.-]*", text, re.ASCII) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())
