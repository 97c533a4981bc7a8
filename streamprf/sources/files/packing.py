"""The positions of very many files, packed so that a run which finds them unchanged need not unpack them."""

import hashlib
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from streamprf.sources.files.patterns import Look
from streamprf.state.format import FileMark, Layout, Mark, PackedLogs, SavedCursor, SavedLog

MANY = 1000  # logs; fewer stay readable in the state

T = TypeVar("T")


def pack(logs: list[SavedLog], marks: list[FileMark], listing: str | None) -> PackedLogs | list[SavedLog]:
    numbers: dict[bytes, int] = {}  # of the distinct layouts, by their JSON
    uses: list[int] = []

    def bare(cursor: SavedCursor) -> SavedCursor:
        for layout in cursor.layout, cursor.earlier_layout:
            uses.append(numbers.setdefault(msgspec.json.encode(layout), len(numbers)))
        return replace(cursor, layout=None, earlier_layout=None)

    try:
        rest = [replace(log, current=bare(log.current), earlier=[*map(bare, log.earlier)]) for log in logs]
        layouts = [msgspec.json.decode(text, type=Layout | None) for text in numbers]
        return PackedLogs(layouts, _deflate((rest, uses)), _deflate(marks), listing)
    except UnicodeEncodeError:  # some name is not UTF-8
        return logs


def unpack(packed: PackedLogs) -> list[SavedLog]:
    logs, uses = _inflate(packed.logs, tuple[list[SavedLog], list[int]])
    layouts = map(packed.layouts.__getitem__, uses)
    for log in logs:
        for cursor in log.current, *log.earlier:
            cursor.layout, cursor.earlier_layout = next(layouts), next(layouts)
    return logs


def pack_marks(marks: list[FileMark]) -> list[Mark]:
    try:
        return [_deflate(marks)]
    except UnicodeEncodeError:  # some name is not UTF-8
        return [*marks]


def listing_of(logs: list[SavedLog]) -> str | None:
    """The checksum of their files as they were read. None if a log has copies, which no listing shows."""
    if any(log.earlier or log.current.name != log.path for log in logs):
        return None
    return checksum_of(
        (log.path, log.current.inode, log.current.read_size, log.current.modified) for log in logs
    )


def checksum_of_looks(looks: list[Look]) -> str:
    statuses = {path: status for look in looks for path, status in look.items()}.items()
    return checksum_of((path, each.st_ino, each.st_size, each.st_mtime_ns) for path, each in statuses)


def checksum_of(files: Iterable[tuple[str, int, int | None, int]]) -> str:
    """Of each file's path, inode, size and time, in any order."""
    lines = sorted(f"{path} {inode} {size} {modified}" for path, inode, size, modified in files)
    return hashlib.sha256("\0".join(lines).encode(errors="surrogatepass")).hexdigest()


def _deflate(value: Any) -> str:
    return b64encode(zlib.compress(msgspec.json.encode(value), 1)).decode()


def _inflate(text: str, kind: Callable[..., T]) -> T:
    value: T = msgspec.json.decode(zlib.decompress(b64decode(text)), type=kind)
    return value
