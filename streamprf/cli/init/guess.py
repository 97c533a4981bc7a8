"""`streamprf init`: find the columns, then settle one doubt after another, as a run would raise them."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from streamprf import timing
from streamprf.cli.init.columns import find_columns
from streamprf.cli.init.draft import Draft
from streamprf.cli.init.logs import ROWS, Logs
from streamprf.cli.init.offers import offer_settings
from streamprf.cli.init.probabilities import check_order
from streamprf.cli.trial import Trial
from streamprf.config import config, nodes
from streamprf.config.config import Override
from streamprf.decode.choose import Unsettled
from streamprf.decode.signs import Sign
from streamprf.errors import UserError
from streamprf.sources.files.patterns import scheme_of

# For each choice of `every`, the window that goes with it.
_CADENCES = dict(pairwise(["1s", "10s", "1m", "10m", "1h", "6h", "1d", "7d", "28d"]))
_OPTIONAL_LOSS = 0.005  # the share of the events that reading an optional column may cost


def guess_config(
    log: str, truth: str | None, assignments: Sequence[str], warn: Callable[[str], None]
) -> Draft:
    """A draft that has a `problem` is still worth printing."""
    overrides = [*map(config.from_assignment, assignments), _paths("LOG", "input.paths", log)]
    overrides += [_paths("--truth", "truth.paths", truth)] if truth else []
    logs = Logs(config.load(None, overrides).kafka_settings(), warn)
    draft = Draft(overrides)
    draft.offer("input.follow", True, "keep reading as the log grows")
    try:
        survey, optional = find_columns(draft, logs)
        if draft.config().plan.needs_time and "columns.time" in optional:
            draft.guess("columns.time", optional.pop("columns.time"))
        trial = _settle(draft, logs)
        if "classes" in draft.guesses and trial.config.plan.task == "multiclass":
            check_order(trial.events())
    except Unsettled as error:
        draft.leave_open(error)
        return draft
    for key, name in optional.items():
        if key == "columns.time" or trial.config.plan.task == "binary":
            trial = _if_harmless(draft, logs, trial, {key: (name, "")})
    if trial.config.plan.task == "multilabel":
        draft.guess("average", "micro", "or macro, weighted, samples")
    elif trial.config.plan.task == "multiclass":
        draft.guess("average", "macro", "or micro, weighted")
    trial = _if_harmless(draft, logs, trial, _cadence(trial))
    draft.warnings += [doubt.text for doubt in trial.doubts()]
    offer_settings(draft, trial, survey)
    return draft


def _paths(flag: str, key: str, name: str) -> Override:
    """A local path is made absolute, so that the config may be saved anywhere."""
    path = name if scheme_of(name) or name == "-" else os.path.abspath(name)
    return config.from_flag(flag, key, nodes.from_python([path]))


def _settle(draft: Draft, logs: Logs) -> Trial:
    """Apply the first doubt until none is left but advice that has no value. Each key is guessed once."""
    trial = logs.trial(draft.config())
    for doubt in trial.doubts():
        if doubt.value is not None and doubt.key not in draft:
            if not draft.accepts(doubt.key, doubt.value):
                raise Unsettled(doubt.text, doubt.key)
            draft.guess(doubt.key, doubt.value, doubt.text)
            return _settle(draft, logs)
        if doubt.firm:
            raise Unsettled(doubt.text, doubt.key)
    if not trial.size:
        reason = next(iter(trial.profile.examples.values()), "none has a truth")
        raise Unsettled(f"none of the first rows can be counted: {reason}", "columns.y_true")
    return trial


def _if_harmless(draft: Draft, logs: Logs, trial: Trial, extras: dict[str, tuple[Any, str]]) -> Trial:
    """Keep these keys, unless they cost events or raise a doubt that only the user can settle."""
    before = dict(draft.guesses)
    for key, (value, comment) in extras.items():
        draft.guess(key, value, comment)
    with suppress(UserError):
        other = _settle(draft, logs)
        if other.size >= (1 - _OPTIONAL_LOSS) * trial.size:
            return other
    draft.guesses = before
    return trial


def _cadence(trial: Trial) -> dict[str, tuple[Any, str]]:
    """About twenty snapshots of the rows at hand."""
    size, times = trial.size, trial.events().time
    if times is not None and size >= 50 and (span := int(np.ptp(times))):
        wanted = span / min(20, size / 20)
        every = next((each for each in _CADENCES if timing.parse_duration(each) >= wanted / 2), "7d")
        return {
            "windows": (["all", _CADENCES[every]], ""),
            "every": (every, "a snapshot at each such boundary"),
        }
    if trial.profile.signs[Sign.EARLIER] > trial.profile.signs[Sign.LATER]:  # it is newest first
        return {}
    count = 100 if size < 2000 else 1000 if size < ROWS else 10_000
    return {
        "windows": (["all", count], f"everything, and the last {count} events"),
        "every": (count, "a snapshot after so many events"),
    }
