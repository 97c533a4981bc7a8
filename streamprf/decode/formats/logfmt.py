"""logfmt: `key=value key="quoted value" "quoted key"=value`, with any bare words between them ignored."""

import re
from collections import Counter
from typing import Any

from streamprf.decode.formats.blocks import Block
from streamprf.decode.formats.pairs import parse_pairs
from streamprf.decode.formats.records import KeyedLines
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import WHERE, has_few_values
from streamprf.decode.signs import Sign

_WORD_AND_BARE_WORD = r'(?!(?i:true|false)\b)[^\W\d][^\s"]* +[^\s="]+\s'


class Logfmt(KeyedLines):
    marks, prefix_end = b"=", "="

    def parse(self, line: bytes) -> dict[str, Any]:
        return parse_pairs(line.decode())

    def decode(self, block: Block, columns: dict[str, str]) -> Table:
        """`city=New York` may be a value that lacks its quotes."""
        table, text = super().decode(block, columns), block.data.decode()
        for role, name in columns.items():
            if has_few_values(role) and not role.startswith(WHERE):
                rows = len(re.findall(f"{re.escape(name)}={_WORD_AND_BARE_WORD}", text))
                table.signs |= Counter({Sign.BARE_WORD: rows})
        return table
