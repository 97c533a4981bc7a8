"""Where parallel work runs: in local processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from streamprf.config.config import Config
from streamprf.errors import ConfigError, UserError
from streamprf.runner.parallel import Workers
from streamprf.sinks.terminal import Terminal


def why_serial(config: Config) -> str | None:
    if config.follow:
        return "a follow reads lines as they come"
    if config.truth:
        return "the join with truth needs all ids in one place"
    if any(pattern.is_pipe for pattern in config.predictions.patterns):
        return "a pipe can only be read in order"
    return "count windows and every: N depend on the order of reading" if config.plan.follows_order else None


@contextmanager
def local(jobs: int) -> Iterator[Workers]:
    # Forked workers need not import NumPy and Arrow again, which takes longer than a small log does.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    with ProcessPoolExecutor(jobs, context, _serve, (os.getpid(),)) as pool:
        # Python warns of forking beside other threads, and Arrow's allocator has one.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pool.submit(int)  # fork now, before the run opens files and ports
        yield Workers(pool, jobs)


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to the run, and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(address: str, terminal: Terminal) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise ConfigError(
            '--scheduler needs Dask; in a checkout of streamprf, run: pip install ".[dask]"'
        ) from None
    logging.disable()  # Dask logs a lost connection with its tracebacks; the run tells of it in one line
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot reach a Dask scheduler at {address} ({error}); start one with: dask scheduler"
        ) from None
    with client:
        threads = sum(client.nthreads().values())  # type: ignore[no-untyped-call]
        if not threads:
            terminal.say(f"waiting for workers; start them with: dask worker {address}")
        yield Workers(client.get_executor(pure=False), max(threads, 2))  # type: ignore[no-untyped-call]
