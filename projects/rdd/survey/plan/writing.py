"""Writes a programme, or rules, in the format that the file's name asks for."""

from pathlib import Path

from rdd.survey.exports.files import csv_text, new_file
from rdd.survey.exports.layers import write_layer
from rdd.survey.exports.workbook import new_workbook
from rdd.survey.plan.programme import Programme
from rdd.survey.plan.rules import COLUMNS, Rules, cell_text, rule_rows
from rdd.survey.plan.tables import NOT_SEEN_COLUMNS, SECTION_COLUMNS, programme_data, section_rows
from rdd.survey.plan.workbook import add_rules, write_workbook
from rdd.survey.store.geopackage import transaction

FORMATS = (".xlsx", ".csv", ".gpkg")


def write_plan(out: Path, programme: Programme) -> None:
    with new_file(out, "--out", FORMATS) as (partial, suffix):
        if suffix == ".xlsx":
            write_workbook(partial, programme)
        elif suffix == ".csv":
            partial.write_bytes(csv_text(list(SECTION_COLUMNS), section_rows(programme)).encode())
        else:
            data = programme_data(programme)
            with transaction(partial, True, out) as database:
                write_layer(database, "sections", "MULTILINESTRING", SECTION_COLUMNS, data["sections"])
                write_layer(database, "not_seen", "MULTILINESTRING", NOT_SEEN_COLUMNS, data["not_seen"])


def write_rules(path: Path, rules: Rules) -> None:
    with new_file(path, "--write-rules", FORMATS[:2]) as (partial, suffix):
        if suffix == ".xlsx":
            with new_workbook(partial) as book:
                add_rules(book, rules)
        else:
            rows = ({name: cell_text(cell) for name, cell in row.items()} for row in rule_rows(rules))
            partial.write_bytes(csv_text(COLUMNS, rows).encode())
