"""Cells that are parted by any run of spaces and tabs, as in CoNLL files and R's tables.

A quote is a token like any other there, so only a cell that is quoted from end to end loses its quotes.
"""

import re
from dataclasses import replace

from streamprf.decode.formats.blocks import Block, cut_lines

_CELL = re.compile(rb'(""|"(?:[^"\s]|"")(?:[^"]++|"")*+(?<! )")(?![^ ])|([^ ]+)')


def single_spaced(block: Block) -> Block:
    r"""The same lines as standard CSV, with one space for a delimiter.

    >>> print(single_spaced(cut_lines(b' "  " \t"New York" O \n')).data.decode().replace('"', "'"), end="")
    '''' '''' 'New York' O
    """
    data = block.data.replace(b"\t", b" ").replace(b"\r\n", b"\n")
    if data.startswith(b" ") or any(each in data for each in (b'"', b"  ", b" \n", b"\n ")):
        data = b"\n".join(map(_respelled, data.split(b"\n")))
    return replace(block, data=data, ends=cut_lines(data).ends)


def _respelled(line: bytes) -> bytes:
    if b'"' not in line:
        return b" ".join(filter(None, line.split(b" ")))
    return b" ".join(
        quoted or (b'"%b"' % bare.replace(b'"', b'""') if b'"' in bare else bare)
        for quoted, bare in _CELL.findall(line)
    )
