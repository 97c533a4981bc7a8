"""Fit a state to a changed config, in an order that any crash leaves safe to repeat.

1. A copy of the old state, under the name `STATE.before`.
2. The state, atomically. From here on it fits the config, and a second call changes nothing.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import asdict

from streamprf.aggregates import saved as saved_counts
from streamprf.aggregates.aggregates import Aggregates
from streamprf.aggregates.plan import Plan
from streamprf.config.config import Config
from streamprf.decode.roles import GROUP, Wanted
from streamprf.errors import UserError
from streamprf.join.pairing import Join
from streamprf.runner import guards, locks, resume, settings
from streamprf.runner.commit import open_state, save
from streamprf.sinks.base import Setup
from streamprf.sinks.formats import flatten
from streamprf.sinks.outputs import CsvFile
from streamprf.sinks.ownership import private_mode
from streamprf.sinks.terminal import Terminal
from streamprf.state import document, shards
from streamprf.state.atomic import replace_file
from streamprf.state.format import Checkpoint
from streamprf.state.released import join_file
from streamprf.stream.migration.counts import Sources, migrate_counts
from streamprf.stream.migration.groups import migrate_progress
from streamprf.stream.stream import Stream


class Migrated(NamedTuple):
    old: Plan
    counts: Aggregates
    sources: Sources
    lacks_scores: bool  # some of the earlier events have none
    copy: str  # where the old state is


def migrate(config: Config, path: str) -> Migrated | None:
    """None if the state fits already. A state that is refused is left as it is."""
    if not os.path.exists(path):
        raise UserError(f"there is no state {path} to migrate; check the path, or just run the config")
    guards.check_outputs(config)
    with ExitStack() as stack:
        locks.lock(path, stack)
        shard, run, checkpoint = resume.read_state(path, config)
        was, plan = Plan.of(run.plan), config.plan
        if not settings.unlike(run.counting, config.counting) and set(was.metrics) == set(plan.metrics):
            return None
        with document.blaming(path):
            old = saved_counts.decode(run.counts, was)
        resume.check_scores(path, config, old, checkpoint)
        join = Join(config.join, config.limits.ids) if plan.joined else None
        resume.restore_ids(path, shard, join)

        lacks_scores = plan.rolls_scores and resume.lacks_scores(old, checkpoint)
        old_columns, place = _columns(old), migrate_progress(checkpoint, was, plan, old.newest, old.groups)
        counts, sources = migrate_counts(old, plan, join)
        if (
            was.needs_time
            and not plan.needs_time
            and not any("time" in each.rules.wanted for each in config.sides)
        ):
            counts.newest = None  # it would stand still
        place.sides[-1] = _outdated(place.sides[-1], config.predictions.rules.wanted)
        config.limits.check(plan, len(counts.groups), len(counts.classes))
        _check_tables(config, checkpoint, [each for each in _columns(counts) if each not in old_columns])

        copy = _keep_copies(config, path)
        counting = settings.migrated(run.counting, config.counting)
        fitted = resume.Run(
            shard.name, shard.saved, shards.resumed(shard), counting, counts, run.files, place
        )
        with _writing(path):
            save(open_state(config, path), fitted, join, asdict(place), appends=False)
        return Migrated(was, counts, sources, lacks_scores, copy)


def _outdated(saved: Any, wanted: Wanted) -> Any:
    """A side's positions, with each layout in them left to find the columns that are newly wanted."""
    if isinstance(saved, list):
        return [_outdated(each, wanted) for each in saved]
    if not isinstance(saved, dict):
        return saved
    if isinstance(saved.get("format"), str):
        columns = saved.get("columns", {}).items()
        kept = {
            role: name for role, name in columns if role in wanted or not role.startswith((GROUP, "time"))
        }
        return saved | {"columns": kept, "outdated": saved["format"] != "parquet"}
    return {key: _outdated(value, wanted) for key, value in saved.items()}


def _columns(counts: Aggregates) -> list[str]:
    """Those of a CSV output."""
    lines = Stream.of(counts).status().lines
    return list(dict.fromkeys(key for line in lines for key in flatten(line, counts.plan.group_by)))


def _check_tables(config: Config, checkpoint: Checkpoint, new_columns: list[str]) -> None:
    for path in (each for each in config.outputs if each.lower().endswith(".csv")):
        table = CsvFile(path, Setup(config, "", checkpoint.outlets, Terminal()))
        due, header = table.saved.due, table.existing_header()
        lacking = [each for each in new_columns if each not in (header or ())]
        if lacking and header:
            raise UserError(
                f"{path} has no column for {', '.join(lacking)}, and would lose those values; "
                "move it away, or name another file under outputs, and migrate again"
            )
        if lacking and due:
            raise UserError(
                f"the last run left rows to write to {path}, which have no column for {', '.join(lacking)}; "
                "run the old config once more, then move the file away and migrate again"
            )


def _keep_copies(config: Config, path: str) -> str:
    """An earlier migration's copy gets a number, since it alone may hold what that one dropped."""
    copy = f"{path}.before"
    if os.path.isfile(copy) and Path(copy).read_bytes() != Path(path).read_bytes():
        _copy(config, copy, next(filterfalse(os.path.lexists, (f"{copy}.{n}" for n in count(1)))))
    _copy(config, path, copy)
    return copy


def _copy(config: Config, path: str, copy: str) -> None:
    """A state of format 1 needs its join file beside it. A copy is as private as its source and the logs."""
    pairs = [(join_file.path_of(path), join_file.path_of(copy)), (path, copy)]
    for _, target in pairs:
        if any(guards.same_file(target, each) for each in (path, *config.outputs, config.rejects or path)):
            raise UserError(f"{target} is to hold the old state, but the config uses it; rename that file")
    for source, target in pairs:
        if os.path.exists(source):
            mode = stat.S_IMODE(os.stat(source).st_mode) & private_mode(config)
            with _writing(target):
                with suppress(FileNotFoundError):
                    os.chmod(target, mode)  # the file that replaces it keeps its mode
                replace_file(Path(target), Path(source).read_bytes(), token="new", mode=mode)


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}; mend that and migrate again") from None
