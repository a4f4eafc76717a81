"""CSV tables as spreadsheets save them: with any separator, and perhaps under a title."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from bs4 import UnicodeDammit

from rdd.errors import UserError
from rdd.io.spreadsheet import from_text

HEADER_WITHIN_LINES = 30
MAX_SHEET_MEGABYTES = 200


class MissingColumns(UserError):
    pass


@dataclass(frozen=True)
class Table:
    """`names` are in lower case, with spaces between words. Each row is as long as they are, and has its line."""

    names: list[str]
    rows: list[list[str]]
    lines: list[int]

    def find(self, name: re.Pattern[str]) -> list[int]:
        return [index for index, text in enumerate(self.names) if name.fullmatch(text)]

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]


def decode(content: bytes) -> str:
    """By its byte-order mark, or else as UTF-8 or Windows' western code. Guessing garbles short tables."""
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    return normalize("NFKC", "\n".join(text.splitlines()))


def find_table(text: str, is_header: Callable[[Table], object]) -> Table | None:
    """The header is the first line with the wanted names, and shows what separates the cells."""
    lines = text.splitlines(keepends=True)
    for start in range(min(len(lines), HEADER_WITHIN_LINES)):
        for delimiter in ",;\t|":
            with suppress(csv.Error):
                rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
                table = Table([" ".join(re.findall(r"[a-z0-9]+", name.lower())) for name in next(rows)], [], [])
                if is_header(table):
                    for row in filter(lambda row: "".join(row).strip(), rows):
                        table.rows.append([cell.strip() for cell in row] + [""] * (len(table.names) - len(row)))
                        table.lines.append(start + rows.line_num)
                    return table
    return None


def read_sheet(path: Path, columns: tuple[str, ...], optional: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, for a message, and its cells in these columns. An `optional` one that is absent is empty."""
    if not path.is_file():
        raise UserError(f"{path} is not a file: check the path.")
    if path.stat().st_size > MAX_SHEET_MEGABYTES * 1e6:
        raise UserError(f"{path} is larger than a table may be, {MAX_SHEET_MEGABYTES} MB: check the path.")
    table = find_table(decode(path.read_bytes()), lambda table: set(columns) <= set(table.names))
    if not table:
        raise MissingColumns(
            f"{path} is no CSV table with the columns {', '.join(columns)}: save it as CSV, with these."
        )
    indices = [table.names.index(column) if column in table.names else None for column in columns + optional]
    for line, row in zip(table.lines, table.rows, strict=True):
        if any(row[len(table.names) :]):
            raise UserError(f"{path}, line {line}, has more cells than the header: put quotes around any with a comma.")
        cells = ["" if index is None else from_text(row[index]) for index in indices]
        if any(cells) and [cell.lower() for cell in cells[: len(columns)]] != list(columns):
            yield f"{path}, line {line},", cells
