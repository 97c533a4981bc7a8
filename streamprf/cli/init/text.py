"""Write a guessed config as commented YAML."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from streamprf import timing
from streamprf.cli.init import hints
from streamprf.cli.init.classes import probabilities_in
from streamprf.cli.init.columns import find_columns
from streamprf.cli.init.settings import Proposal, propose
from streamprf.cli.init.trials import ROWS, Log, Sample
from streamprf.decode.roles import PROBABILITY
from streamprf.decode.values.scores import MEANINGS
from streamprf.errors import UserError
from streamprf.text import quote

_MAX_REJECTED = 0.01
_HOW_TO_IGNORE = "; if those are lines of another kind, select the rows with input.where"
# For each choice of `every`, the window that goes with it.
_CADENCES = dict(pairwise(["1s", "10s", "1m", "10m", "1h", "6h", "1d", "7d", "28d"]))


def guess_config(log: str, truth: str | None, warn: Callable[[str], None]) -> str:
    found = find_columns(Log.at(log), Log.at(truth) if truth else None)
    for notice in found.notices:
        warn(f"{log}: {notice}")
    try:
        proposal = propose(found.logs, found.columns)
    except UserError as error:
        raise UserError(f"{log}: {error}") from None
    sample = proposal.sample
    if sample.rejected > _MAX_REJECTED * sample.rows:
        warn(
            f"{log}: {sample.rejected:,} of the first {sample.rows:,} rows are rejected, more than "
            f"input.max_rejected allows; the first because {sample.reasons[0]}"
            + ("" if proposal.logs.predictions.where else _HOW_TO_IGNORE)
        )
    lines = ["# Guessed from the log's first rows. Try it with: streamprf check THIS_FILE"]
    lines += _input(proposal)
    if default := hints.default_label(proposal):
        warn(f"{truth}: its labels are all of one class; if no other is ever reported, set truth.default")
        lines.append(f"  # default: {_yaml(default)}  # the label of a prediction that gets none")
        lines.append("  # wait: 30d  # how long a label may take")
    if found.group and hints.ids_repeat_across(proposal.logs, found.group):
        warn(f"{log}: ids repeat across {quote(found.group)}; to count each prediction, set truth.for_each")
        lines.append(f"  # for_each: {_list([found.group])}  # one label serves each value's prediction")
    lines += [*_columns(proposal), *_task(proposal), *_grid(sample), *_cadence(sample)]
    if found.group:
        lines.append(f"# group_by: [{_yaml(found.group)}]  # scores for each of its values")
    if partitions := found.logs.predictions.partitions():
        lines.append(f"# The folders' names give columns too, as for group_by: {_list(partitions)}")
    return "\n".join([*lines, _alert(proposal)]) + "\n"


def _input(proposal: Proposal) -> Iterator[str]:
    log, truth, labels = proposal.logs.predictions, proposal.logs.truth, proposal.labels
    yield from (
        "input:",
        f"  paths: [{_yaml(log.path)}]",
        "  # follow: true  # keep reading as the log grows",
    )
    yield f"  max_rejected: {_MAX_REJECTED}  # exit 1 if a greater share of the rows cannot be read"
    if labels.missing:
        yield f"  missing: {_list(labels.missing)}  # not a class: check it"
    elif proposal.possible_marks:
        yield f"  # missing: {_list(proposal.possible_marks)}  # if it is not a class"
    if labels.separator != "|":
        yield f"  label_separator: {_yaml(labels.separator)}"
    yield from _reading(log)
    if truth:
        yield from ("truth:", f"  paths: [{_yaml(truth.path)}]")
        if truth.id and truth.id != log.id:
            yield f"  id: {_yaml(truth.id)}"
        yield from _reading(truth)


def _reading(log: Log) -> Iterator[str]:
    """The keys that `input` and `truth` each have."""
    if log.escape:
        yield f"  escape: {_yaml(log.escape)}"
    for column, kinds in log.where.items():
        yield f"  where: {{{_yaml(column)}: {_list(kinds)}}}  # other lines are ignored"
    if log.header and log.delimiter:
        yield f"  header: {_list(log.header)}  # the log names no columns: check their order"
        yield f"  delimiter: {_yaml(log.delimiter)}"


def _columns(proposal: Proposal) -> Iterator[str]:
    yield "columns:"
    for role, name in {"id": proposal.logs.predictions.id, **proposal.columns}.items():
        if name and not role.startswith(PROBABILITY):
            yield f"  {role}: {_yaml(name)}"
    if (columns := probabilities_in(proposal.columns)) and "probabilities" not in columns:
        yield f"  probabilities: {_list(columns.values())}"
    if classes := proposal.logs.predictions.classes:
        yield f"classes: {_list(classes)}  # of the probabilities, in their order: check it"


def _task(proposal: Proposal) -> Iterator[str]:
    labels = proposal.labels
    yield f"task: {labels.task}"
    if labels.task == "multilabel":
        yield "average: micro  # or macro, weighted, samples"
    elif labels.task == "multiclass":
        yield "average: macro  # or micro, weighted"
    if proposal.differ_in_case:
        yield "ignore_case: true  # some classes differ only in case"
    if labels.pos_label is not None:
        which = "the class with the highest scores" if proposal.pos_label_by_score else "the rarer class"
        yield f"pos_label: {_yaml(labels.pos_label)}  # {which}: check that it is the positive one"
    if proposal.score_of != "positive":
        yield f"score_of: {proposal.score_of}  # the score looks like {MEANINGS[proposal.score_of]}"


def _grid(sample: Sample) -> list[str]:
    scores = np.append(sample.scores[np.isfinite(sample.scores)], 0)
    low, high = math.floor(scores.min()), math.ceil(scores.max())
    if low >= 0 and high <= 1:
        return []
    high = 100 if low == 0 and 50 < high < 100 else high  # percentages
    grid = ", ".join(f"{value:g}" for value in np.linspace(float(low), float(high), 21))
    middle = 0 if low < 0 else high / 2
    return [f"threshold: {middle:g}  # the scores lie outside [0, 1]: check it", f"thresholds: [{grid}]"]


def _cadence(sample: Sample) -> list[str]:
    times = sample.values.get("time")
    span = max(times) - min(times) if times else 0
    if span and sample.size >= 50:
        wanted = span / min(20, sample.size / 20)
        every = next((each for each in _CADENCES if timing.parse_duration(each) >= wanted / 2), "7d")
        return [f"windows: [all, {_CADENCES[every]}]", f"every: {every}  # a snapshot at each such boundary"]
    size = 100 if sample.size < 2000 else 1000 if sample.size < ROWS else 10_000
    return [
        f"windows: [all, {size}]  # everything, and the last {size} events",
        f"every: {size}  # a snapshot after so many events",
    ]


def _alert(proposal: Proposal) -> str:
    """Real scores wobble, hence the tolerance. An average over classes is no share of events."""
    metric = "f1" if proposal.labels.task == "binary" else "accuracy"
    rule = f"{{name: decay, metric: {metric}, drop: 0.01}}"
    return f"# alerts: [{rule}]  # fires on a fall of more than 0.01 from its own level"


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(_yaml, texts))}]"


def _yaml(text: str) -> str:
    plain = re.fullmatch(r"[\w/][\w/.-]*", text, re.ASCII) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())
