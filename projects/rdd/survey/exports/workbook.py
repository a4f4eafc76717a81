"""What Excel workbooks have in common: a sheet that is one table, in which users' text stays text."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

MONEY, METRES = "#,##0.00", "#,##0.0"
HEADER: dict[str, object] = {"bold": True, "bg_color": "#e4e8ec", "bottom": 1}


class Formula(NamedTuple):
    """`value` is for programs that do not calculate."""

    text: str
    value: object


@contextmanager
def new_workbook(path: Path) -> Iterator[Workbook]:
    """A workbook that is built in memory and then written, so that a full disk raises an ordinary OSError."""
    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        yield book
    path.write_bytes(content.getvalue())


def write_cell(sheet: Worksheet, row: int, column: int, cell: Any, style: object = None) -> None:
    if isinstance(cell, Formula):
        sheet.write_formula(row, column, cell.text, style, "" if cell.value is None else cell.value)
    elif isinstance(cell, str):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        sheet.write_string(row, column, f" {cell}" if cell.startswith("<r>") else str(cell), style)
    elif cell is not None:
        sheet.write_number(row, column, cell, style)


def add_table(
    book: Workbook,
    sheet: Worksheet,
    columns: Sequence[str],
    rows: Sequence[Mapping[str, Any]],
    widths: Mapping[str, float],
    number_formats: Mapping[str, str],
    wrap: bool = False,
) -> None:
    for column, name in enumerate(columns):
        is_text = any(isinstance(row.get(name), str) for row in rows)
        layout = {"text_wrap": wrap, "align": "left", "indent": 1} if is_text else {}
        style = book.add_format({"valign": "vcenter", "num_format": number_formats.get(name, "General"), **layout})
        sheet.set_column(column, column, widths.get(name, len(name) + 5), style)
        # The indent leaves room for the filter's button.
        sheet.write_string(0, column, name, book.add_format(HEADER | (layout or {"align": "right", "indent": 2})))
        for number, row in enumerate(rows, 1):
            write_cell(sheet, number, column, row.get(name), style)
    sheet.freeze_panes(1, 2)
    sheet.autofilter(0, 0, len(rows), len(columns) - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)
