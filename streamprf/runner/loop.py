"""Move chunks from the sources to the stream and its snapshots to the sinks, and commit between chunks."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from streamprf.aggregates.digest import Digest
from streamprf.config.config import Config
from streamprf.config.reading import Side
from streamprf.decode.parser import Ending
from streamprf.decode.rows import Reading
from streamprf.errors import UserError
from streamprf.join.ledger import LABEL, PREDICTION
from streamprf.runner.commit import Committer
from streamprf.runner.diagnostics import Diagnostics, no_time_column, shown, unit
from streamprf.runner.doubting import Doubter
from streamprf.runner.signals import Stop
from streamprf.runner.survey import Survey, survey
from streamprf.runner.throttle import Pace, Throttle
from streamprf.runner.verdict import Verdict
from streamprf.sinks.base import Item, RejectedRows
from streamprf.sinks.terminal import Terminal
from streamprf.sources.base import BLOCK, BlockSize, Chunk, Setup, Source
from streamprf.sources.opening import open_sources
from streamprf.state import document
from streamprf.stream.watermark import Watermark
from streamprf.timing import SECOND, START, Clock

POLL = 0.08  # seconds between looks at a log that has nothing new
_STAGED_BYTES = 1 << 22  # how much output may wait for a commit
_CAUGHT_UP, _SETTLING = Pace(0.02, share=0.5), Pace(0.5, share=0.25)  # of commits
_SMALLEST_BLOCK = 256
_SURVEYED_BLOCK = 1 << 19  # boundaries pass early only between blocks, so these set how many counts wait


class Host(NamedTuple):
    """What a run takes from the process around it."""

    terminal: Terminal
    stop: Stop
    clock: Clock = Clock()
    block: int = BLOCK
    most_held: int = 50_000  # step-and-group pairs, before a finished log is surveyed


class Input(NamedTuple):
    """The predictions' logs, or the truth's."""

    side: int
    sources: list[Source]
    diagnostics: Diagnostics

    def position(self) -> dict[str, Any]:
        positions = {source.kind: source.position() for source in self.sources if source.kind}
        return {**positions, "seen": sorted(self.diagnostics.seen)}


class Loop:
    def __init__(self, config: Config, host: Host, stack: ExitStack) -> None:
        """Opens or resumes everything. `stack` closes it."""
        self.config, self.terminal, self.stop, self.wall = config, host.terminal, host.stop, host.clock
        self._committer = Committer(config, host.terminal, host.clock, stack)
        self.stream = stream = self._committer.stream
        stream.counts.scored |= "score" in config.predictions.rules.wanted.named
        self._doubter = Doubter(config.predictions.rules, stream)
        self._judge = self._doubter.judge
        self._judge.recall_labels(label for saved in self._committer.sides for label in saved.get("seen", ()))
        self.inputs = [
            self._open(*each, stack) for each in zip(config.sides, self._committer.sides, strict=True)
        ]
        self.sources = sources = [source for each in self.inputs for source in each.sources]
        self._verdict = Verdict(
            config, stream.counts, self._judge, [each.diagnostics for each in self.inputs]
        )
        timed = next(each for each in self.inputs if each.side == stream.timed_side)
        self._watermark = Watermark(
            stream,
            resumable=bool(config.state),
            partitions=lambda: [each for source in timed.sources for each in source.partitions()],
        )
        # A resumed follow must go on by the clock before any new event shows that its log has no times.
        seen = timed.diagnostics.seen
        stream.clock.stamping = config.follow and config.plan.needs_time and bool(seen) and "time" not in seen
        self.pacer = self._committer.pacer
        self._streaming = streaming = config.follow or any(source.is_stream for source in sources)
        self._commits, self._in_backlog = Throttle(), Pace(0.25 if streaming else 1.0, share=0.2)
        self._committer.is_touched = config.follow  # a follow's state exists from its start
        self._ran_on = stream.clock.ran_on  # as it was last committed
        self._committer.stage(stream.alerts.take_untold())
        # Only finished logs wait for their end. A join's totals cannot be known without joining.
        self._may_survey = config.plan.by_time and not streaming and not config.plan.joined
        self._most_held = min(host.most_held, config.limits.steps // 2)
        self._survey: Survey | None = None
        # An exact sum of weights is dear, and a block makes one for each cell that it touches.
        is_weighted = "weight" in config.predictions.rules.wanted.named
        self._largest_block = host.block * (3 if is_weighted and not streaming else 1)
        self._block = min(1 << 12, host.block) if config.plan.every_events or streaming else host.block

    def unread(self) -> int:
        return sum(source.unread() for source in self.sources)

    def read(self, side: Input, source: Source, chunks: Callable[[BlockSize], Iterator[Chunk]]) -> bool:
        """Count a round of the source's chunks, and say whether there was any."""
        found = False
        for chunk in () if self.stop else chunks(lambda: self._block):
            self._diagnose(side, chunk)
            self._count(side, chunk, is_live=self.config.follow or source.is_stream)
            self._pass_early(chunk)
            self.checkpoint()
            found = True
            if self.stop:
                break
        return found

    def absorb(self, side: Input, chunk: Chunk, digest: Digest, totals: dict[str, int]) -> None:
        """Count a chunk whose events a worker has reduced."""
        self._diagnose(side, chunk)
        self.stream.absorb(digest, totals)
        self._pass_early(chunk)
        self.checkpoint()

    def idle(self) -> None:
        """There is nothing to read for now: let time pass, and commit."""
        self.stage(self.stream.advance(self._watermark.idle()))
        # Time that runs on is saved ever more seldom, so that a kill sets it back by a tenth at most.
        if self.config.plan.needs_time and self.stream.clock.ran_on > 1.1 * self._ran_on + SECOND:
            self._committer.is_touched = True
        if not self._committer.has_changes and self._commits.allows(_SETTLING):
            self._committer.settle()
        self.checkpoint(force=self._commits.allows(_CAUGHT_UP))

    def expire(self, *, keep_labels: bool = False, ended: bool = False) -> None:
        self.hold(self.stream.expire(keep_labels=keep_labels, ended=ended))

    def stage(self, items: Iterable[Item]) -> None:
        """For items between any two of which the state may be saved."""
        for item in items:
            self._committer.stage([item])
            if self._committer.staged > _STAGED_BYTES:
                self.checkpoint()

    def hold(self, items: Iterable[Item]) -> None:
        """For items that must all be in one commit, if there is a state."""
        if self.config.state:
            self._committer.stage(items)
        else:
            self.stage(items)

    def checkpoint(self, *, force: bool = False) -> None:
        """Commit if it is time to, and show how things stand."""
        committer, config = self._committer, self.config
        committer.warn()
        self._refuse_for(self._verdict.early_problem(streaming=self._streaming))
        if config.follow and self._doubter.is_due:
            committer.stage(self._doubter.look())
        staged = committer.staged
        is_due = force or not config.state or self._commits.allows(self._in_backlog) or staged > _STAGED_BYTES
        cannot_wait = config.follow or staged > 16 * _STAGED_BYTES
        if (
            committer.has_changes
            and is_due
            and (cannot_wait or self._verdict.allows_commit(streaming=self._streaming))
        ):
            with self._commits.running():
                self._commit()
        judges = config.follow and self.stream.judges_between_snapshots
        if not committer.has_changes and (status := self.pacer.show_status(is_wanted=judges)) and judges:
            committer.stage(self.stream.judge(status))
        self.pacer.show_activity(self.sources)

    def close(self) -> bool:
        """Emit the boundaries that are left, then the closing snapshot. False if a signal came first."""
        config = self.config
        # Any other run has been refused for its doubts, so it only clears those of an earlier follow.
        self._committer.stage(self._doubter.look(pages=config.follow))
        in_backlog = config.follow and self.unread() > 0
        for snapshot in self.stream.close(self._watermark.closing(in_backlog=in_backlog)):
            if snapshot.final:
                self._committer.stage([snapshot])
                break
            self.stage([snapshot])
            if self.stop and not config.follow:
                return False
        self._commit()
        self._committer.settle()
        self._committer.warn()
        for each in self.inputs:
            each.diagnostics.finish()
        for doubt in self._doubter.doubts:
            if not doubt.firm:
                self.terminal.warn(doubt.text)
        return True

    def drain(self, stop: Stop) -> None:
        """Wait for the webhooks, and save what they have accepted."""
        self._committer.drain(lambda: bool(stop))
        if not self._committer.has_changes:
            self._committer.settle()

    def check_rows(self) -> None:
        """At the end of the logs."""
        self._refuse_for(self._verdict.problem())

    def _refuse_for(self, problem: str | None) -> None:
        """If there is one, fail and commit no more."""
        if problem:
            self._committer.abandon(with_rejects=self.stream.counts.has_events)
            raise UserError(problem)

    def _open(self, side: Side, saved: dict[str, Any], stack: ExitStack) -> Input:
        then, now = self._committer.folder, os.path.dirname(self.config.state or "")
        setup = self._setup(side, saved)._replace(moved=None if then == now else (then, now))
        with document.blaming(self.config.state or ""):
            sources = [stack.enter_context(closing(each)) for each in open_sources(side.patterns, setup)]
            diagnostics = Diagnostics(side.rules, saved.get("seen", ()), self.terminal)
        return Input(LABEL if side is self.config.truth else PREDICTION, sources, diagnostics)

    def _setup(self, side: Side, positions: dict[str, Any]) -> Setup:
        config = self.config
        ending = Ending.WAIT if config.follow else Ending.WHOLE if config.state else Ending.FINAL
        return Setup(side.rules, ending, self.terminal.warn, positions, None, config.kafka_settings())

    def _pass_early(self, chunk: Chunk) -> None:
        """Emit the boundaries that nothing unread can change, once too many counts wait for the logs' end."""
        boundaries, config = self.stream.counts.boundaries, self.config
        if self._survey:
            self._survey.note(chunk)
        elif self._may_survey and boundaries and boundaries.held > self._most_held:
            self._may_survey = False
            self._block = self._largest_block = min(self._block, _SURVEYED_BLOCK)
            setup = self._setup(config.predictions, self.inputs[-1].position())
            found = survey(config.predictions.patterns, setup, self._block, lambda: bool(self.stop))
            if found and not self._verdict.will_fail(found):
                self._survey = found
                self.stream.foresee(found.totals, scored=found.scored)
        if self._survey:
            for snapshot in self.stream.advance(self._watermark.before(self._survey.unread_from)):
                self.stage([snapshot])
                if self.stop:
                    break

    def _commit(self) -> None:
        committer = self._committer
        if self.config.state:
            self.inputs[-1].diagnostics.seen |= self._judge.known_labels()
            committer.sides = [
                saved | each.position() for saved, each in zip(committer.sides, self.inputs, strict=True)
            ]
            committer.folder = os.path.dirname(self.config.state)
            # Shards may well share their truth, so only the predictions are marked.
            committer.marks = [mark for source in self.inputs[-1].sources for mark in source.marks()]
        committer.commit()
        self._ran_on = self.stream.clock.ran_on

    def _diagnose(self, side: Input, chunk: Chunk) -> None:
        reading = chunk.reading
        self._committer.is_touched = True
        if reading.rejects and self.config.fail_on_error:
            line, reason, _ = reading.rejects[0]
            raise UserError(
                f"{shown(chunk.name)}, {unit(chunk.name)} {line}: {reason} "
                "(input.on_error is fail; skip would go on)"
            )
        side.diagnostics.take(chunk.name, chunk.layout, reading)
        self._judge.take(reading.profile, reading.profile_of_first, reading.events)
        if reading.rows:
            self._committer.stage(self.stream.hear(*self._feeds(side, reading)))
        if reading.rejects:
            self._committer.stage([RejectedRows(chunk.name, reading.rejects)])
        if self.config.follow:
            side.diagnostics.check_following()

    def _feeds(self, side: Input, reading: Reading) -> list[str]:
        """Those from which something readable has come. A log of predictions may bring labels too."""
        has_come = {
            "predictions": side.side == PREDICTION and reading.rows > reading.rejected,
            "truth": reading.profile.labelled["y_true"],
        }
        return list(filter(has_come.get, has_come))

    def _count(self, side: Input, chunk: Chunk, *, is_live: bool) -> None:
        """Finished logs may be in any order, so only live ones pass boundaries as they are read."""
        events, before, stream = chunk.reading.events, self._committer.staged, self.stream
        keeps_time = side.side == stream.timed_side
        if stream.join and events.score is not None:  # a CSV output needs its columns before the first pair
            stream.counts.scored = True
        if events.size and stream.needs_times_of(side.side):
            if events.time is None and not is_live:
                raise no_time_column(chunk.name)
            stream.clock.stamp(events, capped=not stream.plan.by_time)
            self._watermark.note(chunk.partition, events.time)
        watermark = self._watermark.reading(chunk.partition if keeps_time else None) if is_live else START
        # A state cannot be committed inside a chunk, since the position has moved already. So where a
        # chunk makes many snapshots, which all wait in memory, the blocks are kept small.
        self.hold(stream.add_side(events, side.side, watermark))
        output = self._committer.staged - before
        if output > _STAGED_BYTES:
            self._block = max(self._block // 2, _SMALLEST_BLOCK)
        elif 2 * output < _STAGED_BYTES:
            self._block = min(2 * self._block, self._largest_block)
