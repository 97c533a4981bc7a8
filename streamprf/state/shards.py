"""Which saves count in a merge: each shard once, by its latest save, and no line in two shards."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from streamprf import timing
from streamprf.errors import UserError
from streamprf.state import document, overlap
from streamprf.state.format import FileMark, Session, Shard
from streamprf.text import quote

_MOST_SESSIONS = 100
_last_stamp = 0


class Found(NamedTuple):
    shard: Shard
    place: str  # the file that it came from


def random_name() -> str:
    return os.urandom(12).hex()


def stamp(after: int = 0) -> int:
    """The time of a save. It rises from save to save even if the clock stands still or steps back."""
    global _last_stamp
    _last_stamp = max(timing.now(), _last_stamp + 1, after + 1)
    return _last_stamp


def sessions_of(shard: Shard) -> list[Session]:
    """A save that lists none began its shard, or began it again."""
    return shard.sessions or [Session(str(shard.saved), 0)]


def resumed(shard: Shard | None) -> list[Session]:
    """The sessions for whoever goes on from this save, or from none."""
    if shard is None:
        return [Session(random_name(), 0)]
    first, *rest = *sessions_of(shard), Session(random_name(), shard.saved)
    return [first, *rest[1 - _MOST_SESSIONS :]]


def choose(saves: Iterable[Found]) -> tuple[list[Found], list[Found]]:
    """Split saves into those that count, in order of name, and those set aside."""
    latest: dict[str, Found] = {}
    aside = []
    for found in sorted(saves, key=lambda found: -found.shard.saved):
        if latest.setdefault(found.shard.name, found) is not found:
            _check_replaces(latest[found.shard.name], found)
            aside.append(found)
    holders: dict[str, Found] = {}
    for holder in list(latest.values()):
        if holder.shard.name in holders:
            continue
        for name, saved in holder.shard.includes.items():
            rival = holders.get(name) or latest.get(name)
            if rival and (name in holders or rival.shard.saved > saved):
                raise UserError(
                    f"{holder.place} and {rival.place} both hold counts of shard {quote(name)}, and those in "
                    f"{holder.place} cannot be taken out; merge the shards' own files instead"
                )
            holders[name] = holder
            if rival:
                aside.append(latest.pop(name))
    return [latest[name] for name in sorted(latest)], aside


def _check_replaces(later: Found, earlier: Found) -> None:
    """A save replaces one that it went on from, that it is a retry of, or whose logs it has read again."""
    if not _have_parted(later.shard, earlier.shard):
        return
    logs, marks = overlap.Logs[Found](), _marks(earlier)
    logs.add(_marks(later), later)
    lacking = [
        mark for mark in marks if all(again.offset < mark.offset for again, _ in logs.sharing_lines(mark))
    ]
    if lacking or not marks:
        which = f", and only {earlier.place} has all that it read of {lacking[0].path}" if lacking else ""
        raise UserError(
            f"{earlier.place} and {later.place} are copies of shard {quote(later.shard.name)} that went on "
            f"apart{which}, so neither replaces the other; leave one out, and start each worker "
            "afresh under a name of its own (--shard, or shard=)"
        )


def _have_parted(later: Shard, earlier: Shard) -> bool:
    ours, theirs = sessions_of(later), sessions_of(earlier)
    ends = [*(session.loaded for session in ours[1:]), math.inf]
    for session, end in zip(ours, ends, strict=True):
        if session.id == theirs[-1].id:
            return earlier.saved > end
    if len(ours) == 1:  # it began afresh, as a retry does
        return ours[0] == theirs[0]
    return earlier.saved > ours[1].loaded


def check_apart(saves: Sequence[Found]) -> None:
    """Refuse two shards that have read one log, unless they selected other rows of it."""
    by_selection: dict[str, overlap.Logs[Found]] = {}
    for found in saves:
        if not (marks := _marks(found)):
            continue
        with document.blaming(found.place):
            logs = by_selection.setdefault(
                str(found.shard.run["counting"].get("input.where")), overlap.Logs()
            )
        for mark in marks:
            for same, other in logs.sharing_lines(mark):
                alias = "" if same.path == mark.path else f" (also as {same.path})"
                raise UserError(
                    f"{other.place} and {found.place} both read {mark.path}{alias}, so its rows would count "
                    "twice; leave one out. Give each file or partition to one shard, "
                    "and a retried worker the same --shard"
                )
        logs.add(marks, found)


def _marks(found: Found) -> list[FileMark]:
    with document.blaming(found.place):
        return overlap.marks_of(found.shard)
