"""A config in the making: the keys that the user has set, and the guessed ones with their reasons."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import yaml

from streamprf.config import config, nodes
from streamprf.config.config import Config, Override
from streamprf.config.schema import SECRET, SECTIONS
from streamprf.decode.choose import Unsettled
from streamprf.errors import ConfigError
from streamprf.text import printable

_WIDTH = 110


class Entry(NamedTuple):
    value: Any
    comment: str = ""
    is_offer: bool = False  # it is printed as a comment, and has no effect


@dataclass
class Draft:
    overrides: list[Override]  # the user's
    guesses: dict[str, Entry] = field(default_factory=dict)  # by dotted key
    warnings: list[str] = field(default_factory=list)
    problem: str | None = None  # why it is no config yet

    def __contains__(self, key: str) -> bool:
        return key in self._given() or (key in self.guesses and not self.guesses[key].is_offer)

    def guess(self, key: str, value: Any, comment: str = "") -> None:
        """What the user has set stays."""
        if key not in self._given():
            self.guesses[key] = Entry(value, comment)

    def offer(self, key: str, value: Any, comment: str) -> None:
        if key not in self:
            self.guesses[key] = Entry(value, comment, is_offer=True)

    def leave_open(self, error: Unsettled) -> None:
        self.problem = str(error)
        candidates = f"one of: {', '.join(error.candidates)}" if error.candidates else self.problem
        self.offer(error.key, ..., f"OPEN: {candidates}")

    def config(self) -> Config:
        guessed = [
            config.from_flag("the guessed config", key, nodes.from_python(entry.value))
            for key, entry in self.guesses.items()
            if not entry.is_offer
        ]
        return config.load(None, self.overrides + guessed)

    def accepts(self, key: str, value: Any) -> bool:
        """Whether it would still be a valid config."""
        try:
            replace(self, guesses=self.guesses | {key: Entry(value)}).config()
        except ConfigError:
            return False
        return True

    def text(self) -> str:
        sections: dict[str, list[str]] = {"input": [], "truth": [], "columns": []}
        for key, entry in (self._given() | self.guesses).items():
            section, _, name = key.rpartition(".")
            sections.setdefault(section, []).extend(_lines(name, entry))
        lines = ["# Guessed from the log's first rows. Try it with: streamprf check THIS_FILE"]
        for section, own in sections.items():
            if section and own:
                lines += [f"{section}:", *(f"  {line}" for line in own)]
        return "\n".join(lines + sections.get("", [])) + "\n"

    def _given(self) -> dict[str, Entry]:
        """As plain values, by dotted key."""
        values: dict[str, Any] = {}
        for names, setting in self.overrides:
            _put(values, list(names), _plain(setting.node))
        hidden = Entry(
            ..., "it may be secret, so it is not printed: add it, or --set it again", is_offer=True
        )
        return {key: hidden if key in SECRET else Entry(value) for key, value in values.items()}


def _put(values: dict[str, Any], names: list[str], value: Any) -> None:
    """A section may be set whole, and a mapping such as input.where one name at a time."""
    depth = 2 if names[0].strip().lower() in SECTIONS else 1
    key = ".".join(name.strip().lower() for name in names[:depth])
    if len(names) < depth:
        for name, each in (value or {}).items():
            _put(values, [*names, name], each)
    elif len(names) > depth:
        values[key] = (values.get(key) or {}) | {".".join(names[depth:]): value}
    else:
        values[key] = value


def _plain(node: Any) -> Any:
    """Scalars keep the text that was typed."""
    if isinstance(node, yaml.MappingNode):
        return {name.value: _plain(value) for name, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return list(map(_plain, node.value))
    return None if node is None or node.tag.endswith(":null") else node.value


def _lines(name: str, entry: Entry) -> Iterator[str]:
    start = f"# {name}:" if entry.is_offer else f"{name}:"
    if entry.is_offer and name == "alerts":  # a line for each rule
        yield start
        yield from (f"#   - {_yaml(rule.value)}  # {rule.comment}" for rule in entry.value)
        return
    line, comment = f"{start} {_yaml(entry.value)}", printable(entry.comment)
    if comment and len(line) + len(comment) < _WIDTH:
        yield f"{line}  # {comment}"
    else:
        yield from (f"# {part}" for part in textwrap.wrap(comment, _WIDTH))
        yield line


def _yaml(value: Any) -> str:
    """
    >>> print(_yaml({"event": ["scored", "a: b", True, 0.5]}))
    {event: [scored, "a: b", true, 0.5]}
    """
    if value is ...:
        return "..."
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(name)}: {_yaml(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, str) and re.fullmatch(r"[\w/][\w/.-]*", value, re.ASCII) and value.lower() != "null":
        return value
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
