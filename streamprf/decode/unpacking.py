"""Unpack every stream of a gzip, zstd, xz or bzip2 file.

One loop drives the libraries' decompressor objects, each of which checks a single stream. Their file
objects will not do: those of `lzma` and `bz2` take a damaged later stream for the end of the file.
"""

import bz2
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from typing import NamedTuple, Protocol

from streamprf.errors import UserError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PIECE = 1 << 16  # of packed bytes; what is left of a piece is copied at each stream's end


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class _Gzip:
    """zlib's decompressor, made to keep its unread input as the others do."""

    def __init__(self) -> None:
        self._zlib = zlib.decompressobj(16 + zlib.MAX_WBITS)
        self.eof, self.unused_data = False, b""

    def decompress(self, data: bytes, max_length: int, /) -> bytes:
        unpacked = self._zlib.decompress(self._zlib.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        return unpacked


def _zstd() -> _Decompressor:
    """It takes the longest window that `zstd --long` can write."""
    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdDecompressor(options={window: window.bounds()[1]})


class Packing(NamedTuple):
    magic: bytes  # a pattern for a file's first eight bytes
    decompressor: Callable[[], _Decompressor]
    padding: bytes = b""  # any number of these may follow a stream


_PACKINGS = (
    Packing(rb"\x1f\x8b", _Gzip, b"\0"),
    Packing(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _zstd),  # a frame, or a skippable one
    Packing(rb"\xfd7zXZ", lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ), b"\0\0\0\0"),
    Packing(rb"BZh[1-9](1AY|\x17rE)", bz2.BZ2Decompressor),  # a block, or the end of an empty stream
)


def packing_of(head: bytes) -> Packing | None:
    """The compression of a file that begins so, if any."""
    return next((packing for packing in _PACKINGS if re.match(packing.magic, head)), None)


class Unpacker:
    def __init__(self, packing: Packing, read: Callable[[int], bytes]) -> None:
        self._packing, self._read = packing, read
        self._stream: _Decompressor | None = None  # None between two streams
        self._input = b""

    def read(self, size: int) -> bytes:
        """At most `size` bytes; none after the last stream. Raises EOFError where one is cut short."""
        while not (unpacked := self._unpack(size)):
            if not (more := self._read(_PIECE)):
                if self._stream or self._input:
                    raise EOFError
                break
            self._input += more
        return unpacked

    def _unpack(self, size: int) -> bytes:
        """Nothing only if it takes more input."""
        while stream := self._stream or self._next_stream():
            try:
                unpacked = stream.decompress(self._input, size)
            except (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
                raise UserError(f"it cannot be unpacked ({error}); it is damaged, so replace it") from None
            self._stream, self._input = (None, stream.unused_data) if stream.eof else (stream, b"")
            if unpacked or not stream.eof:
                return unpacked
        return b""

    def _next_stream(self) -> _Decompressor | None:
        if padding := self._packing.padding:
            zeros = len(self._input) - len(self._input.lstrip(b"\0"))
            self._input = self._input[zeros - zeros % len(padding) :]
        return None if padding.startswith(self._input) else self._packing.decompressor()
