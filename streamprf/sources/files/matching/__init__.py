"""Which file goes on from which cursor. It depends on nothing but its arguments, and changes none of them.

A line counts unless the bytes of its file, up to and including it, have been counted before. So a file that
is a beginning of another is left out, one that continues a cursor resumes, and any other starts at zero.
"""

from collections.abc import Mapping, Sequence
from itertools import chain

from streamprf.sources.files.content import File
from streamprf.sources.files.cursor import Cursor
from streamprf.sources.files.matching.between import Between, refuse_superseded
from streamprf.sources.files.matching.result import Match
from streamprf.sources.files.matching.within import match_family

__all__ = ["Match", "match", "refuse_superseded"]


def match(cursors: Mapping[str, Sequence[Cursor]], files: Mapping[str, Sequence[File]]) -> Match:
    """Both go by family, and an original comes before its copies. One that `files` lacks has not changed.

    A file that is in no part of the result is new. Raises a UserError for one that holds counted rows in a
    way that no cursor can go on from.
    """
    all_cursors, all_files = [*chain(*cursors.values())], [*chain(*files.values())]
    found = Match(has_looked=bool(all_cursors))
    unchanged = {cursor.stamp: cursor for cursor in all_cursors}
    for file in all_files:
        if (cursor := unchanged.get(file.stamp)) and found.is_free(cursor):
            found.resume(file, cursor)
    changed = found.unmatched(all_files)

    for name, family in files.items():
        if found.unmatched(family) and (len(family) > 1 or cursors.get(name)):
            match_family(found, cursors.get(name, ()), family)

    listed = [cursor for name in files for cursor in cursors.get(name, ())]
    if all_cursors:
        long_gone = (each for each in all_cursors if each.gone)
        between = Between(found, all_cursors, set(filter(found.is_free, [*listed, *long_gone])))
        for file in found.unmatched(changed):
            between.match(file)
        for file in changed:
            if file in found.resumed:
                between.refuse_join(file, found.resumed[file])

    for cursor in filter(found.is_free, listed):
        # A file that is left out for now may yet take it.
        if not any(each.head and cursor.continues_in(each) for each in found.left_out):
            found.gone.add(cursor)
    return found
