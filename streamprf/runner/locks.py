"""One run or `Monitor` at a time may write a file, even one that does not exist yet."""

import os
from contextlib import ExitStack, suppress

from streamprf.errors import UserError
from streamprf.sinks.ownership import statuses

# The locks that this process holds: the system's locks do not tell its monitors apart.
_HELD: dict[str, object] = {}
_OWN_STATE = "give this one its own state and outputs, since a new state would replace the outputs"


def path_of(file: str) -> str:
    folder, name = os.path.split(os.path.realpath(file))
    return os.path.join(folder, f".{name}.lock")


def lock(file: str, stack: ExitStack, mend: str = _OWN_STATE) -> None:
    """Until `stack` closes, or this process ends in any way. Forked children do not inherit the lock."""
    import fcntl

    path, token = path_of(file), object()
    in_use = UserError(f"{file} is in use by another run or Monitor; stop that one, or {mend}")
    if _HELD.setdefault(path, token) is not token:
        raise in_use
    stack.callback(_HELD.pop, path)
    while True:
        descriptor = stack.enter_context(open(path, "ab")).fileno()  # noqa: SIM115
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise in_use from None
        # Its last holder may have removed the file since it was opened, and then the lock holds nothing.
        if any(os.path.samestat(each, os.fstat(descriptor)) for each in statuses([path])):
            break
    stack.callback(_remove, path)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
