"""What goes wrong around a follow for a while does not end it."""

import os
import pty
import resource
import signal
import socket
import urllib.request
from contextlib import ExitStack

from streamprf import load
from tests.support import free_port, make_rows, until

JOB = {"every": 5, "state": "state", "outputs": ["out.jsonl"]}


def test_idle_clients_neither_use_up_its_files_nor_shut_a_scraper_out(folder):
    port, rows = free_port(), make_rows(10)
    config = folder.configure(folder.write("log", rows[:5]), prometheus=port, **JOB)

    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (80, 80))

    with folder.process("run", config, "--follow", preexec_fn=few_files) as process, ExitStack() as clients:
        until(folder.periodic)
        for _ in range(120):
            clients.enter_context(socket.create_connection(("127.0.0.1", port)))
        folder.append("log", rows[5:])
        until(lambda: b"events_total 10.0" in urllib.request.urlopen(f"http://127.0.0.1:{port}").read())
        assert process.poll() is None


def test_a_terminal_that_hangs_up_ends_it_in_good_order(folder):
    config = folder.configure(folder.write("log", make_rows(7)), **JOB | {"outputs": ["out.jsonl", "-"]})
    ours, theirs = pty.openpty()
    with folder.process("run", config, "--follow", stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        until(folder.periodic)
        os.close(ours)
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) == 0
    assert load(folder / "state").n == 7
    assert folder.lines("out.jsonl")[-1]["final"]


def test_under_nohup_it_goes_on(folder):
    config = folder.configure(folder.write("log", make_rows(5)), **JOB)
    with folder.process(
        "run", config, "--follow", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    ) as process:
        until(folder.periodic)
        process.send_signal(signal.SIGHUP)
        for count in 2, 3:
            folder.append("log", make_rows(5, count))
            until(lambda: len(folder.periodic()) == count)  # noqa: B023
        assert process.poll() is None
