"""Keep a ledger in an SQLite file beside the state, at a cost that follows what changed.

The file is a list of numbered entries, and the state names the range of them that it stands on. Entries
are written before the state and deleted after it, so a crash at any point leaves that range whole.
"""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from streamprf.errors import REPLACES_OUTPUTS, UserError
from streamprf.join.ledger import FREE, Ledger
from streamprf.state.format import JoinSpan

_ENTRY_ROWS = 50_000
_ENTRY_COST = 20  # what replaying an entry costs, in rows


class JoinFile:
    def __init__(
        self, path: Path, shard: str, span: JoinSpan, ledger: Ledger, warn: Callable[[str], None]
    ) -> None:
        """Replays `span` into the empty `ledger`."""
        self._path, self._shard, self._span, self._ledger = path, shard, span, ledger
        self._connection: sqlite3.Connection | None = None
        self._kept_from, self._warn = -1, warn
        if span.next > span.first:
            self._replay()
        ledger.newest, ledger.labelled, ledger.changed = span.newest, span.labelled, []

    def write(self, *, anew: bool = False) -> JoinSpan:
        """Save the ledger's changes, or all of it `anew`, and return what the state must now name."""
        ledger, span = self._ledger, self._span
        if not (anew or ledger.changed or ledger.forgotten):
            return replace(span, newest=ledger.newest, labelled=ledger.labelled)
        first, rows, forgotten = (
            span.first,
            span.rows,
            [each for ids in ledger.forgotten for each in ids.to_pylist()],
        )
        slots = np.unique(np.concatenate([np.zeros(0, np.int64), *(ledger.changed or ())]))
        slots = slots[ledger.column("status")[slots] != FREE]
        if (
            anew or rows + len(slots) > 3 * len(ledger) + 10_000
        ):  # mostly outdated: begin again from the present
            first, rows, forgotten, slots = span.next, 0, [], ledger.held()
        number = span.next
        with self._transaction() as connection:
            connection.execute("delete from entries where number >= ?", (number,))
            for start in range(0, max(len(slots), 1), _ENTRY_ROWS):
                part = ledger.export(slots[start : start + _ENTRY_ROWS])
                part["ids"] = part["ids"].to_pylist()
                entry = {"shard": self._shard, "forgotten": [] if start else forgotten, "held": part}
                data = zlib.compress(
                    json.dumps(entry, separators=(",", ":"), default=np.ndarray.tolist).encode(), 1
                )
                connection.execute("insert into entries values (?, ?)", (number, data))
                number += 1
        ledger.changed, ledger.forgotten = [], []
        self._span = JoinSpan(
            first, number, rows + len(slots) + len(forgotten) + _ENTRY_COST, ledger.newest, ledger.labelled
        )
        return self._span

    def prune(self) -> None:
        """Once the state is safe, delete the entries that it no longer names."""
        if self._connection is not None and self._kept_from < self._span.first:
            with self._transaction() as connection:
                connection.execute("delete from entries where number < ?", (self._span.first,))
            self._kept_from = self._span.first

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def _begin(self) -> sqlite3.Connection:
        """Wait, however long it takes, until no other process is reading the file."""
        self._connection = self._connection or sqlite3.connect(self._path, timeout=1, check_same_thread=False)
        while True:
            try:
                self._connection.execute("pragma synchronous = extra")
                self._connection.execute("begin exclusive")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                self._warn(f"another process is using {self._path}; waiting for it")
            else:
                return self._connection

    def _replay(self) -> None:
        span, found = self._span, 0
        query = "select data from entries where number >= ? and number < ? order by number"
        with self._transaction() if self._path.exists() else nullcontext() as connection:
            for (data,) in connection.execute(query, (span.first, span.next)) if connection else ():
                entry: dict[str, Any] = json.loads(zlib.decompress(data))
                found += entry["shard"] == self._shard
                self._ledger.restore(entry["held"], entry["forgotten"])
        if found != span.next - span.first:
            raise UserError(
                f"{self._path} is missing, or is another state's; it holds the waiting predictions, "
                "so restore it together with the state, "
                f"or move both away to start afresh, {REPLACES_OUTPUTS}"
            )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._begin() as connection:
                connection.execute(
                    "create table if not exists entries (number integer primary key, data blob)"
                )
                yield connection
        except (sqlite3.Error, zlib.error) as error:
            raise UserError(
                f"{self._path} cannot be used ({error}); free some space, or restore it with the state"
            ) from None
