"""Cut CSV into records. A quoted cell may span lines, but a stray quote spoils only its own line."""

import re
from functools import lru_cache

import numpy as np

from streamprf.decode.formats.blocks import Block, as_bytes, cut_lines
from streamprf.decode.formats.escapes import masked, with_hint
from streamprf.state.format import Layout

UNCLOSED = "a quote is opened and never properly closed; write a quote inside a quoted cell twice"


@lru_cache(maxsize=16)
def _patterns(delimiter: str, width: int) -> tuple[re.Pattern[bytes], ...]:
    """Patterns for a one-line record, a record of `width` cells, and one that stops inside quotes."""
    comma = re.escape(delimiter)
    bare = f'(?! *")[^{comma}\n]*+'
    opened, on_one_line = ' *"(?:[^"]++|"")*+', ' *"(?:[^"\n]++|"")*+'
    cell, short_cell = f'(?:{opened}" *|{bare})', f'(?:{on_one_line}"[^{comma}\n]*+|{bare})'
    patterns = (
        f"{short_cell}(?:{comma}{short_cell})*+\n",
        f"{cell}(?:{comma}{cell}){{{width - 1}}}\r?\n",
        f"(?:{cell}{comma}){{0,{width - 1}}}{opened}\\Z",
    )
    return tuple(re.compile(pattern.encode()) for pattern in patterns)


def cut_csv(data: bytes, layout: Layout, *, at_end: bool, final: bool) -> Block:
    """`at_end`: the file holds nothing more for now. `final`: it never will."""
    block = cut_lines(data)
    if layout.blanks or b'"' not in block.data:
        return block
    text = masked(block.data, layout.escape)
    quotes = np.flatnonzero(as_bytes(text) == ord('"'))
    odd = np.flatnonzero(np.diff(quotes.searchsorted(block.ends), prepend=0) % 2)
    if not len(odd):
        return block
    one_line, several_lines, unfinished = _patterns(layout.delimiter, len(layout.header))
    lines = block.data.split(b"\n")[:-1]
    records: list[bytes] = []
    starts: list[int] = []
    faults, done, stop = {}, 0, len(lines)
    for line in odd.tolist():
        at = int(block.ends[line - 1]) + 1 if line else 0
        if line < done or one_line.match(text, at):
            continue
        records += lines[done:line]
        starts += range(done, line)
        whole, done = several_lines.match(text, at), line
        if (
            not whole
            and not final
            and unfinished.match(text, at)
            and not (at_end and _are_rows(lines[line + 1 :], layout))
        ):
            stop = line
            break
        if not whole:
            faults[len(records)] = with_hint(UNCLOSED, lines[line], layout.escape)
        records.append(block.data[at : whole.end() - 1] if whole else lines[line])
        starts.append(line)
        done = line + 1 + records[-1].count(b"\n")
    used = int(np.flatnonzero(as_bytes(data) == ord("\n"))[stop - 1]) + 1 if stop else 0
    block = Block.of(records + lines[done:stop], [*starts, *range(done, stop)], used, stop, faults)
    if any(_are_rows(record.split(b"\n")[1:], layout) for record in records):
        block.notices.append(
            "a quoted cell holds several lines that look like rows, and counts as one cell; "
            "if its quotes are stray ones, write the file with quoting"
        )
    return block


def _are_rows(lines: list[bytes], layout: Layout) -> bool:
    """Whether the lines after an open quote look like rows of their own."""
    commas, comma = len(layout.header) - 1, layout.delimiter.encode()
    return len(lines) >= 2 and all(line.count(comma) == commas for line in lines[-2:])
