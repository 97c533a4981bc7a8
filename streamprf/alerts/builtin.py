"""The verdicts that go by no score: on a silent feed, on a doubt, and on a rule that was removed."""

from collections.abc import Iterable, Mapping

from streamprf.alerts.events import Finding, Verdict
from streamprf.state.format import Firing, SavedRule, SavedSilence
from streamprf.timing import SECOND, format_duration

DOUBT = "doubt"  # the name of the alert that needs no rule
_CLEAN_ROWS = 1000  # end a doubt, so that one near its limit does not come and go

Judged = tuple[Verdict, Finding]


def silence(rule: SavedSilence, span: int) -> Judged:
    """For a feed whose last row came so long ago."""
    rows, more = "label" if rule.feed == "truth" else "prediction", {"feed": rule.feed}
    if span < rule.silent_for:
        return "recovered", Finding(f"{rows}s are coming again", more=more)
    words = f"no {rows} has come for {format_duration(max(span // SECOND * SECOND, rule.silent_for))}"
    return "firing", Finding(words, value=span / SECOND, more=more)


def removal(alert: Firing, rule: SavedRule | None) -> Judged:
    more = None if alert.label is None else {"class": alert.label}
    metric, window = (rule.metric, rule.window) if rule else (None, None)
    return "rule removed", Finding("its rule is no longer in the config", metric, window, more=more)


class Doubts:
    def __init__(self) -> None:
        self._last_seen: dict[str, int] = {}  # how many rows had been judged when each key was last in doubt

    def verdicts(self, doubts: Mapping[str, str], told: Iterable[str], rows: int) -> dict[str, Judged]:
        self._last_seen |= dict.fromkeys(doubts, rows)
        found: dict[str, Judged] = {
            key: ("recovered", Finding(f"the rows raise no more doubt about {key}", more={"key": key}))
            for key in told
            if rows - self._last_seen.get(key, 0) >= _CLEAN_ROWS
        }
        for key, text in doubts.items():
            found[key] = "firing", Finding(text if key in text else f"{text}; see {key}", more={"key": key})
        return found
