"""Unpack a stream of bytes, and transcode it if it is in UTF-16 or UTF-32."""

import io
from collections.abc import Callable

from streamprf.decode.encoding import transcoded, wide_encoding_of
from streamprf.decode.unpacking import Unpacker, packing_of

KEPT = 4096  # a stream that cannot seek keeps this many of its first bytes, and of those last read
_CHUNK = 1 << 20

Pull = Callable[[int], bytes]  # like a file's `read`: at most that many bytes, and none at the end


def _put_back(first: bytes, pull: Pull) -> Pull:
    """A `Pull` that gives the `first` bytes again, and then goes on."""
    again = io.BytesIO(first)
    return lambda size: again.read(size) or pull(size)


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
        except EOFError:
            self.cut_short = True
            return b""

    def _first_chunk(self) -> bytes:
        """Look at the first bytes, and put a decompressor or a transcoder in between if they ask for one."""
        first = self._pull(_CHUNK)
        if not self.packed and (packing := packing_of(first)):
            self.packed = True
            self._pull = Unpacker(packing, _put_back(first, self._pull)).read
            return self._first_chunk()
        self._format_known = bool(first)
        if encoding := wide_encoding_of(first):
            self._pull = transcoded(_put_back(first, self._pull), encoding)
            return self._pull(_CHUNK)
        return first
