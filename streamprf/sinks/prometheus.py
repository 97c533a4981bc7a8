"""A Prometheus endpoint. It shows what was last published to it, so a scrape never waits for the run."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prometheus_client import CollectorRegistry, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import ALL, WHOLE, Group, Plan
from streamprf.counters.tally import weight
from streamprf.errors import UserError
from streamprf.measures.comparison import COMPARED, challenger_key, gain_key
from streamprf.measures.table import FBETA, MEASURES, Measure
from streamprf.sinks.base import Activity, Setup, Sink
from streamprf.sinks.http_server import Server
from streamprf.stream.outputs import Status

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


class Published(NamedTuple):
    lines: list[Line]
    lifetime: dict[Group, dict[str, float]]  # n and the four cells
    newest: int | None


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
        counters = status.counters
        # Only the groups are shown, so that a sum over the labels gives the whole stream's value.
        parts = {
            group: self._plan.champion(each)
            for group, each in counters[ALL.name].items()
            if group or not self._plan.group_by
        }
        lifetime = {
            group: {name: getattr(each, name) for name in ("n", *_CELLS)} for group, each in parts.items()
        }
        if self._plan.task != "binary":  # a class that a group has never seen is still a true negative there
            classes = len(counters[ALL.name][WHOLE].per_class())
            for group, cells in lifetime.items():
                cells["tn"] += (classes - len(parts[group].per_class())) * weight(parts[group].total_tally())
        self._published = Published(status.lines, lifetime, status.last_event)

    def close(self) -> None:
        self._server.close()

    def collect(self) -> Iterator[Metric]:
        if (published := self._published) is None:
            return
        yield from self._lifetime(published)
        yield from self._windows(published.lines)
        whole = published.lines[0]
        for name, text in _ROW_COUNTERS.items():
            if name in whole:
                yield CounterMetricFamily(f"streamprf_{name.removesuffix('s')}_rows", text, value=whole[name])
        for name, text in _ROW_GAUGES.items():
            if name in whole:
                yield GaugeMetricFamily(f"streamprf_{name}_rows", text, value=whole[name])
        unread, lag = self._activity.unread, self._activity.lag
        yield GaugeMetricFamily("streamprf_unread_bytes", "Bytes of input not yet read.", value=unread)
        if lag is not None:
            yield GaugeMetricFamily("streamprf_lag_messages", "Kafka messages not yet read.", value=lag)
        if published.newest is not None:
            name = "streamprf_last_event_timestamp_seconds"
            yield GaugeMetricFamily(name, "The time of the newest event.", value=published.newest / 1e6)

    def _lifetime(self, published: Published) -> Iterator[Metric]:
        for key, name in {"n": "events", **_CELLS}.items():
            family = CounterMetricFamily(
                f"streamprf_{name}", f"Lifetime {name.replace('_', ' ')}.", labels=self._labels
            )
            for group, counts in published.lifetime.items():
                family.add_metric(_values(group), counts[key])
            yield family

    def _windows(self, lines: list[Line]) -> Iterator[Metric]:
        """An undefined score has no sample. `scope` tells the whole stream from a group without values."""
        families: dict[str, Metric] = {}

        def add(name: str, text: str, labels: dict[str, str], value: float | None) -> None:
            if value is not None:
                if name not in families:
                    families[name] = GaugeMetricFamily(f"streamprf_{name}", text)
                families[name].add_sample(f"streamprf_{name}", labels, value)

        betas = dict(zip(self._plan.f_keys, self._plan.betas, strict=True))
        for line in lines:
            labels = {
                "window": line["window"],
                **dict(zip(self._labels, _values(tuple(line["group"].values())), strict=False)),
            }
            if self._labels:
                labels["scope"] = "group" if line["group"] else "stream"
            add("window_events", "Events in the window.", labels, line["n"])
            add(
                "window_since_events",
                "Events counted before the window began.",
                labels,
                line.get("since_events"),
            )
            for measure in MEASURES:
                for key in self._plan.keys_of(measure):
                    own = {**labels, "beta": betas[key]} if measure is FBETA else labels
                    add(measure.prometheus, measure.help, own, line.get(key))
                    if self._plan.paired and measure in COMPARED:
                        for name, text, value in _challengers_gauges(measure, key, line):
                            add(name, text, own, value)
            for rule in self._plan.alerts:
                if rule.window == line["window"]:
                    add(
                        "alert_firing",
                        "1 while the rule fires.",
                        {**labels, "alert": rule.name},
                        float(rule.name in line["alerts"]),
                    )
        yield from families.values()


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
