"""The scores of the events between two snapshots, from the differences of window `all`."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from streamprf.decode.snapshots import Line
from streamprf.errors import UserError
from streamprf.explain.counts import CELLS, can_split, ratio_of, weight_of
from streamprf.history.snapshots import STREAM, Firing, Group, Snapshot, before_window, events_in

_OF_THE_RUN = "window", "group", "average", "alerts", "alert_classes"


class Period(NamedTuple):
    start: Snapshot | None  # None for the start of the run
    end: Snapshot

    @property
    def when(self) -> str:
        return f"{self.start.when} to {self.end.when}" if self.start else f"up to {self.end.when}"

    def lines(self) -> dict[Group, Line]:
        """Lines like those of a window that held just this period."""
        earlier = _lifetime(self.start) if self.start else {}
        found = {group: _difference(line, earlier.get(group)) for group, line in _lifetime(self.end).items()}
        whole = found.pop(STREAM)
        if sum(map(events_in, found.values())) != events_in(whole):  # group_by changed within the period
            return {STREAM: whole}
        return {STREAM: whole} | {
            group: line for group, line in found.items() if line["n"] or line.get("predictions")
        }


def at_time(snapshots: Sequence[Snapshot], time: datetime) -> Snapshot | None:
    """The last that holds nothing from after `time`."""
    return next((each for each in reversed(snapshots) if each.time and each.time <= time), None)


def at_onset(snapshots: Sequence[Snapshot], alerts: Sequence[Firing]) -> Snapshot | None:
    """The last from before the fall that the alerts tell of.

    The first alert that has an onset dates it. If none has, the first saw it in the events of its window.
    """
    alert = next((each for each in alerts if each.onset), alerts[0])
    earlier = snapshots[: snapshots.index(alert.since) + 1]
    if alert.onset is None:
        return before_window(earlier, alert.window)
    return next((each for each in reversed(earlier) if each.events <= alert.onset.events), None)


def metric_to_explain(watched: Iterable[str | None], before: Line, after: Line) -> str:
    """The first that an alert is known to watch, or else whichever of recall and precision fell more."""
    for metric in watched:
        if metric and can_split(metric):
            return metric
    if "average" in after:  # both are split as micro averages
        return "recall"
    known = [key for key in ("recall", "precision") if None not in (before.get(key), after.get(key))]
    return min(known, key=lambda key: after[key] - before[key], default="recall")


def _lifetime(snapshot: Snapshot) -> dict[Group, Line]:
    lines = snapshot.window("all")
    if STREAM not in lines or not all(line.keys() >= {"n", *CELLS} for line in lines.values()):
        raise UserError("a period's scores come from the counts of window all; add it to the run's windows")
    if any(map(_is_estimate, lines.values())):
        raise UserError("estimates under audit do not subtract; compare two snapshots of a window by time")
    return lines


def _is_estimate(line: Line) -> bool:
    """Whether its counts stand for all predictions, of which only some have labels."""
    if None in map(line.get, CELLS):
        return True
    has_unlabelled = line.get("predictions", 0) > line["n"]
    return has_unlabelled and math.isclose(weight_of(line) or 0, line["predictions"])


def _difference(later: Line, earlier: Line | None) -> Line:
    earlier = earlier or {**dict.fromkeys(("n", *CELLS), 0), "classes": {}}
    line = {key: later[key] for key in _OF_THE_RUN if key in later} | _less(later, earlier, ("n", *CELLS))
    weights = weight_of(later), weight_of(earlier)
    line["weight"] = None if weights[0] is None or weights[1] is None else weights[0] - weights[1]
    keys = [key for key in later if can_split(key) and key != "accuracy"]
    line |= _scores(line, keys)
    if "classes" in later and "classes" in earlier:  # a CSV row has none
        line["classes"] = _classes(later["classes"], earlier["classes"], line["weight"], keys)
    if line.get("average") in ("macro", "weighted") and line.get("classes"):
        line |= {key: _average(line, key) for key in keys}
    elif "average" in line:
        line["average"] = "micro"
    if line["weight"] and "accuracy" in later:
        right = ratio_of(later, "accuracy")[0] - ratio_of(earlier, "accuracy")[0]
        line["accuracy"] = right / line["weight"]
    # A score that the labels could not support, and that the run left null, stays null.
    line |= {key: None for key in [*keys, "accuracy"] if later.get(key) is None}
    if "flagged_share" in later:
        line |= _less(later, earlier, ["predictions"])
        flagged = _flagged(later) - _flagged(earlier)
        line["flagged_share"] = flagged / line["predictions"] if line["predictions"] else None
    return line


def _less(later: Line, earlier: Line, keys: Sequence[str]) -> dict[str, Any]:
    counts = {key: later[key] - earlier.get(key, 0) for key in keys}
    if min(counts.values()) < 0:
        raise UserError(
            "a count fell within the period, as when labels are corrected; choose a longer period"
        )
    return counts


def _scores(counts: Line, keys: Sequence[str]) -> dict[str, float | None]:
    ratios = {key: ratio_of(counts, key) for key in keys}
    return {key: hits / size if size else None for key, (hits, size) in ratios.items()}


def _classes(later: Line, earlier: Line, weight: float, keys: Sequence[str]) -> dict[str, Line]:
    """Those that occur in the period."""
    classes: dict[str, Line] = {}
    for label, each in later.items():
        counts = _less(each, earlier.get(label, {}), ("tp", "fp", "fn"))
        if size := sum(counts.values()):
            more = {"tn": weight - size, "support": counts["tp"] + counts["fn"]}
            classes[label] = counts | more | _scores(counts, keys)
    return classes


def _average(line: Line, key: str) -> float | None:
    """As in a run, a class whose score is 0/0 counts as 0."""
    classes = line["classes"].values()
    weights = [each["support"] if line["average"] == "weighted" else 1 for each in classes]
    scores = [weight * (each[key] or 0) for weight, each in zip(weights, classes, strict=True)]
    return math.fsum(scores) / sum(weights) if any(weights) else None


def _flagged(line: Line) -> int:
    return round((line.get("flagged_share") or 0) * line.get("predictions", 0))  # type: ignore[no-any-return]
