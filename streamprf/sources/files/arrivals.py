"""Give a family's readers the files that a match has found for them, and its new files readers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from streamprf.decode.compression import KEPT
from streamprf.sources.files.content import File
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.family import Family, Sibling
from streamprf.sources.files.matching import Match
from streamprf.sources.files.names import is_likely, is_temporary, is_usual, shape_of
from streamprf.sources.files.order import are_spaced, oldest_first, precedes
from streamprf.sources.files.reader import FileReader


@dataclass
class Arrivals:
    found: Match
    listed: Sequence[File]  # of all the families that were matched
    readers: dict[Cursor, FileReader]  # of all families
    new_reader: Callable[[Cursor], FileReader]
    warn: Callable[[str], None]

    # Worked out once, since there may be 100,000 families to place.

    @cached_property
    def _taken(self) -> set[Cursor]:
        return {*self.found.resumed.values(), *self.found.shorter.values()}

    @cached_property
    def _stand_ins(self) -> set[File | None]:
        """The files that hold the lines of an original which is left out."""
        return {whole for part, whole in self.found.left_out.items() if part.original is None}

    def place(self, family: Family, files: Sequence[File]) -> None:
        found, live = self.found, next((each for each in files if each.original is None), None)
        cursors = {file: found.resumed.get(file) or found.shorter.get(file) for file in files}
        known = {
            file: cursor for file, cursor in cursors.items() if cursor and not self._is_due(file, cursor)
        }
        unread = [each.cursor for each in family.readers if not each.cursor.offset and not each.cursor.passed]
        new = [file for file in files if file not in known and file not in found.left_out]
        ranks = {reader.cursor: rank for rank, reader in enumerate(family.readers)}
        copies = [file for file in known if file is not live]
        ordered = sorted(copies, key=lambda file: ranks.get(known[file], len(ranks)))
        wanted = self._wanted(family, new, known, unread, ordered) - found.backups
        arrived = oldest_first([file for file in new if file is not live], copies, live)
        self._tell_of_order([file for file in arrived if file in wanted], has_landmarks=bool(copies))
        fileless = [each for each in family.readers if each.cursor not in self._taken]
        for reader in fileless:
            _close_if_replaced(reader, wanted)
        self._tell_of_losses(family, files, unread)
        if live in known and family.is_listed:
            self._tell_of_possible_copies(set(new) - wanted - found.backups, known[live])

        placed: dict[FileReader, File] = {}
        for file in [*ordered, *arrived, *([live] if live and live not in found.left_out else [])]:
            if file in known:
                placed[self._moved(known[file], file)] = file
            elif file in wanted or file in found.backups or not family.is_listed:
                placed[self._begun(file, is_read=file in wanted)] = file
        family.left_out = [file for file in files if file in found.left_out]
        family.siblings = {
            file.name: family.siblings.get(file.name) or Sibling(file.name)
            for file in placed.values()
            if file.is_sibling
        }
        family.is_listed, family.floor, family.forgot = True, None, False
        family.arrange(placed, [each for each in fileless if each.cursor.offset], live)

    def _is_due(self, file: File, cursor: Cursor) -> bool:
        """A copy that was passed over for its age is read once it is an input."""
        return cursor.passed == "old" and (file.original is None or file.is_input)

    def _wanted(
        self,
        family: Family,
        new: Sequence[File],
        known: dict[File, Cursor],
        unread: Sequence[Cursor],
        landmarks: Sequence[File],
    ) -> set[File]:
        """The inputs, and the copies that have been made since the first look."""
        names = [each.name for each in family.cursors() if each.offset]
        names += [file.name for file, cursor in known.items() if cursor.offset]
        shapes = set(map(shape_of, names)) - {shape_of(family.path)}
        has_rotated = not any(each.original is None for each in known) and not any(
            each.original is None and each.has_inode_of(cursor) for each in new for cursor in unread
        )

        def is_copy(file: File) -> bool:
            """A name such as app-2.log needs more evidence than app.log.2."""
            is_named = is_usual(file.name, file.original or "") or shape_of(file.name) in shapes
            return is_named or (has_rotated and is_likely(file.name) and not is_temporary(file.name))

        def is_wanted(file: File) -> bool:
            if (
                file.original is None
                or file in self._stand_ins
                or any(_was_waiting(file, each) for each in unread)
            ):
                return True
            if family.floor is not None and (
                file.stamp.modified <= family.floor or precedes(file, landmarks)
            ):
                return file.is_input and not self._may_be_forgotten(family, file)
            has_looked = family.is_listed or family.floor is not None
            return file.is_input or (has_looked and is_copy(file))

        return set(filter(is_wanted, new))

    def _may_be_forgotten(self, family: Family, file: File) -> bool:
        if family.forgot:
            self.warn(
                f"{file.name} is left out: the state has forgotten some copies that it had read, and this "
                "one is as old as those; any of its rows that were unread are missing"
            )
        return family.forgot

    def _begun(self, file: File, *, is_read: bool) -> FileReader:
        cursor = Cursor(file.name, file.stamp.inode, file.stamp.modified, generation=file.start.generation)
        cursor.mark(file.head)
        if not is_read:
            is_repeat = file.is_input or file in self.found.backups
            cursor.passed, cursor.read_size = "repeat" if is_repeat else "old", file.stamp.size
        return self.new_reader(cursor)

    def _moved(self, cursor: Cursor, file: File) -> FileReader:
        """An open file stays open while it is packed and deleted, as its writer may be on it still."""
        reader = self.readers.get(cursor) or self.new_reader(cursor)
        if stream := reader.stream:
            is_same = stream.stamp().inode == file.stamp.inode and file not in self.found.shorter
            if not is_same and not (file.start.is_packed and cursor.continues_in(stream)):
                reader.close()
        cursor.name, cursor.gone = file.name, False
        if cursor.passed or file in self.found.shorter:
            cursor.mark_as_read(file.stamp)
            cursor.generation = file.start.generation
        if cursor.layout and cursor.layout.format == "parquet" and cursor.first_rows is None:
            cursor.first_rows = file.mark_of_rows(cursor.layout)  # the first releases did not save it
        return reader

    def _tell_of_order(self, copies: Sequence[File], *, has_landmarks: bool) -> None:
        if len(copies) > 1 and not has_landmarks and are_spaced(copies[::-1]):
            self.warn(
                f"{copies[0].name} is read first, as its name says, though it was written last; "
                "the rows may be out of order"
            )

    def _tell_of_possible_copies(self, unwanted: Iterable[File], live: Cursor) -> None:
        """After a copy and a truncation, a short log may begin as it did before, and so hide its rotation."""
        for file in unwanted:
            if live.rows and is_likely(file.name) and not is_temporary(file.name) and live.continues_in(file):
                self.warn(
                    f"cannot tell whether {file.name} is a rotated copy of {live.name}, as the lines that "
                    "they share are so few; it is left out, so name it in input.paths if it is one"
                )

    def _tell_of_losses(self, family: Family, files: Sequence[File], unread: Sequence[Cursor]) -> None:
        for reader in family.readers:
            cursor = reader.cursor
            if cursor not in self.found.gone or cursor.gone:
                continue
            cursor.gone = True
            if cursor.rows and (alike := next(filter(cursor.continues_in, files), None)):
                self.warn(
                    f"cannot tell whether {alike.name} holds the lines that were read as {cursor.name}, as "
                    "they are so few; they count in both"
                )
            elif cursor.rows and any(
                each.name == cursor.name and (each.original is None or each.is_sibling) for each in files
            ):
                self.warn(
                    f"{cursor.name} has new content, and no rotated copy of the old was found; its "
                    f"{cursor.rows:,} rows stay counted, any that were unread are lost, and all the new count"
                )
            elif cursor.rows and cursor.read_size is None and reader.stream is None:
                self.warn(f"{cursor.name} is gone, and may not have been read beyond line {cursor.lines:,}")
        for cursor in unread:
            if len(cursor.head) > 1 and not any(
                _was_waiting(file, cursor) for file in chain(files, self.listed)
            ):
                self.warn(f"{cursor.name} went away unread; unless it was renamed, its rows are missing")


def _close_if_replaced(reader: FileReader, new: Iterable[File]) -> None:
    """A deleted file that is still open is read to its end, unless a new file holds its lines."""
    if stream := reader.stream:
        head, cursor = stream.read(0, KEPT), reader.cursor
        is_copied = any(each.head.startswith(head) for each in new)
        if is_copied or not cursor.offset or not cursor.continues_in(stream):
            reader.close()


def _was_waiting(file: File, unread: Cursor) -> bool:
    """Whether it is the file that an earlier match had found, and that has not been read yet."""
    return (file.has_inode_of(unread) or len(unread.head) > 1) and unread.continues_in(file)
