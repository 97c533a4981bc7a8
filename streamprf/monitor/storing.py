"""A `Monitor` as a shard, and the sum of two."""

from dataclasses import replace

import msgspec

from streamprf.aggregates import saved as saved_counts
from streamprf.aggregates.aggregates import Aggregates
from streamprf.config.config import Config, from_keywords
from streamprf.join import saved as saved_join
from streamprf.runner import saved, settings
from streamprf.state import codec, document
from streamprf.state.format import Document, Progress, SavedMonitor, SavedRun, Shard
from streamprf.stream.stream import Stream
from streamprf.text import quote


def to_shard(config: Config, stream: Stream, refusal: str | None) -> Shard:
    """Without a name or a time, and sharing nothing with the monitor."""
    run = SavedRun(config.counting, stream.plan, saved_counts.encode(stream.counts), [])
    shard = Shard("", 0, codec.encode(stream.counts.whole()), run=run)
    shard.monitor = SavedMonitor(**saved.progress_of(stream), keywords=config.keywords, refusal=refusal)
    if stream.join:
        ledger = stream.join.ledger
        shard.monitor.waiting = saved_join.to_json(ledger)
        shard.monitor.join_time, shard.monitor.labelled_time = ledger.newest, ledger.labelled
    return msgspec.convert(msgspec.to_builtins(shard), Shard)


def config_of(shard: Shard) -> Config:
    return from_keywords(shard.monitor["keywords"])


def restore(shard: Shard, stream: Stream) -> str | None:
    """Fill a new monitor that has the shard's config. Gives the refusal that was saved with it, if any."""
    saved.fill(stream, shard)
    return msgspec.convert(shard.monitor, SavedMonitor).refusal


def to_text(shard: Shard) -> str:
    return document.to_text(Document([shard]))


def from_text(text: str) -> Shard:
    return document.from_text(text, "the pickle").shards[0]


def merge(config: Config, stream: Stream, its_config: Config, other: Stream) -> tuple[Config, list[str]]:
    """Add `other` to `stream`. Gives the config of the sum, and the windows that it lacks."""
    ours, theirs = (settings.for_merging(each.counting, each.plan) for each in (config, its_config))
    if key := settings.unlike(ours, theirs):
        raise ValueError(
            f"cannot merge {key}={quote(theirs.get(key))} into {key}={quote(ours.get(key))}; "
            f"give every monitor the same {key}"
        )
    left_out = [window.name for window in config.plan.windows if window.follows_order]
    if left_out and config.state:
        raise ValueError(
            f"a merge leaves out {', '.join(left_out)}, and then {config.state} would not fit its settings; "
            "use a + b, which makes a monitor without a state"
        )
    if left_out:
        config = _without_windows(config, left_out)
        counts = Aggregates(config.plan)
        counts.merge(stream.counts)
        stream.carry_on(counts, Progress(**saved.progress_of(stream)))
    stream.merge(other)
    return config, left_out


def _without_windows(config: Config, names: list[str]) -> Config:
    plan, keywords = config.plan, config.keywords
    # A sequential rule needs no window. Unless it names one, it moves to the first that is left.
    given = keywords.get("alerts", ())
    rules = [
        each | {"name": rule.name}
        for each, rule in zip([each for each in given if "metric" in each], plan.alerts, strict=True)
        if rule.window not in names or (rule.false_alarm_every and not each.get("window"))
    ]
    rules += [each for each in given if "metric" not in each]
    rest = from_keywords(
        keywords
        | {"windows": [each.name for each in plan.windows if each.name not in names] or None}
        | {"alerts": rules}
    )
    return replace(config, plan=rest.plan, counting=rest.counting, keywords=rest.keywords)
