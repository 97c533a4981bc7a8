"""What to count and what to report."""

import math
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, convert, to_builtins

from streamprf.aggregates.cadence import Cadence, cadence_of
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.multilabel import MultilabelCounter
from streamprf.counters.paired import PairedCounter
from streamprf.counters.partial import PartialCounter
from streamprf.counters.threshold import ThresholdCounter
from streamprf.errors import UserError
from streamprf.measures.table import FBETA, FLAGGED_SHARE, MEASURES, SWEEP_KEYS, Measure
from streamprf.state.format import Group as Group
from streamprf.state.format import SavedPlan, SavedWindowSpec
from streamprf.text import quote

WHOLE: Group = ()  # the whole stream, as a group


class WindowSpec(SavedWindowSpec, frozen=True):
    @property
    def follows_order(self) -> bool:
        return self.kind in ("count", "count_decay")

    @property
    def follows_time(self) -> bool:
        return self.has_ticks or self.kind == "decay"

    @property
    def has_ticks(self) -> bool:
        """Whether its events leave it at a sharp edge in time."""
        return self.kind in ("time", "period")

    @property
    def length(self) -> int:
        """How far back it reaches, if it is a time window; else 0."""
        return self.size if self.kind == "time" else 0

    @property
    def is_sweep(self) -> bool:
        return self.name.startswith(SWEEP.name)

    @property
    def sweep(self) -> "WindowSpec":
        """The window that counts the same events by their scores."""
        return SWEEP if self.kind == "all" else WindowSpec(f"{SWEEP.name}_{self.name}", self.kind, self.size)


ALL = WindowSpec("all", "all")
SWEEP = WindowSpec("sweep", "sweep")  # the threshold counts that go with window `all`
WITHDRAWN = WindowSpec("withdrawn", "all")  # the events that corrections have taken back


class Limits(Struct, frozen=True):
    line_bytes: int = 16_777_216
    record_events: int = 1_000_000
    groups: int = 10_000
    classes: int = 100_000
    steps: int = 5_000_000
    ids: int = 10_000_000
    undelivered: int = 10_000

    def check(self, plan: "Plan", groups: int, classes: int) -> None:
        if groups > self.groups:
            raise UserError(
                f"group_by {', '.join(map(quote, plan.group_by))} makes more than limits.groups "
                f"({self.groups:,}) groups; group by a column with fewer values, or raise the limit"
            )
        if classes > self.classes:
            raise UserError(
                f"the labels make more than limits.classes ({self.classes:,}) classes; "
                "check that columns.y_true and columns.y_pred name labels, or raise the limit"
            )

    def check_steps(self, steps: int) -> None:
        if steps > self.steps:
            raise UserError(
                f"the run holds more than limits.steps ({self.steps:,}) step-and-group pairs; "
                "lengthen every, make the windows multiples of it, shorten group_by, or raise the limit"
            )


class Plan(SavedPlan, frozen=True):
    """The saved plan's fields, and what follows from them."""

    windows: tuple[WindowSpec, ...] = (ALL,)

    @classmethod
    def of(cls, saved: SavedPlan) -> "Plan":
        return convert(to_builtins(saved), cls)

    @property
    def is_periodic(self) -> bool:
        return bool(self.every_events) or self.by_time

    @property
    def by_time(self) -> bool:
        """Whether snapshots are taken at boundaries."""
        return bool(self.every_time or self.calendar)

    @property
    def needs_time(self) -> bool:
        return self.by_time or any(window.follows_time for window in self.windows)

    @property
    def goes_by_predictions(self) -> bool:
        """Whether the stream's place, as `every` and a line's `events` give it, counts all predictions."""
        return FLAGGED_SHARE.name in self.metrics

    @property
    def counts_predictions(self) -> bool:
        """Whether a prediction that comes without its label is an event, whose truth is None."""
        return bool(self.audit) or self.goes_by_predictions

    @property
    def follows_order(self) -> bool:
        return self.every_events is not None or any(window.follows_order for window in self.windows)

    @property
    def cadence(self) -> Cadence:
        """With snapshots by time, as are the next three."""
        return cadence_of(self.every_time, self.calendar)

    @property
    def step(self) -> int:
        """The longest step on whose edges every boundary and window edge falls."""
        return math.gcd(self.cadence.grain, *(each.size for each in self.windows if each.kind == "time"))

    def reach(self, boundary: int) -> int:
        """A boundary has a snapshot if an event lies from here on: in its period, or a window before."""
        start = self.cadence.start_of(boundary - 1)
        return min(
            self.cadence.start_of(start - 1) if each.kind == "period" else start - each.length
            for each in self.windows
        )

    def last_reaching(self, time: int) -> int:
        """The last boundary that an event at this time gives a snapshot."""
        after = self.cadence.after
        return max(
            after(after(time) if each.kind == "period" else time + each.length) for each in self.windows
        )

    @property
    def counted(self) -> list[WindowSpec]:
        """All that is counted: lifetime counts, a sweep if there may be one, the other windows and theirs."""
        sweep = [SWEEP] if self.task == "binary" else []
        others = [window for window in self.windows if window != ALL]
        return [ALL, *sweep, *others, *(window.sweep for window in others if self.rolls_scores)]

    @property
    def rolls_scores(self) -> bool:
        """Whether every window has a sweep."""
        return any(name in SWEEP_KEYS for name in self.metrics)

    @property
    def asks_for_sweep(self) -> bool:
        """Whether a metric or a rule needs it. If not, its measures are a by-product of having scores."""
        return self.rolls_scores or any(rule.metric in SWEEP_KEYS for rule in self.alerts)

    def measures_of(self, window: WindowSpec) -> list[Measure]:
        """What a window's lines report, given scores: the task's usual measures, and those in `metrics`."""
        return [
            each
            for each in MEASURES
            if self.task in each.tasks
            and (
                each.name in self.metrics
                or (not each.optional and (each.scope != "sweep" or window.kind == "all"))
            )
        ]

    @property
    def f_keys(self) -> dict[str, float]:
        return {"f" + beta.replace(".", "_"): float(beta) for beta in self.betas}

    def keys_of(self, measure: Measure) -> dict[str, float]:
        """A measure's keys in a line, each with its beta."""
        return self.f_keys if measure is FBETA else {measure.name: float(self.betas[0])}

    def by_key(self, measures: Iterable[Measure]) -> dict[str, Measure]:
        return {key: each for each in measures for key in self.keys_of(each)}

    def labelled(self, counter: Any) -> Any:
        """A window's counts as a counter of the library."""
        return counter.labelled() if self.counts_predictions else counter

    def champion(self, counter: Any) -> Any:
        """Of those, the counts of the model that a line's plain keys are about."""
        return self.labelled(counter).champion if self.paired else self.labelled(counter)

    def counter(self, window: WindowSpec = ALL) -> Any:
        if window.is_sweep:
            return ThresholdCounter(thresholds=self.thresholds)
        if self.counts_predictions:
            return PartialCounter(paired=self.paired)
        if self.task == "binary":
            return PairedCounter() if self.paired else BinaryCounter()
        return (MulticlassCounter if self.task == "multiclass" else MultilabelCounter)(labels=self.labels)
