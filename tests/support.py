"""Logs to test with, and ways to run the product on them."""

import csv
import io
import json
import os
import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import yaml

from streamprf.cli.migrate import migrate
from streamprf.config import config as configs
from streamprf.runner import run as runs
from streamprf.runner.follow import Follower
from streamprf.runner.loop import Host
from streamprf.runner.signals import Stop
from streamprf.sinks.terminal import Terminal
from streamprf.sources.base import BLOCK
from streamprf.timing import SECOND, Clock
from tests import forked

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "streamprf"]
MARCH = 1_740_787_200  # 2025-03-01T00:00:00Z


def make_rows(count, seed=0, classes=(0, 1)):
    """Rows in time order, with equal times and an occasional long gap."""
    rng, clock, rows = random.Random(seed), MARCH + 3, []
    for number in range(count):
        clock += 1500 if rng.random() < 0.005 else rng.randrange(4)
        truth = rng.choice(classes)
        guess = rng.choice([truth, truth, *classes])
        model = rng.choice(["old", "old", "new"])
        rows.append(
            {"id": f"e{seed}-{number}", "ts": clock, "model": model, "y_true": truth, "y_pred": guess}
        )
    return rows


def some(cases, start=0):
    """Every fifth of an oracle's cases, or all with `ALL_SEEDS=1` in the environment."""
    return list(cases) if os.environ.get("ALL_SEEDS") else list(cases)[start % 5 :: 5]


def pairs(*both):
    return [{"y_true": truth, "y_pred": guess} for truth, guess in both]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **{"lineterminator": "\n", **dialect})
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def cells(line):
    return line["tp"], line["fp"], line["fn"], line["tn"]


def recount(rows):
    pairs = [(row["y_true"], row["y_pred"]) for row in rows]
    return tuple(pairs.count(pair) for pair in ((1, 1), (0, 1), (1, 0), (0, 0)))


def parse(text):
    def refuse(word):
        raise AssertionError(f"{word} is no JSON")

    return [json.loads(line, parse_constant=refuse) for line in text[: text.rfind("\n") + 1].splitlines()]


def until(condition, seconds=60):
    """Wait for something to happen. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class MovableClock(Clock):
    """The system's clocks, set forward by as much as was skipped."""

    ahead = 0

    def skip(self, seconds):
        self.ahead += round(seconds * SECOND)

    def now(self):
        return super().now() + self.ahead

    def monotonic(self):
        return super().monotonic() + self.ahead


class Recorder(Terminal):
    def __init__(self):
        super().__init__()
        self.interactive = self.shows_progress = False
        self.out, self.said = "", ""

    def say(self, message):
        self.said += message + "\n"

    def write(self, data):
        self.out += data.decode()


class Result(NamedTuple):
    out: str
    said: str
    status: int

    @property
    def lines(self):
        return parse(self.out)

    @property
    def last(self):
        """The closing line of the first window, for the whole stream."""
        return next(line for line in self.lines if line["final"])


class Folder:
    """A place with logs and a config."""

    def __init__(self, path):
        self.path = Path(path)
        self.clock, self.block = MovableClock(), BLOCK  # for runs in this process
        self.most_held = Host._field_defaults["most_held"]

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content, mode="wb"):
        """`content` is bytes, text, or rows to write as the name's suffix says."""
        if isinstance(content, list):
            content = as_csv(content) if name.endswith(".csv") else jsonl(content)
        (self / name).parent.mkdir(exist_ok=True)
        with open(self / name, mode) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return name

    def append(self, name, content):
        return self.write(name, content, "ab")

    def lines(self, name):
        return parse((self / name).read_text()) if (self / name).exists() else []

    def periodic(self, name="out.jsonl"):
        return [line for line in self.lines(name) if not line["final"]]

    def configure(self, *logs, **settings):
        settings["input"] = {"paths": list(logs), **settings.get("input", {})}
        return str(self / self.write("config.yaml", yaml.safe_dump(settings)))

    def run(self, *logs, workers=None, **settings):
        """Run in this process."""
        host = self.host()
        status = runs.run(configs.load(self.configure(*logs, **settings)), host, workers)
        return Result(host.terminal.out, host.terminal.said, status)

    def migrate(self, *logs, **settings):
        """Migrate in this process, and give what it printed."""
        migrate(self.configure(*logs, **settings), [], terminal := Recorder())
        return terminal.out

    def host(self):
        self.last_host = Host(Recorder(), Stop(), self.clock, self.block, self.most_held)
        return self.last_host

    def read(self, content, name="log", **settings):
        return self.run(self.write(name, content), **settings)

    @contextmanager
    def stepping(self, *logs, **settings):
        """A follow in this process, which moves only when told to. Leaving it is like a kill."""
        settings["input"] = {"follow": True, **settings.get("input", {})}
        with runs.started(configs.load(self.configure(*logs, **settings)), self.host()) as loop:
            yield Stepper(loop)

    def call(self, *arguments, status=0, stdin=""):
        """Run the command in a process of its own."""
        data, words = stdin.encode() if isinstance(stdin, str) else stdin, list(map(str, arguments))
        if data:
            done = subprocess.run(
                COMMAND + words, input=data, capture_output=True, cwd=self.path, timeout=120
            )
        else:
            done = forked.run(words, self.path, timeout=120)
        result = Result(done.stdout.decode(), done.stderr.decode(), done.returncode)
        assert "Traceback" not in result.said, result.said
        assert result.status == status, result.said
        return result

    @contextmanager
    def process(self, *arguments, command=COMMAND, **options):
        options = {"stdout": subprocess.DEVNULL, "cwd": self.path, **options}
        with subprocess.Popen([*command, *map(str, arguments)], **options) as process:
            try:
                yield process
            finally:
                process.kill()


class Stepper:
    def __init__(self, loop):
        self.loop, self.follower, self.terminal = loop, Follower(loop), loop.terminal

    def poll(self):
        """Read and commit all there is, and give the first window's line as it now stands."""
        while self.follower.poll(scan=True):
            pass
        self.loop.checkpoint(force=True)
        return self.loop.stream.status().lines[0]

    def close(self):
        self.loop.close()
        return Result(self.terminal.out, self.terminal.said, 0)
