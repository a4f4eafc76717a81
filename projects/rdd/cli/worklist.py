"""`rdd worklist`: the repairs of a survey, worst first."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.cli.survey import require_extra, show_missing
from rdd.console import console
from rdd.errors import UserError


def command(
    survey: Annotated[Path, Argument(metavar="SURVEY", help="The folder of a survey.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new .xlsx, .csv, .gpx, .kml or .gpkg file.")],
    top: Annotated[int | None, Option(metavar="N", min=1, help="Only the worst N defects.")] = None,
    budget: Annotated[str | None, Option(metavar="AMOUNT", help="As many as this pays for, at --rates.")] = None,
    rates: Annotated[Path | None, Option(metavar="FILE", help="A CSV table with class, unit and rate.")] = None,
) -> int:
    """List a survey's repairs, worst first, for a spreadsheet, a phone or a GIS."""
    if top and budget is not None:
        raise UserError("--top and --budget both end the list: give one of them.")
    if budget is not None and not rates:
        raise UserError("--budget needs costs: add --rates, a CSV table with class, unit and rate.")
    require_extra()
    from rdd.survey.publish import open_analysis
    from rdd.survey.worklist.jobs import list_jobs
    from rdd.survey.worklist.rates import parse_amount, read_rates
    from rdd.survey.worklist.writing import write_worklist

    limit = None if budget is None else parse_amount(budget, "--budget is")
    prices = read_rates(rates) if rates else None
    jobs = list_jobs(open_analysis(survey), prices, top, limit)
    written, missing = write_worklist(out, jobs, survey)
    show_missing(missing)
    if written < len(jobs):
        console.print(f"{len(jobs) - written} jobs have no position, and are left out: an .xlsx file lists them.")
    if rates and (unpriced := [job for job in jobs if job["cost"] is None]):
        lacking = ", ".join(sorted({f"{job['class']} ({job['unit']})" for job in unpriced}))
        console.print(f"{len(unpriced)} jobs have no cost: {rates} has no rate for {lacking}.")
    print(f"Jobs: {len(jobs)}" + (f", costing {sum(job['cost'] or 0 for job in jobs):,.2f}" if rates else ""))
    print(f"Work list: {out}")
    return 1 if missing else 0
