r"""CSV that writes a quote inside a cell as `\"`, as Spark does, where the standard writes it twice.

Spark escapes only inside quoted cells: in a bare one such as `C:\`, a backslash is itself. Arrow and the
`csv` module would let it hide the delimiter, so records are respelled the standard way before they see them.
"""

import re

import numpy as np

from streamprf.decode.formats.blocks import Block
from streamprf.state.format import Layout

HINT = r"if a quote inside a cell is written \", as Spark does, set input.escape to '\'"


def masked(data: bytes, escape: str) -> bytes:
    """The same bytes with letters for what is escaped, so that each quote left opens or closes a cell."""
    mark = escape.encode()
    if not mark or mark not in data:
        return data
    return data.replace(mark * 2, b"xx").replace(mark + b'"', b"xx")


def respelled(record: bytes, delimiter: str, escape: str) -> bytes:
    r"""
    >>> print(respelled(rb'"say \"hi\" \\",C:\,5\" disk', ",", "\\").decode())
    "say ""hi"" \",C:\,"5"" disk"
    """
    mark, comma = escape.encode(), re.escape(delimiter.encode())
    cells = re.finditer(rb' *"[^"]*+(?:""[^"]*+)*+"|[^%b]+' % comma, masked(record, escape))
    parts: list[bytes] = []
    done = 0
    for found in cells:
        cell = record[found.start() : found.end()]
        if b'"' in cell and mark in cell:
            is_bare = b'"' not in found[0]
            cell = mark.join(part.replace(mark + b'"', b'""') for part in cell.split(mark * 2))
            parts += record[done : found.start()], b'"%b"' % cell if is_bare else cell
            done = found.end()
    return b"".join([*parts, record[done:]])


def standard(block: Block, delimiter: str, escape: str) -> Block:
    """The same records, with each escaped quote written twice instead."""
    if not escape or escape.encode() not in block.data:
        return block
    records = [record[:-1] for record in block.as_array().to_pylist()]
    for record in block.holding(escape.encode()).tolist():
        records[record] = respelled(block.text(record), delimiter, escape)
    return Block.of(records, np.arange(len(records)), block.used, block.lines, {})


def count_escaped(block: Block, layout: Layout) -> int:
    """The records with a backslash and a quote that are faults, or whose quoted cell goes on after them."""
    if layout.escape or layout.blanks:
        return 0
    count = sum(b'\\"' in block.text(record) for record in block.faults)
    if b"\\" not in block.data or b'\\"' not in block.data:
        return count
    comma = re.escape(layout.delimiter.encode())
    goes_on = re.compile(rb'(?:^|%b) *"(?:[^"]++|"")*+(?<=\\)"(?! *(?:%b|$))' % (comma, comma))
    records = set(block.holding(b"\\").tolist()).difference(block.faults)
    return count + sum(1 for record in records if goes_on.search(block.text(record)))


def with_hint(reason: str, record: bytes, escape: str) -> str:
    """Why a record is rejected, and the setting that may mend it."""
    return f"{reason}; {HINT}" if not escape and b'\\"' in record else reason
