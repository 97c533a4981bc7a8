"""YAML values that know where they were written, and keep their text as it was typed."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, KeysView, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import timedelta
from enum import Enum
from itertools import chain
from numbers import Number
from pathlib import Path
from typing import Any, NoReturn

import yaml

from streamprf.decode.encoding import decode_document
from streamprf.errors import ConfigError
from streamprf.sources.secrets import without_secrets
from streamprf.text import encodable, quote, suggest
from streamprf.timing import format_duration, is_numpy_duration, parse_duration

# What editors leave for a space, and PyYAML refuses: a no-break space, and a tab that ends a line or stands
# before a comment or after a key. A tab that indents stays an error, as in YAML.
_SPACING = re.compile(r"\xa0|\t[ \t]*(?=#|\r?$)|(?<=\w:) *\t[ \t]*", re.MULTILINE)
_UNQUOTED_PATH = re.compile(r"(?:^|[\s,{\[])((?:[\w.]+\[[*\d-]+\]|\[\*\]|@\w)(?:[\w.]|\[[*\d-]+\])*)")


@dataclass(frozen=True)
class Setting:
    node: yaml.Node | None
    origin: str  # the file or the flag; empty for a keyword
    folder: str  # what its paths are relative to
    key: str = ""
    in_file: bool = False
    # Flags and keywords that replace keys below this one.
    overrides: list[tuple[Sequence[str], Setting]] = field(default_factory=list)

    @classmethod
    def from_file(cls, path: str) -> Setting:
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise ConfigError(f"cannot read the config {without_secrets(path)}: {error.strerror}") from None
        node = _compose(decode_document(data), path, lines=True)
        return cls(node, path, os.path.dirname(os.path.abspath(path)), in_file=True)

    @classmethod
    def from_flag(cls, flag: str, node: yaml.Node | None) -> Setting:
        return cls(node, flag, os.getcwd())

    @property
    def is_set(self) -> bool:
        empty = isinstance(self.node, yaml.ScalarNode) and self.node.tag.endswith(":null")
        return bool(self.overrides) or (self.node is not None and not empty)

    def fail(self, problem: str) -> NoReturn:
        line = f", line {self.node.start_mark.line + 1}" if self.in_file and self.node else ""
        raise ConfigError(": ".join(filter(None, (self.origin + line, self.key, problem))))

    def section(self, keys: Collection[str], elsewhere: Collection[str] = ()) -> dict[str, Setting]:
        """A setting for each of the keys, set or not. `elsewhere` are dotted keys to suggest as well."""
        found = {key: self._child(None, key) for key in keys}
        for pairs in self._layers(keys):
            lines: dict[str, int] = {}
            for name, node in pairs:
                place = self._child(name, "")
                if (key := self._known(place, place.text(), keys, elsewhere)) in lines:
                    first = f"; it was first set on line {lines[key]}" if self.in_file else ""
                    self._child(name, key).fail(f"it is repeated{first}")
                found[key] = self._child(node, key)
                lines[key] = name.start_mark.line + 1 if self.in_file else 0
        for (head, *rest), value in self.overrides:
            key = self._known(replace(value, key=self.key), head, keys, elsewhere)
            old = found[key]
            found[key] = (
                replace(old, overrides=[*old.overrides, (rest, value)])
                if rest
                else replace(value, key=old.key)
            )
        return found

    def entries(self) -> dict[str, Setting]:
        """A mapping whose keys are the user's own, as they were typed."""
        found = {}
        for name, node in chain.from_iterable(self._layers(["NAME"])):
            key = self._child(name, "").text()
            found[key] = self._child(node, key)
        for names, value in self.overrides:
            found[".".join(names)] = replace(value, key=".".join([self.key, *names]))
        return found

    def items(self) -> list[Setting]:
        """A list's items; one value stands for a list of one."""
        if not self.is_set:
            return []
        if not isinstance(self.node, yaml.SequenceNode) or self.overrides:
            return [self]
        return [replace(self, node=node) for node in self.node.value]

    def text(self) -> str:
        for _, value in self.overrides:
            replace(value, key=self.key).fail("it has no keys below it; set it as a whole")
        if not isinstance(self.node, yaml.ScalarNode):
            self.fail("expected one value; put text that holds brackets, braces or ': ' in quotes")
        if not (text := str(self.node.value).strip()) or "\0" in text:
            self.fail("it is empty; give a value, or leave it out")
        return encodable(text) if self.in_file else text

    def with_text(self, text: str) -> Setting:
        return replace(self, node=yaml.ScalarNode("", text, self.node.start_mark if self.node else None))

    def _layers(self, keys: Collection[str]) -> Iterator[list[tuple[yaml.Node, yaml.Node]]]:
        """The keys and values of each mapping that was written here. A later one wins."""
        if replace(self, overrides=[]).is_set:
            for mapping in reversed(list(self._mappings(self.node, [], keys))):
                yield [pair for pair in mapping.value if not pair[0].tag.endswith(":merge")]

    def _mappings(self, node: Any, seen: list[Any], keys: Collection[str]) -> Iterator[yaml.MappingNode]:
        """A mapping, then those that it merges with `<<`. Of two that hold a key, the earlier wins."""
        if not isinstance(node, yaml.MappingNode):
            self.fail(f"expected keys such as '{next(iter(keys))}: …', each with a space after its colon")
        seen.append(node)
        yield node
        for merged in (value for name, value in node.value if name.tag.endswith(":merge")):
            for each in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
                if each not in seen:
                    yield from self._mappings(each, seen, keys)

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
        if text.lstrip().startswith(("[", "{", '"', "'")) and not text.lstrip().startswith("[*]"):
            raise
        return verbatim(text)  # such as %d/%m/%Y or *.csv, which YAML would want in quotes


def from_python(value: Any) -> yaml.Node:
    """A keyword's value as it would be written in a config."""
    if isinstance(value, timedelta) or is_numpy_duration(value):
        value = format_duration(parse_duration(value, allow_zero=True))
    if hasattr(value, "ndim"):  # NumPy's arrays and scalars
        value = list(value) if value.ndim else value.item()
    if value is None:
        return yaml.ScalarNode("tag:yaml.org,2002:null", "")
    if isinstance(value, str | Number | Enum):
        return verbatim(str(value))
    if isinstance(value, os.PathLike | bytes):
        return verbatim(os.fsdecode(value))
    if isinstance(value, Mapping):
        return yaml.MappingNode(
            "tag:yaml.org,2002:map", [tuple(map(from_python, it)) for it in value.items()]
        )
    if isinstance(value, Set) and not isinstance(value, KeysView):  # its order differs between processes
        value = sorted(value, key=lambda each: (0, each) if isinstance(each, Number) else (1, str(each)))
    if not isinstance(value, Collection):
        raise ValueError(f"{quote(value)} is not a setting; give text, a number, a path or a list of them")
    return listed(list(map(from_python, value)))


def verbatim(text: str) -> yaml.Node:
    return yaml.ScalarNode("tag:yaml.org,2002:str", text)


def listed(nodes: Sequence[yaml.Node | None]) -> yaml.Node:
    return yaml.SequenceNode("tag:yaml.org,2002:seq", list(nodes))


def _compose(text: str, origin: str, *, lines: bool) -> yaml.Node | None:
    try:
        documents: list[yaml.Node] = list(yaml.compose_all(_SPACING.sub(" ", text), yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if lines and error.problem_mark else ""
        mend = "indent with spaces, and put values that hold ': ' or start with * % @ [ { in quotes"
        written = "".join(text.splitlines()[error.problem_mark.line :][:1]) if error.problem_mark else ""
        if path := _UNQUOTED_PATH.search(written):
            place = "" if path[1][0] in "@[" else "inside braces or brackets, "
            mend = f'{place}put a path in quotes, as "{path[1]}"'
        elif "${" in written:
            mend = 'inside braces or brackets, put a variable in quotes, as "${NAME}"'
        raise ConfigError(f"{origin}{line}: this is not valid YAML ({error.problem}); {mend}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"{origin}: this is not valid YAML ({str(error).splitlines()[0]})") from None
    filled = [each for each in documents if each.value != ""] or documents[:1]
    if len(filled) > 1:
        line = f", line {filled[1].start_mark.line + 1}" if lines else ""
        raise ConfigError(f"{origin}{line}: a second document begins here; remove the --- before it")
    return next(iter(filled), None)
