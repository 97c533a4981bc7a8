"""Whether a run or a merge passes its rules, and what to say of them at its end."""

from itertools import islice
from typing import Literal, NamedTuple

from streamprf.alerts.builtin import DOUBT
from streamprf.alerts.tracker import Alerts

_MOST_NAMED = 10


class Outcome(NamedTuple):
    failures: list[str]  # each is a reason for exit 3
    warnings: list[str]


def outcome(alerts: Alerts, of: Literal["gate", "merge", "stream"]) -> Outcome:
    """A rule that has judged nothing fails a gate. A stream, which follows or resumes, may yet give it more.

    A merge is a gate, except for the rules that need periodic snapshots, of which it has none.
    """
    found = Outcome([], [])
    for watch, idle in alerts.idle():
        if of == "stream" and idle.is_of_this_run:
            continue
        can_judge = of == "gate" or (of == "merge" and not watch.is_steady)
        (found.failures if idle.is_blind and can_judge else found.warnings).append(idle.reason)
    if of != "stream":
        found.warnings.extend(islice(alerts.unjudged(), _MOST_NAMED))
    if firing := [alerts.describe(each) for each in alerts.firing if each.name != DOUBT]:
        more = f", and {len(firing) - _MOST_NAMED:,} more" if len(firing) > _MOST_NAMED else ""
        found.failures.append(f"firing at the end: {', '.join(firing[:_MOST_NAMED])}{more}")
    return found
