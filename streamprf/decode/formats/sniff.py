"""Tell a log's format from its first lines: it is the one that shows most of the wanted columns."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from streamprf.decode.formats import jsonl, logfmt
from streamprf.decode.formats.blocks import Block, cut_lines
from streamprf.decode.formats.cells import split_record
from streamprf.decode.formats.objects import cut_objects
from streamprf.decode.formats.paths import nested_paths
from streamprf.decode.roles import Wanted, fold
from streamprf.state.format import Layout

_MULTI_LINE = re.compile(rb'\s*(\[\s*(\{|\]\s*\Z)|\{[ \t\r]*\n\s*"|\{\s*"[^\n]*[,{\[][ \t\r]*\n[ \t]+["{])')
_PARSERS: dict[str, Callable[[bytes], dict[str, Any]]] = {
    "jsonl": jsonl.parse_line,
    "json": jsonl.parse_line,
    "logfmt": logfmt.parse_line,
}
_MOST_TITLE_LINES = 50


class Sniffed(NamedTuple):
    layout: Layout
    names: list[str]  # the records' keys, or the header's cells
    nested: list[str]  # paths into the records, if no name fits a role
    evidence: int  # how many of the wanted columns it shows
    skip: int = 0  # lines before the first record
    titles: int = 0  # how many of them are neither blank nor the header


def sniff(head: bytes, wanted: Wanted, asked: str, *, named_csv: bool) -> Sniffed | None:
    """`head` is whole lines. None if they are not yet recognisable as anything."""
    if asked in ("auto", "jsonl") and _MULTI_LINE.match(head):
        return _with_columns(_from_records("json", cut_objects(head), wanted), wanted)
    block = cut_lines(head)
    found = [_from_records("jsonl", block, wanted)] if asked in ("auto", "jsonl") else []
    if asked in ("auto", "csv"):
        found += _from_header(block, wanted, insist=named_csv or asked == "csv")
    if asked in ("auto", "logfmt"):
        found.append(_from_records("logfmt", block, wanted))
    best = max(found, key=lambda each: (each.evidence, bool(each.names)), default=None)
    if best is None:
        return None
    has_shape = best.names and best.layout.format != "logfmt"  # any line with a = in it passes for logfmt
    return _with_columns(best, wanted) if best.evidence or has_shape or asked != "auto" else None


def _with_columns(found: Sniffed, wanted: Wanted) -> Sniffed:
    return found._replace(layout=replace(found.layout, columns=wanted.bind(found.names, found.nested)))


def rebind(layout: Layout, block: Block, wanted: Wanted) -> tuple[Layout, list[str]]:
    """Fill the roles that earlier records left open. Also gives the names that these records offer."""
    names, nested = _names(_records(layout.format, block), wanted)
    known = [name for role, name in layout.columns.items() if role not in wanted.named]
    return replace(layout, columns=wanted.bind([*known, *names], nested) | layout.columns), names + nested


def _records(kind: str, block: Block) -> list[dict[str, Any]]:
    records = []
    for line in block.data.split(b"\n"):
        with suppress(ValueError):
            records.append(_PARSERS[kind](line))
    return records


def _names(records: list[dict[str, Any]], wanted: Wanted) -> tuple[list[str], list[str]]:
    names: list[str] = []
    folded: set[str] = set()
    for keys in dict.fromkeys(map(tuple, records)):  # another record's spelling of a name is the same name
        names += [key for key in keys if fold(key) not in folded]
        folded.update(map(fold, keys))
    if wanted.recognises(names):
        return names, []
    grouped = [name for name in names if "." in name]  # flattened by the writer, as Go's slog does
    return names, list(dict.fromkeys([*grouped, *(path for each in records for path in nested_paths(each))]))


def _from_records(kind: str, block: Block, wanted: Wanted) -> Sniffed:
    names, nested = _names(_records(kind, block), wanted)
    evidence = wanted.recognises([*names, *(path.rpartition(".")[2] for path in nested)])
    return Sniffed(Layout(kind), names, nested, evidence)


def _from_header(block: Block, wanted: Wanted, *, insist: bool) -> list[Sniffed]:
    """Each line and delimiter that may make the header, the earliest first."""
    lines = [line.decode() + "\n" for line in block.data.split(b"\n")[:-1][: 2 * _MOST_TITLE_LINES]]
    declared = re.fullmatch(r'"?sep=([ -~\t])"?[,;\t\r]*\n', lines[0], re.I) if lines else None
    found = []
    for start in range(bool(declared), min(len(lines), _MOST_TITLE_LINES)):
        if '{"' in lines[start].replace('{""', ""):
            continue
        for delimiter in declared[1] if declared and declared[1] != '"' else ",;\t|":
            header = split_record(lines[start:], delimiter)
            evidence = wanted.recognises(header)
            if len(header) > 1 and (evidence or (insist and sum(map(bool, header)) > 1)):
                titles = sum(bool(line.strip(f"{delimiter} \r\n")) for line in lines[bool(declared) : start])
                layout = Layout("csv", header=tuple(header), delimiter=delimiter)
                found.append(
                    Sniffed(layout, header, [], evidence, start + 1 + "".join(header).count("\n"), titles)
                )
    found = [each for each in found if each.skip <= len(lines)]
    # The first header with all required columns wins, even if a later one offers more.
    whole = (each.skip for each in found if wanted.is_header(each.names) and _heads_a_row(each, lines))
    last = next(whole, len(lines))
    return [each for each in found if each.skip <= last]


def _heads_a_row(header: Sniffed, lines: list[str]) -> bool:
    return len(split_record(lines[header.skip :], header.layout.delimiter)) == len(header.names)
