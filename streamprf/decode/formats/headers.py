"""What the first rows of a CSV file tell about its header.

R's `write.table` begins each row with a name that the header has no cell for. pandas writes a header row for
each level of a MultiIndex, and then one with the name of the index.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from streamprf.decode.formats.cells import split_record
from streamprf.decode.formats.delimited import standard
from streamprf.decode.formats.quoting import cut_csv
from streamprf.decode.roles import Wanted, fold, is_like_a_value
from streamprf.state.format import Layout
from streamprf.text import quote

_SAMPLE_BYTES, _SAMPLE_ROWS = 1 << 16, 200
_MOST_LEVELS = 4
_ENOUGH_NUMBERS = 8  # below a word, to show that the word is no label
_AGGREGATES = {"first", "last", "min", "max", "mean", "median", "sum", "count", "size", "std", "<lambda>"}
_PLAIN_VALUES = {"", "true", "false", "t", "f", "yes", "no", "y", "n", "na", "nan", "null", "none"}
_ID = re.compile(r"(.*[_.])?(id|idx|index|key|n|no|nr|num|number|row|step)|.*[a-z]id|")

Row = list[str]


class Checked(NamedTuple):
    layout: Layout
    notices: list[str]


def checked(layout: Layout, data: bytes, wanted: Wanted) -> Checked | None:
    """The layout as the rows at the start of `data` show it. None if there is no row yet."""
    sample = list(islice(_rows(layout, data, wanted), _SAMPLE_ROWS))
    if not sample:
        return None
    header, layout = layout.header, replace(layout, unchecked=False, overfull=False, subheaders=())
    rows = [row for _, row in sample]
    longer = [row for row in rows if len(row) == len(header) + 1]
    if 2 * len(longer) > len(rows):
        quoted = all(text.startswith('"') for text, row in sample if len(row) > len(header))
        if _are_named(longer, layout, quoted):
            notice = "its rows have one cell more than the header; the first is taken for a row name, as in R"
            return Checked(replace(layout, header=("", *header)), [notice])
        return Checked(replace(layout, overfull=sum(bool(row[-1].strip()) for row in longer) > 1), [])
    found = _subheaders(header, [row for row in rows if len(row) == len(header)])
    notices = [f"{quote(layout.delimiter.join(row))} is taken for a further header row" for row in found]
    return Checked(replace(layout, subheaders=tuple(map(tuple, found))), notices)


def _rows(layout: Layout, data: bytes, wanted: Wanted) -> Iterator[tuple[str, Row]]:
    """The text and the cells of each record that is not blank, up to the next header."""
    sample = data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or len(data)]
    block = standard(cut_csv(sample, layout, at_end=True, final=True), layout)
    for record in range(len(block)):
        text = block.text(record).decode()
        row = split_record([text], layout.delimiter)
        if wanted.is_header(row):
            return
        if "".join(row).strip():
            yield text, row


def _are_named(rows: list[Row], layout: Layout, quoted: bool) -> bool:
    """Whether the extra cell is a row name. It may also come of a trailing or an unquoted delimiter."""
    names, first = [row[0] for row in rows], layout.header[0]
    if len(set(names)) < len(names):
        return False
    has_last = any(row[-1].strip() for row in rows)
    if quoted and has_last:
        return True
    if _ID.fullmatch(fold(first)):  # distinct cells are just what this column should hold
        return False
    if not all(map(str.isdecimal, names)):
        return (
            quoted and len(rows) > 2 and first in (layout.columns.get("y_true"), layout.columns.get("y_pred"))
        )
    counted = names == [str(number + 1) for number in range(len(names))]
    return quoted or (counted and len(rows) > 1 and (has_last or first in layout.columns.values()))


def _subheaders(header: Sequence[str], rows: list[Row]) -> list[Row]:
    """The longest run of first rows that differ in kind from all those below them."""
    for count in range(min(_MOST_LEVELS, len(rows) - 1), 0, -1):
        above, columns = rows[:count], list(zip(*rows[count:], strict=True))
        levels = above[:-1] if _names_the_index(above[-1], header) else above
        if all(_is_a_level(row, header, columns) for row in levels) and (levels or _are_numbers(columns[0])):
            return above
    return []


def _names_the_index(row: Row, header: Sequence[str]) -> bool:
    """Whether the row has names just where the header has none."""
    fills_gaps = all(bool(cell) != bool(name) for cell, name in zip(row[1:], header[1:], strict=True))
    return fills_gaps and not header[0] and bool(row[0]) and not any(map(is_like_a_value, row))


def _is_a_level(row: Row, header: Sequence[str], columns: list[tuple[str, ...]]) -> bool:
    lacks_index = not header[0] and not row[0] and all(columns[0])
    if lacks_index and columns[0][0] == "0":
        return True
    pairs = list(zip(row, columns, strict=True))
    if any(is_like_a_value(cell) or (cell and cell in column) for cell, column in pairs):
        return False
    words = [fold(cell) for cell, column in pairs if re.search(r"\w", cell) and _are_numbers(column)]
    if len(columns[0]) < _ENOUGH_NUMBERS:
        return lacks_index or not _AGGREGATES.isdisjoint(words)
    return lacks_index or not _PLAIN_VALUES.issuperset(words)


def _are_numbers(column: Sequence[str]) -> bool:
    return any(column) and all(is_like_a_value(cell) or cell in ("", "True", "False") for cell in column)
