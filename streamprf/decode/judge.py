"""When doubts are looked for: in the first rows, which refuse at once, and in all rows so far."""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from streamprf.decode.checks.base import FIRST_ROWS, Case
from streamprf.decode.checks.marks import may_be_mark
from streamprf.decode.checks.rows import too_many_rejected
from streamprf.decode.doubts import Doubt, doubts, explain
from streamprf.decode.profile import Profile
from streamprf.decode.rules import Rules
from streamprf.events import Events


class Judge:
    def __init__(self, rules: Rules, rows_before: int = 0) -> None:
        """`rows_before` were read by earlier runs with the same state."""
        self._rules, self._room = rules, FIRST_ROWS - rows_before
        self.profile, self._first = Profile(), Profile()
        self.is_early = self._room > 0  # the first rows have not all been judged
        self._rejected_rows: dict[str, deque[int]] = {}  # the latest ones' numbers, by side

    def take(self, profile: Profile, of_first: Callable[[int], Profile] | None, events: Events) -> None:
        """Some more rows of one side, and their events. `of_first` gives the profile of only so many rows."""
        for side, rows in profile.rows.items():
            if "rejected" in events.totals:
                before = events.totals["rejected"].at  # how many events came before each
                numbers = self.profile.rows[side] + before + np.arange(len(before))
                latest = self._rejected_rows.setdefault(side, deque(maxlen=FIRST_ROWS))
                latest.extend(numbers[-FIRST_ROWS:].tolist())
            room = self._room - self._first.rows[side]
            if self.is_early and room > 0:
                self._first.merge(of_first(room) if of_first and rows > room else profile)
        self.profile.merge(profile)

    def take_joined(self, events: Events) -> None:
        """What a join has made of rows that were taken before."""
        if events.size or events.repeats:
            joined = Profile()
            joined.note_joined(events, self._rules.labels.task)
            self.profile.merge(joined)
            if self.is_early:
                self._first.merge(joined)

    @property
    def rows(self) -> int:
        return self.profile.rows.total()

    @property
    def has_first_rows(self) -> bool:
        return self._first.rows["input"] >= self._room

    def early_refusal(self, *, ended: bool) -> str | None:
        """For a doubt in the first rows. Once they have all come and raised none, that stands."""
        if not self.is_early:
            return None
        refusal = explain(doubts(self._first, self._rules, ended=ended))
        self.is_early = bool(refusal) or not self.has_first_rows
        return refusal

    def refusal(self) -> str | None:
        """For a doubt in all the rows."""
        return explain(doubts(self.profile, self._rules))

    def advice(self) -> list[str]:
        """Where no row can be counted: what may be the cause."""
        return [each.text for each in self._besides_rejects()]

    def _besides_rejects(self) -> list[Doubt]:
        return [each for each in doubts(self.profile, self._rules) if each.key != "input.max_rejected"]

    def latest(self) -> list[Doubt]:
        """For a stream that goes on. Of rejected rows, only the latest count."""
        latest = Profile(causes=self.profile.causes, examples=self.profile.examples)
        for side, rows in self.profile.rows.items():
            latest.rows[side] = min(rows, FIRST_ROWS)
            latest.rejected[side] = sum(row >= rows - FIRST_ROWS for row in self._rejected_rows.get(side, ()))
        rejects = too_many_rejected(Case(latest, self._rules, ended=False))
        return self._besides_rejects() + ([rejects] if rejects else [])

    # A label that an earlier run has met may be absent from this one's rows, and that is no doubt.

    def known_labels(self) -> set[str]:
        """Those that checks ask after, as ROLE=LABEL, for a state to keep."""
        positive = self._rules.labels.pos_label
        return {
            f"{role}={'pos' if label == positive else label}"
            for role, labels in self.profile.labels.items()
            for label in labels
            if label in (positive, "0") or may_be_mark(label)
        }

    def recall_labels(self, known: Iterable[str]) -> None:
        for role, _, label in (each.partition("=") for each in known if each.startswith("y_")):
            label = (self._rules.labels.pos_label or "") if label == "pos" else label
            if label:
                self.profile.labels[role].setdefault(label, 0)
                self._first.labels[role].setdefault(label, 0)
