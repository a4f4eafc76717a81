"""Tables as plain text, Markdown, LaTeX, HTML and CSV. Whatever a cell holds stays text."""

import csv
import re
from collections.abc import Mapping, Sequence
from html import escape
from io import StringIO
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from rdd.io.spreadsheet import as_text

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "{}$&#%_"}
    | {sign: f"{{{sign}}}" for sign in "[*`"}  # after a row's end, LaTeX would read [ and * as arguments
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$"}
)


class Table(NamedTuple):
    """The first column holds names, and the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def as_plain(self) -> str:
        """Without the title."""
        rows = [self.header, *self.rows]
        first, *widths = (max(map(cell_len, column)) + 2 for column in zip(*rows, strict=True))
        return "\n".join(set_cell_size(name, first) + "".join(map(str.rjust, cells, widths)) for name, *cells in rows)

    def as_titled(self) -> str:
        return f"{self.title}\n{self.as_plain()}"

    def as_markdown(self) -> str:
        header, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in (self.header, *self.rows))
        return "\n".join([_markdown(self.title), "", header, "|---|" + "--:|" * len(self.header[1:]), *rows])

    def as_html(self) -> str:
        def line(row: Sequence[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>"

        lines = [line(self.header, "th"), *(line(row, "td") for row in self.rows)]
        return "\n".join([f"<table><caption>{escape(self.title)}</caption>", *lines, "</table>"])

    def as_latex(self) -> str:
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (self.header, *self.rows))
        lines = [
            r"\begin{table}[htbp] % needs \usepackage{booktabs,graphicx}",
            rf"\centering\caption{{{_latex(self.title)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * len(self.header[1:])}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines)


def fraction(value: float | None, sign: str = "") -> str:
    """A figure with three decimals, or "-" for None. With `sign="+"`, a positive one gets a plus sign."""
    return "-" if value is None else f"{value:{sign}z.3f}"


def _markdown(cell: str) -> str:
    """Escapes a cell for Markdown. An underscore inside a word needs no escape."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(cell))


def _latex(cell: str) -> str:
    text = re.sub(r"-(?=-)", "-{}", _one_line(cell).translate(_LATEX))
    return re.sub(r"(?<!\S)[-+]\d+\.\d+(?!\S)", r"$\g<0>$", text)  # for a true minus sign


def _one_line(cell: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in cell)


def as_csv(records: Sequence[Mapping[str, object]]) -> str:
    def cell(value: object) -> object:
        return as_text(value) if isinstance(value, str) else round(value, 6) if isinstance(value, float) else value

    columns = list(dict.fromkeys(name for record in records for name in record))
    rows: list[Sequence[object]] = [columns, *([record.get(name) for name in columns] for record in records)]
    csv.writer(text := StringIO(), lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue()
