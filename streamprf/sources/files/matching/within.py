"""Match a family's files with its own cursors.

Short files are often alike by chance. Their content alone proves nothing, so each cursor goes to one of them
only, and inodes, times and names say which.
"""

from collections.abc import Callable, Sequence
from zlib import crc32

from streamprf.sources.files.content import File, is_distinctive, lines_of, seems_unique
from streamprf.sources.files.cursor import Cursor, Relation
from streamprf.sources.files.matching.beginnings import Beginnings
from streamprf.sources.files.matching.heads import Heads
from streamprf.sources.files.matching.result import Match, called, is_it_a_copy, refusal
from streamprf.sources.files.names import unpacked


def match_family(found: Match, cursors: Sequence[Cursor], family: Sequence[File]) -> None:
    """Each step takes the files that those before it have left."""
    heads = Heads(cursors)
    Beginnings(found, cursors, family, heads).leave_out()
    for file in found.unmatched(family):
        _match_distinctive(found, file, [each for each in heads.like(file.head) if each.continues_in(file)])
    _match_short(found, cursors, family)
    for file in found.unmatched(family):
        _match_short_backup(found, file, heads.like(file.head))
    for file in found.unmatched(family):
        for cursor in filter(found.is_free, reversed(cursors)):
            if _is_shorter(found, file, cursor):
                found.shorter[file], found.holders[cursor] = cursor, file
                break


def _match_distinctive(found: Match, file: File, continued: list[Cursor]) -> None:
    furthest = max(
        continued,
        key=lambda each: (each.extent, each.rows, each.name == file.name, found.is_free(each)),
        default=None,
    )
    if furthest is None or not file.is_distinctive(furthest.extent):
        return
    holder = found.holders.get(furthest)
    if holder and not file.begins(holder, furthest.extent):
        return  # it only has the same ends, as another model's results on the same rows may
    if holder and holder.name == file.original and not file.is_sibling:
        found.backups.add(file)
        found.doubts.append(
            f"{file.name} is left out as a backup: it begins as {holder.name} does, and then differs"
        )
    else:
        found.resume(file, furthest)


def _match_short_backup(found: Match, file: File, alike: list[Cursor]) -> None:
    """Two copies go on from one cursor: one is a backup, or a later file that is alike by chance.

    A copy that is no newer than the rotated file cannot be a later one.
    """
    for cursor in alike:
        holder = found.holders.get(cursor)
        if holder is None or not cursor.rows or not cursor.name == file.original == holder.original:
            continue
        if not cursor.continues_in(file):
            continue
        if file.stamp.modified <= holder.stamp.modified and file.begins(holder):
            found.backups.add(file)
            found.doubts.append(is_it_a_copy(file, holder, "once"))
            return
        found.doubts.append(is_it_a_copy(file, holder, "in both"))


def _match_short(found: Match, cursors: Sequence[Cursor], family: Sequence[File]) -> None:
    """One to one, by the best evidence first. A longer cursor fits fewer files, so it chooses first."""
    evidence: list[Callable[[File, Cursor], bool]] = [
        File.has_inode_of,
        lambda file, cursor: _has_rows(cursor) and file.stamp.modified == cursor.modified,
        lambda file, cursor: _has_rows(cursor) and unpacked(file.name) == unpacked(cursor.name),
        lambda file, cursor: _has_rows(cursor) and not cursor.gone and file.original is not None,
    ]
    longest_first = sorted(filter(found.is_free, cursors), key=lambda each: (-each.extent, -each.modified))
    unmatched = found.unmatched(family)
    for fits in evidence:
        for cursor in filter(found.is_free, longest_first):
            file = next(
                (each for each in unmatched if fits(each, cursor) and cursor.continues_in(each)), None
            )
            if file is not None:
                found.resume(file, cursor)
                unmatched.remove(file)
                if not _is_sure(file, cursor):
                    found.doubts.append(
                        f"cannot tell whether {file.name} is the file that was read as {cursor.name}, as "
                        "its first lines are so few; they are not counted again"
                    )


def _is_shorter(found: Match, file: File, cursor: Cursor) -> bool:
    """Whether it is a beginning of what the cursor counted. Only the checksummed part can be compared.

    Raises for a file that begins so and then differs.
    """
    if not cursor.rows or file.is_parquet or not cursor.head or not file.head:
        return False
    relation = cursor.relation(file)
    marked = [size for size, checksum in cursor.head if crc32(file.head[:size]) == checksum]
    checked = file.head[: max(marked, default=0)]
    rows = lines_of(checked[: checked.rfind(b"\n") + 1] or checked)[cursor.header_lines :]
    has_only_rows = cursor.lines <= cursor.rows + cursor.header_lines  # a preamble begins many files
    differs = relation is Relation.DIVERGES or (relation is Relation.OTHER and has_only_rows)
    if differs and is_distinctive(checked):
        raise refusal(
            file, f"begins with the rows that were counted in {called(cursor, file)}, and then differs"
        )
    is_sure = is_distinctive(checked) or seems_unique(b"\n".join(rows))
    is_exact = len(checked) == file.stamp.size or (file.start.is_packed and checked == file.head)
    may_be = is_exact and not cursor.gone and (file.original is not None or cursor.name == file.name)
    if relation is not Relation.SHORTER or not rows or not (is_sure or may_be):
        return False
    if not is_sure:
        found.doubts.append(
            f"cannot tell whether {file.name} repeats the first lines of {cursor.name}, as they are so "
            "few; they are not counted again"
        )
    elif not is_exact:
        found.doubts.append(
            f"{file.name} seems to hold only a beginning of what was counted in {called(cursor, file)}; "
            "nothing is read from it until it holds more"
        )
    return True


def _has_rows(cursor: Cursor) -> bool:
    """A header alone is the beginning of every file."""
    return bool(cursor.rows or cursor.passed)


def _is_sure(file: File, cursor: Cursor) -> bool:
    """Whether more than a few bare labels say that a short file is the one that the cursor read."""
    is_same = file.has_inode_of(cursor) or file.stamp.modified == cursor.modified
    is_next = cursor.name == file.original or (
        cursor.name != file.name and unpacked(file.name) == cursor.name
    )
    return is_same or is_next or seems_unique(file.opening(cursor.extent))
