"""Carry on from a state, or say why it does not fit the config."""

import os
from typing import Any, NamedTuple

import msgspec

from streamprf.aggregates import saved as saved_counts
from streamprf.aggregates.aggregates import Aggregates, sweep_is_whole
from streamprf.aggregates.plan import ALL, Plan
from streamprf.config.config import Config
from streamprf.errors import REPLACES_OUTPUTS, UserError
from streamprf.join import saved as saved_join
from streamprf.join.pairing import Join
from streamprf.measures.table import SWEEP_KEYS
from streamprf.runner.saved import saved_run
from streamprf.runner.settings import migrated, reads_logs, unlike
from streamprf.state import document, shards
from streamprf.state.format import Checkpoint, Mark, SavedRun, Session, Shard
from streamprf.state.released import join_file
from streamprf.state.shards import Found
from streamprf.text import quote

_NEW_STATE = f"give this run a new state, {REPLACES_OUTPUTS}"
_MIGRATE = "keep the counts with `streamprf migrate` and this config"


class Run(NamedTuple):
    """What a state holds, but for the join's ids."""

    shard: str
    saved: int  # the time of its last commit
    sessions: list[Session]
    counting: dict[str, Any]
    counts: Aggregates
    marks: list[Mark]
    checkpoint: Checkpoint | None  # None where the run is new


def resume(config: Config, join: Join | None = None) -> Run:
    """The config's state, or a new one; `join` gets its ids. An unusable state is refused untouched."""
    path = config.state
    if path is None or not os.path.exists(path):
        name = config.shard or shards.random_name()
        return Run(name, 0, shards.resumed(None), config.counting, Aggregates(config.plan), [], None)
    shard, run, checkpoint = read_state(path, config)
    if key := unlike(run.counting, config.counting):
        raise UserError(f"{_difference(path, key, run, config)}; {_MIGRATE}, set it back, or {_NEW_STATE}")
    with document.blaming(path):
        counts = saved_counts.decode(run.counts, config.plan)
    check_scores(path, config, counts, checkpoint)
    if config.plan.rolls_scores and not Plan.of(run.plan).rolls_scores and lacks_scores(counts, checkpoint):
        name = next(name for name in config.plan.metrics if name in SWEEP_KEYS)
        raise UserError(
            f"{path} was counted without the scores that metrics: {name} needs; "
            f"leave that out, or {_NEW_STATE}; "
            "`streamprf migrate` would keep the counts, and give it only in rolling windows"
        )
    counting = config.counting if reads_logs(config.counting) else config.counting | run.counting
    restore_ids(path, shard, join)
    return Run(shard.name, shard.saved, shards.resumed(shard), counting, counts, run.files, checkpoint)


def read_state(path: str, config: Config) -> tuple[Shard, SavedRun, Checkpoint]:
    """A state that fits the config in all that a migration cannot change."""
    found = document.read(path)
    if found.checkpoint is None:
        raise UserError(f"{path} holds merged or saved counts, not a run that can carry on; {_NEW_STATE}")
    shard = found.shards[0]
    run = saved_run(Found(shard, path))
    if key := unlike(migrated(run.counting, config.counting), config.counting):
        raise UserError(f"{_difference(path, key, run, config)}; set it back, or {_NEW_STATE}")
    if config.shard not in (None, shard.name):
        raise UserError(
            f"{path} belongs to shard {quote(shard.name)}, and under the name {quote(config.shard)} "
            f"a merge could count it twice; leave out shard, or {_NEW_STATE}"
        )
    with document.blaming(path):
        checkpoint = msgspec.convert(found.checkpoint, Checkpoint)
        if len(checkpoint.sides) != len(config.sides):
            raise ValueError("it holds the positions of other inputs")
    return shard, run, checkpoint


def restore_ids(path: str, shard: Shard, join: Join | None) -> None:
    """Give a new join the ids of a state."""
    if join is None:
        return
    if shard.join is None:
        raise UserError(
            f"{join_file.path_of(path)} is missing, or is another state's; it holds the waiting predictions, "
            f"so restore it together with the state, or move both away to start afresh, {REPLACES_OUTPUTS}"
        )
    with document.blaming(path):
        saved_join.restore(join.ledger, shard.join)


def check_scores(path: str, config: Config, counts: Aggregates, checkpoint: Checkpoint) -> None:
    """A rule on all the scores is of no use if an event had none. A rolling window gets over that."""
    needs_all = any(rule.metric in SWEEP_KEYS and rule.window == ALL.name for rule in config.plan.alerts)
    if needs_all and lacks_scores(counts, checkpoint):
        raise UserError(
            f"{path} was counted without the scores that a rule under alerts needs; "
            f"leave that out, or {_NEW_STATE}"
        )


def _difference(path: str, key: str, run: SavedRun, config: Config) -> str:
    was, now = quote(run.counting.get(key)), quote(config.counting.get(key))
    return f"{path} was counted with {key}: {was}, and this run has {now}"


def lacks_scores(counts: Aggregates, checkpoint: Checkpoint) -> bool:
    seen = checkpoint.sides[-1].get("seen", ())
    return ("y_pred" in seen and "score" not in seen) or not sweep_is_whole(counts.preview(None))
