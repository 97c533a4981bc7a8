"""Find the header of delimited text, and tell a later header from a row."""

import re
from collections.abc import Collection, Iterator, Sequence

from streamprf.decode.formats.base import Detected
from streamprf.decode.formats.blanks import single_spaced
from streamprf.decode.formats.blocks import Block
from streamprf.decode.formats.cells import split_record
from streamprf.decode.names import Rank
from streamprf.decode.roles import Steps, Wanted, fold, is_like_a_value, parse_path, spelled
from streamprf.decode.rules import Rules
from streamprf.errors import UserError
from streamprf.state.format import Layout
from streamprf.text import quote

_MOST_TITLE_LINES = 50
_DELIMITERS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=([ !#-~\t])"?[,;\t\r]*\n', re.I)  # Excel's


def locate(name: str, header: Sequence[str]) -> tuple[int, Steps] | None:
    """The position of a name's column, and the path that leads on into its cells."""
    head, *steps = parse_path(name)
    for key, rest in (name, ()), (str(head), tuple(steps)):
        if (found := spelled(key, header)) is not None:
            if header.count(found) > 1:
                raise UserError(f"the header has two columns called {quote(found)}; rename one of them")
            return header.index(found), rest
    return None


def places(columns: dict[str, str], header: Sequence[str]) -> dict[str, tuple[int, Steps]]:
    """For each role whose column the header has."""
    return {role: place for role, name in columns.items() if (place := locate(name, header))}


def given(block: Block, rules: Rules) -> Detected | None:
    """The config's own. The delimiter is the one that gives the most lines a cell for each name."""
    names = rules.header or ()

    def fitting(delimiter: str) -> int:
        return sum(len(split_record([line], delimiter)) == len(names) for line in _lines(block, delimiter))

    if block.is_blank:
        return None
    return Detected(
        _layout(names, rules.delimiter or max(_DELIMITERS + " ", key=fitting)), rules.wanted.recognises(names)
    )


def find(block: Block, rules: Rules, *, insist: bool) -> Detected | None:
    """The first line that names all required columns and heads a row; else the one that names most.

    Unless the caller insists, it must name some, and those of `where`: a traceback may list a name too.
    """
    lines, wanted = _lines(block, rules.delimiter), rules.wanted
    best, most = None, -1 if insist else 0
    shapes = set()
    for header in _candidates(lines, rules):
        names, delimiter, evidence = header.layout.header, header.layout.delimiter, header.evidence
        is_whole = wanted.is_header(names)
        if is_whole and len(split_record(lines[header.skip :], delimiter)) == len(names):
            return header if evidence > most else best
        is_row = evidence < 2 and (delimiter, len(names)) in shapes  # with a cell such as `target`
        shapes.add((delimiter, len(names)))
        has_where = all(locate(name, list(set(map(fold, names)))) for name in rules.where)
        if evidence > most and (is_whole or (not is_row and (insist or has_where))):
            best, most = header, evidence
    return best


def is_header(cells: Sequence[str], header: Sequence[str], read: Collection[str], wanted: Wanted) -> bool:
    """Whether a line in mid-file names the columns that are `read`, or all required ones."""
    names = list(map(fold, cells))
    is_named = (bool(read) and set(map(fold, read)).issubset(names)) or wanted.is_header(cells, Rank.FIRST)
    return is_named and not _ends_in_header(names, header)


def _layout(names: Sequence[str], delimiter: str) -> Layout:
    return Layout("csv", header=tuple(names), delimiter=delimiter, blanks=delimiter == " ")


def _lines(block: Block, delimiter: str | None) -> list[str]:
    block = block.first(2 * _MOST_TITLE_LINES)
    data = (single_spaced(block) if delimiter == " " else block).data
    return [line + "\n" for line in data.decode().split("\n")[:-1]]


def _candidates(lines: list[str], rules: Rules) -> Iterator[Detected]:
    """Each line and delimiter that give several names, the earliest first."""
    declared = _DECLARATION.fullmatch(lines[0]) if lines else None
    first = 1 if declared else 0
    for start, line in enumerate(lines[first:_MOST_TITLE_LINES], first):
        if '{"' in line.replace('{""', "") or "{'" in line:
            continue
        for delimiter in rules.delimiter or (declared[1] if declared else _DELIMITERS):
            names = split_record(lines[start:], delimiter)
            skip = start + 1 + "".join(names).count("\n")
            if sum(map(bool, names)) > 1 and skip <= len(lines):
                has_titles = any(above.strip(f"{delimiter} \r\n") for above in lines[first:start])
                yield Detected(_layout(names, delimiter), rules.wanted.recognises(names), skip, has_titles)


def _ends_in_header(names: list[str], header: Sequence[str]) -> bool:
    """Whether the header follows an unfinished row on one line, as where a writer crashed and began again."""
    first, *others = map(fold, header)
    cut = len(names) - len(header)
    if cut < 1 or names[cut + 1 :] != others or not names[cut].endswith(first):
        return False
    return names[cut] != first or any(map(is_like_a_value, names[:cut]))
