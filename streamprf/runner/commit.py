"""A monitor with its state and its sinks, and the order in which they commit.

1. The join's file, if there is one.
2. The state: counts, the sources' positions and what is due in each sink, in one atomic step. As a rule that
   appends a line with what has changed; now and then, and at the end, it replaces the file.
3. The sinks deliver.

A crash before 2 loses nothing, since the positions have not moved. After 2, resuming completes 3.
"""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from streamprf.aggregates import saved as saved_counts
from streamprf.config.config import Config
from streamprf.errors import UserError
from streamprf.join.pairing import Join
from streamprf.runner import guards, resume
from streamprf.runner.join_file import JoinFile
from streamprf.runner.opening import open_sinks
from streamprf.runner.pacing import Pacer
from streamprf.sinks.base import Item, Setup
from streamprf.sinks.terminal import Terminal
from streamprf.state import shards
from streamprf.state.changes import Unchanging
from streamprf.state.format import Checkpoint, Document, JoinSpan, Mark, Progress
from streamprf.state.live import LiveState
from streamprf.stream.clock import StreamClock
from streamprf.stream.outputs import Snapshot
from streamprf.stream.stream import Stream
from streamprf.timing import SECOND, Clock

# How long a run that has ended waits for its sinks: as a rule, and once it has been told to stop.
_PATIENCE, _PATIENCE_WHEN_STOPPED = 25 * SECOND, 5 * SECOND


class Committer:
    def __init__(self, config: Config, terminal: Terminal, wall: Clock, stack: ExitStack) -> None:
        """Opens or resumes the state and the sinks. `stack` closes them."""
        self._config, self._wall = config, wall
        guards.check_outputs(config)
        if config.state:
            stack.enter_context(guards.locked(config.state))
        found = resume.resume(config)
        self.shard, self._saved, self._counting, was = (
            found.shard,
            found.saved,
            found.counting,
            found.checkpoint,
        )
        join = Join(config.join, config.limits.ids) if config.plan.joined else None
        self.stream = Stream(config.plan, config.limits, StreamClock(wall, follow=config.follow), join)
        resume.restore(self.stream, found.counts, was or Progress())
        # What the sources last said. Whoever reads them updates these before each commit.
        self.sides: list[dict[str, Any]] = was.sides if was else [{} for _ in config.sides]
        self.marks: list[Mark] = found.marks
        self._sessions = found.sessions
        self.folder = was.folder if was else os.path.dirname(config.state or "")
        self._state = LiveState(Path(config.state)) if config.state else None
        self._has_ended = False
        self._knows_changes = False  # they have been noted since the commit that the file ends with
        self._join_file: JoinFile | None = None
        if config.state and join:
            path, span = Path(guards.join_path(config.state)), was.journal if was else JoinSpan()
            self._join_file = stack.enter_context(
                closing(JoinFile(path, self.shard, span, join.ledger, terminal.warn_once))
            )
        setup = Setup(config, self.shard, was.outlets if was else None, terminal)
        self._sinks = open_sinks(setup, stack)
        self.pacer = Pacer(self._sinks, self.stream)
        self.is_live = bool(config.state) or any(sink.is_live for sink in self._sinks)
        self._deliver(recovering=True)

    @property
    def staged(self) -> int:
        """The bytes that wait for the next commit."""
        return sum(sink.staged for sink in self._sinks)

    @property
    def has_new_ids(self) -> bool:
        """Whether the join differs from its file."""
        join = self.stream.join
        return bool(join and (join.ledger.changed or join.ledger.forgotten))

    def stage(self, item: Item) -> None:
        for sink in self._sinks:
            sink.stage(item)
        for event in item.alerts if isinstance(item, Snapshot) else ():
            self.stage(event)

    def commit(self) -> None:
        due = {sink.key: sink.prepare() for sink in self._sinks if sink.key}
        if self._state:
            self._save(self._state, due)
        self._deliver()

    def settle(self) -> None:
        """Save that the outputs are complete, so that moving one away cannot repeat its last lines."""
        is_untidy = self._has_ended and self._state and self._state.appended
        if sum(sink.poll() for sink in self._sinks) or self._unsettled or is_untidy:
            self.commit()

    def drain(self, is_stopped: Callable[[], bool] = bool) -> None:
        """At the end, wait a while for the sinks that send in the background.

        `settle` saves the result, and leaves the state as a single document.
        """
        self._has_ended, started = True, self._wall.monotonic()
        while any(sink.is_sending for sink in self._sinks):
            if self._wall.monotonic() - started > (_PATIENCE_WHEN_STOPPED if is_stopped() else _PATIENCE):
                break
            for sink in self._sinks:
                sink.poll()
            time.sleep(0.01)
        for sink in self._sinks:
            sink.give_up()

    def abandon(self, *, with_rejects: bool = False) -> None:
        for sink in self._sinks:
            sink.abandon(with_rejects=with_rejects)

    def _deliver(self, *, recovering: bool = False) -> None:
        self._unsettled = sum(sink.deliver(recovering=recovering) for sink in self._sinks) > 0

    def _save(self, state: LiveState, due: dict[str, Any]) -> None:
        span = self._join_file.write() if self._join_file else JoinSpan()
        self._saved, stream = shards.stamp(after=self._saved), self.stream
        knew, self._knows_changes = self._knows_changes and stream.counts.total is not None, False
        appends = knew and not self._has_ended and state.can_append()
        place = resume.progress_of(stream, with_alerts=stream.alerts.changed or not appends)
        place |= {"folder": self.folder, "sides": self.sides, "outlets": due, "journal": span}
        parts = {
            ("shards", 0, "saved"): self._saved,
            ("shards", 0, "run", "files"): Unchanging(self.marks),
            **saved_counts.small_parts(stream.counts),
            **{("checkpoint", name): value for name, value in place.items()},
        }
        try:
            if appends:
                state.append(saved_counts.changes(stream.counts), parts)
            else:
                shard = resume.shard_of(stream, self._counting, self.marks, self.shard, self._saved)
                shard.sessions = self._sessions
                state.write(Document([shard], Checkpoint(**place)), parts)
        except OSError as error:
            raise UserError(
                f"cannot write {self._config.state}: {error.strerror}; mend that and run again, "
                "which carries on from the last commit"
            ) from None
        stream.counts.note_changes()
        stream.alerts.changed, self._knows_changes = False, True
        if self._join_file:
            self._join_file.prune()
