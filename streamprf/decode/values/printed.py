"""A Python value as `logging` prints it. It is parsed, and nothing in it is evaluated.

An unknown object becomes `{"repr": text}`, which spoils a row only if a column is read from it.
"""

import ast
import re
from contextlib import suppress
from datetime import date, datetime
from operator import itemgetter
from typing import Any

import msgspec

LONGEST, DEEPEST = 1 << 20, 50  # characters, and brackets within brackets
QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""

_QUOTED_OR_OBJECT = re.compile(rf"{QUOTED}|<(?:[^<>]++|<[^<>]*+>)*+>")
_BACKSLASH = re.compile(r"""(\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}|[\\'"nrt]))|\\""")
_NAMES = {"True_": True, "False_": False, "nan": float("nan"), "inf": float("inf")}
# Calls that stand for their first argument
_WRAPPER = re.compile(
    r"(?:float|u?int)\d*|(?:bool|str|bytes)_?|[aA]rray|tensor|Decimal|UUID|Timestamp|datetime64"
)
_NUMPY_SCALAR = re.compile(r"np\.(?:float|int)\d+\(([\d.e+-]+)\)")
_UTC = [{"repr": name} for name in ("datetime.timezone.utc", "<UTC>")]


def parse_printed(text: str) -> Any:
    """Raises a ValueError that says what is wrong.

    >>> parse_printed("{'ok': np.True_, 'p': array([0.25, 1.  ], dtype=float32), 'at': <Lock at 0x7f>}")
    {'ok': True, 'p': [0.25, 1.0], 'at': {'repr': '<Lock at 0x7f>'}}
    """
    if len(text) > LONGEST:
        raise ValueError(f"a printed dict may have {LONGEST:,} characters at most; log it as JSON")
    with suppress(ValueError, msgspec.DecodeError):
        return _as_json(text)
    if "<" in text or "\\" in text:
        text = _QUOTED_OR_OBJECT.sub(_as_python, text)
    try:
        return _value(ast.parse(text, mode="eval").body, 0)
    except SyntaxError:
        raise ValueError("it is cut short or malformed") from None
    except (RecursionError, MemoryError):
        raise ValueError("it is nested too deeply") from None


def _as_json(text: str) -> Any:
    """Most printed dicts differ from JSON only in quotes and a few words, and JSON is far quicker to read."""
    if '"' in text or "\\" in text or "\0" in text or text.count("{") + text.count("[") > DEEPEST:
        raise ValueError("it needs the full parser")
    parts = text.split("'")
    between = _NUMPY_SCALAR.sub(itemgetter(1), "\0".join(parts[::2]))
    between = between.replace("True", "true").replace("False", "false").replace("None", "null")
    parts[::2] = between.split("\0")
    return msgspec.json.decode('"'.join(parts))


def _as_python(found: re.Match[str]) -> str:
    """Python would refuse `<Lock>`, and warn of a backslash that escapes nothing."""
    if found[0].startswith("<"):
        return repr({"repr": found[0]})
    return _BACKSLASH.sub(lambda escape: escape[1] or r"\\", found[0])


def _value(node: ast.expr, depth: int) -> Any:
    if depth > DEEPEST:
        raise ValueError("it is nested too deeply")
    match node:
        case ast.Constant(bytes(data)):
            return data.decode("latin-1")
        case ast.Constant(str() | int() | float() | None):
            return node.value
        case ast.UnaryOp(ast.USub(), operand):
            if isinstance(number := _value(operand, depth + 1), int | float):
                return -number
        case ast.Name(name) | ast.Attribute(_, name) if name in _NAMES:
            return _NAMES[name]
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            values = [_value(item, depth + 1) for item in items]
            if {"repr": "..."} not in values:  # or else NumPy left some out
                return values
        case ast.Dict(keys, items):
            pairs = zip(keys, items, strict=True)
            return {str(_value(key, depth + 1)): _value(item, depth + 1) for key, item in pairs if key}
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), items, keywords):
            arguments = [_value(item, depth + 1) for item in items]
            if arguments and _WRAPPER.fullmatch(name):
                return arguments[0]
            zones = [_value(each.value, depth + 1) for each in keywords if each.arg == "tzinfo"]
            if name in ("date", "datetime") and all(zone in _UTC for zone in zones):
                with suppress(TypeError, ValueError, OverflowError):
                    moment = date(*arguments) if name == "date" else datetime(*arguments)
                    return moment.isoformat() + ("Z" if zones else "")
    return {"repr": ast.unparse(node)}
