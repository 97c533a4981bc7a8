"""The SQLite file in which a state of format 1 kept the join's ids.

It is a list of numbered entries, and the checkpoint's `journal` names the range that the state stands on.
"""

import json
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from streamprf.errors import UserError
from streamprf.state.format import IdBlock, SavedJoin


class _Journal(msgspec.Struct):
    first: int = 0
    next: int = 0  # the first entry that is not the state's
    newest: int | None = None
    labelled: int | None = None


def path_of(state: str | os.PathLike[str]) -> str:
    return os.path.realpath(state) + ".join.sqlite"


def read(state: str | os.PathLike[str], shard: str, checkpoint: dict[str, Any]) -> SavedJoin | None:
    """None if the file is missing, or is another state's."""
    journal = msgspec.convert(checkpoint.get("journal", {}), _Journal)
    path, wanted = path_of(state), journal.next - journal.first
    entries = _entries(path, shard, journal) if wanted and os.path.exists(path) else []
    if len(entries) != wanted:
        return None
    return SavedJoin([IdBlock(released=entry) for entry in entries], journal.newest, journal.labelled)


@contextmanager
def replacing(state: str | os.PathLike[str]) -> Iterator[None]:
    """Around a write that takes the ids into the state. That gets as private as the file, which then goes."""
    path = Path(path_of(state))
    with suppress(OSError):
        os.chmod(state, stat.S_IMODE(os.stat(state).st_mode & (path.stat().st_mode | stat.S_IRWXU)))
    yield
    for each in f"{path}-journal", path:
        with suppress(OSError):
            os.unlink(each)


def unpack(entry: bytes) -> tuple[dict[str, Any], list[str]]:
    """The columns of the ids that an entry holds, and the ids that were forgotten before those came."""
    found = json.loads(zlib.decompress(entry))
    return found["held"], found["forgotten"]


def _entries(path: str, shard: str, journal: _Journal) -> list[bytes]:
    import sqlite3

    query = "select data from entries where number >= ? and number < ? order by number"
    start = f'{{"shard":{json.dumps(shard)},'.encode()
    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=rw", uri=True, timeout=30)) as connection:
            entries = [data for (data,) in connection.execute(query, (journal.first, journal.next))]
        return [data for data in entries if zlib.decompressobj().decompress(data, len(start)) == start]
    except (sqlite3.Error, zlib.error) as error:
        raise UserError(f"{path} cannot be read ({error}); restore it together with its state") from None
