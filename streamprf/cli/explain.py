"""`streamprf explain`: why a score differs between a period of a run and the time before it."""

from collections.abc import Sequence
from pathlib import Path

from streamprf.decode.snapshots import read_snapshots
from streamprf.errors import ConfigError, UserError
from streamprf.explain.counts import can_split
from streamprf.explain.explanation import explain
from streamprf.history.periods import Period, at_onset, at_time, metric_to_explain
from streamprf.history.selection import Selection, parse_time
from streamprf.history.snapshots import STREAM, Firing, Snapshot, firing, last_run, metric_of, snapshots_of
from streamprf.sinks.formats import as_json_lines
from streamprf.sinks.terminal import Terminal
from streamprf.text import quote


def explain_period(
    file: str,
    selection: Selection,
    baseline: str | None,
    metric: str | None,
    by: Sequence[str],
    terminal: Terminal,
) -> None:
    """Without --since, the last alerts give the period, and the metric unless it is named."""
    if metric and not can_split(metric):
        raise ConfigError(
            f"--metric {quote(metric)} cannot be split; give precision, recall, accuracy or an F key"
        )
    baseline_time = parse_time("--baseline", baseline)
    lines = read_snapshots(Path(file), whole=True)
    snapshots = last_run(snapshots_of(Selection(until=selection.until).lines(lines)))
    selection.check_times([each.time for each in snapshots])
    alerts = [] if selection.since else _last_alerts(snapshots)
    start = at_time(snapshots, selection.since) if selection.since else at_onset(snapshots, alerts)
    if start is None or start is snapshots[-1]:
        span = f"{snapshots[0].when} and {snapshots[-1].when}"
        raise UserError(
            f"the period needs snapshots of one run before it and within it; give a --since between {span}"
        )
    if baseline_time and not (start.time and baseline_time < start.time):
        raise ConfigError(
            f"--baseline {baseline} is not before the period's start, {start.when}; move it back"
        )
    before = Period(at_time(snapshots, baseline_time) if baseline_time else None, start)
    after = Period(start, snapshots[-1])
    earlier, later = before.lines(), after.lines()
    if alerts and not metric:
        watched = (metric_of(each.rule, each.window) for each in alerts)
        metric = metric_to_explain(watched, earlier[STREAM], later[STREAM])
    try:
        why = explain(list(earlier.values()), list(later.values()), metric or "recall", by=by or None)
    except ValueError as error:
        raise UserError(f"{file}: {error}") from None
    if terminal.interactive:
        terminal.write(f"{why}\nBefore: {before.when}. After: {after.when}.\n".encode())
    else:
        periods = {"before": before.when, "after": after.when}
        terminal.write(as_json_lines([why.to_dict() | {"periods": periods}]))


def _last_alerts(snapshots: Sequence[Snapshot]) -> list[Firing]:
    """Those of the last snapshot that has any."""
    for end in range(len(snapshots), 0, -1):
        if any(line.get("alerts") for line in snapshots[end - 1].lines.values()):
            return firing(snapshots[:end])
    raise UserError("the snapshots have no alert whose onset could begin the period; give --since")
