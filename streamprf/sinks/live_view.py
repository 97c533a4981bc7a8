"""The live view of a follow: one screen that is redrawn in place."""

import time
from collections import deque
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.text import Text

from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import Plan
from streamprf.alerts.events import moment_text
from streamprf.measures.comparison import BETTER, WORSE
from streamprf.sinks.base import Activity, Item, Sink
from streamprf.sinks.table import (
    WIDTH,
    accounting,
    comparison,
    confusion,
    fit,
    group_name,
    main_line,
    moment,
    named_scores,
    number,
    score,
    weakest_classes,
)
from streamprf.sinks.terminal import Terminal
from streamprf.stream.outputs import Snapshot, Status
from streamprf.text import printable

_BARS = "▁▂▃▄▅▆▇█"
_TREND, _LONGEST_TREND = 18, 60  # points in a sparkline: in 80 columns, and at most
_NAME = 22  # columns for a name, in 80 columns
_LEAST_ALERTS = 4  # listed however little room the groups leave
_LEAST_RANGE = 0.05  # a sparkline's height spans at least this, so that noise looks flat
_TREND_GAP = 5.0  # seconds between a sparkline's points, where there are no snapshots to give them
_VERDICT_STYLES = {"": "bold", BETTER: "green", WORSE: "red"}

Key = tuple[str, tuple[str | None, ...]]


class LiveScreen(Sink):
    """Keeps the view on the terminal."""

    shows_status = shows_activity = True

    def __init__(self, terminal: Terminal, plan: Plan) -> None:
        self._terminal, self._is_periodic = terminal, plan.is_periodic
        self._view = LiveView(next(iter(plan.f_keys)), plan.metrics)
        self._lines: list[Line] = []
        self._last_point = time.monotonic()

    def stage(self, item: Item) -> None:
        if isinstance(item, Snapshot):
            self._view.remember(item.lines)

    def show_status(self, status: Status) -> None:
        self._lines = status.lines

    def show_activity(self, activity: Activity) -> None:
        if not self._lines:
            return
        if not self._is_periodic and time.monotonic() - self._last_point > _TREND_GAP:
            self._view.remember(self._lines)
            self._last_point = time.monotonic()
        screen = self._view.render(
            self._lines,
            rate=activity.rate,
            unread=activity.unread,
            lag=activity.lag,
            height=self._terminal.height,
            width=self._terminal.width,
        )
        self._terminal.draw(screen)

    def close(self) -> None:
        self._terminal.clear()


class LiveView:
    def __init__(self, f_key: str, metrics: Sequence[str] = ()) -> None:
        self._f_key = f_key
        self._beneath = [key for key in metrics if key not in ("precision", "recall", f_key)]
        self._trends: dict[Key, deque[float | None]] = {}
        self._name, self._points = _NAME, _TREND

    def remember(self, snapshot: list[Line]) -> None:
        """Add a point to each sparkline."""
        self._trends = {
            _key(line): self._trends.get(_key(line)) or deque(maxlen=_LONGEST_TREND) for line in snapshot
        }
        for line in snapshot:
            self._trends[_key(line)].append(line[self._f_key])

    def render(
        self,
        now: list[Line],
        *,
        rate: float,
        unread: int,
        height: int,
        width: int = WIDTH,
        lag: int | None = None,
    ) -> Text:
        first = now[0]
        self._share_columns(now, width)
        status = f"{number(first['events'])} events, {number(round(rate))}/s"
        if lag is not None:
            status += f", lag {number(lag)}"
        elif unread >= 100_000:
            status += f", {unread / 1e6:,.1f} MB unread"
        status += f", newest {moment(first)} UTC" if first["time"] else ""
        head = [
            Text.assemble((printable(first.get("monitor", "streamprf")) + "  ", "bold"), status),
            Text(
                accounting(first, always=("rejected", "unlabelled", "late", "pending")),
                "yellow" if first["rejected"] else "dim",
            ),
            Text(),
            Text(
                fit("window", self._name + 2)
                + f"{'n':>10}{'precision':>11}{'recall':>8}{self._f_key[:6]:>7}  trend",
                "bold",
            ),
        ]
        alerts, details = self._alerts(now, _LEAST_ALERTS), self._details(now)
        verdicts = self._verdicts(now)
        windows = [line for line in now if not line["group"]]
        tall = len(self._rows(first))  # the rows that each line takes
        room = height - 1 - len(head) - tall * len(windows) - len(verdicts) - len(alerts)
        details = details if room - len(details) >= min(len(now) - len(windows), 2 * len(windows)) else []
        sizes = [sum(line["window"] == whole["window"] for line in now) - 1 for whole in windows]
        shares = _share(max((room - len(details)) // tall, 0), sizes)
        body = [
            row for line, share in zip(windows, shares, strict=True) for row in self._window(line, now, share)
        ]
        rows = [*head, *body, *details, *verdicts]
        rows += self._alerts(now, max(height - 3 - len(rows), _LEAST_ALERTS))
        for row in rows:
            row.truncate(width, overflow="ellipsis")
        view = Text("\n", no_wrap=True, overflow="ellipsis")
        return view.join(rows)

    def _share_columns(self, now: list[Line], width: int) -> None:
        """Columns beyond 80 go to long names first, and then to the sparklines."""
        spare = max(width - WIDTH, 0)
        longest = max(cell_len(printable(_name(line))) for line in now)
        self._name = min(max(longest, _NAME), _NAME + spare)
        self._points = min(_TREND + spare - (self._name - _NAME), _LONGEST_TREND)

    def _window(self, whole: Line, now: list[Line], room: int) -> list[Text]:
        groups = [line for line in now if line["group"] and line["window"] == whole["window"]]
        groups.sort(key=lambda line: (not line.get("alerts"), -line["n"]))
        shown = len(groups) if len(groups) <= room else max(room - 1, 0)
        rows = self._rows(whole)
        for line in groups[:shown]:
            rows += self._rows(line)
        if room and shown < len(groups):
            rows.append(Text(f"  and {len(groups) - shown:,} more groups", "dim"))
        return rows

    def _rows(self, line: Line) -> list[Text]:
        value, firing = line[self._f_key], bool(line.get("alerts"))
        scores = self._scores(line["n"], line)
        trend = sparkline([*self._trends.get(_key(line), ()), value][-self._points :])
        row = Text.assemble(
            (fit(_name(line), self._name) + (" !" if firing else "  ") + scores, "red" if firing else ""),
            "  ",
            (trend, "cyan"),
        )
        return [row, *(Text(text, "red" if firing else "") for text in named_scores(line, self._beneath, 4))]

    def _scores(self, size: float, line: Line) -> str:
        precision, recall, f = (score(line[key]) for key in ("precision", "recall", self._f_key))
        return f"{number(size):>10}{precision:>11}{recall:>8}{f:>7}"

    def _details(self, now: list[Line]) -> list[Text]:
        line = next(line for line in reversed(now) if not line["group"])
        if "classes" not in line:
            return [Text(), Text(f"{line['window']}: {confusion(line)}")]
        rows = [Text(), Text(f"weakest classes in {line['window']}", "bold")]
        for label, each in weakest_classes(line, self._f_key):
            rows.append(Text(f"  {fit(label, self._name)}{self._scores(each['support'], each)}"))
        return rows

    def _verdicts(self, now: list[Line]) -> list[Text]:
        rows = [Text(text, _VERDICT_STYLES.get(said, "")) for text, said in comparison(main_line(now))]
        return [Text(), *rows] if rows else []

    def _alerts(self, now: list[Line], most: int) -> list[Text]:
        firing = [
            _subject(line, name) + _since(line, name) for line in now for name in line.get("alerts", ())
        ]
        rows = [Text(printable(f"FIRING {name}"), "bold red") for name in firing[:most]]
        if len(firing) > most:
            rows.append(Text(f"and {len(firing) - most:,} more", "red"))
        return [Text(), *rows] if rows else []


def _share(room: int, wanted: list[int]) -> list[int]:
    """Equal shares, where what one does not need goes to the others.

    >>> _share(12, [9, 2, 9])
    [5, 2, 5]
    """
    shares = [0] * len(wanted)
    for done, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        shares[index] = min(wanted[index], room // (len(wanted) - done))
        room -= shares[index]
    return shares


def _name(line: Line) -> str:
    return f"  {group_name(line)}" if line["group"] else str(line["window"])


def _subject(line: Line, alert: str) -> str:
    group = f" ({group_name(line)})" if line["group"] else ""
    classes = line.get("alert_classes", {}).get(alert)
    return alert + group + (f" for {', '.join(classes)}" if classes else "")


def _since(line: Line, alert: str) -> str:
    onset = line.get("onsets", {}).get(alert)
    return f" since about {moment_text(onset)}" if onset else ""


def _key(line: Line) -> Key:
    return line["window"], tuple(line["group"].values())


def sparkline(values: Iterable[float | None]) -> str:
    """
    >>> sparkline([0.2, None, 0.6, 1.0])
    '▁ ▅█'
    """
    values = list(values)
    known = [value for value in values if value is not None] or [0.0]
    span = max(max(known) - min(known), _LEAST_RANGE)
    low = (max(known) + min(known) - span) / 2
    return "".join(
        " " if value is None else _BARS[min(max(int((value - low) / span * 8), 0), 7)] for value in values
    )
