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
from streamprf.measures.comparison import GAIN_RANGE, compared_keys, gain_key
from streamprf.measures.table import AVERAGE_PRECISION, MEASURES, beta_in
from streamprf.text import printable, quote

Line = Mapping[str, Any]
Count = Annotated[float, msgspec.Meta(ge=0, lt=1e300)]
_ROUNDING = 1e-9  # how far a score may lie outside its range
Score = Annotated[float, msgspec.Meta(ge=-_ROUNDING, le=1 + _ROUNDING)] | None
Gain = Annotated[float, msgspec.Meta(ge=GAIN_RANGE[0] - _ROUNDING, le=GAIN_RANGE[1] + _ROUNDING)] | None

# The range of each measure that the config key `metrics` can add to a line.
OPTIONAL_RANGES = {each.name: each.range for each in MEASURES if each.optional or each is AVERAGE_PRECISION}

_COUNTS = "tp", "fp", "fn", "tn", "rejected", "unlabelled", "late", "pending", "expired", "unmatched"
_MEND = "give a JSON Lines or CSV output of `streamprf run`, or a state"
_MOST_CUT = 10  # lines of a half-written CSV row; more means that a stray quote has swallowed whole rows


class _Onset(msgspec.Struct):
    events: Count
    time: datetime | None = None


class _Schema(msgspec.Struct):
    events: Count
    window: str
    precision: Score
    recall: Score
    n: Count = 0
    since_events: Count | None = None
    group: dict[Any, Any] | None = None
    alerts: list[str] | None = None
    onsets: dict[str, _Onset] | None = None
    precision_ci: tuple[Score, Score] | None = None
    recall_ci: tuple[Score, Score] | None = None


class _Rest(msgspec.Struct):
    """What no picture reads, and a report does."""

    classes: dict[str, dict[str, float | None]] = {}
    accuracy: Score = None
    best_threshold: float | None = None
    best_fbeta: Score = None
    since_events: Count | None = None


@lru_cache(maxsize=64)
def _schema(*keys: object) -> type[_Schema]:
    """With a field for each F-beta, optional measure and gain among the keys."""
    fields: list[tuple[str, Any, None]] = [
        (str(key), Score, None) for key in keys if beta_in(key) is not None
    ]
    for key, (low, high) in OPTIONAL_RANGES.items():
        if key in keys:
            bounds = msgspec.Meta(ge=low - _ROUNDING, le=high + _ROUNDING)
            fields.append((key, Annotated[float, bounds] | None, None))
    for key in filter(is_compared, compared_keys(map(str, keys))):
        fields += [(gain_key(key), Gain, None), (f"{gain_key(key)}_ci", tuple[Gain, Gain] | None, None)]
    return msgspec.defstruct("Line", fields, bases=(_Schema,))  # type: ignore[return-value]


def is_compared(key: str) -> bool:
    """Whether a challenger gives this score a gain."""
    return key in ("precision", "recall", "accuracy") or beta_in(key) is not None


def time_of(line: Line) -> datetime | None:
    if (value := line.get("time")) is None:
        return None
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (OverflowError, TypeError, ValueError):
        raise ValueError(f"time={quote(value)} is not an ISO 8601 time") from None


def checked(given: object) -> Line:
    """A snapshot line without its bulky `classes`, or a ValueError that says why it is none."""
    if not isinstance(given, Mapping):
        raise ValueError(f"{quote(given)} is not an object")
    if "scope" in given:  # its group is in other columns, and would pass for the whole stream
        raise ValueError("it is a row of a CSV output, which only `streamprf plot` reads")
    line = {str(key): _plain(value) for key, value in given.items() if key != "classes"}
    try:
        msgspec.convert(line, _schema(*line))
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$.")
        key = re.split(r"[\[`]", path)[0] or cause.split("`")[1]
        raise ValueError(f"{key}={quote(line[key])}: {cause}" if path else f"it has no {key!r}") from None
    time_of(line)
    return line


def _plain(value: Any) -> Any:
    """A data frame gives NumPy's numbers, and NaN for null."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and value != value else value


def _with_rest(given: Line) -> Line:
    line = checked(given)
    classes = msgspec.convert(given, _Rest).classes
    if wrong := [key for key in _COUNTS if not isinstance(line.get(key), int | float | None)]:
        raise ValueError(f"{wrong[0]}={quote(line[wrong[0]])} is no number")
    return {**line, "classes": classes} if classes else line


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
                found.append(_with_rest(line) if whole else checked(line))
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
    for text in filter(None, map(str.strip, lines)):
        try:
            yield msgspec.json.decode(text)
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
        elif name == "onsets":
            line[name] = next(_from_json(iter([text or "{}"])))
        else:
            line[name] = text
            if text and name not in ("time", "window", "average"):
                with suppress(msgspec.ValidationError):  # `checked` reports it, if it matters
                    line[name] = msgspec.convert(text.strip(), int | float | bool, strict=False)
    for key in [name.removesuffix("_low") for name in line if name.endswith("_ci_low")]:
        ends = [line.pop(f"{key}_low"), line.pop(f"{key}_high", None)]
        line[key] = None if None in ends else ends
    if line.get("since_events") is None:  # only some windows' lines have it
        line.pop("since_events", None)
    return line
