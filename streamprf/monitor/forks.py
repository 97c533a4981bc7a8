"""A state, an output, a port or a webhook belongs to the process that opened it, and to no forked child."""

import os
import weakref
from collections.abc import Callable
from typing import NoReturn

_owners: dict[object, "weakref.WeakMethod[Callable[[], None]]"] = {}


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


def call_in_children(method: Callable[[], None]) -> Callable[[], object]:
    """Call a bound method in each child that is forked while its object lives. The result cancels that."""
    token = object()
    _owners[token] = weakref.WeakMethod(method)
    return lambda: _owners.pop(token, None)


def _after_fork() -> None:
    while _owners:
        if method := _owners.popitem()[1]():
            method()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
