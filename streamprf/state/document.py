"""The JSON document around saved shards: its version, its checksum, the commits that may follow it,
and what is said when it is unusable.
"""

import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from streamprf.errors import REPLACES_OUTPUTS, UserError
from streamprf.state.changes import Change, fold, plain
from streamprf.state.format import FORMAT, VERSION, Document
from streamprf.state.format import Shard as Shard  # released pickles of merged counters name it here
from streamprf.state.released import join_file

StrPath = str | os.PathLike[str]

_COMMIT = re.compile(r'\{"commit":(\d{1,10}),"changes":(.*)\}\r?')
_COMMIT_START = '{"commit":'


def to_text(document: Document) -> str:
    return sealed(plain(document))[0]


def sealed(body: dict[str, Any]) -> tuple[str, int]:
    """The text of a plain document, and its checksum."""
    text = _canonical(body)
    checksum = zlib.crc32(text.encode())
    return f'{{"format":"{FORMAT}","version":{VERSION},"crc32":{checksum},{text[1:]}\n', checksum


def commit_line(changes: list[Change], previous: int) -> tuple[str, int]:
    """A line to append, and its checksum. That continues the previous line's, so none can go missing."""
    text = json.dumps(changes, separators=(",", ":"), allow_nan=False, check_circular=False, default=plain)
    checksum = zlib.crc32(text.encode(), previous)
    return f'{_COMMIT_START}{checksum},"changes":{text}}}\n', checksum


def from_text(text: str | bytes, place: str) -> Document:
    with blaming(place):
        if isinstance(text, bytes | bytearray):
            text = text.decode(json.detect_encoding(text), "surrogatepass")
        elif not isinstance(text, str):
            raise TypeError(f"it is a {type(text).__name__}, not text")
        body, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    if not isinstance(body, dict) or body.pop("format", None) != FORMAT:
        raise UserError(f"{place} is not a streamprf state; give a file from save() or from --state")
    version, checksum = body.pop("version", None), body.pop("crc32", None)
    if isinstance(version, int) and version > VERSION:
        raise UserError(
            f"{place} has format version {version}, from a newer streamprf; this one reads up to version "
            f"{VERSION}, so upgrade streamprf"
        )
    with blaming(place):
        if type(version) is not int or version != VERSION:
            raise ValueError("it has no valid version")
        if checksum != zlib.crc32(_canonical(body).encode()):
            raise ValueError("its checksum does not match")
        if rest := text[end:].lstrip():
            if "checkpoint" not in body:
                raise ValueError("there is text after its end")
            fold(body, _commits(rest, checksum))
        document = msgspec.convert(body, Document)
        if not document.shards:
            raise ValueError("it holds no shard")
        if any(shard.name in shard.includes for shard in document.shards):
            raise ValueError("a shard includes itself")
    return document


def _commits(text: str, checksum: int) -> Iterator[list[Any]]:
    """The changes in the lines after a document."""
    *lines, unfinished = text.split("\n")
    for number, line in enumerate(filter(str.strip, lines), 1):
        if not (found := _commit(line, checksum)):
            raise ValueError(f"the checksum of its commit {number} does not match")
        changes, checksum = found
        yield from json.loads(changes)
    # A commit counts once its line has ended. Until then there is its start, or after a power cut zeros.
    start = unfinished.partition("\0")[0].strip()[: len(_COMMIT_START)]
    if not _COMMIT_START.startswith(start) or _commit(unfinished.rstrip("\0")[:-1], checksum):
        raise ValueError("its last line is damaged")


def _commit(line: str, previous: int) -> tuple[str, int] | None:
    """A sound line's changes and checksum."""
    found = _COMMIT.fullmatch(line)
    if found and int(found[1]) == zlib.crc32(found[2].encode(), previous):
        return found[2], int(found[1])
    return None


def read(path: StrPath) -> Document:
    found = from_text(Path(path).read_bytes(), str(path))
    with blaming(str(path)):
        shard = found.shards[0]
        if found.checkpoint is not None and shard.run["plan"].get("joined"):
            shard.join = join_file.read(path, shard.name, found.checkpoint)
    return found


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Report any failure to understand a state as damage to it."""
    try:
        yield
    except UserError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError, msgspec.DecodeError) as error:
        raise UserError(
            f"{place} is corrupt, cut short or not a streamprf state ({error}); restore it from a copy, "
            f"or move it away to start afresh, {REPLACES_OUTPUTS}"
        ) from error


def _canonical(body: Any) -> str:
    """The form that the checksum covers. It is the same after a tool has reindented or reordered the file."""
    return json.dumps(body, separators=(",", ":"), sort_keys=True, allow_nan=False, check_circular=False)
