"""Unpack a stream of bytes, and transcode it if it is in UTF-16 or UTF-32."""

import importlib
import io
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from streamprf.decode.encoding import transcoded, wide_encoding_of
from streamprf.errors import UserError

KEPT = 4096  # a stream that cannot seek keeps this many of its first bytes, and of those last read
_CHUNK = 1 << 20
_MAGIC_NUMBERS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "lzma", b"BZh91AY": "bz2"}

Pull = Callable[[int], bytes]  # like a file's `read`: at most that many bytes, and none at the end


def packing_of(head: bytes) -> str | None:
    """The compression of a file that begins so, if any."""
    head = head[:3] + b"9" + head[4:] if head.startswith(b"BZh") else head  # its fourth byte is the level
    return next((name for magic, name in _MAGIC_NUMBERS.items() if head.startswith(magic)), None)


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
        self._format_known = False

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
        """Whether these bytes can still be read without starting over."""
        return offset >= self.start or (not offset and size <= len(self._head))

    def _next(self) -> bytes:
        if self.cut_short:
            return b""
        try:
            return self._pull(_CHUNK) if self._format_known else self._first_chunk()
        except Exception as error:  # each decompressor raises its own types
            if not self.packed:
                raise
            if isinstance(error, EOFError) or "Truncated" in str(error):
                self.cut_short = True
                return b""
            raise UserError(f"it cannot be unpacked ({error}); it is damaged, so replace it") from None

    def _first_chunk(self) -> bytes:
        """Look at the first bytes, and put a decompressor or a transcoder in between if they ask for one."""
        first = self._pull(_CHUNK)
        if not self.packed and (packing := packing_of(first)):
            self.packed = True
            self._pull = _decompressor(packing, _File(first, self._pull))
            return self._first_chunk()
        self._format_known = bool(first)
        if encoding := wide_encoding_of(first):
            self._pull = transcoded(_File(first, self._pull).read, encoding)
            return self._pull(_CHUNK)
        return first


def _decompressor(packing: str, file: Any) -> Pull:
    if packing == "zstd":
        stream = pa.CompressedInputStream(pa.PythonFile(file, "r"), "zstd")
        # A read that meets a truncated end gives nothing, so keep reads small.
        return lambda size: bytes(stream.read(min(size, 1 << 16)))
    pull: Pull = importlib.import_module(packing).open(file).read1
    return pull
