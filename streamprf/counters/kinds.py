"""Warn of labels that can be counted, but were hardly meant so."""

import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from streamprf.counters.labels import unboxed


def warn(message: str) -> None:
    """At the line that called into streamprf."""
    level = 2
    while sys._getframe(level - 1).f_globals.get("__name__", "").startswith("streamprf."):
        level += 1
    warnings.warn(message, stacklevel=level)


def kind_of(label: Any) -> str:
    return "text" if isinstance(label, str) or isinstance(unboxed(label), str) else "numbers"


def unlike_kinds(sides: Mapping[str, Iterable[Any]], kind: Callable[[Any], str] = kind_of) -> str | None:
    """A warning, if two of the named sides are each wholly of one kind, and not of the same.

    Their first labels nearly always agree, and then no others are read.
    """
    rests = {name: map(kind, labels) for name, labels in sides.items()}
    firsts = {name: first for name, rest in rests.items() if (first := next(rest, None))}
    if len(set(firsts.values())) < 2:
        return None
    pure = {name: first for name, first in firsts.items() if all(each == first for each in rests[name])}
    if len(set(pure.values())) < 2:
        return None
    found = ", ".join(f"{name} holds {each}" for name, each in pure.items())
    return f"labels of unlike kinds never match: {found}; convert them to one kind"
