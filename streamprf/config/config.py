"""A whole config: the file, then `--set` and the flags, or a monitor's keywords, on top of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from msgspec import to_builtins

from streamprf.aggregates.cadence import PERIODS
from streamprf.aggregates.plan import Limits, Plan
from streamprf.config import challenger, nodes, notify, reading, values
from streamprf.config.counting import counting_settings
from streamprf.config.nodes import Setting
from streamprf.config.planning import make_plan
from streamprf.config.reading import Side
from streamprf.config.schema import KEYS, READING, SECRET, SECTIONS, SINK_KEYS, Settings, Truth
from streamprf.config.secrets import Secret, require_variables
from streamprf.decode.rules import Rules
from streamprf.decode.values.column import Bad
from streamprf.errors import ConfigError
from streamprf.join.rules import JoinRules
from streamprf.sources.kafka.address import FIXED
from streamprf.sources.secrets import without_secrets
from streamprf.timing import parse_duration

Override = tuple[Sequence[str], Setting]

_DOTTED = [f"{section}.{key}" for section, keys in SECTIONS.items() for key in keys]


@dataclass(frozen=True)
class Config:
    file: str | None
    plan: Plan
    limits: Limits
    predictions: Side
    truth: Side | None
    rules: Rules  # for values, wherever they come from; each side adds the columns that it wants
    join: JoinRules
    follow: bool
    kafka: dict[str, Secret]
    fail_on_error: bool
    rejects: str | None
    outputs: list[str]
    state: str | None
    shard: str | None
    sinks: dict[str, Any]  # the value of each of `schema.SinkKeys` that is set
    webhooks: tuple[notify.Webhook, ...]
    counting: dict[str, Any]  # the settings that change what a count means; part of the state's format
    keywords: dict[str, Any]  # what `from_keywords` needs to count and report alike, as JSON's types

    @property
    def sides(self) -> list[Side]:
        return [self.predictions] if self.truth is None else [self.truth, self.predictions]

    def kafka_settings(self) -> dict[str, str]:
        return {name: value.reveal() for name, value in self.kafka.items()}


def from_flag(flag: str, key: str, node: Any) -> Override:
    return key.split("."), Setting.from_flag(flag, node)


def from_assignment(text: str) -> Override:
    key, equals, value = text.partition("=")
    secret = _secret_key(text)
    flag = f"--set {secret}=…" if secret is not None else f"--set {without_secrets(text)}"
    if not equals or not key.strip():
        raise ConfigError(f"{flag}: give KEY=VALUE, as in --set columns.y_true=label")
    return from_flag(flag, key, nodes.typed(value, flag))


def _secret_key(text: str) -> str | None:
    """The key that holds secrets, if the text begins with one; or any key whose value looks as if it did."""
    looks_secret = ("webhook" in text and "://" in text) or re.search(
        r"(?i)kafka(?!://)\W|://[^/]*@|sasl\.|ssl\.", text
    )
    other = re.split(r"[^\w.]", text.strip())[0] if looks_secret else None
    return next((key for key in SECRET if text.strip().lower().startswith(key)), other)


def load(file: str | None, overrides: Sequence[Override] = ()) -> Config:
    root = Setting.from_file(file) if file else Setting.from_flag("the command line", None)
    return _config(file, replace(root, overrides=list(overrides)), reads_logs=True)


def from_keywords(
    keywords: Mapping[str, Any], file: str | None = None, flags: Sequence[Override] = ()
) -> Config:
    """A monitor's config: the file's keys that are not about reading, then the keywords on top of them."""
    root = Setting.from_file(file) if file else Setting.from_flag("", None)
    dotted: dict[str, Any] = {}
    for key, value in keywords.items():
        if key in SECTIONS and key not in READING and isinstance(value, Mapping):
            dotted |= {f"{key}.{name}": each for name, each in value.items()}
            if key == "relabel" and not value:  # it is named, which settles a doubt
                dotted[key] = value
        else:
            dotted[key] = value
    root = replace(root, overrides=[*flags, *(_from_keyword(key, value) for key, value in dotted.items())])
    top = root.section(KEYS, _DOTTED)
    # Unsetting a key below `truth` or `challenger` would switch that section on.
    absent = tuple(
        f"{key}." for key in SECTIONS if not top[key].is_set and not isinstance(keywords.get(key), Mapping)
    )
    unset = [from_flag("", key, None) for key in READING if not key.startswith(absent)]
    config = _config(
        file, replace(root, overrides=root.overrides + _calendar_zone(root) + unset), reads_logs=False
    )
    counting = {key: value for key, value in config.counting.items() if not _is_about_reading(key)}
    return replace(config, counting=counting | {"truth.time": config.join.timed_labels or None})


def _calendar_zone(root: Setting) -> list[Override]:
    """A monitor passes over `input`, but cuts its days where a run of the same config does."""
    top = root.section(KEYS, _DOTTED)
    if (
        not top["every"].is_set
        or top["calendar_timezone"].is_set
        or top["every"].text().lower() not in PERIODS
    ):
        return []
    return [(["calendar_timezone"], top["input"].section(SECTIONS["input"])["timezone"])]


def _is_about_reading(key: str) -> bool:
    return key in READING or key.partition(".")[0] in READING


def _from_keyword(key: str, value: Any) -> Override:
    if (_is_about_reading(key := key.lower()) and key != "truth.id") or key == "input":
        raise ConfigError(f"{key}: a monitor is given its events, and reads no logs; leave it out")
    try:  # In a config truth.time names a column; here it is true or false.
        return from_flag("", key, nodes.from_python(value or None if key == "truth.time" else value))
    except ValueError as error:
        problem = "give its values as text" if _secret_key(key) else error
        raise ConfigError(f"{key}: {problem}") from None


def _config(file: str | None, root: Setting, *, reads_logs: bool) -> Config:
    settings: Settings = values.read(root, Settings, _DOTTED)
    require_variables([*(settings.notify or ()), *settings.input.kafka.values()])
    for name, value in settings.input.kafka.items():
        if (fixed := FIXED.get(name)) and value.reveal().lower() != fixed:
            value.fail(f"it is always {fixed}, so that each message counts once; leave it out")
    top, source, truth = root.section(KEYS), settings.input, settings.truth or Truth()
    challenger.check(settings, top["challenger"], reads_logs=reads_logs)
    plan = make_plan(settings, top, has_probabilities=bool(settings.columns.probabilities) or not reads_logs)
    if plan.task != "binary" and settings.columns.score:
        score = top["columns"].section(SECTIONS["columns"])["score"]
        score.fail(f"scores are for task: binary, not {plan.task}; leave it out")
    if plan.joined and reads_logs and not truth.paths:
        top["truth"].fail("it needs paths: the logs that hold the labels")
    is_live = bool(source.follow or settings.state or not reads_logs)
    if plan.joined and is_live:
        _check_for_late_labels(settings, plan, top["truth"])
    rules = reading.make_rules(settings, plan, top, reads_logs=reads_logs)
    reading.check_ids(settings, top)
    reading.check_probabilities(settings, top)
    return Config(
        file=file,
        plan=plan,
        limits=settings.limits,
        predictions=reading.predictions_side(settings, plan, rules),
        truth=reading.truth_side(settings, truth, rules) if plan.joined else None,
        rules=rules,
        join=JoinRules(
            wait=parse_duration(truth.wait) if truth.wait else None,
            timed_labels=truth.time is not None,
            default=_default(truth, rules, top["truth"]),
            corrects=plan.corrects,
            for_each=tuple(truth.for_each or ()),
            is_live=is_live,
            predictions="counted"
            if plan.counts_predictions
            else "totalled"
            if plan.task == "binary"
            else None,
        ),
        follow=source.follow,
        kafka=source.kafka,
        fail_on_error=source.on_error == "fail",
        rejects=source.rejects,
        outputs=(["-"] if reads_logs else []) if settings.outputs is None else settings.outputs,
        state=settings.state,
        shard=settings.shard,
        sinks={key: value for key in SINK_KEYS if (value := getattr(settings, key)) not in (None, [])},
        webhooks=notify.webhooks(settings.notify or ()),
        counting=counting_settings(settings, plan, rules, truth),
        keywords=_keywords(settings, set(reading.named_keys(top))),
    )


def _default(truth: Truth, rules: Rules, place: Setting) -> Any:
    if truth.default is None:
        return None
    label = rules.labels.read(truth.default)
    if label is None or isinstance(label, Bad):
        place.section(SECTIONS["truth"])["default"].fail(label or "it is a missing label; give a class")
    return label


def _check_for_late_labels(settings: Settings, plan: Plan, place: Setting) -> None:
    """For a join whose labels may come after its snapshots."""
    truth = settings.truth or Truth()
    if plan.defaults:
        if not truth.wait and (settings.input.follow or settings.state):
            place.fail("default needs wait here: say how long a label may take, as in wait: 30d")
    elif plan.corrects and (ordered := [each.name for each in plan.windows if each.follows_order]):
        place.fail(
            f"duplicates: last cannot correct {', '.join(ordered)}, which counts events in their order; "
            "use time windows, or set truth.default and wait"
        )
    elif any(window.has_ticks for window in plan.windows) and not (truth.time or settings.lateness):
        other_way = "" if plan.audit else "truth.time to count each pair when it was labelled, or "
        place.fail(
            f"slow labels would miss the time windows unseen; set {other_way}lateness to hold snapshots back"
        )


def _keywords(settings: Settings, named: set[str]) -> dict[str, Any]:
    """A key that is named with its default value stays, since that may settle a doubt."""
    left_out = (*READING, *SECRET, *SINK_KEYS, "input", "state", "shard")
    found = {key: to_builtins(getattr(settings, key)) for key in KEYS if key in named and key not in left_out}
    if settings.thresholds == []:
        found["thresholds"] = "default"
    if settings.input.max_rejected is not None:
        found["input"] = {"max_rejected": settings.input.max_rejected}
    if settings.truth:
        truth = {key: value for key, value in found["truth"].items() if f"truth.{key}" not in READING}
        truth |= {"duplicates": settings.truth.duplicates} if "truth.duplicates" in named else {}
        found["truth"] = truth | ({"time": True} if settings.truth.time else {})
    if settings.challenger:
        own = found["challenger"].items()
        found["challenger"] = {key: value for key, value in own if f"challenger.{key}" not in READING}
    return found
