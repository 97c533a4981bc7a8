"""Random writes, rotations and restarts, against a list of the lines written."""

import gzip
import os
import shutil
import tempfile
import time
from contextlib import ExitStack

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from tests.support import Folder, cells, jsonl, make_rows, recount

STATE = {"state": "state"}


class Rotations(RuleBasedStateMachine):
    """A writer, a rotator and a follow that is killed now and then, against a list of the whole lines."""

    @initialize(csv=st.booleans(), dated=st.booleans(), glob=st.booleans(), old_copy=st.booleans())
    def begin(self, csv, dated, glob, old_copy):
        self.stack, self.running = ExitStack(), ExitStack()
        self.folder = Folder(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.csv, self.dated, self.pattern = csv, dated, "app.log*" if glob else "app.log"
        self.rows, self.unwritten, self.copies, self.turns = [], b"", [], 0
        self.writer = None
        self.reopen()
        if old_copy:
            self.write(2, 1.0)
            self.rename()
            self.reopen()
            self.rows = self.rows if glob else []
        self.start()
        self.follow.poll()

    def start(self):
        self.follow = self.running.enter_context(self.folder.stepping(self.pattern, **STATE))

    def teardown(self):
        try:
            self.write(0, 1.0)
            self.poll()
        finally:
            self.running.close()
            self.writer.close()
            self.stack.close()

    def reopen(self):
        if self.writer:
            self.writer.close()
        self.writer, self.behind = open(self.folder / "app.log", "ab", buffering=0), False  # noqa: SIM115
        self.writer.write(b"y_true,id,y_pred\n" if self.csv else b"")

    @rule(count=st.integers(1, 70), share=st.sampled_from([1.0, 1.0, 0.35, 0.9]))
    def write(self, count, share):
        rows = [
            {"y_true": row["y_true"], "id": "é" + row["id"], "y_pred": row["y_pred"]}
            for row in make_rows(count, len(self.rows) + self.turns * 10**4)
        ]
        self.rows += rows
        self.unwritten += (
            "".join("{y_true},{id},{y_pred}\n".format(**row) for row in rows) if self.csv else jsonl(rows)
        ).encode()
        cut = int(share * len(self.unwritten))
        self.writer.write(self.unwritten[:cut])
        self.unwritten = self.unwritten[cut:]

    def make_room(self):
        self.turns += 1
        if self.dated:
            self.copies.insert(0, self.folder / f"app.log-202501{self.turns:02}")
            return
        for number, path in reversed(list(enumerate(self.copies))):
            self.copies[number] = path.rename(
                self.folder / f"app.log.{number + 2}{'.gz' * (path.suffix == '.gz')}"
            )
        self.copies.insert(0, self.folder / "app.log.1")

    @precondition(lambda self: not self.behind)
    @rule()
    def rename(self):
        self.make_room()
        (self.folder / "app.log").rename(self.copies[0])
        self.behind = True

    @precondition(lambda self: self.behind)
    @rule()
    def create(self):
        (self.folder / "app.log").touch()

    @precondition(lambda self: self.behind)
    @rule()
    def writer_moves_on(self):
        self.write(0, 1.0)
        self.reopen()

    @precondition(lambda self: not self.behind)
    @rule(look=st.booleans(), header=st.booleans())
    def copy_and_truncate(self, look, header):
        self.write(0, 1.0)
        self.make_room()
        time.sleep(0.011 * look)  # a file's time of modification moves in ticks
        shutil.copyfile(self.folder / "app.log", self.copies[0])
        if look:
            self.poll()
        os.truncate(self.folder / "app.log", 0)
        if header or not look:
            self.reopen()

    @rule(keep_times=st.booleans())
    def compress(self, keep_times):
        for number, path in reversed(list(enumerate(self.copies))[self.behind :]):
            if path.suffix != ".gz":
                self.copies[number] = packed = path.with_name(path.name + ".gz")
                packed.write_bytes(gzip.compress(path.read_bytes()))
                if keep_times:
                    shutil.copystat(path, packed)
                path.unlink()

    @rule()
    def restart(self):
        self.running.close()
        self.start()

    @rule()
    def poll(self):
        line = self.follow.poll()
        whole = self.rows[: len(self.rows) - self.unwritten.count(b"\n")]
        early = self.behind and self.unwritten.startswith(b"\n") and line["n"] == len(whole) + 1
        assert (cells(line), line["rejected"]) == (recount(self.rows[: len(whole) + early]), 0)
        assert "are lost" not in self.follow.terminal.said


TestRotations = Rotations.TestCase


TestRotations.settings = settings(
    derandomize=True, deadline=None, database=None, max_examples=30, stateful_step_count=25
)
