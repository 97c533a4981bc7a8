"""Tell a log's format from its first lines: it is the one that shows most of the wanted columns."""

import re
from typing import Any

from streamprf.decode.formats import headers
from streamprf.decode.formats.base import Detected, Format
from streamprf.decode.formats.blocks import Block, cut_lines
from streamprf.decode.formats.delimited import Delimited
from streamprf.decode.formats.jsonl import JsonLines
from streamprf.decode.formats.logfmt import Logfmt
from streamprf.decode.formats.objects import JsonObjects
from streamprf.decode.formats.pairs import parse_pairs
from streamprf.decode.formats.paths import parse_object
from streamprf.decode.formats.records import KeyedLines
from streamprf.decode.formats.sample import Sample
from streamprf.decode.rules import Rules
from streamprf.errors import UserError
from streamprf.state.format import Layout

_FORMATS: dict[str, type[Format]] = {
    "jsonl": JsonLines,
    "json": JsonObjects,
    "logfmt": Logfmt,
    "csv": Delimited,
}
_MULTI_LINE = re.compile(rb'\s*(\[\s*(\{|\]\s*\Z)|\{[ \t\r]*\n\s*"|\{\s*"[^\n]*[,{\[][ \t\r]*\n[ \t]+["{])')
_UNREADABLE = {  # by a file's first bytes
    rb"PK\x03\x04": "it is a zip archive or a workbook; unpack it, or save the sheet as CSV",
    rb"([\t-~]\0{1,3}){8}": "it seems to be UTF-16 or UTF-32 without a byte order mark; save it as UTF-8",
}


class Unknown(KeyedLines):
    """Stands in until the format shows, so that `where` can tell which lines to ignore."""

    marks, prefix_end = b"{}=", "{="

    def parse(self, line: bytes) -> dict[str, Any]:
        return parse_object(line) if re.search(rb"""\{\s*["']""", line) else parse_pairs(line.decode())


def format_of(layout: Layout | None, rules: Rules) -> Format:
    return kind_of(layout)(layout or Layout("jsonl"), rules)


def kind_of(layout: Layout | None) -> type[Format]:
    """Parquet is no text, and so is unknown here."""
    return _FORMATS.get(layout.format, Unknown) if layout else Unknown


def can_be_split(layout: Layout | None) -> bool:
    """Whether a record is likely to begin after any line feed."""
    return layout is not None and layout.format in _FORMATS and kind_of(layout).by_line and not layout.cr


def detect(head: bytes, rules: Rules, *, named_csv: bool) -> Detected | None:
    """None if these lines are not yet recognisable as anything. A CSV file by name has some header."""
    for start, problem in _UNREADABLE.items():
        if re.match(start, head):
            raise UserError(problem)
    asked = "csv" if rules.format == "auto" and (rules.header or rules.delimiter) else rules.format
    if asked in ("auto", "jsonl") and _MULTI_LINE.match(head):
        return Detected(Layout("json"), 0)
    lines = cut_lines(head)
    if asked == "csv":
        return _by_header(lines, rules, insist=True)
    if asked != "auto":
        return Detected(Layout(asked), 0)
    objects, pairs = _sample(JsonLines, lines, rules), _sample(Logfmt, lines, rules)
    as_json = Detected(Layout("jsonl"), _evidence(objects, rules))
    as_logfmt = Detected(Layout("logfmt"), _evidence(pairs, rules))
    as_csv = _by_header(lines, rules, insist=named_csv or rules.keeps_records)
    best = max(filter(None, [as_json, as_csv, as_logfmt]), key=lambda each: each.evidence)
    # Until a line that `where` selects has come, one name is too little: `loading model=v2` has one.
    may_be_other = rules.where and not format_of(None, rules).names_selected_values(lines.data.decode())
    if best.evidence > (1 if may_be_other else 0):
        return best
    # The names do not tell, so the shape decides; but not with `where`, whose records may be yet to come.
    if objects.names and not rules.where:
        return as_json
    if rules.keeps_records and 2 * sum(len(record) > 1 for record in pairs.records) > len(lines):
        return as_logfmt
    return as_csv


def _sample(kind: type[Format], lines: Block, rules: Rules) -> Sample:
    candidates = lines.take(lines.holding(kind.marks))
    return Sample(list(kind(Layout(""), rules).whole(candidates).values()))


def _evidence(sample: Sample, rules: Rules) -> int:
    recognises = rules.wanted.recognises
    return recognises(sample.names) or recognises(path.rpartition(".")[2] for path in sample.paths)


def _by_header(lines: Block, rules: Rules, *, insist: bool) -> Detected | None:
    return headers.given(lines, rules) if rules.header else headers.find(lines, rules, insist=insist)
