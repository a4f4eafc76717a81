"""Keeping users' text from being run as a formula when a spreadsheet opens a CSV file."""

import re

# Includes the apostrophe itself, so that `from_text` restores every cell exactly.
NEEDS_MARK = re.compile(r"['\t\r\n]|\s*[=+\-@]")


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if it starts like a formula."""
    return f"'{cell}" if NEEDS_MARK.match(cell) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and NEEDS_MARK.match(cell, 1) else cell
