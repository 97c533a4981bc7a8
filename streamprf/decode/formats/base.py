"""What a text format does: it cuts bytes into records, and decodes those."""

import re
from abc import ABC, abstractmethod
from enum import Enum
from typing import Any, ClassVar, NamedTuple

from streamprf.decode.formats.blocks import Block
from streamprf.decode.formats.table import Table
from streamprf.decode.rules import Rules
from streamprf.state.format import Layout


class Ending(Enum):
    """What to do with a last line that has no line end."""

    WAIT = "leave it"
    WHOLE = "take it if it is a whole record"
    FINAL = "take it, and reject it if it is cut short"


class Detected(NamedTuple):
    """How a log's first lines may be read."""

    layout: Layout
    evidence: int  # how many of the wanted columns it shows
    skip: int = 0  # lines before the first record
    has_titles: bool = False  # some of them are neither blank nor the header


class Format(ABC):
    marks: ClassVar[bytes] = b""  # if any: a line without one of these bytes is no record, nor part of one
    prefix_end: ClassVar[str] = ""  # if text may stand before a record: the character that it cannot hold
    shows_cuts: ClassVar[bool] = False  # a record that is cut short never passes for a whole one
    by_line: ClassVar[bool] = True  # as a rule, a line is a record

    def __init__(self, layout: Layout, rules: Rules) -> None:
        self.layout, self.rules = layout, rules

    @abstractmethod
    def frame(self, data: bytes, ending: Ending | None) -> Block:
        """The whole records at the start of `data`. `ending` is given where `data` is all there is.

        Headers are no records. They change `layout`.
        """

    @abstractmethod
    def decode(self, block: Block, columns: dict[str, str]) -> Table:
        """These columns, by role."""

    @abstractmethod
    def whole(self, block: Block) -> dict[int, dict[str, Any]]:
        """Each record that can be read, with all its columns, by its number in the block."""

    @abstractmethod
    def is_broken(self, block: Block, record: int) -> bool:
        """Of a line that cannot be read: whether it is a damaged record, rather than some other text."""

    def names_selected_values(self, text: str) -> bool:
        """Whether a value for each column of `where` stands somewhere in the text, as a word."""
        return bool(self.rules.where) and all(
            any(re.search(rf"(?<![\w/]){re.escape(value)}(?!\w)", text, re.I) for value in allowed)
            for allowed in self.rules.where.values()
        )
