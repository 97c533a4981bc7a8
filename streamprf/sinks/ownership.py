"""Which files may be written over, and who may read what is written."""

import glob
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from streamprf.config.config import Config
from streamprf.errors import ConfigError, UserError

_HEAD = 1 << 16  # bytes that tell a file's kind


class Kind(NamedTuple):
    """A kind of file that streamprf writes."""

    name: str  # as in "it is no …"
    begins: Callable[[bytes], object]  # true of the first bytes of such a file


def is_stream(path: str) -> bool:
    """Standard error may be a file that the shell opened for appending; it is not ours to replace."""
    inherited = path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return inherited or (os.path.exists(path) and not os.path.isfile(path))


def check_replaceable(path: str, kind: Kind) -> None:
    """Only an empty file may be written over, or one of the same kind that nobody is writing."""
    if is_stream(path) or not os.path.exists(path) or not os.path.getsize(path):
        return
    check_kind(path, kind)
    if (process := _writer_of(path)) is not None:
        raise UserError(f"{path} is being written by process {process}; stop that one, or name another file")


def check_kind(path: str, kind: Kind) -> None:
    try:
        with open(path, "rb") as file:
            head = file.read(_HEAD)
    except OSError as error:
        raise UserError(
            f"cannot read {path} to see whether it may be replaced: {error.strerror}; name another file"
        ) from None
    if head and not kind.begins(head):
        raise ConfigError(
            f"{path} is no {kind.name}, and writing there would spoil it; name another file, or remove it"
        )


def _writer_of(path: str) -> int | None:
    """A process that has the file open for writing, as far as Linux shows that to this user."""
    target = os.path.realpath(path)
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with suppress(OSError):  # it was closed meanwhile
            if os.readlink(link) == target and os.lstat(link).st_mode & stat.S_IWUSR:
                return int(link.split("/")[2])
    return None


def private_mode(config: Config) -> int:
    """The mode for a new file that copies from the logs: it lets nobody read whom a local log shuts out.

    Give it to `os.open`, so that the umask still applies. A log that is not there yet counts as private.
    """
    mode, groups = 0o666, groups_of([path for path in (config.state, config.rejects) if path])
    for pattern in (each for side in config.sides for each in side.patterns if not each.scheme):
        logs = statuses(["/dev/stdin"] if pattern.text == "-" else pattern.files())
        if not logs and not pattern.is_pipe:
            return 0o600
        for log in logs:
            mode &= mode_for_copies(log, groups)
    return mode


def statuses(paths: Iterable[str]) -> list[os.stat_result]:
    """Of those that exist."""
    found = []
    for path in paths:
        with suppress(OSError, ValueError):
            found.append(os.stat(path))
    return found


def groups_of(paths: list[str]) -> set[int]:
    """Those that the files have or would get: this process's, or that of a folder which passes its own on."""
    folders = statuses(os.path.dirname(os.path.realpath(path)) for path in paths)
    new = {each.st_gid if each.st_mode & stat.S_ISGID else os.getegid() for each in folders}
    return new | {each.st_gid for each in statuses(paths)}


def mode_for_copies(log: os.stat_result, groups: set[int]) -> int:
    """The most that a file may allow which holds the log's rows, and belongs to one of the groups."""
    if not stat.S_ISREG(log.st_mode):  # a pipe's mode says nothing about what flows through it
        return 0o666
    if log.st_mode & stat.S_IRGRP and log.st_mode & stat.S_IROTH:
        return 0o666
    return 0o660 if log.st_mode & stat.S_IRGRP and groups == {log.st_gid} else 0o600
