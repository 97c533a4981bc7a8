"""Snapshots as a compact table of at most 80 columns."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from streamprf.aggregates.aggregates import JOIN_TOTALS, ROW_TOTALS
from streamprf.aggregates.lines import Line
from streamprf.measures.comparison import challenger_key, compared_keys, gain_key, verdict
from streamprf.measures.table import MEASURES
from streamprf.text import printable

WIDTH = 80
_WEAKEST = 5
_LEAST_NAME = 10  # columns


def fit(text: str, width: int) -> str:
    """Exactly `width` cells wide, with nothing in it that a terminal would obey."""
    text = printable(text)
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def score(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def number(value: float | None) -> str:
    """At most nine characters."""
    if value is None:
        return "-"
    if value < 10**7:
        return f"{value:,.0f}" if isinstance(value, int) or value >= 1000 else f"{value:.4g}"
    for power, suffix in (6, "M"), (9, "G"), (12, "T"):
        if value < 10 ** (power + 3):
            return f"{value / 10**power:.2f}{suffix}"
    return f"{min(value, 1e308):.1e}"


def moment(line: Line) -> str:
    """A line's time, to the second."""
    return str(line["time"] or "")[:19].replace("T", " ")


def group_name(line: Line) -> str:
    return "/".join("(none)" if value is None else value for value in line["group"].values())


def weakest_classes(line: Line, key: str) -> list[tuple[str, Line]]:
    present = [
        (label, each) for label, each in line["classes"].items() if each["tp"] or each["fp"] or each["fn"]
    ]
    return sorted(present, key=lambda item: (item[1][key] or 0, -item[1]["support"]))[:_WEAKEST]


def confusion(line: Line) -> str:
    return "  ".join(f"{cell.upper()} {number(line[cell])}" for cell in ("tp", "fp", "fn", "tn"))


def named_scores(line: Line, keys: Sequence[str], indent: int) -> list[str]:
    """Rows for the scores that have no column. Their number does not depend on the values."""
    rows: list[str] = []
    for key in keys:
        cell = f"  {key} {score(line[key]):>6}"
        if not rows or len(rows[-1]) + len(cell) > WIDTH:
            rows.append(" " * indent)
        rows[-1] += cell
    return rows


def comparison(line: Line) -> list[tuple[str, str]]:
    """Rows of text about the challenger, if there is one, each with its verdict. The first is a header."""
    if not (keys := compared_keys(line)):
        return []
    rows = [(f"{fit(line['window'], 11)}champion challenger   gain  95% interval      the challenger is", "")]
    for key in keys:
        gain, interval = line[gain_key(key)], line[f"{gain_key(key)}_ci"]
        scores = f"{score(line[key]):>8}{score(line[challenger_key(key)]):>11}"
        change = "-" if gain is None else f"{gain:+.3f}"
        ends = "{:+.3f} to {:+.3f}".format(*interval) if interval else "-"
        said = verdict(interval)
        rows.append((f"  {fit(key, 9)}{scores}{change:>7}  {ends:18}{said}", said))
    return rows


def main_line(snapshot: list[Line]) -> Line:
    """The whole stream's in window `all`, or else in the first window."""
    return next((each for each in snapshot if each["window"] == "all"), snapshot[0])


def accounting(line: Line, *, always: Sequence[str] = ()) -> str:
    names = (*ROW_TOTALS, *JOIN_TOTALS, "ignored", "defaulted", "corrected")
    return ", ".join(
        f"{number(line[name])} {name}"
        for name in names
        if line.get(name) or (name in always and name in line)
    )


class Table:
    """Renders snapshot after snapshot under one header."""

    def __init__(self, f_keys: Sequence[str], metrics: Sequence[str] = (), *, by_time: bool) -> None:
        self._keys, self._by_time = ["precision", "recall", *f_keys[:2]], by_time
        self._widths = [max(len(key), 5) for key in self._keys]
        self._when = 19 if by_time else 9
        self._name = 0
        self._beneath: list[str] = []  # the metrics for which there is no room beside the others
        for key in metrics:
            if key in self._keys:
                continue
            if self._room() - (width := max(len(key), len("-0.000"))) - 2 >= _LEAST_NAME:
                self._keys.append(key)
                self._widths.append(width)
            else:
                self._beneath.append(key)

    def _room(self) -> int:
        """For the name of a window or group."""
        return WIDTH - self._when - 14 - sum(width + 2 for width in self._widths)

    def render(self, snapshot: list[Line]) -> str:
        rows = []
        if not self._name:
            room = self._room()
            grouped = any(line["group"] for line in snapshot)
            longest = max(len("window"), *(len(line["window"]) for line in snapshot))
            self._name = room if grouped else min(room, longest)
            rows.append(self._row("time (UTC)" if self._by_time else "events", "window", "n", self._keys))
        first = snapshot[0]
        when = moment(first) if self._by_time else number(first["events"])
        for line in snapshot:
            name = f"  {group_name(line)}" if line["group"] else line["window"]
            label = ("final" if line["final"] else when) if line is first else ""
            row = self._row(label, name, number(line["n"]), [score(line[key]) for key in self._keys])
            rows.append(row + (" !" if line.get("alerts") else ""))
            rows += named_scores(line, self._beneath, self._when + 4)
        if first["final"]:
            rows += ["", *(fit(text, WIDTH).rstrip() for text in self._summary(snapshot))]
        return "\n".join(rows) + "\n"

    def _row(self, when: str, name: str, n: str, scores: Sequence[str]) -> str:
        cells = "".join(f"  {text:>{width}}" for text, width in zip(scores, self._widths, strict=True))
        return f"{when:>{self._when}}  {fit(name, self._name)} {n:>9}{cells}"

    def _summary(self, snapshot: list[Line]) -> list[str]:
        line = main_line(snapshot)
        key = self._keys[2]
        names = (each.name for each in MEASURES if each.scope == "counter" and not each.optional)
        overall = ", ".join(f"{name} {score(line[name])}" for name in names)
        if "classes" in line:
            rows = [f"{line['window']}: {overall}, {line['average']} average; weakest:"]
            for label, each in weakest_classes(line, key):
                scores = "  ".join(f"{name} {score(each[name]):>5}" for name in self._keys[:3])
                rows.append(f"  {fit(label, 18)} {scores}  support {number(each['support'])}")
        else:
            rows = [f"{line['window']}: {confusion(line)}  {overall}"]
        if line.get("best_threshold") is not None:
            rows.append(
                f"best {key} {score(line['best_fbeta'])} at threshold {line['best_threshold']:g}; "
                f"average precision {score(line['average_precision'])}"
            )
        rows += [text for text, _ in comparison(line)]
        return rows + [f"rows: {text}" for text in [accounting(line)] if text]
