"""A run's state file: the shard that `merge` reads, and the checkpoint from which the run carries on.

The structs here are part of the state's format.
"""

import os
from typing import Any, NamedTuple

import msgspec

from streamprf.config.config import Config, Side
from streamprf.errors import UserError
from streamprf.monitor import saved as saved_counts
from streamprf.monitor.aggregates import Aggregates, sweep_is_whole
from streamprf.state import document, shards
from streamprf.state.format import (
    Checkpoint,
    FileMark,
    SavedCursor,
    SavedLog,
    SavedRun,
    SavedSide,
)
from streamprf.state.shards import Found
from streamprf.text import quote


class Resumed(NamedTuple):
    shard: str
    saved: int
    counts: Aggregates
    checkpoint: Checkpoint | None  # None where the run is new


def resume(config: Config) -> Resumed:
    """The run's state, or a new one. An unusable state is refused, and left as it is."""
    path = config.state
    if path is None or not os.path.exists(path):
        return Resumed(config.shard or shards.random_name(), 0, Aggregates(config.plan), None)
    found = document.read(path)
    if found.checkpoint is None:
        raise UserError(
            f"{path} holds merged or saved counts, not a run that can carry on; give the run another state"
        )
    shard = found.shards[0]
    run = saved_run(Found(shard, path))
    if key := unlike(run.counting, config.counting):
        raise UserError(
            f"{path} was counted with {key}: {quote(run.counting.get(key))}, and this run has "
            f"{quote(config.counting.get(key))}; set it back, or give this run a new state"
        )
    if config.shard not in (None, shard.name):
        raise UserError(
            f"{path} belongs to shard {quote(shard.name)}, and under the name {quote(config.shard)} "
            "a merge could count it twice; leave out shard, or give this run a new state"
        )
    with document.blaming(path):
        checkpoint = msgspec.convert(found.checkpoint, Checkpoint)
        counts = saved_counts.decode(run.counts, config.plan)
        for side, saved in zip(config.sides, checkpoint.sides, strict=True):
            _relocate(saved.trails, checkpoint.folder, os.path.dirname(path), side)
    if config.predictions.rules.wanted.needs_score and _lacks_scores(counts, checkpoint):
        raise UserError(
            f"{path} was counted without the scores that a rule under alerts needs; "
            "leave that rule out, or give this run a new state"
        )
    return Resumed(shard.name, shard.saved, counts, checkpoint)


def _lacks_scores(counts: Aggregates, checkpoint: Checkpoint) -> bool:
    seen = checkpoint.sides[-1].seen
    return "y_pred" in seen and not ("score" in seen and sweep_is_whole(counts.preview(None)))


def saved_run(found: Found) -> SavedRun:
    with document.blaming(found.place):
        return msgspec.convert(found.shard.run, SavedRun)


def unlike(ours: dict[str, Any], theirs: dict[str, Any]) -> str | None:
    """The first counting setting that differs. One that an older release did not have was unset."""
    return next((key for key in ours | theirs if ours.get(key) != theirs.get(key)), None)


def file_marks(sides: list[SavedSide]) -> list[FileMark]:
    return [
        FileMark(trail.path, cursor.inode, _first_row(cursor), cursor.head[-1][1])
        for trail in sides[-1].trails  # shards may well share their truth
        for cursor in (*trail.earlier, trail.current)
        if cursor.rows and cursor.head
    ]


def _first_row(cursor: SavedCursor) -> int:
    has_header = cursor.layout is not None and cursor.layout.format == "csv"
    return cursor.head[: 1 + has_header][-1][1]


def _relocate(trails: list[SavedLog], old: str, new: str, side: Side) -> None:
    """If the logs were moved along with the state, know them at their new paths."""

    def moved(path: str) -> str:
        return os.path.normpath(os.path.join(new, os.path.relpath(path, old)))

    def is_input(path: str) -> bool:
        return any(pattern.matches(path) for pattern in side.patterns)

    for trail in trails if old != new else ():
        if is_input(moved(trail.path)) and not is_input(trail.path):
            trail.path = moved(trail.path)
            for cursor in *trail.earlier, trail.current:
                cursor.name = moved(cursor.name)
