"""Nothing of the user's is destroyed: refuse a run whose files collide, or are another run's."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations, product

from streamprf.config.config import Config
from streamprf.errors import ConfigError, UserError
from streamprf.sinks.ownership import groups_of, is_stream, mode_for_copies, statuses
from streamprf.sources.files.names import parse_name
from streamprf.sources.files.patterns import Pattern, is_below
from streamprf.sources.files.streams import stamp_of
from streamprf.state.released import join_file

# The locks that this process holds: the system's locks do not tell its monitors apart.
_LOCKS: dict[str, object] = {}
_OWN_STATE = (
    "stop that one, or give this one its own state and outputs, since a new state would replace the outputs"
)


def lock_path(state: str) -> str:
    folder, name = os.path.split(os.path.realpath(state))
    return os.path.join(folder, f".{name}.lock")


def same_file(one: str, other: str) -> bool:
    if os.path.realpath(one) == os.path.realpath(other):
        return True
    with suppress(OSError):  # either may be missing, or be rotated away meanwhile
        return os.path.isfile(one) and os.path.samefile(one, other)
    return False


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


def check_inputs(config: Config) -> None:
    patterns = [pattern for side in config.sides for pattern in side.patterns if not pattern.scheme]
    if not config.predictions.patterns:
        raise ConfigError(
            "there is no log to read; name one on the command line or in input.paths, or - for standard input"
        )
    if config.truth and all(any(each.text == "-" for each in side.patterns) for side in config.sides):
        raise ConfigError("input.paths and truth.paths both name standard input; give one of them a file")
    local = [pattern for pattern in patterns if pattern.text != "-"]
    readers = _readers_of([path for _, path in _written(config)], local)
    _check_folders(config, [pattern for pattern in patterns if pattern.is_folder])
    for key, path in _written(config):
        if path == "-":
            continue
        forms = {path, os.path.realpath(path), parse_name(path).base}
        for pattern in local:
            if any(map(pattern.matches, forms)) or (path, pattern) in readers:
                raise ConfigError(
                    f"{path} ({key}) would be read as input by {pattern.text}; write it elsewhere"
                )
        if any(each.text == "-" for each in patterns) and same_file(path, "/dev/stdin"):
            raise ConfigError(f"{path} ({key}) is standard input; write it elsewhere")


def _readers_of(paths: list[str], patterns: list[Pattern]) -> set[tuple[str, Pattern]]:
    """Each path with the patterns that name its file, perhaps through a link."""
    files = {file: path for path in reversed(paths) if path != "-" and (file := _identity(path))}
    looks = ((pattern, pattern.look(keep=True)) for pattern in patterns if files)
    found = (((each.st_dev, each.st_ino), pattern) for pattern, look in looks for each in look.values())
    return {(files[file], pattern) for file, pattern in found if file in files}


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _check_folders(config: Config, folders: list[Pattern]) -> None:
    own = [*_written(config), ("the config", config.file or "-")]
    for folder, (key, path) in product(folders, own):
        if path != "-" and is_below(os.path.realpath(folder.path), os.path.realpath(path)):
            raise ConfigError(
                f"{path} ({key}) would be read as input, since {folder.text} is a folder that holds it; "
                "keep it elsewhere, or begin its name with _"
            )


def check_outputs(config: Config) -> None:
    for (key, path), (other, its_path) in combinations(
        [*_written(config), ("the config", config.file or "")], 2
    ):
        if its_path and (path == its_path or same_file(path, its_path)) and path != os.devnull:
            raise ConfigError(f"{path} is named twice, by {key} and {other}; give each a path of its own")
    for each in config.state, *config.outputs, config.rejects:
        if each and each != "-":
            check_writable(each)


def _written(config: Config) -> list[tuple[str, str]]:
    """Each path that a run writes, with what names it."""
    written = [("outputs", path) for path in config.outputs]
    written += [("input.rejects", config.rejects)] if config.rejects else []
    if config.state:
        written += [("state", config.state), ("the state's lock", lock_path(config.state))]
        written += [("the state's join file", join_file.path_of(config.state))] if config.plan.joined else []
    return written


def check_writable(path: str) -> None:
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise UserError(f"cannot write {path}: it is a folder; name a file in it")
    if not os.path.exists(path) and not os.path.isdir(folder):
        raise UserError(f"cannot write {path}: the folder {folder} does not exist; make it first")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise UserError(f"cannot write {path}: permission denied")


def lock_outputs(config: Config, stack: ExitStack) -> None:
    """Keep other runs from the outputs, even from those that do not exist yet, until `stack` closes."""
    for path in *config.outputs, config.rejects:
        if path and path != "-" and not is_stream(path):
            with suppress(OSError, ImportError):  # a file may be writable where no lock can be had
                stack.enter_context(locked(path, mend="stop that one, or name another file"))


@contextmanager
def locked(file: str, mend: str = _OWN_STATE) -> Iterator[None]:
    """The system lets go of the lock when this process ends, however it ends. Workers do not inherit it."""
    path, process, token = lock_path(file), os.getpid(), object()
    in_use = UserError(f"{file} is in use by another run or Monitor; {mend}")
    if _LOCKS.setdefault(path, token) is not token:
        raise in_use
    try:
        with _locked_file(path, in_use):
            try:
                yield
            finally:
                if os.getpid() == process:  # a forked child must leave its parent's lock alone
                    with suppress(OSError):
                        os.unlink(path)
    finally:
        del _LOCKS[path]


@contextmanager
def _locked_file(path: str, in_use: UserError) -> Iterator[None]:
    import fcntl

    while True:
        with open(path, "ab") as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise in_use from None
            # Its last holder may have removed the file since it was opened, and then the lock holds nothing.
            if (stamp := stamp_of(path)) and stamp.inode == os.fstat(file.fileno()).st_ino:
                yield
                return
