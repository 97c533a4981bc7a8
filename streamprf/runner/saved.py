"""A stream to and from a shard."""

import json
import sys
from typing import Any

import msgspec
from msgspec.structs import replace

from streamprf.aggregates import saved as saved_counts
from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.plan import Limits, Plan
from streamprf.config.config import from_keywords
from streamprf.join import saved as saved_join
from streamprf.join.pairing import Join
from streamprf.join.rules import JoinRules
from streamprf.state import document
from streamprf.state.format import Progress, SavedMonitor, SavedRun, Shard
from streamprf.state.shards import Found
from streamprf.stream.clock import StreamClock
from streamprf.stream.stream import Stream
from streamprf.timing import Clock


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
        saved_join.restore(stream.join.ledger, replace(shard.join, blocks=shard.join.blocks.copy()))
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


def saved_run(found: Found) -> SavedRun:
    with document.blaming(found.place):
        return msgspec.convert(found.shard.run, SavedRun)
