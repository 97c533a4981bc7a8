"""Unpack a stream of bytes, and transcode it if it is in UTF-16 or UTF-32."""

import importlib
import io
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from streamprf.decode.encoding import transcoded
from streamprf.decode.encoding import wide_encoding_of as wide_encoding_of
from streamprf.errors import UserError

KEPT = 4096  # how far back, and how much of the head, a stream that cannot seek still has
_CHUNK = 1 << 20
_PACKED = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "lzma", b"BZh91AY": "bz2"}

Pull = Callable[[int], bytes]  # up to so many of the next bytes; none at the end


def packing_of(head: bytes) -> str | None:
    head = head[:3] + b"9" + head[4:] if head.startswith(b"BZh") else head  # its fourth byte is the level
    return next((name for magic, name in _PACKED.items() if head.startswith(magic)), None)


class _File(io.RawIOBase):
    """A `Pull` as the file that decompressors want, with its first bytes put back."""

    def __init__(self, first: bytes, pull: Pull) -> None:
        self._first, self._pull = first, pull

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if not self._first:
            return self._pull(size if size >= 0 else _CHUNK)
        data, self._first = self._first[:size], self._first[size:]
        return data


class Sequential:
    """Bytes that can only be read forwards: from a pipe, a decompressor or a transcoder."""

    def __init__(self, pull: Pull) -> None:
        self._pull = pull
        self._head, self._buffer, self.start = b"", b"", 0
        self.cut_short = False
        self.packed = False
        self._checked = False

    def read(self, offset: int, size: int) -> bytes:
        if not offset and size <= len(self._head):
            return self._head[:size]
        parts, end = [self._buffer], self.start + len(self._buffer)
        while end < offset + size and (data := self._next()):
            self._head += data[: KEPT - len(self._head)]
            if end < offset - KEPT:
                parts, self.start = [], end
            parts.append(data)
            end += len(data)
        drop = min(max(offset - KEPT - self.start, 0), end - self.start)
        self._buffer, self.start = b"".join(parts)[drop:], self.start + drop
        return self._buffer[offset - self.start : offset - self.start + size]

    def reaches(self, offset: int, size: int) -> bool:
        return offset >= self.start or (not offset and size <= len(self._head))

    def _next(self) -> bytes:
        if self.cut_short:
            return b""
        try:
            return self._pull(_CHUNK) if self._checked else self._begin()
        except Exception as error:  # each decompressor has its own
            if not self.packed:
                raise
            if isinstance(error, EOFError) or "Truncated" in str(error):
                self.cut_short = True
                return b""
            raise UserError(f"it cannot be unpacked ({error}); it is damaged, so replace it") from None

    def _begin(self) -> bytes:
        """Look at the first bytes, and put a decompressor or a transcoder in between if they ask for one."""
        first = self._pull(_CHUNK)
        if not self.packed and (packing := packing_of(first)):
            self.packed = True
            self._pull = _decompressor(packing, _File(first, self._pull))
            return self._begin()
        self._checked = bool(first)
        if encoding := wide_encoding_of(first):
            self._pull = transcoded(_File(first, self._pull).read, encoding)
            return self._pull(_CHUNK)
        return first


def _decompressor(packing: str, file: Any) -> Pull:
    if packing == "zstd":
        stream = pa.CompressedInputStream(pa.PythonFile(file, "r"), "zstd")
        # In small reads, so that little is withheld if the file is cut short.
        return lambda size: bytes(stream.read(min(size, 1 << 16)))
    pull: Pull = importlib.import_module(packing).open(file).read1
    return pull
