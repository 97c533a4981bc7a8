"""Spread finished files, and byte ranges of large ones, over local processes or a Dask cluster.

A range starts at a line end, which is only a guess at a record's start: a quoted CSV cell may hold line
ends, and a header may change. So a range's result counts only if the reading before it ended exactly
there, with the same layout. Any other range is read again, in order, which makes the result exact.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import closing, suppress
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from msgspec.structs import replace

from streamprf.decode.parser import Ending
from streamprf.decode.rows import Reading
from streamprf.decode.rules import Rules
from streamprf.errors import UserError
from streamprf.monitor.digest import Digest, Reducer, later
from streamprf.monitor.plan import Plan
from streamprf.runner.commit import Intake
from streamprf.runner.loop import Loop
from streamprf.sources.files.cursor import Cursor, tail_of
from streamprf.sources.files.reader import SAMPLE, FileReader, Replaced
from streamprf.sources.files.rotating_log import RotatingLog

_LARGEST_RANGE, _SMALLEST_RANGE = 1 << 24, 1 << 18
_REJECTS_SHOWN = 10


class Task(NamedTuple):
    cursor: Cursor
    stop: int | None
    ending: Ending
    rules: Rules
    peers: list[str] | None  # None for a range that is not its file's first
    plan: Plan
    keep_rejects: bool


@dataclass
class Part:
    """All that travels back from a worker."""

    cursor: Cursor
    digest: Digest = field(default_factory=Digest)
    totals: dict[str, int] = field(default_factory=dict)
    summary: Reading = field(default_factory=Reading)


def work(task: Task) -> Part | None:
    """Runs in a worker. None where the range must be read in order, which then also reports any error."""
    source, reducer = FileReader(copy(task.cursor), task.rules, task.peers or ()), Reducer(task.plan)
    source.look_ahead = task.peers is not None
    part = Part(source.cursor)
    summary = part.summary
    with closing(source), suppress(UserError, Replaced):
        while reading := source.read(task.ending, stop=task.stop):
            events = reading.events
            if events.size and events.time is None and task.plan.needs_time:
                return None
            if events.size:
                part.digest.merge(reducer.digest(reducer.keyed(events)))
            for name, changes in events.totals.items():
                part.totals[name] = part.totals.get(name, 0) + len(changes.at)
            summary.rows += reading.rows
            summary.rejected += reading.rejected
            if task.keep_rejects or len(summary.rejects) < _REJECTS_SHOWN:
                summary.rejects += reading.rejects
            summary.seen |= reading.seen
            summary.notices = list(dict.fromkeys(summary.notices + reading.notices))
            summary.names = reading.names or summary.names
        return part
    return None


class Workers:
    def __init__(self, executor: Executor, count: int) -> None:
        self._executor, self._count = executor, count

    def read(self, pump: Loop, intake: Intake) -> None:
        """Read all that is due. What cannot be read this way is left for the run's own round."""
        waiting: deque[tuple[RotatingLog, FileReader, Task, Future[Part | None]]] = deque()
        tasks = (
            (trail, source, task)
            for trail, source, ending in list(intake.logs.due(pump.ending))
            for task in self._tasks(source, ending, pump)
        )
        try:
            while not pump.stop:
                while len(waiting) < 3 * self._count and (upcoming := next(tasks, None)):
                    waiting.append((*upcoming, self._submit(upcoming[2])))
                if not waiting:
                    return
                # A signal for the whole process group also ends the workers, which is no failure of theirs.
                if wait([waiting[0][3]], timeout=0.1).done and not pump.stop:
                    trail, source, task, future = waiting.popleft()
                    _take(pump, intake, trail, source, task, _result(future, task))
        except (Replaced, FileNotFoundError):
            return
        finally:
            for *_, future in waiting:
                future.cancel()

    def _submit(self, task: Task) -> Future[Part | None]:
        """A pool that has lost a worker refuses new tasks. That is told in its turn, like any failure."""
        try:
            return self._executor.submit(work, task)
        except Exception as error:
            refused: Future[Part | None] = Future()
            refused.set_exception(error)
            return refused

    def _tasks(self, source: FileReader, ending: Ending, pump: Loop) -> Iterator[Task]:
        keep = pump.config.rejects is not None
        task = Task(
            copy(source.cursor), None, ending, source.rules, list(source.peers), pump.config.plan, keep
        )
        probe = FileReader(copy(source.cursor), source.rules, source.peers)
        with closing(probe), suppress(UserError, Replaced, OSError):
            for cursor in self._later_ranges(probe):
                yield task._replace(stop=cursor.offset)
                task = task._replace(cursor=cursor, peers=None)
        yield task

    def _later_ranges(self, probe: FileReader) -> Iterator[Cursor]:
        """A cursor at the start of each range but the first; none for a file that cannot be split."""
        stream, cursor = probe.open(), probe.cursor
        size = stream.stamp().size
        length = min(max((size - cursor.offset) // (4 * self._count), _SMALLEST_RANGE), _LARGEST_RANGE)
        if not stream.seekable or size - cursor.offset < 2 * length:
            return
        while (
            (reading := probe.read(Ending.WAIT, SAMPLE))
            and not reading.events.size
            and cursor.offset < length
        ):
            pass
        if cursor.layout is None or cursor.layout.format in ("json", "parquet") or cursor.layout.cr:
            return
        start = cursor.offset
        while (start := start + length) < size - length // 2:
            if (line_end := stream.read(start, SAMPLE).find(b"\n")) >= 0:
                start += line_end + 1
                yield replace(cursor, offset=start, tail=crc32(tail_of(stream, start)), skipping=False)


def _result(future: Future[Part | None], task: Task) -> Part | None:
    try:
        return future.result()
    except OSError as error:
        raise UserError(
            f"a worker cannot read {task.cursor.name} ({error.strerror}); "
            "every worker needs the logs at the same path, as on shared storage"
        ) from None
    except Exception as error:  # a dead process, or whatever a cluster reports
        raise UserError(
            f"a worker failed on {task.cursor.name} ({type(error).__name__}: {error}); "
            "check that workers and any scheduler are up, with enough memory and this streamprf release"
        ) from None


def _take(
    pump: Loop, intake: Intake, trail: RotatingLog, source: FileReader, task: Task, part: Part | None
) -> None:
    here, start = source.cursor, task.cursor
    joins_up = (here.offset, here.layout, here.skipping) == (start.offset, start.layout, start.skipping)
    if part is None or not joins_up:
        with closing(source):
            pump.read(intake, trail, source, task.ending, task.stop)
        return
    lines, rows = here.lines - start.lines, here.rows - start.rows
    source.cursor = replace(
        part.cursor, lines=part.cursor.lines + lines, rows=part.cursor.rows + rows, inode=here.inode
    )
    part.summary.rejects = [reject._replace(line=reject.line + lines) for reject in part.summary.rejects]
    pump.account(intake, source, part.summary)
    pump.engine.absorb(part.digest, part.totals)
    trail.newest = later(trail.newest, part.digest.newest)
    pump.checkpoint()
