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
from streamprf.state import live
from streamprf.state.changes import plain
from streamprf.state.format import FORMAT, LIVE_VERSION, VERSION, Document
from streamprf.state.format import Shard as Shard  # released pickles of merged counters name it here
from streamprf.state.released import commits, join_file

StrPath = str | os.PathLike[str]


def to_text(document: Document) -> str:
    text = _canonical(plain(document))
    return f'{{"format":"{FORMAT}","version":{VERSION},"crc32":{zlib.crc32(text.encode())},{text[1:]}\n'


def read(path: StrPath) -> Document:
    """A file of either format."""
    data = Path(path).read_bytes()
    found = from_text(data, str(path))
    with blaming(str(path)):
        shard = found.shards[0]
        if not live.is_live(data) and found.checkpoint is not None and shard.run["plan"].get("joined"):
            shard.join = join_file.read(path, shard.name, found.checkpoint)
    return found


def from_text(text: str | bytes, place: str) -> Document:
    with blaming(place):
        if not isinstance(text, str | bytes | bytearray):
            raise TypeError(f"it is a {type(text).__name__}, not text")
        data = text.encode(errors="surrogatepass") if isinstance(text, str) else bytes(text)
        document = msgspec.convert(
            live.to_document(data) if live.is_live(data) else _body(data, place), Document
        )
        if not document.shards:
            raise ValueError("it holds no shard")
        if any(shard.name in shard.includes for shard in document.shards):
            raise ValueError("a shard includes itself")
    return document


def _body(data: bytes, place: str) -> dict[str, Any]:
    """A file of format 1 as a plain `Document`."""
    text = data.decode(json.detect_encoding(data), "surrogatepass")
    body, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    if not isinstance(body, dict) or body.pop("format", None) != FORMAT:
        raise UserError(f"{place} is not a streamprf state; give a file from save() or from --state")
    version, checksum = body.pop("version", None), body.pop("crc32", None)
    if isinstance(version, int) and version > LIVE_VERSION:
        raise UserError(
            f"{place} has format version {version}, from a newer streamprf; this one reads up to version "
            f"{LIVE_VERSION}, so upgrade streamprf"
        )
    if type(version) is not int or version != VERSION:
        raise ValueError("it has no valid version")
    if checksum != zlib.crc32(_canonical(body).encode()):
        raise ValueError("its checksum does not match")
    if rest := text[end:].lstrip():
        if "checkpoint" not in body:
            raise ValueError("there is text after its end")
        commits.fold(body, rest, checksum)
    return body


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
