"""The settings that decide what a count means. A state keeps them, and refuses a run in which they differ.

Their keys and values are part of the saved format.
"""

from collections.abc import Iterable
from typing import Any

from msgspec import structs

from streamprf.aggregates.plan import Plan, WindowSpec
from streamprf.config import challenger
from streamprf.config.schema import Settings, Truth
from streamprf.decode.rules import Rules
from streamprf.timing import format_duration, parse_zone


def counted_metrics(plan: Plan, windows: Iterable[WindowSpec]) -> str | None:
    """`metrics` as a counting setting: all that matters is whether it gives these windows more sweeps."""
    has_more = plan.rolls_scores and any(window.kind != "all" for window in windows)
    return "roc_auc or average_precision" if has_more else None


def counting_settings(settings: Settings, plan: Plan, rules: Rules, truth: Truth) -> dict[str, Any]:
    unless_default = {  # left out at their defaults, since older states lack these keys
        "score_of": rules.score_of != "positive" and rules.score_of,
        "input.missing": sorted(rules.labels.missing),
        "input.label_separator": rules.labels.separator != "|" and rules.labels.separator,
        "metrics": counted_metrics(plan, plan.windows),
        "audit": plan.audit,
        "flagged_share": plan.goes_by_predictions,
        "classes": settings.classes,
        **{f"relabel.{role}": names for role, names in rules.relabel.items()},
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
        "threshold": rules.label_thresholds or plan.threshold,
        "thresholds": list(plan.thresholds) if plan.thresholds else None,
        "windows": sorted(window.name for window in plan.windows),
        "group_by": list(plan.group_by),
        "every": settings.every,
        "lateness": format_duration(plan.lateness),
        "input.timezone": str(rules.times.zone),
        "input.time_format": None if rules.times.format == "seconds" else rules.times.format,  # as by default
        "truth": plan.joined,
        "truth.id": truth.id,
        "truth.time": truth.time,
        "truth.wait": truth.wait,
        **challenger.counting(settings, rules),
        **{key: value for key, value in unless_default.items() if value},
    }
