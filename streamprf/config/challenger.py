"""The key `challenger`: a second model's prediction for each event."""

from dataclasses import replace
from typing import Any

from streamprf.config.nodes import Setting
from streamprf.config.schema import SECTIONS, Settings
from streamprf.decode.roles import CHALLENGER_PREDICTION, CHALLENGER_SCORE, Wanted
from streamprf.decode.rules import Rules


def check(settings: Settings, place: Setting, *, reads_logs: bool) -> None:
    if (challenger := settings.challenger) is None:
        return
    keys, threshold = place.section(SECTIONS["challenger"]), challenger.threshold
    if settings.task != "binary":
        place.fail(f"it is for task: binary, not {settings.task}; leave it out")
    if reads_logs and not (challenger.y_pred or challenger.score):
        place.fail("it needs y_pred or score: the column that holds the second model's output")
    if challenger.y_pred and challenger.score:
        place.fail("y_pred and score each give its prediction; leave out one of them")
    if challenger.y_pred and threshold is not None:
        keys["threshold"].fail("it is for challenger.score, and y_pred needs none; leave it out")
    if challenger.score and settings.score_of == "predicted":
        keys["score"].fail("with score_of: predicted, a score does not tell the class; set challenger.y_pred")
    if threshold is not None and not settings.thresholds and not 0 <= threshold <= 1:
        text = keys["threshold"].text()
        keys["threshold"].fail(f"{text} is outside [0, 1]; set thresholds for other scores")


def with_columns(wanted: Wanted, settings: Settings) -> Wanted:
    named = _columns(settings)
    return replace(wanted, named=wanted.named | named, keys=wanted.keys | {role: role for role in named})


def counting(settings: Settings, rules: Rules) -> dict[str, Any]:
    """Its settings that change what a count means."""
    if settings.challenger is None:
        return {}
    return {"challenger": True, "challenger.threshold": rules.for_challenger.threshold, **_columns(settings)}


def _columns(settings: Settings) -> dict[str, str]:
    """By their roles, which are also their config keys."""
    if (challenger := settings.challenger) is None:
        return {}
    named = {CHALLENGER_PREDICTION: challenger.y_pred, CHALLENGER_SCORE: challenger.score}
    return {role: name for role, name in named.items() if name}
