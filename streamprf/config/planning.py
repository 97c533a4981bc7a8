"""The keys that say what to count and report, as a plan for the engine."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import yaml
from msgspec import structs

from streamprf.config.nodes import Setting
from streamprf.counters.binary import INTERVAL_METRICS
from streamprf.counters.threshold import as_grid
from streamprf.decode.values.labels import label_text, plain_text
from streamprf.errors import ConfigError
from streamprf.monitor.plan import ALL, Plan, WindowSpec
from streamprf.state.format import SavedRule
from streamprf.text import quote, suggest

T = TypeVar("T")

ALERT_KEYS = ("metric", "window", "below", "min_events", "confidence", "name")
_COUNT = re.compile(r"[+-]?[\d_,. ]+(e\d+)?", re.I)


def read_plan(top: dict[str, Setting], *, may_have_scores: bool) -> Plan:
    task = top["task"].get(lambda it: it.choice(("binary", "multiclass", "multilabel"))) or "binary"
    for key in "pos_label", "threshold", "thresholds":
        if task != "binary" and top[key].is_set:
            top[key].fail(f"it has no meaning with task: {task}; leave it out, or set task: binary")
    average = top["average"].get(lambda it: it.choice(("macro", "micro", "weighted", "samples"))) or "macro"
    if average == "samples" and task == "multiclass":
        top["average"].fail("samples is for task: multilabel; choose macro, micro or weighted")
    grid = top["thresholds"].get(
        lambda it: it.checked(lambda: as_grid([each.number() for each in it.items()]))
    )
    threshold = top["threshold"].get(
        lambda it: it.number() if grid else _share(it, "set thresholds for other scores")
    )
    every = top["every"]
    by_events = every.is_set and bool(_COUNT.fullmatch(every.text()))
    plan = Plan(
        task=task,
        labels=_distinct(top["labels"], label) or None,
        threshold=0.5 if threshold is None else threshold,
        thresholds=grid,
        windows=_distinct(top["windows"], _window) or (ALL,),
        group_by=_distinct(top["group_by"], Setting.text),
        every_events=every.count() if by_events else None,
        every_time=None if by_events else every.get(Setting.duration),
        lateness=top["lateness"].get(lambda it: it.duration(allow_zero=True)) or 0,
        joined=top["truth"].is_set,
        average=average,
        betas=_distinct(top["betas"], lambda it: repr(abs(it.number(0, finite=False))).removesuffix(".0"))
        or ("1",),
        zero_division=top["zero_division"].get(_zero_division),
    )
    alerts: dict[str, SavedRule] = {}
    for item in top["alerts"].items():
        rule = _alert(item, plan, may_have_scores)
        if alerts.setdefault(rule.name, rule) is not rule:
            item.fail(f"two rules are called {quote(rule.name)}; give each its own name")
    return structs.replace(plan, alerts=tuple(alerts.values()))


def label(setting: Setting) -> str:
    """A label as a log's would be read."""
    return label_text(plain_text(setting.text()) or "")


def _distinct(setting: Setting, read: Callable[[Setting], T]) -> tuple[T, ...]:
    if isinstance(node := setting.node, yaml.ScalarNode) and "," in node.value and not node.style:
        setting.fail(f"write a list in brackets, as [{node.value}], or one value with a comma in quotes")
    found: dict[T, None] = {}
    for item in setting.items():
        if (value := read(item)) in found:
            item.fail("an entry is repeated; give each once")
        found[value] = None
    return tuple(found)


def _share(setting: Setting, mend: str) -> float:
    if not 0 <= (value := setting.number()) <= 1:
        setting.fail(f"{setting.text()} is outside [0, 1]; {mend}")
    return value


def _zero_division(setting: Setting) -> str:
    text = setting.text().lower().removeprefix(".").removesuffix(".0")
    if text not in ("0", "1", "nan"):
        setting.fail(f"{quote(setting.text())} is not valid; give 0, 1 or nan")
    return text


def _window(setting: Setting) -> WindowSpec:
    """A window as it is set (1000, 1h, {half_life: 10m}) or as it is named (last_1000, decay_10m)."""
    decays = isinstance(setting.node, yaml.MappingNode)
    if decays:
        setting = setting.section(["half_life"])["half_life"]
    elif setting.text().lower() == "all":
        return ALL
    elif named := re.fullmatch("(last|decay)_(.+)", setting.text(), re.I):
        assert setting.node is not None
        decays = named[1].lower() == "decay"
        setting = replace(setting, node=yaml.ScalarNode("", named[2], setting.node.start_mark))
    prefix = "decay" if decays else "last"
    if _COUNT.fullmatch(setting.text()):
        return WindowSpec(
            f"{prefix}_{setting.count()}", "count_decay" if decays else "count", setting.count()
        )
    name = f"{prefix}_{setting.text().lower().replace(' ', '')}"
    return WindowSpec(name, "decay" if decays else "time", setting.duration())


def _alert(setting: Setting, plan: Plan, may_have_scores: bool) -> SavedRule:
    keys = setting.section(ALERT_KEYS)
    for key in "metric", "below":
        if not keys[key].is_set:
            setting.fail(f"a rule needs {key}, as in {{metric: recall, window: all, below: 0.8}}")
    window = _alert_window(keys["window"], setting, [each.name for each in plan.windows])
    swept = (
        ["best_fbeta", "average_precision"]
        if may_have_scores and plan.task == "binary" and window == "all"
        else []
    )
    metric = keys["metric"].text().lower().replace(".", "_")
    if metric not in (reported := ["precision", "recall", *plan.f_keys, "accuracy", *swept]):
        keys["metric"].fail(
            f"{quote(metric)} is not reported for window {window}; choose from {', '.join(reported)}"
        )
    confidence = keys["confidence"].get(Setting.number)
    if confidence is not None and not 0 < confidence < 1:
        keys["confidence"].fail(f"{confidence:g} is not a level; give one between 0 and 1, such as 0.95")
    if confidence is not None and (plan.task != "binary" or metric not in INTERVAL_METRICS):
        keys["confidence"].fail(
            f"only a binary task's {', '.join(INTERVAL_METRICS)} have intervals; leave it out"
        )
    below = _share(keys["below"], "scores run from 0 to 1")
    min_events = keys["min_events"].get(lambda it: it.count(0))
    name = keys["name"].get(Setting.text) or f"{metric}_{window}"
    return SavedRule(name, metric, window, below, 1 if min_events is None else min_events, confidence)


def _alert_window(setting: Setting, rule: Setting, names: list[str]) -> str:
    if not setting.is_set:
        if len(names) > 1:
            rule.fail(f"a rule needs a window; choose from {', '.join(names)}")
        return names[0]
    try:
        name = _window(setting).name
    except ConfigError:
        name = setting.text()
    if name not in names:
        setting.fail(f"{quote(name)} is not among the windows; add it to windows, or {suggest(name, names)}")
    return name
