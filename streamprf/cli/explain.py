"""`streamprf explain`: why a score differs between a period of a run and the time before it."""

from collections.abc import Sequence
from pathlib import Path

from streamprf.decode.snapshots import read_snapshots
from streamprf.errors import ConfigError, UserError
from streamprf.explain.counts import can_split
from streamprf.explain.explanation import explain
from streamprf.history.periods import Period, at_onset, at_time
from streamprf.history.selection import Selection, parse_time
from streamprf.history.snapshots import Snapshot, firing, snapshots_of
from streamprf.sinks.formats import as_json_lines
from streamprf.sinks.terminal import Terminal
from streamprf.text import quote


def explain_period(
    file: str, selection: Selection, baseline: str | None, metric: str, by: Sequence[str], terminal: Terminal
) -> None:
    if not can_split(metric):
        raise ConfigError(
            f"--metric {quote(metric)} cannot be split; give precision, recall, accuracy or an F key"
        )
    baseline_time = parse_time("--baseline", baseline)
    lines = read_snapshots(Path(file), whole=True)
    snapshots = snapshots_of(Selection(until=selection.until).lines(lines))
    selection.check_times([each.time for each in snapshots])
    start = at_time(snapshots, selection.since) if selection.since else _onset_of_last_alert(snapshots)
    if start is None or start is snapshots[-1]:
        span = f"{snapshots[0].when} and {snapshots[-1].when}"
        raise UserError(f"the period needs snapshots before it and within it; give a --since between {span}")
    if baseline_time and not (start.time and baseline_time < start.time):
        raise ConfigError(
            f"--baseline {baseline} is not before the period's start, {start.when}; move it back"
        )
    before = Period(at_time(snapshots, baseline_time) if baseline_time else None, start)
    after = Period(start, snapshots[-1])
    try:
        why = explain(list(before.lines().values()), list(after.lines().values()), metric, by=by or None)
    except ValueError as error:
        raise UserError(f"{file}: {error}") from None
    if terminal.interactive:
        terminal.write(f"{why}\nBefore: {before.when}. After: {after.when}.\n".encode())
    else:
        terminal.write(
            as_json_lines([why.to_dict() | {"periods": {"before": before.when, "after": after.when}}])
        )


def _onset_of_last_alert(snapshots: Sequence[Snapshot]) -> Snapshot | None:
    """Of alerts that fired together, the whole stream's counts."""
    for end in reversed(range(len(snapshots))):
        if any(line.get("alerts") for line in snapshots[end].lines.values()):
            return at_onset(snapshots, firing(snapshots[: end + 1])[0])
    raise UserError("the snapshots have no alert whose onset could begin the period; give --since")
