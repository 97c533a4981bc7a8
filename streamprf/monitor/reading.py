"""Looking into a `Monitor`: a window's counts or scores as a library counter, and its lines as a table."""

from collections.abc import Mapping
from typing import Any

from streamprf.aggregates.aggregates import CountersByWindow, whole_sweep
from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import ALL, SWEEP, WHOLE, Group, Plan, WindowSpec
from streamprf.config import nodes, values
from streamprf.counters.report import MOST_ROWS, Report
from streamprf.counters.threshold import ThresholdCounter
from streamprf.monitor.arguments import Arguments
from streamprf.text import quote, suggest

Wanted = dict[str, str | None]  # values for some of the columns of `group_by`


def window_of(plan: Plan, given: Any) -> WindowSpec:
    """The window with this name, or the one that was configured like this."""
    windows = {window.name: window for window in (ALL, *plan.windows)}
    name = values.read(nodes.Setting.from_flag("window", nodes.from_python(given)), values.WindowName)
    if name not in windows:
        raise ValueError(f"window={quote(given)} is not one of the monitor's; {suggest(name, windows)}")
    return windows[name]


def wanted_of(plan: Plan, read: Arguments, group: Any) -> Wanted:
    if group is None or not len(group):
        return {}
    is_partial = isinstance(group, Mapping) and set(group) < set(plan.group_by)
    columns = group.items() if is_partial else read.by_name(group)
    return {name: read.group_value(value, name) for name, value in columns}


def counter(plan: Plan, counters: CountersByWindow, window: WindowSpec, wanted: Wanted) -> Any:
    total = plan.counter()
    for group in _matching(plan, counters, window, wanted):
        total.merge(counters[window.name][group])
    return plan.labelled(total)


def sweep(plan: Plan, counters: CountersByWindow, window: WindowSpec, wanted: Wanted) -> ThresholdCounter:
    if plan.task != "binary":
        raise ValueError(f"scores are for task: binary, not {plan.task}; use counter_of")
    if window.sweep.name not in counters:
        raise ValueError(f"{window.name} keeps no scores; give the monitor metrics=['roc_auc']")
    total: ThresholdCounter = plan.counter(SWEEP)
    for group in _matching(plan, counters, window, wanted):
        if (scores := whole_sweep(counters, window, group)) is None:
            raise ValueError(f"some events in {window.name} had no score; give each a score=")
        total.merge(scores)
    return total


def _matching(plan: Plan, counters: CountersByWindow, window: WindowSpec, wanted: Wanted) -> list[Group]:
    if not wanted:
        return [WHOLE]
    if window.follows_order and len(wanted) < len(plan.group_by):
        raise ValueError(
            f"{window.name} counts each group's own latest events, so its groups do not add up; "
            f"give group= all of {quote(list(plan.group_by))}, or use a time window"
        )
    return [
        group
        for group in counters[window.name]
        if group != WHOLE and wanted.items() <= dict(zip(plan.group_by, group, strict=True)).items()
    ]


def table(plan: Plan, lines: list[Line]) -> Report:
    """A row for each line. Where there are too many, groups are left out before any window is."""
    from streamprf.sinks.table import accounting, group_name, number, score  # it imports rich

    keys = list(dict.fromkeys(["precision", "recall", *plan.f_keys, *plan.metrics]))
    groups_each = MOST_ROWS // len(plan.windows)
    rows = [["window", "n", *keys, ""]]
    for window in plan.windows:
        own = [line for line in lines if line["window"] == window.name]
        shown, hidden = own[: 1 + groups_each], own[1 + groups_each :]
        for line in shown:
            name = f"{window.name} {group_name(line)}" if line["group"] else window.name
            scores = [score(line.get(key)) for key in keys]
            rows.append([name, number(line["n"]), *scores, "alert" if line.get("alerts") else ""])
        if hidden:
            rows.append([f"and {len(hidden):,} more groups", *[""] * (len(rows[0]) - 1)])
    totals = [f"{number(lines[0]['events'])} events", accounting(lines[0])]
    return Report(f"Monitor: {', '.join(filter(None, totals))}", rows)
