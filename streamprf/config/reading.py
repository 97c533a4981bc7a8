"""The keys that say how logs are read, made into rules for the predictions and for the truth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import starmap
from operator import ne

from msgspec import to_builtins

from streamprf.aggregates.plan import Plan
from streamprf.config import challenger
from streamprf.config.nodes import Setting
from streamprf.config.schema import SECTIONS, Input, Settings, Truth
from streamprf.counters.indicators import check_thresholds
from streamprf.decode.roles import EACH, GROUP, PROBABILITY, WHERE, Wanted
from streamprf.decode.rules import Rules
from streamprf.decode.values.labels import ID_PART, LabelRules
from streamprf.decode.values.times import TimeRules
from streamprf.errors import ConfigError
from streamprf.sources.files.patterns import Pattern
from streamprf.text import quote
from streamprf.timing import parse_zone


@dataclass(frozen=True)
class Side:
    """Some logs, and how to read them."""

    patterns: list[Pattern]
    rules: Rules


def make_rules(settings: Settings, plan: Plan, top: dict[str, Setting], *, reads_logs: bool) -> Rules:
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
        label_thresholds=_label_thresholds(settings, labels, top["threshold"]),
        challenger_threshold=settings.challenger.threshold if settings.challenger else None,
        bounded_scores=plan.thresholds is None or settings.score_of != "positive",
        line_bytes=settings.limits.line_bytes,
        score_of=settings.score_of,
        classes=tuple(settings.classes or ()) or None,
        record_events=settings.limits.record_events,
        named=frozenset(named_keys(top)) - _partial_lists(settings),
        max_rejected=source.max_rejected,
        follows_order=plan.follows_order,
        asks_for_sweep=plan.asks_for_sweep,
        counts_predictions=plan.counts_predictions,
        reads_logs=reads_logs,
        relabel=to_builtins(settings.relabel),
    )


def _label_thresholds(settings: Settings, rules: LabelRules, place: Setting) -> dict[str, float]:
    """By each label as it is counted."""
    if not isinstance(settings.threshold, dict):
        return {}
    found = {rules.one(label) or label: each for label, each in settings.threshold.items()}
    if len(found) < len(settings.threshold):
        place.fail("a label is repeated; give each once")
    try:
        check_thresholds(found, rules.labels or found)
    except ValueError as error:
        place.fail(str(error))
    return dict(sorted(found.items()))


def named_keys(top: dict[str, Setting]) -> Iterator[str]:
    for key, setting in top.items():
        if setting.is_set:
            yield key
            below = setting.section(SECTIONS[key]) if key in SECTIONS else {}
            yield from (f"{key}.{name}" for name, each in below.items() if each.is_set)


def _partial_lists(settings: Settings) -> set[str]:
    """A key that lists some labels says nothing of the others, so naming it settles no doubt about those."""
    renamed = [pair for names in to_builtins(settings.relabel).values() for pair in names.items()]
    is_partial = {"input.missing": settings.input.missing, "relabel": renamed and all(starmap(ne, renamed))}
    return {key for key in is_partial if is_partial[key]}


def check_ids(settings: Settings, top: dict[str, Setting]) -> None:
    if settings.truth and settings.truth.id:
        ours, theirs = (len(_id_columns(names)) for names in (settings.columns.id or "id", settings.truth.id))
        if ours != theirs:
            top["truth"].fail(f"its id has {theirs} columns, and columns.id has {ours}; name as many in each")
        ids = settings.columns.id, settings.truth.id
        if ours > 1 and ids[0] != ids[1] and set(ids[0] or ()) == set(ids[1]):
            top["truth"].fail("its id has the columns of columns.id in another order; leave it out")


def _id_columns(names: str | list[str] | None) -> dict[str, str]:
    """By role. In a batch the role `id` is numbered unless it has [*], so it goes to a column that has."""
    if not names:
        return {}
    names = [names] if isinstance(names, str) else names
    main = next((name for name in names if "[*]" in name), names[-1])
    return {"id" if name == main else f"{ID_PART}{at}": name for at, name in enumerate(names)}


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
    named.pop("id", None)
    if isinstance(columns := named.get("probabilities"), list):
        del named["probabilities"]
        named |= {PROBABILITY + name: name for name in columns}
    has_clock = source.follow or any(pattern.is_pipe for pattern in source.paths)
    ids = _id_columns(settings.columns.id)
    # Without a join, an id is only checked for: a name that no row has is a mistake all the same.
    ids = ids if plan.joined else {f"unused {role}": name for role, name in ids.items()}
    wanted = _for_predictions(named | ids, plan, settings.truth or Truth(), rules, has_clock)
    wanted = replace(wanted, keys=wanted.keys | dict.fromkeys(ids, "columns.id"))
    return _side("input", source, rules, challenger.with_columns(wanted, settings))


def truth_side(settings: Settings, truth: Truth, rules: Rules) -> Side:
    ids = _id_columns(truth.id or settings.columns.id)
    names = {"y_true": settings.columns.y_true, **ids, "time": truth.time}
    named = {role: name for role, name in names.items() if name}
    sought = tuple(role for role in ("y_true", "id") if role not in named)
    wanted = Wanted(named, sought, keys={"time": "truth.time"} | dict.fromkeys(["id", *ids], "truth.id"))
    return _side(
        "truth", truth, replace(rules, format="auto", side="truth", counts_predictions=False), wanted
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
    is_timed = plan.defaults or plan.counts_predictions or not truth.time
    roles += ["time"] if truth.wait or (plan.needs_time and is_timed) else []
    ours = {role: name for role, name in named.items() if role != "y_true" or not plan.joined}
    groups = {GROUP + name: name for name in plan.group_by} | {
        EACH + name: name for name in truth.for_each or ()
    }
    probabilities = [role for role in named if role.startswith("probabilities")]
    sought = tuple(
        role for role in roles if role not in ours and not (probabilities and role in ("y_pred", "score"))
    )
    keys = dict.fromkeys(probabilities, "columns.probabilities")
    keys |= {EACH + name: "truth.for_each" for name in truth.for_each or ()}
    needs_score = rules.score_of != "positive" or plan.asks_for_sweep
    return Wanted(
        ours | groups,
        sought,
        needs_score,
        keys,
        plan.needs_time and not has_clock,
        rules.bounded_scores,
        needs_truth=not plan.goes_by_predictions or bool(plan.audit),
    )
