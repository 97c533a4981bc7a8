"""What to count and what to report. A plan is saved with a run, so it is part of the state's format."""

import math
from typing import Any, Literal

from msgspec import Struct

from streamprf.counters.binary import BinaryCounter
from streamprf.counters.multiclass import MulticlassCounter
from streamprf.counters.multilabel import MultilabelCounter
from streamprf.counters.threshold import ThresholdCounter

Group = tuple[str | None, ...]
WHOLE: Group = ()  # the whole stream, as a group


class WindowSpec(Struct, frozen=True):
    name: str
    kind: Literal["all", "count", "time", "decay", "count_decay", "sweep"]
    size: int = 0  # events or microseconds

    @property
    def follows_order(self) -> bool:
        return self.kind in ("count", "count_decay")

    @property
    def follows_time(self) -> bool:
        return self.kind in ("time", "decay")


ALL = WindowSpec("all", "all")
SWEEP = WindowSpec("sweep", "sweep")  # the threshold counts that go with window `all`


class Alert(Struct, frozen=True):
    name: str
    metric: str
    window: str
    below: float
    min_events: int = 1
    confidence: float | None = None


class Limits(Struct, frozen=True):
    line_bytes: int = 16_777_216
    groups: int = 10_000
    classes: int = 100_000
    steps: int = 5_000_000
    ids: int = 10_000_000


class Plan(Struct, frozen=True, omit_defaults=True):
    task: str = "binary"
    labels: tuple[str, ...] | None = None
    threshold: float = 0.5
    thresholds: tuple[float, ...] | None = None
    windows: tuple[WindowSpec, ...] = (ALL,)
    group_by: tuple[str, ...] = ()
    every_events: int | None = None
    every_time: int | None = None
    lateness: int = 0
    joined: bool = False
    average: str = "macro"
    betas: tuple[str, ...] = ("1",)  # as text, like zero_division, since JSON has no infinity and no NaN
    zero_division: str | None = None
    alerts: tuple[Alert, ...] = ()

    @property
    def needs_time(self) -> bool:
        return self.every_time is not None or any(window.follows_time for window in self.windows)

    @property
    def follows_order(self) -> bool:
        return self.every_events is not None or any(window.follows_order for window in self.windows)

    @property
    def step(self) -> int:
        """With snapshots by time: the longest step on whose edges every boundary and window edge falls."""
        return math.gcd(
            self.every_time or 0, *(window.size for window in self.windows if window.kind == "time")
        )

    @property
    def lanes(self) -> list[WindowSpec]:
        """All that is counted: lifetime counts, a sweep if there may be one, and the other windows."""
        sweep = [SWEEP] if self.task == "binary" else []
        return [ALL, *sweep, *(window for window in self.windows if window != ALL)]

    @property
    def f_keys(self) -> dict[str, float]:
        return {"f" + beta.replace(".", "_"): float(beta) for beta in self.betas}

    def counter(self, lane: WindowSpec = ALL) -> Any:
        if lane == SWEEP:
            return ThresholdCounter(thresholds=self.thresholds)
        if self.task == "binary":
            return BinaryCounter()
        return (MulticlassCounter if self.task == "multiclass" else MultilabelCounter)(labels=self.labels)
