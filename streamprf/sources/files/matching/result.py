"""What a match finds, and the words that it tells the user."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field

from streamprf.errors import REPLACES_OUTPUTS, UserError
from streamprf.sources.files.content import File
from streamprf.sources.files.cursor import Cursor


@dataclass
class Match:
    has_looked: bool  # some file has been read before, so one that is new has come since
    resumed: dict[File, Cursor] = field(default_factory=dict)  # a copy, where two files share a cursor
    shorter: dict[File, Cursor] = field(default_factory=dict)  # only a beginning of what it counted
    left_out: dict[File, File | None] = field(default_factory=dict)  # with the file that begins with it
    backups: set[File] = field(default_factory=set)  # copies whose original has gone on in another way
    gone: set[Cursor] = field(default_factory=set)  # of the listed families, and no file holds their bytes
    doubts: list[str] = field(default_factory=list)  # warnings, where the files do not show what happened
    holders: dict[Cursor, File] = field(default_factory=dict)  # the first file that each cursor went to

    def unmatched(self, files: Iterable[File]) -> list[File]:
        parts = self.resumed, self.shorter, self.left_out, self.backups
        return [file for file in files if not any(file in part for part in parts)]

    def is_free(self, cursor: Cursor) -> bool:
        return cursor not in self.holders

    def resume(self, file: File, cursor: Cursor) -> None:
        self.resumed[file] = cursor if self.is_free(cursor) else copy(cursor)
        self.holders.setdefault(cursor, file)

    def leave_out(self, file: File, whole: File | None) -> None:
        """A cursor that it had is free again."""
        self.left_out[file] = whole
        if file in self.resumed:
            self.holders.pop(self.resumed.pop(file), None)


def left_out_for_now(part: File, whole: File) -> str:
    return f"{part.name} is left out for now: {whole.name} begins with all its lines"


def called(cursor: Cursor, file: File) -> str:
    return "it" if cursor.name == file.name else cursor.name


def refusal(file: File, what: str) -> UserError:
    return UserError(
        f"{file.name} {what}, so some of its rows would count twice; keep only new rows in it, "
        f"move it out of the inputs, or recount with a new state, {REPLACES_OUTPUTS}"
    )


def is_it_a_copy(part: File, whole: File, how_often: str) -> str:
    return (
        f"cannot tell whether {part.name} is a copy of the first lines of {whole.name}, as they are so few; "
        f"they count {how_often}"
    )
