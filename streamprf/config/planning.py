"""The keys that say what to count and report, checked against each other and made into a plan."""

import re
from collections.abc import Iterable

from msgspec import UNSET, structs

from streamprf.config.nodes import Setting
from streamprf.config.schema import Alert, Settings, Truth
from streamprf.measures.table import FBETA, INTERVAL_METRICS, MEASURES, Measure
from streamprf.monitor.plan import ALL, Plan, WindowSpec
from streamprf.state.format import SavedRule
from streamprf.text import quote, suggest
from streamprf.timing import parse_duration


def make_plan(settings: Settings, top: dict[str, Setting], *, has_probabilities: bool) -> Plan:
    """`top` says where each key was set, for errors."""
    task, every, threshold = settings.task, settings.every, settings.threshold
    for key in "pos_label", "score_of", "threshold", "thresholds":
        for_labels = key == "threshold" and task == "multilabel" and has_probabilities
        if task != "binary" and top[key].is_set and not for_labels:
            top[key].fail(f"it has no meaning with task: {task}; leave it out, or set task: binary")
    if settings.average == "samples" and task == "multiclass":
        top["average"].fail("samples is for task: multilabel; choose macro, micro or weighted")
    if threshold and not settings.thresholds and not 0 <= threshold <= 1:
        top["threshold"].fail(f"{top['threshold'].text()} is outside [0, 1]; set thresholds for other scores")
    truth = settings.truth or Truth()
    plan = Plan(
        task=task,
        labels=tuple(settings.labels or ()) or None,
        threshold=0.5 if threshold is None else threshold,
        thresholds=tuple(settings.thresholds or ()) or None,
        windows=tuple(map(_window, settings.windows or ["all"])),
        group_by=tuple(settings.group_by or ()),
        every_events=every if isinstance(every, int) else None,
        every_time=parse_duration(every) if isinstance(every, str) else None,
        lateness=parse_duration(settings.lateness or "0s", allow_zero=True),
        joined=settings.truth is not None,
        average=settings.average,
        betas=tuple(settings.betas or ["1"]),
        zero_division=settings.zero_division,
        metrics=tuple(settings.metrics or ()),
        ignores=bool(settings.input.where or truth.where),
        defaults=truth.default is not None,
        corrects=truth.duplicates == "last",
    )
    for name, place in zip(plan.metrics, top["metrics"].items(), strict=True):
        _check_metric(name, place, plan)
    may_have_scores = bool(
        plan.rolls_scores or settings.columns.score or has_probabilities or not settings.columns.y_pred
    )
    rules: dict[str, SavedRule] = {}
    for alert, place in zip(settings.alerts, top["alerts"].items(), strict=True):
        rule = _rule(alert, place, plan, may_have_scores)
        if rules.setdefault(rule.name, rule) is not rule:
            place.fail(f"two rules are called {quote(rule.name)}; give each its own name")
    return structs.replace(plan, alerts=tuple(rules.values()))


def _window(name: str) -> WindowSpec:
    if name == "all":
        return ALL
    prefix, size = name.split("_")
    if size.isdigit():
        return WindowSpec(name, "count_decay" if prefix == "decay" else "count", int(size))
    return WindowSpec(name, "decay" if prefix == "decay" else "time", parse_duration(size))


def _by_key(measures: Iterable[Measure], plan: Plan) -> dict[str, Measure]:
    return {key: each for each in measures for key in plan.keys_of(each)}


def _check_metric(name: str, place: Setting, plan: Plan) -> None:
    known = _by_key(MEASURES, plan)
    if name not in known:
        is_f_score = name == FBETA.name or re.fullmatch(r"f[\d_]+", name)
        mend = "an F score is chosen with betas" if is_f_score else suggest(name, known)
        place.fail(f"{quote(name)} is not a measure; {mend}")
    if plan.task not in (tasks := known[name].tasks):
        place.fail(f"{name} is for task: {' or '.join(tasks)}, not {plan.task}; leave it out")


def _rule(alert: Alert, place: Setting, plan: Plan, may_have_scores: bool) -> SavedRule:
    keys, names = place.section(Alert.__struct_encode_fields__), [each.name for each in plan.windows]
    if not alert.window and len(names) > 1:
        place.fail(f"a rule needs a window; choose from {', '.join(names)}")
    if (window := alert.window or names[0]) not in names:
        mend = f"add it to windows, or {suggest(window, names)}"
        keys["window"].fail(f"{quote(window)} is not among the windows; {mend}")
    measures = plan.measures_of(plan.windows[names.index(window)])
    reported = _by_key((each for each in measures if may_have_scores or each.scope != "sweep"), plan)
    if (metric := alert.metric) not in reported:
        can_be_added = any(
            each.name == metric and plan.task in each.tasks for each in MEASURES if each is not FBETA
        )
        mend = "add it to metrics" if can_be_added else f"choose from {', '.join(reported)}"
        keys["metric"].fail(f"{quote(metric)} is not reported for window {window}; {mend}")
    _check_bound(alert, reported[metric], place, keys)
    if alert.confidence and (plan.task != "binary" or metric not in INTERVAL_METRICS):
        having = ", ".join(INTERVAL_METRICS)
        keys["confidence"].fail(f"only a binary task's {having} have intervals; leave it out")
    name = alert.name or f"{metric}_{window}"
    above = UNSET if alert.above is None else alert.above
    return SavedRule(name, metric, window, alert.below, alert.min_events, alert.confidence, above)


def _check_bound(alert: Alert, measure: Measure, place: Setting, keys: dict[str, Setting]) -> None:
    if alert.below is not None and alert.above is not None:
        place.fail("it has both below and above; write a rule for each, with a name of its own")
    key, bound = ("below", alert.below) if alert.above is None else ("above", alert.above)
    if bound is None:
        place.fail("it needs below or above; give a value")
    low, high = measure.range
    if not low <= bound <= high:
        keys[key].fail(f"{keys[key].text()} is out of range; give a number from {low:g} to {high:g}")
