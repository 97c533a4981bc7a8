"""All that `streamprf run` does between reading and writing, in the user's own process.

>>> monitor = Monitor(windows=["all", 2], every=3, on_snapshot=lambda lines: print(lines[1]["recall"]))
>>> monitor.update_many([1, 1, 1], [0, 1, 1])
1.0
>>> monitor.counter_of("all").fn
1
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, Literal, Self

from streamprf import timing
from streamprf.aggregates.aggregates import CountersByWindow
from streamprf.aggregates.digest import later
from streamprf.aggregates.lines import Line
from streamprf.aggregates.plan import Plan, WindowSpec
from streamprf.alerts import gate
from streamprf.config.config import Config, from_keywords
from streamprf.config.schema import KEYS
from streamprf.counters.labels import Label
from streamprf.counters.report import Report
from streamprf.counters.threshold import ThresholdCounter
from streamprf.counters.warning import warn
from streamprf.errors import UserError
from streamprf.join.ledger import LABEL, PREDICTION
from streamprf.monitor import batches, reading, storing
from streamprf.monitor.arguments import Arguments
from streamprf.monitor.delivery import TICK, Delivery, OnAlert, OnSnapshot
from streamprf.monitor.intake import Intake
from streamprf.monitor.witness import Witness
from streamprf.state.document import StrPath
from streamprf.state.format import Shard
from streamprf.stream.stream import Stream
from streamprf.stream.watermark import Watermark
from streamprf.text import quote
from streamprf.timing import Instant

Values = Mapping[str, Any]
Names = str | Collection[str]
Duration = str | timedelta
Score = float | tuple[float | None, float | None]  # a pair is the champion's and the challenger's


class Monitor:
    """Windows, groups, snapshots, late labels and alerts for events that you hand over. See docs/embed.md.

    The keywords are a config's keys, without those about reading logs.
    """

    __module__ = "streamprf"  # pickles name it so, wherever this file may move

    shard_origin: Any = None  # which shard this is, and which it holds; not public

    def __init__(
        self,
        *,
        name: str | None = None,
        task: str | None = None,
        windows: Any = None,
        group_by: Names | None = None,
        every: int | Duration | None = None,
        lateness: Duration | None = None,
        calendar_timezone: str | None = None,
        pos_label: Label | None = None,
        labels: Collection[Label] | None = None,
        relabel: Values | None = None,
        ignore_case: bool | None = None,
        score_of: str | None = None,
        threshold: float | Mapping[Any, float] | None = None,
        thresholds: Collection[float] | str | None = None,
        average: str | None = None,
        betas: float | Collection[float] | None = None,
        metrics: Names | None = None,
        audit: bool | None = None,
        zero_division: float | str | None = None,
        truth: Values | None = None,
        challenger: Values | None = None,
        input: Values | None = None,
        limits: Values | None = None,
        alerts: Values | Collection[Values] | None = None,
        outputs: StrPath | Collection[StrPath] | None = None,
        state: StrPath | None = None,
        shard: str | None = None,
        prometheus: int | str | None = None,
        notify: str | Values | Collection[str | Values] | None = None,
        on_snapshot: OnSnapshot | None = None,
        on_alert: OnAlert | None = None,
        **more: Any,  # such as the key of a sink that is not spelt out here
    ) -> None:
        given = {key: value for key, value in locals().items() if key in KEYS and value is not None}
        self._open(from_keywords(given | more), on_snapshot, on_alert)

    @classmethod
    def from_yaml(
        cls,
        path: StrPath,
        *,
        on_snapshot: OnSnapshot | None = None,
        on_alert: OnAlert | None = None,
        **settings: Any,
    ) -> Self:
        """A monitor with a runner's config, less what is about reading. Keywords override the file."""
        monitor = cls.__new__(cls)
        monitor._open(from_keywords(settings, os.fspath(path)), on_snapshot, on_alert)
        return monitor

    def _open(
        self, config: Config, on_snapshot: OnSnapshot | None = None, on_alert: OnAlert | None = None
    ) -> None:
        for name, callback in ("on_snapshot", on_snapshot), ("on_alert", on_alert):
            if callback is not None and not callable(callback):
                raise ValueError(f"{name}={quote(callback)} cannot be called; give a function")
        self._config, self._closed = config, False
        # True while it is open and has nothing to deliver or commit, so that `update` can skip those checks.
        self._is_calm = False
        self._delivery = delivery = Delivery(config, on_snapshot, on_alert)
        self._stream, self._read = delivery.committer.stream, Arguments(config, delivery.messages.warn_once)
        has_ticks = delivery.is_live or self._stream.judges_between_snapshots or config.plan.silences
        self._next_tick = time.monotonic() + TICK if has_ticks else None
        self._start_intake()
        if delivery.is_live:
            delivery.keep_ticking(self._commit)

    def _start_intake(self, refusal: str | None = None) -> None:
        """For the counts as they now stand. `refusal` is that of a monitor from which they came."""
        config, warn = self._config, self._delivery.messages.warn_once
        self._witness = Witness(config.rules, self._stream, self._read, warn)
        self._witness.standing = refusal
        self._intake = Intake(config, self._stream, self._witness)

    # Events

    def update(
        self,
        y_true: Any,
        y_pred: Any = None,
        w: float = 1,
        *,
        score: Score | None = None,
        t: Instant | str | None = None,
        group: Values | None = None,
    ) -> None:
        """Count one event. `y_pred` is a label or river's `{class: probability}`, or a pair of them."""
        row = self._read.event(y_true, y_pred, w, score, t, group)
        with self._delivery.lock:
            if not self._is_calm:
                self._check_open()
            waits = self._intake.add_event(row)
            if not (waits and self._is_calm) or self._delivery.messages.warnings:
                self._after_events("predictions", *(() if row[0] is None else ("truth",)))

    def update_many(
        self,
        y_true: Any,
        y_pred: Any = None,
        w: Any = None,
        *,
        score: Any = None,
        t: Any = None,
        group: Values | None = None,
        ignore: Label | None = None,
    ) -> None:
        """Count columns or tensors of events, all or none; see docs/library.md.

        `w`, `t` and a group's value may be one for all rows. Events whose truth is `ignore` are left out.
        """
        given = {"y_true": y_true, "y_pred": y_pred, "w": w, "score": score, "t": t, "group": group}
        events = batches.from_columns(self._read, self._config.plan, given, ignore, timing.now())
        with self._delivery.lock:
            self._check_open()
            self._intake.add_batch(events)
            self._after_events(*batches.feeds_of(events))

    def add_prediction(
        self,
        id: Any,
        y_pred: Any = None,
        w: float = 1,
        *,
        score: Score | None = None,
        t: Instant | str | None = None,
        group: Values | None = None,
    ) -> None:
        """Hold a prediction until the label with its id is added, or pair it with one that came first."""
        self._join(id, self._read.each(group), PREDICTION, *self._read.predicted(y_pred, w, score, t, group))

    def add_truth(self, id: Any, y_true: Any, *, t: Instant | str | None = None) -> None:
        """The label for a prediction's id. Its time is used with `truth={"time": True}`."""
        read = self._read
        label, instant = read.truth(y_true, "y_true"), read.time(t, "t", timing.now())
        self._join(id, (), LABEL, label, None, None, instant, 1)

    def advance(self, t: Instant | str) -> None:
        """Move time on without an event: boundaries pass, windows empty and predictions expire."""
        if (instant := self._read.time(t, "t", timing.now())) is None:
            raise ValueError("t=None is not a time; give a datetime or epoch seconds")
        with self._counted():
            self._check_open()
            stream = self._stream
            stream.clock.advanced = later(stream.clock.advanced, instant)
            self._expire()
            self._intake.count(stream.advance(self._watermark(stream).idle()))
            self._after_events()

    # Reading

    def snapshot(self) -> list[Line]:
        """The lines that `close` would give now, with `final` false. Raises for an early doubt."""
        with self._counted():
            if not self._closed:
                self._page()
            lines = self._lines()
            self._call_back()
            return lines

    def counter_of(self, window: Any = "all", group: Values | None = None) -> Any:
        """A copy of one window's counts as a library counter, for the whole stream or the matching groups."""
        with self._counted():
            return reading.counter(*self._selection(window, group))

    def sweep_of(self, window: Any = "all", group: Values | None = None) -> ThresholdCounter:
        """A copy of the scores of the events that `counter_of` gives."""
        with self._counted():
            return reading.sweep(*self._selection(window, group))

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()

    def _selection(
        self, window: Any, group: Any
    ) -> tuple[Plan, CountersByWindow, WindowSpec, reading.Wanted]:
        plan = self._config.plan
        found, wanted = reading.window_of(plan, window), reading.wanted_of(plan, self._read, group)
        self._expire()
        self._call_back()
        stream = self._as_if_ended()
        return plan, stream.peek(self._watermark(stream).closing())[0], found, wanted

    def _lines(self) -> list[Line]:
        with self._counted():
            stream = self._as_if_ended()
            return stream.lines(*stream.peek(self._watermark(stream).closing()))

    def _table(self) -> Report:
        try:
            return reading.table(self._config.plan, self._lines())
        except Exception as error:  # debuggers and tracebacks print a monitor in any condition
            return Report("Monitor: no lines to show", [[str(error)]])

    # Ending

    def close(self) -> None:
        """Give the snapshots that are left, then the closing one, and commit. It can still be read."""
        with self._counted():
            if self._closed:
                return
            stream, self._closed = self._stream, True
            self._expire(ended=True)
            try:
                if not (refusal := self._witness.refusal()):
                    self._page(ended=True)
                    self._intake.snapshots += stream.close(self._watermark(stream).closing())
                    for warning in (
                        gate.outcome(stream.alerts, "stream").warnings if stream.counts.size else ()
                    ):
                        self._delivery.messages.warn_once(warning)
                self._stage_snapshots()
            finally:
                self._delivery.close()
            self._delivery.call_back()
            if refusal:
                raise ValueError(refusal)

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        # At exit the last commit has been made, and Python may have emptied the modules, this one too.
        if not is_exiting() and (delivery := getattr(self, "_delivery", None)) and delivery.is_live:
            with suppress(UserError):
                self._commit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    # Merging and saving

    def merge(self, other: Monitor) -> Self:
        """Add another worker's counts, in place. Windows that count events are left out, with a warning."""
        if not isinstance(other, Monitor):
            raise TypeError(f"cannot merge {type(other).__name__} into Monitor; give a Monitor")
        other = other.copy()
        with self._counted():
            self._check_open()
            origin = other.shard_origin.joined(self.shard_origin) if other.shard_origin else self.shard_origin
            config, left_out = storing.merge(self._config, self._stream, other._config, other._stream)
            self._config, self.shard_origin = config, origin
            self._start_intake(self._witness.refusal() or other._witness.refusal())
            self._delivery.committer.is_touched = True
        if left_out:
            warn(f"left out {', '.join(left_out)}: they count events, and shards share no order")
        return self

    __iadd__ = merge

    def __add__(self, other: Monitor) -> Self:
        return self.copy().merge(other)

    def __radd__(self, other: Literal[0]) -> Self:
        return self.copy() if other == 0 else NotImplemented  # sum() starts at 0

    def copy(self) -> Self:
        """The same settings, counts, waiting ids and alerts, but no callback, output, state or port."""
        twin = self.from_shard(self.to_shard())
        twin.shard_origin = self.shard_origin
        return twin

    def to_shard(self) -> Shard:
        """For `save`; not public."""
        with self._counted():
            self._expire()
            shard = storing.to_shard(self._config, self._stream, self._witness.refusal())
            if self._config.state or self._config.shard:
                shard.name = self._delivery.committer.shard
            return shard

    @classmethod
    def from_shard(cls, shard: Shard) -> Self:
        """For `load`; not public."""
        monitor = cls.__new__(cls)
        monitor._restore(shard)
        return monitor

    def __getstate__(self) -> tuple[str, Any]:
        return storing.to_text(self.to_shard()), self.shard_origin

    def __setstate__(self, state: tuple[str, Any]) -> None:
        self._restore(storing.from_text(state[0]))
        self.shard_origin = state[1]

    def _restore(self, shard: Shard) -> None:
        self._open(storing.config_of(shard))
        self._start_intake(storing.restore(shard, self._stream))

    # Counting

    def _join(self, id: Any, each: Any, side: int, *row: Any) -> None:
        if not self._config.plan.joined:
            raise ValueError(
                "the join needs the keyword truth, as in Monitor(truth={}) or truth={'wait': '7d'}"
            )
        name = self._read.id(id, "id")
        with self._delivery.lock:
            self._check_open()
            self._intake.add_half(name, each, side, *row)
            self._after_events("truth" if side == LABEL else "predictions")

    @contextmanager
    def _counted(self) -> Iterator[None]:
        """Holds the lock, with no event still waiting to be counted."""
        with self._delivery.lock:
            self._is_calm = False
            self._intake.flush()
            yield

    def _expire(self, *, ended: bool = False) -> None:
        stream = self._stream
        if stream.join:
            self._intake.count(stream.expire(ended=ended))
        if stream.lag and not self._closed:  # the stream's time goes by what has matured
            self._intake.count(stream.advance(self._watermark(stream).idle()))

    def _watermark(self, stream: Stream) -> Watermark:
        return Watermark(stream, resumable=bool(self._config.state))

    def _as_if_ended(self) -> Stream:
        """A default without a wait counts only at the end, so a reading takes that from a copy."""
        if refusal := self._witness.refusal():
            raise ValueError(refusal)
        rules = self._config.join
        monitor = self.copy() if rules.default is not None and rules.wait is None else self
        monitor._expire(ended=monitor is not self)
        return monitor._stream

    def _check_open(self) -> None:
        if self._closed:
            raise ValueError("the monitor is closed; make a new one, with the same state to carry on")

    # Delivering

    def _after_events(self, *feeds: str) -> None:
        """Rows have come from these feeds."""
        stream, delivery = self._stream, self._delivery
        delivery.committer.is_touched, self._is_calm = True, False
        self._stage_snapshots()
        if self._next_tick and time.monotonic() >= self._next_tick:
            self._intake.flush()
            if stream.judges_between_snapshots:
                delivery.stage(stream.judge(stream.status()))
            self._commit()
            self._next_tick = time.monotonic() + TICK
        delivery.stage(stream.hear(*feeds) + self._witness.alerts())
        delivery.call_back()
        self._is_calm = not (self._next_tick or self._closed or self._intake.snapshots)

    def _call_back(self) -> None:
        """A reading has counted the calls that waited, and those may have made snapshots."""
        self._stage_snapshots()
        self._delivery.call_back()

    def _stage_snapshots(self) -> None:
        if snapshots := self._intake.snapshots:
            self._intake.snapshots = []
            if not self._closed:
                self._witness.warn_if_early()
            self._delivery.stage(snapshots)

    def _page(self, *, ended: bool = False) -> None:
        """For doubts and silent feeds."""
        self._delivery.stage(self._witness.alerts(ended=ended) + self._stream.judge_feeds(timing.now()))

    def _commit(self) -> None:
        with self._counted():
            if not self._closed:
                self._expire()
                self._stage_snapshots()
                self._page()
                self._delivery.commit()
