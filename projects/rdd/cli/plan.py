"""`rdd plan`: from a survey's condition to a costed programme."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rdd.cli.survey import require_extra
from rdd.console import console
from rdd.errors import UserError
from rdd.machine import collector_paused
from rdd.survey.settings import MOST_PLAN_YEARS

if TYPE_CHECKING:
    from rdd.survey.plan.programme import Programme

LISTED_NOT_SEEN = 10


@collector_paused()
def command(
    survey: Annotated[
        Path | None, Argument(metavar="SURVEY", help="The survey's folder. Needed unless you give --write-rules.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The programme to write: a new .xlsx, .csv or .gpkg file.")
    ] = None,
    rules: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A .csv or .xlsx file with your thresholds, rates, road widths and weights. "
            "Default: example rules, which have no rates.",
        ),
    ] = None,
    budget: Annotated[
        str | None,
        Option(
            metavar="AMOUNT",
            help="The budget for one year, in the currency of your rates. Needs --rules. "
            "Default: no budget; all sections are listed.",
        ),
    ] = None,
    years: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=MOST_PLAN_YEARS,
            help="The number of years to plan, each with this --budget. Default: 1.",
        ),
    ] = None,
    write_rules: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the example rules to a .csv or .xlsx file for you to edit, then exit."),
    ] = None,
) -> None:
    """Make a costed repair programme from a survey.

    Each section of road gets a treatment, a quantity, a cost and a year.
    """
    if write_rules and (survey or out or rules or budget is not None or years):
        raise UserError("--write-rules only writes an example: run it alone, then give the edited file as --rules.")
    if not (write_rules or (survey and out)):
        raise UserError("A plan needs a survey's folder and --out: run `rdd plan SURVEY --out plan.xlsx`.")
    if years and budget is None:
        raise UserError("--years needs the budget for one year: add --budget.")
    if budget is not None and not rules:
        raise UserError("--budget needs your rates: write a file with --write-rules, fill it in, and add --rules.")
    require_extra()
    from rdd.survey.amounts import parse_amount
    from rdd.survey.plan import writing
    from rdd.survey.plan.programme import make_programme
    from rdd.survey.plan.rules import EXAMPLE, read_rules
    from rdd.survey.publish import open_analysis

    if write_rules:
        writing.write_rules(write_rules, EXAMPLE)
        print(f"Rules: {write_rules}. Add your rates in a spreadsheet, and give the file as --rules.")
    elif survey and out:
        limit = None if budget is None else parse_amount(budget, "--budget is")
        given = read_rules(rules) if rules else EXAMPLE
        programme = make_programme(open_analysis(survey), given, limit, years or 1)
        if not programme.analysis.stretches:
            raise UserError(f"{survey} has no stretches, because its footage has no GPS track: use `rdd worklist`.")
        writing.write_plan(out, programme)
        show_programme(programme)
        print(f"Plan: {out}")


def show_programme(programme: "Programme") -> None:
    from rdd.survey.plan import tables

    def show(title: str, total: dict[str, Any]) -> None:
        cost = "" if total["cost"] is None else f", costing {total['cost']:,.2f}"
        print(f"{title}: {total['sections']} section{'s' * (total['sections'] != 1)}, {total['length_m']:,.0f} m{cost}")

    totals = tables.totals(programme)
    show("Backlog", totals["backlog"])
    for treatment, rule in programme.rules.treatments.items():
        if sections := [section for section in programme.sections if section.rule is rule]:
            show(f"  {treatment}", tables.total(sections))
    if programme.years:
        show("Funded", totals["funded"])
        for row in tables.year_rows(programme) if programme.years > 1 else ():
            show(f"  year {row['year']}", row)
        show("Put off", totals["put_off"])
    if scores := [row for row in tables.condition_rows(programme) if row["score"] is not None]:
        print("The network's score: " + ", ".join(f"{row['score']} {row['when']}" for row in scores))
    not_seen = tables.not_seen_rows(programme)
    for row in not_seen[:LISTED_NOT_SEEN]:
        print("No treatment, as it was not seen: {street}, {from_m:.0f} to {to_m:.0f} m ({reason})".format(**row))
    if len(not_seen) > LISTED_NOT_SEEN:
        print(f"{len(not_seen) - LISTED_NOT_SEEN} more pieces were not seen. An .xlsx or .gpkg plan lists them all.")

    for warning in programme.analysis.warnings:
        console.print(warning)
    if unpriced := sorted({section.rule.treatment for section in programme.sections if section.cost is None}):
        console.print(f"No cost for {', '.join(unpriced)}: give your rates in --rules. --write-rules starts the file.")
    if beyond := len(programme.beyond_budget):
        console.print(f"Sections over a year's budget: {beyond}. To split them, lower greatest_length_m in --rules.")
