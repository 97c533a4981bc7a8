"""Format 2, the state of a run or a `Monitor`: lines of `{key: value or null}`, in which the last wins.

A compacted file has a line for each block of ids, and one for all the rest. Each commit appends a line.
docs/state.md lists the keys.
"""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from streamprf.state import codec
from streamprf.state.atomic import replace_file
from streamprf.state.changes import (
    ABSENT,
    Entry,
    Key,
    Unchanging,
    assign,
    changed,
    plain,
    pointer,
    remembered,
)
from streamprf.state.format import FORMAT, LIVE_VERSION, IdBlock, SavedCounter, SavedStep, Shard
from streamprf.state.lines import Lines
from streamprf.state.parts import take_parts

_FIRST_LINE = f'{{"format":"{FORMAT}","version":{LIVE_VERSION}}}'.encode()
_LINES = Lines("crc32", "set")


class Commit(NamedTuple):
    """What to save. Each of the last two is all there is, or only what has changed."""

    shard: Shard  # without its windows, steps, marks and ids
    checkpoint: Mapping[str, Any]  # fields of a `Checkpoint`; one that has not changed may be left out
    counts: Iterable[Entry]
    ids: Iterable[IdBlock]


class LiveState:
    """For the one writer that holds the state's lock. `new_mode` gives the mode of a file that it makes."""

    def __init__(self, path: Path, new_mode: Callable[[], int]) -> None:
        self.path, self._new_mode = path, new_mode
        self.appended = 0  # bytes since it was compacted
        self._compacted = 0  # the bytes before those
        self._checksum = 0  # of the last line
        self._left: tuple[int, ...] | None = None  # the file's stamp; None if a line cannot follow its end
        self._compared: dict[Key, Any] = {}  # as they were last saved

    def carry_on(self) -> None:
        """The file has been read and found sound: append to it, if it is of this format and has ended."""
        with suppress(OSError), self.path.open("rb") as file:
            if file.readline(len(_FIRST_LINE) + 1) != _FIRST_LINE + b"\n":
                return
            for line in file:
                if not (found := _LINES.split(line)):
                    return
                content, self._checksum = found
                if not self._compacted and content.startswith(b'{"/shard":'):
                    self._compacted = file.tell()
            self.appended, self._left = file.tell() - self._compacted, _stamp(os.fstat(file.fileno()))

    def can_append(self) -> bool:
        """Not once the commits outweigh the rest, so that compacting costs no more than they did.

        Nor to a file that someone has moved, replaced or protected.
        """
        try:
            is_ours = _stamp(self.path.stat()) == self._left and os.access(self.path, os.W_OK)
        except OSError:
            return False
        return is_ours and self.appended < self._compacted

    def write(self, whole: Commit) -> None:
        """Replace the file by a compacted one."""
        self._left, self._compared, self._checksum = None, {}, 0

        def lines() -> Iterator[bytes]:
            yield _FIRST_LINE + b"\n"
            for block in _blocks(whole):
                yield self._line([block])
            yield self._line([*self._changed(whole), *whole.counts])

        replace_file(self.path, lines(), token="new", mode=0o666 if self.path.exists() else self._new_mode())
        status = self.path.stat()
        self._compacted, self.appended, self._left = status.st_size, 0, _stamp(status)

    def append(self, commit: Commit) -> None:
        self._left = None
        line = self._line([*self._changed(commit), *commit.counts, *_blocks(commit)])
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
        try:
            rest = memoryview(line)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            os.fsync(descriptor)
            self.appended, self._left = self.appended + len(line), _stamp(os.fstat(descriptor))
        finally:
            os.close(descriptor)

    def _changed(self, commit: Commit) -> Iterator[Entry]:
        """The settings, totals, positions and alerts are compared, so they need keep no note of changes."""
        run = commit.shard.run
        values: dict[Key, Any] = {
            ("shard",): replace(commit.shard, run=replace(run, files=[])),
            ("files",): Unchanging(run.files),
            **{("checkpoint", name): value for name, value in commit.checkpoint.items()},
        }
        for key, value in values.items():
            old, self._compared[key] = self._compared.get(key, ABSENT), remembered(value)
            yield from changed(key, old, self._compared[key])

    def _line(self, entries: list[Entry]) -> bytes:
        line, self._checksum = _LINES.encode({pointer(key): value for key, value in entries}, self._checksum)
        return line


def _blocks(commit: Commit) -> Iterator[Entry]:
    return ((("ids", f"{commit.shard.saved}.{number}"), block) for number, block in enumerate(commit.ids))


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def is_live(data: bytes) -> bool:
    return data.startswith((_FIRST_LINE + b"\n", _FIRST_LINE + b"\r\n"))


def to_document(data: bytes) -> dict[str, Any]:
    """A file of this format as a plain `Document`."""
    lines, tree = io.BytesIO(data), dict[str, Any]()
    lines.readline()
    for entries in _LINES.decode(lines, 0):
        for key, value in entries.items():
            # Ids are decoded at once, so that the Base64 of all of them is never in memory together.
            assign(tree, key, msgspec.convert(value, IdBlock) if key.startswith("/ids/") else value)
    if "shard" not in tree:
        raise ValueError("it ends before its first commit")
    shard, counts = tree["shard"], tree["shard"]["run"]["counts"]
    shard["run"]["files"] = tree["files"]
    counts["lanes"] = {name: _groups(groups) for name, groups in tree["windows"].items()}
    steps = _held(tree["steps"])
    if counts["boundaries"]:
        counts["boundaries"] |= {"ahead": steps, "marks": sorted(_held(tree["marks"]))}
    if "join" in shard:
        shard["join"]["blocks"] = _held(tree.get("ids", {}))
    shard["content"] = _lifetime(tree["windows"]["all"]["[]"], steps)
    return {"shards": [shard], "checkpoint": tree["checkpoint"]}


def _held(table: dict[str, Any]) -> list[Any]:
    return [value for value in table.values() if value is not None]


def _groups(table: dict[str, Any]) -> list[tuple[Any, Any]]:
    for window in _held(table):
        if parts := window.pop("parts", None):
            take_parts(window, parts.values())
        elif window["kind"] == "time_window":
            take_parts(window, ())  # its time may have moved on
    return [(json.loads(group), window) for group, window in table.items() if window is not None]


def _lifetime(counted: dict[str, Any], steps: list[Any]) -> Any:
    """The counter of every event, those that wait for their boundary included."""
    counter = codec.decode(msgspec.convert(counted, SavedCounter))
    for step in msgspec.convert(steps, list[SavedStep]):
        if step.window == "all" and not step.withheld:
            counter.add_cells(counter.decode_cells(step.cells))
    return plain(codec.encode(counter))
