"""Instants and durations. Inside the package both are whole microseconds, so edges are exact."""

import numbers
import re
import time
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from streamprf.text import quote

Duration = timedelta | str
Instant = datetime | float

SECOND = 1_000_000
MINUTE = 60 * SECOND
DAY = 86_400 * SECOND
QUIET = MINUTE  # without a write for so long, a log's writer is taken to have left it
START, END = -(1 << 62), 1 << 62  # instants before and after all others
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_NAIVE_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_UNITS = {"w": 7 * DAY, "d": DAY, "h": 60 * MINUTE, "m": MINUTE, "s": SECOND, "ms": 1000}
_PART = r"(\d{1,12}(?:\.\d+)?) ?(ms|[wdhms]) ?"
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799  # the years 1 and 9999


def now() -> int:
    return time.time_ns() // 1000


class Clock:
    """The system's clocks, for whatever is handed a clock. Tests hand in one that they can move."""

    def now(self) -> int:
        return now()

    def monotonic(self) -> int:
        return time.monotonic_ns() // 1000


def is_numpy_duration(value: object) -> bool:
    """NumPy's durations pass for integers, whatever their unit."""
    return type(value).__name__ == "timedelta64"


def parse_duration(value: object, *, allow_zero: bool = False) -> int:
    """
    >>> parse_duration("1h30m") // MINUTE
    90
    """
    if is_numpy_duration(value):
        value = value.astype("timedelta64[us]").item()  # type: ignore[attr-defined]
    if isinstance(value, timedelta):
        micros = value // _MICROSECOND
    elif isinstance(value, str) and re.fullmatch(f"(?:{_PART})+", value.strip()):
        micros = sum(round(float(number) * _UNITS[unit]) for number, unit in re.findall(_PART, value))
    else:
        raise ValueError(f"{quote(value)} is not a duration; write it as 500ms, 30s, 5m, 1h, 7d or 1h30m")
    if not (0 if allow_zero else 1) <= micros <= 36_500 * DAY:
        raise ValueError(f"the duration {quote(value)} must be above zero and at most 100 years")
    return micros


def format_duration(micros: int) -> str:
    """
    >>> format_duration(90 * MINUTE)
    '1h30m'
    """
    text = ""
    for unit in "d", "h", "m", "s":
        count, micros = divmod(micros, _UNITS[unit])
        text += f"{count}{unit}" if count else ""
    return text + f"{micros / 1000:.6g}ms" if micros else text or "0s"


def parse_instant(value: object) -> int:
    """Read a datetime (naive means UTC) or epoch seconds."""
    if isinstance(value, datetime):
        since = value - (_NAIVE_EPOCH if value.tzinfo is None else EPOCH)
        if isinstance(since, timedelta):  # pandas' NaT passes for a datetime
            return (since.days * 86_400 + since.seconds) * SECOND + since.microseconds
    elif isinstance(value, (float, int, numbers.Real)) and not isinstance(value, bool):
        if not is_numpy_duration(value) and not value < _FIRST_SECOND and value <= _LAST_SECOND:
            return round(float(value) * SECOND)
    elif type(value).__name__ == "datetime64":
        return parse_instant(value.astype("datetime64[us]").item())  # type: ignore[attr-defined]
    raise ValueError(f"t={quote(value)} is not a time; give a datetime, or epoch seconds (not milliseconds)")


def parse_zone(name: str) -> tzinfo:
    """A zone from the tz database, or an offset such as +01:00."""
    from zoneinfo import ZoneInfo

    if name.upper() in ("UTC", "Z"):
        return UTC
    try:
        if match := re.fullmatch(r"([+-])(\d\d?)(?::?([0-5]\d))?", name):
            offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
            return timezone(-offset if match[1] == "-" else offset)
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"{quote(name)} is not a time zone; give one such as UTC, Europe/Paris or +01:00"
        ) from None


def format_instant(micros: int) -> str:
    """
    >>> format_instant(1_500_000)
    '1970-01-01T00:00:01.500Z'
    """
    digits = "microseconds" if micros % 1000 else "milliseconds" if micros % SECOND else "seconds"
    return (_NAIVE_EPOCH + timedelta(microseconds=micros)).isoformat(timespec=digits) + "Z"
