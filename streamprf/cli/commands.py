"""The commands and their flags."""

import functools
import os
import re
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import click

from streamprf.cli.startup import load_quickly
from streamprf.errors import ConfigError, UserError
from streamprf.runner.signals import Stop
from streamprf.sinks.terminal import Terminal

if TYPE_CHECKING:
    from streamprf.config.config import Config, Override
    from streamprf.history.selection import Selection

_SET = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Set a config key: a dotted key and a YAML value.",
)


def _selecting(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that draws the flags that select, as its argument `selection`. It needs Matplotlib."""

    @click.option("--window", "windows", multiple=True, metavar="NAME", help="Only this window. Repeatable.")
    @click.option(
        "--group", "groups", multiple=True, metavar="KEY=VALUE", help="Only this group. Repeatable."
    )
    @click.option("--since", metavar="TIME", help="Only snapshots from this ISO 8601 date or time on.")
    @click.option("--until", metavar="TIME", help="Only snapshots up to this one. A date is 00:00 UTC.")
    @functools.wraps(command)
    def with_selection(**given: Any) -> None:
        from streamprf.history.selection import Selection

        try:
            import streamprf.plot  # noqa: F401
        except ImportError as error:
            raise UserError(str(error)) from None
        flags = {
            name: given.pop(name)
            for name in ("windows", "groups", "since", "until", "classes")
            if name in given
        }
        command(selection=Selection.parse(**flags), **given)

    return with_selection


def _setting_flags(command: Any) -> Any:
    flags = [
        click.option("--follow", is_flag=True, help="Keep reading as the logs grow."),
        click.option(
            "--every",
            metavar="N|DURATION",
            help="Take a snapshot after each N events, or at each 5m, 1h, ...",
        ),
        click.option(
            "--window",
            "windows",
            multiple=True,
            metavar="W",
            help="all, 1000, 1h or '{half_life: 10m}'. Repeatable.",
        ),
        click.option(
            "--output",
            "outputs",
            multiple=True,
            metavar="PATH",
            help="A .jsonl or .csv file, or -. Repeatable.",
        ),
        click.option("--state", metavar="PATH", help="Carry on from this file, and save to it."),
        click.option("--shard", metavar="NAME", help="This worker's name, for merging."),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """End as a process does that a signal has ended, without a word."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            ctx.exit(128 + signal.SIGPIPE)
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="streamprf")
def cli() -> None:
    """Precision, recall and F-beta of a classifier, from its logs, while it runs."""


@cli.command(short_help="Read logs and print snapshots.")
@click.argument("files", nargs=-1, metavar="[CONFIG.yaml] [LOG]...")
@_setting_flags
@click.option(
    "--jobs", type=click.IntRange(1, 1024), default=1, metavar="N", help="Read with N local processes."
)
@click.option("--scheduler", metavar="ADDRESS", help="Read on this Dask cluster.")
@_SET
@click.pass_obj
def run(
    terminal: Terminal, /, files: tuple[str, ...], jobs: int, scheduler: str | None, **flags: Any
) -> None:
    """Read logs of predictions and print snapshots of their scores.

    LOGs replace the config's input.paths; - is standard input.

    Exit status: 0 done; 1 an input, output or state is unusable; 2 bad config or usage; 3 an alert is firing.
    """
    if scheduler and jobs > 1:
        raise ConfigError("--jobs is for local cores and --scheduler for a cluster; give one of them")
    with Stop().listening() as stop:
        config = _load_config(files, **flags)
        from streamprf.runner.loop import Host
        from streamprf.runner.run import run

        with _workers(config, jobs, scheduler, terminal) as workers:
            status = run(config, Host(terminal, stop), workers)
    click.get_current_context().exit(status)


@cli.command(short_help="Fit a state to a changed config.")
@click.argument("files", nargs=-1, metavar="[CONFIG.yaml] [LOG]...")
@_setting_flags
@_SET
@click.pass_obj
def migrate(terminal: Terminal, /, files: tuple[str, ...], **flags: Any) -> None:
    """Fit the config's state to changed windows, group_by, every, lateness or metrics.

    Give the config and the flags that the next run will have. The old state is kept as STATE.before.
    """
    file, overrides = _settings(files, **flags)
    from streamprf.cli.migrate import migrate

    migrate(file, overrides, terminal)


@cli.command(short_help="Merge saved states and print the whole.")
@click.argument("states", nargs=-1, required=True, metavar="STATE...")
@click.option("--state", "target", metavar="MERGED", help="Also save the merged state here.")
@click.pass_obj
def merge(terminal: Terminal, states: tuple[str, ...], target: str | None) -> None:
    """Print the closing snapshot of all the STATEs together. Each shard counts once, by its latest save."""
    load_quickly()
    from streamprf.cli.merge import merge

    click.get_current_context().exit(merge(states, target, terminal))


@cli.command(short_help="Print a config for a log.")
@click.argument("log")
@click.option("--truth", metavar="FILE", help="The log that holds the labels, if LOG has none.")
@_SET
@click.pass_obj
def init(terminal: Terminal, log: str, truth: str | None, assignments: tuple[str, ...]) -> None:
    """Look at LOG, a file or a folder, and print a commented config that runs as it is.

    What --set gives is kept, and the rest is guessed. Where only you can choose, the config is printed with
    that key open, and the exit status is 1.
    """
    load_quickly()
    from streamprf.cli.init.guess import guess_config

    draft = guess_config(log, truth, assignments, terminal.warn)
    for warning in draft.warnings:
        terminal.warn(f"{log}: {warning}")
    terminal.write(draft.text().encode())
    if draft.problem:
        raise UserError(f"{log}: {draft.problem}")


@cli.command(short_help="Validate a config and show how rows are read.")
@click.argument("files", nargs=-1, required=True, metavar="CONFIG.yaml [LOG]...")
@_SET
@click.pass_obj
def check(terminal: Terminal, files: tuple[str, ...], assignments: tuple[str, ...]) -> None:
    """Validate a config, and show how the first rows are understood. Nothing is written."""
    config = _load_config(files, assignments=assignments)
    from streamprf.cli.check import check

    gap = ""
    for paragraph in check(config, terminal):
        terminal.write(f"{gap}{paragraph}\n".encode())
        gap = "\n"


@cli.command(short_help="Say why a score moved.")
@click.argument("snapshots")
@click.option("--since", metavar="TIME", help="When the period begins. By default, the last alert's onset.")
@click.option("--until", metavar="TIME", help="When it ends. By default, with the file.")
@click.option("--baseline", metavar="TIME", help="Compare with the events from this time on, not all before.")
@click.option(
    "--metric", help="precision, recall, accuracy or an F key. By default the alert's; with --since, recall."
)
@click.option("--by", multiple=True, metavar="COLUMN", help="A group column, or class. Repeatable.")
@click.pass_obj
def explain(
    terminal: Terminal, /, snapshots: str, since: str | None, until: str | None, **flags: Any
) -> None:
    """Compare a period of SNAPSHOTS, a run's output, with the time before it.

    The change is split into rate, from groups or classes that got better or worse, and mix, from traffic that
    moved between them. A pipe gets JSON.
    """
    from streamprf.cli.explain import explain_period
    from streamprf.history.selection import Selection

    explain_period(snapshots, Selection.parse(since=since, until=until), terminal=terminal, **flags)


@cli.command(short_help="Draw snapshots or a state.")
@click.argument("file")
@click.option(
    "-o", "--output", "picture", required=True, metavar="PICTURE", help="A .png, .svg or .pdf file."
)
@click.option(
    "--class", "classes", multiple=True, metavar="NAME", help="This class's own scores. Repeatable."
)
@_selecting
@click.pass_obj
def plot(terminal: Terminal, file: str, picture: str, selection: "Selection") -> None:
    """Draw FILE: scores over time for a snapshot file; the confusion matrix and the sweep for a state."""
    from streamprf.cli.plot import draw

    draw(file, picture, selection, terminal)


@cli.command(short_help="Write an HTML page to hand on.")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("-o", "--output", "page", required=True, metavar="PAGE.html", help="The file to write.")
@_selecting
@click.pass_obj
def report(terminal: Terminal, files: tuple[str, ...], page: str, selection: "Selection") -> None:
    """Write one page that loads nothing, from a run's snapshot files, its state, or both.

    Snapshots give the history; a state gives the confusion matrix and the threshold's curves.
    """
    try:
        from streamprf.cli.report import report
    except ImportError as error:
        raise UserError(str(error)) from None
    report(files, page, selection, terminal)


def _load_config(files: tuple[str, ...], **flags: Any) -> "Config":
    file, overrides = _settings(files, **flags)
    from streamprf.config import config

    return config.load(file, overrides)


def _settings(
    files: tuple[str, ...],
    *,
    assignments: tuple[str, ...],
    follow: bool = False,
    windows: tuple[str, ...] = (),
    outputs: tuple[str, ...] = (),
    **single: str | None,
) -> tuple[str | None, list["Override"]]:
    load_quickly()
    from streamprf.config import config, nodes, schema
    from streamprf.sources.secrets import without_secrets

    file, logs = (files[0], files[1:]) if files and _is_config(files[0], schema.KEYS) else (None, files)
    if stray := [log for log in logs if log.lower().endswith((".yaml", ".yml"))]:
        raise ConfigError(
            f"{without_secrets(stray[0])} looks like a config; give one config, before the logs"
        )
    overrides = list(map(config.from_assignment, assignments))
    lists: list[tuple[str, str, list[Any]]] = [
        ("LOG", "input.paths", list(map(nodes.verbatim, logs))),
        ("--output", "outputs", list(map(nodes.verbatim, outputs))),
        ("--window", "windows", [nodes.typed(each, "--window") for each in windows]),
    ]
    overrides += [config.from_flag(flag, key, nodes.listed(items)) for flag, key, items in lists if items]
    for key, value in {**single, "input.follow": "true" if follow else None}.items():
        if value is not None:
            overrides.append(config.from_flag(f"--{key}", key, nodes.verbatim(value)))
    return file, overrides


def _is_config(path: str, keys: tuple[str, ...]) -> bool:
    """By its name, or else by a first key that only a config has."""
    if path.lower().endswith((".yaml", ".yml")):
        return True
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return bool(re.match(rf"(\s*(#.*|---)\n)*\s*({'|'.join(keys)}):\s".encode(), file.read(2048)))


def _workers(
    config: "Config", jobs: int, scheduler: str | None, terminal: Terminal
) -> AbstractContextManager[Any]:
    if jobs == 1 and not scheduler:
        return nullcontext()
    from streamprf.runner import executors

    if reason := executors.why_serial(config):
        terminal.say(f"running serially: {reason}")
        return nullcontext()
    return executors.cluster(scheduler, terminal) if scheduler else executors.local(jobs)
