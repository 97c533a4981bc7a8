"""A log's bytes by offset, unpacked, and transcoded if UTF-16 or UTF-32. Offsets count the result."""

import os
import select
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from streamprf.decode.compression import KEPT, Sequential
from streamprf.decode.encoding import wide_encoding_of
from streamprf.decode.unpacking import packing_of

_FS_IOC_GETVERSION = 0x80087601


class Stamp(NamedTuple):
    inode: int
    size: int
    modified: int  # nanoseconds

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


def stamp_of(path: str) -> Stamp | None:
    """None unless `path` is a file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Stamp.of(status) if stat.S_ISREG(status.st_mode) else None


def has_stamp(path: str, stamp: Stamp) -> bool:
    """Quicker than a comparison with `stamp_of`. An idle follow does little else."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return (status.st_ino, status.st_size, status.st_mtime_ns) == stamp


def target_of(path: str) -> str:
    return os.path.realpath(path) if os.path.islink(path) else path


class FileStream:
    """An open file. It stays readable when it is renamed or deleted, and notices when it is rewritten."""

    def __init__(self, path: str, file: Any = None) -> None:
        self.name = path
        self.file = file or open(path, "rb", buffering=0)  # noqa: SIM115
        self._sequential: Sequential | None = None
        self._position, self._last, self._stamp = 0, b"", self.stamp()

    def stamp(self) -> Stamp:
        return Stamp.of(os.fstat(self.file.fileno()))

    def generation(self) -> int | None:
        """The inode's generation number, which changes when it is reused. Not all file systems have one."""
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):
                return int.from_bytes(fcntl.ioctl(self.file, _FS_IOC_GETVERSION, bytes(8)), sys.byteorder)
        return None

    def changed(self) -> float:
        """When it was last written to or renamed, in epoch seconds."""
        return os.fstat(self.file.fileno()).st_ctime

    @property
    def unpacked_to(self) -> int:
        """How many bytes on disk the decompressor or transcoder has taken."""
        return self._position

    def raw(self, offset: int, size: int) -> bytes:
        return os.pread(self.file.fileno(), size, offset)

    @property
    def seekable(self) -> bool:
        head = self.raw(0, 8)
        return not (packing_of(head) or wide_encoding_of(head))

    @property
    def packed(self) -> bool:
        return packing_of(self.raw(0, 8)) is not None

    @property
    def cut_short(self) -> bool:
        """Whether a compressed file has been found to stop before its end."""
        return self._sequential is not None and self._sequential.cut_short

    def read(self, offset: int, size: int) -> bytes:
        """Fewer than `size` bytes only where the file ends."""
        if self.seekable:
            return self.raw(offset, size)
        if self._sequential is None or not self._sequential.reaches(offset, size) or self._is_stale():
            self._position, self._last, self._stamp = 0, b"", self.stamp()
            self._sequential = Sequential(self._pull)
        return self._sequential.read(offset, size)

    def up_to_line_end(self, offset: int, size: int) -> int:
        """A slightly smaller size that ends with a line, if one is near. It saves copying the block."""
        end = self.raw(offset + size - KEPT, KEPT) if self.seekable else b""
        return size - KEPT + end.rfind(b"\n") + 1 if len(end) == KEPT and b"\n" in end else size

    def close(self) -> None:
        self.file.close()

    def _pull(self, size: int) -> bytes:
        data = self.raw(self._position, size)
        self._position, self._last = self._position + len(data), (self._last + data[-KEPT:])[-KEPT:]
        return data

    def _is_stale(self) -> bool:
        """Whether the file has changed under the decompressor or transcoder."""
        if self.cut_short:
            return self.stamp() != self._stamp
        return self.raw(self._position - len(self._last), len(self._last)) != self._last


Opener = Callable[[str], FileStream]


class PipeStream(Sequential):
    """Standard input or a named pipe. A read gives what has arrived; only compressed data makes it wait."""

    def __init__(self, path: str) -> None:
        self.descriptor = 0 if path == "-" else os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self.ended = False
        super().__init__(self._arrived)

    def wait(self, seconds: float | None) -> bool:
        return bool(select.select([self.descriptor], [], [], seconds)[0])

    def close(self) -> None:
        if self.descriptor:
            os.close(self.descriptor)

    def _arrived(self, size: int) -> bytes:
        if self.ended or not self.wait(None if self.packed else 0):
            return b""
        data = os.read(self.descriptor, size)
        self.ended = not data
        return data
