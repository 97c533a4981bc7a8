"""Which sinks a config asks for."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from importlib import import_module

from streamprf.runner import locks
from streamprf.sinks import notify
from streamprf.sinks.base import Setup, Sink
from streamprf.sinks.outputs import open_rejects
from streamprf.sinks.ownership import is_stream
from streamprf.sinks.printing import PrintedAlerts, PrintedSnapshots
from streamprf.sinks.progress_bar import ProgressBar


def open_sinks(setup: Setup, stack: ExitStack) -> list[Sink]:
    """`stack` closes them."""
    for path in *setup.config.outputs, setup.config.rejects:
        if path and path != "-" and not is_stream(path):
            with suppress(OSError, ImportError):  # a file may be writable where no lock can be had
                locks.lock(path, stack, mend="name another file")
    return [stack.enter_context(closing(sink)) for sink in _sinks(setup)]


def _sinks(setup: Setup) -> Iterator[Sink]:
    """In the order of delivery. The terminal comes last, since its reader may stall."""
    config, terminal = setup.config, setup.terminal
    if config.rejects:
        yield open_rejects(config.rejects, setup)
    for key, value in config.sinks.items():
        yield from import_module(f"streamprf.sinks.{key}").open_sinks(value, setup)
    if not config.webhooks and setup.saved and setup.saved.get(notify.KEY):
        yield notify.Webhooks(setup)  # it says what waited for the webhooks that have gone
    if "-" in config.outputs:
        yield PrintedSnapshots(terminal, config.plan, live_view=config.follow)
    yield PrintedAlerts(terminal)
    if config.follow and terminal.interactive:
        from streamprf.sinks.live_view import LiveScreen

        yield LiveScreen(terminal, config.plan)
    elif terminal.shows_progress and not config.follow:
        yield ProgressBar(terminal)
