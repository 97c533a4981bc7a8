"""YAML values that know where they were written, and keep their text as it was typed."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn, TypeVar

import yaml

from streamprf.decode.compression import wide_encoding_of
from streamprf.decode.values.column import decode_text
from streamprf.decode.values.numbers import read_number
from streamprf.errors import ConfigError
from streamprf.sources.files.patterns import resolve
from streamprf.text import encodable, quote, suggest
from streamprf.timing import parse_duration

T = TypeVar("T")

# What editors leave for a space, and PyYAML refuses: a no-break space, and a tab that ends a line or stands
# before a comment or after a key. A tab that indents stays an error, as in YAML.
_SPACING = re.compile(r"\xa0|\t[ \t]*(?=#|\r?$)|(?<=\w:) *\t[ \t]*", re.MULTILINE)
_FLAGS = {
    **dict.fromkeys(("true", "yes", "on", "y", "1"), True),
    **dict.fromkeys(("false", "no", "off", "n", "0"), False),
}


@dataclass(frozen=True)
class Setting:
    node: yaml.Node | None
    origin: str  # the file, or the flag
    folder: str  # what its paths are relative to
    key: str = ""
    in_file: bool = False
    overrides: list[tuple[Sequence[str], Setting]] = field(default_factory=list)  # of keys below it

    @classmethod
    def from_file(cls, path: str) -> Setting:
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise ConfigError(f"cannot read the config {path}: {error.strerror}") from None
        encoding = wide_encoding_of(data)
        text = data.decode(encoding, errors="replace") if encoding else decode_text(data)
        return cls(
            _compose(text, path, lines=True), path, os.path.dirname(os.path.abspath(path)), in_file=True
        )

    @classmethod
    def from_flag(cls, flag: str, node: yaml.Node | None) -> Setting:
        return cls(node, flag, os.getcwd())

    @property
    def is_set(self) -> bool:
        empty = isinstance(self.node, yaml.ScalarNode) and self.node.tag.endswith(":null")
        return bool(self.overrides) or (self.node is not None and not empty)

    def fail(self, problem: str) -> NoReturn:
        line = f", line {self.node.start_mark.line + 1}" if self.in_file and self.node else ""
        raise ConfigError(f"{self.origin}{line}: {self.key + ': ' if self.key else ''}{problem}")

    def section(self, keys: Collection[str], elsewhere: Collection[str] = ()) -> dict[str, Setting]:
        """A setting for each of the keys, set or not. `elsewhere` are dotted keys to suggest as well."""
        found = {key: self._child(None, key) for key in keys}
        if not isinstance(self.node, yaml.MappingNode) and replace(self, overrides=[]).is_set:
            self.fail(f"expected keys such as '{next(iter(keys))}: …', each with a space after its colon")
        for name, node in self.node.value if isinstance(self.node, yaml.MappingNode) else ():
            key = self._known(self._child(name, ""), self._child(name, "").text(), keys, elsewhere)
            if (first := found[key].node) is not None:
                self._child(name, key).fail(
                    f"it is repeated; it was first set on line {first.start_mark.line + 1}"
                )
            found[key] = self._child(node, key)
        for (name, *rest), value in self.overrides:
            key = self._known(replace(value, key=self.key), name, keys, elsewhere)
            old = found[key]
            found[key] = (
                replace(old, overrides=[*old.overrides, (rest, value)])
                if rest
                else replace(value, key=old.key)
            )
        return found

    def items(self) -> list[Setting]:
        """A list's items; one value stands for a list of one."""
        if not self.is_set:
            return []
        if not isinstance(self.node, yaml.SequenceNode) or self.overrides:
            return [self]
        return [replace(self, node=node) for node in self.node.value]

    def get(self, read: Callable[[Setting], T]) -> T | None:
        return read(self) if self.is_set else None

    def text(self) -> str:
        for _, value in self.overrides:
            replace(value, key=self.key).fail("it has no keys below it; set it as a whole")
        if not isinstance(self.node, yaml.ScalarNode):
            self.fail("expected one value; put text that holds brackets, braces or ': ' in quotes")
        if not (text := str(self.node.value).strip()) or "\0" in text:
            self.fail("it is empty; give a value, or leave it out")
        return encodable(text) if self.in_file else text

    def path(self) -> str:
        return resolve(self.text(), self.folder)

    def choice(self, choices: Collection[str]) -> str:
        if (word := self.text().lower()) not in choices:
            self.fail(f"{quote(self.text())} is not valid; {suggest(word, choices)}")
        return word

    def flag(self) -> bool:
        if self.text().lower() not in _FLAGS:
            self.fail(f"{quote(self.text())} is not valid; give true or false")
        return _FLAGS[self.text().lower()]

    def number(self, low: float = -math.inf, high: float = math.inf, *, finite: bool = True) -> float:
        value = read_number(self.text().replace("_", "").lower().replace(".inf", "inf"))
        if isinstance(value, str):
            self.fail(f"{quote(self.text())} is not a number" if value == "it is missing" else value)
        if not low <= value <= high or (finite and math.isinf(value)):
            upper = f"to {high:g}" if high < math.inf else "up"
            span = f" from {low:g} {upper}" if low > -math.inf else ""
            self.fail(f"{self.text()} is out of range; give a{' finite' * finite} number{span}")
        return value

    def count(self, low: int = 1, high: float = math.inf) -> int:
        if not (value := self.number(low, high)).is_integer() or value >= 2**62:
            self.fail(f"{self.text()} is not a whole number of a usable size")
        return int(value)

    def duration(self, *, allow_zero: bool = False) -> int:
        text = self.text()
        # M might mean months or millions, so it is the one unit that must be in lower case.
        text = text if text.endswith("M") else text.lower()
        return self.checked(lambda: parse_duration("0s" if text == "0" else text, allow_zero=allow_zero))

    def checked(self, make: Callable[[], T]) -> T:
        try:
            return make()
        except ConfigError:
            raise
        except ValueError as error:
            self.fail(str(error))

    def _child(self, node: yaml.Node | None, key: str) -> Setting:
        return Setting(node, self.origin, self.folder, ".".join(filter(None, (self.key, key))), self.in_file)

    @staticmethod
    def _known(place: Setting, name: str, keys: Collection[str], elsewhere: Collection[str]) -> str:
        if (key := name.strip().lower()) not in keys:
            misplaced = [dotted for dotted in elsewhere if key in (dotted, dotted.rpartition(".")[2])]
            mend = (
                "it belongs under {}, as '{}'".format(*misplaced[0].split("."))
                if misplaced
                else suggest(key, keys, 30)
            )
            place.fail(f"unknown key {quote(name)}; {mend}")
        return key


def typed(text: str, flag: str) -> yaml.Node | None:
    """A flag's value, read as YAML."""
    try:
        return verbatim(text) if text.strip() == "-" else _compose(text, flag, lines=False)
    except ConfigError:
        if text.lstrip().startswith(("[", "{", '"', "'")):
            raise
        return verbatim(text)  # such as %d/%m/%Y or *.csv, which YAML would want in quotes


def verbatim(text: str) -> yaml.Node:
    return yaml.ScalarNode("tag:yaml.org,2002:str", text)


def listed(nodes: Sequence[yaml.Node | None]) -> yaml.Node:
    return yaml.SequenceNode("tag:yaml.org,2002:seq", list(nodes))


def _compose(text: str, origin: str, *, lines: bool) -> yaml.Node | None:
    try:
        node: yaml.Node | None = yaml.compose(_SPACING.sub(" ", text), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if lines and error.problem_mark else ""
        mend = "indent with spaces, and put values that hold ': ' or start with * % @ [ { in quotes"
        raise ConfigError(f"{origin}{line}: this is not valid YAML ({error.problem}); {mend}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"{origin}: this is not valid YAML ({str(error).splitlines()[0]})") from None
    return node
