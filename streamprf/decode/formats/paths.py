"""Descend into nested objects and lists, and through JSON or logfmt held in a string."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET

from streamprf.counters.batch import Coded
from streamprf.decode.formats.pairs import parse_pairs
from streamprf.decode.roles import Steps, fold, parse_path
from streamprf.decode.values import tensors
from streamprf.decode.values.column import Bad, Column, distinct, from_values
from streamprf.decode.values.printed import QUOTED, parse_printed

_FLAT = rf"""(?:{QUOTED}|[^{{}}'"])"""
_DICT_BEFORE_JSON = re.compile(rf'\{{(?:{_FLAT}|\{{{_FLAT}*+\}})*+\}}[^{{]*+(?=\{{\s*")')
_OBJECT = re.compile(r"""\{\s*["}]|\{'""")  # JSON, or a dict as Python prints it
_MAX_DEPTH = 6


def parse_embedded(text: str) -> Any:
    """The JSON or printed dict in a text, ignoring whatever comes before it. Raises ValueError."""
    opening = None if text.lstrip().startswith(("[{", '["')) else _OBJECT.search(text)
    text = text[opening.start() if opening else 0 :].strip().removesuffix(",")
    if text.startswith(("{'", "[{'", "['")):
        if not (prefix := _DICT_BEFORE_JSON.match(text)):
            return parse_printed(text)
        text = text[prefix.end() :]
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def parse_object(line: bytes) -> dict[str, Any]:
    """Slower than msgspec, but takes NaN and text before the object. A ValueError says what is wrong."""
    if b"}" not in line and b"]" not in line:
        raise ValueError("it is not a whole JSON object (it has no closing brace)")
    try:
        record = parse_embedded(line.decode())
    except ValueError as error:
        cause = getattr(error, "msg", str(error)).removesuffix(" at")
        raise ValueError(f"it is not a whole JSON object ({cause})") from None
    if not isinstance(record, dict):
        raise ValueError("it is JSON but not an object; write each record as one {...} of its own")
    return record


def step_into(value: Any, step: str | int) -> Any:
    """One step down from one value; UNSET if there is nothing there."""
    if isinstance(step, int) and tensors.is_tensor(value):
        value = tensors.nested(value)
    if isinstance(value, Bad):
        return value
    if isinstance(value, str):
        return _step_into_text(value, step)
    if isinstance(value, list):
        index = int(step) if isinstance(step, int) or (step.isdecimal() and len(step) < 9) else len(value)
        return value[index] if -len(value) <= index < len(value) else UNSET
    if not isinstance(value, dict):
        return UNSET
    if (key := str(step)) in value:
        return value[key]
    return next((value[name] for name in value if fold(str(name)) == fold(key)), UNSET)


def _step_into_text(text: str, step: str | int) -> Any:
    """Into the JSON that a text holds, or else into its logfmt."""
    try:
        found = step_into(parse_embedded(text), step)
    except ValueError:
        found = Bad("the JSON in its text is cut short or malformed") if _OBJECT.search(text) else UNSET
    if (found is UNSET or isinstance(found, Bad)) and _is_logfmt(text):
        try:
            pair = step_into(parse_pairs(text), step)
        except ValueError as error:
            return Bad(f"in its text, {error}") if f"{step}=" in text else found
        return found if pair is UNSET else pair
    return found


def _is_logfmt(text: str) -> bool:
    return "=" in text.partition('{"')[0]


def look_up(record: dict[str, Any], name: str) -> Any:
    """A record's value for a name: a key of that very name first, else a path."""
    value = step_into(record, name)
    if value is UNSET:
        value = record
        for step in parse_path(name):
            value = step_into(value, step)
    return value


def descend(values: list[Any], steps: Steps) -> list[Any]:
    """Follow a path in every row; at C speed for as long as all rows have the same shape."""
    for step in steps:
        try:
            inner = (
                list(map(msgspec.json.decode, values)) if values and isinstance(values[0], str) else values
            )
            if set(map(type, inner)) != {list if isinstance(step, int) else dict}:
                raise TypeError
            values = list(map(itemgetter(step), inner))
        except (LookupError, TypeError, ValueError, RecursionError, msgspec.DecodeError):
            values = [step_into(value, step) for value in values]
    return values


def without_gaps(values: list[Any], *, whole: bool = False) -> Column | None:
    """The column, null where a row has nothing; None if no row has anything.

    `whole` leaves the values as they are, since looking for repeats among long lists is slow.
    """
    gaps = values.count(UNSET)
    if gaps == len(values):
        return None
    values = [None if value is UNSET else value for value in values] if gaps else values
    return Coded(values, np.arange(len(values))) if whole else from_values(values)


def descend_column(column: Column, steps: Steps, *, whole: bool = False) -> Column | None:
    return without_gaps(descend(distinct(column).tolist(), steps), whole=whole) if steps else column


def nested_paths(value: Any, prefix: str = "", depth: int = 0) -> Iterator[str]:
    """The paths into a record's objects. A list may hold many rows, so no path leads into one."""
    if prefix == "log" and isinstance(value, str) and _is_logfmt(value):  # Docker's; other text is prose
        with suppress(ValueError):
            yield from (f"log.{key}" for key in parse_pairs(value))
    if isinstance(value, str) and "{" in value:
        try:
            value = parse_embedded(value)
        except ValueError:
            return
    if depth < _MAX_DEPTH and isinstance(value, dict):
        for key, inner in value.items():
            yield from nested_paths(inner, f"{prefix}.{key}" if prefix else key, depth + 1)
    elif depth > 1:
        yield prefix
