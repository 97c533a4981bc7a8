"""What a run's snapshots say: the scores of a period and of each window, their change, and why."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from streamprf.aggregates.cadence import PERIODS
from streamprf.decode.snapshots import Line
from streamprf.errors import UserError
from streamprf.explain.explanation import CLASS, Explanation, explain
from streamprf.history.periods import Period, at_onset, at_time, metric_to_explain
from streamprf.history.selection import Selection
from streamprf.history.snapshots import (
    STREAM,
    Group,
    Snapshot,
    before_window,
    firing,
    last_run,
    metric_of,
    of_class,
    values_of,
)
from streamprf.report import scores
from streamprf.report.scores import Row


class View(NamedTuple):
    """A window or a period, beside the earlier one from which its changes are measured."""

    title: str
    window: str | None  # None for a period
    lines: Mapping[Group, Line]
    earlier: Mapping[Group, Line]
    against: str  # the earlier one, in words that follow "change"


class Findings:
    """`subject` is whom the page is about: the whole stream, or one group. `rules` gives their metrics."""

    def __init__(
        self, snapshots: Sequence[Snapshot], selection: Selection, subject: Group, rules: Mapping[str, str]
    ) -> None:
        snapshots = last_run(snapshots)
        self.snapshots, self.selection, self.subject = snapshots, selection, subject
        self.latest, self.problem = snapshots[-1], ""
        self.keys = scores.usual_keys(self.latest.first_line)
        self.rank = self.keys[:3][-1]  # the first F score
        self.firing = [
            each
            for each in firing(snapshots)
            if selection.has_window(each.window) and selection.has_group(dict(each.group))
        ]
        self._watched = [rules.get(each.rule) or metric_of(each.rule, each.window) for each in self.firing]

        names = filter(selection.has_window, dict.fromkeys(window for window, _ in self.latest.lines))
        self.windows = [_window(snapshots, name) for name in names]
        if not self.windows:
            raise UserError("the latest snapshot lacks that window; give an --until at which the run had it")
        # The verdict and the matrix use `all`. Groups are drawn in a rolling window, unless all are small.
        self.main = next((each for each in self.windows if each.window == "all"), self.windows[0])
        rolling = (each for each in self.windows if each.window != "all")
        telling = (each for each in rolling if not all(row.is_small for row in self.groups(each).values()))
        self.recent = next(telling, self.main)

        views = [view for each in self.windows for view in (*self._last_whole(each), each)]
        self.lead = self._lead(views)
        self.others = [each for each in views if each is not self.lead]
        self.why = self._explanations(self.lead)

    def line(self, view: View) -> Line:
        """The subject's; empty if it has no events there."""
        return view.lines.get(self.subject, {})

    def row(self, view: View) -> Row:
        keys = scores.all_keys(self.line(view) or self.latest.first_line)
        return scores.row_of(view.title, self.line(view), keys, view.earlier.get(self.subject))

    def groups(self, view: View) -> dict[Group, Row]:
        """Weakest first."""
        more = (key for key in (f"{self.rank}_gain", "flagged_share") if key in self.line(view))
        keys = [*self.keys, *more]
        rows = {
            group: scores.row_of(values_of(group), line, keys, view.earlier.get(group))
            for group, line in view.lines.items()
            if group not in (STREAM, self.subject) and self.selection.has_group(dict(group))
        }
        return dict(sorted(rows.items(), key=lambda item: item[1].weakness(self.rank)))

    def classes(self, view: View) -> list[Row]:
        """Weakest first."""
        line, earlier = self.line(view), view.earlier.get(self.subject, {})
        rows = (
            scores.row_of(label, of_class(line, label), self.keys, of_class(earlier, label))
            for label in line.get("classes", ())
        )
        return sorted(rows, key=lambda row: row.weakness(self.rank))

    def _lead(self, windows: Sequence[View]) -> View:
        """The selected period. Else the first view whose change has a cause, or can be split at all."""
        if self.selection.since:
            start = at_time(self.snapshots, self.selection.since)
            return self._period(start, "The selected period") or windows[0]
        onset = at_onset(self.snapshots, self.firing) if self.firing else None
        quarter = self.snapshots[len(self.snapshots) * 3 // 4 - 1]
        views = (
            self._period(onset, "Since an alert's onset"),
            *windows,
            self._period(quarter, "The latest snapshots"),
        )
        explained = [(view, why[0]) for view in views if view and (why := self._explanations(view))]
        with_cause = [view for view, why in explained if why.cause]
        return [*with_cause, *(view for view, _ in explained), views[0] or windows[0]][0]

    def _period(self, start: Snapshot | None, title: str) -> View | None:
        if start is None or start is self.latest:
            return None
        before, period = Period(None, start), Period(start, self.latest)
        try:
            return View(
                f"{title}, {period.when}", None, period.lines(), before.lines(), "against all earlier events"
            )
        except UserError as error:
            self.problem = str(error)
            return None

    def _last_whole(self, view: View) -> Iterator[View]:
        """An unfinished day, week or month may be minutes old, so the last whole one stands before it."""
        ends = [at for at, each in enumerate(self.snapshots, 1) if not each.final]
        if self.latest.final and view.window in PERIODS and ends:
            whole = _window(self.snapshots[: ends[-1]], view.window)
            yield whole._replace(title=f"{whole.title}, the last whole one")

    def _explanations(self, view: View) -> list[Explanation]:
        """By groups and by classes, where they add up; the one with the larger cause first."""
        if view.window == "all" or not view.earlier:  # `all` holds its earlier self
            return []
        ways: list[list[str] | None] = [[CLASS]] if "classes" in self.line(view) else []
        if not self.subject and len(view.lines) > 1:
            ways.append(None)
        found: list[Explanation] = []
        metric = metric_to_explain(self._watched, view.earlier.get(self.subject, {}), self.line(view))
        for by in ways:
            with suppress(ValueError):  # the score is undefined, or its parts do not add up
                found.append(explain(self._own(view.earlier), self._own(view.lines), metric, by=by))
        return sorted(found, key=lambda why: -abs(why.cause.effect) if why.cause else 0)

    def _own(self, lines: Mapping[Group, Line]) -> list[Line]:
        """The lines of a stream that had only the subject's events."""
        return [{**lines.get(self.subject, {}), "group": {}}] if self.subject else list(lines.values())


def _window(snapshots: Sequence[Snapshot], name: str) -> View:
    latest, before = snapshots[-1], before_window(snapshots, name)
    title = "All events" if name == "all" else f"Window {name}"
    if latest.final and name in PERIODS:
        title += ", unfinished"
    earlier, against = (before.window(name), f"since {before.when}") if before else ({}, "")
    return View(title, name, latest.window(name), earlier, against)
