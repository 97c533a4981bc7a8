"""What a run holds, and the order in which it commits.

1. The join's journal, if there is one.
2. The state: counts, offsets and the bytes that are due in each output, in one atomic file.
3. Those bytes, appended to the outputs.

A crash before 2 loses nothing, since the offsets have not moved. After 2, resuming completes 3.
"""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from streamprf.config.config import Config
from streamprf.errors import UserError
from streamprf.monitor import saved as saved_counts
from streamprf.monitor.alerts import Alerts
from streamprf.monitor.engine import Engine
from streamprf.monitor.join.ledger import Ledger
from streamprf.monitor.join.pairing import Join
from streamprf.monitor.plan import WHOLE
from streamprf.runner import guards, resume
from streamprf.runner.delivery import Delivery
from streamprf.runner.diagnostics import Diagnostics
from streamprf.runner.join_file import JoinFile
from streamprf.runner.throttle import Clock
from streamprf.sinks.terminal import Terminal
from streamprf.sources.files.source import FileSource
from streamprf.state import codec, document, shards
from streamprf.state.atomic import replace_file
from streamprf.state.format import Checkpoint, Document, JoinSpan, SavedRun, SavedSide, Shard


@dataclass
class Intake:
    """The predictions' logs, or the truth's."""

    logs: FileSource
    accounts: Diagnostics
    is_truth: bool

    def is_untimed(self) -> bool:
        """Whether rows have been read, and none had a time."""
        return bool(self.accounts.seen) and "time" not in self.accounts.seen


class Session:
    def __init__(self, config: Config, terminal: Terminal, stack: ExitStack) -> None:
        """Opens or resumes everything. `stack` closes it."""
        self.config, self.terminal = config, terminal
        guards.check_paths(config)
        if config.state:
            guards.check_writable(config.state)
            stack.enter_context(guards.locked(config.state))
        self._shard, self._saved, counts, was = resume.resume(config)
        counts.scored |= "score" in config.predictions.rules.wanted.named
        alerts = Alerts(config.plan, was.firing, was.lead) if was else None
        self.engine = Engine(counts, config.limits, alerts)
        self.clock = Clock(follow=config.follow, ran_on=was.ran_on if was else 0)
        self.intakes = []
        for side, saved in zip(config.sides, was.sides if was else [SavedSide(), SavedSide()], strict=False):
            logs = FileSource(side.patterns, side.rules, saved.trails, terminal.warn)
            stack.callback(logs.close)
            self.intakes.append(
                Intake(logs, Diagnostics(side.rules, saved.seen, terminal), side is config.truth)
            )
        self.timekeeper = self.intakes[config.sides.index(config.timekeeper)]
        self.join: Join | None = None
        self._journal: JoinFile | None = None
        if config.truth:
            self.join = Join(
                Ledger(), wait=config.wait, most_ids=config.limits.ids, label_time=self.by_label_time
            )
            if config.state:
                path = Path(guards.journal_path(config.state))
                self._journal = JoinFile(
                    path, self._shard, was.journal if was else JoinSpan(), self.join.ledger
                )
                stack.callback(self._journal.close)
        self.delivery = Delivery(config, was.outlets if was else None, terminal)
        stack.callback(self.delivery.close)
        self._owes = self.delivery.flush(recovering=True)  # the state names bytes that are written by now

    @property
    def by_label_time(self) -> bool:
        """Whether events take their labels' times. A backlog's pairs then complete in no order of time."""
        return self.timekeeper.is_truth

    def unread(self) -> int:
        return sum(intake.logs.unread() for intake in self.intakes)

    def commit(self) -> None:
        self._save()
        changes, self.engine.alert_changes = self.engine.alert_changes, []
        self._owes = self.delivery.flush()
        for change in changes:
            self.terminal.say(change)

    def settle(self) -> None:
        """Save that the outputs are complete, so that moving one away cannot repeat its last lines."""
        if self._owes:
            self.commit()

    def _save(self) -> None:
        config, counts = self.config, self.engine.counts
        outlets = self.delivery.prepare()
        if config.state is None:
            return
        span = self._journal.write() if self._journal else JoinSpan()
        sides = [SavedSide(each.logs.saved(), sorted(each.accounts.seen)) for each in self.intakes]
        run = SavedRun(config.counting, config.plan, saved_counts.encode(counts), resume.file_marks(sides))
        self._saved = shards.stamp(after=self._saved)
        shard = Shard(self._shard, self._saved, codec.encode(counts.lifetime()[WHOLE]), run=run)
        folder, alerts = os.path.dirname(config.state), self.engine.alerts
        place = Checkpoint(folder, sides, outlets, list(alerts.firing), span, alerts.lead, self.clock.ran_on)
        try:
            replace_file(Path(config.state), document.to_text(Document([shard], place)).encode(), token="new")
        except OSError as error:
            raise UserError(
                f"cannot write {config.state}: {error.strerror}; mend that and run again, "
                "which carries on from the last commit"
            ) from None
        if self._journal:
            self._journal.prune()
