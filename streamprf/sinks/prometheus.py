"""A Prometheus endpoint. It shows what was last published to it, so a scrape never waits for the run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from streamprf.aggregates.aggregates import CountersByWindow
from streamprf.aggregates.labelling import Sides
from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import ALL, WHOLE, WITHDRAWN, Group, Plan
from streamprf.alerts.builtin import DOUBT
from streamprf.counters.tally import weight
from streamprf.errors import UserError
from streamprf.measures.comparison import COMPARED, challenger_key, gain_key
from streamprf.measures.table import FBETA, MEASURES, PRECISION, RECALL, Measure
from streamprf.sinks.base import Activity, Setup, Sink
from streamprf.sinks.http_server import Server
from streamprf.stream.outputs import Status
from streamprf.text import encodable
from streamprf.timing import SECOND

_CELLS = {"tp": "true_positives", "fp": "false_positives", "fn": "false_negatives", "tn": "true_negatives"}
_ROW_COUNTERS = {
    "rejected": "Rows that could not be read.",
    "unlabelled": "Rows without a truth.",
    "late": "Events that came after their boundary's snapshot.",
    "expired": "Predictions that waited too long for their truth.",
    "duplicates": "Repeats of an id.",
    "ignored": "Lines that `where` did not select.",
    "defaulted": "Predictions that took the default label.",
    "corrected": "Labels that changed an earlier one.",
}
_ROW_GAUGES = {
    "pending": "Predictions that wait for their truth.",
    "unmatched": "Labels with no prediction so far.",
}
_RESERVED = {"window", "beta", "alert", "scope", "job", "instance", "le", "quantile"}
_FIRING = "1 while the rule fires."
_MOST_CLASSES = 100

Gauge = tuple[str, str, dict[str, str], float | None]  # its name, help, labels and value


class Published(NamedTuple):
    """What a scrape needs of a `Status`, whose counters go on changing."""

    lines: list[Line]
    lifetime: dict[str, dict[Group, float]]  # by the counter's name
    last_event: int | None
    last_read: dict[str, int]
    firing: set[str]
    sides: Sides | None


def open_sinks(address: tuple[str, int], setup: Setup) -> Iterator[Sink]:
    yield Endpoint(*address, setup.config.plan)


class Endpoint(Sink):
    is_live = shows_status = shows_activity = True

    def __init__(self, host: str, port: int, plan: Plan) -> None:
        self._plan, self._labels = plan, label_names(plan.group_by)
        self._published: Published | None = None
        self._activity = Activity(events=0, rate=0.0, unread=0, lag=None)
        registry = CollectorRegistry(auto_describe=False)
        registry.register(self)
        try:
            self._server = Server(host, port, make_wsgi_app(registry))
        except OSError as error:
            raise UserError(
                f"cannot serve Prometheus on {host}:{port} ({error.strerror}); "
                "stop what listens there, or set prometheus to another port"
            ) from None

    def show_activity(self, activity: Activity) -> None:
        self._activity = activity

    def show_status(self, status: Status) -> None:
        firing = {alert.name for alert in status.firing}
        lifetime = _lifetime(status.counters, self._plan)
        self._published = Published(
            status.lines, lifetime, status.last_event, status.last_read, firing, status.sides
        )

    def close(self) -> None:
        self._server.close()

    def collect(self) -> Iterator[Metric]:
        if (published := self._published) is None:
            return
        for name, values in published.lifetime.items():
            text = f"Lifetime {name.replace('_', ' ')}."
            counter = CounterMetricFamily(f"streamprf_{name}", text, labels=self._labels)
            for group, value in values.items():
                counter.add_metric(_values(group), value)
            yield counter
        if sides := published.sides:
            text = "predictions that were read, labelled or not."
            yield CounterMetricFamily("streamprf_predictions", f"All {text}", value=sides.predictions)
            flagged = sides.flagged.predictions
            yield CounterMetricFamily("streamprf_flagged_predictions", f"Positive {text}", value=flagged)
        whole = published.lines[0]
        for name, text in _ROW_COUNTERS.items():
            if name in whole:
                yield CounterMetricFamily(f"streamprf_{name.removesuffix('s')}_rows", text, value=whole[name])
        gauges: dict[str, Metric] = {}
        for name, text, labels, level in self._gauges(published):
            if level is not None:  # an undefined score has no sample
                if name not in gauges:
                    gauges[name] = GaugeMetricFamily(f"streamprf_{name}", text)
                gauges[name].add_sample(f"streamprf_{name}", labels, level)
        yield from gauges.values()

    def _gauges(self, published: Published) -> Iterator[Gauge]:
        for line in published.lines:
            yield from self._of_line(line)
            if "classes" in line and not line["group"]:
                yield from self._of_classes(line)
        for alert in {rule.name for rule in self._plan.silences} | ({DOUBT} & published.firing):
            yield "alert_firing", _FIRING, {"alert": alert}, float(alert in published.firing)
        for name, text in _ROW_GAUGES.items():
            yield f"{name}_rows", text, {}, published.lines[0].get(name)
        yield "unread_bytes", "Bytes of input not yet read.", {}, self._activity.unread
        yield "lag_messages", "Kafka messages not yet read.", {}, self._activity.lag
        if (last_event := published.last_event) is not None:
            yield "last_event_timestamp_seconds", "The newest prediction's time.", {}, last_event / SECOND
        for feed, time in published.last_read.items():
            yield "last_read_timestamp_seconds", "When a row last came.", {"feed": feed}, time / SECOND

    def _of_line(self, line: Line) -> Iterator[Gauge]:
        labels = {"window": line["window"]}
        labels |= zip(self._labels, _values(tuple(line["group"].values())), strict=False)
        if self._labels:  # it tells the whole stream from a group without values
            labels["scope"] = "group" if line["group"] else "stream"
        yield "window_events", "Events in the window.", labels, line["n"]
        yield "window_predictions", "Predictions in the window.", labels, line.get("predictions")
        yield "window_since_events", "Events from before the window began.", labels, line.get("since_events")
        for measure in MEASURES:
            for key, beta in self._keys(measure):
                yield measure.prometheus, measure.help, labels | beta, line.get(key)
                if self._plan.paired and measure in COMPARED:
                    for name, text, value in _challengers_gauges(measure, key, line):
                        yield name, text, labels | beta, value
        for rule in self._plan.alerts:
            if rule.window == line["window"]:
                is_firing = rule.name in line["alerts"]
                yield "alert_firing", _FIRING, labels | {"alert": rule.name}, float(is_firing)

    def _of_classes(self, line: Line) -> Iterator[Gauge]:
        classes = line["classes"]
        for label in nlargest(_MOST_CLASSES, classes, key=lambda each: classes[each]["support"]):
            labels = {"window": line["window"], "class": encodable(label)}
            for measure in PRECISION, RECALL, FBETA:
                for key, beta in self._keys(measure):
                    text = f"One class's {measure.name} in the window."
                    yield f"class_{measure.prometheus}", text, labels | beta, classes[label][key]

    def _keys(self, measure: Measure) -> list[tuple[str, dict[str, str]]]:
        """A measure's keys in a line, each with the label that tells it from the others."""
        if measure is not FBETA:
            return [(measure.name, {})]
        return [(key, {"beta": beta}) for key, beta in zip(self._plan.f_keys, self._plan.betas, strict=True)]


def _lifetime(counters: CountersByWindow, plan: Plan) -> dict[str, dict[Group, float]]:
    """Prometheus takes a counter's fall for a restart, so what was withdrawn stays in, and is shown too."""
    lifetime, withdrawn = counters[ALL.name], counters.get(WITHDRAWN.name, {})
    # Only the groups are shown, so that a sum over the labels gives the whole stream's value.
    groups = [group for group in lifetime if group or not plan.group_by]
    classes = 0 if plan.task == "binary" else len(_with(lifetime[WHOLE], withdrawn.get(WHOLE)).per_class())
    found = defaultdict[str, dict[Group, float]](dict, {name: {} for name in ("events", *_CELLS.values())})
    for group in groups:
        counter, gone = lifetime[group], withdrawn.get(group)
        found["events"][group] = counter.n
        shown = {"": _with(counter, gone)}
        if withdrawn:
            shown["withdrawn_"] = counter.empty() if gone is None else gone
        for prefix, each in shown.items():
            for name, value in _cells(plan.champion(each), classes).items():
                found[prefix + name][group] = value
    return found


def _with(counter: Any, withdrawn: Any) -> Any:
    return counter if withdrawn is None else counter + withdrawn


def _cells(counter: Any, classes: int) -> dict[str, float]:
    cells = {name: getattr(counter, cell) for cell, name in _CELLS.items()}
    if classes:  # a class that a group has never seen is still a true negative there
        cells["true_negatives"] += (classes - len(counter.per_class())) * weight(counter.total_tally())
    return cells


def _challengers_gauges(measure: Measure, key: str, line: Line) -> list[tuple[str, str, float | None]]:
    """The name, help and value of each."""
    name, gain = measure.name, gain_key(measure.name)
    low, high = line[f"{gain_key(key)}_ci"] or (None, None)
    return [
        (challenger_key(measure.prometheus), f"The challenger's {name}.", line[challenger_key(key)]),
        (f"{gain}_ratio", f"The challenger's {name} less the champion's.", line[gain_key(key)]),
        (f"{gain}_low_ratio", "The lower end of the gain's 95% interval.", low),
        (f"{gain}_high_ratio", "The upper end of the gain's 95% interval.", high),
    ]


def _values(group: Group) -> list[str]:
    return [value or "" for value in group]


def label_names(columns: Sequence[str]) -> list[str]:
    """
    >>> label_names(["model", "request.region", "window", "2x"])
    ['model', 'request_region', 'group_window', 'group_2x']
    """
    names: list[str] = []
    for column in columns:
        name = re.sub(r"[^a-zA-Z0-9]+", "_", column).strip("_")
        while not name[:1].isalpha() or name in _RESERVED or name in names:
            name = f"group_{name}"
        names.append(name)
    return names
