"""Play a schedule: runs read a simulated log, which changes between any two of their file operations."""

import builtins
import io
import os
import re
import shutil
import tempfile
import time
from collections import deque
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from tests.sources.simulated_log import SimulatedLog
from tests.support import Folder, parse

KILL = "kill"
ALL = 999  # moves: as many as there are
SETTINGS = {"state": "state", "every": 1, "outputs": ["out.jsonl"], "columns": {"weight": "row"}}
_FILE_OPERATIONS = {
    os: ["stat", "lstat", "fstat", "listdir", "scandir", "open", "pread"],
    builtins: ["open"],
    io: ["open"],
}
_MOST_OPERATIONS = 200_000  # of one reading, before it is taken to be endless
_DISTINCTIVE = 16  # lines; a backup of fewer may pass for a rotation
_AMBIGUITIES = {"doubled": "may count twice", "reordered": "may be out of order"}


class Fault(NamedTuple):
    kind: str
    detail: str
    history: list[str]


class Wrong(AssertionError):
    """The kind of fault, and its details."""


class Killed(BaseException):
    pass


def play(setup, steps, warned=None):
    """The first fault, or None. Where no reader can tell and the run warns, `warned` gets its kind."""
    with tempfile.TemporaryDirectory() as place, mock.patch("os.fsync", lambda _: None):
        player = Player(Path(place), setup)
        try:
            with player.running:
                player.begin()
                for name, *arguments in steps:
                    getattr(player, name)(*arguments)
                player.catch_up()
                player.restart()
                player.catch_up()
        except Wrong as wrong:
            kind, history = wrong.args[0], player.log.history
            if not any(_AMBIGUITIES.get(kind, "\0") in line for line in history):
                return Fault(*wrong.args, history)
            if warned is not None:
                warned.append(kind)
    return None


def compare(counted, written, *, complete):
    """Rows must be counted in the order of their writing, with none left out on the way."""
    if counted == written or (not complete and counted == written[: len(counted)]):
        return
    if len(set(counted)) < len(counted):
        kind = "doubled"
    elif set(counted) - set(written):
        kind = "unwanted"
    elif set(counted) == set(written[: len(counted)]):
        kind = "unread" if counted == written[: len(counted)] else "reordered"
    else:
        kind = "skipped"
    raise Wrong(kind, f"counted {_spans(counted)} of {_spans(written)}")


def rows_counted(snapshots):
    """There is a snapshot for each row, and a row weighs as much as its number."""
    sums = [0, *(line["tp"] for line in snapshots if not line["final"])]
    return [round(after - before) for before, after in pairwise(sums)]


def _spans(rows):
    starts = [at for at in range(len(rows)) if not at or rows[at] != rows[at - 1] + 1]
    return " ".join(f"{rows[at]}-{rows[end - 1]}" for at, end in pairwise([*starts, len(rows)])) or "none"


class Player:
    """Each public method is a step. One that would ask more than a reader can know does nothing."""

    def __init__(self, place, setup):
        self.setup, self.folder = setup, Folder(place / "a")
        self.log = SimulatedLog(self.folder / "logs", setup)
        self.pattern = "logs/**/app*" if setup.naming == "subfolder" else "logs/app*"
        self.pattern = self.pattern if setup.glob else "logs/app.log"
        self.chores, self.running, self.follow = deque(), ExitStack(), None
        self.snapshots, self.output_read, self.counted = [], 0, []
        self.has_caught_up = False
        self.seconds, self.descriptors = time.monotonic(), set()  # those of open logs

    def begin(self):
        for _ in range(self.setup.old_copies):
            self.chores += self.log.write(2), self.log.rotate()
        self.move(ALL * ALL)
        if not self.setup.glob:  # older copies are no inputs
            self.log.written.clear()
        self.write(3)
        self.move(ALL)
        if not self.setup.glob:
            self.catch_up()

    # Chores wait in a queue, until `move` or `read` lets them go on.

    def write(self, count, torn=False):
        # A finished run takes a CSV's last line as it stands.
        self.chores.append(self.log.write(count, torn and (self.setup.follow or not self.setup.header)))

    def rotate(self, meanwhile=0):
        self._queue(self.log.rotate(meanwhile), self._has_room)

    def back_up(self):
        def is_known():
            return len(set(self.log.live.rows) & set(self.counted)) >= _DISTINCTIVE

        self._queue(self.log.back_up(), lambda: is_known() and self._has_room())

    def delete_oldest(self):
        self._queue(self.log.delete_oldest(), lambda: self.has_caught_up and self._oldest_is_read())

    def set_clock_back(self):
        self._queue(self.log.set_clock_back(), lambda: self.has_caught_up and self.log.naming.tells_order)

    def move(self, count):
        while count and self.chores:
            if next(self.chores[0], "done") == "done":
                self.chores.popleft()
            else:
                count -= 1

    # Steps that happen at once.

    def touch_all(self):
        self._before_times_are_lost()
        self.log.touch_all()

    def copy_folder(self):
        """As `cp -r` does: the logs, the state and the output get new inodes and times."""
        self._before_times_are_lost()
        self.restart()
        old = self.folder.path
        self.folder = Folder(shutil.copytree(old, f"{old}a", copy_function=shutil.copy))
        self.log.folder = self.folder / "logs"
        self.log.history.append("cp -r")
        self.log.touch_all()

    def restore(self, count):
        name = self.log.naming.name(1)
        if self.setup.glob and not self.log.naming.shifts and not (self.log.folder / name).exists():
            self.catch_up()
            self.log.restore(count)
            self.catch_up()

    def restart(self):
        if self.follow:
            self.log.history.append("the follow is killed")
        self.running.close()
        self.follow = None

    def catch_up(self):
        self.move(ALL * ALL)
        self.read()

    def read(self, *interruptions):
        """A run, or a poll of the follow. An interruption is (operations until then, moves or KILL)."""
        at_rest = not self.chores and all(moves != KILL for _, moves in interruptions)
        self.folder.block = 256 if self.setup.small_blocks else self.folder.block
        self.log.history.append("POLL" if self.setup.follow else "RUN")
        try:
            with self._interrupted(deque(interruptions)):
                said = self._poll() if self.setup.follow else self.folder.run(self.pattern, **SETTINGS).said
        except Killed:
            said = self.folder.last_host.terminal.said
            self.restart()
        except Wrong:
            raise
        except Exception as error:
            raise Wrong("crashed", repr(error)) from error
        self._check(said, at_rest)

    def _poll(self):
        self.follow = self.follow or self.running.enter_context(
            self.folder.stepping(self.pattern, **SETTINGS)
        )
        self.follow.poll()
        said, self.follow.terminal.said = self.follow.terminal.said, ""
        return said

    def _check(self, said, at_rest):
        output = self.folder / "out.jsonl"
        news = output.read_bytes()[self.output_read :] if output.exists() else b""
        self.output_read += len(news)
        self.snapshots += parse(news.decode())
        self.counted = rows_counted(self.snapshots)
        warnings = [
            line.replace(f"{self.log.folder}/", "") for line in said.splitlines() if "warning" in line
        ]
        self.log.history += [*warnings, f"END, with rows {_spans(self.counted)}"]
        compare(self.counted, self.log.written, complete=at_rest)
        if self.snapshots and (self.snapshots[-1]["rejected"] or self.snapshots[-1]["unlabelled"]):
            raise Wrong("misread", str(self.snapshots[-1]))
        if alarms := [line for line in warnings if re.search("are lost|are missing", line)]:
            raise Wrong("false alarm", alarms[0])
        self.has_caught_up |= at_rest

    def _queue(self, chore, allowed):
        def guarded():
            if allowed():
                yield from chore

        self.chores.append(guarded())

    def _has_room(self):
        return self.setup.naming != "only_one" or not self.log.copies or self._oldest_is_read()

    def _oldest_is_read(self):
        """And known to be over: a later row was counted too."""
        copies = self.log.copies
        return copies and self.counted and max(copies[0].rows, default=0) < max(self.counted)

    def _before_times_are_lost(self):
        self.move(ALL * ALL)
        if not (self.has_caught_up and self.log.naming.tells_order):
            self.read()

    @contextmanager
    def _interrupted(self, interruptions):
        """Count the operations on logs. Time passes with them alone, so that commits fall alike each time."""
        logs, descriptors, done, last, inside = str(self.log.folder), self.descriptors, 0, 0, False

        def before(name, target):
            nonlocal done, last, inside
            done += 1
            self.seconds += 0.01
            if done > _MOST_OPERATIONS:
                raise Wrong("endless", f"{name} {target}")
            if interruptions and done > last + interruptions[0][0]:
                last, moves = done, interruptions.popleft()[1]
                self.log.history.append(
                    f"- before operation {done}, {name} {str(target).removeprefix(logs)}:"
                )
                if moves == KILL:
                    raise Killed
                inside = True
                self.move(moves)
                inside = False

        def watched(name, operation):
            def call(target=".", *arguments, **options):
                on_log = target in descriptors if isinstance(target, int) else str(target).startswith(logs)
                if on_log and not inside:
                    before(name, target)
                result = operation(target, *arguments, **options)
                if name == "open":
                    descriptor = result if isinstance(result, int) else result.fileno()
                    (descriptors.add if on_log else descriptors.discard)(descriptor)
                return result

            return call

        with ExitStack() as stack:
            for module, names in _FILE_OPERATIONS.items():
                for name in names:
                    stack.enter_context(mock.patch.object(module, name, watched(name, getattr(module, name))))
            stack.enter_context(mock.patch.object(time, "monotonic", lambda: self.seconds))
            yield
