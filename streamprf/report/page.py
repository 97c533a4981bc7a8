"""Put the page together. Its words and its look are in templates/."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import takewhile
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from streamprf.aggregates.aggregates import CountersByWindow, whole_sweep
from streamprf.aggregates.plan import ALL, Plan
from streamprf.decode.snapshots import Line, time_of
from streamprf.history.selection import Selection
from streamprf.measures.comparison import BETTER, WORSE
from streamprf.measures.table import beta_in
from streamprf.plot import lettering
from streamprf.plot.canvas import SERIES
from streamprf.plot.sweep import Sweep
from streamprf.plot.timeline import MOST_WINDOWS, STREAM, Group, Snapshot, Timeline
from streamprf.report import pictures, scores
from streamprf.report.findings import Findings, Moment, group_name, group_values
from streamprf.report.pictures import Picture
from streamprf.text import printable, shorten

_LONGEST_TEXT = 200  # characters of a label
_MOST_ROWS = 12_000  # in all the lists of groups together, and in that of classes


class State(NamedTuple):
    """What states hold, as of their closing snapshot."""

    plan: Plan
    lines: Sequence[Line]
    counters: CountersByWindow
    is_merged: bool  # a merged state lacks its alert rules' memory

    @property
    def events(self) -> float:
        return float(self.lines[0]["events"])

    def key_of(self, group: Group) -> tuple[str | None, ...]:
        return tuple(value for _, value in group)


def render(lines: Sequence[Line], state: State | None, selection: Selection, files: Sequence[str]) -> str:
    """`lines` are the run's snapshots, or else the state's own lines."""
    selected = selection.lines(lines)
    # What came before --since still tells when an alert began, and what the period before was like.
    known = replace(selection, since=None).lines(lines) if selection.since else selected
    found = Findings(Timeline(known).snapshots, _subject(selected, selection))
    shown = [each for each in found.snapshots if selection.has_time(each.time)]
    window = found.main.name
    counter = state.counters.get(window, {}).get(state.key_of(found.subject)) if state else None
    from_state = counter is not None
    counter = counter if from_state else scores.plain_counter(found.main.line)
    weakest = list(found.recent.groups)[: len(SERIES) - 1]
    return _template().render(
        found=found,
        shown=shown,
        state=state,
        is_merged=state and state.is_merged and lines is state.lines,
        files=files,
        selection=_words(selection),
        subject=group_name(found.subject),
        gains=scores.gains_of(found.main.line),
        history=_history(shown, [(each.name, found.subject, each.name) for each in found.windows]),
        group_history=_history(
            shown,
            [(found.recent.name, group, group_values(group)) for group in weakest],
            only=("precision", "recall"),
        ),
        classes=_classes(found, known, state),
        classes_from_state="classes" not in known[-1],
        matrices=[] if counter is None else pictures.matrices(counter),
        matrix_from_state=from_state,
        trade_off=_trade_off(state, found.subject) if state else [],
        most_rows=_MOST_ROWS,
    )


def _subject(lines: Sequence[Line], selection: Selection) -> Group:
    """The whole stream, unless --group leaves a single group."""
    groups = {tuple(line["group"].items()) for line in lines if selection.groups and line.get("group")}
    return groups.pop() if len(groups) == 1 else STREAM


def _words(selection: Selection) -> str:
    ends = ("since", selection.since), ("until", selection.until)
    parts = [
        f"window {' and '.join(selection.windows)}" * bool(selection.windows),
        selection.group_words(),
        *(f"{word} {_when(Moment(0, time))}" for word, time in ends if time),
    ]
    return "; ".join(filter(None, parts))


def _history(
    snapshots: Sequence[Snapshot], drawn: Sequence[tuple[str, Group, str]], only: Sequence[str] = ()
) -> list[Picture]:
    """`drawn` holds each line's window, group and name."""
    if not (drawn := drawn[:MOST_WINDOWS]):
        return []
    # The whole stream's lines keep a snapshot on the axis when the groups had no events in it.
    wanted = dict.fromkeys(key for window, group, _ in drawn for key in ((window, STREAM), (window, group)))
    lines = [each.lines[key] for each in snapshots for key in wanted if key in each.lines]
    names = lettering.distinct(name for _, _, name in drawn)
    named = [(window, group, name) for (window, group, _), name in zip(drawn, names, strict=True)]
    return pictures.history(lines, named, only)


def _classes(found: Findings, lines: Sequence[Line], state: State | None) -> dict[str, list[scores.Row]]:
    """By window, weakest first. A CSV output has no classes, so there a state's stand in."""
    if "classes" in lines[-1] or not state:
        latest = found.latest.events, found.latest.time
        lines = list(takewhile(lambda line: (line["events"], time_of(line)) == latest, reversed(lines)))[::-1]
    else:
        lines = [line for line in state.lines if line["window"] in {each.name for each in found.windows}]
    return {
        line["window"]: sorted(
            scores.class_rows(line["classes"], found.keys), key=lambda row: scores.weakness(row, found.rank)
        )
        for line in lines
        if line.get("classes") and (line.get("group") or {}) == dict(found.subject)
    }


def _trade_off(state: State, subject: Group) -> list[Picture]:
    plan = state.plan
    counter = whole_sweep(state.counters, ALL, state.key_of(subject)) if plan.task == "binary" else None
    if counter is None or not counter.n:
        return []
    return pictures.trade_off(Sweep(counter, float(plan.betas[0]), plan.threshold))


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
        "signed": lambda value: "n/a" if value is None else f"{value:+.3f}".replace("-", "\N{MINUS SIGN}"),
        "amount": lambda value: (
            f"{value:,.0f}" if 1 <= value < 1e12 and not value % 1 else lettering.count(value)
        ),
        "events": lettering.events,
        "name": scores.name_of,
        "listed": _listed,
        "when": _when,
    }
    environment.globals |= {
        "BETTER": BETTER,
        "WORSE": WORSE,
        "FEW_EVENTS": scores.FEW_EVENTS,
        "version": version("streamprf"),
    }
    return environment.get_template("page.html")


def _as_text(value: Any) -> Any:
    """Before it is escaped, text loses its control characters, such as one that would reverse a row."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return shorten(printable(value), _LONGEST_TEXT) or '""'
    return value


def _listed(keys: Sequence[str]) -> str:
    """
    >>> _listed(["recall", "f1", "accuracy"])
    'recall, F1 and accuracy'
    """
    names = [key if beta_in(key) is None else scores.name_of(key) for key in keys]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _when(moment: Moment | Snapshot) -> str:
    if moment.time is None:
        return f"event {moment.events:,.0f}"
    return f"{moment.time:%Y-%m-%d %H:%M{':%S' if moment.time.second else ''}} UTC"
