"""Formats whose records each name their own keys: JSON and logfmt."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable
from operator import methodcaller
from typing import Any

import numpy as np
from msgspec import UNSET

from streamprf.decode.formats.base import Ending, Format
from streamprf.decode.formats.blocks import Block, cut_lines
from streamprf.decode.formats.containers import text_of
from streamprf.decode.formats.paths import descend, look_up, without_gaps
from streamprf.decode.formats.table import Table
from streamprf.decode.names import Rank, rank
from streamprf.decode.roles import Wanted, fold, holds_lists, parse_path
from streamprf.decode.values.column import Column, Faults, uniform, uniform_lists
from streamprf.text import quote

_OPENING = re.compile(r"""\{\s*(?:["']|$)""")
_MEMBER = re.compile(r"""["']: ?\S""")
_QUOTED_CODE = re.compile(r" {2,}(?:[|+] +)*[^\s{]")  # as a traceback shows it


class KeyedLines(Format):
    @abstractmethod
    def parse(self, line: bytes) -> dict[str, Any]:
        """Raises a ValueError that says why the line is no record."""

    def frame(self, data: bytes, ending: Ending | None) -> Block:
        return cut_lines(data)

    def decode(self, block: Block, columns: dict[str, str]) -> Table:
        records, faults = self._parse_each(block)
        rows = list(records.values())
        found, row_faults = gather(
            columns,
            self.rules.wanted,
            lambda key: values_of(rows, key),
            lambda some: [rows[at] for at in some],
        )
        return Table(len(rows), found, np.array(list(records), np.int64), faults, row_faults=row_faults)

    def whole(self, block: Block) -> dict[int, dict[str, Any]]:
        return self._parse_each(block)[0]

    def is_broken(self, block: Block, record: int) -> bool:
        if record in block.faults:
            return True
        text = text_of(block.text(record), self.layout.runtime).decode(errors="replace").rstrip()
        if self.by_line and _QUOTED_CODE.match(text):
            return False
        if b"{" in self.marks and _OPENING.search(text):
            has_open_quote = not text.endswith("}") and text.count('"') % 2 == 1
            is_cut = has_open_quote or text.count("{") != text.count("}")
            return is_cut or text.lstrip().startswith("{") or self.names_selected_values(text)
        is_tail = text.count("}") > text.count("{") and bool(_MEMBER.search(text))
        keys = self.rules.where or self.layout.columns.values()
        return is_tail or any(f"{parse_path(name)[-1]}=" in text for name in keys)

    def _parse_each(self, block: Block) -> tuple[dict[int, dict[str, Any]], Faults]:
        records, faults = {}, {}
        for record, line in enumerate(block.data.split(b"\n")[:-1]):
            try:
                records[record] = self.parse(line)
            except ValueError as error:
                if line.strip():
                    faults[record] = str(error)
        return records, faults


def top_keys(names: Iterable[str]) -> tuple[str, ...]:
    """The keys of a record that may hold these names or paths."""
    return tuple(dict.fromkeys(key for name in names for key in (name, str(parse_path(name)[0]))))


def values_of(records: list[dict[str, Any]], key: str) -> list[Any]:
    return list(map(methodcaller("get", key, UNSET), records))


def gather(
    bound: dict[str, str],
    wanted: Wanted,
    column_of: Callable[[str], list[Any]],
    whole_records: Callable[[list[int]], list[dict[str, Any]]],
) -> tuple[dict[str, Column], Faults]:
    """Each role's column. `column_of` gives a top key's values, with UNSET where a row lacks the key.

    Rows that lack a column are decoded in full, since they may spell its name another way.
    """
    columns: dict[str, Column] = {}
    faults: Faults = {}
    for role, name in bound.items():
        head, *steps = parse_path(name)
        values, whole = column_of(name), holds_lists(role, name)
        if head != name and values.count(UNSET) == len(values):
            values = descend(column_of(str(head)), tuple(steps))
        column = None if steps or whole else uniform(values)  # the usual case, with no look for gaps
        if column is None and not whole and role in ("y_true", "y_pred"):
            column = uniform_lists(values)
        if column is None:
            if UNSET in values:
                gaps = [row for row, value in enumerate(values) if value is UNSET]
                faults |= _fill(values, dict(zip(gaps, whole_records(gaps), strict=True)), role, name, wanted)
            column = without_gaps(values, whole=whole)
        if column is not None:
            columns[role] = column
    return columns, faults


def _fill(
    values: list[Any], records: dict[int, dict[str, Any]], role: str, name: str, wanted: Wanted
) -> Faults:
    keys: set[str] = set().union(*records.values())
    if not set(map(fold, keys)).isdisjoint(map(fold, top_keys([name]))):
        for row, record in records.items():
            values[row] = look_up(record, name)
    # A row that has renamed its truth would otherwise pass for unlabelled.
    if role != "y_true" or role not in wanted.sought:
        return {}
    other_names = {key for key in keys if rank(key, role) is Rank.FIRST and key not in wanted.named.values()}
    return {
        row: f"it has {quote(other)} where earlier rows have {quote(name)}; name one with {wanted.key(role)}"
        for other in other_names
        for row, record in records.items()
        if values[row] is UNSET and other in record
    }
