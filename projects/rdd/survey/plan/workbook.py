"""The programme as an Excel workbook, whose costs and totals follow its rates, quantities and years."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name, xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from rdd.survey.analysis.rating import Condition
from rdd.survey.exports.styles import COLOURS
from rdd.survey.exports.workbook import HEADER, METRES, MONEY, Formula, add_table, new_workbook, write_cell
from rdd.survey.plan import tables
from rdd.survey.plan.programme import Programme
from rdd.survey.plan.rules import COLUMNS, Rules, rule_rows
from rdd.survey.plan.sections import length_of
from rdd.survey.plan.tables import NOT_SEEN_COLUMNS, SECTION_COLUMNS, Row
from rdd.survey.times import format_time

WIDTHS = {"street": 26, "treatment": 16, "quantity": 13, "rate": 10, "cost": 14, "road_class": 14, "benefit": 12}
WIDTHS |= {"measured": 44, "assumed": 70, "note": 34, "starts_at": 22, "reason": 20}
NUMBER_FORMATS = dict.fromkeys(
    ("from_m", "to_m", "length_m", "quantity", "score", "cracked_percent", "width_m"), METRES
)
NUMBER_FORMATS |= {"rate": MONEY, "cost": MONEY, "benefit": "#,##0"}
NUMBER_FORMATS |= {f"{end}_{axis}": "0.00000" for end in ("from", "to") for axis in ("latitude", "longitude")}
SUMMARY_COLUMNS, NOTE_LETTERS_A_LINE, CHART_ROWS = 7, 105, 15
LIVE = (
    "Costs and totals follow the rates on the sheet Rules, and the quantities and years on the sheet Sections. "
    "To recompute the sections, years and conditions, save this workbook and give it to `rdd plan` as --rules."
)


def write_workbook(path: Path, programme: Programme) -> None:
    with new_workbook(path) as book:
        summary, sections, not_seen = map(book.add_worksheet, ("Summary", "Sections", "Not seen"))
        _write_summary(Summary(book, summary, len(programme.sections)), programme)
        rows = [_with_formulas(row) for row in tables.section_rows(programme)]
        add_table(book, sections, list(SECTION_COLUMNS), rows, WIDTHS, NUMBER_FORMATS)
        sections.print_area(0, 0, len(rows), list(SECTION_COLUMNS).index("road_class"))
        add_table(book, not_seen, list(NOT_SEEN_COLUMNS), tables.not_seen_rows(programme), WIDTHS, NUMBER_FORMATS)
        add_rules(book, programme.rules)


def add_rules(book: Workbook, rules: Rules) -> None:
    widths = {"treatment": 16, "rate": 12, "road_class": 16, "note": 76}
    add_table(book, book.add_worksheet("Rules"), COLUMNS, rule_rows(rules), widths, {})


def _with_formulas(row: Row) -> Row:
    treatment, quantity, rate = (
        xl_rowcol_to_cell(row["section"], list(SECTION_COLUMNS).index(name))
        for name in ("treatment", "quantity", "rate")
    )
    column = COLUMNS.index("rate")
    given = f"VLOOKUP({treatment},Rules!$A:${xl_col_to_name(column)},{column + 1},FALSE)"
    return row | {
        "rate": Formula(f'=IF({given}="","",{given})', row["rate"]),
        "cost": Formula(f'=IF({rate}="","",ROUND({quantity}*{rate},2))', row["cost"]),
    }


class Summary:
    """Writes the first sheet from the top down."""

    def __init__(self, book: Workbook, sheet: Worksheet, sections: int) -> None:
        self.book, self.sheet, self.row, self._sections = book, sheet, 0, sections
        sheet.set_column(0, 0, 28)
        sheet.set_column(1, SUMMARY_COLUMNS - 1, 14)
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 0)

    def line(self, *cells: Any, formats: Sequence[str] = (), **style: object) -> None:
        for column, cell in enumerate(cells):
            layout = {"align": "right", "num_format": formats[column - 1] if formats else "General"} if column else {}
            write_cell(self.sheet, self.row, column, cell, self.book.add_format(style | layout))
        self.row += 1

    def header(self, *names: str) -> None:
        self.row += 1
        self.line(*names, formats=(), **HEADER)

    def note(self, text: str) -> None:
        style = self.book.add_format({"text_wrap": True, "valign": "top"})
        self.sheet.merge_range(self.row, 0, self.row, SUMMARY_COLUMNS - 1, "", style)
        write_cell(self.sheet, self.row, 0, text, style)
        self.sheet.set_row(self.row, 15 * (1 + len(text) // NOTE_LETTERS_A_LINE) + 3)
        self.row += 1

    def cells(self, name: str) -> str:
        """A column of the sheet Sections."""
        letter = xl_col_to_name(list(SECTION_COLUMNS).index(name))
        return f"Sections!${letter}$2:${letter}${max(self._sections, 1) + 1}"

    def sum(self, name: str, test: str, value: object) -> Formula:
        """A formula that sums a column over the sections that pass the test. Without any rate it is empty, not 0."""
        text = f"SUMPRODUCT(--({test}),{self.cells(name)})"
        return Formula(f'=IF(SUMPRODUCT(({test})*ISNUMBER({self.cells(name)}))=0,"",{text})', value or None)

    def totals(self, test: str, total: Row) -> list[Formula]:
        count = Formula(f"=SUMPRODUCT(({test})*ISNUMBER({self.cells('section')}))", total["sections"])
        return [count, *(self.sum(name, test, total[name]) for name in ("length_m", "cost"))]


def _write_summary(page: Summary, programme: Programme) -> None:
    year, totals, formats = page.cells("year"), tables.totals(programme), ("#,##0", "#,##0", MONEY)
    page.line("Road maintenance programme", bold=True, font_size=16)
    if programme.budget is not None:
        page.line("Budget for each year", programme.budget, formats=[MONEY])
    if starts := [start for run in programme.analysis.survey.runs for start in run.starts]:
        days = dict.fromkeys(format_time(start)[:10] for start in (min(starts), max(starts)))
        page.line(f"Surveyed: {' to '.join(days)}")
    page.header("The work", "Sections", "Length, m", "Cost")
    page.line("Backlog", *page.totals(f"{page.cells('section')}>0", totals["backlog"]), formats=formats, bold=True)
    page.line("Funded", *page.totals(f"{year}>0", totals["funded"]), formats=formats)
    page.line(
        "Put off" if programme.years else "Without a budget",
        *page.totals(f"{year}=0", totals["put_off"]),
        formats=formats,
    )
    page.line(
        "Not seen, and not planned", len(programme.not_seen), sum(map(length_of, programme.not_seen)), formats=formats
    )
    if unpriced := sum(section.cost is None for section in programme.sections):
        count = f"=COUNT({page.cells('section')})-COUNT({page.cells('cost')})"
        page.line("No rate, so not in the cost", Formula(count, unpriced), formats=formats)

    page.header("Backlog by treatment", "Sections", "Length, m", "Cost", "Quantity", "Unit", "Funded")
    for treatment, rule in programme.rules.treatments.items():
        own = [section for section in programme.sections if section.rule is rule]
        test = f'{page.cells("treatment")}="{treatment}"'
        quantity = page.sum("quantity", test, round(sum(section.quantity for section in own), 1))
        funded = page.sum("cost", f"({test})*({year}>0)", tables.total([each for each in own if each.year])["cost"])
        cells = (*page.totals(test, tables.total(own)), quantity, rule.unit, funded)
        page.line(treatment.capitalize(), *cells, formats=(*formats, "#,##0", "@", MONEY))

    if programme.budget is not None:
        page.header("Funded by year", "Sections", "Length, m", "Cost", "Left over")
        for row in tables.year_rows(programme):
            left = Formula(f"=$B$2-N(D{page.row + 1})", programme.budget - (row["cost"] or 0))
            page.line(
                f"Year {row['year']}", *page.totals(f"{year}={row['year']}", row), left, formats=(*formats, MONEY)
            )
    _write_condition(page, tables.condition_rows(programme))
    page.header("How this was made", *[""] * (SUMMARY_COLUMNS - 1))
    for text in (*tables.method_notes(programme), LIVE):
        page.note(text)


def _write_condition(page: Summary, rows: Sequence[Row]) -> None:
    bands = list(rows[0]["shares"])
    page.header("The network's condition", "Mean score", *(band.capitalize() for band in bands))
    first = page.row
    for row in rows:
        shares = (share / 100 for share in row["shares"].values())
        page.line(row["when"].capitalize(), row["score"], *shares, formats=("0.0", *["0.0%"] * len(bands)))
    chart = page.book.add_chart({"type": "bar", "subtype": "percent_stacked"})
    for column, band in enumerate(bands, 2):
        series = {"name": ["Summary", first - 1, column], "categories": ["Summary", first, 0, page.row - 1, 0]}
        series["values"] = ["Summary", first, column, page.row - 1, column]
        chart.add_series(series | {"fill": {"color": COLOURS[Condition(band)]}, "gap": 50})
    chart.set_title({"name": "Share of the surveyed length in each condition", "name_font": {"size": 11}})
    chart.set_y_axis({"reverse": True})
    chart.set_x_axis({"label_position": "high"})
    chart.set_legend({"position": "bottom"})
    height = max(CHART_ROWS, len(rows) + 6)
    chart.set_size({"width": 810, "height": 20 * (height - 1)})
    page.sheet.insert_chart(page.row + 1, 0, chart, {"description": "The table above, as bars"})
    page.row += height
