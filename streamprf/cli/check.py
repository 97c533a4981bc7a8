"""`streamprf check`: show how the first rows of each log are understood, and change nothing."""

from collections.abc import Iterator
from typing import Any

from streamprf.cli.trial import Trial
from streamprf.config.config import Config
from streamprf.config.reading import Side
from streamprf.counters.report import Report
from streamprf.decode.parser import Ending
from streamprf.decode.roles import CHALLENGER_PREDICTION, CHALLENGER_SCORE, GROUP, WHERE, Wanted
from streamprf.decode.rows import Reading
from streamprf.decode.rules import Rules
from streamprf.decode.steps.constants import partition_columns
from streamprf.decode.values.labels import ID_SEPARATOR
from streamprf.errors import UserError
from streamprf.events import Events
from streamprf.runner import guards, resume
from streamprf.runner.diagnostics import Diagnostics, absence, no_time_column, shown, unit
from streamprf.sinks import base, outputs
from streamprf.sinks.terminal import Terminal
from streamprf.sources.base import Chunk, Setup
from streamprf.sources.opening import open_sources
from streamprf.text import printable, quote, shorten
from streamprf.timing import format_instant

_ROWS_READ, _ROWS_SHOWN, _FILES_SHOWN = 1000, 5, 3


def check(config: Config, terminal: Terminal) -> Iterator[str]:
    """The paragraphs of the report. Raises what the run itself would stop with."""
    plan = config.plan
    if config.predictions.patterns:
        guards.check_inputs(config)
    guards.check_outputs(config)
    resumed = resume.resume(config)
    saved = resumed.checkpoint.outlets if resumed.checkpoint else None
    outputs.check_files(base.Setup(config, resumed.shard, saved, terminal))
    every, windows = config.counting["every"], ", ".join(window.name for window in plan.windows)
    unit = " events" if plan.every_events else ""
    cadence = f"a snapshot every {every}{unit}" if every else "only a closing snapshot"
    yield f"The config is valid: task {plan.task}, windows {windows}; {cadence}."
    trial = Trial(config)
    for side in reversed(config.sides):
        yield from _check_side(trial, side, terminal)
    if found := trial.doubts():
        yield "\n".join(["The first rows raise doubts:", *(printable(f"  {each.text}") for each in found)])
    if keys := [each.key for each in found if each.firm]:
        raise UserError(f"a run would refuse these rows; see {' and '.join(dict.fromkeys(keys))}")


def _check_side(trial: Trial, side: Side, terminal: Terminal) -> Iterator[str]:
    config, diagnostics = trial.config, Diagnostics(side.rules, (), terminal, quiet=True)
    may_wait = config.follow or (side is config.truth and config.state)
    samples = []
    setup = Setup(side.rules, Ending.FINAL, terminal.warn, {}, kafka=config.kafka_settings())
    for source in open_sources(side.patterns, setup):
        for path in source.missing():
            if not may_wait:
                raise UserError(absence(path))
            yield f"{printable(shown(path))} does not exist yet, and will be read when it does."
        source.scan()
        samples += [(source, sample) for sample in source.samples(_ROWS_READ)]
    counted = rejected = 0
    keeps_time = (side is config.truth) == config.join.label_time
    needs_times = keeps_time and config.plan.needs_time and not config.follow
    for source, sample in samples[:_FILES_SHOWN]:
        chunks = list(sample)
        for chunk in chunks:
            diagnostics.take(chunk.name, chunk.layout, chunk.reading)
            trial.take(side, chunk.reading)
        readings = [chunk.reading for chunk in chunks]
        counted += sum(reading.events.size for reading in readings)
        rejected += sum(reading.rejected for reading in readings)
        yield "\n".join(_describe(chunks[-1], readings, side.rules))
        if config.fail_on_error and rejected:
            raise UserError("input.on_error is fail, so the first rejected row would end the run")
        untimed = any(reading.events.size and reading.events.time is None for reading in readings)
        if untimed and needs_times and not source.is_stream:
            raise no_time_column(chunks[-1].name)
    if len(samples) > _FILES_SHOWN:
        yield f"{len(samples) - _FILES_SHOWN:,} more files or partitions were not looked at."
    diagnostics.finish()
    labels_may_come = side is config.truth and not rejected
    useless = diagnostics.rows and not counted and not labels_may_come
    if problem := diagnostics.missing() or (useless and "none of them can be counted"):
        advice = [each.text for each in trial.doubts() if not diagnostics.missing()]
        raise UserError(". Also, ".join([f"going by the first rows, {problem}", *advice]))


def _describe(last: Chunk, readings: list[Reading], rules: Rules) -> Iterator[str]:
    layout, name, wanted = last.layout, shown(last.name), rules.wanted
    kind = "not recognised" if layout is None else layout.format
    if layout and kind == "csv":
        kind += f", cells split at {'blanks' if layout.delimiter == ' ' else quote(layout.delimiter)}"
        kind += f" and named {', '.join(rules.header)}" if rules.header else ""
    yield printable(f"{name}: {kind}")
    columns = layout.columns if layout else {}
    for role, column in columns.items():
        allowed = rules.where[role.removeprefix(WHERE)] if role.startswith(WHERE) else ()
        condition = f" is {' or '.join(map(quote, allowed))}" if allowed else ""
        yield printable(f"  {wanted.key(role)}: {column}{condition}")
    if rules.classes:
        yield printable(f"  classes: {', '.join(rules.classes)}")
    if partitions := partition_columns(last.name):
        pairs = (f"{key}={_cell(value)}" for key, value in partitions.items())
        yield printable(f"  its folders give: {', '.join(pairs)}")
    rejects = [reject for reading in readings for reject in reading.rejects]
    rows = sum(reading.rows for reading in readings)
    unlabelled = sum(
        len(each.at) for reading in readings if (each := reading.events.totals.get("unlabelled"))
    )
    if first := next((reading for reading in readings if reading.events.size), None):
        assert first.lines is not None
        table = {unit(last.name): first.lines()[:_ROWS_SHOWN], **_cells(first.events, wanted)}
        cells = [[shorten(_cell(value), 27) for value in row] for row in zip(*table.values(), strict=True)]
        yield Report("", [list(table), *cells]).text()
    others = f"{unlabelled:,} are unlabelled and {len(rejects):,} are rejected"
    yield f"\nOf the first {rows:,} rows, {rows - unlabelled - len(rejects):,} count, {others}."
    if rules.where:
        yield f"Beside them, {sum(reading.ignored for reading in readings):,} lines are ignored."
    for line, reason, _ in rejects[: 2 * _ROWS_SHOWN]:
        yield printable(f"  {unit(last.name)} {line}: {reason}")


def _cells(events: Events, wanted: Wanted) -> dict[str, list[Any]]:
    some = events[:_ROWS_SHOWN]
    columns: dict[str, list[Any]] = {}
    if events.ids is not None:
        columns["id"] = [tuple(each.split(ID_SEPARATOR)) for each in events.ids[:_ROWS_SHOWN].to_pylist()]
    for name in "truth", "prediction", "score", "weight":
        if (column := getattr(some, name)) is not None:
            columns[name] = column.tolist()
    if CHALLENGER_PREDICTION in wanted or CHALLENGER_SCORE in wanted:
        columns["prediction"], columns["challenger"] = map(list, zip(*columns["prediction"], strict=True))
    if some.time is not None:
        columns["time"] = list(map(format_instant, some.time.tolist()))
    if some.group is not None:
        names = [name for role, name in wanted.named.items() if role.startswith(GROUP)]
        columns["group " + "/".join(names)] = some.group.tolist()
    return columns


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "positive" if value else "negative"
    if isinstance(value, tuple):
        return "|".join(map(_cell, value)) or "(none)"
    return "(none)" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
