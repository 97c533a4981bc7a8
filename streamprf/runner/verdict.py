"""Whether a run has read enough of its logs for its numbers to stand, and whether they pass."""

from collections.abc import Sequence

from streamprf.aggregates.aggregates import Aggregates
from streamprf.alerts.gate import Outcome
from streamprf.config.config import Config
from streamprf.decode.checks.rows import exceeds_limit
from streamprf.runner.diagnostics import Diagnostics
from streamprf.runner.survey import Survey
from streamprf.sinks.terminal import Terminal

_ALERT_STATUS = 3


def nothing_counted(sides: Sequence[Diagnostics], counts: Aggregates) -> str | None:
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


def will_fail(rest: Survey, so_far: Diagnostics, config: Config) -> bool:
    """Whether the rows that are still to be read will end the run with an error."""
    limit = 0 if config.fail_on_error else config.rules.max_rejected
    return exceeds_limit(so_far.rejected + rest.totals["rejected"], so_far.rows + rest.rows, limit)


def unreadable_file(sides: Sequence[Diagnostics], config: Config) -> str | None:
    """A file that is not text counts as a few rejected rows, and may hold any number."""
    if config.rules.max_rejected == 1 and not config.plan.alerts:
        return None
    return next(filter(None, (side.unreadable_file() for side in sides)), None)


def report(outcome: Outcome, terminal: Terminal) -> int:
    """Say what the rules have come to, and give the exit status."""
    for warning in outcome.warnings:
        terminal.warn(warning)
    for failure in outcome.failures:
        terminal.say(f"exit {_ALERT_STATUS}: {failure}")
    return _ALERT_STATUS if outcome.failures else 0
