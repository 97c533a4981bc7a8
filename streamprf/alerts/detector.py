"""Sequential tests that a share of successes has fallen below a floor: Shiryaev-Roberts mixtures.

For each of several odds ratios, a test sums the likelihood ratios of all the trials at which the odds of a
failure might have risen by that much. While the share is at or above the floor, the mean of those sums grows
by at most 1 a trial on average. So it takes `budget` trials, on average, to reach `budget`.
"""

import numpy as np

from streamprf.counters.batch import Array
from streamprf.events import NO_TIME
from streamprf.state.format import Moment, Onset, SavedDetector

ODDS_RATIOS = np.array([1.25, 1.5, 2, 3, 5, 10])
_TRIALS_BEFORE_A_FLOOR = 500  # with fewer, a lucky start in one of many small groups would set it too high
_STANDARD_ERRORS = 2.5
_LOG_OF_NOTHING = -1000.0  # JSON has no infinity
_NO_ONSET = NO_TIME, -1, 0, 0  # an onset is its time, its events, and the successes and failures before it


class Detectors:
    """One test in each row of these arrays."""

    def __init__(self) -> None:
        ratios = len(ODDS_RATIOS)
        self.trials = np.zeros((0, 2), np.int64)  # successes and failures
        self.level = np.zeros(0)  # the highest that the share has surely been; NaN at first
        self.firing = np.zeros(0, bool)
        self.last_trial = np.zeros(0, np.int64)  # the stream's events at the last step that brought one
        self._onset = np.zeros((0, 4), np.int64)  # of the present incident, or of the last
        self._log_sums = np.zeros((0, ratios))
        # A CUSUM for each ratio. Where the highest last stood at 0 is the likeliest start of a change.
        self._cusums, self._starts = np.zeros((0, ratios)), np.zeros((0, ratios, 4), np.int64)

    def grow_to(self, size: int) -> None:
        self.trials, self.level = grown(self.trials, size, 0), grown(self.level, size, np.nan)
        self.firing, self._onset = grown(self.firing, size, False), grown(self._onset, size, _NO_ONSET)
        self.last_trial = grown(self.last_trial, size, 0)
        self._log_sums = grown(self._log_sums, size, _LOG_OF_NOTHING)
        self._cusums, self._starts = grown(self._cusums, size, 0), grown(self._starts, size, _NO_ONSET)

    def step(self, rows: Array, trials: Array, start: Moment, floors: Array, budget: float) -> None:
        """Judge the trials that have come since `start`, one at least for each row. A floor may be NaN."""
        if (has_floor := floors > 0).any():
            self._weigh(rows[has_floor], trials[has_floor], floors[has_floor, None], start)
            self._decide(rows[has_floor], budget)
        self.trials[rows] += trials
        self._learn(rows)

    def onset(self, row: int) -> Onset | None:
        return _as_onset(self._onset[row].tolist())

    def points(self, row: int) -> set[int]:
        """How many trials came before its onset while it fires, and before each place that may become one."""
        starts = self._starts[row, self._cusums[row] > 0].tolist()
        starts += [self._onset[row].tolist()] if self.firing[row] else []
        return {successes + failures for _, _, successes, failures in starts}

    def _weigh(self, rows: Array, trials: Array, floors: Array, start: Moment) -> None:
        size, failures = trials.sum(1, keepdims=True), trials[:, 1:]
        log_ratios = failures * np.log(ODDS_RATIOS) - size * np.log(floors + ODDS_RATIOS * (1 - floors))
        self._log_sums[rows] = np.logaddexp(self._log_sums[rows], np.log(size)) + log_ratios
        cusums = self._cusums[rows]
        at, ratios = np.nonzero(cusums <= 0)
        self._starts[rows[at], ratios, :2] = _as_numbers(Onset(start, 0, 0))[:2]
        self._starts[rows[at], ratios, 2:] = self.trials[rows[at]]
        self._cusums[rows] = np.maximum(cusums, 0) + log_ratios

    def _decide(self, rows: Array, budget: float) -> None:
        log_mean = np.logaddexp.reduce(self._log_sums[rows], 1) - np.log(len(ODDS_RATIOS))
        excess, was_firing = log_mean - np.log(budget), self.firing[rows]
        # Evidence beyond the budget is dropped, so that a long incident clears as soon as a short one.
        self._log_sums[rows] -= np.maximum(excess, 0)[:, None]
        # The sums also grow with time alone, so a floor near 1 would page for a perfect score.
        starting = rows[(excess >= 0) & ~was_firing & (self._cusums[rows].max(1) > 0)]
        ending = rows[was_firing & (log_mean < np.log(max(budget / 1000, budget**0.5)))]
        if len(starting) or len(ending):
            self._onset[starting] = self._starts[starting, self._cusums[starting].argmax(1)]
            self.firing[starting], self.firing[ending], self._cusums[ending] = True, False, 0

    def _learn(self, rows: Array) -> None:
        size = self.trials[rows].sum(1)
        share = (self.trials[rows, 0] + 2) / (size + 4)
        least = np.maximum(share - _STANDARD_ERRORS * np.sqrt(share * (1 - share) / (size + 4)), 0)
        self.level[rows] = np.fmax(self.level[rows], np.where(size >= _TRIALS_BEFORE_A_FLOOR, least, np.nan))

    def to_saved(self, row: int) -> SavedDetector:
        successes, failures = self.trials[row].tolist()
        level = None if np.isnan(self.level[row]) else float(self.level[row])
        starts = list(map(_as_onset, self._starts[row].tolist()))
        log_sums, cusums = self._log_sums[row].tolist(), self._cusums[row].tolist()
        firing, onset, last_trial = bool(self.firing[row]), self.onset(row), int(self.last_trial[row])
        return SavedDetector(successes, failures, level, firing, onset, log_sums, cusums, starts, last_trial)

    def restore(self, row: int, saved: SavedDetector) -> None:
        if not len(saved.log_sums) == len(saved.cusums) == len(saved.starts) == len(ODDS_RATIOS):
            raise ValueError("a sequential rule's evidence is incomplete")
        self.trials[row], self.firing[row] = (saved.successes, saved.failures), saved.firing
        self.last_trial[row] = saved.last_trial
        self.level[row] = np.nan if saved.level is None else saved.level
        self._onset[row], self._starts[row] = _as_numbers(saved.onset), list(map(_as_numbers, saved.starts))
        self._log_sums[row], self._cusums[row] = saved.log_sums, saved.cusums


def grown(array: Array, size: int, blank: object) -> Array:
    """With blank rows up to this size."""
    return np.concatenate([array, np.full((size - len(array), *array.shape[1:]), blank, array.dtype)])


def _as_numbers(onset: Onset | None) -> tuple[int, int, int, int]:
    if onset is None:
        return _NO_ONSET
    time = NO_TIME if onset.moment.time is None else onset.moment.time
    return time, onset.moment.events, onset.successes, onset.failures


def _as_onset(numbers: list[int]) -> Onset | None:
    time, events, successes, failures = numbers
    return (
        None if events < 0 else Onset(Moment(None if time == NO_TIME else time, events), successes, failures)
    )
