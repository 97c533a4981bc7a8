"""Bytes to text, in the encodings that the manual names: UTF-8, UTF-16, UTF-32 and Windows-1252.

The standard codecs do it by fixed rules. A statistical detector would read one label in different ways,
depending on the lines around it.
"""

import codecs
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

_WIDE = {  # by a file's first bytes: a byte order mark, or four ASCII characters
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "utf-32",
    rb"\xff\xfe|\xfe\xff": "utf-16",
    rb"([^\0]\0){4}": "utf-16-le",
    rb"(\0[^\0]){4}": "utf-16-be",
}
# Python's cp1252 refuses five bytes that Windows reads as control characters.
_WINDOWS_1252: Any = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xf4][\x80-\xbf]")
_NON_ASCII_FIELD = re.compile(rb'([\x80-\xff][^\r\n\t,;|="]*)')
_MARK_AT_LINE_START = re.compile(rb"\xef\xbb\xbf(?<![^\n\0]...)(?:\xef\xbb\xbf)*")


def decode_document(data: bytes) -> str:
    """The text of a whole small file, such as a config.

    >>> {decode_document("café".encode(name)) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")}
    {'café'}
    """
    encoding = wide_encoding_of(data)
    return data.decode(encoding, "replace") if encoding else to_utf8(data).decode()


def wide_encoding_of(head: bytes) -> str | None:
    """The codec for a file that begins so, if it is in UTF-16 or UTF-32."""
    return next((name for start, name in _WIDE.items() if re.match(start, head)), None)


def transcoded(read: Callable[[int], bytes], encoding: str) -> Callable[[int], bytes]:
    """A function like `read` that gives UTF-8."""
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")  # it holds back half a character

    def read_utf8(size: int) -> bytes:
        while data := read(size):
            if text := decoder.decode(data):
                return text.encode()
        return b""

    return read_utf8


def to_utf8(lines: bytes) -> bytes:
    """Lines of UTF-8, Windows-1252 or both, as UTF-8 without byte order marks. ASCII bytes stay as they are.

    Each field is read by itself, so that a stray byte in free text does not garble the label beside it.
    """
    if lines.isascii():
        return lines
    if b"\xef" in lines:  # a mark's first byte; concatenated files have marks in the middle
        lines = _MARK_AT_LINE_START.sub(b"", lines)
    try:
        lines.decode()
    except UnicodeDecodeError as error:
        if not _UTF8_SEQUENCE.search(lines):  # all Windows-1252: the same result, in one call
            return decode_text(lines).encode()
        valid = max(lines.rfind(edge, 0, error.start) for edge in b'\n"') + 1  # up to the start of a field
        parts = _NON_ASCII_FIELD.split(lines[valid:])
        parts[1::2] = map(lru_cache(None)(lambda field: decode_text(field).encode()), parts[1::2])
        return b"".join([lines[:valid], *parts])
    return lines


def decode_text(field: bytes) -> str:
    """One value: UTF-8 if it is valid as such, or else Windows-1252."""
    try:
        return field.decode()
    except UnicodeDecodeError:
        return codecs.charmap_decode(field, "strict", _WINDOWS_1252)[0]


def source_offset(source: bytes, utf8: bytes, offset: int) -> int:
    """Where in `source` an offset of `to_utf8(source)` lies. It must be the end, or follow an ASCII byte."""
    if offset == len(utf8):
        return len(source)
    if source is utf8 or source.startswith(utf8[:offset]):
        return offset
    ascii_before = np.count_nonzero(np.frombuffer(utf8, np.uint8, offset) < 128)
    return int(np.flatnonzero(np.frombuffer(source, np.uint8) < 128)[ascii_before - 1]) + 1


def padding(data: bytes) -> int:
    """How many of the first bytes are no text: the NULs that a truncation leaves, and a byte order mark."""
    return len(data) - len(data.lstrip(b"\0").removeprefix(codecs.BOM_UTF8))
