"""A counter's readings as a flat dict under a snapshot's keys, for MLflow, W&B and the like."""

from collections.abc import Iterable
from typing import Any

from streamprf.counters.scores import check_zero_division
from streamprf.measures.table import FBETA, MEASURES, beta_in
from streamprf.text import quote, suggest

_COUNTS = ("n", "tp", "fp", "fn", "tn")
_DEFAULT = (*_COUNTS, "precision", "recall", "f1", "accuracy")


def flat_dict(
    counter: Any, metrics: Iterable[str] | None, prefix: str, zero_division: float, **average: str
) -> dict[str, float]:
    """`average` is empty for a binary counter."""
    if isinstance(metrics, str):
        raise ValueError(f"metrics={quote(metrics)} is not a list; give [{quote(metrics)}]")
    undefined = check_zero_division(zero_division)
    keys = _DEFAULT if metrics is None else metrics
    return {f"{prefix}{key}": _reading(counter, key, undefined, average) for key in keys}


def _reading(counter: Any, key: str, undefined: float, average: dict[str, str]) -> Any:
    if key in _COUNTS:
        return getattr(counter, key)
    if (beta := beta_in(key)) is not None:
        return counter.fbeta(beta, zero_division=undefined, **average)
    offered = [
        each
        for each in MEASURES
        if counter.TASK in each.tasks and each.scope in ("class", "counter") and each is not FBETA
    ]
    for measure in offered:
        if measure.name == key:
            if average and measure.scope == "class":
                return counter.averaged_scores([measure.of_cells], average["average"], undefined)[0]
            return counter.score(measure, undefined)
    names = [*_COUNTS, "f1", "f2", "f0_5", *(each.name for each in offered)]
    raise ValueError(
        f"metrics has {quote(key)}, which a {counter.TASK} counter does not give; {suggest(str(key), names)}"
    )
