"""The keys under `truth` that say how to pair. docs/labels.md gives the rules."""

from typing import Any, Literal, NamedTuple


class JoinRules(NamedTuple):
    wait: int | None  # microseconds
    timed_labels: bool
    default: Any  # the truth of a prediction that gets none, as events hold it; None if unset
    corrects: bool
    for_each: tuple[str, ...]
    is_live: bool  # more labels may come: in a follow, a `Monitor` or a run with a state
    # What becomes of each prediction as it comes: in a binary task it is totalled, or is an event itself.
    predictions: Literal["totalled", "counted"] | None = None

    @property
    def defaults(self) -> bool:
        return self.default is not None

    @property
    def label_time(self) -> bool:
        """Whether a pair takes its label's time."""
        return self.timed_labels and not self.defaults

    @property
    def lag(self) -> int:
        """How far the stream's time runs behind the predictions', at least."""
        return (self.wait or 0) if self.defaults else 0

    @property
    def waits_for_labels(self) -> bool:
        """Whether a prediction matures only once it, or one that is no older, has got a label."""
        return bool(self.lag) and self.is_live
