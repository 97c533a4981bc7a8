"""The JSON document around saved shards: its version, its checksum, and what is said when it is unusable."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from streamprf.errors import REPLACES_OUTPUTS, UserError
from streamprf.state.format import FORMAT, VERSION, Document
from streamprf.state.format import Shard as Shard  # released pickles of merged counters name it here

StrPath = str | os.PathLike[str]


def to_text(document: Document) -> str:
    body = _canonical(msgspec.to_builtins(document))
    return f'{{"format":"{FORMAT}","version":{VERSION},"crc32":{zlib.crc32(body.encode())},{body[1:]}\n'


def from_text(text: str | bytes, place: str) -> Document:
    with blaming(place):
        body = json.loads(text)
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
        document = msgspec.convert(body, Document)
        if not document.shards:
            raise ValueError("it holds no shard")
        if any(shard.name in shard.includes for shard in document.shards):
            raise ValueError("a shard includes itself")
    return document


def read(path: StrPath) -> Document:
    return from_text(Path(path).read_bytes(), str(path))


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
