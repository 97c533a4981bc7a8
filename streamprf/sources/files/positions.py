"""The logs' positions and marks for a commit, worked out anew only for the logs that may have moved."""

from collections.abc import Iterable, Mapping
from itertools import chain

from msgspec.structs import replace

from streamprf.sources.files.family import Family
from streamprf.state.changes import Unchanging
from streamprf.state.format import FileMark, SavedCursor, SavedLog


class Positions:
    def __init__(self, logs: Mapping[str, Family]) -> None:
        self._logs = logs
        self._saved: dict[Family, SavedLog] = {}  # copies, in the order of `logs`
        self._marks: dict[Family, list[FileMark]] = {}
        self._stale: set[Family] | None = None  # None for all, and for which logs there are

    def doubt_all(self) -> None:
        self._stale = None

    def doubt(self, logs: Iterable[Family]) -> None:
        if self._stale is not None:
            self._stale.update(logs)

    def saved(self, awake: list[Family]) -> list[SavedLog]:
        self._refresh(awake)
        return Unchanging(self._saved.values())

    def marks(self, awake: list[Family]) -> list[FileMark]:
        self._refresh(awake)
        return list(chain.from_iterable(self._marks.values()))

    def _refresh(self, awake: list[Family]) -> None:
        if self._stale is None:
            self._saved = {log: self._saved.get(log) or _copy(log.saved()) for log in self._logs.values()}
            self._marks = {log: self._marks.get(log) or _marks_of(log) for log in self._saved}
        for log in self._saved if self._stale is None else self._stale:
            if log in self._saved and (saved := log.saved()) != self._saved[log]:
                self._saved[log], self._marks[log] = _copy(saved), _marks_of(log)
        self._stale = set(awake)  # a commit may come in the middle of a round


def _copy(saved: SavedLog) -> SavedLog:
    current, *earlier = map(_copy_cursor, (saved.current, *saved.earlier))
    return replace(saved, current=current, earlier=earlier)


def _copy_cursor(cursor: SavedCursor) -> SavedCursor:
    return replace(cursor, head=cursor.head.copy())


def _marks_of(log: Family) -> list[FileMark]:
    cursors = (reader.cursor for reader in log.readers)
    return [cursor.file_mark(log.path) for cursor in cursors if cursor.rows and cursor.head]
