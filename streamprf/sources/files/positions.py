"""The families' positions and marks for a commit, worked out anew only for those that may have moved."""

from collections.abc import Iterable, Mapping
from itertools import chain

from streamprf.sources.files.family import Family
from streamprf.state.changes import Unchanging
from streamprf.state.format import FileMark, SavedLog


class Positions:
    def __init__(self, families: Mapping[str, Family]) -> None:
        self._families = families
        self._saved: dict[Family, SavedLog] = {}  # in the order of `families`
        self._marks: dict[Family, list[FileMark]] = {}
        self._stale: set[Family] | None = None  # None for all, and for which families there are

    def doubt_all(self) -> None:
        self._stale = None

    def doubt(self, families: Iterable[Family]) -> None:
        if self._stale is not None:
            self._stale.update(families)

    def saved(self, awake: list[Family]) -> list[SavedLog]:
        self._refresh(awake)
        return Unchanging(self._saved.values())

    def marks(self, awake: list[Family]) -> list[FileMark]:
        self._refresh(awake)
        return list(chain.from_iterable(self._marks.values()))

    def _refresh(self, awake: list[Family]) -> None:
        stale = self._families.values() if self._stale is None else self._saved.keys() & self._stale
        for family in stale:
            if (saved := family.saved()) != self._saved.get(family):
                self._saved[family], self._marks[family] = saved, family.marks()
        if self._stale is None:
            self._saved = {family: self._saved[family] for family in stale}
            self._marks = {family: self._marks[family] for family in stale}
        self._stale = set(awake)  # a commit may come in the middle of a round
