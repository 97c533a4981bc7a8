"""Replace a file so that a crash leaves the old content or the new, never a mix."""

import errno
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path


def replace_file(
    path: Path, data: bytes | Iterable[bytes], *, token: str | None = None, mode: int = 0o666
) -> None:
    """A file keeps its mode, and a new one gets `mode`, less the umask.

    A writer that holds a lock gives a fixed `token`, so that crashes leave one temporary file at most.
    """
    path = Path(os.path.realpath(path))  # keep a symbolic link a link
    if path.exists() and not path.is_file():  # renaming onto a device or a pipe would destroy it
        raise OSError(errno.EISDIR if path.is_dir() else errno.EINVAL, "Not a regular file", str(path))
    temporary = path.with_name(f".{path.name}.{token or os.urandom(6).hex()}.tmp")
    try:
        kept = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
        temporary.unlink(missing_ok=True)  # one that a crash left may be open to more readers
        with open(temporary, "xb", opener=partial(os.open, mode=mode if kept is None else 0o600)) as file:
            if kept is not None:
                temporary.chmod(kept)
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException as error:
        with suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
