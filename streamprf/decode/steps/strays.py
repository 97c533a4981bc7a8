"""Tell a broken record, which is rejected, from a line that is no record at all, which `where` ignores."""

import re
from collections.abc import Mapping, Sequence

from streamprf.decode.formats.containers import RUNTIMES
from streamprf.decode.roles import parse_path
from streamprf.state.format import Layout

_OPENING = re.compile(r"""\{\s*(?:["']|$)""")
_MEMBER = re.compile(r"""["']: ?\S""")
_QUOTED_CODE = re.compile(r" {2,}(?:[|+] +)*[^\s{]")  # as a traceback shows it

Where = Mapping[str, Sequence[str]]


def is_broken_record(line: bytes, layout: Layout, where: Where) -> bool:
    """For a line that could not be decoded."""
    if layout.runtime and (part := RUNTIMES[layout.runtime].unwrap(line)):
        line = part.text
    text = line.decode(errors="replace").rstrip()
    if layout.format == "csv":
        return _names_a_value(text, where) or _is_short_row(text, layout)
    if _QUOTED_CODE.match(text) and layout.format != "json":
        return False
    if layout.format == "logfmt" or not _OPENING.search(text):
        is_tail = text.count("}") > text.count("{") and bool(_MEMBER.search(text))
        return is_tail or any(f"{parse_path(name)[-1]}=" in text for name in where)
    is_cut = text.count("{") != text.count("}") or (not text.endswith("}") and text.count('"') % 2 == 1)
    return is_cut or text.lstrip().startswith("{") or _names_a_value(text, where)


def _names_a_value(text: str, where: Where) -> bool:
    """Whether each column's value stands somewhere in it, as a word."""
    return all(
        any(re.search(rf"(?<![\w/]){re.escape(value)}(?!\w)", text, re.I) for value in allowed)
        for allowed in where.values()
    )


def _is_short_row(text: str, layout: Layout) -> bool:
    """Prose has blanks before its first delimiter, or after each."""
    cells = text.split() if layout.blanks else text.split(layout.delimiter)
    if len(cells) == 1:
        return " " not in text or bool(re.fullmatch(r"[\d :.,/+TZ-]+", text))
    is_prose = text.startswith("  ") or all(cell.startswith(" ") for cell in cells[1:])
    return not is_prose and (len(cells) < len(layout.header) or text.count('"') % 2 == 1)
