"""In which order rotated copies were written, going by their names and times."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from streamprf.sources.files.content import File
from streamprf.sources.files.names import is_waiting, natural, number_of, parse_name, unpacked

_SORTS_BY_NAME = re.compile(r"(19|20)\d\d-?(0[1-9]|1[0-2])(-?[0-3]\d|$)|\d{10}")


def oldest_first(
    copies: Collection[File], known: Collection[File] = (), live: File | None = None
) -> list[File]:
    """`known` are copies that were read before these came, and `live` is their original."""
    by_name = sorted(copies, key=lambda each: natural(each.name))
    waiting = [each for each in by_name if is_waiting(each.name)]
    rest = [each for each in by_name if not is_waiting(each.name)]
    names = [parse_name(each.name, True) for each in rest]
    if len(rest) > 1 and all(name.number for name in names):
        rest.sort(key=lambda each: number_of(each.name))
        return (rest if _run_upwards(rest, known, live) else rest[::-1]) + waiting
    dates = [name.date or "" for name in names]
    keys = dates if all(map(_SORTS_BY_NAME.match, dates)) else _year_first(dates)
    if keys is None:
        return sorted(rest, key=_modified) + waiting
    places = dict(zip(rest, map(natural, keys), strict=True))
    return sorted(rest, key=places.__getitem__) + waiting


def precedes(copy: File, known: Sequence[File]) -> bool:
    """Whether its name puts it before all these copies, which are in the order that they were written."""
    if len(known) < 2:
        return False
    own, first, last = (parse_name(each.name, True) for each in (copy, known[0], known[-1]))
    if own.number and first.number and last.number:
        number, oldest, newest = (number_of(each.name) for each in (copy, known[0], known[-1]))
        return number < oldest < newest or number > oldest > newest
    dates = [own.date or "", first.date or ""]
    return all(map(_SORTS_BY_NAME.match, dates)) and natural(dates[0]) < natural(dates[1])


def _run_upwards(by_number: Sequence[File], known: Collection[File], live: File | None) -> bool:
    """Whether higher numbers are newer. logrotate's are older."""
    if numbers := [number_of(each.name) for each in known if parse_name(each.name, True).number]:
        # An empty copy never gets a cursor, so it may be of any age.
        return all(number_of(each.name) > max(numbers) for each in by_number if each.head)
    packed = [unpacked(each.name) != each.name for each in by_number]
    if packed[0] != packed[-1] and packed == sorted(packed, reverse=packed[0]):  # the oldest are packed first
        return packed[0]
    # A folder that was copied slowly has rising times too, but then the original was taken first.
    return are_spaced(by_number) and (live is None or _modified(by_number[-1]) <= _modified(live))


def are_spaced(files: Sequence[File]) -> bool:
    """Whether each was written well after the one before it. Copying a folder takes hardly any time."""
    return all(_modified(later) - _modified(earlier) >= 10**9 for earlier, later in pairwise(files))


def _year_first(dates: list[str]) -> list[str] | None:
    """For dates such as 31-01-2025, if one of them shows which number is the day."""
    if not all(re.fullmatch(r"\d\d-\d\d-\d{4}", date) for date in dates):
        return None
    if any(date[:2] > "12" for date in dates):
        return [date[6:] + date[3:5] + date[:2] for date in dates]
    if any(date[3:5] > "12" for date in dates):
        return [date[6:] + date[:2] + date[3:5] for date in dates]
    return None


def _modified(file: File) -> int:
    return file.stamp.modified
