"""Whether a run has read enough of its logs for its numbers to stand, and whether they pass."""

from collections.abc import Iterable, Sequence

from streamprf.aggregates.aggregates import Aggregates
from streamprf.alerts.gate import Outcome
from streamprf.config.config import Config
from streamprf.decode.checks.rows import exceeds_limit
from streamprf.decode.judge import Judge
from streamprf.runner.diagnostics import Diagnostics
from streamprf.runner.survey import Survey
from streamprf.sinks.terminal import Terminal

_ALERT_STATUS = 3


class Verdict:
    """Each problem is a reason to refuse the run. The last of `sides` is the predictions'."""

    def __init__(
        self, config: Config, counts: Aggregates, judge: Judge, sides: Sequence[Diagnostics]
    ) -> None:
        self._config, self._counts, self._judge, self._sides = config, counts, judge, sides
        self._rows_judged = 0

    def early_problem(self, *, streaming: bool) -> str | None:
        """For a doubt in the first rows. A stream is judged as they come, finished logs when all have."""
        judge = self._judge
        if judge.is_early and judge.rows > self._rows_judged and (streaming or judge.has_first_rows):
            self._rows_judged = judge.rows
            if refusal := judge.early_refusal(ended=False):
                return self._sides[-1].missing() or refusal
        return None

    def problem(self) -> str | None:
        """If the logs ended here."""
        return self._missing() or self._nothing_counted() or self._unreadable_file() or self._judge.refusal()

    def allows_commit(self, *, streaming: bool) -> bool:
        """A run that may yet fail for its columns must not replace an output, or tie a state to them.

        Nor may it move a state past any rows that it fails for, or a second try would pass.
        """
        if (self._judge.is_early and not streaming) or not self._counts.has_events:
            return False
        return not (self.problem() if self._config.state else self._missing())

    def will_fail(self, rest: Survey) -> bool:
        """Whether the rows that are still to be read will end the run with an error."""
        config, so_far = self._config, self._sides[-1]
        limit = 0 if config.fail_on_error else config.rules.max_rejected
        return exceeds_limit(so_far.rejected + rest.totals["rejected"], so_far.rows + rest.rows, limit)

    def _missing(self) -> str | None:
        return _first(side.missing() for side in self._sides)

    def _nothing_counted(self) -> str | None:
        counts = self._counts
        # In a join, the rows of one side wait in vain if none of the other's can be read.
        unreadable = [each for each in self._sides if each.rows == each.rejected > 0 and not counts.size]
        failed = unreadable if counts.has_events else self._sides
        if not (rows := sum(each.rows for each in failed)):
            return None
        cause = _first(each.first_reject for each in failed)
        if not cause and counts.totals.get("unmatched"):
            cause = "there are labels, but no predictions for them; see input.paths"
        cause = cause or "no row has a truth; see columns.y_true, or truth if the labels are in another log"
        problem = f"none of the {rows:,} rows read could be counted: {cause}"
        return ". Also, ".join([problem, *self._judge.advice()])

    def _unreadable_file(self) -> str | None:
        """A file that is not text counts as a few rejected rows, and may hold any number."""
        if self._config.rules.max_rejected == 1 and not self._config.plan.alerts:
            return None
        return _first(side.unreadable_file() for side in self._sides)


def _first(problems: Iterable[str | None]) -> str | None:
    return next(filter(None, problems), None)


def report(outcome: Outcome, terminal: Terminal) -> int:
    """Say what the rules have come to, and give the exit status."""
    for warning in outcome.warnings:
        terminal.warn(warning)
    for failure in outcome.failures:
        terminal.say(f"exit {_ALERT_STATUS}: {failure}")
    return _ALERT_STATUS if outcome.failures else 0
