"""Put the page together. Its words and its look are in templates/."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from streamprf.aggregates.aggregates import CountersByWindow, whole_sweep
from streamprf.aggregates.plan import ALL, Plan
from streamprf.decode.snapshots import Line
from streamprf.explain.split import name_of
from streamprf.history.selection import Selection
from streamprf.history.snapshots import STREAM, Group, columns_of, snapshots_of, values_of
from streamprf.measures import comparison
from streamprf.plot import canvas, figures, lettering, series
from streamprf.plot.canvas import Chart
from streamprf.plot.sweep import Sweep
from streamprf.plot.timeline import Series, Timeline
from streamprf.report import scores
from streamprf.report.findings import Findings
from streamprf.text import capital, printable, shorten

_LONGEST_TEXT = 300  # characters of a label or a sentence
_MOST_ROWS = 12_000  # in all the lists of groups together, and in those of classes
_WEAKEST = 5  # groups or classes that are drawn over time
_DPI = 190


class State(NamedTuple):
    """What states hold, as of their closing snapshot."""

    plan: Plan
    lines: Sequence[Line]
    counters: CountersByWindow  # empty where the labelled events do not stand for all
    is_merged: bool  # a merged state lacks its alert rules' memory

    @property
    def events(self) -> float:
        return float(self.lines[0]["events"])


class Picture(NamedTuple):
    about: str
    source: str  # a data URL
    width: int  # in CSS pixels


def render(lines: Sequence[Line], state: State | None, selection: Selection, files: Sequence[str]) -> str:
    """`lines` are the run's snapshots, or else the state's own lines."""
    selected = selection.lines(lines)
    subject = _subject(selected, selection)
    rules = {each.name: each.metric for each in state.plan.alerts} if state else {}
    # What is not selected still tells when an alert began, what came before, and why a score moved.
    found = Findings(snapshots_of(Selection(until=selection.until).lines(lines)), selection, subject, rules)
    timeline = Timeline(snapshots_of(selected), rules)

    of_classes = found
    if state and "classes" in state.lines[0] and "classes" not in lines[-1]:  # a CSV output has none
        of_classes = Findings(snapshots_of(state.lines), replace(selection, since=None), subject, {})
    key = tuple(value for _, value in subject)
    saved = state.counters.get(str(found.main.window), {}).get(key) if state else None
    counter = state.plan.labelled(saved) if state and saved is not None else None
    if counter is None and found.line(found.main).get("accuracy") is not None:  # biased labels make it null
        counter = scores.plain_counter(found.line(found.main))
    return _template().render(
        found=found,
        of_classes=of_classes,
        shown=timeline.snapshots,
        state=state,
        is_merged=state and state.is_merged and lines is state.lines,
        files=files,
        selection=selection.words(),
        history=_history(timeline, found) if len(timeline.x) > 1 else {},
        matrices=[] if counter is None else _embed(figures.matrices(counter)[:2]),
        matrix_from_state=saved is not None,
        curves=_curves(state, key) if state else [],
    )


def _subject(lines: Sequence[Line], selection: Selection) -> Group:
    """The whole stream, unless --group leaves a single group."""
    groups = {tuple(line["group"].items()) for line in lines if selection.groups and line.get("group")}
    return groups.pop() if len(groups) == 1 else STREAM


def _history(timeline: Timeline, found: Findings) -> dict[str, list[Picture]]:
    """The subject's charts, and the precision and recall of its weakest groups and classes."""
    own = [Series(str(each.window), str(each.window), found.subject) for each in found.windows]
    pictures = {"subject": _embed([*series.charts(timeline, own).values(), *series.volume(timeline)])}
    window = str(found.recent.window)
    parts = {
        "groups": [Series(row.name, window, group) for group, row in found.groups(found.recent).items()],
        "classes": [Series(row.name, window, found.subject, row.name) for row in found.classes(found.recent)],
    }
    for kind, weakest in parts.items():
        charts = series.charts(timeline, weakest[:_WEAKEST]) if weakest else {}
        pictures[kind] = _embed(
            charts[key] for key in ("precision", "recall", "flagged_share") if key in charts
        )
    return pictures


def _curves(state: State, key: tuple[str | None, ...]) -> list[Picture]:
    plan = state.plan
    counter = whole_sweep(state.counters, ALL, key) if plan.task == "binary" and state.counters else None
    if counter is None or not counter.n:
        return []
    return _embed(figures.curves(Sweep(counter, float(plan.betas[0]), plan.threshold)))


def _embed(charts: Iterable[Chart]) -> list[Picture]:
    """As pixels: their size does not grow with the snapshots, and no label in them can become markup."""
    pictures = []
    for chart in charts:
        figure, buffer = canvas.sheet([[chart]]), io.BytesIO()
        figure.savefig(buffer, format="png", dpi=_DPI, metadata={"Software": None})
        source = "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
        pictures.append(Picture(figure.axes[0].get_title("left"), source, round(108 * chart.width)))
    return pictures


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("streamprf.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "score": lambda value: "n/a" if value is None else f"{value:z.3f}",
        "signed": lambda value: "n/a" if value is None else f"{value:+z.3f}".replace("-", "\N{MINUS SIGN}"),
        "amount": lettering.count,
        "events": lettering.events,
        "name": lettering.name_of,
        "capital": capital,
        "listed": lettering.listed,
        "group": lambda group: name_of(dict(group)),
        "columns": columns_of,
        "values": values_of,
        "percent": "{:.1%}".format,
    }
    environment.globals |= {
        "comparison": comparison,
        "FEW_EVENTS": scores.FEW_EVENTS,
        "MOST_ROWS": _MOST_ROWS,
        "version": version("streamprf"),
    }
    return environment.get_template("page.html")


def _as_text(value: Any) -> Any:
    """Before it is escaped, text loses its control characters, such as one that would reverse a row."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return shorten(printable(value), _LONGEST_TEXT) or '""'
    return value
