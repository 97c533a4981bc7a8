"""Have workers read and reduce a source's splits, and count their results in order."""

from collections import deque
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field

from streamprf.aggregates.digest import Digest, Reducer
from streamprf.aggregates.plan import Plan
from streamprf.decode.rows import Reading
from streamprf.errors import StoreError, UserError
from streamprf.runner.loop import Input, Loop
from streamprf.sources.base import Replaced, Source, Split, Task

_REJECTS_SHOWN = 10


@dataclass
class Result:
    """All that travels back from a worker."""

    task: Task  # as it stands after the reading
    digest: Digest = field(default_factory=Digest)
    totals: dict[str, int] = field(default_factory=dict)
    summary: Reading = field(default_factory=Reading)


def work(task: Task, plan: Plan, keep_rejects: bool) -> Result | None:
    """Runs in a worker. None where the task must be read in order, which then also reports any error."""
    reducer, result = Reducer(plan), Result(task)
    summary = result.summary
    with suppress(UserError, Replaced):
        for reading in task.read():
            events = reading.events
            if events.size and events.time is None and plan.needs_time:
                return None
            if events.size:
                result.digest.merge(reducer.digest(reducer.keyed(events)))
            for name, changes in events.totals.items():
                result.totals[name] = result.totals.get(name, 0) + len(changes.at)
            summary.rows += reading.rows
            summary.rejected += reading.rejected
            summary.ignored += reading.ignored
            summary.offered = summary.offered or reading.offered
            if keep_rejects or len(summary.rejects) < _REJECTS_SHOWN:
                summary.rejects += reading.rejects
            summary.seen |= reading.seen
            summary.profile.merge(reading.profile)
            summary.notices = list(dict.fromkeys(summary.notices + reading.notices))
            summary.names = reading.names or summary.names
        return result
    return None


class Workers:
    def __init__(self, executor: Executor, count: int) -> None:
        self._executor, self._count = executor, count

    def read(self, loop: Loop, side: Input, source: Source) -> None:
        """Read all that is due. What cannot be read this way is left for the run's own round."""
        waiting: deque[tuple[Split, Future[Result | None]]] = deque()
        splits = source.splits(self._count)
        try:
            while not loop.stop:
                while len(waiting) < 3 * self._count and (upcoming := next(splits, None)):
                    waiting.append((upcoming, self._submit(upcoming.task, loop)))
                if not waiting:
                    return
                # A signal for the whole process group also ends the workers, which is no failure of theirs.
                if wait([waiting[0][1]], timeout=0.1).done and not loop.stop:
                    split, future = waiting.popleft()
                    result = _result(future, split.name)
                    if result and (chunk := split.accept(result.task, result.summary)):
                        loop.absorb(side, chunk, result.digest, result.totals)
                    else:
                        loop.read(side, source, split.read)
        except (Replaced, FileNotFoundError):
            return
        finally:
            for _, future in waiting:
                future.cancel()

    def _submit(self, task: Task, loop: Loop) -> Future[Result | None]:
        """A pool that has lost a worker refuses new tasks. That is told in its turn, like any failure."""
        try:
            return self._executor.submit(work, task, loop.config.plan, loop.config.rejects is not None)
        except Exception as error:
            refused: Future[Result | None] = Future()
            refused.set_exception(error)
            return refused


def _result(future: Future[Result | None], name: str) -> Result | None:
    try:
        return future.result()
    except StoreError as error:
        raise StoreError(f"a worker {error}") from None
    except OSError as error:
        raise UserError(
            f"a worker cannot read {name} ({error.strerror}); "
            "every worker needs the logs at the same path, as on shared storage"
        ) from None
    except Exception as error:  # a dead process, or whatever a cluster reports
        raise UserError(
            f"a worker failed on {name} ({type(error).__name__}: {error}); "
            "check that workers and any scheduler are up, with enough memory and this streamprf release"
        ) from None
