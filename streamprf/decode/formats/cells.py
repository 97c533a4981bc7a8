"""Split CSV records into cells of any length."""

import csv
from collections.abc import Iterable, Iterator
from threading import Lock

_LIMIT_LOCK = Lock()


def next_row(rows: Iterator[list[str]]) -> list[str] | None:
    """The `csv` module's limit on a cell's size is process-wide, so it is lifted for this one row only."""
    with _LIMIT_LOCK:
        limit = csv.field_size_limit(1 << 30)
        try:
            return next(rows, None)
        finally:
            csv.field_size_limit(limit)


def split_record(lines: Iterable[str], delimiter: str) -> list[str]:
    """The cells of the first record; none if it is malformed."""
    try:
        return next_row(csv.reader(lines, delimiter=delimiter, skipinitialspace=True)) or []
    except csv.Error:
        return []
