"""Standard output and standard error, and what is redrawn in place on them."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from streamprf.errors import UserError
from streamprf.text import printable


class Terminal:
    """Rich is imported only when something is drawn, since piped runs should start fast."""

    def __init__(self) -> None:
        self.interactive = sys.stdout is not None and sys.stdout.isatty()
        self.shows_progress = sys.stderr is not None and sys.stderr.isatty()
        self._live: Any = None
        self._told: set[str] = set()

    @property
    def width(self) -> int:
        return shutil.get_terminal_size().columns or 80

    @property
    def height(self) -> int:
        return shutil.get_terminal_size().lines or 24

    def say(self, message: str) -> None:
        self.clear()
        if sys.stderr is not None:  # if it is closed, print would take standard output instead
            with _unless_hung_up():
                print(f"streamprf: {printable(message)}", file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        self.say(f"warning: {message}")

    def warn_once(self, message: str) -> None:
        if message not in self._told:
            if len(self._told) > 10_000:
                self._told.clear()
            self._told.add(message)
            self.warn(message)

    def write(self, data: bytes) -> None:
        """Raises BrokenPipeError when the reader has gone."""
        self.clear()
        try:
            with _unless_hung_up() if self.interactive else nullcontext():
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
        except (OSError, AttributeError) as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python tries again, loudly, as it exits
            if isinstance(error, BrokenPipeError | AttributeError):
                raise BrokenPipeError from None
            raise UserError(f"cannot write to standard output: {error.strerror}") from None

    def draw(self, view: Any, *, stderr: bool = False) -> None:
        if self._live is None:
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
            self._live = Live(
                console=console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
        with _unless_hung_up():
            self._live.start()
            self._live.update(view, refresh=True)

    def clear(self) -> None:
        """What was drawn makes way; the next `draw` puts it back underneath."""
        if self._live is not None:
            with _unless_hung_up():
                self._live.stop()
            self._live = None


@contextmanager
def _unless_hung_up() -> Iterator[None]:
    """What is shown on a terminal that has gone is dropped, so that the run can still end in good order."""
    try:
        yield
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        for descriptor in 1, 2:
            if stat.S_ISCHR(os.fstat(descriptor).st_mode):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
