"""What a run of some config would make of the rows in memory."""

from dataclasses import dataclass

from streamprf.cli.init.logs import Logs
from streamprf.config.config import Config
from streamprf.config.reading import Side
from streamprf.decode.doubts import Doubt, doubts
from streamprf.decode.profile import Profile
from streamprf.decode.signs import Sign
from streamprf.events import Events
from streamprf.join.ledger import LABEL, PREDICTION
from streamprf.join.pairing import Join
from streamprf.timing import END


@dataclass
class Trial:
    config: Config
    events: Events  # with a truth apart, the pairs that the first rows of both logs make
    profile: Profile
    ids: list[str]  # of all the predictions, in a join
    escaped: str = "input"  # the log whose quotes a doubt about escapes would mean

    @property
    def doubts(self) -> list[Doubt]:
        found = doubts(self.profile, self.config.predictions.rules)
        return [
            each._replace(key=f"{self.escaped}.escape") if each.key == "input.escape" else each
            for each in found
        ]

    @property
    def is_newest_first(self) -> bool:
        return self.profile.signs[Sign.EARLIER] > self.profile.signs[Sign.LATER]


def try_config(config: Config, logs: Logs) -> Trial:
    profile = Profile()
    events = _read(config.predictions, logs, profile)
    if config.truth is None:
        return Trial(config, events, profile, [])
    escaped = "input" if profile.signs[Sign.ESCAPED] else "truth"
    labels = _read(config.truth, logs, profile)
    if not events.size or not labels.size:
        return Trial(config, Events(), profile, [], escaped)
    join, ids = (
        Join(config.join._replace(default=None, wait=None, timed_labels=False), END),
        events.ids.to_pylist(),
    )
    profile.note_joined(join.add(labels, LABEL, 0), config.plan.task)
    profile.note_joined(pairs := join.add(events, PREDICTION, 0), config.plan.task)
    return Trial(config, pairs, profile, ids, escaped)


def _read(side: Side, logs: Logs, profile: Profile) -> Events:
    log, rules = logs.of(side), side.rules
    reading = log.read(rules)
    profile.merge(reading.profile)
    profile.signs[Sign.ESCAPED] += logs.escaped_rows(side)
    prose = 0 if rules.where else len(log.prose)  # `where` ignores it
    profile.signs[Sign.NO_RECORD] += prose
    profile.rows[rules.side] += prose + log.broken
    profile.note_rejects(
        rules.side, ["the line is no record"] * prose + ["the record is damaged"] * log.broken
    )
    return reading.events
