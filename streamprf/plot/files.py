"""Snapshot files in, picture files out."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from matplotlib.figure import Figure

from streamprf.errors import ConfigError, UserError
from streamprf.plot.canvas import DPI
from streamprf.plot.lines import flaw
from streamprf.state.atomic import replace_file
from streamprf.text import printable, quote

_MEND = "give a JSON Lines or CSV output of `streamprf run`, or a state"
_HEADER = ("events", "window", "scope", "precision", "recall")
_MOST_CUT = 10  # lines of a half-written CSV row; more means that a stray quote has swallowed whole rows
_TEXT = ("time", "window", "average")


class _Flaw(Exception):
    """The line that was read last is no snapshot line."""


class _Lines:
    """A file's lines, and where the reader stands in them."""

    def __init__(self, file: Iterable[str]) -> None:
        self._file, self.number, self.ran_out = iter(file), 0, False

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        text = next(self._file, "")
        self.ran_out = not text.endswith("\n")
        if not text:
            raise StopIteration
        self.number += 1
        return text


def read_snapshots(path: Path) -> list[dict[str, Any]]:
    """The lines of a JSON Lines or CSV output, in their JSON form but without the bulky `classes`.

    A last line that is still being written is left out.
    """
    found: list[dict[str, Any]] = []
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
            lines = _Lines(file)
            first = next((text for text in lines if text.strip()), "")
            parse = _from_json if first.lstrip().startswith(("{", "[")) else _from_csv
            for line in parse(chain([first], lines)) if first else ():
                if cause := flaw(line):
                    raise _Flaw(cause)
                line.pop("classes", None)
                found.append(line)
                whole = lines.number
    except OSError as error:
        raise UserError(f"cannot read {printable(path)}: {error.strerror}; {_MEND}") from error
    except (_Flaw, csv.Error) as error:
        if not (found and lines.ran_out and lines.number - whole <= _MOST_CUT):
            place = f"{printable(path)}, line {lines.number}"
            raise UserError(f"{place}: not a snapshot line: {error}; {_MEND}") from None
    if not found:
        raise UserError(
            f"{printable(path)} holds no snapshots; wait for the run's first, or set `every` lower"
        )
    return found


def picture_format(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise ConfigError(f"{printable(path)} names no picture format; end it in .png, .svg or .pdf")
    return suffix[1:]


def write_picture(figure: Figure, path: Path) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=picture_format(path), dpi=DPI)
    try:
        replace_file(path, buffer.getvalue())
    except OSError as error:
        raise UserError(
            f"cannot write {printable(path)}: {error.strerror}; name a file in a folder that you can write to"
        ) from error


def _from_json(lines: Iterable[str]) -> Iterator[Any]:
    for text in filter(None, map(str.strip, lines)):
        try:
            yield msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError):
            raise _Flaw(f"{quote(text)} is not JSON") from None


def _from_csv(lines: Iterator[str]) -> Iterator[dict[str, Any]]:
    rows = csv.reader(lines, strict=True)
    try:
        header = next(rows)
    except csv.Error:
        header = []
    if missing := [name for name in _HEADER if name not in header]:
        raise _Flaw(f"it is neither JSON nor a CSV header with the column {missing[0]!r}")
    for row in rows:
        if not any(map(str.strip, row)) or row == header:
            continue
        if len(row) != len(header):
            raise _Flaw(f"it has {len(row)} cells, and the header has {len(header)}")
        yield _unflatten(dict(zip(header, row, strict=True)))


def _unflatten(cells: dict[str, str]) -> dict[str, Any]:
    if (scope := cells.pop("scope")) not in ("stream", "group"):
        raise _Flaw(f"scope={quote(scope)} is neither 'stream' nor 'group'")
    line: dict[str, Any] = {"group": {}}
    for name, cell in cells.items():
        text = cell.removeprefix("'") if cell else None
        if name.startswith("group."):
            if scope == "group":
                line["group"][name.removeprefix("group.")] = text
        elif name == "alerts":
            line[name] = text.split("|") if text else []
        else:
            line[name] = text if text is None or name in _TEXT else _value(text)
    for key in "precision_ci", "recall_ci":
        if f"{key}_low" in line:
            ends = [line.pop(f"{key}_low"), line.pop(f"{key}_high", None)]
            line[key] = None if None in ends else ends
    return line


def _value(text: str) -> object:
    """A boolean or a number; other text is left for `flaw` to judge."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text
