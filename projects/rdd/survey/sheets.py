"""Tables as spreadsheets save them: as .xlsx or as CSV with any separator, and perhaps under a title."""

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from bs4 import UnicodeDammit

from rdd.errors import UserError
from rdd.io.spreadsheet import from_text
from rdd.survey.amounts import amount_text

HEADER_WITHIN_LINES = 30
MAX_SHEET_MEGABYTES = 200


class MissingColumns(UserError):
    pass


@dataclass(frozen=True)
class Table:
    """`names` are the headings in lower case. Rows are padded to their length, and `lines` has their line numbers."""

    names: list[str]
    rows: list[list[str]]
    lines: list[int]

    @classmethod
    def under(cls, header: Iterable[str]) -> "Table":
        return cls([" ".join(re.findall(r"[a-z0-9]+", name.lower())) for name in header], [], [])

    def add(self, row: list[str], line: int) -> None:
        if "".join(row).strip():
            self.rows.append([cell.strip() for cell in row] + [""] * (len(self.names) - len(row)))
            self.lines.append(line)

    def find(self, name: re.Pattern[str]) -> list[int]:
        return [index for index, text in enumerate(self.names) if name.fullmatch(text)]

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]


def decode(content: bytes) -> str:
    """Decodes by the byte-order mark, or else as UTF-8 or Windows-1252. Guessing would garble short tables."""
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    return normalize("NFKC", "\n".join(text.splitlines()))


def find_table(text: str, is_header: Callable[[Table], object]) -> Table | None:
    """The table under the first line that has the wanted headings. That line also shows the separator."""
    lines = text.splitlines(keepends=True)
    for start in range(min(len(lines), HEADER_WITHIN_LINES)):
        for delimiter in ",;\t|":
            with suppress(csv.Error):
                rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
                if is_header(table := Table.under(next(rows))):
                    for row in rows:
                        table.add(row, start + rows.line_num)
                    return table
    return None


def _find_in_workbook(path: Path, content: bytes, is_header: Callable[[Table], object]) -> Table | None:
    """The table on the first sheet that has the wanted headings."""
    from openpyxl import load_workbook  # slow to load

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            closing(load_workbook(BytesIO(content), read_only=True, data_only=True)) as book,
        ):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                rows = enumerate(([_cell_text(cell) for cell in row] for row in sheet.iter_rows()), 1)
                headers = (Table.under(row) for _, row in islice(rows, HEADER_WITHIN_LINES))
                if table := next(filter(is_header, headers), None):
                    for line, row in rows:
                        table.add(row[: len(table.names)], line)
                    return table
    except Exception as error:  # a damaged file raises many unrelated types
        raise UserError(f"{path} is not an .xlsx workbook, or is damaged: save it again, as .xlsx or CSV.") from error
    return None


def _cell_text(cell: Any) -> str:
    """A cell as it is shown. One that shows 20% holds 0.2."""
    if type(cell.value) not in (int, float):
        return normalize("NFKC", "" if cell.value is None else str(cell.value))
    return f"{amount_text(100 * cell.value)}%" if "%" in cell.number_format else amount_text(cell.value)


def read_sheet(path: Path, columns: tuple[str, ...], optional: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    """Each row's place in the file, and its cells in these columns. A missing `optional` column gives empty cells."""
    if not path.is_file():
        raise UserError(f"{path} is not a file: check the path.")
    if path.stat().st_size > MAX_SHEET_MEGABYTES * 1e6:
        raise UserError(f"{path} is larger than the limit for a table, {MAX_SHEET_MEGABYTES} MB: check the path.")
    content, lacking = path.read_bytes(), [list(columns)]

    def is_header(table: Table) -> bool:
        lacking.append([column for column in columns if column not in table.names])
        return not lacking[-1]

    is_zip = content.startswith(b"PK\3\4")
    table = _find_in_workbook(path, content, is_header) if is_zip else find_table(decode(content), is_header)
    if not table:
        fewest = min(lacking, key=len)
        remedy = (
            f"add {', '.join(fewest)}"
            if len(fewest) < len(columns) / 2
            else ("save it as CSV or .xlsx, with these headings")
        )
        raise MissingColumns(f"{path} is not a table with the columns {', '.join(columns)}: {remedy}.")
    if twice := [column for column in columns if table.names.count(column) > 1]:
        raise UserError(f"{path} has two columns named {twice[0]}: delete one.")
    indices = [table.names.index(column) if column in table.names else None for column in columns + optional]
    for line, row in zip(table.lines, table.rows, strict=True):
        if any(row[len(table.names) :]):
            raise UserError(f"{path}, line {line}, has more cells than the header: put quotes around any with a comma.")
        cells = ["" if index is None else from_text(row[index]) for index in indices]
        if any(cells) and [cell.lower() for cell in cells[: len(columns)]] != list(columns):
            yield f"{path}, line {line},", cells
