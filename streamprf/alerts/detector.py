"""A sequential test that a share of successes has fallen below a floor: a Shiryaev-Roberts mixture.

For each of several odds ratios, it sums the likelihood ratios of all the trials at which the odds of a
failure might have risen by that much. While the share is at or above the floor, the mean of those sums grows
by at most 1 a trial on average. So it takes `budget` trials, on average, to reach `budget`.
"""

import math
from collections.abc import Callable
from typing import Self

from streamprf.state.format import Moment, Onset, SavedDetector

_ODDS_RATIOS = (1.25, 1.5, 2, 3, 5, 10)
_TRIALS_BEFORE_A_FLOOR = 500  # with fewer, a lucky start in one of many small groups would set it too high
_STANDARD_ERRORS = 2.5
_LOG_OF_NOTHING = -1000.0  # JSON has no infinity

Floor = Callable[[float | None], float | None]  # from the level learnt so far, if any


class Detector:
    def __init__(self) -> None:
        self.successes = self.failures = 0
        self.level: float | None = None  # the highest that the share has surely been
        self.firing = False
        self.onset: Onset | None = None  # of the present incident, or of the last
        self._log_sums = [_LOG_OF_NOTHING] * len(_ODDS_RATIOS)
        # A CUSUM for each ratio. Where the highest last stood at 0 is the likeliest start of a change.
        self._cusums = [0.0] * len(_ODDS_RATIOS)
        self._starts: list[Onset | None] = [None] * len(_ODDS_RATIOS)

    def step(self, successes: int, failures: int, start: Moment, floor_of: Floor, budget: float) -> None:
        """Judge the trials that have come since `start`."""
        if not successes + failures:
            return
        if (floor := floor_of(self.level)) is not None and floor > 0:
            self._weigh(successes + failures, failures, floor, Onset(start, self.successes, self.failures))
            self._decide(budget)
        self.successes += successes
        self.failures += failures
        self._learn()

    def share_since_onset(self) -> float:
        assert self.onset is not None
        successes, failures = self.successes - self.onset.successes, self.failures - self.onset.failures
        return successes / (successes + failures)

    def _weigh(self, trials: int, failures: int, floor: float, start: Onset) -> None:
        log_trials = math.log(trials)
        for at, ratio in enumerate(_ODDS_RATIOS):
            log_ratio = failures * math.log(ratio) - trials * math.log(floor + ratio * (1 - floor))
            self._log_sums[at] = _log_of_sum(self._log_sums[at], log_trials) + log_ratio
            if self._cusums[at] <= 0:
                self._cusums[at], self._starts[at] = 0.0, start
            self._cusums[at] += log_ratio

    def _decide(self, budget: float) -> None:
        top = max(self._log_sums)
        log_mean = top + math.log(sum(math.exp(each - top) for each in self._log_sums) / len(_ODDS_RATIOS))
        if (excess := log_mean - math.log(budget)) >= 0:
            # Evidence beyond the budget is dropped, so that a long incident clears as soon as a short one.
            self._log_sums = [each - excess for each in self._log_sums]
            # The sums also grow with time alone, so a floor near 1 would page for a perfect score.
            if not self.firing and max(self._cusums) > 0:
                self.firing, self.onset = True, self._starts[self._cusums.index(max(self._cusums))]
        elif self.firing and log_mean < math.log(max(budget / 1000, math.sqrt(budget))):
            self.firing, self._cusums = False, [0.0] * len(_ODDS_RATIOS)

    def _learn(self) -> None:
        if (trials := self.successes + self.failures) >= _TRIALS_BEFORE_A_FLOOR:
            share = (self.successes + 2) / (trials + 4)
            least = share - _STANDARD_ERRORS * math.sqrt(share * (1 - share) / (trials + 4))
            self.level = max(least, self.level or 0.0)

    def to_saved(self) -> SavedDetector:
        lists = self._log_sums.copy(), self._cusums.copy(), self._starts.copy()
        return SavedDetector(self.successes, self.failures, self.level, self.firing, self.onset, *lists)

    @classmethod
    def from_saved(cls, saved: SavedDetector) -> Self:
        if not len(saved.log_sums) == len(saved.cusums) == len(saved.starts) == len(_ODDS_RATIOS):
            raise ValueError("a sequential rule's evidence is incomplete")
        it = cls()
        it.successes, it.failures, it.level = saved.successes, saved.failures, saved.level
        it.firing, it.onset = saved.firing, saved.onset
        it._log_sums, it._cusums, it._starts = saved.log_sums.copy(), saved.cusums.copy(), saved.starts.copy()
        return it


def _log_of_sum(one: float, other: float) -> float:
    return max(one, other) + math.log1p(math.exp(-abs(one - other)))
