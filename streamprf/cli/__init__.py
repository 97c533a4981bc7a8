"""The `streamprf` command: arguments and messages only. Each command imports its work as it starts."""

import signal
import sys

from streamprf.errors import StoreError, UserError


def main() -> None:
    try:
        _run()
    except KeyboardInterrupt:  # while the commands were still loading
        sys.exit(128 + signal.SIGINT)


def _run() -> None:
    from streamprf.cli.commands import cli
    from streamprf.sinks.terminal import Terminal

    terminal = Terminal()
    try:
        cli(prog_name="streamprf", obj=terminal)
    except (UserError, StoreError) as error:
        terminal.say(f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        terminal.say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(1)
