"""A whole config: the file, then `--set` and the flags, or a monitor's keywords, on top of it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs, to_builtins

from streamprf.config import challenger, nodes, notify, values
from streamprf.config.nodes import Setting
from streamprf.config.planning import make_plan
from streamprf.config.schema import KEYS as KEYS
from streamprf.config.schema import READING, SECRET, Input, Settings, Truth
from streamprf.config.schema import SECTIONS as SECTIONS
from streamprf.config.secrets import Secret, require_variables
from streamprf.decode.roles import EACH, GROUP, PROBABILITY, WHERE, Wanted
from streamprf.decode.rules import Rules
from streamprf.decode.values.column import Bad
from streamprf.decode.values.labels import LabelRules
from streamprf.decode.values.times import TimeRules
from streamprf.errors import ConfigError
from streamprf.measures.table import SWEEP_KEYS
from streamprf.monitor.cadence import PERIODS
from streamprf.monitor.join.pairing import JoinRules
from streamprf.monitor.plan import Limits, Plan, WindowSpec
from streamprf.sources.files.patterns import Pattern
from streamprf.sources.kafka.address import FIXED
from streamprf.text import quote
from streamprf.timing import format_duration, parse_duration, parse_zone

Override = tuple[Sequence[str], Setting]

_DOTTED = [f"{section}.{key}" for section, keys in SECTIONS.items() for key in keys]


@dataclass(frozen=True)
class Side:
    """Some logs, and how to read them."""

    patterns: list[Pattern]
    rules: Rules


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
    max_rejected: float | None
    outputs: list[str]
    state: str | None
    shard: str | None
    prometheus: tuple[str, int] | None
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
    flag = f"--set {secret}=…" if secret is not None else f"--set {text}"
    if not equals or not key.strip():
        raise ConfigError(f"{flag}: give KEY=VALUE, as in --set columns.y_true=label")
    return from_flag(flag, key, nodes.typed(value, flag))


def _secret_key(text: str) -> str | None:
    """The key that holds secrets, if the text begins with one; or any key whose value looks as if it did."""
    is_telling = ("webhook" in text and "://" in text) or re.search(
        r"(?i)kafka(?!://)\W|://[^/]*@|sasl\.|ssl\.", text
    )
    other = re.split(r"[^\w.]", text.strip())[0] if is_telling else None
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
    if _is_about_reading(key := key.lower()) and key != "truth.id":
        raise ConfigError(f"{key}: a monitor is given its events, and reads no logs; leave it out")
    try:  # In a config truth.time names a column; here it is true or false.
        return from_flag("", key, nodes.from_python(value or None if key == "truth.time" else value))
    except ValueError as error:
        problem = "give its values as text" if _secret_key(key) else error
        raise ConfigError(f"{key}: {problem}") from None


def _config(file: str | None, root: Setting, *, reads_logs: bool) -> Config:
    settings: Settings = values.read(root, Settings, _DOTTED)
    require_variables([*settings.notify, *settings.input.kafka.values()])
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
    if plan.joined and (source.follow or settings.state or not reads_logs):
        _check_for_late_labels(settings, plan, top["truth"])
    rules, named = _rules(settings, plan, top), to_builtins(settings.columns)
    if isinstance(columns := named.get("probabilities"), list):
        del named["probabilities"]
        named |= {PROBABILITY + name: name for name in columns}
    _check_probabilities(settings, top)
    has_clock = source.follow or any(pattern.is_pipe for pattern in source.paths)
    wanted = challenger.with_columns(_for_predictions(named, plan, truth, rules, has_clock), settings)
    return Config(
        file=file,
        plan=plan,
        limits=settings.limits,
        predictions=_side("input", source, rules, wanted),
        truth=_side("truth", truth, replace(rules, format="auto"), _for_truth(named, truth))
        if plan.joined
        else None,
        rules=rules,
        join=JoinRules(
            wait=parse_duration(truth.wait) if truth.wait else None,
            timed_labels=truth.time is not None,
            default=_default(truth, rules, top["truth"]),
            corrects=plan.corrects,
            for_each=tuple(truth.for_each or ()),
        ),
        follow=source.follow,
        kafka=source.kafka,
        fail_on_error=source.on_error == "fail",
        rejects=source.rejects,
        max_rejected=source.max_rejected,
        outputs=(["-"] if reads_logs else []) if settings.outputs is None else settings.outputs,
        state=settings.state,
        shard=settings.shard,
        prometheus=settings.prometheus,
        webhooks=notify.webhooks(settings.notify),
        counting=_counting(settings, plan, rules, truth),
        keywords=_keywords(settings),
    )


def _rules(settings: Settings, plan: Plan, top: dict[str, Setting]) -> Rules:
    source, keys = settings.input, top["input"].section(SECTIONS["input"])
    if plan.task != "multilabel" and keys["label_separator"].is_set:
        keys["label_separator"].fail(f"it is for task: multilabel, not {plan.task}; leave it out")
    labels = LabelRules(
        task=plan.task,
        pos_label=settings.pos_label,
        labels=plan.labels,
        ignore_case=settings.ignore_case,
        missing=tuple(source.missing or ()),
        separator=source.label_separator,
    )
    for name in filter(labels.is_marked_missing, filter(None, (labels.pos_label, *(plan.labels or ())))):
        keys["missing"].fail(f"{quote(name)} is also a class, in pos_label or labels; leave out one of them")
    return Rules(
        wanted=Wanted(),
        labels=labels,
        times=TimeRules(parse_zone(source.timezone), source.time_format),
        format=source.format,
        threshold=plan.threshold,
        challenger_threshold=settings.challenger.threshold if settings.challenger else None,
        bounded_scores=plan.thresholds is None or settings.score_of != "positive",
        line_bytes=settings.limits.line_bytes,
        score_of=settings.score_of,
        classes=tuple(settings.classes or ()) or None,
        record_events=settings.limits.record_events,
    )


def _side(name: str, section: Input | Truth, rules: Rules, wanted: Wanted) -> Side:
    """With the keys that `input` and `truth` each have."""
    where = {column: tuple(allowed) for column, allowed in (section.where or {}).items()}
    if any("[*]" in column for column in where):
        raise ConfigError(
            f"{name}.where: it selects whole records, so it takes no [*]; use group_by for that"
        )
    roles = {WHERE + column: column for column in where}
    wanted = replace(
        wanted, named=wanted.named | roles, keys=wanted.keys | dict.fromkeys(roles, f"{name}.where")
    )
    escape = (
        None if section.escape == '"' else section.escape
    )  # a quote before a quote is what CSV has anyway
    header = tuple(section.header or ()) or None
    return Side(
        section.paths,
        replace(rules, wanted=wanted, escape=escape, where=where, header=header, delimiter=section.delimiter),
    )


def _default(truth: Truth, rules: Rules, place: Setting) -> Any:
    if truth.default is None:
        return None
    label = rules.labels.read(truth.default)
    if label is None or isinstance(label, Bad):
        place.section(SECTIONS["truth"])["default"].fail(label or "it is a missing label; give a class")
    return label


def _check_probabilities(settings: Settings, top: dict[str, Setting]) -> None:
    columns, classes = settings.columns, settings.classes
    if classes and not columns.probabilities:
        top["classes"].fail("it names the positions in columns.probabilities; set that, or use labels")
    if classes and isinstance(columns.probabilities, list) and len(classes) != len(columns.probabilities):
        top["classes"].fail("give one class for each column in columns.probabilities")
    if columns.probabilities and settings.score_of != "positive":
        top["score_of"].fail("it is for columns.score; with probabilities, name their order in classes")
    if columns.probabilities and columns.score:
        top["columns"].fail("score and probabilities each give the score; leave out one of them")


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
        place.fail(
            "slow labels would miss the time windows unseen; set truth.time to count each pair when "
            "it was labelled, or lateness to hold snapshots back"
        )


def _for_predictions(
    named: dict[str, str], plan: Plan, truth: Truth, rules: Rules, has_clock: bool
) -> Wanted:
    roles = ["id" if plan.joined else "y_true", "y_pred"]
    roles += ["score"] if plan.task == "binary" else []
    roles += ["time"] if truth.wait or (plan.needs_time and (plan.defaults or not truth.time)) else []
    ours = {role: name for role, name in named.items() if role != ("y_true" if plan.joined else "id")}
    groups = {GROUP + name: name for name in plan.group_by} | {
        EACH + name: name for name in truth.for_each or ()
    }
    # Without a join, an id is only checked for: a name that no row has is a mistake all the same.
    unused = {"unused id": named["id"]} if "id" in named and not plan.joined else {}
    probabilities = [role for role in named if role.startswith("probabilities")]
    sought = tuple(
        role for role in roles if role not in ours and not (probabilities and role in ("y_pred", "score"))
    )
    keys = {"unused id": "columns.id", **dict.fromkeys(probabilities, "columns.probabilities")}
    keys |= {EACH + name: "truth.for_each" for name in truth.for_each or ()}
    asked_for = (*plan.metrics, *(rule.metric for rule in plan.alerts))
    needs_score = rules.score_of != "positive" or any(name in SWEEP_KEYS for name in asked_for)
    return Wanted(
        ours | groups | unused,
        sought,
        needs_score,
        keys,
        plan.needs_time and not has_clock,
        rules.bounded_scores,
    )


def _for_truth(named: dict[str, str], truth: Truth) -> Wanted:
    names = {"y_true": named.get("y_true"), "id": truth.id or named.get("id"), "time": truth.time}
    ours = {role: name for role, name in names.items() if name}
    sought = tuple(role for role in ("y_true", "id") if role not in ours)
    return Wanted(ours, sought, keys={"id": "truth.id", "time": "truth.time"})


def _keywords(settings: Settings) -> dict[str, Any]:
    left_out = (*READING, *SECRET, "outputs", "state", "shard", "prometheus")
    found = {key: value for key, value in to_builtins(settings, enc_hook=repr).items() if key not in left_out}
    if settings.truth:
        truth = {key: value for key, value in found["truth"].items() if f"truth.{key}" not in READING}
        found["truth"] = truth | ({"time": True} if settings.truth.time else {})
    if settings.challenger:
        own = found["challenger"].items()
        found["challenger"] = {key: value for key, value in own if f"challenger.{key}" not in READING}
    return found


def counted_metrics(plan: Plan, windows: Iterable[WindowSpec]) -> str | None:
    """`metrics` as a counting setting: all that matters is whether it gives these windows more sweeps."""
    has_more = plan.rolls_scores and any(window.kind != "all" for window in windows)
    return "roc_auc or average_precision" if has_more else None


def _counting(settings: Settings, plan: Plan, rules: Rules, truth: Truth) -> dict[str, Any]:
    unless_default = {  # older states lack these keys
        "score_of": rules.score_of != "positive" and rules.score_of,
        "input.missing": sorted(rules.labels.missing),
        "input.label_separator": rules.labels.separator != "|" and rules.labels.separator,
        "metrics": counted_metrics(plan, plan.windows),
        "classes": settings.classes,
        "calendar_timezone": plan.calendar and str(parse_zone(plan.calendar[1])),
        "truth.default": truth.default is not None and str(truth.default),
        "truth.duplicates": plan.corrects and truth.duplicates,
        "truth.for_each": truth.for_each,
        **{
            f"{name}.{key}": getattr(side, key)
            for name, side in (("input", settings.input), ("truth", truth))
            for key in ("where", "header")
        },
    }
    return {
        **{
            f"columns.{role}": name
            for role, name in structs.asdict(settings.columns).items()
            if name or role != "probabilities"
        },
        "task": plan.task,
        "pos_label": rules.labels.pos_label and rules.labels.pos_label.casefold(),
        # In a multilabel task their order names the positions of a vector.
        "labels": plan.labels and (list if plan.task == "multilabel" else sorted)(plan.labels),
        "ignore_case": rules.labels.ignore_case,
        "threshold": plan.threshold,
        "thresholds": list(plan.thresholds) if plan.thresholds else None,
        "windows": sorted(window.name for window in plan.windows),
        "group_by": list(plan.group_by),
        "every": settings.every,
        "lateness": format_duration(plan.lateness),
        "input.timezone": str(rules.times.zone),
        "input.time_format": rules.times.format,
        "truth": plan.joined,
        "truth.id": truth.id,
        "truth.time": truth.time,
        "truth.wait": truth.wait,
        **challenger.counting(settings, rules),
        **{key: value for key, value in unless_default.items() if value},
    }
