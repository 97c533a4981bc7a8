"""The file of a state that is being committed to: a whole document, then a line for each commit since."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from streamprf.state import document
from streamprf.state.atomic import replace_file
from streamprf.state.changes import Change, Route, differences, plain, remembered
from streamprf.state.format import Document

_ABSENT = object()


class LiveState:
    """For the one writer that holds the state's lock. It begins by writing the file whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.appended = 0  # bytes
        self._whole = 0  # the bytes of the document
        self._checksum = 0  # of the last line
        self._left: tuple[int, ...] | None = None  # the file's stamp; None after a write that failed
        self._parts: dict[Route, Any] = {}  # as they were last saved

    def can_append(self) -> bool:
        """Not once the lines outweigh the document, so that a rewrite costs no more than they did.

        Nor to a file that someone has moved, replaced or protected.
        """
        try:
            is_ours = _stamp(self.path.stat()) == self._left and os.access(self.path, os.W_OK)
        except OSError:
            return False
        return is_ours and self.appended < self._whole

    def write(self, whole: Document, parts: Mapping[Route, Any]) -> None:
        """Replace the file. `parts` are the pieces of it whose changes `append` is to find by comparing."""
        self._left = None
        body = plain(whole)
        text, self._checksum = document.sealed(body)
        replace_file(self.path, text.encode(), token="new")
        self._parts = {
            route: remembered(part) if _has(body, route) else _ABSENT for route, part in parts.items()
        }
        self._whole, self.appended, self._left = len(text), 0, _stamp(self.path.stat())

    def append(self, changes: Iterable[Change], parts: Mapping[Route, Any]) -> None:
        """Commit the changes, and whatever is new in these parts."""
        self._left, changes = None, list(changes)
        for route, part in parts.items():
            old = self._parts[route]
            self._parts[route] = new = remembered(part)
            if old != new:
                changes += differences(old, new, route)
        line, self._checksum = document.commit_line(changes, self._checksum)
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
        try:
            rest = memoryview(line.encode())
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            os.fsync(descriptor)
            self.appended, self._left = self.appended + len(line), _stamp(os.fstat(descriptor))
        finally:
            os.close(descriptor)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _has(body: Any, route: Route) -> bool:
    """A member that has its default is left out."""
    for step in route[:-1]:
        body = body[step]
    return route[-1] in body
