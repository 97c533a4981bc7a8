"""The keys that say what to count and report, checked against each other and made into a plan."""

from msgspec import structs

from streamprf.config.nodes import Setting
from streamprf.config.schema import Alert, Settings
from streamprf.measures.table import INTERVAL_METRICS, MEASURES
from streamprf.monitor.plan import ALL, Plan, WindowSpec
from streamprf.state.format import SavedRule
from streamprf.text import quote, suggest
from streamprf.timing import parse_duration


def make_plan(settings: Settings, top: dict[str, Setting]) -> Plan:
    """`top` says where each key was set, for errors."""
    task, every, threshold = settings.task, settings.every, settings.threshold
    for key in "pos_label", "score_of", "threshold", "thresholds":
        if task != "binary" and top[key].is_set:
            top[key].fail(f"it has no meaning with task: {task}; leave it out, or set task: binary")
    if settings.average == "samples" and task == "multiclass":
        top["average"].fail("samples is for task: multilabel; choose macro, micro or weighted")
    if threshold and not settings.thresholds and not 0 <= threshold <= 1:
        top["threshold"].fail(f"{top['threshold'].text()} is outside [0, 1]; set thresholds for other scores")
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
    )
    may_have_scores = task == "binary" and bool(settings.columns.score or not settings.columns.y_pred)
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


def _rule(alert: Alert, place: Setting, plan: Plan, may_have_scores: bool) -> SavedRule:
    keys, names = place.section(Alert.__struct_encode_fields__), [each.name for each in plan.windows]
    if not alert.window and len(names) > 1:
        place.fail(f"a rule needs a window; choose from {', '.join(names)}")
    if (window := alert.window or names[0]) not in names:
        mend = f"add it to windows, or {suggest(window, names)}"
        keys["window"].fail(f"{quote(window)} is not among the windows; {mend}")
    swept = may_have_scores and window == "all"
    usable = (
        each
        for each in MEASURES
        if plan.task in each.tasks and each.higher_is_better is not None and not each.optional
    )
    reported = [key for each in usable if swept or each.scope != "sweep" for key in plan.keys_of(each)]
    if (metric := alert.metric.lower().replace(".", "_")) not in reported:
        mend = f"choose from {', '.join(reported)}"
        keys["metric"].fail(f"{quote(metric)} is not reported for window {window}; {mend}")
    if alert.confidence and (plan.task != "binary" or metric not in INTERVAL_METRICS):
        having = ", ".join(INTERVAL_METRICS)
        keys["confidence"].fail(f"only a binary task's {having} have intervals; leave it out")
    name = alert.name or f"{metric}_{window}"
    return SavedRule(name, metric, window, alert.below, alert.min_events, alert.confidence)
