"""A state, an output, a port or a webhook belongs to the process that opened it, and to no forked child."""

import os
import weakref
from typing import Any, NoReturn

OWNERS: "weakref.WeakSet[Any]" = weakref.WeakSet()  # a forked child calls `disown` on each


class Refusal:
    """It stands in for a monitor's lock, which every call takes, and which a child may find held for ever."""

    def __enter__(self) -> NoReturn:
        raise RuntimeError(
            "this monitor was inherited through a fork, and its state, outputs, port and webhooks belong to "
            "the parent process; make a Monitor in each worker after the fork, with files and a port of its "
            "own, and merge their states"
        )

    def __exit__(self, *error: object) -> None:
        pass


def _after_fork() -> None:
    while OWNERS:
        OWNERS.pop().disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
