"""Run the command in a fork of a process that has imported it already, which takes a tenth of the time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from streamprf.cli import main

_CONTEXT = multiprocessing.get_context("forkserver")
_COMMANDS = ("commands", "check", "merge", "migrate", "init.guess", "plot", "report")
_CONTEXT.set_forkserver_preload(
    ["pytest", "streamprf.runner.run", "pyarrow.compute", *(f"streamprf.cli.{name}" for name in _COMMANDS)]
)


def run(arguments, folder, timeout):
    """As `subprocess.run` with `capture_output`, and an empty pipe for standard input."""
    os.umask(umask := os.umask(0))
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "stdout"), Path(scratch, "stderr")
        child = _CONTEXT.Process(target=_command, args=(arguments, folder, dict(os.environ), umask, outputs))
        child.start()
        child.join(timeout)
        if child.exitcode is None:
            child.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        return subprocess.CompletedProcess(arguments, child.exitcode, *map(Path.read_bytes, outputs))


def _command(arguments, folder, environment, umask, outputs):
    reading, writing = os.pipe()
    os.close(writing)
    os.dup2(reading, 0)
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    os.chdir(folder)
    sys.path.insert(0, str(folder))  # as `python -m` does
    os.umask(umask)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    main()
