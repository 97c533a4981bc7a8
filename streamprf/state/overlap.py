"""Whether two saves have counted the same lines, by the marks that they keep of their logs."""

import zlib
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from streamprf.state.format import FileMark, Mark, Shard

_HEAD = 4096  # the bytes that a mark's `head` covers, where the file has so many
_MANY_ROWS = 20

Reader = TypeVar("Reader")


class Logs(Generic[Reader]):
    """Logs that have been read, and by whom."""

    def __init__(self) -> None:
        self._by_key = defaultdict[object, list[tuple[FileMark, Reader]]](list)

    def add(self, marks: Iterable[FileMark], reader: Reader) -> None:
        for mark in marks:
            for key in _keys(mark):
                self._by_key[key].append((mark, reader))

    def sharing_lines(self, mark: FileMark) -> Iterator[tuple[FileMark, Reader]]:
        for key in _keys(mark):
            for other, reader in self._by_key.get(key, ()):
                if not _differ(mark, other):
                    yield other, reader


def marks_of(shard: Shard) -> list[FileMark]:
    if shard.run is None:
        return []
    marks = list(unpack_marks(msgspec.convert(shard.run["files"], list[Mark])))
    if shard.run["counts"]["size"] < _MANY_ROWS * len(marks):
        return marks
    # An earlier release kept no opening. Unless its logs were short, their heads stand in.
    return [mark if mark.offset else replace(mark, opening=mark.head) for mark in marks]


def unpack_marks(marks: Iterable[Mark]) -> Iterator[FileMark]:
    for each in marks:
        if isinstance(each, str):
            yield from msgspec.json.decode(zlib.decompress(b64decode(each)), type=list[FileMark])
        else:
            yield each


def _keys(mark: FileMark) -> Iterator[object]:
    """A log is known by where it lay, or by bytes that are not written twice by chance."""
    yield "place", mark.path if "://" in mark.path else mark.inode, mark.first_row
    if mark.opening:
        yield "opening", mark.opening
        yield "head", mark.head
    if mark.offset > _HEAD and mark.samples:
        yield "whole", mark.offset, mark.head, mark.samples[-1]


def _differ(one: FileMark, other: FileMark) -> bool:
    """Whether the marks prove that two logs which have a key in common share no lines after all."""
    if not (one.offset and other.offset):  # a mark of an earlier release
        return False
    if one.offset <= other.start or other.offset <= one.start:
        return True
    if min(one.offset, other.offset) >= _HEAD and one.head != other.head:
        return True
    if one.opening and other.opening and one.opening != other.opening:
        return True
    if any(ours != theirs for ours, theirs in zip(one.lines, other.lines, strict=False)):
        return True
    samples = dict(one.samples)
    return any(samples.get(offset, checksum) != checksum for offset, checksum in other.samples)
