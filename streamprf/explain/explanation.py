"""`streamprf.explain`: why a score differs between two snapshots."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from streamprf.explain.counts import CELLS, Line, can_split, counts_events, ratio_of
from streamprf.explain.split import Cause, Key, Part, Ratio, cause_of, in_words, name_of, split, total
from streamprf.text import capital, quote, shorten, signed, suggest

CLASS = "class"
_MOST_ROWS = 8


class Explanation(NamedTuple):
    """It prints as a sentence and a table."""

    metric: str
    by: list[str]
    before: float
    after: float
    parts: list[Part]  # the one that did most towards the change comes first
    average: str | None  # "micro" for several classes
    positives_before: float | None  # their share of the events, in a binary task
    positives_after: float | None

    @property
    def change(self) -> float:
        return self.after - self.before

    @property
    def rate(self) -> float:
        """The part of the change that comes from groups that got better or worse."""
        return math.fsum(part.rate for part in self.parts)

    @property
    def mix(self) -> float:
        """The part of the change that comes from traffic that moved between groups."""
        return math.fsum(part.mix for part in self.parts)

    @property
    def cause(self) -> Cause | None:
        return cause_of(self.parts) if self.by else None

    @property
    def sentence(self) -> str:
        name = capital(self.metric) + (f" ({self.average} average)" if self.average else "")
        if round(self.change, 3) == 0:
            return f"{name} stayed at {self.after:.3f}."
        moved = f"{name} {'rose' if self.change > 0 else 'fell'} from {self.before:.3f} to {self.after:.3f}"
        if cause := self.cause:
            if cause.effect / self.change > 0.5:
                return f"{moved}, mostly because {in_words(cause)}."
            return f"{moved} for several reasons, of which the largest is that {in_words(cause)}."
        if not self.by:
            return f"{moved}; set group_by to see where."
        if self.parts[0].error is None:
            largest = name_of(self.parts[0].group)
            return f"{moved}, most of all in {largest}; with weighted counts, chance is not ruled out."
        return f"{moved}, and no {CLASS if self.by == [CLASS] else 'group'} stands out from chance."

    def to_dict(self) -> dict[str, Any]:
        cause = self.cause
        return self._asdict() | {
            "change": self.change,
            "rate": self.rate,
            "mix": self.mix,
            "parts": [part._asdict() for part in self.parts],
            "cause": cause and {"kind": cause.kind, "group": cause.part.group, "effect": cause.effect},
            "text": self.sentence,
        }

    def __str__(self) -> str:
        rows = [("", "rate", "mix", "before", "after", "share")]
        rows += map(_row, self.parts[:_MOST_ROWS] if self.by else [])
        if rest := self.parts[_MOST_ROWS:]:
            rate, mix = sum(part.rate for part in rest), sum(part.mix for part in rest)
            rows.append((f"{len(rest):,} others", signed(rate), signed(mix), "", "", ""))
        rows.append(("all", signed(self.rate), signed(self.mix), _score(self.before), _score(self.after), ""))
        width = max(len(row[0]) for row in rows)
        table = ["{:{}} {:>7} {:>7} {:>7} {:>6}  {}".format(row[0], width, *row[1:]).rstrip() for row in rows]
        notes = ["Rate comes from parts that got better or worse, and mix from traffic that moved."]
        if None not in (self.positives_before, self.positives_after):
            shares = f"{self.positives_before:.1%} of the events before, and {self.positives_after:.1%} after"
            notes.append(f"Positives were {shares}.")
        return "\n".join([self.sentence, "", *table, "", *notes])

    def __repr__(self) -> str:
        return str(self)


def explain(
    before: Sequence[Line],
    after: Sequence[Line],
    metric: str = "recall",
    *,
    window: str | None = None,
    by: str | Sequence[str] | None = None,
) -> Explanation:
    """Split the change of precision, recall, accuracy or an F key between two snapshots.

    `window` is by default the first. `by` is a group column, a list of them, or "class"; by default all the
    columns, or without groups the classes.

    >>> from streamprf import Monitor
    >>> weeks = Monitor(group_by=["region"]), Monitor(group_by=["region"])
    >>> regions = {"region": ["eu"] * 100 + ["us"] * 100}
    >>> weeks[0].update_many([1] * 200, [1] * 200, group=regions)
    >>> weeks[1].update_many([1] * 200, [1] * 170 + [0] * 30, group=regions)
    >>> print(explain(weeks[0].snapshot(), weeks[1].snapshot()).sentence)
    Recall fell from 1.000 to 0.850, mostly because region=us got worse, from 1.000 to 0.700.
    """
    if not can_split(metric):
        raise ValueError(
            f"metric={quote(metric)} cannot be split; give precision, recall, accuracy or an F key"
        )
    earlier = _Side("before", before, window, metric)
    later = _Side("after", after, earlier.window, metric)
    columns = later.default_columns() if by is None else [by] if isinstance(by, str) else list(by)
    ratios = earlier.ratios(columns), later.ratios(columns)
    parts = split(columns, *ratios)
    if not (counts_events(earlier.whole) and counts_events(later.whole)):
        parts = [part._replace(error=None) for part in parts]
    first, second = (hits / size for hits, size in map(total, ratios))
    average = "micro" if "average" in later.whole and metric != "accuracy" else None
    return Explanation(metric, columns, first, second, parts, average, earlier.positives(), later.positives())


class _Side:
    """Before or after: one window of a snapshot, in which the metric has a value."""

    def __init__(self, name: str, lines: Sequence[Line], window: str | None, metric: str) -> None:
        mend = "give one snapshot's lines, as Monitor.snapshot() does"
        if not (isinstance(lines, Sequence) and lines and all(map(_is_line, lines))):
            raise ValueError(f"{name}={quote(lines)} is not a snapshot; {mend}")
        windows = list(dict.fromkeys(line["window"] for line in lines))
        named = [each for each in windows if window is None or each in (window, f"last_{window}")]
        if not named:
            raise ValueError(f"{name} has no window {quote(window)}; {suggest(str(window), windows)}")
        self.name, self.window, self.metric = name, named[0], metric
        own = [line for line in lines if line["window"] == self.window]
        self.groups = [line for line in own if line["group"]]
        wholes = [line for line in own if not line["group"]]
        if len(wholes) != 1:
            raise ValueError(f"{name} has {len(wholes)} lines for the whole stream in {self.window}; {mend}")
        self.whole = wholes[0]
        # Counts may give a score that the run left null, since the labels cannot support it.
        needed = [metric] if metric in self.whole else ["precision", "recall"]
        if None in map(self.whole.get, [*needed, *CELLS]) or not ratio_of(self.whole, metric)[1]:
            raise ValueError(
                f"{metric} is undefined in the period {name}, where labels are lacking or cannot support it; "
                "choose another period or metric"
            )

    def default_columns(self) -> list[str]:
        if self.groups:
            return list(self.groups[0]["group"])
        return [CLASS] if "classes" in self.whole else []

    def ratios(self, columns: Sequence[str]) -> dict[Key, Ratio]:
        found: dict[Key, Ratio] = {}
        for key, line in self._parts(columns):
            (hits, size), (more_hits, more_size) = found.get(key, (0, 0)), ratio_of(line, self.metric)
            found[key] = hits + more_hits, size + more_size
        for of_parts, of_whole in zip(total(found), ratio_of(self.whole, self.metric), strict=True):
            self._check_sum(of_parts, of_whole)
        return found

    def positives(self) -> float | None:
        """Their share. Labels that cannot support accuracy cannot support this either."""
        if "average" in self.whole or self.whole.get("accuracy") is None:
            return None
        tp, fp, fn, tn = (self.whole[cell] for cell in CELLS)
        return float((tp + fn) / (tp + fp + fn + tn))

    def _parts(self, columns: Sequence[str]) -> list[tuple[Key, Line]]:
        known = list(self.groups[0]["group"]) if self.groups else []
        if not columns:
            return [((), self.whole)]
        if columns == [CLASS] and CLASS not in known and "classes" in self.whole:
            return [((str(label),), each) for label, each in self.whole["classes"].items()]
        if unknown := [column for column in columns if column not in known]:
            choices = [*known, CLASS] if "classes" in self.whole else known
            mend = suggest(unknown[0], choices) if choices else "set group_by"
            raise ValueError(f"the period {self.name} cannot be split by {quote(unknown[0])}; {mend}")
        self._check_sum(sum(line["n"] for line in self.groups), self.whole["n"])
        if any(line[cell] is None for line in self.groups for cell in CELLS):
            raise ValueError(f"a group lacks the labels for an estimate {self.name}; choose a longer window")
        return [(tuple(line["group"][column] for column in columns), line) for line in self.groups]

    def _check_sum(self, of_parts: float, of_whole: float) -> None:
        if not math.isclose(of_parts, of_whole, rel_tol=1e-6):
            raise ValueError(
                f"the parts of {self.metric} in window {self.window} do not add up to the stream's; "
                "groups do in `all` and in windows by time, but not in windows by count or under audit"
            )


def _is_line(line: object) -> bool:
    return isinstance(line, Mapping) and all(key in line for key in ("window", "group", "n", *CELLS))


def _row(part: Part) -> tuple[str, str, str, str, str, str]:
    name, shares = shorten(name_of(part.group), 30), f"{part.share_before:.1%} to {part.share_after:.1%}"
    return name, signed(part.rate), signed(part.mix), _score(part.before), _score(part.after), shares


def _score(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
