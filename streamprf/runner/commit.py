"""A stream with its state and its sinks, and the order in which they commit.

1. The state: counts, waiting ids, the sources' positions and what is due in each sink, in one atomic step. As
   a rule that appends a line with what has changed; now and then it compacts the file.
2. The sinks deliver.

A crash before 1 loses nothing, since the positions have not moved. After 1, resuming completes 2.
"""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from streamprf.aggregates import saved as saved_counts
from streamprf.aggregates.plan import ALL
from streamprf.config.config import Config
from streamprf.errors import UserError
from streamprf.join import saved as saved_join
from streamprf.join.pairing import Join
from streamprf.runner import guards, locks, resume, saved
from streamprf.runner.opening import open_sinks
from streamprf.runner.pacing import Pacer
from streamprf.runner.resume import Run
from streamprf.sinks.base import Item, Setup
from streamprf.sinks.ownership import private_mode
from streamprf.sinks.terminal import Terminal
from streamprf.state import codec, shards
from streamprf.state.format import IdBlock, Mark, Progress, SavedRun, Shard
from streamprf.state.live import Commit, LiveState
from streamprf.state.released import join_file
from streamprf.stream.clock import StreamClock
from streamprf.stream.outputs import Snapshot
from streamprf.stream.stream import Stream
from streamprf.timing import SECOND, Clock

# How long a run that has ended waits for its sinks: as a rule, and once it has been told to stop.
_PATIENCE, _PATIENCE_WHEN_STOPPED = 25 * SECOND, 5 * SECOND


class Committer:
    def __init__(self, config: Config, terminal: Terminal, wall: Clock, stack: ExitStack) -> None:
        """Opens or resumes the state and the sinks. `stack` closes them."""
        self._config, self._terminal, self._wall = config, terminal, wall
        guards.check_outputs(config)
        if config.state:
            locks.lock(config.state, stack)
        join = Join(config.join, config.limits.ids) if config.plan.joined else None
        self._run = run = resume.resume(config, join)
        self.shard, was = run.shard, run.checkpoint
        self.stream = Stream(config.plan, config.limits, StreamClock(wall, follow=config.follow), join)
        saved.restore(self.stream, run.counts, was or Progress())
        # What the sources last said. Whoever reads them updates these before each commit.
        self.sides: list[dict[str, Any]] = was.sides if was else [{} for _ in config.sides]
        self.marks: list[Mark] = run.marks
        self.folder = was.folder if was else os.path.dirname(config.state or "")
        self._state = open_state(config, config.state) if config.state else None
        self.is_touched = False  # since the last commit; whoever feeds the stream sets it
        self._has_ended = False
        if self._state and was:
            self._state.carry_on()
        if self._state and join:
            join.ledger.note_changes()
        self._sinks = open_sinks(Setup(config, run.shard, was.outlets if was else None, terminal), stack)
        self.pacer = Pacer(self._sinks, self.stream)
        self.is_live = bool(config.state) or any(sink.is_live for sink in self._sinks)
        self._deliver(recovering=True)

    @property
    def staged(self) -> int:
        """The bytes that wait for the next commit."""
        return sum(sink.staged for sink in self._sinks)

    @property
    def has_changes(self) -> bool:
        """Since the last commit."""
        join = self.stream.join
        return self.is_touched or bool(join and (join.ledger.changed or join.ledger.forgotten))

    def warn(self) -> None:
        """Give the stream's new warnings."""
        for warning in self.stream.take_warnings():
            self._terminal.warn_once(warning)

    def stage(self, items: Iterable[Item]) -> None:
        for item in items:
            self.is_touched = True
            for sink in self._sinks:
                sink.stage(item)
            if isinstance(item, Snapshot):
                self.stage(item.alerts)

    def commit(self) -> None:
        due = {sink.key: sink.prepare() for sink in self._sinks if sink.key}
        if self._state:
            self._save(self._state, due)
        self._deliver()
        self.is_touched = False

    def settle(self) -> None:
        """Commit what has changed, or that the outputs are complete: then moving one away repeats nothing."""
        is_untidy = self._has_ended and self._state and self._state.appended and self._has_few_ids
        have_sent = [sink.poll() for sink in self._sinks]
        if any(have_sent) or self.has_changes or self._unsettled or is_untidy:
            self.commit()

    def drain(self, is_stopped: Callable[[], bool] = bool) -> None:
        """At the end, wait a while for the sinks that send in the background.

        `settle` saves the result, and leaves the state compacted unless it holds many ids.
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
        have_sent = [sink.deliver(recovering=recovering) for sink in self._sinks]
        self._unsettled = any(have_sent)

    @property
    def _has_few_ids(self) -> bool:
        join = self.stream.join
        return not join or len(join.ledger) <= saved_join.BLOCK_IDS

    def _save(self, state: LiveState, due: dict[str, Any]) -> None:
        stream = self.stream
        is_first_or_last = self._has_ended or not stream.counts.notes_changes
        appends = state.can_append() and not (is_first_or_last and self._has_few_ids)
        place = saved.progress_of(stream, with_alerts=stream.alerts.changed or not appends)
        place |= {"folder": self.folder, "sides": self.sides, "outlets": due}
        run = self._run._replace(counts=stream.counts, marks=self.marks)
        try:
            save(state, run, stream.join, place, appends=appends)
        except OSError as error:
            raise UserError(
                f"cannot write {self._config.state}: {error.strerror}; mend that and run again, "
                "which carries on from the last commit"
            ) from None
        stream.counts.note_changes()
        stream.alerts.changed = False
        if stream.join:
            stream.join.ledger.note_changes()


def open_state(config: Config, path: str) -> LiveState:
    return LiveState(Path(path), partial(private_mode, config))


def save(state: LiveState, run: Run, join: Join | None, place: dict[str, Any], *, appends: bool) -> None:
    """Append what has changed, or write it all. `place` has the fields of a `Checkpoint`."""
    counts = run.counts
    empty = codec.encode(counts.windows[ALL.name].counter)  # a reader adds up the real one
    shard = Shard(run.shard, shards.stamp(after=run.saved), empty, sessions=run.sessions)
    shard.run = SavedRun(run.counting, counts.plan, saved_counts.outline(counts), run.marks)
    ids: Iterable[IdBlock] = ()
    if join:
        shard.join = saved_join.outline(join.ledger)
        ids = saved_join.changed_blocks(join.ledger) if appends else saved_join.blocks(join.ledger)
    entries = saved_counts.changed_entries if appends and counts.notes_changes else saved_counts.entries
    commit = Commit(shard, place, entries(counts), ids)
    if appends:
        state.append(commit)
    else:
        with join_file.replacing(state.path) if join and run.checkpoint else nullcontext():
            state.write(commit)
