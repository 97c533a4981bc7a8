"""A counter's report, as text and as HTML."""

from collections.abc import Sequence
from typing import NamedTuple

from streamprf.text import printable

MOST_ROWS = 50


def amount(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"


def share(value: float | None) -> str:
    return "-" if value is None or value != value else f"{value:.4f}"


class Report(NamedTuple):
    title: str
    rows: Sequence[Sequence[str]]  # the first is the header; the first cell of each names the row

    def text(self) -> str:
        rows = [[printable(cell) for cell in row] for row in self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
        return "\n".join([printable(self.title), *map(str.rstrip, lines)])

    def html(self) -> str:
        from html import escape

        def row(cells: Sequence[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(printable(cell))}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row(cells, "td") for cells in self.rows[1:])
        # The classes keep a notebook's MathJax from reading labels such as "$5 to $9" as formulas.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(printable(self.title))}</caption>'
            f"<thead>{row(self.rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
        )
