"""An object's bytes by range, in the shape of an open file."""

import io
from concurrent.futures import Future, ThreadPoolExecutor
from zlib import crc32

from streamprf.decode.compression import KEPT
from streamprf.sources.files.streams import FileStream, Stamp
from streamprf.sources.objects.stores import Route
from streamprf.sources.objects.upload import HEAD, Upload

SIZES = 1 << 21  # a fingerprint holds the size modulo this, and so stays below 2**53, for any reader of JSON

_MOST_AHEAD = 1 << 23  # bytes
_OPENED_AHEAD = 8  # objects
_MOST_OPEN = 512


class ObjectStream(FileStream):
    """The stamp has the object's version in place of an inode, and the generation is a fingerprint."""

    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self._start, self._window, self._ahead = 0, upload.head, HEAD
        super().__init__(upload.url, _RemoteFile(upload))

    def stamp(self) -> Stamp:
        return Stamp(self.upload.version, self.upload.size, 0)

    def generation(self) -> int:
        """The same for a copy under another name."""
        return self.upload.size % SIZES << 32 | crc32(self.upload.head)

    def up_to_line_end(self, offset: int, size: int) -> int:
        return size  # a look ahead would cost a request

    def raw(self, offset: int, size: int) -> bytes:
        end = min(offset + size, self.upload.size)
        if end <= max(offset, len(self.upload.head)):
            return self.upload.head[offset:end]
        if offset < self._start or end > self._start + len(self._window):
            self._move_window(offset, end)
        return self._window[offset - self._start : end - self._start]

    def _move_window(self, offset: int, end: int) -> None:
        """It starts early, since a reader looks back, and grows while the reading goes straight on."""
        start = max(offset - KEPT, 0)
        kept = self._window[start - self._start :] if start >= self._start else b""
        self._ahead = min(4 * self._ahead, _MOST_AHEAD) if kept else 0
        fetched = self.upload.fetch(start + len(kept), end + self._ahead)
        self._start, self._window, self._ahead = start, kept + fetched, max(self._ahead, HEAD)


class _RemoteFile(io.RawIOBase):
    """Each read is a request for just those bytes, which suits Parquet."""

    def __init__(self, upload: Upload) -> None:
        self._upload, self._offset = upload, 0

    def read(self, size: int = -1) -> bytes:
        data = self._upload.fetch(self._offset, self._upload.size if size < 0 else self._offset + size)
        self._offset += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._offset, io.SEEK_END: self._upload.size}
        self._offset = origins[whence] + offset
        return self._offset

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def open_object(url: str, route: Route) -> ObjectStream:
    return ObjectStream(Upload(url, route))


class Prefetcher:
    """Opens objects ahead of their turn, since a small one takes far longer to ask for than to read."""

    def __init__(self, urls: list[str], route: Route, threads: ThreadPoolExecutor) -> None:
        self._urls, self._route, self._threads = urls, route, threads
        self._places = {url: place for place, url in enumerate(urls)}
        self._opened: dict[str, Future[Upload]] = {}

    def open(self, url: str) -> ObjectStream:
        place = self._places.get(url, len(self._urls))
        for each in url, *self._urls[place : place + _OPENED_AHEAD]:
            if each not in self._opened:
                self._opened[each] = self._threads.submit(Upload, each, self._route)
        upload = self._opened[url].result()
        for stale in list(self._opened)[:-_MOST_OPEN]:
            del self._opened[stale]
        return ObjectStream(upload)
