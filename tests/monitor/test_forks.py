"""A forked child cannot use, or harm, what its parent's monitor has opened."""

import subprocess
import sys

import pytest

from streamprf import load
from tests.support import free_port

# The fork comes while another thread is inside a callback, and so holds the monitor's lock.
PROGRAM = """
import gc, os, signal, sys, threading
from streamprf import Monitor

inside, forked = threading.Event(), threading.Event()
monitor = Monitor(every=1, on_snapshot=lambda lines: (inside.set(), forked.wait()), **{settings})
plain = Monitor()
thread = threading.Thread(target=monitor.update, args=(1, 1))
thread.start()
inside.wait()
if not os.fork():
    signal.alarm(60)
    for call in lambda: monitor.update(0, 0), monitor.snapshot, monitor.copy, monitor.close:
        try:
            call()
        except RuntimeError as error:
            print("fork" in str(error) and "process" in str(error))
    plain.update(1, 1)
    print(plain.snapshot()[0]["n"])
    gc.collect()
    sys.exit()
assert os.wait()[1] == 0
forked.set()
thread.join()
print(sorted(name for name in os.listdir() if name.endswith(".lock")))
monitor.update(1, 0)
monitor.close()
"""


@pytest.mark.parametrize("key", ["state", "outputs", "prometheus"])
def test_the_child_is_refused_and_the_parent_goes_on(folder, key):
    program = PROGRAM.format(settings={key: free_port() if key == "prometheus" else "own"})
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", program]
    done = subprocess.run(command, cwd=folder.path, capture_output=True, text=True, timeout=120)
    locks = "[]" if key == "prometheus" else "['.own.lock']"
    assert (done.stdout.split(), done.stderr, done.returncode) == ([*["True"] * 4, "1", locks], "", 0)
    if key == "state":
        assert load(folder / "own").n == 2
    if key == "outputs":
        assert [line["n"] for line in folder.lines("own")] == [1, 2, 2]
