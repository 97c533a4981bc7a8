"""The keys that say what to count and report, checked against each other and made into a plan."""

import re

from msgspec import structs

from streamprf.aggregates.cadence import PERIODS
from streamprf.aggregates.plan import ALL, Plan, WindowSpec
from streamprf.config.alerts import make_rules
from streamprf.config.nodes import Setting
from streamprf.config.schema import Settings, Truth
from streamprf.measures.table import FBETA, MEASURES
from streamprf.state.format import SavedRule, SavedSilence
from streamprf.text import quote, suggest
from streamprf.timing import parse_duration


def make_plan(settings: Settings, top: dict[str, Setting], *, has_probabilities: bool) -> Plan:
    """`top` says where each key was set, for errors."""
    task, every, threshold = settings.task, settings.every, settings.threshold
    for key in "pos_label", "score_of", "threshold", "thresholds", "audit":
        for_labels = key == "threshold" and task == "multilabel" and has_probabilities
        if task != "binary" and top[key].is_set and not for_labels:
            top[key].fail(f"it has no meaning with task: {task}; leave it out, or set task: binary")
    if settings.average == "samples" and task == "multiclass":
        top["average"].fail("samples is for task: multilabel; choose macro, micro or weighted")
    if isinstance(threshold, dict):
        if task != "multilabel":
            top["threshold"].fail(f"one for each label is for task: multilabel, not {task}; give a number")
        threshold = None  # the rules for reading hold them
    if threshold and not settings.thresholds and not 0 <= threshold <= 1:
        top["threshold"].fail(f"{top['threshold'].text()} is outside [0, 1]; set thresholds for other scores")
    truth, calendar = settings.truth or Truth(), _calendar(settings, top)
    plan = Plan(
        name=settings.name,
        task=task,
        labels=tuple(settings.labels or ()) or None,
        threshold=0.5 if threshold is None else threshold,
        thresholds=tuple(settings.thresholds or ()) or None,
        windows=tuple(map(_window, settings.windows or ["all"])),
        group_by=tuple(settings.group_by or ()),
        every_events=every if isinstance(every, int) else None,
        every_time=parse_duration(every) if isinstance(every, str) and not calendar else None,
        calendar=calendar,
        lateness=parse_duration(settings.lateness or "0s", allow_zero=True),
        joined=settings.truth is not None,
        average=settings.average,
        betas=tuple(settings.betas or ["1"]),
        zero_division=settings.zero_division,
        metrics=tuple(settings.metrics or ()),
        ignores=bool(settings.input.where or truth.where),
        defaults=truth.default is not None,
        corrects=truth.duplicates == "last",
        audit=settings.audit,
        paired=settings.challenger is not None,
        anytime=settings.challenger is None or settings.challenger.anytime,
    )
    for name, place in zip(plan.metrics, top["metrics"].items(), strict=True):
        _check_metric(name, place, plan)
    may_have_scores = bool(
        plan.rolls_scores or settings.columns.score or has_probabilities or not settings.columns.y_pred
    )
    rules = make_rules(settings, top["alerts"], plan, may_have_scores)
    plan = structs.replace(
        plan,
        alerts=tuple(rule for rule in rules if isinstance(rule, SavedRule)),
        silences=tuple(rule for rule in rules if isinstance(rule, SavedSilence)),
    )
    if plan.counts_predictions:
        _check_windows_for_predictions(plan, truth, top["windows"])
    if plan.audit:
        _check_audit(plan, settings, truth, top["audit"])
    return plan


def _check_windows_for_predictions(plan: Plan, truth: Truth, place: Setting) -> None:
    setting = "audit: true" if plan.audit else "flagged_share"
    for window in plan.windows:
        if window.follows_order:
            place.fail(
                f"{setting} needs windows that go by time, and {window.name} counts events; give a duration"
            )
        if window.follows_time and plan.defaults and truth.wait and not plan.by_time:
            place.fail(
                f"with {setting}, {window.name} would move on before its predictions mature; "
                "give every a duration"
            )


def _check_audit(plan: Plan, settings: Settings, truth: Truth, place: Setting) -> None:
    conflicts = {
        "columns.weight": settings.columns.weight,
        "truth.default": plan.defaults,
        "truth.time": truth.time,
        "challenger": plan.paired,
        "a sequential rule": any(rule.false_alarm_every for rule in plan.alerts),
    }
    for name in filter(conflicts.get, conflicts):
        place.fail(f"its estimates do not hold beside {name}; leave out one of them")


def _calendar(settings: Settings, top: dict[str, Setting]) -> tuple[str, str] | None:
    for name in set(settings.windows or ()).intersection(PERIODS) - {settings.every}:
        top["windows"].fail(
            f"{name} is the period between two snapshots; set every: {name}, or give a duration"
        )
    if isinstance(settings.every, str) and settings.every in PERIODS:
        return settings.every, settings.calendar_timezone or settings.input.timezone
    if settings.calendar_timezone:
        top["calendar_timezone"].fail("it is for every: day, week or month; a duration is always cut in UTC")
    return None


def _window(name: str) -> WindowSpec:
    if name in PERIODS:
        return WindowSpec(name, "period")
    if name == "all":
        return ALL
    prefix, size = name.split("_")
    if size.isdigit():
        return WindowSpec(name, "count_decay" if prefix == "decay" else "count", int(size))
    return WindowSpec(name, "decay" if prefix == "decay" else "time", parse_duration(size))


def _check_metric(name: str, place: Setting, plan: Plan) -> None:
    known = plan.by_key(MEASURES)
    if name not in known:
        is_f_score = name == FBETA.name or re.fullmatch(r"f[\d_]+", name)
        mend = "an F score is chosen with betas" if is_f_score else suggest(name, known)
        place.fail(f"{quote(name)} is not a measure; {mend}")
    if plan.task not in (tasks := known[name].tasks):
        place.fail(f"{name} is for task: {' or '.join(tasks)}, not {plan.task}; leave it out")
