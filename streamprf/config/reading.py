"""The keys that say how logs are read, made into rules for the predictions and for the truth."""

from dataclasses import dataclass, replace

from msgspec import to_builtins

from streamprf.config import challenger
from streamprf.config.nodes import Setting
from streamprf.config.schema import SECTIONS, Input, Settings, Truth
from streamprf.decode.roles import EACH, GROUP, PROBABILITY, WHERE, Wanted
from streamprf.decode.rules import Rules
from streamprf.decode.values.labels import LabelRules
from streamprf.decode.values.times import TimeRules
from streamprf.errors import ConfigError
from streamprf.measures.table import SWEEP_KEYS
from streamprf.monitor.plan import Plan
from streamprf.sources.files.patterns import Pattern
from streamprf.text import quote
from streamprf.timing import parse_zone


@dataclass(frozen=True)
class Side:
    """Some logs, and how to read them."""

    patterns: list[Pattern]
    rules: Rules


def make_rules(settings: Settings, plan: Plan, top: dict[str, Setting]) -> Rules:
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


def check_probabilities(settings: Settings, top: dict[str, Setting]) -> None:
    columns, classes = settings.columns, settings.classes
    if classes and not columns.probabilities:
        top["classes"].fail("it names the positions in columns.probabilities; set that, or use labels")
    if classes and isinstance(columns.probabilities, list) and len(classes) != len(columns.probabilities):
        top["classes"].fail("give one class for each column in columns.probabilities")
    if columns.probabilities and settings.score_of != "positive":
        top["score_of"].fail("it is for columns.score; with probabilities, name their order in classes")
    if columns.probabilities and columns.score:
        top["columns"].fail("score and probabilities each give the score; leave out one of them")


def predictions_side(settings: Settings, plan: Plan, rules: Rules) -> Side:
    source, named = settings.input, to_builtins(settings.columns)
    if isinstance(columns := named.get("probabilities"), list):
        del named["probabilities"]
        named |= {PROBABILITY + name: name for name in columns}
    has_clock = source.follow or any(pattern.is_pipe for pattern in source.paths)
    wanted = _for_predictions(named, plan, settings.truth or Truth(), rules, has_clock)
    return _side("input", source, rules, challenger.with_columns(wanted, settings))


def truth_side(settings: Settings, truth: Truth, rules: Rules) -> Side:
    names = {"y_true": settings.columns.y_true, "id": truth.id or settings.columns.id, "time": truth.time}
    named = {role: name for role, name in names.items() if name}
    sought = tuple(role for role in ("y_true", "id") if role not in named)
    wanted = Wanted(named, sought, keys={"id": "truth.id", "time": "truth.time"})
    return _side("truth", truth, replace(rules, format="auto"), wanted)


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
    # Doubling a quote is CSV's own way, and needs no escape.
    escape = None if section.escape == '"' else section.escape
    header = tuple(section.header or ()) or None
    return Side(
        section.paths,
        replace(rules, wanted=wanted, escape=escape, where=where, header=header, delimiter=section.delimiter),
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
