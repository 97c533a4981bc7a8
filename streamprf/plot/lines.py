"""What a snapshot line must hold to be drawn."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np

from streamprf.text import quote

Line = Mapping[str, Any]

_NUMBER = int | float | np.integer | np.floating
_REQUIRED = ("events", "window", "precision", "recall")
_BETA_KEY = re.compile(r"f(inf|\d+(?:_\d+)?(?:e[-+]?\d+)?)")


@lru_cache(maxsize=256)
def beta_of(key: object) -> float | None:
    """
    >>> beta_of("f0_5"), beta_of("finf"), beta_of("fp")
    (0.5, inf, None)
    """
    found = _BETA_KEY.fullmatch(str(key))
    return float(found[1].replace("_", ".")) if found else None


def time_of(line: Line) -> datetime | None:
    if (value := line.get("time")) is None:
        return None
    moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def flaw(line: object) -> str | None:
    """Why this is no snapshot line, if it is none."""
    if not isinstance(line, Mapping):
        return f"{quote(line)} is not an object"
    for key in _REQUIRED:
        if key not in line:
            return f"it has no {key!r}"
    if "scope" in line:  # its group is in other columns, and would pass for the whole stream
        return "it is a row of a CSV output, which only `streamprf plot` reads"
    for key, value in line.items():
        if wanted := _wanted(key, value):
            return f"{key}={quote(value)} is not {wanted}"
    try:
        time_of(line)
    except (OverflowError, TypeError, ValueError):
        return f"time={quote(line['time'])} is not an ISO 8601 time"
    return None


def _wanted(key: object, value: Any) -> str | None:
    """What the value should have been."""
    match key:
        case "events" | "n":
            return None if isinstance(value, _NUMBER) and 0 <= value < 1e300 else "a count"
        case "window":
            return None if isinstance(value, str) else "a name"
        case "group":
            return None if value is None or isinstance(value, Mapping) else "an object"
        case "alerts":
            names = isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)
            return None if value is None or names else "a list of names"
        case "precision_ci" | "recall_ci":
            pair = isinstance(value, list | tuple) and len(value) == 2 and all(map(_is_score, value))
            return None if value is None or pair else "an interval"
    if key in ("precision", "recall") or beta_of(key) is not None:
        return None if _is_score(value) else "a score from 0 to 1"
    return None


def _is_score(value: object) -> bool:
    """NaN is one, since a frame puts it for null."""
    return value is None or (isinstance(value, _NUMBER) and not (value < -1e-9 or value > 1 + 1e-9))
