"""Append to a file exactly once, across crashes.

`prepare` notes what is about to be appended, and where. That note is saved in the state before `deliver`
writes anything, so after a crash `deliver` can tell which part is missing, and appends only that.
"""

import csv
import os
import stat
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Self
from zlib import crc32

from streamprf.errors import UserError
from streamprf.sinks.base import Setup, Sink
from streamprf.sinks.ownership import Kind, check_kind, check_replaceable, is_stream
from streamprf.sources.files.cursor import tail_of
from streamprf.sources.files.listing import Folders, files_of
from streamprf.sources.files.names import is_usual
from streamprf.sources.files.streams import FileStream
from streamprf.state.atomic import sync_folder
from streamprf.state.format import Due, SavedOutput


class Appender(Sink):
    """A subclass says which bytes an item makes."""

    kind: Kind

    def __init__(self, path: str, setup: Setup) -> None:
        """A new run replaces the file. A resumed one appends, even to a file that it had not named."""
        self.path, self.setup, self.durable = path, setup, setup.config.state is not None
        self.key = os.path.relpath(path, os.path.dirname(setup.config.state or "") or os.sep)
        was = setup.resumed(self.key, SavedOutput)
        self.saved = was or SavedOutput(started=setup.saved is not None)
        self._is_own = was and was.started  # the state has written there, whatever a crash has left of it
        self.header = b""
        self.mode = 0o666  # the most that the file may allow
        self._parts: list[bytes] = []
        self._device: int | None = None  # a pipe or a device stays open

    def checked(self) -> Self:
        if not self._is_own:
            check_replaceable(self.path, self.kind)
        return self

    def append(self, data: bytes) -> None:
        self._parts.append(data)
        self.staged += len(data)

    def existing_header(self) -> list[str] | None:
        """The columns of a CSV file that this run is carrying on."""
        if not self.saved.started or not os.path.isfile(self.path):
            return None
        with open(self.path, encoding="utf-8-sig", errors="replace", newline="") as file, suppress(csv.Error):
            return next(csv.reader(file), None)
        return None

    def prepare(self) -> SavedOutput:
        if self._parts:
            text, self._parts, self.staged = b"".join(self._parts).decode(), [], 0
            if self.saved.due:  # a `Monitor` goes on after a commit that failed
                self.saved.due.text += text
            else:
                self.saved = SavedOutput(True, self._due(text))
        return self.saved

    def _due(self, text: str) -> Due:
        due = Due(text, header=self.header.decode(), replace=not self.saved.started)
        before = b""
        if not due.replace and os.path.isfile(self.path) and not is_stream(self.path):
            with closing(FileStream(self.path)) as stream:
                _, due.offset, due.since = stream.stamp()
                due.tail = crc32(before := tail_of(stream, due.offset))
        due.since = due.since or time.time_ns() - 10**9
        if self._device is not None:
            due.header = ""
        due.text = _opening(before, due.header) + due.text
        return due

    def deliver(self, *, recovering: bool = False) -> bool:
        """Write whatever part of what is due is not yet in the file."""
        if (due := self.saved.due) is None:
            return False
        try:
            if is_stream(self.path):
                if self._device is None:
                    self._device = os.open(self.path, os.O_WRONLY | os.O_APPEND)
                _write(self._device, due.text.encode())
            else:
                self._write_rest(due, recovering)
        except BrokenPipeError:
            raise
        except OSError as error:
            resume = "; mend that and run again, which completes it" if self.durable else ""
            raise UserError(f"cannot write {self.path}: {error.strerror}{resume}") from None
        self.saved.due = None
        return True

    def close(self) -> None:
        if self._device is not None:
            os.close(self._device)

    def _write_rest(self, due: Due, recovering: bool) -> None:
        data = due.text.encode()
        descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, self.mode)
        try:
            with closing(FileStream(self.path)) as stream:
                size, written = stream.stamp().size, _written(due, stream)
                if due.replace and written != size:
                    check_kind(self.path, self.kind)  # another file may have come since the run began
                    os.ftruncate(descriptor, 0)
                    size = written = 0
                if not written and (written is None or not size):  # it may have been rotated away
                    rest = data[self._written_to_copies(due) :] if recovering else data
                    body = rest.removeprefix(due.header.encode()).lstrip(b"\n")
                    data, written = body and _opening(tail_of(stream, size), due.header).encode() + body, 0
            self._restrict(descriptor)
            _write(descriptor, data[written:])
            if self.durable:
                os.fsync(descriptor)
                if not size:
                    sync_folder(Path(os.path.realpath(self.path)).parent)
        finally:
            os.close(descriptor)

    def _restrict(self, descriptor: int) -> None:
        """A file that was there already may allow too much."""
        mode = stat.S_IMODE(os.fstat(descriptor).st_mode)
        if mode & 0o044 & ~self.mode:
            try:
                os.fchmod(descriptor, mode & self.mode)
            except PermissionError:
                raise UserError(
                    f"{self.path} is more readable than the logs, and only its owner can change that; "
                    "name another file"
                ) from None

    def _written_to_copies(self, due: Due) -> int:
        """How much of the text, in whole lines, a rotated copy of the file has."""
        folders = Folders()
        names = [each for each in folders.copies_of(self.path) if is_usual(each, self.path)]
        for copy in sorted(files_of(dict.fromkeys(names), folders), key=lambda each: -each.stamp.modified):
            with suppress(OSError, UserError), closing(FileStream(copy.name)) as stream:
                if copy.stamp.modified >= due.since and (written := _written(due, stream)):
                    return due.text.encode().rfind(b"\n", 0, written) + 1
        return 0


def _opening(before: bytes, header: str) -> str:
    """What has to come between a file's end and new lines."""
    return header if not before else "" if before.endswith(b"\n") else "\n"


def _written(due: Due, stream: FileStream) -> int | None:
    """How many bytes of the text the file has in their place; None if they were for another file."""
    data, before = due.text.encode(), tail_of(stream, due.offset)
    found = stream.read(due.offset, len(data))
    return len(found) if crc32(before) == due.tail and data.startswith(found) else None


def _write(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]
