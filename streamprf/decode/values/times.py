"""Columns of times. Arrow reads ISO 8601 and NumPy reads epochs; what they refuse goes to `dates`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprf import timing
from streamprf.counters.batch import Array, Coded
from streamprf.decode.values import dates
from streamprf.decode.values.column import (
    Bad,
    Column,
    Faults,
    as_text,
    describe,
    distinct,
    fill_rest,
    matching,
)
from streamprf.decode.values.labels import written
from streamprf.text import encodable

_UNREAD = np.iinfo(np.int64).min
_EARLIEST = timing.parse_instant(datetime(1900, 1, 1))
_ISO = r"(19|20)\d\d-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])[T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?"
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_MICROSECONDS = {"s": timing.SECOND, "ms": 1000, "us": 1}
_FEW_ROWS = 64  # fewer are quicker to read one by one than with Arrow's regular expressions
_CASTS = {
    rf"^{_ISO}(Z|[+-]\d\d(:?\d\d)?)$": pa.timestamp("ns", "UTC"),
    f"^{_ISO}$": pa.timestamp("ns"),
    r"^(\d{1,18}|[1-8]\d{18})$": pa.int64(),
    r"^\d{1,13}\.\d+$": pa.float64(),
}


@dataclass(frozen=True)
class TimeRules:
    zone: tzinfo = UTC  # of times that name none
    format: str | None = None

    def read(self, column: Column, day_first: bool | None) -> tuple[Array, Faults]:
        """Microseconds since the epoch."""
        if (text := as_text(column)) is not None and self.format is None:
            result = self._from_text(text, day_first)
        elif text is None and not isinstance(column, Coded):
            result = self._from_typed(column)
        else:
            result = np.full(len(column), _UNREAD)
        latest = timing.now() + timing.DAY
        if not len(result) or (result.min() >= _EARLIEST and result.max() <= latest):
            return result, {}
        result, rest = result.copy(), np.flatnonzero((result < _EARLIEST) | (result > latest))
        return result, fill_rest(result, rest, column, lambda value: self._one(value, day_first, latest))

    def _one(self, value: Any, day_first: bool | None, latest: int) -> int | Bad:
        if not (text := written(value)):
            return Bad("it is missing")
        try:
            instant = dates.parse_time(text, self.zone, day_first, self.format)
        except (ValueError, OverflowError) as error:
            return Bad(error)
        if instant > latest:
            return Bad(f"{describe(value)} is more than a day ahead of the clock; check the writer's clock")
        if instant < _EARLIEST:
            return Bad(f"{describe(value)} is before 1900, so it is no real time")
        return instant

    def _from_text(self, text: Any, day_first: bool | None) -> Array:
        """Most columns are written in one way. Try that on all rows, then on those like the first."""
        first = (text[0].as_py() or "") if len(text) else ""
        result, rest = np.full(len(text), _UNREAD), np.arange(len(text))
        if kind := next((kind for pattern, kind in _CASTS.items() if re.match(pattern, first)), None):
            if pa.types.is_timestamp(kind):  # Arrow would take 0x10 for an integer
                with suppress(pa.ArrowInvalid):
                    return self._from_typed(text.cast(kind))
            text, rest = self._cast_some(text, rest, _like_the_first(text), kind, result)
            if len(rest) < _FEW_ROWS:
                return result
        if "," in first:
            text = pc.replace_substring(text, ",", ".")
        if day_first is not None:
            iso = r"\3-\2-\1" if day_first else r"\3-\1-\2"
            text = pc.replace_substring_regex(text, r"^(\d\d)[/.-](\d\d)[/.-](\d{4})", iso)
        for pattern, kind in _CASTS.items():
            if len(rest):
                text, rest = self._cast_some(text, rest, matching(text, pattern), kind, result)
        return result

    def _cast_some(self, text: Any, rows: Array, fits: Array, kind: Any, result: Array) -> tuple[Any, Array]:
        """Read the texts that fit into their rows of `result`, and return what is left."""
        try:
            result[rows[fits]] = self._from_typed(text.filter(fits).cast(kind))
        except pa.ArrowInvalid:  # the 30th of February
            return text, rows
        return text.filter(~fits), rows[~fits]

    def _from_typed(self, column: Any) -> Array:
        result: Array
        if pa.types.is_date(column.type):
            column = column.cast(pa.timestamp("ms"))
        if pa.types.is_timestamp(column.type):
            ticks = pc.fill_null(column.view(pa.int64()), 0).to_numpy()
            result = ticks // 1000 if column.type.unit == "ns" else ticks * _MICROSECONDS[column.type.unit]
            result = result if column.type.tz else self._localized(result)
        elif (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)) and self.format is None:
            kind = pa.float64() if pa.types.is_floating(column.type) else pa.int64()
            result = _from_epochs(pc.fill_null(column.cast(kind, safe=False), 0).to_numpy())
        else:
            return np.full(len(column), _UNREAD)
        if column.null_count:
            result = np.where(column.is_null().to_numpy(zero_copy_only=False), _UNREAD, result)
        return result

    def _localized(self, wall: Array) -> Array:
        """Wall-clock times to instants, asking the zone once for each quarter of an hour."""
        if self.zone is UTC:
            return wall
        quarter = 15 * timing.MINUTE
        quarters = Coded.of_integers(wall // quarter)
        starts = np.full(len(quarters.values), _UNREAD)
        for code, number in enumerate(quarters.values):
            with suppress(ValueError, OverflowError):
                starts[code] = dates.localize(
                    datetime(1970, 1, 1) + timedelta(minutes=15 * number), self.zone
                )
        result: Array = starts.take(quarters.codes) + wall % quarter
        return result


def _like_the_first(text: Any) -> Array:
    """Which texts differ from the first only in their digits."""
    validity, offsets, data = text.buffers()
    buffers = [validity, offsets, pa.py_buffer(data.to_pybytes().translate(_DIGITS_TO_ZERO))]
    shapes = pa.Array.from_buffers(pa.string(), len(text), buffers, offset=text.offset)
    alike: Array = pc.fill_null(pc.equal(shapes, shapes[0]), False).to_numpy(zero_copy_only=False)
    return alike


def _from_epochs(numbers: Array) -> Array:
    """Seconds to nanoseconds, told apart by size."""
    result, least = np.full(len(numbers), _UNREAD), 0
    for below, times, over in dates.EPOCH_UNITS:
        if len(rows := np.flatnonzero((numbers >= least) & (numbers < min(below, 9 * 10**18)))):
            scaled = numbers[rows] * times
            result[rows] = (np.rint(scaled) if numbers.dtype.kind == "f" else scaled) // over
        least = below
    for digits in 1, 10**4, 10**6:  # 20250301 and 20250301100000 may be dates
        result[(numbers >= 19_000_101 * digits) & (numbers < 20_991_232 * digits)] = _UNREAD
    return result


def has_day_and_month(column: Column) -> bool:
    """Whether the column begins with dates such as 03/04/2025, whose order has to be settled."""
    return _begins_with(column, dates.DAY_AND_MONTH)


def has_dots(column: Column) -> bool:
    """Whether they are written as 03.04.2025. The order of 03/04/2025 says nothing about those."""
    return _begins_with(column, rf"\s*{dates.DOTTED}")


def _begins_with(column: Column, pattern: str) -> bool:
    if not isinstance(column, Coded) and as_text(column[:1]) is None:
        return False
    sample = distinct(column[:8]).tolist()
    return any(isinstance(text, str) and re.match(pattern, text) for text in sample)


def date_order(column: Column) -> bool | None:
    """True if the first date that can only be read one way is day-first; None if there is no such date."""
    if (text := as_text(column)) is None:
        text = pa.array([encodable(str(value)) for value in distinct(column).values], pa.string())
    found = pc.extract_regex(text, dates.DAY_AND_MONTH).drop_null()
    first, second = (found.field(name).cast(pa.int8()).to_numpy() > 12 for name in ("first", "second"))
    settling = np.flatnonzero(first != second)
    return bool(first[settling[0]]) if len(settling) else None
