"""A monitor to and from its state, and the reasons to refuse a state."""

import json
import os
import sys
from typing import Any, NamedTuple

import msgspec

from streamprf.aggregates import saved as saved_counts
from streamprf.aggregates.aggregates import Aggregates, sweep_is_whole
from streamprf.aggregates.plan import ALL, Limits, Plan
from streamprf.config.config import Config, from_keywords
from streamprf.config.counting import counted_metrics
from streamprf.errors import REPLACES_OUTPUTS, UserError
from streamprf.join import saved as saved_join
from streamprf.join.pairing import Join
from streamprf.join.rules import JoinRules
from streamprf.measures.table import SWEEP_KEYS
from streamprf.state import codec, document, shards
from streamprf.state.format import Checkpoint, Mark, Progress, SavedMonitor, SavedRun, Session, Shard
from streamprf.state.released import join_file
from streamprf.state.shards import Found
from streamprf.stream.clock import StreamClock
from streamprf.stream.stream import Stream
from streamprf.text import quote
from streamprf.timing import Clock

MIGRATABLE = ("windows", "group_by", "every", "calendar_timezone", "lateness", "metrics")

_NEW_STATE = f"give this run a new state, {REPLACES_OUTPUTS}"
_MIGRATE = "keep the counts with `streamprf migrate` and this config"
_ABOUT_READING = (
    "columns.",
    "input.",
    "classes",
    "truth.id",
    "truth.where",
    "truth.header",
    "challenger.y_pred",
    "challenger.score",
)


class Resumed(NamedTuple):
    shard: str
    saved: int
    counting: dict[str, Any]
    counts: Aggregates
    marks: list[Mark]
    checkpoint: Checkpoint | None  # None where the run is new
    sessions: list[Session]


def resume(config: Config, join: Join | None = None) -> Resumed:
    """The config's state, or a new one; `join` gets its ids. An unusable state is refused untouched."""
    path = config.state
    if path is None or not os.path.exists(path):
        name = config.shard or shards.random_name()
        return Resumed(name, 0, config.counting, Aggregates(config.plan), [], None, shards.resumed(None))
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
    return Resumed(shard.name, shard.saved, counting, counts, run.files, checkpoint, shards.resumed(shard))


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


def migrated(was: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """A state's counting settings, with those that a migration can change as they are wanted."""
    rest = {key: value for key, value in was.items() if key not in MIGRATABLE}
    return rest | {key: wanted[key] for key in MIGRATABLE if key in wanted}


def check_scores(path: str, config: Config, counts: Aggregates, checkpoint: Checkpoint) -> None:
    """A rule on all the scores is of no use if an event had none. A rolling window gets over that."""
    needs_all = any(rule.metric in SWEEP_KEYS and rule.window == ALL.name for rule in config.plan.alerts)
    if needs_all and lacks_scores(counts, checkpoint):
        raise UserError(
            f"{path} was counted without the scores that a rule under alerts needs; "
            f"leave that out, or {_NEW_STATE}"
        )


def stream_of(found: Found) -> Stream:
    """The shard of a run or of a saved `Monitor`, with its waiting ids, to be read or merged.

    A run's alerts and clock are in its checkpoint and not in its shard, so they start afresh.
    """
    run = saved_run(found)
    with document.blaming(found.place):
        plan, most = Plan.of(run.plan), sys.maxsize  # each shard has kept to its own limits
        join = Join(_join_rules(found.shard, run), most) if plan.joined else None
        stream = Stream(plan, Limits(groups=most, classes=most, steps=most), StreamClock(Clock()), join)
        fill(stream, found.shard)
    return stream


def fill(stream: Stream, shard: Shard) -> None:
    """Give a new stream all that a shard holds."""
    monitor = None if shard.monitor is None else msgspec.convert(shard.monitor, SavedMonitor)
    counts = saved_counts.decode(msgspec.convert(shard.run, SavedRun).counts, stream.plan)
    restore(stream, counts, monitor or Progress())
    if stream.join and shard.join:
        saved_join.restore(stream.join.ledger, shard.join)
    elif stream.join and monitor and monitor.waiting:
        ledger = stream.join.ledger
        ledger.restore(json.loads(monitor.waiting))
        ledger.newest, ledger.labelled = monitor.join_time, monitor.labelled_time


def _join_rules(shard: Shard, run: SavedRun) -> JoinRules:
    """From the saved settings, through the same reading as any config."""
    if shard.monitor is not None:
        return from_keywords(shard.monitor["keywords"]).join
    counting = run.counting
    truth = {key: counting.get(f"truth.{key}") for key in ("wait", "default", "duplicates", "for_each")}
    keywords = {key: counting.get(key) for key in ("task", "pos_label", "labels", "ignore_case", "group_by")}
    return from_keywords(
        keywords | {"truth": truth | {"time": bool(counting.get("truth.time")) or None}}
    ).join


def restore(stream: Stream, counts: Aggregates, was: Progress) -> None:
    stream.carry_on(counts, was)
    clock = stream.clock
    clock.ran_on, clock.advanced, clock.stamping = was.ran_on, was.advanced, was.stamping
    clock.last_read, clock.began = dict(was.last_read), was.began or clock.began


def progress_of(stream: Stream, *, with_alerts: bool = True) -> dict[str, Any]:
    """The fields of a `Progress`."""
    alerts, clock = stream.alerts, stream.clock
    fields: dict[str, Any] = {"ran_on": clock.ran_on, "advanced": clock.advanced, "stamping": clock.stamping}
    fields |= {"last_read": clock.last_read.copy(), "began": clock.began}
    if with_alerts:
        fields |= {"firing": list(alerts.firing), "lead": alerts.lead, "watches": alerts.saved_watches()}
    return fields


def shard_of(stream: Stream, counting: dict[str, Any], marks: list[Mark], name: str, saved: int) -> Shard:
    run = SavedRun(counting, stream.plan, saved_counts.encode(stream.counts), marks)
    return Shard(name, saved, codec.encode(stream.counts.whole()), run=run)


def saved_run(found: Found) -> SavedRun:
    with document.blaming(found.place):
        return msgspec.convert(found.shard.run, SavedRun)


def unlike(ours: dict[str, Any], theirs: dict[str, Any]) -> str | None:
    """The first counting setting that differs. One that an older release did not have was unset."""
    if not (reads_logs(ours) and reads_logs(theirs)):
        ours, theirs = _without_reading(ours), _without_reading(theirs)
    return next((key for key in ours | theirs if ours.get(key) != theirs.get(key)), None)


def for_merging(counting: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """The counting settings without the windows that a merge leaves out."""
    kept = [each for each in plan.windows if not each.follows_order] or [ALL]
    return counting | {"windows": sorted(each.name for each in kept), "metrics": counted_metrics(plan, kept)}


def reads_logs(counting: dict[str, Any]) -> bool:
    """A `Monitor` is handed its events, so it has no settings about reading."""
    return "columns.y_true" in counting


def _without_reading(counting: dict[str, Any]) -> dict[str, Any]:
    rest = {key: value for key, value in counting.items() if not key.startswith(_ABOUT_READING)}
    return rest | {"truth.time": bool(counting.get("truth.time"))}


def _difference(path: str, key: str, run: SavedRun, config: Config) -> str:
    was, now = quote(run.counting.get(key)), quote(config.counting.get(key))
    return f"{path} was counted with {key}: {was}, and this run has {now}"


def lacks_scores(counts: Aggregates, checkpoint: Checkpoint) -> bool:
    seen = checkpoint.sides[-1].get("seen", ())
    return ("y_pred" in seen and "score" not in seen) or not sweep_is_whole(counts.preview(None))
