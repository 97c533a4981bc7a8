"""Hold a monitor's events against its settings, with the checks that a run holds a log to."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from streamprf.alerts.events import AlertEvent
from streamprf.counters.batch import Array
from streamprf.decode.checks.base import FIRST_ROWS, Doubt
from streamprf.decode.profile import Profile
from streamprf.decode.roles import CHALLENGER_PREDICTION
from streamprf.decode.rules import Rules
from streamprf.events import NO_TIME, Changes, Events
from streamprf.monitor.arguments import Arguments
from streamprf.runner.doubting import Doubter
from streamprf.stream.stream import Stream

_NO_PREDICTION = "the prediction is missing; if None is a class, give it as text and name it in labels"


class Witness:
    """It takes events whose labels are still text. Those for the join have only one of the two."""

    def __init__(self, rules: Rules, stream: Stream, read: Arguments, warn: Callable[[str], None]) -> None:
        self._rules, self._read, self._warn = rules, read, warn
        self._doubter = Doubter(rules, stream)
        self.judge = self._doubter.judge
        self.standing: str | None = None  # a refusal that no further event can lift
        # Small batches wait, since judging one costs as much as judging a large one.
        self._waiting: list[Events] = []
        self._size = 0
        self._rejected: list[int] = []  # for each rejected event, how many waited before it
        self._told: set[str] = set()

    def take(self, events: Events) -> None:
        if events.size >= FIRST_ROWS:
            self._judge_waiting()
        if "rejected" in events.totals:
            self._rejected += (self._size + events.totals["rejected"].at).tolist()
        self._waiting.append(replace(events, each=None))
        self._size += events.size
        if self._size + len(self._rejected) >= FIRST_ROWS:
            self._judge_waiting()
            if self.judge.has_first_rows and not self.standing:
                self.standing = self.judge.early_refusal(ended=False)

    def refusal(self) -> str | None:
        """For a doubt in the first events."""
        if self.standing or not self.judge.is_early:
            return self.standing
        self._judge_waiting()
        return self.judge.early_refusal(ended=not self.judge.has_first_rows)

    def warn_if_early(self) -> None:
        """Periodic snapshots go out regardless, so their reader must hear of a doubt soon.

        A look costs several snapshots, so it waits until the events have grown by a tenth.
        """
        has_grown = self._size + len(self._rejected) >= self.judge.rows / 10
        if self.judge.is_early and has_grown and self.refusal():
            self._tell(self.judge.latest())

    def alerts(self, *, ended: bool = False) -> list[AlertEvent]:
        """Those that doubts start or end, if it is time to look again. Each doubt is a warning once."""
        if ended:
            self._judge_waiting()
        elif not self._doubter.is_due:
            return []
        events = self._doubter.look()
        self._tell(self._doubter.doubts, with_advice=ended)
        return events

    def _tell(self, doubts: list[Doubt], *, with_advice: bool = False) -> None:
        for doubt in doubts:
            if (doubt.firm or with_advice) and doubt.key not in self._told:
                self._told.add(doubt.key)
                self._warn(doubt.text)

    def _judge_waiting(self) -> None:
        events, rejected = Events.chained(self._waiting), np.array(self._rejected, np.int64)
        self._waiting, self._size, self._rejected = [], 0, []
        if events.prediction is not None and (is_label := events.prediction.missing()).any():
            self._judge_side("truth", events[np.flatnonzero(is_label)], rejected[:0])
            events = events[np.flatnonzero(~is_label)]
        self._judge_side("input", events, rejected)

    def _judge_side(self, side: str, events: Events, rejected: Array) -> None:
        profile_of_first = partial(self._profile, side, events, rejected)
        events.totals = {"rejected": Changes.each(rejected)}
        self.judge.take(profile_of_first(events.size + len(rejected)), profile_of_first, events)

    def _profile(self, side: str, events: Events, rejected: Array, count: int) -> Profile:
        """Of the first `count` events, among which the rejected ones count too."""
        profile, rejects = Profile(), int(np.count_nonzero(rejected + np.arange(len(rejected)) < count))
        events = events[: count - rejects]
        profile.rows[side] = events.size + rejects
        profile.note_rejects(side, [_NO_PREDICTION] * rejects)
        if events.truth is None or events.prediction is None:
            return profile
        profile.note_labels("y_true", events.truth)
        if self._rules.labels.task == "binary":
            self._note_binary(profile, events)
        else:
            profile.note_labels("y_pred", events.prediction)
        if self._rules.labels.task == "multilabel":  # a set is what the caller has made of its labels
            columns = {"y_true": events.truth, "y_pred": events.prediction}
            profile.with_sets = {
                role for role, column in columns.items() if any(len(each or ()) > 1 for each in column.values)
            }
        if events.time is not None and side == "input":
            profile.note_times(events.time[events.time != NO_TIME])
        return profile

    def _note_binary(self, profile: Profile, events: Events) -> None:
        assert events.truth is not None and events.prediction is not None
        models = events.prediction.map(lambda each: each if isinstance(each, tuple) else (each, None))
        profile.note_labels("y_pred", models.map(lambda pair: pair[0]))
        profile.note_labels(CHALLENGER_PREDICTION, models.map(lambda pair: pair[1]))
        if events.score is not None:
            profile.note_scores(events.score)
            if self._read.has_decisions:
                profile.note_decisions(events)
        profile.note_outcomes(events)
