"""Whether counts that were made with some counting settings fit other ones."""

from typing import Any

from streamprf.aggregates.plan import ALL, Plan
from streamprf.config.counting import counted_metrics

MIGRATABLE = ("windows", "group_by", "every", "calendar_timezone", "lateness", "metrics")

_ABOUT_READING = (
    "columns.",
    "input.",
    "classes",
    "truth.id",
    "truth.where",
    "truth.header",
    "challenger.y_pred",
    "challenger.score",
)


def unlike(ours: dict[str, Any], theirs: dict[str, Any]) -> str | None:
    """The first counting setting that differs. One that an older release did not have was unset."""
    if not (reads_logs(ours) and reads_logs(theirs)):
        ours, theirs = _without_reading(ours), _without_reading(theirs)
    return next((key for key in ours | theirs if ours.get(key) != theirs.get(key)), None)


def for_merging(counting: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """The counting settings without the windows that a merge leaves out."""
    kept = [each for each in plan.windows if not each.follows_order] or [ALL]
    return counting | {"windows": sorted(each.name for each in kept), "metrics": counted_metrics(plan, kept)}


def reads_logs(counting: dict[str, Any]) -> bool:
    """A `Monitor` is handed its events, so it has no settings about reading."""
    return "columns.y_true" in counting


def _without_reading(counting: dict[str, Any]) -> dict[str, Any]:
    rest = {key: value for key, value in counting.items() if not key.startswith(_ABOUT_READING)}
    return rest | {"truth.time": bool(counting.get("truth.time"))}


def migrated(was: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """A state's counting settings, with those that a migration can change as they are wanted."""
    rest = {key: value for key, value in was.items() if key not in MIGRATABLE}
    return rest | {key: wanted[key] for key in MIGRATABLE if key in wanted}
