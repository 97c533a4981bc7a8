"""Whether a run has read enough of its logs for its numbers to stand."""

from collections.abc import Sequence

from streamprf.config.config import Config
from streamprf.monitor.aggregates import Aggregates
from streamprf.runner.diagnostics import Diagnostics, Findings
from streamprf.runner.survey import Survey


def nothing_counted(sides: Sequence[Diagnostics], counts: Aggregates) -> str | None:
    if problem := next(filter(None, (each.missing() for each in sides)), None):
        return problem
    # In a join, the rows of one side wait in vain if none of the other's can be read.
    unreadable = [each for each in sides if each.rows == each.rejected > 0 and not counts.size]
    failed = unreadable if counts.has_events else sides
    if not (rows := sum(each.rows for each in failed)):
        return None
    cause = next(filter(None, (each.first_reject for each in failed)), None)
    if not cause and counts.totals.get("unmatched"):
        cause = "there are labels, but no predictions for them; see input.paths"
    cause = cause or "no row has a truth; see columns.y_true, or truth if the labels are in another log"
    return f"none of the {rows:,} rows read could be counted: {cause}"


def will_fail(rest: Survey, so_far: Findings, config: Config) -> bool:
    """Whether the rows that are still to be read will end the run with an error."""
    rejected, rows = so_far.rejected + rest.totals["rejected"], so_far.rows + rest.rows
    most = 0 if config.fail_on_error else config.max_rejected
    return most is not None and rejected / max(rows, 1) > most


def too_much_unread(sides: Sequence[Diagnostics], config: Config) -> str | None:
    """What is left may be a biased remainder, on which a gate must not pass."""
    is_gate = config.plan.alerts or config.max_rejected is not None
    for side in sides if is_gate else ():
        if problem := side.unreadable_file():
            return problem
    rejections = sides[0].findings
    if config.max_rejected is not None and rejections.share > config.max_rejected:
        return f"{rejections.summary()} (input.max_rejected is {config.max_rejected:g})"
    return None
