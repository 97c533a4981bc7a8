"""Read snapshot lines back from a run's JSON Lines or CSV output."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from streamprf.decode.encoding import to_utf8
from streamprf.decode.formats.cells import next_row
from streamprf.errors import UserError
from streamprf.measures.comparison import GAIN_RANGE, challenger_key, gain_key, is_gain
from streamprf.measures.table import FBETA, MEASURES, beta_in
from streamprf.text import printable, quote

Line = Mapping[str, Any]
Count = Annotated[float, msgspec.Meta(ge=0, lt=1e300)]

_RANGES = {each.name: each.range for each in MEASURES}
_ROUNDING = 1e-9  # how far a score may lie outside its range
_COUNTS = (
    "tp",
    "fp",
    "fn",
    "tn",
    "predictions",
    "rejected",
    "unlabelled",
    "late",
    "pending",
    "expired",
    "unmatched",
)
_MEND = "give a JSON Lines or CSV output of `streamprf run`"
_MOST_CUT = 10  # lines of a half-written CSV row; more means that a stray quote has swallowed whole rows


class _Onset(msgspec.Struct):
    events: Count
    time: datetime | None = None


class _Class(msgspec.Struct):
    tp: float
    fp: float
    fn: float
    tn: float
    support: float


class _Schema(msgspec.Struct):
    events: Count
    window: str
    precision: Any
    recall: Any
    n: Count = 0
    since_events: Count | None = None
    group: dict[Any, Any] | None = None
    alerts: list[str] | None = None
    alert_classes: dict[str, list[str]] | None = None
    onsets: dict[str, _Onset] | None = None
    classes: dict[str, dict[str, float | None]] = {}


@lru_cache(maxsize=64)
def _schema(*keys: str) -> type[_Schema]:
    """With a field for each count, score and interval among the keys."""
    fields: list[tuple[str, Any]] = [(key, float | None) for key in keys if key in _COUNTS]
    for key in keys:
        if ends := range_of(key.removesuffix("_ci")):
            bounds = msgspec.Meta(ge=max(ends[0] - _ROUNDING, -1e308), le=min(ends[1] + _ROUNDING, 1e308))
            score = Annotated[float, bounds] | None
            fields.append((key, tuple[score, score] | None if key.endswith("_ci") else score))
    return msgspec.defstruct("Line", fields, bases=(_Schema,), kw_only=True)  # type: ignore[return-value]


@lru_cache(maxsize=1024)
def range_of(key: str) -> tuple[float, float] | None:
    """The values that a line's key may have, if it is a score.

    >>> range_of("mcc"), range_of("challenger_f2"), range_of("tp")
    ((-1.0, 1.0), (0.0, 1.0), None)
    """
    score = key.removeprefix(challenger_key("")).removesuffix(gain_key(""))
    ends = _RANGES.get(score if beta_in(score) is None else FBETA.name)
    return GAIN_RANGE if ends and is_gain(key) else ends


def time_of(line: Line) -> datetime | None:
    if (value := line.get("time")) is None:
        return None
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (OverflowError, TypeError, ValueError):
        raise ValueError(f"time={quote(value)} is not an ISO 8601 time") from None


def checked(given: object, *, whole: bool = False) -> Line:
    """A snapshot line, or a ValueError that says why it is none. Only a `whole` one keeps `classes`."""
    if not isinstance(given, Mapping):
        raise ValueError(f"{quote(given)} is not an object")
    if "scope" in given:  # its group is in other columns, and would pass for the whole stream
        raise ValueError("it is a row of a CSV output, which only `streamprf plot` reads")
    line = {str(key): _plain(value) for key, value in given.items() if whole or key != "classes"}
    try:
        msgspec.convert(line, _schema(*line))
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$.")
        key = re.split(r"[\[`]", path)[0] or cause.split("`")[1]
        raise ValueError(f"{key}={quote(line[key])}: {cause}" if path else f"it has no {key!r}") from None
    msgspec.convert(line.get("classes", {}), dict[str, _Class])
    time_of(line)
    return line


def _plain(value: Any) -> Any:
    """A data frame gives NumPy's numbers, and NaN for null."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and value != value else value


def read_snapshots(path: Path, *, whole: bool = False) -> list[Line]:
    """A file's lines in their JSON form. A last line that is still being written is left out.

    Only `whole` lines keep their `classes`.
    """
    found: list[Line] = []
    number, last_whole, at_end = 0, 0, False

    def texts() -> Iterator[str]:
        nonlocal number, at_end
        with path.open("rb") as file:
            for data in file:
                number, at_end = number + 1, not data.endswith(b"\n")
                yield to_utf8(data).decode()
        at_end = True

    try:
        lines = texts()
        if first := next(filter(str.strip, lines), ""):
            parse = _from_json if first.lstrip().startswith(("{", "[")) else _from_csv
            for line in parse(chain([first], lines)):
                found.append(checked(line, whole=whole))
                last_whole = number
    except OSError as error:
        raise UserError(f"cannot read {printable(path)}: {error.strerror}; {_MEND}") from error
    except (ValueError, msgspec.ValidationError, RecursionError, csv.Error) as error:
        if not (found and at_end and number - last_whole <= _MOST_CUT):
            place = f"{printable(path)}, line {number}"
            raise UserError(f"{place}: not a snapshot line: {error}; {_MEND}") from None
    if not found:
        mend = "wait for the run's first, or set `every` lower"
        raise UserError(f"{printable(path)} holds no snapshots; {mend}")
    return found


def _from_json(lines: Iterator[str]) -> Iterator[Any]:
    return map(_json, filter(None, map(str.strip, lines)))


def _json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        raise ValueError(f"{quote(text)} is not JSON") from None


def _from_csv(lines: Iterator[str]) -> Iterator[Line]:
    rows, header = csv.reader(lines, strict=True), list[str]()
    with suppress(csv.Error):
        header = next_row(rows) or []
    if missing := [key for key in ("events", "window", "scope", "precision", "recall") if key not in header]:
        raise ValueError(f"it is neither JSON nor a CSV header with the column {missing[0]!r}")
    while (row := next_row(rows)) is not None:
        if any(map(str.strip, row)) and row != header:
            if len(row) != len(header):
                raise ValueError(f"it has {len(row)} cells, and the header has {len(header)}")
            yield _unflatten(dict(zip(header, row, strict=True)))


def _unflatten(cells: dict[str, str]) -> Line:
    if (scope := cells.pop("scope")) not in ("stream", "group"):
        raise ValueError(f"scope={quote(scope)} is neither 'stream' nor 'group'")
    line: dict[str, Any] = {"group": {}}
    for name, cell in cells.items():
        text = cell.removeprefix("'") if cell else None  # the apostrophe keeps spreadsheets from running it
        if name.startswith("group."):
            line["group"] |= {name.removeprefix("group."): text} if scope == "group" else {}
        elif name == "alerts":
            line[name] = text.split("|") if text else []
        elif name in ("onsets", "alert_classes"):
            line[name] = _json(text or "{}")
        else:
            line[name] = text
            if text and name not in ("time", "window", "average", "monitor"):
                with suppress(msgspec.ValidationError):  # `checked` reports it, if it matters
                    line[name] = msgspec.convert(text.strip(), int | float | bool, strict=False)
    for key in [name.removesuffix("_low") for name in line if name.endswith("_ci_low")]:
        ends = [line.pop(f"{key}_low"), line.pop(f"{key}_high", None)]
        line[key] = None if None in ends else ends
    if line.get("since_events") is None:  # only some windows' lines have it
        line.pop("since_events", None)
    return line
